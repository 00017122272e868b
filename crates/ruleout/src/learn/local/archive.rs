//! The best solutions that the local search has visited, for the frontier and the rivals.

use std::collections::BTreeMap;

use super::pool::{LiteralPool, PoolRule, count_literals};

/// A difference in bits below this is rounding error.
pub(super) const EPSILON_BITS: f64 = 1e-6;
/// The most entries in [`SolutionArchive::shortest`]. Many turn out redundant or equivalent, so it is
/// several times the number of rivals that are reported.
const MAX_ARCHIVE_SIZE: usize = 64;
/// A solution this many bits longer than the best is too long to be a rival, and is not archived.
const MAX_EXTRA_BITS: f64 = 16.0;

/// Rules in canonical order, with their description length and loss on the sample.
#[derive(Debug, Clone)]
pub(super) struct ArchivedSolution {
    pub rules: Vec<PoolRule>,
    pub bits: f64,
    pub loss: f64,
}

#[derive(Debug, Clone, Default)]
pub(super) struct SolutionArchive {
    /// In ascending order of bits, each with its [`compute_structure_key`]. The keys are distinct.
    pub shortest: Vec<(Vec<PoolRule>, ArchivedSolution)>,
    /// The solution with the minimum loss at each size.
    pub best_by_size: BTreeMap<usize, ArchivedSolution>,
}

impl SolutionArchive {
    /// Stores `rules` if they are among the shortest or the best of their size.
    pub fn offer_solution(&mut self, pool: &LiteralPool, rules: &[PoolRule], bits: f64, loss: f64) {
        let build_entry = || ArchivedSolution { rules: sort_rules(rules.to_vec()), bits, loss };
        let size = rules.iter().map(|rule| count_literals(rule)).sum();
        if self
            .best_by_size
            .get(&size)
            .is_none_or(|best| (loss, bits + EPSILON_BITS) < (best.loss, best.bits))
        {
            self.best_by_size.insert(size, build_entry());
        }
        let is_within = |rank: usize, margin_bits: f64| {
            self.shortest.get(rank).is_none_or(|(_, entry)| bits < entry.bits + margin_bits)
        };
        if !is_within(0, MAX_EXTRA_BITS)
            || !is_within(MAX_ARCHIVE_SIZE - 1, 0.0)
            || self
                .shortest
                .iter()
                .any(|(_, entry)| entry.bits == bits && is_permutation(&entry.rules, rules))
        {
            return;
        }
        let key = compute_structure_key(pool, rules);
        match self.shortest.iter().position(|(entry_key, _)| *entry_key == key) {
            Some(index) if self.shortest[index].1.bits <= bits => return,
            Some(index) => drop(self.shortest.remove(index)),
            None => self.shortest.truncate(MAX_ARCHIVE_SIZE - 1),
        }
        let index = self.shortest.partition_point(|(_, entry)| entry.bits <= bits + EPSILON_BITS);
        self.shortest.insert(index, (key, build_entry()));
    }

    pub fn iter(&self) -> impl Iterator<Item = &ArchivedSolution> {
        self.shortest.iter().map(|(_, entry)| entry).chain(self.best_by_size.values())
    }
}

/// Whether `a` and `b` differ only in the order of rules and conditions.
fn is_permutation(a: &[PoolRule], b: &[PoolRule]) -> bool {
    let is_same_rule =
        |a: &PoolRule, b: &PoolRule| a.len() == b.len() && a.iter().all(|condition| b.contains(condition));
    a.len() == b.len() && a.iter().all(|a| b.iter().any(|b| is_same_rule(a, b)))
}

fn sort_rules(mut rules: Vec<PoolRule>) -> Vec<PoolRule> {
    rules.iter_mut().for_each(|rule| rule.sort());
    rules.sort();
    rules
}

/// The sorted `rules` with each threshold replaced by the first on its column.
fn compute_structure_key(pool: &LiteralPool, rules: &[PoolRule]) -> Vec<PoolRule> {
    let mut rules = rules.to_vec();
    for condition in rules.iter_mut().flatten() {
        condition.literal_indices[0] = pool.find_threshold_family(condition.literal_indices[0]).start;
    }
    sort_rules(rules)
}
