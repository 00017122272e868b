//! Reads JSON Lines or a JSON document. Numbers are typed as numbers, and nested keys are joined with dots.

mod flat_object;
mod layouts;

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::header::build_table_with_first_row;
use super::lines::{NumberedLine, SparseRowBatch, SparseTableBuilder, for_each_line_batch, parse_lines};
use super::stated_types::{convert_number_literals, declare_string_column};
use super::stream::InputStream;
use crate::table::raw_column::RawColumn;
use crate::table::{RawTable, ReadOptions};
use crate::{Error, Result};

/// An object that is nested deeper than this is kept as its JSON text.
const MAX_NESTING_DEPTH: usize = 8;
const ARRAY_ITEMS_PER_BATCH: usize = 1 << 14;

/// Reads objects on lines of their own, or else one document. If `is_object_a_row`, a lone object is not a table.
pub(super) fn read_json(
    stream: InputStream,
    size_hint: usize,
    is_object_a_row: bool,
    options: &ReadOptions,
) -> Result<RawTable> {
    let mut builder = JsonTableBuilder {
        column_names: ColumnNames::default(),
        column_order: Vec::new(),
        table: SparseTableBuilder::new(size_hint, options),
    };
    // A document is buffered, with empty lines restored to preserve line numbers.
    let (mut document, mut last_line_number) = (String::new(), 1);
    for_each_line_batch(stream, |lines| {
        if document.is_empty() && (builder.table.row_count > 0 || are_json_lines(lines)) {
            return builder.append_objects(lines);
        }
        for &(line_number, line) in lines {
            document.extend(std::iter::repeat_n('\n', line_number - last_line_number));
            document.push_str(&replace_non_finite_numbers(line));
            last_line_number = line_number;
        }
        Ok(())
    })?;
    let records = layouts::split_document(&document, is_object_a_row)?;
    let line_ends = Vec::from_iter(memchr::memchr_iter(b'\n', document.as_bytes()));
    let rows = Vec::from_iter(
        records.rows.iter().map(|(offset, row)| (line_ends.partition_point(|end| end < offset) + 1, &**row)),
    );
    let header_row = rows.first().filter(|_| records.is_positional);
    let first_row = header_row.map(|(_, row)| format_values(row));
    rows[usize::from(header_row.is_some())..]
        .chunks(ARRAY_ITEMS_PER_BATCH)
        .try_for_each(|rows| builder.append_objects(rows))?;
    let table = builder.finish()?;
    Ok(match header_row.zip(first_row) {
        Some((&(line_number, _), first_row)) => build_table_with_first_row(
            first_row,
            line_number,
            table.columns,
            table.source_map,
            options.header,
        ),
        None => table,
    })
}

/// Whether `lines`, the first of a file, are several and start with a complete object.
fn are_json_lines(lines: &[NumberedLine]) -> bool {
    matches!(lines, [(_, first), _, ..] if first.starts_with('{') && first.ends_with('}')
        && serde_json::from_str::<&RawValue>(&replace_non_finite_numbers(first)).is_ok())
}

/// The text of each value of a valid `object`.
fn format_values(object: &str) -> Vec<String> {
    let values: serde_json::Map<_, _> = serde_json::from_str(object).unwrap_or_default();
    let format_value = |value| match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => text,
        other => other.to_string(),
    };
    values.into_values().map(format_value).collect()
}

/// `line` with valid JSON for each `NaN` and `Infinity` outside a string. Python's `json` writes and reads them.
fn replace_non_finite_numbers(line: &str) -> Cow<'_, str> {
    if !line.contains("NaN") && !line.contains("Infinity") {
        return line.into();
    }
    let (mut output, mut is_in_string) = (String::with_capacity(line.len()), false);
    for segment in line.split_inclusive('"') {
        if is_in_string {
            output.push_str(segment);
        } else {
            output.push_str(&segment.replace("NaN", "null").replace("Infinity", "1e999"));
        }
        let backslash_count = segment.bytes().rev().skip(1).take_while(|&byte| byte == b'\\').count();
        is_in_string ^= backslash_count % 2 == 0;
    }
    output.into()
}

fn to_syntax_error(cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    let message_without_position = message.split(" at line ").next().unwrap_or_default();
    Error::input(format!("this is not a JSON object: {message_without_position}")).hint(
        "put each example on a line of its own, as {\"age\": 70, \"eligible\": true}, with null for a missing value",
    )
}

/// The columns by name, in order of first occurrence.
type ColumnNames = IndexMap<String, JsonColumn, RandomState>;

#[derive(Clone, Copy, Default)]
struct JsonColumn {
    /// The index of the name that preceded this one in the first object that has it.
    predecessor: Option<usize>,
    has_numbers: bool,
    /// Whether it has a value that is not a number, null or the empty string.
    has_other_values: bool,
}

struct JsonTableBuilder {
    column_names: ColumnNames,
    /// Indices into `column_names`, in output order. A new column is inserted after its predecessor.
    column_order: Vec<usize>,
    table: SparseTableBuilder,
}

impl JsonTableBuilder {
    fn append_objects(&mut self, lines: &[NumberedLine]) -> Result<()> {
        let mut batches = parse_lines(lines, parse_line)?;
        for (batch, batch_names) in &mut batches {
            // Maps the batch's own column indices to the table's.
            let mut table_indices: Vec<usize> = Vec::with_capacity(batch_names.len());
            for (name, batch_column) in batch_names.drain(..) {
                let predecessor = batch_column.predecessor.map(|batch_index| table_indices[batch_index]);
                let column_count = self.column_names.len();
                let entry = self.column_names.entry(name);
                let index = entry.index();
                let column = entry.or_default();
                column.has_numbers |= batch_column.has_numbers;
                column.has_other_values |= batch_column.has_other_values;
                if index == column_count {
                    self.table.add_column(String::new())?;
                    let position = self.column_order.iter().rposition(|&other| Some(other) == predecessor);
                    self.column_order.insert(position.map_or(0, |position| position + 1), index);
                }
                table_indices.push(index);
            }
            batch.reindex_columns(&table_indices);
        }
        self.table.append_batches(&batches)
    }

    fn finish(self) -> Result<RawTable> {
        if self.column_names.is_empty() {
            return Err(Error::input("the table is empty").hint("it needs a JSON object for each example"));
        }
        let (columns, source_map) = self.table.finish();
        // A file with no number at all, as converters from CSV write it, quotes every value.
        let states_types = self.column_names.values().any(|column| column.has_numbers);
        let apply_type = |((name, column), cells): ((String, JsonColumn), RawColumn)| match column {
            JsonColumn { has_numbers: true, has_other_values: false, .. } => {
                Some((name, convert_number_literals(cells), None))
            }
            JsonColumn { has_numbers: true, .. } => Some((name, cells, None)),
            _ => {
                let attribute = declare_string_column(&name, &cells).filter(|_| states_types);
                Some((name, cells, attribute))
            }
        };
        let mut typed_columns: Vec<_> = self.column_names.into_iter().zip(columns).map(apply_type).collect();
        let (names, columns, declared_attributes) =
            self.column_order.iter().filter_map(|&index| typed_columns[index].take()).collect();
        Ok(RawTable { source_map, declared_attributes, ..RawTable::new(names, columns) })
    }
}

fn parse_line(line: &str, batch: &mut SparseRowBatch, column_names: &mut ColumnNames) -> Result<()> {
    // After a failed attempt, the next sets the same cells again.
    let mut visitor =
        ObjectVisitor { batch, column_names, previous_column: &mut None, key_prefix: "", depth: 0 };
    let add_flat_entry = |key: &str, raw_value: &str| {
        let cell = match raw_value.as_bytes()[0] {
            b'"' => &raw_value[1..raw_value.len() - 1],
            b'n' => "",
            _ => raw_value,
        };
        visitor.set_cell(key, raw_value, cell);
    };
    if flat_object::scan_flat_object(line, add_flat_entry).is_some() {
        return Ok(());
    }
    let mut parse_object = |text: &str| {
        ObjectVisitor { batch, column_names, previous_column: &mut None, key_prefix: "", depth: 0 }
            .parse_object(text)
    };
    parse_object(line)
        .or_else(|_| parse_object(&replace_non_finite_numbers(line)))
        .map_err(|cause| to_syntax_error(&cause))
}

/// Adds the entries of an object to the current row of `batch`.
struct ObjectVisitor<'a> {
    batch: &'a mut SparseRowBatch,
    column_names: &'a mut ColumnNames,
    /// The index of the column that was last set in this row.
    previous_column: &'a mut Option<usize>,
    /// The keys of the enclosing objects, each followed by a dot.
    key_prefix: &'a str,
    depth: usize,
}

impl ObjectVisitor<'_> {
    fn parse_object(self, text: &str) -> serde_json::Result<()> {
        let mut deserializer = serde_json::Deserializer::from_str(text);
        deserializer.deserialize_map(self).and_then(|()| deserializer.end())
    }

    fn add_entry(&mut self, key: &str, raw_value: &str) -> serde_json::Result<()> {
        let name: Cow<str> =
            if self.depth == 0 { key.into() } else { format!("{}{key}", self.key_prefix).into() };
        let cell: Cow<str> = match raw_value.as_bytes() {
            b"null" => "".into(),
            [b'"', content @ .., _] if !content.contains(&b'\\') => raw_value[1..raw_value.len() - 1].into(),
            [b'"', ..] => serde_json::from_str::<JsonString>(raw_value)?.0,
            [b'{', ..] if self.depth < MAX_NESTING_DEPTH => {
                let Self { batch, column_names, previous_column, depth, .. } = self;
                let key_prefix = &format!("{name}.");
                return ObjectVisitor { batch, column_names, previous_column, key_prefix, depth: *depth + 1 }
                    .parse_object(raw_value);
            }
            _ => raw_value.into(),
        };
        self.set_cell(&name, raw_value, &cell);
        Ok(())
    }

    /// Sets the column `name` to `cell`, which is the text of `raw_value`.
    #[inline(always)]
    fn set_cell(&mut self, name: &str, raw_value: &str, cell: &str) {
        // Most objects list their keys in the same order, which avoids a hash lookup.
        let predicted_index = self.previous_column.map_or(0, |index| index + 1);
        let index = match self.column_names.get_index(predicted_index) {
            Some((predicted_name, _)) if *predicted_name == name => predicted_index,
            _ => self.column_names.get_index_of(name).unwrap_or_else(|| {
                self.column_names
                    .insert_full(
                        name.to_owned(),
                        JsonColumn { predecessor: *self.previous_column, ..JsonColumn::default() },
                    )
                    .0
            }),
        };
        let (column, is_number) =
            (&mut self.column_names[index], matches!(raw_value.as_bytes()[0], b'-' | b'0'..=b'9'));
        column.has_numbers |= is_number;
        column.has_other_values |= !is_number && !cell.is_empty();
        self.batch.set_cell(index, cell);
        *self.previous_column = Some(index);
    }
}

/// A string that borrows from the input unless it contains an escape.
#[derive(serde::Deserialize)]
struct JsonString<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for ObjectVisitor<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<(), A::Error> {
        while let Some((JsonString(key), value)) = map.next_entry::<JsonString, &RawValue>()? {
            self.add_entry(&key, value.get()).map_err(serde::de::Error::custom)?;
        }
        Ok(())
    }
}
