//! Concatenation of the rows of two tables.

use super::columns::concat_columns;
use crate::logic::{Attribute, DateResolution, Scale, Schema, ValueKey, date};
use crate::table::{Codes, Column, Levels, Table};
use crate::{Error, Result};

/// The rows of `first` and then of `second`. Their columns are matched by name, and must be the same.
pub(super) fn concat_tables(first: &Table, second: &Table) -> Result<Table> {
    let mismatch_error = |cause: String| {
        Error::input(cause).hint("give one saved space and the other's table, which is then read to match")
    };
    let missing_column_error =
        |name: &str| mismatch_error(format!("the column {name:?} is in one input and not in another"));
    let mut unmatched: indexmap::IndexMap<&str, _> =
        second.schema.columns.iter().zip(&second.columns).map(|pair| (&*pair.0.name, pair)).collect();
    let mut table = Table {
        schema: Schema { columns: Vec::new(), impossible: first.schema.impossible.clone() },
        columns: Vec::new(),
        rows: first.rows + second.rows,
    };
    for (attribute, column) in first.schema.columns.iter().zip(&first.columns) {
        let name = &*attribute.name;
        let matched = unmatched.swap_remove(name).ok_or_else(|| missing_column_error(name))?;
        let (attribute, column) = unify_and_concat((attribute, column), matched).ok_or_else(|| {
            mismatch_error(format!(
                "the inputs give the column {name:?} different types or background knowledge"
            ))
        })?;
        table.schema.columns.push(attribute);
        table.columns.push(column);
    }
    unmatched.keys().next().map_or(Ok(table), |name| Err(missing_column_error(name)))
}

/// Whether a column has neither a value nor a declaration from which to infer its type.
pub(super) fn is_untyped(attribute: &Attribute, column: &Column) -> bool {
    column.distinct_count() == 0 && !attribute.is_closed()
}

/// Concatenates two columns whose types were inferred separately. `None` if the types differ in meaning.
fn unify_and_concat(
    (first, first_column): (&Attribute, &Column),
    (second, second_column): (&Attribute, &Column),
) -> Option<(Attribute, Column)> {
    let typed = if is_untyped(first, first_column) { second } else { first };
    let has_untyped = is_untyped(first, first_column) || is_untyped(second, second_column);
    let scale = if first.scale == second.scale || has_untyped {
        typed.scale.clone()
    } else {
        (!first.is_ordered() && !second.is_ordered()).then_some(Scale::Text)?
    };
    let get_case_flags = |attribute: &Attribute| (attribute.letter_case, attribute.case_sensitive);
    let (letter_case, case_sensitive) =
        (get_case_flags(first) == get_case_flags(second) || has_untyped).then(|| get_case_flags(typed))?;
    let resolution = match (first.resolution, second.resolution) {
        (Some(first), Some(second)) => Some(first.max(second)),
        _ => typed.resolution.filter(|_| has_untyped),
    };
    let format = first.format.merge(&second.format)?;
    let unify = |attribute: &Attribute| Attribute {
        scale: scale.clone(),
        letter_case,
        case_sensitive,
        resolution,
        has_blanks: first.has_blanks || second.has_blanks,
        format: format.clone(),
        ..attribute.clone()
    };
    let attribute = Some(unify(first)).filter(|attribute| *attribute == unify(second))?;
    let convert_column = |column: &Column, source: &Attribute| {
        if column.distinct_count() == 0 {
            let levels = Column::new(&attribute, &[]).ok()?.levels;
            return Some(Column { levels, codes: Codes::U8(vec![0; column.codes.len()]) });
        }
        // Among timestamps, a date is its midnight and not its whole day.
        (source.resolution == Some(DateResolution::Day) && resolution == Some(DateResolution::Instant))
            .then_some(())?;
        let texts = column.values().map(|value| match source.compute_key(&value) {
            Ok(ValueKey::Date(midnight)) => date::format_instant(midnight),
            _ => None,
        });
        Some(Column { levels: Levels::Texts(texts.collect::<Option<_>>()?), codes: column.codes.clone() })
    };
    let column = concat_columns(
        convert_column(first_column, first).as_ref().unwrap_or(first_column),
        convert_column(second_column, second).as_ref().unwrap_or(second_column),
        &attribute,
    );
    Some((attribute, column))
}
