//! Detects the delimiter and the start of the table from the first records of delimited text.

use super::orange::OrangeHeader;
use super::record_parser::{CellBuffer, RecordParser, WHITESPACE_DELIMITER, create_unclosed_quote_error};
use crate::table::ReadOptions;
use crate::table::read::blocks::{BlockError, find_line_endings};
use crate::table::read::header::{SAMPLE_RECORD_COUNT, count_nonempty_cells, count_title_rows};
use crate::{Error, ErrorKind, Flag, Result, message};

/// A later candidate wins a tie. The comma is first because it also occurs inside cells.
const CANDIDATE_DELIMITERS: [u8; 4] = *b",|;\t";

/// The position and shape of the table in a delimited file.
pub(super) struct FileLayout {
    pub delimiter: u8,
    /// The header, or the first data row if there is no header.
    pub first_row: Vec<String>,
    /// The one-based line number of `first_row`.
    pub first_row_line_number: usize,
    /// The length of `first_row` without trailing empty cells, which other rows may omit.
    pub min_cell_count: usize,
    pub orange_header: Option<OrangeHeader>,
    /// The position of the first row below `first_row` and any `orange_header`.
    pub body_start: TextPosition,
    pub mean_row_bytes: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct TextPosition {
    pub byte_offset: usize,
    /// The number of lines before `byte_offset`.
    pub line_index: usize,
}

impl TextPosition {
    /// Moves past the line of `text` that starts at this position.
    fn skip_line(&mut self, text: &str) {
        let remainder = &text.as_bytes()[self.byte_offset..];
        self.byte_offset += find_line_endings(remainder).next().map_or(remainder.len(), |end| end + 1);
        self.line_index += 1;
    }
}

/// The first records of a text, parsed with one delimiter.
struct RecordSample {
    delimiter: u8,
    records: Vec<Vec<String>>,
    /// The start of each record, followed by the end of the last.
    positions: Vec<TextPosition>,
    /// The error that ended the sample early.
    error: Option<BlockError>,
}

impl RecordSample {
    fn parse(text: &str, delimiter: u8) -> Self {
        let mut parser = RecordParser::new(text, delimiter);
        let (mut records, mut positions, mut error) = (Vec::new(), vec![TextPosition::default()], None);
        while records.len() < SAMPLE_RECORD_COUNT && parser.offset < text.len() && error.is_none() {
            let mut cells = CellBuffer::new();
            match parser.parse_record(&mut cells) {
                Ok(true) => {
                    records.push((0..cells.len()).map(|index| cells.get(index).to_owned()).collect());
                    positions
                        .push(TextPosition { byte_offset: parser.offset, line_index: parser.line_count });
                }
                Ok(false) => error = Some(create_unclosed_quote_error()),
                Err(cause) => error = Some(cause),
            }
        }
        let error = error.map(|error| BlockError { line_index: parser.line_count, error });
        Self { delimiter, records, positions, error }
    }

    fn get_byte_count(&self) -> usize {
        self.positions[self.records.len()].byte_offset
    }

    /// The number of records that have the most frequent cell count greater than 1.
    fn count_consistent_records(&self) -> usize {
        let mut cell_counts: Vec<usize> =
            self.records.iter().map(Vec::len).filter(|&count| count > 1).collect();
        cell_counts.sort_unstable();
        cell_counts.chunk_by(usize::eq).map(<[_]>::len).max().unwrap_or(0)
    }

    /// Parses `text` with the delimiter that gives the most records of equal length.
    fn parse_with_best_delimiter(text: &str) -> Self {
        let mut best = Self::parse(text, CANDIDATE_DELIMITERS[0]);
        if best.error.as_ref().is_some_and(|block_error| block_error.error.kind() == ErrorKind::Limit) {
            return best;
        }
        let sampled_bytes = &text.as_bytes()[..best.get_byte_count()];
        let may_be_delimiter = |byte: &&u8| sampled_bytes.is_empty() || sampled_bytes.contains(byte);
        for &delimiter in CANDIDATE_DELIMITERS[1..].iter().filter(may_be_delimiter) {
            let sample = Self::parse(text, delimiter);
            if sample.count_consistent_records() >= best.count_consistent_records().max(1)
                || sample.records.len() < best.records.len().min(1)
            {
                best = sample;
            }
        }
        let nonempty_record_count =
            best.records.iter().filter(|record| count_nonempty_cells(record) > 0).count();
        let multi_cell_record_count = best.records.iter().filter(|record| record.len() > 1).count();
        if 2 * multi_cell_record_count < nonempty_record_count {
            let whitespace_sample = Self::parse(text, WHITESPACE_DELIMITER);
            // A one-word header above values such as `55 kg` is a single column.
            let is_single_column = matches!(&whitespace_sample.records[..], [header, row, ..] if header.len() == 1 && row.len() == 2);
            if 2 * whitespace_sample.count_consistent_records() > nonempty_record_count && !is_single_column {
                return whitespace_sample;
            }
        }
        best
    }
}

impl FileLayout {
    /// Detects whatever `options` leaves unset from `prefix`, the first block of the file.
    pub fn detect(prefix: &str, options: &ReadOptions) -> Result<Self> {
        if prefix.bytes().take(1024).filter(|&byte| byte == 0).count() > prefix.len().min(1024) / 8 {
            let hint = message!["if it is UTF-16, add ", Flag::new("encoding").with_text("utf-16le")];
            return Err(Error::input("this is not text in UTF-8").hint(hint));
        }
        let mut start = TextPosition::default();
        while start.line_index < options.skip.unwrap_or(0) && start.byte_offset < prefix.len() {
            start.skip_line(prefix);
        }
        // Excel declares the delimiter in a first line such as `sep=;`.
        let declaration = prefix[start.byte_offset..].trim_start_matches('"').strip_prefix("sep=");
        let declared_delimiter = declaration.and_then(|suffix| suffix.chars().next());
        if declared_delimiter.is_some() {
            start.skip_line(prefix);
        }
        let text = &prefix[start.byte_offset..];
        let mut sample = match options.delimiter.or(declared_delimiter) {
            None => RecordSample::parse_with_best_delimiter(text),
            Some(delimiter) if delimiter.is_ascii() && !"\"\r\n\0".contains(delimiter) => {
                RecordSample::parse(text, delimiter as u8)
            }
            Some(delimiter) => {
                let hint =
                    message!["give one ASCII character, such as ", Flag::new("delimiter").with_text(";")];
                return Err(Error::input(format!("{delimiter:?} cannot be the delimiter")).hint(hint));
            }
        };
        let may_have_orange_header = sample.delimiter == b'\t' && options.header != Some(false);
        let orange_header = sample
            .records
            .split_first()
            .filter(|_| may_have_orange_header)
            .and_then(|(names, records)| OrangeHeader::parse(records, names.len()));
        let detect_titles = options.skip.is_none() && orange_header.is_none();
        let Some(first_row_index) = count_title_rows(&sample.records, detect_titles) else {
            return Err(match sample.error {
                Some(block_error) => block_error.into_error(start.line_index),
                None => Error::input("the table is empty")
                    .hint("it needs a row of column names, and then examples"),
            });
        };
        let mut first_row = std::mem::take(&mut sample.records[first_row_index]);
        let body_index =
            first_row_index + 1 + orange_header.as_ref().map_or(0, |_| OrangeHeader::RECORD_COUNT);
        let body_rows = &sample.records[body_index.min(sample.records.len())..];
        if has_unnamed_index_column(&first_row, body_rows) {
            first_row.insert(0, String::new());
        }
        let (row_start, row_end) =
            (sample.positions[first_row_index], sample.positions[body_index.min(sample.records.len())]);
        Ok(Self {
            delimiter: sample.delimiter,
            min_cell_count: first_row
                .iter()
                .rposition(|cell| !cell.trim().is_empty())
                .map_or(0, |index| index + 1),
            first_row,
            orange_header,
            first_row_line_number: start.line_index + row_start.line_index + 1,
            body_start: TextPosition {
                byte_offset: start.byte_offset + row_end.byte_offset,
                line_index: start.line_index + row_end.line_index,
            },
            mean_row_bytes: (sample.get_byte_count() - row_end.byte_offset)
                .checked_div(body_rows.len())
                .unwrap_or(row_end.byte_offset - row_start.byte_offset),
        })
    }

    pub fn column_count(&self) -> usize {
        self.first_row.len()
    }
}

/// Whether each of `rows` starts with a row number that has no cell in `header`, as R and printed data frames write.
fn has_unnamed_index_column(header: &[String], rows: &[Vec<String>]) -> bool {
    let is_numbered_from = |first_number: usize| {
        rows.iter().zip(first_number..).all(|(row, row_number)| {
            row.len() == header.len() + 1
                && row[0].trim().parse() == Ok(row_number)
                && !row[header.len()].trim().is_empty()
        })
    };
    rows.len() > 2 && (is_numbered_from(0) || is_numbered_from(1))
}
