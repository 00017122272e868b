//! A set of tuples, with an index built on demand for each set of bound columns.

use std::sync::OnceLock;

use super::Symbol;
use crate::bits::{BitSet, iter_ones};
use crate::index::{KeyIndex, TupleSet};

pub(crate) const MAX_ARITY: usize = 12;
/// From this row count, a selective one-column index is preferred to building a hash index on several.
const LARGE_ROW_COUNT: usize = 50_000;
const MAX_SCANNED_BUCKET_SIZE: usize = 32;

pub(crate) struct Relation {
    arity: usize,
    row_count: usize,
    cells: Vec<Symbol>,
    /// Indexed by the bit mask of the key's columns.
    indexes: Vec<OnceLock<Box<KeyIndex>>>,
    distinct_counts: OnceLock<Vec<usize>>,
}

impl Relation {
    /// The relation of `row_count` distinct rows, concatenated in `cells`.
    pub fn new(arity: usize, row_count: usize, cells: Vec<Symbol>) -> Self {
        let indexes = (0..1usize << arity).map(|_| OnceLock::new()).collect();
        Self { arity, row_count, cells, indexes, distinct_counts: OnceLock::new() }
    }

    pub fn empty(arity: usize) -> Self {
        Self::new(arity, 0, Vec::new())
    }

    /// Like [`Self::new`], for rows that may repeat. The first occurrence of each is kept.
    pub fn from_repeated_rows(arity: usize, row_count: usize, cells: Vec<Symbol>) -> Self {
        let relation = Self::new(arity, row_count, cells);
        if relation.get_distinct_counts().contains(&row_count) {
            return relation;
        }
        let is_first = |row: usize| relation.find_row(relation.get_row(row)) == Some(row);
        let first_rows: Vec<usize> = (0..row_count).filter(|&row| is_first(row)).collect();
        if first_rows.len() == row_count {
            return relation;
        }
        let cells = first_rows.iter().flat_map(|&row| relation.get_row(row)).copied().collect();
        Self::new(arity, first_rows.len(), cells)
    }

    pub fn arity(&self) -> usize {
        self.arity
    }

    pub fn row_count(&self) -> usize {
        self.row_count
    }

    #[inline(always)]
    pub fn get_row(&self, row: usize) -> &[Symbol] {
        &self.cells[row * self.arity..][..self.arity]
    }

    pub fn rows(&self) -> impl Iterator<Item = &[Symbol]> {
        (0..self.row_count).map(|row| self.get_row(row))
    }

    pub fn iter_column(&self, column: usize) -> impl Iterator<Item = Symbol> {
        self.cells.iter().skip(column).step_by(self.arity).copied()
    }

    /// The index whose key is the columns in the bit mask `columns`.
    #[inline]
    pub fn get_index(&self, columns: usize) -> &KeyIndex {
        self.indexes[columns].get_or_init(|| {
            let columns: Vec<usize> = iter_ones(columns as u64).collect();
            let get_code = |row: usize, part: usize| self.cells[row * self.arity + columns[part]];
            Box::new(KeyIndex::new(self.row_count, columns.len(), get_code))
        })
    }

    /// The subset of `bound_columns` to look up. The caller compares the others.
    #[inline]
    pub fn select_key_columns(&self, bound_columns: usize) -> usize {
        if self.row_count < LARGE_ROW_COUNT {
            return bound_columns;
        }
        let distinct_counts = self.get_distinct_counts();
        let best_column = iter_ones(bound_columns as u64).max_by_key(|&column| distinct_counts[column]);
        let is_selective =
            |&columns: &usize| self.get_index(columns).max_bucket_size() <= MAX_SCANNED_BUCKET_SIZE;
        best_column.map(|column| 1 << column).filter(is_selective).unwrap_or(bound_columns)
    }

    /// The first row that equals `tuple`.
    #[inline]
    pub fn find_row(&self, tuple: &[Symbol]) -> Option<usize> {
        let key_columns = self.select_key_columns((1 << self.arity) - 1);
        let key =
            if key_columns.is_power_of_two() { &tuple[key_columns.ilog2() as usize..][..1] } else { tuple };
        let rows = self.get_index(key_columns).find_rows(key);
        rows.iter().map(|&row| row as usize).find(|&row| self.get_row(row).iter().eq(tuple))
    }

    /// The number of distinct values in each column.
    pub fn get_distinct_counts(&self) -> &[usize] {
        self.distinct_counts.get_or_init(|| {
            let symbol_count = self.cells.iter().max().map_or(0, |&symbol| symbol as usize + 1);
            (0..self.arity).map(|column| self.collect_values(column, symbol_count).count()).collect()
        })
    }

    /// The symbols in `column`, all of which are below `symbol_count`.
    pub fn collect_values(&self, column: usize, symbol_count: usize) -> BitSet {
        BitSet::from_indices(symbol_count, self.iter_column(column).map(|symbol| symbol as usize))
    }

    /// The expected number of rows that match values in `bound_columns`, if columns are independent.
    pub fn estimate_fanout(&self, bound_columns: usize) -> f64 {
        let distinct_counts = self.get_distinct_counts();
        let key_count: f64 =
            iter_ones(bound_columns as u64).map(|column| distinct_counts[column] as f64).product();
        self.row_count as f64 / key_count.max(1.0)
    }
}

impl From<TupleSet> for Relation {
    fn from(tuples: TupleSet) -> Self {
        Self::new(tuples.arity(), tuples.len(), tuples.into_codes())
    }
}
