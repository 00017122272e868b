//! Resolution of a formula's names and values against a schema.

use std::borrow::Cow;

use indexmap::IndexSet;

use super::ObservedValues;
use crate::error::find_similar_name;
use crate::logic::number::{self, DecimalMark};
use crate::logic::{
    Attribute, ColumnFormat, Expression, QuotedName, Scale, Schema, Value, date, parse_boolean,
};
use crate::{Error, Message, Result};

/// The maximum number of unknown-value warnings for one formula.
const MAX_WARNINGS: usize = 10;
/// The maximum number of a column's values that are searched for a suggestion.
const MAX_SUGGESTION_CANDIDATES: usize = 10_000;

pub(super) struct NameResolver<'a> {
    /// With a derived column for each expression parsed so far.
    pub schema: Cow<'a, Schema>,
    observed: Option<&'a dyn ObservedValues>,
    pub warnings: IndexSet<Message>,
}

impl<'a> NameResolver<'a> {
    pub fn new(schema: &'a Schema, observed: Option<&'a dyn ObservedValues>) -> Self {
        Self { schema: Cow::Borrowed(schema), observed, warnings: IndexSet::new() }
    }

    /// The index of the derived column for `expression`, which is added if it is new.
    pub fn add_expression(&mut self, expression: Expression) -> Result<usize> {
        if let Some(index) =
            self.schema.columns.iter().rposition(|column| column.defined_as.as_ref() == Some(&expression))
        {
            return Ok(index);
        }
        let attribute = self.schema.build_inline_attribute(expression)?;
        self.schema.to_mut().columns.push(attribute);
        Ok(self.schema.columns.len() - 1)
    }

    /// Whether `text` is a declared or observed value of `column`, or a literal of its type.
    pub fn holds_value(&self, column: usize, text: &str) -> bool {
        let attribute = &self.schema.columns[column];
        let is_observed = |observed: &dyn ObservedValues| observed.find_value(column, &text.into()).is_some();
        match self.observed {
            Some(observed) if attribute.scale == Scale::Text && !attribute.is_closed() => {
                is_observed(observed)
            }
            _ => attribute.is_known_value(text),
        }
    }

    /// Whether `name` is a column to which no arithmetic applies.
    pub fn is_nominal_column(&self, name: &str) -> bool {
        self.schema.attribute(name).is_ok_and(|attribute| !attribute.has_arithmetic())
    }

    pub fn resolve_column(&self, name: &str) -> Result<usize> {
        self.schema
            .find_column(name)
            .map_err(|error| self.observed.map_or(error, |table| table.explain_unknown_column(name)))
    }

    /// The column index and kind for `Polygon(x)`, if exactly one kind and no column is called `name`.
    pub fn resolve_kind(&self, name: &str) -> Option<(usize, String)> {
        let columns = self.schema.columns.iter().enumerate();
        let mut owners = columns.filter(|(_, column)| column.kinds.iter().any(|kind| kind.name == name));
        let (column, _) = owners.next()?;
        (owners.next().is_none() && self.schema.find_column(name).is_err()).then(|| (column, name.to_owned()))
    }

    /// The value that a bare column name is compared with, as in `Hungry(x)`.
    pub fn resolve_true_value(&self, column: usize) -> Result<Value> {
        let attribute = &self.schema.columns[column];
        if let Scale::YesNo { yes, .. } = &attribute.scale {
            return Ok(yes.as_str().into());
        }
        let values: Vec<Value> = match (&attribute.declared, self.observed) {
            (Some(declared), _) => declared.clone(),
            (None, Some(observed)) if !attribute.is_derived() => {
                observed.list_values(column).take(3).collect()
            }
            (None, _) => Vec::new(),
        };
        let filter_by_truth =
            |boolean| values.iter().filter(move |value| parse_boolean(&value.text()) == Some(boolean));
        let (true_count, false_count) = (filter_by_truth(true).count(), filter_by_truth(false).count());
        let is_boolean = true_count <= 1 && true_count + false_count == values.len();
        match (filter_by_truth(true).next(), &attribute.scale) {
            (Some(yes), _) if is_boolean => Ok(yes.clone()),
            (None, Scale::Number) if is_boolean => Ok(Value::Number(1.0)),
            (None, Scale::Text) if is_boolean && false_count > 0 => Ok("yes".into()),
            _ => Err(Error::input(format!("{:?} is not a yes/no column", attribute.name)).hint(format!(
                "compare it with a value: {} = {}",
                QuotedName(&attribute.name),
                values.first().map_or_else(|| "...".to_owned(), Value::to_string)
            ))),
        }
    }

    /// Parses `text` as a value of `column`, normalised to the declared or observed form.
    pub fn resolve_value(&mut self, column: usize, text: &str) -> Result<Value> {
        let attribute = &self.schema.columns[column];
        if matches!(text.trim(), "" | "?") {
            return Err(Error::input("a missing value cannot be compared")
                .hint(format!("write {} is missing", QuotedName(&attribute.name))));
        }
        if let Some(Expression::Calendar { part, .. }) = &attribute.defined_as
            && let Some(value) = part.parse_name(text)
        {
            return Ok(value);
        }
        let find_equal = |values: &[Value]| {
            let folded = attribute.normalize_text(text);
            values.iter().find(|value| attribute.normalize_text(&value.text()) == folded).cloned()
        };
        match (&attribute.scale, &attribute.declared) {
            (Scale::Text | Scale::Ranked, Some(declared)) => find_equal(declared).ok_or_else(|| {
                let declared_texts: Vec<_> = declared.iter().map(Value::text).collect();
                let error = Error::unknown(
                    &format!("value of {}", attribute.name),
                    text,
                    declared_texts.iter().map(|text| &**text),
                );
                self.suggest_kind(column, text).into_iter().fold(error, Error::hint)
            }),
            (Scale::YesNo { yes, no }, _) => {
                let booleans = [no.as_str().into(), yes.as_str().into()];
                let boolean = find_equal(&booleans)
                    .or_else(|| parse_boolean(text).map(|intended| booleans[usize::from(intended)].clone()));
                match boolean {
                    Some(boolean) => Ok(boolean),
                    None if !attribute.is_closed() && !attribute.is_derived() => {
                        Ok(self.resolve_observed_value(column, text))
                    }
                    None => Err(Error::unknown(&format!("value of {}", attribute.name), text, [&**yes, no])),
                }
            }
            (Scale::Text, None) => Ok(self.resolve_observed_value(column, text)),
            (Scale::Number, _) => parse_column_number(attribute, text).map(Value::Number),
            (Scale::Date { day_first: false }, _)
                if !attribute.format.month_first && is_ambiguous_date(text) =>
            {
                Err(Error::input(format!("{text:?} could have the day or the month first"))
                    .hint("write the year first, as in 2024-01-31"))
            }
            _ => attribute.parse_key(text).map(|_| text.trim().into()),
        }
    }

    /// `text` as the table writes it. A value that is in no row is valid, but adds a warning.
    fn resolve_observed_value(&mut self, column: usize, text: &str) -> Value {
        let value = Value::from(text.trim());
        let Some(observed) = self.observed else { return value };
        if let Some(table_value) = observed.find_value(column, &value) {
            return table_value;
        }
        if self.warnings.len() < MAX_WARNINGS {
            let candidates: Vec<String> = observed
                .list_values(column)
                .take(MAX_SUGGESTION_CANDIDATES)
                .map(|value| value.text().into())
                .collect();
            let name = QuotedName(&self.schema.columns[column].name);
            let hint = self.suggest_kind(column, text).or_else(|| {
                let intended = find_similar_name(text, candidates.iter().map(String::as_str))
                    .filter(|_| text.chars().nth(1).is_some());
                intended.map(|intended| format!("did you mean {}?", Value::from(intended)))
            });
            let hint = hint.map_or_else(String::new, |hint| format!("; {hint}"));
            self.warnings.insert(format!("no row has {name} = {value}{hint}").into());
        }
        value
    }

    fn suggest_kind(&self, column: usize, text: &str) -> Option<String> {
        let attribute = &self.schema.columns[column];
        let kind = attribute.find_kind(text).ok()?;
        Some(format!(
            "for the kind, write {} is {}",
            QuotedName(&attribute.name),
            Value::from(kind.name.as_str())
        ))
    }
}

/// Parses a float literal, or a number in the column's own format and unit.
fn parse_column_number(attribute: &Attribute, text: &str) -> Result<f64> {
    let ColumnFormat { unit, decimal_comma, .. } = &attribute.format;
    let parse_as_cell =
        || number::parse(text, if *decimal_comma { DecimalMark::Comma } else { DecimalMark::Point });
    let cause =
        match (number::parse_float(text.trim()).map(|number| (number, "")).or_else(parse_as_cell), unit) {
            (Some((number, "")), _) => return Ok(number),
            (Some((number, given_unit)), Some(unit)) if given_unit == unit => return Ok(number),
            (Some(_), Some(unit)) => format!("the column is in {unit:?}"),
            (Some(_), None) => "the column has no unit".to_owned(),
            (None, _) => "it is not a number".to_owned(),
        };
    Err(Error::input(format!("{text:?} cannot be a value of {:?}: {cause}", attribute.name))
        .hint("write a plain number on the scale of the cells, such as 1234.5"))
}

fn is_ambiguous_date(text: &str) -> bool {
    matches!([true, false].map(|day_first| date::parse(text.trim(), day_first)), [Some(day_first_date), Some(month_first_date)] if day_first_date != month_first_date)
}
