//! Inference for nominal columns: Boolean keywords, case sensitivity, and the spelling of numeric codes.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::collect_distinct;
use super::label_evidence::do_labels_separate_spellings;
use crate::logic::number::{NumberSpelling, is_zero_padded, parse_float};
use crate::logic::{Attribute, Scale, parse_boolean};
use crate::table::column_view::RawColumnView;
use crate::table::keywords::negate_boolean_word;

/// [`Scale::YesNo`] if the values are one Boolean keyword and at most its negation, or else [`Scale::Text`].
pub(in crate::table) fn infer_nominal_scale(column: RawColumnView) -> Scale {
    let words = collect_distinct(2, column.iter_ordered_texts().map(|text| text.to_lowercase()));
    let (word, negation) = match &words[..] {
        // A single letter without its negation could be any code.
        [word] if word.len() > 1 => (word.clone(), negate_boolean_word(word)),
        [word, other] => (word.clone(), negate_boolean_word(word).filter(|negation| negation == other)),
        _ => return Scale::Text,
    };
    let Some(negation) = negation.filter(|_| !has_case_sensitive_codes(column)) else { return Scale::Text };
    let word = find_most_frequent_casing(column, &word).unwrap_or(word);
    let negation = find_most_frequent_casing(column, &negation)
        .or_else(|| negate_boolean_word(&word))
        .unwrap_or(negation);
    let (yes, no) = if parse_boolean(&word) == Some(true) { (word, negation) } else { (negation, word) };
    Scale::YesNo { yes, no }
}

/// `word` in the letter case that most of its rows use. `None` if no row has it.
fn find_most_frequent_casing(column: RawColumnView, word: &str) -> Option<String> {
    let is_match =
        |&entry: &usize| column.get_text(entry).is_some_and(|text| text.eq_ignore_ascii_case(word));
    let entries: Vec<usize> = (0..column.entry_count()).filter(is_match).collect();
    let entry = (!entries.is_empty()).then(|| column.find_most_frequent_entry(&entries, &OnceCell::new()))?;
    column.get_text(entry).map(Into::into)
}

/// Whether two one-letter values differ only in case.
pub(in crate::table) fn has_case_sensitive_codes(column: RawColumnView) -> bool {
    let parse_letter = |text: Cow<str>| if text.len() > 4 { None } else { text.parse::<char>().ok() };
    let letters: BTreeSet<char> = column.iter_texts().filter_map(parse_letter).collect();
    letters
        .iter()
        .any(|letter| letter.to_lowercase().any(|lower| lower != *letter && letters.contains(&lower)))
}

/// Records in the [`Scale::Text`] `attribute` which spellings of `column` are one value, and which values occur.
pub(in crate::table) fn infer_text_format(column: RawColumnView, attribute: &mut Attribute) {
    attribute.letter_case = has_case_sensitive_codes(column);
    attribute.case_sensitive = do_labels_separate_spellings(column, |text| attribute.normalize_text(text));
    attribute.format.number_spelling = infer_number_spelling(column);
    let mut format = attribute.format.clone();
    format.record_values(column.iter_texts().map(|text| attribute.normalize_text(&text)));
    attribute.format = format;
}

/// The spelling that every number in `column` has. `None` if it has no numbers, or several spellings.
fn infer_number_spelling(column: RawColumnView) -> Option<NumberSpelling> {
    let numbers = || column.iter_texts().filter(|text| parse_float(&**text).is_some());
    let precision = numbers().next()?.split_once('.').map_or(0, |(_, fraction)| fraction.len());
    let width = numbers().find(|text| is_zero_padded(text)).map_or(0, |text| text.len());
    let mut candidates = [0, precision, 1].into_iter().filter_map(|precision| {
        Some(NumberSpelling { width: width.try_into().ok()?, precision: precision.try_into().ok()? })
    });
    candidates.find(|spelling| numbers().all(|text| spelling.respell(&text).is_none_or(|same| same == text)))
}
