//! Inductive logic programming: the smallest Datalog program for a predicate, from facts and examples.
//!
//! ```
//! use ruleout::induce::{Source, Task, induce};
//! use ruleout::search::Budget;
//!
//! let family = Source::new(
//!     "family",
//!     "parent(ann,bob). parent(bob,cy). parent(cy,di). parent(eve,bob).
//!      grandparent(ann,cy). grandparent(bob,di). grandparent(eve,cy).",
//! );
//! let budget = Budget::default();
//! let induced = induce(&Task::new(&[family], Some("grandparent/2"), &budget)?, &Default::default(), &budget)?;
//! assert_eq!(induced.program, "grandparent(A,B) :- parent(A,C), parent(C,B).\n");
//! assert!(induced.smallest);
//!
//! let others = Source::new("others", "parent(kim,lee). parent(lee,max).");
//! let program = induced.model().expect("a program was found");
//! assert_eq!(program.predict(&[others], &budget)?.atoms, ["grandparent(kim,max)"]);
//! # Ok::<(), ruleout::Error>(())
//! ```

mod bias;
mod coverage;
pub(crate) mod datalog;
mod derivation;
mod diagnosis;
mod program;
mod result;
mod sample;
mod search;
mod solve;
mod task;

use std::time::Duration;

pub use bias::Bounds;
use bias::{Language, MAX_BOUND};
pub use derivation::Derivation;
pub use diagnosis::Obstacle;
pub(crate) use program::ParsedProgram;
pub use program::{Consequences, Program};
pub use result::{Induced, InducedRule};
use solve::{Solution, solve};
pub use task::{Source, Task};

use crate::search::Budget;
use crate::{Error, Flag, Result, message};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(60);
/// With more positive examples than this, a program that does not compress them is taken to fit noise.
const MAX_BELIEVED_COUNT: usize = 20;

/// Options of [`induce`]. A bound that is `None` comes from the bias file, or has its default.
#[derive(Debug, Clone, Default)]
pub struct InduceOptions {
    /// Find the smallest program with no errors, rather than the least size plus errors.
    pub exact: bool,
    /// The maximum number of variables in a rule.
    pub max_vars: Option<usize>,
    /// The maximum number of literals in the body of a rule.
    pub max_body: Option<usize>,
    /// The maximum number of rules in a program with recursion or invention.
    pub max_clauses: Option<usize>,
}

/// Learns a program for the target of `task`. If `budget` has no time limit, it is 60 seconds.
pub fn induce(task: &Task, options: &InduceOptions, budget: &Budget) -> Result<Induced> {
    let language = apply_bounds(task, options)?;
    let budget = &if budget.has_time_limit() {
        budget.clone()
    } else {
        budget.clone().with_time_limit(DEFAULT_TIME_LIMIT)
    };
    let mut solution = solve(task, &language, options.exact, budget);
    let is_unprofitable = !options.exact && solution.stop.is_none() && solution.best.clauses.is_empty();
    if is_unprofitable && task.positives.row_count() <= MAX_BELIEVED_COUNT {
        solution = solve(task, &language, true, budget);
    }
    let obstacle = diagnose(task, &language, &solution, budget);
    solution.best.sort_clauses(task);
    Ok(Induced::new(task, solution, language.bounds, obstacle))
}

fn apply_bounds(task: &Task, options: &InduceOptions) -> Result<Language> {
    let mut language = task.language.clone();
    let bounds = &mut language.bounds;
    bounds.max_vars = options.max_vars.unwrap_or(bounds.max_vars);
    bounds.max_body = options.max_body.unwrap_or(bounds.max_body);
    bounds.max_recursive_body = options.max_body.unwrap_or(bounds.max_recursive_body);
    bounds.max_clauses = options.max_clauses.unwrap_or(bounds.max_clauses);
    let ranges = [
        ("max-vars", bounds.max_vars, task.positives.arity()),
        ("max-body", bounds.max_body, 1),
        ("max-clauses", bounds.max_clauses, 1),
    ];
    match ranges.into_iter().find(|&(_, value, minimum)| !(minimum..=MAX_BOUND).contains(&value)) {
        Some((name, value, minimum)) => Err(Error::input(message![
            Flag::new(name).with_verbatim(value),
            format!(" is not from {minimum} to {MAX_BOUND}")
        ])),
        None => Ok(language),
    }
}

/// Why the positives that `solution` misses cannot be covered.
fn diagnose(task: &Task, language: &Language, solution: &Solution, budget: &Budget) -> Option<Obstacle> {
    let missed_rows = !solution.best.total.positives.clone();
    let missed = || missed_rows.iter().map(|row| task.positives.get_row(row));
    // The work of a diagnosis is limited, so it can follow a search that used all its time.
    let budget = if solution.stop.is_some() { &Budget::default() } else { budget };
    diagnosis::find_obstacle(task, language, missed(), &solution.sample, budget).or_else(|| {
        let positive = missed().next().filter(|_| solution.objective.is_exact && solution.stop.is_none())?;
        diagnosis::find_bounded_obstacle(task, language, positive, &solution.sample, budget)
    })
}
