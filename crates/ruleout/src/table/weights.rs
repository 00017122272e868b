//! Reads the column of row weights.

use super::RawTable;
use super::label::read_numbers;
use crate::bits::BitSet;
use crate::logic::QuotedName;
use crate::{Error, Result};

/// The largest weight. Above it, a float no longer counts single rows.
const MAX_WEIGHT: f64 = 9e15;

impl RawTable {
    /// The weight of each row, from column `index`. It is 0 outside `labelled_rows`, whose cells are not checked.
    pub(super) fn read_weights(&self, index: usize, labelled_rows: &BitSet) -> Result<Vec<f64>> {
        let column = self.view_column(index);
        let numbers = read_numbers(column)?;
        let read_weight = |row: usize| {
            if !labelled_rows.contains(row) {
                return Ok(0.0);
            }
            Some(numbers[row]).filter(|weight| (0.0..=MAX_WEIGHT).contains(weight)).ok_or_else(|| {
                Error::input(format!(
                    "the weight in column {} is {:?}, which is not a number from 0 to {MAX_WEIGHT:e}",
                    QuotedName(column.name),
                    self.cell(row, index)
                ))
                .at(self.source_map.locate_row(row))
                .hint("correct the cell; a weight of 0 leaves the row out")
            })
        };
        (0..self.row_count()).map(read_weight).collect()
    }
}
