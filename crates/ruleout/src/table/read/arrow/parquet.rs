//! Reads Parquet files, decoding the columns in parallel.

use std::panic::catch_unwind;
use std::sync::{Arc, Mutex};

use arrow_array::cast::AsArray;
use arrow_array::types::{IntervalDayTimeType, IntervalMonthDayNanoType, IntervalYearMonthType};
use arrow_array::{Array, ArrayRef, IntervalMonthDayNanoArray};
use arrow_schema::{DataType, Field, FieldRef, IntervalUnit, Schema, TimeUnit};
use bytes::Bytes;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};
use parquet::arrow::{ArrowStringType, ProjectionMask};
use parquet::basic::Type as PhysicalType;
use parquet::errors::ParquetError;
use parquet::file::metadata::{FileMetaData, ParquetMetaData};
use rayon::prelude::*;

use super::column::{ArrowColumnBuilder, SLICE_ROW_COUNT};
use super::{build_table, flatten_arrays, flatten_fields};
use crate::Result;
use crate::logic::QuotedName;
use crate::table::read::stream::to_read_error;
use crate::table::{RawTable, ReadOptions, limits};

const DAY_TIME_INTERVAL: DataType = DataType::Interval(IntervalUnit::DayTime);

pub(crate) fn read_parquet(contents: Vec<u8>, options: &ReadOptions) -> Result<RawTable> {
    // The library indexes out of bounds in some damaged pages that have no checksum.
    catch_unwind(|| decode_file(&Bytes::from(contents), options))
        .unwrap_or_else(|_| Err(to_read_error("a page is damaged")))
}

fn decode_file(contents: &Bytes, options: &ReadOptions) -> Result<RawTable> {
    let metadata = load_metadata(contents).map_err(to_read_error)?;
    let (schema, row_count) = (metadata.schema(), metadata.metadata().file_metadata().num_rows() as usize);
    limits::check_column_count(metadata.parquet_schema().num_columns())?;
    limits::check_table_size(row_count, std::iter::empty(), None)?;
    // The library reads either the months of an INTERVAL or the remainder, so such a column is read twice.
    let month_metadata =
        replace_types(&metadata, |_| true, &DAY_TIME_INTERVAL, &DataType::Interval(IntervalUnit::YearMonth))
            .map_err(to_read_error)?;
    // The number of stored values and their bytes, summed over all columns.
    let total_size = Mutex::new((0, 0));
    let read_root_column = |index: usize| {
        let fields = flatten_fields(&schema.fields()[index..=index]);
        let mut builders =
            Vec::from_iter(fields.iter().map(|field| ArrowColumnBuilder::new(field, row_count)));
        // A batch that spans two row groups gets a new dictionary, in order of occurrence.
        let row_groups: Vec<usize> = (0..metadata.metadata().num_row_groups()).collect();
        for row_groups in row_groups.chunks(if fields.iter().any(is_ordered) { 1 } else { usize::MAX }) {
            let open_reader = |metadata: &ArrowReaderMetadata| {
                ParquetRecordBatchReaderBuilder::new_with_metadata(contents.clone(), metadata.clone())
                    .with_projection(ProjectionMask::roots(metadata.parquet_schema(), [index]))
                    .with_row_groups(row_groups.to_vec())
                    .with_batch_size(SLICE_ROW_COUNT)
                    .build()
                    .map_err(to_read_error)
            };
            let has_interval = fields.iter().any(|field| *field.data_type() == DAY_TIME_INTERVAL);
            let mut month_batches = has_interval.then(|| open_reader(&month_metadata)).transpose()?;
            for batch in open_reader(&metadata)? {
                let mut arrays = flatten_arrays(batch.map_err(to_read_error)?.columns());
                if let Some(month_batch) = month_batches.as_mut().and_then(Iterator::next) {
                    add_interval_months(
                        &mut arrays,
                        &flatten_arrays(month_batch.map_err(to_read_error)?.columns()),
                    );
                }
                for (builder, array) in builders.iter_mut().zip(&arrays) {
                    let (old_value_count, old_byte_count) = builder.get_stored_size();
                    builder.append_array(array)?;
                    let (value_count, byte_count) = builder.get_stored_size();
                    let mut total = total_size.lock().expect("no thread panics while it holds the lock");
                    *total = (total.0 + value_count - old_value_count, total.1 + byte_count - old_byte_count);
                    limits::check_table_size(row_count, [*total].into_iter(), options.max_values)?;
                }
            }
        }
        let columns = Vec::from_iter(builders.into_iter().map(ArrowColumnBuilder::finish));
        match columns.iter().all(|column| column.cells.row_count() == row_count) {
            true => Ok(columns),
            false => Err(to_read_error(format!("it does not have {row_count} rows"))),
        }
    };
    let columns: Vec<Vec<_>> = (0..schema.fields().len())
        .into_par_iter()
        .with_max_len(1)
        .map(|index| {
            read_root_column(index)
                .map_err(|error| error.at(format_args!("column {}", QuotedName(schema.field(index).name()))))
        })
        .collect::<Result<_>>()?;
    Ok(build_table(schema, columns.into_iter().flatten().collect()))
}

fn is_ordered(field: &Field) -> bool {
    field.dict_is_ordered() == Some(true)
}

fn load_metadata(contents: &Bytes) -> Result<ArrowReaderMetadata, ParquetError> {
    let mut metadata = ArrowReaderMetadata::load(contents, ArrowReaderOptions::new())?;
    // String views avoid a copy, but the library then drops every dictionary, and with it the order of categories.
    let use_views = !flatten_fields(metadata.schema().fields()).iter().any(is_ordered);
    let options =
        ArrowReaderOptions::new().with_arrow_string_type(use_views.then_some(ArrowStringType::Utf8View));
    metadata = ArrowReaderMetadata::try_new(metadata.metadata().clone(), options.clone())?;
    // Some writers leave the row count of the file at zero, and the library limits its batches to that count.
    let (file, row_groups) = (metadata.metadata().file_metadata(), metadata.metadata().row_groups());
    let row_count = row_groups.iter().fold(0_i64, |sum, group| sum.saturating_add(group.num_rows()));
    if row_count != file.num_rows() {
        let file = FileMetaData::new(
            file.version(),
            row_count,
            file.created_by().map(str::to_owned),
            file.key_value_metadata().cloned(),
            file.schema_descr_ptr(),
            None,
        );
        metadata =
            ArrowReaderMetadata::try_new(Arc::new(ParquetMetaData::new(file, row_groups.to_vec())), options)?;
    }
    // As 64 bits of nanoseconds, an INT96 timestamp would wrap around outside the years 1677 to 2262.
    let schema = metadata.parquet_schema();
    let mut has_int96 = vec![false; metadata.schema().fields().len()];
    for leaf in
        (0..schema.num_columns()).filter(|&leaf| schema.column(leaf).physical_type() == PhysicalType::INT96)
    {
        has_int96[schema.get_column_root_idx(leaf)] = true;
    }
    let [nanoseconds, microseconds] =
        [TimeUnit::Nanosecond, TimeUnit::Microsecond].map(|unit| DataType::Timestamp(unit, None));
    replace_types(&metadata, |index| has_int96[index], &nanoseconds, &microseconds)
}

/// `metadata`, set to read `old_type` as `new_type` within each root column whose index `is_selected`.
fn replace_types(
    metadata: &ArrowReaderMetadata,
    is_selected: impl Fn(usize) -> bool,
    old_type: &DataType,
    new_type: &DataType,
) -> Result<ArrowReaderMetadata, ParquetError> {
    let schema = metadata.schema();
    let replace_in_root = |(index, field): (usize, &FieldRef)| match is_selected(index) {
        true => replace_type(field, old_type, new_type),
        false => field.clone(),
    };
    let fields = Vec::from_iter(schema.fields().iter().enumerate().map(replace_in_root));
    if fields[..] == schema.fields()[..] {
        return Ok(metadata.clone());
    }
    let schema = Arc::new(Schema::new_with_metadata(fields, schema.metadata().clone()));
    ArrowReaderMetadata::try_new(metadata.metadata().clone(), ArrowReaderOptions::new().with_schema(schema))
}

/// `field` with `new_type` for each `old_type` in it. The time zone of a timestamp is ignored.
fn replace_type(field: &FieldRef, old_type: &DataType, new_type: &DataType) -> FieldRef {
    let replace_in_child = |child: &FieldRef| replace_type(child, old_type, new_type);
    let data_type = match field.data_type() {
        DataType::Timestamp(unit, _) if DataType::Timestamp(*unit, None) == *old_type => new_type.clone(),
        data_type if data_type == old_type => new_type.clone(),
        DataType::Struct(children) => DataType::Struct(children.iter().map(replace_in_child).collect()),
        DataType::List(child) => DataType::List(replace_in_child(child)),
        DataType::LargeList(child) => DataType::LargeList(replace_in_child(child)),
        DataType::Map(child, is_sorted) => DataType::Map(replace_in_child(child), *is_sorted),
        _ => return field.clone(),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

/// Combines each day-time interval of `arrays` with the year-month interval at its index in `month_arrays`.
fn add_interval_months(arrays: &mut [ArrayRef], month_arrays: &[ArrayRef]) {
    for (array, months) in arrays.iter_mut().zip(month_arrays) {
        let Some(day_times) = array.as_primitive_opt::<IntervalDayTimeType>() else { continue };
        let intervals =
            std::iter::zip(day_times.values(), months.as_primitive::<IntervalYearMonthType>().values()).map(
                |(day_time, &months)| {
                    IntervalMonthDayNanoType::make_value(
                        months,
                        day_time.days,
                        i64::from(day_time.milliseconds.cast_unsigned()) * 1_000_000,
                    )
                },
            );
        *array = Arc::new(IntervalMonthDayNanoArray::new(intervals.collect(), day_times.nulls().cloned()));
    }
}
