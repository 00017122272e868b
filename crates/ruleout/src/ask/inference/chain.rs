//! Markov chain Monte Carlo over sets of causes.
//!
//! A Gibbs step adds, removes or replaces one condition. Whole causes are added, removed and replaced by
//! configurational-bias Monte Carlo: a cause is grown by Gibbs steps, and accepted by its Rosenbluth weight.

use std::rc::Rc;

use fastrand::Rng;
use foldhash::HashMap;

use super::conditions::{
    ConditionDistribution, ConditionSampler, ConditionType, GibbsContext, SampledCondition,
};
use super::likelihood::add_logarithms;
use crate::ask::domain::{Domain, get_level_bounds};
use crate::bits::BitSet;
use crate::logic::{Cube, IntervalSet};

/// The cache of Gibbs distributions is cleared when it has this many entries.
const MAX_CACHED_DISTRIBUTION_COUNT: usize = 256;

#[derive(Clone)]
pub(super) struct SampledCause {
    conditions: Vec<Rc<SampledCondition>>,
    /// The observations that satisfy every condition.
    pub coverage: BitSet,
}

impl SampledCause {
    pub fn to_cube(&self, domain: &Domain) -> Cube {
        let restrictive = (self.conditions.iter())
            .filter(|condition| condition.levels.count() < domain.factors[condition.factor].level_count);
        restrictive.map(|condition| (condition.factor, condition.levels.clone())).collect()
    }

    fn push_condition(&mut self, condition: Rc<SampledCondition>) {
        self.coverage &= &condition.coverage;
        self.conditions.push(condition);
    }
}

/// The causes that a move leaves unchanged.
struct FixedCauses {
    /// The observations that none of them covers.
    residual: BitSet,
    lengths: Vec<usize>,
    is_flaky: bool,
}

/// The transition kernel. A state is a list of causes, each of which covers a failure that no other does.
pub(super) struct CauseSampler<'a> {
    pub conditions: ConditionSampler<'a>,
    cache: HashMap<GibbsContext, Rc<ConditionDistribution>>,
    rng: Rng,
    /// The number of (observation, factor) cells read so far.
    pub work: usize,
}

impl<'a> CauseSampler<'a> {
    pub fn new(conditions: ConditionSampler<'a>, seed: u64) -> Self {
        Self { conditions, cache: HashMap::default(), rng: Rng::with_seed(seed), work: 0 }
    }

    /// The state for `cubes`, without those that cover no failure of their own.
    pub fn build_state(&self, domain: &Domain, cubes: &[Cube]) -> Vec<SampledCause> {
        let build_cause = |cube: &Cube| {
            let mut conditions = Vec::new();
            for (index, levels) in &cube.0 {
                let mut add_condition = |condition_type, levels| {
                    conditions.push(Rc::new(self.conditions.build_condition(*index, condition_type, levels)));
                };
                let factor = &domain.factors[*index];
                if !factor.is_ordered || levels.ranges().len() != 1 || levels.count() == 1 {
                    add_condition(ConditionType::Set, levels.clone());
                    continue;
                }
                let (min, max) = get_level_bounds(levels);
                if min > 0 {
                    add_condition(
                        ConditionType::LowerBound,
                        IntervalSet::from_range(min..factor.level_count),
                    );
                }
                if max + 1 < factor.level_count {
                    add_condition(ConditionType::UpperBound, IntervalSet::from_range(0..max + 1));
                }
            }
            self.build_cause(conditions)
        };
        let mut state = Vec::from_iter(cubes.iter().map(build_cause));
        self.remove_redundant_causes(&mut state);
        state
    }

    fn build_cause(&self, conditions: impl IntoIterator<Item = Rc<SampledCondition>>) -> SampledCause {
        let coverage = BitSet::full(self.conditions.likelihood.counts.len());
        let mut cause = SampledCause { conditions: Vec::new(), coverage };
        conditions.into_iter().for_each(|condition| cause.push_condition(condition));
        cause
    }

    /// Removes and returns the causes that cover no failure of their own, earliest first.
    fn remove_redundant_causes(&self, state: &mut Vec<SampledCause>) -> Vec<SampledCause> {
        let mut removed = Vec::new();
        loop {
            let (mut unexplained, mut exclusive) =
                (self.conditions.likelihood.failing.clone(), None::<BitSet>);
            for cause in state.iter() {
                let new_failures = &unexplained & &cause.coverage;
                unexplained -= &cause.coverage;
                exclusive = Some(match exclusive {
                    Some(earlier) => &(&earlier - &cause.coverage) | &new_failures,
                    None => new_failures,
                });
            }
            let find_redundant =
                |exclusive: BitSet| state.iter().position(|cause| !cause.coverage.intersects(&exclusive));
            let Some(index) = exclusive.and_then(find_redundant) else { return removed };
            removed.push(state.remove(index));
        }
    }

    /// Chib's estimate of the log posterior mass near `state`, by which separate chains are compared.
    pub fn estimate_log_mass(&self, state: &[SampledCause]) -> f64 {
        let lengths = Vec::from_iter(state.iter().map(|cause| cause.conditions.len()));
        let log_priors = (state.iter().enumerate())
            .map(|(index, cause)| self.compute_log_prior_mass(cause, &lengths[..index]));
        log_priors.sum::<f64>() + self.score_state(state)
    }

    /// Includes every order of the conditions of `cause`, and each position that it can have among the causes.
    fn compute_log_prior_mass(&self, cause: &SampledCause, other_lengths: &[usize]) -> f64 {
        let prior = self.conditions.prior;
        let conditions = cause.conditions.iter().enumerate().map(|(index, condition)| {
            prior.compute_log_extension_odds(index, other_lengths)
                + condition.log_mass
                + (index as f64).ln_1p()
        });
        prior.compute_log_cause_odds(other_lengths)
            + (other_lengths.len() as f64).ln_1p()
            + conditions.sum::<f64>()
    }

    fn score_state(&self, state: &[SampledCause]) -> f64 {
        self.conditions.likelihood.score_causes(&Vec::from_iter(state.iter().map(|cause| &cause.coverage)))
    }

    /// Applies one random move to `state`.
    pub fn advance_state(&mut self, state: &mut Vec<SampledCause>) {
        let move_type = self.rng.u8(..12);
        let (is_birth, is_death, is_regrowth) = (move_type == 0, move_type == 1, move_type == 2);
        let mut others = state.clone();
        let old_cause = match self.rng.choice(0..state.len()) {
            _ if is_birth => None,
            Some(index) => Some(others.swap_remove(index)),
            None => return,
        };
        let mut residual = BitSet::full(self.conditions.likelihood.counts.len());
        others.iter().for_each(|cause| residual -= &cause.coverage);
        if !residual.intersects(&self.conditions.likelihood.failing) {
            return;
        }
        let fixed = FixedCauses {
            is_flaky: !self.conditions.likelihood.passing.is_subset(&residual),
            lengths: others.iter().map(|cause| cause.conditions.len()).collect(),
            residual,
        };
        let (new_cause, mut log_ratio) = match &old_cause {
            None => {
                let (cause, log_weight) = self.grow_cause(&fixed, None);
                (Some(cause), log_weight)
            }
            Some(old) if is_death => (None, -self.grow_cause(&fixed, Some(old)).1),
            Some(old) if is_regrowth => {
                let (cause, log_weight) = self.grow_cause(&fixed, None);
                (Some(cause), log_weight - self.grow_cause(&fixed, Some(old)).1)
            }
            Some(old) => (Some(self.resample_condition(&fixed, old)), 0.0),
        };
        // The proposal ignores the runs that other causes cover. Delayed acceptance corrects for that.
        let needs_correction = !others.is_empty()
            && old_cause.as_ref().map(|cause| &cause.coverage)
                != new_cause.as_ref().map(|cause| &cause.coverage);
        let mut proposal = others;
        proposal.extend(new_cause.clone());
        if needs_correction {
            for removed in self.remove_redundant_causes(&mut proposal) {
                log_ratio -= self.compute_log_prior_mass(&removed, &fixed.lengths);
            }
            log_ratio += self.score_state(&proposal) - self.score_locally(&fixed, new_cause.as_ref());
            log_ratio -= self.score_state(state) - self.score_locally(&fixed, old_cause.as_ref());
        }
        if self.rng.f64().ln() < log_ratio {
            *state = proposal;
        }
    }

    /// The log likelihood of the runs that `fixed` does not cover.
    fn score_locally(&self, fixed: &FixedCauses, cause: Option<&SampledCause>) -> f64 {
        let likelihood = &self.conditions.likelihood;
        let total = likelihood.sum_counts(&fixed.residual);
        let Some(cause) = cause else { return likelihood.score_background(total) };
        let covered = likelihood.sum_counts(&(&cause.coverage & &fixed.residual));
        likelihood.score_cause(covered, fixed.is_flaky) + likelihood.score_background(total - covered)
    }

    /// The distribution of one more condition of `cause`, and the posterior log odds of having one.
    fn get_extensions(
        &mut self,
        fixed: &FixedCauses,
        cause: &SampledCause,
    ) -> (Rc<ConditionDistribution>, f64) {
        let mut used = Vec::from_iter(
            cause.conditions.iter().map(|condition| (condition.factor, condition.condition_type)),
        );
        used.sort_unstable();
        let region = &fixed.residual & &cause.coverage;
        let context =
            GibbsContext { residual: fixed.residual.clone(), region, used, is_another_flaky: fixed.is_flaky };
        if self.cache.len() >= MAX_CACHED_DISTRIBUTION_COUNT {
            self.cache.clear();
        }
        let prior = self.conditions.prior;
        let distribution = self.cache.entry(context).or_insert_with_key(|context| {
            self.work += context.region.count() * prior.weights_by_factor.len();
            Rc::new(self.conditions.build_distribution(context))
        });
        let log_odds = prior.compute_log_extension_odds(cause.conditions.len(), &fixed.lengths)
            + distribution.log_total
            - distribution.base_log_likelihood;
        (distribution.clone(), log_odds)
    }

    fn sample_extension(
        &mut self,
        distribution: &ConditionDistribution,
        log_odds: f64,
    ) -> Option<Rc<SampledCondition>> {
        let is_extended = self.rng.f64() * (1.0 + (-log_odds).exp()) < 1.0;
        is_extended.then(|| Rc::new(self.conditions.sample_condition(distribution, &mut self.rng)))
    }

    /// Removes a random condition with probability 1/2, which keeps detailed balance, then samples one or none.
    fn resample_condition(&mut self, fixed: &FixedCauses, old_cause: &SampledCause) -> SampledCause {
        let mut conditions = old_cause.conditions.clone();
        if self.rng.bool() {
            let Some(index) = self.rng.choice(0..conditions.len()) else { return old_cause.clone() };
            conditions.swap_remove(index);
        }
        let mut cause = self.build_cause(conditions);
        let (distribution, log_odds) = self.get_extensions(fixed, &cause);
        if let Some(condition) = self.sample_extension(&distribution, log_odds) {
            cause.push_condition(condition);
        }
        cause
    }

    /// Grows a new cause, or retraces `existing` in a random order. Also returns its log Rosenbluth weight,
    /// relative to having no cause.
    fn grow_cause(&mut self, fixed: &FixedCauses, existing: Option<&SampledCause>) -> (SampledCause, f64) {
        let mut remaining = existing.map(|cause| cause.conditions.clone());
        remaining.iter_mut().for_each(|conditions| self.rng.shuffle(conditions));
        let mut cause = self.build_cause([]);
        let mut log_weight = self.conditions.prior.compute_log_cause_odds(&fixed.lengths)
            + self.score_locally(fixed, Some(&cause))
            - self.score_locally(fixed, None);
        loop {
            let (distribution, log_odds) = self.get_extensions(fixed, &cause);
            log_weight += add_logarithms(0.0, log_odds);
            let next = match &mut remaining {
                Some(conditions) => conditions.pop(),
                None => self.sample_extension(&distribution, log_odds),
            };
            let Some(condition) = next else { return (cause, log_weight) };
            cause.push_condition(condition);
        }
    }
}
