//! The SIMD inner loop: counts the coverage of every literal within a set of rows, and selects the best.

#![allow(clippy::needless_range_loop, reason = "zip is not inlined into vectorized blocks")]

use std::ops::Range;

use super::pool::{BlockWord, LANE_COUNT, LiteralPool, PoolCondition};
use crate::bits::{BitSet, vectorized};
use crate::search::label_stats::LabelStats;

/// Scoring one literal takes about as long as counting this many words.
const SCORING_WORK: usize = 12;
/// The fixed work of one scan.
const SCAN_OVERHEAD_WORK: u64 = 8192;

/// The change in label bits from covering one more example.
#[derive(Debug, Clone, Copy)]
pub(super) struct MarginalGain {
    pub gain_per_positive: f32,
    pub cost_per_negative: f32,
}

/// The counts of the last scan.
pub(super) struct LiteralScanner<'a> {
    pool: &'a LiteralPool<'a>,
    /// The class counts of the scanned rows.
    total: LabelStats<[f32; 2]>,
    /// The covered weight by signed index. Each class has its own array, so that scoring vectorises.
    positives: Vec<f32>,
    negatives: Vec<f32>,
    scores: Vec<f32>,
    /// A buffer for the nonzero words of one stratum, each with its index.
    nonzero_words: Vec<(usize, u64)>,
}

impl<'a> LiteralScanner<'a> {
    pub fn new(pool: &'a LiteralPool<'a>) -> Self {
        let [positives, negatives, scores] = std::array::repeat(vec![0.0; 2 * pool.negation_offset]);
        let nonzero_words = vec![(0, 0); pool.sample.all_rows.words().len()];
        Self { pool, total: LabelStats::default(), positives, negatives, scores, nonzero_words }
    }

    /// Counts the coverage of every literal and its negation within `rows`, and returns the work done.
    pub fn count_coverage(&mut self, rows: &BitSet) -> u64 {
        let Self { pool, positives, negatives, nonzero_words, .. } = self;
        let (literal_count, words) = (pool.negation_offset, rows.words());
        self.total = pool.sample.count_labels(rows).map(|weight| weight as f32);
        let total = self.total;
        let mut work_per_literal = SCORING_WORK;
        vectorized!({
            positives[..literal_count].fill(0.0);
            negatives[..literal_count].fill(0.0);
            for stratum in &pool.sample.strata {
                let mut nonzero_count = 0;
                for index in stratum.word_range() {
                    nonzero_words[nonzero_count] = (index, words[index]);
                    nonzero_count += usize::from(words[index] != 0);
                }
                work_per_literal += nonzero_count;
                let sums = if stratum.is_positive {
                    &mut positives[..literal_count]
                } else {
                    &mut negatives[..literal_count]
                };
                let sums = sums.as_chunks_mut().0;
                for block in 0..sums.len() {
                    let block_words = &pool.block_words[block * words.len()..];
                    count_block(
                        block_words,
                        &nonzero_words[..nonzero_count],
                        stratum.row_weight as f32,
                        &mut sums[block],
                    );
                }
            }
            count_negations(pool, positives, total.positives());
            count_negations(pool, negatives, total.negatives());
        });
        (work_per_literal * literal_count) as u64 + SCAN_OVERHEAD_WORK
    }

    /// The literal with the highest positive FOIL gain among those that cover the sample row `seed_row`.
    pub fn find_max_foil_gain(&mut self, seed_row: usize, negative_weight: f32) -> Option<PoolCondition> {
        let pool = self.pool;
        let (negation_offset, word_count) = (pool.negation_offset, pool.sample.all_rows.words().len());
        let base_log_precision =
            compute_log_precision(self.total.positives(), negative_weight * self.total.negatives());
        let (positives, negatives) =
            (self.positives.as_chunks::<LANE_COUNT>().0, self.negatives.as_chunks::<LANE_COUNT>().0);
        let literal_bits = pool.literal_bits.as_chunks::<LANE_COUNT>().0;
        let get_seed_words = |block: usize| &pool.block_words[block * word_count + seed_row / 64].0;
        let scores = &mut self.scores;
        let signed_index = vectorized!({
            for block in 0..positives.len() {
                let seed_words = get_seed_words(block % (negation_offset / LANE_COUNT));
                let negation_bit = (block * LANE_COUNT / negation_offset) as u64;
                let (positives, negatives, literal_bits) =
                    (&positives[block], &negatives[block], &literal_bits[block]);
                let mut gains = [0.0; LANE_COUNT];
                for lane in 0..LANE_COUNT {
                    let log_precision =
                        compute_log_precision(positives[lane], negative_weight * negatives[lane]);
                    // The code length only breaks ties and excludes the operators that are not allowed.
                    let gain =
                        positives[lane] * (log_precision - base_log_precision) - 1e-3 * literal_bits[lane];
                    gains[lane] =
                        if seed_words[lane] >> (seed_row % 64) & 1 != negation_bit { gain } else { 0.0 };
                }
                scores[block * LANE_COUNT..][..LANE_COUNT].copy_from_slice(&gains);
            }
            // No negation covers a missing value.
            for column in &pool.nullable_columns {
                if get_seed_words(column.start / LANE_COUNT)[column.start % LANE_COUNT] >> (seed_row % 64) & 1
                    == 1
                {
                    scores[negation_offset..][column.clone()].fill(0.0);
                }
            }
            find_argmax(scores)
        })?;
        (self.scores[signed_index] > 0.0).then(|| pool.get_condition(signed_index))
    }

    /// The condition of at most `max_values` values with the highest net gain: `gain` summed over its rows,
    /// less its code length.
    pub fn find_max_net_gain(&mut self, gain: MarginalGain, max_values: usize) -> Option<PoolCondition> {
        let signed_index = vectorized!({
            let scores = &mut self.scores[..];
            let range = ..scores.len();
            let (positives, negatives, literal_bits) =
                (&self.positives[range], &self.negatives[range], &self.pool.literal_bits[range]);
            for index in 0..scores.len() {
                scores[index] = gain.gain_per_positive * positives[index]
                    - gain.cost_per_negative * negatives[index]
                    - literal_bits[index];
            }
            find_argmax(scores)
        })?;
        let (mut best_score, mut best_condition) =
            (self.scores[signed_index], self.pool.get_condition(signed_index));
        for value_indices in self.pool.set_columns.iter().filter(|_| max_values > 1) {
            for is_negated in [false, true] {
                if let Some(better) =
                    self.find_best_set(value_indices.clone(), is_negated, gain, max_values, best_score)
                {
                    (best_score, best_condition) = better;
                }
            }
        }
        Some(best_condition)
    }

    /// The best set of two or more of the `Equal` literals at `value_indices`, if it scores above `min_score`.
    fn find_best_set(
        &self,
        value_indices: Range<usize>,
        is_negated: bool,
        gain: MarginalGain,
        max_values: usize,
        min_score: f32,
    ) -> Option<(f32, PoolCondition)> {
        let (offset, sign) = if is_negated { (self.pool.negation_offset, -1.0) } else { (0, 1.0) };
        let value_bits =
            self.pool.code.condition_bits[self.pool.literals[value_indices.start].column].extra_value as f32;
        // The score is additive over values, so each value is included or not independently.
        let score_value = |index: usize| {
            sign * (gain.gain_per_positive * self.positives[index]
                - gain.cost_per_negative * self.negatives[index])
                - value_bits
        };
        let empty_set_score = self.scores[offset + value_indices.start] - score_value(value_indices.start);
        if empty_set_score + value_indices.clone().map(|index| score_value(index).max(0.0)).sum::<f32>()
            <= min_score
        {
            return None;
        }
        let mut literal_indices: Vec<usize> =
            value_indices.filter(|&index| score_value(index) > 0.0).collect();
        if literal_indices.len() > max_values {
            literal_indices.sort_by(|&a, &b| score_value(b).total_cmp(&score_value(a)));
            literal_indices.truncate(max_values);
            literal_indices.sort_unstable();
        }
        let score = empty_set_score + literal_indices.iter().map(|&index| score_value(index)).sum::<f32>();
        (literal_indices.len() > 1 && score > min_score)
            .then_some((score, PoolCondition { literal_indices, is_negated }))
    }

    /// After [`Self::find_max_net_gain`], removes and returns the best remaining literal. It also removes the
    /// other thresholds with the same column and direction.
    pub fn pop_best_literal(&mut self) -> Option<PoolCondition> {
        let signed_index = vectorized!(find_argmax(&self.scores))?;
        let condition = self.pool.get_condition(signed_index);
        let index = condition.literal_indices[0];
        self.scores[signed_index - index..][self.pool.find_threshold_family(index)].fill(f32::NEG_INFINITY);
        Some(condition)
    }
}

/// Adds to each lane of `sums` the `row_weight` of the rows in `nonzero_words` that its literal covers.
#[inline(always)]
fn count_block(
    block_words: &[BlockWord],
    nonzero_words: &[(usize, u64)],
    row_weight: f32,
    sums: &mut [f32; LANE_COUNT],
) {
    let mut counts = [0u64; LANE_COUNT];
    for &(index, word) in nonzero_words {
        let lanes = &block_words[index].0;
        for lane in 0..LANE_COUNT {
            counts[lane] += u64::from((lanes[lane] & word).count_ones());
        }
    }
    for lane in 0..LANE_COUNT {
        sums[lane] += row_weight * counts[lane] as i32 as f32;
    }
}

/// Fills the second half of `counts` from the first: a negation covers the rest of `total`, less missing values.
#[inline(always)]
fn count_negations(pool: &LiteralPool, counts: &mut [f32], total: f32) {
    let (literal_counts, negation_counts) = counts.split_at_mut(pool.negation_offset);
    let negation_counts = &mut negation_counts[..literal_counts.len()];
    for index in 0..literal_counts.len() {
        negation_counts[index] = total - literal_counts[index];
    }
    for column in &pool.nullable_columns {
        for count in &mut negation_counts[column.start + 1..column.end] {
            *count -= literal_counts[column.start];
        }
    }
}

/// The first index of the maximum score, unless every score is negative infinity.
#[inline(always)]
fn find_argmax(scores: &[f32]) -> Option<usize> {
    const CHUNK_SIZE: usize = 2 * LANE_COUNT;
    let (mut max_key, mut max_chunk_start) = (to_ordered_integer(f32::NEG_INFINITY), None);
    let chunks = scores.as_chunks::<CHUNK_SIZE>().0;
    for chunk in 0..chunks.len() {
        let mut chunk_max_key = i32::MIN;
        for lane in 0..CHUNK_SIZE {
            chunk_max_key = chunk_max_key.max(to_ordered_integer(chunks[chunk][lane]));
        }
        if chunk_max_key > max_key {
            (max_key, max_chunk_start) = (chunk_max_key, Some(CHUNK_SIZE * chunk));
        }
    }
    let mut index = max_chunk_start?;
    while to_ordered_integer(scores[index]) != max_key {
        index += 1;
    }
    Some(index)
}

/// An integer with the same order as `score`, because an integer maximum vectorises and a float maximum does not.
#[inline(always)]
fn to_ordered_integer(score: f32) -> i32 {
    let bits = score.to_bits() as i32;
    bits ^ (bits >> 31 & i32::MAX)
}

/// log2 of the precision, smoothed so that it is finite when `positives` is 0.
#[inline(always)]
fn compute_log_precision(positives: f32, negatives: f32) -> f32 {
    approximate_log2((positives + 1e-3) / (positives + negatives + 1e-3))
}

/// log2 of a positive `value` to within 0.002, by a polynomial that vectorises.
#[inline(always)]
fn approximate_log2(value: f32) -> f32 {
    let exponent = (value.to_bits() >> 23) as i32 - 127;
    let fraction = f32::from_bits(value.to_bits() & 0x007f_ffff | 0x3f80_0000) - 1.0;
    exponent as f32 + fraction + fraction * (1.0 - fraction) * (0.4228 - 0.1568 * fraction)
}
