//! The keywords of a call, as the library's options.

use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use ruleout::logic::{Language, Notation};
use ruleout::search::Budget;
use ruleout::table::{Knowledge, ReadOptions, TableOptions};
use ruleout::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::worker::{Caller, to_python_exception};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Keywords {
    reading: ReadOptions,
    columns: TableOptions,
    knowledge: Option<KnowledgeSource>,
    conditions: Option<String>,
    max_rules: Option<usize>,
    max_conditions: Option<usize>,
    notation: Option<String>,
    threads: usize,
    time_limit: Option<f64>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum KnowledgeSource {
    Path(PathBuf),
    Text(String),
    Tables(serde_json::Value),
}

/// The options that the methods share.
#[pyclass(frozen, from_py_object, module = "ruleout._native")]
#[derive(Clone)]
pub struct Settings {
    pub read_options: ReadOptions,
    pub table_options: TableOptions,
    pub language: Language,
    pub notation: Notation,
    pub threads: usize,
    time_limit: Option<Duration>,
}

#[pymethods]
impl Settings {
    #[new]
    fn new(keywords: &str) -> PyResult<Self> {
        from_json(keywords).and_then(Self::from_keywords).map_err(|error| to_python_exception(&error))
    }
}

impl Settings {
    fn from_keywords(keywords: Keywords) -> Result<Self> {
        let Keywords { reading, mut columns, max_rules, max_conditions, threads, .. } = keywords;
        columns.knowledge = match keywords.knowledge {
            None => Knowledge::default(),
            Some(KnowledgeSource::Path(path)) => Knowledge::read(&path)?,
            Some(KnowledgeSource::Text(text)) => Knowledge::parse(&text)?,
            Some(KnowledgeSource::Tables(tables)) => Knowledge::parse(
                &toml::to_string(&tables).map_err(|cause| Error::input(cause.to_string()).at("knowledge"))?,
            )?,
        };
        let kinds = keywords.conditions.as_deref().map(str::parse).transpose()?;
        let time_limit =
            keywords.time_limit.map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX));
        Ok(Self {
            read_options: reading,
            table_options: columns,
            language: Language { kinds, max_rules, max_conditions },
            notation: keywords.notation.as_deref().map_or(Ok(Notation::Plain), str::parse)?,
            threads,
            time_limit,
        })
    }

    /// The budget of a search that starts now.
    pub fn start_budget(&self, caller: &Caller) -> Budget {
        self.time_limit.into_iter().fold(caller.budget.clone(), Budget::with_time_limit)
    }
}

pub fn from_json<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|cause| Error::input(cause.to_string()))
}

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the library's data has only text keys")
}
