//! pandas' `Period` extension type, which stores the ordinal of a period and is read as the period's start.

use arrow_schema::Field;
use jiff::civil::Date;

use crate::logic::date::NANOSECONDS_PER_DAY;

const MONTH_ANCHORS: [&str; 12] =
    ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"];
const WEEKDAY_ANCHORS: [&str; 7] = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"];

/// How an ordinal maps to a time. Period `n` starts `n * length + offset` units after the start of 1970.
#[derive(Clone, Copy)]
pub(super) enum Frequency {
    Months { length: i128, offset: i128 },
    Nanoseconds { length: i128, offset: i128 },
    BusinessDays,
}

impl Frequency {
    /// The frequency of `field`, if it is a `pandas.period`.
    pub fn from_field(field: &Field) -> Option<Self> {
        field.extension_type_name().filter(|name| *name == "pandas.period")?;
        let metadata: serde_json::Value = serde_json::from_str(field.extension_type_metadata()?).ok()?;
        // A multiple, as in `2M`, changes a period's length but not its ordinal.
        let frequency =
            metadata["freq"].as_str()?.trim_start_matches(|character: char| character.is_ascii_digit());
        let (unit, anchor) = frequency.split_once('-').unwrap_or((frequency, ""));
        // The anchor is the last month of the fiscal year, or the last day of the week.
        let find_anchor =
            |anchors: &[&str]| anchors.iter().position(|name| *name == anchor).map(|index| index as i128);
        let months = |length| Self::Months {
            length,
            offset: find_anchor(&MONTH_ANCHORS).map_or(0, |month| month - 11),
        };
        let nanoseconds = |length| Self::Nanoseconds { length, offset: 0 };
        Some(match unit {
            "Y" | "A" => months(12),
            "Q" => months(3),
            "M" => months(1),
            "W" => Self::Nanoseconds {
                length: 7 * NANOSECONDS_PER_DAY,
                offset: (find_anchor(&WEEKDAY_ANCHORS).unwrap_or(0) - 10) * NANOSECONDS_PER_DAY,
            },
            "B" => Self::BusinessDays,
            "D" => nanoseconds(NANOSECONDS_PER_DAY),
            "h" | "H" => nanoseconds(3_600_000_000_000),
            "min" | "T" => nanoseconds(60_000_000_000),
            "s" | "S" => nanoseconds(1_000_000_000),
            "ms" | "L" => nanoseconds(1_000_000),
            "us" | "U" => nanoseconds(1000),
            "ns" | "N" => nanoseconds(1),
            _ => return None,
        })
    }

    /// The start of the period `ordinal`, in nanoseconds since 1970.
    pub fn compute_start(self, ordinal: i128) -> i128 {
        match self {
            Self::Nanoseconds { length, offset } => ordinal * length + offset,
            // 1970 starts on a Thursday, three business days into its week.
            Self::BusinessDays => {
                ((ordinal + 3).div_euclid(5) * 7 + (ordinal + 3).rem_euclid(5) - 3) * NANOSECONDS_PER_DAY
            }
            Self::Months { length, offset } => {
                let months = ordinal * length + offset;
                let year = (1970 + months.div_euclid(12)).clamp(1, 9999) as i16;
                let start = Date::constant(year, months.rem_euclid(12) as i8 + 1, 1);
                start.duration_since(Date::constant(1970, 1, 1)).as_nanos()
            }
        }
    }
}
