//! A version space as a constraint problem: one clause for each negative example.

use std::sync::{Arc, OnceLock};

use num_bigint::BigUint;

use super::decode::BoundStyle;
use super::example_reduction::find_spanning_positives;
use super::lattice::HypothesisLattice;
use super::result::State;
use super::version_space::Space;
use crate::bits::BitSet;
use crate::logic::{OperatorSet, Rule};
use crate::search::{
    AllSolutions, Budget, CompatibilityCheck, MinimalSolutions, MonotoneCnf, OrdinalLiteral,
    SolutionIterator, StopReason, WorkMeter, count_minimal_solutions, count_solutions,
    list_minimal_hitting_sets,
};
use crate::table::Table;

/// The maximum number of literals over all clauses: about 500 MB.
const MAX_LITERAL_COUNT: usize = 30_000_000;
/// Clauses are built in batches of this many cells, between which the budget is checked.
const CELLS_PER_BATCH: usize = 1 << 18;
/// The work limit for removing subsumed clauses, which is only an optimisation.
const MAX_SUBSUMPTION_WORK: u64 = 50_000_000;

/// The hypotheses that cover all positive examples, and the negative examples that they must exclude.
pub(super) struct ConsistencyProblem {
    pub lattice: Arc<HypothesisLattice>,
    /// Row indices in the lattice's table.
    pub negatives: Vec<usize>,
    cnf: OnceLock<Result<MonotoneCnf, StopReason>>,
}

impl Space {
    pub(super) fn build_problem(&self) -> ConsistencyProblem {
        self.build_prefix_problem(self.table.rows)
    }

    /// The problem for the first `row_count` rows. Its hypotheses range over the values of all rows.
    pub(super) fn build_prefix_problem(&self, row_count: usize) -> ConsistencyProblem {
        ConsistencyProblem::new(self.table.clone(), self.operators, &self.labels, row_count)
    }
}

impl ConsistencyProblem {
    /// The problem for the first `row_count` rows of `table`. `labels` holds the positive rows.
    pub fn new(table: Arc<Table>, operators: OperatorSet, labels: &BitSet, row_count: usize) -> Self {
        let positives = find_spanning_positives(&table, operators, labels, row_count);
        let negatives = (0..row_count).filter(|&row| !labels.contains(row)).collect();
        let lattice = Arc::new(HypothesisLattice::new(table, operators, &positives));
        Self { lattice, negatives, cnf: OnceLock::new() }
    }

    pub fn compute_state(&self) -> State {
        let lattice = &self.lattice;
        if !lattice.has_positives {
            return if lattice.is_only_false_consistent(&self.negatives) {
                State::Converged
            } else {
                State::Open
            };
        }
        // S is the only solution if every variable is forced to its maximum, by a child or by a unit clause.
        let mut is_forced = vec![false; lattice.variables.len()];
        lattice
            .variables
            .iter()
            .filter_map(|variable| variable.parent)
            .for_each(|parent| is_forced[parent] = true);
        for &row in &self.negatives {
            let mut clause = lattice.iter_excluding_literals(row);
            match (clause.next(), clause.next()) {
                (None, _) => return State::Collapsed,
                (Some(unit), None) => {
                    is_forced[unit.variable] |=
                        unit.min_value + 1 == lattice.variables[unit.variable].domain_size;
                }
                _ => {}
            }
        }
        if is_forced.contains(&false) { State::Open } else { State::Converged }
    }

    /// The least general generalisation of the positives, if there are any. It is S unless the space collapsed.
    pub fn decode_specific(&self) -> Option<Rule> {
        let lattice = &self.lattice;
        lattice.has_positives.then(|| lattice.decode_rule(&lattice.build_most_specific(), BoundStyle::Tight))
    }

    /// The clauses of the negatives. The first call builds them, charging `budget`, and caches the result.
    pub fn get_or_build_cnf(&self, budget: &Budget) -> Result<&MonotoneCnf, StopReason> {
        self.cnf.get_or_init(|| self.build_cnf(budget)).as_ref().map_err(|&reason| reason)
    }

    fn build_cnf(&self, budget: &Budget) -> Result<MonotoneCnf, StopReason> {
        let mut cnf = MonotoneCnf { variables: self.lattice.variables.clone(), clauses: Vec::new() };
        let (column_count, mut literal_count) = (self.lattice.encodings.len(), 0);
        for rows in self.negatives.chunks(1 + CELLS_PER_BATCH / column_count.max(1)) {
            let clauses = self.lattice.build_clauses(rows);
            let added_count: usize = clauses.iter().map(Vec::len).sum();
            budget.spend((rows.len() * (50 + column_count) + 60 * added_count) as u64)?;
            literal_count += added_count;
            if literal_count > MAX_LITERAL_COUNT {
                return Err(StopReason::WorkLimit);
            }
            cnf.clauses.extend(clauses);
        }
        if cnf
            .remove_subsumed_clauses(&mut WorkMeter::new(
                &Budget::default().with_work_limit(MAX_SUBSUMPTION_WORK),
            ))
            .is_err()
        {
            cnf.clauses.sort_by_key(Vec::len);
        }
        Ok(cnf)
    }

    /// `None` if there is a positive example, which satisfies any combination of literals.
    fn build_compatibility_check(&self) -> Option<CompatibilityCheck> {
        let lattice = self.lattice.clone();
        (!lattice.has_positives).then(|| {
            Arc::new(move |chosen: &[OrdinalLiteral], literal| lattice.is_compatible(chosen, literal))
                as CompatibilityCheck
        })
    }

    /// The size of the version space.
    pub fn count_consistent(&self, budget: &Budget) -> Result<BigUint, StopReason> {
        if self.lattice.has_positives {
            count_solutions(self.get_or_build_cnf(budget)?.clone(), budget)
        } else {
            self.lattice.count_consistent_with_negatives(&self.negatives, budget)
        }
    }

    /// The size of G, not counting `false`.
    pub fn count_general(&self, budget: &Budget) -> Result<BigUint, StopReason> {
        let cnf = self.get_or_build_cnf(budget)?;
        if self.lattice.has_positives && cnf.clauses.iter().all(|clause| !clause.is_empty()) {
            count_minimal_solutions(cnf, budget)
        } else {
            self.start_general_search(budget)?.count().map(BigUint::from)
        }
    }

    /// The members of G, by the general MMCS search, which supports a depth limit.
    pub fn start_general_search(&self, budget: &Budget) -> Result<MinimalSolutions, StopReason> {
        Ok(MinimalSolutions::new(self.get_or_build_cnf(budget)?, self.build_compatibility_check(), budget))
    }

    /// The members of G, by the fastest applicable search.
    pub fn list_general(&self, budget: &Budget) -> Result<Box<dyn SolutionIterator>, StopReason> {
        let cnf = self.get_or_build_cnf(budget)?;
        let hitting_sets =
            self.lattice.has_positives.then(|| list_minimal_hitting_sets(cnf, budget)).flatten();
        hitting_sets.unwrap_or_else(|| Ok(Box::new(self.start_general_search(budget)?)))
    }

    /// Every consistent hypothesis except `false`, each after all that are more general.
    pub fn list_consistent(&self, budget: &Budget) -> Result<AllSolutions, StopReason> {
        Ok(AllSolutions::new(
            self.get_or_build_cnf(budget)?.clone(),
            self.build_compatibility_check(),
            budget,
        ))
    }
}
