//! Transposes a block of delimited text into columns while the block is still in the CPU cache.

use std::borrow::Cow;

use crate::table::block_dictionary::{compute_span_key, encode_block};
use crate::table::raw_column::TextList;

/// One column of one block.
pub(super) struct ColumnChunk {
    /// The distinct values if there are `codes`; otherwise the value of every row.
    pub values: TextList,
    /// For each row, an index into `values`.
    pub codes: Option<Vec<u8>>,
}

/// The text of a block with the offsets of its cells.
pub(super) struct IndexedBlock<'a> {
    pub text: &'a str,
    /// The start offset of each cell in row-major order, followed by the end. One separator byte follows each cell.
    pub offsets: &'a [u32],
    pub column_count: usize,
    /// Whether cells still include their quotes, and the last cell of a row the CR of a CRLF.
    pub has_quotes: bool,
}

impl IndexedBlock<'_> {
    /// Copies out a column, dictionary-encoded unless it `is_high_cardinality` or turns out to be.
    pub fn extract_column(&self, column_index: usize, is_high_cardinality: bool) -> ColumnChunk {
        let &Self { text, offsets, column_count, has_quotes } = self;
        let row_count = (offsets.len() - 1) / column_count;
        let column_offsets = &offsets[column_index.min(offsets.len())..];
        let get_span = |row: usize| {
            let bounds = &column_offsets[row * column_count..][..2];
            bounds[0] as usize..bounds[1] as usize - 1
        };
        let get_key = |row| compute_span_key(text.as_bytes(), get_span(row));
        let are_equal = |left_row, right_row| text[get_span(left_row)] == text[get_span(right_row)];
        let get_value =
            |row| if has_quotes { unquote_cell(&text[get_span(row)]) } else { text[get_span(row)].into() };
        if !is_high_cardinality && let Some(dictionary) = encode_block(row_count, get_key, are_equal) {
            return ColumnChunk {
                values: dictionary.first_rows.iter().map(|&row| get_value(row as usize)).collect(),
                codes: Some(dictionary.codes),
            };
        }
        let mut values =
            TextList::with_capacity(row_count, (0..row_count).map(|row| get_span(row).len()).sum());
        (0..row_count).for_each(|row| values.push(&get_value(row)));
        ColumnChunk { values, codes: None }
    }
}

/// Removes a trailing CR and the enclosing quotes from `cell`, and unescapes doubled quotes.
#[inline(always)]
fn unquote_cell(cell: &str) -> Cow<'_, str> {
    match cell.as_bytes() {
        [b'"', ..] | [.., b'\r'] => {
            let cell = cell.strip_suffix('\r').unwrap_or(cell);
            match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
                Some(content) if content.contains('"') => content.replace("\"\"", "\"").into(),
                content => content.unwrap_or(cell).into(),
            }
        }
        _ => cell.into(),
    }
}
