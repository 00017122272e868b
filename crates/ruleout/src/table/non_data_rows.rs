//! Detects rows that are not examples: a repeated header, and a last row of totals.

use super::RawTable;
use super::keywords::is_missing_cell;
use super::raw_column::RawColumn;
use crate::logic::number::{self, DecimalMark};
use crate::{Error, Result};

const TOTALS_KEYWORDS: [&str; 4] = ["total", "totals", "sum", "grand total"];
/// The relative error allowed between a total and the sum of its column, for rounding.
const SUM_TOLERANCE: f64 = 0.01;

impl RawTable {
    /// Fails on a repeated header, and clears the label of a totals row.
    pub(super) fn exclude_non_data_rows(&mut self, label_index: usize) -> Result<()> {
        if let Some(row) = self.find_repeated_header(label_index) {
            return Err(Error::input("this row repeats the header")
                .at(self.source_map.locate_row(row))
                .hint("remove it; concatenated files each keep their own header"));
        }
        if let Some(last_row @ 3..) = self.row_count().checked_sub(1)
            && self.is_totals_row(last_row, label_index)
        {
            let data_labels = self.columns[label_index].select_rows(&Vec::from_iter(0..last_row as u32));
            self.columns[label_index] = RawColumn::concat(&[data_labels, RawColumn::from_cell("")]);
        }
        Ok(())
    }

    fn find_repeated_header(&self, label_index: usize) -> Option<usize> {
        let is_label_name_repeated =
            self.columns[label_index].dictionary.iter().any(|cell| cell.trim() == self.names[label_index]);
        if !self.has_header || self.names.len() < 2 || !is_label_name_repeated {
            return None;
        }
        let matches_header = |row, column: usize| {
            self.is_unnamed[column] || self.cell(row, column).trim() == self.names[column]
        };
        (0..self.row_count()).find(|&row| (0..self.names.len()).all(|column| matches_header(row, column)))
    }

    /// Whether `last_row` starts with one of [`TOTALS_KEYWORDS`] and its label is a sum.
    ///
    /// The sum of a 0/1 label can be a valid label, and then the other cells must be sums too.
    fn is_totals_row(&self, last_row: usize, label_index: usize) -> bool {
        let get_last_cell = |column: usize| self.cell(last_row, column);
        let is_unseen =
            |column: usize| (0..last_row).all(|row| self.cell(row, column) != get_last_cell(column));
        let parse_cell = |row, column| {
            number::parse(&self.cell(row, column), DecimalMark::Point).map(|(number, _)| number)
        };
        let is_sum = |column: usize| {
            let sum: f64 = (0..last_row).filter_map(|row| parse_cell(row, column)).sum();
            parse_cell(last_row, column).is_some_and(|total| (total - sum).abs() <= SUM_TOLERANCE * sum.abs())
        };
        let are_all_sums =
            || (1..self.names.len()).all(|column| is_missing_cell(&get_last_cell(column)) || is_sum(column));
        TOTALS_KEYWORDS.contains(&get_last_cell(0).trim().to_lowercase().as_str())
            && is_unseen(0)
            && (label_index == 0
                || number::is_number(&get_last_cell(label_index))
                    && (is_unseen(label_index) || are_all_sums()))
    }
}
