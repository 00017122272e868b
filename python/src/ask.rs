//! Choosing experiments, and running them as a Python function.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use ruleout::Result;
use ruleout::ask::{AskOptions, Experiment, Journal, Outcome, Session, ask_in_batches, read_items};
use ruleout::model::Model;
use ruleout::space::SpaceInput;

use crate::result::{AnyResult, MethodResult};
use crate::settings::{Settings, to_json};
use crate::source::Source;
use crate::worker::{Caller, run_on_worker};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Request {
    table: Option<Source>,
    pool: Option<Source>,
    items: Option<Vec<String>>,
    /// A file with one item on each line.
    items_path: Option<PathBuf>,
    /// The file to which outcomes are appended.
    log_path: Option<PathBuf>,
    /// Takes a batch as JSON, and gives an iterator over its outcomes. `None` is a skip.
    run_batch: Option<Py<PyAny>>,
    spot_checks: Option<usize>,
    max_runs: Option<usize>,
    jobs: usize,
}

/// Runs experiments until the cause is settled or, with none to call, suggests the next.
#[pyfunction]
pub fn ask(py: Python<'_>, request: Request, settings: Settings) -> PyResult<MethodResult> {
    let Request { spot_checks, max_runs, jobs, .. } = request;
    let max_runs = max_runs.unwrap_or(AskOptions::default().max_runs);
    let options = AskOptions { spot_checks, max_runs, jobs, language: settings.language };
    run_on_worker(py, settings.threads, move |caller| {
        let read = |source: Option<Source>| {
            source.map(|source| source.read(&settings.read_options, caller)).transpose()
        };
        let (table, table_options) = (read(request.table)?, &settings.table_options);
        let items = request.items_path.as_deref().map(read_items).transpose()?.or(request.items);
        let mut session = match items {
            Some(items) => Session::open_items(items, table.as_ref(), table_options)?,
            None => Session::open(table.as_ref(), read(request.pool)?.as_ref(), table_options)?,
        };
        caller.warn(session.warnings())?;
        let result = match request.run_batch.map(Arc::new) {
            None => {
                session.with_budget(&settings.start_budget(caller), |session| session.finding(&options))?
            }
            Some(batch_callback) => {
                session.require_failure_labels()?;
                let mut run_log = request
                    .log_path
                    .map(|path| Journal::open(&path, &settings.read_options, &session))
                    .transpose()?;
                ask_in_batches(&mut session, &options, &settings.start_budget(caller), |session, batch| {
                    run_batch(caller, batch_callback.clone(), batch, |experiment, outcome| {
                        run_log
                            .iter_mut()
                            .try_for_each(|file| file.append(&experiment.configuration, outcome))?;
                        session.answer(experiment, outcome).map(drop)
                    })
                })?
            }
        };
        let examples = session.to_examples()?;
        let model = Model::of_definition(&examples, &result.fit.definition);
        Ok(MethodResult::new(AnyResult::Ask(result), Arc::new([SpaceInput::Table(examples)]), model))
    })
}

fn run_batch(
    caller: &Caller,
    batch_callback: Arc<Py<PyAny>>,
    batch: Vec<Experiment>,
    mut record: impl FnMut(Experiment, Outcome) -> Result<()>,
) -> Result<()> {
    let configurations = to_json(&batch);
    let outcomes = Arc::new(caller.call(move |py| batch_callback.call1(py, (configurations,)))?);
    batch.into_iter().try_for_each(|experiment| {
        let outcomes = outcomes.clone();
        let fails =
            caller.call(move |py| outcomes.call_method0(py, "__next__")?.extract::<Option<bool>>(py))?;
        record(experiment, fails.map_or(Outcome::Skip, Outcome::from))
    })
}
