//! A lazy iterator over the hypotheses of a version space.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use ruleout::logic::Rule;
use ruleout::search::{Budget, StopReason};
use ruleout::space::{self as library, Part, Space};
use ruleout::{Error, Result};

use crate::settings::to_json;
use crate::worker::run_on_worker;

/// A rule as text and as JSON.
pub fn serialize_rule(rule: &Rule) -> (String, String) {
    (rule.to_string(), to_json(rule))
}

pub fn parse_part(name: &str) -> Result<Part> {
    match name {
        "general" => Ok(Part::General),
        "all" => Ok(Part::All),
        _ => {
            Err(Error::input(format!("there is no part called {name:?}"))
                .hint("choose \"general\" or \"all\""))
        }
    }
}

/// A hypothesis as text and as JSON. `None` is `false`.
type SerializedHypothesis = Option<(String, String)>;

/// A lazy list of hypotheses.
#[pyclass(frozen, module = "ruleout._native")]
pub struct HypothesisIterator {
    members: Arc<Mutex<library::MemberIterator>>,
    /// The search outlives each call, and so needs a flag of its own.
    interrupt: Arc<AtomicBool>,
}

impl HypothesisIterator {
    pub fn new(py: Python<'_>, space: Space, part: Part, threads: usize) -> PyResult<Self> {
        let interrupt = Arc::new(AtomicBool::new(false));
        let budget = Budget::default().with_interrupt(interrupt.clone());
        let members =
            run_on_worker(py, threads, move |_| space.members(part, &budget).map_err(describe_stop));
        let members = members.inspect_err(|_| interrupt.store(true, Relaxed))?;
        Ok(Self { members: Arc::new(Mutex::new(members)), interrupt })
    }
}

#[pymethods]
impl HypothesisIterator {
    fn take(&self, py: Python<'_>, count: usize) -> PyResult<Vec<SerializedHypothesis>> {
        let members = self.members.clone();
        let taken = run_on_worker(py, 0, move |_| {
            let mut members = members
                .lock()
                .map_err(|_| Error::input("the iterator is unusable after an earlier panic"))?;
            let members = members.by_ref().take(count);
            members
                .map(|member| Ok(member.map_err(describe_stop)?.rules.first().map(serialize_rule)))
                .collect()
        });
        taken.inspect_err(|_| self.interrupt.store(true, Relaxed))
    }
}

fn describe_stop(stop: StopReason) -> Error {
    Error::limit(format!("the list of hypotheses was stopped by {stop}"))
}
