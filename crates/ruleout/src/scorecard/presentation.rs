//! The form in which terms are printed: their direction, round thresholds and order.

use super::candidates::CodedCondition;
use super::model::Term;
use super::search::CodedRule;
use crate::Result;
use crate::bits::BitSet;
use crate::learn::simplify_predicate;
use crate::logic::{OperatorSet, Rule};
use crate::search::literal::{CodePredicate, build_condition};
use crate::table::Examples;

/// Converts `rules` to conditions on values.
///
/// A single condition and its negation differ only in the intercept. The one that covers fewer rows is chosen,
/// unless `min_rows` forbids it, so that the intercept describes a typical row.
pub(super) fn build_rules(
    rules: &[CodedRule],
    examples: &Examples,
    operators: OperatorSet,
    min_row_weight: f64,
) -> Result<Vec<Rule>> {
    let (table, all_rows) = (examples.table(), BitSet::full(examples.row_count()));
    let weigh_rows = |condition: &CodedCondition| {
        let mut rows = all_rows.clone();
        condition.filter_rows(table, &mut rows);
        (rows.count(), examples.sum_weights(&rows))
    };
    let orient_condition = |condition: &CodedCondition| {
        let negation =
            condition.negate(table, operators.for_attribute(&table.schema().columns[condition.column]))?;
        let ((row_count, weight), (negated_count, negated_weight)) =
            (weigh_rows(condition), weigh_rows(&negation));
        let is_complement = row_count + negated_count == examples.row_count();
        let is_plainer = match condition.predicates[0] {
            CodePredicate::NotEqual(_) => true,
            CodePredicate::Equal(_) if matches!(negation.predicates[0], CodePredicate::NotEqual(_)) => false,
            _ => negated_weight < weight,
        };
        (is_complement && is_plainer && negated_weight >= min_row_weight).then_some(negation)
    };
    let build_rule = |rule: &CodedRule| {
        let oriented =
            if let [only] = &rule[..] { orient_condition(only).map(|negation| vec![negation]) } else { None };
        let convert = |coded: &CodedCondition| {
            let mut condition = build_condition(&coded.list_literals(), table, operators);
            condition.test = simplify_predicate(&condition, table, operators)?;
            Ok(condition)
        };
        oriented.as_ref().unwrap_or(rule).iter().map(convert).collect::<Result<Rule>>()
    };
    rules.iter().map(build_rule).collect()
}

impl Term {
    /// The column that all its conditions test, if there is one. Such terms are printed together, as steps.
    pub fn find_single_column(&self) -> Option<&str> {
        let column = &self.conditions.conditions.first()?.column;
        self.conditions.conditions.iter().all(|condition| condition.column == *column).then_some(column)
    }
}

/// Sorts `terms` by the variance that they give the score. The steps of one column stay together, in the order
/// of their thresholds.
pub(super) fn sort_terms(terms: &mut [Term], examples: &Examples) {
    let total_weight = examples.sum_weights(&BitSet::full(examples.row_count()));
    let compute_deviation =
        |term: &Term| term.weight.abs() * (term.rows * (total_weight - term.rows)).max(0.0).sqrt();
    let unsorted = terms.to_vec();
    let compute_group_strength = |term: &Term| match term.find_single_column() {
        None => compute_deviation(term),
        column => {
            unsorted.iter().filter(|other| other.find_single_column() == column).map(compute_deviation).sum()
        }
    };
    // Upper bounds cover more rows as their threshold rises, and lower bounds fewer.
    let compute_step_key = |term: &Term| match &term.conditions.conditions[0].test {
        predicate if predicate.is_upper_bound() => (0, term.rows),
        predicate if predicate.is_lower_bound() => (1, -term.rows),
        _ => (2, -compute_deviation(term)),
    };
    terms.sort_by(|left, right| {
        let (left_key, right_key) = (compute_step_key(left), compute_step_key(right));
        (compute_group_strength(right).total_cmp(&compute_group_strength(left)))
            .then_with(|| left.find_single_column().cmp(&right.find_single_column()))
            .then(left_key.0.cmp(&right_key.0))
            .then(left_key.1.total_cmp(&right_key.1))
    });
}
