//! The search tree, recorded as a list of steps.

use std::ops::Range;

use serde::Serialize;

use crate::logic::Definition;
use crate::table::Examples;

/// Recording ends when the hypotheses reach this total size, at 10 per hypothesis plus 1 per condition.
const MAX_TRACE_SIZE: usize = 1_000_000;
/// The maximum number of alternatives recorded beside the selected hypothesis.
const MAX_OTHER_CHOICES: usize = 4;

/// How the current hypothesis classifies a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RowStatus {
    /// The row is classified correctly.
    Ok,
    /// The row is negative but covered.
    FalsePositive,
    /// The row is positive but not covered.
    FalseNegative,
}

impl RowStatus {
    /// `ok`, `false positive` or `false negative`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::FalsePositive => "false positive",
            Self::FalseNegative => "false negative",
        }
    }
}

/// The search's response to a row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SearchAction {
    /// The hypothesis was consistent with the row, and is unchanged.
    Keep,
    /// The hypothesis was specialised to exclude the row.
    Specialise,
    /// The hypothesis was generalised to cover the row.
    Generalise,
    /// No refinement was consistent, so the search took another choice at an earlier row.
    Backtrack,
    /// No refinement was consistent, and no untried choice remained.
    Fail,
    /// The refinements were exhausted under the limits, so the exact search supplied a hypothesis.
    Restart,
}

/// An alternative to the hypothesis selected at a step.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct AlternativeHypothesis {
    /// The alternative hypothesis.
    pub hypothesis: Definition,
    /// Whether the search later backtracked to it.
    pub tried: bool,
}

/// One node of the search tree.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TraceStep {
    /// The row number of the example.
    pub row: usize,
    /// The row's name, if the table has an identifier column.
    pub name: Option<String>,
    /// How the previous step's hypothesis classified the row.
    pub status: RowStatus,
    /// The search's response.
    pub action: SearchAction,
    /// The hypothesis after this step.
    pub hypothesis: Definition,
    /// The index of the step whose hypothesis this one refines. The first step has none.
    pub parent: Option<usize>,
    /// On backtracking, the index of the step whose choice this one replaces.
    pub instead_of: Option<usize>,
    /// The first few alternatives.
    pub other_choices: Vec<AlternativeHypothesis>,
}

/// Counts steps, and records them if tracing is enabled.
pub(super) struct TraceRecorder<'a> {
    examples: &'a Examples,
    pub steps: Vec<TraceStep>,
    /// The part of `MAX_TRACE_SIZE` that is still unused.
    remaining_size: usize,
    /// The number of steps taken, recorded or not.
    step_count: usize,
}

impl<'a> TraceRecorder<'a> {
    pub fn new(examples: &'a Examples, is_enabled: bool) -> Self {
        Self {
            examples,
            steps: Vec::new(),
            remaining_size: if is_enabled { MAX_TRACE_SIZE } else { 0 },
            step_count: 0,
        }
    }

    pub fn step_count(&self) -> usize {
        self.step_count
    }

    pub fn max_other_choices(&self) -> usize {
        if self.remaining_size > 0 { MAX_OTHER_CHOICES } else { 0 }
    }

    pub fn record_consistent_rows(&mut self, mut rows: Range<usize>, hypothesis: impl Fn() -> Definition) {
        while self.remaining_size > 0
            && let Some(row) = rows.next()
        {
            self.record_step(row, RowStatus::Ok, SearchAction::Keep, None, || vec![hypothesis()]);
        }
        self.step_count += rows.len();
    }

    pub fn record_failure(&mut self, row: usize, status: RowStatus, hypothesis: impl FnOnce() -> Definition) {
        self.record_step(row, status, SearchAction::Fail, None, || vec![hypothesis()]);
    }

    pub fn record_restart(&mut self, row: usize, hypothesis: &Definition) {
        self.record_step(row, RowStatus::Ok, SearchAction::Restart, None, || vec![hypothesis.clone()]);
    }

    /// Records that the first of `choices` is selected, at the choice point created in step `choice_step`.
    pub fn record_choice(
        &mut self,
        row: usize,
        status: RowStatus,
        choice_step: usize,
        choices: impl FnOnce() -> Vec<Definition>,
    ) {
        let instead_of = (choice_step < self.step_count).then_some(choice_step);
        let action = match (instead_of, status) {
            (Some(_), _) => SearchAction::Backtrack,
            (None, RowStatus::FalseNegative) => SearchAction::Generalise,
            (None, _) => SearchAction::Specialise,
        };
        self.record_step(row, status, action, instead_of, choices);
    }

    fn record_step(
        &mut self,
        row: usize,
        status: RowStatus,
        action: SearchAction,
        instead_of: Option<usize>,
        choices: impl FnOnce() -> Vec<Definition>,
    ) {
        self.step_count += 1;
        if self.remaining_size == 0 {
            return;
        }
        let mut choices = choices();
        self.remaining_size =
            self.remaining_size.saturating_sub(choices.iter().map(|choice| 10 + choice.size()).sum());
        let hypothesis = choices.remove(0);
        if let Some(earlier_step) = instead_of {
            choices.clear();
            self.steps[earlier_step]
                .other_choices
                .iter_mut()
                .for_each(|choice| choice.tried |= choice.hypothesis == hypothesis);
        }
        self.steps.push(TraceStep {
            row: self.examples.row_number(row),
            name: self.examples.row_name(row),
            status,
            action,
            hypothesis,
            parent: instead_of.unwrap_or(self.steps.len()).checked_sub(1),
            instead_of,
            other_choices: choices
                .into_iter()
                .map(|hypothesis| AlternativeHypothesis { hypothesis, tried: false })
                .collect(),
        });
    }
}
