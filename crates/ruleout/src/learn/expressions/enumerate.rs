//! Whole families of expressions, for the methods that need a fixed hypothesis space.

use std::borrow::Cow;

use super::calendar::list_calendar_parts;
use super::compare::{build_comparison, build_difference, have_common_domain};
use super::sample::Sample;
use super::text::{TextSource, count_patterns, list_text_entries};
use super::{Residuals, screen_expressions};
use crate::bits::BitSet;
use crate::logic::{ComparisonOperator, Expression, OperatorSet, Scale};
use crate::search::Budget;
use crate::table::Examples;
use crate::{Error, Flag, Result, message};

/// The most expressions that are added.
const MAX_EXPRESSION_COUNT: usize = 5_000;
/// The most cells of all their columns.
const MAX_EXPRESSION_CELLS: usize = 200_000_000;

/// `examples` with a column for each expression of the kinds that `kinds` names:
///
/// - `compare`: `=`, `<`, `>` and the difference, for each pair of columns with a common domain
/// - `calendar`: each recurring part of each date column
/// - `text`: each prefix, suffix and word that two values share
///
/// Multiples of a column and counts are too many to list, so only those that pass screening are added.
pub(crate) fn add_named_kinds<'a>(
    examples: &'a Examples,
    kinds: Option<OperatorSet>,
    budget: &Budget,
) -> Result<Cow<'a, Examples>> {
    // Rows that continue a saved space have its expressions already.
    let is_extended = examples.schema().columns.iter().any(|column| column.get_inline_expression().is_some());
    let Some(kinds) = kinds.filter(|kinds| kinds.has_expressions() && !is_extended) else {
        return Ok(Cow::Borrowed(examples));
    };
    let all_rows = Residuals::from_gradients((0..examples.row_count()).map(|row| (row, 0.0, 1.0)));
    let (table, sample) = (examples.table(), Sample::new(examples, &all_rows));
    let max_count = MAX_EXPRESSION_COUNT.min(MAX_EXPRESSION_CELLS / examples.row_count().max(1));
    let mut expressions = Vec::new();
    let mut add_expression = |expression: Expression| {
        if !expressions.contains(&expression) {
            expressions.push(expression);
        }
        if expressions.len() <= max_count {
            return Ok(());
        }
        Err(Error::limit(format!(
            "the table has more than the limit of {max_count} expressions of these kinds"
        ))
        .hint(message![
            "name fewer kinds in ",
            Flag::new("conditions"),
            ", or leave out columns with ",
            Flag::new("ignore")
        ]))
    };
    let columns = sample.list_columns(|_, column| kinds.compare && column.distinct_count() > 0);
    for (index, &left) in columns.iter().enumerate().take_while(|_| budget.spend(0).is_ok()) {
        for pair in columns[index + 1..]
            .iter()
            .map(|&right| [left, right])
            .filter(|&pair| have_common_domain(table, pair))
        {
            for operator in [ComparisonOperator::Equal, ComparisonOperator::Above, ComparisonOperator::Below]
            {
                let expression = build_comparison(table, pair, operator, None);
                if expression.check_types(table.schema()).is_ok() {
                    add_expression(expression)?;
                }
            }
            if sample.get_attribute(left).has_arithmetic() {
                let [left, right] = pair.map(|column| sample.get_numbers(column));
                add_expression(build_difference(
                    table,
                    pair,
                    left.iter().zip(right).map(|(left, right)| left - right).collect(),
                ))?;
            }
        }
    }
    for attribute in table.schema().columns.iter().filter(|_| kinds.calendar) {
        for &part in list_calendar_parts(attribute) {
            add_expression(Expression::Calendar { part, column: attribute.name.clone() })?;
        }
    }
    let features = sample.list_columns(|attribute, _| attribute.scale == Scale::Text);
    for source in features.into_iter().map(TextSource::Feature).filter(|_| kinds.text) {
        let entries = list_text_entries(&sample, source);
        for (&(operator, _), stats) in
            count_patterns(&entries, source).iter().filter(|(_, stats)| stats.text_count > 1)
        {
            add_expression(Expression::Text {
                column: source.get_name(examples).to_owned(),
                operator,
                pattern: stats.spelling.to_owned(),
            })?;
        }
    }
    let residuals = Residuals::from_class(examples, &BitSet::full(examples.row_count()), 1);
    for candidate in screen_expressions(examples, &residuals, kinds, budget)?.candidates {
        // A left-out column would also give these methods a condition for each single row.
        if candidate.expression.check_types(table.schema()).is_ok() {
            add_expression(candidate.expression)?;
        }
    }
    examples.with_derived_columns(expressions)
}
