//! What `induce` found, as plain data.

use serde::Serialize;

use super::bias::Bounds;
use super::derivation::{Derivation, derive_examples};
use super::diagnosis::Obstacle;
use super::program::Program;
use super::solve::Solution;
use super::task::{Negatives, Task};
use crate::logic::Notation;
use crate::search::StopReason;

/// A rule of the program, with its coverage.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct InducedRule {
    /// The Prolog clause.
    pub clause: String,
    /// The same rule as a first-order sentence.
    pub formula: String,
    /// The number of positive examples that it derives. `None` for a rule of an invented predicate.
    pub positives: Option<usize>,
    /// The number of negative examples that it derives.
    pub negatives: Option<usize>,
    /// How it derives one atom.
    pub derivation: Option<Derivation>,
}

/// The best program found, and what is proved about it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Induced {
    /// The predicate that was learned, as `name/arity`.
    pub target: String,
    /// The program as Prolog text, with the directives that SWI-Prolog needs.
    pub program: String,
    /// Its rules.
    pub rules: Vec<InducedRule>,
    /// Its number of literals, including heads.
    pub size: usize,
    /// Its size plus its errors.
    pub cost: usize,
    /// Whether every example was believed: on request, or because they are too few to justify a rule.
    pub exact: bool,
    /// Whether it is proved that no program within `bounds` costs less; if `exact`, that none is smaller.
    pub smallest: bool,
    /// Proved: no program within `bounds` costs less. `None` if `exact` and it is proved that none fits.
    pub lower_bound: Option<usize>,
    /// The number of positive examples.
    pub positive_count: usize,
    /// The number of negative examples. `None` if every other tuple is negative.
    pub negative_count: Option<usize>,
    /// The negative examples that the program derives.
    pub false_positives: Vec<String>,
    /// The positive examples that it does not derive.
    pub false_negatives: Vec<String>,
    /// The bounds that were searched.
    pub bounds: Bounds,
    /// Whether `bounds.max_body` excluded rules that might have been better.
    pub reached_max_body: bool,
    /// Why no program fits every example, if a reason was found.
    pub obstacle: Option<Obstacle>,
    /// Why the search ended early, if it did.
    pub stopped: Option<StopReason>,
    /// How text and pages write the rules. It starts as the thread's notation.
    #[serde(skip)]
    pub notation: Notation,
    #[serde(skip)]
    model: Program,
}

impl Induced {
    pub(super) fn new(task: &Task, solution: Solution, bounds: Bounds, obstacle: Option<Obstacle>) -> Self {
        let Solution { best, objective, lower_bound, is_size_limited, stop, .. } = solution;
        let (model, database) = Program::from_clauses(task, &best.clauses);
        let derivations = derive_examples(task, &best, &database);
        let rules = best.clauses.iter().zip(&best.coverages).zip(derivations).map(
            |((clause, coverage), derivation)| {
                let is_target = clause.head.predicate == task.target;
                InducedRule {
                    clause: clause.format(&database),
                    formula: clause.format_sentence(&database),
                    positives: is_target.then(|| coverage.positives.count()),
                    negatives: is_target.then(|| coverage.negatives.len()),
                    derivation,
                }
            },
        );
        let missed = !best.total.positives.clone();
        let is_infeasible = objective.is_exact && !missed.is_empty();
        Self {
            target: database.predicates[task.target].to_string(),
            program: model.format_rules(),
            rules: rules.collect(),
            size: best.size(),
            cost: best.size() + best.total.negatives.len() + missed.count(),
            exact: objective.is_exact,
            smallest: stop.is_none() && !is_infeasible,
            lower_bound: (stop.is_some() || !is_infeasible).then_some(lower_bound),
            positive_count: task.positives.row_count(),
            negative_count: match &task.negatives {
                Negatives::Listed(negatives) => Some(negatives.row_count()),
                Negatives::ClosedWorld(_) => None,
            },
            false_positives: best.total.negatives.iter().map(|tuple| task.format_example(tuple)).collect(),
            false_negatives: missed
                .iter()
                .map(|row| task.format_example(task.positives.get_row(row)))
                .collect(),
            bounds,
            reached_max_body: is_size_limited,
            obstacle,
            stopped: stop,
            notation: Notation::get_current(),
            model,
        }
    }

    /// The number of examples that the program gets wrong.
    pub fn error_count(&self) -> usize {
        self.false_positives.len() + self.false_negatives.len()
    }

    /// The program, to save, apply or export. `None` if it has no rule, or must be exact and is not.
    pub fn model(&self) -> Option<&Program> {
        (!self.rules.is_empty() && !(self.exact && self.error_count() > 0)).then_some(&self.model)
    }
}
