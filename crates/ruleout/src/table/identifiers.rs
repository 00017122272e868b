//! Detects identifier columns, which name rows and are not features.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::hash_table::{Entry, HashTable};

use super::column_view::RawColumnView;
use super::infer::label_evidence::do_labels_depend_on_order;
use super::infer::{is_date, is_time};
use super::keywords::{is_frame_index, is_version_name, split_column_name};
use super::raw_column::Dictionary;
use crate::logic::number::{is_number, parse_float};
use crate::logic::version::Version;

/// With fewer rows, a text column can be unique and still be a feature.
const MIN_FREE_TEXT_ROWS: usize = 20;
const SAMPLE_SIZE: usize = 100;

/// Whether `column`, at `column_index`, is unique and has the name or the values of an identifier.
pub(super) fn is_identifier_column(column: RawColumnView, column_index: usize) -> bool {
    let row_count = column.cells.row_count();
    if is_frame_index(column.name) {
        return true;
    }
    if column.entry_count() < row_count {
        return false;
    }
    let sample: Vec<Cow<str>> = column.iter_texts().take(SAMPLE_SIZE).collect();
    let has_non_integers =
        sample.iter().any(|text| parse_float(&**text).is_some_and(|number| number.fract() != 0.0));
    let is_free_text = row_count >= MIN_FREE_TEXT_ROWS
        && 2 * sample.iter().filter(|text| is_ordered_value(text)).count() < sample.len();
    let is_row_counter = || {
        let counts_from =
            |start: usize| sample.iter().zip(start..).all(|(text, number)| text.parse() == Ok(number));
        !column.table.has_header && column_index == 0 && row_count > 3 && (counts_from(0) || counts_from(1))
    };
    let is_candidate = column.table.is_unnamed[column_index]
        || !has_non_integers && is_named_identifier(column, &sample)
        || is_free_text
        || is_prefixed_sequence(&sample, column_index) && !is_version_name(column.name)
        || is_row_counter();
    is_candidate && is_unique(column)
}

/// Whether `text` is a number, a date, a time or a version.
fn is_ordered_value(text: &str) -> bool {
    is_number(text) || is_date(text) || is_time(text) || text.contains('.') && Version::parse(text).is_some()
}

/// What a column's name suggests that its unique values are.
#[derive(Clone, Copy, PartialEq)]
enum NameKind {
    Identifier,
    /// Either an identifier or a measurement, as `index` can be.
    Ambiguous,
    /// A position in time, on which the label can depend.
    Sequence,
}

fn classify_name(name: &str) -> Option<NameKind> {
    let classify_word = |word: &str| match word {
        "example" | "ex" | "row" | "instance" | "record" | "name" | "obs" | "observation" | "sno"
        | "slno" | "rowid" | "rownames" | "patient" | "subject" => Some(NameKind::Identifier),
        "case" | "sample" | "index" | "key" | "serial" => Some(NameKind::Ambiguous),
        "day" | "run" | "trial" | "experiment" => Some(NameKind::Sequence),
        _ => None,
    };
    match Vec::from_iter(split_column_name(name).iter().map(String::as_str))[..] {
        [.., "id" | "idx" | "uuid" | "guid" | "identifier"] => Some(NameKind::Identifier),
        ["build", "number" | "num" | "index" | "name" | "no" | "nr" | "#"] => Some(NameKind::Sequence),
        [word, "number" | "num" | "index" | "name" | "no" | "nr" | "#"]
            if let Some(kind) = classify_word(word) =>
        {
            Some(kind)
        }
        [.., "no" | "nr" | "#"]
        | [
            "order" | "invoice" | "ticket" | "account" | "customer" | "member" | "line",
            "number" | "num" | "index" | "name",
        ] => Some(NameKind::Identifier),
        [word] => classify_word(word),
        _ => None,
    }
}

/// Whether the name of `column` suggests an identifier, and neither its cells nor the labels suggest data.
fn is_named_identifier(column: RawColumnView, sample: &[Cow<str>]) -> bool {
    let Some(kind) = classify_name(column.name) else { return false };
    if kind == NameKind::Identifier || !sample.iter().all(|text| is_ordered_value(text)) {
        return true;
    }
    let parse_row = |row| parse_float(&*column.get_text(column.cells.get_entry(row))?);
    let Some(numbers) = (0..column.cells.row_count()).map(parse_row).collect::<Option<Vec<_>>>() else {
        return false;
    };
    // In a table that is sorted by its label, the labels depend on any row counter.
    kind == NameKind::Ambiguous && numbers.is_sorted() || !do_labels_depend_on_order(column, &numbers)
}

/// Whether `texts` are one prefix followed by a sequence number, as in X1, X2.
fn is_prefixed_sequence(texts: &[Cow<str>], column_index: usize) -> bool {
    fn split_prefix(text: &str) -> Option<(&str, u64)> {
        let prefix = text.trim_end_matches(|character: char| character.is_ascii_digit());
        let is_valid =
            prefix.starts_with(|first: char| first.is_alphabetic() || first == '#') && !prefix.ends_with('.');
        Some((prefix, text[prefix.len()..].parse().ok().filter(|_| is_valid)?))
    }
    let Some(parts) = texts.iter().map(|text| split_prefix(text)).collect::<Option<Vec<_>>>() else {
        return false;
    };
    let Some(&(prefix, start)) = parts.first() else { return false };
    let is_consecutive =
        parts.iter().zip(0..).all(|(&(_, number), offset)| number.checked_sub(offset) == Some(start));
    // A few values such as v2, v0, v1 can be unique by chance, so a shorter column needs more evidence.
    let has_evidence = match parts.len() {
        1 => column_index == 0 && prefix == "X",
        2 | 3 => column_index == 0 && (is_consecutive || prefix == "X"),
        4..8 => is_consecutive || column_index == 0,
        _ => true,
    };
    has_evidence && parts.iter().all(|(other_prefix, _)| other_prefix.eq_ignore_ascii_case(prefix))
}

/// Whether every row has a different, non-missing value.
pub(super) fn is_unique(column: RawColumnView) -> bool {
    let row_count = column.cells.row_count();
    if column.entry_count() < row_count {
        return false;
    }
    // Identifiers are usually in ascending shortlex order, which proves uniqueness without a hash set.
    if let Dictionary::Texts(texts) = &column.cells.dictionary {
        let mut previous: &[u8] = &[];
        let is_ascending = |entry| {
            let text = texts.get(entry).as_bytes().trim_ascii();
            let previous = std::mem::replace(&mut previous, text);
            (previous.len(), previous) < (text.len(), text) && text != b"?"
        };
        if (0..row_count).all(is_ascending) {
            return true;
        }
    }
    let get_text = |row: usize| column.get_text(column.cells.get_entry(row));
    let (hasher, mut seen_rows) = (RandomState::default(), HashTable::<u32>::with_capacity(row_count));
    (0..row_count).all(|row| {
        let text = get_text(row);
        let is_equal = |&other: &u32| get_text(other as usize) == text;
        match seen_rows
            .entry(hasher.hash_one(&text), is_equal, |&other| hasher.hash_one(get_text(other as usize)))
        {
            Entry::Vacant(entry) => entry.insert(row as u32),
            Entry::Occupied(_) => return false,
        };
        text.is_some()
    })
}
