//! Formats the Arrow values that have no numeric representation in a table, such as lists and binary data.
//!
//! The text matches Arrow's own display format. The `arrow-cast` crate provides that format too, but takes longer
//! to compile than this whole library.

use std::fmt::{self, Write};
use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::timezone::Tz;
use arrow_array::types::*;
use arrow_array::{Array, downcast_dictionary_array, downcast_run_array};
use arrow_data::decimal::write_decimal;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};

/// Appends the value at `row` of `array` to `output`. A null appends nothing.
///
/// Fails if a date, time or duration is out of range.
pub(super) fn write_value(output: &mut String, array: &dyn Array, row: usize) -> fmt::Result {
    use DataType::*;
    use TimeUnit::*;
    /// Writes the result of calling `method` on the primitive array of an Arrow type.
    macro_rules! write_primitive {
        ($arrow_type:ty) => {
            write!(output, "{}", array.as_primitive::<$arrow_type>().value(row))
        };
        ($arrow_type:ty, $format:literal, $method:ident) => {
            write!(output, $format, array.as_primitive::<$arrow_type>().$method(row).ok_or(fmt::Error)?)
        };
    }
    if array.is_null(row) {
        return Ok(());
    }
    match array.data_type() {
        Null => Ok(()),
        Boolean => write!(output, "{}", array.as_boolean().value(row)),
        Int8 => write_primitive!(Int8Type),
        Int16 => write_primitive!(Int16Type),
        Int32 => write_primitive!(Int32Type),
        Int64 => write_primitive!(Int64Type),
        UInt8 => write_primitive!(UInt8Type),
        UInt16 => write_primitive!(UInt16Type),
        UInt32 => write_primitive!(UInt32Type),
        UInt64 => write_primitive!(UInt64Type),
        Float16 => write_primitive!(Float16Type),
        Float32 => output.write_str(ryu::Buffer::new().format(get_value::<Float32Type>(array, row))),
        Float64 => output.write_str(ryu::Buffer::new().format(get_value::<Float64Type>(array, row))),
        Decimal32(_, scale) => write_decimal(output, get_value::<Decimal32Type>(array, row), *scale),
        Decimal64(_, scale) => write_decimal(output, get_value::<Decimal64Type>(array, row), *scale),
        Decimal128(_, scale) => write_decimal(output, get_value::<Decimal128Type>(array, row), *scale),
        Decimal256(_, scale) => write_decimal(output, get_value::<Decimal256Type>(array, row), *scale),
        Utf8 | LargeUtf8 | Utf8View => output.write_str(get_string(array, row)),
        // Some writers store text as binary.
        Binary | LargeBinary | BinaryView if let Ok(text) = str::from_utf8(get_bytes(array, row)) => {
            output.write_str(text)
        }
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            get_bytes(array, row).iter().try_for_each(|byte| write!(output, "{byte:02x}"))
        }
        Date32 => write_primitive!(Date32Type, "{:?}", value_as_date),
        Date64 => write_primitive!(Date64Type, "{:?}", value_as_datetime),
        Time32(Second) => write_primitive!(Time32SecondType, "{:?}", value_as_time),
        Time32(_) => write_primitive!(Time32MillisecondType, "{:?}", value_as_time),
        Time64(Microsecond) => write_primitive!(Time64MicrosecondType, "{:?}", value_as_time),
        Time64(_) => write_primitive!(Time64NanosecondType, "{:?}", value_as_time),
        Duration(Second) => write_primitive!(DurationSecondType, "{}", value_as_duration),
        Duration(Millisecond) => write_primitive!(DurationMillisecondType, "{}", value_as_duration),
        Duration(Microsecond) => write_primitive!(DurationMicrosecondType, "{}", value_as_duration),
        Duration(Nanosecond) => write_primitive!(DurationNanosecondType, "{}", value_as_duration),
        Timestamp(Second, _) => write_timestamp::<TimestampSecondType>(output, array, row),
        Timestamp(Millisecond, _) => write_timestamp::<TimestampMillisecondType>(output, array, row),
        Timestamp(Microsecond, _) => write_timestamp::<TimestampMicrosecondType>(output, array, row),
        Timestamp(Nanosecond, _) => write_timestamp::<TimestampNanosecondType>(output, array, row),
        Interval(IntervalUnit::YearMonth) => {
            let months = get_value::<IntervalYearMonthType>(array, row);
            write!(output, "{} years {} mons", months.div_euclid(12), months.rem_euclid(12))
        }
        Interval(IntervalUnit::DayTime) => {
            let interval = get_value::<IntervalDayTimeType>(array, row);
            output.write_str(&format_interval(0, interval.days, interval.milliseconds.into(), 3))
        }
        Interval(IntervalUnit::MonthDayNano) => {
            let interval = get_value::<IntervalMonthDayNanoType>(array, row);
            output.write_str(&format_interval(interval.months, interval.days, interval.nanoseconds, 9))
        }
        List(_) => write_list(output, &array.as_list::<i32>().value(row)),
        LargeList(_) => write_list(output, &array.as_list::<i64>().value(row)),
        ListView(_) => write_list(output, &array.as_list_view::<i32>().value(row)),
        LargeListView(_) => write_list(output, &array.as_list_view::<i64>().value(row)),
        FixedSizeList(..) => write_list(output, &array.as_fixed_size_list().value(row)),
        Struct(fields) => write_sequence(output, ['{', '}'], 0..fields.len(), |output, index| {
            write!(output, "{}: ", fields[index].name())?;
            write_value(output, array.as_struct().column(index), row)
        }),
        Map(..) => {
            let map = array.as_map();
            let entries = map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize;
            write_sequence(output, ['{', '}'], entries, |output, index| {
                write_value(output, map.keys(), index)?;
                output.push_str(": ");
                write_value(output, map.values(), index)
            })
        }
        Union(fields, _) => {
            let union = array.as_union();
            let (type_id, field) =
                fields.iter().find(|(id, _)| *id == union.type_id(row)).ok_or(fmt::Error)?;
            write!(output, "{{{}=", field.name())?;
            write_value(output, union.child(type_id), union.value_offset(row))?;
            output.write_char('}')
        }
        Dictionary(..) => downcast_dictionary_array! {
            array => array.key(row).map_or(Ok(()), |key| write_value(output, array.values(), key)),
            _ => Err(fmt::Error)
        },
        RunEndEncoded(..) => downcast_run_array! {
            array => write_value(output, array.values(), array.get_physical_index(row)),
            _ => Err(fmt::Error)
        },
    }
}

fn get_value<T: ArrowPrimitiveType>(array: &dyn Array, row: usize) -> T::Native {
    array.as_primitive::<T>().value(row)
}

/// The value at `row` of an array of any string type.
#[inline]
pub(super) fn get_string(array: &dyn Array, row: usize) -> &str {
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().value(row),
        DataType::LargeUtf8 => array.as_string::<i64>().value(row),
        _ => array.as_string_view().value(row),
    }
}

/// The value at `row` of an array of any binary type.
fn get_bytes(array: &dyn Array, row: usize) -> &[u8] {
    match array.data_type() {
        DataType::Binary => array.as_binary::<i32>().value(row),
        DataType::LargeBinary => array.as_binary::<i64>().value(row),
        DataType::BinaryView => array.as_binary_view().value(row),
        _ => array.as_fixed_size_binary().value(row),
    }
}

/// Writes ISO 8601. A named time zone is written as UTC, since no time zone database is linked.
fn write_timestamp<T: ArrowTimestampType>(output: &mut String, array: &dyn Array, row: usize) -> fmt::Result {
    let array = array.as_primitive::<T>();
    let datetime = array.value_as_datetime(row).ok_or(fmt::Error)?;
    match array.timezone().map(str::parse::<Tz>) {
        None => write!(output, "{datetime:?}"),
        Some(Err(_)) => write!(output, "{datetime:?}Z"),
        Some(Ok(time_zone)) => {
            let local_datetime = array.value_as_datetime_with_tz(row, time_zone).ok_or(fmt::Error)?;
            output.write_str(&local_datetime.to_rfc3339().replace("+00:00", "Z"))
        }
    }
}

/// The non-zero components of an interval, as in `2 days 1.500 secs`. A tick is `10^-fraction_digits` seconds.
fn format_interval(months: i32, days: i32, ticks: i64, fraction_digits: usize) -> String {
    let ticks_per_second = 10_i64.pow(fraction_digits as u32);
    let (minutes, second_ticks) = (ticks / (60 * ticks_per_second), ticks % (60 * ticks_per_second));
    let counts =
        [(months.into(), "mons"), (days.into(), "days"), (minutes / 60, "hours"), (minutes % 60, "mins")];
    let mut components: Vec<String> = counts
        .iter()
        .filter(|(count, _)| *count != 0)
        .map(|(count, unit)| format!("{count} {unit}"))
        .collect();
    if second_ticks != 0 {
        let sign = if second_ticks < 0 { "-" } else { "" };
        let (seconds, fraction) =
            (second_ticks.abs() / ticks_per_second, second_ticks.abs() % ticks_per_second);
        components.push(format!("{sign}{seconds}.{fraction:0fraction_digits$} secs"));
    }
    if components.is_empty() { "0 secs".to_owned() } else { components.join(" ") }
}

fn write_list(output: &mut String, items: &dyn Array) -> fmt::Result {
    write_sequence(output, ['[', ']'], 0..items.len(), |output, index| write_value(output, items, index))
}

/// Calls `write_item` for each of `indices`, with commas between the items and `brackets` around them.
fn write_sequence(
    output: &mut String,
    brackets: [char; 2],
    indices: Range<usize>,
    write_item: impl Fn(&mut String, usize) -> fmt::Result,
) -> fmt::Result {
    output.push(brackets[0]);
    for index in indices.clone() {
        if index > indices.start {
            output.push_str(", ");
        }
        write_item(output, index)?;
    }
    output.write_char(brackets[1])
}
