//! The LP relaxation of a set cover, with lazy constraint generation.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::simplex::{DualSimplex, LpColumn};
use super::{COST_SCALE, CoverCandidate, CoverLimits, DualValues};
use crate::bits::BitSet;
use crate::search::{Budget, StopReason};

/// The maximum number of element constraints. The basis inverse is a dense matrix of this side.
const MAX_CONSTRAINT_COUNT: usize = 2000;
/// Scaled dual values up to this one are rounding noise, and are treated as 0.
const DUAL_NOISE: i64 = COST_SCALE >> 12;
/// Violated constraints are compared on this many of the newest candidates.
const COMPARED_CANDIDATE_COUNT: usize = 512;
/// The upper bound of a candidate's variable. It never binds, so no optimal dual gives a positive gain.
const NONBINDING_UPPER_BOUND: f64 = 2.0;

/// A solution of the LP relaxation.
pub struct RelaxedSolution {
    /// The dual solution.
    pub duals: DualValues,
    /// `(candidate index, value)` for each nonzero primal variable.
    pub(super) values: Vec<(usize, f64)>,
}

/// A weighted set cover problem, with the simplex state that warm-starts each solve.
pub struct SetCover<T> {
    element_count: usize,
    candidates: Vec<CoverCandidate<T>>,
    /// The element of each LP row from 1 on. Row 0 limits the number of candidates.
    constrained_elements: Vec<usize>,
    simplex: DualSimplex,
    /// The candidate index of each LP column, or `None` for an artificial variable.
    column_candidates: Vec<Option<usize>>,
    /// The cost of the artificial variables that keep the LP feasible (the big-M method).
    artificial_cost: f64,
    rng: fastrand::Rng,
}

impl<T> SetCover<T> {
    /// The problem of covering `0..element_count`, for limits whose cost is at most `max_cost`.
    pub fn new(element_count: usize, max_cost: usize, candidates: Vec<CoverCandidate<T>>) -> Self {
        Self::with_constraints(element_count, max_cost, f64::INFINITY, &[], candidates)
    }

    /// Like [`Self::new`], starting with constraints for `constrained_elements`. The relaxation may exceed
    /// the count limit at `count_penalty` per candidate, which caps that limit's dual value.
    pub fn with_constraints(
        element_count: usize,
        max_cost: usize,
        count_penalty: f64,
        constrained_elements: &[usize],
        candidates: Vec<CoverCandidate<T>>,
    ) -> Self {
        let mut problem = Self {
            element_count,
            candidates: Vec::new(),
            constrained_elements: Vec::new(),
            simplex: DualSimplex::new(),
            column_candidates: Vec::new(),
            artificial_cost: max_cost as f64 + 1.0,
            rng: fastrand::Rng::with_seed(0),
        };
        let cost = count_penalty.min(problem.artificial_cost);
        let excess_count = LpColumn { cost, upper_bound: 1e6, first_coefficient: 1.0, unit_rows: Vec::new() };
        problem.add_column(excess_count, None);
        constrained_elements.iter().for_each(|&element| problem.add_constraint(element));
        candidates.into_iter().for_each(|candidate| problem.add_candidate(candidate));
        problem
    }

    /// Rebuilds the LP with a new `max_cost` and `count_penalty`, keeping candidates and constraints.
    pub fn reset(&mut self, max_cost: usize, count_penalty: f64) {
        let (candidates, elements) = (std::mem::take(&mut self.candidates), &self.constrained_elements);
        *self = Self::with_constraints(self.element_count, max_cost, count_penalty, elements, candidates);
    }

    /// The number of elements to cover.
    pub fn element_count(&self) -> usize {
        self.element_count
    }

    /// The candidates, in the order in which they were added.
    pub fn candidates(&self) -> &[CoverCandidate<T>] {
        &self.candidates
    }

    /// The elements that have a constraint in the LP.
    pub fn constrained_elements(&self) -> &[usize] {
        &self.constrained_elements
    }

    /// Adds a candidate.
    ///
    /// # Panics
    ///
    /// If its cost is 0, or the universe of its bitset is not `element_count`.
    pub fn add_candidate(&mut self, candidate: CoverCandidate<T>) {
        assert!(candidate.cost > 0, "a candidate's cost must be at least 1");
        assert_eq!(
            candidate.covered.universe_size(),
            self.element_count,
            "`covered` must span every element"
        );
        let rows = (1..).zip(&self.constrained_elements);
        let rows = rows.filter(|&(_, &element)| candidate.covered.contains(element));
        let column = LpColumn {
            cost: candidate.cost as f64,
            upper_bound: NONBINDING_UPPER_BOUND,
            first_coefficient: -1.0,
            unit_rows: rows.map(|(row, _)| row).collect(),
        };
        self.add_column(column, Some(self.candidates.len()));
        self.candidates.push(candidate);
    }

    fn add_column(&mut self, mut column: LpColumn, candidate_index: Option<usize>) {
        // Cost perturbation: equal costs cause degenerate pivots, on which the simplex method stalls.
        column.cost -= 1e-5 * (1.0 + self.rng.f64());
        self.simplex.columns.push(column);
        self.column_candidates.push(candidate_index);
    }

    fn add_constraint(&mut self, element: usize) {
        let covers_element = |index: usize| self.candidates[index].covered.contains(element);
        self.simplex.add_row(|column| self.column_candidates[column].is_some_and(covers_element));
        self.constrained_elements.push(element);
        let artificial = LpColumn {
            cost: self.artificial_cost,
            upper_bound: NONBINDING_UPPER_BOUND,
            first_coefficient: 0.0,
            unit_rows: vec![self.constrained_elements.len() as u32],
        };
        self.add_column(artificial, None);
    }

    /// Solves the LP over all candidates and the constraints added so far.
    pub fn solve_relaxation(
        &mut self,
        limits: CoverLimits,
        budget: &Budget,
    ) -> Result<RelaxedSolution, StopReason> {
        let allowed = Vec::from_iter(0..self.candidates.len());
        self.solve_subproblem(&allowed, &BitSet::full(self.element_count), limits, budget)
    }

    /// Solves the LP restricted to the `allowed` candidates and the `uncovered` elements.
    pub(super) fn solve_subproblem(
        &mut self,
        allowed: &[usize],
        uncovered: &BitSet,
        limits: CoverLimits,
        budget: &Budget,
    ) -> Result<RelaxedSolution, StopReason> {
        let is_allowed = BitSet::from_indices(self.candidates.len(), allowed.iter().copied());
        let columns: Vec<usize> = (0..self.column_candidates.len())
            .filter(|&column| self.column_candidates[column].is_none_or(|index| is_allowed.contains(index)))
            .collect();
        let mut right_hand_side = vec![-(limits.effective_max_count() as f64)];
        right_hand_side
            .extend(self.constrained_elements.iter().map(|&element| f64::from(uncovered.contains(element))));
        let solution = self.simplex.solve(&columns, &right_hand_side, budget)?;

        let to_fixed_point = |dual: f64| (dual.clamp(0.0, self.artificial_cost) * COST_SCALE as f64) as i64;
        let mut elements: Vec<(usize, i64)> =
            std::iter::zip(&self.constrained_elements, &solution.duals[1..])
                .map(|(&element, &dual)| (element, to_fixed_point(dual)))
                .filter(|&(element, dual)| dual > DUAL_NOISE && uncovered.contains(element))
                .collect();
        elements.sort_by_key(|&(_, dual)| Reverse(dual));
        let values = solution
            .values
            .iter()
            .filter_map(|&(column, value)| Some((self.column_candidates[column]?, value)));
        let duals = DualValues { elements, count_limit: to_fixed_point(solution.duals[0]) };
        Ok(RelaxedSolution { duals, values: values.collect() })
    }

    /// Adds constraints for some `required` elements that `relaxed` does not fully cover, and returns
    /// whether there were any. Past 2,000 constraints it stops with [`StopReason::WorkLimit`].
    pub fn add_violated_constraints(
        &mut self,
        relaxed: &RelaxedSolution,
        required: &BitSet,
        budget: &Budget,
    ) -> Result<bool, StopReason> {
        let mut coverage = vec![0.0; self.element_count];
        for &(index, value) in &relaxed.values {
            self.candidates[index].covered.iter().for_each(|element| coverage[element] += value);
        }
        self.constrained_elements.iter().for_each(|&element| coverage[element] = 1.0);
        let violated = Vec::from_iter(required.iter().filter(|&element| coverage[element] < 1.0 - 1e-4));
        let newest = &self.candidates[self.candidates.len().saturating_sub(COMPARED_CANDIDATE_COUNT)..];
        budget
            .spend((self.element_count * relaxed.values.len() / 4 + violated.len() * newest.len()) as u64)?;
        if violated.is_empty() {
            return Ok(false);
        } else if self.constrained_elements.len() >= MAX_CONSTRAINT_COUNT {
            return Err(StopReason::WorkLimit);
        }
        // Elements that few candidates cover give the strongest constraints. Elements that the same
        // candidates cover give equal constraints, which `hash` detects.
        let compute_sort_key = |element: usize| {
            let covering = (1u64..).zip(newest).filter(|(_, candidate)| candidate.covered.contains(element));
            let (count, hash) = covering.fold((0, 0u64), |(count, hash), (index, _)| {
                (count + 1, hash.wrapping_mul(1_000_003) ^ index)
            });
            ((coverage[element] * 4.0) as u32, count, self.rng.u32(..), hash, element)
        };
        let mut ranked = Vec::from_iter(violated.into_iter().map(compute_sort_key));
        ranked.sort_unstable();
        let mut seen_hashes = HashSet::default();
        let distinct =
            ranked.into_iter().filter(|&(_, count, _, hash, _)| count == 0 || seen_hashes.insert(hash));
        let batch_size = 4 + self.constrained_elements.len() / 4;
        distinct.take(batch_size).for_each(|(.., element)| self.add_constraint(element));
        Ok(true)
    }
}
