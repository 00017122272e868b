//! Parsing of numbers with digit grouping, either decimal mark, and units.

use serde::{Deserialize, Serialize};

use super::Value;

/// From this magnitude up, distinct integers can convert to the same `f64`.
pub(crate) const MIN_INEXACT_INTEGER: f64 = (1u64 << 53) as f64;

/// The decimal separator. The other character may group thousands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

/// A fixed-point format, so that a code such as `02` is recognised when a later table writes `2` or `2.0`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct NumberSpelling {
    /// The length to which a number is padded with zeros.
    pub width: u8,
    /// The minimum number of decimals.
    pub precision: u8,
}

impl NumberSpelling {
    /// `text` in this spelling, if it is a number that an `f64` holds exactly.
    pub fn respell(self, text: &str) -> Option<String> {
        let number = parse_float(text).filter(|number| number.abs() < MIN_INEXACT_INTEGER)?;
        let fixed = format!(
            "{number:0width$.precision$}",
            width = self.width.into(),
            precision = self.precision.into()
        );
        Some(if parse_float(&fixed) == Some(number) { fixed } else { Value::Number(number).text().into() })
    }
}

/// Parses a finite floating-point literal. Negative zero becomes zero.
#[inline]
pub(crate) fn parse_float(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<f64> {
    fast_float2::parse(text.as_ref())
        .ok()
        .filter(|number: &f64| number.is_finite())
        .map(|number| number + 0.0)
}

/// Whether the text is a number under either decimal mark.
pub(crate) fn is_number(text: &str) -> bool {
    parse(text, DecimalMark::Point).or_else(|| parse(text, DecimalMark::Comma)).is_some()
}

/// Whether `text` is all digits with a leading zero, like a postal code.
#[inline]
pub(crate) fn is_zero_padded(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]) && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_unit_symbol(character: char) -> bool {
    matches!(character, '%' | '$' | '£' | '¥' | '¢' | '°' | '\u{20a0}'..='\u{20bf}')
}

/// Whether `unit` is compatible with `column_unit`, which it updates. Only a currency symbol may be omitted.
#[inline]
pub(crate) fn unify_units<'a>(column_unit: &mut Option<&'a str>, unit: &'a str) -> bool {
    let is_currency = |unit: &str| unit.ends_with(is_unit_symbol) && unit != "%";
    match *column_unit {
        Some(current)
            if current.len() + unit.len() == 0
                || current == unit
                || unit.is_empty() && is_currency(current) =>
        {
            true
        }
        Some(current) if !(current.is_empty() && is_currency(unit)) => false,
        _ => {
            *column_unit = Some(unit);
            true
        }
    }
}

/// The number and its unit, which may be empty, in text such as `-$1,234.50`, `(12)`, `7 %` or `3,5 kg`.
#[inline]
pub(crate) fn parse(text: &str, mark: DecimalMark) -> Option<(f64, &str)> {
    match parse_bare_number(text, mark) {
        Some(number) => Some((number, "")),
        None => parse_formatted_number(text.trim(), mark),
    }
}

/// As [`plain`], with either mark.
#[inline(always)]
fn parse_bare_number(text: &str, mark: DecimalMark) -> Option<f64> {
    if mark == DecimalMark::Point {
        return parse_float(text);
    }
    let mut buffer = [0; 32];
    let normalized = buffer.get_mut(..text.len()).filter(|_| !text.ends_with(','))?;
    for (output, byte) in normalized.iter_mut().zip(text.bytes()) {
        *output = match byte {
            b',' => b'.',
            b'.' => return None,
            _ => byte,
        };
    }
    parse_float(normalized)
}

fn parse_formatted_number(text: &str, mark: DecimalMark) -> Option<(f64, &str)> {
    const MINUS: [char; 2] = ['-', '\u{2212}'];
    let parenthesized = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let text = parenthesized.unwrap_or(text);
    let start =
        text.find(|character: char| character.is_ascii_digit() || character == '.' || character == ',')?;
    let end = start + text[start..].rfind(|character: char| character.is_ascii_digit())? + 1;
    let (before, after) = (&text[..start], &text[end..]);
    let minus_count =
        before.matches(MINUS).count() + usize::from(after == "-") + usize::from(parenthesized.is_some());
    let prefix = before.trim_matches(['-', '\u{2212}', '+']).trim();
    let suffix = if after == "-" { "" } else { after.trim() };
    let is_currency = prefix.ends_with(is_unit_symbol)
        && prefix.trim_start_matches(char::is_uppercase).chars().count() == 1;
    let is_word = after.starts_with(char::is_whitespace)
        && suffix.chars().all(|character| character.is_alphabetic() || "/°".contains(character));
    let unit = match (prefix, suffix) {
        (_, "") if prefix.is_empty() || is_currency => prefix,
        ("", _) if is_word || suffix.chars().all(is_unit_symbol) => suffix,
        _ => return None,
    };
    let digits = &text[start..end];
    let number = parse_bare_number(digits, mark)
        .or_else(|| parse_float(&remove_digit_grouping(digits, mark)?))
        .filter(|_| minus_count < 2)?;
    Some((if minus_count == 1 { 0.0 - number } else { number }, unit))
}

/// `digits` with a decimal point and no group separators. `None` if the groups have invalid lengths.
fn remove_digit_grouping(digits: &str, mark: DecimalMark) -> Option<String> {
    let (decimal_separator, group_separator) =
        if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
    let (integer_part, fraction) = digits
        .split_once(decimal_separator)
        .map_or((digits, None), |(integer_part, rest)| (integer_part, Some(rest)));
    let groups: Vec<&str> =
        integer_part.split([group_separator, ' ', '\u{a0}', '\u{202f}', '\'', '\u{2019}']).collect();
    if let [first, middle @ .., last] = &groups[..] {
        // India groups by two above the thousands.
        let has_regular_groups = middle.iter().all(|group| group.len() == 3)
            || mark == DecimalMark::Point && middle.iter().all(|group| group.len() == 2) && first.len() < 3;
        if !(1..=3).contains(&first.len()) || first.starts_with('0') || last.len() != 3 || !has_regular_groups
        {
            return None;
        }
    }
    Some(groups.concat() + &fraction.map_or(String::new(), |fraction| format!(".{fraction}")))
}

#[cfg(test)]
mod tests {
    use super::DecimalMark::{Comma, Point};
    use super::*;

    #[test]
    fn parses_grouped_signed_and_unit_numbers() {
        for (text, mark, number, unit) in [
            (" 1e3 ", Point, 1000.0, ""),
            ("-$1,234.50", Point, -1234.5, "$"),
            ("R$ 1.234,5", Comma, 1234.5, "R$"),
            ("1\u{a0}234,5 €", Comma, 1234.5, "€"),
            ("12,34,567", Point, 1_234_567.0, ""),
            ("(12.5)", Point, -12.5, ""),
            ("12-", Point, -12.0, ""),
            ("\u{2212}3%", Point, -3.0, "%"),
            ("1,5E-3", Comma, 0.0015, ""),
            ("70 km/h", Point, 70.0, "km/h"),
        ] {
            assert_eq!(parse(text, mark), Some((number, unit)), "{text}");
        }
    }

    #[test]
    fn rejects_other_text_with_digits() {
        for text in [
            "0-10",
            ">60",
            "5more",
            "X1",
            "1.2.3",
            "1,23,4",
            "inf",
            "1e999",
            "$$$",
            "--1",
            "2024-01-02",
            "3+",
        ] {
            assert!(!is_number(text), "{text}");
        }
        assert_eq!(parse("1,5", Point), None);
        assert_eq!(parse("0.123", Comma), None);
    }
}
