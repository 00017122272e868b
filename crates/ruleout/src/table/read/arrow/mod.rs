//! Reads Arrow record batches, with the column types and the index that their schema declares.

mod column;
mod format;
pub(super) mod ipc;
#[cfg(feature = "parquet")]
pub(super) mod parquet;
mod period;
mod words;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatchReader, StructArray};
use arrow_schema::{DataType, Field, FieldRef, Schema};
use rayon::prelude::*;

use super::stream::to_read_error;
use crate::Result;
use crate::logic::QuotedName;
use crate::table::keywords::is_frame_index;
use crate::table::parallel::try_map;
use crate::table::{RawTable, limits};
use column::{ArrowColumn, ArrowColumnBuilder};

impl RawTable {
    /// Reads Arrow record batches, such as those of a data frame, with the types that they state.
    ///
    /// A null or NaN is a missing value. An ordered categorical column is ordinal, and any other is nominal.
    /// Each field of a struct is a column, named as in `address.city`.
    /// The index of a pandas frame becomes the first column, and identifies the rows if it is unnamed.
    pub fn from_arrow(mut batches: impl RecordBatchReader) -> Result<Self> {
        read_batches(&mut batches, Some(usize::MAX))
    }
}

fn read_batches(batches: &mut dyn RecordBatchReader, max_values: Option<usize>) -> Result<RawTable> {
    let schema = batches.schema();
    let fields = flatten_fields(schema.fields());
    limits::check_column_count(fields.len())?;
    let create_builders = |expected_row_count| {
        Vec::from_iter(fields.iter().map(|field| ArrowColumnBuilder::new(field, expected_row_count)))
    };
    let (mut builders, mut row_count) = (create_builders(0), 0);
    for batch in batches {
        let batch = batch.map_err(to_read_error)?;
        if batch.schema().fields() != schema.fields() {
            return Err(to_read_error("its batches have different columns"));
        }
        if row_count == 0 {
            builders = create_builders(batch.num_rows());
        }
        row_count += batch.num_rows();
        limits::check_table_size(row_count, std::iter::empty(), None)?;
        try_map((&mut builders, flatten_arrays(batch.columns()), &fields), |(builder, array, field)| {
            ArrowColumnBuilder::append_array(builder, &array)
                .map_err(|error| error.at(format_args!("column {}", QuotedName(field.name()))))
        })?;
        limits::check_table_size(
            row_count,
            builders.iter().map(ArrowColumnBuilder::get_stored_size),
            max_values,
        )?;
    }
    Ok(build_table(&schema, builders.into_par_iter().map(ArrowColumnBuilder::finish).collect()))
}

/// `fields` with each struct replaced by its leaves, whose names are joined with dots.
fn flatten_fields(fields: &[FieldRef]) -> Vec<Field> {
    let flatten_field = |field: &FieldRef| match field.data_type() {
        DataType::Struct(children) => Vec::from_iter(flatten_fields(children).into_iter().map(|child| {
            let name = format!("{}.{}", field.name(), child.name());
            child.with_name(name)
        })),
        _ => vec![Field::clone(field)],
    };
    fields.iter().flat_map(flatten_field).collect()
}

/// The array of each field of [`flatten_fields`]. A leaf is null wherever a struct above it is.
fn flatten_arrays(arrays: &[ArrayRef]) -> Vec<ArrayRef> {
    let flatten_array = |array: &ArrayRef| match array.as_struct_opt() {
        Some(parent) => flatten_arrays(&Vec::from_iter(
            parent.columns().iter().map(|child| apply_parent_nulls(parent, child)),
        )),
        None => vec![array.clone()],
    };
    arrays.iter().flat_map(flatten_array).collect()
}

fn apply_parent_nulls(parent: &StructArray, child: &ArrayRef) -> ArrayRef {
    // These types have no validity buffer, and `flatten` would add one.
    if matches!(child.data_type(), DataType::Null | DataType::Union(..) | DataType::RunEndEncoded(..)) {
        return child.clone();
    }
    let fields = vec![Field::new("", child.data_type().clone(), true)];
    StructArray::new(fields.into(), vec![child.clone()], parent.nulls().cloned()).flatten().1.remove(0)
}

/// Builds the table with the index columns first. pandas stores them last, where the default label is.
fn build_table(schema: &Schema, mut columns: Vec<ArrowColumn>) -> RawTable {
    let pandas_metadata: Option<serde_json::Value> =
        schema.metadata().get("pandas").and_then(|json| serde_json::from_str(json).ok());
    let index_names = pandas_metadata
        .as_ref()
        .and_then(|metadata| metadata["index_columns"].as_array())
        .map_or(&[][..], Vec::as_slice);
    columns.sort_by_key(|ArrowColumn { name, .. }| {
        !(is_frame_index(name) || index_names.iter().any(|index_name| index_name == name))
    });
    let (names, cells, declared_attributes) =
        columns.into_iter().map(|column| (column.name, column.cells, column.declared_attribute)).collect();
    RawTable { declared_attributes, ..RawTable::new(names, cells) }
}
