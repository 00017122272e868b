//! Reads one range of a sheet as a table. The value of a merged range fills its cells.

use std::ops::Range;

use calamine::{Data, Dimensions};
use foldhash::HashSet;
use rayon::prelude::*;

use super::cell_range::CellRange;
use super::cells::{build_column, format_cell};
use super::worksheet::Worksheet;
use crate::table::read::header::{build_table_with_first_row, count_title_rows};
use crate::table::source_map::SourceMap;
use crate::table::{RawTable, ReadOptions};
use crate::{Error, Flag, Result, message};

impl Worksheet {
    pub fn read_table(&self, range: &CellRange, options: &ReadOptions) -> Result<RawTable> {
        let used_range = self.get_used_range();
        let skipped_row_count = u32::try_from(options.skip.unwrap_or(0)).unwrap_or(u32::MAX);
        let range = CellRange {
            rows: range.rows.start.max(skipped_row_count).max(used_range.rows.start)
                ..range.rows.end.min(used_range.rows.end),
            columns: range.columns.start..range.columns.end.min(used_range.columns.end),
        };
        self.reject_uncalculated_cells(&range)?;
        let detect_titles = options.skip.is_none() && options.range.is_none();
        let title_row_count =
            count_title_rows(&self.read_first_records(&range), detect_titles).ok_or_else(|| {
                let hint = message!["check ", Flag::new("sheet"), " and ", Flag::new("range")];
                Error::input("the table is empty").hint(hint)
            })?;
        // A column with no cell of its own would only repeat the merged column beside it.
        let columns = Vec::from_iter(
            range.columns.clone().filter(|&column| range.rows.clone().any(|row| self.has_value(row, column))),
        );
        // A merge across the whole table is a title or a note.
        let spans_table = |merge: &Dimensions| {
            columns.len() > 1 && merge.start.1 <= columns[0] && merge.end.1 >= columns[columns.len() - 1]
        };
        let merges = Vec::from_iter(self.merged_ranges.iter().filter(|merge| !spans_table(merge)));
        let mut first_row_index = range.rows.start + title_row_count as u32;
        while options.header != Some(false) && self.has_subheadings(&merges, first_row_index, &columns) {
            first_row_index += 1;
        }
        let continuation_rows = HashSet::from_iter(
            merges
                .iter()
                .flat_map(|merge| (merge.start.0..merge.end.0.min(range.rows.end)).map(|row| row + 1)),
        );
        let (mut data_rows, mut source_map) = (Vec::new(), SourceMap::default());
        for row in first_row_index + 1..range.rows.end {
            if columns.iter().any(|&column| self.has_value(row, column)) {
                source_map.record_line(data_rows.len(), row as usize + 1);
                data_rows.push(row);
            } else if !continuation_rows.contains(&row) {
                source_map.empty_rows.push(data_rows.len() as u32);
            }
        }
        let read_column = |&column: &u32| build_column(&self.read_cells(&merges, &data_rows, column));
        Ok(build_table_with_first_row(
            self.read_names(&merges, used_range.rows.start..first_row_index + 1, &columns),
            first_row_index as usize + 1,
            columns.par_iter().map(read_column).collect(),
            source_map,
            options.header,
        ))
    }

    fn reject_uncalculated_cells(&self, range: &CellRange) -> Result<()> {
        let is_in_range =
            |&&(row, column): &&(u32, u32)| range.rows.contains(&row) && range.columns.contains(&column);
        let Some(&(row, column)) = self.uncalculated_cells.iter().find(is_in_range) else { return Ok(()) };
        let cell = CellRange { rows: row..row + 1, columns: column..column + 1 };
        Err(Error::input(format!("cell {cell} has a formula with no stored result")).hint(
            "open the workbook in a spreadsheet program and save it, so that its formulas are calculated",
        ))
    }

    /// Whether the row below `row` continues the header: a merge in `row` spans several columns that it names.
    fn has_subheadings(&self, merges: &[&Dimensions], row: u32, columns: &[u32]) -> bool {
        let is_name = |column| matches!(self.get_cell(row + 1, column), Data::String(_));
        let is_group = |merge: &&Dimensions| {
            merge.end.0 == row && (merge.start.1..=merge.end.1).filter(|&column| is_name(column)).count() > 1
        };
        merges.iter().any(is_group)
            && columns.iter().all(|&column| is_name(column) || !self.has_value(row + 1, column))
    }

    /// The cells of `column` in the ascending `rows`.
    fn read_cells(&self, merges: &[&Dimensions], rows: &[u32], column: u32) -> Vec<&Data> {
        let mut cells = Vec::from_iter(rows.iter().map(|&row| self.get_cell(row, column)));
        for merge in merges.iter().filter(|merge| (merge.start.1..=merge.end.1).contains(&column)) {
            let start = rows.partition_point(|&row| row < merge.start.0);
            let end = rows.partition_point(|&row| row <= merge.end.0).max(start);
            cells[start..end].fill(self.get_cell(merge.start.0, merge.start.1));
        }
        cells
    }

    /// The texts in the last of `rows`. While some are equal, each is prefixed with its merged group, as in `2024.sales`.
    fn read_names(&self, merges: &[&Dimensions], rows: Range<u32>, columns: &[u32]) -> Vec<String> {
        let get_text = |row, column| format_cell(self.read_cells(merges, &[row], column)[0]).into_owned();
        let mut names = Vec::from_iter(columns.iter().map(|&column| get_text(rows.end - 1, column)));
        for row in rows.rev().skip(1) {
            let has_group = merges.iter().any(|merge| merge.end.0 == row && merge.start.1 < merge.end.1);
            if !has_group
                || HashSet::from_iter(&names).len() == names.len() && !names.contains(&String::new())
            {
                break;
            }
            for (name, &column) in names.iter_mut().zip(columns) {
                let group = get_text(row, column);
                if !group.is_empty() && group != get_text(row + 1, column) {
                    *name = if name.is_empty() { group } else { format!("{group}.{name}") };
                }
            }
        }
        names
    }
}
