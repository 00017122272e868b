//! Heuristics that classify the first rows of a table as titles, a header or data.

use crate::logic::number::is_number;
use crate::logic::parse_boolean;
use crate::table::RawTable;
use crate::table::keywords::{is_missing_cell, is_missing_ordered_cell, negate_boolean_word};
use crate::table::raw_column::{Dictionary, RawColumn};
use crate::table::source_map::SourceMap;
use crate::{Flag, message};

/// The number of leading records from which the delimiter and the title rows are detected.
pub(super) const SAMPLE_RECORD_COUNT: usize = 40;
/// The maximum number of a column's distinct values that its first cell is compared with.
const MAX_SAMPLED_VALUE_COUNT: usize = 500;

pub(super) fn count_nonempty_cells(record: &[String]) -> usize {
    record.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// The number of `records` above the table, or `None` if all are empty.
///
/// Unless `detect_titles` is set, only leading empty records are counted.
pub(super) fn count_title_rows(records: &[Vec<String>], detect_titles: bool) -> Option<usize> {
    let is_empty = |record: &Vec<String>| count_nonempty_cells(record) == 0;
    let first_nonempty_index = records.iter().position(|record| !is_empty(record))?;
    let max_cell_count = records.iter().map(|record| count_nonempty_cells(record)).max().unwrap_or(0);
    let is_title = |index: usize| {
        let (record, later_records) = (&records[index], &records[index + 1..]);
        let Some(next_record) = later_records.iter().find(|record| !is_empty(record)) else { return false };
        let cell_count = count_nonempty_cells(record);
        let is_short_before_empty_row =
            later_records.iter().take(5).any(is_empty) && 2 * cell_count <= max_cell_count;
        let is_comment =
            record[0].starts_with('#') && later_records.last().is_some_and(|last| last.len() != record.len());
        let is_single_cell =
            cell_count == 1 && max_cell_count > 1 && (max_cell_count > 2 || !record[0].trim().is_empty());
        let has_gaps = std::iter::zip(record, next_record)
            .skip(1)
            .any(|(cell, cell_below)| cell.trim().is_empty() && !cell_below.trim().is_empty());
        let has_row_length = record.len() == next_record.len();
        cell_count == 0
            || is_comment
            || is_single_cell
                && (!has_row_length || later_records.iter().any(|record| count_nonempty_cells(record) > 1))
            || is_short_before_empty_row && (!has_row_length || has_gaps)
            || has_gaps && is_header_record(&later_records[0], &later_records[1..])
    };
    let table_start = (first_nonempty_index..records.len()).find(|&index| !detect_titles || !is_title(index));
    Some(table_start.unwrap_or(first_nonempty_index))
}

/// Whether no cell of `record` is a number or occurs in the same column of `later_records`, of which 3 are needed.
pub(super) fn is_header_record(record: &[String], later_records: &[Vec<String>]) -> bool {
    let is_column_name = |(index, cell): (usize, &String)| {
        let mut values = later_records.iter().filter_map(|row| row.get(index)).map(|value| value.trim());
        !is_number(cell) && !values.any(|value| !value.is_empty() && value == cell.trim())
    };
    later_records.len() > 2
        && record.iter().enumerate().all(is_column_name)
        && record.iter().skip(1).any(|cell| !is_missing_cell(cell))
}

/// How the first cell of a column relates to the values below it.
#[derive(Clone, Copy, PartialEq)]
enum FirstCellKind {
    TextAboveNumbers,
    NumberAboveNumbers,
    /// The cell or its antonym (`no` for `yes`) occurs below.
    RepeatedValue,
    Missing,
    Other,
}

fn classify_first_cell(first_cell: &str, column: &RawColumn) -> FirstCellKind {
    let first_cell = first_cell.trim();
    let mut values = column
        .dictionary
        .iter()
        .take(MAX_SAMPLED_VALUE_COUNT)
        .filter(|value| !is_missing_ordered_cell(value))
        .peekable();
    let occurs_below = |text: &str| values.clone().any(|value| value.trim().eq_ignore_ascii_case(text));
    if is_missing_ordered_cell(first_cell) {
        FirstCellKind::Missing
    } else if occurs_below(first_cell)
        || negate_boolean_word(first_cell).is_some_and(|antonym| antonym.len() > 1 && occurs_below(&antonym))
    {
        FirstCellKind::RepeatedValue
    } else if values.peek().is_none() || !values.take(20).all(|value| is_number(&value)) {
        FirstCellKind::Other
    } else if is_number(first_cell) {
        FirstCellKind::NumberAboveNumbers
    } else {
        FirstCellKind::TextAboveNumbers
    }
}

/// Whether `first_row` holds the names of `columns`. `kinds` classifies each of its cells.
fn is_header(first_row: &[String], kinds: &[FirstCellKind], columns: &[RawColumn]) -> bool {
    use FirstCellKind::*;
    let is_index_sequence =
        first_row.iter().enumerate().all(|(index, cell)| cell.trim().parse() == Ok(index));
    let count_kind = |kind: FirstCellKind| kinds.iter().filter(|&&other| other == kind).count();
    if count_kind(TextAboveNumbers) > count_kind(NumberAboveNumbers) || is_index_sequence && kinds.len() > 2 {
        return true;
    }
    let label_index = kinds.iter().rposition(|&kind| kind != Missing).unwrap_or(0);
    let (label_cell, label_column) = (&first_row[label_index], &columns[label_index]);
    // Concatenated files repeat their header, which gives a binary label a third value.
    let is_repeated_header = || {
        let equals_first_row =
            |row: usize| first_row.iter().zip(columns).all(|(cell, column)| *cell == column.get(row));
        let mut matching_rows =
            (0..label_column.row_count()).filter(|&row| label_column.get(row) == *label_cell).peekable();
        label_column.dictionary.len() == 3
            && kinds.len() > 1
            && matching_rows.peek().is_some()
            && matching_rows.all(equals_first_row)
    };
    // A label is often named after its positive value, as `spam` is. In a data row, other cells would repeat too.
    let is_label_named_after_value = count_kind(RepeatedValue) == 1
        && count_kind(NumberAboveNumbers) == 0
        && kinds.len() > 1
        && (parse_boolean(label_cell).is_none() || label_cell.trim() == "y");
    let is_data = kinds[label_index] == RepeatedValue && !is_label_named_after_value
        || 2 * count_kind(RepeatedValue) > kinds.len()
        || count_kind(Other) + count_kind(TextAboveNumbers) == 0 && label_column.row_count() > 0;
    !is_data || is_repeated_header()
}

/// Whether `first_cell` or any cell of `column` is non-empty. Other columns are dropped from the table.
pub(super) fn is_column_used(first_cell: &str, column: &RawColumn) -> bool {
    !first_cell.trim().is_empty() || column.dictionary.iter().any(|cell| !cell.trim().is_empty())
}

/// Builds a table with `first_row` as either its header or its first data row. `has_header` overrides detection.
pub(super) fn build_table_with_first_row(
    first_row: Vec<String>,
    first_row_line_number: usize,
    columns: Vec<RawColumn>,
    mut origin: SourceMap,
    has_header: Option<bool>,
) -> RawTable {
    let (first_row, columns): (Vec<_>, Vec<_>) =
        first_row.into_iter().zip(columns).filter(|(cell, column)| is_column_used(cell, column)).unzip();
    let kinds: Vec<_> = match has_header {
        Some(_) => Vec::new(),
        None => {
            first_row.iter().zip(&columns).map(|(cell, column)| classify_first_cell(cell, column)).collect()
        }
    };
    if has_header.unwrap_or_else(|| columns.is_empty() || is_header(&first_row, &kinds, &columns)) {
        let is_ambiguous = kinds.last() == Some(&FirstCellKind::RepeatedValue)
            && !kinds.contains(&FirstCellKind::TextAboveNumbers);
        let warning = first_row.last().filter(|_| is_ambiguous).map(|name| {
            message![
                format!("the first row is taken as column names, though {name:?} is also a value below it"),
                "; if it is data, add ",
                Flag::new("no-header"),
            ]
        });
        return RawTable {
            source_map: origin,
            warnings: Vec::from_iter(warning),
            ..RawTable::new(first_row, columns)
        };
    }
    origin.prepend_row(first_row_line_number);
    let names = (1..=columns.len()).map(|number| format!("column{number}")).collect();
    let columns = std::iter::zip(&first_row, columns)
        .map(|(cell, column)| RawColumn::concat(&[parse_cell_as(cell, &column.dictionary), column]));
    RawTable { source_map: origin, has_header: false, ..RawTable::new(names, columns.collect()) }
}

/// A column of one row that holds `cell`, with the type of `dictionary` if it parses as that.
fn parse_cell_as(cell: &str, dictionary: &Dictionary) -> RawColumn {
    let dictionary = match *dictionary {
        Dictionary::Numbers(_) if let Ok(number) = cell.parse() => Dictionary::Numbers(vec![number]),
        Dictionary::Times(kind, _) if let Some(time) = kind.parse(cell, false) => {
            Dictionary::from_times(kind, [Some(time)])
        }
        _ => return RawColumn::from_cell(cell),
    };
    RawColumn { dictionary, codes: None }
}
