//! Collects ground facts into a table, with one row for each example and one column for each predicate.

use std::num::NonZeroU32;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::table::raw_column::RawColumn;
use crate::table::{RawTable, limits};
use crate::{Error, Result};

/// The limit on examples times predicates. The table is dense, so a small file could otherwise exhaust memory.
const MAX_CELL_COUNT: usize = 100_000_000;

/// The facts of one predicate.
#[derive(Default)]
pub(super) struct PredicateColumn {
    pub distinct_values: IndexSet<Box<str>, RandomState>,
    /// For each row up to the last that has a fact, 1 plus an index into `distinct_values`.
    codes: Vec<Option<NonZeroU32>>,
    /// The value in a negated fact such as `¬class(X2,p)`, which makes the column Boolean.
    pub negated_value: Option<String>,
    /// Whether the example is the only argument, which makes the column Boolean.
    is_unary: bool,
    /// The index of the preceding predicate in the first example that has this one.
    predecessor: Option<usize>,
    /// Whether another predicate follows this one in any example.
    has_successor: bool,
}

impl PredicateColumn {
    fn get_value(&self, row: usize) -> Option<&str> {
        let code = (*self.codes.get(row)?)?;
        Some(&self.distinct_values[code.get() as usize - 1])
    }
}

#[derive(Default)]
pub(super) struct FactTableBuilder {
    pub predicates: IndexMap<String, PredicateColumn, RandomState>,
    /// Each example's name, with the index of the predicate of its latest fact.
    examples: IndexMap<String, Option<usize>, RandomState>,
}

impl FactTableBuilder {
    /// Returns the row index of the example called `name`, adding it if it is new.
    pub fn intern_example(&mut self, name: &str) -> usize {
        self.examples.get_index_of(name).unwrap_or_else(|| self.examples.insert_full(name.to_owned(), None).0)
    }

    /// Returns the index of the predicate called `name`, adding it if it is new.
    pub fn intern_predicate(
        &mut self,
        name: &str,
        is_unary: bool,
        predecessor: Option<usize>,
    ) -> Result<usize> {
        let index = self.predicates.get_index_of(name).unwrap_or_else(|| {
            let column = PredicateColumn { is_unary, predecessor, ..PredicateColumn::default() };
            self.predicates.insert_full(name.to_owned(), column).0
        });
        if self.predicates[index].is_unary != is_unary {
            return Err(Error::input(format!("{name:?} is used both with and without a value")));
        }
        Ok(index)
    }

    /// Sets the `value` of the predicate `name` for `example`, and returns the index of the predicate.
    pub fn add_fact(&mut self, name: &str, is_unary: bool, example: &str, value: &str) -> Result<usize> {
        let row = self.intern_example(example);
        let predicate_index = self.intern_predicate(name, is_unary, self.examples[row])?;
        if let Some(previous_index) = self.examples[row].replace(predicate_index)
            && previous_index != predicate_index
        {
            self.predicates[previous_index].has_successor = true;
        }
        limits::check_cell_length(value.len())?;
        self.check_size()?;
        let column = &mut self.predicates[predicate_index];
        if let Some(old_value) = column.get_value(row).filter(|&old_value| old_value != value) {
            let error = Error::input(format!("{name:?} of {example:?} is both {old_value:?} and {value:?}"));
            return Err(error.hint("an example has one value in each column"));
        }
        let values = &mut column.distinct_values;
        let value_index = values.get_index_of(value).unwrap_or_else(|| values.insert_full(value.into()).0);
        column.codes.resize(column.codes.len().max(row + 1), None);
        column.codes[row] = NonZeroU32::new(value_index as u32 + 1);
        Ok(predicate_index)
    }

    /// A value that is also the name of an example. Numbers are both by coincidence, so they do not count.
    pub fn find_example_among_values(&self) -> Option<&str> {
        let values = self
            .predicates
            .values()
            .filter(|column| !column.is_unary)
            .flat_map(|column| &column.distinct_values);
        values
            .map(|value| &**value)
            .find(|&value| self.examples.contains_key(value) && value.parse::<f64>().is_err())
    }

    fn check_size(&self) -> Result<()> {
        if self.examples.len().saturating_mul(self.predicates.len()) > MAX_CELL_COUNT {
            let error =
                Error::limit(format!("the sentences describe more than the limit of {MAX_CELL_COUNT} cells"));
            return Err(error.hint("a table this large is better kept as CSV or Parquet"));
        }
        limits::check_column_count(self.predicates.len())
    }

    /// The predicate indices, each after its predecessor (depth-first order), with the label last.
    ///
    /// The label is the most frequent predicate that no other ever follows.
    pub fn infer_column_order(&self) -> Vec<usize> {
        let mut successors: foldhash::HashMap<Option<usize>, Vec<usize>> = Default::default();
        for (index, column) in self.predicates.values().enumerate() {
            successors.entry(column.predecessor).or_default().push(index);
        }
        let (mut order, mut stack) = (IndexSet::new(), successors.remove(&None).unwrap_or_default());
        while let Some(index) = stack.pop() {
            order.insert(index);
            stack.extend(successors.remove(&Some(index)).unwrap_or_default());
        }
        let label_candidates =
            self.predicates.values().enumerate().filter(|(_, column)| !column.has_successor);
        let label_index = label_candidates
            .max_by_key(|(_, column)| column.codes.iter().flatten().count())
            .map(|(index, _)| index);
        order.into_iter().filter(|&index| Some(index) != label_index).chain(label_index).collect()
    }

    /// Builds the table, with the example names first. A unary predicate without a fact gets `unary_default`.
    pub fn build_table(self, column_order: &[usize], unary_default: &str) -> Result<RawTable> {
        if self.examples.is_empty() || column_order.is_empty() {
            return Err(Error::input("the file states nothing about any example"));
        }
        self.check_size()?;
        let is_unused =
            |id_name: &&str| !self.predicates.keys().any(|name| name.eq_ignore_ascii_case(id_name));
        let mut names = vec![["Example", "id"].into_iter().find(is_unused).unwrap_or("").to_owned()];
        let mut columns = vec![RawColumn::from_cells(self.examples.keys().map(String::as_str))];
        for (name, column) in column_order.iter().filter_map(|&index| self.predicates.get_index(index)) {
            let get_cell = |row| match (column.get_value(row), &column.negated_value) {
                (None, _) if column.is_unary => unary_default,
                (Some(value), Some(negated_value)) if value == negated_value => "yes",
                (Some(_), Some(_)) => "no",
                (value, _) => value.unwrap_or(""),
            };
            names.push(name.clone());
            columns.push(RawColumn::from_cells((0..self.examples.len()).map(get_cell)));
        }
        Ok(RawTable::new(names, columns))
    }
}
