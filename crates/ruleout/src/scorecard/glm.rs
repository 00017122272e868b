//! Penalised logistic and linear regression on rule patterns, by Newton's method.

use super::model::Link;
use super::patterns::{LabelMoments, PatternCounts, iter_coefficients};

/// The curvature at zero of a weight's prior, in log odds or in standard deviations of the label.
const LOGIT_PRIOR_PRECISION: f64 = 1.5;
const STANDARDISED_PRIOR_PRECISION: f64 = 4.0;
/// Beyond this, in the same units, the prior has Student's heavy tail. Under a normal prior, a strong rule
/// would be split into near copies that share its weight.
const PRIOR_TAIL_SCALE: f64 = 1.5;
const MAX_NEWTON_ITERATIONS: usize = 50;
/// The residual variance is at least this share of the label's, so that an exact fit has a finite loss.
const MIN_VARIANCE_SHARE: f64 = 1e-12;

/// A generalised linear model at the maximum of its posterior.
#[derive(Debug, Clone)]
pub(super) struct GlmFit {
    /// The intercept, then one weight for each term.
    pub coefficients: Vec<f64>,
    /// The negative log posterior in nats, up to a constant.
    pub loss: f64,
    /// The residual variance, or 1 for the logit link.
    pub dispersion: f64,
    /// The prior's curvature at a weight of zero, times `dispersion`.
    pub ridge: f64,
    /// The columns of `L⁻¹`, where `L` is the Cholesky factor of the Hessian.
    pub inverse_factor: Vec<Vec<f64>>,
}

impl GlmFit {
    /// Fits `counts`, starting from `coefficients`, until a step would lower the loss by less than `tolerance`.
    pub fn new(counts: &PatternCounts, link: Link, mut coefficients: Vec<f64>, tolerance: f64) -> Self {
        let total = counts.sum_labels(0);
        let label_variance = (total.squared_deviation / total.weight).max(f64::MIN_POSITIVE.sqrt());
        // The prior keeps a weight finite where its rule separates the classes.
        let (precision, tail_variance) = match link {
            Link::Logit => (LOGIT_PRIOR_PRECISION, PRIOR_TAIL_SCALE.powi(2)),
            Link::Identity => {
                (STANDARDISED_PRIOR_PRECISION / label_variance, PRIOR_TAIL_SCALE.powi(2) * label_variance)
            }
        };
        let evaluate = |coefficients: &[f64]| {
            let losses = (counts.groups.iter()).map(|&(pattern, labels)| {
                compute_group_loss(link, labels, sum_coefficients(coefficients, pattern))
            });
            let penalty = precision * tail_variance / 2.0
                * coefficients[1..]
                    .iter()
                    .map(|weight| (weight * weight / tail_variance).ln_1p())
                    .sum::<f64>();
            match (link, losses.sum::<f64>()) {
                (Link::Logit, loss) => (loss + penalty, 1.0),
                (Link::Identity, squared_error) => {
                    let variance = (squared_error / total.weight).max(MIN_VARIANCE_SHARE * label_variance);
                    // Zero above the minimum variance. Below it, this keeps the loss decreasing with the error.
                    let excess = (squared_error / variance - total.weight) / 2.0;
                    (total.weight / 2.0 * variance.ln() + excess + penalty, variance)
                }
            }
        };
        let (mut loss, mut dispersion) = evaluate(&coefficients);
        for iteration in 1.. {
            let ridge = precision * dispersion;
            let (mut gradient, mut hessian) = compute_derivatives(counts, link, &coefficients);
            // The quadratic that bounds the penalty from above and touches it at the current weight.
            for (index, weight) in coefficients.iter().enumerate().skip(1) {
                let curvature = ridge / (1.0 + weight * weight / tail_variance);
                gradient[index] -= curvature * weight;
                hessian[index][index] += curvature;
            }
            let inverse_factor = invert_cholesky_factor(hessian);
            let whitened: Vec<f64> = (0..gradient.len())
                .map(|row| {
                    inverse_factor.iter().zip(&gradient).map(|(column, value)| column[row] * value).sum()
                })
                .collect();
            let is_converged = compute_dot_product(&whitened, &whitened) / (2.0 * dispersion) < tolerance;
            let step =
                Vec::from_iter(inverse_factor.iter().map(|column| compute_dot_product(column, &whitened)));
            // Step halving: a full step can overshoot where probabilities are near 0 or 1.
            let try_step = |halving_count: i32| {
                let scale = 0.5f64.powi(halving_count);
                let moved =
                    Vec::from_iter(coefficients.iter().zip(&step).map(|(value, step)| value + scale * step));
                Some((evaluate(&moved), moved)).filter(|((new_loss, _), _)| *new_loss < loss)
            };
            match (!is_converged && iteration < MAX_NEWTON_ITERATIONS)
                .then(|| (0..10).find_map(try_step))
                .flatten()
            {
                Some(improved) => ((loss, dispersion), coefficients) = improved,
                None => return Self { coefficients, loss, dispersion, ridge, inverse_factor },
            }
        }
        unreachable!("the loop returns at MAX_NEWTON_ITERATIONS")
    }

    /// The posterior standard deviation of `coefficient`.
    pub fn compute_standard_error(&self, coefficient: usize) -> f64 {
        let column = &self.inverse_factor[coefficient];
        (self.dispersion * compute_dot_product(column, column)).sqrt()
    }

    /// The Wald estimate of the loss that removing `coefficient` would add.
    pub fn estimate_removal_loss(&self, coefficient: usize) -> f64 {
        (self.coefficients[coefficient] / self.compute_standard_error(coefficient)).powi(2) / 2.0
    }
}

/// The linear predictor of the rows with `pattern`.
#[inline]
pub(super) fn sum_coefficients(coefficients: &[f64], pattern: u64) -> f64 {
    iter_coefficients(pattern).map(|index| coefficients[index]).sum()
}

fn compute_dot_product(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// The log loss or the squared error of `labels` at the linear predictor `score`.
fn compute_group_loss(link: Link, labels: LabelMoments, score: f64) -> f64 {
    match link {
        Link::Logit => labels.weight * (score.max(0.0) + (-score.abs()).exp().ln_1p() - labels.mean * score),
        Link::Identity => labels.compute_squared_error(score),
    }
}

/// The negative gradient of the unpenalised loss and the lower triangle of its Hessian, both times the dispersion.
fn compute_derivatives(
    counts: &PatternCounts,
    link: Link,
    coefficients: &[f64],
) -> (Vec<f64>, Vec<Vec<f64>>) {
    let mut gradient = vec![0.0; coefficients.len()];
    let mut hessian = vec![vec![0.0; coefficients.len()]; coefficients.len()];
    let mut indices = Vec::new();
    for &(pattern, labels) in &counts.groups {
        let mean = link.compute_mean(sum_coefficients(coefficients, pattern));
        let (residual, curvature) =
            (labels.weight * (labels.mean - mean), labels.weight * link.compute_variance(mean));
        indices.clear();
        for row in iter_coefficients(pattern) {
            indices.push(row);
            gradient[row] += residual;
            let hessian_row = &mut hessian[row];
            indices.iter().for_each(|&column| hessian_row[column] += curvature);
        }
    }
    (gradient, hessian)
}

/// The columns of `L⁻¹`, where `L Lᵀ` has the lower triangle `matrix`.
fn invert_cholesky_factor(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let size = matrix.len();
    for row in 0..size {
        for column in 0..=row {
            let entry = matrix[row][column];
            let remainder = entry - compute_dot_product(&matrix[row][..column], &matrix[column][..column]);
            matrix[row][column] = match row == column {
                // Rounding can leave a pivot of collinear rules at or below zero.
                true => remainder.max(entry * 1e-12).max(f64::MIN_POSITIVE).sqrt(),
                false => remainder / matrix[column][column],
            };
        }
    }
    let solve_unit_vector = |index: usize| {
        let mut solution = vec![0.0; size];
        for row in index..size {
            let known = compute_dot_product(&matrix[row][index..row], &solution[index..row]);
            solution[row] = (f64::from(row == index) - known) / matrix[row][row];
        }
        solution
    };
    (0..size).map(solve_unit_vector).collect()
}
