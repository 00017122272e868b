//! Components that the searches share: the work budget, literals, label statistics, coverage, sampling,
//! and enumeration and counting for monotone CNF.

mod budget;
mod cnf;
mod count;
pub(crate) mod coverage;
mod enumerate;
pub(crate) mod histogram;
mod hitting_set;
pub(crate) mod label_stats;
pub(crate) mod literal;
mod meter;
mod mmcs;
pub(crate) mod sampling;
pub mod set_cover;
#[cfg(test)]
mod tests;

pub use budget::{Budget, Progress, StopReason};

pub(crate) use cnf::{
    Clause, MonotoneCnf, OrdinalLiteral, OrdinalVariable, find_unsubsumed_clauses, sum_min_values,
};
pub(crate) use count::{count_minimal_solutions, count_solutions, multiply_all};
pub(crate) use enumerate::{AllSolutions, CompatibilityCheck, SolutionIterator};
pub(crate) use hitting_set::list_minimal_hitting_sets;
pub(crate) use meter::WorkMeter;
pub(crate) use mmcs::MinimalSolutions;
