//! Dual values of the set cover relaxation. They are integers, so no proof depends on floating point.

use super::{CoverCandidate, CoverLimits};

/// The fixed-point representation of a cost of 1.
pub const COST_SCALE: i64 = 1 << 24;

/// LP dual values, multiplied by [`COST_SCALE`] and rounded down.
#[derive(Debug, Clone, Default)]
pub struct DualValues {
    /// `(element, dual value)` for each element with a positive dual value, in descending order of value.
    pub elements: Vec<(usize, i64)>,
    /// The dual value of the limit on the number of candidates.
    pub count_limit: i64,
}

impl DualValues {
    /// The dual objective. If no candidate has a positive gain, it is a scaled lower bound on the cost
    /// of every cover within `limits`.
    pub fn compute_objective(&self, limits: CoverLimits) -> i64 {
        let element_sum: i64 = self.elements.iter().map(|&(_, dual)| dual).sum();
        element_sum - self.count_limit * limits.effective_max_count() as i64
    }

    /// The negated reduced cost: the dual values of the covered elements, less the scaled cost.
    pub fn compute_gain<T>(&self, candidate: &CoverCandidate<T>) -> i64 {
        let covered_duals = self
            .elements
            .iter()
            .map(|&(element, dual)| dual * i64::from(candidate.covered.contains(element)));
        covered_duals.sum::<i64>() - candidate.cost as i64 * COST_SCALE - self.count_limit
    }

    /// Multiplies every value by `factor`. Lower values prove a weaker bound but are faster to verify.
    #[must_use]
    pub fn scale_by(&self, factor: f64) -> Self {
        let scale = |dual: i64| (dual as f64 * factor) as i64;
        let elements = self.elements.iter().map(|&(element, dual)| (element, scale(dual))).collect();
        Self { elements, count_limit: scale(self.count_limit) }
    }
}
