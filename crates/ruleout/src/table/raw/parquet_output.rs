//! Writes a raw table as Parquet, with a type for each column that keeps its cells exact.

use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, BooleanArray, LargeStringArray, PrimitiveArray};
use arrow_schema::{Field, Schema};
use parquet::arrow::arrow_writer::{ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves};
use parquet::arrow::{ArrowSchemaConverter, add_encoded_arrow_schema_to_metadata};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use rayon::prelude::*;

use super::RawTable;
use crate::logic::date::NANOSECONDS_PER_DAY;
use crate::logic::number::MIN_INEXACT_INTEGER;
use crate::logic::{Scale, TimeKind};
use crate::table::raw_column::{Dictionary, RawColumn};

const CREATED_BY: &str = concat!("ruleout version ", env!("CARGO_PKG_VERSION"));
const ROW_GROUP_ROW_COUNT: usize = 1 << 20;

/// Builds the array of some rows of one column.
type ArrayBuilder<'a> = Box<dyn Fn(Range<usize>) -> ArrayRef + Send + Sync + 'a>;

impl RawTable {
    /// Whether the file at `path` was written by [`Self::write_parquet`].
    pub(crate) fn is_own_parquet_file(path: &Path) -> bool {
        let metadata =
            File::open(path).ok().and_then(|file| ParquetMetaDataReader::new().parse_and_finish(&file).ok());
        metadata.is_some_and(|metadata| {
            metadata.file_metadata().created_by().is_some_and(|name| name.starts_with("ruleout "))
        })
    }

    /// Writes the table. A column with a declared attribute keeps that type, whatever its values.
    ///
    /// This uses the column writers because `ArrowWriter` is generic, and so would be compiled in this crate.
    pub(crate) fn write_parquet(&self, file: &mut File) -> Result<(), ParquetError> {
        let builders: Vec<ArrayBuilder> = (&self.columns, &self.declared_attributes)
            .into_par_iter()
            .map(|(column, attribute)| {
                choose_array_builder(column, attribute.as_ref().map(|attribute| &attribute.scale))
            })
            .collect();
        let build_field =
            |(name, build): (&String, &ArrayBuilder)| Field::new(name, build(0..0).data_type().clone(), true);
        let schema = Arc::new(Schema::new(Vec::from_iter(self.names.iter().zip(&builders).map(build_field))));
        let mut properties = WriterProperties::builder()
            .set_created_by(CREATED_BY.into())
            .set_compression(Compression::SNAPPY)
            .build();
        add_encoded_arrow_schema_to_metadata(&schema, &mut properties);
        let parquet_schema = ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr();
        let mut writer = SerializedFileWriter::new(file, parquet_schema, properties.into())?;
        let factory = ArrowRowGroupWriterFactory::try_new(&writer, schema.clone())?;
        for (group_index, start) in (0..self.row_count).step_by(ROW_GROUP_ROW_COUNT).enumerate() {
            let encode_column = |(index, mut column_writer): (usize, ArrowColumnWriter)| {
                let array = builders[index](start..self.row_count.min(start + ROW_GROUP_ROW_COUNT));
                compute_leaves(schema.field(index), &array)?
                    .iter()
                    .try_for_each(|leaf| column_writer.write(leaf))?;
                column_writer.close()
            };
            let chunks: Vec<_> = factory
                .create_column_writers(group_index)?
                .into_par_iter()
                .enumerate()
                .map(encode_column)
                .collect();
            let mut row_group = writer.next_row_group()?;
            chunks.into_iter().try_for_each(|chunk| chunk?.append_to_row_group(&mut row_group))?;
            row_group.close()?;
        }
        writer.close().map(drop)
    }
}

/// The builder for the narrowest type that represents every cell of `column` exactly.
fn choose_array_builder<'a>(column: &'a RawColumn, declared_scale: Option<&Scale>) -> ArrayBuilder<'a> {
    let texts = match &column.dictionary {
        Dictionary::Texts(texts) => texts,
        Dictionary::Numbers(numbers) => {
            let values = || numbers.iter().map(|&number| Some(number).filter(|number| !number.is_nan()));
            let is_integer = |number: f64| number.fract() == 0.0 && number.abs() < MIN_INEXACT_INTEGER;
            return match declared_scale != Some(&Scale::Number) && values().flatten().all(is_integer) {
                true => {
                    create_builder::<Int64Type>(column, values().map(|number| Some(number? as i64)).collect())
                }
                false => create_builder::<Float64Type>(column, values().collect()),
            };
        }
        Dictionary::Times(kind, times) => return choose_time_builder(column, *kind, times),
    };
    /// The value of each text, if each is empty or exactly how that value is printed.
    fn parse_exactly<'t, T: std::str::FromStr + ToString>(
        texts: impl Iterator<Item = &'t str>,
    ) -> Option<Vec<Option<T>>> {
        let parse_text = |text: &str| text.parse().ok().filter(|value: &T| value.to_string() == text);
        texts.map(|text| if text.is_empty() { Some(None) } else { parse_text(text).map(Some) }).collect()
    }
    if texts.byte_count() > 0 && declared_scale.is_none_or(|scale| *scale == Scale::Number) {
        if let Some(integers) = parse_exactly(texts.iter()) {
            return create_builder::<Int64Type>(column, integers);
        }
        if let Some(numbers) = parse_exactly(texts.iter()) {
            return create_builder::<Float64Type>(column, numbers);
        }
        if let Some(booleans) = parse_exactly::<bool>(texts.iter()) {
            return Box::new(move |rows| {
                Arc::new(BooleanArray::from_iter(rows.map(|row| booleans[column.get_entry(row)])))
            });
        }
    }
    let get_text = |row| Some(texts.get(column.get_entry(row))).filter(|text| !text.is_empty());
    Box::new(move |rows| Arc::new(LargeStringArray::from_iter(rows.map(get_text))))
}

/// Uses days for dates with no time, and microseconds unless some value needs nanoseconds.
fn choose_time_builder<'a>(
    column: &'a RawColumn,
    kind: TimeKind,
    times: &[Option<i128>],
) -> ArrayBuilder<'a> {
    let are_multiples_of = |tick: i128| times.iter().flatten().all(|time| time % tick == 0);
    let to_ticks = |tick: i128| Vec::from_iter(times.iter().map(|&time| i64::try_from(time? / tick).ok()));
    let use_nanoseconds =
        !are_multiples_of(1000) && times.iter().flatten().all(|&time| i64::try_from(time).is_ok());
    match (kind, use_nanoseconds) {
        (TimeKind::Date, _) if are_multiples_of(NANOSECONDS_PER_DAY) => create_builder::<Date32Type>(
            column,
            times.iter().map(|&time| Some((time? / NANOSECONDS_PER_DAY) as i32)).collect(),
        ),
        (TimeKind::Date, true) => create_builder::<TimestampNanosecondType>(column, to_ticks(1)),
        (TimeKind::Date, false) => create_builder::<TimestampMicrosecondType>(column, to_ticks(1000)),
        (TimeKind::TimeOfDay, true) => create_builder::<Time64NanosecondType>(column, to_ticks(1)),
        (TimeKind::TimeOfDay, false) => create_builder::<Time64MicrosecondType>(column, to_ticks(1000)),
        (TimeKind::Duration, true) => create_builder::<DurationNanosecondType>(column, to_ticks(1)),
        (TimeKind::Duration, false) => create_builder::<DurationMicrosecondType>(column, to_ticks(1000)),
    }
}

/// `entry_values` has the value of each dictionary entry of `column`.
fn create_builder<T: ArrowPrimitiveType>(
    column: &RawColumn,
    entry_values: Vec<Option<T::Native>>,
) -> ArrayBuilder<'_> {
    Box::new(move |rows| {
        Arc::new(PrimitiveArray::<T>::from_iter(rows.map(|row| entry_values[column.get_entry(row)])))
    })
}
