//! The prior over causes: short conjunctions, few of them, and most mass on a deterministic test.

use crate::ask::domain::{Domain, Factor};
use crate::learn::description_length::ConditionCodeLengths;

/// The probability that a cause has 0, 1, 2, ... conditions.
const LENGTH_PRIOR: [f64; 5] = [0.02, 0.2, 0.26, 0.22, 0.14];
/// The ratio between the probabilities of consecutive lengths beyond `LENGTH_PRIOR`.
const LENGTH_PRIOR_DECAY: f64 = 0.55;
/// The concentration of the Dirichlet process on lengths, under which the causes of one test have similar lengths.
const LENGTH_CONCENTRATION: f64 = 2.0;

/// The odds of one cause against none, given a failure, and of each further cause.
const FIRST_CAUSE_ODDS: f64 = 5.0;
const FURTHER_CAUSE_ODDS: f64 = 0.15;

/// With more levels than this, a condition on an ordered factor is never an arbitrary set.
const MAX_ORDERED_SET_LEVEL_COUNT: u64 = 256;

/// The unnormalised prior of each single condition on one factor.
#[derive(Clone, Copy, Default)]
pub(super) struct ConditionWeights {
    pub equal: f64,
    /// Replaces `equal` for level 0 of a factor with two levels.
    pub equal_first: f64,
    pub not_equal: f64,
    pub threshold: f64,
    pub group: f64,
    /// The natural logarithm of the weight of `in` and of `not in`, before `set_value`.
    pub log_set: [f64; 2],
    /// The multiplier for each listed value after the first.
    pub set_value: f64,
}

impl ConditionWeights {
    fn new(factor: &Factor, is_item: bool) -> Self {
        let level_count = factor.level_count as f64;
        let none = Self { log_set: [f64::NEG_INFINITY; 2], ..Self::default() };
        if factor.level_count <= 2 {
            return Self { equal: 1.0, equal_first: if is_item { 0.1 } else { 1.0 }, ..none };
        }
        if factor.is_ordered {
            let weights = Self { equal: 0.2 / level_count.sqrt(), threshold: 0.8 / level_count, ..none };
            if factor.level_count > MAX_ORDERED_SET_LEVEL_COUNT {
                return weights;
            }
            let log_subset = 0.02f64.ln() - (level_count - 1.0) * 2f64.ln();
            return Self { log_set: [log_subset, f64::NEG_INFINITY], set_value: 1.0, ..weights };
        }
        let (equal, not_equal) = (1.8 / level_count, 0.5 / level_count / (level_count - 1.0).sqrt());
        let set_odds = if factor.is_high_cardinality() { 0.03 } else { 1.0 };
        let log_set = [equal, not_equal].map(|weight| (set_odds * weight).ln());
        Self { equal, not_equal, group: 0.4, log_set, set_value: 0.5 / level_count, ..none }
    }

    fn from_code_lengths(factor: &Factor, bits: &ConditionCodeLengths) -> Self {
        let to_weight = |bits: f64| (-bits).exp2();
        let (equal, not_equal) = (to_weight(bits.equal), to_weight(bits.not_equal));
        let has_sets = !factor.is_ordered && factor.level_count > 2;
        Self {
            equal,
            equal_first: equal,
            not_equal: if has_sets { not_equal } else { 0.0 },
            // `learn` encodes a threshold as one of a few, whose weight is spread here over all levels.
            threshold: to_weight(bits.threshold) * (32.0 / factor.level_count as f64).min(1.0),
            group: to_weight(bits.group),
            log_set: if has_sets { [equal.ln(), not_equal.ln()] } else { [f64::NEG_INFINITY; 2] },
            set_value: to_weight(bits.extra_value),
        }
    }
}

pub(in crate::ask) struct Prior {
    pub(super) weights_by_factor: Vec<ConditionWeights>,
    /// The odds that a cause sometimes passes.
    pub(super) flaky_odds: f64,
    /// The odds that a configuration without a cause sometimes fails.
    pub(super) background_odds: f64,
    /// Whether the weights are `learn`'s code lengths, which include the cost of a rule's length.
    is_description_length: bool,
}

impl Prior {
    /// The prior for the failures of a test.
    pub fn new(domain: &Domain) -> Self {
        let build_weights = |factor| ConditionWeights::new(factor, domain.items.is_some());
        Self {
            weights_by_factor: domain.factors.iter().map(build_weights).collect(),
            flaky_odds: 0.25,
            background_odds: 0.08,
            is_description_length: false,
        }
    }

    /// The prior for labels: 2 to the power of minus the bits in which `learn` encodes the rules.
    pub fn from_code_lengths(domain: &Domain, condition_bits: &[ConditionCodeLengths]) -> Self {
        let factors = domain.factors.iter().zip(condition_bits);
        Self {
            weights_by_factor: factors
                .map(|(factor, bits)| ConditionWeights::from_code_lengths(factor, bits))
                .collect(),
            flaky_odds: 0.02,
            background_odds: 0.02,
            is_description_length: true,
        }
    }

    /// The log odds of a cause with no conditions, in addition to causes of `other_lengths`.
    pub(super) fn compute_log_cause_odds(&self, other_lengths: &[usize]) -> f64 {
        if self.is_description_length {
            return 0.5f64.ln();
        }
        let odds = if other_lengths.is_empty() { FIRST_CAUSE_ODDS } else { FURTHER_CAUSE_ODDS };
        (odds * compute_length_probability(0, other_lengths)).ln()
    }

    /// The log odds of appending a condition to a sequence of `length`, before that condition's weight.
    pub(super) fn compute_log_extension_odds(&self, length: usize, other_lengths: &[usize]) -> f64 {
        if self.is_description_length {
            return -(length as f64 + 1.0).ln();
        }
        let ratio = compute_length_probability(length + 1, other_lengths)
            / compute_length_probability(length, other_lengths);
        (ratio / self.weights_by_factor.len().saturating_sub(length).max(1) as f64).ln()
    }
}

fn compute_length_probability(length: usize, other_lengths: &[usize]) -> f64 {
    let index = length.min(LENGTH_PRIOR.len() - 1);
    let base = LENGTH_PRIOR[index] * LENGTH_PRIOR_DECAY.powi((length - index).min(1_000) as i32);
    let equal_count = other_lengths.iter().filter(|&&other| other == length).count();
    (equal_count as f64 + LENGTH_CONCENTRATION * base) / (other_lengths.len() as f64 + LENGTH_CONCENTRATION)
}
