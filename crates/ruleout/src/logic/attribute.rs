//! The schema: column types and background knowledge.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use super::version::Version;
use super::{ColumnFormat, Definition, Expression, TimeKind, Value, ValueKey, date};
use crate::error::find_similar_name;
use crate::{Error, Result};

/// The data type of a column, which determines how its values compare.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    /// Nominal values, compared only for equality.
    Text,
    /// Boolean values.
    YesNo {
        /// The text for true.
        yes: String,
        /// The text for false.
        no: String,
    },
    /// Ordinal values, in the order of [`Attribute::declared`].
    Ranked,
    /// Real numbers.
    Number,
    /// Dates, with or without a time.
    Date {
        /// Whether 01/02/2024 is in February.
        day_first: bool,
    },
    /// Version numbers.
    Version,
    /// Times of day without a date, such as `09:30`.
    TimeOfDay,
    /// Signed elapsed times, such as `3 days` or `1 h 30 min`.
    Duration,
}

/// Whether a [`Scale::Date`] column holds calendar dates or timestamps.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DateResolution {
    /// Every value is at midnight UTC, and is printed without a time.
    Day,
    /// Every value is printed with a time.
    Instant,
}

/// A node of a column's value hierarchy (taxonomy). Two kinds are nested or disjoint.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Kind {
    /// The name that follows `is`.
    pub name: String,
    /// Every value of this kind, those of nested kinds included.
    pub members: Vec<Value>,
}

/// A column's name, type and background knowledge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Attribute {
    /// The column's name.
    pub name: String,
    /// The data type.
    pub scale: Scale,
    /// For a date column, its resolution. With one, a date without a time in a condition is that whole day in UTC.
    /// Without one, as in a model saved by release 0.1, it is the midnight that starts the day.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<DateResolution>,
    /// Whether one-letter values are case-sensitive.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub letter_case: bool,
    /// Whether all values are case-sensitive.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub case_sensitive: bool,
    /// Whether the data has a missing value in this column.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_blanks: bool,
    #[serde(flatten)]
    pub(crate) format: ColumnFormat,
    /// The declared domain, if the column is closed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub declared: Option<Vec<Value>>,
    /// The minimum and maximum, inclusive, if the column is declared as an integer range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<(i64, i64)>,
    /// Its kinds, each after the kinds nested in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<Kind>,
    /// For a derived column, the expression over earlier columns that computes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub defined_as: Option<Expression>,
}

impl Attribute {
    /// A column with no background knowledge.
    pub fn new(name: impl Into<String>, scale: Scale) -> Self {
        Self {
            name: name.into(),
            resolution: matches!(scale, Scale::Date { .. }).then_some(DateResolution::Instant),
            scale,
            letter_case: false,
            case_sensitive: false,
            has_blanks: false,
            format: ColumnFormat::default(),
            declared: None,
            range: None,
            kinds: Vec::new(),
            defined_as: None,
        }
    }

    /// Whether `<` and `>` apply.
    pub fn is_ordered(&self) -> bool {
        !matches!(self.scale, Scale::Text | Scale::YesNo { .. })
    }

    /// Whether its values are all declared.
    pub fn is_closed(&self) -> bool {
        self.declared.is_some() || self.range.is_some()
    }

    /// Whether a possible row can have a missing value here. A closed column can only if the data has one.
    pub(crate) fn is_nullable(&self) -> bool {
        self.has_blanks || self.defined_as.as_ref().map_or(!self.is_closed(), Expression::is_nullable)
    }

    /// The kind with this name.
    pub fn find_kind(&self, name: &str) -> Result<&Kind> {
        let category = format!("kind of {}", self.name);
        find_by_name(&self.kinds, name, |kind| &kind.name, &category).map(|index| &self.kinds[index])
    }

    /// The error for a `cell` that is outside the declared domain.
    pub(crate) fn build_undeclared_value_error(&self, cell: &str) -> Error {
        let declared: Vec<_> = self.declared.iter().flatten().map(Value::text).collect();
        let domain = match self.range {
            Some((min, max)) => format!("an integer from {min} to {max}, as declared"),
            None => "one of its declared values".to_owned(),
        };
        let hint =
            match find_similar_name(cell, declared.iter().map(|value| &**value)).filter(|_| cell.len() > 2) {
                Some(suggestion) => format!("did you mean {suggestion:?}? If not, declare it"),
                None => "correct the cell, or the declaration".to_owned(),
            };
        Error::input(format!("{:?} is {cell:?}, which is not {domain}", self.name)).hint(hint)
    }

    /// Whether letter case matters in the trimmed value `text`.
    #[inline]
    pub(crate) fn is_case_sensitive(&self, text: &str) -> bool {
        self.case_sensitive || self.letter_case && text.chars().nth(1).is_none()
    }

    /// Makes the column as case-sensitive as is needed to tell the declared `values` apart.
    pub(crate) fn keep_distinct(&mut self, values: impl Iterator<Item = impl AsRef<str>>) {
        let mut spellings = BTreeMap::new();
        for value in values {
            let value: String = value.as_ref().trim().nfc().collect();
            if *spellings.entry(value.to_lowercase()).or_insert_with(|| value.clone()) != value {
                let is_letter = value.chars().nth(1).is_none();
                *(if is_letter { &mut self.letter_case } else { &mut self.case_sensitive }) = true;
            }
        }
    }

    /// `text` trimmed, case-folded as this column requires, and in Unicode normal form C.
    pub(crate) fn normalize_text(&self, text: &str) -> String {
        let text = text.trim();
        let folded = if self.is_case_sensitive(text) { text.to_owned() } else { text.to_lowercase() };
        // An accented letter may be precomposed or use a combining mark.
        if folded.is_ascii() { folded } else { folded.nfc().collect() }
    }

    /// The comparison key of `value`. Fails if `value` is not of this column's type.
    pub(crate) fn compute_key(&self, value: &Value) -> Result<ValueKey> {
        match value {
            Value::Number(number) if self.scale == Scale::Number && number.is_finite() => {
                Ok(ValueKey::Number(*number))
            }
            _ => self.parse_key(&value.text()),
        }
    }

    /// If `value` stands for a whole day in a condition, the exclusive end of that day in nanoseconds since 1970.
    pub(crate) fn find_day_end(&self, value: &Value) -> Option<i128> {
        let (Scale::Date { day_first }, Some(_)) = (&self.scale, self.resolution) else { return None };
        let text = Some(value.text()).filter(|text| !date::has_time_of_day(text))?;
        Some(date::parse(text.trim(), *day_first)? + date::NANOSECONDS_PER_DAY)
    }

    /// As [`Self::compute_key`], for unparsed text.
    pub(crate) fn parse_key(&self, text: &str) -> Result<ValueKey> {
        let parse_time = |kind: TimeKind, day_first| {
            (kind.parse(text.trim(), day_first).map(|nanoseconds| kind.to_key(nanoseconds)), kind.describe())
        };
        let (key, expected) = match &self.scale {
            Scale::Text | Scale::YesNo { .. } => return Ok(ValueKey::Name(self.normalize_text(text))),
            Scale::Number => (
                text.trim().parse().ok().filter(|number: &f64| number.is_finite()).map(ValueKey::Number),
                "a number",
            ),
            Scale::Date { day_first } => parse_time(TimeKind::Date, *day_first),
            Scale::TimeOfDay => parse_time(TimeKind::TimeOfDay, false),
            Scale::Duration => parse_time(TimeKind::Duration, false),
            Scale::Version => (Version::parse(text.trim()).map(ValueKey::Version), "a version"),
            Scale::Ranked => {
                let (folded, declared) =
                    (self.normalize_text(text), || self.declared.iter().flatten().map(Value::text));
                // Most values match the declaration exactly, which avoids folding each declared value.
                let rank = declared().position(|value| value == text);
                let rank =
                    rank.or_else(|| declared().position(|value| self.normalize_text(&value) == folded));
                (rank.map(|rank| ValueKey::Number(rank as f64)), "in its declared order")
            }
        };
        key.ok_or_else(|| {
            Error::input(format!("{text:?} cannot be a value of {:?}: it is not {expected}", self.name))
        })
    }
}

/// The columns that rules may use.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    /// The input columns in file order, then the derived columns.
    pub columns: Vec<Attribute>,
    /// The rows that cannot occur.
    #[serde(default, skip_serializing_if = "Definition::is_false")]
    pub impossible: Definition,
}

impl Schema {
    /// The index of the column called `name`.
    pub fn find_column(&self, name: &str) -> Result<usize> {
        find_by_name(&self.columns, name, |column| &column.name, "column")
    }

    /// The column with this name.
    pub fn attribute(&self, name: &str) -> Result<&Attribute> {
        self.find_column(name).map(|index| &self.columns[index])
    }
}

/// The index of the item called `name`, or else of the only case-insensitive match. `category` is the noun
/// for the error message.
pub(crate) fn find_by_name<T>(
    items: &[T],
    name: &str,
    get_name: impl Fn(&T) -> &str,
    category: &str,
) -> Result<usize> {
    if let Some(index) = items.iter().position(|item| get_name(item) == name) {
        return Ok(index);
    }
    let folded = name.trim().to_lowercase();
    let mut matches = (0..items.len()).filter(|&index| get_name(&items[index]).to_lowercase() == folded);
    match (matches.next(), matches.next()) {
        (Some(index), None) => Ok(index),
        _ => Err(Error::unknown(category, name, items.iter().map(get_name))),
    }
}
