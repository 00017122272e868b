//! The bounded dual simplex method for `min c·x` subject to `A·x >= b` and `0 <= x <= upper_bound`, with the
//! entries of `A` in {-1, 0, 1}.
//!
//! Each solve warm-starts from the last basis, after any change to rows, columns or bounds. Callers verify
//! bounds in integer arithmetic, so a rounding error can slow a proof but cannot falsify it.

use crate::bits::vectorized;
use crate::search::{Budget, StopReason};

const TOLERANCE: f64 = 1e-8;
const MIN_PIVOT: f64 = 1e-6;
/// After this many pivots the basis inverse has accumulated enough rounding error to be reset.
const MAX_PIVOTS_PER_BASIS: usize = 20_000;

/// A structural variable. Its coefficient is `first_coefficient` in row 0, and 1 in each of `unit_rows`.
pub(super) struct LpColumn {
    pub cost: f64,
    pub upper_bound: f64,
    pub first_coefficient: f64,
    pub unit_rows: Vec<u32>,
}

impl LpColumn {
    #[inline(always)]
    fn dot(&self, vector: &[f64]) -> f64 {
        self.unit_rows.iter().fold(self.first_coefficient * vector[0], |sum, &row| sum + vector[row as usize])
    }
}

#[derive(Clone, Copy, PartialEq)]
enum LpVariable {
    Structural(usize),
    /// The amount by which a row exceeds its right-hand side.
    Surplus(usize),
}

/// A variable that is not in the basis, and so is at one of its bounds.
struct NonbasicVariable {
    variable: LpVariable,
    reduced_cost: f64,
    is_at_upper_bound: bool,
    /// The variable's tableau entry in the pivot row.
    pivot_entry: f64,
}

pub(super) struct LpSolution {
    /// `(column index, value)` for each nonzero structural variable.
    pub values: Vec<(usize, f64)>,
    /// The dual value of each row.
    pub duals: Vec<f64>,
}

#[derive(Default)]
pub(super) struct DualSimplex {
    pub columns: Vec<LpColumn>,
    basis: Vec<LpVariable>,
    /// The dense inverse of the basis matrix, in row-major order.
    basis_inverse: Vec<Vec<f64>>,
    pivot_count: usize,
}

impl DualSimplex {
    /// An LP with row 0 and no columns.
    pub fn new() -> Self {
        Self { basis: vec![LpVariable::Surplus(0)], basis_inverse: vec![vec![-1.0]], ..Self::default() }
    }

    /// Adds a row with coefficient 1 in each column for which `has_unit_coefficient` is true.
    pub fn add_row(&mut self, has_unit_coefficient: impl Fn(usize) -> bool) {
        let row = self.basis.len();
        for (_, column) in
            self.columns.iter_mut().enumerate().filter(|&(index, _)| has_unit_coefficient(index))
        {
            column.unit_rows.push(row as u32);
        }
        let mut new_row = vec![0.0; row + 1];
        for (variable, inverse_row) in self.basis.iter().zip(&mut self.basis_inverse) {
            inverse_row.push(0.0);
            if matches!(*variable, LpVariable::Structural(index) if has_unit_coefficient(index)) {
                add_multiple(&mut new_row, 1.0, inverse_row);
            }
        }
        new_row[row] = -1.0;
        self.basis_inverse.push(new_row);
        self.basis.push(LpVariable::Surplus(row));
    }

    fn reset_basis(&mut self) {
        self.pivot_count = 0;
        for (row, inverse_row) in self.basis_inverse.iter_mut().enumerate() {
            inverse_row.fill(0.0);
            inverse_row[row] = -1.0;
            self.basis[row] = LpVariable::Surplus(row);
        }
    }

    #[inline(always)]
    fn dot(&self, variable: LpVariable, vector: &[f64]) -> f64 {
        match variable {
            LpVariable::Structural(index) => self.columns[index].dot(vector),
            LpVariable::Surplus(row) => -vector[row],
        }
    }

    fn compute_duals(&self) -> Vec<f64> {
        let mut duals = vec![0.0; self.basis.len()];
        for (variable, inverse_row) in self.basis.iter().zip(&self.basis_inverse) {
            if let LpVariable::Structural(index) = *variable {
                add_multiple(&mut duals, self.columns[index].cost, inverse_row);
            }
        }
        duals
    }

    /// Solves the LP restricted to `allowed_columns`, which must be able to satisfy `right_hand_side`.
    pub fn solve(
        &mut self,
        allowed_columns: &[usize],
        right_hand_side: &[f64],
        budget: &Budget,
    ) -> Result<LpSolution, StopReason> {
        if self.pivot_count > MAX_PIVOTS_PER_BASIS {
            self.reset_basis();
        }
        let row_count = self.basis.len();
        let mut upper_bounds = vec![0.0; self.columns.len()];
        allowed_columns.iter().for_each(|&index| upper_bounds[index] = self.columns[index].upper_bound);
        let get_upper_bound = |variable| {
            if let LpVariable::Structural(index) = variable { upper_bounds[index] } else { f64::INFINITY }
        };
        let (mut nonbasics, mut values) = self.initialize_nonbasics(allowed_columns, right_hand_side);
        let nonzero_count: usize =
            allowed_columns.iter().map(|&index| 4 + self.columns[index].unit_rows.len()).sum();
        let pivot_work = (nonzero_count + row_count * row_count / 2 + 100) as u64;
        budget.spend(2 * pivot_work)?;
        let mut edge_weights: Vec<f64> =
            vectorized!(self.basis_inverse.iter().map(|inverse_row| dot(inverse_row, inverse_row)).collect());

        for _ in 0..100 + 50 * row_count {
            // Dual steepest-edge pricing: the basic variable with the largest weighted bound violation
            // leaves.
            let compute_violation =
                |row: usize| values[row].min(0.0) + (values[row] - get_upper_bound(self.basis[row])).max(0.0);
            let score_row = |row: usize| compute_violation(row).powi(2) / edge_weights[row];
            let infeasible = (0..row_count).filter(|&row| compute_violation(row).abs() > 10.0 * TOLERANCE);
            let Some(row) = infeasible.max_by(|&left, &right| score_row(left).total_cmp(&score_row(right)))
            else {
                break;
            };
            let violation = compute_violation(row);
            budget.spend(pivot_work)?;
            let Some(position) = self.select_entering_variable(&mut nonbasics, row, violation) else {
                self.pivot_count = usize::MAX;
                break;
            };
            let NonbasicVariable { variable, reduced_cost, is_at_upper_bound, pivot_entry } =
                nonbasics.swap_remove(position);
            let (dual_step, primal_step) = (reduced_cost / pivot_entry, violation / pivot_entry);
            nonbasics.iter_mut().for_each(|other| other.reduced_cost -= dual_step * other.pivot_entry);
            let leaving = std::mem::replace(&mut self.basis[row], variable);
            if get_upper_bound(leaving) > 0.0 {
                nonbasics.push(NonbasicVariable {
                    variable: leaving,
                    reduced_cost: -dual_step,
                    is_at_upper_bound: violation > 0.0,
                    pivot_entry,
                });
            }
            let mut pivot_row = std::mem::take(&mut self.basis_inverse[row]);
            pivot_row.iter_mut().for_each(|value| *value /= pivot_entry);
            vectorized!(for other in (0..row_count).filter(|&other| other != row) {
                let factor = self.dot(variable, &self.basis_inverse[other]);
                if factor.abs() > 1e-12 {
                    values[other] -= primal_step * factor;
                    add_multiple(&mut self.basis_inverse[other], -factor, &pivot_row);
                    edge_weights[other] = dot(&self.basis_inverse[other], &self.basis_inverse[other]);
                }
            });
            values[row] = primal_step + if is_at_upper_bound { get_upper_bound(variable) } else { 0.0 };
            edge_weights[row] /= pivot_entry * pivot_entry;
            self.basis_inverse[row] = pivot_row;
            self.pivot_count += 1;
        }
        let saturated = nonbasics
            .iter()
            .filter(|nonbasic| nonbasic.is_at_upper_bound)
            .map(|nonbasic| (nonbasic.variable, get_upper_bound(nonbasic.variable)));
        let values = self.basis.iter().copied().zip(values).chain(saturated).filter_map(|pair| match pair {
            (LpVariable::Structural(index), value) if value > 1e-6 && upper_bounds[index] > 0.0 => {
                Some((index, value))
            }
            _ => None,
        });
        Ok(LpSolution { values: values.collect(), duals: self.compute_duals() })
    }

    /// Sets each nonbasic variable to the bound that keeps the duals feasible. Returns those variables, and
    /// the values of the basic ones.
    fn initialize_nonbasics(
        &self,
        allowed_columns: &[usize],
        right_hand_side: &[f64],
    ) -> (Vec<NonbasicVariable>, Vec<f64>) {
        let (row_count, duals) = (self.basis.len(), self.compute_duals());
        let to_index = |variable| match variable {
            LpVariable::Surplus(row) => row,
            LpVariable::Structural(index) => row_count + index,
        };
        let mut is_basic = vec![false; row_count + self.columns.len()];
        self.basis.iter().for_each(|&variable| is_basic[to_index(variable)] = true);
        let variables = (0..row_count)
            .map(LpVariable::Surplus)
            .chain(allowed_columns.iter().copied().map(LpVariable::Structural));
        let mut residual = right_hand_side.to_vec();
        let build_nonbasic = |variable| {
            let (mut reduced_cost, mut is_at_upper_bound) = (-self.dot(variable, &duals), false);
            if let LpVariable::Structural(index) = variable {
                let column = &self.columns[index];
                reduced_cost += column.cost;
                is_at_upper_bound = reduced_cost < -10.0 * TOLERANCE;
                if is_at_upper_bound {
                    residual[0] -= column.upper_bound * column.first_coefficient;
                    column.unit_rows.iter().for_each(|&row| residual[row as usize] -= column.upper_bound);
                }
            }
            NonbasicVariable { variable, reduced_cost, is_at_upper_bound, pivot_entry: 0.0 }
        };
        let nonbasics =
            variables.filter(|&variable| !is_basic[to_index(variable)]).map(build_nonbasic).collect();
        (
            nonbasics,
            vectorized!(self.basis_inverse.iter().map(|inverse_row| dot(inverse_row, &residual)).collect()),
        )
    }

    /// Harris's ratio test: among the nonbasic variables whose reduced cost reaches zero first, within
    /// `TOLERANCE`, selects the one with the largest pivot entry.
    fn select_entering_variable(
        &self,
        nonbasics: &mut [NonbasicVariable],
        row: usize,
        violation: f64,
    ) -> Option<usize> {
        let get_directed_entry = |nonbasic: &NonbasicVariable| {
            if nonbasic.is_at_upper_bound == (violation > 0.0) {
                -nonbasic.pivot_entry
            } else {
                nonbasic.pivot_entry
            }
        };
        let get_dual_slack = |nonbasic: &NonbasicVariable| {
            if nonbasic.is_at_upper_bound { -nonbasic.reduced_cost } else { nonbasic.reduced_cost }.max(0.0)
        };
        let mut max_step = f64::INFINITY;
        for nonbasic in nonbasics.iter_mut() {
            nonbasic.pivot_entry = self.dot(nonbasic.variable, &self.basis_inverse[row]);
            if get_directed_entry(nonbasic) > MIN_PIVOT {
                max_step =
                    max_step.min((get_dual_slack(nonbasic) + TOLERANCE) / get_directed_entry(nonbasic));
            }
        }
        let eligible = nonbasics.iter().enumerate().filter(|(_, nonbasic)| {
            get_directed_entry(nonbasic) > MIN_PIVOT
                && get_dual_slack(nonbasic) <= max_step * get_directed_entry(nonbasic)
        });
        eligible
            .max_by(|left, right| get_directed_entry(left.1).total_cmp(&get_directed_entry(right.1)))
            .map(|(position, _)| position)
    }
}

#[inline(always)]
fn add_multiple(sum: &mut [f64], factor: f64, inverse_row: &[f64]) {
    let sum = &mut sum[..inverse_row.len()];
    for index in 0..inverse_row.len() {
        sum[index] += factor * inverse_row[index];
    }
}

/// The dot product, summed in eight lanes so that it vectorises and rounds identically on every processor.
#[inline(always)]
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<8>(), right[..left.len()].as_chunks::<8>());
    let mut lanes = [0.0; 8];
    for block in 0..left.len() {
        for lane in 0..8 {
            lanes[lane] += left[block][lane] * right[block][lane];
        }
    }
    for lane in 0..left_rest.len() {
        lanes[lane] += left_rest[lane] * right_rest[lane];
    }
    lanes.iter().sum()
}
