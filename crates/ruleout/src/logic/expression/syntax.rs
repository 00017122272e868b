//! The text of expressions, in any notation.

use std::fmt;

use super::Expression;
use crate::logic::display::Backticked;
use crate::logic::{Condition, Definition, Notation, Predicate, QuotedName, Scale, Value, parse_boolean};

/// The formatters for the parts of an expression.
pub(crate) struct ExpressionSyntax<'a> {
    /// Maps the Unicode form of a symbol or keyword, including its surrounding spaces, to the output form.
    pub format_symbol: fn(&'static str) -> &'static str,
    pub format_column: &'a dyn Fn(&str) -> String,
    pub format_function: fn(&str) -> String,
    pub format_value: fn(&Value) -> String,
    pub format_pattern: fn(&Value) -> String,
    pub format_formula: &'a dyn Fn(&Definition) -> String,
}

impl ExpressionSyntax<'_> {
    /// The plain syntax. With `has_backticks`, every column is in backticks.
    pub fn plain(has_backticks: bool) -> Self {
        Self {
            format_symbol: |symbol| match symbol {
                " ≠ " => " != ",
                " ≤ " => " <= ",
                " ≥ " => " >= ",
                unchanged => unchanged,
            },
            format_column: match has_backticks {
                true => &|name| Backticked(name).to_string(),
                false => &|name| QuotedName(name).to_string(),
            },
            format_function: str::to_owned,
            format_value: Value::to_string,
            format_pattern: Value::to_quoted_string,
            format_formula: &|formula| Notation::Plain.apply(|| formula.to_string()),
        }
    }

    /// The text of `expression` or, if it is Boolean and `is_negated`, of its complement.
    pub fn format_expression(&self, expression: &Expression, is_negated: bool) -> String {
        let Self { format_symbol, format_column, format_function, format_value, .. } = self;
        match expression {
            Expression::Comparison { left, operator, factor, right } => {
                let operator = if is_negated { operator.negate() } else { *operator };
                let factor = factor.map(|factor| format_value(&factor.into()) + format_symbol(" * "));
                let symbol = format_symbol(operator.get_symbol());
                format_column(left) + symbol + &factor.unwrap_or_default() + &format_column(right)
            }
            Expression::Difference { left, right, .. } => {
                format_column(left) + format_symbol(" - ") + &format_column(right)
            }
            Expression::Calendar { part, column } => {
                format!("{}({})", format_function(part.get_name()), format_column(column))
            }
            Expression::Text { column, operator, pattern } => {
                let symbol = format_symbol(operator.get_symbol(is_negated));
                format_column(column) + symbol + &(self.format_pattern)(&pattern.as_str().into())
            }
            Expression::Count(formulas) => {
                let arguments = Vec::from_iter(formulas.iter().map(self.format_formula));
                format!("{}({})", format_function("count"), arguments.join(", "))
            }
            Expression::Formula(formula) => (self.format_formula)(formula),
        }
    }

    /// The text of `condition`, which is on `expression`. `predicate_text` starts with a space.
    pub fn format_condition(
        &self,
        condition: &Condition,
        expression: &Expression,
        predicate_text: &str,
    ) -> String {
        let subject = self.format_expression(expression, false);
        match (expression.is_boolean(), condition.get_polarity()) {
            (true, Some(is_true)) => self.format_expression(expression, !is_true),
            (true, None) => format!("({subject}){predicate_text}"),
            (false, _) => subject + predicate_text + &self.format_unit(expression, condition.test.values()),
        }
    }

    /// The unit that follows `values` in a condition on `expression`, with a leading space, or an empty string.
    pub fn format_unit(&self, expression: &Expression, values: &[Value]) -> String {
        match expression {
            Expression::Difference { unit: Some(unit), .. } if !values.is_empty() => {
                let keyword = unit.get_keywords()[usize::from(values != [Value::Number(1.0)])];
                (self.format_symbol)(" ").to_owned() + &(self.format_function)(keyword)
            }
            _ => String::new(),
        }
    }
}

impl Condition {
    /// For a condition on a yes/no expression, the one truth value that satisfies it, if there is one.
    pub fn get_polarity(&self) -> Option<bool> {
        let [value] = self.test.values() else { return None };
        match self.test {
            Predicate::Equal(_) | Predicate::In(_) => parse_boolean(&value.text()),
            Predicate::NotEqual(_) | Predicate::NotIn(_) => parse_boolean(&value.text()).map(|truth| !truth),
            _ => None,
        }
    }
}

impl Expression {
    /// Whether its values are yes and no.
    pub fn is_boolean(&self) -> bool {
        matches!(self.get_scale(), Scale::YesNo { .. })
    }
}

/// The text, with the unit if it has one. The alternate form puts every column in backticks.
impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .write_str(&ExpressionSyntax::plain(formatter.alternate()).format_expression(self, false))?;
        match self {
            Self::Difference { unit: Some(unit), .. } => write!(formatter, " in {}", unit.get_keywords()[1]),
            _ => Ok(()),
        }
    }
}
