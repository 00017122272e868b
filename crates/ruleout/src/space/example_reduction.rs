//! Selection of the few examples that determine a version space.
//!
//! The *spanning* positives have the same least general generalisation as all positives. A negative
//! *dominates* another row if its clause subsumes that row's, so that excluding it also excludes the row.

use std::borrow::Borrow;

use rayon::prelude::*;

use super::columns::get_value_codes;
use super::decode::BoundStyle;
use super::lattice::{ConditionForm, ConstraintType, HypothesisLattice};
use crate::Result;
use crate::bits::BitSet;
use crate::logic::value_set::ValueSet;
use crate::logic::{Condition, IntervalSet, OperatorSet};
use crate::search::sampling::sample_at_least;
use crate::search::{Budget, Clause, OrdinalLiteral, WorkMeter, find_unsubsumed_clauses};
use crate::table::{Column, MISSING_CODE, Table, with_codes};

/// Limits on the pairwise subsumption test: its negatives, their cells and its work.
const MAX_SUBSUMPTION_ROWS: usize = 20_000;
const MAX_SUBSUMPTION_CELLS: usize = 4_000_000;
const MAX_SUBSUMPTION_WORK: u64 = 100_000_000;
/// The target for the sample size times the variable count, when sampling for dominating negatives.
const SAMPLE_CELL_COUNT: usize = 40_000;
/// The maximum number of sampled negatives that are tested for dominance over the sample.
const MAX_DOMINANCE_TESTS: usize = 48;
/// Testing rows individually is faster than scanning the column if under one row in this many is selected.
const SPARSE_SELECTION_RATIO: usize = 24;

/// A small spanning subset of the positives among the first `row_count` rows, ascending.
pub(super) fn find_spanning_positives(
    table: &Table,
    operators: OperatorSet,
    labels: &BitSet,
    row_count: usize,
) -> Vec<usize> {
    let positives: Vec<u32> =
        labels.iter().take_while(|&row| row < row_count).map(|row| row as u32).collect();
    let Some(&first_positive) = positives.first() else { return Vec::new() };
    let span_column = |(attribute, column): (_, &Column)| {
        let form = ConditionForm::new(attribute, operators);
        with_codes!(&column.codes, |codes| {
            let cells = positives.iter().map(|&row| (u32::from(codes[row as usize]), row));
            match form {
                ConditionForm::Range => find_extreme_rows(cells),
                _ if form == ConditionForm::ValueSet || operators.missing || !attribute.kinds.is_empty() => {
                    find_first_row_per_code(cells, column.distinct_count(), usize::MAX)
                }
                _ => find_first_row_per_code(cells, column.distinct_count(), 2),
            }
        })
    };
    let columns =
        table.schema.columns.par_iter().zip(&table.columns).with_min_len(1 + 50_000 / positives.len());
    let mut rows: Vec<usize> =
        columns.flat_map_iter(span_column).chain([first_positive]).map(|row| row as usize).collect();
    rows.sort_unstable();
    rows.dedup();
    rows
}

/// Of the `(code, row)` pairs in `cells`, the first row with the minimum code and the first with the maximum.
/// A missing value has the lowest code.
fn find_extreme_rows(cells: impl Iterator<Item = (u32, u32)>) -> Vec<u32> {
    // The code, or its complement, in the high 32 bits and the row in the low.
    let (mut min_key, mut max_key) = (u64::MAX, u64::MAX);
    for (code, row) in cells {
        min_key = min_key.min(u64::from(code) << 32 | u64::from(row));
        max_key = max_key.min(u64::from(!code) << 32 | u64::from(row));
    }
    vec![min_key as u32, max_key as u32]
}

/// The first row with each code in `cells`, up to `max_rows`. It also stops at a missing and a non-missing
/// value, since no condition covers both.
fn find_first_row_per_code(
    cells: impl Iterator<Item = (u32, u32)>,
    value_count: usize,
    max_rows: usize,
) -> Vec<u32> {
    let (mut seen_codes, mut rows) = (BitSet::empty(value_count + 1), Vec::new());
    for (code, row) in cells {
        if !seen_codes.contains(code as usize) {
            seen_codes.insert(code as usize);
            rows.push(row);
            if rows.len() == max_rows || rows.len() > 1 && seen_codes.contains(MISSING_CODE as usize) {
                break;
            }
        }
    }
    rows
}

/// Retains the `rows` that `condition` on `column` covers if `keep_covered`, and otherwise those it excludes.
fn filter_rows(
    table: &Table,
    column: usize,
    condition: &Condition,
    keep_covered: bool,
    rows: &mut BitSet,
) -> Result<()> {
    let (attribute, cells) = (&table.schema.columns[column], &table.columns[column]);
    let covered_codes = cells.find_codes(&ValueSet::from_predicate(&condition.test, attribute)?, attribute);
    if rows.count() * SPARSE_SELECTION_RATIO < table.rows {
        let is_kept = |&row: &usize| covered_codes.contains(cells.codes.get(row)) == keep_covered;
        *rows = BitSet::from_indices(table.rows, rows.iter().filter(is_kept));
    } else if keep_covered {
        *rows &= &cells.find_rows_with_codes(&covered_codes);
    } else {
        *rows -= &cells.find_rows_with_codes(&covered_codes);
    }
    Ok(())
}

impl<T: Borrow<Table>> HypothesisLattice<T> {
    /// The `rows` of `table`, which has the lattice's columns, that the most specific hypothesis covers.
    pub fn filter_covered_by_specific(&self, table: &Table, mut rows: BitSet) -> Result<BitSet> {
        let specific = self.build_most_specific();
        for (column, literals) in self.split_over_all_columns(&specific) {
            for condition in self.decode_conditions(column, literals, BoundStyle::Tight) {
                filter_rows(table, column, &condition, true, &mut rows)?;
            }
        }
        Ok(rows)
    }

    /// Removes the `rows` of `table` that every literal of `clause` excludes.
    fn remove_dominated_rows(
        &self,
        clause: &[OrdinalLiteral],
        table: &Table,
        rows: &mut BitSet,
    ) -> Result<()> {
        let mut dominated = rows.clone();
        for &literal in clause {
            let column = self.constraints[literal.variable].column;
            filter_rows(table, column, &self.decode_loose_condition(literal), false, &mut dominated)?;
            if dominated.is_empty() {
                return Ok(());
            }
        }
        *rows -= &dominated;
        Ok(())
    }

    /// The `negatives` that no other dominates. Past the subsumption limits it also returns some dominated
    /// ones, which do not change the version space.
    pub fn find_nearest_negatives(&self, mut negatives: BitSet) -> Result<Vec<usize>> {
        let sample_size = (SAMPLE_CELL_COUNT / self.variables.len().max(1)).clamp(64, 2048);
        // Filter by sampled dominating negatives, while each round removes at least an eighth of the rows.
        loop {
            let previous_count = negatives.count();
            if previous_count <= 2 * sample_size {
                break;
            }
            for (row, clause) in self.find_dominating_negatives(sample_at_least(&negatives, sample_size)) {
                self.remove_dominated_rows(&clause, self.table(), &mut negatives)?;
                negatives.insert(row);
            }
            if negatives.count() > previous_count - previous_count / 8 {
                break;
            }
        }
        let rows: Vec<usize> = negatives.iter().collect();
        if rows.len() > MAX_SUBSUMPTION_ROWS || rows.len() * self.encodings.len() > MAX_SUBSUMPTION_CELLS {
            return Ok(rows);
        }
        let mut meter = WorkMeter::new(&Budget::default().with_work_limit(MAX_SUBSUMPTION_WORK));
        let kept_indices = find_unsubsumed_clauses(&self.build_clauses(&rows), &mut meter);
        Ok(kept_indices.map(|indices| indices.iter().map(|&index| rows[index]).collect()).unwrap_or(rows))
    }

    /// Greedily selects negatives from the ascending `sample` that each dominate at least 2 % of it, and at
    /// least 3 rows, among those not yet dominated. Tests short clauses first. Returns `(row, clause)` pairs.
    fn find_dominating_negatives(&self, mut sample: Vec<usize>) -> Vec<(usize, Clause)> {
        let min_dominated_count = (sample.len() / 50).max(3);
        let mut candidates: Vec<(usize, Clause)> =
            sample.iter().copied().zip(self.build_clauses(&sample)).collect();
        let compute_slack = |literal: &OrdinalLiteral| {
            u128::from(self.variables[literal.variable].domain_size - literal.min_value)
        };
        candidates
            .sort_by_cached_key(|(_, clause)| (clause.len(), clause.iter().map(compute_slack).sum::<u128>()));
        let (mut dominating, mut test_count) = (Vec::new(), 0);
        for (row, clause) in candidates {
            if test_count < MAX_DOMINANCE_TESTS && sample.binary_search(&row).is_ok() {
                test_count += 1;
                let is_undominated =
                    |&other: &usize| clause.iter().any(|&literal| self.literal_covers(literal, other));
                let undominated: Vec<usize> = sample.iter().copied().filter(is_undominated).collect();
                if undominated.len() + min_dominated_count <= sample.len() {
                    sample = undominated;
                    dominating.push((row, clause));
                }
            }
        }
        dominating
    }

    /// The codes of `column` whose values distinguish hypotheses, and so must stay in its dictionary.
    pub fn find_distinguishing_codes(&self, column: usize) -> IntervalSet<u32> {
        let (encoding, all_codes) = (&self.encodings[column], get_value_codes(&self.table().columns[column]));
        if !self.has_positives || encoding.form == ConditionForm::ValueSet && !encoding.variables.is_empty() {
            return IntervalSet::from_range(all_codes);
        }
        let get_excludable_codes = |variable: usize| match (
            self.get_constraint_type(variable),
            self.variables[variable].domain_size as u32,
        ) {
            _ if self.get_attribute(column).is_closed() => None,
            (ConstraintType::LowerBound, domain_size) => Some(1..domain_size),
            (ConstraintType::UpperBound, domain_size) => Some(all_codes.end - domain_size..all_codes.end),
            _ => None,
        };
        IntervalSet::from_ranges(encoding.variables.clone().filter_map(get_excludable_codes))
    }
}
