//! The version space before its first positive example, when S is `false` and literals can conflict.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hasher};

use foldhash::{HashMap, HashSet};
use num_bigint::BigUint;

use super::concat::concat_tables;
use super::lattice::{ConditionForm, ConstraintType, HypothesisLattice, has_open_domain};
use super::predict::build_classification_error;
use crate::Result;
use crate::bits::{BitSet, iter_ones};
use crate::logic::OperatorSet;
use crate::search::{Budget, StopReason, WorkMeter};
use crate::table::{MISSING_CODE, Table};

/// The maximum number of row indices in one layer of the dynamic programme: about 400 MB.
const MAX_LAYER_SIZE: usize = 50_000_000;

/// The first of each group of equal rows. A large table in which duplicates are unlikely keeps all rows.
pub(super) fn deduplicate_rows(table: &Table) -> Vec<usize> {
    let combination_count =
        table.columns.iter().fold(1usize, |count, column| count.saturating_mul(column.distinct_count() + 1));
    if table.rows > 100_000 && combination_count / 16 > table.rows {
        return (0..table.rows).collect();
    }
    let mut seen = ProjectedRowSet::new(table, (0..table.columns.len()).collect());
    (0..table.rows).filter(|&row| seen.insert(row)).collect()
}

/// A hash set of row indices, in which two rows are equal if they have the same codes in `columns`.
struct ProjectedRowSet<'a> {
    table: &'a Table,
    columns: Vec<usize>,
    rows: hashbrown::HashTable<u32>,
}

impl<'a> ProjectedRowSet<'a> {
    fn new(table: &'a Table, columns: Vec<usize>) -> Self {
        Self { table, columns, rows: hashbrown::HashTable::new() }
    }

    fn hash_row(table: &Table, columns: &[usize], row: usize) -> u64 {
        let mut hasher = foldhash::fast::FixedState::default().build_hasher();
        columns.iter().for_each(|&column| hasher.write_u32(table.columns[column].codes.get(row)));
        hasher.finish()
    }

    fn contains(&self, row: usize) -> bool {
        let get_codes = |&column: &usize| &self.table.columns[column].codes;
        let is_equal = |&other: &u32| {
            self.columns.iter().map(get_codes).all(|codes| codes.get(row) == codes.get(other as usize))
        };
        self.rows.find(Self::hash_row(self.table, &self.columns, row), is_equal).is_some()
    }

    /// Returns whether the set had no equal row.
    fn insert(&mut self, row: usize) -> bool {
        let is_new = !self.contains(row);
        if is_new {
            let hash_row = |&row: &u32| Self::hash_row(self.table, &self.columns, row as usize);
            self.rows.insert_unique(hash_row(&(row as u32)), row as u32, hash_row);
        }
        is_new
    }
}

/// The rows of `new_table` that no hypothesis covers without covering a row of `negatives`. Such a row
/// equals a negative in every column on which some condition covers the row.
pub(super) fn find_uncoverable_rows(
    negatives: &Table,
    operators: OperatorSet,
    new_table: &Table,
    budget: &Budget,
) -> Result<BitSet> {
    let combined = concat_tables(negatives, new_table)?;
    let lattice = HypothesisLattice::new(&combined, operators, &[]);
    let mut rows_by_testable_columns: HashMap<Vec<usize>, Vec<usize>> = HashMap::default();
    let mut testable_columns = Vec::new();
    for row in negatives.rows..combined.rows {
        testable_columns.clear();
        testable_columns.extend((0..combined.columns.len()).filter(|&column| {
            lattice.encodings[column].form != ConditionForm::Unconstrained
                && (operators.missing || lattice.get_code(column, row) != MISSING_CODE)
        }));
        match rows_by_testable_columns.get_mut(&testable_columns) {
            Some(rows) => rows.push(row),
            None => drop(rows_by_testable_columns.insert(testable_columns.clone(), vec![row])),
        }
    }
    let mut uncoverable = BitSet::empty(new_table.rows);
    let (pattern_count, mut meter) = (rows_by_testable_columns.len(), WorkMeter::new(budget));
    for (pattern_index, (columns, rows)) in rows_by_testable_columns.into_iter().enumerate() {
        budget.report_progress("classifying", Some(pattern_index as f64 / pattern_count as f64));
        meter.spend(negatives.rows * (1 + columns.len())).map_err(build_classification_error)?;
        let mut negative_set = ProjectedRowSet::new(&combined, columns);
        (0..negatives.rows).for_each(|negative| _ = negative_set.insert(negative));
        rows.into_iter()
            .filter(|&row| negative_set.contains(row))
            .for_each(|row| uncoverable.insert(row - negatives.rows));
    }
    Ok(uncoverable)
}

impl<T: Borrow<Table>> HypothesisLattice<T> {
    /// Whether `column` has a variable of `constraint_type`: `Missing`, `NotMissing` or `InDictionary`.
    /// Those are among its first three variables.
    fn has_variable(&self, column: usize, constraint_type: &ConstraintType) -> bool {
        let mut variables = self.encodings[column].variables.clone().take(3);
        variables.any(|variable| self.get_constraint_type(variable) == constraint_type)
    }

    /// Whether every maximally specific hypothesis covers one of `negatives`, which leaves only `false`.
    /// That cannot happen if a constrainable column has an open domain.
    pub fn is_only_false_consistent(&self, negatives: &[usize]) -> bool {
        if (0..self.encodings.len()).any(|column| {
            self.encodings[column].form != ConditionForm::Unconstrained
                && has_open_domain(self.get_attribute(column))
        }) {
            return false;
        }
        let columns: Vec<usize> = self.iter_constrained_columns().collect();
        let count_cell_values = |&column: &usize| {
            self.encodings[column]
                .value_count
                .saturating_add(self.has_variable(column, &ConstraintType::Missing).into())
        };
        let combination_count = columns.iter().map(count_cell_values).fold(1, u64::saturating_mul);
        if combination_count > negatives.len() as u64 {
            return false;
        }
        let is_fully_testable = |row| {
            self.operators.missing || columns.iter().all(|&column| self.get_code(column, row) != MISSING_CODE)
        };
        let mut seen = ProjectedRowSet::new(self.table(), columns.clone());
        negatives.iter().filter(|&&row| is_fully_testable(row) && seen.insert(row)).count() as u64
            == combination_count
    }

    /// The number of distinct satisfiable conditions on `column`, including `true`.
    pub fn count_column_conditions(&self, column: usize) -> BigUint {
        let encoding = &self.encodings[column];
        let value_count = encoding.value_count;
        let special_count =
            [ConstraintType::Missing, ConstraintType::NotMissing, ConstraintType::InDictionary]
                .iter()
                .filter(|constraint_type| self.has_variable(column, constraint_type))
                .count();
        match encoding.form {
            ConditionForm::Range if value_count > 0 => {
                (BigUint::from(value_count) + 1u8) * value_count / 2u8 + special_count
            }
            ConditionForm::ValueSet if value_count > 0 => {
                (BigUint::from(1u8) << value_count) - 1u8 + special_count
            }
            _ => BigUint::from(encoding.variables.len() + 1),
        }
    }

    /// The number of hypotheses, including `false`, that cover none of `negatives`.
    ///
    /// It uses dynamic programming over the columns. A state is the set of negatives that are still covered.
    pub fn count_consistent_with_negatives(
        &self,
        negatives: &[usize],
        budget: &Budget,
    ) -> Result<BigUint, StopReason> {
        let mut meter = WorkMeter::new(budget);
        let initial_state: Vec<u32> = negatives.iter().map(|&row| row as u32).collect();
        let mut layer = HashMap::from_iter([(initial_state, BigUint::from(1u8))]);
        for column in self.iter_constrained_columns() {
            let (mut next_layer, mut layer_size) = (HashMap::<Vec<u32>, BigUint>::default(), 0);
            let total_condition_count = self.count_column_conditions(column);
            for (rows, prefix_count) in layer {
                let mut excluding_all_count = total_condition_count.clone();
                self.for_each_covered_subset(column, &rows, &mut |mut covered, condition_count| {
                    meter.spend(200 + 20 * covered.len() + prefix_count.bits() as usize / 8)?;
                    if !covered.is_empty() {
                        covered.sort_unstable();
                        excluding_all_count -= &condition_count;
                        let total = next_layer.entry(covered).or_insert_with_key(|covered| {
                            layer_size += covered.len() + 20;
                            BigUint::ZERO
                        });
                        *total += condition_count * &prefix_count;
                    }
                    if layer_size > MAX_LAYER_SIZE { Err(StopReason::WorkLimit) } else { Ok(()) }
                })?;
                *next_layer.entry(Vec::new()).or_default() += excluding_all_count * prefix_count;
            }
            layer = next_layer;
        }
        Ok(layer.remove(&Vec::new()).unwrap_or_default() + 1u8)
    }

    /// Calls `visit(subset, count)` for groups of `count` conditions on `column` that each cover exactly
    /// `subset` of `rows`. Conditions that cover none of `rows` may be skipped.
    fn for_each_covered_subset(
        &self,
        column: usize,
        rows: &[u32],
        visit: &mut dyn FnMut(Vec<u32>, BigUint) -> Result<(), StopReason>,
    ) -> Result<(), StopReason> {
        let encoding = &self.encodings[column];
        let get_code = |&row: &u32| self.get_code(column, row as usize);
        let mut sorted_rows = rows.to_vec();
        sorted_rows.sort_by_key(get_code);
        let (missing, non_missing) =
            sorted_rows.split_at(sorted_rows.partition_point(|row| get_code(row) == MISSING_CODE));
        let groups: Vec<&[u32]> =
            non_missing.chunk_by(|left, right| get_code(left) == get_code(right)).collect();
        let one = || BigUint::from(1u8);
        let has_not_missing = self.has_variable(column, &ConstraintType::NotMissing);
        let has_in_dictionary = self.has_variable(column, &ConstraintType::InDictionary);
        // The condition `true`. With neither parent variable, the full range or set below is `true` itself.
        if has_not_missing
            || has_in_dictionary
            || matches!(encoding.form, ConditionForm::Equality | ConditionForm::Unconstrained)
            || encoding.value_count == 0
        {
            visit(rows.to_vec(), one())?;
        }
        if self.has_variable(column, &ConstraintType::Missing) {
            visit(missing.to_vec(), one())?;
        }
        match encoding.form {
            ConditionForm::Range => {
                let get_rank = |group: usize| self.get_rank(column, get_code(&groups[group][0]));
                for first in 0..groups.len() {
                    let min_lower_rank = first.checked_sub(1).map_or(0, |previous| get_rank(previous) + 1);
                    let lower_bound_count = get_rank(first) + 1 - min_lower_rank;
                    for last in first..groups.len() {
                        let next_rank =
                            if last + 1 < groups.len() { get_rank(last + 1) } else { encoding.value_count };
                        let upper_bound_count = next_rank - get_rank(last);
                        visit(
                            groups[first..=last].concat(),
                            BigUint::from(lower_bound_count) * upper_bound_count,
                        )?;
                    }
                }
            }
            ConditionForm::ValueSet => {
                if has_not_missing && has_in_dictionary {
                    visit(non_missing.to_vec(), one())?;
                }
                for subset in 1..1u64.checked_shl(groups.len() as u32).ok_or(StopReason::WorkLimit)? {
                    let covered = iter_ones(subset).flat_map(|group| groups[group]).copied();
                    visit(covered.collect(), one() << (encoding.value_count - groups.len() as u64))?;
                }
            }
            ConditionForm::Equality | ConditionForm::Unconstrained => {
                let present_codes: HashSet<u32> = groups.iter().map(|group| get_code(&group[0])).collect();
                for variable in encoding.variables.clone() {
                    let is_covered = |row: &u32| self.get_max_covering_value(variable, get_code(row)) == 1;
                    let covered = match *self.get_constraint_type(variable) {
                        ConstraintType::Missing => Vec::new(),
                        ConstraintType::Equal(code) if !present_codes.contains(&code) => Vec::new(),
                        ConstraintType::Equal(code) => {
                            groups[groups.partition_point(|group| get_code(&group[0]) < code)].to_vec()
                        }
                        _ => non_missing.iter().copied().filter(is_covered).collect(),
                    };
                    visit(covered, one())?;
                }
            }
        }
        Ok(())
    }
}
