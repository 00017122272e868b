//! The marginal likelihood of the runs, with the failure rates integrated out under spike-and-slab priors.
//!
//! The spike is a rate of 1 inside a cause and of 0 outside all causes. The slab is a uniform grid of rates.

use std::cell::Cell;

use super::prior::Prior;
use crate::ask::runs::{Observation, OutcomeCounts};
use crate::bits::BitSet;

const CAUSE_RATES: [f64; 10] = [0.15, 0.25, 0.35, 0.45, 0.55, 0.65, 0.75, 0.83, 0.9, 0.96];
const BACKGROUND_RATES: [f64; 6] = [0.005, 0.01, 0.025, 0.05, 0.1, 0.17];

/// The odds that a cause sometimes passes, given that another does.
const FURTHER_FLAKY_ODDS: f64 = 1.0;

/// After this many repeated runs with no change of outcome, each further one costs every noisy hypothesis
/// `AGREEING_REPEAT_NATS`. Otherwise a short flaky rule would outweigh a long deterministic one for many runs.
const MAX_FREE_AGREEING_REPEAT_COUNT: u32 = 1;
const AGREEING_REPEAT_NATS: f64 = 5.0;

/// Marginal likelihoods are memoised for counts below this.
const MAX_MEMOIZED_COUNT: u32 = 256;

/// The log marginal likelihood of outcome counts under a uniform prior on `rates`.
struct RateMixture {
    /// The logarithms of each rate and of its complement.
    log_rates: Vec<(f64, f64)>,
    /// Indexed by failures times `stride`, plus passes. NaN until computed.
    memo: Vec<Cell<f64>>,
    stride: u32,
}

impl RateMixture {
    fn new(rates: &[f64], total: OutcomeCounts) -> Self {
        let [height, stride] = [total.failures, total.passes].map(|count| MAX_MEMOIZED_COUNT.min(count + 1));
        let log_rates = rates.iter().map(|rate| (rate.ln(), (1.0 - rate).ln())).collect();
        Self { log_rates, memo: vec![Cell::new(f64::NAN); (height * stride) as usize], stride }
    }

    fn compute_log_likelihood(&self, counts: OutcomeCounts) -> f64 {
        let index = (counts.failures * self.stride + counts.passes) as usize;
        let entry = self.memo.get(index).filter(|_| counts.passes < self.stride);
        if let Some(entry) = entry.filter(|entry| !entry.get().is_nan()) {
            return entry.get();
        }
        let terms = (self.log_rates.iter())
            .map(|(failure, pass)| f64::from(counts.failures) * failure + f64::from(counts.passes) * pass);
        let value = terms.fold(f64::NEG_INFINITY, add_logarithms) - (self.log_rates.len() as f64).ln();
        entry.inspect(|entry| entry.set(value));
        value
    }
}

pub(super) struct Likelihood {
    /// For each observation.
    pub counts: Vec<OutcomeCounts>,
    /// The observations with at least one failure, and those with at least one pass.
    pub failing: BitSet,
    pub passing: BitSet,
    cause_mixture: RateMixture,
    background_mixture: RateMixture,
    log_flaky_odds: f64,
    log_background_odds: f64,
}

impl Likelihood {
    pub fn new(observations: &[Observation], prior: &Prior) -> Self {
        let counts = Vec::from_iter(observations.iter().map(|observation| observation.counts));
        let total = counts.iter().copied().sum();
        let repeat_count: u32 = counts.iter().map(|counts| counts.total().saturating_sub(1)).sum();
        let noise_penalty = match counts.iter().any(|counts| counts.is_mixed()) {
            true => 0.0,
            false => {
                AGREEING_REPEAT_NATS * f64::from(repeat_count.saturating_sub(MAX_FREE_AGREEING_REPEAT_COUNT))
            }
        };
        Self {
            failing: counts.iter().map(|counts| counts.failures > 0).collect(),
            passing: counts.iter().map(|counts| counts.passes > 0).collect(),
            counts,
            cause_mixture: RateMixture::new(&CAUSE_RATES, total),
            background_mixture: RateMixture::new(&BACKGROUND_RATES, total),
            log_flaky_odds: prior.flaky_odds.ln() - noise_penalty,
            log_background_odds: prior.background_odds.ln() - noise_penalty,
        }
    }

    pub fn sum_counts(&self, observations: &BitSet) -> OutcomeCounts {
        observations.iter().map(|index| self.counts[index]).sum()
    }

    /// A cause needs a failure. Causes that no run has shown are left to the spot checks.
    pub fn score_cause(&self, counts: OutcomeCounts, is_another_flaky: bool) -> f64 {
        if counts.failures == 0 {
            return f64::NEG_INFINITY;
        }
        if counts.passes == 0 {
            return 0.0;
        }
        let log_odds = if is_another_flaky { FURTHER_FLAKY_ODDS.ln() } else { self.log_flaky_odds };
        log_odds + self.cause_mixture.compute_log_likelihood(counts)
    }

    pub fn score_background(&self, counts: OutcomeCounts) -> f64 {
        if counts.failures == 0 {
            return 0.0;
        }
        self.log_background_odds + self.background_mixture.compute_log_likelihood(counts)
    }

    /// Assigns each run to the covering cause with the highest failure rate. Returns the counts of each of
    /// `coverages`, and then of the runs outside them all.
    pub fn assign_runs(&self, coverages: &[&BitSet]) -> (Vec<OutcomeCounts>, OutcomeCounts) {
        let mut counts = Vec::from_iter(coverages.iter().map(|coverage| self.sum_counts(coverage)));
        let mut order = Vec::from_iter(0..coverages.len());
        order.sort_by(|&left, &right| counts[right].failure_rate().total_cmp(&counts[left].failure_rate()));
        let mut remaining = BitSet::full(self.counts.len());
        for index in order {
            counts[index] = self.sum_counts(&(coverages[index] & &remaining));
            remaining -= coverages[index];
        }
        (counts, self.sum_counts(&remaining))
    }

    /// The log likelihood of all runs, given the observations that each cause covers.
    pub fn score_causes(&self, coverages: &[&BitSet]) -> f64 {
        let (cause_counts, background) = self.assign_runs(coverages);
        let (mut score, mut is_another_flaky) = (self.score_background(background), false);
        for counts in cause_counts {
            score += self.score_cause(counts, is_another_flaky);
            is_another_flaky |= counts.passes > 0;
        }
        score
    }
}

/// `ln(exp(left) + exp(right))`, without overflow.
pub(super) fn add_logarithms(left: f64, right: f64) -> f64 {
    let (min, max) = (left.min(right), left.max(right));
    if min == f64::NEG_INFINITY { max } else { max + (min - max).exp().ln_1p() }
}
