//! The text report of `revise` (current-best-hypothesis search).

use unicode_width::UnicodeWidthStr;

use super::{
    Style, Text, evaluation, format_count, format_integer, format_list, get_tree_connector, join_lines,
};
use crate::report::strings::{format_row_name, pad_to_width};
use crate::revise::{ReviseOutcome, ReviseResult, SearchAction, TraceStep};

/// More consecutive steps than this that keep the hypothesis are collapsed into one entry.
pub(crate) const MAX_UNCOLLAPSED_STEPS: usize = 3;
/// Width of the trace's status column, which holds "false positive".
const STATUS_WIDTH: usize = 14;

pub(crate) const INFEASIBLE_MESSAGE: &str = "no hypothesis within the limits fits every row.";

impl Text for ReviseResult {
    fn text(&self, style: Style) -> String {
        let target = style.paint_bold(&self.summary.target);
        let mut lines = Vec::new();
        if let Some(steps) = &self.steps {
            lines.push(format!("{target}, starting from {}", self.start));
            lines.extend(format_trace(steps, style));
            if steps.len() < self.step_count {
                let (traced, total) = (format_integer(steps.len()), format_count(self.step_count, "step"));
                lines.push(style.paint_warning(format!("The trace holds the first {traced} of {total}.")));
            }
            lines.push(String::new());
        }
        if self.outcome == ReviseOutcome::Impossible {
            lines.push(format!("{target}: {}", style.paint_error(INFEASIBLE_MESSAGE)));
            lines.extend(describe_outcome(self, style));
        } else {
            lines.extend(evaluation::format_rules_with_coverage(&self.summary, &self.fit, style));
            lines.push(String::new());
            lines.extend(describe_outcome(self, style));
            lines.extend(evaluation::format_misclassifications(&self.fit, style));
        }
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        join_lines(&lines)
    }
}

/// The sentences that follow the hypothesis, or that follow `INFEASIBLE_MESSAGE` if there is none.
pub(crate) fn describe_outcome(result: &ReviseResult, style: Style) -> Vec<String> {
    let mut lines = Vec::new();
    if result.outcome == ReviseOutcome::Impossible {
        if !result.conflict.is_empty() {
            let row_numbers = format_list(&result.conflict, usize::MAX);
            lines
                .push(format!("Rows {row_numbers} have opposite labels, and no condition tells them apart."));
        }
        lines.push("Try `ruleout learn`, which tolerates wrong labels.".to_owned());
        return lines;
    }
    lines.push(evaluation::describe_accuracy(&result.summary, &result.fit, style));
    if let Some(row_number) = result.conjunctions_fail_at {
        lines.push(format!(
            "No one positive conjunction fits (the search for one ended at row {row_number}), so `or` was allowed."
        ));
    }
    lines.push(match result.outcome {
        ReviseOutcome::Stopped(reason) => style.paint_warning(format!(
            "Stopped at {reason}, before the last row. `ruleout learn` tolerates wrong labels."
        )),
        _ => style.paint_dimmed(
            "This is the first hypothesis that fitted; `ruleout learn` looks for the shortest.",
        ),
    });
    lines
}

/// Groups consecutive steps that keep the hypothesis. Any other step is a group of one.
pub(crate) fn group_steps(steps: &[TraceStep]) -> impl Iterator<Item = &[TraceStep]> {
    steps.chunk_by(|first, second| first.action == SearchAction::Keep && second.action == SearchAction::Keep)
}

/// The name or number of the row that `step` examined.
pub(crate) fn format_step_row(step: &TraceStep) -> String {
    format_row_name(step.row, step.name.as_deref())
}

fn format_trace(steps: &[TraceStep], style: Style) -> Vec<String> {
    let number_width = steps.len().to_string().len();
    let name_width = steps.iter().map(|step| format_step_row(step).width()).max().unwrap_or(0);
    // Two spaces follow each of the three columns.
    let indent = " ".repeat(number_width + name_width + STATUS_WIDTH + 6);
    let (mut lines, mut group_start) = (Vec::new(), 0);
    for group in group_steps(steps) {
        let printed_steps = if group.len() > MAX_UNCOLLAPSED_STEPS { &group[..1] } else { group };
        for (offset, step) in printed_steps.iter().enumerate() {
            let prefix = format!(
                "{:>number_width$}  {}  {:STATUS_WIDTH$}  ",
                group_start + offset + 1,
                pad_to_width(&format_step_row(step), name_width),
                step.status.as_str()
            );
            let hypothesis = style.paint_bold(&step.hypothesis);
            match (step.action, step.instead_of) {
                (_, Some(choice_point)) => {
                    lines.push(prefix + &style.paint_error("dead end"));
                    lines.push(format!(
                        "{indent}back to the choice at {} (step {}): {hypothesis}",
                        format_step_row(&steps[choice_point]),
                        choice_point + 1
                    ));
                }
                (SearchAction::Fail, _) => {
                    lines.push(prefix + &style.paint_error("dead end, with no choice left"))
                }
                (SearchAction::Restart, _) => lines.push(format!("{prefix}start again from {hypothesis}")),
                (SearchAction::Specialise, _) => lines.push(format!("{prefix}specialise to {hypothesis}")),
                (SearchAction::Generalise, _) => lines.push(format!("{prefix}generalise to {hypothesis}")),
                _ => lines.push(prefix + &style.paint_dimmed(format!("keep {}", step.hypothesis))),
            }
            for (index, choice) in step.other_choices.iter().enumerate() {
                let connector = get_tree_connector(index + 1 == step.other_choices.len());
                let status = if choice.tried { "tried later" } else { "never tried" };
                lines.push(
                    style.paint_dimmed(format!("{indent}{connector} or {} ({status})", choice.hypothesis)),
                );
            }
        }
        if let collapsed_steps @ [.., last_step] = &group[printed_steps.len()..] {
            let (step_count, last_row) = (format_integer(collapsed_steps.len()), format_step_row(last_step));
            lines.push(style.paint_dimmed(format!("{indent}and so for {step_count} more, to {last_row}")));
        }
        group_start += group.len();
    }
    lines
}
