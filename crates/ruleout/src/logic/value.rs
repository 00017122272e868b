//! Values as they are printed, and the keys by which they are compared.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize, Serializer};

use super::version::Version;

/// A non-missing value: a number in a numeric column, else the text as it is in the file.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// Always finite.
    Number(f64),
    /// A name, date, time of day, duration or version.
    Text(String),
}

/// One row by column name, such as a witness or an experiment. `None` is a missing value.
pub type Row = indexmap::IndexMap<String, Option<Value>>;

impl Value {
    /// The value as unquoted text.
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        match self {
            Self::Text(text) => text.into(),
            Self::Number(number) if *number != 0.0 && !(1e-7..1e17).contains(&number.abs()) => {
                format!("{number:e}").into()
            }
            Self::Number(number) => (number + 0.0).to_string().into(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
                serializer.serialize_i64(*number as i64)
            }
            Self::Number(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }
}

impl From<f64> for Value {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// The normalised form by which values are compared. Two spellings of one value have equal keys.
#[derive(Debug, Clone, PartialEq, PartialOrd)]
pub(crate) enum ValueKey {
    /// A finite number, or a rank in a declared order.
    Number(f64),
    /// Nanoseconds since 1970.
    Date(i128),
    /// Nanoseconds of a duration, or since midnight for a time of day.
    Duration(i128),
    Version(Version),
    /// Trimmed and case-folded text.
    Name(String),
}

impl Eq for ValueKey {}

#[allow(clippy::derive_ord_xor_partial_ord, reason = "the derived order is total, as no key is NaN")]
impl Ord for ValueKey {
    fn cmp(&self, other: &Self) -> Ordering {
        self.partial_cmp(other).unwrap_or(Ordering::Equal)
    }
}

/// The keywords for the Boolean `value`.
pub(crate) fn get_boolean_keywords(value: bool) -> &'static [&'static str] {
    match value {
        true => &["yes", "y", "true", "t", "1", "+", "+1", "positive", "pos", "on"],
        false => &["no", "n", "false", "f", "0", "-", "-1", "negative", "neg", "off"],
    }
}

/// Parses `word` as a Boolean keyword, or as a spelling of the number 1 or 0 such as `1.0`.
pub(crate) fn parse_boolean(word: &str) -> Option<bool> {
    let is_keyword_for = |&value: &bool| {
        get_boolean_keywords(value).iter().any(|keyword| keyword.eq_ignore_ascii_case(word.trim()))
    };
    [true, false].into_iter().find(is_keyword_for).or_else(|| {
        match super::number::parse_float(word.trim())? {
            1.0 => Some(true),
            0.0 | -1.0 => Some(false),
            _ => None,
        }
    })
}
