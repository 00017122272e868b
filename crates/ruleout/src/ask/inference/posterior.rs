//! Samples from the posterior over the causes and their failure rates.

use indexmap::IndexMap;

use super::chain::{CauseSampler, SampledCause};
use super::clustering::cluster_failures;
use super::conditions::ConditionSampler;
use super::prior::Prior;
use super::set_cover::WeightedConfiguration;
use crate::ask::domain::{Configuration, Domain};
use crate::ask::runs::{Observation, OutcomeCounts};
use crate::logic::Cube;
use crate::search::Budget;

const SAMPLE_COUNT: usize = 256;
/// The moves for each cause, in the burn-in of a chain and between two samples.
const BURN_IN_MOVE_COUNT: usize = 60;
const MOVES_PER_SAMPLE: usize = 4;
/// The number of moves grows with the number of causes only up to this one.
const MAX_SCALED_CAUSE_COUNT: usize = 3;

/// After reading this many cells, the burn-in of a chain ends; and likewise the sampling, with a sample at each move.
const MAX_PHASE_WORK: usize = 40_000_000;
const MIN_SAMPLE_COUNT: usize = 32;

/// Clustering takes quadratic time in the failures, so it is skipped above this many failures x passes x factors.
const MAX_CLUSTERING_SIZE: usize = 2_000_000;

/// The estimates of the chains' masses are noisy, so those within this of the best get equally many samples.
const LOG_MASS_TOLERANCE: f64 = 1.5;

/// The clustering's cost in bits of misclassifying one failure, and one pass, of a test that is known to be flaky.
const FAILURE_NOISE_BITS: f64 = 6.0;
const PASS_NOISE_BITS: f64 = 3.0;

/// A set of causes, with the failure rates that the runs imply for it.
#[derive(Debug, Clone, Default)]
pub(in crate::ask) struct Hypothesis {
    pub causes: Vec<Cube>,
    /// For each cause. It is exactly 1 if no run of the cause has passed.
    pub failure_rates: Vec<f64>,
    /// The rate outside all causes. It is exactly 0 if no run there has failed.
    pub background_rate: f64,
    /// Its share of the samples.
    pub probability: f64,
}

impl Hypothesis {
    /// The highest failure rate among the causes that cover `configuration`, if any does.
    pub fn find_cause_rate(&self, configuration: &Configuration) -> Option<f64> {
        let covering = (0..self.causes.len()).filter(|&index| self.causes[index].contains(configuration));
        covering.map(|index| self.failure_rates[index]).reduce(f64::max)
    }

    pub fn is_noisy(&self) -> bool {
        self.background_rate > 0.0 || self.failure_rates.iter().any(|&rate| rate < 1.0)
    }
}

#[derive(Debug, Clone)]
pub(in crate::ask) struct Posterior {
    /// Distinct, by descending probability, and not empty.
    pub hypotheses: Vec<Hypothesis>,
    /// Whether the budget ended the sampling, so that the probabilities mean nothing.
    pub is_truncated: bool,
}

impl Posterior {
    /// Runs chains from a clustering of the failures, from a single cause, and from `extra_start`.
    pub fn new(
        domain: &Domain,
        observations: &[Observation],
        prior: &Prior,
        extra_start: Option<Vec<Cube>>,
        budget: &Budget,
    ) -> Self {
        let total: OutcomeCounts = observations.iter().map(|observation| observation.counts).sum();
        if total.failures == 0 {
            let hypotheses = vec![Hypothesis { probability: 1.0, ..Hypothesis::default() }];
            return Self { hypotheses, is_truncated: false };
        }
        let seed = u64::from(total.failures) << 32 | u64::from(total.passes);
        let mut sampler = CauseSampler::new(ConditionSampler::new(domain, observations, prior), seed);
        let mut is_truncated = false;
        // Returns false if the work of the phase that began at `initial_work` or the budget is exhausted.
        let mut run_moves =
            |sampler: &mut CauseSampler, state: &mut Vec<SampledCause>, count: usize, initial_work| {
                (0..count * state.len().clamp(1, MAX_SCALED_CAUSE_COUNT)).all(|_| {
                    is_truncated |= budget.spend(0).is_err();
                    if !is_truncated {
                        sampler.advance_state(state);
                    }
                    !is_truncated && sampler.work - initial_work < MAX_PHASE_WORK
                })
            };

        let starts = [cluster_observations(domain, observations), Some(vec![Cube::default()]), extra_start];
        let chains = Vec::from_iter(starts.into_iter().flatten().map(|cubes| {
            let (mut state, initial_work) = (sampler.build_state(domain, &cubes), sampler.work);
            run_moves(&mut sampler, &mut state, BURN_IN_MOVE_COUNT, initial_work);
            const ESTIMATE_COUNT: usize = 12;
            let estimates = (0..ESTIMATE_COUNT).map(|_| {
                run_moves(&mut sampler, &mut state, MOVES_PER_SAMPLE, initial_work);
                sampler.estimate_log_mass(&state)
            });
            (estimates.sum::<f64>() / ESTIMATE_COUNT as f64, state)
        }));

        let max_log_mass = chains.iter().map(|(log_mass, _)| *log_mass).fold(f64::NEG_INFINITY, f64::max);
        let compute_weight = |log_mass: f64| (log_mass - max_log_mass + LOG_MASS_TOLERANCE).exp().min(1.0);
        let total_weight: f64 = chains.iter().map(|(log_mass, _)| compute_weight(*log_mass)).sum();
        let mut hypotheses = IndexMap::<Vec<Cube>, Hypothesis, foldhash::fast::RandomState>::default();
        for (log_mass, mut state) in chains {
            let (share, initial_work) = (compute_weight(log_mass) / total_weight, sampler.work);
            for sample_index in 0..(share * SAMPLE_COUNT as f64).round() as usize {
                let has_work_left = run_moves(&mut sampler, &mut state, MOVES_PER_SAMPLE, initial_work);
                let mut causes =
                    Vec::from_iter(state.iter().map(|cause| (cause.to_cube(domain), &cause.coverage)));
                causes.sort_by_key(|(_, coverage)| *coverage);
                let cubes = Vec::from_iter(causes.iter().map(|(cube, _)| cube.clone()));
                let hypothesis = hypotheses.entry(cubes).or_insert_with_key(|cubes| {
                    let coverages = Vec::from_iter(causes.iter().map(|(_, coverage)| *coverage));
                    let (counts, background) = sampler.conditions.likelihood.assign_runs(&coverages);
                    Hypothesis {
                        causes: cubes.clone(),
                        failure_rates: counts.into_iter().map(estimate_cause_rate).collect(),
                        background_rate: background.failure_rate().min(0.15),
                        probability: 0.0,
                    }
                });
                hypothesis.probability += 1.0;
                if !has_work_left && sample_index as f64 >= share * MIN_SAMPLE_COUNT as f64 {
                    break;
                }
            }
        }
        let mut hypotheses = normalize_probabilities(hypotheses.into_values().collect());
        hypotheses.sort_by(|left, right| right.probability.total_cmp(&left.probability));
        Self { hypotheses, is_truncated }
    }

    /// The hypotheses conditioned on a deterministic test.
    pub fn collect_deterministic(&self) -> Vec<Hypothesis> {
        let deterministic = self.hypotheses.iter().filter(|hypothesis| !hypothesis.is_noisy()).cloned();
        normalize_probabilities(deterministic.collect())
    }

    /// The most probable hypothesis among those with the most probable number of causes and presence of noise.
    /// One noisy hypothesis can be the mode while most of the mass is spread over deterministic ones.
    pub fn select_answer(&self) -> &Hypothesis {
        let mut classes = IndexMap::<(usize, bool), (f64, &Hypothesis)>::new();
        for hypothesis in &self.hypotheses {
            let class = (hypothesis.causes.len(), hypothesis.is_noisy());
            classes.entry(class).or_insert((0.0, hypothesis)).0 += hypothesis.probability;
        }
        let best = classes.into_values().max_by(|left, right| left.0.total_cmp(&right.0));
        best.expect("there is at least one hypothesis").1
    }
}

fn normalize_probabilities(mut hypotheses: Vec<Hypothesis>) -> Vec<Hypothesis> {
    let total: f64 = hypotheses.iter().map(|hypothesis| hypothesis.probability).sum();
    hypotheses.iter_mut().for_each(|hypothesis| hypothesis.probability /= total);
    hypotheses
}

/// Laplace's rule of succession, unless the cause may be deterministic.
fn estimate_cause_rate(counts: OutcomeCounts) -> f64 {
    if counts.passes == 0 { 1.0 } else { f64::from(counts.failures + 1) / f64::from(counts.total() + 2) }
}

/// Causes that fit every run or, if a configuration has had both outcomes, most runs.
fn cluster_observations(domain: &Domain, observations: &[Observation]) -> Option<Vec<Cube>> {
    let is_flaky = observations.iter().any(|observation| observation.counts.is_mixed());
    let (mut failures, mut passes) = (Vec::new(), Vec::new());
    for &Observation { configuration, counts, .. } in observations {
        let net_bits =
            FAILURE_NOISE_BITS * f64::from(counts.failures) - PASS_NOISE_BITS * f64::from(counts.passes);
        let weighted = match is_flaky {
            true => WeightedConfiguration { configuration, noise_bits: net_bits.abs() },
            false => WeightedConfiguration::new_trusted(configuration),
        };
        if net_bits != 0.0 {
            if net_bits > 0.0 { &mut failures } else { &mut passes }.push(weighted);
        }
    }
    let size = failures.len() * passes.len() * domain.factors.len();
    (size <= MAX_CLUSTERING_SIZE).then(|| cluster_failures(domain, &failures, &passes))
}
