//! Deterministic row sampling: systematic samples, stratum quotas and cross-validation folds.

use std::iter::StepBy;

use crate::bits::BitSet;
use crate::table::Examples;

/// The draws for each example if weights are fractional, so that a sample resolves them.
const DRAWS_PER_FRACTIONAL_EXAMPLE: f64 = 4.0;
const MAX_FOLD_COUNT: usize = 5;
/// A whole weight up to this is split into folds unit by unit. A larger one uses the normal approximation.
const MAX_EXACTLY_SPLIT_WEIGHT: f64 = 64.0;

/// At most `max_count` of `items` at a fixed stride, starting with the first.
pub(crate) fn sample_evenly<I: ExactSizeIterator>(items: I, max_count: usize) -> StepBy<I> {
    let stride = items.len().div_ceil(max_count).max(1);
    items.step_by(stride)
}

/// At least `min_count` of `rows` at a fixed stride, starting with the first. `rows` has at least that many.
pub(crate) fn sample_at_least(rows: &BitSet, min_count: usize) -> Vec<usize> {
    rows.iter().step_by(rows.count() / min_count).collect()
}

/// At most `max_count` of `rows`, ascending, and the same on every call.
pub(crate) fn sample_rows(rows: &BitSet, max_count: usize) -> Vec<usize> {
    if rows.count() <= max_count {
        return rows.iter().collect();
    }
    draw_rows(rows, max_count, &mut fastrand::Rng::with_seed(0)).collect()
}

/// Splits `rows` into `sample_size` equal runs and draws one row from each, ascending.
/// `sample_size` is at most the number of `rows`.
///
/// The offset in each run is random, because a fixed stride can alias with a full factorial table.
fn draw_rows(rows: &BitSet, sample_size: usize, rng: &mut fastrand::Rng) -> impl Iterator<Item = usize> {
    let words = rows.words();
    let (mut word_index, mut word, mut skipped_count) = (0, words.first().copied().unwrap_or(0), 0);
    draw_ranks(rows.count(), sample_size, rng).map(move |rank| {
        while skipped_count + u64::from(word.count_ones()) <= rank {
            skipped_count += u64::from(word.count_ones());
            word_index += 1;
            word = words[word_index];
        }
        for _ in skipped_count..rank {
            word &= word - 1;
        }
        skipped_count = rank;
        64 * word_index + word.trailing_zeros() as usize
    })
}

/// The rows that were drawn from one group.
pub(crate) struct DrawnStratum {
    /// Ascending. A row with a weight can be drawn several times.
    pub rows: Vec<usize>,
    /// The weight that each drawn row represents.
    pub row_weight: f64,
}

fn has_fractional_weights(examples: &Examples) -> bool {
    examples.weights().is_some_and(|weights| weights.iter().any(|weight| weight.fract() != 0.0))
}

/// Draws at most `max_rows` rows from `groups` of `examples`, in proportion to their weights. A small group is
/// kept in full. With whole weights, the sample is that of the table in which each row is repeated.
pub(crate) fn draw_strata(
    examples: &Examples,
    groups: &[BitSet],
    max_rows: usize,
    rng: &mut fastrand::Rng,
) -> Vec<DrawnStratum> {
    let totals = Vec::from_iter(groups.iter().map(|group| examples.sum_weights(group)));
    let units_per_weight = match has_fractional_weights(examples) {
        true => {
            DRAWS_PER_FRACTIONAL_EXAMPLE * (examples.row_count() as f64 / totals.iter().sum::<f64>()).max(1.0)
        }
        false => 1.0,
    };
    let sizes = Vec::from_iter(totals.iter().map(|total| (total * units_per_weight).ceil() as usize));
    let quota = compute_stratum_quota(&sizes, max_rows);
    let draw_stratum = |index: usize| {
        let (group, size, drawn_count) = (&groups[index], sizes[index], sizes[index].min(quota));
        let rows = match examples.weights() {
            None => draw_rows(group, drawn_count, rng).collect(),
            Some(weights) => {
                let (mut rows, mut row, mut cumulative_weight) = (group.iter(), 0, 0.0);
                let find_row = |rank: u64| {
                    while cumulative_weight <= (rank as f64 + 0.5) * (totals[index] / size as f64)
                        && let Some(next_row) = rows.next()
                    {
                        (row, cumulative_weight) = (next_row, cumulative_weight + weights[next_row]);
                    }
                    row
                };
                draw_ranks(size, drawn_count, rng).map(find_row).collect()
            }
        };
        DrawnStratum {
            rows,
            row_weight: if drawn_count > 0 { totals[index] / drawn_count as f64 } else { 1.0 },
        }
    };
    (0..groups.len()).map(draw_stratum).collect()
}

/// One random rank from each of `run_count` equal runs of the ranks below `rank_count`.
fn draw_ranks(rank_count: usize, run_count: usize, rng: &mut fastrand::Rng) -> impl Iterator<Item = u64> {
    let find_run_start = move |run: usize| (run as u128 * rank_count as u128 / run_count as u128) as u64;
    (0..run_count).map(move |run| rng.u64(find_run_start(run)..find_run_start(run + 1)))
}

/// The largest number of rows per stratum for which the whole sample has at most `max_count` rows.
/// It is `usize::MAX` if every stratum fits in full.
fn compute_stratum_quota(stratum_sizes: &[usize], max_count: usize) -> usize {
    let mut sizes = stratum_sizes.to_vec();
    sizes.sort_unstable();
    let mut remaining_count = max_count;
    for (index, &size) in sizes.iter().enumerate() {
        let quota = remaining_count / (sizes.len() - index);
        if size > quota {
            return quota;
        }
        remaining_count -= size;
    }
    usize::MAX
}

/// At most `max_count` rows of `examples` at a fixed stride through the table in which each row is repeated
/// as often as its weight. Weights are scaled up to a mean of at least 1.
pub(crate) fn sample_evenly_by_weight(examples: &Examples, max_count: usize) -> Vec<usize> {
    let Some(weights) = examples.weights() else {
        return sample_evenly(0..examples.row_count(), max_count).collect();
    };
    let total: f64 = weights.iter().sum();
    let unit = (total / weights.len() as f64).min(1.0);
    let stride = unit * (total / unit / max_count as f64).ceil();
    let (mut rows, mut cumulative_weight) = (Vec::new(), 0.0);
    for (row, weight) in weights.iter().enumerate() {
        cumulative_weight += weight;
        rows.resize((cumulative_weight / stride).ceil() as usize, row);
    }
    rows
}

/// The folds of cross-validation, stratified by class.
///
/// A whole weight stands for that many rows, so it is split among the folds. Fractional weights are not.
pub(crate) struct Folds<'a> {
    examples: &'a Examples,
    /// For each fold, the weight of each example that it holds out.
    test_weights: Vec<Vec<f64>>,
}

impl<'a> Folds<'a> {
    pub fn new(examples: &'a Examples) -> Self {
        let rng = &mut fastrand::Rng::with_seed(0);
        let mut rows = Vec::from_iter(0..examples.row_count());
        rng.shuffle(&mut rows);
        rows.sort_by_key(|&row| examples.get_class(row));
        let (fold_count, is_fractional) = (MAX_FOLD_COUNT.min(rows.len()), has_fractional_weights(examples));
        let mut test_weights = vec![vec![0.0; rows.len()]; fold_count];
        for (row, first_fold) in rows.into_iter().zip((0..fold_count).cycle()) {
            let weight = examples.get_weight(row);
            test_weights[first_fold][row] = if is_fractional { weight } else { 1.0 };
            let mut remaining = weight - test_weights[first_fold][row];
            for (fold, weights) in test_weights.iter_mut().enumerate() {
                let count = draw_binomial(remaining, 1.0 / (fold_count - fold) as f64, rng);
                weights[row] += count;
                remaining -= count;
            }
        }
        Self { examples, test_weights }
    }

    /// The number of folds: five, or fewer if there are fewer examples.
    pub fn count(&self) -> usize {
        self.test_weights.len()
    }

    /// The training examples and the held-out examples of `fold`.
    pub fn split_examples(&self, fold: usize) -> (Examples, Examples) {
        let select = |get_weight: &dyn Fn(usize) -> f64| {
            let rows = Vec::from_iter((0..self.examples.row_count()).filter(|&row| get_weight(row) > 0.0));
            self.examples.select(&rows).with_weights(Some(rows.iter().map(|&row| get_weight(row)).collect()))
        };
        let test_weights = &self.test_weights[fold];
        (select(&|row| self.examples.get_weight(row) - test_weights[row]), select(&|row| test_weights[row]))
    }
}

/// The number of successes in a whole number of trials.
fn draw_binomial(trial_count: f64, probability: f64, rng: &mut fastrand::Rng) -> f64 {
    if trial_count <= MAX_EXACTLY_SPLIT_WEIGHT {
        return (0..trial_count as usize).filter(|_| rng.f64() < probability).count() as f64;
    }
    // The Box-Muller transform.
    let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    let mean = trial_count * probability;
    (mean + normal * (mean * (1.0 - probability)).sqrt()).round().clamp(0.0, trial_count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_is_an_ascending_subset_of_the_requested_size() {
        let mut rng = fastrand::Rng::with_seed(1);
        for row_count in [0, 1, 63, 64, 65, 700] {
            let rows: BitSet = (0..row_count).map(|_| rng.bool()).collect();
            let sample = sample_rows(&rows, 20);
            assert_eq!(sample.len(), rows.count().min(20));
            assert!(sample.is_sorted_by(|a, b| a < b) && sample.iter().all(|&row| rows.contains(row)));
        }
        assert_eq!(Vec::from_iter(sample_evenly(0..10, 4)), [0, 3, 6, 9]);
        assert_eq!(sample_at_least(&BitSet::full(10), 4), [0, 2, 4, 6, 8]);
    }

    #[test]
    fn small_strata_leave_their_quota_to_large_strata() {
        assert_eq!(compute_stratum_quota(&[1000, 10, 500], 100), 45);
        assert_eq!(compute_stratum_quota(&[60, 40], 100), usize::MAX);
    }
}
