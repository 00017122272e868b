//! Infers the causes and their failure rates from the observations.
//!
//! `posterior` samples sets of causes. A [`Diagnosis`] is its point estimate, with the version space of each cause.

mod chain;
mod clustering;
mod conditions;
mod likelihood;
mod posterior;
mod prior;
mod set_cover;
mod version_space;

use std::cmp::Reverse;

pub(super) use clustering::cluster_failures;
pub(super) use posterior::{Hypothesis, Posterior};
pub(super) use prior::Prior;
pub(super) use set_cover::WeightedConfiguration;
pub(super) use version_space::CauseVersionSpace;

use super::domain::{Configuration, Domain, get_level_bounds};
use super::runs::{Observation, OutcomeCounts, collect_configurations};
use crate::logic::{Cube, IntervalSet};

/// The most probable causes, and the observations that bear on each.
pub(super) struct Diagnosis<'a> {
    domain: &'a Domain,
    observations: &'a [Observation<'a>],
    pub causes: Vec<CauseVersionSpace<'a>>,
    /// For each cause, its point estimate: a short conjunction.
    pub rules: Vec<Cube>,
    /// For each cause, the observations with a failure that it covers and no earlier cause does.
    pub failures_by_cause: Vec<Vec<&'a Observation<'a>>>,
    /// The observations with a pass that no rule covers.
    pub passes: Vec<&'a Observation<'a>>,
}

impl<'a> Diagnosis<'a> {
    pub fn new(domain: &'a Domain, observations: &'a [Observation<'a>], answer: &Hypothesis) -> Self {
        let mut failures =
            Vec::from_iter(observations.iter().filter(|observation| observation.counts.failures > 0));
        let mut rules = merge_rules(domain, answer);
        for rule in &mut rules {
            let covered =
                failures.iter().map(|failure| failure.configuration).filter(|run| rule.contains(run));
            *rule = tighten_bounds(domain, rule, &Vec::from_iter(covered));
        }
        // A failure that two rules cover is assigned to the rule with the higher coverage, so that a new,
        // over-general cause does not take the failures of an established one.
        rules.sort_by_cached_key(|rule| {
            Reverse(failures.iter().filter(|failure| rule.contains(failure.configuration)).count())
        });
        let mut failures_by_cause = Vec::new();
        rules.retain(|rule| {
            let covered =
                Vec::from_iter(failures.extract_if(.., |failure| rule.contains(failure.configuration)));
            let covers_new_failure = !covered.is_empty();
            failures_by_cause.extend(covers_new_failure.then_some(covered));
            covers_new_failure
        });
        let passes = Vec::from_iter(observations.iter().filter(|observation| {
            observation.counts.passes > 0
                && !rules.iter().any(|rule| rule.contains(observation.configuration))
        }));
        let mut diagnosis =
            Self { domain, observations, causes: Vec::new(), rules, failures_by_cause, passes };
        diagnosis.causes = diagnosis.rebuild_causes_after(usize::MAX).expect("each cause has a failure");
        diagnosis
    }

    /// Whether any rule covers `configuration`.
    pub fn predicts_failure(&self, configuration: &Configuration) -> bool {
        self.rules.iter().any(|rule| rule.contains(configuration))
    }

    /// The observations with an outcome that only `rules[cause_index]` covers or, for `None`, that no rule covers.
    pub fn find_exclusive_observations(&self, cause_index: Option<usize>) -> Vec<&'a Observation<'a>> {
        Vec::from_iter(self.observations.iter().filter(|observation| {
            let covering =
                (0..self.rules.len()).filter(|&index| self.rules[index].contains(observation.configuration));
            observation.counts.total() > 0 && covering.eq(cause_index)
        }))
    }

    /// The outcomes of [`Self::find_exclusive_observations`].
    pub fn count_exclusive_outcomes(&self, cause_index: Option<usize>) -> OutcomeCounts {
        self.find_exclusive_observations(cause_index).iter().map(|observation| observation.counts).sum()
    }

    /// Whether a run had an outcome other than the one that the rules predict.
    pub fn is_noisy(&self) -> bool {
        self.observations.iter().any(|observation| match self.predicts_failure(observation.configuration) {
            true => observation.counts.passes > 0,
            false => observation.counts.failures > 0,
        })
    }

    /// The configurations to run again, because the rules assume flakiness that no repeat has shown yet.
    ///
    /// In each such region they are those with its rarer outcome, which is the more likely to change.
    pub fn find_repeats(&self) -> Vec<&'a Configuration> {
        if self.observations.iter().any(|observation| observation.counts.is_mixed()) {
            return Vec::new();
        }
        let mut repeats = Vec::new();
        for cause_index in (0..self.rules.len()).map(Some).chain([None]) {
            let counts = self.count_exclusive_outcomes(cause_index);
            let is_failure_rarer = cause_index.is_none() || counts.failures < counts.passes;
            let members = self.find_exclusive_observations(cause_index).into_iter().rev();
            repeats.extend(members.filter(|member| (member.counts.failures > 0) == is_failure_rarer));
        }
        repeats.retain(|observation| observation.is_repeatable());
        repeats.sort_by_key(|observation| observation.counts.total());
        collect_configurations(&repeats)
    }

    /// The version spaces of the same causes after the first `run_count` runs; `None` if one had no failure yet.
    pub fn rebuild_causes_after(&self, run_count: usize) -> Option<Vec<CauseVersionSpace<'a>>> {
        let take_prefix = |observations: &[&'a Observation]| {
            let end = observations.partition_point(|observation| observation.first_run_index < run_count);
            collect_configurations(&observations[..end])
        };
        let passes = take_prefix(&self.passes);
        let causes = self.rules.iter().zip(&self.failures_by_cause).map(|(rule, failures)| {
            let failures = take_prefix(failures);
            (!failures.is_empty()).then(|| CauseVersionSpace::new(self.domain, rule, &failures, &passes))
        });
        causes.collect()
    }
}

/// The causes of `answer`, with deterministic ones joined where they differ only in the values of an unordered factor.
fn merge_rules(domain: &Domain, answer: &Hypothesis) -> Vec<Cube> {
    let mut merged: Vec<(Cube, f64)> = Vec::new();
    for (rule, &rate) in answer.causes.iter().zip(&answer.failure_rates) {
        let is_absorbed = merged.iter_mut().any(|(other, other_rate)| {
            let union = rule.0.iter().find_map(|(index, levels)| {
                let (other_levels, factor) = (other.get(*index)?, &domain.factors[*index]);
                let union = levels.union(other_levels);
                let is_mergeable = !factor.is_ordered && union.count() < factor.level_count;
                (is_mergeable && rule.with(*index, other_levels.clone()) == *other)
                    .then(|| rule.with(*index, union))
            });
            union.filter(|_| rate == 1.0 && *other_rate == 1.0).map(|union| *other = union).is_some()
        });
        merged.extend((!is_absorbed).then(|| (rule.clone(), rate)));
    }
    merged.into_iter().map(|(rule, _)| rule).collect()
}

/// Moves each threshold of `rule` to the nearest of `failures`, which must not be empty.
fn tighten_bounds(domain: &Domain, rule: &Cube, failures: &[&Configuration]) -> Cube {
    let conditions = rule.0.iter().map(|(index, levels)| {
        let factor = &domain.factors[*index];
        let observed = IntervalSet::from_iter(failures.iter().map(|failure| failure[*index]));
        let (min, max) = get_level_bounds(&observed);
        let levels = match levels.ranges() {
            _ if !factor.is_ordered => levels.clone(),
            [range] => {
                let start = if range.start <= factor.first_non_missing_level() { range.start } else { min };
                IntervalSet::from_range(
                    start..if range.end == factor.level_count { range.end } else { max + 1 },
                )
            }
            _ => observed,
        };
        (*index, levels)
    });
    Cube(conditions.collect())
}
