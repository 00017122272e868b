//! Formatting of numbers, lists and user text, shared by text reports, pages and drawings.

use std::borrow::Cow;
use std::fmt::Display;

use unicode_width::UnicodeWidthStr;

use crate::logic::Value;
use crate::search::StopReason;

/// Length at which a name, cell or condition is truncated. It bounds the size of a page.
const MAX_USER_TEXT_CHARACTERS: usize = 160;

/// Formats a non-negative integer with thousands separators: `17,702`.
pub(super) fn format_integer(integer: impl Display) -> String {
    let digits = integer.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Formats `number` with `noun`, pluralised unless `number` is 1: `1 row`, `17,702 rows`.
pub fn format_count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", format_integer(number), if number == 1 { "" } else { "s" })
}

/// Joins the first `max_count` items with commas and counts the rest: `4, 9 and 12 more`.
pub(super) fn format_list(
    items: impl IntoIterator<Item: Display, IntoIter: ExactSizeIterator>,
    max_count: usize,
) -> String {
    let items = items.into_iter();
    let omitted_count = items.len().saturating_sub(max_count);
    let prefix = Vec::from_iter(items.take(max_count).map(|item| item.to_string())).join(", ");
    if omitted_count > 0 { format!("{prefix} and {} more", format_integer(omitted_count)) } else { prefix }
}

/// Lists at most `max_count` row numbers: `no row`, `row 4`, `rows 4, 9 and 12 more`.
pub(super) fn format_row_numbers(row_numbers: &[usize], max_count: usize) -> String {
    match row_numbers {
        [] => "no row".to_owned(),
        [row_number] => format!("row {row_number}"),
        _ => format!("rows {}", format_list(row_numbers, max_count)),
    }
}

/// Returns the row's `name` if it has one, otherwise `row 4`.
pub(super) fn format_row_name(row_number: usize, name: Option<&str>) -> String {
    name.map_or_else(|| format!("row {row_number}"), escape_control_characters)
}

/// Returns `yes` for a positive label and `no` for a negative one.
pub(super) fn format_label(is_positive: bool) -> &'static str {
    if is_positive { "yes" } else { "no" }
}

/// Returns the unescaped text of `cell`, or `?` for a missing value.
pub(super) fn format_cell(cell: Option<&Value>) -> Cow<'_, str> {
    cell.map_or("?".into(), Value::text)
}

/// Formats `value` for a sentence: unquoted, and with thousands separators from 10,000, so that years have none.
pub(super) fn format_value(value: &Value) -> String {
    match value {
        Value::Number(number) if number.fract() == 0.0 && (1e4..1e15).contains(number) => {
            format_integer(number)
        }
        _ => escape_control_characters(&value.text()),
    }
}

/// States that only the first `drawn_count` of `total_count` items are drawn, or `None` if all are.
pub(super) fn describe_drawn_prefix(drawn_count: usize, total_count: usize, noun: &str) -> Option<String> {
    (drawn_count < total_count).then(|| {
        format!("The first {} of {} are drawn.", format_integer(drawn_count), format_count(total_count, noun))
    })
}

/// Appends spaces to `text` until it is `width` terminal columns wide.
pub(super) fn pad_to_width(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Keeps the first `max_characters` of `text`, and appends an ellipsis if any were removed.
pub(super) fn truncate_text(text: &str, max_characters: usize) -> String {
    text.char_indices()
        .nth(max_characters)
        .map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

/// Replaces each control character with its escape sequence, so that user text cannot control a terminal.
pub fn escape_control_characters(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Replaces the middle of a `text` of more than `max_characters` with an ellipsis.
///
/// Long names often share a prefix, and a condition ends with its operator and value, so both ends are kept.
fn elide_middle(text: &str, max_characters: usize) -> String {
    let kept_count = max_characters / 2;
    match (text.char_indices().nth(kept_count), text.char_indices().nth_back(kept_count - 1)) {
        (Some((prefix_end, _)), Some((suffix_start, _))) if prefix_end < suffix_start => {
            format!("{}…{}", &text[..prefix_end], &text[suffix_start..])
        }
        _ => text.to_owned(),
    }
}

/// Shortens user text and replaces the characters that HTML or XML forbids. `maud` escapes the markup.
pub(super) fn sanitize_text(text: &str) -> String {
    // U+FFFE and U+FFFF are not control characters, but XML forbids them too.
    escape_control_characters(&elide_middle(text, MAX_USER_TEXT_CHARACTERS))
        .replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

impl Display for StopReason {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::WorkLimit => "the work limit",
            Self::TimeLimit => "the time limit",
            Self::Interrupted => "an interrupt",
        })
    }
}
