//! The data part of the description length: the bits that encode the labels, given the rules' coverage.

use crate::search::label_stats::{LabelStats, WeightedLabelStats};

/// A table whose labels take about this many bits or fewer is too small to estimate its noise rate.
const SMALL_TABLE_LABEL_BITS: f64 = 30.0;
/// The cap on the extra weight of errors in such a table. Without a cap, rules would fit its noise.
const MAX_SMALL_TABLE_EXTRA_WEIGHT: f64 = 0.35;
/// The floor on the cost of the cheaper kind of error, so that an extreme miss cost does not make it free.
const MIN_ERROR_COST: f64 = 0.25;
/// The error rate at which one more error costs one bit. The entropy is flat near 0.5 and would give the
/// search no gradient, so the search's code is linear above this rate.
const SEARCH_LINEAR_ERROR_RATE: f64 = 1.0 / 3.0;

/// The examples, split into disjoint regions by the rules that cover them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LabelPartition<'a> {
    /// The covered regions. A search that changes one rule passes the other rules' region and then
    /// that rule's; a complete definition is one region.
    pub covered: &'a [WeightedLabelStats],
    pub uncovered: WeightedLabelStats,
}

/// A code for the labels. Every move of the search and every model selection step is accepted by it.
pub(crate) trait Objective: Send + Sync {
    /// The bits that encode the labels of `partition`.
    fn compute_label_bits(&self, partition: LabelPartition) -> f64;

    /// The same, modified where needed so that a better fit always gives a lower value.
    fn compute_search_bits(&self, partition: LabelPartition) -> f64;

    /// The cost of misclassifying one example of each class. The search proposes moves by it.
    fn error_costs(&self) -> WeightedLabelStats;

    /// The total cost of the errors. With the default miss cost, it is the error count.
    fn compute_loss(&self, partition: LabelPartition) -> f64 {
        let costs = self.error_costs();
        let false_positives: f64 = partition.covered.iter().map(|region| region.negatives()).sum();
        // Rounding of sample weights can make the sum slightly negative.
        (costs.negatives() * false_positives + costs.positives() * partition.uncovered.positives()).max(0.0)
    }
}

/// The code that lists the misclassified examples, with one error rate for the whole table:
/// `e` errors in `n` examples take `n * H(e / n)` bits.
pub(super) struct ErrorCode {
    error_costs: WeightedLabelStats,
    /// The loss if every example were misclassified.
    max_loss: f64,
    /// Multiplier on the code length, from 1.0 to 1.35. It is larger on small tables.
    small_table_multiplier: f64,
}

impl ErrorCode {
    /// `total` counts all examples. `miss_cost` is the cost of a false negative relative to a false positive.
    pub fn new(total: WeightedLabelStats, miss_cost: f64) -> Self {
        // The two costs lie on either side of 1, so that the effective sample size stays about the same.
        let lower_cost = miss_cost.min(miss_cost.recip()).sqrt().max(MIN_ERROR_COST);
        let false_positive_cost = lower_cost / miss_cost.min(1.0);
        let false_negative_cost = false_positive_cost * miss_cost;
        let extra_weight = (SMALL_TABLE_LABEL_BITS / compute_entropy_bits(total)).powi(2);
        Self {
            error_costs: LabelStats::new(false_negative_cost, false_positive_cost),
            max_loss: false_negative_cost * total.positives() + false_positive_cost * total.negatives(),
            small_table_multiplier: 1.0 + extra_weight.min(MAX_SMALL_TABLE_EXTRA_WEIGHT),
        }
    }

    /// The code length of `loss`, continued along its tangent above the error rate `linear_rate`.
    fn compute_error_bits(&self, loss: f64, linear_rate: f64) -> f64 {
        let excess_loss = loss - linear_rate * self.max_loss;
        let bits = if excess_loss <= 0.0 {
            self.max_loss * compute_binary_entropy(loss / self.max_loss)
        } else {
            // The slope stays positive at rate 0.5, so that more errors never tie with fewer.
            let slope = ((1.0 - linear_rate) / linear_rate).log2().max(1e-3);
            self.max_loss * compute_binary_entropy(linear_rate) + excess_loss * slope
        };
        self.small_table_multiplier * bits
    }
}

impl Objective for ErrorCode {
    fn compute_label_bits(&self, partition: LabelPartition) -> f64 {
        self.compute_error_bits(self.compute_loss(partition), 0.5)
    }

    fn compute_search_bits(&self, partition: LabelPartition) -> f64 {
        self.compute_error_bits(self.compute_loss(partition), SEARCH_LINEAR_ERROR_RATE)
    }

    fn error_costs(&self) -> WeightedLabelStats {
        self.error_costs
    }
}

/// The bits that encode the labels in `stats` at their own class frequencies.
pub(super) fn compute_entropy_bits(stats: WeightedLabelStats) -> f64 {
    stats.total() * compute_binary_entropy(stats.positives() / stats.total())
}

/// In bits. It is 0 for a `probability` of NaN, which an empty set of examples gives.
fn compute_binary_entropy(probability: f64) -> f64 {
    if probability > 0.0 && probability < 1.0 {
        -probability * probability.log2() - (1.0 - probability) * (1.0 - probability).log2()
    } else {
        0.0
    }
}
