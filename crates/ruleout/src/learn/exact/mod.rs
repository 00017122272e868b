//! Minimum-size consistent definitions, with optimality proofs.
//!
//! The search is counterexample-guided: it solves a sample of the rows by column generation, and adds
//! rows whenever the solution misclassifies others. A lower bound on a sample holds on the table.

mod column_generation;
pub(crate) mod edits;
mod greedy;
mod infeasibility;
mod partition;
mod pricing;
mod sample;
mod solver;

pub(crate) use infeasibility::find_contradictions;
pub use infeasibility::{Contradiction, InfeasibilityReason};

use crate::bits::BitSet;
use crate::logic::{Definition, Language};
use crate::search::{Budget, StopReason};
use crate::table::Examples;
use crate::{Error, Result};
use edits::EditSearch;
use solver::{ExactSolver, SolverGoal};

/// Recursion stops at this depth, which protects the stack. A deeper search would not finish.
const MAX_SEARCH_DEPTH: usize = 1000;

/// The result of a search for the smallest definition with no errors.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    /// Proved: no consistent definition has fewer conditions, or as many in fewer rules.
    Proved(Definition),
    /// The search stopped early.
    BestFound {
        /// The smallest consistent definition found, if any.
        best: Option<Definition>,
        /// Proved: no consistent definition has fewer conditions than this.
        lower_bound: usize,
        /// Why the search stopped.
        stop: StopReason,
    },
    /// Proved: every definition in the language misclassifies an example.
    Impossible(InfeasibilityReason),
}

/// Why a search ended without a proved definition.
enum ExactSearchError {
    Stopped(StopReason),
    Infeasible(InfeasibilityReason),
    Failed(Error),
}

impl From<StopReason> for ExactSearchError {
    fn from(stop: StopReason) -> Self {
        Self::Stopped(stop)
    }
}

impl From<Error> for ExactSearchError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// Finds the definition with the fewest conditions and no errors. Ties go to fewer rules, then to
/// `initial`, an optional definition to start from, which may have errors.
///
/// ```
/// use ruleout::learn::exact::{Outcome, smallest_exact};
/// use ruleout::table::Examples;
///
/// let examples = Examples::from_csv("up,down,lit\non,on,no\non,off,yes\noff,on,yes\noff,off,no\n")?;
/// let outcome = smallest_exact(&examples, &Default::default(), None, &Default::default())?;
///
/// let Outcome::Proved(definition) = outcome else { unreachable!("the budget has no limit") };
/// assert_eq!((definition.size(), definition.rules.len()), (4, 2));
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn smallest_exact(
    examples: &Examples,
    language: &Language,
    initial: Option<&Definition>,
    budget: &Budget,
) -> Result<Outcome> {
    let mut solver = ExactSolver::new(examples, language, budget);
    let status = solver
        .initialize(initial)
        .and_then(|()| solver.optimize(SolverGoal::MinSize))
        .and_then(|()| solver.optimize(SolverGoal::MinRuleCount));
    solver.into_outcome(status)
}

/// Like [`smallest_exact`], but returns the first consistent definition, as [`Outcome::BestFound`].
pub(crate) fn find_consistent_definition(
    examples: &Examples,
    language: &Language,
    budget: &Budget,
) -> Result<Outcome> {
    let mut solver = ExactSolver::new(examples, language, budget);
    let status = solver.initialize(None).and_then(|()| solver.optimize(SolverGoal::Consistency));
    let status = if solver.best.is_some() { Err(StopReason::WorkLimit.into()) } else { status };
    solver.into_outcome(status)
}

/// A proved lower bound on the size of every definition with no more errors than `best`.
/// It is at most the size of `best`, and is weaker when `budget` runs out.
pub fn compute_size_lower_bound(
    examples: &Examples,
    language: &Language,
    best: &Definition,
    budget: &Budget,
) -> Result<usize> {
    let error_count = find_misclassified_rows(examples, best)?.count();
    let positive_count = examples.labels().count();
    if best.size() == 0 || error_count >= positive_count.min(examples.row_count() - positive_count) {
        return Ok(0);
    }
    // Charged in advance, so that no time is spent on a table that is too large for the budget.
    let setup_work = (32 * examples.row_count() * examples.table().columns().len()) as u64;
    if best.size() == 1 || budget.spend(setup_work).is_err() {
        return Ok(1);
    }
    if error_count > 0 {
        let mut search = EditSearch::new(examples, language, error_count, budget);
        return Ok(search.minimize_edits(&Definition::default(), 1..best.size(), None)?.lower_bound);
    }
    let mut solver = ExactSolver::new(examples, language, budget);
    (solver.best, solver.lower_bound) = (Some(best.clone()), 1);
    match solver.optimize(SolverGoal::MinSize) {
        Err(ExactSearchError::Failed(error)) => Err(error),
        _ => Ok(solver.lower_bound),
    }
}

fn find_misclassified_rows(examples: &Examples, definition: &Definition) -> Result<BitSet> {
    Ok(&examples.table().evaluate_definition(definition)? ^ examples.labels())
}
