//! Decides whether a given number of rules of any length can be consistent with a sample.
//!
//! They can exactly when the positive examples partition into that many groups whose least general
//! generalisations cover no negative example. The search is DSATUR-style graph colouring: the row with the
//! fewest compatible groups is assigned first.

use super::sample::{LiteralIndices, LiteralSample};
use crate::bits::words::{
    build_prefix_mask, difference_with, find_partition_point, get_bit, has_any_bit, iter_set_bits, set_bit,
    union_with,
};
use crate::search::{Budget, StopReason};

/// The least general generalisation of a group of positive examples.
#[derive(Clone)]
struct PositiveGroup {
    /// The literals of each chain that cover every example in the group.
    chains: Vec<std::ops::Range<usize>>,
    /// For each column that allows a value set, the `Equal` literals of the group's values.
    value_sets: Vec<(usize, LiteralIndices)>,
    /// The positive examples that could each be added without covering a negative one.
    compatible_rows: Vec<u64>,
}

impl PositiveGroup {
    fn empty(sample: &LiteralSample) -> Self {
        let columns =
            (0..sample.column_values.len()).filter(|&column| sample.column_values[column].max_set_size >= 2);
        Self {
            chains: sample.chains.clone(),
            value_sets: columns.map(|column| (column, Vec::new())).collect(),
            compatible_rows: build_prefix_mask(sample.positive_rows.len(), sample.positive_word_count),
        }
    }

    fn with_row(&self, sample: &LiteralSample, row: usize) -> Self {
        let covers_row = |literal| get_bit(sample.get_positives(literal), row);
        let chains = self.chains.iter().filter(|chain| covers_row(chain.start));
        let add_row_value = |(column, values): &(usize, LiteralIndices)| {
            let value = sample.column_values[*column].literals.clone().find(|&value| covers_row(value))?;
            Some((*column, values.iter().copied().filter(|&other| other != value).chain([value]).collect()))
        };
        Self {
            chains: chains
                .map(|chain| chain.start..find_partition_point(chain.clone(), covers_row))
                .collect(),
            value_sets: self.value_sets.iter().filter_map(add_row_value).collect(),
            compatible_rows: self.compatible_rows.clone(),
        }
    }

    /// The group's conditions, each as a disjunction of literals.
    fn list_conditions(&self, sample: &LiteralSample) -> Vec<LiteralIndices> {
        let has_set = |literal: usize| {
            let column = sample.literals[literal].column;
            sample.column_values[column].literals.contains(&literal)
                && self.value_sets.iter().any(|set| set.0 == column)
        };
        let literals = self.chains.iter().map(|chain| chain.end - 1).filter(|&literal| !has_set(literal));
        literals.map(|literal| vec![literal]).chain(self.value_sets.iter().map(|set| set.1.clone())).collect()
    }

    /// The covered subset of `rows`, which is word `word_index` of a sample bitset.
    fn compute_covered_word(&self, sample: &LiteralSample, word_index: usize, mut rows: u64) -> u64 {
        let get_covered = |literal: usize| sample.get_covered(literal)[word_index];
        for (_, values) in &self.value_sets {
            rows &= values.iter().fold(0, |union, &value| union | get_covered(value));
        }
        let mut chains = self.chains.iter();
        while rows != 0
            && let Some(chain) = chains.next()
        {
            rows &= get_covered(chain.end - 1);
        }
        rows
    }
}

struct PartitionSearch<'a> {
    sample: &'a LiteralSample<'a>,
    max_group_count: usize,
    /// The sample bitset of the negative examples.
    negative_rows: Vec<u64>,
    groups: Vec<PositiveGroup>,
    budget: &'a Budget,
}

/// Finds at most `max_group_count` rules that are consistent with `sample`. Their size is not minimal.
pub(super) fn find_rules_by_partition(
    sample: &LiteralSample,
    max_group_count: usize,
    budget: &Budget,
) -> Result<Option<Vec<LiteralIndices>>, StopReason> {
    let negative_rows = [
        vec![0; sample.positive_word_count],
        build_prefix_mask(sample.negative_rows.len(), sample.negative_word_count),
    ]
    .concat();
    let mut search = PartitionSearch { sample, max_group_count, negative_rows, groups: Vec::new(), budget };
    if !search.assign_rows(build_prefix_mask(sample.positive_rows.len(), sample.positive_word_count))? {
        return Ok(None);
    }
    search.groups.iter().map(|group| search.select_conditions(group)).collect::<Result<_, _>>().map(Some)
}

impl PartitionSearch<'_> {
    fn is_consistent(&self, group: &PositiveGroup) -> bool {
        self.negative_rows.iter().enumerate().all(|(word_index, &rows)| {
            rows == 0 || group.compute_covered_word(self.sample, word_index, rows) == 0
        })
    }

    /// Whether every `unassigned` row can join a group. On success, `self.groups` holds the assignment.
    fn assign_rows(&mut self, unassigned: Vec<u64>) -> Result<bool, StopReason> {
        let count_compatible_groups =
            |row: usize| self.groups.iter().filter(|group| get_bit(&group.compatible_rows, row)).count();
        let Some(row) = iter_set_bits(&unassigned).min_by_key(|&row| count_compatible_groups(row)) else {
            return Ok(true);
        };
        let (saved_groups, sample) = (self.groups.clone(), self.sample);
        for index in 0..self.max_group_count.min(saved_groups.len() + 1) {
            if index == saved_groups.len() {
                self.groups.push(PositiveGroup::empty(sample));
            }
            if !get_bit(&self.groups[index].compatible_rows, row) {
                continue;
            }
            let mut group = self.groups[index].with_row(sample, row);
            let mut remaining = unassigned.clone();
            remaining.iter_mut().enumerate().for_each(|(word_index, rows)| {
                *rows &= !group.compute_covered_word(sample, word_index, *rows)
            });
            let mut compatible_rows = vec![0; sample.positive_word_count];
            for other in iter_set_bits(&remaining).filter(|&other| get_bit(&group.compatible_rows, other)) {
                self.budget.spend((200 + group.chains.len() * sample.negative_word_count) as u64)?;
                if self.is_consistent(&group.with_row(sample, other)) {
                    set_bit(&mut compatible_rows, other);
                }
            }
            group.compatible_rows = compatible_rows;
            let mut original_group = std::mem::replace(&mut self.groups[index], group);
            if self.is_consistent(&self.groups[index]) && self.assign_rows(remaining)? {
                return Ok(true);
            }
            original_group.compatible_rows[row / 64] &= !(1 << (row % 64));
            self.groups[index] = original_group;
        }
        self.groups = saved_groups;
        Ok(false)
    }

    /// Greedily selects conditions of `group` until they exclude every negative example.
    fn select_conditions(&self, group: &PositiveGroup) -> Result<LiteralIndices, StopReason> {
        let (mut covered_negatives, mut rule) = (self.negative_rows.clone(), Vec::new());
        let conditions = group.list_conditions(self.sample);
        while has_any_bit(&covered_negatives) {
            self.budget.spend((conditions.len() * (50 + 4 * covered_negatives.len())) as u64)?;
            let score_condition = |condition: &LiteralIndices| {
                let (mut matching, mut rows) = (vec![0; covered_negatives.len()], covered_negatives.clone());
                condition
                    .iter()
                    .for_each(|&literal| union_with(&mut matching, self.sample.get_covered(literal)));
                difference_with(&mut rows, &matching);
                (iter_set_bits(&rows).count() << 16) / condition.len()
            };
            let Some(best) = conditions.iter().max_by_key(|condition| score_condition(condition)) else {
                break;
            };
            self.sample.retain_covered(&mut covered_negatives, best);
            rule.extend(best);
        }
        Ok(rule)
    }
}
