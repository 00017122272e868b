//! Parses one block of delimited text: with the SIMD scan if the block is regular, and otherwise record by record.

use super::column_chunk::{ColumnChunk, IndexedBlock};
use super::layout::FileLayout;
use super::record_parser::{CellBuffer, RecordParser, WHITESPACE_DELIMITER};
use super::simd_scan::find_cell_offsets;
use crate::table::limits;
use crate::table::read::blocks::{BlockError, PADDING_BYTES, decode_utf8};
use crate::{Error, Flag, Result, message};

/// The columns of a block, and the positions of its rows. All indices are relative to the block.
#[derive(Default)]
pub(super) struct ParsedBlock {
    pub columns: Vec<ColumnChunk>,
    pub row_count: usize,
    pub line_count: usize,
    /// `(row index, line index)` pairs. A row that is not listed is on the line after the previous row.
    pub row_lines: Vec<(usize, usize)>,
    /// For each row whose cells are all empty, the number of non-empty rows before it.
    pub empty_rows: Vec<usize>,
    /// The number of whitespace-only lines at the end of the block, in a table of one column.
    pub trailing_empty_line_count: usize,
    /// The length of the complete records. Any remainder is a record with an unclosed quote.
    pub parsed_byte_count: usize,
}

impl ParsedBlock {
    /// Parses `block`, and appends [`PADDING_BYTES`] to it. Columns flagged in `high_cardinality` get no dictionary.
    pub fn parse(
        block: &mut Vec<u8>,
        layout: &FileLayout,
        high_cardinality: &[bool],
    ) -> Result<Self, BlockError> {
        let (byte_count, column_count) = (block.len(), layout.column_count());
        block.resize(byte_count + PADDING_BYTES, 0);
        let text = decode_utf8(&block[..byte_count])?;
        let extract_columns = |block: IndexedBlock| {
            (0..column_count)
                .map(|index| block.extract_column(index, high_cardinality.get(index) == Some(&true)))
                .collect()
        };
        let are_cells_within_limit = |offsets: &[u32]| {
            byte_count <= limits::MAX_CELL_BYTES
                || offsets
                    .array_windows()
                    .all(|[start, end]| (end - start) as usize <= limits::MAX_CELL_BYTES)
        };
        if layout.delimiter != WHITESPACE_DELIMITER
            && let Some(offsets) = find_cell_offsets(block, layout.delimiter, column_count)
            && are_cells_within_limit(&offsets)
        {
            let row_count = (offsets.len() - 1) / column_count;
            return Ok(Self {
                columns: extract_columns(IndexedBlock {
                    text,
                    offsets: &offsets,
                    column_count,
                    has_quotes: true,
                }),
                row_count,
                line_count: row_count,
                row_lines: vec![(0, 0)],
                parsed_byte_count: byte_count,
                ..Self::default()
            });
        }
        let (mut parser, mut cells) = (RecordParser::new(text, layout.delimiter), CellBuffer::new());
        let mut parsed = Self::default();
        loop {
            let (line_index, record_offset, first_cell_index) =
                (parser.line_count, parser.offset, cells.len());
            let to_block_error = |error| BlockError { line_index, error };
            if !parser.parse_record(&mut cells).map_err(to_block_error)? {
                break;
            }
            if parser.line_count > line_index + 1 {
                reject_stray_quotes(&text[record_offset..parser.offset], layout).map_err(to_block_error)?;
            }
            let has_all_cells =
                cells.len() - first_cell_index >= layout.min_cell_count.max(column_count.min(2));
            let is_empty_line = column_count == 1 && text[record_offset..parser.offset].trim().is_empty();
            parsed.trailing_empty_line_count =
                if is_empty_line { parsed.trailing_empty_line_count + 1 } else { 0 };
            if normalize_record(&mut cells, first_cell_index, layout).map_err(to_block_error)? {
                parsed.row_lines.push((parsed.row_count, line_index));
                parsed.row_count += 1;
            } else if has_all_cells {
                parsed.empty_rows.push(parsed.row_count);
            }
        }
        let columns = extract_columns(IndexedBlock {
            text: &cells.text,
            offsets: &cells.offsets,
            column_count,
            has_quotes: false,
        });
        Ok(Self { columns, line_count: parser.line_count, parsed_byte_count: parser.offset, ..parsed })
    }
}

/// Fails if each line of a multi-line `record` is a complete row, so that its quotes are probably data.
fn reject_stray_quotes(record: &str, layout: &FileLayout) -> Result<()> {
    /// From this many lines and columns, the lines cannot all have the length of a row by chance.
    const MIN_UNAMBIGUOUS_COUNT: usize = 3;
    let (delimiter, column_count) = (char::from(layout.delimiter), layout.column_count());
    let lines = || record.split(['\r', '\n']).filter(|line| !line.is_empty());
    if column_count < 2 || lines().any(|line| line.split(delimiter).count() != column_count) {
        return Ok(());
    }
    let has_ditto_mark = |line: &str| line.split(delimiter).any(|cell| cell.trim() == "\"");
    let line_count = lines().count();
    if lines().filter(|line| has_ditto_mark(line)).count() < 2
        && line_count.min(column_count) < MIN_UNAMBIGUOUS_COUNT
    {
        return Ok(());
    }
    Err(Error::input(format!(
        "a quote joins {line_count} lines into one row, though each has the cells of a row"
    ))
    .hint(
        "replace a ditto mark by its value; to keep a quote, put its cell in quotes and write it twice: \"\"",
    ))
}

/// Pads or truncates the last record of `cells`, which starts at `first_cell_index`, to the table's column count.
///
/// Removes the record and returns `false` if it is empty, a `#` comment or a DOS end-of-file marker.
fn normalize_record(cells: &mut CellBuffer, first_cell_index: usize, layout: &FileLayout) -> Result<bool> {
    let (cell_count, column_count) = (cells.len() - first_cell_index, layout.column_count());
    let trimmed_cell_count = (0..cell_count)
        .rfind(|index| !cells.get(first_cell_index + index).trim().is_empty())
        .map_or(0, |index| index + 1);
    let is_comment = trimmed_cell_count == 1
        && cell_count < column_count
        && cells.get(first_cell_index).starts_with(['#', '\u{1a}']);
    if trimmed_cell_count == 0 || is_comment {
        cells.truncate(first_cell_index);
        return Ok(false);
    }
    if trimmed_cell_count > column_count || cell_count < layout.min_cell_count {
        return Err(create_cell_count_error(cell_count, layout));
    }
    (cell_count..column_count).for_each(|_| cells.finish_cell());
    cells.truncate(first_cell_index + column_count);
    Ok(true)
}

fn create_cell_count_error(cell_count: usize, layout: &FileLayout) -> Error {
    let (column_count, line_number) = (layout.column_count(), layout.first_row_line_number);
    let row_hint = if cell_count > column_count {
        format!("put quotes around a cell that holds {:?}", char::from(layout.delimiter))
    } else {
        "give the row a cell, which may be empty, for each column".to_owned()
    };
    let plural_suffix = if cell_count == 1 { "" } else { "s" };
    Error::input(format!(
        "the row has {cell_count} cell{plural_suffix}, but line {line_number} has {column_count}"
    ))
    .hint(message![
        row_hint,
        "; if the file was misread, give ",
        Flag::new("delimiter"),
        ", or ",
        Flag::new("skip"),
        " the lines above the table",
    ])
}
