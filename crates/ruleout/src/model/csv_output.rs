//! Writes a table as CSV with its predictions in new columns, formatting blocks of rows in parallel.

use std::borrow::Cow;
use std::io::{self, Write};

use rayon::prelude::*;

use super::Predictions;
use crate::table::{Codes, RawTable, TextList};

/// The number of cells that one thread formats at a time.
const CELLS_PER_BLOCK: usize = 1 << 17;
/// A column with more dictionary entries is formatted cell by cell.
const MAX_PREFORMATTED_ENTRIES: usize = 1 << 16;
/// A field of up to this many bytes is copied with one 16-byte move.
const MAX_INLINE_FIELD_BYTES: usize = 15;
/// The number of bytes that [`needs_no_escaping`] tests at once.
const WINDOW_BYTES: usize = 32;

/// How CSV output writes a cell that a spreadsheet would evaluate as a formula, such as `=A1` or `+44-20`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FormulaCells {
    /// With a leading apostrophe, which prevents CSV injection.
    Escaped,
    /// Unchanged.
    Verbatim,
}

impl FormulaCells {
    /// The function that treats formulas in this way, and then applies `escape`.
    pub(super) fn compose(self, escape: fn(Cow<'_, str>) -> Cow<'_, str>) -> impl EscapeFn {
        move |cell| escape(if self == Self::Escaped { escape_spreadsheet_formula(cell) } else { cell })
    }
}

/// The escaping of a cell. It is skipped for a cell of printable ASCII that cannot be a formula.
pub(super) trait EscapeFn: Fn(Cow<'_, str>) -> Cow<'_, str> + Sync {}
impl<F: Fn(Cow<'_, str>) -> Cow<'_, str> + Sync> EscapeFn for F {}

/// The output bytes of a cell, with the trailing comma.
enum FormattedField {
    /// The last byte is the length.
    Inline([u8; MAX_INLINE_FIELD_BYTES + 1]),
    Heap(Vec<u8>),
}

/// The cells of an output column, in the form that is fastest to write.
enum OutputColumn<'a> {
    /// Each dictionary entry is escaped and quoted only once.
    Preformatted(Vec<FormattedField>, Cow<'a, Codes>),
    Texts(&'a TextList, Option<&'a Codes>),
    /// Computes the text of a row.
    Computed(Box<dyn Fn(usize) -> Cow<'a, str> + Sync + 'a>),
}

impl<'a> OutputColumn<'a> {
    fn from_dictionary<'s>(
        dictionary: impl Iterator<Item = Cow<'s, str>>,
        codes: Cow<'a, Codes>,
        escape: &impl EscapeFn,
    ) -> Self {
        let format_field = |cell| {
            let (mut bytes, mut inline) = (Vec::new(), [0; MAX_INLINE_FIELD_BYTES + 1]);
            push_field(&mut bytes, cell, escape);
            if bytes.len() > MAX_INLINE_FIELD_BYTES {
                return FormattedField::Heap(bytes);
            }
            inline[..bytes.len()].copy_from_slice(&bytes);
            inline[MAX_INLINE_FIELD_BYTES] = bytes.len() as u8;
            FormattedField::Inline(inline)
        };
        Self::Preformatted(dictionary.map(format_field).collect(), codes)
    }

    #[inline(always)]
    fn push_cell(&self, row: usize, buffer: &mut Vec<u8>, escape: &impl EscapeFn) {
        match self {
            Self::Preformatted(fields, codes) => match &fields[codes.get(row) as usize] {
                FormattedField::Inline(bytes) => {
                    let end = buffer.len() + usize::from(bytes[MAX_INLINE_FIELD_BYTES]);
                    buffer.extend_from_slice(bytes);
                    buffer.truncate(end);
                }
                FormattedField::Heap(bytes) => buffer.extend_from_slice(bytes),
            },
            Self::Texts(texts, codes) => {
                let entry = codes.map_or(row, |codes| codes.get(row) as usize);
                match texts.get_window(entry) {
                    Some((length, bytes)) if needs_no_escaping(bytes, length) => {
                        let end = buffer.len() + length;
                        buffer.extend_from_slice(bytes);
                        buffer.truncate(end);
                        buffer.push(b',');
                    }
                    _ => push_field(buffer, texts.get(entry).into(), escape),
                }
            }
            Self::Computed(get_cell) => push_field(buffer, get_cell(row), escape),
        }
    }
}

impl Predictions {
    /// Writes `table`, which these predictions are for, as CSV with the prediction columns appended.
    ///
    /// `escape` is applied to each cell that is not all printable ASCII, before CSV quoting.
    pub fn write_csv(
        &self,
        table: &RawTable,
        escape: fn(Cow<'_, str>) -> Cow<'_, str>,
        writer: &mut dyn Write,
    ) -> io::Result<()> {
        write_table(&self.append_to(table), &FormulaCells::Escaped.compose(escape), writer)
    }

    /// As [`Self::write_csv`], with [`FormulaCells::Verbatim`].
    pub fn write_verbatim_csv(
        &self,
        table: &RawTable,
        escape: fn(Cow<'_, str>) -> Cow<'_, str>,
        writer: &mut dyn Write,
    ) -> io::Result<()> {
        write_table(&self.append_to(table), &FormulaCells::Verbatim.compose(escape), writer)
    }
}

pub(super) fn write_table(
    table: &RawTable,
    escape: &impl EscapeFn,
    writer: &mut dyn Write,
) -> io::Result<()> {
    let build_column = |column| match table.get_encoded_column(column) {
        Some((dictionary, codes)) if dictionary.len() <= MAX_PREFORMATTED_ENTRIES.min(codes.len() / 2) => {
            OutputColumn::from_dictionary(dictionary, Cow::Borrowed(codes), escape)
        }
        _ => match table.get_text_column(column) {
            Some((texts, codes)) => OutputColumn::Texts(texts, codes),
            None => OutputColumn::Computed(Box::new(move |row| table.cell(row, column))),
        },
    };
    let names = table.names();
    let output_columns: Vec<OutputColumn> = (0..names.len()).map(build_column).collect();
    let mut header = Vec::new();
    names.iter().for_each(|name| push_field(&mut header, name.into(), escape));
    end_line(&mut header);
    writer.write_all(&header)?;

    let block_rows = CELLS_PER_BLOCK.div_ceil(names.len());
    let starts: Vec<usize> = (0..table.row_count()).step_by(block_rows).collect();
    let mut blocks = vec![Vec::new(); 4 * rayon::current_num_threads()];
    for starts in starts.chunks(blocks.len()) {
        blocks.par_iter_mut().zip(starts).for_each(|(block, &start)| {
            // A local vector avoids false sharing of its length with another thread's.
            let mut buffer = std::mem::take(block);
            buffer.clear();
            for row in start..table.row_count().min(start + block_rows) {
                output_columns.iter().for_each(|column| column.push_cell(row, &mut buffer, escape));
                end_line(&mut buffer);
            }
            *block = buffer;
        });
        blocks[..starts.len()].iter().try_for_each(|block| writer.write_all(block))?;
    }
    Ok(())
}

/// Whether the first `length` bytes are a cell that [`push_field`] writes unchanged. It may give false negatives.
///
/// It is branch-free, so that it vectorises.
#[inline(always)]
fn needs_no_escaping(bytes: &[u8; WINDOW_BYTES], length: usize) -> bool {
    // `flags` gets bit 1 for a byte that needs quoting or escaping, and bit 0 for a non-numeric byte after the first.
    const PREFIX_MASKS: [[u8; WINDOW_BYTES]; 2] = [[0xff; WINDOW_BYTES], [0; WINDOW_BYTES]];
    let get_prefix_mask =
        |count: usize| &PREFIX_MASKS.as_flattened()[WINDOW_BYTES - count.min(WINDOW_BYTES)..][..WINDOW_BYTES];
    let (mut flags, length_mask, first_byte_mask) = (0, get_prefix_mask(length), get_prefix_mask(1));
    for index in 0..WINDOW_BYTES {
        let byte = bytes[index];
        let is_special = !(b' '..=b'~').contains(&byte) | (byte == b',') | (byte == b'"');
        let is_non_numeric = !byte.is_ascii_digit() & (byte != b'.');
        flags |= (u8::from(is_special) << 1 | u8::from(is_non_numeric) & !first_byte_mask[index])
            & length_mask[index];
    }
    let may_start_formula = matches!(bytes[0], b' ' | b'=' | b'@' | b'+');
    (length <= WINDOW_BYTES) & !may_start_formula & (flags < 2 - u8::from(bytes[0] == b'-'))
}

/// Appends `cell` and a comma to `buffer`, with quotes where RFC 4180 requires them.
fn push_field(buffer: &mut Vec<u8>, cell: Cow<'_, str>, escape: &impl EscapeFn) {
    let cell = escape(cell);
    // Without an early exit, the loop vectorises.
    if cell
        .bytes()
        .fold(false, |needs_quotes, byte| needs_quotes | matches!(byte, b',' | b'"' | b'\r' | b'\n'))
    {
        buffer.extend_from_slice(format!("\"{}\"", cell.replace('"', "\"\"")).as_bytes());
    } else {
        buffer.extend_from_slice(cell.as_bytes());
    }
    buffer.push(b',');
}

/// Replaces the trailing comma by a newline.
fn end_line(buffer: &mut Vec<u8>) {
    buffer.pop();
    buffer.push(b'\n');
}

/// Prevents CSV injection: prefixes an apostrophe to a cell that a spreadsheet would evaluate as a formula.
fn escape_spreadsheet_formula(cell: Cow<'_, str>) -> Cow<'_, str> {
    let is_number_or_sign = |digits: &str| {
        let digits = digits.trim();
        digits.bytes().fold(true, |is_numeric, byte| is_numeric & matches!(byte, b'0'..=b'9' | b'.'))
            || digits.parse::<f64>().is_ok_and(f64::is_finite)
            || digits.chars().all(|character| character.is_ascii_digit() || ".,% $€£¥".contains(character))
    };
    let start = cell.trim_start();
    let is_formula = match start.as_bytes().first() {
        Some(b'=' | b'@') => start.len() > 1,
        Some(b'+' | b'-') => start[1..].starts_with(['+', '-']) || !is_number_or_sign(&start[1..]),
        _ => false,
    };
    if is_formula { format!("'{cell}").into() } else { cell }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_path_accepts_only_cells_that_are_written_unchanged() {
        let (mut rng, mut unescaped_count) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let bytes: [u8; WINDOW_BYTES] =
                std::array::from_fn(|_| rng.choice(*b"0123456789..--ae+=@ ,\"\t\n").unwrap());
            let (length, mut written) = (rng.usize(..6), Vec::new());
            if needs_no_escaping(&bytes, length) {
                push_field(
                    &mut written,
                    String::from_utf8_lossy(&bytes[..length]),
                    &FormulaCells::Escaped.compose(|cell| cell),
                );
                assert_eq!(written, [&bytes[..length], b","].concat());
                unescaped_count += 1;
            }
        }
        assert!(unescaped_count > 5000);
    }

    #[test]
    fn spreadsheet_formulas_are_escaped_and_numbers_are_not() {
        for formula in ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0", "-2+3", "\t=1", " =A1", "--1", "-inf"] {
            assert_eq!(escape_spreadsheet_formula(formula.into()), format!("'{formula}"));
        }
        for plain in ["", "+", "-", "-5", "+1.5e-3", "-1,234.50", "-12%", "-$3", "a=b"] {
            assert_eq!(escape_spreadsheet_formula(plain.into()), plain);
        }
    }
}
