//! The cells of one worksheet, and the detection of the tables on it.

use std::ops::Range;

use calamine::{Data, Dimensions};

use super::cell_range::CellRange;
use super::cells::{format_cell, is_empty_cell};
use crate::table::read::header::{SAMPLE_RECORD_COUNT, count_title_rows, is_header_record};

#[derive(Default)]
pub(super) struct Worksheet {
    /// A merged range has its value only in its first cell.
    pub cells: calamine::Range<Data>,
    pub merged_ranges: Vec<Dimensions>,
    /// The row and column of each formula that has no stored result.
    pub uncalculated_cells: Vec<(u32, u32)>,
}

impl Worksheet {
    /// The bounding box of the sheet's cells.
    pub fn get_used_range(&self) -> CellRange {
        let ((top, left), (bottom, right)) =
            (self.cells.start().unwrap_or_default(), self.cells.end().unwrap_or_default());
        CellRange { rows: top..bottom + 1, columns: left..right + 1 }
    }

    pub fn get_cell(&self, row: u32, column: u32) -> &Data {
        self.cells.get_value((row, column)).unwrap_or(&Data::Empty)
    }

    pub fn has_value(&self, row: u32, column: u32) -> bool {
        !is_empty_cell(self.get_cell(row, column))
    }

    fn count_values(&self, row: u32, columns: &Range<u32>) -> usize {
        columns.clone().filter(|&column| self.has_value(row, column)).count()
    }

    fn read_record(&self, row: u32, columns: &Range<u32>) -> Vec<String> {
        columns.clone().map(|column| format_cell(self.get_cell(row, column)).into_owned()).collect()
    }

    pub fn read_first_records(&self, range: &CellRange) -> Vec<Vec<String>> {
        range
            .rows
            .clone()
            .take(SAMPLE_RECORD_COUNT)
            .map(|row| self.read_record(row, &range.columns))
            .collect()
    }

    /// The runs of non-empty columns. A run joins its neighbour if it looks like more columns of the same table.
    fn find_column_groups(&self) -> Vec<Range<u32>> {
        let CellRange { rows, columns } = self.get_used_range();
        let are_one_table = |left: &Range<u32>, right: &Range<u32>| {
            let [left_rows, right_rows] = [left, right].map(|columns| {
                Vec::from_iter(rows.clone().filter(|&row| self.count_values(row, columns) > 0))
            });
            let have_equal_length = left_rows.len().abs_diff(right_rows.len()) <= 2;
            let [left_header, right_header] = [left, right].map(|columns| {
                rows.clone().find(|&row| self.count_values(row, columns) >= columns.len().min(2))
            });
            let have_distinct_names = |row| {
                let left_names = self.read_record(row, left);
                self.read_record(row, right).iter().all(|name| name.is_empty() || !left_names.contains(name))
            };
            // A lone column, such as a label, is no table of its own.
            left.len().min(right.len()) == 1 && have_equal_length
                || (have_equal_length || left_rows.last() == right_rows.last())
                    && left_header == right_header
                    && left_header.is_some_and(have_distinct_names)
        };
        let mut groups: Vec<Range<u32>> = Vec::new();
        for group in find_runs(columns, |column| rows.clone().any(|row| self.has_value(row, column))) {
            match groups.last_mut() {
                Some(previous) if are_one_table(previous, &group) => previous.end = group.end,
                _ => groups.push(group),
            }
        }
        groups
    }

    /// The ranges of the tables, in reading order. Empty columns separate tables, as do empty rows above a new header.
    pub fn detect_tables(&self) -> Vec<CellRange> {
        let mut tables: Vec<CellRange> = Vec::new();
        for columns in self.find_column_groups() {
            let group_start = tables.len();
            for rows in find_runs(self.get_used_range().rows, |row| self.count_values(row, &columns) > 0) {
                let mut range = CellRange { rows, columns: columns.clone() };
                let records = self.read_first_records(&range);
                let title_row_count = count_title_rows(&records, true).unwrap_or(0);
                range.rows.start += title_row_count as u32;
                let multi_cell_row_count =
                    range.rows.clone().filter(|&row| self.count_values(row, &columns) > 1).take(2).count();
                match tables[group_start..].last_mut() {
                    _ if multi_cell_row_count == 0 => {}
                    Some(previous)
                        if multi_cell_row_count == 1
                            || !self.is_new_table(&records, title_row_count, previous) =>
                    {
                        previous.rows.end = range.rows.end;
                    }
                    _ => tables.push(range),
                }
            }
        }
        // A range of at most 3 rows is a note, unless it is the largest.
        let max_cell_count = tables.iter().map(CellRange::count_cells).max().unwrap_or(0);
        tables.retain(|range| range.count_cells() == max_cell_count || range.rows.len() > 3);
        tables.sort_by_key(|range| (range.rows.start, range.columns.start));
        tables
    }

    /// Whether `records` have a header of their own after their title rows, or else continue `previous_table`.
    fn is_new_table(
        &self,
        records: &[Vec<String>],
        title_row_count: usize,
        previous_table: &CellRange,
    ) -> bool {
        let first_row = &records[title_row_count];
        let mut data_rows = self.read_first_records(previous_table);
        let repeats_header = *first_row == data_rows.remove(0);
        if data_rows.is_empty() {
            return false;
        }
        data_rows.extend_from_slice(&records[title_row_count + 1..]);
        repeats_header && title_row_count > 0 || is_header_record(first_row, &data_rows[1..])
    }
}

/// The maximal runs of consecutive `indices` that satisfy `predicate`.
fn find_runs(indices: Range<u32>, predicate: impl Fn(u32) -> bool) -> Vec<Range<u32>> {
    let matching: Vec<u32> = indices.filter(|&index| predicate(index)).collect();
    matching
        .chunk_by(|index, next_index| index + 1 == *next_index)
        .map(|run| run[0]..run[run.len() - 1] + 1)
        .collect()
}
