//! The Gibbs step: the posterior over one more condition of a cause, given its other conditions and the other causes.

use std::ops::Range;

use fastrand::Rng;

use super::likelihood::Likelihood;
use super::prior::{ConditionWeights, Prior};
use crate::ask::domain::{Domain, Factor};
use crate::ask::runs::{Observation, OutcomeCounts};
use crate::bits::BitSet;
use crate::logic::IntervalSet;

/// A cause has at most one condition on a factor, or one lower and one upper bound.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum ConditionType {
    LowerBound,
    UpperBound,
    Set,
}

pub(super) struct SampledCondition {
    pub factor: usize,
    pub condition_type: ConditionType,
    pub levels: IntervalSet,
    /// The observations that satisfy it.
    pub coverage: BitSet,
    /// The log prior of all conditions that could replace it, each weighted by its relative likelihood.
    pub log_mass: f64,
}

/// Everything that the distribution of the next condition depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct GibbsContext {
    /// The observations that no other cause covers.
    pub residual: BitSet,
    /// Those of `residual` that satisfy the other conditions.
    pub region: BitSet,
    /// The factor and type of each other condition, sorted.
    pub used: Vec<(usize, ConditionType)>,
    pub is_another_flaky: bool,
}

/// Conditions that cover the same observations of the region.
enum ConditionClass {
    Equal(u64),
    NotEqual(u64),
    Group(usize),
    /// The range of the first covered level.
    AtLeast(Range<u64>),
    /// The range of the first excluded level.
    Below(Range<u64>),
    /// The sets that cover the region's levels with a failure, and exclude its other levels.
    Set {
        is_complement: bool,
        listed: IntervalSet,
        observed: IntervalSet,
    },
}

struct Candidate {
    factor: usize,
    class: ConditionClass,
    log_weight: f64,
    log_likelihood: f64,
}

pub(super) struct ConditionDistribution {
    candidates: Vec<Candidate>,
    cumulative_weights: Vec<f64>,
    /// The logarithm of the sum of prior times likelihood over the candidates.
    pub log_total: f64,
    /// The log likelihood with no further condition.
    pub base_log_likelihood: f64,
}

/// The distinct observed levels of a factor, ascending, and the index among them of each observation's level.
struct FactorBins {
    levels: Vec<u64>,
    bin_by_observation: Vec<u32>,
}

pub(super) struct ConditionSampler<'a> {
    domain: &'a Domain,
    observations: &'a [Observation<'a>],
    pub prior: &'a Prior,
    pub likelihood: Likelihood,
    bins: Vec<FactorBins>,
}

impl<'a> ConditionSampler<'a> {
    pub fn new(domain: &'a Domain, observations: &'a [Observation<'a>], prior: &'a Prior) -> Self {
        let build_bins = |factor: usize| {
            let column =
                Vec::from_iter(observations.iter().map(|observation| observation.configuration[factor]));
            let mut levels = column.clone();
            levels.sort_unstable();
            levels.dedup();
            let find_bin = |level: &u64| levels.partition_point(|other| other < level) as u32;
            FactorBins { bin_by_observation: column.iter().map(find_bin).collect(), levels }
        };
        let bins = (0..domain.factors.len()).map(build_bins).collect();
        Self { domain, observations, prior, likelihood: Likelihood::new(observations, prior), bins }
    }

    pub fn build_distribution(&self, context: &GibbsContext) -> ConditionDistribution {
        let likelihood = &self.likelihood;
        let residual_counts = likelihood.sum_counts(&context.residual);
        let score_counts = |covered: OutcomeCounts| {
            likelihood.score_cause(covered, context.is_another_flaky)
                + likelihood.score_background(residual_counts - covered)
        };
        let members = Vec::from_iter(context.region.iter().map(|index| (index, likelihood.counts[index])));
        let (mut candidates, mut histogram, mut occupied) = (Vec::new(), Vec::new(), Vec::new());
        for (index, factor) in self.domain.factors.iter().enumerate() {
            let used_type =
                match context.used.iter().filter(|(other, _)| *other == index).collect::<Vec<_>>()[..] {
                    [] => None,
                    [&(_, bound)] if bound != ConditionType::Set => Some(bound),
                    _ => continue,
                };
            let bins = &self.bins[index];
            histogram.clear();
            histogram.resize(bins.levels.len(), OutcomeCounts::default());
            for &(observation, counts) in &members {
                histogram[bins.bin_by_observation[observation] as usize] += counts;
            }
            occupied.clear();
            occupied.extend(bins.levels.iter().copied().zip(histogram.iter().copied()));
            occupied.retain(|(_, counts): &(u64, OutcomeCounts)| counts.total() > 0);
            let mut add_candidate = |class, log_weight: f64, covered: OutcomeCounts| {
                if covered.failures > 0 && log_weight > f64::NEG_INFINITY {
                    let log_likelihood = score_counts(covered);
                    candidates.push(Candidate { factor: index, class, log_weight, log_likelihood });
                }
            };
            let weights = &self.prior.weights_by_factor[index];
            if factor.is_ordered {
                list_bounds(factor, weights, &occupied, used_type, &mut add_candidate);
            }
            if used_type.is_none() && factor.level_count > 1 {
                list_sets(factor, weights, &occupied, &mut add_candidate);
            }
        }
        let scores = candidates.iter().map(|candidate| candidate.log_weight + candidate.log_likelihood);
        let max_score = scores.clone().fold(f64::NEG_INFINITY, f64::max);
        let mut total = 0.0;
        let cumulative_weights = Vec::from_iter(scores.map(|score| {
            total += (score - max_score).exp();
            total
        }));
        let base_log_likelihood = score_counts(members.iter().map(|(_, counts)| *counts).sum());
        ConditionDistribution {
            candidates,
            cumulative_weights,
            log_total: max_score + total.ln(),
            base_log_likelihood,
        }
    }

    /// `distribution` must have a candidate.
    pub fn sample_condition(&self, distribution: &ConditionDistribution, rng: &mut Rng) -> SampledCondition {
        let weights = &distribution.cumulative_weights;
        let target = rng.f64() * weights[weights.len() - 1];
        let index = weights.partition_point(|&weight| weight <= target).min(weights.len() - 1);
        let candidate = &distribution.candidates[index];
        let factor = &self.domain.factors[candidate.factor];
        let (condition_type, levels) = match &candidate.class {
            ConditionClass::Equal(level) => (ConditionType::Set, IntervalSet::singleton(*level)),
            ConditionClass::NotEqual(level) => {
                (ConditionType::Set, factor.all_levels().difference(&IntervalSet::singleton(*level)))
            }
            ConditionClass::Group(group) => (ConditionType::Set, factor.value_groups[*group].clone()),
            ConditionClass::AtLeast(range) => (
                ConditionType::LowerBound,
                IntervalSet::from_range(rng.u64(range.clone())..factor.level_count),
            ),
            ConditionClass::Below(range) => {
                let levels =
                    IntervalSet::from_range(factor.first_non_missing_level()..rng.u64(range.clone()));
                (ConditionType::UpperBound, levels)
            }
            ConditionClass::Set { is_complement, listed, observed } => {
                let odds = self.prior.weights_by_factor[candidate.factor].set_value;
                let unobserved = Vec::from_iter(factor.all_levels().difference(observed).iter());
                let required = rng.choice(unobserved.iter().copied()).filter(|_| listed.count() < 2);
                let optional = unobserved.into_iter().filter(|_| rng.f64() * (1.0 + odds) < odds);
                let listed = listed.union(&optional.chain(required).collect());
                (
                    ConditionType::Set,
                    if *is_complement { factor.all_levels().difference(&listed) } else { listed },
                )
            }
        };
        let log_mass = distribution.log_total - candidate.log_likelihood;
        SampledCondition { log_mass, ..self.build_condition(candidate.factor, condition_type, levels) }
    }

    /// Its `log_mass` is that of an equality, until it is resampled.
    pub fn build_condition(
        &self,
        factor: usize,
        condition_type: ConditionType,
        levels: IntervalSet,
    ) -> SampledCondition {
        let is_covered = |observation: &Observation| levels.contains(observation.configuration[factor]);
        let coverage = self.observations.iter().map(is_covered).collect();
        let log_mass = self.prior.weights_by_factor[factor].equal.ln();
        SampledCondition { factor, condition_type, levels, coverage, log_mass }
    }
}

/// Lists one lower and one upper bound for each gap between the `occupied` levels, except those of `used_type`.
fn list_bounds(
    factor: &Factor,
    weights: &ConditionWeights,
    occupied: &[(u64, OutcomeCounts)],
    used_type: Option<ConditionType>,
    add_candidate: &mut impl FnMut(ConditionClass, f64, OutcomeCounts),
) {
    let first_level = factor.first_non_missing_level();
    let occupied = &occupied[occupied.partition_point(|(level, _)| *level < first_level)..];
    let total: OutcomeCounts = occupied.iter().map(|(_, counts)| *counts).sum();
    let (mut below, mut gap_start) = (OutcomeCounts::default(), first_level + 1);
    for (level, counts) in
        occupied.iter().copied().chain([(factor.level_count - 1, OutcomeCounts::default())])
    {
        if gap_start <= level {
            let log_weight = (weights.threshold * (level + 1 - gap_start) as f64).ln();
            if used_type != Some(ConditionType::LowerBound) {
                add_candidate(ConditionClass::AtLeast(gap_start..level + 1), log_weight, total - below);
            }
            if used_type != Some(ConditionType::UpperBound) {
                add_candidate(ConditionClass::Below(gap_start..level + 1), log_weight, below);
            }
        }
        below += counts;
        gap_start = level + 1;
    }
}

/// Lists `=`, `!=`, the value groups, and the sets that separate the levels with a failure from the others.
fn list_sets(
    factor: &Factor,
    weights: &ConditionWeights,
    occupied: &[(u64, OutcomeCounts)],
    add_candidate: &mut impl FnMut(ConditionClass, f64, OutcomeCounts),
) {
    let sum_counts = |is_covered: &dyn Fn(u64, OutcomeCounts) -> bool| -> OutcomeCounts {
        occupied.iter().filter(|&&(level, counts)| is_covered(level, counts)).map(|(_, counts)| *counts).sum()
    };
    if factor.level_count == 2 {
        for &(level, counts) in occupied {
            let weight = if level == 0 { weights.equal_first } else { weights.equal };
            add_candidate(ConditionClass::Equal(level), weight.ln(), counts);
        }
        return;
    }
    let (total, log_equal, log_not_equal) =
        (sum_counts(&|_, _| true), weights.equal.ln(), weights.not_equal.ln());
    for &(level, counts) in occupied {
        add_candidate(ConditionClass::Equal(level), log_equal, counts);
        add_candidate(ConditionClass::NotEqual(level), log_not_equal, total - counts);
    }
    for (index, group) in factor.value_groups.iter().enumerate() {
        let covered = sum_counts(&|level, _| group.contains(level));
        add_candidate(ConditionClass::Group(index), weights.group.ln(), covered);
    }
    // Each unobserved level may be listed or not. A list of fewer than two observed levels needs one of them.
    let log_unobserved = (factor.level_count - occupied.len() as u64) as f64 * weights.set_value.ln_1p();
    for (is_complement, log_set) in [false, true].into_iter().zip(weights.log_set) {
        if log_set == f64::NEG_INFINITY {
            continue;
        }
        let listed = occupied.iter().filter(|(_, counts)| (counts.failures == 0) == is_complement);
        let listed = IntervalSet::from_iter(listed.map(|(level, _)| *level));
        let log_choices = if listed.count() < 2 { log_unobserved.exp_m1().ln() } else { log_unobserved };
        let log_weight = log_set + (listed.count() as f64 - 1.0) * weights.set_value.ln() + log_choices;
        let observed = occupied.iter().map(|(level, _)| *level).collect();
        let covered = sum_counts(&|_, counts| counts.failures > 0);
        add_candidate(ConditionClass::Set { is_complement, listed, observed }, log_weight, covered);
    }
}
