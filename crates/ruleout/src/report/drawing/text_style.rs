//! Text layout in drawings. SVG neither wraps nor measures text, so widths are conservative estimates.

use maud::html;
use unicode_width::UnicodeWidthChar;

use super::canvas::{Drawing, find_max_length, round_coordinate};
use crate::logic::{Notation, Rule};
use crate::report::conditions::format_condition_groups;
use crate::report::strings::sanitize_text;

/// The font, alignment and wrapping limits of SVG text.
#[derive(Debug, Clone, Copy)]
pub struct TextStyle {
    font_class: &'static str,
    /// Must equal the `font-size` of `font_class` in `style.css`.
    font_size: f64,
    is_monospaced: bool,
    modifier_classes: &'static str,
    /// 0 for left-aligned, 0.5 for centred, 1 for right-aligned.
    alignment: f64,
    max_width: f64,
    max_lines: usize,
}

impl TextStyle {
    pub const CODE: Self = Self::new("code", 13.0, true);
    pub const SMALL_CODE: Self = Self::new("small-code", 11.0, true);
    pub const NOTE: Self = Self::new("note", 12.0, false).with_classes("secondary");
    pub const LABEL: Self = Self::new("label", 13.0, false);
    pub const TITLE: Self = Self::new("title", 20.0, false);

    const fn new(font_class: &'static str, font_size: f64, is_monospaced: bool) -> Self {
        Self {
            font_class,
            font_size,
            is_monospaced,
            modifier_classes: "",
            alignment: 0.0,
            max_width: f64::INFINITY,
            max_lines: 1,
        }
    }

    /// Sets the CSS classes for colour and weight.
    pub const fn with_classes(self, modifier_classes: &'static str) -> Self {
        Self { modifier_classes, ..self }
    }

    pub const fn align_centre(self) -> Self {
        Self { alignment: 0.5, ..self }
    }

    pub const fn align_right(self) -> Self {
        Self { alignment: 1.0, ..self }
    }

    /// Wraps text at `max_width`, and elides the middle of the last of `max_lines` if more would follow.
    pub const fn with_wrapping(self, max_width: f64, max_lines: usize) -> Self {
        Self { max_width, max_lines, ..self }
    }

    pub fn estimate_width(&self, text: &str) -> f64 {
        text.chars().map(|character| self.estimate_advance_width(character)).sum()
    }

    fn estimate_advance_width(&self, character: char) -> f64 {
        let width_in_ems = match character {
            _ if character.width() == Some(0) => 0.0,
            _ if character.width() == Some(2) => 1.25,
            _ if self.is_monospaced => 0.61,
            ' ' | ',' | '.' | ':' | ';' | 'i' | 'j' | 'l' | 'f' | 't' | 'I' => 0.32,
            'm' | 'w' | 'M' | 'W' | '@' | '%' => 0.95,
            _ if character.is_uppercase() || !character.is_ascii() => 0.76,
            _ => 0.59,
        };
        width_in_ems * self.font_size
    }

    pub fn draw_text(&self, text: impl AsRef<str>) -> Drawing {
        self.draw_spans([text])
    }

    /// Draws `prefix` and `rule`, preferring line breaks between conditions.
    pub fn draw_rule(&self, prefix: &str, rule: &Rule) -> Drawing {
        let and = format!("{} ", Notation::get_current().get_and_keyword());
        let format_span = |(index, group)| format!("{}{group}", if index == 0 { prefix } else { &and });
        self.draw_spans(format_condition_groups(rule).into_iter().enumerate().map(format_span))
    }

    /// Inserts `text` in `drawing`, with its alignment point at `x` and the middle of its first line at `y`.
    pub fn draw_text_at(&self, drawing: &mut Drawing, (x, y): (f64, f64), text: impl AsRef<str>) {
        let block = self.draw_text(text);
        drawing.insert_at((x - block.width * self.alignment, y - self.line_height() / 2.0), &block);
    }

    fn line_height(&self) -> f64 {
        (self.font_size * 1.35).round()
    }

    /// Draws `spans` separated by spaces. A span is split across lines only if it exceeds `max_width`.
    pub fn draw_spans(&self, spans: impl IntoIterator<Item = impl AsRef<str>>) -> Drawing {
        let spans: Vec<String> = spans.into_iter().map(|span| sanitize_text(span.as_ref())).collect();
        let mut lines = self.wrap_spans(&spans);
        let is_truncated = lines.len() > self.max_lines;
        lines.truncate(self.max_lines);
        if is_truncated && let Some(last_line) = lines.last_mut() {
            *last_line = self.elide_middle(last_line, &spans.join(" "));
        }
        let width = find_max_length(lines.iter().map(|line| self.estimate_width(line)));
        let mut drawing = Drawing::new(width, lines.len() as f64 * self.line_height());
        let anchor = [None, Some("middle"), Some("end")][(self.alignment * 2.0) as usize];
        let classes = format!("{} {}", self.font_class, self.modifier_classes);
        for (index, line) in lines.iter().enumerate() {
            let baseline = (index as f64 + 0.5) * self.line_height() + 0.35 * self.font_size;
            let [x, y] = [width * self.alignment, baseline].map(round_coordinate);
            drawing.append_element(html! {
                text class=(classes.trim_end()) x=(x) y=(y) text-anchor=[anchor] {
                    @if is_truncated && index + 1 == lines.len() { title { (sanitize_text(&spans.join(" "))) } }
                    (line)
                }
            });
        }
        drawing
    }

    /// Joins a prefix of `line` and a suffix of `full_text` with an ellipsis, within `max_width`.
    fn elide_middle(&self, line: &str, full_text: &str) -> String {
        let half_width = (self.max_width - self.estimate_advance_width('…')) / 2.0;
        let take_fitting = |width: &mut f64, character: char| {
            *width += self.estimate_advance_width(character);
            (*width <= half_width).then_some(character)
        };
        let suffix = Vec::from_iter(full_text.chars().rev().scan(0.0, take_fitting));
        line.chars().scan(0.0, take_fitting).chain(['…']).chain(suffix.into_iter().rev()).collect()
    }

    /// Greedy line breaking: between spans if possible, otherwise between words, otherwise between characters.
    fn wrap_spans(&self, spans: &[String]) -> Vec<String> {
        let (mut lines, mut line_width) = (vec![String::new()], 0.0);
        let tokens = spans.iter().flat_map(|span| match self.estimate_width(span) <= self.max_width {
            true => vec![span.as_str()],
            false => span.split(' ').collect(),
        });
        for token in tokens {
            let token_width = self.estimate_width(token);
            let overflows = line_width + self.estimate_advance_width(' ') + token_width > self.max_width;
            if line_width > 0.0 && overflows && token_width <= self.max_width {
                // Forces a break before the token's first character.
                line_width = f64::INFINITY;
            }
            let separator = (line_width > 0.0 && line_width.is_finite()).then_some(' ');
            for character in separator.into_iter().chain(token.chars()) {
                if line_width + self.estimate_advance_width(character) > self.max_width + 0.01 {
                    lines.push(String::new());
                    line_width = 0.0;
                }
                line_width += self.estimate_advance_width(character);
                lines.last_mut().expect("`lines` starts non-empty and only grows").push(character);
            }
        }
        lines
    }
}

#[cfg(test)]
mod tests {
    use super::TextStyle;

    #[test]
    fn lines_break_between_spans_then_words_then_characters() {
        let style = TextStyle::CODE.with_wrapping(TextStyle::CODE.estimate_width("0123456789"), 9);
        let wrap_spans =
            |spans: &[&str]| style.wrap_spans(&Vec::from_iter(spans.iter().map(|&span| span.to_owned())));
        assert_eq!(wrap_spans(&["a = 1", "and b = 2"]), ["a = 1", "and b = 2"]);
        assert_eq!(wrap_spans(&["one two three"]), ["one two", "three"]);
        assert_eq!(wrap_spans(&["abcdefghijklm"]), ["abcdefghij", "klm"]);
    }
}
