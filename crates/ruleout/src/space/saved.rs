//! Serialisation of a space in model format 1, and its validation on loading.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::lattice::count_declared_values;
use super::version_space::{Space, add_declared_values, resolve_operators};
use crate::logic::{Attribute, Language, OperatorSet, Scale, Schema, Value};
use crate::table::{Codes, Column, MISSING_CODE, Summary, Table};
use crate::{Error, Result};

/// Row counts and row numbers must be below this, so that merging cannot overflow.
const ROW_COUNT_LIMIT: usize = usize::MAX >> 12;

/// The field names are keys of the model file.
#[derive(Serialize, Deserialize)]
struct SavedSpace {
    summary: Summary,
    schema: Schema,
    /// The allowed operators.
    conditions: OperatorSet,
    /// The row numbers of the stored rows.
    rows: Vec<usize>,
    labels: Vec<bool>,
    /// `(row number, row name)` pairs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    names: Vec<(usize, String)>,
    columns: Vec<SavedColumn>,
}

#[derive(Serialize, Deserialize)]
struct SavedColumn {
    /// The dictionary: distinct and ascending.
    values: Vec<Value>,
    /// The space-separated code of each row: a 1-based index into `values`, or 0 for a missing value.
    /// It is one string for compactness, since a space with no positive example stores every row.
    cells: String,
}

impl Serialize for Space {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let rows = 0..self.table.rows;
        let save_column = |column: &Column| SavedColumn {
            values: column.values().collect(),
            cells: rows.clone().fold(String::new(), |mut cells, row| {
                write!(cells, "{}{}", if row == 0 { "" } else { " " }, column.codes.get(row)).ok();
                cells
            }),
        };
        SavedSpace {
            summary: self.summary.clone(),
            schema: self.schema().clone(),
            conditions: self.operators,
            rows: self.row_numbers.clone(),
            labels: rows.clone().map(|row| self.labels.contains(row)).collect(),
            names: self.row_names.clone().into_iter().collect(),
            columns: self.table.columns.iter().map(save_column).collect(),
        }
        .serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Space {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let saved = SavedSpace::deserialize(deserializer)?;
        saved.try_into_space().map_err(|error| serde::de::Error::custom(error.message()))
    }
}

fn ensure(condition: bool, error_message: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::input(error_message)) }
}

impl SavedSpace {
    fn try_into_space(mut self) -> Result<Space> {
        let operators = resolve_operators(&Language { kinds: Some(self.conditions), ..Language::default() })?;
        let (summary, row_count) = (&self.summary, self.rows.len());
        ensure(self.labels.len() == row_count, "the space does not have one label for each row")?;
        ensure(
            self.columns.len() == self.schema.columns.len(),
            "the space's columns do not match its schema",
        )?;
        ensure(
            self.rows.is_sorted_by(|left, right| left < right),
            "the space's row numbers are not ascending",
        )?;
        let counts = [summary.rows, summary.unlabelled, self.rows.last().copied().unwrap_or(0)];
        ensure(
            counts.iter().all(|&count| count < ROW_COUNT_LIMIT)
                && summary.positives.max(row_count) <= summary.rows
                && (summary.positives > 0) == self.labels.contains(&true),
            "the space's rows do not match its summary",
        )?;
        let mut columns = Vec::new();
        for (attribute, saved) in self.schema.columns.iter_mut().zip(self.columns) {
            let column = saved.try_into_column(attribute, row_count);
            columns.push(column.map_err(|error| error.at(format_args!("column {:?}", attribute.name)))?);
        }
        let table = add_declared_values(Table { schema: self.schema, columns, rows: row_count }, operators)?;
        for (attribute, column) in table.schema.columns.iter().zip(&table.columns) {
            ensure(
                count_declared_values(attribute).is_none_or(|count| count == column.distinct_count()),
                "a column's values do not match its declared values",
            )?;
        }
        let mut row_names = BTreeMap::from_iter(self.names);
        row_names.retain(|number, _| self.rows.binary_search(number).is_ok());
        Space {
            summary: self.summary,
            operators,
            table: Arc::new(table),
            labels: self.labels.into_iter().collect(),
            row_numbers: self.rows,
            row_names,
        }
        .to_reduced()
    }
}

impl SavedColumn {
    /// Also records in `attribute` whether the column has a missing value.
    fn try_into_column(self, attribute: &mut Attribute, row_count: usize) -> Result<Column> {
        let value_count = self.values.len();
        let parse_code = |cell: &str| cell.parse().ok().filter(|&code: &u32| code as usize <= value_count);
        let codes: Option<Vec<u32>> = self.cells.split_ascii_whitespace().map(parse_code).collect();
        let codes =
            codes.ok_or_else(|| Error::input("a code in \"cells\" is not an index into \"values\""))?;
        ensure(codes.len() == row_count, "\"cells\" does not have one code for each row")?;
        attribute.has_blanks |= codes.contains(&MISSING_CODE);
        if let Some((min, max)) = attribute.range {
            let is_in_range = |value: &Value| matches!(*value, Value::Number(number) if number.fract() == 0.0 && (min..=max).contains(&(number as i64)));
            ensure(
                attribute.scale == Scale::Number && min <= max && self.values.iter().all(is_in_range),
                "a value is outside the declared range",
            )?;
        }
        let dictionary = Column::new(attribute, &Vec::from_iter(self.values.into_iter().map(Some)))?;
        ensure(
            (0..value_count).all(|index| dictionary.codes.get(index) as usize == index + 1),
            "\"values\" is not strictly ascending",
        )?;
        Ok(Column { levels: dictionary.levels, codes: Codes::new(value_count, codes.into_iter()) })
    }
}
