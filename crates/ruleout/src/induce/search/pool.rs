//! Rules with their coverage of the sample, and the cost of a set of them.

use super::body::Literal;
use crate::bits::BitSet;
use crate::search::set_cover::{CoverCandidate, remove_dominated};
use crate::search::{Budget, StopReason};

/// The cost of a missed positive in an exact search. It exceeds the size of any rule.
const EXACT_MISS_COST: usize = 1000;

/// What a program costs: its size, 1 for each false positive, and `miss_cost` for each false negative.
#[derive(Clone, Copy)]
pub(in crate::induce) struct Objective {
    /// Whether false positives are forbidden.
    pub is_exact: bool,
    pub miss_cost: usize,
    /// Only programs that cost at most this are of interest.
    pub max_cost: usize,
}

impl Objective {
    pub fn new(is_exact: bool) -> Self {
        Self { is_exact, miss_cost: if is_exact { EXACT_MISS_COST } else { 1 }, max_cost: usize::MAX }
    }

    /// The cost of a program, or `usize::MAX` if it is not allowed.
    pub fn compute_cost(self, size: usize, false_positive_count: usize, miss_count: usize) -> usize {
        match self.is_exact && false_positive_count > 0 {
            true => usize::MAX,
            false => size + false_positive_count + self.miss_cost * miss_count,
        }
    }

    /// The number of positives from which a rule of `size` costs less than missing them.
    pub fn get_min_coverage(self, size: usize) -> usize {
        size / self.miss_cost + 1
    }

    /// A cost that charges a rule for its false positives although rules can share them.
    ///
    /// A program with F false positives has at most `max_cost - F` left for sizes and misses. So scaling each
    /// size by `max_cost / (max_cost - F)`, or by less, keeps the total within `max_cost`.
    pub fn inflate_cost(self, size: usize, false_positive_count: usize) -> f64 {
        (size * self.max_cost) as f64 / self.max_cost.saturating_sub(false_positive_count) as f64
    }

    /// The most false positives with which a rule of `size` has an inflated cost of at most `limit`.
    pub fn get_max_false_positives(self, size: usize, limit: f64) -> usize {
        let max_cost = self.max_cost as f64;
        if self.is_exact { 0 } else { (max_cost * (1.0 - size as f64 / limit.min(max_cost)) + 1e-6) as usize }
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::induce) struct Rule {
    pub literals: Vec<Literal>,
    pub positives: BitSet,
    pub negatives: BitSet,
}

impl Rule {
    pub fn size(&self) -> usize {
        1 + self.literals.len()
    }

    /// The `groups` of positives that the rule covers.
    pub fn cover_groups(&self, groups: &[Vec<usize>]) -> BitSet {
        groups.iter().map(|group| self.positives.contains(group[0])).collect()
    }

    /// The size and the false positives.
    pub fn standalone_cost(&self) -> usize {
        self.size() + self.negatives.count()
    }
}

/// Removes each rule that is no smaller than another, and right only on examples that the other gets right.
pub(super) fn remove_dominated_rules(rules: Vec<Rule>, budget: &Budget) -> Result<Vec<Rule>, StopReason> {
    let Some(Rule { positives, negatives, .. }) = rules.first() else { return Ok(rules) };
    let positive_count = positives.universe_size();
    let has_false_positives = rules.iter().any(|rule| !rule.negatives.is_empty());
    let element_count = positive_count + if has_false_positives { negatives.universe_size() } else { 0 };
    let candidates = rules.iter().enumerate().map(|(payload, rule)| {
        let rejected = (positive_count..element_count)
            .filter(|element| !rule.negatives.contains(element - positive_count));
        CoverCandidate {
            payload,
            cost: rule.size(),
            covered: BitSet::from_indices(element_count, rule.positives.iter().chain(rejected)),
        }
    });
    Ok(remove_dominated(element_count, candidates, budget)?
        .iter()
        .map(|kept| rules[kept.payload].clone())
        .collect())
}

/// Groups the examples that are in the same `coverages`.
pub(super) fn group_examples<'a>(
    coverages: impl ExactSizeIterator<Item = &'a BitSet>,
    example_count: usize,
) -> Vec<Vec<usize>> {
    let mut covering_rules = vec![BitSet::empty(coverages.len()); example_count];
    for (index, coverage) in coverages.enumerate() {
        coverage.iter().for_each(|example| covering_rules[example].insert(index));
    }
    let mut groups: indexmap::IndexMap<BitSet, Vec<usize>, foldhash::fast::RandomState> = Default::default();
    covering_rules
        .into_iter()
        .enumerate()
        .for_each(|(example, key)| groups.entry(key).or_default().push(example));
    groups.into_values().collect()
}
