//! The text report of `space`: a version space, given by its specific (S) and general (G) boundaries.

use unicode_width::UnicodeWidthStr;

use super::{Style, Text, escape_control_characters, evaluation, format_count, format_integer, join_lines};
use crate::Flag;
use crate::logic::{QuotedName, Rule};
use crate::report::strings::{format_cell, format_row_name, pad_to_width};
use crate::search::StopReason;
use crate::space::{BoundGap, BoundaryStep, HypothesisCount, LabelledRow, SpaceResult, State};

const MAX_PRINTED_GENERAL_RULES: usize = 12;
const MAX_PRINTED_CONFLICT_ROWS: usize = 12;
const MAX_PRINTED_THRESHOLD_GAPS: usize = 12;
const MAX_PRINTED_CELLS: usize = 12;
const MAX_PRINTED_CONDITIONS: usize = 12;
/// A count with more digits than this is printed in scientific notation.
const MAX_EXACT_DIGITS: usize = 30;

impl Text for SpaceResult {
    fn text(&self, style: Style) -> String {
        let summary = &self.summary;
        let class_counts =
            format!("{}, {} yes", format_count(summary.rows, "row"), format_integer(summary.positives));
        let mut lines =
            vec![format!("{}  {}\n", style.paint_bold(&summary.target), style.paint_dimmed(class_counts))];
        if let Some(steps) = &self.steps {
            lines.extend(format_trace(steps, summary.rows, style));
        }
        if self.state == State::Collapsed {
            lines.extend(format_conflict(self, style));
        } else {
            lines.extend(format_boundaries(
                &self.specific,
                &self.general,
                self.general_size.as_ref(),
                self.general_complete,
                style,
            ));
            lines.push(String::new());
            lines.push(describe_convergence(self, style));
            lines.extend(describe_threshold_gaps(&self.gaps, style));
            lines.extend(describe_omissions(self, style));
        }
        lines.extend(evaluation::format_ignored_input(summary, style));
        join_lines(&lines)
    }
}

/// Formats `number` as `1,234` or, above `MAX_EXACT_DIGITS`, as `about 1.23e45`.
fn format_big_integer(number: &HypothesisCount) -> String {
    let digits = number.to_string();
    if digits.len() <= MAX_EXACT_DIGITS {
        format_integer(digits)
    } else {
        format!("about {}.{}e{}", &digits[..1], &digits[1..3], digits.len() - 1)
    }
}

/// Formats the size of a version space. `None` means that counting was stopped.
pub(crate) fn format_hypothesis_count(size: Option<&HypothesisCount>) -> String {
    match size.map(format_big_integer).as_deref() {
        None => "too many hypotheses to count".to_owned(),
        Some("1") => "1 hypothesis".to_owned(),
        Some(number) => format!("{number} hypotheses"),
    }
}

/// The name or number of the row that `example` came from.
pub(crate) fn format_example_name(example: &LabelledRow) -> String {
    format_row_name(example.row, example.name.as_deref())
}

/// The note that follows the first `max_shown` of `found_count` boundary members, if any are omitted or unknown.
pub(crate) fn describe_omitted_members(
    found_count: usize,
    max_shown: usize,
    is_complete: bool,
) -> Option<String> {
    match (found_count.saturating_sub(max_shown), is_complete) {
        (0, true) => None,
        (omitted_count, true) => Some(format!("and {} more", format_integer(omitted_count))),
        _ if found_count == 0 => Some("not reached".to_owned()),
        (0, false) => Some("and perhaps more".to_owned()),
        (_, false) => Some("and more".to_owned()),
    }
}

/// Formats S and G, one rule per line. `general_size` is the size of all of G, if it was counted.
fn format_boundaries(
    specific: &[Rule],
    general: &[Rule],
    general_size: Option<&HypothesisCount>,
    is_general_complete: bool,
    style: Style,
) -> Vec<String> {
    let mut general_lines: Vec<String> =
        general.iter().take(MAX_PRINTED_GENERAL_RULES).map(|rule| style.paint_bold(rule)).collect();
    let omitted_count = general.len() - general_lines.len();
    if is_general_complete && general.is_empty() {
        general_lines.push(style.paint_bold("false"));
    } else if !is_general_complete || omitted_count > 0 {
        general_lines.push(style.paint_dimmed(match general_size {
            Some(size) => {
                format!("and {} more", format_big_integer(&HypothesisCount(&size.0 - general_lines.len())))
            }
            None if general.is_empty() => "not reached".to_owned(),
            None if omitted_count > 0 => format!("and at least {} more", format_integer(omitted_count)),
            None => "and perhaps more".to_owned(),
        }));
    }
    let specific_formula = specific.first().map_or("false".to_owned(), Rule::to_string);
    let mut lines = vec![format!("S  {}", style.paint_bold(specific_formula))];
    for (index, line) in general_lines.iter().enumerate() {
        lines.push(format!("{}  {line}", if index == 0 { "G" } else { " " }));
    }
    lines
}

/// States whether a non-empty version space has converged, and its size.
pub(crate) fn describe_convergence(result: &SpaceResult, style: Style) -> String {
    match (result.state, &result.size) {
        (State::Converged, _) if result.specific.is_empty() => {
            style.paint_success("Converged: every possible row is a no, so only false fits.")
        }
        (State::Converged, _) => style.paint_success("Converged: exactly one hypothesis fits."),
        (_, Some(size)) if size.0.bits() == 1 => {
            "Open: every combination of the values seen is a no, but a new value could be a yes.".to_owned()
        }
        (_, None) => {
            "Open: more than one hypothesis fits, from the most specific (S) to the most general (G)."
                .to_owned()
        }
        (_, size) => format!(
            "Open: {} fit, from the most specific (S) to the most general (G).",
            format_hypothesis_count(size.as_ref())
        ),
    }
}

/// States, for each bound of S, the nearest positive and negative values between which it lies.
pub(crate) fn describe_threshold_gaps(gaps: &[BoundGap], style: Style) -> Vec<String> {
    let describe_gap = |gap: &BoundGap| {
        let (side, direction) = if gap.upper { ("upper", "above") } else { ("lower", "below") };
        let (column, inside) = (QuotedName(&gap.column), &gap.inside);
        match &gap.outside {
            Some(outside) if !gap.upper => {
                format!("The {side} limit of {column} lies between {outside} (no) and {inside} (yes).")
            }
            Some(outside) => {
                format!("The {side} limit of {column} lies between {inside} (yes) and {outside} (no).")
            }
            None => format!("No row has {column} {direction} {inside}, so there may be no {side} limit."),
        }
    };
    let omitted_count = gaps.len().saturating_sub(MAX_PRINTED_THRESHOLD_GAPS);
    let note = (omitted_count > 0).then(|| {
        format!(
            "{} gives the gaps at {} more limits.",
            style.render_json_option(),
            format_integer(omitted_count)
        )
    });
    gaps.iter().take(MAX_PRINTED_THRESHOLD_GAPS).map(describe_gap).chain(note).collect()
}

/// States which counts and members of G were not computed or printed, and the option that gives each.
pub(crate) fn describe_omissions(result: &SpaceResult, style: Style) -> Vec<String> {
    let reason = result.stopped.unwrap_or(StopReason::WorkLimit);
    let mut lines = Vec::new();
    if result.counts_observed_ranges && result.state == State::Open && result.size.is_some() {
        let option = style.render(Flag::new("knowledge"));
        lines.push(format!("Ranges are counted over the observed values; to count over all integers, declare a range in {option}."));
    }
    if result.converges_without_ranges {
        let option = style.render(Flag::new("conditions").with_text("equal"));
        lines.push(format!("With {option}, which takes numbers as names, it converges."));
    }
    for (size, subject, option_value) in
        [(&result.size, "the hypotheses", "all"), (&result.general_size, "G", "general")]
    {
        if size.is_none() {
            let option = style.render(Flag::new("count").with_text(option_value));
            lines.push(style.paint_warning(format!(
                "Counting {subject} was stopped by {reason}; {option} takes as long as it needs."
            )));
        }
    }
    if !result.general_complete || result.general.len() > MAX_PRINTED_GENERAL_RULES {
        let qualifier = if result.general_shortest { "" } else { " that were found" };
        let option = style.render(Flag::new("list").with_text("general"));
        lines.push(style.paint_dimmed(format!(
            "These are the shortest members of G{qualifier}; {option} prints them all."
        )));
    }
    lines
}

/// Formats the rows that no conjunction is consistent with, and the reason.
fn format_conflict(result: &SpaceResult, style: Style) -> Vec<String> {
    let mut lines = vec![style.paint_error(describe_collapse(result)), String::new()];
    // A conflict has one negative example, which is printed even if its index is past the limit.
    let printed: Vec<&LabelledRow> = result
        .conflict_rows
        .iter()
        .enumerate()
        .filter(|(index, example)| *index < MAX_PRINTED_CONFLICT_ROWS || !example.positive)
        .map(|(_, example)| example)
        .collect();
    let name_width = printed.iter().map(|example| format_example_name(example).width()).max().unwrap_or(0);
    lines.extend(printed.iter().map(|example| format!("  {}", format_example(example, name_width, style))));
    let omitted_count = result.conflict_rows.len() - printed.len();
    lines.extend(style.format_omission_note(omitted_count).map(|note| style.paint_dimmed(note)));
    lines.push(String::new());
    lines.extend(explain_collapse(result, style));
    lines
}

/// Names the row at which the version space became empty.
pub(crate) fn describe_collapse(result: &SpaceResult) -> String {
    let last_row = format_integer(result.conflict_rows.last().map_or(0, |example| example.row));
    let row_count = format_count(result.conflict_rows.len(), "row");
    format!("Collapsed by row {last_row}: no conjunction fits these {row_count} together.")
}

/// States that the least general generalisation of the conflict's positive examples covers its negative one.
pub(crate) fn explain_collapse(result: &SpaceResult, style: Style) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(rule) = &result.conflict_rule
        && let Some(negative) = result.conflict_rows.iter().find(|example| !example.positive)
    {
        let negative = format_example_name(negative);
        lines.push(match rule.conditions.len() {
            _ if result.conflict_rows.len() == 2 => {
                format!("No condition that the yes row passes shuts out {negative}.")
            }
            0 => {
                format!("The yes rows have nothing in common, so whatever covers them covers {negative} too.")
            }
            1..=MAX_PRINTED_CONDITIONS => format!(
                "All that the yes rows have in common is {}, which covers {negative} too.",
                style.paint_bold(rule)
            ),
            _ => format!("All that the yes rows have in common is true of {negative} too."),
        });
    }
    lines
        .push("The rule may need `or`, or a label may be wrong: `ruleout learn` allows for both.".to_owned());
    lines
}

/// Formats the name (padded to `name_width`), label and cells of `example`.
fn format_example(example: &LabelledRow, name_width: usize, style: Style) -> String {
    let ellipsis = (example.cells.len() > MAX_PRINTED_CELLS).then(|| "...".to_owned());
    let cells = example
        .cells
        .values()
        .take(MAX_PRINTED_CELLS)
        .map(|cell| escape_control_characters(&format_cell(cell.as_ref())));
    let label = if example.positive { style.paint_success("yes") } else { style.paint_warning("no ") };
    let name = pad_to_width(&format_example_name(example), name_width);
    format!("{name}  {label}  {}", Vec::from_iter(cells.chain(ellipsis)).join(", "))
}

/// Formats S and G after each step of candidate elimination.
fn format_trace(steps: &[BoundaryStep], row_count: usize, style: Style) -> Vec<String> {
    let indent_block =
        |lines: Vec<String>| lines.into_iter().map(|line| format!("    {line}")).chain([String::new()]);
    let mut lines = Vec::new();
    // A trace that continues a saved space does not start from the initial boundaries.
    if steps.first().is_some_and(|step| step.example.row == 1) || steps.len() == row_count {
        lines.push("Before any row".to_owned());
        lines.extend(indent_block(format_boundaries(&[], &[Rule::default()], None, true, Style::Plain)));
    }
    let mut previous_boundaries = None;
    for step in steps {
        lines.push(format_example(&step.example, 0, style));
        let boundaries = Some((&step.specific, &step.general));
        let block = if step.size.as_ref().is_some_and(|size| size.0.bits() == 0) {
            vec![style.paint_error("no hypothesis is left")]
        } else if boundaries == previous_boundaries {
            vec![style.paint_dimmed("no change")]
        } else {
            let general_size = HypothesisCount(step.general.len().into());
            let mut block =
                format_boundaries(&step.specific, &step.general, Some(&general_size), true, Style::Plain);
            block.push(style.paint_dimmed(format_hypothesis_count(step.size.as_ref())));
            block
        };
        lines.extend(indent_block(block));
        previous_boundaries = boundaries;
    }
    lines
}
