//! Typed expressions that define derived columns.
//!
//! A derived column is materialised as an ordinary column, so no search needs to know its expression. A defined
//! term has a name and is in the schema. Any other expression is *inline*: the conditions on it carry it, its
//! column is named by its text, and [`Schema::with_expressions`] or `Table::with_expressions` adds that column.
//!
//! Each consumer matches on [`Expression`] exhaustively, so the compiler lists what a new variant must implement:
//! the methods in this file and in `syntax`, `Table::evaluate_expression`,
//! `FiniteDomainEncoding::encode_derived_column`, and `lower_expression` in `export`. Its syntax is parsed in
//! `formula/operand.rs`.

mod calendar;
mod comparison;
mod inline;
mod syntax;
mod text;

use serde::{Deserialize, Serialize};

use super::{Attribute, Definition, Row, Scale, Schema, TimeKind, Value};
use crate::{Error, Result};
pub use calendar::CalendarPart;
use calendar::WEEKDAYS;
pub use comparison::{ComparisonOperator, TimeUnit};
pub(crate) use comparison::{OperandType, subtract_keys};
pub(crate) use syntax::ExpressionSyntax;
pub use text::TextOperator;
pub(crate) use text::fold_text;

/// How a derived column is computed from earlier columns. If an operand is missing, so is the result.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", expecting = "invalid expression in defined_as")]
#[non_exhaustive]
pub enum Expression {
    /// Whether `left operator factor * right`. A yes/no value.
    Comparison {
        /// A column name.
        left: String,
        /// How the operands are compared.
        operator: ComparisonOperator,
        /// A finite multiplier of `right`, for numbers only.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        factor: Option<f64>,
        /// A column name.
        right: String,
    },
    /// `left - right`, a number.
    Difference {
        /// A column name.
        left: String,
        /// A column name.
        right: String,
        /// For dates, the unit of the result, which can be fractional.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unit: Option<TimeUnit>,
    },
    /// A part of a date, in UTC.
    Calendar {
        /// The part.
        part: CalendarPart,
        /// The name of a date column.
        column: String,
    },
    /// Whether the trimmed text of `column` matches `pattern`, ignoring letter case. A yes/no value.
    Text {
        /// The name of a text column.
        column: String,
        /// Where the pattern must occur.
        operator: TextOperator,
        /// A literal substring, with no wildcards.
        pattern: String,
    },
    /// The number of the formulas that hold. It is never missing.
    Count(Vec<Definition>),
    /// A Boolean formula in disjunctive normal form. Model format 1 stores it without a tag.
    #[serde(untagged)]
    Formula(Definition),
}

/// A family of expressions, as `--conditions` names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ExpressionKind {
    /// Comparisons and differences of two columns.
    Compare,
    /// Parts of dates.
    Calendar,
    /// Prefixes, suffixes and substrings.
    Text,
    /// Counts of conditions.
    Count,
}

impl Expression {
    /// The type of the derived column.
    pub fn get_scale(&self) -> Scale {
        match self {
            Self::Comparison { .. } | Self::Text { .. } | Self::Formula(_) => {
                Scale::YesNo { yes: "yes".into(), no: "no".into() }
            }
            Self::Calendar { part: CalendarPart::Weekday, .. } => Scale::Ranked,
            Self::Difference { .. } | Self::Calendar { .. } | Self::Count(_) => Scale::Number,
        }
    }

    /// Its family, or `None` for the formula of a defined term.
    pub fn get_kind(&self) -> Option<ExpressionKind> {
        match self {
            Self::Comparison { .. } | Self::Difference { .. } => Some(ExpressionKind::Compare),
            Self::Calendar { .. } => Some(ExpressionKind::Calendar),
            Self::Text { .. } => Some(ExpressionKind::Text),
            Self::Count(_) => Some(ExpressionKind::Count),
            Self::Formula(_) => None,
        }
    }

    /// Whether the result can be a missing value.
    pub fn is_nullable(&self) -> bool {
        match self {
            Self::Comparison { .. } | Self::Difference { .. } | Self::Calendar { .. } | Self::Text { .. } => {
                true
            }
            Self::Count(_) | Self::Formula(_) => false,
        }
    }

    /// The size of a condition on it.
    pub fn size(&self) -> usize {
        match self {
            Self::Count(formulas) => formulas.iter().map(Definition::size).sum::<usize>().max(1),
            _ => 1,
        }
    }

    /// The names of the columns that it reads directly, outside any formula.
    pub fn list_operands(&self) -> Vec<&str> {
        match self {
            Self::Comparison { left, right, .. } | Self::Difference { left, right, .. } => vec![left, right],
            Self::Calendar { column, .. } | Self::Text { column, .. } => vec![column],
            Self::Count(_) | Self::Formula(_) => Vec::new(),
        }
    }

    /// The formulas in it, which are over the same row.
    pub fn get_formulas(&self) -> &[Definition] {
        match self {
            Self::Comparison { .. } | Self::Difference { .. } | Self::Calendar { .. } | Self::Text { .. } => {
                &[]
            }
            Self::Count(formulas) => formulas,
            Self::Formula(formula) => std::slice::from_ref(formula),
        }
    }

    /// The names of the table's columns and defined terms that it reads, possibly with repeats.
    pub fn list_inputs(&self) -> Vec<&str> {
        let conditions = self.get_formulas().iter().flat_map(Definition::conditions);
        self.list_operands()
            .into_iter()
            .chain(conditions.flat_map(|condition| condition.list_inputs()))
            .collect()
    }

    /// The Boolean formula, if the expression is one.
    pub fn as_formula(&self) -> Option<&Definition> {
        match self {
            Self::Formula(formula) => Some(formula),
            _ => None,
        }
    }

    /// The minimum and maximum, inclusive, if its values are integers in a fixed range.
    fn get_integer_range(&self) -> Option<(i64, i64)> {
        match self {
            Self::Calendar { part, .. } => part.get_integer_range(),
            Self::Count(formulas) => Some((0, formulas.len() as i64)),
            _ => None,
        }
    }

    /// Fails if an operand is not in `schema`, or has the wrong type.
    pub(crate) fn check_types(&self, schema: &Schema) -> Result<()> {
        match self {
            Self::Comparison { left, operator, factor, right } => comparison::check_comparison(
                schema.attribute(left)?,
                *operator,
                *factor,
                schema.attribute(right)?,
            ),
            Self::Difference { left, right, unit } => {
                comparison::check_difference(schema.attribute(left)?, schema.attribute(right)?, *unit)
            }
            Self::Calendar { part, column } => part.check_operand(schema.attribute(column)?),
            Self::Text { column, operator, pattern } => {
                operator.check_operands(schema.attribute(column)?, pattern)
            }
            Self::Count(_) | Self::Formula(_) => Ok(()),
        }
    }

    /// The value in `row` of the derived column `attribute`. `None` is a missing value.
    pub(crate) fn evaluate(
        &self,
        attribute: &Attribute,
        schema: &Schema,
        row: &Row,
    ) -> Result<Option<Value>> {
        self.check_types(schema)?;
        let mut operands = Vec::new();
        for name in self.list_operands() {
            let operand = schema.attribute(name)?;
            let Some(value) = operand.evaluate(schema, row)? else { return Ok(None) };
            operands.push((operand, value));
        }
        let compute_key = |index: usize| operands[index].0.compute_key(&operands[index].1);
        let encode_boolean = |value: bool| attribute.format_boolean(value).map(Value::from);
        Ok(Some(match self {
            Self::Comparison { operator, factor, .. } => {
                let operand_type = OperandType::infer(operands[0].0, operands[1].0)?;
                let left = operand_type.compute_key(operands[0].0, &operands[0].1, None)?;
                let right = operand_type.compute_key(operands[1].0, &operands[1].1, *factor)?;
                encode_boolean(operator.accepts(left.cmp(&right)))?
            }
            Self::Difference { unit, .. } => subtract_keys(&compute_key(0)?, &compute_key(1)?, *unit).into(),
            Self::Calendar { part, .. } => part.to_value(part.extract(&compute_key(0)?)),
            Self::Text { operator, pattern, .. } => encode_boolean(
                operator.matches(&fold_text(operands[0].1.text().trim()), &fold_text(pattern)),
            )?,
            Self::Count(formulas) => {
                let counts = formulas.iter().map(|formula| formula.covers(schema, row).map(f64::from));
                counts.sum::<Result<f64>>()?.into()
            }
            Self::Formula(formula) => encode_boolean(formula.covers(schema, row)?)?,
        }))
    }
}

impl Attribute {
    /// A derived column that `expression` computes.
    pub fn from_expression(name: impl Into<String>, expression: Expression) -> Self {
        let mut attribute = Self::new(name, expression.get_scale());
        attribute.range = expression.get_integer_range();
        attribute.declared = (attribute.scale == Scale::Ranked).then(|| WEEKDAYS.map(Value::from).into());
        Self { defined_as: Some(expression), ..attribute }
    }

    /// Whether its values can be subtracted.
    pub(crate) fn has_arithmetic(&self) -> bool {
        self.scale == Scale::Number || TimeKind::from_scale(&self.scale).is_some()
    }

    /// Whether it is computed from other columns.
    pub fn is_derived(&self) -> bool {
        self.defined_as.is_some()
    }

    /// The value of this column in `row`, computed if it is derived. An absent column is a missing value.
    pub(crate) fn evaluate(&self, schema: &Schema, row: &Row) -> Result<Option<Value>> {
        match &self.defined_as {
            Some(expression) => expression.evaluate(self, schema, row),
            None => Ok(row.get(&self.name).cloned().flatten()),
        }
    }

    /// The text for `value` in this Boolean column.
    pub(crate) fn format_boolean(&self, value: bool) -> Result<&str> {
        match &self.scale {
            Scale::YesNo { yes, no } => Ok(if value { yes } else { no }),
            _ => Err(Error::input(format!(
                "{:?} is defined by a formula but is not a yes/no column",
                self.name
            ))),
        }
    }
}
