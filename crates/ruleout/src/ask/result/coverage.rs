//! Which parts of the domain a finished search tested, and which it did not.

use serde::Serialize;

use crate::ask::runs::collect_configurations;
use crate::ask::selection::{CoveringArrayGenerator, ExperimentSelector};
use crate::logic::{Cube, Definition, IntervalSet};

/// The maximum length of [`CombinationCounts::examples`].
const MAX_EXAMPLE_COUNT: usize = 100;

/// The test coverage of a finished search.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SearchCoverage {
    /// The number of runs after all causes became settled. 0 with a pool.
    pub spot_checks: usize,
    /// The pairs of settings outside the answer. `None` with a pool.
    pub pairs: Option<CombinationCounts>,
    /// The triples of settings outside the answer. `None` with a pool or fewer than three options.
    pub triples: Option<CombinationCounts>,
    /// The ordered options that count as three settings: the minimum, the interior and the maximum.
    pub scales: Vec<String>,
    /// The values of high-cardinality options that were never run with the other conditions of a cause.
    pub untried: Definition,
    /// The regions in which every run was skipped.
    pub untestable: Definition,
    /// The number of unlabelled rows in the pool.
    pub pool_left: Option<usize>,
}

/// The coverage of the combinations of a fixed number of settings.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CombinationCounts {
    /// The number that occur in a passing run.
    pub passed: usize,
    /// The number that are feasible and occur in no passing run.
    pub untried: usize,
    /// Whether the counts are of a random sample of the combinations.
    pub sampled: bool,
    /// The first 100 untried combinations, as formulas.
    pub examples: Vec<String>,
}

impl SearchCoverage {
    pub(in crate::ask) fn new(selector: &ExperimentSelector) -> Self {
        let ExperimentSelector { domain, diagnosis, region, pool, .. } = selector;
        let rules = Vec::from_iter(&diagnosis.rules);
        let passes = collect_configurations(&diagnosis.passes);
        let generator = pool.is_none().then(|| CoveringArrayGenerator::new(domain, region, &rules, &passes));
        let count_combinations = |strength| {
            let generator = generator.as_ref()?;
            let (passed, untried, cubes) = generator.count_combinations(strength, MAX_EXAMPLE_COUNT);
            let examples = cubes.iter().map(|cube| domain.decode_cubes([cube]).to_string()).collect();
            Some(CombinationCounts { passed, untried, sampled: generator.is_sampled(strength), examples })
        };
        let partitioned_factors = domain
            .factors
            .iter()
            .filter(|factor| pool.is_none() && factor.is_ordered && factor.is_high_cardinality());
        let untried =
            rules.iter().filter(|_| pool.is_none()).flat_map(|rule| find_untried_levels(selector, rule));
        let untestable = region.untestable.iter().filter(|_| pool.is_none());
        Self {
            spot_checks: selector.count_spot_checks(),
            pairs: count_combinations(2),
            triples: if domain.factors.len() > 2 { count_combinations(3) } else { None },
            scales: partitioned_factors.map(|factor| factor.name().to_owned()).collect(),
            untried: domain.decode_cubes(&Vec::from_iter(untried)),
            untestable: domain.decode_cubes(untestable.chain(&find_skipped_boundaries(selector))),
            pool_left: pool.map(|pool| pool.find_available_rows(region).count()),
        }
    }
}

/// The cubes adjacent to each rule that remain undecided because the runs in them were skipped.
fn find_skipped_boundaries(selector: &ExperimentSelector) -> Vec<Cube> {
    let ExperimentSelector { domain, diagnosis, region, observations, .. } = selector;
    let boundaries = diagnosis.causes.iter().zip(&diagnosis.rules).flat_map(|(cause, rule)| {
        cause.compute_undecided_levels(domain).0.into_iter().map(|(factor, levels)| rule.with(factor, levels))
    });
    let unreported_skips = Vec::from_iter(observations.iter().filter(|observation| {
        observation.was_skipped
            && !region.untestable.iter().any(|cube| cube.contains(observation.configuration))
    }));
    boundaries
        .filter(|boundary| unreported_skips.iter().any(|skip| boundary.contains(skip.configuration)))
        .collect()
}

/// For each unordered high-cardinality factor, `rule` with the levels never run with its other conditions.
fn find_untried_levels<'a>(selector: &'a ExperimentSelector, rule: &'a Cube) -> impl Iterator<Item = Cube> {
    let factors = selector.domain.factors.iter().enumerate();
    factors.filter(|(_, factor)| factor.is_high_cardinality() && !factor.is_ordered).filter_map(
        |(index, factor)| {
            let other_conditions = rule.with(index, factor.all_levels());
            let tried = (selector.observations.iter())
                .filter(|observation| {
                    observation.counts.total() > 0 && other_conditions.contains(observation.configuration)
                })
                .map(|observation| observation.configuration[index]);
            let untried = factor.all_levels().difference(&IntervalSet::from_iter(tried));
            (!untried.is_empty()).then(|| rule.with(index, untried))
        },
    )
}
