//! Warnings about input that is valid but may be a typo.

use unicode_normalization::UnicodeNormalization;

use super::column::OrderedTexts;
use super::keywords::is_missing_ordered_cell;
use super::{Column, Examples, Levels, MISSING_CODE, Table, with_codes};
use crate::logic::number::is_number;
use crate::logic::{IntervalSet, QuotedName, Scale};
use crate::{Flag, Message, message};

/// A text column with more distinct values is not searched for near-duplicates.
const MAX_CATEGORY_COUNT: usize = 200;
const MAX_WARNING_COUNT: usize = 5;
/// Unseen values are reported if they are in at least this fraction of a column's non-missing rows.
const MIN_UNSEEN_FRACTION: f64 = 0.1;
/// They must also be in this many rows, or else in all.
const MIN_UNSEEN_ROW_COUNT: usize = 3;

impl Examples {
    /// Warnings about a constant label, and about near-duplicate values such as `Full` and `Full.` in one column.
    pub fn warnings(&self) -> Vec<Message> {
        let warnings = self.label_warning.iter().cloned().chain(find_near_duplicate_warnings(self.table()));
        warnings.take(MAX_WARNING_COUNT).collect()
    }
}

impl Table {
    /// A warning for each nominal column in which many rows have a value that the schema's own table never had.
    pub fn find_unseen_value_warnings(&self) -> Vec<Message> {
        let columns = self.schema().columns.iter().zip(self.columns());
        let warnings = columns.filter_map(|(attribute, column)| {
            let Levels::Texts(values) = &column.levels else { return None };
            let is_unseen = |text: &str| match (&attribute.scale, &attribute.format.value_digest) {
                (Scale::YesNo { yes, no }, _) => text != yes && text != no,
                (Scale::Text, Some(digest)) => !digest.may_contain(&attribute.normalize_text(text)),
                _ => false,
            };
            let unseen_levels = Vec::from_iter((0..values.len()).filter(|&level| is_unseen(values.get(level))));
            if unseen_levels.is_empty() || attribute.is_closed() {
                return None;
            }
            let mut row_counts = vec![0; values.len() + 1];
            with_codes!(&column.codes, |codes| codes.iter().for_each(|&code| row_counts[code as usize] += 1));
            let value_count = self.row_count() - row_counts[MISSING_CODE as usize];
            let unseen_count: usize = unseen_levels.iter().map(|level| row_counts[level + 1]).sum();
            let is_frequent = unseen_count as f64 >= MIN_UNSEEN_FRACTION * value_count as f64
                && unseen_count >= MIN_UNSEEN_ROW_COUNT.min(value_count);
            let level = unseen_levels.into_iter().rev().max_by_key(|level| row_counts[level + 1])?;
            let (name, example) = (QuotedName(&attribute.name), values.get(level));
            let row_count = self.row_count();
            is_frequent.then(|| {
                format!("in {unseen_count} of {row_count} rows, column {name} has a value that the model has never seen, such as {example:?}").into()
            })
        });
        warnings.take(MAX_WARNING_COUNT).collect()
    }
}

/// A warning for each text column that has near-duplicate values or a lone word among numbers, up to [`MAX_WARNING_COUNT`].
pub(super) fn find_near_duplicate_warnings(table: &Table) -> impl Iterator<Item = Message> {
    let columns = table.schema().columns.iter().zip(table.columns());
    let warnings = columns.filter_map(|(attribute, column)| match &column.levels {
        Levels::Texts(values) if attribute.scale == Scale::Text && values.len() <= MAX_CATEGORY_COUNT => {
            let name = QuotedName(&attribute.name);
            if let Some(word) = find_lone_word(values, column).filter(|_| !attribute.is_closed()) {
                let cause =
                    format!("column {name} is read as text, not as numbers, because one row has {word:?}");
                return Some(message![
                    cause,
                    "; if that is a missing value, add ",
                    Flag::new("blank").with_text(word)
                ]);
            }
            let (variant, canonical) = find_near_duplicates(values)?;
            Some(
                format!(
                    "{variant:?} and {canonical:?} in column {name} look alike, but are different values"
                )
                .into(),
            )
        }
        _ => None,
    });
    warnings.take(MAX_WARNING_COUNT)
}

/// The only value that is not a number, if it is in a single row and there are several numbers.
fn find_lone_word<'a>(values: &'a OrderedTexts, column: &Column) -> Option<&'a str> {
    let mut words =
        values.iter().zip(1..).filter(|(text, _)| !is_number(text) && !is_missing_ordered_cell(text));
    let (word, code) = words.next().filter(|_| values.len() > 2 && words.next().is_none())?;
    (column.find_rows_with_codes(&IntervalSet::from_range(code..code + 1)).count() == 1).then_some(word)
}

/// A value, and another that it equals without trailing full stops and after NFKC normalisation.
fn find_near_duplicates(values: &OrderedTexts) -> Option<(&str, &str)> {
    values.iter().filter(|value| value.ends_with('.') || !value.is_ascii()).find_map(|variant| {
        let normalized: String = variant.trim_end_matches('.').nfkc().collect();
        let canonical =
            values.iter().find(|value| *value != variant && value.eq_ignore_ascii_case(&normalized))?;
        Some((variant, canonical))
    })
}
