//! A solution of the local search: rules with their coverage of the sample.

use std::ops::Range;

use super::pool::{LiteralPool, PoolRule};
use crate::bits::BitSet;

/// In the similarity of two rules, the score for identical coverage and for each shared condition.
const JACCARD_SCORE: usize = 4096;
const SHARED_CONDITION_SCORE: usize = 256;

/// A set of rules, of which a prefix may be frozen.
#[derive(Debug, Clone)]
pub(super) struct CandidateRuleSet {
    pub rules: Vec<PoolRule>,
    rows_by_rule: Vec<BitSet>,
    frozen_count: usize,
    /// The sample rows that no frozen rule covers.
    active_rows: BitSet,
}

impl CandidateRuleSet {
    pub fn new(pool: &LiteralPool, rules: Vec<PoolRule>) -> Self {
        let active_rows = pool.sample.all_rows.clone();
        let rows_by_rule = rules.iter().map(|rule| pool.filter_rows(&active_rows, rule)).collect();
        Self { rules, rows_by_rule, frozen_count: 0, active_rows }
    }

    /// The indices of the rules that may change.
    pub fn unfrozen_indices(&self) -> Range<usize> {
        self.frozen_count..self.rules.len()
    }

    /// A copy in which only `unfrozen_count` rules may change: the one at `focus_index`, which is moved to the
    /// end, and those most similar to it.
    pub fn freeze_dissimilar_rules(
        &self,
        pool: &LiteralPool,
        focus_index: usize,
        unfrozen_count: usize,
    ) -> Self {
        let (focus_rule, focus_rows) = (&self.rules[focus_index], &self.rows_by_rule[focus_index]);
        let compute_similarity = |index: usize| {
            let shared_count =
                self.rules[index].iter().filter(|condition| focus_rule.contains(condition)).count();
            let intersection_size = self.rows_by_rule[index].count_intersection(focus_rows);
            let union_size = self.rows_by_rule[index].count() + focus_rows.count() - intersection_size;
            JACCARD_SCORE * intersection_size / union_size.max(1) + SHARED_CONDITION_SCORE * shared_count
        };
        let mut order = Vec::from_iter(0..self.rules.len());
        order.sort_by_cached_key(|&index| (index == focus_index, compute_similarity(index)));
        let (frozen_count, mut active_rows) =
            (order.len().saturating_sub(unfrozen_count), pool.sample.all_rows.clone());
        order[..frozen_count].iter().for_each(|&index| active_rows -= &self.rows_by_rule[index]);
        let (rules, rows_by_rule) =
            order.iter().map(|&index| (self.rules[index].clone(), self.rows_by_rule[index].clone())).unzip();
        Self { rules, rows_by_rule, frozen_count, active_rows }
    }

    pub fn insert_rule(&mut self, pool: &LiteralPool, index: usize, rule: PoolRule) {
        self.rows_by_rule.insert(index, pool.filter_rows(&pool.sample.all_rows, &rule));
        self.rules.insert(index, rule);
    }

    pub fn push_rule(&mut self, pool: &LiteralPool, rule: PoolRule) {
        self.insert_rule(pool, self.rules.len(), rule);
    }

    pub fn remove_rule(&mut self, index: usize) -> PoolRule {
        self.rows_by_rule.remove(index);
        self.rules.remove(index)
    }

    pub fn remove_last_rule(&mut self) -> PoolRule {
        self.remove_rule(self.rules.len() - 1)
    }

    /// The sample rows that no rule covers.
    pub fn find_uncovered_rows(&self) -> BitSet {
        let mut rows = self.active_rows.clone();
        self.rows_by_rule[self.frozen_count..].iter().for_each(|rule_rows| rows -= rule_rows);
        rows
    }
}
