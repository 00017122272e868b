//! A table of typed columns, and the rows of it that a formula covers.

use rayon::prelude::*;

use super::parallel::try_map;
use super::{Column, MISSING_CODE};
use crate::Result;
use crate::bits::BitSet;
use crate::logic::value_set::ValueSet;
use crate::logic::{Attribute, Condition, Definition, Row, Rule, Schema};

/// The most leading conditions of a rule whose coverage is cached for the next rule.
const MAX_CACHED_PREFIX_LENGTH: usize = 16;

/// Typed columns without a label. Rows are indexed from 0.
#[derive(Debug, Clone, PartialEq)]
pub struct Table {
    pub(crate) schema: Schema,
    pub(crate) columns: Vec<Column>,
    pub(crate) rows: usize,
}

impl Table {
    /// Builds each base column of `schema` with `build_column`, then computes the derived columns.
    pub(crate) fn new(
        schema: Schema,
        rows: usize,
        build_column: impl Fn(&Attribute) -> Result<Column> + Sync,
    ) -> Result<Self> {
        let base_count = schema.columns.iter().take_while(|attribute| attribute.defined_as.is_none()).count();
        let columns = try_map(&schema.columns[..base_count], &build_column)?;
        Self::from_columns(schema, rows, columns)
    }

    /// Takes `columns` as the base columns of `schema`, and computes the derived columns that follow.
    pub(super) fn from_columns(mut schema: Schema, rows: usize, columns: Vec<Column>) -> Result<Self> {
        let derived_attributes = schema.columns.split_off(columns.len());
        for (attribute, column) in schema.columns.iter_mut().zip(&columns) {
            attribute.has_blanks |=
                super::with_codes!(&column.codes, |codes| codes.contains(&(MISSING_CODE as _)));
        }
        let mut table = Self { schema, columns, rows };
        derived_attributes.into_iter().try_for_each(|attribute| table.add_derived_column(attribute))?;
        Ok(table)
    }

    /// Encodes `rows` with `schema`. A column that a row lacks has a missing value there.
    pub fn from_rows(schema: &Schema, rows: &[Row]) -> Result<Self> {
        Self::new(schema.clone(), rows.len(), |attribute| {
            let cells: Vec<_> = rows.iter().map(|row| row.get(&attribute.name).cloned().flatten()).collect();
            Column::new(attribute, &cells)
        })
    }

    /// The names and types of the columns.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The columns, in the order of the schema.
    #[inline]
    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// The number of rows.
    pub fn row_count(&self) -> usize {
        self.rows
    }

    /// One row, by column name.
    pub fn row(&self, row: usize) -> Row {
        self.schema
            .columns
            .iter()
            .zip(&self.columns)
            .map(|(attribute, column)| (attribute.name.clone(), column.cell(row)))
            .collect()
    }

    /// The table restricted to `rows`, in that order.
    pub fn select(&self, rows: &[usize]) -> Self {
        let columns = self.columns.par_iter().map(|column| column.select(rows)).collect();
        Self { schema: self.schema.clone(), columns, rows: rows.len() }
    }

    /// The rows that satisfy `condition`.
    pub fn evaluate_condition(&self, condition: &Condition) -> Result<BitSet> {
        self.filter_by_condition(BitSet::full(self.rows), condition)
    }

    fn filter_by_condition(&self, mut rows: BitSet, condition: &Condition) -> Result<BitSet> {
        let materialized;
        let (attribute, column) = match self.schema.find_tested_column(condition)? {
            Some(index) => (&self.schema.columns[index], &self.columns[index]),
            None => {
                let attribute = self.schema.resolve_attribute(condition)?;
                materialized = (self.evaluate_expression(&attribute)?, attribute);
                (&*materialized.1, &materialized.0)
            }
        };
        column.filter_rows(
            &mut rows,
            &column.find_codes(&ValueSet::from_predicate(&condition.test, attribute)?, attribute),
        );
        Ok(rows)
    }

    /// The rows that `rule` covers.
    pub fn evaluate_rule(&self, rule: &Rule) -> Result<BitSet> {
        rule.conditions
            .iter()
            .try_fold(BitSet::full(self.rows), |rows, condition| self.filter_by_condition(rows, condition))
    }

    /// The rows that each of `rules` covers.
    ///
    /// A prefix of conditions shared with the previous rule, as among a tree's paths, is evaluated only once.
    pub(crate) fn evaluate_each_rule<'a>(
        &'a self,
        rules: impl IntoIterator<Item = &'a Rule> + 'a,
    ) -> impl Iterator<Item = Result<BitSet>> + 'a {
        let mut prefix_cache: Vec<(&Condition, BitSet)> = Vec::new();
        rules.into_iter().map(move |rule| {
            let prefix_length = prefix_cache
                .iter()
                .zip(&rule.conditions)
                .take_while(|(cached, condition)| cached.0 == *condition)
                .count();
            prefix_cache.truncate(prefix_length);
            let mut rows =
                prefix_cache.last().map_or_else(|| BitSet::full(self.rows), |(_, rows)| rows.clone());
            for condition in &rule.conditions[prefix_length..] {
                rows = self.filter_by_condition(rows, condition)?;
                prefix_cache.extend(
                    (prefix_cache.len() < MAX_CACHED_PREFIX_LENGTH).then(|| (condition, rows.clone())),
                );
            }
            Ok(rows)
        })
    }

    /// The rows that any rule of `definition` covers.
    pub fn evaluate_definition(&self, definition: &Definition) -> Result<BitSet> {
        let mut covered = BitSet::empty(self.rows);
        for rows in self.evaluate_each_rule(&definition.rules) {
            covered |= &rows?;
        }
        Ok(covered)
    }
}
