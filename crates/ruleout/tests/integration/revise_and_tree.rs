//! Current-best search and trees on seeded random tables, against brute force.

use ruleout::learn::exact;
use ruleout::logic::{Definition, Language};
use ruleout::revise::{ReviseOptions, ReviseOutcome, SearchAction, revise};
use ruleout::search::Budget;
use ruleout::table::Examples;
use ruleout::tree::{TreeOptions, tree};

/// Two nominal columns and two numeric ones. 0 is a missing value.
type RowCodes = [u8; 4];

fn generate_rows(rng: &mut fastrand::Rng) -> Vec<(RowCodes, bool)> {
    let (min_code, has_planted_rule) = (u8::from(rng.bool()), rng.bool());
    let generate_row = |rng: &mut fastrand::Rng| {
        let codes = [rng.u8(min_code..=3), rng.u8(min_code..=2), rng.u8(min_code..=4), rng.u8(min_code..=3)];
        (codes, if has_planted_rule { codes[1] == 1 && (2..=3).contains(&codes[2]) } else { rng.bool() })
    };
    let mut rows: Vec<_> = (0..rng.usize(1..14)).map(|_| generate_row(rng)).collect();
    rows.insert(rng.usize(..=rows.len()), ([1, 1, 2, 1], true));
    rows
}

fn build_examples(rows: &[(RowCodes, bool)]) -> Examples {
    let format_cell =
        |prefix: &str, code: u8| if code == 0 { "?".to_owned() } else { format!("{prefix}{code}") };
    let format_line = |&([a, b, x, y], label): &(RowCodes, bool)| {
        let names = ["?", "red", "green", "blue"];
        format!(
            "{},{},{},{},{}\n",
            names[a as usize],
            names[b as usize],
            format_cell("1", x),
            format_cell("2", y),
            if label { "yes" } else { "no" }
        )
    };
    Examples::from_csv(&format!("a,b,x,y,q\n{}", rows.iter().map(format_line).collect::<String>())).unwrap()
}

/// Tries every conjunction of equalities and ranges with at most `max_size` conditions.
fn has_consistent_conjunction(rows: &[(RowCodes, bool)], max_size: usize) -> bool {
    let names = || (1..=3).map(|code| (code..=code, 1)).chain([(0..=9, 0)]);
    let size = |low, high| {
        if low == high { 1 } else { usize::from(low > 1).max(usize::from(high == 9)) + usize::from(high < 9) }
    };
    let ranges = move || {
        (1..=4)
            .flat_map(move |low| [1, 2, 3, 9].map(|high| (low..=high, size(low, high))))
            .chain([(0..=9, 0)])
    };
    let pairs = names().flat_map(|a| names().map(move |b| [a.clone(), b]));
    pairs.into_iter().any(|[a, b]| {
        ranges().flat_map(|x| ranges().map(move |y| (x.clone(), y))).any(|(x, y)| {
            let rule = [&a, &b, &x, &y];
            let covers =
                |codes: &RowCodes| rule.iter().zip(codes).all(|(condition, cell)| condition.0.contains(cell));
            rule.iter().map(|condition| condition.1).sum::<usize>() <= max_size
                && rows.iter().all(|(codes, label)| covers(codes) == *label)
        })
    })
}

fn has_contradiction(rows: &[(RowCodes, bool)]) -> bool {
    rows.iter().any(|(codes, label)| rows.contains(&(*codes, !label)))
}

fn is_consistent_with_prefix(definition: &Definition, examples: &Examples, row_count: usize) -> bool {
    let misclassified = &examples.table().evaluate_definition(definition).unwrap() ^ examples.labels();
    misclassified.iter().all(|row| row >= row_count)
}

fn assert_outcome_matches(
    revised: &ruleout::revise::ReviseResult,
    is_feasible: bool,
    language: &Language,
    rows: &impl std::fmt::Debug,
) {
    let expected = if is_feasible { ReviseOutcome::Fits } else { ReviseOutcome::Impossible };
    assert_eq!(revised.outcome, expected, "{rows:?} {language:?}");
    assert!(
        !is_feasible || (revised.fit.errors() == 0 && language.allows(&revised.fit.definition)),
        "{rows:?} {language:?}"
    );
}

#[test]
fn one_rule_is_found_exactly_when_a_conjunction_fits() {
    let mut rng = fastrand::Rng::with_seed(3);
    let (mut consistent_count, mut backtrack_count) = (0, 0);
    for case in 0..600 {
        let rows = generate_rows(&mut rng);
        let max_conditions = [None, None, Some(1), Some(2), Some(3)][case % 5];
        let language = Language { max_rules: Some(1), max_conditions, kinds: None };
        let revised =
            revise(&build_examples(&rows), &ReviseOptions { language, trace: true }, &Budget::default())
                .unwrap();
        let is_feasible = has_consistent_conjunction(&rows, max_conditions.unwrap_or(99));
        assert_outcome_matches(&revised, is_feasible, &language, &rows);
        consistent_count += usize::from(is_feasible);
        backtrack_count +=
            usize::from(revised.steps.unwrap().iter().any(|step| step.action == SearchAction::Backtrack));
    }
    assert!(
        (200..500).contains(&consistent_count) && backtrack_count > 50,
        "{consistent_count} {backtrack_count}"
    );
}

#[test]
fn every_choice_is_consistent_so_far_and_only_a_contradiction_fails() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..400 {
        let rows = generate_rows(&mut rng);
        let examples = build_examples(&rows);
        let run_revise = |trace| {
            revise(&examples, &ReviseOptions { trace, ..Default::default() }, &Budget::default()).unwrap()
        };
        let revised = run_revise(true);
        assert_eq!(revised.fit, run_revise(false).fit);
        assert_eq!(revised.outcome == ReviseOutcome::Impossible, has_contradiction(&rows), "{rows:?}");
        if revised.outcome == ReviseOutcome::Fits {
            assert_eq!(revised.fit.errors(), 0);
            assert_eq!(revised.conjunctions_fail_at.is_none(), has_consistent_conjunction(&rows, 99));
        }
        let steps = revised.steps.unwrap();
        for step in steps.iter().filter(|step| step.action != SearchAction::Fail) {
            let row = step.instead_of.map_or(step.row, |earlier| steps[earlier].row);
            let choices = step.other_choices.iter().map(|choice| &choice.hypothesis);
            assert!(
                choices
                    .chain([&step.hypothesis])
                    .all(|choice| is_consistent_with_prefix(choice, &examples, row)),
                "{rows:?}"
            );
        }
    }
}

#[test]
fn a_full_tree_misclassifies_only_minority_duplicates_and_limits_hold() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let rows = generate_rows(&mut rng);
        let examples = build_examples(&rows);
        let count_copies = |row: (RowCodes, bool)| rows.iter().filter(|&&other| other == row).count();
        let is_minority = |&&(codes, label): &&(RowCodes, bool)| {
            count_copies((codes, !label)) + usize::from(!label) > count_copies((codes, label))
        };
        let full = tree(&examples, &TreeOptions::default(), &Budget::default()).unwrap();
        assert_eq!(full.fit.errors(), rows.iter().filter(is_minority).count(), "{rows:?}");
        for (node, rule) in full.nodes.iter().filter_map(|node| Some((node, node.rule?))) {
            assert_eq!(
                (node.rows, node.positives),
                (full.fit.coverage[rule].rows, full.fit.coverage[rule].positives)
            );
        }
        let kinds = ["equal", "range", "equal,range,missing"][rng.usize(..3)].parse().ok();
        let language =
            Language { kinds, max_rules: Some(rng.usize(..3)), max_conditions: Some(rng.usize(..3)) };
        let limited = tree(&examples, &TreeOptions { language }, &Budget::default()).unwrap();
        assert!(language.allows(&limited.fit.definition), "{rows:?} {language:?}");
    }
}

#[test]
fn revise_under_limits_agrees_with_the_exact_search() {
    let mut rng = fastrand::Rng::with_seed(6);
    let mut consistent_count = 0;
    for _ in 0..300 {
        let rows = generate_rows(&mut rng);
        let examples = build_examples(&rows);
        let kinds = ["equal,range", "not-equal", "one-of,missing", "equal,not-equal,one-of,range,missing"]
            [rng.usize(..4)]
        .parse()
        .ok();
        let language = Language {
            kinds,
            max_rules: rng.bool().then(|| rng.usize(..4)),
            max_conditions: rng.bool().then(|| rng.usize(..4)),
        };
        let revised =
            revise(&examples, &ReviseOptions { language, trace: true }, &Budget::default()).unwrap();
        let exact = exact::smallest_exact(&examples, &language, None, &Budget::default()).unwrap();
        let is_feasible = matches!(exact, exact::Outcome::Proved(_));
        assert_outcome_matches(&revised, is_feasible, &language, &rows);
        consistent_count += usize::from(is_feasible);
    }
    assert!((100..250).contains(&consistent_count), "{consistent_count}");
}
