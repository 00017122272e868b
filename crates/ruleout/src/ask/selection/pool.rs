//! Pool-based active learning: selects among given unlabelled rows.

use fastrand::Rng;
use foldhash::HashMap;

use super::feasibility::FeasibleRegion;
use crate::ask::domain::{Configuration, Domain};
use crate::ask::runs::Observation;
use crate::bits::BitSet;
use crate::logic::{Constraint, Cube, IntervalSet, Row};

/// The number of thresholds on an ordered factor that a spot check considers.
const THRESHOLD_COUNT: usize = 8;

/// The number of random conjunctions that are drawn to select one spot check.
const CONJUNCTION_COUNT: usize = 3_000;

/// A conjunction of 1, 2 or 3 settings is checked if it would change the label of this share of the pool.
const MIN_CHECKED_SHARES: [f64; 3] = [0.004, 0.004, 0.02];

#[derive(Debug, Clone)]
pub(in crate::ask) struct Pool {
    pub configurations: Vec<Configuration>,
    /// For each row, its values in the identifier columns.
    pub identifiers: Vec<Row>,
    /// The common values and a few thresholds of each factor, with the rows that satisfy them.
    settings: Vec<(Constraint, BitSet)>,
}

impl Pool {
    pub fn new(domain: &Domain, configurations: Vec<Configuration>, identifiers: Vec<Row>) -> Self {
        let mut settings = Vec::new();
        for (index, factor) in domain.factors.iter().enumerate() {
            let column = Vec::from_iter(configurations.iter().map(|row| row[index]));
            let mut sorted = column.clone();
            sorted.sort_unstable();
            let level_sets: Vec<IntervalSet> = if factor.is_ordered {
                let quantiles = (1..=THRESHOLD_COUNT)
                    .filter_map(|rank| sorted.get(rank * sorted.len() / (THRESHOLD_COUNT + 1)));
                let cuts = IntervalSet::from_iter(quantiles.copied());
                cuts.iter()
                    .flat_map(|cut| [0..cut + 1, cut..factor.level_count])
                    .map(IntervalSet::from_range)
                    .collect()
            } else {
                let min_count = MIN_CHECKED_SHARES[0] * sorted.len() as f64;
                let common =
                    sorted.chunk_by(|left, right| left == right).filter(|run| run.len() as f64 >= min_count);
                common.map(|run| IntervalSet::singleton(run[0])).collect()
            };
            settings.extend(level_sets.into_iter().map(|levels| {
                let rows = BitSet::from_predicate(&column, |level| levels.contains(level));
                ((index, levels), rows)
            }));
        }
        Self { configurations, identifiers, settings }
    }

    /// The rows that are possible, unlabelled and not in the current batch.
    pub fn find_available_rows(&self, region: &FeasibleRegion) -> BitSet {
        let is_possible =
            |row: &Configuration| !region.domain.impossible.iter().any(|cube| cube.contains(row));
        self.configurations.iter().map(|row| is_possible(row) && region.is_available(row, false)).collect()
    }

    /// Returns a function that gives the rows that any of some cubes covers. It caches the rows of each condition.
    pub fn create_evaluator(&self) -> impl FnMut(&[Cube]) -> BitSet {
        let (row_count, mut cache) =
            (self.configurations.len(), HashMap::from_iter(self.settings.iter().cloned()));
        move |cubes| {
            let mut covered = BitSet::empty(row_count);
            for cube in cubes {
                let mut rows = BitSet::full(row_count);
                for constraint @ (factor, levels) in &cube.0 {
                    let scan_rows =
                        || self.configurations.iter().map(|row| levels.contains(row[*factor])).collect();
                    rows &= &*cache.entry(constraint.clone()).or_insert_with(scan_rows);
                }
                covered |= &rows;
            }
            covered
        }
    }

    /// Selects the row of `candidates` that tests the most short conjunctions which no run in `labelled` satisfies.
    ///
    /// Each could be a missing rule, or a missing exception to one, and is weighted by the candidates that it covers.
    pub fn select_check(
        &self,
        candidates: &BitSet,
        labelled: &[&Observation],
        rng: &mut Rng,
    ) -> Option<usize> {
        let rows = Vec::from_iter(candidates.iter());
        let labelled_by_setting = Vec::from_iter(self.settings.iter().map(|((factor, levels), _)| {
            BitSet::from_iter(
                labelled.iter().map(|observation| levels.contains(observation.configuration[*factor])),
            )
        }));
        let mut scores = vec![0; self.configurations.len()];
        const CONJUNCTIONS_PER_ROW: usize = 10;
        for _ in 0..CONJUNCTION_COUNT / CONJUNCTIONS_PER_ROW {
            let row = *rng.choice(&rows)?;
            let satisfied = Vec::from_iter(
                (0..self.settings.len()).filter(|&index| self.settings[index].1.contains(row)),
            );
            for length in (1..=MIN_CHECKED_SHARES.len()).chain([2]).cycle().take(CONJUNCTIONS_PER_ROW) {
                let conjunction = Vec::from_iter((0..length).filter_map(|_| rng.choice(&satisfied).copied()));
                let mut matching = BitSet::full(labelled.len());
                conjunction.iter().for_each(|&setting| matching &= &labelled_by_setting[setting]);
                if !matching.is_empty() {
                    continue;
                }
                let mut covered = candidates.clone();
                conjunction.iter().for_each(|&setting| covered &= &self.settings[setting].1);
                // A conjunction is drawn in proportion to the rows that it covers, which is its weight.
                if covered.count() as f64 >= MIN_CHECKED_SHARES[length - 1] * scores.len() as f64 {
                    covered.iter().for_each(|row| scores[row] += 1);
                }
            }
        }
        rows.into_iter().rev().filter(|&row| scores[row] > 0).max_by_key(|&row| scores[row])
    }
}
