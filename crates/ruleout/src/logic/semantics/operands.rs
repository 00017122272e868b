//! Constraints between inline expressions and their operands.
//!
//! They are a relaxation: every possible row satisfies them, so an unsatisfiable query is a proof, but a
//! solution need not be a row. `witness` searches for one.

use std::cmp::Ordering;

use super::encoding::FiniteDomainEncoding;
use crate::Result;
use crate::logic::{
    Constraint, Expression, IntervalSet, Predicate, Row, Scale, Schema, TextOperator, Value, fold_text,
};

/// The maximum number of combinations of operand values for which one expression gets a constraint.
const MAX_OPERAND_COMBINATIONS: usize = 4096;
/// The values of an auxiliary ordering variable.
const ORDERINGS: [Ordering; 3] = [Ordering::Less, Ordering::Equal, Ordering::Greater];

impl FiniteDomainEncoding<'_> {
    /// Encodes what is known of `expression`, the column `variable`, from its operands.
    pub(super) fn encode_operands(
        &mut self,
        variable: usize,
        expression: &Expression,
        schema: &Schema,
    ) -> Result<()> {
        let mut operands =
            Vec::from_iter(expression.list_operands().iter().map(|name| self.find_variable(name)));
        let (missing, known) =
            (self.select(variable, Predicate::Missing)?, self.select(variable, Predicate::Known)?);
        let mut all_known = vec![missing];
        for &operand in &operands {
            self.forbid([known.clone(), self.select(operand, Predicate::Missing)?]);
            all_known.push(self.select(operand, Predicate::Known)?);
        }
        self.forbid(all_known);
        match expression {
            Expression::Comparison { operator, factor, .. } => {
                let (yes, no) = (self.select_truth(variable, true)?, self.select_truth(variable, false)?);
                let excluded = ORDERINGS
                    .map(|ordering| if operator.accepts(ordering) { no.clone() } else { yes.clone() });
                self.encode_ordering([operands[0], operands[1]], *factor, excluded);
            }
            Expression::Difference { .. } => {
                let zero = || Value::Number(0.0);
                let [less, equal, greater] =
                    [Predicate::AtLeast(zero()), Predicate::NotEqual(zero()), Predicate::AtMost(zero())]
                        .map(|predicate| self.select(variable, predicate));
                self.encode_ordering([operands[0], operands[1]], None, [less?, equal?, greater?]);
            }
            Expression::Text { .. } => self.encode_pattern_implications(variable)?,
            _ => {}
        }
        operands.dedup();
        self.encode_exact_values(variable, &operands, schema)
    }

    /// Links an expression to the variable for the ordering of `left` and `factor * right`, which all
    /// expressions on that pair share. `excluded` has the expression's impossible values for each ordering.
    fn encode_ordering(
        &mut self,
        [left, right]: [usize; 2],
        factor: Option<f64>,
        mut excluded: [Constraint; 3],
    ) {
        let is_swapped = factor.is_none() && right < left;
        if is_swapped {
            excluded.reverse();
        }
        let pair = if is_swapped { [right, left] } else { [left, right] };
        let key = (pair, factor.map(f64::to_bits));
        let ordering = self.ordering_variables.get(&key).copied().unwrap_or_else(|| {
            let ordering = self.add_variable(ORDERINGS.len());
            self.ordering_variables.insert(key, ordering);
            if factor.is_none() {
                self.encode_bounds(pair, ordering, Ordering::Less);
                self.encode_bounds([pair[1], pair[0]], ordering, Ordering::Greater);
            }
            ordering
        });
        for (index, constraint) in (0..).zip(excluded) {
            self.forbid([constraint, (ordering, IntervalSet::singleton(index))]);
        }
    }

    /// Encodes `high >= c and low <= d ⇒ high >= low` for numeric constants `c >= d`. `violation` is the value of
    /// the variable `ordering` for `high < low`.
    fn encode_bounds(&mut self, [high, low]: [usize; 2], ordering: usize, violation: Ordering) {
        let select_ordering = |value: Ordering| (ordering, IntervalSet::singleton((value as i64 + 1) as u64));
        let list_numbers = |variable: usize| {
            let domain = &self.domains[variable];
            let exact_values = domain.list_exact_values().filter(|_| domain.attribute.scale == Scale::Number);
            Vec::from_iter(
                exact_values.filter_map(|(index, value)| Some((index, value.text().parse::<f64>().ok()?))),
            )
        };
        let (high_constants, low_constants) = (list_numbers(high), list_numbers(low));
        let end = self.domains[high].count_values();
        for (start, constant) in high_constants {
            let position = low_constants.partition_point(|(_, other)| *other <= constant);
            let Some(&(last, other)) = low_constants[..position].last() else { continue };
            let mut forbid = |start, low_end, value| {
                let (above, below) =
                    (IntervalSet::from_range(start..end), IntervalSet::from_range(0..low_end));
                self.forbid([(high, above), (low, below), select_ordering(value)]);
            };
            forbid(start, last + 1, violation);
            forbid(start + u64::from(other == constant), last + 1, Ordering::Equal);
            forbid(start, last, Ordering::Equal);
        }
    }

    /// Encodes the implications and exclusions between the text match `variable` and the others on its column.
    fn encode_pattern_implications(&mut self, variable: usize) -> Result<()> {
        let get_match = |variable: usize| match &self.domains[variable].attribute.defined_as {
            Some(Expression::Text { column, operator, pattern }) => {
                Some((column, *operator, fold_text(pattern)))
            }
            _ => None,
        };
        let Some((column, operator, pattern)) = get_match(variable) else { return Ok(()) };
        let others =
            Vec::from_iter((0..self.domains.len()).filter_map(|other| Some((other, get_match(other)?))));
        for (other, (_, other_operator, other_pattern)) in
            others.into_iter().filter(|(_, found)| found.0 == column)
        {
            let is_same_operator = operator == other_operator;
            let impossible_truth = if other_operator.matches(&pattern, &other_pattern) {
                (is_same_operator || other_operator == TextOperator::Contains).then_some(false)
            } else {
                let is_anchored = is_same_operator && operator != TextOperator::Contains;
                (is_anchored && !operator.matches(&other_pattern, &pattern)).then_some(true)
            };
            if let Some(truth) = impossible_truth {
                self.forbid([self.select_truth(variable, true)?, self.select_truth(other, truth)?]);
            }
        }
        Ok(())
    }

    /// Evaluates the column `variable` on each combination of single values of `operands`.
    fn encode_exact_values(&mut self, variable: usize, operands: &[usize], schema: &Schema) -> Result<()> {
        let mut combinations = vec![(Vec::new(), Row::new())];
        for &operand in operands {
            let domain = &self.domains[operand];
            // A date without a time stands for many instants.
            if domain.attribute.is_derived() || matches!(domain.attribute.scale, Scale::Date { .. }) {
                return Ok(());
            }
            let extended = combinations.iter().flat_map(|(constraints, row)| {
                domain.list_exact_values().map(move |(index, value)| {
                    let (mut constraints, mut row): (Vec<Constraint>, Row) =
                        (Vec::clone(constraints), row.clone());
                    constraints.push((operand, IntervalSet::singleton(index)));
                    row.insert(domain.attribute.name.clone(), Some(value.clone()));
                    (constraints, row)
                })
            });
            combinations = extended.take(MAX_OPERAND_COMBINATIONS).collect();
        }
        for (mut constraints, row) in combinations {
            let domain = &self.domains[variable];
            let Some(value) = domain.attribute.evaluate(schema, &row)? else { continue };
            constraints.push((
                variable,
                domain.get_all_indices().difference(&domain.find_possible_indices(&value)?),
            ));
            self.forbid(constraints);
        }
        Ok(())
    }
}
