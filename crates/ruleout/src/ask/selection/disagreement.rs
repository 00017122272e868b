//! Where the posterior's hypotheses predict other outcomes than the answer does.

use super::feasibility::ConfigurationQuery;
use super::{ExperimentSelector, MIN_CONFIDENCE, Pool};
use crate::ask::domain::Configuration;
use crate::logic::Cube;

/// The number of the most disputed rows of a pool that are scored as experiments.
const MAX_DISPUTED_ROW_COUNT: usize = 64;

pub(in crate::ask) struct Disagreement {
    /// The probability of the hypotheses that no feasible run can distinguish from the answer.
    pub confidence: f64,
    /// The indices of the other hypotheses, by descending probability.
    pub rivals: Vec<usize>,
    /// For each rival, a feasible run that exactly one of it and the answer covers.
    pub witnesses: Vec<Configuration>,
}

impl ExperimentSelector<'_> {
    /// With `max_witness_count`, stops at that many once the confidence is known to be too low to settle.
    pub fn compare_hypotheses(&self, max_witness_count: Option<usize>) -> Disagreement {
        let mut find_witness = self.create_witness_finder();
        let mut disagreement = Disagreement { confidence: 1.0, rivals: Vec::new(), witnesses: Vec::new() };
        for (index, hypothesis) in self.posterior.hypotheses.iter().enumerate() {
            let has_enough_witnesses =
                max_witness_count.is_some_and(|count| disagreement.witnesses.len() >= count);
            if has_enough_witnesses && disagreement.confidence < MIN_CONFIDENCE {
                break;
            }
            if let Some(witness) = find_witness(&hypothesis.causes) {
                disagreement.confidence = (disagreement.confidence - hypothesis.probability).max(0.0);
                disagreement.rivals.push(index);
                disagreement.witnesses.push(witness);
            }
        }
        disagreement
    }

    /// Returns a function that finds a feasible run which exactly one of the answer and some causes covers.
    pub(super) fn create_witness_finder(&self) -> impl FnMut(&[Cube]) -> Option<Configuration> {
        let rules = &self.diagnosis.rules;
        let mut pool_state = self.pool.map(|pool| {
            let mut find_covered_rows = pool.create_evaluator();
            (pool, pool.find_available_rows(&self.region), find_covered_rows(rules), find_covered_rows)
        });
        move |causes| {
            if let Some((pool, available, covered, find_covered_rows)) = &mut pool_state {
                let row = (&(&find_covered_rows(causes) ^ covered) & available).iter().next()?;
                return Some(pool.configurations[row].clone());
            }
            self.find_difference(causes, rules).or_else(|| self.find_difference(rules, causes))
        }
    }

    /// A feasible run in one of `included` and in none of `excluded`, near the latest failure there.
    fn find_difference(&self, included: &[Cube], excluded: &[Cube]) -> Option<Configuration> {
        let outside = Vec::from_iter(excluded);
        included.iter().filter(|cube| !excluded.iter().any(|other| cube.is_subset(other))).find_map(|cube| {
            let start = (self.observations.iter()).max_by_key(|observation| {
                (cube.contains(observation.configuration), observation.counts.failures > 0)
            })?;
            let query = ConfigurationQuery::near(start.configuration).inside(cube).outside(&outside);
            self.region.find_configuration_avoiding(query.allow_repeats(), &[])
        })
    }

    /// Query by committee: the available rows whose probability of being covered is nearest to 1/2.
    pub(super) fn find_disputed_rows(&self, pool: &Pool) -> Vec<Configuration> {
        let (available, mut find_covered_rows) =
            (pool.find_available_rows(&self.region), pool.create_evaluator());
        let covered = find_covered_rows(&self.diagnosis.rules);
        let mut dissent = vec![0.0f64; pool.configurations.len()];
        for hypothesis in &self.posterior.hypotheses {
            let differing = &(&find_covered_rows(&hypothesis.causes) ^ &covered) & &available;
            differing.iter().for_each(|row| dissent[row] += hypothesis.probability);
        }
        let mut rows = Vec::from_iter(available.iter().filter(|&row| dissent[row] > 0.0));
        rows.sort_by_key(|&row| (1e6 * (dissent[row] - 0.5).abs()) as u64);
        rows.dedup_by_key(|row| dissent[*row]);
        rows.into_iter().take(MAX_DISPUTED_ROW_COUNT).map(|row| pool.configurations[row].clone()).collect()
    }
}
