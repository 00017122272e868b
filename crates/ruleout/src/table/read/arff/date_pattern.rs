//! The `SimpleDateFormat` patterns of ARFF's date attributes.

use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

use crate::{Error, Result};

/// `SimpleDateFormat` places a two-digit year at most this many years in the future.
const MAX_FUTURE_YEARS: i16 = 20;

/// A pattern such as `yy/MM/dd HH:mm`, translated to `strptime` directives.
pub(super) struct DatePattern {
    pub source: String,
    directives: String,
    /// If years have two digits, the latest that they can stand for.
    max_year: Option<i16>,
}

impl DatePattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let (mut directives, mut max_year, mut is_quoted) = (String::new(), None, false);
        let characters: Vec<char> = pattern.chars().collect();
        for run in characters.chunk_by(char::eq) {
            if run[0] == '\'' {
                // Two apostrophes stand for one.
                directives.extend(&run[..run.len() / 2]);
                is_quoted ^= run.len() % 2 == 1;
                continue;
            }
            if is_quoted || !run[0].is_ascii_alphabetic() {
                directives += &String::from_iter(run).replace('%', "%%");
                continue;
            }
            directives += match (run[0], run.len()) {
                ('y', 2) => {
                    let now = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now());
                    max_year = Some(now.year() + MAX_FUTURE_YEARS);
                    "%y"
                }
                ('y', _) => "%Y",
                ('M', ..3) => "%m",
                ('M', 3) => "%b",
                ('M', _) => "%B",
                ('d', _) => "%d",
                ('D', _) => "%j",
                ('E', ..4) => "%a",
                ('E', _) => "%A",
                ('H', _) => "%H",
                ('h', _) => "%I",
                ('a', _) => "%p",
                ('m', _) => "%M",
                ('s', _) => "%S",
                ('S', _) => "%f",
                ('X', 3) => "%:z",
                ('X' | 'Z', _) => "%z",
                (letter, _) => {
                    return Err(Error::input(format!(
                        "{letter:?} in the date pattern {pattern:?} is not supported"
                    )));
                }
            };
        }
        Ok(Self { source: pattern.to_owned(), directives, max_year })
    }

    /// Nanoseconds since 1970. A field that the pattern omits is that of 1970-01-01 00:00 UTC.
    pub fn parse_date(&self, text: &str) -> Option<i128> {
        let utc_offset = if self.directives.ends_with("%:z") { "+00:00" } else { "+0000" };
        let text = match text.strip_suffix('Z').filter(|_| self.directives.ends_with('z')) {
            Some(local_time) => format!("{local_time}{utc_offset}"),
            None => text.to_owned(),
        };
        let fields = BrokenDownTime::parse(&self.directives, text).ok()?;
        let year = fields.year().unwrap_or(1970);
        let year = self.max_year.map_or(year, |max_year| max_year - (max_year - year).rem_euclid(100));
        let mut date = Date::new(year, fields.month().unwrap_or(1), fields.day().unwrap_or(1)).ok()?;
        if let Some(day_of_year) = fields.day_of_year() {
            date = date.with().day_of_year(day_of_year).build().ok()?;
        }
        let datetime = date.to_datetime(fields.to_time().ok()?);
        let offset = fields.offset().map_or(0, |offset| i128::from(offset.seconds()) * 1_000_000_000);
        Some(datetime.duration_since(Date::constant(1970, 1, 1).into()).as_nanos() - offset)
    }
}
