//! Iterative deepening on the number of edits that bring a definition within an error count.
//!
//! Each edit of the empty definition adds a condition, so this also bounds the size of a definition
//! that has errors.

mod bounded_search;
mod edited_rule;

use std::ops::Range;

pub(crate) use bounded_search::EditedRules;

use super::sample::{LiteralSample, select_initial_rows};
use super::{ExactSearchError, find_misclassified_rows};
use crate::Result;
use crate::bits::BitSet;
use crate::logic::{Definition, Language, OperatorSet, Rule};
use crate::search::sampling::sample_rows;
use crate::search::{Budget, StopReason};
use crate::table::Examples;
use bounded_search::{EditProblem, search_edits};
use edited_rule::OriginalCondition;

/// A low estimate of the factor by which one more edit multiplies the work.
const WORK_GROWTH_PER_EDIT: u64 = 4;

pub(crate) struct EditSearchResult {
    /// No solution with fewer edits passes the filter. Without a filter, none exists.
    pub lower_bound: usize,
    /// A solution with `lower_bound` edits.
    pub solution: Option<EditedRules>,
    pub stop: Option<StopReason>,
}

pub(crate) struct EditSearch<'a> {
    examples: &'a Examples,
    language: Language,
    max_errors: usize,
    budget: &'a Budget,
    sampled_rows: BitSet,
}

/// Returns whether to accept a solution.
type SolutionFilter<'a> = &'a dyn Fn(&EditedRules) -> Result<bool>;

impl<'a> EditSearch<'a> {
    pub fn new(examples: &'a Examples, language: &Language, max_errors: usize, budget: &'a Budget) -> Self {
        let sampled_rows = BitSet::from_indices(examples.row_count(), select_initial_rows(examples));
        Self { examples, language: *language, max_errors, budget, sampled_rows }
    }

    /// Tries each of `edit_counts` in ascending order.
    ///
    /// One unsatisfiable condition disables a whole rule, so for the bound to hold, dropping a rule
    /// costs one edit. With a `filter` it costs one edit per condition.
    pub fn minimize_edits(
        &mut self,
        original: &Definition,
        edit_counts: Range<usize>,
        filter: Option<SolutionFilter>,
    ) -> Result<EditSearchResult> {
        let mut result = EditSearchResult { lower_bound: edit_counts.start, solution: None, stop: None };
        while result.lower_bound < edit_counts.end && result.solution.is_none() && result.stop.is_none() {
            match self.search_sample(original, edit_counts.end, filter, &mut result) {
                Err(ExactSearchError::Failed(error)) => return Err(error),
                Err(ExactSearchError::Stopped(stop)) => result.stop = Some(stop),
                _ => {}
            }
        }
        Ok(result)
    }

    /// Searches the current sample with fewer than `edit_limit` edits. It returns early when a solution
    /// is accepted, or has too many errors on the table, in which case the sample grows.
    fn search_sample(
        &mut self,
        original: &Definition,
        edit_limit: usize,
        filter: Option<SolutionFilter>,
        result: &mut EditSearchResult,
    ) -> Result<(), ExactSearchError> {
        let Self { examples, language, max_errors, budget, .. } = *self;
        let operators = language.kinds.unwrap_or(OperatorSet::ALL);
        let sample =
            LiteralSample::new(examples, &Vec::from_iter(self.sampled_rows.iter()), operators, budget)?;
        let evaluate_rule = |rule: &Rule| {
            rule.conditions.iter().map(|condition| OriginalCondition::new(condition, &sample)).collect()
        };
        let original_rules: Vec<Vec<OriginalCondition>> =
            original.rules.iter().map(evaluate_rule).collect::<Result<_>>()?;
        let mut expected_work = 0;
        while result.lower_bound < edit_limit {
            let max_edits = result.lower_bound;
            let progress = max_edits as f64 / edit_limit as f64;
            budget.report_progress(&format!("proving: {max_edits} to {edit_limit}"), Some(progress));
            // Charged in advance, so that an iteration that cannot finish does not start.
            budget.spend(expected_work)?;
            let accept = &mut |rules: EditedRules| {
                let definition: Definition = rules.iter().flatten().cloned().collect();
                budget.spend((definition.size() * (1000 + examples.row_count() / 8)) as u64)?;
                let mut misclassified = find_misclassified_rows(examples, &definition)?;
                if misclassified.count() > max_errors {
                    misclassified -= &self.sampled_rows;
                    let new_rows =
                        sample_rows(&misclassified, 16 + 2 * max_errors + self.sampled_rows.count() / 8);
                    new_rows.into_iter().for_each(|row| self.sampled_rows.insert(row));
                    return Ok(true);
                }
                result.solution = filter.map_or(Ok(true), |filter| filter(&rules))?.then_some(rules);
                Ok(result.solution.is_some())
            };
            let drops_rule_in_one_edit = filter.is_none();
            let problem = EditProblem {
                sample: &sample,
                language,
                max_edits,
                max_errors,
                drops_rule_in_one_edit,
                accept,
                budget,
            };
            match search_edits(problem, &original_rules, expected_work)? {
                (true, _) => break,
                (false, work) => {
                    (result.lower_bound, expected_work) = (max_edits + 1, WORK_GROWTH_PER_EDIT * work)
                }
            }
        }
        Ok(())
    }
}
