//! An experiment, its outcome, and the options that control which experiments are run.

use serde::Serialize;

use crate::logic::{Language, Row};

/// Limits on a search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct AskOptions {
    /// The number of extra runs that try to refute the answer. `None` means from 8 to 40: enough to cover every
    /// pair of settings, and to support each condition with two runs. With a pool, it is the number of
    /// labels on each side of the answer at which the checks end, by default 80.
    pub spot_checks: Option<usize>,
    /// The maximum number of experiments in one call of [`ask`](super::ask).
    pub max_runs: usize,
    /// The maximum number of experiments in one batch of [`ask_in_batches`](super::ask_in_batches).
    pub jobs: usize,
    /// The language bias of the answer. It does not change which experiments are run.
    pub language: Language,
}

impl Default for AskOptions {
    fn default() -> Self {
        Self { spot_checks: None, max_runs: 1_000, jobs: 1, language: Language::default() }
    }
}

/// The result of one run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// The run failed: a positive example.
    Yes,
    /// The run passed: a negative example.
    No,
    /// The configuration cannot be tested, and is not proposed again.
    Skip,
}

impl From<bool> for Outcome {
    fn from(fails: bool) -> Self {
        if fails { Self::Yes } else { Self::No }
    }
}

/// The stage of the search that selected an experiment.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Finds a first failure.
    Explore,
    /// Distinguishes between the probable causes.
    Narrow,
    /// Tests whether an earlier result was flaky.
    Repeat,
    /// Tries to refute the answer.
    SpotCheck,
}

/// A configuration to run, and why it was selected.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Experiment {
    /// The identifier columns of the pool, if any, then the value of each option.
    pub configuration: Row,
    /// In a search over items, those to include, in their original order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Vec<String>>,
    /// The stage that selected it.
    pub purpose: Purpose,
    /// Whether the current answer predicts a failure. `None` for [`Purpose::Narrow`].
    pub expected: Option<bool>,
    /// For [`Purpose::Narrow`], the posterior probability of a failure.
    pub chance: Option<f64>,
    /// For [`Purpose::Narrow`], the options whose value lies outside the cause's specific boundary. A failure
    /// generalises the cause to all those values; a pass shows that it excludes at least one.
    pub changed: Vec<String>,
    /// The options whose value differs from the last row of the table. `None` with no rows, or with a pool.
    pub differs_from_last_row: Option<Vec<String>>,
    /// The 1-based row number in the pool, if there is a pool.
    pub pool_row: Option<usize>,
}

/// The environment variable for `option`. POSIX shells allow only ASCII letters, digits and `_` in a name.
pub fn format_variable_name(option: &str) -> String {
    let name = option.chars().map(|character| {
        if character.is_ascii_alphanumeric() { character.to_ascii_uppercase() } else { '_' }
    });
    "RULEOUT_".chars().chain(name).collect()
}
