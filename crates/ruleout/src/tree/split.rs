//! Split selection by information gain.

use rayon::prelude::*;

use super::row_index::{ColumnIndex, RowIndex};
use crate::logic::OperatorSet;
use crate::search::histogram::build_histogram;
use crate::search::label_stats::{LabelStats, WeightedLabelStats};
use crate::table::{Column, Examples, MISSING_CODE};

/// A column with more values than this at a node is not split by value there.
const MAX_BRANCH_COUNT: usize = 1000;
/// Gains closer than this, in bits per row, are tied, so that rounding cannot break a tie.
const GAIN_TOLERANCE: f64 = 1e-10;

/// How a split partitions the non-missing values. Missing values always get their own branch.
#[derive(Debug, Clone, Copy)]
pub(super) enum Partition {
    /// One branch for each value.
    ByValue,
    /// One branch for the codes below this one, and one for the rest.
    Threshold(u32),
    /// One branch for all of them.
    ByMissingness,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Split {
    pub column: usize,
    pub partition: Partition,
    /// The information gain, in bits per row.
    pub gain: f64,
}

pub(super) struct SplitSelector<'a> {
    examples: &'a Examples,
    operators: OperatorSet,
    /// A lookup table of n·log2(n) for every row count. It is empty if the rows have weights.
    n_log_n: Vec<f64>,
}

impl<'a> SplitSelector<'a> {
    pub fn new(examples: &'a Examples, operators: OperatorSet) -> Self {
        let table_size = if examples.weights().is_some() { 0 } else { examples.row_count() + 1 };
        let n_log_n = (0..table_size).map(|count| count as f64 * (count.max(1) as f64).log2()).collect();
        Self { examples, operators, n_log_n }
    }

    /// The split of `rows` with the highest gain, if any column varies. Ties go to the earlier column.
    pub fn find_best_split(&self, rows: &[u32]) -> Option<Split> {
        let columns = self.examples.table().columns();
        let labels = Vec::from_iter(rows.iter().map(|&row| self.examples.labels().contains(row as usize)));
        let score_column = |column: usize| {
            if let Some(weights) = self.examples.weights() {
                return self.find_column_split(
                    column,
                    &build_weighted_histogram(&columns[column], rows, &labels, weights),
                );
            }
            let labelled_rows =
                rows.iter().zip(&labels).map(|(&row, &is_positive)| (row as usize, is_positive));
            let bins = build_histogram(&columns[column], rows.len(), labelled_rows).into_iter();
            self.find_column_split(
                column,
                &Vec::from_iter(bins.map(|(code, stats)| (code, stats.to_weighted()))),
            )
        };
        let column_indices =
            (0..columns.len()).into_par_iter().with_min_len(20_000usize.div_ceil(rows.len()));
        select_best_split(column_indices.filter_map(score_column).collect())
    }

    /// The same split as [`Self::find_best_split`] for the rows of `index`, and the number of bins read.
    pub fn find_best_indexed_split(&self, index: &RowIndex) -> (Option<Split>, usize) {
        let score_column = |(column, column_index): (usize, &ColumnIndex)| {
            let histogram = self.build_coarse_histogram(column, column_index);
            (self.find_column_split(column, &histogram), histogram.len())
        };
        let (splits, bin_counts): (Vec<Option<Split>>, Vec<usize>) =
            index.columns.par_iter().enumerate().map(score_column).unzip();
        (select_best_split(splits.into_iter().flatten().collect()), bin_counts.into_iter().sum())
    }

    /// The histogram of `column`, with each range of codes merged if no threshold inside it can be the best.
    ///
    /// The remainder is concave in the class counts below a threshold, so over a range it is at least its
    /// minimum at the corners of the range's bounding box.
    fn build_coarse_histogram(&self, column: usize, index: &ColumnIndex) -> Vec<(u32, WeightedLabelStats)> {
        let totals = index.count_non_missing();
        let compute_remainder = |below: LabelStats<[u32; 2]>| {
            self.compute_entropy(below.map(f64::from)) + self.compute_entropy((totals - below).map(f64::from))
        };
        let mut min_remainder = f64::INFINITY;
        let bins = if self.operators.range && self.examples.schema().columns[column].is_ordered() {
            index.list_bins(usize::MAX, |below, range| {
                if below.total() > 0 {
                    min_remainder = min_remainder.min(compute_remainder(below));
                }
                let corners =
                    [LabelStats::new(range.positives(), 0), LabelStats::new(0, range.negatives()), range];
                corners.into_iter().all(|corner| compute_remainder(below + corner) >= min_remainder)
            })
        } else if self.operators.equal {
            // One bin for missing values, and one more to show that there are too many.
            index.list_bins(MAX_BRANCH_COUNT + 2, |_, _| false)
        } else {
            index.list_bins(usize::MAX, |_, _| true)
        };
        bins.into_iter().map(|(code, stats)| (code, stats.map(f64::from))).collect()
    }

    /// The entropy of the labels multiplied by the row count, in bits.
    fn compute_entropy(&self, stats: WeightedLabelStats) -> f64 {
        let compute_term = |count: f64| match self.n_log_n.get(count as usize) {
            Some(&term) => term,
            None if count > 0.0 => count * count.log2(),
            None => 0.0,
        };
        compute_term(stats.total()) - compute_term(stats.positives()) - compute_term(stats.negatives())
    }

    /// Gain = (entropy of the node - remainder) / row count, where the remainder sums the branches' entropy.
    fn find_column_split(&self, column: usize, histogram: &[(u32, WeightedLabelStats)]) -> Option<Split> {
        if histogram.len() < 2 {
            return None;
        }
        let (missing_bin, value_bins) = histogram.split_at(usize::from(histogram[0].0 == MISSING_CODE));
        let [totals, missing] = [histogram, missing_bin]
            .map(|bins| bins.iter().map(|&(_, stats)| stats).sum::<WeightedLabelStats>());
        let row_count = totals.total();
        let is_ordered = self.examples.schema().columns[column].is_ordered();
        let (partition, remainder) = if self.operators.range && is_ordered && value_bins.len() > 1 {
            let (threshold, remainder) = self.find_best_threshold(value_bins, totals - missing, row_count)?;
            (Partition::Threshold(threshold), remainder + self.compute_entropy(missing))
        } else if self.operators.equal {
            let entropies = histogram.iter().map(|&(_, stats)| self.compute_entropy(stats));
            (value_bins.len() <= MAX_BRANCH_COUNT).then(|| (Partition::ByValue, entropies.sum()))?
        } else if self.operators.missing && missing.total() > 0.0 {
            (Partition::ByMissingness, self.compute_entropy(totals - missing) + self.compute_entropy(missing))
        } else {
            return None;
        };
        Some(Split { column, partition, gain: (self.compute_entropy(totals) - remainder) / row_count })
    }

    /// The lowest code of the upper branch that minimises the remainder, and that remainder.
    fn find_best_threshold(
        &self,
        bins: &[(u32, WeightedLabelStats)],
        totals: WeightedLabelStats,
        row_count: f64,
    ) -> Option<(u32, f64)> {
        let mut below = WeightedLabelStats::default();
        let thresholds = bins.array_windows().map(|&[(_, stats), (next_code, _)]| {
            below += stats;
            (next_code, self.compute_entropy(below) + self.compute_entropy(totals - below))
        });
        thresholds.reduce(|best, next| if next.1 < best.1 - GAIN_TOLERANCE * row_count { next } else { best })
    }
}

/// The split with the highest gain. Ties go to the earlier one.
fn select_best_split(splits: Vec<Split>) -> Option<Split> {
    splits
        .into_iter()
        .reduce(|best, split| if split.gain > best.gain + GAIN_TOLERANCE { split } else { best })
}

/// The codes of `column` that occur in `rows`, ascending, with the total weight of each class.
fn build_weighted_histogram(
    column: &Column,
    rows: &[u32],
    labels: &[bool],
    weights: &[f64],
) -> Vec<(u32, WeightedLabelStats)> {
    let mut bins = std::collections::BTreeMap::<u32, WeightedLabelStats>::new();
    for (&row, &is_positive) in rows.iter().zip(labels) {
        bins.entry(column.codes.get(row as usize))
            .or_default()
            .add_example(is_positive.into(), weights[row as usize]);
    }
    bins.into_iter().collect()
}
