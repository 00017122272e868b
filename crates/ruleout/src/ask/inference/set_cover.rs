//! Greedy weighted set cover of the failures, in which an observation may be misclassified at a cost.

use crate::ask::domain::Configuration;
use crate::bits::BitSet;

/// With at most this many candidates, the greedy search is restarted from each of them.
const MAX_RESTART_CANDIDATE_COUNT: usize = 100;

#[derive(Clone, Copy)]
pub(in crate::ask) struct WeightedConfiguration<'a> {
    pub configuration: &'a Configuration,
    /// The cost of misclassifying it, in bits.
    pub noise_bits: f64,
}

impl<'a> WeightedConfiguration<'a> {
    /// With a cost so high that it is never misclassified.
    pub fn new_trusted(configuration: &'a Configuration) -> Self {
        Self { configuration, noise_bits: 1e6 }
    }
}

/// The description length of a rule, and the indices of the failures and passes that it covers.
pub(super) struct RuleCoverage {
    pub bits: f64,
    pub failures: BitSet,
    pub passes: BitSet,
}

/// Returns the indices of the candidates with the lowest total of rule bits and noise bits found.
pub(super) fn select_rules(
    candidates: &[&RuleCoverage],
    failures: &[WeightedConfiguration],
    passes: &[WeightedConfiguration],
) -> Vec<usize> {
    // Adds the candidate with the best gain-to-cost ratio while that exceeds 1. Returns the total bits too.
    let complete_greedily = |mut selected: Vec<usize>, forbidden: Option<usize>| {
        let (mut false_negatives, mut false_positives) =
            (BitSet::full(failures.len()), BitSet::empty(passes.len()));
        for position in 0.. {
            if position == selected.len() {
                let compute_ratio = |index: usize| {
                    let candidate = candidates[index];
                    let cost =
                        candidate.bits + sum_noise_bits(&(&candidate.passes - &false_positives), passes);
                    (sum_noise_bits(&(&candidate.failures & &false_negatives), failures) / cost, index)
                };
                let eligible = (0..candidates.len()).filter(|&index| {
                    Some(index) != forbidden && candidates[index].failures.intersects(&false_negatives)
                });
                match eligible.map(compute_ratio).max_by(|left, right| left.0.total_cmp(&right.0)) {
                    Some((ratio, index)) if ratio > 1.0 => selected.push(index),
                    _ => break,
                }
            }
            false_negatives -= &candidates[selected[position]].failures;
            false_positives |= &candidates[selected[position]].passes;
        }
        let rule_bits: f64 = selected.iter().map(|&index| candidates[index].bits).sum();
        (
            rule_bits + sum_noise_bits(&false_negatives, failures) + sum_noise_bits(&false_positives, passes),
            selected,
        )
    };
    let select_shorter =
        |best: (f64, Vec<usize>), other: (f64, Vec<usize>)| if other.0 < best.0 { other } else { best };
    let mut best = complete_greedily(Vec::new(), None);
    if candidates.len() <= MAX_RESTART_CANDIDATE_COUNT {
        best = (0..candidates.len())
            .map(|first| complete_greedily(vec![first], None))
            .fold(best, select_shorter);
    }
    for removed in best.1.clone() {
        let repaired = complete_greedily(iter_except(&best.1, removed).collect(), Some(removed));
        best = select_shorter(best, repaired);
    }
    best.1
}

fn sum_noise_bits(indices: &BitSet, configurations: &[WeightedConfiguration]) -> f64 {
    indices.iter().map(|index| configurations[index].noise_bits).sum()
}

pub(super) fn iter_except(items: &[usize], omitted: usize) -> impl Iterator<Item = usize> + '_ {
    items.iter().copied().filter(move |&item| item != omitted)
}
