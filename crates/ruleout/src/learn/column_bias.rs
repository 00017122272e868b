//! The inductive bias for each column: a prior from information gain, a penalty and an operator restriction.

use rayon::prelude::*;

use super::expressions::compute_family_bits;
use super::objective::compute_entropy_bits;
use crate::logic::{Attribute, OperatorSet, Predicate, Scale};
use crate::search::label_stats::LabelStats;
use crate::search::sampling::sample_evenly_by_weight;
use crate::table::{Column, Examples, Table, with_codes};

/// Information gain is estimated on at most this many rows. A prior needs only its order of magnitude.
const MAX_SAMPLE_ROWS: usize = 4096;
/// Adjacent values share a bin in a column with more values than this, so that bins are not single rows.
const MAX_BIN_COUNT: usize = 64;
/// Added to every gain: about what the best split of an irrelevant column gains by chance.
const GAIN_SMOOTHING_BITS: f64 = 2.0;
/// The uniform share of the prior. A column may matter only through an interaction, and this caps its
/// extra cost at 5 bits.
const UNIFORM_PRIOR_SHARE: f64 = 1.0 / 32.0;
/// The penalty on a date that is unique in every row. Ranges on it can isolate any run of adjacent rows.
const TIMESTAMP_PENALTY_BITS: f64 = 8.0;

type BinStats = LabelStats<[u32; 2]>;

/// How the learner treats the conditions on one column.
#[derive(Debug, Clone, Copy)]
pub(super) struct ColumnBias {
    /// Subtracted from each condition's code length: log2 of the column's prior relative to a uniform
    /// prior. It depends on the labels.
    pub prior_bits: f64,
    /// Added to each condition's code length, for a column that overfits more easily than its value count
    /// implies. A definition with a penalty is reported only if it beats those with none.
    pub penalty_bits: f64,
    /// Whether a single value identifies a row, so that only thresholds generalise.
    is_threshold_only: bool,
}

impl ColumnBias {
    fn new(attribute: &Attribute, is_unique: bool, relative_prior: f64, table: &Table) -> Self {
        let is_timestamp = matches!(attribute.scale, Scale::Date { .. }) && is_unique;
        Self {
            prior_bits: relative_prior.log2(),
            penalty_bits: match attribute.get_inline_expression() {
                Some(expression) => compute_family_bits(expression, table),
                None if is_timestamp => TIMESTAMP_PENALTY_BITS,
                None => 0.0,
            },
            is_threshold_only: is_timestamp,
        }
    }

    /// The `operators` to search with on this column. Without thresholds, all of them remain.
    pub fn restrict_operators(self, operators: OperatorSet) -> OperatorSet {
        if self.is_threshold_only && operators.range {
            OperatorSet { equal: false, not_equal: false, one_of: false, ..operators }
        } else {
            operators
        }
    }

    /// Whether `predicate` on this column can generalise to new rows.
    pub fn allows_predicate(self, predicate: &Predicate) -> bool {
        !self.is_threshold_only || predicate.is_lower_bound() || predicate.is_upper_bound()
    }
}

/// The bias of each column of the schema.
pub(super) fn compute_column_biases(examples: &Examples) -> Vec<ColumnBias> {
    let columns = examples.schema().columns.iter().zip(examples.table().columns());
    let with_priors = columns.zip(compute_feature_priors(examples));
    let has_repeats = examples.weights().is_some_and(|weights| weights.iter().any(|&weight| weight >= 2.0));
    let is_unique = |column: &Column| !has_repeats && column.distinct_count() == column.codes.len();
    with_priors
        .map(|((attribute, column), prior)| {
            ColumnBias::new(attribute, is_unique(column), prior, examples.table())
        })
        .collect()
}

/// The prior probability that a condition tests each column, scaled to a mean of 1.
fn compute_feature_priors(examples: &Examples) -> Vec<f64> {
    let class_count = examples.class_count();
    let sample = Vec::from_iter(
        sample_evenly_by_weight(examples, MAX_SAMPLE_ROWS)
            .into_iter()
            .map(|row| (row, examples.get_class(row))),
    );
    let columns = examples.table().columns().par_iter().zip(&examples.schema().columns);
    let gains: Vec<f64> = columns
        .with_min_len(1 + 8 * MAX_SAMPLE_ROWS / sample.len().max(1))
        .map(|(column, attribute)| {
            let counts = count_bins(column, &sample, class_count);
            let compute_gain = |class: usize| {
                let split_counts =
                    |counts: &[u32]| BinStats::new(counts[class], counts.iter().sum::<u32>() - counts[class]);
                compute_best_split_gain(
                    &Vec::from_iter(counts.chunks(class_count).map(split_counts)),
                    attribute.is_ordered(),
                )
            };
            // With two classes, both have the same gain.
            GAIN_SMOOTHING_BITS + (usize::from(class_count == 2)..class_count).map(compute_gain).sum::<f64>()
        })
        .collect();
    let mean_gain = gains.iter().sum::<f64>() / gains.len() as f64;
    gains.iter().map(|gain| UNIFORM_PRIOR_SHARE + (1.0 - UNIFORM_PRIOR_SHARE) * gain / mean_gain).collect()
}

/// The class counts of each bin in turn, on a `sample` of rows with their classes. Bin 0 holds missing values.
fn count_bins(column: &Column, sample: &[(usize, usize)], class_count: usize) -> Vec<u32> {
    let shift = column.distinct_count().div_ceil(MAX_BIN_COUNT).next_power_of_two().ilog2();
    let find_bin = |code: usize| (code + (1 << shift) - 1) >> shift;
    let mut counts = vec![0; (find_bin(column.distinct_count()) + 1) * class_count];
    with_codes!(&column.codes, |codes| for &(row, class) in sample {
        counts[find_bin(codes[row] as usize) * class_count + class] += 1;
    });
    counts
}

/// The total information gain in bits of the best binary split: one bin against the rest or, if
/// `is_ordered`, a prefix of the value bins against the rest.
fn compute_best_split_gain(bins: &[BinStats], is_ordered: bool) -> f64 {
    let compute_bits = |stats: BinStats| compute_entropy_bits(stats.map(f64::from));
    let total: BinStats = bins.iter().copied().sum();
    let (mut left, mut min_bits) = (BinStats::default(), compute_bits(total));
    for (index, &bin) in bins.iter().enumerate() {
        left = if is_ordered && index > 1 { left + bin } else { bin };
        min_bits = min_bits.min(compute_bits(left) + compute_bits(total - left));
    }
    compute_bits(total) - min_bits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn information_gain_matches_published_values() {
        // Mitchell's PlayTennis: Humidity gains 0.151 bits per row, and Wind 0.048.
        for (counts, expected) in [([(0, 0), (3, 4), (6, 1)], 0.151), ([(0, 0), (6, 2), (3, 3)], 0.048)] {
            let bins = counts.map(|(positives, negatives)| BinStats::new(positives, negatives));
            assert!((compute_best_split_gain(&bins, false) / 14.0 - expected).abs() < 0.001);
        }
    }

    #[test]
    fn the_informative_column_gets_most_of_the_prior() {
        let rows = (0..9000).map(|row| format!("{},{},{}\n", row % 7, row % 1000, row % 1000 >= 500));
        let examples = Examples::from_csv(&format!("noise,size,label\n{}", String::from_iter(rows))).unwrap();
        let [noise_prior, size_prior] = compute_feature_priors(&examples)[..] else {
            panic!("expected two columns")
        };
        assert!(
            (UNIFORM_PRIOR_SHARE..0.04).contains(&noise_prior)
                && (noise_prior + size_prior - 2.0).abs() < 1e-9
        );
    }
}
