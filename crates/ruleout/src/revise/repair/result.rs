//! The result of a repair: each edit, with the rows that it fixes and breaks.

use serde::Serialize;

use super::diff;
use super::problem::RepairProblem;
use crate::Result;
use crate::bits::BitSet;
use crate::learn::exact::edits::EditedRules;
use crate::logic::{Condition, Definition, Rule};
use crate::search::StopReason;
use crate::search::coverage::CoverageCounts;
use crate::table::{Fit, Summary};

/// A repaired definition and its edits.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RepairResult {
    /// The summary of the input table.
    #[serde(flatten)]
    pub summary: Summary,
    /// The definition after the edits, evaluated on every row.
    #[serde(flatten)]
    pub fit: Fit,
    /// The definition before the edits.
    pub original: Definition,
    /// The number of rows that `original` misclassifies.
    pub original_errors: usize,
    /// One entry for each condition added, dropped or changed, in rule order.
    pub edits: Vec<Edit>,
    /// The edit distance from `original`. Each value added to or removed from a set counts as one.
    pub distance: usize,
    /// True only if proved: no repair with fewer edits has as few errors.
    pub fewest: bool,
    /// Why the search stopped early, if it did. A proof that reaches its work limit only clears `fewest`.
    pub stopped: Option<StopReason>,
}

/// The type of an edit.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EditOperation {
    /// A condition is added.
    Add,
    /// A condition is removed.
    Drop,
    /// A condition is replaced by another.
    Change,
}

/// One condition added, dropped or changed.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Edit {
    /// The type of the edit.
    pub action: EditOperation,
    /// The index of its rule in the original, unless the rule is new.
    pub original_rule: Option<usize>,
    /// The index of its rule in the repaired definition, unless the rule is dropped.
    pub rule: Option<usize>,
    /// The condition before the edit.
    pub from: Option<Condition>,
    /// The condition after the edit. Adding or dropping the rule `true` is one edit with neither condition.
    pub to: Option<Condition>,
    /// The edit distance of its whole rule, which all edits of that rule share.
    pub rule_distance: usize,
    /// The row numbers of the original's errors that the repair corrects, and for which this edit is necessary
    /// or sufficient. The conditions of a rule that is added or dropped whole list the same rows.
    pub mends: Vec<usize>,
    /// The row numbers of the repair's new errors for which this edit is necessary or sufficient.
    pub breaks: Vec<usize>,
    /// The row numbers that are correct before and after, but that the other edits alone would misclassify.
    pub preserves: Vec<usize>,
}

pub(super) fn list_edits(problem: &RepairProblem, rules: &EditedRules) -> Result<Vec<Edit>> {
    let RepairProblem { examples, original, operators, .. } = *problem;
    let old_counts = problem.coverage.count_coverage(&original.rules)?;
    let new_counts = problem.coverage.count_coverage(rules.iter().flatten())?;
    let flipped = &old_counts.find_covered_rows() ^ &new_counts.find_covered_rows();
    let misclassified = &new_counts.find_covered_rows() ^ examples.labels();
    let find_flipped_rows =
        |counts: &CoverageCounts, rule: Option<&Rule>, replacement: Option<Rule>| -> Result<BitSet> {
            let mut covered = counts.find_covered_rows_without(&problem.evaluate_rule(rule)?);
            covered |= &problem.evaluate_rule(replacement.as_ref())?;
            Ok(&covered ^ &counts.find_covered_rows())
        };
    let to_row_numbers = |rows: BitSet| Vec::from_iter(rows.iter().map(|row| examples.row_number(row)));
    let mut edits = Vec::new();
    for (rule_index, new) in rules.iter().map(Option::as_ref).enumerate() {
        let old = original.rules.get(rule_index);
        let changes = diff::list_changes(old, new, operators);
        for &change in &changes {
            let other_changes = Vec::from_iter(changes.iter().copied().filter(|&other| other != change));
            let (with_only_change, without_change) = match (old, new) {
                (Some(old), Some(new)) => (
                    Some(diff::apply_changes(old, new, &[change])),
                    Some(diff::apply_changes(old, new, &other_changes)),
                ),
                _ => (new.cloned(), old.cloned()),
            };
            let sufficient_for = &find_flipped_rows(&old_counts, old, with_only_change)? & &flipped;
            let necessary_for = find_flipped_rows(&new_counts, new, without_change)?;
            let affected = &sufficient_for | &(&necessary_for & &flipped);
            edits.push(Edit {
                action: match (change.old_index, change.new_index) {
                    (Some(_), Some(_)) => EditOperation::Change,
                    (None, _) if new.is_some() => EditOperation::Add,
                    _ => EditOperation::Drop,
                },
                original_rule: old.map(|_| rule_index),
                rule: new.map(|_| rules[..rule_index].iter().flatten().count()),
                from: change.old_index.map(|index| diff::get_conditions(old)[index].clone()),
                to: change.new_index.map(|index| diff::get_conditions(new)[index].clone()),
                rule_distance: diff::count_edits(&changes, new),
                mends: to_row_numbers(&affected - &misclassified),
                breaks: to_row_numbers(&affected & &misclassified),
                preserves: to_row_numbers(&(&necessary_for - &flipped) - &misclassified),
            });
        }
    }
    Ok(edits)
}
