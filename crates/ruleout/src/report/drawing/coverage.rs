//! A bar chart of each rule's coverage, split into unique coverage and overlap with other rules.

use super::canvas::find_max_length;
use super::labels::{self, draw_omitted_rule_note, draw_rule_badge};
use super::{DESKTOP_BREAKPOINT, DESKTOP_WIDTH, Drawing, TextStyle};
use crate::report::strings::{format_count, format_integer};
use crate::table::{Coverage, Fit};

/// Width of the chart in a standalone picture.
pub const PICTURE_WIDTH: f64 = 0.8 * DESKTOP_WIDTH;
const MAX_DRAWN_RULES: usize = 24;
const BAR_HEIGHT: f64 = 14.0;
/// Left edge of a rule's text, after its badge.
const RULE_LEFT: f64 = 30.0;

/// Draws each bar to the right of its rule on a desktop, and below it on a phone.
pub fn draw_chart(evaluation: &Fit, width: f64) -> Drawing {
    if evaluation.definition.is_false() {
        return TextStyle::CODE.draw_text("false");
    }
    let is_desktop = width > DESKTOP_BREAKPOINT;
    let rule_style =
        TextStyle::CODE.with_wrapping(if is_desktop { 0.55 * width } else { width - RULE_LEFT }, 6);
    let rules = evaluation.definition.rules.iter().take(MAX_DRAWN_RULES);
    let rule_texts: Vec<Drawing> = rules.map(|rule| rule_style.draw_rule("", rule)).collect();
    let bar_left = match is_desktop {
        true => RULE_LEFT + find_max_length(rule_texts.iter().map(|text| text.width)) + 32.0,
        false => RULE_LEFT,
    };
    let max_row_count = evaluation.coverage.iter().map(|coverage| coverage.rows).max().unwrap_or(0).max(1);
    let draw_entry = |(index, (rule_text, coverage)): (usize, (&Drawing, &Coverage))| {
        let mut entry = Drawing::new(width, 0.0);
        entry.insert_at((0.0, 0.0), &draw_rule_badge(index + 1));
        entry.insert_at((RULE_LEFT, 0.0), rule_text);
        let bar_top = if is_desktop { 2.0 } else { rule_text.height + 5.0 };
        entry.insert_at((bar_left, bar_top), &draw_bar(coverage, max_row_count, width - bar_left));
        entry
    };
    let entries = rule_texts.iter().zip(&evaluation.coverage).enumerate().map(draw_entry);
    let omission_note = draw_omitted_rule_note(evaluation.coverage.len() - rule_texts.len());
    let mut legend = Drawing::default();
    if evaluation.coverage.len() > 1 {
        let unique = labels::draw_legend_entry("yes-solid", "this rule alone");
        let overlap = labels::draw_legend_entry("yes-hollow", "shared with another rule");
        legend.insert_at((bar_left, 0.0), &Drawing::stack_horizontally([unique, overlap], 16.0));
    }
    Drawing::stack_vertically(entries.chain(omission_note).chain([legend]), 12.0)
}

/// Draws the bar and caption of one rule. A bar of `max_row_count` rows is `max_width` long.
fn draw_bar(coverage: &Coverage, max_row_count: usize, max_width: f64) -> Drawing {
    let pixels_per_row = max_width / max_row_count as f64;
    let to_length =
        |row_count: usize| if row_count == 0 { 0.0 } else { (row_count as f64 * pixels_per_row).max(1.5) };
    let (overlap_count, negative_count) =
        (coverage.rows - coverage.alone, coverage.rows - coverage.positives);
    let mut bar = Drawing::new(0.0, BAR_HEIGHT);
    bar.draw_rectangle(
        "yes-hollow",
        (0.5, 0.5),
        ((to_length(coverage.rows) - 1.0).max(0.0), BAR_HEIGHT - 1.0),
    );
    bar.draw_rectangle("yes-solid", (0.0, 0.0), (to_length(coverage.alone), BAR_HEIGHT));
    let mut caption = format_count(coverage.rows, "row");
    if overlap_count > 0 {
        caption +=
            &format!(": {} alone, {} shared", format_integer(coverage.alone), format_integer(overlap_count));
    }
    if negative_count > 0 {
        caption += &format!("; {} labelled no", format_integer(negative_count));
    }
    Drawing::stack_vertically([bar, TextStyle::NOTE.with_wrapping(max_width, 2).draw_text(caption)], 3.0)
}
