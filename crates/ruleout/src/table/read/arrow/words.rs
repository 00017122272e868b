//! Numbers, Booleans and times as 64-bit words, which are interned without formatting them as text.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};

use super::period::Frequency;
use crate::logic::TimeKind;
use crate::logic::date::NANOSECONDS_PER_DAY;
use crate::logic::number::MIN_INEXACT_INTEGER;
use crate::table::raw_column::{Dictionary, TextList};

/// The word that represents a null. As an `f64` it is a NaN.
const NULL_WORD: u64 = 0x7ff8_6e75_6c6c_3f3f;

/// How the words of a column are decoded.
#[derive(Clone, Copy)]
pub(super) enum WordType {
    SignedInteger,
    UnsignedInteger,
    Float64,
    /// An `f64` that was widened from 32 bits or fewer.
    Float32,
    Boolean,
    /// A signed number of ticks.
    Time {
        kind: TimeKind,
        nanoseconds_per_tick: i128,
    },
    /// The ordinal of a pandas period.
    Period(Frequency),
}

/// Converts an array to one word for each row.
pub(super) type WordEncoder = fn(&dyn Array) -> Vec<u64>;

/// The word type and the encoder for arrays of `data_type`, or `None` if they are read as text.
pub(super) fn select_encoding(data_type: &DataType) -> Option<(WordType, WordEncoder)> {
    use DataType::*;
    use TimeUnit::*;
    let time = |kind, nanoseconds_per_tick| WordType::Time { kind, nanoseconds_per_tick };
    let get_tick_length = |unit: &TimeUnit| match unit {
        Second => 1_000_000_000,
        Millisecond => 1_000_000,
        Microsecond => 1000,
        Nanosecond => 1,
    };
    Some(match data_type {
        Dictionary(_, value_type) => (select_encoding(value_type)?.0, encode_dictionary),
        Boolean => (WordType::Boolean, encode_booleans),
        Int8 => (WordType::SignedInteger, encode_integers::<Int8Type>),
        Int16 => (WordType::SignedInteger, encode_integers::<Int16Type>),
        Int32 => (WordType::SignedInteger, encode_integers::<Int32Type>),
        Int64 => (WordType::SignedInteger, encode_integers::<Int64Type>),
        UInt8 => (WordType::SignedInteger, encode_integers::<UInt8Type>),
        UInt16 => (WordType::SignedInteger, encode_integers::<UInt16Type>),
        UInt32 => (WordType::SignedInteger, encode_integers::<UInt32Type>),
        UInt64 => (WordType::UnsignedInteger, encode_integers::<UInt64Type>),
        Float16 => (WordType::Float32, encode_floats::<Float16Type>),
        Float32 => (WordType::Float32, encode_floats::<Float32Type>),
        Float64 => (WordType::Float64, encode_floats::<Float64Type>),
        // An `f64` distinguishes all decimals of up to 15 digits.
        Decimal32(..) => (WordType::Float64, encode_decimals::<Decimal32Type>),
        Decimal64(..=15, _) => (WordType::Float64, encode_decimals::<Decimal64Type>),
        Decimal128(..=15, _) => (WordType::Float64, encode_decimals::<Decimal128Type>),
        Date32 => (time(TimeKind::Date, NANOSECONDS_PER_DAY), encode_ticks::<i32>),
        Date64 => (time(TimeKind::Date, 1_000_000), encode_ticks::<i64>),
        Timestamp(unit, _) => (time(TimeKind::Date, get_tick_length(unit)), encode_ticks::<i64>),
        Time32(unit) => (time(TimeKind::TimeOfDay, get_tick_length(unit)), encode_ticks::<i32>),
        Time64(unit) => (time(TimeKind::TimeOfDay, get_tick_length(unit)), encode_ticks::<i64>),
        Duration(unit) => (time(TimeKind::Duration, get_tick_length(unit)), encode_ticks::<i64>),
        Interval(_) => (time(TimeKind::Duration, 1000), encode_intervals),
        _ => return None,
    })
}

fn encode_integers<T: ArrowPrimitiveType<Native: Into<i128>>>(array: &dyn Array) -> Vec<u64> {
    mark_nulls(array, array.as_primitive::<T>().values().iter().map(|&value| value.into() as u64).collect())
}

/// Encodes a temporal array whose values are stored as `Native`.
fn encode_ticks<Native: arrow_array::ArrowNativeTypeOp + Into<i64>>(array: &dyn Array) -> Vec<u64> {
    let data = array.to_data();
    mark_nulls(
        array,
        data.buffer::<Native>(0)[..array.len()].iter().map(|&ticks| ticks.into() as u64).collect(),
    )
}

/// Encodes each interval in microseconds. A month is 30 days, as when DuckDB and PostgreSQL compare intervals.
fn encode_intervals(array: &dyn Array) -> Vec<u64> {
    let encode_row = |row| {
        let (months, days, microseconds) = match array.data_type() {
            DataType::Interval(IntervalUnit::YearMonth) => {
                (array.as_primitive::<IntervalYearMonthType>().value(row), 0, 0)
            }
            DataType::Interval(IntervalUnit::DayTime) => {
                let interval = array.as_primitive::<IntervalDayTimeType>().value(row);
                (0, interval.days, i64::from(interval.milliseconds) * 1000)
            }
            _ => {
                let interval = array.as_primitive::<IntervalMonthDayNanoType>().value(row);
                (interval.months, interval.days, interval.nanoseconds / 1000)
            }
        };
        (30 * i64::from(months) + i64::from(days)).saturating_mul(86_400_000_000).saturating_add(microseconds)
            as u64
    };
    mark_nulls(array, (0..array.len()).map(encode_row).collect())
}

fn encode_floats<T: ArrowPrimitiveType<Native: Into<f64>>>(array: &dyn Array) -> Vec<u64> {
    mark_nulls(
        array,
        array.as_primitive::<T>().values().iter().map(|&value| value.into().to_bits()).collect(),
    )
}

fn encode_booleans(array: &dyn Array) -> Vec<u64> {
    mark_nulls(array, array.as_boolean().values().iter().map(u64::from).collect())
}

/// Encodes each decimal as the nearest `f64`.
fn encode_decimals<T: DecimalType<Native: Into<i128>>>(array: &dyn Array) -> Vec<u64> {
    /// The largest power of ten that an `f64` represents exactly is 10^22.
    const MAX_EXACT_SCALE: i8 = 22;
    let decimals = array.as_primitive::<T>();
    let scale = decimals.scale();
    let divisor = (0..=MAX_EXACT_SCALE).contains(&scale).then(|| 10_i128.pow(scale as u32) as f64);
    let to_float = |unscaled: i128| match divisor {
        // Both operands are exact, so the quotient is rounded only once.
        Some(divisor) if unscaled.unsigned_abs() < 1 << f64::MANTISSA_DIGITS => {
            unscaled as i64 as f64 / divisor
        }
        _ => format!("{unscaled}e{}", -i32::from(scale)).parse().expect("scientific notation is a valid f64"),
    };
    mark_nulls(array, decimals.values().iter().map(|&value| to_float(value.into()).to_bits()).collect())
}

fn encode_dictionary(array: &dyn Array) -> Vec<u64> {
    let dictionary = array.as_any_dictionary();
    let values = dictionary.values();
    if values.is_empty() {
        return vec![NULL_WORD; array.len()];
    }
    let (_, encode) = select_encoding(values.data_type()).expect("the value type selected this encoder");
    let value_words = encode(values);
    mark_nulls(array, dictionary.normalized_keys().into_iter().map(|key| value_words[key]).collect())
}

/// Overwrites the word of each null row of `array` with [`NULL_WORD`].
fn mark_nulls(array: &dyn Array, mut words: Vec<u64>) -> Vec<u64> {
    if let Some(validity) = array.nulls() {
        (!validity.inner()).set_indices().for_each(|row| words[row] = NULL_WORD);
    }
    words
}

/// The values that `words` represent. Integers become strings if an `f64` would round any of them.
pub(super) fn decode_words(words: Vec<u64>, word_type: WordType) -> Dictionary {
    let to_integer = |word: u64| match word_type {
        WordType::UnsignedInteger => i128::from(word),
        _ => i128::from(word.cast_signed()),
    };
    let fits_float = |&word: &u64| word == NULL_WORD || to_integer(word).abs() < MIN_INEXACT_INTEGER as i128;
    let format_words = |format_integer: &(dyn Fn(i128) -> String + Sync)| {
        let format_word =
            |&word: &u64| if word == NULL_WORD { String::new() } else { format_integer(to_integer(word)) };
        Dictionary::Texts(TextList::from_formatted(&words, format_word).into())
    };
    let integers = words.iter().map(|&word| (word != NULL_WORD).then(|| to_integer(word)));
    match word_type {
        WordType::Boolean => format_words(&|bit| (bit == 1).to_string()),
        WordType::Time { kind, nanoseconds_per_tick } => {
            Dictionary::from_times(kind, integers.map(|ticks| Some(ticks? * nanoseconds_per_tick)))
        }
        WordType::Period(frequency) => Dictionary::from_times(
            TimeKind::Date,
            integers.map(|ordinal| Some(frequency.compute_start(ordinal?))),
        ),
        WordType::Float64 => Dictionary::Numbers(words.into_iter().map(f64::from_bits).collect()),
        WordType::Float32 => Dictionary::Numbers(
            words.into_iter().map(f64::from_bits).map(round_to_shortest_decimal).collect(),
        ),
        _ if !words.iter().all(fits_float) => format_words(&|integer| integer.to_string()),
        _ => {
            let to_float = |word: u64| if word == NULL_WORD { f64::NAN } else { word.cast_signed() as f64 };
            Dictionary::Numbers(words.into_iter().map(to_float).collect())
        }
    }
}

/// The shortest decimal that rounds to the same `f32` as `value`: 0.1, not 0.10000000149.
fn round_to_shortest_decimal(value: f64) -> f64 {
    if !(1e-9..1e6).contains(&value.abs()) {
        return (value as f32).to_string().parse().unwrap_or(value);
    }
    // Round to 6, 7, 8 and 9 significant digits.
    let six_digit_scale = 10_u64.pow((5.0 - value.abs().log10().floor()) as u32) as f64;
    let candidates = [1.0, 10.0, 100.0, 1000.0]
        .map(|factor| (value * six_digit_scale * factor).round_ties_even() / (six_digit_scale * factor));
    candidates.into_iter().find(|&candidate| candidate as f32 == value as f32).unwrap_or(value)
}
