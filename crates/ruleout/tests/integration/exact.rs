//! Size proofs against brute force, including searches that stop early.

use crate::small_tables::{RowMask, TestCase, compute_min_rule_sizes, generate_definition, update_minimum};
use fastrand::Rng;
use ruleout::bits::BitSet;
use ruleout::learn::exact::{InfeasibilityReason, Outcome, compute_size_lower_bound, smallest_exact};
use ruleout::logic::Definition;
use ruleout::search::Budget;
use ruleout::table::{Examples, Fit};

/// The coverage and size of each allowed rule that covers at most `max_errors` negative examples.
fn list_rules(case: &TestCase, max_errors: usize) -> Vec<(RowMask, usize)> {
    let sizes =
        compute_min_rule_sizes(case).into_iter().enumerate().filter_map(|(rows, size)| Some((rows, size?)));
    sizes
        .filter(|&(rows, _)| (rows & !case.labels).count_ones() as usize <= max_errors)
        .filter(|&(_, size)| size <= case.language.max_conditions.unwrap_or(size))
        .collect()
}

/// The minimum `(size, rule count)` of a definition with at most `max_errors` errors.
fn find_optimum_by_brute_force(case: &TestCase, max_errors: usize) -> Option<(usize, usize)> {
    let (rules, mut solutions) = (list_rules(case, max_errors), Vec::new());
    let mut sizes = vec![None; case.all_rows_mask() + 1];
    sizes[0] = Some(0);
    for count in 0..=case.language.max_rules.unwrap_or(case.labels.count_ones() as usize) {
        for (rows, size) in
            sizes.clone().into_iter().enumerate().filter_map(|(rows, size)| Some((rows, size?)))
        {
            if (rows ^ case.labels).count_ones() as usize <= max_errors {
                solutions.push((size, count));
            }
            rules
                .iter()
                .for_each(|(rule_rows, cost)| update_minimum(&mut sizes[rows | rule_rows], size + cost));
        }
    }
    solutions.into_iter().min()
}

fn count_errors(definition: &Definition, examples: &Examples) -> usize {
    Fit::new(definition.clone(), examples).unwrap().errors()
}

#[track_caller]
fn assert_sound(case: &TestCase, outcome: &Outcome, expected: Option<(usize, usize)>, seed: u64) {
    let assert_consistent = |definition| {
        assert_eq!(count_errors(definition, &case.examples), 0, "seed {seed}");
        assert!(case.language.allows(definition), "seed {seed}");
    };
    match outcome {
        Outcome::Proved(definition) => {
            assert_consistent(definition);
            assert_eq!(
                Some((definition.size(), definition.rules.len())),
                expected,
                "seed {seed}: {definition}"
            );
        }
        Outcome::BestFound { best, lower_bound, .. } => {
            best.iter().for_each(assert_consistent);
            assert!(expected.is_none_or(|(size, _)| *lower_bound <= size), "seed {seed}");
        }
        Outcome::Impossible(reason) => {
            assert_eq!(expected, None, "seed {seed}: {reason:?}");
            assert_valid_reason(case, reason);
        }
    }
}

fn assert_valid_reason(case: &TestCase, reason: &InfeasibilityReason) {
    let contains_row = |rows: RowMask, number: usize| rows >> (number - 1) & 1 == 1;
    let get_row = |number: usize| case.examples.table().row(number - 1);
    match reason {
        InfeasibilityReason::Contradictions { groups } => {
            for group in groups {
                assert!(
                    group
                        .yes
                        .iter()
                        .all(|&yes| contains_row(case.labels, yes) && get_row(yes) == get_row(group.no[0]))
                );
                assert!(
                    group
                        .no
                        .iter()
                        .all(|&no| !contains_row(case.labels, no) && get_row(no) == get_row(group.yes[0]))
                );
            }
        }
        InfeasibilityReason::Inseparable { yes, no } => {
            assert!(contains_row(case.labels, *yes) && !contains_row(case.labels, *no));
            assert!(
                case.conditions.iter().all(|&(_, rows)| !contains_row(rows, *yes) || contains_row(rows, *no))
            );
        }
        InfeasibilityReason::RulesTooShort { rows } => {
            let coverable = list_rules(case, 0).iter().fold(0, |any, (rows, _)| any | rows);
            assert!(rows.iter().all(|&yes| contains_row(case.labels & !coverable, yes)));
        }
        InfeasibilityReason::TooFewRules => assert!(case.language.max_rules.is_some()),
    }
}

#[test]
fn optimum_matches_brute_force() {
    let mut max_size = 0;
    for seed in 0..1000 {
        let rng = &mut Rng::with_seed(seed);
        let case = TestCase::new(rng, 15, 4);
        let initial = rng.bool().then(|| generate_definition(&case, rng));
        let outcome =
            smallest_exact(&case.examples, &case.language, initial.as_ref(), &Budget::default()).unwrap();
        assert!(!matches!(outcome, Outcome::BestFound { .. }), "seed {seed}");
        let expected = find_optimum_by_brute_force(&case, 0);
        assert_sound(&case, &outcome, expected, seed);
        max_size = max_size.max(expected.map_or(0, |(size, _)| size));
    }
    assert!(max_size >= 9, "the cases are too easy");
}

#[test]
fn a_search_stopped_at_any_step_is_sound() {
    let mut partial_bound_count = 0;
    for seed in 0..40 {
        let case = TestCase::new(&mut Rng::with_seed(seed), 14, 4);
        let expected = find_optimum_by_brute_force(&case, 0);
        for work in (0..).step_by(100) {
            let budget = Budget::default().with_work_limit(work);
            let outcome = smallest_exact(&case.examples, &case.language, None, &budget).unwrap();
            assert_sound(&case, &outcome, expected, seed);
            let Outcome::BestFound { lower_bound, .. } = outcome else { break };
            partial_bound_count += usize::from(lower_bound > 1);
        }
    }
    assert!(partial_bound_count > 100, "too few searches stopped during a proof");
}

#[test]
fn bounds_the_size_of_definitions_with_errors() {
    let mut proved_with_errors_count = 0;
    for seed in 0..600 {
        let rng = &mut Rng::with_seed(seed);
        let case = TestCase::new(rng, 13, 4);
        // A definition consistent with perturbed labels misclassifies each perturbed row.
        let mut labels = case.examples.labels().clone();
        labels ^= &BitSet::from_indices(
            labels.universe_size(),
            (0..2).map(|_| rng.usize(..case.examples.row_count())),
        );
        let relabelled =
            Examples::new(case.examples.table().clone(), labels, case.examples.summary().target.clone());
        let Ok(Outcome::Proved(best)) = smallest_exact(&relabelled, &case.language, None, &Budget::default())
        else {
            continue;
        };
        let errors = count_errors(&best, &case.examples);
        let (expected, _) = find_optimum_by_brute_force(&case, errors).unwrap();
        let compute_bound =
            |budget| compute_size_lower_bound(&case.examples, &case.language, &best, &budget).unwrap();
        assert_eq!(compute_bound(Budget::default()), expected, "seed {seed}: {best}");
        for work in (0..40).map(|step| 500 * step) {
            assert!(
                compute_bound(Budget::default().with_work_limit(work)) <= expected,
                "seed {seed}: {best}"
            );
        }
        proved_with_errors_count += usize::from(errors > 0 && expected > 2);
    }
    assert!(proved_with_errors_count > 10, "the cases are too easy");
}

#[test]
fn sampling_finds_rare_rows_in_a_large_table() {
    for seed in 0..30 {
        let rng = &mut Rng::with_seed(seed);
        let case = TestCase::new(rng, 15, 4);
        // The first sample misses nearly every row that is not a copy of the first two.
        let mut rows: Vec<usize> =
            (0..case.examples.row_count()).chain((0..100_000).map(|copy| copy % 2)).collect();
        rng.shuffle(&mut rows);
        let outcome =
            smallest_exact(&case.examples.select(&rows), &case.language, None, &Budget::default()).unwrap();
        assert!(!matches!(outcome, Outcome::BestFound { .. }), "seed {seed}");
        assert_sound(&case, &outcome, find_optimum_by_brute_force(&case, 0), seed);
    }
}
