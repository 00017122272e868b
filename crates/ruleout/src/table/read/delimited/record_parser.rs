//! The scalar parser for delimited text. It reads one record at a time, with any quoting, padding and line endings.

use memchr::memchr;

use crate::table::limits;
use crate::table::read::blocks::find_line_endings;
use crate::{Error, Result};

/// The delimiter that matches any run of spaces and tabs.
pub(super) const WHITESPACE_DELIMITER: u8 = b' ';

/// Unquoted cells in one string, with a separator byte after each.
pub(super) struct CellBuffer {
    pub text: String,
    /// The start offset of each cell, followed by the end of the last.
    pub offsets: Vec<u32>,
}

impl CellBuffer {
    pub fn new() -> Self {
        Self { text: String::new(), offsets: vec![0] }
    }

    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn get(&self, index: usize) -> &str {
        &self.text[self.offsets[index] as usize..self.offsets[index + 1] as usize - 1]
    }

    /// Ends the cell that consists of the text appended since the previous call.
    pub fn finish_cell(&mut self) {
        self.text.push(',');
        self.offsets.push(self.text.len() as u32);
    }

    pub fn truncate(&mut self, cell_count: usize) {
        self.offsets.truncate(cell_count + 1);
        self.text.truncate(self.offsets[cell_count] as usize);
    }
}

/// A cursor over text that ends with a line ending.
pub(super) struct RecordParser<'a> {
    text: &'a str,
    delimiter: u8,
    /// The byte offset of the next record.
    pub offset: usize,
    /// The number of lines before `offset`.
    pub line_count: usize,
}

impl<'a> RecordParser<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        Self { text, delimiter, offset: 0, line_count: 0 }
    }

    /// Appends the next record to `cells`. Returns `false` if no complete record remains.
    pub fn parse_record(&mut self, cells: &mut CellBuffer) -> Result<bool> {
        let (bytes, delimiter, initial_cell_count) = (self.text.as_bytes(), self.delimiter, cells.len());
        let is_whitespace_delimited = delimiter == WHITESPACE_DELIMITER;
        let find_byte = |start: usize, predicate: &dyn Fn(u8) -> bool| {
            bytes[start..].iter().position(|&byte| predicate(byte)).map_or(bytes.len(), |index| start + index)
        };
        let skip_padding =
            |start| find_byte(start, &|byte| byte != b' ' && (byte != b'\t' || delimiter == b'\t'));
        let second_delimiter = if is_whitespace_delimited { b'\t' } else { delimiter };
        let is_separator =
            |byte| byte == delimiter || byte == second_delimiter || byte == b'\n' || byte == b'\r';
        let (mut offset, mut record_line_count) = (self.offset, 1);
        while offset < bytes.len() {
            let (output_start, content_start) = (cells.text.len(), skip_padding(offset));
            let cell_end = if bytes.get(content_start) == Some(&b'"') {
                let Some(quote_end) = self.parse_quoted_text(content_start, &mut cells.text)? else { break };
                let cell_end = find_byte(quote_end, &is_separator);
                let quoted_line_count = find_line_endings(&bytes[content_start..quote_end]).count();
                match self.text[quote_end..cell_end].trim_end() {
                    "" => {}
                    _ if quoted_line_count > 0 => return Err(create_unclosed_quote_error()),
                    suffix => cells.text.push_str(suffix),
                }
                record_line_count += quoted_line_count;
                cell_end
            } else {
                let cell_start = if is_whitespace_delimited { content_start } else { offset };
                let cell_end = find_byte(cell_start, &is_separator);
                cells.text.push_str(&self.text[cell_start..cell_end]);
                cell_end
            };
            limits::check_cell_length(cells.text.len() - output_start)?;
            cells.finish_cell();
            limits::check_column_count(cells.len() - initial_cell_count)?;
            let cell_end = if is_whitespace_delimited { skip_padding(cell_end) } else { cell_end };
            match bytes[cell_end..] {
                [b'\r', b'\n', ..] => offset = cell_end + 2,
                [b'\r' | b'\n', ..] => offset = cell_end + 1,
                _ => {
                    offset = cell_end + usize::from(!is_whitespace_delimited);
                    continue;
                }
            }
            (self.offset, self.line_count) = (offset, self.line_count + record_line_count);
            return Ok(true);
        }
        cells.truncate(initial_cell_count);
        Ok(false)
    }

    /// Unescapes the text that is quoted from `quote_start` into `output`.
    ///
    /// Returns the offset after the closing quote, or `None` if the text ends first.
    fn parse_quoted_text(&self, quote_start: usize, output: &mut String) -> Result<Option<usize>> {
        let (bytes, mut offset) = (self.text.as_bytes(), quote_start + 1);
        while let Some(length) = memchr(b'"', &bytes[offset..]) {
            output.push_str(&self.text[offset..offset + length]);
            offset += length + 1;
            if bytes.get(offset) != Some(&b'"') {
                return Ok(Some(offset));
            }
            output.push('"');
            offset += 1;
        }
        limits::check_cell_length(bytes.len() - quote_start).map(|()| None)
    }
}

pub(super) fn create_unclosed_quote_error() -> Error {
    Error::input("a cell opens a quote that is not closed")
        .hint("close it, or put the whole cell in quotes and write the quote twice: \"\"")
}
