//! Type inference on the dictionary of a raw column. A typed dictionary is believed. Text is tried as dates,
//! versions, times, durations and numbers, and the column's name decides only where the cells fit two types.

pub(super) mod label_evidence;
pub(super) mod nominal;
mod type_witnesses;

use super::RawTable;
use super::column_view::RawColumnView;
use super::keywords::{is_code_name, is_version_name};
use super::parse::{ParsedEntries, ParsedValues};
use super::raw_column::Dictionary;
use crate::logic::number::{DecimalMark, MIN_INEXACT_INTEGER, is_number, is_zero_padded};
use crate::logic::version::Version;
use crate::logic::{
    Attribute, ColumnFormat, DateResolution, QuotedName, Scale, TimeKind, VersionEvidence, date,
};
use crate::{Error, Flag, Message, Result, message};
use label_evidence::do_labels_separate_spellings;
use nominal::{infer_nominal_scale, infer_text_format};

/// The number of distinct values on which a type is tried before the whole dictionary is parsed.
const TYPE_SAMPLE_SIZE: usize = 32;
/// With up to this many distinct numbers, a column that also has words is a nominal scale, such as 2, 4, more.
const MAX_SHORT_SCALE_LENGTH: usize = 7;
/// Up to this many distinct words among values of one type are typos or missing-value tokens.
const MAX_STRAY_WORD_COUNT: usize = 3;
/// A word that is rarer than one in this many rows is a typo even in a short scale.
const MIN_ROWS_PER_TYPO: usize = 1000;
/// A column with more distinct `major.minor` values than this holds decimals, whatever its name.
const MAX_VERSION_COUNT: usize = 100;

/// A column's type, with any values that were parsed to find it.
pub(super) struct InferredType {
    pub scale: Scale,
    pub values: ParsedValues,
}

impl From<Scale> for InferredType {
    fn from(scale: Scale) -> Self {
        Self { scale, values: ParsedValues::Unparsed }
    }
}

/// Infers the type of `column`. Fails if it is ambiguous, or if a few values look like typos in a parsed type.
pub(super) fn infer_type(column: RawColumnView) -> Result<InferredType> {
    if column.iter_ordered_texts().next().is_none() {
        return Ok(Scale::Text.into());
    }
    match &column.cells.dictionary {
        Dictionary::Numbers(_) => return apply_stated_type(column, &Scale::Number),
        Dictionary::Times(kind, _) => return apply_stated_type(column, &kind.to_scale(false)),
        Dictionary::Texts(_) => {}
    }
    let sample = collect_distinct(TYPE_SAMPLE_SIZE, column.iter_ordered_texts().take(100 * TYPE_SAMPLE_SIZE));
    let is_majority = |predicate: fn(&str) -> bool| {
        2 * sample.iter().filter(|text| predicate(text)).count() >= sample.len()
    };
    if is_version_column(column)? {
        return Ok(Scale::Version.into());
    }
    if is_majority(is_date) {
        let (dates, day_first) = column.parse_dates(None)?;
        if is_column_valid(column, &dates, TimeKind::Date.describe(), 1)? {
            let values = ParsedValues::Times(TimeKind::Date, dates.values, day_first);
            return Ok(InferredType { scale: Scale::Date { day_first: day_first == Some(true) }, values });
        }
    }
    let numbers = is_majority(is_number).then(|| column.parse_numbers(false)).transpose()?;
    // Numbers in a single unit of time, such as `5 min`, remain numbers.
    if numbers.as_ref().is_none_or(|(numbers, _)| !numbers.invalid_entries.is_empty())
        && is_majority(is_time)
        && let Some(times) = try_infer_time(column)?
    {
        return Ok(times);
    }
    if let Some((numbers, mark)) = numbers
        && is_column_valid(column, &numbers, "a number", MAX_SHORT_SCALE_LENGTH)?
        && !are_codes(column, &numbers.values)
    {
        return Ok(InferredType {
            scale: Scale::Number,
            values: ParsedValues::Numbers(numbers.values, mark),
        });
    }
    Ok(infer_nominal_scale(column).into())
}

/// Parses `column` with the `scale` that the user or the source states.
pub(super) fn apply_stated_type(column: RawColumnView, scale: &Scale) -> Result<InferredType> {
    Ok(match scale {
        Scale::Text | Scale::YesNo { .. } => infer_nominal_scale(column).into(),
        _ => InferredType {
            scale: scale.clone(),
            values: column.parse_values(scale, &ColumnFormat::default())?,
        },
    })
}

/// Whether `text` is a date with either the day or the month first.
pub(super) fn is_date(text: &str) -> bool {
    date::parse(text, true).or_else(|| date::parse(text, false)).is_some()
}

/// Whether `text` is a time of day or a duration.
pub(super) fn is_time(text: &str) -> bool {
    [TimeKind::TimeOfDay, TimeKind::Duration].iter().any(|kind| kind.parse(text, false).is_some())
}

/// Infers times of day, or durations if more of the values are durations.
fn try_infer_time(column: RawColumnView) -> Result<Option<InferredType>> {
    // Without any other form, `80s` could be a decade and `3d` a code.
    let has_one_letter_suffix =
        |text: &str| text.trim_start_matches(|character: char| character.is_ascii_digit()).len() == 1;
    if column.iter_ordered_texts().all(|text| has_one_letter_suffix(&text)) {
        return Ok(None);
    }
    let mut kind = TimeKind::TimeOfDay;
    let mut times = column.parse_times(kind, false);
    if !times.invalid_entries.is_empty()
        && let durations = column.parse_times(TimeKind::Duration, false)
        && durations.invalid_entries.len() < times.invalid_entries.len()
    {
        (kind, times) = (TimeKind::Duration, durations);
    }
    Ok(is_column_valid(column, &times, kind.describe(), MAX_SHORT_SCALE_LENGTH)?.then(|| InferredType {
        scale: kind.to_scale(false),
        values: ParsedValues::Times(kind, times.values, None),
    }))
}

/// Whether every entry was `parsed`. Fails if the others look like typos or missing values, and not like categories.
///
/// The decision rests on the distinct values and on proportions, so that a subset of the rows gets the same one.
fn is_column_valid<T>(
    column: RawColumnView,
    parsed: &ParsedEntries<T>,
    expected_type: &str,
    max_scale_length: usize,
) -> Result<bool> {
    let invalid_entries = &parsed.invalid_entries;
    let Some(&first_invalid) = invalid_entries.first() else { return Ok(true) };
    let is_valid = |entry: &usize| {
        invalid_entries.binary_search(entry).is_err() && column.get_ordered_text(*entry).is_some()
    };
    let valid_entries = Vec::from_iter((0..column.entry_count()).filter(is_valid));
    let collect_texts = |max_count, entries: &[usize]| {
        collect_distinct(max_count, entries.iter().filter_map(|&entry| column.get_text(entry)))
    };
    let value_count = collect_texts(MAX_SHORT_SCALE_LENGTH, &valid_entries).len();
    let words = collect_texts(MAX_STRAY_WORD_COUNT, invalid_entries);
    let row_counts = column.cells.count_rows_per_entry();
    let count_rows =
        |entries: &[usize]| entries.iter().map(|&entry| row_counts[entry] as usize).sum::<usize>();
    let (valid_row_count, invalid_row_count) = (count_rows(&valid_entries), count_rows(invalid_entries));

    // A scale repeats its values, and has no placeholder such as `-` or a spreadsheet's `#DIV/0!`.
    let is_placeholder = |word: &str| word.starts_with('#') || !word.contains(char::is_alphanumeric);
    let is_short_scale = value_count <= max_scale_length
        && valid_row_count < MIN_ROWS_PER_TYPO * invalid_row_count
        && !(value_count > 2 && valid_row_count == value_count && invalid_row_count == 1)
        && !(value_count > 1 && words.iter().all(|word| is_placeholder(word)));
    if is_short_scale || words.len() > MAX_STRAY_WORD_COUNT && 20 * invalid_row_count > valid_row_count {
        return Ok(false);
    }
    let hint_suffix =
        message!["; ", Flag::new("nominal").with_text(column.name), " reads the column as text"];
    Err(column.build_parse_error(first_invalid, expected_type, hint_suffix))
}

/// The distinct `items`, stopping as soon as there are more than `max_count`.
pub(super) fn collect_distinct<T: PartialEq>(max_count: usize, items: impl Iterator<Item = T>) -> Vec<T> {
    let mut distinct_items = Vec::new();
    for item in items {
        if !distinct_items.contains(&item) {
            distinct_items.push(item);
        }
        if distinct_items.len() > max_count {
            break;
        }
    }
    distinct_items
}

/// Whether cells that all parse as `numbers` are names, because their exact digits matter.
fn are_codes(column: RawColumnView, numbers: &[f64]) -> bool {
    let Dictionary::Texts(texts) = &column.cells.dictionary else { return false };
    if texts.iter().any(|text| is_zero_padded(text.trim_ascii())) {
        return is_code_name(column.name)
            || do_labels_separate_spellings(column, |text| text.trim_start_matches('0').to_owned());
    }
    let is_rounded = |(text, &number): (&str, &f64)| {
        number.abs() >= MIN_INEXACT_INTEGER
            && text.trim().parse().is_ok_and(|exact: i128| exact != number as i128)
    };
    // Rounding does not harm a threshold on a measurement, such as a time in nanoseconds, but does harm equality.
    let is_measurement = || {
        let mut distinct = Vec::from_iter(numbers.iter().copied().filter(|number| !number.is_nan()));
        distinct.sort_unstable_by(f64::total_cmp);
        distinct.dedup();
        distinct.len() > TYPE_SAMPLE_SIZE.max(column.cells.row_count() / 2) && !is_code_name(column.name)
    };
    texts.iter().zip(numbers).any(is_rounded) && !is_measurement()
}

/// Whether the values are versions. Fails if they are equally valid as decimals or dates, and the order differs.
fn is_version_column(column: RawColumnView) -> Result<bool> {
    let Dictionary::Texts(dictionary) = &column.cells.dictionary else { return Ok(false) };
    let texts = || column.iter_ordered_texts();
    let is_named = is_version_name(column.name);
    let build_error = |alternative: &str, flags: Message| {
        let (text, name) =
            (texts().find(|text| text.ends_with('0')).or(texts().next()), QuotedName(column.name));
        let cause =
            format!("{:?} in column {name} could be a version or {alternative}", text.unwrap_or_default());
        let hint = message!["add ", flags, " or ", Flag::new("versions").with_text(column.name)];
        column.table.add_source_name(Error::input(cause).hint(hint))
    };
    if !dictionary.contains_byte(b'.') {
        return Ok(false);
    }
    if texts().all(|text| is_number(&text)) {
        let may_be_minor =
            |minor: &str| minor == "0" || !minor.starts_with('0') && minor.parse::<u8>().is_ok();
        let may_be_version = |text: &str| {
            Version::parse(text).is_some()
                && text.split_once('.').is_none_or(|(_, minor)| may_be_minor(minor))
        };
        return if !texts().all(|text| may_be_version(&text)) {
            Ok(false)
        } else if is_named {
            Ok(collect_distinct(MAX_VERSION_COUNT, texts()).len() <= MAX_VERSION_COUNT)
        } else if column.collect_version_evidence().indicates_versions() {
            Err(build_error("a decimal", message![Flag::new("numeric").with_text(column.name)]))
        } else {
            Ok(false)
        };
    }
    if !texts().all(|text| Version::parse(&text).is_some()) {
        return Ok(false);
    }
    // Versions have no zero-padded field, and a year has four digits unless it is last.
    let has_date_field = |text: &str| text.split('.').any(|field| field.len() == 4 || is_zero_padded(field));
    let date_count = texts().take(TYPE_SAMPLE_SIZE).filter(|text| is_date(text)).count();
    if !is_named && 2 * date_count >= texts().take(TYPE_SAMPLE_SIZE).count() {
        if texts().any(|text| has_date_field(&text)) || column.table.notation.day_first.is_some() {
            return Ok(false);
        }
        if texts().all(|text| is_date(&text)) {
            return Err(build_error(
                "a date",
                message![Flag::new("day-first"), ", ", Flag::new("month-first")],
            ));
        }
    }
    Ok(is_named
        || texts().any(|text| text.starts_with(['v', 'V']) || text.matches('.').count() > 1)
        || texts().filter(|text| !is_number(text)).all(|text| text.contains("rc") || text.contains("beta")))
}

/// The attribute of `column` with this `scale`, its format taken from `values`, and no background knowledge.
pub(super) fn build_attribute(column: RawColumnView, scale: Scale, values: &ParsedValues) -> Attribute {
    let mut attribute = Attribute::new(column.name, scale);
    let format = &mut attribute.format;
    format.blank_words = column.missing_tokens.to_vec();
    match values {
        ParsedValues::Numbers(_, mark) => {
            format.unit = column.find_unit().map(|(unit, _)| unit);
            format.decimal_comma = *mark == DecimalMark::Comma;
            let evidence = column.collect_version_evidence();
            format.fractions =
                if evidence.indicates_versions() { VersionEvidence::Decimal } else { evidence };
        }
        ParsedValues::Times(TimeKind::Date, dates, day_first) => {
            format.month_first = *day_first == Some(false);
            attribute.resolution = Some(infer_resolution(dates));
        }
        ParsedValues::Unparsed if attribute.scale == Scale::Text => infer_text_format(column, &mut attribute),
        ParsedValues::Times(..) | ParsedValues::Unparsed => {}
    }
    attribute
}

/// [`DateResolution::Day`] if all `dates` are at midnight.
pub(super) fn infer_resolution(dates: &[Option<i128>]) -> DateResolution {
    let are_days = dates.iter().flatten().all(|date| date % date::NANOSECONDS_PER_DAY == 0);
    if are_days { DateResolution::Day } else { DateResolution::Instant }
}

/// The attribute of a nominal column whose domain is exactly `values`. Those that differ only in case stay distinct.
pub(super) fn build_closed_attribute(name: &str, values: &[impl AsRef<str>]) -> Attribute {
    let table = RawTable::from_column(name, values.iter());
    let column = table.view_column(0);
    let is_pair = values.len() == 2 && column.iter_ordered_texts().count() == 2;
    let scale = if is_pair { infer_nominal_scale(column) } else { Scale::Text };
    let mut attribute = Attribute::new(name, scale);
    attribute.keep_distinct(column.iter_texts());
    let mut folded_values = std::collections::BTreeSet::new();
    let distinct_values =
        column.iter_texts().filter(|value| folded_values.insert(attribute.normalize_text(value)));
    attribute.declared = Some(distinct_values.map(|value| (*value).into()).collect());
    attribute
}
