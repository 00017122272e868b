//! The counterexample-guided loop that improves a consistent definition until it is proved optimal.

use super::column_generation::{ColumnGeneration, LowerBound};
use super::greedy::cover_greedily;
use super::partition::find_rules_by_partition;
use super::sample::{LiteralIndices, LiteralSample, select_initial_rows};
use super::{ExactSearchError, InfeasibilityReason, Outcome, find_contradictions, find_misclassified_rows};
use crate::Result;
use crate::bits::BitSet;
use crate::logic::{Definition, Language, OperatorSet, Rule};
use crate::search::Budget;
use crate::search::sampling::sample_rows;
use crate::search::set_cover::CoverLimits;
use crate::table::Examples;

/// The work limit for greedily extending a sample's solution to the whole table.
const MAX_EXTENSION_WORK: u64 = 1 << 27;
/// That extension runs only while the best size exceeds the lower bound by more than this.
const MIN_EXTENSION_GAP: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SolverGoal {
    /// Any definition with no errors.
    Consistency,
    MinSize,
    /// The fewest rules at the current size.
    MinRuleCount,
}

pub(super) struct ExactSolver<'a> {
    examples: &'a Examples,
    language: Language,
    operators: OperatorSet,
    budget: &'a Budget,
    sampled_rows: Vec<usize>,
    /// The best definition so far that is consistent with the whole table.
    pub best: Option<Definition>,
    /// Proved: no consistent definition has fewer conditions.
    pub lower_bound: usize,
}

impl<'a> ExactSolver<'a> {
    pub fn new(examples: &'a Examples, language: &Language, budget: &'a Budget) -> Self {
        let (language, operators) = (*language, language.kinds.unwrap_or(OperatorSet::ALL));
        Self { examples, language, operators, budget, sampled_rows: Vec::new(), best: None, lower_bound: 0 }
    }

    pub fn into_outcome(self, status: Result<(), ExactSearchError>) -> Result<Outcome> {
        let Self { best, lower_bound, .. } = self;
        match status {
            Ok(()) => Ok(best.map_or(Outcome::Impossible(InfeasibilityReason::TooFewRules), Outcome::Proved)),
            Err(ExactSearchError::Stopped(stop)) => Ok(Outcome::BestFound { best, lower_bound, stop }),
            Err(ExactSearchError::Infeasible(reason)) => Ok(Outcome::Impossible(reason)),
            Err(ExactSearchError::Failed(error)) => Err(error),
        }
    }

    /// Makes `definition` the best if it is consistent, allowed and smaller. Returns its misclassified rows.
    fn update_best(&mut self, definition: &Definition) -> Result<BitSet> {
        let misclassified = find_misclassified_rows(self.examples, definition)?;
        let compute_rank = |definition: &Definition| (definition.size(), definition.rules.len());
        let is_better = self.best.as_ref().is_none_or(|best| compute_rank(definition) < compute_rank(best));
        if misclassified.is_empty() && is_better && self.language.allows(definition) {
            self.best = Some(definition.clone());
        }
        Ok(misclassified)
    }

    /// Handles the trivial and the contradictory tables, and tries to find a first upper bound greedily.
    pub fn initialize(&mut self, initial: Option<&Definition>) -> Result<(), ExactSearchError> {
        let (examples, always_false) = (self.examples, Definition::default());
        for definition in [&always_false, &Rule::default().into()].into_iter().chain(initial) {
            self.update_best(definition)?;
        }
        self.lower_bound = self.best.as_ref().map_or(1, |best| best.size().min(1));
        if self.best.is_some() {
            return Ok(());
        }
        self.budget.spend((examples.row_count() * (32 + examples.table().columns().len())) as u64)?;
        let groups = find_contradictions(examples);
        if !groups.is_empty() {
            return Err(ExactSearchError::Infeasible(InfeasibilityReason::Contradictions { groups }));
        }
        if self.language.max_rules == Some(0) {
            return Err(ExactSearchError::Infeasible(InfeasibilityReason::TooFewRules));
        }
        for start in initial.filter(|initial| !initial.is_false()).into_iter().chain([&always_false]) {
            self.update_best(&cover_greedily(examples, self.operators, start, self.budget)?)?;
        }
        Ok(())
    }

    /// Improves `best` until no better definition exists for `goal`.
    pub fn optimize(&mut self, goal: SolverGoal) -> Result<(), ExactSearchError> {
        'sampling: while !self.is_solved(goal) {
            if self.sampled_rows.is_empty() {
                self.budget.spend(self.examples.row_count() as u64)?;
                self.sampled_rows = select_initial_rows(self.examples);
            }
            let sample = LiteralSample::new(self.examples, &self.sampled_rows, self.operators, self.budget)?;
            let max_rule_size = self.language.max_conditions.unwrap_or(usize::MAX);
            let mut generation = ColumnGeneration::new(&sample, max_rule_size, self.budget);
            while !self.is_solved(goal) {
                let Some(rules) = self.find_better_rules(goal, &sample, &mut generation)? else {
                    break 'sampling;
                };
                let definition = sample.build_definition(&rules);
                self.budget.spend((definition.size() * self.examples.row_count() / 8) as u64)?;
                let misclassified = self.update_best(&definition)?;
                if !misclassified.is_empty() {
                    self.sampled_rows.extend(sample_rows(&misclassified, 8 + self.sampled_rows.len() / 8));
                    self.extend_to_table(&definition)?;
                    continue 'sampling;
                }
            }
        }
        Ok(())
    }

    /// Primal heuristic: greedily makes a sample's `definition` consistent with the whole table.
    fn extend_to_table(&mut self, definition: &Definition) -> Result<(), ExactSearchError> {
        if self.best.as_ref().is_some_and(|best| best.size() > self.lower_bound + MIN_EXTENSION_GAP) {
            let budget = self.budget.with_work_limit(MAX_EXTENSION_WORK);
            match cover_greedily(self.examples, self.operators, definition, &budget) {
                Ok(extended) => drop(self.update_best(&extended)?),
                Err(ExactSearchError::Stopped(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn is_solved(&self, goal: SolverGoal) -> bool {
        let best = self.best.as_ref();
        match goal {
            SolverGoal::Consistency => best.is_some(),
            SolverGoal::MinSize => best.is_some_and(|best| best.size() <= self.lower_bound),
            SolverGoal::MinRuleCount => best.is_none_or(|best| best.rules.len() <= 1),
        }
    }

    /// Rules that are consistent with `sample` and better than `best`, or `None` if there are none.
    fn find_better_rules(
        &mut self,
        goal: SolverGoal,
        sample: &LiteralSample,
        generation: &mut ColumnGeneration,
    ) -> Result<Option<Vec<LiteralIndices>>, ExactSearchError> {
        let Language { max_rules, max_conditions, .. } = self.language;
        let limits = match &self.best {
            Some(best) if goal == SolverGoal::MinRuleCount => {
                CoverLimits { max_cost: best.size(), max_count: Some(best.rules.len() - 1) }
            }
            Some(best) => CoverLimits { max_cost: best.size() - 1, max_count: max_rules },
            None => {
                let max_rule_count = max_rules.unwrap_or(usize::MAX).min(sample.positive_rows.len());
                let Some(max_rule_size) = max_conditions else {
                    return Ok(find_rules_by_partition(sample, max_rule_count, self.budget)?);
                };
                let mut rows = generation.find_uncoverable_rows()?;
                if !rows.is_empty() {
                    rows.iter_mut().for_each(|row| *row = self.examples.row_number(*row));
                    rows.sort_unstable();
                    return Err(ExactSearchError::Infeasible(InfeasibilityReason::RulesTooShort { rows }));
                }
                // A rule needs at most one literal per negative example and one value set per column.
                let max_set_sizes = sample.column_values.iter().map(|values| values.max_set_size);
                let max_useful_size = sample.negative_rows.len() + max_set_sizes.sum::<usize>();
                CoverLimits {
                    max_cost: max_rule_count * max_rule_size.min(max_useful_size),
                    max_count: max_rules,
                }
            }
        };
        self.report_progress(goal, self.lower_bound);
        let on_increase = &|size| self.report_progress(goal, size);
        let mut lower_bound = LowerBound { size: self.lower_bound, on_increase };
        let rules = generation.find_rules(limits, &mut lower_bound);
        // A bound under a tighter rule limit does not hold for the language.
        if goal != SolverGoal::MinRuleCount {
            self.lower_bound = lower_bound.size;
        }
        Ok(rules?)
    }

    fn report_progress(&self, goal: SolverGoal, lower_bound: usize) {
        match self.best.as_ref().map(Definition::size) {
            None => self.budget.report_progress(&format!("proving: {lower_bound} conditions or more"), None),
            Some(size) if goal == SolverGoal::MinRuleCount => {
                self.budget.report_progress(&format!("{size} conditions proved; trying fewer rules"), None);
            }
            Some(size) => {
                let progress = lower_bound as f64 / size as f64;
                self.budget
                    .report_progress(&format!("proving: {lower_bound} to {size} conditions"), Some(progress));
            }
        }
    }
}
