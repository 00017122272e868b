//! Discretisation: selects the literals of one column that the local search may use.

use super::sample::StratifiedSample;
use crate::logic::OperatorSet;
use crate::search::label_stats::WeightedLabelStats;
use crate::search::literal::CodePredicate;
use crate::search::sampling::sample_evenly;
use crate::table::{MISSING_CODE, Table};

/// In an ordered column with more values than this, only frequent values get an equality literal.
pub(super) const MAX_ENUMERATED_VALUES: usize = 12;
/// An ordered value is frequent if its [`ValueFrequency::share`] is at least this.
const MIN_FREQUENT_SHARE: f32 = 0.2;
/// A tail of a column counts as positive if it has more than this many positives per negative.
const MIN_TAIL_ODDS: f64 = 5.0;
/// The rows per stratum from which quantiles are estimated: 16 for each of 32 thresholds.
const QUANTILE_SAMPLE_ROWS: usize = 512;
/// A categorical column gets this many equality literals for each threshold of an ordered column.
const VALUES_PER_THRESHOLD: usize = 8;

/// The `Missing`, `Equal`, `Below` and `InGroup` predicates to try on `column`, with about `threshold_count`
/// thresholds. `sample_codes` holds the column's code in each row of `sample`.
pub(super) fn select_predicates(
    table: &Table,
    column: usize,
    sample: &StratifiedSample,
    sample_codes: &[u32],
    operators: OperatorSet,
    threshold_count: usize,
) -> Vec<CodePredicate> {
    let (attribute, distinct_count) =
        (&table.schema().columns[column], table.columns()[column].distinct_count());
    let uses_values = operators.equal || operators.not_equal || operators.one_of;
    let uses_thresholds =
        operators.range && attribute.is_ordered() && (distinct_count > 2 || !operators.equal);
    let split_after = |code: u32| CodePredicate::Below(code + 1);
    let mut predicates = Vec::from_iter(attribute.has_blanks.then_some(CodePredicate::Missing));
    if uses_thresholds && distinct_count > MAX_ENUMERATED_VALUES {
        let frequencies = estimate_frequencies(sample_codes, sample);
        predicates.extend(
            find_quantile_codes(&frequencies, distinct_count, threshold_count).into_iter().map(split_after),
        );
        predicates.extend(find_tail_codes(&frequencies).map(split_after));
        let frequent = frequencies
            .iter()
            .filter(|value| uses_values && value.row_count > 2 && value.share >= MIN_FREQUENT_SHARE);
        predicates.extend(frequent.map(|value| CodePredicate::Equal(value.code)));
    } else {
        predicates.extend((1..distinct_count as u32).filter(|_| uses_thresholds).map(split_after));
        if uses_values {
            let codes = find_frequent_codes(
                sample_codes,
                sample,
                distinct_count,
                VALUES_PER_THRESHOLD * threshold_count,
            );
            predicates.extend(codes.into_iter().map(CodePredicate::Equal));
        }
    }
    predicates
        .extend((0..attribute.kinds.len() as u32).filter(|_| operators.equal).map(CodePredicate::InGroup));
    predicates
}

/// The frequency of one value in a subsample of each stratum.
struct ValueFrequency {
    code: u32,
    /// Its number of rows in the subsample.
    row_count: usize,
    /// The sum of its shares of the strata, so that a rare class counts as much as a frequent one.
    share: f32,
    /// Its estimated class counts in the table.
    stats: WeightedLabelStats,
}

/// The frequencies of the non-missing values, in ascending order of code.
fn estimate_frequencies(sample_codes: &[u32], sample: &StratifiedSample) -> Vec<ValueFrequency> {
    // A key is a code, with the index of one of the at most four strata in the two lowest bits.
    let (mut keys, mut share_per_row, mut stats_per_row) = (Vec::new(), Vec::new(), Vec::new());
    for (stratum_index, stratum) in (0u64..).zip(&sample.strata) {
        let codes = sample_evenly(sample_codes[stratum.sample_rows.clone()].iter(), QUANTILE_SAMPLE_ROWS);
        let mut stats = WeightedLabelStats::default();
        stats.add_example(
            stratum.is_positive.into(),
            stratum.row_weight * stratum.sample_rows.len() as f64 / codes.len() as f64,
        );
        stats_per_row.push(stats);
        share_per_row.push(1.0 / codes.len() as f32);
        keys.extend(
            codes.filter(|&&code| code != MISSING_CODE).map(|&code| u64::from(code) << 2 | stratum_index),
        );
    }
    keys.sort_unstable();
    let summarize_run = |run: &[u64]| ValueFrequency {
        code: (run[0] >> 2) as u32,
        row_count: run.len(),
        share: run.iter().map(|&key| share_per_row[key as usize & 3]).sum(),
        stats: run.iter().map(|&key| stats_per_row[key as usize & 3]).sum(),
    };
    keys.chunk_by(|a, b| a >> 2 == b >> 2).map(summarize_run).collect()
}

/// Equal-frequency binning: the last code of each of about `threshold_count` bins, or every code if there are few.
fn find_quantile_codes(
    frequencies: &[ValueFrequency],
    distinct_count: usize,
    threshold_count: usize,
) -> Vec<u32> {
    if distinct_count <= 2 * threshold_count {
        return (1..distinct_count as u32).collect();
    }
    let bin_share = frequencies.iter().map(|value| value.share).sum::<f32>() / (threshold_count + 1) as f32;
    let (mut last_codes, mut cumulative_share) = (Vec::new(), 0.0);
    for value in frequencies {
        // A value that fills a bin alone gets a threshold on both sides.
        if value.share >= bin_share {
            last_codes.push(value.code - 1);
        }
        cumulative_share += value.share;
        if cumulative_share >= bin_share {
            last_codes.push(value.code);
            cumulative_share %= bin_share;
        }
    }
    last_codes.retain(|code| (1..distinct_count as u32).contains(code));
    last_codes
}

/// The last code before the best split of a positive lower tail and of a positive upper tail, which quantiles can miss.
fn find_tail_codes(frequencies: &[ValueFrequency]) -> impl Iterator<Item = u32> {
    let find_tail_end = |values: &mut dyn Iterator<Item = &ValueFrequency>| {
        let (mut gain, mut best_gain, mut best_index) = (0.0, 0.0, None);
        for (index, value) in values.enumerate().take(frequencies.len().saturating_sub(1)) {
            gain += value.stats.positives() - MIN_TAIL_ODDS * value.stats.negatives();
            if gain > best_gain {
                (best_gain, best_index) = (gain, Some(index));
            }
        }
        best_index
    };
    let upper_index = find_tail_end(&mut frequencies.iter().rev()).map(|index| frequencies.len() - 2 - index);
    [find_tail_end(&mut frequencies.iter()), upper_index]
        .into_iter()
        .flatten()
        .map(|index| frequencies[index].code)
}

/// Every code if there are at most `max_count`, or else the most frequent in the sample.
fn find_frequent_codes(
    sample_codes: &[u32],
    sample: &StratifiedSample,
    distinct_count: usize,
    max_count: usize,
) -> Vec<u32> {
    if distinct_count <= max_count {
        return (1..=distinct_count as u32).collect();
    }
    let mut frequencies = foldhash::HashMap::<u32, (usize, f32)>::default();
    for stratum in &sample.strata {
        for &code in sample_codes[stratum.sample_rows.clone()].iter().filter(|&&code| code != MISSING_CODE) {
            let (row_count, share) = frequencies.entry(code).or_default();
            *row_count += 1;
            *share += 1.0 / stratum.sample_rows.len() as f32;
        }
    }
    // A condition on a value that occurs once takes more bits than listing its row as an error.
    let mut repeated: Vec<_> = frequencies.into_iter().filter(|&(_, (row_count, _))| row_count > 1).collect();
    repeated
        .sort_unstable_by(|(a, (_, a_share)), (b, (_, b_share))| b_share.total_cmp(a_share).then(a.cmp(b)));
    repeated.into_iter().take(max_count).map(|(code, _)| code).collect()
}
