//! Renders results as text for a terminal. Pages and drawings reuse the sentences.

pub(super) mod ask;
pub(super) mod check;
pub(super) mod evaluation;
pub(super) mod induce;
pub(super) mod learn;
pub(super) mod metrics;
mod model_check;
pub(super) mod repair;
pub(super) mod revise;
pub(super) mod rule_list;
pub(super) mod scorecard;
pub(super) mod space;
mod style;
pub(super) mod tree;

pub use style::Style;

pub use super::strings::{escape_control_characters, format_count};
pub(super) use super::strings::{format_integer, format_list, truncate_text};

/// A result that has a text report.
pub trait Text {
    /// The report, with a newline after each line. The first line names the label and its positive value.
    fn text(&self, style: Style) -> String;
}

/// Joins `lines`, with a newline after each.
fn join_lines(lines: &[String]) -> String {
    lines.join("\n") + "\n"
}

/// The box-drawing prefix of a child in a tree diagram.
fn get_tree_connector(is_last_child: bool) -> &'static str {
    if is_last_child { "└─" } else { "├─" }
}
