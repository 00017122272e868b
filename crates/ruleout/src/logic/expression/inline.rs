//! Inline expressions: the link between a condition that carries one and the derived column that holds its values.

use std::borrow::Cow;

use super::{Expression, TimeUnit};
use crate::Result;
use crate::logic::{
    Attribute, Condition, DateResolution, Definition, Predicate, Scale, Schema, parse_boolean,
};

/// More days than lie between any two dates.
const MAX_DAY_DIFFERENCE: i64 = 10_000_000;

impl Attribute {
    /// The expression, if this is a derived column but not a defined term.
    pub fn get_inline_expression(&self) -> Option<&Expression> {
        self.defined_as.as_ref().filter(|expression| expression.get_kind().is_some())
    }
}

impl Condition {
    /// The condition that the column `attribute` satisfies `test`.
    pub fn on_attribute(attribute: &Attribute, test: Predicate) -> Self {
        let expression = attribute.get_inline_expression().cloned().map(Box::new);
        Self { column: attribute.name.clone(), test, expression }
    }

    /// The condition that the same column or expression satisfies `test`.
    pub fn with_predicate(&self, test: Predicate) -> Self {
        Self { column: self.column.clone(), test, expression: self.expression.clone() }
    }

    /// The names of the table's columns and defined terms that it reads, possibly with repeats.
    pub fn list_inputs(&self) -> Vec<&str> {
        self.expression.as_deref().map_or_else(|| vec![self.column.as_str()], Expression::list_inputs)
    }

    /// Whether the columns of its expression must be printed in backticks; see [`Schema::build_inline_attribute`].
    pub(crate) fn needs_backticks(&self) -> bool {
        self.expression.as_ref().is_some_and(|expression| self.column != expression.to_string())
    }
}

impl Definition {
    /// Whether any condition is on an inline expression.
    pub fn has_expressions(&self) -> bool {
        self.conditions().any(|condition| condition.expression.is_some())
    }
}

impl Schema {
    /// Whether any derived column or impossible combination uses an inline expression.
    pub fn has_expressions(&self) -> bool {
        let mut expressions = self.columns.iter().filter_map(|column| column.defined_as.as_ref());
        self.impossible.has_expressions()
            || expressions.any(|expression| expression.as_formula().is_none_or(Definition::has_expressions))
    }

    /// The derived column for the inline `expression`. Fails if an operand has the wrong type.
    ///
    /// Its name is its text. Where that text means something else in this schema, the columns are in backticks.
    pub fn build_inline_attribute(&self, expression: Expression) -> Result<Attribute> {
        expression.check_types(self)?;
        let text = expression.to_string();
        let is_column = |name: &str| {
            self.columns.iter().any(|column| {
                column.get_inline_expression().is_none() && column.name.eq_ignore_ascii_case(name)
            })
        };
        let is_ambiguous = match &expression {
            Expression::Comparison { left, right, .. } => {
                left == right || self.attribute(left)?.is_known_value(right)
            }
            Expression::Calendar { part, .. } => is_column(part.get_name()),
            _ => false,
        };
        let name = if is_ambiguous || is_column(&text) { format!("{expression:#}") } else { text };
        Ok(Attribute::from_expression(name, expression))
    }

    /// The index of the column that `condition` tests, or `None` for an expression that has no column yet.
    pub(crate) fn find_tested_column(&self, condition: &Condition) -> Result<Option<usize>> {
        let Some(expression) = &condition.expression else {
            return self.find_column(&condition.column).map(Some);
        };
        let is_match = |column: &Attribute| {
            column.name == condition.column && column.defined_as.as_ref() == Some(expression)
        };
        Ok(self.columns.iter().rposition(is_match))
    }

    /// The column that `condition` tests, which for an expression need not be in the schema.
    pub fn resolve_attribute(&self, condition: &Condition) -> Result<Cow<'_, Attribute>> {
        let Some(expression) = &condition.expression else {
            return self.attribute(&condition.column).map(Cow::Borrowed);
        };
        expression.check_types(self)?;
        let mut attribute = Attribute::from_expression(&condition.column, Expression::clone(expression));
        let has_whole_days = |name: &str| {
            self.attribute(name).is_ok_and(|operand| operand.resolution == Some(DateResolution::Day))
        };
        if let Expression::Difference { left, right, unit: Some(TimeUnit::Days) } = &**expression
            && has_whole_days(left)
            && has_whole_days(right)
        {
            attribute.range = Some((-MAX_DAY_DIFFERENCE, MAX_DAY_DIFFERENCE));
        }
        Ok(Cow::Owned(attribute))
    }

    /// The schema with a derived column for each expression that `definitions` use, directly or through
    /// defined terms, so that each of their conditions names a column. Existing columns keep their
    /// indices, so a defined term can precede an expression that it uses.
    pub fn with_expressions<'d>(
        &self,
        definitions: impl IntoIterator<Item = &'d Definition>,
    ) -> Result<Cow<'_, Self>> {
        let (mut schema, mut visited) = (Cow::Borrowed(self), foldhash::HashSet::default());
        for condition in definitions.into_iter().flat_map(Definition::conditions) {
            self.add_expressions(condition, &mut schema, &mut visited)?;
        }
        Ok(schema)
    }

    /// Adds to `extended` the expressions that `condition` depends on, and then its own.
    fn add_expressions(
        &self,
        condition: &Condition,
        extended: &mut Cow<'_, Self>,
        visited: &mut foldhash::HashSet<String>,
    ) -> Result<()> {
        if visited.contains(&condition.column) {
            return Ok(());
        }
        visited.insert(condition.column.clone());
        let attribute = self.resolve_attribute(condition)?;
        let Some(expression) = &attribute.defined_as else { return Ok(()) };
        for operand in expression.list_operands() {
            self.add_expressions(&Condition::new(operand, Predicate::Known), extended, visited)?;
        }
        for nested in expression.get_formulas().iter().flat_map(Definition::conditions) {
            self.add_expressions(nested, extended, visited)?;
        }
        if extended.find_tested_column(condition)?.is_none() {
            extended.to_mut().columns.push(attribute.into_owned());
        }
        Ok(())
    }
}

impl Attribute {
    /// Whether the bare word `text`, which names a column, is taken as a value of this column.
    pub(crate) fn is_known_value(&self, text: &str) -> bool {
        let folded = self.normalize_text(text);
        let is_match = |value: &str| self.normalize_text(value) == folded;
        match &self.scale {
            Scale::YesNo { yes, no } if is_match(yes) || is_match(no) => true,
            Scale::YesNo { .. } => parse_boolean(text).is_some(),
            Scale::Text | Scale::Ranked => match (&self.declared, &self.format.column_name_values) {
                (Some(declared), _) => declared.iter().any(|value| is_match(&value.text())),
                (None, Some(values)) => values.contains(&folded),
                (None, None) => self.format.value_digest.is_none(),
            },
            _ => self.parse_key(text).is_ok(),
        }
    }
}
