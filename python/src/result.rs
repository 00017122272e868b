//! The result of a method, rendered as JSON, text or HTML on demand.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use ruleout::ask::AskResult;
use ruleout::check::CheckResult;
use ruleout::learn::LearnResult;
use ruleout::logic::Notation;
use ruleout::model::Content;
use ruleout::report::Page;
use ruleout::report::text::{Style, Text};
use ruleout::revise::{RepairResult, ReviseResult};
use ruleout::scorecard::{PatternCounts, ScorecardCheck, ScorecardResult};
use ruleout::table::Examples;
use ruleout::tree::Tree;
use ruleout::{Error, Result, space};
use serde::Serialize;

use crate::model::Model;
use crate::settings::{from_json, to_json};
use crate::totals::Totals;
use crate::worker::run_on_worker;

/// The result of any method.
#[derive(Serialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "there is one for each call")]
pub enum AnyResult {
    Learn(LearnResult),
    Revise(ReviseResult),
    Repair(RepairResult),
    Tree(Tree),
    Check(CheckResult),
    ModelCheck(ruleout::model::ModelCheck),
    Scorecard(ScorecardResult),
    ScorecardCheck(ScorecardCheck),
    Ask(AskResult),
    Space(space::SpaceResult),
}

/// A result with its model and its inputs.
#[pyclass(frozen, module = "ruleout._native")]
#[derive(Clone)]
pub struct MethodResult {
    result: Arc<AnyResult>,
    inputs: Arc<[space::SpaceInput]>,
    #[pyo3(get)]
    model: Model,
    /// The notation of the call that made it.
    notation: Notation,
}

impl MethodResult {
    pub fn new(result: AnyResult, inputs: Arc<[space::SpaceInput]>, model: ruleout::model::Model) -> Self {
        Self { result: Arc::new(result), inputs, model: model.into(), notation: Notation::get_current() }
    }

    fn run_task<T: Send + 'static>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> PyResult<T> {
        let result = self.clone();
        run_on_worker(py, 0, move |_| result.notation.apply(|| work(&result)))
    }

    fn render_page(
        &self,
        include_rows: bool,
        draw: fn(&dyn Page, Option<&Examples>) -> Result<String>,
    ) -> Result<String> {
        let inputs = if include_rows { &*self.inputs } else { &[] };
        let examples = if let [space::SpaceInput::Table(only)] = inputs { Some(only) } else { None };
        let page: &dyn Page = match &*self.result {
            AnyResult::Learn(page) => page,
            AnyResult::Revise(page) => page,
            AnyResult::Tree(page) => page,
            AnyResult::Scorecard(page) => page,
            AnyResult::ScorecardCheck(page) => page,
            AnyResult::Ask(page) => page,
            AnyResult::Space(end) => &self.model.get_space()?.compute_history(inputs, end.clone())?,
            AnyResult::Repair(page) => page,
            AnyResult::Check(page) => page,
            AnyResult::ModelCheck(page) => page,
        };
        draw(page, examples)
    }
}

#[pymethods]
impl MethodResult {
    fn to_json(&self, py: Python<'_>) -> PyResult<String> {
        self.run_task(py, |this| Ok(to_json(&*this.result)))
    }

    fn render_text(&self, py: Python<'_>) -> PyResult<String> {
        self.run_task(py, |this| {
            let result: &dyn Text = match &*this.result {
                AnyResult::Learn(result) => result,
                AnyResult::Revise(result) => result,
                AnyResult::Repair(result) => result,
                AnyResult::Tree(result) => result,
                AnyResult::Scorecard(result) => result,
                AnyResult::ScorecardCheck(result) => result,
                AnyResult::Check(result) => result,
                AnyResult::ModelCheck(result) => result,
                AnyResult::Ask(result) => result,
                AnyResult::Space(result) => result,
            };
            Ok(result.text(Style::Python))
        })
    }

    fn render_html(&self, py: Python<'_>, include_rows: bool) -> PyResult<String> {
        self.run_task(py, move |this| this.render_page(include_rows, |page, examples| page.html(examples)))
    }

    fn render_picture(&self, py: Python<'_>) -> PyResult<String> {
        self.run_task(py, |this| this.render_page(true, |page, examples| page.picture(examples)))
    }

    /// Refits or rechecks a scorecard on the pattern counts of all partitions, whose table has `summary`.
    fn with_patterns(&self, py: Python<'_>, partitions: Vec<String>, summary: String) -> PyResult<Self> {
        self.run_task(py, move |this| {
            let partitions = partitions.iter().map(|counts| from_json(counts)).collect::<Result<Vec<_>>>()?;
            let (counts, summary) = (PatternCounts::merge(partitions), from_json(&summary)?);
            let (model, result) = match &*this.result {
                AnyResult::Scorecard(sample) => {
                    let whole = sample.clone().refit(&counts, summary);
                    (ruleout::model::Model::of_scorecard(&whole).into(), AnyResult::Scorecard(whole))
                }
                AnyResult::ScorecardCheck(sample) => (
                    this.model.clone(),
                    AnyResult::ScorecardCheck(ScorecardCheck::new(
                        sample.scorecard.clone(),
                        &counts,
                        summary,
                    )),
                ),
                _ => return Err(Error::input("only a scorecard has pattern counts")),
            };
            Ok(Self { result: Arc::new(result), inputs: Arc::new([]), model, notation: this.notation })
        })
    }

    /// Replaces the counts of a `learn` or `check` result on a sample with those of the whole table.
    fn with_totals(&self, py: Python<'_>, totals: String) -> PyResult<Self> {
        self.run_task(py, move |this| {
            let totals: Totals = from_json(&totals)?;
            let mut model = this.model.clone();
            let result = match &*this.result {
                AnyResult::Learn(sample) => {
                    let whole = totals.apply_to_learn(sample);
                    let mut recounted = (*model.0).clone();
                    if let Content::Definition { rule_list, .. } = &mut recounted.content {
                        *rule_list = Some(whole.rule_list.clone());
                    }
                    model = recounted.into();
                    AnyResult::Learn(whole)
                }
                AnyResult::ModelCheck(sample) => {
                    AnyResult::ModelCheck(totals.apply_to_model_check(sample, &model.0))
                }
                AnyResult::Check(sample) => AnyResult::Check(totals.apply_to_check(sample)),
                _ => return Err(Error::input("only learn and check can be recounted")),
            };
            Ok(Self { result: Arc::new(result), inputs: Arc::new([]), model, notation: this.notation })
        })
    }
}

/// Replaces a file atomically.
#[pyfunction]
pub fn write_file(py: Python<'_>, path: PathBuf, text: String) -> PyResult<()> {
    run_on_worker(py, 0, move |_| ruleout::files::write_atomically(&path, text.as_bytes()))
}
