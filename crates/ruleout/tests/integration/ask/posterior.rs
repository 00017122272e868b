//! Flaky tests, lists of items, and answers that must not be settled too early.

use fastrand::Rng;
use ruleout::ask::{AskOptions, Outcome, Session, State, ask};
use ruleout::logic::{Row, Value};
use ruleout::report::Page;
use ruleout::search::{Budget, StopReason};

use crate::ask_support::{
    FLAKY_OPTIONS, create_flag_session, create_session, sample_row, search_flaky_cause, search_items,
};

fn get_number(row: &Row, option: &str) -> u32 {
    row[option].as_ref().unwrap().text().parse().unwrap()
}

#[test]
fn flaky_cause_is_found_with_its_rate_and_an_example() {
    for failure_rate in [0.7, 0.3] {
        let results = Vec::from_iter((0..4).map(|seed| search_flaky_cause(failure_rate, seed)));
        let exact = Vec::from_iter(results.iter().filter(|(is_exact, _)| *is_exact));
        assert!(exact.len() >= 3, "{} of 4 at rate {failure_rate}", exact.len());
        for (_, result) in exact {
            let cause = &result.causes[0];
            assert!((cause.failure_rate - failure_rate).abs() < 0.25, "{cause:?}");
            assert!(
                result
                    .steps
                    .iter()
                    .any(|step| step.configuration == cause.example && step.outcome == Outcome::Yes)
            );
        }
    }
}

#[test]
fn periodic_cause_is_not_reported_as_an_interval_or_as_flaky() {
    let mut session = create_session("columns.lto.values = [0, 1]\ncolumns.threads.range = [1, 32]");
    let fails = |row: &Row| get_number(row, "lto") == 1 && get_number(row, "threads") % 2 == 1;
    let result =
        ask(&mut session, &AskOptions::default(), &Budget::default(), |row| Ok(fails(row).into())).unwrap();
    for (lto, threads) in (0..2).flat_map(|lto| (1..=32).map(move |threads| (lto, threads))) {
        let row = Row::from_iter(
            [("lto", lto), ("threads", threads)]
                .map(|(name, value)| (name.to_owned(), Some(f64::from(value).into()))),
        );
        assert_eq!(
            result.fit.definition.covers(session.schema(), &row).unwrap(),
            fails(&row),
            "{}",
            result.fit.formula
        );
    }
}

#[test]
fn bound_on_a_product_is_bisected() {
    let mut session = create_session("columns.page.order = [1, 2, 4, 8]\ncolumns.cache.range = [1, 1000]");
    let fails = |row: &Row| get_number(row, "page") * get_number(row, "cache") < 600;
    let result =
        ask(&mut session, &AskOptions::default(), &Budget::default(), |row| Ok(fails(row).into())).unwrap();
    let mut rng = Rng::with_seed(0);
    for row in std::iter::repeat_with(|| sample_row(&session, &mut rng)).take(500) {
        assert_eq!(
            result.fit.definition.covers(session.schema(), &row).unwrap(),
            fails(&row),
            "{}",
            result.fit.formula
        );
    }
    let caches = Vec::from_iter(result.steps.iter().map(|step| get_number(&step.configuration, "cache")));
    assert!(!caches.windows(5).any(|runs| runs.windows(2).all(|pair| pair[0] + 1 == pair[1])), "{caches:?}");
    assert!(!caches.windows(5).any(|runs| runs.windows(2).all(|pair| pair[0] == pair[1] + 1)), "{caches:?}");
}

#[test]
fn item_causes_are_found_within_the_run_limits() {
    for (item_count, shapes, max_runs) in
        [(300, &[(1, 0)][..], 30), (300, &[(2, 0)], 30), (40, &[(1, 1)], 30), (100, &[(1, 0); 8], 250)]
    {
        let (is_exact, result) = search_items(item_count, shapes, 0);
        assert!(
            is_exact && result.runs <= max_runs,
            "{shapes:?}: {} in {} runs",
            result.fit.formula,
            result.runs
        );
        assert_eq!([result.steps[0].item_count, result.steps[1].item_count], [Some(item_count), Some(0)]);
    }
}

#[test]
fn eight_separate_flags_are_all_found() {
    let mut session = create_flag_session(100, "[0, 1]");
    for level in [1.0, 0.0] {
        let row = Row::from_iter((0..100).map(|flag| (format!("f{flag}"), Some(Value::Number(level)))));
        session.record(&row, (level == 1.0).into()).unwrap();
    }
    let fails = |row: &Row| (0..8).any(|cause| get_number(row, &format!("f{}", 12 * cause + 5)) == 1);
    let result =
        ask(&mut session, &AskOptions::default(), &Budget::default(), |row| Ok(fails(row).into())).unwrap();
    assert_eq!((result.causes.len(), result.fit.definition.size()), (8, 8), "{}", result.fit.formula);
}

#[test]
fn exhausted_budget_never_gives_a_settled_result() {
    let mut session = create_flag_session(4, "[0, 1]");
    let options = AskOptions::default();
    ask(&mut session, &options, &Budget::default(), |row| Ok((get_number(row, "f2") == 1).into())).unwrap();
    let last = session.undo().unwrap();
    session.record(&last.configuration, last.outcome).unwrap();
    let budget = Budget::default().with_time_limit(std::time::Duration::ZERO);
    let result = session.with_budget(&budget, |session| session.finding(&options)).unwrap();
    assert_eq!((result.state, result.stopped), (State::Open, Some(StopReason::TimeLimit)));
    assert_eq!(session.finding(&options).unwrap().state, State::Settled);
}

#[test]
fn untried_combinations_are_named() {
    let options = AskOptions { spot_checks: Some(0), ..AskOptions::default() };
    let mut session = create_session(FLAKY_OPTIONS);
    let result =
        ask(&mut session, &options, &Budget::default(), |row| Ok((get_number(row, "threads") > 16).into()))
            .unwrap();
    let pairs = result.covered.unwrap().pairs.unwrap();
    assert!(pairs.untried > 0 && pairs.examples.len() == pairs.untried);
    for formula in &pairs.examples {
        let pair = super::parse_formula(&session, formula);
        let mut passes = result.steps.iter().filter(|step| step.outcome == Outcome::No);
        assert!(!passes.any(|step| pair.covers(session.schema(), &step.configuration).unwrap()), "{formula}");
    }
}

#[test]
fn page_sorts_numbers_and_declared_orders_by_value() {
    let mut session: Session =
        create_session("columns.size.order = ['S', 'M', 'L']\ncolumns.offset.range = [-20, 20]");
    for (size, offset) in [("L", -10.0), ("S", 3.0), ("M", -2.0)] {
        let row = Row::from_iter([
            ("size".to_owned(), Some(size.into())),
            ("offset".to_owned(), Some(offset.into())),
        ]);
        session.record(&row, Outcome::No).unwrap();
    }
    let page =
        session.finding(&AskOptions::default()).unwrap().html(Some(&session.to_examples().unwrap())).unwrap();
    for (rank, text) in [(0, "S"), (1, "M"), (2, "L"), (0, "-10"), (1, "-2"), (2, "3")] {
        assert!(page.contains(&format!("data-sort-key=\"{rank}\">{text}<")), "{text}");
    }
}
