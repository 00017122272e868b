//! Two-part description length: the bits that encode a definition, plus the bits that encode the labels.

use super::column_bias::{ColumnBias, compute_column_biases};
use super::objective::{ErrorCode, LabelPartition, Objective};
use super::problem::count_labels;
use crate::bits::BitSet;
use crate::logic::{Attribute, Definition, Predicate, Schema};
use crate::search::label_stats::{LabelStats, WeightedLabelStats};
use crate::table::Examples;
use crate::{Error, Result};

/// A threshold is encoded as one of at most this many, which is also how many the search tries per column.
pub(crate) const MAX_THRESHOLD_COUNT: usize = 32;
/// The bit that ends one rule and starts the next.
const RULE_SEPARATOR_BITS: f64 = 1.0;
/// Added to an equality test on an ordered column, where a threshold is the more likely condition.
const ORDERED_EQUALITY_BITS: f64 = 2.0;
/// The saving per rule from rule order stops growing at this rule count, so that no rule is ever free.
const MAX_ORDER_SAVING_RULES: usize = 8;

/// The code length in bits of each kind of condition on one column.
#[derive(Debug, Clone, Copy)]
pub(crate) struct ConditionCodeLengths {
    pub equal: f64,
    pub not_equal: f64,
    /// Each value of a set after the first.
    pub extra_value: f64,
    pub threshold: f64,
    pub group: f64,
    pub missing: f64,
}

impl ConditionCodeLengths {
    fn new(attribute: &Attribute, distinct_count: usize, column_count: usize, bias: ColumnBias) -> Self {
        let log2 = |count: usize| (count.max(1) as f64).log2();
        // The column's index, and one bit for whether another condition follows.
        let column_bits = log2(column_count) + 1.0 + bias.penalty_bits - bias.prior_bits;
        let ordered_bits =
            if attribute.is_ordered() && distinct_count > 2 { ORDERED_EQUALITY_BITS } else { 0.0 };
        let value_bits = log2(distinct_count.max(2)) + ordered_bits;
        // With three or more values, `=` has prior 2/3 and `!=` 1/3. With two, `!=` is a synonym that loses ties.
        let (equal_bits, not_equal_bits) =
            if distinct_count > 2 { (1.5f64.log2(), log2(3)) } else { (0.0, 0.1) };
        Self {
            equal: column_bits + value_bits + equal_bits,
            not_equal: column_bits + value_bits + not_equal_bits,
            extra_value: value_bits + 1.0,
            threshold: column_bits + 1.0 + log2(distinct_count.saturating_sub(1).min(MAX_THRESHOLD_COUNT)),
            group: column_bits + log2(attribute.kinds.len() + 1),
            missing: column_bits + 2.0,
        }
    }

    /// The code length of the condition with this `predicate`.
    pub fn compute_bits(&self, predicate: &Predicate) -> f64 {
        let extra_value_bits = predicate.values().len().saturating_sub(1) as f64 * self.extra_value;
        match predicate {
            Predicate::Equal(_) | Predicate::In(_) => self.equal + extra_value_bits,
            Predicate::NotEqual(_) | Predicate::NotIn(_) => self.not_equal + extra_value_bits,
            Predicate::Below(_) | Predicate::AtMost(_) | Predicate::Above(_) | Predicate::AtLeast(_) => {
                self.threshold
            }
            Predicate::Is(_) => self.group,
            Predicate::Missing | Predicate::Known => self.missing,
        }
    }
}

/// The code for the definitions and the labels of one table.
pub(crate) struct TwoPartCode {
    /// For each column of the schema.
    pub condition_bits: Vec<ConditionCodeLengths>,
    pub(super) column_biases: Vec<ColumnBias>,
    pub(super) objective: Box<dyn Objective>,
}

impl TwoPartCode {
    /// `miss_cost` is the cost of a false negative relative to a false positive.
    pub fn new(examples: &Examples, miss_cost: f64) -> Self {
        let total = count_labels(examples, &BitSet::full(examples.row_count()));
        Self::with_objective(examples, ErrorCode::new(total, miss_cost))
    }

    fn with_objective(examples: &Examples, objective: impl Objective + 'static) -> Self {
        let (attributes, columns) = (&examples.schema().columns, examples.table().columns());
        let column_biases = compute_column_biases(examples);
        let condition_bits =
            attributes.iter().zip(columns).zip(&column_biases).map(|((attribute, column), &bias)| {
                ConditionCodeLengths::new(attribute, column.distinct_count(), columns.len(), bias)
            });
        Self { condition_bits: condition_bits.collect(), column_biases, objective: Box::new(objective) }
    }

    /// The bits that encode `definition`.
    pub fn compute_model_bits(&self, definition: &Definition, schema: &Schema) -> Result<f64> {
        let mut bits = compute_structure_bits(definition.rules.iter().filter(|rule| rule.size() > 0).count());
        for condition in definition.conditions() {
            bits += self.condition_bits[schema.find_column(&condition.column)?].compute_bits(&condition.test);
        }
        Ok(bits)
    }

    /// The label bits of `error_count` errors, for a miss cost of 1, where their class does not matter.
    pub fn compute_error_bits(&self, error_count: f64) -> f64 {
        self.objective.compute_label_bits(build_error_partition(error_count))
    }

    /// The same under [`Objective::compute_search_bits`].
    pub fn compute_search_error_bits(&self, error_count: f64) -> f64 {
        self.objective.compute_search_bits(build_error_partition(error_count))
    }
}

fn build_error_partition(false_negatives: f64) -> LabelPartition<'static> {
    LabelPartition { covered: &[], uncovered: WeightedLabelStats::new(false_negatives, 0.0) }
}

/// The bits of the separators of `rule_count` rules, less log2(`rule_count`!), as rule order has no meaning.
pub(super) fn compute_structure_bits(rule_count: usize) -> f64 {
    let permutation_count = (1..=rule_count.min(MAX_ORDER_SAVING_RULES)).product::<usize>() as f64;
    let further_saving =
        f64::from(MAX_ORDER_SAVING_RULES.ilog2()) * rule_count.saturating_sub(MAX_ORDER_SAVING_RULES) as f64;
    RULE_SEPARATOR_BITS * rule_count as f64 - permutation_count.log2() - further_saving
}

pub(super) fn check_miss_cost(miss_cost: f64) -> Result<()> {
    if (1e-6..=1e6).contains(&miss_cost) {
        return Ok(());
    }
    Err(Error::input(format!("the miss cost cannot be {miss_cost}"))
        .hint("give a number from 0.000001 to 1000000; with 5, a false negative costs as much as five false positives"))
}

/// The confusion matrix of a definition on a table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct ConfusionCounts {
    /// Positive examples that it covers.
    pub true_positives: usize,
    /// Negative examples that it covers.
    pub false_positives: usize,
    /// Positive examples that it excludes.
    pub false_negatives: usize,
    /// Negative examples that it excludes.
    pub true_negatives: usize,
}

/// The description length in bits that [`learn`](super::learn) minimises, for a `definition` with these `counts`.
///
/// `examples` determines the code length of each condition. It may be a sample of the table on which
/// `counts` was taken. Lengths are comparable only if they use the same `examples` and `miss_cost`.
///
/// ```
/// use ruleout::learn::{ConfusionCounts, compute_description_length};
/// use ruleout::logic::Definition;
/// use ruleout::table::Examples;
///
/// let sample = Examples::from_csv("plan,eligible\ngold,yes\ngold,yes\nbasic,no\nbasic,no\n")?;
/// let counts = ConfusionCounts { false_negatives: 500, true_negatives: 500, ..Default::default() };
/// let constant_bits = compute_description_length(&Definition::default(), &sample, counts, 1.0)?;
/// assert_eq!(constant_bits.floor(), 1000.0);
///
/// let definition = Definition::parse("plan = gold", sample.schema())?;
/// let counts = ConfusionCounts { true_positives: 500, true_negatives: 500, ..Default::default() };
/// assert_eq!(compute_description_length(&definition, &sample, counts, 1.0)?.round(), 3.0);
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn compute_description_length(
    definition: &Definition,
    examples: &Examples,
    counts: ConfusionCounts,
    miss_cost: f64,
) -> Result<f64> {
    check_miss_cost(miss_cost)?;
    let examples = &*examples.with_expressions([definition])?;
    let covered = LabelStats::new(counts.true_positives, counts.false_positives).to_weighted();
    let uncovered = LabelStats::new(counts.false_negatives, counts.true_negatives).to_weighted();
    let code = TwoPartCode::with_objective(examples, ErrorCode::new(covered + uncovered, miss_cost));
    let label_bits = code.objective.compute_label_bits(LabelPartition { covered: &[covered], uncovered });
    Ok(code.compute_model_bits(definition, examples.schema())? + label_bits)
}
