//! Splits a rule into condition groups, the units between which a report may break a line.

use super::strings::sanitize_text;
use crate::logic::{Condition, Rule};

/// Groups the conditions of `rule`: the lower and upper bound of a range together, any other alone.
pub(super) fn group_conditions(rule: &Rule) -> impl Iterator<Item = &[Condition]> {
    rule.conditions.chunk_by(|first, second| {
        first.column == second.column && first.test.is_lower_bound() && second.test.is_upper_bound()
    })
}

/// Formats each condition group of `rule` in formula syntax. An empty rule gives `["true"]`.
pub(super) fn format_condition_groups(rule: &Rule) -> Vec<String> {
    if rule.conditions.is_empty() {
        return vec!["true".to_owned()];
    }
    let format_group =
        |group: &[Condition]| sanitize_text(&group.iter().cloned().collect::<Rule>().to_string());
    group_conditions(rule).map(format_group).collect()
}
