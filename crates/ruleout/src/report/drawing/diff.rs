//! A repair as a diff of the edited rules, with the error counts before and after.

use super::labels::draw_omitted_rule_note;
use super::{Drawing, TextStyle};
use crate::logic::Rule;
use crate::report::strings::format_count;
use crate::report::text::repair::{describe_edit_effects, group_edits_by_rule};
use crate::revise::{Edit, RepairResult};

const MAX_DRAWN_RULES: usize = 12;
const MAX_EDITS_PER_RULE: usize = 8;
const MAX_DIFF_WIDTH: f64 = 800.0;

pub fn draw_diff(result: &RepairResult, width: f64) -> Drawing {
    let width = width.min(MAX_DIFF_WIDTH);
    let draw_line = |sign: &str, rule: &Rule, class: &str| {
        let rule_text = TextStyle::CODE.with_wrapping(width - 44.0, 6).draw_rule("", rule);
        let mut line = Drawing::stack_horizontally(
            [TextStyle::CODE.with_classes("strong").draw_text(sign), rule_text],
            12.0,
        );
        line.width = width - 20.0;
        line.with_box(class, (10.0, 6.0))
    };
    let draw_rule_diff = |edits: &[Edit]| {
        let removed =
            edits[0].original_rule.map(|index| draw_line("−", &result.original.rules[index], "error-card"));
        let added =
            edits[0].rule.map(|index| draw_line("+", &result.fit.definition.rules[index], "active-card"));
        let heading = TextStyle::LABEL.with_classes("strong").draw_text(describe_rule_change(edits));
        let mut effects = describe_edit_effects(edits);
        if effects.len() > MAX_EDITS_PER_RULE {
            let omitted_count = effects.drain(MAX_EDITS_PER_RULE..).count();
            effects.push(format!("and {}", format_count(omitted_count, "more condition")));
        }
        let effects = effects
            .iter()
            .map(|effect| TextStyle::LABEL.with_wrapping(width, 4).draw_spans(effect.split(' ')));
        Drawing::stack_vertically([heading].into_iter().chain(removed).chain(added).chain(effects), 5.0)
    };
    let edit_groups = group_edits_by_rule(result);
    let omission_note = draw_omitted_rule_note(edit_groups.len().saturating_sub(MAX_DRAWN_RULES));
    let rule_diffs = edit_groups.into_iter().take(MAX_DRAWN_RULES).map(draw_rule_diff);
    Drawing::stack_vertically(rule_diffs.chain(omission_note).chain([draw_error_bars(result, width)]), 22.0)
}

/// Names the rule that `edits` change, by its number in the repaired definition, and counts its edits.
fn describe_rule_change(edits: &[Edit]) -> String {
    let subject = match (edits[0].original_rule, edits[0].rule) {
        (Some(_), Some(index)) => format!("Rule {}", index + 1),
        (None, Some(index)) => format!("Rule {}, new", index + 1),
        (_, None) => "A dropped rule".to_owned(),
    };
    format!("{subject}: {}", format_count(edits[0].rule_distance, "edit"))
}

fn draw_error_bars(result: &RepairResult, width: f64) -> Drawing {
    let (original_errors, repaired_errors) = (result.original_errors, result.fit.errors());
    let max_errors = original_errors.max(repaired_errors).max(1);
    let draw_bar = |(label, error_count): (&str, usize)| {
        let length = ((width - 200.0) * error_count as f64 / max_errors as f64).max(1.0);
        let mut bar = TextStyle::LABEL.with_classes("strong").draw_text(label);
        bar.draw_rectangle("muted", (56.0, 2.0), (length, 14.0));
        TextStyle::LABEL.draw_text_at(
            &mut bar,
            (64.0 + length, 9.0),
            format_count(error_count, "row") + " wrong",
        );
        bar
    };
    Drawing::stack_vertically([("Before", original_errors), ("After", repaired_errors)].map(draw_bar), 4.0)
}
