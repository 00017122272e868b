//! Comparison of two formulas, with a witness row on which they differ.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::Result;
use crate::logic::formula::ObservedValues;
use crate::logic::value_set::ValueSet;
use crate::logic::{Definition, Relation, Row, Value, compare_until};
use crate::search::Budget;
use crate::table::{Examples, Table};

/// The maximum number of a column's values that are tried as a replacement for a synthetic one.
const MAX_WITNESS_CANDIDATES: usize = 64;

/// How a formula compares with another.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct FormulaComparison {
    /// The other formula, as text.
    #[serde(rename = "against")]
    pub formula: String,
    /// The relation of the first formula to the other, over all possible rows.
    pub relation: Relation,
    /// A row that only one covers: the first, unless that is the more specific.
    pub witness: Option<Row>,
    /// The witness's row number, if it is a row of the table.
    pub witness_row: Option<usize>,
    /// The columns on which the formulas depend.
    pub witness_columns: Vec<String>,
    /// Whether it is the other formula that covers the witness.
    #[serde(skip)]
    pub is_other_covering: bool,
    /// How many rows of the table only one of them covers.
    pub rows_differing: usize,
}

pub(super) fn compare_formulas(
    first: &Definition,
    other: &Definition,
    examples: &Examples,
    budget: &Budget,
) -> Result<FormulaComparison> {
    let table = examples.table();
    let (first_rows, other_rows) = (table.evaluate_definition(first)?, table.evaluate_definition(other)?);
    let differences = [&first_rows - &other_rows, &other_rows - &first_rows];
    let known_rows =
        Vec::from_iter(differences.iter().filter_map(|rows| Some(table.row(rows.iter().next()?))));
    let comparison =
        compare_until(first, other, examples.schema(), &known_rows, &|| budget.spend(0).is_err())?;
    let is_other_covering = comparison.is_second_covering;
    let (covering, excluding) = if is_other_covering { (other, first) } else { (first, other) };
    let table_witness = differences[usize::from(is_other_covering)].iter().next();
    let witness_columns = comparison.witness.iter().flat_map(Row::keys).cloned().collect();
    let witness = match (table_witness, comparison.witness) {
        (Some(row), _) => Some(table.row(row)),
        (None, Some(solver_witness)) => {
            Some(complete_witness(solver_witness, covering, excluding, examples)?)
        }
        (None, None) => None,
    };
    Ok(FormulaComparison {
        formula: other.to_string(),
        relation: comparison.relation,
        witness,
        witness_row: table_witness.map(|row| examples.row_number(row)),
        witness_columns,
        is_other_covering,
        rows_differing: (&first_rows ^ &other_rows).count(),
    })
}

/// Extends `solver_witness` to all columns, and replaces synthetic values with values from the table where
/// the row remains a witness.
fn complete_witness(
    solver_witness: Row,
    covering: &Definition,
    excluding: &Definition,
    examples: &Examples,
) -> Result<Row> {
    let (table, schema) = (examples.table(), examples.schema());
    let mut row = if table.row_count() == 0 { Row::new() } else { table.row(0) };
    row.extend(solver_witness.clone());
    let derived_formulas =
        schema.columns.iter().filter_map(|attribute| attribute.defined_as.as_ref()?.as_formula());
    let formulas: Vec<&Definition> =
        [covering, excluding, &schema.impossible].into_iter().chain(derived_formulas).collect();
    for (index, attribute) in schema.columns.iter().enumerate() {
        let is_synthetic = |cell: &Option<Value>| match cell {
            Some(value) => examples.find_value(index, value).is_none(),
            None => !attribute.has_blanks,
        };
        if attribute.is_derived() || !solver_witness.get(&attribute.name).is_some_and(is_synthetic) {
            continue;
        }
        let candidates = select_representative_values(table, index, &formulas)?;
        let substitute_value = |value: &Value| {
            row.clone().into_iter().chain([(attribute.name.clone(), Some(value.clone()))]).collect()
        };
        let rows = Table::from_rows(schema, &candidates.iter().map(substitute_value).collect::<Vec<Row>>())?;
        let witness_rows = &(&rows.evaluate_definition(covering)? - &rows.evaluate_definition(excluding)?)
            - &rows.evaluate_definition(&schema.impossible)?;
        if let Some(found) = witness_rows.iter().next() {
            row[&attribute.name] = Some(candidates[found].clone());
        }
    }
    Ok(Table::from_rows(schema, &[row])?.row(0))
}

/// One value of the column at `index` from each interval on which `formulas` are constant.
fn select_representative_values(table: &Table, index: usize, formulas: &[&Definition]) -> Result<Vec<Value>> {
    let (attribute, column) = (&table.schema().columns[index], &table.columns()[index]);
    let mut boundary_codes = BTreeSet::from([1]);
    for condition in formulas.iter().flat_map(|formula| formula.conditions()) {
        if condition.column == attribute.name {
            let code_set =
                column.find_codes(&ValueSet::from_predicate(&condition.test, attribute)?, attribute);
            boundary_codes.extend(code_set.ranges().iter().flat_map(|range| [range.start, range.end]));
        }
    }
    let codes = boundary_codes.into_iter().filter(|code| (1..=column.distinct_count() as u32).contains(code));
    Ok(codes.take(MAX_WITNESS_CANDIDATES).map(|code| column.value(code)).collect())
}
