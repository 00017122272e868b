//! The result of a search: its answer, its state, its history and its next experiment.

mod answer;
mod causes;
mod coverage;

use serde::Serialize;

pub(super) use answer::express_causes;
pub use causes::{Cause, ItemCause};
pub use coverage::{CombinationCounts, SearchCoverage};

use super::selection::ExperimentSelector;
use super::{Experiment, Outcome, Purpose};
use crate::logic::{Definition, Row};
use crate::search::StopReason;
use crate::table::{Fit, Summary};

/// The result of a search, finished or not.
#[derive(Debug, Clone, Serialize)]
pub struct AskResult {
    /// The row and column counts of the table of runs.
    #[serde(flatten)]
    pub summary: Summary,
    /// The answer, evaluated on the runs. While the state is [`State::Open`] it is only an estimate.
    #[serde(flatten)]
    pub fit: Fit,
    /// The causes omitted from the answer because [`language`](super::AskOptions::language) cannot express them.
    pub beyond_limits: Definition,
    /// Whether the search is finished, and how.
    pub state: State,
    /// The next configuration to run, or `None` if the search is finished.
    pub next: Option<Row>,
    /// `next`, with the reason why it was selected.
    pub experiment: Option<Experiment>,
    /// The number of experiments answered in this session, including skipped ones.
    pub runs: usize,
    /// Why the loop ended early. The work limit is [`max_runs`](super::AskOptions::max_runs).
    pub stopped: Option<StopReason>,
    /// The causes, with their failure rates.
    pub causes: Vec<Cause>,
    /// In a search over items, each of `causes` as lists of items.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_causes: Option<Vec<ItemCause>>,
    /// The share of the runs outside all causes that failed.
    pub background_failure_rate: f64,
    /// The posterior probability of the answer, among the explanations of the failures seen so far.
    pub confidence: f64,
    /// The most probable other answers.
    pub alternatives: Vec<Alternative>,
    /// Whether the rows are labels of a pool, and not runs of a test.
    pub is_pool: bool,
    /// Whether the run with no items is disregarded because it failed like the run with all of them.
    pub ignores_empty_run: bool,
    /// The test coverage, if the search is finished.
    pub covered: Option<SearchCoverage>,
    /// The 1-based numbers of the rows whose configuration both failed and passed.
    pub flaky: Vec<usize>,
    /// The 1-based numbers of the rows that are unused because the value of an option is missing.
    pub incomplete: Vec<usize>,
    /// Every row of the table of runs, in order.
    pub steps: Vec<Step>,
}

/// An answer that the runs have not ruled out.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Alternative {
    /// The causes as text.
    pub formula: String,
    /// Its posterior probability.
    pub probability: f64,
}

/// The state of a search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// There is another experiment to run.
    Open,
    /// The answer has a posterior probability of at least 97 %, and no spot check refuted it.
    Settled,
    /// No failure was found.
    NoFailure,
    /// The solver reached its work limit, so an informative experiment may remain.
    Stuck,
}

/// One row of the table of runs.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Step {
    /// The 1-based row number.
    pub row: usize,
    /// The configuration that was run.
    pub configuration: Row,
    /// In a search over items, the number that it included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub item_count: Option<usize>,
    /// The stage that selected it, or `None` if the row was read or recorded.
    pub purpose: Option<Purpose>,
    /// For [`Purpose::Narrow`], the probability of a failure as estimated before the run.
    pub chance: Option<f64>,
    /// The result of the run.
    pub outcome: Outcome,
    /// The state after the run. If `purpose` is `None`, it is set only by [`replay`](super::Session::replay).
    pub after: Option<SearchSnapshot>,
}

/// The estimate and the remaining uncertainty after a run.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SearchSnapshot {
    /// The current estimate of the answer.
    pub formula: String,
    /// The number of causes in `formula`.
    pub causes: usize,
    /// The options that have undecided values in an unsettled cause.
    pub suspects: Vec<String>,
    /// The number of undecided values, summed over the unsettled causes.
    pub open_values: u64,
}

impl SearchSnapshot {
    pub(super) fn new(selector: &ExperimentSelector) -> Self {
        let ExperimentSelector { domain, diagnosis, .. } = selector;
        let (mut undecided_factors, mut open_values) = (std::collections::BTreeSet::new(), 0u64);
        for cause_index in selector.pool.map_or_else(|| selector.find_unsettled_causes(), |_| Vec::new()) {
            for (factor, levels) in diagnosis.causes[cause_index].compute_undecided_levels(domain).0 {
                undecided_factors.insert(factor);
                open_values = open_values.saturating_add(levels.count());
            }
        }
        Self {
            formula: domain.decode_cubes(&diagnosis.rules).to_string(),
            causes: diagnosis.rules.len(),
            suspects: undecided_factors
                .into_iter()
                .map(|factor| domain.factors[factor].name().to_owned())
                .collect(),
            open_values,
        }
    }
}
