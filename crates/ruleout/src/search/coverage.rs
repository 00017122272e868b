//! Coverage tracking: which rows a condition, a rule or a set of rules covers.

use std::sync::{Arc, Mutex};

use crate::Result;
use crate::bits::BitSet;
use crate::logic::{Condition, Rule};
use crate::table::Table;

/// The cache is cleared when its bitsets exceed this many bits (64 MiB).
const MAX_CACHED_BITS: usize = 1 << 29;

/// Evaluates rules on all rows of a table, caching the rows of each condition.
pub(crate) struct CoverageCache<'a> {
    table: &'a Table,
    /// Keyed by the condition's text.
    rows_by_condition: Mutex<foldhash::HashMap<String, Arc<BitSet>>>,
}

impl<'a> CoverageCache<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self { table, rows_by_condition: Mutex::default() }
    }

    /// The rows that `condition` covers.
    pub fn evaluate_condition(&self, condition: &Condition) -> Result<Arc<BitSet>> {
        let lock_cache = || self.rows_by_condition.lock().expect("no thread panics while it holds the cache");
        let key = condition.to_string();
        if let Some(rows) = lock_cache().get(&key) {
            return Ok(rows.clone());
        }
        let rows = Arc::new(self.table.evaluate_condition(condition)?);
        let mut cache = lock_cache();
        if cache.len() * self.table.row_count() > MAX_CACHED_BITS {
            cache.clear();
        }
        cache.insert(key, rows.clone());
        Ok(rows)
    }

    fn evaluate_conjunction<'c>(
        &self,
        conditions: impl IntoIterator<Item = &'c Condition>,
    ) -> Result<BitSet> {
        let mut rows = BitSet::full(self.table.row_count());
        for condition in conditions {
            rows &= &*self.evaluate_condition(condition)?;
        }
        Ok(rows)
    }

    /// The rows that `rule` covers.
    pub fn evaluate_rule(&self, rule: &Rule) -> Result<BitSet> {
        self.evaluate_conjunction(&rule.conditions)
    }

    /// The rows that any of `rules` covers.
    pub fn evaluate_rules<'r>(&self, rules: impl IntoIterator<Item = &'r Rule>) -> Result<BitSet> {
        let mut rows = BitSet::empty(self.table.row_count());
        for rule in rules {
            rows |= &self.evaluate_rule(rule)?;
        }
        Ok(rows)
    }

    /// How many of `rules` cover each row.
    pub fn count_coverage<'r>(&self, rules: impl IntoIterator<Item = &'r Rule>) -> Result<CoverageCounts> {
        let mut counts = CoverageCounts::new(self.table.row_count());
        for rule in rules {
            counts.add_rule(self.evaluate_rule(rule)?);
        }
        Ok(counts)
    }

    /// The rows whose prediction depends only on the condition at `condition_index`: those that satisfy
    /// the rest of `rule` and are not `covered_by_others`. An index past the end stands for a new condition.
    pub fn find_decided_rows(
        &self,
        rule: &Rule,
        condition_index: usize,
        covered_by_others: &BitSet,
    ) -> Result<BitSet> {
        let rest = rule.conditions.iter().enumerate().filter(|&(index, _)| index != condition_index);
        let mut rows = self.evaluate_conjunction(rest.map(|(_, condition)| condition))?;
        rows -= covered_by_others;
        Ok(rows)
    }
}

/// The number of rules that cover each row, so that one rule can be removed without evaluating the others.
pub(crate) struct CoverageCounts {
    /// Bit-sliced counters: one bitset per binary digit, least significant first. There are at least two.
    digits: Vec<BitSet>,
}

impl CoverageCounts {
    pub fn new(row_count: usize) -> Self {
        Self { digits: vec![BitSet::empty(row_count); 2] }
    }

    /// Increments the count of each of `rule_rows`.
    pub fn add_rule(&mut self, rule_rows: BitSet) {
        let mut carry = rule_rows;
        for digit in &mut self.digits {
            *digit ^= &carry;
            carry -= digit;
        }
        if !carry.is_empty() {
            self.digits.push(carry);
        }
    }

    /// Decrements the count of each of `rule_rows`, which were added earlier.
    pub fn remove_rule(&mut self, rule_rows: BitSet) {
        let mut borrow = rule_rows;
        for digit in &mut self.digits {
            *digit ^= &borrow;
            borrow &= digit;
        }
    }

    /// The rows that at least one rule covers.
    pub fn find_covered_rows(&self) -> BitSet {
        &self.find_overlap() | &self.digits[0]
    }

    /// The rows that stay covered without the rule that covers `rule_rows`.
    pub fn find_covered_rows_without(&self, rule_rows: &BitSet) -> BitSet {
        &self.find_overlap() | &(&self.digits[0] - rule_rows)
    }

    /// The rows that at least two rules cover.
    pub fn find_overlap(&self) -> BitSet {
        let mut rows = self.digits[1].clone();
        self.digits[2..].iter().for_each(|digit| rows |= digit);
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bit_sliced_counts_match_per_row_counts() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut rules: Vec<BitSet> = (0..11).map(|_| (0..500).map(|_| rng.bool()).collect()).collect();
        let mut counts = CoverageCounts::new(500);
        rules.iter().for_each(|rows| counts.add_rule(rows.clone()));
        while let Some(removed) = rules.pop() {
            let find_expected = |min_count: usize| -> BitSet {
                (0..500)
                    .map(|row| rules.iter().filter(|rows| rows.contains(row)).count() >= min_count)
                    .collect()
            };
            assert_eq!(counts.find_covered_rows_without(&removed), find_expected(1));
            counts.remove_rule(removed);
            assert_eq!(
                (counts.find_covered_rows(), counts.find_overlap()),
                (find_expected(1), find_expected(2))
            );
        }
    }
}
