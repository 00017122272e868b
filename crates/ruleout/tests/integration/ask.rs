//! Tests of `ask` on planted causes.

mod posterior;

use std::collections::HashSet;

use crate::ask_support::{
    BUILD_MATRIX, create_flag_session, create_session, is_exact_answer, measure_searches, plant_causes,
    run_search, sample_row,
};
use fastrand::Rng;
use ruleout::ask::{AskOptions, AskResult, Outcome, Purpose, Session, State, ask, ask_in_batches};
use ruleout::logic::{Definition, Language, Relation, Row, Value, compare};
use ruleout::search::{Budget, StopReason};

const UNRESTRICTED_LANGUAGE: Language = Language { kinds: None, max_rules: None, max_conditions: None };
const NO_SPOT_CHECKS: AskOptions =
    AskOptions { spot_checks: Some(0), max_runs: 1_000, jobs: 1, language: UNRESTRICTED_LANGUAGE };

const MIXED_TYPES: &str = r#"
impossible = ["os = mac and compiler = msvc", "os = windows and compiler != msvc and Heavy = yes"]
[columns]
os.values = ["linux", "mac", "windows"]
compiler.values = ["gcc", "clang", "msvc"]
size.order = ["S", "M", "L", "XL"]
threads.range = [1, 40]
lto.values = [false, true]
shape.values = ["triangle", "square", "circle", "ellipse"]
shape.kinds = { Polygon = ["triangle", "square"], Oval = ["circle", "ellipse"] }
[define]
Heavy = "size = XL or threads >= 33"
"#;

fn parse_formula(session: &Session, text: &str) -> Definition {
    Definition::parse(text, session.schema()).unwrap()
}

/// Records one random failure of `planted`, then searches. Returns whether the answer is exact, and the result.
fn search_from_random_failure(
    empty_session: &Session,
    planted: &str,
    options: &AskOptions,
    seed: u64,
) -> (bool, AskResult) {
    let (mut session, mut rng) = (empty_session.clone(), Rng::with_seed(seed));
    let (planted, schema) = (parse_formula(empty_session, planted), empty_session.schema());
    let fails =
        |row: &Row| planted.covers(schema, row).unwrap() && !schema.impossible.covers(schema, row).unwrap();
    let failure = std::iter::repeat_with(|| sample_row(empty_session, &mut rng)).find(fails).unwrap();
    session.record(&failure, Outcome::Yes).unwrap();
    let result = run_search(&mut session, &planted, options, 0.0, &mut rng);
    (is_exact_answer(&session, &result, &planted), result)
}

#[test]
fn run_count_is_bounded_for_any_flag_values() {
    for (count, cause_length, values, max_mean_runs) in
        [(20, 2, "[0, 1]", 11.0), (20, 2, r#"["yes", "no"]"#, 11.0), (100, 3, r#"["off", "on"]"#, 22.0)]
    {
        let (runs, exact) = measure_searches(
            &create_flag_session(count, values),
            (1, cause_length),
            &NO_SPOT_CHECKS,
            0.0,
            0..30,
        );
        assert!(
            runs <= max_mean_runs && exact == 1.0,
            "{count} flags of {values}: {runs} runs, {exact} exact"
        );
    }
}

#[test]
fn two_causes_are_found_with_and_without_flaky_failures() {
    let (runs, exact) =
        measure_searches(&create_session(BUILD_MATRIX), (2, 2), &AskOptions::default(), 0.0, 0..20);
    assert!(runs <= 40.0 && exact >= 0.95, "{runs} runs, {exact} exact");
    let (_, exact) =
        measure_searches(&create_session(BUILD_MATRIX), (2, 2), &AskOptions::default(), 0.05, 0..20);
    assert!(exact >= 0.9, "{exact} exact");
}

#[test]
fn one_cause_of_any_form_is_exact_without_spot_checks() {
    let empty_session = create_session(MIXED_TYPES);
    for planted in [
        "true",
        "threads >= 17 and lto = true",
        "5 <= threads <= 11",
        "threads = 8 and os = linux",
        "os != windows and size <= M",
        "shape is Polygon and compiler = msvc",
        "os = mac and compiler = clang and M <= size <= L and threads < 30",
    ] {
        for seed in 0..4 {
            let (exact, result) = search_from_random_failure(&empty_session, planted, &NO_SPOT_CHECKS, seed);
            assert!(exact, "{planted} was learned as {}", result.fit.formula);
            for step in &result.steps {
                assert!(
                    !empty_session
                        .schema()
                        .impossible
                        .covers(empty_session.schema(), &step.configuration)
                        .unwrap()
                );
            }
        }
    }
}

#[test]
fn overlapping_causes_are_separated() {
    let empty_session = create_session(MIXED_TYPES);
    for planted in [
        "threads >= 17 and lto = true or os = mac and size = S",
        "threads <= 3 or threads >= 30",
        "os = linux and lto = true or os = linux and shape is Oval",
        "compiler = gcc and lto = true or compiler = clang and lto = false or size = XL",
    ] {
        for seed in 0..3 {
            let (exact, result) =
                search_from_random_failure(&empty_session, planted, &AskOptions::default(), seed);
            assert!(exact && result.runs < 90, "{planted}: {} in {} runs", result.fit.formula, result.runs);
        }
    }
}

#[test]
fn answer_uses_value_groups_and_defined_terms() {
    for planted in ["lto = \"true\" and shape is Oval", "lto = \"true\" and Heavy = yes"] {
        assert_eq!(
            search_from_random_failure(&create_session(MIXED_TYPES), planted, &AskOptions::default(), 1)
                .1
                .fit
                .formula,
            planted
        );
    }
}

#[test]
fn answer_respects_language_bias_and_reports_omitted_causes() {
    let empty_session = create_session(MIXED_TYPES);
    for (planted, kinds, max_rules, max_conditions, is_expressible) in [
        ("os != mac and size >= L", "equal", None, None, true),
        ("os != mac and size >= L", "equal", Some(3), None, false),
        ("os = linux and shape is Oval", "not-equal", Some(1), None, true),
        ("os = linux and shape is Oval", "one-of", Some(1), Some(3), true),
        ("os = linux and shape is Oval", "one-of", None, Some(2), false),
        ("threads = 8", "range", None, None, true),
        ("threads >= 8 and lto = true", "range", None, None, false),
        ("shape in {square, circle} and lto = true", "equal,one-of", None, Some(2), true),
        ("threads <= 3 or lto = true and size = S", "equal,range", Some(1), None, false),
    ] {
        let language = Language { kinds: Some(kinds.parse().unwrap()), max_rules, max_conditions };
        let (exact, result) = search_from_random_failure(
            &empty_session,
            planted,
            &AskOptions { language, ..AskOptions::default() },
            1,
        );
        assert!(language.allows(&result.fit.definition), "{planted} was learned as {}", result.fit.formula);
        assert_eq!(
            (exact, result.beyond_limits.is_false()),
            (is_expressible, is_expressible),
            "{planted} in {kinds}"
        );
        let all_causes =
            Definition::from_iter([result.fit.definition.rules, result.beyond_limits.rules].concat());
        let relation = compare(&all_causes, &parse_formula(&empty_session, planted), empty_session.schema())
            .unwrap()
            .relation;
        assert_eq!(relation, Relation::Equivalent, "{planted} was learned as {all_causes}");
    }
}

#[test]
fn threshold_is_found_by_binary_search() {
    let empty_session =
        create_session("columns.bytes.range = [0, 1099511627776]\ncolumns.zip.values = [0, 1]");
    for seed in 0..4 {
        let (_, result) =
            search_from_random_failure(&empty_session, "bytes >= 123456789012", &NO_SPOT_CHECKS, seed);
        assert_eq!(result.fit.formula, "bytes >= 123456789012");
        assert!(result.runs <= 40 + 5, "{} runs", result.runs);
    }
}

#[test]
fn untried_values_are_reported_and_spot_checked() {
    let values = Vec::from_iter((0..20).map(|value| format!("v{value}")));
    let empty_session =
        create_session(&format!("columns.host.values = {values:?}\ncolumns.tls.values = [0, 1]"));
    let (exact, result) =
        search_from_random_failure(&empty_session, "host = v7 and tls = 1", &NO_SPOT_CHECKS, 0);
    assert!(exact && result.runs <= 8, "{} in {} runs", result.fit.formula, result.runs);
    assert!(!result.covered.unwrap().untried.is_false());
    assert!(
        search_from_random_failure(
            &empty_session,
            "host in {v3, v7, v12} and tls = 1",
            &AskOptions::default(),
            0
        )
        .0
    );
}

#[test]
fn search_without_failures_covers_every_triple() {
    let mut session = create_session(BUILD_MATRIX);
    let result = ask(&mut session, &AskOptions::default(), &Budget::default(), |_| Ok(Outcome::No)).unwrap();
    assert_eq!((result.state, &*result.fit.formula), (State::NoFailure, "false"));
    assert!(result.runs <= 55, "{} runs", result.runs);
    let sizes = [3, 2, 3, 2, 2, 3, 2, 2];
    for (first, second, third) in (0..8).flat_map(|third| {
        (0..third).flat_map(move |second| (0..second).map(move |first| (first, second, third)))
    }) {
        let format_triple = |row: &Row| format!("{:?}", [&row[first], &row[second], &row[third]]);
        let tried: HashSet<_> = result.steps.iter().map(|step| format_triple(&step.configuration)).collect();
        assert_eq!(tried.len(), sizes[first] * sizes[second] * sizes[third]);
    }
}

#[test]
fn skipped_regions_are_avoided_and_counted() {
    for (empty_session, planted, skipped) in [
        (create_session(BUILD_MATRIX), "lto = on and tls = rustls", "os = mac"),
        (create_flag_session(40, "[0, 1]"), "f3 = 1 and f30 = 1", "f7 = 0"),
        (create_session("columns.n.range = [1, 100000]"), "n >= 70000", "40000 <= n <= 60000"),
    ] {
        let (mut session, schema) = (empty_session.clone(), empty_session.schema());
        let (fails, skips) = (parse_formula(&empty_session, planted), parse_formula(&empty_session, skipped));
        let mut skipped_rows = HashSet::new();
        let result = ask(&mut session, &AskOptions::default(), &Budget::default(), |row| {
            if !skips.covers(schema, row)? {
                return Ok(fails.covers(schema, row)?.into());
            }
            assert!(skipped_rows.insert(format!("{row:?}")), "a skipped configuration was proposed again");
            Ok(Outcome::Skip)
        })
        .unwrap();
        assert_eq!((result.state, &*result.fit.formula), (State::Settled, planted));
        assert!(skipped_rows.len() <= 20, "{} skips for {skipped}", skipped_rows.len());
        assert_eq!(result.summary.unlabelled, skipped_rows.len());
    }
}

#[test]
fn search_terminates_when_every_run_is_skipped() {
    let result = ask(&mut create_flag_session(30, "[0, 1]"), &NO_SPOT_CHECKS, &Budget::default(), |_| {
        Ok(Outcome::Skip)
    })
    .unwrap();
    assert_eq!((result.state, result.summary.rows), (State::NoFailure, 0));
    assert!(!result.covered.unwrap().untestable.is_false());
}

#[test]
fn one_flipped_outcome_does_not_change_the_answer() {
    let empty_session = create_session(BUILD_MATRIX);
    let planted = parse_formula(&empty_session, "os = mac and lto = on");
    for flipped_run in 1..20 {
        let (mut session, mut run) = (empty_session.clone(), 0);
        let result = ask(&mut session, &AskOptions::default(), &Budget::default(), |row| {
            run += 1;
            Ok((planted.covers(empty_session.schema(), row)? != (run == flipped_run)).into())
        })
        .unwrap();
        assert!(
            is_exact_answer(&session, &result, &planted),
            "run {flipped_run} led to {}",
            result.fit.formula
        );
    }
}

#[test]
fn outlier_of_a_short_rule_does_not_change_the_answer() {
    let (mut session, mut rng) = (create_session(BUILD_MATRIX), Rng::with_seed(3));
    let planted = parse_formula(&session, "arch = arm and lto = on");
    let rows = Vec::from_iter((0..40).map(|_| sample_row(&session, &mut rng)));
    let fails = Vec::from_iter(rows.iter().map(|row| planted.covers(session.schema(), row).unwrap()));
    for flaky in [true, false].map(|label| fails.iter().position(|&fails| fails == label).unwrap()) {
        while session.undo().is_some() {}
        for (index, row) in rows.iter().enumerate() {
            session.record(row, (fails[index] != (index == flaky)).into()).unwrap();
        }
        let result = run_search(&mut session, &planted, &AskOptions::default(), 0.0, &mut rng);
        assert!(is_exact_answer(&session, &result, &planted), "{}", result.fit.formula);
        let repeats = result.steps.iter().filter(|step| step.purpose == Some(Purpose::Repeat));
        assert!(repeats.into_iter().any(|step| step.configuration == rows[flaky]));
    }
}

#[test]
fn spot_check_count_matches_the_option() {
    let empty_session = create_session(BUILD_MATRIX);
    let count_runs = |count| {
        let options = AskOptions { spot_checks: Some(count), ..NO_SPOT_CHECKS };
        search_from_random_failure(&empty_session, "os = mac and lto = on", &options, 5).1.runs
    };
    // A run that raises the confidence after the version space has converged counts as a check.
    assert!(count_runs(1) <= count_runs(0) + 1);
    assert_eq!(count_runs(60), count_runs(1) + 59);
}

#[test]
fn interrupted_search_stays_open_and_resumes_identically() {
    let (mut start, mut rng) = (create_session(BUILD_MATRIX), Rng::with_seed(9));
    let planted = plant_causes(&mut start, 2, 2, &mut rng);
    let uninterrupted = run_search(&mut start.clone(), &planted, &AskOptions::default(), 0.0, &mut rng);
    for pair in uninterrupted.steps[1..].windows(2) {
        start.record(&pair[0].configuration, pair[0].outcome).unwrap();
        let interrupted = run_search(
            &mut start,
            &planted,
            &AskOptions { max_runs: 0, ..AskOptions::default() },
            0.0,
            &mut rng,
        );
        assert_eq!((interrupted.state, interrupted.stopped), (State::Open, Some(StopReason::WorkLimit)));
        assert_eq!(interrupted.next.as_ref(), Some(&pair[1].configuration));
    }
}

#[test]
fn batches_take_fewer_rounds() {
    let count_rounds = |empty_session: &Session, planted: &str, jobs| {
        let (mut session, planted, mut rounds) =
            (empty_session.clone(), parse_formula(empty_session, planted), 0);
        let result = ask_in_batches(
            &mut session,
            &AskOptions { jobs, ..NO_SPOT_CHECKS },
            &Budget::default(),
            |session, batch| {
                rounds += 1;
                let distinct: HashSet<_> =
                    batch.iter().map(|next| format!("{:?}", next.configuration)).collect();
                assert!(distinct.len() == batch.len() && batch.len() <= jobs);
                batch.into_iter().try_for_each(|next| {
                    let fails = planted.covers(empty_session.schema(), &next.configuration)?;
                    session.answer(next, fails.into()).map(drop)
                })
            },
        );
        assert!(is_exact_answer(&session, &result.unwrap(), &planted));
        rounds
    };
    for (empty_session, planted) in [
        (create_flag_session(100, "[0, 1]"), "f5 = 1 and f50 = 1 and f77 = 1"),
        (create_session("columns.n.range = [1, 1000000]"), "n > 4321"),
    ] {
        let (serial_rounds, parallel_rounds) =
            (count_rounds(&empty_session, planted, 1), count_rounds(&empty_session, planted, 4));
        assert!(
            5 * parallel_rounds <= 3 * serial_rounds,
            "{planted}: {parallel_rounds} rounds against {serial_rounds}"
        );
    }
}

#[test]
fn every_boolean_function_of_three_flags_is_recovered() {
    let empty_session = create_flag_session(3, "[0, 1]");
    for truth_table in 0..256u32 {
        let fails = |row: &Row| {
            truth_table
                >> row
                    .values()
                    .fold(0, |index, cell| 2 * index + u32::from(*cell == Some(Value::Number(1.0))))
                & 1
                == 1
        };
        let result = ask(&mut empty_session.clone(), &AskOptions::default(), &Budget::default(), |row| {
            Ok(fails(row).into())
        })
        .unwrap();
        for index in 0..8 {
            let row = Row::from_iter(
                (0..3).map(|flag| (format!("f{flag}"), Some(f64::from(index >> flag & 1).into()))),
            );
            assert_eq!(
                result.fit.definition.covers(empty_session.schema(), &row).unwrap(),
                fails(&row),
                "function {truth_table}"
            );
        }
    }
}

#[test]
fn skipped_run_at_a_threshold_is_reported() {
    let result =
        ask(&mut create_session("columns.n.range = [1, 64]"), &NO_SPOT_CHECKS, &Budget::default(), |row| {
            Ok(match row["n"] {
                Some(Value::Number(17.0)) => Outcome::Skip,
                ref cell => matches!(cell, Some(Value::Number(n)) if *n > 17.0).into(),
            })
        })
        .unwrap();
    assert_eq!(result.fit.formula, "n >= 18");
    assert_eq!(result.covered.unwrap().untestable.to_string(), "n = 17");
}

#[test]
fn nearly_certain_condition_does_not_stall_the_search() {
    for seed in [5028, 5063] {
        let (runs, _) = measure_searches(
            &create_flag_session(200, "[0, 1]"),
            (1, 4),
            &NO_SPOT_CHECKS,
            0.0,
            seed..seed + 1,
        );
        assert!(runs <= 40.0, "{runs} runs");
    }
}
