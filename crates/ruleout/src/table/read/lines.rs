//! Shared machinery for formats that have one row on each line and may omit cells: JSON Lines and ARFF.

use std::ops::Range;

use rayon::prelude::*;

use super::blocks::{BLOCK_BYTES, BlockReader, decode_utf8, find_line_endings};
use super::stream::InputStream;
use crate::Result;
use crate::table::block_dictionary::compute_span_key;
use crate::table::intern::Interner;
use crate::table::parallel::try_map;
use crate::table::raw_column::RawColumn;
use crate::table::source_map::SourceMap;
use crate::table::{ReadOptions, limits};

/// The row length from which the number of rows is estimated.
const ESTIMATED_ROW_BYTES: usize = 64;

/// A one-based line number and the trimmed text of that line.
pub(super) type NumberedLine<'a> = (usize, &'a str);

/// Calls `process_lines` on the non-empty lines of `stream`, a few megabytes at a time.
pub(super) fn for_each_line_batch(
    stream: InputStream,
    mut process_lines: impl FnMut(&[NumberedLine]) -> Result<()> + Send,
) -> Result<()> {
    let mut line_count = 0;
    BlockReader::new(stream).for_each_block_batch(Vec::new(), BLOCK_BYTES, |blocks| {
        let mut lines: Vec<NumberedLine> = Vec::new();
        for result in blocks.par_iter().map(|block| decode_utf8(block).map(split_lines)).collect::<Vec<_>>() {
            let block_lines = result.map_err(|error| error.into_error(line_count))?;
            lines.extend(
                (line_count + 1..).zip(block_lines.iter().copied()).filter(|(_, line)| !line.is_empty()),
            );
            line_count += block_lines.len();
        }
        process_lines(&lines)
    })
}

fn split_lines(block: &str) -> Vec<&str> {
    let mut start = 0;
    find_line_endings(block.as_bytes())
        .map(|end| block[std::mem::replace(&mut start, end + 1)..end].trim())
        .collect()
}

/// Parses chunks of `lines` in parallel. `parse_line` adds one line's cells to its chunk's batch and state.
pub(super) fn parse_lines<State: Default + Send>(
    lines: &[NumberedLine],
    parse_line: impl Fn(&str, &mut SparseRowBatch, &mut State) -> Result<()> + Sync,
) -> Result<Vec<(SparseRowBatch, State)>> {
    let parse_chunk = |lines: &[NumberedLine]| {
        let (mut batch, mut state) = (SparseRowBatch::default(), State::default());
        batch.text.reserve(lines.iter().map(|(_, line)| line.len()).sum());
        for &(line_number, line) in lines {
            parse_line(line, &mut batch, &mut state)
                .and_then(|()| limits::check_cell_length(batch.max_cell_bytes))
                .and_then(|()| limits::check_column_count(batch.columns.len()))
                .map_err(|error| error.at(format_args!("line {line_number}")))?;
            batch.line_numbers.push(line_number);
        }
        Ok((batch, state))
    };
    let lines_per_chunk = lines.len().div_ceil(4 * rayon::current_num_threads()).max(64);
    try_map(lines.par_chunks(lines_per_chunk), parse_chunk)
}

/// The cells that are present in some consecutive rows.
#[derive(Default)]
pub(super) struct SparseRowBatch {
    text: String,
    /// For each column, the row index of each cell and its span in `text`.
    columns: Vec<Vec<(u32, Range<u32>)>>,
    /// The line number of each completed row.
    line_numbers: Vec<usize>,
    max_cell_bytes: usize,
}

impl SparseRowBatch {
    /// Sets a cell of the current row.
    #[inline]
    pub fn set_cell(&mut self, column_index: usize, value: &str) {
        if self.columns.len() <= column_index {
            self.columns.resize(column_index + 1, Vec::new());
        }
        let start = self.text.len() as u32;
        self.text.push_str(value);
        self.max_cell_bytes = self.max_cell_bytes.max(value.len());
        self.columns[column_index].push((self.line_numbers.len() as u32, start..self.text.len() as u32));
    }

    /// Moves column `i` to index `new_indices[i]`.
    pub fn reindex_columns(&mut self, new_indices: &[usize]) {
        let mut columns = vec![Vec::new(); new_indices.iter().max().map_or(0, |max_index| max_index + 1)];
        self.columns.drain(..).zip(new_indices).for_each(|(cells, &index)| columns[index] = cells);
        self.columns = columns;
    }

    /// Appends a column to `interner`, with `default_value` in the rows that omit it.
    fn intern_column(&self, column_index: usize, default_value: &str, interner: &mut Interner) {
        let mut spans = vec![None; self.line_numbers.len()];
        for (row, span) in self.columns.get(column_index).into_iter().flatten() {
            spans[*row as usize] = Some(span.start as usize..span.end as usize);
        }
        let default_key = compute_span_key(default_value.as_bytes(), 0..default_value.len());
        interner.push_block(
            spans.len(),
            |row| spans[row].clone().map_or(default_key, |span| compute_span_key(self.text.as_bytes(), span)),
            |row| spans[row].clone().map_or(default_value, |span| &self.text[span]),
        );
    }
}

/// Accumulates [`SparseRowBatch`]es into dense columns.
pub(super) struct SparseTableBuilder {
    /// Each column with its default value, which it has in the rows that omit it.
    columns: Vec<(Interner, String)>,
    pub row_count: usize,
    origin: SourceMap,
    expected_row_count: usize,
    max_values: Option<usize>,
}

impl SparseTableBuilder {
    /// A builder for a source of about `size_hint` bytes.
    pub fn new(size_hint: usize, options: &ReadOptions) -> Self {
        Self {
            columns: Vec::new(),
            row_count: 0,
            origin: SourceMap::default(),
            expected_row_count: size_hint / ESTIMATED_ROW_BYTES,
            max_values: options.max_values,
        }
    }

    /// Adds a column that has `default_value` in all previous rows.
    pub fn add_column(&mut self, default_value: String) -> Result<()> {
        limits::check_column_count(self.columns.len() + 1)?;
        limits::check_cell_count(self.row_count, self.columns.len() + 1)?;
        let mut interner: Interner = Interner::new(self.expected_row_count);
        (0..self.row_count).for_each(|_| interner.push(&default_value));
        self.columns.push((interner, default_value));
        Ok(())
    }

    pub fn append_batches<State: Sync>(&mut self, batches: &[(SparseRowBatch, State)]) -> Result<()> {
        for &line_number in batches.iter().flat_map(|(batch, _)| &batch.line_numbers) {
            self.origin.record_line(self.row_count, line_number);
            self.row_count += 1;
        }
        limits::check_cell_count(self.row_count, self.columns.len())?;
        self.columns.par_iter_mut().enumerate().for_each(|(index, (interner, default_value))| {
            batches.iter().for_each(|(batch, _)| batch.intern_column(index, default_value, interner));
        });
        limits::check_table_size(
            self.row_count,
            self.columns.iter().map(|(interner, _)| interner.get_stored_size()),
            self.max_values,
        )
    }

    pub fn finish(self) -> (Vec<RawColumn>, SourceMap) {
        (self.columns.into_iter().map(|(interner, _)| interner.finish()).collect(), self.origin)
    }
}
