//! Builds the branches of a split: the condition and the rows of each.

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::split::{Partition, Split};
use crate::Result;
use crate::logic::{Condition, Predicate, Value};
use crate::table::{MISSING_CODE, Table};

/// A column with at most this many values gets a branch for each, even if no row at the node has it.
const MAX_EXHAUSTIVE_VALUE_COUNT: usize = 32;

/// The values of a column that always get a branch.
#[derive(Default)]
struct BranchValues {
    /// In order of first occurrence in the table.
    codes: Vec<u32>,
    /// The declared values that no row has.
    unseen: Vec<Value>,
}

pub(super) struct BranchBuilder<'a> {
    table: &'a Table,
    /// A cache, keyed by the index of each column that has been split by value.
    branch_values: HashMap<usize, BranchValues>,
}

impl<'a> BranchBuilder<'a> {
    pub fn new(table: &'a Table) -> Self {
        Self { table, branch_values: HashMap::default() }
    }

    pub fn build_branches(&mut self, split: &Split, rows: &[u32]) -> Result<Vec<(Condition, Vec<u32>)>> {
        let (attribute, column) =
            (&self.table.schema().columns[split.column], &self.table.columns()[split.column]);
        let get_code = |row: u32| column.codes.get(row as usize);
        let (missing, non_missing): (Vec<u32>, Vec<u32>) =
            rows.iter().partition(|&&row| get_code(row) == MISSING_CODE);
        let mut branches = match split.partition {
            Partition::Threshold(threshold) => {
                let (below, above) = non_missing.iter().partition(|&&row| get_code(row) < threshold);
                vec![
                    (Predicate::Below(column.value(threshold)), below),
                    (Predicate::AtLeast(column.value(threshold)), above),
                ]
            }
            Partition::ByMissingness => vec![(Predicate::Known, non_missing)],
            Partition::ByValue => {
                if !self.branch_values.contains_key(&split.column) {
                    self.branch_values.insert(split.column, list_branch_values(self.table, split.column)?);
                }
                let BranchValues { codes, unseen } = &self.branch_values[&split.column];
                let mut rows_by_code: IndexMap<u32, Vec<u32>, foldhash::fast::FixedState> =
                    codes.iter().map(|&code| (code, Vec::new())).collect();
                non_missing.iter().for_each(|&row| rows_by_code.entry(get_code(row)).or_default().push(row));
                let seen = rows_by_code.into_iter().map(|(code, rows)| (column.value(code), rows));
                let values = seen.chain(unseen.iter().map(|value| (value.clone(), Vec::new())));
                values.map(|(value, rows)| (Predicate::Equal(value), rows)).collect()
            }
        };
        branches.extend((!missing.is_empty()).then_some((Predicate::Missing, missing)));
        Ok(branches
            .into_iter()
            .map(|(predicate, rows)| (Condition::on_attribute(attribute, predicate), rows))
            .collect())
    }
}

fn list_branch_values(table: &Table, column: usize) -> Result<BranchValues> {
    let (attribute, column) = (&table.schema().columns[column], &table.columns()[column]);
    if attribute.is_ordered() || column.distinct_count() > MAX_EXHAUSTIVE_VALUE_COUNT {
        return Ok(BranchValues::default());
    }
    let mut seen_codes = HashSet::default();
    let non_missing =
        (0..table.row_count()).map(|row| column.codes.get(row)).filter(|&code| code != MISSING_CODE);
    let codes = non_missing.filter(|&code| seen_codes.insert(code)).take(column.distinct_count()).collect();
    let seen_keys = column.values().map(|value| attribute.compute_key(&value)).collect::<Result<Vec<_>>>()?;
    let declared =
        attribute.declared.iter().filter(|values| values.len() <= MAX_EXHAUSTIVE_VALUE_COUNT).flatten();
    let unseen =
        declared.filter(|value| attribute.compute_key(value).is_ok_and(|key| !seen_keys.contains(&key)));
    Ok(BranchValues { codes, unseen: unseen.cloned().collect() })
}
