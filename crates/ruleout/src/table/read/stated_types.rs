//! Applies the type that a source states to a column that was interned as text.

use rayon::prelude::*;

use crate::logic::number::MIN_INEXACT_INTEGER;
use crate::logic::{Attribute, Scale};
use crate::table::keywords::is_version_name;
use crate::table::raw_column::{Dictionary, RawColumn};

/// Converts a column of number literals to numbers. It stays text if that would round an integer, such as an id.
pub(super) fn convert_number_literals(column: RawColumn) -> RawColumn {
    let Dictionary::Texts(texts) = &column.dictionary else { return column };
    let numbers: Vec<f64> = (0..texts.len())
        .into_par_iter()
        .with_min_len(1 << 14)
        .map(|entry| fast_float2::parse(texts.get(entry)).unwrap_or(f64::NAN))
        .collect();
    let is_rounded = |(entry, &number): (usize, &f64)| {
        number.abs() >= MIN_INEXACT_INTEGER
            && texts.get(entry).parse().is_ok_and(|exact: i128| exact != number as i128)
    };
    if numbers.iter().enumerate().any(is_rounded) {
        return column;
    }
    RawColumn { dictionary: Dictionary::Numbers(numbers), codes: column.codes }
}

/// A nominal attribute if the strings of `column` are all number literals, which the source chose not to store as
/// numbers. Other strings, such as dates, versions and amounts with a unit, are left to inference.
pub(super) fn declare_string_column(name: &str, column: &RawColumn) -> Option<Attribute> {
    let mut strings = column.dictionary.iter().filter(|string| !string.is_empty()).peekable();
    let are_literals = strings.peek().is_some() && strings.all(|string| string.parse::<f64>().is_ok());
    (are_literals && !is_version_name(name)).then(|| Attribute::new(name, Scale::Text))
}
