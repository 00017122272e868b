//! Finds the cause of a failure with few experiments: `git bisect run` for configurations.
//!
//! Each layer imports only those before it: `experiment` (shared types), `domain` (the configurations),
//! `runs` (labels and outcome counts), `inference` (causes from outcomes), `selection` (the next run),
//! `result` (what is reported) and `session` (the state of one search, and its files).

mod domain;
mod experiment;
mod inference;
mod result;
mod runs;
mod selection;
mod session;

pub use experiment::{AskOptions, Experiment, Outcome, Purpose, format_variable_name};
pub use result::{
    Alternative, AskResult, Cause, CombinationCounts, ItemCause, SearchCoverage, SearchSnapshot, State, Step,
};
pub use session::{Journal, Session, read_items};

use crate::Result;
use crate::logic::Row;
use crate::search::{Budget, StopReason};

/// Calls `run_experiment` on one configuration at a time, until the cause is settled or a limit is reached.
///
/// ```
/// use ruleout::ask::{AskOptions, Session, State, ask};
/// use ruleout::{logic::Value, search::Budget, table::Knowledge};
///
/// let mut session = Session::new(Knowledge::parse(
///     r#"
///     columns.os.values = ["linux", "mac", "windows"]
///     columns.lto.values = ["on", "off"]
///     columns.cache.values = ["cold", "warm"]
///     "#,
/// )?)?;
/// let result = ask(&mut session, &AskOptions::default(), &Budget::default(), |build| {
///     let is = |option: &str, value: &str| build[option] == Some(Value::from(value));
///     Ok((is("os", "mac") && is("lto", "on")).into())
/// })?;
/// assert_eq!(result.state, State::Settled);
/// assert_eq!(result.fit.formula, "os = mac and lto = on");
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn ask(
    session: &mut Session,
    options: &AskOptions,
    budget: &Budget,
    mut run_experiment: impl FnMut(&Row) -> Result<Outcome>,
) -> Result<AskResult> {
    ask_in_batches(session, &AskOptions { jobs: 1, ..*options }, budget, |session, batch| {
        batch.into_iter().try_for_each(|experiment| {
            let outcome = run_experiment(&experiment.configuration)?;
            session.answer(experiment, outcome).map(drop)
        })
    })
}

/// Like [`ask`], with batches of up to [`AskOptions::jobs`] jointly informative experiments.
///
/// `run_batch` must pass each outcome to [`Session::answer`]. The loop ends if it passes none.
pub fn ask_in_batches(
    session: &mut Session,
    options: &AskOptions,
    budget: &Budget,
    mut run_batch: impl FnMut(&mut Session, Vec<Experiment>) -> Result<()>,
) -> Result<AskResult> {
    session.with_budget(budget, |session| {
        let initial_row_count = session.row_count();
        let stop_reason = loop {
            let row_count = session.row_count();
            let remaining_runs = options.max_runs.saturating_sub(row_count.saturating_sub(initial_row_count));
            if let Err(reason) = budget.spend(1) {
                break Some(reason);
            }
            if remaining_runs == 0 {
                break Some(StopReason::WorkLimit);
            }
            let batch = session.next(options, options.jobs.clamp(1, remaining_runs));
            if let Err(reason) = budget.spend(0) {
                break Some(reason);
            }
            if batch.is_empty() {
                break None;
            }
            run_batch(session, batch)?;
            if session.row_count() == row_count {
                break Some(budget.spend(0).err().unwrap_or(StopReason::Interrupted));
            }
        };
        let result = session.finding(options)?;
        Ok(AskResult { stopped: stop_reason.filter(|_| result.state == State::Open), ..result })
    })
}
