//! The differences between two versions of a rule, and their edit count.

use crate::logic::{Condition, OperatorSet, Predicate, Rule, Value};

/// One condition added, dropped or changed, identified by its indices in the old rule and the new rule.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct ConditionChange {
    pub old_index: Option<usize>,
    pub new_index: Option<usize>,
    /// If a value list is edited, the number of values added or removed.
    pub value_edit_count: Option<usize>,
}

type ConditionMatcher<'a> = &'a dyn Fn(&Condition, &Condition) -> bool;

/// The values that `predicate` lists, and whether it covers them (`=`, `in`) or excludes them.
pub(super) fn get_value_list(predicate: &Predicate) -> Option<(&[Value], bool)> {
    match predicate {
        Predicate::Equal(_) | Predicate::In(_) => Some((predicate.values(), true)),
        Predicate::NotEqual(_) | Predicate::NotIn(_) => Some((predicate.values(), false)),
        _ => None,
    }
}

/// The number of values to add to or remove from `old` to get `new`, if that is less than the size of `new`.
fn count_value_edits(old: &Condition, new: &Condition, operators: OperatorSet) -> Option<usize> {
    let ((old_values, was_inclusion), (new_values, is_inclusion)) =
        (get_value_list(&old.test)?, get_value_list(&new.test)?);
    let shared_count = new_values.iter().filter(|value| old_values.contains(value)).count();
    let edit_count = (old_values.len() + new_values.len()).saturating_sub(2 * shared_count);
    let is_editable =
        old.column == new.column && was_inclusion == is_inclusion && operators.allows(&old.test);
    (is_editable && (1..new_values.len()).contains(&edit_count)).then_some(edit_count)
}

/// Whether two conditions test one column in the same direction: both lower bounds, both inclusions, etc.
pub(super) fn has_same_form(left: &Condition, right: &Condition) -> bool {
    let get_form = |predicate: &Predicate| {
        let is_inclusion = get_value_list(predicate).map(|(_, is_inclusion)| is_inclusion);
        (predicate.is_lower_bound(), predicate.is_upper_bound(), is_inclusion)
    };
    left.column == right.column && get_form(&left.test) == get_form(&right.test)
}

/// The conditions of `rule`, or none if it is absent.
pub(super) fn get_conditions(rule: Option<&Rule>) -> &[Condition] {
    rule.map_or(&[], |rule| &rule.conditions)
}

/// Matches the conditions of two rules, most similar first, and lists those that differ. Adding or
/// dropping an empty rule is one change with neither index.
pub(super) fn list_changes(
    old_rule: Option<&Rule>,
    new_rule: Option<&Rule>,
    operators: OperatorSet,
) -> Vec<ConditionChange> {
    let (old, new) = (get_conditions(old_rule), get_conditions(new_rule));
    if old.is_empty() && new.is_empty() && old_rule.is_some() != new_rule.is_some() {
        return vec![ConditionChange::default()];
    }
    let matchers: [ConditionMatcher; 5] = [
        &|left, right| left == right,
        &|left, right| count_value_edits(left, right, operators).is_some(),
        &has_same_form,
        &|left, right| left.column == right.column,
        &|_, _| true,
    ];
    let (mut unmatched_old, mut unmatched_new) = (Vec::from_iter(0..old.len()), Vec::from_iter(0..new.len()));
    let mut changes = Vec::new();
    for is_match in matchers {
        unmatched_old.retain(|&old_index| {
            let position =
                unmatched_new.iter().position(|&new_index| is_match(&old[old_index], &new[new_index]));
            let Some(new_index) = position.map(|position| unmatched_new.remove(position)) else {
                return true;
            };
            if old[old_index] != new[new_index] {
                let value_edit_count = count_value_edits(&old[old_index], &new[new_index], operators);
                changes.push(ConditionChange {
                    old_index: Some(old_index),
                    new_index: Some(new_index),
                    value_edit_count,
                });
            }
            false
        });
    }
    changes.extend(
        unmatched_old
            .into_iter()
            .map(|index| ConditionChange { old_index: Some(index), ..Default::default() }),
    );
    changes.sort_by_key(|change| change.old_index);
    changes.extend(
        unmatched_new
            .into_iter()
            .map(|index| ConditionChange { new_index: Some(index), ..Default::default() }),
    );
    changes
}

/// The number of edits in `changes`. A new value set counts as one edit per value.
pub(super) fn count_edits(changes: &[ConditionChange], new_rule: Option<&Rule>) -> usize {
    let condition_changes = changes.iter().filter(|change| change.value_edit_count.is_none());
    let added_size = condition_changes
        .clone()
        .filter_map(|change| Some(get_conditions(new_rule)[change.new_index?].size()))
        .sum();
    let dropped_count =
        condition_changes.filter(|change| change.old_index.is_some() || change.new_index.is_none()).count();
    dropped_count.max(added_size) + changes.iter().filter_map(|change| change.value_edit_count).sum::<usize>()
}

/// Applies `changes`, a subset of those from `old_rule` to `new_rule`, keeping the old condition order.
pub(super) fn apply_changes(old_rule: &Rule, new_rule: &Rule, changes: &[ConditionChange]) -> Rule {
    let mut conditions: Vec<Option<&Condition>> = old_rule.conditions.iter().map(Some).collect();
    for change in changes {
        let condition = change.new_index.map(|index| &new_rule.conditions[index]);
        match change.old_index {
            Some(index) => conditions[index] = condition,
            None => conditions.push(condition),
        }
    }
    conditions.into_iter().flatten().cloned().collect()
}
