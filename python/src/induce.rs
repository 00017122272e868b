//! `induce`, and the programs that it learns.

use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use ruleout::Result;
use ruleout::induce::{self, InduceOptions, Source, Task};
use ruleout::report::Page;
use ruleout::report::text::{Style, Text};
use serde::Deserialize;

use crate::settings::{from_json, to_json};
use crate::worker::{run_on_worker, to_python_exception};

#[derive(Deserialize)]
struct Request {
    target: Option<String>,
    exact: bool,
    max_vars: Option<usize>,
    max_body: Option<usize>,
    max_clauses: Option<usize>,
    notation: String,
    time_limit: Option<f64>,
    threads: usize,
}

fn read_sources(paths: &[PathBuf], texts: Vec<(String, String)>) -> Result<Vec<Source>> {
    let mut sources = Source::read_all(paths)?;
    sources.extend(texts.into_iter().map(|(name, text)| Source::new(name, text)));
    Ok(sources)
}

/// Returns the result as JSON, text, a page and a picture, and the model file if there is an answer.
#[pyfunction]
pub fn induce_program(
    py: Python<'_>,
    paths: Vec<PathBuf>,
    texts: Vec<(String, String)>,
    request: &str,
) -> PyResult<([String; 4], Option<String>)> {
    let request: Request = from_json(request).map_err(|error| to_python_exception(&error))?;
    let Request { exact, max_vars, max_body, max_clauses, .. } = request;
    run_on_worker(py, request.threads, move |caller| {
        let (mut budget, notation) = (caller.budget.clone(), request.notation.parse()?);
        if let Some(seconds) = request.time_limit {
            let limit = Duration::try_from_secs_f64(seconds);
            budget = budget.with_time_limit(
                limit.map_err(|_| ruleout::Error::input("time_limit is not a number of seconds"))?,
            );
        }
        let task = Task::new(&read_sources(&paths, texts)?, request.target.as_deref(), &budget)?;
        caller.warn(task.warnings())?;
        let mut induced =
            induce::induce(&task, &InduceOptions { exact, max_vars, max_body, max_clauses }, &budget)?;
        induced.notation = notation;
        let renderings =
            [to_json(&induced), induced.text(Style::Python), induced.html(None)?, induced.picture(None)?];
        Ok((renderings, induced.model().map(induce::Program::to_json)))
    })
}

/// A first-order program.
#[pyclass(frozen, module = "ruleout._native")]
pub struct Program(induce::Program);

#[pymethods]
impl Program {
    /// `None` if the model file holds a model of a table.
    #[staticmethod]
    fn from_json(json: &[u8]) -> PyResult<Option<Self>> {
        Ok(induce::Program::from_json(json).map_err(|error| to_python_exception(&error))?.map(Self))
    }

    /// `None` if the file holds a model of a table.
    #[staticmethod]
    fn read(path: PathBuf) -> PyResult<Option<Self>> {
        Ok(induce::Program::read(path).map_err(|error| to_python_exception(&error))?.map(Self))
    }

    fn to_json(&self) -> String {
        self.0.to_json()
    }

    fn export(&self, format: &str) -> PyResult<String> {
        format.parse().and_then(|format| self.0.export(format)).map_err(|error| to_python_exception(&error))
    }

    fn predict(
        &self,
        py: Python<'_>,
        paths: Vec<PathBuf>,
        texts: Vec<(String, String)>,
    ) -> PyResult<Vec<String>> {
        let program = self.0.clone();
        run_on_worker(py, 0, move |caller| {
            let consequences = program.predict(&read_sources(&paths, texts)?, &caller.budget)?;
            caller.warn(&consequences.warnings)?;
            Ok(consequences.atoms)
        })
    }
}
