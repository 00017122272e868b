//! Sequential covering with FOIL gain, which gives the exact search its first upper bound.

use super::{ExactSearchError, InfeasibilityReason};
use crate::bits::BitSet;
use crate::logic::{Definition, OperatorSet, Rule};
use crate::search::Budget;
use crate::search::coverage::CoverageCounts;
use crate::search::histogram::{build_histogram, for_each_literal, label_rows};
use crate::search::label_stats::LabelStats;
use crate::search::literal::{CodePredicate, Literal, build_rule};
use crate::search::sampling::sample_rows;
use crate::table::Examples;

/// FOIL gain is estimated on at most this many rows of each class.
const MAX_SCORED_ROWS_PER_CLASS: usize = 1000;

/// Builds a consistent definition one rule at a time, first by specialising the rules of `initial`.
pub(super) fn cover_greedily(
    examples: &Examples,
    operators: OperatorSet,
    initial: &Definition,
    budget: &Budget,
) -> Result<Definition, ExactSearchError> {
    let table = examples.table();
    let initial_rules = initial.rules.iter().map(|rule| Ok((rule, table.evaluate_rule(rule)?)));
    let mut initial_rules = initial_rules.collect::<crate::Result<Vec<_>>>()?;
    let (mut uncovered, mut rules) = (examples.labels().clone(), Vec::new());
    let positive_count = uncovered.count() as f64;
    loop {
        let (base_rule, mut rows) = match initial_rules.pop().filter(|(_, rows)| rows.intersects(&uncovered))
        {
            Some((rule, rows)) => (rule.clone(), rows),
            None if !initial_rules.is_empty() => continue,
            None => (Rule::default(), BitSet::full(examples.row_count())),
        };
        let Some(seed) = (&uncovered & &rows).iter().next() else { break };
        let progress = 1.0 - uncovered.count() as f64 / positive_count;
        budget.report_progress("finding a definition with no errors", Some(progress));
        let literals = grow_rule(examples, operators, seed, &uncovered, &mut rows, budget)?;
        uncovered -= &rows;
        let new_conditions = build_rule(literals, table, operators).conditions;
        rules.push(base_rule.conditions.into_iter().chain(new_conditions).collect());
    }
    remove_redundant_rules(examples, rules, budget)
}

/// Removes each rule, earliest first, whose rows the remaining rules all cover.
fn remove_redundant_rules(
    examples: &Examples,
    rules: Vec<Rule>,
    budget: &Budget,
) -> Result<Definition, ExactSearchError> {
    let mut counts = CoverageCounts::new(examples.row_count());
    for rule in &rules {
        budget.spend(examples.row_count() as u64)?;
        counts.add_rule(examples.table().evaluate_rule(rule)?);
    }
    let mut definition = Definition::default();
    for rule in rules {
        budget.spend(examples.row_count() as u64)?;
        let rows = examples.table().evaluate_rule(&rule)?;
        if rows.is_subset(&counts.find_overlap()) {
            counts.remove_rule(rows);
        } else {
            definition.rules.push(rule);
        }
    }
    Ok(definition)
}

/// Selects literals that cover `seed`, by FOIL gain, and applies them to `rows` until all are positive.
fn grow_rule(
    examples: &Examples,
    operators: OperatorSet,
    seed: usize,
    uncovered: &BitSet,
    rows: &mut BitSet,
    budget: &Budget,
) -> Result<Vec<Literal>, ExactSearchError> {
    let (table, labels) = (examples.table(), examples.labels());
    let initial_rows = rows.clone();
    let compute_log_precision =
        |stats: LabelStats| ((stats.positives() as f64 + 0.5) / (stats.total() as f64 + 0.5)).ln();
    let mut selected: Vec<(Literal, BitSet)> = Vec::new();
    while !rows.is_subset(labels) {
        let [positives, negatives] =
            [&*rows & uncovered, &*rows - labels].map(|rows| sample_rows(&rows, MAX_SCORED_ROWS_PER_CLASS));
        let totals = LabelStats::new(positives.len(), negatives.len());
        budget.spend((examples.row_count() + 16 * table.columns.len() * totals.total()) as u64)?;
        let (baseline, mut best) = (compute_log_precision(totals), None);
        for (column_index, column) in table.columns.iter().enumerate() {
            let seed_code = column.codes.get(seed);
            let histogram = build_histogram(column, totals.total(), label_rows(&positives, &negatives));
            for_each_literal(table, column_index, operators, &histogram, |literal, stats| {
                if stats.negatives() == totals.negatives()
                    || matches!(literal.predicate, CodePredicate::Equal(code) if code != seed_code)
                {
                    return;
                }
                let gain = (stats.positives() as f64 + 0.5) * (compute_log_precision(stats) - baseline);
                if best.is_none_or(|(best_gain, _)| gain > best_gain)
                    && literal.to_code_filter(table)(seed_code)
                {
                    best = Some((gain, literal));
                }
            });
        }
        let Some((_, literal)) = best else {
            let (yes, no) = (examples.row_number(seed), examples.row_number(negatives[0]));
            return Err(ExactSearchError::Infeasible(InfeasibilityReason::Inseparable { yes, no }));
        };
        let covered = literal.find_covered_rows(table);
        *rows &= &covered;
        selected.push((literal, covered));
    }
    // Later literals can make earlier ones redundant.
    for index in (0..selected.len()).rev() {
        budget.spend((selected.len() * examples.row_count() / 64) as u64)?;
        let mut rows_without = initial_rows.clone();
        (0..selected.len())
            .filter(|&other| other != index)
            .for_each(|other| rows_without &= &selected[other].1);
        if rows_without.is_subset(labels) {
            selected.remove(index);
            *rows = rows_without;
        }
    }
    Ok(selected.into_iter().map(|(literal, _)| literal).collect())
}
