//! The fraction of a space's hypotheses that cover a new row: a ratio of two model counts.

use std::sync::Arc;

use foldhash::HashMap;
use num_bigint::BigUint;
use num_traits::ToPrimitive;
use rayon::prelude::*;

use super::columns::{find_code, get_sort_key, select_rows};
use super::concat::concat_tables;
use super::lattice::{ConditionForm, HypothesisLattice};
use super::problem::ConsistencyProblem;
use super::version_space::Space;
use crate::Result;
use crate::bits::BitSet;
use crate::search::{Budget, StopReason, count_solutions};
use crate::table::{MISSING_CODE, Table};

const MAX_WORK_PER_COUNT: u64 = 1_000_000_000;
/// The work limit for all counts together is `BASE_WORK + WORK_PER_ROW * row count`.
const BASE_WORK: u64 = 4_000_000_000;
const WORK_PER_ROW: u64 = 2_000;
/// The maximum number of rows whose counts run in parallel.
const MAX_BATCH_SIZE: usize = 512;

/// An equivalence class of the cells of one column: cells in one class have the same effect on a vote.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum CellClass {
    /// S covers the cell.
    Covered,
    /// Every condition on the column excludes the cell, and its value adds no hypothesis.
    Excluded,
    /// The value with this code in the space's dictionary.
    Observed(u32),
    /// A value that adds hypotheses, and sorts just before this code in the space's dictionary.
    Novel(u32),
    /// An integer of a declared range, with this code in the new table.
    DeclaredInteger(u32),
}

/// The class of a row's cell in each used column. Rows with equal signatures share their counts.
type RowSignature = Vec<CellClass>;
type CountOrStop = Result<BigUint, StopReason>;
type CountCache = HashMap<RowSignature, CountOrStop>;

pub(super) struct VoteCounter<'a> {
    space: &'a Space,
    problem: &'a ConsistencyProblem,
    /// The rows to vote on, with the same columns as `space`.
    new_table: &'a Table,
    used_columns: Vec<usize>,
    budget: Budget,
}

impl<'a> VoteCounter<'a> {
    pub fn new(
        space: &'a Space,
        problem: &'a ConsistencyProblem,
        new_table: &'a Table,
        budget: &Budget,
    ) -> Self {
        let budget = budget.with_work_limit(BASE_WORK + WORK_PER_ROW * new_table.rows as u64);
        Self { space, problem, new_table, used_columns: space.find_used_columns(), budget }
    }

    /// Computes the entries of `shares` that are `None`. Returns the stop reason if any remains `None`.
    pub fn fill_shares(&self, shares: &mut [Option<f64>]) -> Result<Option<StopReason>> {
        let (lattice, new_table) = (&*self.problem.lattice, self.new_table);
        let undecided_rows = Vec::from_iter((0..shares.len()).filter(|&row| shares[row].is_none()));
        if lattice.has_positives && !undecided_rows.is_empty() {
            // Built in advance, so that this work is not charged to whichever count happens to run first.
            self.problem.get_or_build_cnf(&self.budget.with_work_limit(MAX_WORK_PER_COUNT)).ok();
        }
        // For each used column, the class of each code, computed on first use.
        let mut class_caches: Vec<Vec<Option<CellClass>>> = self
            .used_columns
            .iter()
            .map(|&column| vec![None; new_table.columns[column].distinct_count() + 1])
            .collect();
        let mut compute_signature = |row: usize| {
            let get_class = |(&column, cache): (&usize, &mut Vec<Option<CellClass>>)| {
                let code = new_table.columns[column].codes.get(row);
                *cache[code as usize].get_or_insert_with(|| classify_cell(lattice, new_table, column, code))
            };
            RowSignature::from_iter(self.used_columns.iter().zip(&mut class_caches).map(get_class))
        };
        // The denominators are keyed by the novel cells alone, and the numerators by the whole signature.
        let (mut space_sizes, mut covering_counts) = (CountCache::default(), CountCache::default());
        let (mut done_count, mut stop_reason) = (0, None);
        while done_count < undecided_rows.len() {
            self.budget
                .report_progress("counting votes", Some(done_count as f64 / undecided_rows.len() as f64));
            // A batch that exceeds the work limit is discarded, so the first batches are small.
            let rows = undecided_rows[done_count..].iter().take((1 + done_count / 8).min(MAX_BATCH_SIZE));
            let batch: Vec<(RowSignature, usize)> = rows.map(|&row| (compute_signature(row), row)).collect();
            let novel_batch: Vec<(RowSignature, usize)> =
                batch.iter().map(|(signature, row)| (keep_novel_cells(signature), *row)).collect();
            self.fill_cache(&mut space_sizes, novel_batch.iter(), |_, row| self.count_with_row(row, false))?;
            let has_size = |index: &usize| space_sizes.get(&novel_batch[*index].0).is_some_and(Result::is_ok);
            let rows_with_size = (0..batch.len()).filter(has_size).map(|index| &batch[index]);
            self.fill_cache(&mut covering_counts, rows_with_size, |signature, row| {
                self.count_covering(signature, row)
            })?;
            for ((signature, row), (novel_signature, _)) in batch.iter().zip(&novel_batch) {
                match (covering_counts.get(signature), space_sizes.get(novel_signature)) {
                    (Some(Ok(covering_count)), Some(Ok(size))) => {
                        shares[*row] = Some(divide_counts(covering_count, size))
                    }
                    _ => stop_reason = Some(StopReason::WorkLimit),
                }
            }
            done_count += batch.len();
            // The denominators differ only by a row's novel values, so if the first is too hard, all are.
            let is_uncountable = done_count == batch.len() && !space_sizes.values().any(Result::is_ok);
            let is_cancelled = self.budget.spend(0).is_err_and(|reason| reason != StopReason::WorkLimit);
            if done_count < undecided_rows.len() && (is_uncountable || is_cancelled) {
                stop_reason = Some(StopReason::WorkLimit);
                break;
            }
        }
        Ok(stop_reason.map(|reason| self.budget.spend(0).err().unwrap_or(reason)))
    }

    /// Runs `compute_count` in parallel for each signature in `rows` that `cache` lacks, within the budget.
    fn fill_cache<'r>(
        &self,
        cache: &mut CountCache,
        rows: impl Iterator<Item = &'r (RowSignature, usize)>,
        compute_count: impl Fn(&RowSignature, usize) -> Result<CountOrStop> + Sync,
    ) -> Result<()> {
        if self.budget.spend(0).is_ok() {
            let uncached: HashMap<&RowSignature, usize> = rows
                .filter(|(signature, _)| !cache.contains_key(signature))
                .map(|(signature, row)| (signature, *row))
                .collect();
            let counts: Vec<_> = Vec::from_iter(uncached)
                .into_par_iter()
                .map(|(signature, row)| Ok((signature.clone(), compute_count(signature, row)?)))
                .collect::<Result<_>>()?;
            // If the budget ran out, which counts finished depends on thread timing, so all are discarded.
            if self.budget.spend(0).is_ok() {
                cache.extend(counts);
            }
        }
        Ok(())
    }

    /// The number of hypotheses that cover `row`. Without novel values, the row only restricts the domains.
    fn count_covering(&self, signature: &RowSignature, row: usize) -> Result<CountOrStop> {
        let (lattice, budget) = (&self.problem.lattice, self.budget.with_work_limit(MAX_WORK_PER_COUNT));
        if !lattice.has_positives {
            return self.count_with_row(row, true);
        }
        let mut domains = Vec::from_iter(lattice.variables.iter().map(|variable| 0..variable.domain_size));
        for (&column, class) in self.used_columns.iter().zip(signature) {
            let code = match *class {
                CellClass::Covered => continue,
                CellClass::Observed(code) => code,
                CellClass::Excluded => u32::MAX,
                CellClass::Novel(_) | CellClass::DeclaredInteger(_) => return self.count_with_row(row, true),
            };
            for variable in lattice.encodings[column].variables.clone() {
                domains[variable].end =
                    domains[variable].end.min(lattice.get_max_covering_value(variable, code) + 1);
            }
        }
        let cnf = self.problem.get_or_build_cnf(&budget);
        Ok(cnf.and_then(|cnf| count_solutions(cnf.restrict_domains(domains), &budget)))
    }

    /// The size of the space after adding the values of `row` and, if `as_positive`, the row as an example.
    fn count_with_row(&self, row: usize, as_positive: bool) -> Result<CountOrStop> {
        let stored = &self.space.table;
        let work = stored
            .columns
            .iter()
            .map(|column| 1_000 + 10 * (column.distinct_count() + stored.rows) as u64)
            .sum();
        if let Err(reason) = self.budget.spend(work) {
            return Ok(Err(reason));
        }
        let mut single_row = Table { schema: self.space.schema().clone(), columns: Vec::new(), rows: 1 };
        for (attribute, column) in single_row.schema.columns.iter_mut().zip(&self.new_table.columns) {
            attribute.has_blanks |= column.codes.get(row) == MISSING_CODE;
            single_row.columns.push(select_rows(column, &[row], &Default::default()));
        }
        let combined = Arc::new(concat_tables(stored, &single_row)?);
        let labels = BitSet::from_indices(combined.rows, self.space.labels.iter().chain([stored.rows]));
        let row_count = stored.rows + usize::from(as_positive);
        let problem = ConsistencyProblem::new(combined, self.space.operators, &labels, row_count);
        Ok(problem.count_consistent(&self.budget.with_work_limit(MAX_WORK_PER_COUNT)))
    }
}

/// `signature` with every class but `Novel` replaced by `Covered`. It determines the size of the space.
fn keep_novel_cells(signature: &RowSignature) -> RowSignature {
    let keep_if_novel =
        |&class: &CellClass| if matches!(class, CellClass::Novel(_)) { class } else { CellClass::Covered };
    signature.iter().map(keep_if_novel).collect()
}

/// The class of the cells with `code` in `column` of `new_table`.
fn classify_cell(lattice: &HypothesisLattice, new_table: &Table, column: usize, code: u32) -> CellClass {
    let (attribute, encoding) = (lattice.get_attribute(column), &lattice.encodings[column]);
    let Some(key) =
        (code != MISSING_CODE).then(|| get_sort_key(&new_table.columns[column], attribute, code)).flatten()
    else {
        let is_novel = if encoding.form == ConditionForm::Range {
            !attribute.has_blanks
        } else {
            !attribute.is_nullable()
        };
        return if is_novel { CellClass::Novel(MISSING_CODE) } else { CellClass::Observed(MISSING_CODE) };
    };
    let stored_code = find_code(&lattice.table().columns[column], attribute, &key);
    let is_covered_by_specific = |code| {
        lattice.has_positives
            && encoding.variables.clone().all(|variable| {
                lattice.get_max_covering_value(variable, code) + 1 >= lattice.variables[variable].domain_size
            })
    };
    match (encoding.form, stored_code) {
        (ConditionForm::Range, _) if attribute.range.is_some() => CellClass::DeclaredInteger(code),
        (ConditionForm::ValueSet, Ok(code)) => CellClass::Observed(code),
        (_, Ok(code)) if is_covered_by_specific(code) => CellClass::Covered,
        (ConditionForm::Range, Err(next_code))
            if next_code > 1
                && u64::from(next_code) <= encoding.value_count
                && is_covered_by_specific(next_code - 1)
                && is_covered_by_specific(next_code) =>
        {
            CellClass::Covered
        }
        (ConditionForm::Range, Err(next_code)) => CellClass::Novel(next_code),
        (ConditionForm::Equality, _)
            if lattice.has_positives && (attribute.kinds.is_empty() || stored_code.is_err()) =>
        {
            CellClass::Excluded
        }
        (_, Ok(code)) => CellClass::Observed(code),
        (_, Err(_)) => CellClass::Novel(1),
    }
}

/// `numerator / denominator`, clamped strictly between 0 and 1. Both may exceed the range of `f64`.
fn divide_counts(numerator: &BigUint, denominator: &BigUint) -> f64 {
    let shift = denominator.bits().saturating_sub(1000);
    let to_float = |count: &BigUint| (count >> shift).to_f64().unwrap_or(f64::MAX);
    (to_float(numerator) / to_float(denominator)).clamp(f64::MIN_POSITIVE, 1.0 - f64::EPSILON / 2.0)
}
