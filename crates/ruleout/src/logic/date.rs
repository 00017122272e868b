//! Parsing and formatting of dates, as nanoseconds since the Unix epoch.

use jiff::civil::{Date, Time};
use jiff::fmt::temporal::DateTimePrinter;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
pub(crate) const NANOSECONDS_PER_SECOND: i128 = 1_000_000_000;
pub(crate) const NANOSECONDS_PER_DAY: i128 = 86_400 * NANOSECONDS_PER_SECOND;

/// Nanoseconds since 1970. `day_first` disambiguates forms such as 01/02/2024. A time with no offset is UTC.
pub(crate) fn parse(text: &str, day_first: bool) -> Option<i128> {
    let mut rest = text;
    let date = match take_fixed_width_fields::<4>(&mut rest, b'-') {
        Some((year, month, day)) => Date::new(year, month, day).ok()?,
        None => take_calendar_date(&mut rest, day_first)?,
    };
    let midnight = date.duration_since(Date::constant(1970, 1, 1)).as_nanos();
    if rest.is_empty() {
        return Some(midnight);
    }
    rest = rest.strip_prefix(['T', 't', ' ', ','])?.trim_start();
    Some(midnight + take_time_of_day(&mut rest)? - parse_utc_offset(rest.trim_start())?)
}

/// Nanoseconds since midnight, of text such as `09:30`, `9:30:15.25` or `9:30 pm`.
pub(crate) fn parse_time_of_day(mut text: &str) -> Option<i128> {
    take_time_of_day(&mut text).filter(|_| text.is_empty())
}

/// Whether the text of a date includes a time of day.
pub(crate) fn has_time_of_day(text: &str) -> bool {
    text.contains(':')
}

/// Fast path: consumes 2024-01-31 or 12:30:00, whose first field has `WIDTH` digits.
#[inline(always)]
fn take_fixed_width_fields<const WIDTH: usize>(rest: &mut &str, separator: u8) -> Option<(i16, i8, i8)> {
    let parse_digits = |digits: &[u8]| {
        digits
            .iter()
            .try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| 10 * sum + i16::from(digit - b'0')))
    };
    let (first, [separator1, tens2, ones2, separator2, tens3, ones3, after @ ..]) =
        rest.as_bytes().split_first_chunk::<WIDTH>()?
    else {
        return None;
    };
    if [*separator1, *separator2] != [separator; 2] || !matches!(after, [] | [b' ' | b'T' | b'Z' | b'+', ..])
    {
        return None;
    }
    let fields = (
        parse_digits(first)?,
        parse_digits(&[*tens2, *ones2])? as i8,
        parse_digits(&[*tens3, *ones3])? as i8,
    );
    *rest = &rest[WIDTH + 6..];
    Some(fields)
}

pub(super) fn take_while<'a>(rest: &mut &'a str, predicate: impl Fn(&u8) -> bool) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(rest.bytes().take_while(predicate).count());
    taken
}

fn take_calendar_date(rest: &mut &str, day_first: bool) -> Option<Date> {
    let take_field = |rest: &mut _| match take_while(rest, u8::is_ascii_digit) {
        "" => take_while(rest, u8::is_ascii_alphabetic),
        digits => digits,
    };
    let take_separator = |rest: &mut _| take_while(rest, |byte| b"-/., ".contains(byte));
    let (first, first_separator, second, second_separator, third) =
        (take_field(rest), take_separator(rest), take_field(rest), take_separator(rest), take_field(rest));
    let parse_two_digits = |text: &str| text.parse::<i8>().ok().filter(|_| text.len() <= 2);
    let parse_month_name = |text: &str| {
        let has_prefix =
            |month: &&str| month.get(..text.len()).is_some_and(|start| start.eq_ignore_ascii_case(text));
        (text.len() >= 3).then(|| MONTHS.iter().position(has_prefix)).flatten().map(|month| month as i8 + 1)
    };
    let has_uniform_separators =
        first_separator == second_separator && matches!(first_separator, "-" | "/" | ".");
    // With a short year, 1-2-24 would be a code.
    let ends_with_year = third.len() == 4 || first_separator != "-" || first.len() == 2 && second.len() == 2;
    let (year, month, day) = match (parse_month_name(first), parse_month_name(second)) {
        (None, None)
            if first.len() == 4
                && first_separator == "-"
                && second.len() == 2
                && second_separator.is_empty() =>
        {
            (first, parse_two_digits(second)?, 1)
        }
        (None, None) if first.len() == 4 && has_uniform_separators => {
            (first, parse_two_digits(second)?, parse_two_digits(third)?)
        }
        (None, None) if has_uniform_separators && ends_with_year && day_first => {
            (third, parse_two_digits(second)?, parse_two_digits(first)?)
        }
        (None, None) if has_uniform_separators && ends_with_year => {
            (third, parse_two_digits(first)?, parse_two_digits(second)?)
        }
        (None, Some(month)) if first.len() == 4 => (first, month, parse_two_digits(third)?),
        (None, Some(month)) => (third, month, parse_two_digits(first)?),
        (Some(month), None) if second.len() == 4 && third.is_empty() => (second, month, 1),
        (Some(month), None) => (third, month, parse_two_digits(second)?),
        _ => return None,
    };
    let year = match (year.len(), year.parse().ok()?) {
        (4, year) => year,
        // The POSIX pivot for a two-digit year.
        (2, year) => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    Date::new(year, month, day).ok()
}

fn take_time_of_day(rest: &mut &str) -> Option<i128> {
    let mut time = match take_fixed_width_fields::<2>(rest, b':') {
        // A leap second maps to second 59, as in jiff's parser below.
        Some((hour, minute, second)) => {
            Time::new(hour as i8, minute, second - i8::from(second == 60), 0).ok()?
        }
        None => {
            let clock = take_while(rest, |byte| byte.is_ascii_digit() || b":.,".contains(byte));
            if clock.find(':')? == 1 { format!("0{clock}").parse() } else { clock.parse() }.ok()?
        }
    };
    let suffix = rest.trim_start();
    if let Some(meridiem) = ["am", "pm"]
        .iter()
        .position(|meridiem| suffix.get(..2).is_some_and(|word| word.eq_ignore_ascii_case(meridiem)))
    {
        time = time.with().hour(time.hour() % 12 + 12 * meridiem as i8).build().ok()?;
        *rest = &suffix[2..];
    }
    Some(time.duration_since(Time::midnight()).as_nanos())
}

fn parse_utc_offset(text: &str) -> Option<i128> {
    if matches!(text, "" | "Z" | "z" | "UTC" | "GMT") {
        return Some(0);
    }
    let mut rest = text.strip_prefix(['+', '-'])?;
    let digits = take_while(&mut rest, |byte| byte.is_ascii_digit() || *byte == b':').replace(':', "");
    let minutes: i128 = match (digits.len(), digits.parse::<i128>().ok()?) {
        (2, hours) if rest.is_empty() => 60 * hours,
        (4, hours_and_minutes) if rest.is_empty() => hours_and_minutes / 100 * 60 + hours_and_minutes % 100,
        _ => return None,
    };
    Some(if text.starts_with('-') { -60 } else { 60 } * minutes * NANOSECONDS_PER_SECOND)
}

/// Formats a result of [`parse`] as ISO 8601, omitting the time at midnight.
pub(crate) fn format_iso(nanoseconds: i128) -> Option<String> {
    let since_epoch = jiff::SignedDuration::try_from_nanos_i128(nanoseconds)?;
    let datetime = Date::constant(1970, 1, 1).to_datetime(Time::midnight()).checked_add(since_epoch).ok()?;
    let (printer, mut text) = (DateTimePrinter::new().separator(b' '), String::with_capacity(32));
    match datetime.time() == Time::midnight() {
        true => printer.print_date(&datetime.date(), &mut text),
        false => printer.print_datetime(&datetime, &mut text),
    }
    .ok()?;
    Some(text)
}

/// As [`format_iso`], but includes the time at midnight too, so that the text is an instant and not a whole day.
pub(crate) fn format_instant(nanoseconds: i128) -> Option<String> {
    format_iso(nanoseconds).map(|text| if has_time_of_day(&text) { text } else { text + " 00:00:00" })
}

/// Formats a result of [`parse_time_of_day`] as ISO 8601.
pub(crate) fn format_time_of_day(nanoseconds: i128) -> Option<String> {
    let since_midnight = jiff::SignedDuration::try_from_nanos_i128(nanoseconds)?;
    Some(Time::midnight().checked_add(since_midnight).ok()?.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_common_formats() {
        for (text, iso) in [
            ("2024-01-31", "2024-01-31"),
            ("2024/1/31", "2024-01-31"),
            ("31.01.2024", "2024-01-31"),
            ("15.03.24", "2024-03-15"),
            ("01/02/24", "2024-02-01"),
            ("31 Jan 2024", "2024-01-31"),
            ("31-JAN-99", "1999-01-31"),
            ("September 3, 2024 1:05 PM", "2024-09-03 13:05:00"),
            ("2016-12-31 23:59:60", "2016-12-31 23:59:59"),
            ("2024-01-31 01:02:03 PM", "2024-01-31 13:02:03"),
            ("2024-03", "2024-03-01"),
            ("2024-01-31 12:30 am", "2024-01-31 00:30:00"),
            ("2024-01-31T05:30:00.25+05:30", "2024-01-31 00:00:00.25"),
            ("1969-12-31T23:00:00-0200", "1970-01-01 01:00:00"),
        ] {
            assert_eq!(parse(text, true).and_then(format_iso).as_deref(), Some(iso), "{text}");
        }
        assert_eq!(parse("01/02/1970", false), Some(86_400 * NANOSECONDS_PER_SECOND));
    }

    #[test]
    fn rejects_other_text() {
        for text in [
            "",
            "2024",
            "20240131",
            "2023-02-29",
            "1-2-24",
            "10-30",
            "May",
            "2024-01-31x",
            "2024-01-31 25:00",
        ] {
            assert_eq!(parse(text, true), None, "{text}");
        }
    }
}
