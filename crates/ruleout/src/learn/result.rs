//! The result of `learn`. Field names are the JSON keys.

use serde::{Deserialize, Serialize};

use super::exact::InfeasibilityReason;
use crate::logic::{Definition, Row, Value};
use crate::metrics::Metrics;
use crate::rule_list::RuleList;
use crate::search::StopReason;
use crate::table::{Fit, Summary};

/// The learned rule list, with its significance, alternatives and proved bounds.
#[derive(Debug, Clone, Serialize)]
pub struct LearnResult {
    /// A summary of the input table.
    #[serde(flatten)]
    pub summary: Summary,
    /// The definition, its coverage and its misclassified rows. With several classes it is `false`.
    #[serde(flatten)]
    pub fit: Fit,
    /// The model. With two classes, it is the rules of the definition, then the segments, then the default.
    pub rule_list: RuleList,
    /// The number of conditions in `rule_list`.
    pub size: usize,
    /// The metrics of `rule_list` on the training rows.
    pub metrics: Metrics,
    /// With several classes, the misclassified rows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub misclassified: Vec<MisclassifiedRow>,
    /// The cost of the errors on the training rows, unless the miss cost is 1.
    pub cost: Option<DecisionCost>,
    /// Whether it is proved that no smaller definition makes as few errors.
    pub smallest: bool,
    /// It is proved that no definition with fewer conditions than this makes as few errors.
    pub lower_bound: usize,
    /// Whether `smallest` and `lower_bound` are proved only among definitions without expressions.
    pub proved_without_expressions: bool,
    /// Whether the rule list is statistically significant: `chance` is at most 0.05.
    pub supported: bool,
    /// The p-value of the rule list, corrected for the number of models of the same code length.
    pub chance: f64,
    /// Whether the table was too small to detect label noise, so that all labels were assumed correct.
    pub trusted_labels: bool,
    /// The interval of equivalent values for each threshold in the definition.
    pub thresholds: Vec<ThresholdInterval>,
    /// Near-optimal definitions that are not equivalent to this one, best first.
    pub rivals: Vec<Rival>,
    /// The Pareto frontier of size against errors, in ascending size.
    pub frontier: Vec<FrontierPoint>,
    /// Target leakage: a column that alone predicts the label almost perfectly.
    pub restating: Option<TargetLeakage>,
    /// The cross-validation result, if it was requested and completed.
    pub validation: Option<CrossValidation>,
    /// The proved reason that no error-free definition exists, if one was requested.
    pub no_exact: Option<InfeasibilityReason>,
    /// Why the search ended early, if it did.
    pub stopped: Option<StopReason>,
}

/// A row whose class is not the prediction of the first rule that covers it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct MisclassifiedRow {
    /// The 1-based row number.
    pub row: usize,
    /// The row's value in the identifier column, if there is one.
    pub name: Option<String>,
    /// The row's class.
    pub label: String,
    /// The index of the rule.
    pub rule: usize,
}

/// The interval within which a threshold can move without changing the definition's coverage.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ThresholdInterval {
    /// The index of the rule.
    pub rule: usize,
    /// The index of the condition in that rule.
    pub condition: usize,
    /// The name of the condition's column.
    pub column: String,
    /// The maximum value that must stay below the threshold, if there is one.
    pub low: Option<Value>,
    /// The minimum value that must stay above the threshold, if there is one.
    pub high: Option<Value>,
    /// Whether `low` and `high` are consecutive integers in a column of integers.
    pub tight: bool,
}

/// An alternative definition that fits the table about as well as the answer.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Rival {
    /// The alternative definition.
    pub definition: Definition,
    /// `definition` as text.
    pub formula: String,
    /// The number of rows that it misclassifies.
    pub errors: usize,
    /// A row that exactly one of the answer and this rival covers.
    pub witness: Row,
    /// Whether this rival covers `witness`.
    pub covers_witness: bool,
    /// The row number of `witness`, if it is in the table.
    pub witness_row: Option<usize>,
}

/// A point on the Pareto frontier of size against errors.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FrontierPoint {
    /// The best definition found of this size.
    pub definition: Definition,
    /// `definition` as text.
    pub formula: String,
    /// The number of conditions.
    pub size: usize,
    /// The number of rows that it misclassifies.
    pub errors: usize,
}

/// A column that alone predicts the label almost perfectly, as one derived from the label would.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TargetLeakage {
    /// The name of the column.
    pub column: String,
    /// The number of rows that the best definition on this column misclassifies.
    pub errors: usize,
}

/// The result of stratified cross-validation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CrossValidation {
    /// The number of folds.
    pub folds: usize,
    /// The share of held-out rows that were classified correctly.
    pub accuracy: f64,
    /// The accuracy of always predicting the majority class.
    pub baseline: f64,
    /// The number of held-out negative examples that were predicted positive.
    pub false_positives: usize,
    /// The number of held-out positive examples that were predicted negative.
    pub false_negatives: usize,
    /// The metrics of the held-out predictions of all folds together.
    #[serde(default)]
    pub metrics: Metrics,
    /// The cost of the held-out errors, unless the miss cost is 1.
    #[serde(default)]
    pub cost: Option<DecisionCost>,
}

/// The cost of a two-class model's errors, in units of one false positive.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct DecisionCost {
    /// The cost of one false negative.
    pub miss_cost: f64,
    /// The cost of all errors.
    pub total: f64,
    /// The cost of the better constant prediction.
    pub baseline: f64,
}

impl DecisionCost {
    /// The cost of the confusion matrix in `metrics`. It is `None` if `miss_cost` is 1.
    pub fn new(metrics: &Metrics, miss_cost: f64) -> Option<Self> {
        let matrix = metrics.confusion_matrix.as_ref().filter(|_| miss_cost != 1.0)?;
        Some(Self {
            miss_cost,
            total: matrix.counts[0][1] + miss_cost * matrix.counts[1][0],
            baseline: matrix.count_actual(0).min(miss_cost * matrix.count_actual(1)),
        })
    }
}
