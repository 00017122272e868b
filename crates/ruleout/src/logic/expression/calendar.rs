//! Parts of dates.

use jiff::SignedDuration;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::logic::date::NANOSECONDS_PER_DAY;
use crate::logic::{Attribute, QuotedName, Scale, Value, ValueKey};
use crate::{Error, Result};

/// The values of [`CalendarPart::Weekday`], in ISO 8601 order.
pub(crate) const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const WEEKDAY_NAMES: &str = "monday tuesday wednesday thursday friday saturday sunday";
const MONTH_NAMES: &str =
    "january february march april may june july august september october november december";

/// A part of a date.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CalendarPart {
    /// `Mon` to `Sun`, in that order.
    Weekday,
    /// 0 to 23.
    Hour,
    /// The day of the month, 1 to 31.
    Day,
    /// 1 to 12.
    Month,
    /// The year.
    Year,
}

impl CalendarPart {
    /// Every part.
    pub const ALL: [Self; 5] = [Self::Weekday, Self::Hour, Self::Day, Self::Month, Self::Year];

    /// The name of its function in formulas.
    pub fn get_name(self) -> &'static str {
        match self {
            Self::Weekday => "weekday",
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Month => "month",
            Self::Year => "year",
        }
    }

    pub(super) fn get_integer_range(self) -> Option<(i64, i64)> {
        match self {
            Self::Weekday => None,
            Self::Hour => Some((0, 23)),
            Self::Day => Some((1, 31)),
            Self::Month => Some((1, 12)),
            Self::Year => Some((-9999, 9999)),
        }
    }

    pub(super) fn check_operand(self, operand: &Attribute) -> Result<()> {
        match operand.scale {
            Scale::Date { .. } => Ok(()),
            Scale::TimeOfDay if self == Self::Hour => Ok(()),
            _ => Err(Error::input(format!(
                "{}() needs a column of dates, which {} is not",
                self.get_name(),
                QuotedName(&operand.name)
            ))),
        }
    }

    /// This part of the date `key`. Monday is 0.
    pub(crate) fn extract(self, key: &ValueKey) -> i16 {
        let (ValueKey::Date(timestamp) | ValueKey::Duration(timestamp)) = *key else { return 0 };
        let day_index = timestamp.div_euclid(NANOSECONDS_PER_DAY) as i64;
        let get_date =
            || Date::constant(1970, 1, 1).saturating_add(SignedDuration::from_hours(24 * day_index));
        match self {
            // 1970-01-01 is a Thursday.
            Self::Weekday => (day_index + 3).rem_euclid(7) as i16,
            Self::Hour => (timestamp.rem_euclid(NANOSECONDS_PER_DAY) / (NANOSECONDS_PER_DAY / 24)) as i16,
            Self::Day => get_date().day().into(),
            Self::Month => get_date().month().into(),
            Self::Year => get_date().year(),
        }
    }

    /// A result of [`Self::extract`] as a value of the derived column.
    pub(crate) fn to_value(self, number: i16) -> Value {
        if self == Self::Weekday { WEEKDAYS[number as usize].into() } else { f64::from(number).into() }
    }

    /// The value for the English name of a weekday or month, or for a prefix of at least three letters.
    pub(crate) fn parse_name(self, text: &str) -> Option<Value> {
        let (names, first_number) = match self {
            Self::Weekday => (WEEKDAY_NAMES, 0),
            Self::Month => (MONTH_NAMES, 1),
            _ => return None,
        };
        let prefix = Some(text.to_lowercase()).filter(|prefix| prefix.len() >= 3)?;
        let index = names.split(' ').position(|name| name.starts_with(&prefix))?;
        Some(self.to_value(first_number + index as i16))
    }
}
