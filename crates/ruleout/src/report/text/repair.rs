//! The text report of `revise --from`: a diff of the original and the repaired rule set.

use super::{Style, Text, evaluation, format_count, format_integer, format_list, join_lines};
use crate::report::strings::format_row_numbers;
use crate::revise::{Edit, RepairResult};

const MAX_PRINTED_RULE_DIFFS: usize = 20;
const MAX_PRINTED_ROW_NUMBERS: usize = 5;

impl Text for RepairResult {
    fn text(&self, style: Style) -> String {
        let mut lines = evaluation::format_rules_with_coverage(&self.summary, &self.fit, style);
        lines.extend([String::new(), describe_edit_distance(self, style)]);
        let edit_groups = group_edits_by_rule(self);
        for edits in edit_groups.iter().take(MAX_PRINTED_RULE_DIFFS) {
            lines.extend(format_rule_diff(self, edits, style));
        }
        if edit_groups.len() > MAX_PRINTED_RULE_DIFFS {
            let omitted = format_count(edit_groups.len() - MAX_PRINTED_RULE_DIFFS, "more rule");
            lines.push(
                style.paint_dimmed(format!("  and {omitted}; {} lists them all", style.render_json_option())),
            );
        }
        lines.extend((!self.edits.is_empty()).then(String::new));
        lines.push(describe_accuracy_change(self, style));
        lines.extend(evaluation::format_misclassifications(&self.fit, style));
        lines.extend(describe_early_stop(self).map(|line| style.paint_warning(line)));
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        join_lines(&lines)
    }
}

pub(crate) fn group_edits_by_rule(result: &RepairResult) -> Vec<&[Edit]> {
    let get_rule_indices = |edit: &Edit| (edit.original_rule, edit.rule);
    result.edits.chunk_by(|first, second| get_rule_indices(first) == get_rule_indices(second)).collect()
}

/// States the repaired accuracy and, if there are edits, the original error count.
pub(crate) fn describe_accuracy_change(result: &RepairResult, style: Style) -> String {
    let accuracy = evaluation::describe_accuracy(&result.summary, &result.fit, style);
    match result.edits.is_empty() {
        true => accuracy,
        false => format!("{accuracy} The original got {} wrong.", format_integer(result.original_errors)),
    }
}

pub(crate) fn describe_early_stop(result: &RepairResult) -> Option<String> {
    result.stopped.map(|reason| format!("Stopped by {reason}; there may be a better repair."))
}

/// States the number of edits, and whether it is proved minimal.
pub(crate) fn describe_edit_distance(result: &RepairResult, style: Style) -> String {
    let edit_count = format_count(result.distance, "edit");
    match result.distance {
        0 if result.fit.errors() == 0 => style.paint_success("No edit is needed."),
        0 => "No edits: none that was tried mends more rows than chance would.".to_owned(),
        _ if result.fewest => format!("{edit_count}, the fewest that fit this well:"),
        _ => format!("{edit_count}, the best found:"),
    }
}

/// Formats the rule that `edits` change, before and after, followed by the effect of each edit.
fn format_rule_diff(result: &RepairResult, edits: &[Edit], style: Style) -> Vec<String> {
    let removed =
        edits[0].original_rule.map(|index| style.paint_error(format!("- {}", result.original.rules[index])));
    let added =
        edits[0].rule.map(|index| style.paint_success(format!("+ {}", result.fit.definition.rules[index])));
    let mut notes = describe_edit_effects(edits);
    if notes.len() != edits[0].rule_distance {
        notes.push(format!("counts as {}", format_count(edits[0].rule_distance, "edit")));
    }
    removed.into_iter().chain(added).chain(notes.iter().map(|note| format!("    {note}"))).collect()
}

/// States which rows `edits`, all of one rule, correct and which they newly misclassify.
pub(crate) fn describe_edit_effects(edits: &[Edit]) -> Vec<String> {
    let format_line = |operation: &str, edit: &Edit| format!("{operation}: {}", describe_changed_rows(edit));
    match (edits[0].original_rule, edits[0].rule) {
        (None, _) => vec![format_line("add this rule", &edits[0])],
        (_, None) => vec![format_line("drop this rule", &edits[0])],
        _ if edits.len() == 1 => vec![describe_changed_rows(&edits[0])],
        _ => edits.iter().map(|edit| format_line(&describe_operation(edit), edit)).collect(),
    }
}

fn describe_operation(edit: &Edit) -> String {
    match [&edit.from, &edit.to].map(|condition| condition.as_ref().map(ToString::to_string)) {
        [Some(old), Some(new)] => format!("change {old} to {new}"),
        [Some(old), None] => format!("drop {old}"),
        [None, new] => format!("add {}", new.unwrap_or_default()),
    }
}

fn describe_changed_rows(edit: &Edit) -> String {
    let format_rows = |row_numbers: &[usize]| match row_numbers.len() {
        ..=MAX_PRINTED_ROW_NUMBERS => format_row_numbers(row_numbers, MAX_PRINTED_ROW_NUMBERS),
        row_count => {
            let prefix = format_list(&row_numbers[..MAX_PRINTED_ROW_NUMBERS], MAX_PRINTED_ROW_NUMBERS);
            format!("{} ({prefix}, ...)", format_count(row_count, "row"))
        }
    };
    let mut effects = vec![format!("mends {}", format_rows(&edit.mends))];
    if !edit.breaks.is_empty() {
        effects.push(format!("breaks {}", format_rows(&edit.breaks)));
    }
    if !edit.preserves.is_empty() {
        effects.push(format!("keeps {} right", format_count(edit.preserves.len(), "row")));
    }
    effects.join("; ")
}
