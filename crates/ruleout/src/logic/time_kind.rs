//! The three temporal types, whose values are all nanosecond counts.

use super::{Scale, ValueKey, date, duration};

/// What a nanosecond count measures.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TimeKind {
    /// Since 1970-01-01 00:00 UTC.
    Date,
    /// Since midnight.
    TimeOfDay,
    /// Signed elapsed time.
    Duration,
}

impl TimeKind {
    /// The kind of the values of `scale`, if it is temporal.
    pub fn from_scale(scale: &Scale) -> Option<Self> {
        match scale {
            Scale::Date { .. } => Some(Self::Date),
            Scale::TimeOfDay => Some(Self::TimeOfDay),
            Scale::Duration => Some(Self::Duration),
            _ => None,
        }
    }

    /// The scale of a column of this kind. `day_first` applies only to dates.
    pub fn to_scale(self, day_first: bool) -> Scale {
        match self {
            Self::Date => Scale::Date { day_first },
            Self::TimeOfDay => Scale::TimeOfDay,
            Self::Duration => Scale::Duration,
        }
    }

    /// The noun phrase for error messages.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Date => "a date",
            Self::TimeOfDay => "a time of day",
            Self::Duration => "a duration",
        }
    }

    /// The nanoseconds of trimmed `text`. `day_first` applies only to dates.
    #[inline]
    pub fn parse(self, text: &str, day_first: bool) -> Option<i128> {
        match self {
            Self::Date => date::parse(text, day_first),
            Self::TimeOfDay => date::parse_time_of_day(text),
            Self::Duration => duration::parse(text),
        }
    }

    /// The canonical text, which [`Self::parse`] inverts. `None` if `nanoseconds` is out of range.
    pub fn format(self, nanoseconds: i128) -> Option<String> {
        match self {
            Self::Date => date::format_iso(nanoseconds),
            Self::TimeOfDay => date::format_time_of_day(nanoseconds),
            Self::Duration => Some(duration::format(nanoseconds)),
        }
    }

    /// The nearest value that has a text. An infinite date becomes 0001-01-01 or 9999-12-31.
    pub fn clamp(self, nanoseconds: i128) -> i128 {
        const DAY: i128 = date::NANOSECONDS_PER_DAY;
        const FIRST_DAY: i128 = -719_162 * DAY;
        const LAST_DAY: i128 = 2_932_896 * DAY;
        match self {
            Self::Date if nanoseconds >= LAST_DAY + DAY => LAST_DAY,
            Self::Date => nanoseconds.max(FIRST_DAY),
            Self::TimeOfDay => nanoseconds.clamp(0, DAY - 1),
            Self::Duration => nanoseconds,
        }
    }

    pub fn to_key(self, nanoseconds: i128) -> ValueKey {
        if self == Self::Date { ValueKey::Date(nanoseconds) } else { ValueKey::Duration(nanoseconds) }
    }
}
