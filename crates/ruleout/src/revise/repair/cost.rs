//! The description length of a repair: the bits that encode its edits and its remaining errors.

use super::diff;
use super::problem::RepairProblem;
use crate::Result;
use crate::bits::BitSet;
use crate::learn::description_length::{MAX_THRESHOLD_COUNT, TwoPartCode};
use crate::learn::exact::edits::EditedRules;
use crate::logic::Rule;
use crate::search::Budget;
use crate::search::coverage::CoverageCounts;

/// With trusted labels the order is lexicographic: errors first, then edits, then the conditions' bits.
const TRUSTED_EDIT_BITS: f64 = 1e3;
const TRUSTED_ERROR_BITS: f64 = 1e9;

pub(super) struct RepairCost<'a> {
    problem: &'a RepairProblem<'a>,
    /// The code lengths that `learn` uses.
    code_lengths: TwoPartCode,
    /// Whether every error must be fixed, however many edits that takes.
    trusts_labels: bool,
}

impl<'a> RepairCost<'a> {
    pub fn new(problem: &'a RepairProblem<'a>, trusts_labels: bool) -> Self {
        Self { problem, code_lengths: TwoPartCode::new(problem.examples, 1.0), trusts_labels }
    }

    /// The index of an edited rule that saves no more bits than its edits cost. Such a rule has been
    /// disabled or fitted to a few noisy rows, and should be dropped instead.
    pub fn find_unprofitable_rule(&self, rules: &EditedRules) -> Result<Option<usize>> {
        let (rule_rows, counts) = self.problem.evaluate_each_rule(rules)?;
        self.find_unprofitable_in(rules, &rule_rows, &counts)
    }

    /// Drops the first unprofitable rule until there is none, or until `budget` ends.
    pub fn drop_unprofitable_rules(&self, rules: &mut EditedRules, budget: &Budget) -> Result<()> {
        if budget.spend(0).is_err() {
            return Ok(());
        }
        let (rule_rows, mut counts) = self.problem.evaluate_each_rule(rules)?;
        while budget.spend(0).is_ok()
            && let Some(rule_index) = self.find_unprofitable_in(rules, &rule_rows, &counts)?
        {
            rules[rule_index] = None;
            counts.remove_rule(rule_rows[rule_index].clone());
        }
        Ok(())
    }

    /// `rule_rows` and `counts` are the coverage of each of `rules` and of all of them.
    fn find_unprofitable_in(
        &self,
        rules: &EditedRules,
        rule_rows: &[BitSet],
        counts: &CoverageCounts,
    ) -> Result<Option<usize>> {
        let (problem, covered) = (self.problem, counts.find_covered_rows());
        let error_count = problem.count_misclassified(&covered);
        let covered_once = problem.split_by_class(&(&covered - &counts.find_overlap()));
        for (rule_index, rule) in rules.iter().map(Option::as_ref).enumerate() {
            let original = problem.original.rules.get(rule_index);
            if rule.is_none() || diff::list_changes(original, rule, problem.operators).is_empty() {
                continue;
            }
            let lost = covered_once.count_classes(&rule_rows[rule_index]);
            let saved_bits = self.compute_error_bits(error_count + lost.positives() - lost.negatives())
                - self.compute_error_bits(error_count);
            if saved_bits <= self.compute_edit_bits(rule_index, rule)? {
                return Ok(Some(rule_index));
            }
        }
        Ok(None)
    }

    pub fn compute_total_bits(&self, rules: &EditedRules) -> Result<f64> {
        let error_count = self.problem.count_errors(rules)? as f64;
        let mut bits = if self.trusts_labels {
            TRUSTED_ERROR_BITS * error_count
        } else {
            self.code_lengths.compute_error_bits(error_count)
        };
        for (rule_index, rule) in rules.iter().enumerate() {
            bits += self.compute_edit_bits(rule_index, rule.as_ref())?;
        }
        Ok(bits)
    }

    /// The code length of `error_count` errors, in the variant that guides a search.
    pub fn compute_error_bits(&self, error_count: usize) -> f64 {
        if self.trusts_labels {
            TRUSTED_ERROR_BITS * error_count as f64
        } else {
            self.code_lengths.compute_search_error_bits(error_count as f64)
        }
    }

    /// The code length of the edits from the original rule at `rule_index` to `rule`.
    pub fn compute_edit_bits(&self, rule_index: usize, rule: Option<&Rule>) -> Result<f64> {
        let RepairProblem { examples, original, operators, .. } = *self.problem;
        let original_rule = original.rules.get(rule_index);
        let changes = diff::list_changes(original_rule, rule, operators);
        let mut bits = if self.trusts_labels {
            TRUSTED_EDIT_BITS * diff::count_edits(&changes, rule) as f64
        } else {
            0.0
        };
        for change in &changes {
            let Some(condition) = change.new_index.map(|index| &diff::get_conditions(rule)[index]) else {
                // Dropping a whole rule costs one index, the same as dropping one condition.
                let sharing_count = if rule.is_some() { 1 } else { changes.len() };
                bits += (1.0 + (original.size().max(2) as f64).log2()) / sharing_count as f64;
                continue;
            };
            let column = examples.schema().find_column(&condition.column)?;
            let column_bits = &self.code_lengths.condition_bits[column];
            // A repair may put a threshold between any two values, so the extra precision costs bits.
            let precision_bits = if diff::get_value_list(&condition.test).is_some() {
                0.0
            } else {
                (examples.table().columns()[column].distinct_count() as f64 / MAX_THRESHOLD_COUNT as f64)
                    .log2()
                    .max(0.0)
            };
            let keeps_form = change.old_index.is_some_and(|index| {
                diff::has_same_form(&diff::get_conditions(original_rule)[index], condition)
            });
            bits += match change.value_edit_count {
                Some(count) => count as f64 * (column_bits.extra_value + 1.0),
                None => column_bits.compute_bits(&condition.test) + precision_bits - f64::from(keeps_form),
            };
        }
        Ok(bits)
    }
}
