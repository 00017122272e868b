//! Discretisation for the histogram scan: each cell of a table as a small bin index.

use crate::learn::description_length::{MAX_THRESHOLD_COUNT, TwoPartCode};
use crate::logic::OperatorSet;
use crate::search::literal::{CodePredicate, Literal, list_group_and_missing_literals, needs_thresholds};
use crate::table::{MISSING_CODE, Table, with_codes};

/// The bin of missing values.
pub(super) const MISSING_BIN: usize = 0;
/// The bin of the values of a categorical column that are too rare to be named in a condition.
const RARE_BIN: usize = 1;
/// The first bin with values that a condition can name.
pub(super) const FIRST_VALUE_BIN: usize = 2;

/// The bins of one column.
pub(super) struct ColumnBins {
    /// The index of its first bin among those of all columns.
    pub offset: usize,
    pub operators: OperatorSet,
    pub has_thresholds: bool,
    /// The codes in each bin from [`FIRST_VALUE_BIN`] on.
    pub code_ranges: Vec<std::ops::Range<u32>>,
    /// The tests for declared groups and missing values, each with the bins that it covers.
    pub other_literals: Vec<(CodePredicate, Vec<usize>)>,
}

impl ColumnBins {
    pub fn bin_count(&self) -> usize {
        FIRST_VALUE_BIN + self.code_ranges.len()
    }
}

pub(super) struct BinnedTable {
    pub columns: Vec<ColumnBins>,
    /// Row-major, so that consecutive increments of a histogram never depend on each other.
    pub bin_by_cell: Vec<u16>,
}

impl BinnedTable {
    /// `table` has fewer than 2^16 rows.
    pub fn new(table: &Table, code: &TwoPartCode, operators: OperatorSet) -> Self {
        let column_count = table.columns().len();
        let mut bin_by_cell = vec![0; table.row_count() * column_count];
        let (mut columns, mut offset) = (Vec::new(), 0);
        for (index, column) in table.columns().iter().enumerate() {
            let operators = code.column_biases[index]
                .restrict_operators(operators.for_attribute(&table.schema().columns[index]));
            let has_thresholds = needs_thresholds(table, index, operators);
            let mut count_by_code = vec![0; column.distinct_count() + 1];
            with_codes!(&column.codes, |codes| codes
                .iter()
                .for_each(|&code| count_by_code[code as usize] += 1));
            let code_ranges = match has_thresholds {
                true => find_quantile_ranges(&count_by_code),
                false => (1..count_by_code.len() as u32)
                    .filter(|&code| count_by_code[code as usize] > 1)
                    .map(|code| code..code + 1)
                    .collect(),
            };
            let mut bin_by_code = vec![RARE_BIN as u16; count_by_code.len()];
            bin_by_code[MISSING_CODE as usize] = MISSING_BIN as u16;
            for (bin, range) in (FIRST_VALUE_BIN as u16..).zip(&code_ranges) {
                bin_by_code[range.start as usize..range.end as usize].fill(bin);
            }
            with_codes!(&column.codes, |codes| for (row, &code) in codes.iter().enumerate() {
                bin_by_cell[row * column_count + index] = bin_by_code[code as usize];
            });
            let list_bins = |literal: Literal| {
                let mut bins = Vec::from_iter(
                    literal.to_code_set(table).iter().map(|code| usize::from(bin_by_code[code as usize])),
                );
                bins.sort_unstable();
                bins.dedup();
                (literal.predicate, bins)
            };
            let other_literals =
                list_group_and_missing_literals(table, index, operators).map(list_bins).collect();
            columns.push(ColumnBins { offset, operators, has_thresholds, code_ranges, other_literals });
            offset += columns[index].bin_count();
        }
        Self { columns, bin_by_cell }
    }
}

/// Equal-frequency binning of the non-missing codes. If they are few, each has its own bin.
fn find_quantile_ranges(count_by_code: &[usize]) -> Vec<std::ops::Range<u32>> {
    let code_count = count_by_code.len();
    let max_rows = match code_count <= MAX_THRESHOLD_COUNT + 1 {
        true => 0,
        false => count_by_code[1..].iter().sum::<usize>().div_ceil(MAX_THRESHOLD_COUNT),
    };
    let (mut ranges, mut start, mut row_count) = (Vec::new(), 1, 0);
    for code in 1..code_count {
        row_count += count_by_code[code];
        // A value that fills a bin alone gets a threshold on both sides.
        if row_count >= max_rows || count_by_code.get(code + 1).is_none_or(|&next| next >= max_rows) {
            ranges.push(start..code as u32 + 1);
            (start, row_count) = (code as u32 + 1, 0);
        }
    }
    ranges
}
