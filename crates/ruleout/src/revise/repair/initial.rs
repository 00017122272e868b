//! Starting points for the descent.

use std::cmp::Reverse;

use super::diff;
use super::problem::RepairProblem;
use crate::learn::exact::edits::EditedRules;
use crate::logic::{Condition, Definition, Rule};

impl RepairProblem<'_> {
    /// The original definition without the conditions and rules that the language does not allow.
    pub(super) fn truncate_to_language(&self) -> EditedRules {
        let truncate_rule = |(rule_index, rule): (usize, &Rule)| {
            let allowed =
                rule.conditions.iter().filter(|condition| self.operators.allows_condition(condition));
            let mut rule: Rule = allowed.cloned().collect();
            while self.language.max_conditions.is_some_and(|limit| rule.size() > limit) {
                rule.conditions.pop();
            }
            self.language.max_rules.is_none_or(|limit| rule_index < limit).then_some(rule)
        };
        self.original.rules.iter().enumerate().map(truncate_rule).collect()
    }

    /// Expresses `target` as a repair, by greedily matching its rules to the most similar original rules.
    pub(super) fn align_rules(&self, target: &Definition) -> EditedRules {
        let mut pairs = Vec::new();
        for (original_index, original) in self.original.rules.iter().enumerate() {
            for (target_index, rule) in target.rules.iter().enumerate() {
                pairs.push((Reverse(score_similarity(original, rule)), original_index, target_index));
            }
        }
        pairs.sort_unstable();
        let mut rules: EditedRules = vec![None; self.original.rules.len()];
        let mut unmatched: EditedRules = target.rules.iter().cloned().map(Some).collect();
        for (_, original_index, target_index) in pairs {
            if rules[original_index].is_none() {
                rules[original_index] = unmatched[target_index].take();
            }
        }
        rules.extend(unmatched.into_iter().filter(Option::is_some));
        rules
    }
}

/// Sums over the conditions of `original` the best match in `rule`: 3 if equal, 2 for the same column and
/// operator type, and 1 for the same column.
fn score_similarity(original: &Rule, rule: &Rule) -> usize {
    let score_best_match = |condition: &Condition| {
        let score_match = |other: &Condition| {
            usize::from(condition == other)
                + usize::from(diff::has_same_form(condition, other))
                + usize::from(condition.column == other.column)
        };
        rule.conditions.iter().map(score_match).max().unwrap_or(0)
    };
    original.conditions.iter().map(score_best_match).sum()
}
