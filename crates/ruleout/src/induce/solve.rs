//! Runs the searches in turn, by increasing size, and keeps the best program on all examples.

use super::bias::Language;
use super::coverage::Evaluation;
use super::datalog::Clause;
use super::diagnosis::{Obstacle, find_obstacle};
use super::sample::Sample;
use super::search::{Objective, RecursiveSearch, SeparableSearch, build_clause};
use super::task::Task;
use crate::search::{Budget, StopReason};

/// The work allowed for evaluating the last program after the budget has ended.
const FINAL_EVALUATION_WORK: u64 = 50_000_000;
/// The rule size from which recursion is searched too, and missed positives are diagnosed.
const FIRST_SLOW_LEVEL: usize = 4;

pub(super) struct Solution {
    pub best: Evaluation,
    pub objective: Objective,
    /// Proved: no program within the bounds costs less.
    pub lower_bound: usize,
    /// Whether the bound on the body's length excluded rules.
    pub is_size_limited: bool,
    pub sample: Sample,
    pub stop: Option<StopReason>,
}

struct Solver<'a> {
    task: &'a Task,
    language: &'a Language,
    budget: &'a Budget,
    recursive: RecursiveSearch<'a>,
    /// Proved: no separable program that is better than the best costs less.
    separable_bound: usize,
    solution: Solution,
}

pub(super) fn solve(task: &Task, language: &Language, is_exact: bool, budget: &Budget) -> Solution {
    let objective = Objective::new(is_exact);
    let best = Evaluation::empty(task);
    let solution = Solution {
        best,
        objective,
        lower_bound: 0,
        is_size_limited: false,
        sample: Sample::new(task, is_exact),
        stop: None,
    };
    let recursive = RecursiveSearch::new(task, language, objective, budget);
    let mut solver = Solver { task, language, budget, recursive, separable_bound: 2, solution };
    solver.solution.stop = solver.run().err();
    let lower_bound =
        solver.get_cost().min(solver.separable_bound).min(solver.recursive.proved_size.saturating_add(1));
    Solution { lower_bound, ..solver.solution }
}

/// What the separable search on one sample established.
enum Outcome {
    Finished,
    SampleGrew,
    /// No program of any size is exact.
    Infeasible,
}

impl Solver<'_> {
    fn get_cost(&self) -> usize {
        self.solution.best.compute_cost(self.solution.objective)
    }

    fn run(&mut self) -> Result<(), StopReason> {
        loop {
            self.budget.spend(1)?;
            match self.search_sample()? {
                Outcome::SampleGrew => {}
                Outcome::Finished => break,
                Outcome::Infeasible => {
                    (self.separable_bound, self.recursive.proved_size) = (usize::MAX, usize::MAX);
                    return Ok(());
                }
            }
        }
        self.separable_bound = usize::MAX;
        self.search_recursion(usize::MAX)
    }

    fn search_sample(&mut self) -> Result<Outcome, StopReason> {
        let (task, objective, sample) = (self.task, self.solution.objective, self.solution.sample.clone());
        let mut search = SeparableSearch::new(self.language, &task.database.symbols, &sample, objective);
        let mut evaluation = Evaluation::empty(task);
        loop {
            self.budget.report_progress(&format!("rules of {} literals", search.level + 1), None);
            let previous_cost = search.best.cost;
            let result = search.advance(self.get_cost(), self.budget);
            self.separable_bound = self.separable_bound.max(search.best.cost.min(search.proved_level + 1));
            self.solution.is_size_limited = search.is_size_limited;
            if search.best.cost < previous_cost {
                let clauses = search
                    .list_best_bodies()
                    .iter()
                    .map(|body| build_clause(task.target, body, self.language))
                    .collect();
                evaluation = self.offer_program(clauses, result.is_err())?;
            }
            result?;
            // Errors that the sample gave no sign of would mislead the later levels.
            let is_misled =
                !evaluation.is_complete || search.best.rules.iter().all(|rule| rule.negatives.is_empty());
            let fits_sample = search.best.cost == evaluation.size();
            if is_misled && self.solution.sample.add_false_positives(&evaluation)
                || fits_sample && self.solution.sample.add_errors(task, &evaluation, objective.is_exact)
            {
                return Ok(Outcome::SampleGrew);
            } else if search.is_finished {
                self.separable_bound = self.separable_bound.max(search.best.cost.min(self.get_cost()));
                let is_proved = search.best.cost >= self.get_cost()
                    || objective.is_exact && !search.find_uncovered_positives().is_empty();
                let has_grown =
                    !is_proved && self.solution.sample.add_errors(task, &evaluation, objective.is_exact);
                return Ok(if has_grown { Outcome::SampleGrew } else { Outcome::Finished });
            } else if search.level >= FIRST_SLOW_LEVEL {
                self.search_recursion(2 * search.level - 3)?;
                let uncovered = search.find_uncovered_positives();
                let examples = uncovered.iter().map(|index| sample.positives.get(index));
                let is_exact_unknown = objective.is_exact && self.get_cost() > self.solution.best.size();
                if is_exact_unknown
                    && find_obstacle(task, self.language, examples, &sample, self.budget)
                        .is_some_and(|obstacle: Obstacle| obstacle.is_unbounded())
                {
                    return Ok(Outcome::Infeasible);
                }
            }
        }
    }

    fn search_recursion(&mut self, max_size: usize) -> Result<(), StopReason> {
        while self.recursive.proved_size < max_size.min(self.get_cost().saturating_sub(1)) {
            self.budget.report_progress(
                &format!("recursive programs of {} literals", self.recursive.proved_size + 1),
                None,
            );
            let result = self.recursive.advance(self.get_cost());
            if let Some(clauses) = self.recursive.take_best() {
                self.offer_program(clauses, result.is_err())?;
            }
            result?;
        }
        Ok(())
    }

    /// Evaluates `clauses` on all examples, and keeps them if they are the best so far.
    fn offer_program(&mut self, clauses: Vec<Clause>, is_stopped: bool) -> Result<Evaluation, StopReason> {
        let Solution { objective, sample, .. } = &self.solution;
        let useful_count = if objective.is_exact { 0 } else { self.get_cost() };
        let max_false_positives = useful_count.max(sample.negatives.len() + sample.get_growth_limit());
        let final_budget = Budget::default().with_work_limit(FINAL_EVALUATION_WORK);
        let evaluation = Evaluation::new(
            self.task,
            clauses,
            max_false_positives,
            if is_stopped { &final_budget } else { self.budget },
        )?;
        if evaluation.compute_cost(*objective) < self.get_cost() {
            self.solution.best = evaluation.clone();
        }
        Ok(evaluation)
    }
}
