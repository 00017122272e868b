//! Rectangular ranges of cells, in A1 notation.

use std::fmt;
use std::ops::Range;

use crate::{Error, Result};

/// Zero-based row and column indices of a sheet.
#[derive(Clone)]
pub(super) struct CellRange {
    pub rows: Range<u32>,
    pub columns: Range<u32>,
}

impl CellRange {
    /// Parses a range such as `A2:E16` or `$a$2:$e$16`.
    pub fn parse(text: &str) -> Result<Self> {
        let normalized = text.to_uppercase().replace('$', "");
        match normalized
            .split_once(':')
            .map(|(start, end)| (parse_cell_reference(start), parse_cell_reference(end)))
        {
            Some((Some((top, left)), Some((bottom, right)))) if top <= bottom && left <= right => {
                Ok(Self { rows: top - 1..bottom, columns: left - 1..right })
            }
            _ => Err(Error::input(format!("{text:?} is not a range of cells")).hint("write it as A2:E16")),
        }
    }

    pub fn count_cells(&self) -> usize {
        self.rows.len() * self.columns.len()
    }
}

/// The one-based row and column numbers of a reference such as `E16`.
fn parse_cell_reference(reference: &str) -> Option<(u32, u32)> {
    let (letters, digits) =
        reference.split_at(reference.find(|character: char| !character.is_ascii_uppercase())?);
    let column = letters.bytes().take(4).fold(0, |column, letter| 26 * column + u32::from(letter - b'A') + 1);
    Some((digits.parse::<u32>().ok().filter(|&row| row > 0 && column > 0)?, column))
}

/// The letters of a one-based `column_number`: `A` for 1, `AA` for 27.
fn format_column_letters(column_number: u32) -> String {
    column_number.checked_sub(1).map_or(String::new(), |index| {
        format!("{}{}", format_column_letters(index / 26), char::from(b'A' + (index % 26) as u8))
    })
}

impl fmt::Display for CellRange {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [left, right] = [self.columns.start + 1, self.columns.end].map(format_column_letters);
        write!(formatter, "{left}{}", self.rows.start + 1)?;
        if self.count_cells() > 1 { write!(formatter, ":{right}{}", self.rows.end) } else { Ok(()) }
    }
}
