//! The objective of a rule list: each rule has its own class distribution, and encodes its own rows.

use std::f64::consts::LN_2;

use crate::learn::significance::compute_ln_gamma;

/// The bits added for each misclassified row. The rate code alone is indifferent to which side of the
/// decision threshold a rate is on.
const ERROR_BITS: f64 = 1.0;
/// The same in the last pass, which only adjusts the rules. There the errors decide a threshold between yes and no.
pub(super) const DECISION_ERROR_BITS: f64 = 6.0;
/// The share of its code length that a rule must save under the rate code alone. Near a rate of one half,
/// chance alone removes enough errors to justify a rule.
pub(super) const MIN_RATE_GAIN_SHARE: f64 = 0.4;

/// The Krichevsky-Trofimov code, with a charge for errors. With K classes, its Dirichlet prior is 1/K for
/// each, so that a rule is not charged much for the classes that it excludes.
pub(super) struct RateCode {
    /// The cost of misclassifying one row of each class. The maximum is 1.
    costs: Vec<f64>,
    ln_gamma_of_prior: f64,
    /// The multiplier on the code length of conditions.
    pub model_weight: f64,
    pub error_bits: f64,
}

impl RateCode {
    /// `costs` are the relative costs of misclassifying a row of each class. One row holds `row_information`
    /// independent observations.
    pub fn new(mut costs: Vec<f64>, row_information: f64) -> Self {
        let max_cost = costs.iter().copied().fold(0.0, f64::max);
        costs.iter_mut().for_each(|cost| *cost /= max_cost);
        Self {
            ln_gamma_of_prior: compute_ln_gamma(1.0 / costs.len() as f64),
            costs,
            model_weight: 1.0 / row_information,
            error_bits: ERROR_BITS,
        }
    }

    pub fn costs(&self) -> &[f64] {
        &self.costs
    }

    /// The prior count of each class.
    pub fn prior_count(&self) -> f64 {
        1.0 / self.costs.len() as f64
    }

    /// The bits that encode the labels of rows with these class `counts`.
    pub fn compute_rate_bits(&self, counts: &[f64]) -> f64 {
        let class_terms = (counts.iter().filter(|&&count| count > 0.0))
            .map(|count| compute_ln_gamma(count + self.prior_count()) - self.ln_gamma_of_prior);
        (compute_ln_gamma(counts.iter().sum::<f64>() + 1.0) - class_terms.sum::<f64>()) / LN_2
    }

    /// The class with the least expected cost. A tie goes to the first.
    pub fn predict_class(&self, counts: &[f64]) -> usize {
        let get_cost = |class: usize| self.costs[class] * counts[class];
        (1..counts.len()).fold(0, |best, class| if get_cost(class) > get_cost(best) { class } else { best })
    }

    /// The bits charged for the errors of [`Self::predict_class`].
    pub fn compute_error_bits(&self, counts: &[f64]) -> f64 {
        let prediction = self.predict_class(counts);
        let errors = (0..counts.len()).filter(|&class| class != prediction);
        self.error_bits * errors.map(|class| self.costs[class] * counts[class]).sum::<f64>()
    }

    /// The bits of one more row of each class, under a rule whose rows have these `counts`.
    pub fn compute_marginal_bits(&self, counts: &[f64]) -> impl Iterator<Item = f64> {
        let (prediction, total) = (self.predict_class(counts), counts.iter().sum::<f64>());
        counts.iter().enumerate().map(move |(class, count)| {
            let error_bits = if class == prediction { 0.0 } else { self.error_bits * self.costs[class] };
            ((total + 1.0) / (count + self.prior_count())).log2() + error_bits
        })
    }
}
