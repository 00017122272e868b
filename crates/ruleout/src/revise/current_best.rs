//! Current-best-hypothesis search (Russell and Norvig), depth first with an explicit stack.

use super::hypothesis::Hypothesis;
use super::refinement::RefinementOperators;
use super::trace::{RowStatus, TraceRecorder};
use crate::logic::{Definition, Language, OperatorSet};
use crate::search::{Budget, StopReason};
use crate::table::Examples;

/// The fraction of `max_work` that a search may use however few rows it has processed.
const MIN_WORK_FRACTION: f64 = 0.125;
/// From this row on, a dead end at row `n` makes a single rule look ahead to the positive examples before
/// row `2n`. Otherwise, on a wide table, nearly every positive example would backtrack to the start.
const MIN_LOOKAHEAD_ROW: usize = 100;

/// Why a search ended without a consistent hypothesis.
pub(super) enum SearchFailure {
    /// Proved: no conjunction is consistent.
    NoConjunction,
    ChoicesExhausted,
    Stopped(StopReason),
}

/// A hypothesis, a row that it misclassifies, and the refinements tried so far.
struct ChoicePoint {
    hypothesis: Hypothesis,
    row: usize,
    tried: Vec<Hypothesis>,
    /// The index of the trace step that created the choice point.
    step_index: usize,
}

pub(super) struct CurrentBestSearch<'a> {
    examples: &'a Examples,
    refinements: RefinementOperators<'a>,
    is_single_rule: bool,
    /// Without size limits some refinement is always consistent, so no choice point is kept.
    can_backtrack: bool,
    budget: Budget,
    max_work: u64,
    spent_work: u64,
    hypothesis: Hypothesis,
    stack: Vec<ChoicePoint>,
    /// The positive examples before this row have been seen, directly or by lookahead.
    lookahead_end: usize,
    /// The hypothesis is consistent with the rows before this one.
    pub row: usize,
    pub trace: TraceRecorder<'a>,
}

impl<'a> CurrentBestSearch<'a> {
    pub fn new(
        examples: &'a Examples,
        start: &Definition,
        operators: OperatorSet,
        language: Language,
        records_trace: bool,
        budget: &Budget,
        max_work: u64,
    ) -> crate::Result<Self> {
        let refinements = RefinementOperators::new(examples, operators, language, budget);
        Ok(Self {
            examples,
            hypothesis: Hypothesis::from_definition(start, &refinements.generator)?,
            refinements,
            is_single_rule: language.max_rules == Some(1),
            can_backtrack: language.max_rules.is_some() || language.max_conditions.is_some(),
            budget: budget.with_work_limit(max_work),
            max_work,
            spent_work: 0,
            stack: Vec::new(),
            lookahead_end: 0,
            row: 0,
            trace: TraceRecorder::new(examples, records_trace),
        })
    }

    /// CURRENT-BEST-LEARNING: for each misclassified example, choose a consistent refinement, or backtrack.
    pub fn run(&mut self) -> Result<(), SearchFailure> {
        while let Some(row) = self.advance_to_misclassified_row() {
            self.charge_work().map_err(SearchFailure::Stopped)?;
            self.push_choice_point(row);
            if let Err(failure) = self.refine_or_backtrack() {
                if !matches!(failure, SearchFailure::Stopped(_)) {
                    let status = self.classify_error(row);
                    self.trace.record_failure(row, status, || {
                        self.hypothesis.to_definition(&self.refinements.generator)
                    });
                }
                return Err(failure);
            }
        }
        Ok(())
    }

    /// Takes the next untried refinement of the latest choice point that has one.
    fn refine_or_backtrack(&mut self) -> Result<(), SearchFailure> {
        while let Some(point) = self.stack.pop() {
            let is_false_positive = self.classify_error(point.row) == RowStatus::FalsePositive;
            // A single rule must cover every positive example seen, also those after this choice point.
            // Requiring that now loses no solution, and avoids reaching a dead end twice.
            let known_count = if self.is_single_rule { self.lookahead_end } else { point.row + 1 };
            if is_false_positive
                && !self.refinements.covers_positives(&point.hypothesis, point.row + 1..known_count)
            {
                continue;
            }
            let choices = self.list_untried_refinements(&point, known_count);
            self.budget.spend(0).map_err(SearchFailure::Stopped)?;
            if !choices.is_empty() {
                self.select_first_choice(point, &choices);
                return Ok(());
            }
            if self.is_single_rule
                && is_false_positive
                && self.refinements.refutes_every_conjunction(point.row, known_count)
            {
                return Err(SearchFailure::NoConjunction);
            }
            if self.is_single_rule && point.row == self.row && self.row >= MIN_LOOKAHEAD_ROW {
                self.lookahead_end = self.lookahead_end.max(2 * self.row).min(self.examples.row_count());
            }
        }
        Err(SearchFailure::ChoicesExhausted)
    }

    /// Generalises for a false negative and specialises for a false positive. Returns the next untried
    /// refinement, followed by the alternatives that the trace records.
    fn list_untried_refinements(&self, point: &ChoicePoint, known_count: usize) -> Vec<Hypothesis> {
        let ChoicePoint { hypothesis, row, tried, .. } = point;
        let mut choices = match self.classify_error(*row) {
            RowStatus::FalseNegative => self.refinements.generate_generalisations(hypothesis, *row, row + 1),
            _ => self.refinements.generate_specialisations(hypothesis, *row, known_count),
        }
        .filter(|choice| !tried.contains(choice))
        .filter(|choice| self.refinements.covers_positives(choice, row + 1..known_count));
        let Some(first) = choices.next() else { return Vec::new() };
        // The alternatives are not charged as work, so that tracing cannot change the result.
        let work = self.refinements.generator.work.get();
        let listed = std::iter::once(first).chain(choices.take(self.trace.max_other_choices())).collect();
        self.refinements.generator.work.set(work);
        listed
    }

    fn advance_to_misclassified_row(&mut self) -> Option<usize> {
        let misclassified = self.refinements.find_misclassified_row(&self.hypothesis, self.row);
        let end = misclassified.unwrap_or(self.examples.row_count());
        self.trace.record_consistent_rows(self.row..end, || {
            self.hypothesis.to_definition(&self.refinements.generator)
        });
        self.row = end;
        misclassified
    }

    fn push_choice_point(&mut self, row: usize) {
        self.lookahead_end = self.lookahead_end.max(row + 1);
        if !self.can_backtrack {
            self.stack.clear();
        }
        let (hypothesis, step_index) = (self.hypothesis.clone(), self.trace.step_count());
        self.stack.push(ChoicePoint { hypothesis, row, tried: Vec::new(), step_index });
    }

    /// Makes `choices[0]` the hypothesis, and resumes after the row of `point`.
    fn select_first_choice(&mut self, mut point: ChoicePoint, choices: &[Hypothesis]) {
        self.trace.record_choice(self.row, self.classify_error(self.row), point.step_index, || {
            choices.iter().map(|choice| choice.to_definition(&self.refinements.generator)).collect()
        });
        (self.hypothesis, self.row) = (choices[0].clone(), point.row + 1);
        point.tried.push(choices[0].clone());
        self.stack.push(point);
    }

    /// The type of the error on a misclassified `row`.
    fn classify_error(&self, row: usize) -> RowStatus {
        if self.examples.labels().contains(row) { RowStatus::FalseNegative } else { RowStatus::FalsePositive }
    }

    pub fn build_definition(&self) -> Definition {
        self.hypothesis.to_definition(&self.refinements.generator)
    }

    fn charge_work(&mut self) -> Result<(), StopReason> {
        let (work, progress) =
            (self.refinements.generator.work.take(), self.row as f64 / self.examples.row_count() as f64);
        self.spent_work += work;
        self.budget.spend(work)?;
        self.budget.report_progress("revising", Some(progress));
        // The work per row only grows, so a search at twice its proportional work will not finish.
        let is_behind =
            self.spent_work as f64 > self.max_work as f64 * (2.0 * progress).max(MIN_WORK_FRACTION);
        if is_behind && !self.can_backtrack { Err(StopReason::WorkLimit) } else { Ok(()) }
    }
}
