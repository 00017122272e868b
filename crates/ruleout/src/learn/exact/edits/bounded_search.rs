//! Depth-first search, bounded by an edit count and an error count, over the edits of a definition.
//!
//! Each node takes one violated constraint, such as a misclassified row. It branches on every edit that
//! could help to fix it, and last on accepting it as an error. Later branches exclude the earlier ones.

use super::edited_rule::{EditedCondition, EditedRule, OriginalCondition};
use crate::bits::words::{
    build_prefix_mask, find_partition_point, get_bit, has_any_bit, intersect_with, is_subset, iter_set_bits,
    set_bit, union_with,
};
use crate::learn::exact::sample::LiteralSample;
use crate::learn::exact::{ExactSearchError, MAX_SEARCH_DEPTH};
use crate::logic::{Language, Rule};
use crate::search::{Budget, StopReason};

/// The approximate work of copying a rule and finding the next violation.
const NODE_WORK: u64 = 300;

/// The original rules in order, with `None` for each dropped one, followed by the new rules.
pub(crate) type EditedRules = Vec<Option<Rule>>;

/// `Ok(true)` once a solution has been accepted, which ends the search.
type SearchStatus = Result<bool, ExactSearchError>;

pub(super) struct EditProblem<'a> {
    pub sample: &'a LiteralSample<'a>,
    pub language: Language,
    /// The maximum number of edits.
    pub max_edits: usize,
    /// The maximum number of misclassified rows in the sample.
    pub max_errors: usize,
    /// Whether dropping any rule costs one edit, as adding an unsatisfiable condition would.
    pub drops_rule_in_one_edit: bool,
    /// Called with each solution. It returns true to end the search.
    pub accept: &'a mut dyn FnMut(EditedRules) -> SearchStatus,
    pub budget: &'a Budget,
}

/// Searches until a solution is accepted. Returns whether one was, and the work done. The first
/// `prepaid_work` units are not charged to the budget.
pub(super) fn search_edits<'a>(
    problem: EditProblem<'a>,
    original: &'a [Vec<OriginalCondition>],
    prepaid_work: u64,
) -> Result<(bool, u64), ExactSearchError> {
    let sample = problem.sample;
    let mut search = BoundedEditSearch {
        rules: original.iter().map(|rule| EditedRule::new(Some(rule), sample)).collect(),
        empty_rule: EditedRule::new(None, sample),
        positives: build_prefix_mask(sample.positive_rows.len(), sample.stride()),
        accepted_errors: vec![0; sample.stride()],
        problem,
        depth: 0,
        work: 0,
        charged_work: prepaid_work,
    };
    Ok((search.visit()?, search.work))
}

struct BoundedEditSearch<'a> {
    problem: EditProblem<'a>,
    rules: Vec<EditedRule<'a>>,
    empty_rule: EditedRule<'a>,
    positives: Vec<u64>,
    /// The rows that this branch accepts as misclassified.
    accepted_errors: Vec<u64>,
    depth: usize,
    work: u64,
    charged_work: u64,
}

/// The lowest row in the bitset whose words `get_word` returns.
fn find_first_row(word_count: usize, get_word: impl Fn(usize) -> u64) -> Option<usize> {
    (0..word_count)
        .map(|index| (index, get_word(index)))
        .find(|pair| pair.1 != 0)
        .map(|(index, word)| 64 * index + word.trailing_zeros() as usize)
}

impl<'a> BoundedEditSearch<'a> {
    fn count_edits(&self) -> usize {
        self.rules.iter().map(EditedRule::compute_cost).sum()
    }

    fn visit(&mut self) -> SearchStatus {
        self.work += NODE_WORK + 8 * (self.positives.len() * self.rules.len()) as u64;
        if self.work > self.charged_work {
            self.problem.budget.spend(self.work - self.charged_work + 8 * NODE_WORK)?;
            self.charged_work = self.work + 8 * NODE_WORK;
        }
        if self.depth > MAX_SEARCH_DEPTH {
            return Err(StopReason::WorkLimit.into());
        }
        if self.count_edits() > self.problem.max_edits {
            return Ok(false);
        }
        self.depth += 1;
        let is_done = self.branch_on_violation();
        self.depth -= 1;
        is_done
    }

    fn branch_on_violation(&mut self) -> SearchStatus {
        let (word_count, sample) = (self.positives.len(), self.problem.sample);
        let active_rules = || self.rules.iter().enumerate().filter(|(_, rule)| rule.drop_cost.is_none());
        for (index, rule) in active_rules() {
            if find_first_row(word_count, |word_index| {
                rule.required_rows[word_index] & rule.forbidden_rows[word_index]
            })
            .is_some()
            {
                return Ok(false);
            }
            if let Some(row) = find_first_row(word_count, |word_index| {
                rule.required_rows[word_index] & !rule.covered[word_index]
            }) {
                return self.generalise_rule(index, row);
            }
            let is_disallowed = |condition: &EditedCondition| match condition {
                EditedCondition::Original { original, .. } => {
                    !sample.operators.allows_condition(&original.condition)
                }
                _ => false,
            };
            if let Some(position) = rule.conditions.iter().position(is_disallowed) {
                return Ok(self.remove_condition(index, position)? || self.drop_rule(index)?);
            }
            if self.problem.language.max_conditions.is_some_and(|limit| rule.size() > limit) {
                return self.shorten_rule(index);
            }
        }
        if self.problem.language.max_rules.is_some_and(|limit| active_rules().count() > limit) {
            return self.try_each(0..self.rules.len(), Self::drop_rule);
        }
        for (index, rule) in active_rules() {
            let get_wrongly_covered = |word_index: usize| {
                rule.covered[word_index]
                    & (rule.forbidden_rows[word_index]
                        | !(self.positives[word_index] ^ self.accepted_errors[word_index]))
            };
            if let Some(row) = find_first_row(word_count, get_wrongly_covered) {
                return self.specialise_rule(index, row);
            }
        }
        let covered = self.compute_coverage_without(usize::MAX);
        match find_first_row(word_count, |word_index| {
            self.positives[word_index] & !covered[word_index] & !self.accepted_errors[word_index]
        }) {
            Some(row) => self.cover_positive(row),
            None => (self.problem.accept)(self.rules.iter().map(|rule| rule.to_rule(sample)).collect()),
        }
    }

    fn try_each(
        &mut self,
        choices: impl IntoIterator<Item = usize>,
        mut attempt: impl FnMut(&mut Self, usize) -> SearchStatus,
    ) -> SearchStatus {
        choices.into_iter().try_fold(false, |is_done, choice| Ok(is_done || attempt(self, choice)?))
    }

    fn compute_coverage_without(&self, skipped: usize) -> Vec<u64> {
        let mut covered = vec![0; self.positives.len()];
        let rules = self
            .rules
            .iter()
            .enumerate()
            .filter(|(index, rule)| *index != skipped && rule.drop_cost.is_none());
        rules.for_each(|(_, rule)| union_with(&mut covered, &rule.covered));
        covered
    }

    /// Searches the subtree in which `change` is applied to rule `index`, then restores the rule.
    fn visit_modified(&mut self, index: usize, change: impl FnOnce(&mut EditedRule<'a>)) -> SearchStatus {
        let saved_rule = self.rules[index].clone();
        change(&mut self.rules[index]);
        let is_done = self.visit();
        self.rules[index] = saved_rule;
        is_done
    }

    fn visit_with_conditions(
        &mut self,
        index: usize,
        change: impl FnOnce(&mut EditedRule<'a>),
    ) -> SearchStatus {
        let sample = self.problem.sample;
        self.visit_modified(index, |rule| {
            change(rule);
            rule.update_coverage(sample);
        })
    }

    /// Calls `continue_search` with `row` accepted as an error, unless `max_errors` is reached.
    fn visit_with_error(
        &mut self,
        row: usize,
        continue_search: impl FnOnce(&mut Self) -> SearchStatus,
    ) -> SearchStatus {
        if iter_set_bits(&self.accepted_errors).count() == self.problem.max_errors {
            return Ok(false);
        }
        set_bit(&mut self.accepted_errors, row);
        let is_done = continue_search(self);
        self.accepted_errors[row / 64] ^= 1 << (row % 64);
        is_done
    }

    fn drop_rule(&mut self, index: usize) -> SearchStatus {
        let rule = &self.rules[index];
        let drop_cost = if self.problem.drops_rule_in_one_edit { 1 } else { rule.conditions.len().max(1) };
        Ok(rule.compute_cost() == 0
            && !has_any_bit(&rule.required_rows)
            && self.visit_modified(index, |rule| rule.drop_cost = Some(drop_cost))?)
    }

    fn remove_condition(&mut self, index: usize, position: usize) -> SearchStatus {
        Ok(self.rules[index].conditions[position].is_unedited()
            && self.visit_with_conditions(index, |rule| {
                rule.conditions.remove(position);
                rule.removed_count += 1;
            })?)
    }

    /// Branches on removing from an original value list each value whose rows satisfy `is_removable`.
    fn remove_value(
        &mut self,
        index: usize,
        position: usize,
        is_removable: impl Fn(&[u64]) -> bool,
    ) -> SearchStatus {
        let EditedCondition::Original { original, removed_values, .. } =
            &self.rules[index].conditions[position]
        else {
            return Ok(false);
        };
        // One original value must remain: otherwise a new condition would cost no more.
        let values =
            (0..original.value_rows.len()).filter(|_| removed_values.len() + 1 < original.value_rows.len());
        let values: Vec<usize> = values
            .filter(|value| !removed_values.contains(value) && is_removable(&original.value_rows[*value]))
            .collect();
        self.try_each(values, |search, value| {
            search.visit_with_conditions(index, |rule| {
                if let EditedCondition::Original { removed_values, .. } = &mut rule.conditions[position] {
                    removed_values.push(value);
                }
            })
        })
    }

    fn shorten_rule(&mut self, index: usize) -> SearchStatus {
        let positions = 0..self.rules[index].conditions.len();
        let shorten_condition = |search: &mut Self, position| {
            Ok(search.remove_condition(index, position)? || search.remove_value(index, position, |_| true)?)
        };
        Ok(self.try_each(positions, shorten_condition)? || self.drop_rule(index)?)
    }

    /// Branches on the edits that make the first condition that excludes `row` cover it.
    fn generalise_rule(&mut self, index: usize, row: usize) -> SearchStatus {
        let (sample, conditions) = (self.problem.sample, &self.rules[index].conditions);
        let Some(position) =
            conditions.iter().position(|condition| !get_bit(&condition.compute_coverage(sample), row))
        else {
            return Ok(false);
        };
        let column = match &conditions[position] {
            EditedCondition::Literal { .. } => return Ok(false),
            EditedCondition::ValueSet { column, .. } => *column,
            EditedCondition::Original { original, .. } if !original.is_inclusion_list() => {
                return Ok(self.remove_value(index, position, |rows| get_bit(rows, row))?
                    || self.remove_condition(index, position)?);
            }
            EditedCondition::Original { original, .. }
                if original.value_rows.iter().any(|rows| get_bit(rows, row)) =>
            {
                return Ok(false);
            }
            EditedCondition::Original { original, .. } => original.column,
        };
        let value = sample.column_values[column]
            .literals
            .clone()
            .find(|&value| get_bit(sample.get_covered(value), row));
        let add_value = |search: &mut Self, value| {
            search.visit_with_conditions(index, |rule| {
                if let EditedCondition::ValueSet { values, .. }
                | EditedCondition::Original { added_values: values, .. } = &mut rule.conditions[position]
                {
                    values.push(value);
                }
            })
        };
        Ok(self.try_each(value, add_value)? || self.remove_condition(index, position)?)
    }

    /// Branches on the ways to handle a `row` that rule `index` wrongly covers.
    fn specialise_rule(&mut self, index: usize, row: usize) -> SearchStatus {
        let remove_value = |search: &mut Self, position: usize| {
            let is_list = match &search.rules[index].conditions[position] {
                EditedCondition::Original { original, .. } => original.is_inclusion_list(),
                _ => false,
            };
            Ok(is_list && search.remove_value(index, position, |rows| get_bit(rows, row))?)
        };
        let is_done = self.drop_rule(index)?
            || self.try_each(0..self.rules[index].conditions.len(), remove_value)?
            || self.add_literal(index, row)?
            || self.add_value_set(index, row)?;
        let require_row =
            |search: &mut Self| search.visit_modified(index, |rule| set_bit(&mut rule.required_rows, row));
        let may_be_false_positive =
            !get_bit(&self.positives, row) && !get_bit(&self.rules[index].forbidden_rows, row);
        Ok(is_done || may_be_false_positive && self.visit_with_error(row, require_row)?)
    }

    fn add_literal(&mut self, index: usize, row: usize) -> SearchStatus {
        let sample = self.problem.sample;
        let (rule, mut uncovered_positives) = (&self.rules[index], self.compute_coverage_without(index));
        uncovered_positives
            .iter_mut()
            .zip(&self.positives)
            .for_each(|(covered, positives)| *covered = positives & !*covered);
        let false_positive_count =
            iter_set_bits(&self.accepted_errors).filter(|&row| !get_bit(&self.positives, row)).count();
        // Indexed by the number of conditions added: 0 tightens a threshold, and 1 adds a literal.
        // `is_final` means that no edit would remain to cover the positive examples that it excludes.
        let available_edits = self.problem.max_edits + rule.compute_cost() - self.count_edits();
        let others_generalise_freely = self
            .rules
            .iter()
            .enumerate()
            .any(|(other_index, other)| other_index != index && other.can_generalise_freely(0));
        let is_affordable = [0, 1].map(|added_count| rule.compute_cost_with(added_count) <= available_edits);
        let is_final = [0, 1].map(|added_count| {
            rule.compute_cost_with(added_count) == available_edits
                && !others_generalise_freely
                && !rule.can_generalise_freely(added_count)
        });
        self.work += (sample.chains.len() * (8 + self.positives.len())) as u64;

        let (mut chain_limits, mut is_done) = (rule.chain_limits.clone(), false);
        chain_limits.resize(sample.chains.len(), u32::MAX);
        for (chain_index, chain) in sample.chains.iter().enumerate() {
            let rule = &self.rules[index];
            let literal =
                find_partition_point(chain.clone(), |literal| get_bit(sample.get_covered(literal), row));
            if literal >= chain.end.min(chain_limits[chain_index] as usize)
                || !is_subset(&rule.required_rows, sample.get_covered(literal))
            {
                continue;
            }
            let position = rule
                .conditions
                .iter()
                .position(|condition| matches!(condition, EditedCondition::Literal { chain_index: other, .. } if *other == chain_index));
            let added_count = usize::from(position.is_none());
            let false_negative_counts =
                uncovered_positives.iter().zip(&rule.covered).zip(sample.get_positives(literal)).map(
                    |((uncovered, by_rule), by_literal)| (uncovered & !(by_rule & by_literal)).count_ones(),
                );
            if is_affordable[added_count]
                && !(is_final[added_count]
                    && false_negative_counts.sum::<u32>() as usize + false_positive_count
                        > self.problem.max_errors)
            {
                is_done = self.visit_modified(index, |rule| {
                    rule.chain_limits.clone_from(&chain_limits);
                    intersect_with(&mut rule.covered, sample.get_covered(literal));
                    match position {
                        Some(position) => {
                            rule.conditions[position] = EditedCondition::Literal { chain_index, literal }
                        }
                        None => rule.conditions.push(EditedCondition::Literal { chain_index, literal }),
                    }
                })?;
            }
            if is_done {
                break;
            }
            chain_limits[chain_index] = literal as u32;
        }
        Ok(is_done)
    }

    /// Branches on a new value set of one value, on each column. `generalise_rule` adds the other values.
    fn add_value_set(&mut self, index: usize, row: usize) -> SearchStatus {
        let (sample, rule) = (self.problem.sample, &self.rules[index]);
        if self.count_edits() - rule.compute_cost() + rule.compute_cost_with(2) > self.problem.max_edits {
            return Ok(false);
        }
        let has_set = |column| {
            rule.conditions.iter().any(|condition| matches!(condition, EditedCondition::ValueSet { column: other, .. } if *other == column))
        };
        let columns = (0..sample.column_values.len())
            .filter(|&column| sample.column_values[column].max_set_size >= 2 && !has_set(column));
        let required_row = iter_set_bits(&rule.required_rows).next();
        let is_candidate = |&value: &usize| {
            !get_bit(sample.get_covered(value), row)
                && required_row.is_none_or(|required| get_bit(sample.get_covered(value), required))
        };
        let values: Vec<usize> = columns
            .flat_map(|column| sample.column_values[column].literals.clone())
            .filter(is_candidate)
            .collect();
        self.try_each(values, |search, value| {
            search.visit_with_conditions(index, |rule| {
                set_bit(&mut rule.forbidden_rows, row);
                rule.conditions.push(EditedCondition::ValueSet {
                    column: sample.literals[value].column,
                    values: vec![value],
                });
            })
        })
    }

    /// Branches on the ways to handle a positive `row` that no rule covers.
    fn cover_positive(&mut self, row: usize) -> SearchStatus {
        let mut is_done = false;
        let saved_words: Vec<u64> = self.rules.iter().map(|rule| rule.forbidden_rows[row / 64]).collect();
        for index in 0..self.rules.len() {
            let rule = &self.rules[index];
            if !is_done
                && rule.drop_cost.is_none()
                && rule
                    .conditions
                    .iter()
                    .any(|condition| !matches!(condition, EditedCondition::Literal { .. }))
            {
                is_done = self.visit_modified(index, |rule| set_bit(&mut rule.required_rows, row))?;
            }
            set_bit(&mut self.rules[index].forbidden_rows, row);
        }
        if !is_done && self.count_edits() < self.problem.max_edits {
            self.rules.push(self.empty_rule.clone());
            is_done =
                self.visit_modified(self.rules.len() - 1, |rule| set_bit(&mut rule.required_rows, row))?;
            self.rules.pop();
        }
        is_done = is_done || self.visit_with_error(row, Self::visit)?;
        self.rules.iter_mut().zip(saved_words).for_each(|(rule, word)| rule.forbidden_rows[row / 64] = word);
        Ok(is_done)
    }
}
