//! The searches: over separable programs on a sample, and over programs with recursion or invention.

mod body;
mod enumerate;
mod noisy;
mod pool;
mod pricing;
mod recursive;
mod redundancy;
mod selection;
mod separable;
mod thresholds;

pub(super) use body::build_clause;
pub(super) use pool::Objective;
pub(super) use recursive::RecursiveSearch;
pub(super) use separable::SeparableSearch;
