//! The bins of each column. Their edges are the thresholds and values that the search considers.

use std::collections::BTreeMap;

use super::patterns::get_label_value;
use crate::learn::find_roundest_number;
use crate::logic::OperatorSet;
use crate::search::literal::needs_thresholds;
use crate::table::{Column, Examples, Levels, MISSING_CODE, with_codes};

/// An ordered column starts with about this many bins. Thresholds in use are refined later.
const QUANTILE_BIN_COUNT: usize = 12;
/// A nominal column gives a bin to this many values: those whose mean label deviates most.
const MAX_NOMINAL_BIN_COUNT: usize = 64;
/// Refining a threshold divides the bin on each side of it into this many.
const REFINEMENT_FACTOR: usize = 5;
/// A quantile may move by this share of a bin to reach a round number.
const ROUNDING_TOLERANCE: f64 = 0.45;

/// A threshold that the search may use.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Edge {
    /// The bits that its precision costs, beyond those of an initial threshold.
    pub extra_bits: f64,
    is_refined: bool,
}

/// The bins of one column. Bin 0 holds the missing values.
#[derive(Debug, Clone)]
pub(super) enum ColumnBins {
    /// Each key is the first code of a bin after bin 1.
    Thresholds(BTreeMap<u32, Edge>),
    /// The code of each bin from bin 1, ascending. A last bin holds all other values.
    Values(Vec<u32>),
}

impl ColumnBins {
    pub fn new(examples: &Examples, column_index: usize, operators: OperatorSet) -> Self {
        let column = &examples.table().columns()[column_index];
        if !needs_thresholds(examples.table(), column_index, operators) {
            return Self::Values(select_values(examples, column));
        }
        let all_codes = 1..column.distinct_count() as u32 + 1;
        let edges = find_round_quantiles(examples, column, all_codes, QUANTILE_BIN_COUNT);
        Self::Thresholds(edges.into_iter().map(|code| (code, Edge::default())).collect())
    }

    /// Adds finer thresholds on both sides of the one at `code`, once. Returns whether there are any.
    pub fn refine(&mut self, examples: &Examples, column: &Column, code: u32) -> bool {
        let Self::Thresholds(edges) = self else { return false };
        let Some(edge) = edges.get_mut(&code).filter(|edge| !edge.is_refined) else { return false };
        edge.is_refined = true;
        let extra_bits = edge.extra_bits + (REFINEMENT_FACTOR as f64).log2();
        let start = edges.range(..code).next_back().map_or(1, |edge| *edge.0);
        let end = edges.range(code + 1..).next().map_or(column.distinct_count() as u32 + 1, |edge| *edge.0);
        let previous_count = edges.len();
        for finer_code in find_round_quantiles(examples, column, start..end, 2 * REFINEMENT_FACTOR) {
            edges.entry(finer_code).or_insert(Edge { extra_bits, is_refined: false });
        }
        edges.len() > previous_count
    }

    pub fn count_bins(&self) -> usize {
        2 + match self {
            Self::Thresholds(edges) => edges.len(),
            Self::Values(codes) => codes.len(),
        }
    }

    /// The bin of each code of `column`.
    fn map_codes(&self, column: &Column) -> Vec<u32> {
        let mut bins = vec![self.count_bins() as u32 - 1; column.distinct_count() + 1];
        match self {
            Self::Thresholds(edges) => {
                let mut start = 1;
                for (&end, bin) in edges.keys().zip(1..) {
                    bins[start..end as usize].fill(bin);
                    start = end as usize;
                }
            }
            Self::Values(codes) => codes.iter().zip(1..).for_each(|(&code, bin)| bins[code as usize] = bin),
        }
        bins[MISSING_CODE as usize] = 0;
        bins
    }
}

/// The sum of `get_amount` over the rows with each code.
fn sum_by_code(column: &Column, get_amount: impl Fn(usize) -> f64) -> Vec<f64> {
    let mut sums = vec![0.0; column.distinct_count() + 1];
    with_codes!(&column.codes, |codes| (0..codes.len())
        .for_each(|row| sums[codes[row] as usize] += get_amount(row)));
    sums
}

fn select_values(examples: &Examples, column: &Column) -> Vec<u32> {
    let mut codes = Vec::from_iter(1..=column.distinct_count() as u32);
    if codes.len() > MAX_NOMINAL_BIN_COUNT {
        let weights = sum_by_code(column, |row| examples.get_weight(row));
        let label_sums = sum_by_code(column, |row| examples.get_weight(row) * get_label_value(examples, row));
        let mean = label_sums.iter().sum::<f64>() / weights.iter().sum::<f64>();
        let compute_deviation = |&code: &u32| {
            let weight = weights[code as usize];
            (label_sums[code as usize] - mean * weight).powi(2) / (weight + 1.0)
        };
        codes.sort_by(|left, right| compute_deviation(right).total_cmp(&compute_deviation(left)));
        codes.truncate(MAX_NOMINAL_BIN_COUNT);
        codes.sort_unstable();
    }
    codes
}

/// The first codes of about `bin_count` bins of equal weight within `codes`, each at a round number.
fn find_round_quantiles(
    examples: &Examples,
    column: &Column,
    codes: std::ops::Range<u32>,
    bin_count: usize,
) -> Vec<u32> {
    if codes.len() <= bin_count {
        return codes.skip(1).collect();
    }
    let weights =
        &sum_by_code(column, |row| examples.get_weight(row))[codes.start as usize..codes.end as usize];
    // A frequent value counts for one bin at most, so that the other values still get theirs.
    let max_weight = weights.iter().sum::<f64>() / bin_count as f64;
    let accumulate = |total: &mut f64, weight: &f64| {
        *total += weight.min(max_weight);
        Some(*total)
    };
    let cumulative = Vec::from_iter(weights.iter().scan(0.0, accumulate));
    let find_code = |position: f64| {
        let target = cumulative[cumulative.len() - 1] * position / bin_count as f64;
        (codes.start + cumulative.partition_point(|&total| total < target) as u32).min(codes.end - 1)
    };
    let find_edge = |(position, tolerance): (f64, f64)| {
        let Levels::Numbers(numbers) = &column.levels else { return find_code(position) + 1 };
        let low = find_code(position - tolerance);
        let high = find_code(position + tolerance).max(low + 1).min(codes.end - 1);
        let round = find_roundest_number(numbers[low as usize - 1], numbers[high as usize - 1], true);
        (numbers.partition_point(|&number| number < round) as u32 + 1).max(low + 1)
    };
    // The outermost bins are split once more, as an effect is often strongest in a tail.
    let tails = [0.35, bin_count as f64 - 0.35].map(|position| (position, ROUNDING_TOLERANCE / 3.0));
    let quantiles = (1..bin_count).map(|position| (position as f64, ROUNDING_TOLERANCE));
    quantiles.chain(tails).map(find_edge).filter(|&code| codes.start < code && code < codes.end).collect()
}

/// The bins of each row, in compressed sparse row format. Each column's most frequent bin is left implicit.
pub(super) struct BinnedRows {
    /// The global index of each column's bin 0, then the total number of bins.
    pub column_starts: Vec<usize>,
    /// The global index of each column's implicit bin.
    pub implicit_bins: Vec<usize>,
    row_starts: Vec<usize>,
    entries: Vec<u32>,
}

impl BinnedRows {
    pub fn new<'a>(examples: &Examples, bins: impl ExactSizeIterator<Item = &'a ColumnBins>) -> Self {
        let (row_count, column_count) = (examples.row_count(), bins.len());
        let (mut column_starts, mut implicit_bins) = (vec![0], Vec::new());
        let (mut entries, mut lengths) = (vec![0u32; row_count * column_count], vec![0; row_count]);
        for (column, column_bins) in examples.table().columns().iter().zip(bins) {
            let (bin_by_code, start) = (column_bins.map_codes(column), column_starts[implicit_bins.len()]);
            let row_bins = with_codes!(&column.codes, |codes| Vec::from_iter(
                codes.iter().map(|&code| bin_by_code[code as usize])
            ));
            let mut bin_sizes = vec![0; column_bins.count_bins()];
            row_bins.iter().for_each(|&bin| bin_sizes[bin as usize] += 1);
            let implicit_bin = (0..bin_sizes.len()).max_by_key(|&bin| bin_sizes[bin]).unwrap_or(0);
            for (row, (length, &bin)) in lengths.iter_mut().zip(&row_bins).enumerate() {
                entries[row * column_count + *length] = start as u32 + bin;
                *length += usize::from(bin as usize != implicit_bin);
            }
            implicit_bins.push(start + implicit_bin);
            column_starts.push(start + bin_sizes.len());
        }
        let mut row_starts = vec![0];
        for (row, length) in lengths.into_iter().enumerate() {
            entries.copy_within(row * column_count..row * column_count + length, row_starts[row]);
            row_starts.push(row_starts[row] + length);
        }
        Self { column_starts, implicit_bins, row_starts, entries }
    }

    /// The global indices of the explicit bins of `row`.
    #[inline(always)]
    pub fn get_row(&self, row: usize) -> &[u32] {
        &self.entries[self.row_starts[row]..self.row_starts[row + 1]]
    }
}
