//! Repairs against brute force.

use crate::small_tables::{RowMask, TestCase, compute_min_rule_sizes, generate_definition, update_minimum};
use fastrand::Rng;
use ruleout::logic::{Condition, Definition, OperatorSet, Rule};
use ruleout::revise::{RepairResult, repair};
use ruleout::search::Budget;
use ruleout::table::Fit;

fn compute_coverage(case: &TestCase, rule: impl IntoIterator<Item = Condition>) -> RowMask {
    case.examples.table().evaluate_rule(&rule.into_iter().collect()).unwrap().iter().map(|row| 1 << row).sum()
}

/// Each coverage that editing `original` can reach without value sets, with its minimum edit count.
fn list_variants(case: &TestCase, original: &Rule) -> Vec<(RowMask, usize)> {
    let mut edits = vec![None; case.all_rows_mask() + 1];
    let additions = compute_min_rule_sizes(case);
    for subset in 0..1usize << original.conditions.len() {
        let kept = original.conditions.iter().enumerate().filter(|(index, _)| subset >> index & 1 == 1);
        let (kept_rows, kept) = (
            compute_coverage(case, kept.map(|(_, condition)| condition.clone())),
            subset.count_ones() as usize,
        );
        for (rule_rows, added) in
            additions.iter().enumerate().filter_map(|(rows, size)| Some((rows, (*size)?)))
        {
            if case.language.max_conditions.is_none_or(|limit| kept + added <= limit) {
                update_minimum(
                    &mut edits[kept_rows & rule_rows],
                    added.max(original.conditions.len() - kept),
                );
            }
        }
    }
    edits.into_iter().enumerate().filter_map(|(rows, edits)| Some((rows, edits?))).collect()
}

/// The minimum number of edits that leave at most `max_errors` errors.
fn count_edits_by_brute_force(case: &TestCase, from: &Definition, max_errors: usize) -> usize {
    let max_rule_count = case.language.max_rules.unwrap_or(from.rules.len() + case.examples.row_count() / 2);
    // Dynamic programming, indexed by the number of rules so far and the rows that they cover.
    let mut edits = vec![vec![None; case.all_rows_mask() + 1]; max_rule_count + 1];
    edits[0][0] = Some(0);
    for rule_index in 0..from.rules.len() + max_rule_count {
        let original = from.rules.get(rule_index);
        let mut variants = list_variants(case, original.unwrap_or(&Rule::default()));
        variants.retain(|(rows, _)| (rows & !case.labels).count_ones() as usize <= max_errors);
        let mut next = vec![vec![None; case.all_rows_mask() + 1]; max_rule_count + 1];
        for (count, edits) in edits.iter().enumerate() {
            for (rows, edit_count) in
                edits.iter().enumerate().filter_map(|(rows, edit_count)| Some((rows, (*edit_count)?)))
            {
                update_minimum(
                    &mut next[count][rows],
                    edit_count + original.map_or(0, |rule| rule.conditions.len().max(1)),
                );
                for &(rule_rows, cost) in variants.iter().filter(|_| count < max_rule_count) {
                    update_minimum(
                        &mut next[count + 1][rows | rule_rows],
                        edit_count + cost.max(usize::from(original.is_none())),
                    );
                }
            }
        }
        edits = next;
    }
    let states = edits.iter().flat_map(|edits| edits.iter().enumerate());
    states
        .filter(|(rows, _)| (rows ^ case.labels).count_ones() as usize <= max_errors)
        .filter_map(|(_, edit_count)| *edit_count)
        .min()
        .unwrap()
}

/// Asserts that applying the listed edits gives the repaired definition, and checks `mends` and `breaks`.
fn assert_edits_consistent(case: &TestCase, repaired: &RepairResult, seed: u64) {
    let mut conditions: Vec<String> = repaired.original.conditions().map(ToString::to_string).collect();
    let before = Fit::new(repaired.original.clone(), &case.examples).unwrap();
    let is_misclassified =
        |fit: &Fit, row: &usize| fit.false_positives.contains(row) || fit.false_negatives.contains(row);
    for edit in &repaired.edits {
        if let Some(from) = &edit.from {
            conditions
                .remove(conditions.iter().position(|condition| *condition == from.to_string()).unwrap());
        }
        conditions.extend(edit.to.iter().map(ToString::to_string));
        for (rows, expected) in
            [(&edit.mends, (true, false)), (&edit.breaks, (false, true)), (&edit.preserves, (false, false))]
        {
            let get_errors = |row| (is_misclassified(&before, row), is_misclassified(&repaired.fit, row));
            assert!(rows.iter().all(|row| get_errors(row) == expected), "seed {seed}");
        }
    }
    let edits_by_rule =
        repaired.edits.chunk_by(|a, b| (a.original_rule, a.rule) == (b.original_rule, b.rule));
    assert_eq!(
        edits_by_rule.map(|edits| edits[0].rule_distance).sum::<usize>(),
        repaired.distance,
        "seed {seed}"
    );
    if let [edit] = &repaired.edits[..] {
        let is_flipped = |row: &usize| is_misclassified(&before, row) != is_misclassified(&repaired.fit, row);
        let (breaks, mends): (Vec<_>, Vec<_>) = (1..=case.examples.row_count())
            .filter(is_flipped)
            .partition(|row| is_misclassified(&repaired.fit, row));
        assert_eq!((&edit.mends, &edit.breaks), (&mends, &breaks), "seed {seed}");
    }
    let mut after: Vec<String> = repaired.fit.definition.conditions().map(ToString::to_string).collect();
    after.sort();
    conditions.sort();
    assert_eq!(conditions, after, "seed {seed}");
    assert!(case.language.allows(&repaired.fit.definition), "seed {seed}");
    assert!(repaired.edits.len() <= repaired.distance, "seed {seed}");
}

#[test]
fn makes_as_few_edits_as_brute_force() {
    let mut proved_count = 0;
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let mut case = TestCase::new(rng, 10, 4);
        let kinds = OperatorSet { one_of: false, ..case.language.kinds.unwrap_or(OperatorSet::ALL) };
        case.language.kinds = Some(kinds);
        case.conditions.retain(|(condition, _)| kinds.allows(&condition.test));
        let from = generate_definition(&case, rng);
        let repaired = repair(&case.examples, &from, &case.language, &Budget::default()).unwrap();
        assert_edits_consistent(&case, &repaired, seed);
        let expected = count_edits_by_brute_force(&case, &from, repaired.fit.errors());
        let context = format!("seed {seed}: {from} to {}", repaired.fit.formula);
        if repaired.fewest {
            assert_eq!(repaired.distance, expected, "{context}");
            proved_count += 1;
        } else {
            // Brute force may disable a long rule with one condition, whereas a repair drops it.
            assert!(repaired.distance >= expected, "{context}");
            assert!(from.rules.iter().any(|rule| rule.conditions.len() > 1), "{context}");
        }
    }
    assert!(proved_count > 220, "only {proved_count} repairs were proved");
}

#[test]
fn value_set_edits_reproduce_the_repair() {
    for seed in 0..300 {
        let rng = &mut Rng::with_seed(seed);
        let case = TestCase::new(rng, 12, 3);
        let from = generate_definition(&case, rng);
        assert_edits_consistent(
            &case,
            &repair(&case.examples, &from, &case.language, &Budget::default()).unwrap(),
            seed,
        );
    }
}

#[test]
fn the_result_uses_only_the_allowed_operators_and_sizes() {
    let mut violating_count = 0;
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let mut case = TestCase::new(rng, 10, 3);
        let original = generate_definition(&case, rng);
        case.language.kinds =
            Some(["equal", "not-equal", "one-of", "range", "missing"][rng.usize(..5)].parse().unwrap());
        violating_count += usize::from(!case.language.allows(&original));
        let repaired = repair(&case.examples, &original, &case.language, &Budget::default()).unwrap();
        assert_edits_consistent(&case, &repaired, seed);
    }
    assert!(violating_count > 100, "only {violating_count} originals were outside the language");
}
