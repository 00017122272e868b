//! The coverage of a program on all examples. Every reported count comes from here.

use std::sync::Arc;

use super::datalog::{Clause, CompiledClause, JoinMeter, Relation, Relations, Symbol, compute_fixpoint};
use super::search::Objective;
use super::task::{Negatives, Task};
use crate::bits::BitSet;
use crate::index::TupleSet;
use crate::search::{Budget, StopReason};

/// A candidate program may derive this many facts, or `MAX_DERIVED_RATIO` for each positive example.
const MAX_DERIVED_COUNT: usize = 2_000_000;
const MAX_DERIVED_RATIO: usize = 4;

#[derive(Clone)]
pub(super) struct Coverage {
    /// Row indices into the task's positives.
    pub positives: BitSet,
    pub negatives: TupleSet,
}

impl Coverage {
    pub fn new(task: &Task) -> Self {
        Self {
            positives: BitSet::empty(task.positives.row_count()),
            negatives: TupleSet::new(task.positives.arity()),
        }
    }

    /// Records that `tuple` of the target is derived.
    #[inline]
    pub fn add_tuple(&mut self, task: &Task, tuple: &[Symbol]) {
        let positive_row = task.positives.find_row(tuple);
        positive_row.into_iter().for_each(|row| self.positives.insert(row));
        let is_negative = match &task.negatives {
            Negatives::Listed(negatives) => negatives.find_row(tuple).is_some(),
            Negatives::ClosedWorld(_) => positive_row.is_none(),
        };
        if is_negative {
            self.negatives.insert(tuple);
        }
    }

    pub fn compute_cost(&self, size: usize, objective: Objective) -> usize {
        objective.compute_cost(
            size,
            self.negatives.len(),
            self.positives.universe_size() - self.positives.count(),
        )
    }
}

/// A program with its coverage.
#[derive(Clone)]
pub(super) struct Evaluation {
    /// Invented predicates have the identifiers that follow the database's.
    pub clauses: Vec<Clause>,
    /// The coverage of each clause, which is empty unless its head is the target.
    pub coverages: Vec<Coverage>,
    pub total: Coverage,
    /// False if evaluation ended at the limit on false positives.
    pub is_complete: bool,
}

/// The limit on the facts that one candidate program derives.
pub(super) fn get_max_derived_count(task: &Task) -> usize {
    MAX_DERIVED_COUNT.max(MAX_DERIVED_RATIO * task.positives.row_count())
}

impl Evaluation {
    /// The program with no rule.
    pub fn empty(task: &Task) -> Self {
        Self { clauses: Vec::new(), coverages: Vec::new(), total: Coverage::new(task), is_complete: true }
    }

    /// Evaluates `clauses`, until they have more than `max_false_positives`.
    pub fn new(
        task: &Task,
        clauses: Vec<Clause>,
        max_false_positives: usize,
        budget: &Budget,
    ) -> Result<Self, StopReason> {
        let (mut relations, mut meter) = (task.database.relations.clone(), JoinMeter::new(budget));
        for clause in &clauses {
            let empty = Arc::new(Relation::empty(clause.head.arguments.len()));
            relations.resize(relations.len().max(clause.head.predicate + 1), empty.clone());
            relations[clause.head.predicate] = empty;
        }
        let is_called = |clause: &&Clause| {
            clauses.iter().flat_map(Clause::body_atoms).any(|atom| atom.predicate == clause.head.predicate)
        };
        let called_clauses = Vec::from_iter(clauses.iter().filter(is_called));
        compute_fixpoint(&called_clauses, 0, &mut relations, &task.database.symbols, &mut meter, |_, _| true);

        let (mut coverages, mut total) = (Vec::new(), Coverage::new(task));
        for clause in &clauses {
            let mut coverage = Coverage::new(task);
            if clause.head.predicate == task.target {
                coverage = cover_clause(task, clause, &relations, max_false_positives, &mut meter);
            }
            total.positives |= &coverage.positives;
            coverage.negatives.iter().for_each(|tuple| _ = total.negatives.insert(tuple));
            coverages.push(coverage);
        }
        meter.check()?;
        let is_complete = total.negatives.len() <= max_false_positives;
        Ok(Self { clauses, coverages, total, is_complete })
    }

    /// Puts the target's rules first, base cases before recursive ones, and then those that cover most.
    pub fn sort_clauses(&mut self, task: &Task) {
        let mut pairs = Vec::from_iter(self.clauses.drain(..).zip(self.coverages.drain(..)));
        pairs.sort_by_cached_key(|(clause, coverage)| {
            let head = clause.head.predicate;
            let is_recursive = clause.body_atoms().any(|atom| atom.predicate == head);
            (head != task.target, head, is_recursive, std::cmp::Reverse(coverage.positives.count()))
        });
        (self.clauses, self.coverages) = pairs.into_iter().unzip();
    }

    pub fn size(&self) -> usize {
        self.clauses.iter().map(Clause::size).sum()
    }

    pub fn compute_cost(&self, objective: Objective) -> usize {
        if self.is_complete { self.total.compute_cost(self.size(), objective) } else { usize::MAX }
    }
}

/// Listed examples are tested one by one, as the clause may derive far more tuples than there are examples.
fn cover_clause(
    task: &Task,
    clause: &Clause,
    relations: &Relations,
    max_false_positives: usize,
    meter: &mut JoinMeter,
) -> Coverage {
    let (compiled, mut coverage) = (CompiledClause::new(clause), Coverage::new(task));
    let is_listed = matches!(task.negatives, Negatives::Listed(_));
    let join = compiled.plan(is_listed, &task.database.symbols, |_, predicate| &relations[predicate]);
    let Negatives::Listed(negatives) = &task.negatives else {
        compiled.for_each_tuple(&join, meter, |tuple| {
            coverage.add_tuple(task, tuple);
            coverage.negatives.len() <= max_false_positives
        });
        return coverage;
    };
    let mut binding = compiled.initial_binding;
    let mut is_covered = |example: &[Symbol]| {
        binding[..example.len()].copy_from_slice(example);
        join.exists(&mut binding, meter)
    };
    coverage.positives = task.positives.rows().map(&mut is_covered).collect();
    negatives
        .rows()
        .filter(|example| is_covered(example))
        .for_each(|example| _ = coverage.negatives.insert(example));
    coverage
}
