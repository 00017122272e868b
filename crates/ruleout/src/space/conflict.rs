//! The minimal conflict of a collapsed space: one negative example, and positive examples that no
//! conjunction covers without covering it.

use std::cmp::Reverse;

use super::example_reduction::find_spanning_positives;
use super::lattice::HypothesisLattice;
use crate::bits::BitSet;
use crate::logic::OperatorSet;
use crate::search::Clause;
use crate::table::Table;

/// The ascending rows of a minimal conflict within the shortest inconsistent prefix of `table`.
/// `covered_negatives` holds the negatives that the least general generalisation of all positives covers,
/// and must not be empty.
pub(super) fn find_earliest_conflict(
    table: &Table,
    operators: OperatorSet,
    labels: &BitSet,
    covered_negatives: &BitSet,
) -> Vec<usize> {
    let find_conflict_in_prefix = |row_count: usize| {
        let positives = find_spanning_positives(table, operators, labels, row_count);
        let lattice =
            (!positives.is_empty()).then(|| HypothesisLattice::new(table, operators, &positives))?;
        let negative = covered_negatives
            .iter()
            .take_while(|&row| row < row_count)
            .find(|&row| lattice.iter_excluding_literals(row).next().is_none())?;
        Some((negative, positives))
    };
    // The prefix usually ends at the first covered negative, so an exponential search starts there.
    let (mut consistent_length, mut stride) = (covered_negatives.iter().next().unwrap_or(0), 1);
    let (mut inconsistent_length, mut conflict) = (table.rows + 1, None);
    while consistent_length + 1 < inconsistent_length {
        let probe = consistent_length + stride.min((inconsistent_length - consistent_length) / 2);
        match find_conflict_in_prefix(probe) {
            Some(found) => (inconsistent_length, conflict) = (probe, Some(found)),
            None => consistent_length = probe,
        }
        stride = stride.saturating_mul(2).min(table.rows);
    }
    let (negative, positives) = conflict.expect("`covered_negatives` is not empty");
    // A pass never removes its first positive. The second pass starts from one that the first proved necessary.
    let mut positives = remove_redundant_positives(table, operators, negative, &positives);
    positives.reverse();
    let mut rows = remove_redundant_positives(table, operators, negative, &positives);
    rows.push(negative);
    rows.sort_unstable();
    rows
}

/// `positives[0]`, and a minimal subset of the other `positives` whose generalisation with it covers `negative`.
fn remove_redundant_positives(
    table: &Table,
    operators: OperatorSet,
    negative: usize,
    positives: &[usize],
) -> Vec<usize> {
    let lattice = HypothesisLattice::new(table, operators, &positives[..1]);
    let clause: Clause = lattice.iter_excluding_literals(negative).collect();
    // Each literal that excludes `negative` must also exclude some kept positive: a set cover of `clause`.
    let find_violated_literals =
        |row| Vec::from_iter((0..clause.len()).filter(|&index| !lattice.literal_covers(clause[index], row)));
    let mut candidates: Vec<(usize, Vec<usize>)> =
        positives[1..].iter().map(|&row| (row, find_violated_literals(row))).collect();
    let mut violation_counts = vec![0usize; clause.len()];
    candidates.iter().flat_map(|(_, violated)| violated).for_each(|&index| violation_counts[index] += 1);
    candidates.sort_by_key(|(row, violated)| (violated.len(), Reverse(*row)));
    candidates.retain(|(_, violated)| {
        let is_necessary = violated.iter().any(|&index| violation_counts[index] == 1);
        if !is_necessary {
            violated.iter().for_each(|&index| violation_counts[index] -= 1);
        }
        is_necessary
    });
    std::iter::once(positives[0]).chain(candidates.into_iter().map(|(row, _)| row)).collect()
}
