//! Exact weighted set cover, by branch and bound on the linear programming (LP) relaxation.
//!
//! The solver sees only costs and bitsets, so candidates can come from any source. For column
//! generation, call [`SetCover::solve_relaxation`], add candidates whose [`DualValues::compute_gain`] is
//! positive, and repeat until there is none and [`SetCover::add_violated_constraints`] returns false.
//!
//! ```
//! use ruleout::bits::BitSet;
//! use ruleout::search::set_cover::{CoverCandidate, CoverLimits, CoverOutcome, SetCover};
//!
//! let candidates = [("all", 5, 0..4), ("low", 2, 0..2), ("high", 2, 2..4)]
//!     .map(|(payload, cost, elements)| CoverCandidate { payload, cost, covered: BitSet::from_indices(4, elements) });
//! let limits = CoverLimits { max_cost: 9, max_count: None };
//! let outcome = SetCover::new(4, limits.max_cost, candidates.into()).minimize(limits, 0, &Default::default());
//!
//! assert!(matches!(outcome, CoverOutcome::Optimal(cover) if cover.cost == 4));
//! ```

mod dominance;
mod duals;
mod relaxation;
mod simplex;
#[cfg(test)]
mod tests;

pub use dominance::remove_dominated;
pub use duals::{COST_SCALE, DualValues};
pub use relaxation::{RelaxedSolution, SetCover};

use crate::bits::BitSet;
use crate::search::{Budget, StopReason};

/// A set that a cover may select.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CoverCandidate<T> {
    /// What the caller receives if the candidate is selected, such as a rule.
    pub payload: T,
    /// The cost of selecting the candidate. It must be at least 1.
    pub cost: usize,
    /// The elements that the candidate covers.
    pub covered: BitSet,
}

/// Inclusive upper bounds on a cover.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct CoverLimits {
    /// The maximum total cost. It must be below 2^26, so that sums of dual values cannot overflow.
    pub max_cost: usize,
    /// The maximum number of selected candidates.
    pub max_count: Option<usize>,
}

impl CoverLimits {
    /// Every candidate costs at least 1, so `max_cost` also limits the number of candidates.
    pub fn effective_max_count(self) -> usize {
        self.max_count.map_or(self.max_cost, |max_count| max_count.min(self.max_cost))
    }
}

/// Candidates that together cover every element.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CoverSolution<T> {
    /// The payloads of the selected candidates.
    pub selected: Vec<T>,
    /// The sum of their costs.
    pub cost: usize,
}

/// The result of [`SetCover::minimize`]. Every claim is about the candidates given to the solver.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CoverOutcome<T> {
    /// Proved: no cover within the limits costs less.
    Optimal(CoverSolution<T>),
    /// Proved: no cover is within the limits.
    Infeasible,
    /// The search stopped early.
    BestFound {
        /// The cover of lowest cost found, if any.
        best: Option<CoverSolution<T>>,
        /// Proved: no cover within the limits costs less than this.
        lower_bound: usize,
        /// Why the search stopped.
        stop: StopReason,
    },
}

impl<T: Clone> SetCover<T> {
    /// Finds a minimum-cost cover within `limits`.
    ///
    /// `known_lower_bound` is a cost that the caller has proved no cover to be under, or 0. The search
    /// ends as soon as it reaches that cost.
    pub fn minimize(
        &mut self,
        mut limits: CoverLimits,
        known_lower_bound: usize,
        budget: &Budget,
    ) -> CoverOutcome<T> {
        let all_elements = BitSet::full(self.element_count());
        let (mut best, mut lower_bound) = (None, known_lower_bound);
        while limits.max_cost >= known_lower_bound {
            let allowed = Vec::from_iter(0..self.candidates().len());
            let indices = match self.find_cover(allowed, &all_elements, limits, &mut lower_bound, budget) {
                Ok(Some(indices)) => indices,
                Ok(None) => break,
                Err(stop) => return CoverOutcome::BestFound { best, lower_bound, stop },
            };
            let selected = indices.iter().rev().map(|&index| &self.candidates()[index]);
            let cost: usize = selected.clone().map(|candidate| candidate.cost).sum();
            let selected = selected.map(|candidate| candidate.payload.clone()).collect();
            best = Some(CoverSolution { selected, cost });
            let Some(max_cost) = cost.checked_sub(1) else { break };
            limits.max_cost = max_cost;
        }
        best.map_or(CoverOutcome::Infeasible, CoverOutcome::Optimal)
    }

    /// Depth-first branch and bound for any cover of `uncovered` by `allowed` candidates within `limits`.
    /// Returns candidate indices, last selected first, and raises `lower_bound` for this subproblem.
    fn find_cover(
        &mut self,
        mut allowed: Vec<usize>,
        uncovered: &BitSet,
        limits: CoverLimits,
        lower_bound: &mut usize,
        budget: &Budget,
    ) -> Result<Option<Vec<usize>>, StopReason> {
        if uncovered.is_empty() {
            return Ok(Some(Vec::new()));
        }
        allowed.retain(|&index| {
            let CoverCandidate { cost, covered, .. } = &self.candidates()[index];
            limits.effective_max_count() > 0 && *cost <= limits.max_cost && covered.intersects(uncovered)
        });
        while !allowed.is_empty() {
            let relaxed = self.solve_subproblem(&allowed, uncovered, limits, budget)?;
            let work_per_candidate = relaxed.duals.elements.len() + uncovered.words().len();
            budget.spend((allowed.len() * work_per_candidate + self.candidates().len()) as u64)?;
            let bound = self.fix_by_reduced_cost(&mut allowed, &relaxed.duals, limits);
            *lower_bound = bound.max(*lower_bound);
            if allowed.is_empty() || self.add_violated_constraints(&relaxed, uncovered, budget)? {
                continue;
            }
            // One branch selects the candidate. The next iteration is the branch that excludes it.
            let branch_index = self.select_branch_candidate(&relaxed, &allowed);
            allowed.retain(|&index| index != branch_index);
            let CoverCandidate { cost, covered, .. } = &self.candidates()[branch_index];
            let remaining = uncovered - covered;
            let child_limits = CoverLimits {
                max_cost: limits.max_cost - cost,
                max_count: limits.max_count.map(|max_count| max_count - 1),
            };
            if let Some(mut indices) =
                self.find_cover(allowed.clone(), &remaining, child_limits, &mut 0, budget)?
            {
                indices.push(branch_index);
                return Ok(Some(indices));
            }
        }
        Ok(None)
    }

    /// The allowed candidate whose LP value is most fractional, weighted by its cost.
    fn select_branch_candidate(&self, relaxed: &RelaxedSolution, allowed: &[usize]) -> usize {
        let score_fractionality = |&&(index, value): &&(usize, f64)| {
            (1e6 * self.candidates()[index].cost as f64 * value.min(1.0) * (1.001 - value)) as i64
        };
        let nonzero = relaxed.values.iter().filter(|(index, _)| allowed.binary_search(index).is_ok());
        nonzero.max_by_key(score_fractionality).map_or(allowed[0], |&(index, _)| index)
    }

    /// Reduced-cost fixing: removes the `allowed` candidates that are in no cover within `limits`.
    /// Returns the Lagrangian lower bound, which holds for any `duals`, capped at `max_cost + 1`.
    fn fix_by_reduced_cost(
        &self,
        allowed: &mut Vec<usize>,
        duals: &DualValues,
        limits: CoverLimits,
    ) -> usize {
        let gains =
            Vec::from_iter(allowed.iter().map(|&index| duals.compute_gain(&self.candidates()[index])));
        let positive_gain_sum: i64 = gains.iter().map(|&gain| gain.max(0)).sum();
        let scaled_bound = duals.compute_objective(limits) - positive_gain_sum;
        let gap = limits.max_cost as i64 * COST_SCALE - scaled_bound;
        let mut gains = gains.into_iter();
        allowed.retain(|_| gains.next().is_some_and(|gain| gap + gain.min(0) >= 0));
        ((scaled_bound.max(0) as u64).div_ceil(COST_SCALE as u64) as usize).min(limits.max_cost + 1)
    }
}
