//! How a table writes its numbers, dates and missing values.

use super::Codes;
use super::keywords::is_missing_ordered_cell;
use super::raw_column::{Dictionary, RawColumn};
use crate::logic::number::{self, DecimalMark};

/// The parse settings that all columns of a table share.
#[derive(Debug, Clone)]
pub(super) struct Notation {
    /// The field delimiter. If it is a comma, the decimal mark is unlikely to be one.
    pub delimiter: u8,
    /// The decimal mark that the user specified.
    pub stated_decimal_mark: Option<DecimalMark>,
    /// The result of [`detect_decimal_mark`].
    pub detected_decimal_mark: Option<DecimalMark>,
    /// The date order that the user specified.
    pub day_first: Option<bool>,
    /// Additional tokens that the user specified as missing values.
    pub missing_tokens: Vec<String>,
    /// The class of each labelled row, once the label is chosen. It decides which spellings are one value.
    pub example_classes: Option<Codes>,
}

impl Notation {
    /// The notation of a comma-separated table with these `columns` and no user settings.
    pub fn detect(columns: &[RawColumn]) -> Self {
        Self {
            delimiter: b',',
            stated_decimal_mark: None,
            detected_decimal_mark: detect_decimal_mark(columns),
            day_first: None,
            missing_tokens: Vec::new(),
            example_classes: None,
        }
    }
}

/// The decimal mark of the first text column whose first 64 entries parse with exactly one mark.
pub(super) fn detect_decimal_mark(columns: &[RawColumn]) -> Option<DecimalMark> {
    columns.iter().filter(|column| matches!(column.dictionary, Dictionary::Texts(_))).find_map(|column| {
        let parses_with = |mark| {
            let mut sample = column.dictionary.iter().take(64);
            sample.all(|cell| number::parse(&cell, mark).is_some() || is_missing_ordered_cell(&cell))
        };
        match (parses_with(DecimalMark::Point), parses_with(DecimalMark::Comma)) {
            (true, false) => Some(DecimalMark::Point),
            (false, true) => Some(DecimalMark::Comma),
            _ => None,
        }
    })
}
