//! Lowering of conditions on derived columns.

use super::{Input, Lowerer};
use crate::Result;
use crate::export::lowered::{Constant, Formula, Term, TermType, Test};
use crate::logic::value_set::ValueSet;
use crate::logic::{
    Attribute, ComparisonOperator, Expression, OperandType, Predicate, TextOperator, Value, fold_text,
};

impl Lowerer<'_, '_> {
    /// The formula that `expression`, which defines the column `attribute`, satisfies `predicate`.
    pub(super) fn lower_expression(
        &mut self,
        expression: &Expression,
        attribute: &Attribute,
        predicate: &Predicate,
    ) -> Result<Formula> {
        let schema = self.schema;
        let lower_operand = |name| schema.find_column(name).map(|column| Box::new(Term::Column(column)));
        let term = match expression {
            Expression::Difference { left, right, .. } => {
                Term::Difference(lower_operand(left)?, lower_operand(right)?)
            }
            Expression::Calendar { part, column } => Term::Calendar(*part, lower_operand(column)?),
            Expression::Count(formulas) => Term::Count(
                formulas.iter().map(|formula| self.lower_definition(formula)).collect::<Result<_>>()?,
            ),
            Expression::Formula(_) => {
                let column = schema.find_column(&attribute.name)?;
                let definition = schema.columns[column].defined_as.as_ref().and_then(Expression::as_formula);
                self.pending_terms.extend(definition.map(|definition| (column, definition)));
                return self.lower_boolean(expression, attribute, predicate, |_, is_true| {
                    Ok(if is_true { Formula::Defined(column) } else { Formula::Defined(column).negate() })
                });
            }
            Expression::Comparison { left, operator, factor, right } => {
                let operands = [schema.attribute(left)?, schema.attribute(right)?];
                return self.lower_boolean(expression, attribute, predicate, |lowerer, is_true| {
                    lowerer.lower_comparison(
                        operands,
                        if is_true { *operator } else { operator.negate() },
                        *factor,
                    )
                });
            }
            Expression::Text { column, operator, pattern } => {
                let operand = schema.attribute(column)?;
                return self.lower_boolean(expression, attribute, predicate, |lowerer, is_true| {
                    lowerer.lower_match(operand, *operator, pattern, is_true)
                });
            }
        };
        self.lower_predicate(term, attribute, predicate)
    }

    /// As [`Self::lower_expression`], given the formula that a Boolean `expression` has a truth value.
    fn lower_boolean(
        &mut self,
        expression: &Expression,
        attribute: &Attribute,
        predicate: &Predicate,
        lower_truth_value: impl Fn(&mut Self, bool) -> Result<Formula>,
    ) -> Result<Formula> {
        let value_set = ValueSet::from_predicate(predicate, attribute)?;
        let accepts = |truth_value| -> Result<bool> {
            Ok(value_set.contains(Some(&attribute.parse_key(attribute.format_boolean(truth_value)?)?)))
        };
        let schema = self.schema;
        let mut test_operands = |predicate| -> Result<Vec<Formula>> {
            let operands = expression.list_operands().into_iter();
            operands.map(|name| self.lower_condition(schema.attribute(name)?, predicate)).collect()
        };
        match (accepts(true)?, accepts(false)?) {
            _ if value_set.contains(None) => Ok(Formula::any(test_operands(&Predicate::Missing)?)),
            (true, true) => Ok(Formula::all(test_operands(&Predicate::Known)?)),
            (false, false) => Ok(Formula::FALSE),
            (is_true, _) => lower_truth_value(self, is_true),
        }
    }

    fn lower_match(
        &mut self,
        operand: &Attribute,
        operator: TextOperator,
        pattern: &str,
        is_true: bool,
    ) -> Result<Formula> {
        let pattern = fold_text(pattern);
        let matches = if operand.is_derived() {
            let mut values = list_boolean_values(operand)?.to_vec();
            values.retain(|value| operator.matches(&fold_text(&value.text()), &pattern));
            self.lower_condition(operand, &Predicate::In(values))?
        } else {
            self.build_test(self.build_lowercase_term(operand)?, Test::Match(operator, pattern))
        };
        if is_true {
            return Ok(matches);
        }
        Ok(Formula::all([self.lower_condition(operand, &Predicate::Known)?, matches.negate()]))
    }

    fn lower_comparison(
        &mut self,
        [left, right]: [&Attribute; 2],
        operator: ComparisonOperator,
        factor: Option<f64>,
    ) -> Result<Formula> {
        let operand_type = OperandType::infer(left, right)?;
        let build_column = |operand: &Attribute| self.schema.find_column(&operand.name).map(Term::Column);
        let (left_column, right_column) = (build_column(left)?, build_column(right)?);
        let mut lower_pair = |left_predicate, right_predicate| -> Result<Formula> {
            Ok(Formula::all([
                self.lower_condition(left, &left_predicate)?,
                self.lower_condition(right, &right_predicate)?,
            ]))
        };
        match operand_type {
            OperandType::Ordered if TermType::from_scale(&left.scale) != TermType::Text => {
                let right_term = match factor {
                    Some(factor) => Term::Product(factor, Box::new(right_column)),
                    None => right_column,
                };
                Ok(self.build_test(left_column, Test::Compare(operator, right_term)))
            }
            OperandType::Ordered => {
                let lower_case = |value: &Value| -> Result<Formula> {
                    Ok(Formula::all([
                        self.lower_predicate(
                            left_column.clone(),
                            left,
                            &operator.to_predicate(value.clone()),
                        )?,
                        self.lower_predicate(right_column.clone(), right, &Predicate::Equal(value.clone()))?,
                    ]))
                };
                let cases = self.get_declared_order(right)?.iter().map(lower_case);
                Ok(Formula::any(cases.collect::<Result<Vec<_>>>()?))
            }
            _ if operator == ComparisonOperator::NotEqual
                && (operand_type == OperandType::Boolean || left.is_derived() || right.is_derived()) =>
            {
                let are_known = lower_pair(Predicate::Known, Predicate::Known)?;
                let are_equal = self.lower_comparison([left, right], ComparisonOperator::Equal, None)?;
                Ok(Formula::all([are_known, are_equal.negate()]))
            }
            OperandType::Boolean => {
                let (left_values, right_values) = (list_boolean_values(left)?, list_boolean_values(right)?);
                let mut cases = Vec::new();
                for (left_value, right_value) in left_values.iter().zip(right_values) {
                    cases.push(lower_pair(
                        Predicate::Equal(left_value.clone()),
                        Predicate::Equal(right_value),
                    )?);
                }
                if !left.is_derived() && !right.is_derived() {
                    // Values that are neither yes nor no compare as text.
                    let is_other = self.lower_condition(left, &Predicate::NotIn(left_values.to_vec()))?;
                    cases.push(Formula::all([
                        is_other,
                        self.build_text_comparison([left, right], operator, false)?,
                    ]));
                }
                Ok(Formula::any(cases))
            }
            OperandType::Text { .. } if left.is_derived() || right.is_derived() => {
                let values = list_boolean_values(if left.is_derived() { left } else { right })?;
                let cases =
                    values.map(|value| lower_pair(Predicate::Equal(value.clone()), Predicate::Equal(value)));
                Ok(Formula::any(cases.into_iter().collect::<Result<Vec<_>>>()?))
            }
            OperandType::Text { has_letter_case: true } if !left.case_sensitive => {
                let build_length_test = |length_operator| {
                    let length = Term::Length(Box::new(left_column.clone()));
                    Formula::Test(
                        length,
                        Test::Compare(length_operator, Term::Constant(Constant::Number(1.0))),
                    )
                };
                let compare = |is_case_sensitive| {
                    self.build_text_comparison([left, right], operator, is_case_sensitive)
                };
                Ok(Formula::any([
                    Formula::all([build_length_test(ComparisonOperator::Equal), compare(true)?]),
                    Formula::all([build_length_test(ComparisonOperator::Above), compare(false)?]),
                ]))
            }
            OperandType::Text { has_letter_case: is_case_sensitive } => {
                self.build_text_comparison([left, right], operator, is_case_sensitive)
            }
        }
    }

    fn build_text_comparison(
        &self,
        [left, right]: [&Attribute; 2],
        operator: ComparisonOperator,
        is_case_sensitive: bool,
    ) -> Result<Formula> {
        let build_term = |operand: &Attribute| match is_case_sensitive {
            true => self.schema.find_column(&operand.name).map(Term::Column),
            false => self.build_lowercase_term(operand),
        };
        Ok(self.build_test(build_term(left)?, Test::Compare(operator, build_term(right)?)))
    }

    /// The text of `operand` in lower case, which facts already are unless the column is case-sensitive.
    fn build_lowercase_term(&self, operand: &Attribute) -> Result<Term> {
        let column = self.schema.find_column(&operand.name)?;
        let is_lowercase = self.input == Input::Facts && !operand.letter_case && !operand.case_sensitive;
        Ok(if is_lowercase { Term::Column(column) } else { Term::LowercaseColumn(column) })
    }
}

/// The spellings of yes and no in a Boolean column.
fn list_boolean_values(attribute: &Attribute) -> Result<[Value; 2]> {
    Ok([attribute.format_boolean(true)?.into(), attribute.format_boolean(false)?.into()])
}
