//! Bayesian experimental design: finds the configuration whose outcome has the highest mutual information with
//! the causes. For a deterministic test this is generalised binary search.

use fastrand::Rng;

use crate::ask::domain::{Configuration, Domain, sample_level};
use crate::ask::inference::{CauseVersionSpace, Hypothesis};
use crate::logic::Cube;

/// A factor is influential if hypotheses with this much probability have a condition on it. Only those are
/// optimised freely, because selecting among all factors would overfit the samples.
const MIN_INFLUENTIAL_PROBABILITY: f64 = 0.06;

/// The walk rejects a change that leaves less than this probability of being inside a cause: the likely pass
/// would give no information about the other changes.
const MIN_COVERED_PROBABILITY: f64 = 0.25;

/// The number of quantiles of the sampled thresholds that are tried as levels of a factor.
const QUANTILE_COUNT: usize = 16;

/// What one hypothesis predicts for a configuration.
#[derive(Clone, Copy)]
struct Prediction {
    is_covered: bool,
    failure_probability: f64,
    entropy: f64,
}

impl Prediction {
    fn new(hypothesis: &Hypothesis, configuration: &Configuration) -> Self {
        let cause_rate = hypothesis.find_cause_rate(configuration);
        let failure_probability = cause_rate.unwrap_or(hypothesis.background_rate);
        Self {
            is_covered: cause_rate.is_some(),
            failure_probability,
            entropy: compute_entropy(failure_probability),
        }
    }
}

fn compute_entropy(probability: f64) -> f64 {
    if probability <= 0.0 || probability >= 1.0 {
        return 0.0;
    }
    -probability * probability.log2() - (1.0 - probability) * (1.0 - probability).log2()
}

/// The hypotheses, partitioned by their predictions for the experiments already in the batch.
pub(super) struct InformationScorer<'a> {
    hypotheses: &'a [Hypothesis],
    partition_by_hypothesis: Vec<usize>,
    partition_probabilities: Vec<f64>,
}

impl<'a> InformationScorer<'a> {
    pub fn new(hypotheses: &'a [Hypothesis], batch: &[Configuration]) -> Self {
        let mut partitions = indexmap::IndexMap::<Vec<bool>, f64>::new();
        let partition_by_hypothesis = Vec::from_iter(hypotheses.iter().map(|hypothesis| {
            let entry =
                partitions.entry(batch.iter().map(|run| hypothesis.find_cause_rate(run).is_some()).collect());
            let index = entry.index();
            *entry.or_default() += hypothesis.probability;
            index
        }));
        Self {
            hypotheses,
            partition_by_hypothesis,
            partition_probabilities: partitions.into_values().collect(),
        }
    }

    fn predict_outcomes(&self, configuration: &Configuration) -> Vec<Prediction> {
        self.hypotheses.iter().map(|hypothesis| Prediction::new(hypothesis, configuration)).collect()
    }

    /// The expected information in bits, and the probability that a cause covers the configuration.
    fn score_predictions(&self, predictions: &[Prediction]) -> (f64, f64) {
        let mut failure_masses = vec![0.0; self.partition_probabilities.len()];
        let (mut information, mut covered_probability) = (0.0, 0.0);
        for index in 0..predictions.len() {
            let (prediction, probability) = (predictions[index], self.hypotheses[index].probability);
            failure_masses[self.partition_by_hypothesis[index]] +=
                probability * prediction.failure_probability;
            information -= probability * prediction.entropy;
            covered_probability += if prediction.is_covered { probability } else { 0.0 };
        }
        for (failure_mass, probability) in failure_masses.iter().zip(&self.partition_probabilities) {
            information += probability * compute_entropy(failure_mass / probability);
        }
        (information, covered_probability)
    }

    pub fn score_configuration(&self, configuration: &Configuration) -> f64 {
        self.score_predictions(&self.predict_outcomes(configuration)).0
    }

    pub fn estimate_failure_probability(&self, configuration: &Configuration) -> f64 {
        let predictions = self.predict_outcomes(configuration).into_iter().zip(self.hypotheses);
        predictions
            .map(|(prediction, hypothesis)| prediction.failure_probability * hypothesis.probability)
            .sum()
    }
}

/// Local search on the expected information, one factor at a time.
pub(super) struct ConfigurationOptimizer<'a> {
    domain: &'a Domain,
    scorer: &'a InformationScorer<'a>,
    /// No move enters one of these.
    avoided: Vec<&'a Cube>,
    /// For each factor, the indices of the hypotheses with a condition on it.
    hypotheses_by_factor: Vec<Vec<usize>>,
    /// For each influential factor, the levels worth trying. Empty for the others.
    levels_by_factor: Vec<Vec<u64>>,
}

#[derive(Clone)]
struct ScoredConfiguration {
    configuration: Configuration,
    predictions: Vec<Prediction>,
    information: f64,
    covered_probability: f64,
}

impl<'a> ConfigurationOptimizer<'a> {
    pub fn new(
        domain: &'a Domain,
        scorer: &'a InformationScorer,
        avoided: Vec<&'a Cube>,
        rng: &mut Rng,
    ) -> Self {
        let mut hypotheses_by_factor = vec![Vec::new(); domain.factors.len()];
        let mut boundaries_by_factor = vec![Vec::new(); domain.factors.len()];
        for (index, hypothesis) in scorer.hypotheses.iter().enumerate() {
            for (factor, levels) in hypothesis.causes.iter().flat_map(|cause| &cause.0) {
                if hypotheses_by_factor[*factor].last() != Some(&index) {
                    hypotheses_by_factor[*factor].push(index);
                }
                let range = &levels.ranges()[rng.usize(..levels.ranges().len())];
                let boundaries = [range.start, range.end].into_iter();
                boundaries_by_factor[*factor].extend(
                    boundaries.filter(|level| (1..domain.factors[*factor].level_count).contains(level)),
                );
            }
        }
        let list_levels = |(factor, mut boundaries): (usize, Vec<u64>)| {
            let level_count = domain.factors[factor].level_count;
            let hypotheses = hypotheses_by_factor[factor].iter().map(|&index| &scorer.hypotheses[index]);
            if hypotheses.map(|hypothesis| hypothesis.probability).sum::<f64>() < MIN_INFLUENTIAL_PROBABILITY
            {
                return Vec::new();
            }
            if level_count <= QUANTILE_COUNT as u64 {
                return Vec::from_iter(0..level_count);
            }
            boundaries.sort_unstable();
            let quantiles = (0..=QUANTILE_COUNT).filter_map(|index| {
                boundaries.get(index * boundaries.len().saturating_sub(1) / QUANTILE_COUNT)
            });
            let sides = quantiles.flat_map(|&boundary| [boundary - 1, boundary]);
            let mut levels = Vec::from_iter([0].into_iter().chain(sides).chain([level_count - 1]));
            levels.dedup();
            levels
        };
        let levels_by_factor = boundaries_by_factor.into_iter().enumerate().map(list_levels).collect();
        Self { domain, scorer, avoided, hypotheses_by_factor, levels_by_factor }
    }

    fn score_configuration(&self, configuration: Configuration) -> ScoredConfiguration {
        let predictions = self.scorer.predict_outcomes(&configuration);
        let (information, covered_probability) = self.scorer.score_predictions(&predictions);
        ScoredConfiguration { configuration, predictions, information, covered_probability }
    }

    fn is_avoided(&self, configuration: &Configuration, changed_factor: usize) -> bool {
        self.avoided.iter().any(|cube| cube.get(changed_factor).is_some() && cube.contains(configuration))
    }

    /// Returns `None` if the move changes nothing or enters an avoided cube.
    fn evaluate_move(
        &self,
        from: &ScoredConfiguration,
        factor: usize,
        level: u64,
    ) -> Option<ScoredConfiguration> {
        if from.configuration[factor] == level {
            return None;
        }
        let mut moved = from.clone();
        moved.configuration[factor] = level;
        if self.is_avoided(&moved.configuration, factor) {
            return None;
        }
        for &index in &self.hypotheses_by_factor[factor] {
            moved.predictions[index] = Prediction::new(&self.scorer.hypotheses[index], &moved.configuration);
        }
        (moved.information, moved.covered_probability) = self.scorer.score_predictions(&moved.predictions);
        Some(moved)
    }

    /// Coordinate ascent on the influential factors.
    pub fn improve_configuration(&self, start: Configuration, rng: &mut Rng) -> Configuration {
        let mut current = self.score_configuration(start);
        let mut factors =
            Vec::from_iter((0..self.domain.factors.len()).filter(|&factor| self.is_influential(factor)));
        rng.shuffle(&mut factors);
        for factor in factors {
            let moves = self.levels_by_factor[factor]
                .iter()
                .filter_map(|&level| self.evaluate_move(&current, factor, level));
            let best = moves.max_by(|left, right| left.information.total_cmp(&right.information));
            current = best.filter(|best| best.information > current.information + 1e-9).unwrap_or(current);
        }
        current.configuration
    }

    fn is_influential(&self, factor: usize) -> bool {
        !self.levels_by_factor[factor].is_empty()
    }

    /// Moves the factors of the cause's latest failure to undecided levels, in random order, while the information rises.
    ///
    /// The factors in which the nearest pass differs are tried first, because one of them must be relevant.
    pub fn walk_from_failure(&self, cause: &CauseVersionSpace, rng: &mut Rng) -> Configuration {
        let undecided = cause.compute_undecided_levels(self.domain);
        let mut current = self.score_configuration(cause.latest_failure.clone());
        let mut is_visited = vec![false; self.domain.factors.len()];
        for cube in cause.exclusions.iter().map(|exclusion| &exclusion.cube).chain([&undecided]) {
            let unvisited =
                cube.0.iter().filter(|(factor, _)| !std::mem::replace(&mut is_visited[*factor], true));
            let mut factors =
                Vec::from_iter(unvisited.filter_map(|(factor, _)| Some((*factor, undecided.get(*factor)?))));
            rng.shuffle(&mut factors);
            for (factor, levels) in factors {
                let mut candidates = vec![sample_level(levels, rng)];
                candidates
                    .extend(self.levels_by_factor[factor].iter().filter(|&&level| levels.contains(level)));
                if self.domain.factors[factor].is_ordered {
                    candidates.extend(levels.first().into_iter().chain(levels.last()));
                }
                if self.hypotheses_by_factor[factor].is_empty() {
                    // No prediction changes, so the move needs no copy of the configuration.
                    let previous_level = std::mem::replace(
                        &mut current.configuration[factor],
                        candidates[candidates.len() - 1],
                    );
                    if self.is_avoided(&current.configuration, factor) {
                        current.configuration[factor] = previous_level;
                    }
                    continue;
                }
                candidates.dedup();
                let min_covered = MIN_COVERED_PROBABILITY.min(current.covered_probability);
                let moves =
                    (candidates.into_iter().filter_map(|level| self.evaluate_move(&current, factor, level)))
                        .filter(|moved| moved.covered_probability >= min_covered);
                match moves.max_by(|left, right| left.information.total_cmp(&right.information)) {
                    Some(best) if best.information >= current.information - 1e-9 => current = best,
                    Some(_) if !self.is_influential(factor) => return current.configuration,
                    _ => {}
                }
            }
        }
        current.configuration
    }
}
