//! Badges, legend entries and notes that several drawings use.

use super::{Drawing, TextStyle};
use crate::report::strings::format_count;

/// White-on-colour text, for a badge.
pub const BADGE_STYLE: TextStyle = TextStyle::NOTE.align_centre().with_classes("strong inverted");

pub fn draw_rule_badge(rule_number: usize) -> Drawing {
    draw_badge_text(&rule_number.to_string(), 14.0).with_box("yes-solid", (3.0, 1.0))
}

/// Draws `letter`, the "S" or "G" of a version space boundary.
pub fn draw_boundary_badge(letter: &str) -> Drawing {
    draw_badge_text(letter, 11.0).with_box("solid", (3.0, 0.0))
}

fn draw_badge_text(text: &str, width: f64) -> Drawing {
    let mut drawing = Drawing::new(width, 16.0);
    BADGE_STYLE.draw_text_at(&mut drawing, (width / 2.0, 8.0), text);
    drawing
}

/// Draws a square swatch of `class`, followed by `label`.
pub fn draw_legend_entry(class: &str, label: &str) -> Drawing {
    let mut square = Drawing::new(11.0, 16.0);
    square.draw_rectangle(class, (0.5, 3.0), (10.0, 10.0));
    Drawing::stack_horizontally([square, TextStyle::NOTE.draw_text(label)], 6.0)
}

/// Draws, for example, "and 3 more rules", or `None` if `omitted_count` is 0.
pub fn draw_omitted_rule_note(omitted_count: usize) -> Option<Drawing> {
    (omitted_count > 0)
        .then(|| TextStyle::NOTE.draw_text(format!("and {}", format_count(omitted_count, "more rule"))))
}
