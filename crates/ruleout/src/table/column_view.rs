//! A borrowed view of a raw column, which trims its values and filters out the missing ones.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::keywords::{is_missing_cell, is_missing_ordered_cell, trim_cell};
use super::raw_column::{Dictionary, RawColumn};
use super::{Codes, RawTable};

/// All or some rows of a raw column, with the parse settings and source map of its table.
#[derive(Clone, Copy)]
pub(super) struct RawColumnView<'a> {
    pub table: &'a RawTable,
    pub name: &'a str,
    pub cells: &'a RawColumn,
    /// The row of `table` that each cell is in. `None` if `cells` has every row.
    pub source_rows: Option<&'a [u32]>,
    /// Tokens that are missing values, in addition to the built-in ones.
    pub missing_tokens: &'a [String],
    /// The class of each cell's row, if the rows are labelled.
    pub classes: Option<&'a Codes>,
}

impl RawTable {
    pub(super) fn view_column(&self, index: usize) -> RawColumnView<'_> {
        self.view_cells(index, &self.columns[index], None)
    }

    /// A view of column `index` whose `cells` were moved out of the table, or restricted to `source_rows`.
    pub(super) fn view_cells<'a>(
        &'a self,
        index: usize,
        cells: &'a RawColumn,
        source_rows: Option<&'a [u32]>,
    ) -> RawColumnView<'a> {
        let missing_tokens = &self.notation.missing_tokens;
        let classes =
            self.notation.example_classes.as_ref().filter(|classes| classes.len() == cells.row_count());
        RawColumnView { table: self, name: &self.names[index], cells, source_rows, missing_tokens, classes }
    }
}

impl<'a> RawColumnView<'a> {
    /// The number of dictionary entries.
    #[inline]
    pub fn entry_count(&self) -> usize {
        self.cells.dictionary.len()
    }

    /// Whether the source gave the values as text, and not as numbers.
    pub fn is_textual(&self) -> bool {
        matches!(self.cells.dictionary, Dictionary::Texts(_))
    }

    /// The trimmed text of `entry`. `None` for a missing value.
    #[inline(always)]
    pub fn get_text(&self, entry: usize) -> Option<Cow<'a, str>> {
        let text = match self.cells.dictionary.get(entry) {
            Cow::Borrowed(text) => Cow::Borrowed(trim_cell(text)),
            owned => owned,
        };
        let is_missing_token =
            self.missing_tokens.iter().any(|token| token.trim().eq_ignore_ascii_case(&text));
        (!is_missing_cell(&text) && !is_missing_token).then_some(text)
    }

    /// As [`Self::get_text`] for a column of numbers, dates or versions, in which `NA` is missing too.
    #[inline(always)]
    pub fn get_ordered_text(&self, entry: usize) -> Option<Cow<'a, str>> {
        self.get_text(entry).filter(|text| !is_missing_ordered_cell(text))
    }

    /// The entries that are non-missing according to [`Self::get_text`].
    pub fn iter_texts(self) -> impl Iterator<Item = Cow<'a, str>> + Clone {
        (0..self.entry_count()).filter_map(move |entry| self.get_text(entry))
    }

    /// The entries that are non-missing according to [`Self::get_ordered_text`].
    pub fn iter_ordered_texts(self) -> impl Iterator<Item = Cow<'a, str>> + Clone {
        self.iter_texts().filter(|text| !is_missing_ordered_cell(text))
    }

    /// The file and line of the first row that has `entry`.
    pub fn locate_entry(&self, entry: usize) -> String {
        let row = self.cells.find_first_row(entry);
        self.table.source_map.locate_row(self.source_rows.map_or(row, |rows| rows[row] as usize))
    }

    /// The one of `entries` whose trimmed text is in the most rows. `row_counts` caches the count of each entry.
    pub fn find_most_frequent_entry(&self, entries: &[usize], row_counts: &OnceCell<Vec<u32>>) -> usize {
        if entries[1..].iter().all(|&entry| self.get_text(entry) == self.get_text(entries[0])) {
            return entries[0];
        }
        let row_counts = row_counts.get_or_init(|| self.cells.count_rows_per_entry());
        let mut texts: Vec<_> = entries.iter().map(|&entry| (self.get_text(entry), entry)).collect();
        texts.sort_unstable();
        let count_rows =
            |group: &&[(_, usize)]| group.iter().map(|&(_, entry)| row_counts[entry]).sum::<u32>();
        let largest_group = texts.chunk_by(|a, b| a.0 == b.0).rev().max_by_key(count_rows);
        largest_group.map_or(entries[0], |group| group[0].1)
    }
}
