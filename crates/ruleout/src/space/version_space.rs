//! [`Space`]: a version space stored as a reduced table of examples, and its merge operation.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::columns::{concat_columns, get_value_codes, select_rows};
use super::concat::concat_tables;
use super::conflict::find_earliest_conflict;
use super::example_reduction::find_spanning_positives;
use super::lattice::HypothesisLattice;
use super::negatives_only::deduplicate_rows;
use crate::bits::BitSet;
use crate::learn::expressions::add_named_kinds;
use crate::logic::{IntervalSet, Language, OperatorSet, Scale, Schema, Value};
use crate::search::Budget;
use crate::table::{Column, Examples, Summary, Table};
use crate::{Error, Flag, Result, message};

/// Row names are stored only if at most this many rows are.
const MAX_NAMED_ROWS: usize = 10_000;
/// Without range conditions, each integer of a declared range is a dictionary value. This limits their number.
const MAX_DECLARED_INTEGERS: u64 = 1_000_000;

/// The conjunctions that are consistent with some examples, stored as the examples that determine them.
///
/// It stores the positives that determine S and the negatives nearest to S, and never G, which can be
/// exponentially larger. Until the first positive example it must store every negative one.
#[derive(Debug, Clone)]
pub struct Space {
    pub(super) summary: Summary,
    pub(super) operators: OperatorSet,
    /// The stored rows. The column dictionaries also hold the other values that distinguish hypotheses.
    pub(super) table: Arc<Table>,
    /// The stored rows that are positive.
    pub(super) labels: BitSet,
    /// The 1-based number of each stored row across all inputs, ascending.
    pub(super) row_numbers: Vec<usize>,
    /// The names of stored rows, by row number.
    pub(super) row_names: BTreeMap<usize, String>,
}

impl Space {
    /// The space of `examples`. Unlike [`Self::new`], it does not check the size limits of `language`.
    pub fn new(examples: &Examples, language: &Language) -> Result<Self> {
        let operators = resolve_operators(language)?;
        let examples = &*add_named_kinds(examples, language.kinds, &Budget::default())?;
        let (rows, table) = reduce_examples(examples.table(), operators, examples.labels())?;
        Self::from_rows(examples, operators, &rows, table)
    }

    /// Like [`Self::new`], but stores every row, for the algorithms that process the examples one by one.
    pub(super) fn new_unreduced(examples: &Examples, language: &Language) -> Result<Self> {
        let examples = &*add_named_kinds(examples, language.kinds, &Budget::default())?;
        let rows = Vec::from_iter(0..examples.row_count());
        Self::from_rows(examples, resolve_operators(language)?, &rows, examples.table().clone())
    }

    /// `table` holds the `rows` of `examples`.
    fn from_rows(examples: &Examples, operators: OperatorSet, rows: &[usize], table: Table) -> Result<Self> {
        examples.require_two_classes()?;
        let named_rows = rows.iter().filter(|_| rows.len() <= MAX_NAMED_ROWS);
        Ok(Self {
            summary: examples.summary().clone(),
            operators,
            table: Arc::new(add_declared_values(table, operators)?),
            labels: rows.iter().map(|&row| examples.labels().contains(row)).collect(),
            row_numbers: rows.iter().map(|&row| examples.row_number(row)).collect(),
            row_names: named_rows
                .filter_map(|&row| Some((examples.row_number(row), examples.row_name(row)?)))
                .collect(),
        })
    }

    /// The space of the examples of `self` and then of `later`, whose row numbers continue those of `self`.
    pub fn merge(&self, later: &Self) -> Result<Self> {
        self.concat(later)?.to_reduced()
    }

    /// The space after more `examples`, which were read with this space's [`Self::schema`] and label.
    pub fn update(&self, examples: &Examples) -> Result<Self> {
        self.merge(&Self::new(examples, &self.language())?)
    }

    /// The columns that hypotheses may use.
    pub fn schema(&self) -> &Schema {
        &self.table.schema
    }

    /// The label and the row counts, over all inputs.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// The language bias that the space was built with.
    pub fn language(&self) -> Language {
        Language { kinds: Some(self.operators), ..Language::default() }
    }

    /// Like [`Self::merge`], but stores all rows of both spaces.
    pub(super) fn concat(&self, later: &Self) -> Result<Self> {
        let (first, second) = (&self.summary, &later.summary);
        let is_same_positive = first.target.positive.to_lowercase() == second.target.positive.to_lowercase();
        if first.target.label != second.target.label || !is_same_positive {
            let cause = format!("one space is about {} and another about {}", first.target, second.target);
            let hint =
                message!["build both with the same ", Flag::new("label"), " and ", Flag::new("positive")];
            return Err(Error::input(cause).hint(hint));
        }
        if self.operators != later.operators {
            return Err(Error::input("the spaces use different kinds of condition")
                .hint(message!["build both with the same ", Flag::new("conditions")]));
        }
        let offset = (first.rows + first.unlabelled).max(self.row_numbers.last().copied().unwrap_or(0));
        let iter_labels = |labels| (0..BitSet::universe_size(labels)).map(move |row| labels.contains(row));
        let later_numbers = later.row_numbers.iter().map(|number| number + offset);
        let later_names = later.row_names.iter().map(|(number, name)| (number + offset, name.clone()));
        Ok(Self {
            summary: Summary {
                rows: first.rows + second.rows,
                positives: first.positives + second.positives,
                unlabelled: first.unlabelled + second.unlabelled,
                ..first.clone()
            },
            operators: self.operators,
            table: Arc::new(concat_tables(&self.table, &later.table)?),
            labels: iter_labels(&self.labels).chain(iter_labels(&later.labels)).collect(),
            row_numbers: self.row_numbers.iter().copied().chain(later_numbers).collect(),
            row_names: self.row_names.clone().into_iter().chain(later_names).collect(),
        })
    }

    /// The same space, without its redundant rows.
    pub(super) fn to_reduced(&self) -> Result<Self> {
        let (rows, table) = reduce_examples(&self.table, self.operators, &self.labels)?;
        let row_numbers: Vec<usize> = rows.iter().map(|&row| self.row_numbers[row]).collect();
        let mut row_names = self.row_names.clone();
        row_names.retain(|number, _| row_numbers.binary_search(number).is_ok());
        Ok(Self {
            summary: self.summary.clone(),
            operators: self.operators,
            table: Arc::new(add_declared_values(table, self.operators)?),
            labels: rows.iter().map(|&row| self.labels.contains(row)).collect(),
            row_numbers,
            row_names,
        })
    }
}

/// The operators of `language`, by default equalities and ranges. With `!=`, S would not be unique.
pub(super) fn resolve_operators(language: &Language) -> Result<OperatorSet> {
    let operators = language.kinds.unwrap_or(OperatorSet::POSITIVE);
    if operators.not_equal {
        let flag = Flag::new("conditions").with_text("equal,one-of,range");
        return Err(Error::input("a version space does not support not-equal conditions")
            .hint(message!["one-of can exclude any observed value: try ", flag]));
    }
    Ok(operators)
}

/// Returns the indices of the rows that determine the version space, and a table of those rows whose
/// dictionaries keep the values that distinguish hypotheses.
fn reduce_examples(table: &Table, operators: OperatorSet, labels: &BitSet) -> Result<(Vec<usize>, Table)> {
    let mut rows = find_spanning_positives(table, operators, labels, table.rows);
    let mut extra_codes = vec![IntervalSet::default(); table.columns.len()];
    if rows.is_empty() {
        rows = deduplicate_rows(table);
        for (codes, column) in extra_codes.iter_mut().zip(&table.columns) {
            *codes = IntervalSet::from_range(get_value_codes(column));
        }
    } else {
        let lattice = HypothesisLattice::new(table, operators, &rows);
        let negatives = !labels.clone();
        let covered_negatives = lattice.filter_covered_by_specific(table, negatives.clone())?;
        if covered_negatives.is_empty() {
            rows.extend(lattice.find_nearest_negatives(negatives)?);
            rows.sort_unstable();
            extra_codes =
                (0..table.columns.len()).map(|column| lattice.find_distinguishing_codes(column)).collect();
        } else {
            rows = find_earliest_conflict(table, operators, labels, &covered_negatives);
        }
    }
    let columns = table
        .columns
        .par_iter()
        .zip(&extra_codes)
        .map(|(column, codes)| select_rows(column, &rows, codes))
        .collect();
    let table = Table { schema: table.schema.clone(), columns, rows: rows.len() };
    Ok((rows, table))
}

/// Adds to each column's dictionary the values that background knowledge declares.
pub(super) fn add_declared_values(mut table: Table, operators: OperatorSet) -> Result<Table> {
    for (attribute, column) in table.schema.columns.iter().zip(&mut table.columns) {
        let group_members = attribute.kinds.iter().flat_map(|group| &group.members);
        let mut values: Vec<Option<Value>> =
            attribute.declared.iter().flatten().chain(group_members).cloned().map(Some).collect();
        if let (Some(_), Scale::YesNo { yes, no }) = (&attribute.defined_as, &attribute.scale) {
            values.extend([yes, no].map(|text| Some(text.as_str().into())));
        }
        if let Some((min, max)) = attribute.range.filter(|_| !operators.for_attribute(attribute).range) {
            if max.abs_diff(min) >= MAX_DECLARED_INTEGERS {
                let cause = format!("the range of {:?} has over a million integers", attribute.name);
                return Err(Error::limit(cause).hint(message!["add range to ", Flag::new("conditions")]));
            }
            values.extend((min..=max).map(|integer| Some(Value::Number(integer as f64))));
        }
        if !values.is_empty() {
            let declared = Column::new(attribute, &values)?;
            let dictionary_only =
                select_rows(&declared, &[], &IntervalSet::from_range(get_value_codes(&declared)));
            *column = concat_columns(column, &dictionary_only, attribute);
        }
    }
    Ok(table)
}
