//! The lines common to every report of a rule set: its rules, its accuracy and its misclassified rows.

use unicode_width::UnicodeWidthStr;

use super::metrics::{format_percentage, format_weight};
use super::{Style, escape_control_characters, format_count, format_integer};
use crate::logic::Definition;
use crate::report::strings::{format_row_name, pad_to_width};
use crate::table::{Coverage, Fit, Misclassification, Summary};

/// A rule wider than this many terminal columns is ignored when the coverage counts are aligned.
pub(super) const MAX_ALIGNED_RULE_WIDTH: usize = 72;
/// Minimum number of spaces between a rule and its coverage count.
const COVERAGE_GAP_WIDTH: usize = 4;
const MAX_PRINTED_RULES: usize = 100;

/// Formats one line per rule, with the number of rows that it covers.
pub(crate) fn format_rules_with_coverage(summary: &Summary, evaluation: &Fit, style: Style) -> Vec<String> {
    let target = summary.target.to_string();
    if evaluation.definition.is_false() {
        return vec![format!("{}  if   {}", style.paint_bold(&target), style.paint_bold("false"))];
    }
    let formulas: Vec<String> = evaluation.definition.rules.iter().map(ToString::to_string).collect();
    let formula_widths = formulas.iter().map(|formula| formula.width());
    let formula_width = formula_widths.filter(|&width| width <= MAX_ALIGNED_RULE_WIDTH).max().unwrap_or(0);
    let count_width =
        evaluation.coverage.iter().map(|coverage| format_integer(coverage.rows).len()).max().unwrap_or(0);
    let format_line = |(index, (formula, coverage)): (usize, (&String, &Coverage))| {
        let (prefix, row_count) = match index {
            0 => (format!("{}  if", style.paint_bold(&target)), format_count(coverage.rows, "row")),
            _ => (format!("{}  or", " ".repeat(target.width())), format_integer(coverage.rows)),
        };
        let count_padding = count_width - format_integer(coverage.rows).len();
        let padding =
            " ".repeat(formula_width.saturating_sub(formula.width()) + COVERAGE_GAP_WIDTH + count_padding);
        format!("{prefix}   {}{padding}{}", style.paint_bold(formula), style.paint_dimmed(row_count))
    };
    truncate_rule_lines(formulas.iter().zip(&evaluation.coverage).enumerate().map(format_line), style)
}

/// Formats one indented line per rule, without coverage.
pub(super) fn format_indented_rules(definition: &Definition, style: Style) -> Vec<String> {
    let format_line =
        |(index, rule)| format!("  {}  {}", if index == 0 { "  " } else { "or" }, style.paint_bold(rule));
    truncate_rule_lines(definition.rules.iter().enumerate().map(format_line), style)
}

pub(super) fn truncate_rule_lines(lines: impl ExactSizeIterator<Item = String>, style: Style) -> Vec<String> {
    let note = style.format_omission_note(lines.len().saturating_sub(MAX_PRINTED_RULES));
    lines.take(MAX_PRINTED_RULES).chain(note.map(|note| style.paint_dimmed(note))).collect()
}

/// States the training accuracy: "Fits 49,975 of 50,000 rows."
pub(crate) fn describe_accuracy(summary: &Summary, evaluation: &Fit, style: Style) -> String {
    let row_count = format_count(summary.rows, "row");
    if let Some(weighted) = evaluation.weighted.filter(|weighted| weighted.errors > 0.0) {
        let [correct, total] = [weighted.rows - weighted.errors, weighted.rows].map(format_weight);
        let accuracy = format_percentage(1.0 - weighted.errors / weighted.rows);
        return format!("Fits {correct} of {total} by weight ({accuracy}), in {row_count}.");
    }
    match evaluation.errors() {
        0 if summary.rows == 1 => style.paint_success("Fits the one row."),
        0 => style.paint_success(format!("Fits all {row_count}.")),
        error_count => format!("Fits {} of {row_count}.", format_integer(summary.rows - error_count)),
    }
}

/// Formats a heading and one line per misclassified row, or nothing if there are no errors.
pub(crate) fn format_misclassifications(evaluation: &Fit, style: Style) -> Vec<String> {
    let error_count = evaluation.errors();
    if error_count == 0 {
        return Vec::new();
    }
    let row_names: Vec<String> =
        evaluation.mistakes.iter().map(|error| format_row_name(error.row, error.name.as_deref())).collect();
    let name_width = row_names.iter().map(|name| name.width()).max().unwrap_or(0);
    let format_line = |(error, row_name): (&Misclassification, &String)| {
        let reason = match error.rule {
            Some(rule_index) => format!("no, but {}", evaluation.definition.rules[rule_index]),
            None => "yes, but no rule covers it".to_owned(),
        };
        format!("  {}  {reason}", pad_to_width(row_name, name_width))
    };
    let mut lines = vec![style.paint_warning(format!(
        "{} {} ({}, {}):",
        format_count(error_count, "row"),
        if error_count == 1 { "disagrees" } else { "disagree" },
        format_count(evaluation.false_positives.len(), "false positive"),
        format_count(evaluation.false_negatives.len(), "false negative"),
    ))];
    lines.extend(evaluation.mistakes.iter().zip(&row_names).map(format_line));
    lines.extend(
        style.format_omission_note(error_count - row_names.len()).map(|note| style.paint_dimmed(note)),
    );
    lines
}

/// Formats one line per ignored column, and one for the unlabelled rows.
pub(crate) fn format_ignored_input(summary: &Summary, style: Style) -> Vec<String> {
    let column_lines = summary.left_out.iter().map(|ignored| {
        let reason = style.render(ignored.reason.clone());
        // A page omits the parenthesised advice, which a saved space stores in command-line syntax.
        let reason =
            reason.split_once(" (").filter(|_| style == Style::Page).map_or(&*reason, |(cause, _)| cause);
        format!("Left out {}: {reason}.", escape_control_characters(&ignored.column))
    });
    let row_line = (summary.unlabelled > 0)
        .then(|| format!("Left out {} with no label.", format_count(summary.unlabelled, "row")));
    column_lines.chain(row_line).map(|line| style.paint_dimmed(line)).collect()
}
