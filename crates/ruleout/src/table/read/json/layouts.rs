//! Converts a whole JSON document, in any of the usual layouts, to one object for each row.

use std::borrow::Cow;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::to_syntax_error;
use crate::{Error, Result};

type Object<'a> = IndexMap<String, &'a RawValue, RandomState>;

/// The rows of a document.
pub(super) struct Records<'a> {
    /// The text of each row's object, and the offset in the document at which its values start.
    pub rows: Vec<(usize, Cow<'a, str>)>,
    /// Whether the rows were arrays, so that their keys are column numbers and the first may be a header.
    pub is_positional: bool,
}

/// Splits `document`, which is a sequence of JSON values, into rows.
///
/// If `is_object_a_row`, a lone object is one row and its layout is not detected.
pub(super) fn split_document(document: &str, is_object_a_row: bool) -> Result<Records<'_>> {
    let values =
        serde_json::Deserializer::from_str(document).into_iter().collect::<Result<Vec<&RawValue>, _>>();
    let values = values.map_err(|cause| to_syntax_error(&cause).at(format_args!("line {}", cause.line())))?;
    let splitter = DocumentSplitter { document };
    match values[..] {
        [value] if let Some(items) = parse_array(value) => splitter.split_items(&items, None),
        [value] if !is_object_a_row && let Some(object) = parse_object(value) => {
            splitter.split_object(&object).unwrap_or_else(|| splitter.split_items(&values, None))
        }
        _ => splitter.split_items(&values, None),
    }
}

fn parse_array(value: &RawValue) -> Option<Vec<&RawValue>> {
    value.get().starts_with('[').then(|| serde_json::from_str(value.get()).ok())?
}

fn parse_object(value: &RawValue) -> Option<Object<'_>> {
    value.get().starts_with('{').then(|| serde_json::from_str(value.get()).ok())?
}

/// Whether `value` is an array whose first item starts with `opening`.
fn is_array_of(value: &RawValue, opening: char) -> bool {
    value.get().strip_prefix('[').is_some_and(|items| items.trim_start().starts_with(opening))
}

struct DocumentSplitter<'a> {
    document: &'a str,
}

impl<'a> DocumentSplitter<'a> {
    fn get_offset(&self, value: &RawValue) -> usize {
        value.get().as_ptr().addr() - self.document.as_ptr().addr()
    }

    fn build_row(
        &self,
        cells: impl Iterator<Item = (impl AsRef<str>, &'a RawValue)>,
    ) -> (usize, Cow<'a, str>) {
        let mut offset = None;
        let format_entry = |(name, value): (_, &RawValue)| {
            offset.get_or_insert(self.get_offset(value));
            format!("{}:{value}", serde_json::Value::from(AsRef::<str>::as_ref(&name)))
        };
        let entries: Vec<String> = cells.map(format_entry).collect();
        (offset.unwrap_or(0), format!("{{{}}}", entries.join(",")).into())
    }

    /// One row for each of `items`: an object, or an array of the values of the columns `names`.
    fn split_items(&self, items: &[&'a RawValue], names: Option<Vec<String>>) -> Result<Records<'a>> {
        let Some(first_row) = items.first().and_then(|item| parse_array(item)) else {
            let rows = items.iter().map(|item| (self.get_offset(item), item.get().into())).collect();
            return Ok(Records { rows, is_positional: false });
        };
        let is_positional = names.is_none();
        let names =
            names.unwrap_or_else(|| (1..=first_row.len()).map(|number| format!("column{number}")).collect());
        let build_row = |(item, row_number): (&&'a RawValue, usize)| {
            let cells = parse_array(item).filter(|cells| cells.len() == names.len()).ok_or_else(|| {
                Error::input(format!("row {row_number} is not an array of {} values", names.len()))
            })?;
            Ok(self.build_row(names.iter().zip(cells)))
        };
        Ok(Records { rows: items.iter().zip(1..).map(build_row).collect::<Result<_>>()?, is_positional })
    }

    /// The rows that `object` holds as a whole table, or `None` if it is a single row.
    fn split_object(&self, object: &Object<'a>) -> Option<Result<Records<'a>>> {
        // pandas' `split` orientation.
        if let (Some(names), Some(data)) = (object.get("columns"), object.get("data"))
            && is_array_of(data, '[')
        {
            let parse_name =
                |name: &RawValue| serde_json::from_str(name.get()).unwrap_or_else(|_| name.to_string());
            let names = parse_array(names)?.into_iter().map(parse_name).collect();
            return Some(self.split_items(&parse_array(data)?, Some(names)));
        }
        let arrays: Option<Vec<_>> = object.values().map(|value| parse_array(value)).collect();
        let record_lists: Vec<&String> = object.keys().filter(|key| is_array_of(object[*key], '{')).collect();
        if let Some(columns) = arrays.filter(|columns| columns.len() > record_lists.len()) {
            let row_count = columns[0].len();
            if columns.iter().all(|column| column.len() == row_count) {
                let build_row =
                    |row| self.build_row(object.keys().zip(columns.iter().map(|column| column[row])));
                return Some(Ok(Records {
                    rows: (0..row_count).map(build_row).collect(),
                    is_positional: false,
                }));
            } else if record_lists.is_empty() {
                return Some(Err(Error::input("the arrays of the columns have different lengths")));
            }
        }
        match record_lists[..] {
            [] => {}
            [key] => return Some(self.split_items(&parse_array(object[key])?, None)),
            [first, second, ..] => {
                let message =
                    format!("the object holds several lists of records, such as {first:?} and {second:?}");
                return Some(Err(Error::input(message).hint("extract one of them, as with jq")));
            }
        }
        let inner_objects: Vec<Object> =
            object.values().map(|value| parse_object(value)).collect::<Option<_>>()?;
        self.split_nested_objects(object, &inner_objects)
            .map(|rows| Ok(Records { rows, is_positional: false }))
    }

    /// The rows of pandas' `columns` or `index` orientation, or `None` if `inner_objects` share no key.
    fn split_nested_objects(
        &self,
        object: &Object<'a>,
        inner_objects: &[Object<'a>],
    ) -> Option<Vec<(usize, Cow<'a, str>)>> {
        let mut transposed: IndexMap<&String, Vec<(&String, &RawValue)>, RandomState> = IndexMap::default();
        for (outer_key, inner_object) in object.keys().zip(inner_objects) {
            inner_object
                .iter()
                .for_each(|(key, value)| transposed.entry(key).or_default().push((outer_key, value)));
        }
        // A column has one JSON type, and rows are usually numbered. Otherwise rows outnumber columns.
        let is_integer = |key: &String| key.parse::<i64>().is_ok();
        let inner_evidence = (
            inner_objects.iter().all(|inner| has_one_type(inner.values().copied())),
            transposed.keys().all(|key| is_integer(key)),
            transposed.len(),
        );
        let outer_evidence = (
            transposed.values().all(|cells| has_one_type(cells.iter().map(|cell| cell.1))),
            object.keys().all(is_integer),
            object.len(),
        );
        let are_rows_inner_keys = if inner_evidence.1 == outer_evidence.1 {
            inner_evidence >= outer_evidence
        } else {
            inner_evidence.1
        };
        if !inner_evidence.1 && !outer_evidence.1 && transposed.values().all(|cells| cells.len() == 1) {
            None
        } else if are_rows_inner_keys {
            Some(transposed.into_values().map(|cells| self.build_row(cells.into_iter())).collect())
        } else {
            Some(object.values().map(|row| (self.get_offset(row), row.get().into())).collect())
        }
    }
}

/// Whether the `values` other than null are all strings, all numbers, all Booleans, all arrays or all objects.
fn has_one_type<'a>(values: impl Iterator<Item = &'a RawValue>) -> bool {
    let mut types = values.filter_map(|value| match value.get().as_bytes()[0] {
        b'n' => None,
        b'f' => Some(b't'),
        b'-' | b'0'..=b'9' => Some(b'0'),
        opening => Some(opening),
    });
    types.next().is_none_or(|first| types.all(|other| other == first))
}
