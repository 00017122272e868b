//! Selects the next experiments: find a failure, confirm flakiness, narrow the causes, then run spot checks.

mod covering_array;
mod disagreement;
mod feasibility;
mod information;
mod pool;
mod spot_check;

use fastrand::Rng;

pub(super) use covering_array::CoveringArrayGenerator;
pub(super) use disagreement::Disagreement;
use feasibility::{ConfigurationQuery, FeasibleRegion};
use information::{ConfigurationOptimizer, InformationScorer};
pub(super) use pool::Pool;
use spot_check::SpotChecker;

use super::domain::{Configuration, Domain, get_level_bounds, sample_level};
use super::inference::{CauseVersionSpace, Diagnosis, Posterior};
use super::runs::{Observation, collect_configurations};
use super::{AskOptions, Experiment, Purpose};
use crate::logic::Cube;

/// The posterior probability that the answer needs before it is spot-checked and settled.
const MIN_CONFIDENCE: f64 = 0.97;

/// The default bounds on the number of spot checks. Between them, checks continue while the coverage has gaps.
const MIN_SPOT_CHECK_COUNT: usize = 8;
const MAX_SPOT_CHECK_COUNT: usize = 40;

/// For items, the default checks end at this many runs in all, though not before the minimum count.
/// Covering every pair of a long list would cost more runs than finding the cause did.
const MAX_ITEM_RUN_COUNT: usize = 28;
const MIN_ITEM_SPOT_CHECK_COUNT: usize = 3;

/// With a pool, the default checks end when this many rows on their side of the answer have a label.
const MAX_POOL_CHECK_COUNT: usize = 80;

/// The number of counterexamples to the answer that are scored as experiments, and of those that are first optimised.
const MAX_WITNESS_COUNT: usize = 24;
const OPTIMIZED_WITNESS_COUNT: usize = 2;

/// The number of walks from the failures of the unsettled causes, for one experiment.
const WALK_COUNT: usize = 3;

/// A walk with this many bits of expected information is used without a search for a better run.
const MIN_WALK_INFORMATION: f64 = 0.8;

/// Selects experiments as a pure function of the observations, so that a resumed search repeats its choices.
pub(super) struct ExperimentSelector<'a> {
    pub domain: &'a Domain,
    pub pool: Option<&'a Pool>,
    pub observations: &'a [Observation<'a>],
    pub posterior: &'a Posterior,
    pub diagnosis: &'a Diagnosis<'a>,
    pub region: FeasibleRegion<'a>,
    /// The number of runs that failed or passed.
    outcome_count: usize,
    rng: Rng,
}

impl<'a> ExperimentSelector<'a> {
    pub fn new(
        domain: &'a Domain,
        pool: Option<&'a Pool>,
        observations: &'a [Observation<'a>],
        posterior: &'a Posterior,
        diagnosis: &'a Diagnosis<'a>,
    ) -> Self {
        let outcome_count = observations.iter().map(|observation| observation.counts.total() as usize).sum();
        let rng = Rng::with_seed(((outcome_count as u64) << 32) + observations.len() as u64);
        let region = FeasibleRegion::new(domain, observations);
        Self { domain, pool, observations, posterior, diagnosis, region, outcome_count, rng }
    }

    /// Returns up to `batch_size` jointly informative experiments, or none when the search is finished.
    ///
    /// `find_rival` gives other causes that fit every run. It is called only before the search would finish.
    pub fn select_batch(
        &mut self,
        options: &AskOptions,
        batch_size: usize,
        find_rival: impl FnOnce() -> Option<Vec<Cube>>,
    ) -> Vec<Experiment> {
        let mut batch = Vec::new();
        let mut fill_batch =
            |selector: &mut Self, purpose, select: &mut dyn FnMut(&mut Self) -> Option<Configuration>| {
                while batch.len() < batch_size
                    && let Some(configuration) = select(selector)
                {
                    batch.push(selector.schedule_experiment(configuration, purpose));
                }
                batch.is_empty()
            };
        let mut repeats = self.diagnosis.find_repeats().into_iter();
        // Each stage runs only if the earlier ones selected nothing.
        let has_no_cause = self.diagnosis.rules.is_empty();
        let is_finished = fill_batch(self, Purpose::Explore, &mut |selector| selector.select_item_baseline())
            && (self.pool.is_some() || fill_batch(self, Purpose::Repeat, &mut |_| repeats.next().cloned()))
            && (self.compare_hypotheses(Some(MAX_WITNESS_COUNT)).confidence >= MIN_CONFIDENCE
                && !self.posterior.is_truncated
                || fill_batch(self, Purpose::Narrow, &mut Self::select_narrowing))
            && fill_batch(self, Purpose::Narrow, &mut Self::select_boundary_run)
            && match has_no_cause {
                true => fill_batch(self, Purpose::Explore, &mut Self::select_exploration),
                false => {
                    let completed_count = self.count_spot_checks();
                    fill_batch(self, Purpose::SpotCheck, &mut |selector| {
                        selector.select_spot_check(options, completed_count + selector.region.pending.len())
                    })
                }
            };
        if is_finished && let Some(rival) = find_rival() {
            let mut witness = self.create_witness_finder()(&rival);
            fill_batch(self, Purpose::SpotCheck, &mut |_| witness.take());
        }
        self.region.pending.clear();
        batch
    }

    /// Marks `configuration` as pending in the current batch, and describes it.
    fn schedule_experiment(&mut self, configuration: Configuration, purpose: Purpose) -> Experiment {
        let mut row = self.domain.decode_configuration(&configuration);
        let pool_row = self.pool.and_then(|pool| {
            let index = pool.configurations.iter().position(|other| *other == configuration)?;
            row = pool.identifiers[index].clone().into_iter().chain(row.drain(..)).collect();
            Some(index + 1)
        });
        let is_narrowing = purpose == Purpose::Narrow;
        let find_violations = |cause: &CauseVersionSpace| {
            let violated = cause
                .specific_boundary
                .0
                .iter()
                .filter(|(factor, levels)| !levels.contains(configuration[*factor]));
            Vec::from_iter(violated.map(|(factor, _)| self.domain.factors[*factor].name().to_owned()))
        };
        let causes = self.diagnosis.causes.iter().filter(|_| is_narrowing && self.pool.is_none());
        let experiment = Experiment {
            configuration: row,
            items: self.domain.list_items(&configuration),
            purpose,
            expected: (!is_narrowing).then(|| self.diagnosis.predicts_failure(&configuration)),
            chance: is_narrowing.then(|| {
                InformationScorer::new(&self.posterior.hypotheses, &[])
                    .estimate_failure_probability(&configuration)
            }),
            changed: causes.map(find_violations).min_by_key(Vec::len).unwrap_or_default(),
            differs_from_last_row: None,
            pool_row,
        };
        self.region.pending.push(configuration);
        experiment
    }

    /// The indices of the causes whose version space some feasible run would shrink. With a pool, where that
    /// would take too many labels, they are all causes until the posterior has converged.
    pub fn find_unsettled_causes(&self) -> Vec<usize> {
        let causes = &self.diagnosis.causes;
        if self.pool.is_some() {
            let is_unsettled = self.compare_hypotheses(Some(1)).confidence < MIN_CONFIDENCE;
            return (0..causes.len()).filter(|_| is_unsettled).collect();
        }
        let is_unsettled =
            |&index: &usize| self.find_shrinking_run(causes, index, causes[index].latest_failure).is_some();
        (0..causes.len()).filter(is_unsettled).collect()
    }

    /// A run near `start` that is outside every specific boundary, and that `causes[cause_index]` may cover.
    fn find_shrinking_run(
        &self,
        causes: &[CauseVersionSpace],
        cause_index: usize,
        start: &Configuration,
    ) -> Option<Configuration> {
        let excluded = causes[cause_index].exclusions.iter().map(|exclusion| &exclusion.cube);
        let outside = Vec::from_iter(causes.iter().map(|cause| &cause.specific_boundary).chain(excluded));
        self.region.find_configuration_avoiding(
            ConfigurationQuery::near(start).outside(&outside).allow_repeats(),
            &[],
        )
    }

    /// Counts the runs since all causes became settled, by binary search. They must be settled now.
    pub fn count_spot_checks(&self) -> usize {
        if self.diagnosis.causes.is_empty() || self.pool.is_some() {
            return 0;
        }
        let was_unsettled = |run_count: &usize| {
            self.diagnosis.rebuild_causes_after(*run_count).is_none_or(|causes| {
                (0..causes.len()).any(|index| {
                    self.find_shrinking_run(&causes, index, causes[index].latest_failure).is_some()
                })
            })
        };
        let settled_run_count = Vec::from_iter(0..self.outcome_count).partition_point(was_unsettled);
        if !self.diagnosis.is_noisy() {
            return self.outcome_count - settled_run_count;
        }
        // The later runs also measured the rates, so only the new configurations count.
        self.observations
            .iter()
            .filter(|observation| observation.first_run_index >= settled_run_count)
            .count()
    }

    /// All items, then no item.
    fn select_item_baseline(&self) -> Option<Configuration> {
        let item_count = self.domain.items.as_ref()?.len();
        [1, 0]
            .into_iter()
            .map(|level| vec![level; item_count])
            .find(|run| self.region.is_available(run, false))
    }

    /// While the answer is deterministic, a run that only moves from the latest failure of a cause towards a pass.
    ///
    /// Such nested runs isolate one cause at a time. Others would also trigger causes that no run has shown yet,
    /// which the posterior does not include.
    fn select_nested_run(&mut self) -> Option<Configuration> {
        if self.pool.is_some() || self.diagnosis.is_noisy() {
            return None;
        }
        let (hypotheses, unsettled) = (self.posterior.collect_deterministic(), self.find_unsettled_causes());
        let (rng, region) = (&mut self.rng, &self.region);
        let scorer = InformationScorer::new(&hypotheses, &region.pending);
        let avoided = region.forbidden_cubes().chain(&region.likely_skipped).collect();
        let optimizer = ConfigurationOptimizer::new(self.domain, &scorer, avoided, rng);
        let walks = unsettled.iter().rev().cycle().take(WALK_COUNT).filter_map(|&index| {
            let run = optimizer.walk_from_failure(&self.diagnosis.causes[index], rng);
            region.is_available(&run, false).then(|| (scorer.score_configuration(&run), run))
        });
        let (information, run) = walks.max_by(|left, right| left.0.total_cmp(&right.0))?;
        (information >= MIN_WALK_INFORMATION).then_some(run)
    }

    /// The run with the highest expected information.
    fn select_narrowing(&mut self) -> Option<Configuration> {
        if let Some(run) = self.select_nested_run() {
            return Some(run);
        }
        let scorer = InformationScorer::new(&self.posterior.hypotheses, &self.region.pending);
        let mut candidates = self.compare_hypotheses(Some(MAX_WITNESS_COUNT)).witnesses;
        if let Some(pool) = self.pool {
            candidates.extend(self.find_disputed_rows(pool));
        } else if !candidates.is_empty() {
            let unsettled = self.find_unsettled_causes();
            let (rng, region) = (&mut self.rng, &self.region);
            let avoided = region.forbidden_cubes().chain(&region.likely_skipped).collect();
            let optimizer = ConfigurationOptimizer::new(self.domain, &scorer, avoided, rng);
            let walked_causes = unsettled.iter().rev().cycle().take(WALK_COUNT);
            let mut starts = Vec::from_iter(
                walked_causes.map(|&index| optimizer.walk_from_failure(&self.diagnosis.causes[index], rng)),
            );
            let latest_failure =
                self.observations.iter().rfind(|observation| observation.counts.failures > 0);
            starts.extend(latest_failure.map(|failure| failure.configuration.clone()));
            candidates.sort_by_cached_key(|witness| (-1e6 * scorer.score_configuration(witness)) as i64);
            starts.extend(candidates.iter().take(OPTIMIZED_WITNESS_COUNT).cloned());
            let optimized = starts.into_iter().filter_map(|start| {
                let start = optimizer.improve_configuration(start, rng);
                region.find_configuration_avoiding(ConfigurationQuery::near(&start).allow_repeats(), &[])
            });
            candidates.splice(0..0, Vec::from_iter(optimized));
        }
        let score_candidate = |candidate: &Configuration| {
            let is_likely_skipped = self.region.likely_skipped.iter().any(|cube| cube.contains(candidate));
            scorer.score_configuration(candidate) * if is_likely_skipped { 0.1 } else { 1.0 }
        };
        let scored = candidates.into_iter().rev().map(|candidate| (score_candidate(&candidate), candidate));
        scored.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, candidate)| candidate)
    }

    /// A run that shrinks a version space. It changes every option that the answer allows to change.
    fn select_boundary_run(&mut self) -> Option<Configuration> {
        let Diagnosis { causes, rules, .. } = self.diagnosis;
        if self.pool.is_some() {
            return None;
        }
        (0..causes.len()).find_map(|index| {
            let mut start = causes[index].latest_failure.clone();
            for (factor, undecided) in causes[index].compute_undecided_levels(self.domain).0 {
                let levels = undecided.intersection(self.domain.get_allowed_levels(&rules[index], factor));
                if levels.is_empty() {
                    continue;
                }
                let ((min, max), previous_level) = (get_level_bounds(&levels), start[factor]);
                start[factor] = match self.domain.factors[factor].is_ordered {
                    true if min < previous_level => min,
                    true => max,
                    false => sample_level(&levels, &mut self.rng),
                };
                let other_rules = rules.iter().filter(|&other| *other != rules[index]);
                if other_rules.chain(self.region.forbidden_cubes()).any(|cube| cube.contains(&start)) {
                    start[factor] = previous_level;
                }
            }
            self.find_shrinking_run(causes, index, &start)
        })
    }

    /// Tries all last levels, then all first levels, then a covering array of strength 2, then of strength 3.
    fn select_exploration(&mut self) -> Option<Configuration> {
        if let Some(pool) = self.pool {
            let available = pool.find_available_rows(&self.region);
            let row = pool.select_check(&available, &self.diagnosis.passes, &mut self.rng);
            return Some(pool.configurations[row.or_else(|| available.iter().next())?].clone());
        }
        let factors = &self.domain.factors;
        let corners = [factors.iter().map(|factor| factor.level_count - 1).collect(), vec![0; factors.len()]];
        if self.observations.len() + self.region.pending.len() < corners.len()
            && let Some(corner) = corners.iter().find(|corner| self.region.is_available(corner, false))
        {
            return self.region.find_configuration(ConfigurationQuery::near(corner));
        }
        let mut passes = collect_configurations(&self.diagnosis.passes);
        passes.extend(&self.region.pending);
        let generator = CoveringArrayGenerator::new(self.domain, &self.region, &[], &passes);
        generator.generate_run(2, &mut self.rng).or_else(|| generator.generate_run(3, &mut self.rng))
    }

    fn select_spot_check(&mut self, options: &AskOptions, completed_count: usize) -> Option<Configuration> {
        let Self { domain, diagnosis, observations, .. } = *self;
        if let Some(pool) = self.pool {
            return self.select_pool_check(pool, options.spot_checks.unwrap_or(MAX_POOL_CHECK_COUNT));
        }
        let checker = SpotChecker { domain, diagnosis, region: &self.region, observations };
        if options.spot_checks.is_none_or(|count| completed_count < count)
            && let Some(configuration) = checker.select_remaining_items()
        {
            return Some(configuration);
        }
        let run_count = self.outcome_count + self.region.pending.len();
        let is_item_limit_reached = domain.items.is_some() && run_count >= MAX_ITEM_RUN_COUNT;
        let (min_count, max_count) = match options.spot_checks {
            Some(count) => (count, count),
            None if is_item_limit_reached => (MIN_ITEM_SPOT_CHECK_COUNT, MIN_ITEM_SPOT_CHECK_COUNT),
            None => (MIN_SPOT_CHECK_COUNT, MAX_SPOT_CHECK_COUNT),
        };
        (completed_count < max_count)
            .then(|| checker.select_check(completed_count, completed_count < min_count, &mut self.rng))?
    }

    /// Looks outside the answer for a missing rule, then inside it for an exception.
    fn select_pool_check(&mut self, pool: &Pool, max_label_count: usize) -> Option<Configuration> {
        let (available, covered) =
            (pool.find_available_rows(&self.region), pool.create_evaluator()(&self.diagnosis.rules));
        let outside = (&available - &covered, self.diagnosis.passes.clone());
        let inside = (&available & &covered, self.diagnosis.failures_by_cause.concat());
        let mut sides =
            [outside, inside].into_iter().filter(|(_, labelled)| labelled.len() < max_label_count);
        let row = sides
            .find_map(|(candidates, labelled)| pool.select_check(&candidates, &labelled, &mut self.rng))?;
        Some(pool.configurations[row].clone())
    }
}
