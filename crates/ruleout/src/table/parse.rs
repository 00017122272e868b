//! Parses the dictionary of a raw column as numbers or dates, resolving the decimal mark and the date order.

use std::borrow::Cow;
use std::cmp::Ordering;

use rayon::prelude::*;

use super::column_view::RawColumnView;
use super::keywords::is_monetary_name;
use super::raw_column::{Dictionary, TextList};
use crate::logic::number::{self, DecimalMark};
use crate::logic::{ColumnFormat, QuotedName, Scale, TimeKind, VersionEvidence, duration};
use crate::{Error, Flag, Message, Result, message};

/// The result of parsing each dictionary entry as one type.
pub(super) struct ParsedEntries<T> {
    pub values: Vec<T>,
    /// The entries that are not missing and do not parse.
    pub invalid_entries: Vec<usize>,
}

/// The value of each dictionary entry, which inference passes to encoding so that it is parsed only once.
pub(super) enum ParsedValues {
    Unparsed,
    /// NaN is a missing value.
    Numbers(Vec<f64>, DecimalMark),
    /// Nanoseconds, and for dates whether the day precedes the month, if that is known.
    Times(TimeKind, Vec<Option<i128>>, Option<bool>),
}

impl RawColumnView<'_> {
    /// Parses every entry if `scale` is numeric or temporal. `format` resolves ambiguous entries.
    pub fn parse_values(&self, scale: &Scale, format: &ColumnFormat) -> Result<ParsedValues> {
        Ok(match scale {
            Scale::Number if let Some(numbers) = self.convert_to_numbers(format) => {
                ParsedValues::Numbers(numbers, DecimalMark::Point)
            }
            Scale::Number => {
                let (numbers, mark) = self.parse_numbers(format.decimal_comma)?;
                ParsedValues::Numbers(self.require_valid(numbers, "a number")?, mark)
            }
            &Scale::Date { day_first } => {
                let (dates, day_first) =
                    self.parse_dates((day_first || format.month_first).then_some(day_first))?;
                ParsedValues::Times(TimeKind::Date, self.require_valid(dates, "a date")?, day_first)
            }
            _ if let Some(kind) = TimeKind::from_scale(scale) => ParsedValues::Times(
                kind,
                self.require_valid(self.parse_times(kind, false), kind.describe())?,
                None,
            ),
            _ => ParsedValues::Unparsed,
        })
    }

    /// The entries as numbers, if all are durations and `format` has a unit of time, or all are `true` or `false`.
    pub fn convert_to_numbers(&self, format: &ColumnFormat) -> Option<Vec<f64>> {
        let unit_nanoseconds = format.unit.as_deref().and_then(duration::parse_unit);
        let convert_entry = |entry| match (self.get_ordered_text(entry), unit_nanoseconds) {
            (None, _) => Some(f64::NAN),
            // Text in the column's own unit is parsed as a number, so that it is not rounded to nanoseconds.
            (Some(text), Some(unit)) => match number::parse(&text, DecimalMark::Point) {
                Some((number, name)) if duration::parse_unit(name) == Some(unit) => Some(number),
                _ => Some(duration::parse(&text)? as f64 / unit as f64),
            },
            (Some(text), None) => text.to_ascii_lowercase().parse::<bool>().ok().map(f64::from),
        };
        // With a decimal comma, a point could group digits.
        (!format.decimal_comma || !self.is_textual()).then_some(())?;
        (0..self.entry_count()).map(convert_entry).collect()
    }

    /// Applies `parse` to each non-missing entry, in parallel.
    pub fn parse_entries<T: Send>(
        &self,
        parse: impl Fn(&str) -> Option<T> + Sync,
    ) -> ParsedEntries<Option<T>> {
        let entries = 0..self.entry_count();
        let parse_entry = |entry| parse(&self.get_ordered_text(entry)?);
        let values: Vec<_> = entries.clone().into_par_iter().with_min_len(1 << 12).map(parse_entry).collect();
        let is_invalid = |&entry: &usize| values[entry].is_none() && self.get_ordered_text(entry).is_some();
        ParsedEntries { invalid_entries: entries.filter(is_invalid).collect(), values }
    }

    /// The values, or the error for the first invalid entry. `expected_type` is a phrase such as "a number".
    pub fn require_valid<T>(&self, parsed: ParsedEntries<T>, expected_type: &str) -> Result<Vec<T>> {
        match parsed.invalid_entries.first() {
            None => Ok(parsed.values),
            Some(&entry) => Err(self.build_parse_error(entry, expected_type, Message::default())),
        }
    }

    /// The error for an `entry` that is not `expected_type`. Its hint ends with `hint_suffix`.
    pub fn build_parse_error(&self, entry: usize, expected_type: &str, hint_suffix: Message) -> Error {
        let text: String = self.get_text(entry).unwrap_or_default().chars().take(60).collect();
        let error =
            Error::input(format!("{text:?} in column {} is not {expected_type}", QuotedName(self.name)));
        let flag = Flag::new("blank").with_text(text);
        error.at(self.locate_entry(entry)).hint(message![
            "correct it, or add ",
            flag,
            " if it is a missing value",
            hint_suffix
        ])
    }

    /// Parses the entries as numbers, with NaN for the others, and returns their decimal mark.
    ///
    /// `had_decimal_comma` is the setting saved with the column's schema.
    pub fn parse_numbers(&self, had_decimal_comma: bool) -> Result<(ParsedEntries<f64>, DecimalMark)> {
        let texts = match &self.cells.dictionary {
            Dictionary::Texts(texts) => texts,
            Dictionary::Numbers(numbers) => return Ok((self.normalize_numbers(numbers), DecimalMark::Point)),
            Dictionary::Times(..) => {
                let ParsedEntries { invalid_entries, .. } = self.parse_entries(|_| None::<f64>);
                let values = vec![f64::NAN; self.entry_count()];
                return Ok((ParsedEntries { values, invalid_entries }, DecimalMark::Point));
            }
        };
        let notation = &self.table.notation;
        let (stated_mark, has_commas) = (notation.stated_decimal_mark, texts.contains_byte(b','));
        if has_commas && stated_mark.or(notation.detected_decimal_mark) == Some(DecimalMark::Comma) {
            let numbers = self.parse_numbers_with_mark(texts, DecimalMark::Comma);
            if numbers.invalid_entries.is_empty() {
                return Ok((numbers, DecimalMark::Comma));
            }
        }
        if let Some(mark) = stated_mark {
            return Ok((self.parse_numbers_with_mark(texts, mark), mark));
        }
        let with_point = self.parse_numbers_with_mark(texts, DecimalMark::Point);
        let point_failures = with_point.invalid_entries.len();
        let may_group_with_points = had_decimal_comma || notation.delimiter != b',' || point_failures > 0;
        let may_be_ambiguous = has_commas || may_group_with_points && texts.contains_byte(b'.');
        let all_parse_with_comma =
            || self.iter_ordered_texts().all(|text| number::parse(&text, DecimalMark::Comma).is_some());
        if !may_be_ambiguous || point_failures == 0 && !all_parse_with_comma() {
            return Ok((with_point, DecimalMark::Point));
        }
        let with_comma = self.parse_numbers_with_mark(texts, DecimalMark::Comma);
        let comma_failures = with_comma.invalid_entries.len();
        let is_ambiguous = |&entry: &usize| (with_point.values[entry] - with_comma.values[entry]).abs() > 0.0;
        let mark = match (0..texts.len()).find(is_ambiguous).filter(|_| point_failures + comma_failures == 0)
        {
            None if comma_failures < point_failures => DecimalMark::Comma,
            None => DecimalMark::Point,
            Some(entry) => self.resolve_decimal_mark(has_commas, had_decimal_comma).ok_or_else(|| {
                let (text, name) = (texts.get(entry).trim(), QuotedName(self.name));
                let (point_value, comma_value) = (with_point.values[entry], with_comma.values[entry]);
                let [point, comma] = [".", ","].map(|mark| Flag::new("decimal").with_text(mark));
                Error::input(format!("{text:?} in column {name} could be {point_value} or {comma_value}"))
                    .at(self.locate_entry(entry))
                    .hint(message!["name the decimal mark: ", point, " or ", comma])
            })?,
        };
        Ok((if mark == DecimalMark::Point { with_point } else { with_comma }, mark))
    }

    /// The decimal mark of a column that parses with both marks, from the other columns or the delimiter.
    fn resolve_decimal_mark(&self, has_commas: bool, had_decimal_comma: bool) -> Option<DecimalMark> {
        let notation = &self.table.notation;
        notation.detected_decimal_mark.or(match notation.delimiter {
            b',' if had_decimal_comma && self.table.names.len() > 1 => None,
            _ if had_decimal_comma => Some(DecimalMark::Comma),
            b',' => Some(DecimalMark::Point),
            b';' => None,
            _ => (!has_commas).then_some(DecimalMark::Point),
        })
    }

    /// The `numbers` of a typed source. A missing token becomes NaN, and an infinity the nearest finite number.
    fn normalize_numbers(&self, numbers: &[f64]) -> ParsedEntries<f64> {
        let missing_numbers: Vec<f64> = self.missing_tokens.iter().filter_map(number::parse_float).collect();
        let normalize_number = |(entry, number): (usize, &f64)| {
            let is_missing =
                missing_numbers.contains(number) || number.is_infinite() && self.get_text(entry).is_none();
            if is_missing { f64::NAN } else { number.clamp(f64::MIN, f64::MAX) }
        };
        ParsedEntries {
            values: numbers.iter().enumerate().map(normalize_number).collect(),
            invalid_entries: Vec::new(),
        }
    }

    fn parse_numbers_with_mark(&self, texts: &TextList, mark: DecimalMark) -> ParsedEntries<f64> {
        let (mut invalid_entries, mut column_unit) = (Vec::new(), None);
        let has_missing_tokens = !self.missing_tokens.is_empty();
        let parse_entry = |entry: usize| match number::parse(texts.get(entry), mark) {
            _ if has_missing_tokens && self.get_text(entry).is_none() => f64::NAN,
            Some((0.0, _)) => 0.0,
            // Mixed units, such as 5 kg and 5 g, or 50% and 0.5, are not comparable.
            Some((number, unit)) if number::unify_units(&mut column_unit, unit) => number,
            _ => {
                invalid_entries.extend(self.get_ordered_text(entry).map(|_| entry));
                f64::NAN
            }
        };
        ParsedEntries { values: (0..texts.len()).map(parse_entry).collect(), invalid_entries }
    }

    /// The evidence on whether values such as 3.10 are decimals or versions.
    pub fn collect_version_evidence(&self) -> VersionEvidence {
        match &self.cells.dictionary {
            _ if is_monetary_name(self.name) => VersionEvidence::Decimal,
            Dictionary::Times(..) => VersionEvidence::default(),
            Dictionary::Texts(texts) if !texts.contains_byte(b'.') => VersionEvidence::default(),
            Dictionary::Texts(_) => VersionEvidence::from_texts(self.iter_ordered_texts()),
            Dictionary::Numbers(numbers) => {
                let non_integers =
                    (0..numbers.len()).filter(|&entry| numbers[entry] != numbers[entry] as i64 as f64);
                VersionEvidence::from_texts(non_integers.filter_map(|entry| self.get_text(entry)))
            }
        }
    }

    /// The first unit among the first 64 entries, and the entry that has it.
    pub fn find_unit(&self) -> Option<(String, usize)> {
        (0..self.entry_count().min(64)).filter(|_| self.is_textual()).find_map(|entry| {
            let text = self.get_ordered_text(entry)?;
            let (_, unit) = number::parse(&text, DecimalMark::Point)
                .or_else(|| number::parse(&text, DecimalMark::Comma))?;
            (!unit.is_empty()).then(|| (unit.to_owned(), entry))
        })
    }

    /// The nanoseconds of each entry. Those of a typed source are not parsed again.
    pub fn parse_times(&self, kind: TimeKind, day_first: bool) -> ParsedEntries<Option<i128>> {
        match &self.cells.dictionary {
            Dictionary::Times(source_kind, times)
                if *source_kind == kind && self.missing_tokens.is_empty() =>
            {
                ParsedEntries { values: times.clone(), invalid_entries: Vec::new() }
            }
            _ => self.parse_entries(|text| kind.parse(text, day_first)),
        }
    }

    /// Parses the entries as dates, and returns whether the day precedes the month, if that is known.
    ///
    /// `saved_day_first` decides for a column that parses equally well in both orders.
    pub fn parse_dates(
        &self,
        saved_day_first: Option<bool>,
    ) -> Result<(ParsedEntries<Option<i128>>, Option<bool>)> {
        let parse_with_order = |day_first: bool| self.parse_times(TimeKind::Date, day_first);
        let stated_day_first = self.table.notation.day_first;
        let day_first = stated_day_first.or(saved_day_first).unwrap_or(false);
        let dates = parse_with_order(day_first);
        let starts_with_year = |text: Cow<str>| text.bytes().take(4).all(|byte| byte.is_ascii_digit());
        if stated_day_first.is_some() || !self.is_textual() || self.iter_ordered_texts().all(starts_with_year)
        {
            return Ok((dates, stated_day_first.or(saved_day_first)));
        }
        let swapped = parse_with_order(!day_first);
        let ambiguous_entry =
            (0..dates.values.len()).find(|&entry| dates.values[entry] != swapped.values[entry]);
        match (dates.invalid_entries.len().cmp(&swapped.invalid_entries.len()), ambiguous_entry) {
            (Ordering::Less, _) => Ok((dates, Some(day_first))),
            (Ordering::Greater, _) => Ok((swapped, Some(!day_first))),
            (Ordering::Equal, Some(entry)) if saved_day_first.is_none() => {
                let (text, name) = (self.get_text(entry).unwrap_or_default(), QuotedName(self.name));
                Err(Error::input(format!("{text:?} in column {name} could have the day or the month first"))
                    .at(self.locate_entry(entry))
                    .hint(message!["add ", Flag::new("day-first"), " or ", Flag::new("month-first")]))
            }
            (Ordering::Equal, _) => Ok((dates, saved_day_first)),
        }
    }
}
