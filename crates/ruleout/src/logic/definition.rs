//! Conditions, rules and rule sets as data. `value_set` gives their semantics.

use serde::{Deserialize, Serialize};

use super::{Expression, Row, Schema, Value};
use crate::Result;
use crate::logic::value_set::ValueSet;

/// The operator and operand of a condition. A missing value satisfies only `Missing`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", content = "value")]
pub enum Predicate {
    /// `= value`
    #[serde(rename = "=")]
    Equal(Value),
    /// `!= value`
    #[serde(rename = "!=")]
    NotEqual(Value),
    /// `< value`
    #[serde(rename = "<")]
    Below(Value),
    /// `<= value`
    #[serde(rename = "<=")]
    AtMost(Value),
    /// `> value`
    #[serde(rename = ">")]
    Above(Value),
    /// `>= value`
    #[serde(rename = ">=")]
    AtLeast(Value),
    /// `in {values}`
    #[serde(rename = "in")]
    In(Vec<Value>),
    /// `not in {values}`
    #[serde(rename = "not in")]
    NotIn(Vec<Value>),
    /// `is Kind`
    #[serde(rename = "is")]
    Is(String),
    /// `is missing`
    #[serde(rename = "missing")]
    Missing,
    /// `is known`
    #[serde(rename = "known")]
    Known,
}

impl Predicate {
    /// The operand values.
    pub fn values(&self) -> &[Value] {
        match self {
            Self::Equal(value)
            | Self::NotEqual(value)
            | Self::Below(value)
            | Self::AtMost(value)
            | Self::Above(value)
            | Self::AtLeast(value) => std::slice::from_ref(value),
            Self::In(values) | Self::NotIn(values) => values,
            Self::Is(_) | Self::Missing | Self::Known => &[],
        }
    }

    /// Whether it is `>` or `>=`.
    pub fn is_lower_bound(&self) -> bool {
        matches!(self, Self::Above(_) | Self::AtLeast(_))
    }

    /// Whether it is `<` or `<=`.
    pub fn is_upper_bound(&self) -> bool {
        matches!(self, Self::Below(_) | Self::AtMost(_))
    }
}

/// A predicate on one column, or on an expression.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// The column's name. For an expression, that of the derived column which holds its values.
    pub column: String,
    /// The predicate.
    #[serde(flatten)]
    pub test: Predicate,
    /// The inline expression that it tests, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expression: Option<Box<Expression>>,
}

impl Condition {
    /// The condition that `column` satisfies `test`. For any column of a schema, see [`Self::on_attribute`].
    pub fn new(column: impl Into<String>, test: Predicate) -> Self {
        Self { column: column.into(), test, expression: None }
    }

    /// The number of listed values for a set, the size of its expression if it has one, else 1.
    pub fn size(&self) -> usize {
        self.expression.as_deref().map_or(self.test.values().len().max(1), Expression::size)
    }

    /// Whether `row` satisfies it. An absent column is a missing value, and derived columns are evaluated.
    pub fn covers(&self, schema: &Schema, row: &Row) -> Result<bool> {
        let attribute = &*schema.resolve_attribute(self)?;
        let key = attribute.evaluate(schema, row)?.map(|value| attribute.compute_key(&value));
        Ok(ValueSet::from_predicate(&self.test, attribute)?.contains(key.transpose()?.as_ref()))
    }
}

/// A conjunction of conditions. The empty rule is true.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rule {
    /// In the order in which they are printed.
    pub conditions: Vec<Condition>,
}

impl Rule {
    /// The sum of its conditions' sizes.
    pub fn size(&self) -> usize {
        self.conditions.iter().map(Condition::size).sum()
    }

    /// Whether `row` satisfies every condition.
    pub fn covers(&self, schema: &Schema, row: &Row) -> Result<bool> {
        self.conditions.iter().try_fold(true, |all, condition| Ok(all && condition.covers(schema, row)?))
    }
}

/// A rule set: a disjunction of rules (disjunctive normal form). The empty definition is false.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Definition {
    /// In the order in which they are printed.
    pub rules: Vec<Rule>,
}

impl Definition {
    /// Its number of conditions.
    pub fn size(&self) -> usize {
        self.rules.iter().map(Rule::size).sum()
    }

    /// Whether it has no rule.
    pub fn is_false(&self) -> bool {
        self.rules.is_empty()
    }

    /// The conditions of all its rules.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.rules.iter().flat_map(|rule| &rule.conditions)
    }

    /// Whether any rule covers `row`.
    pub fn covers(&self, schema: &Schema, row: &Row) -> Result<bool> {
        self.rules.iter().try_fold(false, |any, rule| Ok(any || rule.covers(schema, row)?))
    }
}

impl FromIterator<Condition> for Rule {
    fn from_iter<I: IntoIterator<Item = Condition>>(conditions: I) -> Self {
        Self { conditions: conditions.into_iter().collect() }
    }
}

impl FromIterator<Rule> for Definition {
    fn from_iter<I: IntoIterator<Item = Rule>>(rules: I) -> Self {
        Self { rules: rules.into_iter().collect() }
    }
}

impl From<Rule> for Definition {
    fn from(rule: Rule) -> Self {
        Self { rules: vec![rule] }
    }
}
