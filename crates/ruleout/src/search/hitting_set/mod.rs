//! Fast paths for a formula of independent Boolean variables, whose solutions are hitting sets: each
//! variable is an element, and each clause is a set that must contain a chosen element.

#![allow(clippy::needless_range_loop, reason = "iterator adapters are not inlined into SIMD code")]

mod dense;
mod mask;
mod mmcs;
mod mmcs_simd;
mod sparse;

use num_bigint::BigUint;

use super::{Budget, MonotoneCnf, OrdinalVariable, SolutionIterator, StopReason};
use mask::Mask;

/// Evaluates `$body` with the constant `$word_count` set to the first `$size` that holds `$bit_count` bits.
/// Yields `None` if none does.
macro_rules! with_word_count {
    ($bit_count:expr, [$($size:literal),*], |$word_count:ident| $body:expr) => {
        match $bit_count {
            $(bit_count if bit_count <= 64 * $size => {
                const $word_count: usize = $size;
                Some($body)
            })*
            _ => None,
        }
    };
}

fn is_hitting_set_problem(cnf: &MonotoneCnf) -> bool {
    cnf.variables.iter().all(|&variable| variable == OrdinalVariable { domain_size: 2, parent: None })
}

fn convert_to_sets<const W: usize>(cnf: &MonotoneCnf) -> Vec<Mask<W>> {
    cnf.clauses.iter().map(|clause| clause.iter().map(|literal| literal.variable).collect()).collect()
}

/// The number of solutions of a connected `cnf`. `None` if it is not a hitting-set problem or is too large.
pub(super) fn count_hitting_sets(cnf: &MonotoneCnf, budget: &Budget) -> Option<Result<BigUint, StopReason>> {
    if !is_hitting_set_problem(cnf) {
        return None;
    }
    let (element_count, set_count) = (cnf.variables.len(), cnf.clauses.len());
    let count_sparse = || {
        with_word_count!(element_count + set_count, [2, 4, 8, 16], |W| sparse::count_hitting_sets::<W>(
            cnf, budget
        ))?
    };
    let count_dense = || {
        with_word_count!(element_count + 1, [1, 2], |W| {
            dense::count_hitting_sets::<W>(&convert_to_sets(cnf), budget).map(BigUint::from)
        })
    };
    let count = if dense::is_base_case(element_count, set_count) {
        count_dense()
    } else {
        count_sparse().or_else(count_dense)
    }?;
    // Each thread charges its last batch of work on drop, so only this final check is deterministic.
    Some(budget.spend(0).and(count))
}

/// Evaluates `$body` with `$search` bound to the MMCS search of the smallest word count that holds `$cnf`.
/// Yields `None` if `$cnf` is not a hitting-set problem, has no clause or is too large.
macro_rules! with_mmcs_search {
    ($cnf:expr, $budget:expr, |$search:ident| $body:expr) => {
        match is_hitting_set_problem($cnf) && !$cnf.clauses.is_empty() {
            true => with_word_count!($cnf.variables.len(), [1, 2, 4, 8, 16, 64, 256], |W| {
                let $search = mmcs::MmcsSearch::<W>::new(convert_to_sets($cnf), $budget);
                $body
            }),
            false => None,
        }
    };
}

/// The number of minimal solutions of `cnf`, if the fast path applies.
pub(super) fn count_minimal_hitting_sets(
    cnf: &MonotoneCnf,
    budget: &Budget,
) -> Option<Result<u64, StopReason>> {
    with_mmcs_search!(cnf, budget, |search| search.count_solutions()).map(|count| budget.spend(0).and(count))
}

/// An iterator over the minimal solutions of `cnf`, if the fast path applies.
pub(crate) fn list_minimal_hitting_sets(
    cnf: &MonotoneCnf,
    budget: &Budget,
) -> Option<Result<Box<dyn SolutionIterator>, StopReason>> {
    with_mmcs_search!(cnf, budget, |search| {
        search.into_solutions().map(|solutions| Box::new(solutions) as Box<dyn SolutionIterator>)
    })
}
