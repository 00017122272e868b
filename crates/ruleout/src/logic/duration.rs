//! Parsing and formatting of durations, as signed nanoseconds. A day is 24 hours.

use std::fmt::Write;

use jiff::{Span, SpanRelativeTo};

use super::date::{NANOSECONDS_PER_DAY, NANOSECONDS_PER_SECOND, take_while};

const NANOSECONDS_PER_MINUTE: i128 = 60 * NANOSECONDS_PER_SECOND;
const NANOSECONDS_PER_HOUR: i128 = 60 * NANOSECONDS_PER_MINUTE;

/// The nanoseconds in `unit`. Months and years have no fixed length, so they are not units.
pub(crate) fn parse_unit(unit: &str) -> Option<i128> {
    // An upper-case letter is another unit, such as `W` or `S`.
    let unit = if unit.len() > 2 { unit.to_lowercase() } else { unit.to_owned() };
    Some(match unit.as_str() {
        "w" | "wk" | "week" | "weeks" => 7 * NANOSECONDS_PER_DAY,
        "d" | "day" | "days" => NANOSECONDS_PER_DAY,
        "h" | "hr" | "hrs" | "hour" | "hours" => NANOSECONDS_PER_HOUR,
        "min" | "mins" | "minute" | "minutes" => NANOSECONDS_PER_MINUTE,
        "s" | "sec" | "secs" | "second" | "seconds" => NANOSECONDS_PER_SECOND,
        "ms" | "millisecond" | "milliseconds" => 1_000_000,
        "us" | "µs" | "μs" | "microsecond" | "microseconds" => 1000,
        "ns" | "nanosecond" | "nanoseconds" => 1,
        _ => return None,
    })
}

/// Parses `3 days`, `1.5 h`, `1h 30m`, `36:00:00`, ISO 8601's `P3DT4H`, and pandas' `-1 days +23:00:00`.
pub(crate) fn parse(text: &str) -> Option<i128> {
    let (sign, mut rest) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    if rest.starts_with('P') {
        let span: Span = text.parse().ok()?;
        return Some(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_nanos());
    }
    let (mut total, mut previous_unit) = (0, None);
    loop {
        let clock = rest.trim_start_matches([',', ' ', '+', '-']);
        if let Some(nanoseconds) = parse_clock(clock) {
            // Python, pandas and PostgreSQL sign the days and the clock separately.
            return match (rest[..rest.len() - clock.len()].trim(), previous_unit) {
                ("", _) => Some(sign * (total + nanoseconds)),
                ("," | "+", Some(_)) => Some(sign * total + nanoseconds),
                ("-", Some(_)) => Some(sign * total - nanoseconds),
                _ => None,
            };
        }
        rest = rest.trim_start_matches([',', ' ']);
        let count = take_while(&mut rest, |byte| byte.is_ascii_digit() || *byte == b'.');
        rest = rest.trim_start();
        let unit = match take_while(&mut rest, |byte| byte.is_ascii_alphabetic() || !byte.is_ascii()) {
            // Alone, `5 m` could be metres.
            "m" if previous_unit.is_some() || !rest.is_empty() => NANOSECONDS_PER_MINUTE,
            unit => parse_unit(unit)?,
        };
        if previous_unit.replace(unit).is_some_and(|previous_unit| previous_unit <= unit) {
            return None;
        }
        total += multiply_decimal(count, unit)?;
        if rest.is_empty() {
            return Some(sign * total);
        }
    }
}

/// Parses `H:MM` or `H:MM:SS.fraction`, with any number of hours.
fn parse_clock(text: &str) -> Option<i128> {
    let (hours, rest) = text.split_once(':')?;
    let (minutes, seconds) = rest.split_once(':').unwrap_or((rest, "00"));
    let is_sexagesimal = |field: &str| {
        matches!(field.as_bytes(), [b'0'..=b'5', b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9', b'.', ..])
    };
    (is_sexagesimal(minutes) && is_sexagesimal(seconds)).then_some(())?;
    Some(
        multiply_decimal(hours, NANOSECONDS_PER_HOUR)?
            + multiply_decimal(minutes, NANOSECONDS_PER_MINUTE)?
            + multiply_decimal(seconds, NANOSECONDS_PER_SECOND)?,
    )
}

/// The unsigned decimal `count` times `unit`, without floating-point rounding.
fn multiply_decimal(count: &str, unit: i128) -> Option<i128> {
    const MAX_DIGIT_COUNT: usize = 22;
    let (integer, fraction) = count.split_once('.').unwrap_or((count, ""));
    let mut digits = integer.bytes().chain(fraction.bytes());
    (1..=MAX_DIGIT_COUNT).contains(&(integer.len() + fraction.len())).then_some(())?;
    let mantissa = digits
        .try_fold(0, |sum, digit| digit.is_ascii_digit().then(|| 10 * sum + i128::from(digit - b'0')))?;
    let divisor = 10_i128.pow(fraction.len() as u32);
    Some((mantissa * unit + divisor / 2) / divisor)
}

/// Formats the non-zero components, as in `1 day 2 h 30 min 1.5 s`. A minus sign applies to all of them.
pub(crate) fn format(nanoseconds: i128) -> String {
    let mut text = String::from(if nanoseconds < 0 { "-" } else { "" });
    let mut rest = nanoseconds.abs();
    let day_name = if rest / NANOSECONDS_PER_DAY == 1 { "day" } else { "days" };
    for (unit, name) in
        [(NANOSECONDS_PER_DAY, day_name), (NANOSECONDS_PER_HOUR, "h"), (NANOSECONDS_PER_MINUTE, "min")]
    {
        if rest >= unit {
            write!(text, "{} {name} ", rest / unit).expect("writing to a string cannot fail");
            rest %= unit;
        }
    }
    if rest == 0 && text.pop().is_some() {
        return text;
    }
    let seconds = format!("{}.{:09}", rest / NANOSECONDS_PER_SECOND, rest % NANOSECONDS_PER_SECOND);
    text + seconds.trim_end_matches('0').trim_end_matches('.') + " s"
}
