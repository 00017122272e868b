//! Comparisons and differences of two columns.

use std::cmp::Ordering;

use serde::{Deserialize, Serialize};

use super::fold_text;
use crate::logic::{Attribute, Predicate, QuotedName, Scale, TimeKind, Value, ValueKey};
use crate::{Error, Result};

/// A relational operator.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum ComparisonOperator {
    /// `=`
    #[serde(rename = "=")]
    Equal,
    /// `!=`
    #[serde(rename = "!=")]
    NotEqual,
    /// `<`
    #[serde(rename = "<")]
    Below,
    /// `<=`
    #[serde(rename = "<=")]
    AtMost,
    /// `>`
    #[serde(rename = ">")]
    Above,
    /// `>=`
    #[serde(rename = ">=")]
    AtLeast,
}

impl ComparisonOperator {
    /// Whether it holds of operands that compare as `ordering`.
    pub fn accepts(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::NotEqual => ordering.is_ne(),
            Self::Below => ordering.is_lt(),
            Self::AtMost => ordering.is_le(),
            Self::Above => ordering.is_gt(),
            Self::AtLeast => ordering.is_ge(),
        }
    }

    /// The operator that holds of the other non-missing operands.
    pub fn negate(self) -> Self {
        match self {
            Self::Equal => Self::NotEqual,
            Self::NotEqual => Self::Equal,
            Self::Below => Self::AtLeast,
            Self::AtMost => Self::Above,
            Self::Above => Self::AtMost,
            Self::AtLeast => Self::Below,
        }
    }

    /// The equivalent operator for swapped operands.
    pub fn reverse(self) -> Self {
        match self {
            Self::Equal | Self::NotEqual => self,
            Self::Below => Self::Above,
            Self::AtMost => Self::AtLeast,
            Self::Above => Self::Below,
            Self::AtLeast => Self::AtMost,
        }
    }

    /// Whether it is `=` or `!=`, which need no order.
    pub fn is_equality(self) -> bool {
        matches!(self, Self::Equal | Self::NotEqual)
    }

    /// The predicate that compares a column with `value`.
    pub fn to_predicate(self, value: Value) -> Predicate {
        match self {
            Self::Equal => Predicate::Equal(value),
            Self::NotEqual => Predicate::NotEqual(value),
            Self::Below => Predicate::Below(value),
            Self::AtMost => Predicate::AtMost(value),
            Self::Above => Predicate::Above(value),
            Self::AtLeast => Predicate::AtLeast(value),
        }
    }

    pub(super) fn get_symbol(self) -> &'static str {
        match self {
            Self::Equal => " = ",
            Self::NotEqual => " ≠ ",
            Self::Below => " < ",
            Self::AtMost => " ≤ ",
            Self::Above => " > ",
            Self::AtLeast => " ≥ ",
        }
    }
}

/// The unit of a difference of dates. A day is always 24 hours.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the names are the units")]
pub enum TimeUnit {
    Weeks,
    Days,
    Hours,
    Minutes,
    Seconds,
}

impl TimeUnit {
    /// Every unit, from the longest.
    pub const ALL: [Self; 5] = [Self::Weeks, Self::Days, Self::Hours, Self::Minutes, Self::Seconds];

    /// The length of the unit.
    pub fn to_seconds(self) -> u32 {
        match self {
            Self::Weeks => 604_800,
            Self::Days => 86_400,
            Self::Hours => 3_600,
            Self::Minutes => 60,
            Self::Seconds => 1,
        }
    }

    /// Its singular and plural keywords.
    pub(crate) fn get_keywords(self) -> [&'static str; 2] {
        match self {
            Self::Weeks => ["week", "weeks"],
            Self::Days => ["day", "days"],
            Self::Hours => ["hour", "hours"],
            Self::Minutes => ["minute", "minutes"],
            Self::Seconds => ["second", "seconds"],
        }
    }
}

/// How the values of two columns are compared with each other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum OperandType {
    /// By their keys, which are of one ordered type.
    Ordered,
    /// By truth value, so that `Y` equals `true`.
    Boolean,
    /// By trimmed text. Letter case matters only if it does in both columns, in the same way.
    Text { has_letter_case: bool },
}

impl OperandType {
    /// Fails if the columns cannot be compared.
    pub fn infer(left: &Attribute, right: &Attribute) -> Result<Self> {
        use Scale::{Date, Ranked, Text, YesNo};
        match (&left.scale, &right.scale) {
            (YesNo { .. }, YesNo { .. }) => Ok(Self::Boolean),
            (Ranked, Ranked) if left.declared == right.declared => Ok(Self::Ordered),
            (Text | YesNo { .. } | Ranked, Text | YesNo { .. } | Ranked) => {
                let [left_case, right_case] =
                    [left, right].map(|column| ["A", "AA"].map(|text| column.normalize_text(text) == text));
                Ok(Self::Text { has_letter_case: left_case[0] && left_case == right_case })
            }
            (Date { .. }, Date { .. }) => Ok(Self::Ordered),
            (left_scale, right_scale) if left_scale == right_scale => Ok(Self::Ordered),
            _ => Err(build_operand_error(left, right, "have different types, so they cannot be compared")),
        }
    }

    /// The key by which `factor * value`, of the column `attribute`, compares with the other operand.
    pub fn compute_key(self, attribute: &Attribute, value: &Value, factor: Option<f64>) -> Result<ValueKey> {
        Ok(match self {
            Self::Ordered => match (attribute.compute_key(value)?, factor) {
                (ValueKey::Number(number), Some(factor)) => ValueKey::Number(factor * number),
                (key, _) => key,
            },
            Self::Boolean => {
                let key = attribute.compute_key(value)?;
                let is_key_of =
                    |truth| Ok::<_, Error>(key == attribute.parse_key(attribute.format_boolean(truth)?)?);
                match (is_key_of(true)?, is_key_of(false)?) {
                    (false, false) => key,
                    (is_true, _) => ValueKey::Number(is_true.into()),
                }
            }
            Self::Text { has_letter_case: true } => ValueKey::Name(attribute.normalize_text(&value.text())),
            Self::Text { has_letter_case: false } => ValueKey::Name(fold_text(value.text().trim())),
        })
    }
}

/// `left - right` for two numbers, or for two dates, times or durations in `unit`. An overflow saturates.
pub(crate) fn subtract_keys(left: &ValueKey, right: &ValueKey, unit: Option<TimeUnit>) -> f64 {
    let unit_seconds = f64::from(unit.map_or(1, TimeUnit::to_seconds));
    match (left, right) {
        (ValueKey::Date(left), ValueKey::Date(right))
        | (ValueKey::Duration(left), ValueKey::Duration(right)) => {
            // Whole seconds convert exactly, which nanoseconds do not.
            let (seconds, nanoseconds) = ((left - right) / 1_000_000_000, (left - right) % 1_000_000_000);
            (seconds as i64 as f64 + nanoseconds as i64 as f64 / 1e9) / unit_seconds
        }
        (ValueKey::Number(left), ValueKey::Number(right)) => (left - right).clamp(f64::MIN, f64::MAX) + 0.0,
        _ => 0.0,
    }
}

pub(super) fn check_comparison(
    left: &Attribute,
    operator: ComparisonOperator,
    factor: Option<f64>,
    right: &Attribute,
) -> Result<()> {
    if OperandType::infer(left, right)? != OperandType::Ordered && !operator.is_equality() {
        return Err(build_operand_error(left, right, "have no common order").hint("use = or !="));
    }
    if factor.is_some() && right.scale != Scale::Number {
        return Err(build_operand_error(left, right, "are not numbers, so they cannot be multiplied"));
    }
    Ok(())
}

pub(super) fn check_difference(left: &Attribute, right: &Attribute, unit: Option<TimeUnit>) -> Result<()> {
    let get_time_kind = |attribute: &Attribute| TimeKind::from_scale(&attribute.scale);
    let is_numeric = left.scale == Scale::Number && right.scale == Scale::Number;
    let is_temporal = get_time_kind(left).is_some() && get_time_kind(left) == get_time_kind(right);
    match (is_numeric, is_temporal, unit) {
        (true, _, None) | (_, true, Some(_)) => Ok(()),
        (true, _, Some(_)) => {
            Err(build_operand_error(left, right, "are numbers, so their difference has no unit of time"))
        }
        (_, true, None) => {
            Err(build_operand_error(left, right, "are times, so their difference needs a unit")
                .hint("write weeks, days, hours, minutes or seconds after the number"))
        }
        _ => Err(build_operand_error(left, right, "cannot be subtracted")
            .hint("subtract two numbers, two dates, two times of day or two durations")),
    }
}

fn build_operand_error(left: &Attribute, right: &Attribute, cause: &str) -> Error {
    Error::input(format!("the columns {} and {} {cause}", QuotedName(&left.name), QuotedName(&right.name)))
}
