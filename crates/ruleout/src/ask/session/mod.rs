//! The state of one search: its domain and its runs.

mod inference;
mod items;
mod journal;
mod open;

use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexSet;

use inference::InferenceState;
pub use items::read_items;
pub use journal::Journal;

use super::domain::{Configuration, Domain, Factor};

use super::result::express_causes;
use super::runs::LabelColumn;
use super::selection::{Disagreement, ExperimentSelector, Pool};
use super::{
    Alternative, AskOptions, AskResult, Cause, Experiment, ItemCause, Outcome, SearchCoverage,
    SearchSnapshot, State, Step,
};
use crate::logic::{Row, Schema, Target};
use crate::table::{Column, Examples, Fit, IgnoredColumn, Knowledge, Summary, Table, TableOptions};
use crate::{Error, Message, Result};

/// [`Session::replay`] takes quadratic time, so it does nothing with more rows than this.
const MAX_REPLAY_ROW_COUNT: usize = 300;

const MAX_ALTERNATIVE_COUNT: usize = 3;

/// A search for the cause of a failure. The next experiment is a pure function of the rows so far.
///
/// ```
/// use ruleout::ask::{AskOptions, Outcome, Session};
/// use ruleout::table::Knowledge;
///
/// let mut session = Session::new(Knowledge::parse("columns.threads.range = [1, 64]")?)?;
/// let options = AskOptions::default();
/// while let Some(experiment) = session.next(&options, 1).pop() {
///     let threads: u32 = experiment.configuration["threads"].as_ref().unwrap().text().parse().unwrap();
///     session.answer(experiment, Outcome::from(threads > 16))?;
/// }
/// assert_eq!(session.finding(&options)?.fit.formula, "threads >= 17");
/// # Ok::<(), ruleout::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Session {
    domain: Domain,
    label_column: LabelColumn,
    pool: Option<Pool>,
    steps: Vec<Step>,
    /// The configuration of each step, or `None` if the value of an option is missing.
    configurations: Vec<Option<Configuration>>,
    /// The table's columns that are neither an option nor the label.
    unused_columns: Vec<String>,
    /// Those of `unused_columns` that the user did not ask to ignore, with the reasons.
    dropped_columns: Vec<IgnoredColumn>,
    warnings: Vec<Message>,
    inference: InferenceState,
}

impl Session {
    /// Starts a search with no runs, over the columns that `knowledge` declares.
    pub fn new(knowledge: Knowledge) -> Result<Self> {
        Self::open(None, None, &TableOptions { knowledge, ..TableOptions::default() })
    }

    /// The options, then the defined terms.
    pub fn schema(&self) -> &Schema {
        &self.domain.schema
    }

    /// The label column and its value for a failure.
    pub fn target(&self) -> &Target {
        &self.label_column.target
    }

    /// The outcome that denotes a failed run, if the labels or their column's name show it.
    pub fn find_failure_outcome(&self) -> Option<Outcome> {
        self.label_column.classify_positive_as_failure().map(Outcome::from)
    }

    /// The items, in a search over items.
    pub fn items(&self) -> Option<&[String]> {
        self.domain.items.as_deref()
    }

    pub(super) fn row_count(&self) -> usize {
        self.steps.len()
    }

    /// Checks that the positive label means a failed run. Call it before outcomes come from a test.
    ///
    /// A target such as `compiles = yes` is an error. With no outcomes yet, the labels become `fail` and `pass`.
    pub fn require_failure_labels(&mut self) -> Result<()> {
        self.label_column
            .require_positive_failure(self.steps.iter().any(|step| step.outcome != Outcome::Skip))
    }

    /// Possible mistakes in the table or the pool, such as two nearly identical values.
    pub fn warnings(&self) -> &[Message] {
        &self.warnings
    }

    /// The keys of [`Experiment::configuration`].
    pub fn column_names(&self) -> Vec<&str> {
        let identifier_columns =
            self.pool.iter().filter_map(|pool| pool.identifiers.first()).flat_map(Row::keys);
        identifier_columns.map(String::as_str).chain(self.domain.factors.iter().map(Factor::name)).collect()
    }

    /// Returns up to `batch_size` jointly informative experiments, or none when the search is finished.
    pub fn next(&self, options: &AskOptions, batch_size: usize) -> Vec<Experiment> {
        self.with_selector(self.steps.len(), |selector| self.select_batch(selector, options, batch_size))
    }

    fn select_batch(
        &self,
        selector: &mut ExperimentSelector,
        options: &AskOptions,
        batch_size: usize,
    ) -> Vec<Experiment> {
        let rules = &selector.diagnosis.rules;
        let mut batch = selector.select_batch(options, batch_size, || self.find_shorter_rival(rules));
        if let Some(last) = self.steps.last().filter(|_| self.pool.is_none()) {
            for experiment in &mut batch {
                let differing = (experiment.configuration.iter())
                    .filter(|&(name, value)| last.configuration.get(name) != Some(value));
                experiment.differs_from_last_row = Some(differing.map(|(name, _)| name.clone()).collect());
            }
        }
        batch
    }

    /// Appends the outcome of `experiment`, and returns the new row with the state after it.
    pub fn answer(&mut self, experiment: Experiment, outcome: Outcome) -> Result<&Step> {
        self.record(&experiment.configuration, outcome)?;
        let after = Some(self.compute_snapshot(self.steps.len()));
        let Experiment { configuration, purpose, chance, .. } = experiment;
        let step = self.steps.last_mut().expect("`record` appended a step");
        *step = Step { configuration, purpose: Some(purpose), chance, after, ..*step };
        Ok(step)
    }

    /// Appends a run that this session did not select, such as a known failure.
    pub fn record(&mut self, configuration: &Row, outcome: Outcome) -> Result<()> {
        self.push_run(self.domain.encode_row(configuration)?, || configuration.clone(), outcome)
    }

    /// `get_incomplete_row` is called only if `configuration` is `None`.
    fn push_run(
        &mut self,
        configuration: Option<Configuration>,
        get_incomplete_row: impl FnOnce() -> Row,
        outcome: Outcome,
    ) -> Result<()> {
        if outcome != Outcome::Skip
            && let Some(configuration) = &configuration
            && let Some(cube) = self.domain.impossible.iter().find(|cube| cube.contains(configuration))
        {
            return Err(Error::input(format!("{} is declared impossible", self.domain.decode_cubes([cube])))
                .hint("correct the row, or `impossible` in the knowledge file"));
        }
        self.steps.push(Step {
            row: self.steps.len() + 1,
            configuration: configuration
                .as_ref()
                .map_or_else(get_incomplete_row, |levels| self.domain.decode_configuration(levels)),
            item_count: self
                .domain
                .items
                .as_ref()
                .and(configuration.as_ref())
                .map(|levels| levels.iter().sum::<u64>() as usize),
            purpose: None,
            chance: None,
            outcome,
            after: None,
        });
        self.configurations.push(configuration);
        self.inference.invalidate();
        Ok(())
    }

    /// Removes and returns the last row.
    pub fn undo(&mut self) -> Option<Step> {
        self.inference.invalidate();
        self.configurations.pop();
        self.steps.pop()
    }

    /// Returns every row, after computing [`Step::after`] for those that were read or recorded (up to 300 rows).
    pub fn replay(&mut self) -> &[Step] {
        if self.steps.len() <= MAX_REPLAY_ROW_COUNT {
            for index in 0..self.steps.len() {
                if self.steps[index].after.is_none() && self.inference.budget.spend(0).is_ok() {
                    self.steps[index].after = Some(self.compute_snapshot(index + 1));
                }
            }
        }
        &self.steps
    }

    /// The runs that were not skipped, as labelled examples with their original row numbers.
    pub fn to_examples(&self) -> Result<Examples> {
        let row_count = self.steps.len();
        let index_by_name = HashMap::from_iter(self.domain.factors.iter().map(Factor::name).zip(0..));
        // Each distinct value is encoded only once.
        let table = Table::new(self.schema().clone(), row_count, |attribute| {
            let factor_index: usize = index_by_name[attribute.name.as_str()];
            let factor = &self.domain.factors[factor_index];
            let (mut distinct_levels, mut value_indices) =
                (IndexSet::<_, RandomState>::default(), Vec::new());
            for (step, configuration) in self.steps.iter().zip(&self.configurations) {
                let level = match configuration {
                    Some(configuration) => Some(configuration[factor_index]),
                    None => {
                        factor.find_level(step.configuration.get(factor.name()).and_then(Option::as_ref))?
                    }
                };
                value_indices.push(distinct_levels.insert_full(level).0);
            }
            let values = Vec::from_iter(distinct_levels.iter().map(|level| factor.get_value((*level)?)));
            Ok(Column::new(attribute, &values)?.select(&value_indices))
        })?;
        let labels = self.steps.iter().map(|step| step.outcome == Outcome::Yes).collect();
        let labelled_rows =
            Vec::from_iter((0..row_count).filter(|&row| self.steps[row].outcome != Outcome::Skip));
        Ok(Examples::new(table, labels, self.target().clone()).select(&labelled_rows))
    }

    /// The current result: the answer so far, and the next experiment if there is one.
    pub fn finding(&self, options: &AskOptions) -> Result<AskResult> {
        let examples = self.to_examples()?;
        let summary = Summary {
            unlabelled: self.steps.len() - examples.row_count(),
            ignored: self.unused_columns.clone(),
            left_out: self.dropped_columns.clone(),
            ..examples.summary().clone()
        };
        let find_row_numbers = |is_match: &dyn Fn(Option<&Configuration>) -> bool| {
            (self.steps.iter().zip(&self.configurations))
                .filter(|(step, configuration)| {
                    step.outcome != Outcome::Skip && is_match(configuration.as_ref())
                })
                .map(|(step, _)| step.row)
                .collect()
        };
        self.with_selector(self.steps.len(), |selector| {
            let experiment = self.select_batch(selector, options, 1).pop();
            let Disagreement { confidence, rivals, .. } = selector.compare_hypotheses(None);
            let is_truncated = selector.posterior.is_truncated;
            let rivals = rivals.iter().map(|&index| &selector.posterior.hypotheses[index]);
            let state = match experiment {
                Some(_) => State::Open,
                None if is_truncated => State::Open,
                None if selector.region.solver_limit_exceeded.get() => State::Stuck,
                None if selector.diagnosis.causes.is_empty() => State::NoFailure,
                None => State::Settled,
            };
            let flaky = selector.observations.iter().filter(|observation| observation.counts.is_mixed());
            let flaky = Vec::from_iter(flaky.map(|observation| observation.configuration));
            let (answer, beyond_limits) =
                express_causes(&self.domain, &selector.diagnosis.rules, &options.language);
            Ok(AskResult {
                summary,
                fit: Fit::new(answer, &examples)?,
                beyond_limits,
                state,
                next: experiment.as_ref().map(|experiment| experiment.configuration.clone()),
                covered: (state != State::Open).then(|| SearchCoverage::new(selector)),
                experiment,
                runs: self.steps.iter().filter(|step| step.purpose.is_some()).count(),
                stopped: self.inference.budget.spend(0).err().filter(|_| is_truncated),
                causes: Cause::collect_all(selector),
                item_causes: ItemCause::collect_all(selector),
                background_failure_rate: selector.diagnosis.count_exclusive_outcomes(None).failure_rate(),
                confidence: if is_truncated { 0.0 } else { confidence },
                alternatives: Vec::from_iter(
                    rivals.filter(|_| !is_truncated).take(MAX_ALTERNATIVE_COUNT).map(|rival| Alternative {
                        formula: self.domain.decode_cubes(&rival.causes).to_string(),
                        probability: rival.probability,
                    }),
                ),
                is_pool: self.pool.is_some(),
                ignores_empty_run: self.ignores_empty_run(self.steps.len()),
                flaky: find_row_numbers(&|configuration| {
                    configuration.is_some_and(|levels| flaky.contains(&levels))
                }),
                incomplete: find_row_numbers(&|configuration| configuration.is_none()),
                steps: self.steps.clone(),
            })
        })
    }

    fn compute_snapshot(&self, row_count: usize) -> SearchSnapshot {
        self.with_selector(row_count, |selector| SearchSnapshot::new(selector))
    }
}
