//! What is known of each cause: its bounds, its failure rate, and a run that reproduces it.

use serde::Serialize;

use crate::ask::domain::Configuration;
use crate::ask::selection::ExperimentSelector;
use crate::logic::{Definition, Row};

/// One cause of the failure.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Cause {
    /// The most probable form of the cause.
    pub formula: String,
    /// The share of `runs` that failed.
    pub failure_rate: f64,
    /// The number of runs that this cause covers and no other does.
    pub runs: usize,
    /// The number of those that failed.
    pub failures: usize,
    /// A configuration that was seen to fail.
    pub example: Row,
    /// The specific boundary: the least general conjunction that covers the cause's failures.
    pub at_least: Definition,
    /// The necessary conditions: without any one of them, the cause would cover a run that passed outside it.
    pub at_most: Definition,
    /// Whether no feasible run would bring those bounds closer.
    pub settled: bool,
}

/// A cause in terms of items, each list in their original order.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ItemCause {
    /// The items that the failure needs.
    pub present: Vec<String>,
    /// The items that prevent it.
    pub absent: Vec<String>,
    /// The shortest list of items that was seen to fail through this cause.
    pub example: Vec<String>,
}

impl Cause {
    pub(in crate::ask) fn collect_all(selector: &ExperimentSelector) -> Vec<Self> {
        let ExperimentSelector { domain, diagnosis, .. } = selector;
        let unsettled = selector.find_unsettled_causes();
        Vec::from_iter(diagnosis.causes.iter().enumerate().map(|(index, cause)| {
            let counts = diagnosis.count_exclusive_outcomes(Some(index));
            Self {
                formula: domain.decode_cubes([&diagnosis.rules[index]]).to_string(),
                failure_rate: counts.failure_rate(),
                runs: counts.total() as usize,
                failures: counts.failures as usize,
                example: domain.decode_configuration(select_example(selector, index)),
                at_least: domain.decode_cubes([&cause.specific_boundary]),
                at_most: domain.decode_cubes([&cause.compute_necessary_conditions(domain)]),
                settled: !unsettled.contains(&index),
            }
        }))
    }
}

impl ItemCause {
    /// `None` unless the search is over items.
    pub(in crate::ask) fn collect_all(selector: &ExperimentSelector) -> Option<Vec<Self>> {
        let items = selector.domain.items.as_ref()?;
        let causes = selector.diagnosis.rules.iter().enumerate().map(|(index, rule)| {
            let [absent, present] = [0, 1].map(|level| {
                let conditions = rule.0.iter().filter(|(_, levels)| levels.contains(level));
                conditions.map(|(item, _)| items[*item].clone()).collect()
            });
            Some(Self {
                present,
                absent,
                example: selector.domain.list_items(select_example(selector, index))?,
            })
        });
        causes.collect()
    }
}

/// Among the failures that no other cause covers: one with the fewest items, then the one that failed most often.
fn select_example<'a>(selector: &ExperimentSelector<'a>, cause_index: usize) -> &'a Configuration {
    let exclusive = selector.diagnosis.find_exclusive_observations(Some(cause_index));
    let failures = exclusive.into_iter().filter(|observation| observation.counts.failures > 0);
    let best = failures.min_by_key(|failure| {
        let item_count = selector.domain.items.as_ref().map(|_| failure.configuration.iter().sum::<u64>());
        (item_count, std::cmp::Reverse(failure.counts.failures))
    });
    best.map_or(selector.diagnosis.causes[cause_index].latest_failure, |failure| failure.configuration)
}
