//! Lowering of definitions and rule lists.

mod cells;
mod expression;

use std::collections::BTreeMap;

use super::lowered::{Constant, Formula, LoweredModel, Output, Term, Test};
use super::subject::Subject;
use crate::logic::value_set::ValueSet;
use crate::logic::{
    Attribute, CalendarPart, ComparisonOperator, Definition, Expression, Predicate, Rule, Scale, Schema,
    TimeKind, Value, ValueKey,
};
use crate::{Error, Flag, Result, message};

/// What the exported code reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Input {
    /// The user's own cells, in which a value has several spellings and a token can mean a missing value.
    Cells,
    /// The canonical values of an exported table.
    Facts,
}

/// `language` names the target in error messages.
pub(super) fn lower_model<'a>(
    subject: &Subject,
    schema: &'a Schema,
    language: &str,
    input: Input,
) -> Result<LoweredModel<'a>> {
    let mut lowerer = Lowerer { schema, language, input, pending_terms: Vec::new() };
    let output = match subject {
        Subject::Definition(definition) => Output::Boolean(lowerer.lower_definition(definition)?),
        Subject::Sum(scorecard, function) => {
            let terms =
                scorecard.terms.iter().map(|term| Ok((lowerer.lower_rule(&term.conditions)?, term.weight)));
            Output::Sum {
                intercept: scorecard.intercept,
                terms: terms.collect::<Result<_>>()?,
                function: *function,
            }
        }
        Subject::List { cases, default, .. } => {
            let lower_outcome = |outcome: &Value| match outcome {
                Value::Number(number) => Constant::Number(*number),
                Value::Text(text) => Constant::Text(text.clone()),
            };
            let lower_case =
                |(rule, outcome): &(&Rule, Value)| Ok((lowerer.lower_rule(rule)?, lower_outcome(outcome)));
            Output::Cases {
                cases: cases.iter().map(lower_case).collect::<Result<_>>()?,
                default: lower_outcome(default),
            }
        }
    };
    // A work list, because a chain of defined terms can be longer than the stack allows.
    let mut defined_terms = BTreeMap::new();
    while let Some((column, definition)) = lowerer.pending_terms.pop() {
        if let std::collections::btree_map::Entry::Vacant(entry) = defined_terms.entry(column) {
            entry.insert(lowerer.lower_definition(definition)?);
        }
    }
    Ok(LoweredModel { schema, output, defined_terms })
}

/// The constant that `value` of the column `attribute` lowers to.
pub(super) fn lower_value(attribute: &Attribute, value: &Value) -> Result<Constant> {
    Ok(match (attribute.compute_key(value)?, &attribute.defined_as) {
        (ValueKey::Number(rank), Some(Expression::Calendar { part: CalendarPart::Weekday, .. })) => {
            Constant::Number(rank + 1.0)
        }
        (ValueKey::Number(count), Some(Expression::Difference { unit: Some(unit), .. })) => {
            let microseconds = (count * f64::from(unit.to_seconds()) * 1e6).round();
            Constant::Time(TimeKind::Duration, i128::from(microseconds as i64) * 1000)
        }
        (ValueKey::Number(number), _) if attribute.scale == Scale::Number => Constant::Number(number),
        (ValueKey::Date(nanoseconds) | ValueKey::Duration(nanoseconds), _)
            if let Some(kind) = TimeKind::from_scale(&attribute.scale) =>
        {
            Constant::Time(kind, nanoseconds)
        }
        _ => Constant::Text(attribute.normalize_text(&value.text())),
    })
}

struct Lowerer<'a, 'b> {
    schema: &'a Schema,
    language: &'b str,
    input: Input,
    /// The defined terms that are referred to, by column index.
    pending_terms: Vec<(usize, &'a Definition)>,
}

impl Lowerer<'_, '_> {
    fn lower_definition(&mut self, definition: &Definition) -> Result<Formula> {
        let rules = definition.rules.iter().map(|rule| self.lower_rule(rule));
        Ok(Formula::any(rules.collect::<Result<Vec<_>>>()?))
    }

    fn lower_rule(&mut self, rule: &Rule) -> Result<Formula> {
        let schema = self.schema;
        let conditions = rule
            .conditions
            .iter()
            .map(|condition| self.lower_condition(&*schema.resolve_attribute(condition)?, &condition.test));
        Ok(Formula::all(conditions.collect::<Result<Vec<_>>>()?))
    }

    fn lower_condition(&mut self, attribute: &Attribute, predicate: &Predicate) -> Result<Formula> {
        match &attribute.defined_as {
            Some(expression) => self.lower_expression(expression, attribute, predicate),
            None => {
                let column = Term::Column(self.schema.find_column(&attribute.name)?);
                self.lower_predicate(column, attribute, predicate)
            }
        }
    }

    /// The formula that `term`, which has the values of the column `attribute`, satisfies `predicate`.
    fn lower_predicate(&self, term: Term, attribute: &Attribute, predicate: &Predicate) -> Result<Formula> {
        use ComparisonOperator::{Above, AtLeast, AtMost, Below};
        // Fails on a predicate that does not apply to the column.
        let value_set = ValueSet::from_predicate(predicate, attribute)?;
        let is_bound = predicate.is_lower_bound() || predicate.is_upper_bound();
        let lower_bound = |value: &Value, operator, operator_on_day_end: Option<_>| {
            let (operator, bound) = match operator_on_day_end.zip(attribute.find_day_end(value)) {
                Some((operator, day_end)) => (operator, Constant::Time(TimeKind::Date, day_end)),
                None => (operator, lower_value(attribute, value)?),
            };
            Ok(self.build_test(term.clone(), Test::Compare(operator, Term::Constant(bound))))
        };
        let lower_membership = |values: &[Value], is_negated: bool| {
            let (mut constants, mut days) = (Vec::new(), Vec::new());
            for value in values {
                match (attribute.find_day_end(value), is_negated) {
                    (None, _) => constants.extend(self.list_spellings(attribute, value)?),
                    (Some(_), false) => days.push(Formula::all([
                        lower_bound(value, AtLeast, None)?,
                        lower_bound(value, AtMost, Some(Below))?,
                    ])),
                    (Some(_), true) => days.push(Formula::any([
                        lower_bound(value, Below, None)?,
                        lower_bound(value, Above, Some(AtLeast))?,
                    ])),
                }
            }
            let has_instants = !constants.is_empty() || days.is_empty();
            days.extend(has_instants.then(|| self.build_membership(&term, constants, is_negated)));
            Ok(if is_negated { Formula::all(days) } else { Formula::any(days) })
        };
        match predicate {
            _ if is_bound && matches!(attribute.scale, Scale::Ranked | Scale::Version) => {
                let is_member = |value: &&Value| {
                    attribute.compute_key(value).is_ok_and(|key| value_set.contains(Some(&key)))
                };
                let members = self.get_declared_order(attribute)?.iter().filter(is_member);
                lower_membership(&members.cloned().collect::<Vec<_>>(), false)
            }
            Predicate::Below(value) => lower_bound(value, Below, None),
            Predicate::AtMost(value) => lower_bound(value, AtMost, Some(Below)),
            Predicate::Above(value) => lower_bound(value, Above, Some(AtLeast)),
            Predicate::AtLeast(value) => lower_bound(value, AtLeast, None),
            Predicate::Equal(_) | Predicate::In(_) => lower_membership(predicate.values(), false),
            Predicate::Is(kind) => lower_membership(&attribute.find_kind(kind)?.members, false),
            Predicate::NotEqual(_) | Predicate::NotIn(_) | Predicate::Known => {
                lower_membership(predicate.values(), true)
            }
            Predicate::Missing => Ok(self.build_missing_test(&term)),
        }
    }

    /// The values of a ranked or version column. No target can order versions, so they must be declared.
    fn get_declared_order<'v>(&self, attribute: &'v Attribute) -> Result<&'v [Value]> {
        attribute.declared.as_deref().ok_or_else(|| {
            let (language, name) = (self.language, &attribute.name);
            Error::input(format!(
                "{language} has no version order, so it cannot compare the versions in {name:?}"
            ))
            .hint(message![
                "list the versions as the column's `order` in a ",
                Flag::new("knowledge"),
                " file, and learn again"
            ])
        })
    }
}
