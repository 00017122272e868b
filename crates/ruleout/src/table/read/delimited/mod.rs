//! Reads delimited text. Blocks are parsed in parallel, and then each column interns its chunks in file order.

mod column_chunk;
mod layout;
mod orange;
mod parsed_block;
mod record_parser;
mod simd_scan;

use rayon::prelude::*;

use super::blocks::{BLOCK_BYTES, BlockError, BlockReader, PADDING_BYTES, decode_utf8};
use super::dialect::Dialect;
use super::header::{build_table_with_first_row, is_column_used};
use super::stream::InputStream;
use crate::Result;
use crate::table::intern::Interner;
use crate::table::source_map::SourceMap;
use crate::table::{RawTable, ReadOptions, limits};
use column_chunk::ColumnChunk;
use layout::FileLayout;
use parsed_block::ParsedBlock;
use record_parser::create_unclosed_quote_error;

/// Reads a stream of about `size_hint` bytes.
pub(super) fn read_delimited(
    stream: InputStream,
    size_hint: usize,
    options: &ReadOptions,
) -> Result<RawTable> {
    let mut reader = BlockReader::new(stream);
    let mut first_block = reader.read_block(BLOCK_BYTES)?.unwrap_or_default();
    let layout =
        FileLayout::detect(decode_utf8(&first_block).map_err(|error| error.into_error(0))?, options)?;
    let (expected_row_count, field_count) = (size_hint / layout.mean_row_bytes, layout.column_count());
    first_block.drain(..layout.body_start.byte_offset);

    // A wide table needs larger blocks, of up to 128 rows, to amortise the fixed cost of each column chunk.
    let block_bytes = (128 * layout.mean_row_bytes).min(2048 * field_count).clamp(BLOCK_BYTES, 4 << 20);
    let mut builder = DelimitedTableBuilder {
        columns: (0..field_count).map(|_| Interner::new(expected_row_count)).collect(),
        line_count: layout.body_start.line_index,
        ..DelimitedTableBuilder::default()
    };
    reader.for_each_block_batch(first_block, block_bytes, |blocks| {
        builder.append_blocks(blocks, &layout)?;
        let row_count = builder.row_count + builder.origin.empty_rows.len();
        limits::check_table_size(
            row_count,
            builder.columns.iter().map(Interner::get_stored_size),
            options.max_values,
        )
    })?;
    if !builder.partial_record.is_empty() {
        return Err(
            BlockError { line_index: 0, error: create_unclosed_quote_error() }.into_error(builder.line_count)
        );
    }
    builder.origin.empty_rows.truncate(builder.origin.empty_rows.len() - builder.trailing_empty_line_count);
    let columns: Vec<_> = builder.columns.into_iter().map(Interner::finish).collect();
    let field_indices: Vec<usize> =
        (0..field_count).filter(|&index| is_column_used(&layout.first_row[index], &columns[index])).collect();
    let mut table = build_table_with_first_row(
        layout.first_row,
        layout.first_row_line_number,
        columns,
        builder.origin,
        options.header.or(layout.orange_header.is_some().then_some(true)),
    );
    if let Some(header) = &layout.orange_header {
        return Ok(header.apply(table, &field_indices));
    }
    table.notation.delimiter = layout.delimiter;
    table.dialect = Some(Dialect { delimiter: layout.delimiter, field_count, field_indices });
    Ok(table)
}

/// Accumulates the rows that follow the first row.
#[derive(Default)]
struct DelimitedTableBuilder {
    columns: Vec<Interner>,
    origin: SourceMap,
    row_count: usize,
    line_count: usize,
    /// The number of `origin.empty_rows` that are empty lines at the end of the input so far. They are dropped at EOF.
    trailing_empty_line_count: usize,
    /// For each column, whether its last dictionary overflowed. If so, only the first block of a batch tries again.
    high_cardinality: Vec<bool>,
    /// The start of a record whose quoted cell continues in the next block.
    partial_record: Vec<u8>,
}

impl DelimitedTableBuilder {
    fn append_blocks(&mut self, blocks: &mut [Vec<u8>], layout: &FileLayout) -> Result<()> {
        // Parse speculatively, assuming that each block starts a record. Reparse those that start inside a quote.
        let parse_block = |(index, block)| {
            ParsedBlock::parse(block, layout, if index == 0 { &[] } else { &self.high_cardinality })
        };
        let speculative_results: Vec<_> = blocks.par_iter_mut().enumerate().map(parse_block).collect();
        let mut parsed_blocks = Vec::new();
        for (block, mut result) in blocks.iter_mut().zip(speculative_results) {
            if !self.partial_record.is_empty() {
                block.truncate(block.len() - PADDING_BYTES);
                block.splice(..0, self.partial_record.drain(..));
                result = ParsedBlock::parse(block, layout, &[]);
            }
            let parsed = result.map_err(|error| error.into_error(self.line_count))?;
            self.partial_record.extend(&block[parsed.parsed_byte_count..block.len() - PADDING_BYTES]);
            limits::check_row_length(self.partial_record.len())?;
            self.record_row_positions(&parsed);
            parsed_blocks.push(parsed);
        }
        let is_high_cardinality =
            |chunk: &ColumnChunk| chunk.codes.is_none() && chunk.values.len() > u8::MAX.into();
        self.high_cardinality = parsed_blocks[0].columns.iter().map(is_high_cardinality).collect();
        self.columns.par_iter_mut().enumerate().for_each(|(column_index, interner)| {
            for ColumnChunk { values, codes } in
                parsed_blocks.iter().map(|parsed| &parsed.columns[column_index])
            {
                match codes {
                    Some(codes) => interner.push_encoded_block(&Vec::from_iter(values.iter()), codes),
                    None => interner.push_all(values),
                }
            }
        });
        Ok(())
    }

    /// Converts the row and line indices of the next `block` to positions in the file.
    fn record_row_positions(&mut self, block: &ParsedBlock) {
        for &(row_index, line_index) in &block.row_lines {
            self.origin.record_line(self.row_count + row_index, self.line_count + line_index + 1);
        }
        self.origin
            .empty_rows
            .extend(block.empty_rows.iter().map(|row_index| (self.row_count + row_index) as u32));
        if block.trailing_empty_line_count != block.line_count {
            self.trailing_empty_line_count = 0;
        }
        self.trailing_empty_line_count += block.trailing_empty_line_count;
        self.row_count += block.row_count;
        self.line_count += block.line_count;
    }
}
