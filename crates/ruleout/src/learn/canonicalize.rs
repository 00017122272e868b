//! The canonical form of a definition: rule order, condition order and the simplest equivalent predicates.

use super::problem::LearningProblem;
use super::thresholds::ThresholdGap;
use crate::Result;
use crate::logic::{Condition, Definition, OperatorSet, Predicate, Rule};
use crate::table::{Column, Levels, Table};

/// Up to this many consecutive integers are treated as category codes, as on a five-point scale.
const MAX_CATEGORY_CODE_COUNT: usize = 5;

/// Whether a numeric column appears to encode categories, such as 0 and 1, or 1, 2 and 3.
fn is_integer_coded_category(column: &Column) -> bool {
    let Levels::Numbers(numbers) = &column.levels else { return false };
    numbers.len() <= MAX_CATEGORY_CODE_COUNT
        && numbers.array_windows().all(|&[lower, upper]| lower.fract() == 0.0 && upper == lower + 1.0)
}

/// `definition` with canonical rules in descending order of coverage. Its size and coverage are unchanged.
pub(super) fn canonicalize_definition(
    problem: &LearningProblem,
    definition: &Definition,
) -> Result<Definition> {
    let mut rules = Vec::new();
    for rule in &definition.rules {
        rules.push((
            problem.examples.sum_weights(&problem.coverage.evaluate_rule(rule)?),
            canonicalize_rule(problem, rule)?,
        ));
    }
    rules.sort_by(|(a, _), (b, _)| b.total_cmp(a));
    Ok(rules.into_iter().map(|(_, rule)| rule).collect())
}

/// Sorts the conditions by column, simplifies each, and merges the `!=` conditions of one column into a set.
pub(super) fn canonicalize_rule(problem: &LearningProblem, rule: &Rule) -> Result<Rule> {
    let mut conditions = Vec::new();
    for condition in &rule.conditions {
        let simplified = condition.with_predicate(simplify_predicate(
            condition,
            problem.examples.table(),
            problem.operators(),
        )?);
        conditions.push((problem.examples.schema().find_column(&condition.column)?, simplified));
    }
    let is_exclusion =
        |condition: &Condition| matches!(condition.test, Predicate::NotEqual(_) | Predicate::NotIn(_));
    conditions.sort_by_key(|(column, condition)| {
        (*column, is_exclusion(condition), !condition.test.is_lower_bound())
    });
    conditions.dedup_by(|(column, later), (kept_column, kept)| {
        let can_merge =
            problem.operators().one_of && column == kept_column && is_exclusion(later) && is_exclusion(kept);
        if can_merge {
            kept.test = Predicate::NotIn([kept.test.values(), later.test.values()].concat());
        }
        can_merge
    });
    Ok(conditions.into_iter().map(|(_, condition)| condition).collect())
}

/// Rounds a threshold, or replaces it with `=` if it covers a single category code.
pub(crate) fn simplify_predicate(
    condition: &Condition,
    table: &Table,
    operators: OperatorSet,
) -> Result<Predicate> {
    let predicate = &condition.test;
    let Some(gap) = ThresholdGap::from_condition(condition, table)? else {
        return Ok(predicate.clone());
    };
    let (innermost_code, outermost_code) = if predicate.is_upper_bound() {
        (gap.low_code, 1)
    } else {
        (gap.high_code, gap.column.distinct_count() as u32)
    };
    if innermost_code == outermost_code && operators.equal && is_integer_coded_category(gap.column) {
        return Ok(Predicate::Equal(gap.column.value(innermost_code)));
    }
    Ok(gap.round_predicate(predicate))
}
