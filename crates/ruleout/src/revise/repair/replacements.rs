//! Candidate conditions for one position of a rule.

use std::mem::discriminant;

use rayon::prelude::*;

use super::diff::get_value_list;
use super::problem::RepairProblem;
use crate::Result;
use crate::bits::BitSet;
use crate::logic::Condition;
use crate::search::histogram::{build_histogram, for_each_literal, label_rows};
use crate::search::label_stats::{LabelStats, WeightedLabelStats};
use crate::search::literal::{Literal, build_membership_predicate};
use crate::search::sampling::sample_rows;
use crate::table::MISSING_CODE;

/// Columns other than the current condition's are scored on at most this many rows of each class.
pub(super) const MAX_SCORED_ROWS_PER_CLASS: usize = 1 << 14;
/// The maximum number of candidates from those columns.
const MAX_CANDIDATE_COUNT: usize = 128;
/// The same when they were scored on a sample, so that each must be recounted on all rows.
const MAX_SAMPLED_CANDIDATE_COUNT: usize = 6;

struct ReplacementLiteral {
    literal: Literal,
    stats: LabelStats,
    /// The estimated number of covered positive examples less covered negative examples.
    gain: f64,
}

impl RepairProblem<'_> {
    /// Conditions to replace `current` whose gain on the `decided` rows exceeds `min_gain`. The column of
    /// `current` is scored on all those rows, so the next step corrects a threshold found on a sample.
    pub(super) fn find_replacements(
        &self,
        current: Option<&Condition>,
        decided: &BitSet,
        min_gain: isize,
    ) -> Result<Vec<(Condition, LabelStats)>> {
        let (table, labels, totals) =
            (self.examples.table(), self.examples.labels(), self.count_classes(decided));
        if totals.positives() as isize <= min_gain {
            return Ok(Vec::new());
        }
        let current_column =
            current.map(|current| table.schema().find_column(&current.column)).transpose()?;
        let [positives, negatives] =
            [decided & labels, decided - labels].map(|rows| sample_rows(&rows, MAX_SCORED_ROWS_PER_CLASS));
        let sample_size = positives.len() + negatives.len();
        let is_sampled = sample_size < totals.total();
        let weights = LabelStats::new(
            totals.positives() as f64 / positives.len().max(1) as f64,
            totals.negatives() as f64 / negatives.len().max(1) as f64,
        );
        let score_column = |column| {
            let histogram =
                build_histogram(&table.columns()[column], sample_size, label_rows(&positives, &negatives));
            self.find_best_per_operator(column, &histogram, weights, min_gain)
        };
        let columns = (0..table.columns().len()).into_par_iter().with_min_len(1 + 20_000 / (1 + sample_size));
        let mut candidates: Vec<ReplacementLiteral> =
            columns.filter(|&column| Some(column) != current_column).flat_map_iter(score_column).collect();
        candidates.sort_by(|left, right| right.gain.total_cmp(&left.gain));
        candidates.truncate(if is_sampled { MAX_SAMPLED_CANDIDATE_COUNT } else { MAX_CANDIDATE_COUNT });
        for candidate in candidates.iter_mut().filter(|_| is_sampled) {
            candidate.stats = self.count_classes(&(decided & &candidate.literal.find_covered_rows(table)));
        }
        let mut edited_list = None;
        if let Some((current, column)) = current.zip(current_column) {
            let rows = decided.iter().map(|row| (row, labels.contains(row)));
            let histogram = build_histogram(&table.columns()[column], totals.total(), rows);
            candidates.extend(self.find_best_per_operator(
                column,
                &histogram,
                LabelStats::new(1.0, 1.0),
                min_gain,
            ));
            edited_list = self.edit_value_list(current, column, &histogram)?;
        }
        // Ties go to the earlier column.
        candidates.sort_by_key(|candidate| candidate.literal.column);
        let mut replacements = Vec::from_iter(
            candidates
                .iter()
                .map(|candidate| (candidate.literal.to_condition(table, self.operators), candidate.stats)),
        );
        if let Some(condition) = edited_list {
            let stats = self.count_classes(&(decided & &*self.coverage.evaluate_condition(&condition)?));
            replacements.push((condition, stats));
        }
        Ok(replacements)
    }

    /// For each operator, the literal on `column` with the highest gain above `min_gain`.
    /// `weights` holds the number of table rows that one sampled row of each class represents.
    fn find_best_per_operator(
        &self,
        column: usize,
        histogram: &[(u32, LabelStats)],
        weights: WeightedLabelStats,
        min_gain: isize,
    ) -> Vec<ReplacementLiteral> {
        let mut best: Vec<ReplacementLiteral> = Vec::new();
        for_each_literal(self.examples.table(), column, self.operators, histogram, |literal, stats| {
            let gain = weights.positives() * stats.positives() as f64
                - weights.negatives() * stats.negatives() as f64;
            if gain > min_gain as f64 {
                let (operator, candidate) =
                    (discriminant(&literal.predicate), ReplacementLiteral { literal, stats, gain });
                match best.iter_mut().find(|other| discriminant(&other.literal.predicate) == operator) {
                    Some(other) if gain > other.gain => *other = candidate,
                    Some(_) => {}
                    None => best.push(candidate),
                }
            }
        });
        best
    }

    /// If `current` lists values, adds or removes the one value that fixes the most errors.
    fn edit_value_list(
        &self,
        current: &Condition,
        column: usize,
        histogram: &[(u32, LabelStats)],
    ) -> Result<Option<Condition>> {
        let Some((values, is_inclusion)) = get_value_list(&current.test).filter(|_| self.operators.one_of)
        else {
            return Ok(None);
        };
        let table = self.examples.table();
        let attribute = &table.schema().columns[column];
        let keys = values.iter().map(|value| attribute.compute_key(value)).collect::<Result<Vec<_>>>()?;
        let (mut best_gain, mut best_edit) = (0, None);
        for &(code, stats) in histogram.iter().filter(|(code, _)| *code != MISSING_CODE) {
            let gain = stats.positives().abs_diff(stats.negatives());
            if gain <= best_gain {
                continue;
            }
            let value = table.columns()[column].value(code);
            let key = attribute.compute_key(&value)?;
            let position = keys.iter().position(|listed_key| *listed_key == key);
            let is_covered = position.is_some() == is_inclusion;
            if is_covered == (stats.negatives() > stats.positives())
                && (position.is_none() || values.len() > 1)
            {
                (best_gain, best_edit) = (gain, Some((position, value)));
            }
        }
        let (Some((position, value)), mut values) = (best_edit, values.to_vec()) else { return Ok(None) };
        match position {
            Some(position) => drop(values.remove(position)),
            None => values.push(value),
        }
        Ok(Some(current.with_predicate(build_membership_predicate(values, is_inclusion, self.operators))))
    }
}
