//! Converts the cells of one column of a sheet to typed values, or to text if their types differ.

use std::borrow::Cow;

use calamine::{Data, ExcelDateTime};
use jiff::civil::Date;

use crate::logic::date::NANOSECONDS_PER_DAY;
use crate::logic::{TimeKind, Value};
use crate::table::raw_column::{Dictionary, RawColumn};

const MILLISECONDS_PER_DAY: f64 = 86_400_000.0;
/// A column whose serial numbers are all below this holds times, not dates in the first year of the epoch.
const MIN_DATE_SERIAL: f64 = 366.0;
/// The days from serial number 0, which is 1899-12-30, to 1970.
const SERIAL_DAYS_BEFORE_1970: i128 = 25_569;

pub(super) fn is_empty_cell(cell: &Data) -> bool {
    match cell {
        Data::String(text) => text.trim().is_empty(),
        _ => *cell == Data::Empty,
    }
}

pub(super) fn build_column(cells: &[&Data]) -> RawColumn {
    let values = || cells.iter().copied().filter(|cell| !is_empty_cell(cell));
    if values().next().is_some() && values().all(|cell| get_number(cell).is_some()) {
        let numbers = cells.iter().map(|cell| get_number(cell).map_or(f64::NAN, round_to_display_precision));
        return RawColumn::from_numbers(cells.len(), numbers);
    }
    let kind = choose_time_kind(values());
    if values().next().is_some() && values().all(|cell| get_nanoseconds(cell, kind).is_some()) {
        let times = cells.iter().map(|cell| get_nanoseconds(cell, kind));
        return RawColumn { dictionary: Dictionary::from_times(kind, times), codes: None };
    }
    RawColumn::from_cells(cells.iter().map(|cell| format_cell_as(cell, kind)))
}

fn get_number(cell: &Data) -> Option<f64> {
    match *cell {
        Data::Float(number) => Some(number),
        Data::Int(integer) => Some(integer as f64),
        _ => None,
    }
}

/// Spreadsheets display 15 significant digits, so 0.1 + 0.2 is read as 0.3.
fn round_to_display_precision(number: f64) -> f64 {
    // A number with up to 6 decimals and 15 digits is already rounded.
    if number.fract() == 0.0 || number.abs() < 1e9 && (number * 1e6).round() / 1e6 == number {
        number
    } else {
        format!("{number:.14e}").parse().unwrap_or(number)
    }
}

/// The cell as it is displayed and saved to CSV: 0.05 is `5%`.
pub(super) fn format_percentage(fraction: f64) -> Data {
    Data::String(format!("{}%", Value::Number(round_to_display_precision(100.0 * fraction)).text()))
}

/// What the temporal `cells` of a column measure. Times that are negative or exceed a day are durations.
fn choose_time_kind<'a>(cells: impl Iterator<Item = &'a Data>) -> TimeKind {
    let mut kind = TimeKind::TimeOfDay;
    for cell in cells {
        let days = match cell {
            Data::DateTime(serial) if serial.is_duration() => return TimeKind::Duration,
            Data::DateTime(serial) if serial.as_f64().abs() >= MIN_DATE_SERIAL => return TimeKind::Date,
            Data::DateTimeIso(text) if text.contains('-') => return TimeKind::Date,
            Data::DateTime(serial) => serial.as_f64(),
            _ => get_nanoseconds(cell, TimeKind::Duration).unwrap_or(0) as f64 / NANOSECONDS_PER_DAY as f64,
        };
        if !(0.0..1.0).contains(&days) {
            kind = TimeKind::Duration;
        }
    }
    kind
}

/// The value of a temporal cell in a column of `kind`.
fn get_nanoseconds(cell: &Data, kind: TimeKind) -> Option<i128> {
    match cell {
        Data::DateTime(serial) => convert_serial(serial, kind),
        Data::DateTimeIso(text) => kind.parse(text, false),
        Data::DurationIso(text) if kind != TimeKind::Date => TimeKind::Duration.parse(text, false),
        _ => None,
    }
}

/// A serial number of days as nanoseconds, rounded to the millisecond.
fn convert_serial(serial: &ExcelDateTime, kind: TimeKind) -> Option<i128> {
    let to_nanoseconds = |days: f64| i128::from((days * MILLISECONDS_PER_DAY).round() as i64) * 1_000_000;
    let days = serial.as_f64();
    if kind != TimeKind::Date {
        return Some(to_nanoseconds(days));
    }
    // The library applies the workbook's epoch, but only to positive serial numbers.
    if days < 1.0 {
        return Some(to_nanoseconds(days) - SERIAL_DAYS_BEFORE_1970 * NANOSECONDS_PER_DAY);
    }
    let (year, month, day, hour, minute, second, millisecond) = serial.to_ymd_hms_milli();
    let midnight =
        Date::new(year as i16, month as i8, day as i8).ok()?.duration_since(Date::constant(1970, 1, 1));
    let seconds = (i128::from(hour) * 60 + i128::from(minute)) * 60 + i128::from(second);
    Some(midnight.as_nanos() + (seconds * 1000 + i128::from(millisecond)) * 1_000_000)
}

/// The text of a cell that is not part of a typed column, such as a column name.
pub(super) fn format_cell(cell: &Data) -> Cow<'_, str> {
    format_cell_as(cell, choose_time_kind([cell].into_iter()))
}

fn format_cell_as(cell: &Data, kind: TimeKind) -> Cow<'_, str> {
    match cell {
        Data::String(text) => text.into(),
        Data::Float(number) => Value::Number(round_to_display_precision(*number)).text().into_owned().into(),
        _ => get_nanoseconds(cell, kind)
            .and_then(|time| kind.format(time))
            .unwrap_or_else(|| cell.to_string())
            .into(),
    }
}
