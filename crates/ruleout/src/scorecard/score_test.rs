//! Rao's score test for a candidate rule, adjusted for the terms already in the model.
//!
//! With residuals `g`, curvatures `H` and design matrix `X`, adding the rule `r` lowers the loss by about
//! `(g·r)² / 2(r'Hr − r'HX (X'HX)⁻¹ X'Hr)`. Each row carries its part of `L⁻¹X'H`, where `LL' = X'HX`. The
//! last term is then the squared norm of a sum over the covered rows, so one histogram scores every candidate.

use super::bins::BinnedRows;
use super::glm::{GlmFit, sum_coefficients};
use super::model::Link;
use super::patterns::{PatternCounts, get_label_value, iter_coefficients};
use crate::bits::{BitSet, vectorized};
use crate::table::Examples;

const LANE_COUNT: usize = 16;
/// A row's statistics are its residual, curvature and weight, followed by its whitened design row.
const RESIDUAL: usize = 0;
const CURVATURE: usize = 1;
const WEIGHT: usize = 2;
const DESIGN_START: usize = 3;
/// A candidate is treated as collinear below this share of its curvature, which `f32` sums cannot resolve.
const MIN_INDEPENDENT_SHARE: f32 = 1e-3;

#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Lanes([f32; LANE_COUNT]);

/// Adds `sign` times `other` to `sums`.
#[inline(always)]
pub(super) fn add_statistics(sums: &mut [Lanes], other: &[Lanes], sign: f32) {
    for block in 0..sums.len() {
        let (mut lanes, other) = (sums[block].0, other[block].0);
        for lane in 0..LANE_COUNT {
            lanes[lane] += sign * other[lane];
        }
        sums[block].0 = lanes;
    }
}

/// The dot product of the whitened design parts of `left` and `right`.
#[inline(always)]
fn multiply_designs(left: &[Lanes], right: &[Lanes]) -> f32 {
    let mut products = [0.0; LANE_COUNT];
    for block in (0..left.len()).rev() {
        let (mut lanes, other) = (left[block].0, right[block].0);
        if block == 0 {
            lanes[..DESIGN_START].fill(0.0);
        }
        for lane in 0..LANE_COUNT {
            products[lane] += lanes[lane] * other[lane];
        }
    }
    for width in [8, 4, 2, 1] {
        for lane in 0..width {
            products[lane] += products[lane + width];
        }
    }
    products[0]
}

/// The mean residual per unit of curvature, which orders the values of a nominal column.
pub(super) fn compute_newton_step(sums: &[Lanes]) -> f32 {
    sums[0].0[RESIDUAL] / (sums[0].0[CURVATURE].max(0.0) + 1.0)
}

/// The weighted number of rows in `sums`.
#[inline(always)]
pub(super) fn get_row_weight(sums: &[Lanes]) -> f64 {
    f64::from(sums[0].0[WEIGHT])
}

/// The numerator and the denominator of the score test for one candidate.
#[derive(Clone, Copy)]
pub(super) struct CandidateScore {
    residual: f32,
    information: f32,
}

/// The effect on every candidate's score of removing one term.
pub(super) struct TermRemoval {
    /// The unit vector, in the whitened design, that only this term spans.
    direction: Vec<Lanes>,
    /// The term's Wald statistic, with its sign.
    z_score: f32,
}

/// The statistics of every row under one fitted model. Residuals are in units of the residual deviation.
pub(super) struct ScoreTest<'a> {
    fit: &'a GlmFit,
    row_groups: &'a [u32],
    /// The number of `Lanes` that hold one row's statistics.
    pub block_count: usize,
    /// For each group, the statistics of one row of unit weight, without its residual.
    group_statistics: Vec<Lanes>,
    /// The weighted residual and the weight of each row.
    pub row_residuals: Vec<[f32; 2]>,
}

impl<'a> ScoreTest<'a> {
    pub fn new(examples: &Examples, fit: &'a GlmFit, counts: &PatternCounts, row_groups: &'a [u32]) -> Self {
        let link = Link::from_examples(examples);
        let block_count = (DESIGN_START + fit.coefficients.len()).div_ceil(LANE_COUNT);
        let columns = Vec::from_iter(fit.inverse_factor.iter().map(|column| pack_design(column, 1.0)));
        let mut group_statistics = vec![Lanes::default(); counts.groups.len() * block_count];
        let mut group_means = Vec::with_capacity(counts.groups.len());
        for (&(pattern, _), statistics) in counts.groups.iter().zip(group_statistics.chunks_mut(block_count))
        {
            let mean = link.compute_mean(sum_coefficients(&fit.coefficients, pattern));
            let curvature = link.compute_variance(mean) as f32;
            iter_coefficients(pattern)
                .for_each(|index| add_statistics(statistics, &columns[index], curvature));
            (statistics[0].0[CURVATURE], statistics[0].0[WEIGHT]) = (curvature, 1.0);
            group_means.push(mean);
        }
        let residual_scale = fit.dispersion.sqrt().recip();
        let compute_residual = |(row, &group): (usize, &u32)| {
            let (weight, error) =
                (examples.get_weight(row), get_label_value(examples, row) - group_means[group as usize]);
            [(weight * error * residual_scale) as f32, weight as f32]
        };
        let row_residuals = row_groups.iter().enumerate().map(compute_residual).collect();
        Self { fit, row_groups, block_count, group_statistics, row_residuals }
    }

    /// The summed statistics of `rows` in each bin, and in all of them.
    pub fn build_histogram(&self, rows: &BitSet, binned: &BinnedRows) -> (Vec<Lanes>, Vec<Lanes>) {
        let (block_count, bin_count) = (self.block_count, binned.column_starts[binned.implicit_bins.len()]);
        let mut histogram = vec![Lanes::default(); (bin_count + 1) * block_count];
        let rows = Vec::from_iter(rows.iter());
        vectorized!(for block in 0..block_count {
            let mut total = [Lanes::default()];
            for &row in &rows {
                let ([residual, weight], mut statistics) = (self.row_residuals[row], [Lanes::default()]);
                let index = self.row_groups[row] as usize * block_count + block;
                statistics[0].0[RESIDUAL] = if block == 0 { residual } else { 0.0 };
                add_statistics(&mut statistics, &self.group_statistics[index..=index], weight);
                add_statistics(&mut total, &statistics, 1.0);
                for &bin in binned.get_row(row) {
                    add_statistics(
                        std::slice::from_mut(&mut histogram[bin as usize * block_count + block]),
                        &statistics,
                        1.0,
                    );
                }
            }
            histogram[bin_count * block_count + block] = total[0];
        });
        let total = histogram.split_off(bin_count * block_count);
        let mut remainder = total.clone();
        for (&[start, end], &implicit_bin) in binned.column_starts.array_windows().zip(&binned.implicit_bins)
        {
            remainder.copy_from_slice(&total);
            for sums in histogram[start * block_count..end * block_count].chunks(block_count) {
                add_statistics(&mut remainder, sums, -1.0);
            }
            histogram[implicit_bin * block_count..][..block_count].copy_from_slice(&remainder);
        }
        (histogram, total)
    }

    /// Scores the rule whose rows have the statistics `sums`.
    #[inline(always)]
    pub fn score_candidate(&self, sums: &[Lanes]) -> CandidateScore {
        let curvature = sums[0].0[CURVATURE];
        let independent_part =
            (curvature - multiply_designs(sums, sums)).max(MIN_INDEPENDENT_SHARE * curvature);
        CandidateScore {
            residual: sums[0].0[RESIDUAL],
            information: independent_part.max(0.0) + self.fit.ridge as f32,
        }
    }

    /// Prepares to score candidates as replacements for `term`.
    pub fn prepare_removal(&self, term: usize) -> TermRemoval {
        let standard_error = self.fit.compute_standard_error(term + 1);
        TermRemoval {
            direction: pack_design(
                &self.fit.inverse_factor[term + 1],
                self.fit.dispersion.sqrt() / standard_error,
            ),
            z_score: (self.fit.coefficients[term + 1] / standard_error) as f32,
        }
    }
}

impl CandidateScore {
    /// The estimated decrease of the loss, in nats, from adding the candidate.
    #[inline(always)]
    pub fn estimate_addition_gain(self) -> f64 {
        f64::from(self.residual * self.residual / (2.0 * self.information))
    }

    /// The same from adding the candidate with the statistics `sums` instead of a term.
    #[inline(always)]
    pub fn estimate_replacement_gain(self, sums: &[Lanes], removal: &TermRemoval) -> f64 {
        let overlap = multiply_designs(sums, &removal.direction);
        let without_term = Self {
            residual: self.residual + overlap * removal.z_score,
            information: self.information + overlap * overlap,
        };
        without_term.estimate_addition_gain() - f64::from(removal.z_score * removal.z_score / 2.0)
    }
}

/// Statistics whose whitened design part is `values` times `scale`.
fn pack_design(values: &[f64], scale: f64) -> Vec<Lanes> {
    let mut blocks = vec![Lanes::default(); (DESIGN_START + values.len()).div_ceil(LANE_COUNT)];
    for (value, index) in values.iter().zip(DESIGN_START..) {
        blocks[index / LANE_COUNT].0[index % LANE_COUNT] = (value * scale) as f32;
    }
    blocks
}
