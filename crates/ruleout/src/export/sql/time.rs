//! Dates, times of day and durations in SQL. No result depends on the session's time zone or date style.

use super::{Dialect, SqlWriter, format_test};
use crate::export::lowered::{Constant, Term, Test, split_duration};
use crate::logic::date::{NANOSECONDS_PER_DAY, NANOSECONDS_PER_SECOND};
use crate::logic::{CalendarPart, ComparisonOperator, TimeKind};
use crate::{Error, Flag, Result, message};

/// The text that SQLite pads a time of day to.
const MIDNIGHT: &str = "00:00:00.000000";

/// How much of a timestamp SQLite, which compares timestamps as text, must format.
#[derive(Clone, Copy)]
enum Precision {
    Day,
    Second,
    Microsecond,
}

impl Precision {
    /// Truncation to a unit preserves only `<` and `>=`, and only against a multiple of that unit.
    fn from_test(test: &Test) -> Self {
        match test {
            Test::Missing => Self::Day,
            Test::NotIn(constants) if constants.is_empty() => Self::Day,
            Test::Compare(
                ComparisonOperator::Below | ComparisonOperator::AtLeast,
                Term::Constant(Constant::Time(_, bound)),
            ) if bound % NANOSECONDS_PER_SECOND == 0 => {
                if bound % NANOSECONDS_PER_DAY == 0 {
                    Self::Day
                } else {
                    Self::Second
                }
            }
            _ => Self::Microsecond,
        }
    }
}

impl SqlWriter<'_> {
    pub(super) fn format_time_test(&mut self, kind: TimeKind, term: &Term, test: &Test) -> Result<String> {
        let precision = Precision::from_test(test);
        let value = self.format_time(kind, term, precision)?;
        format_test(&value, test, |other| self.format_time(kind, other, precision))
    }

    pub(super) fn format_calendar_part(&mut self, part: CalendarPart, date: &Term) -> Result<String> {
        let dialect = self.dialect;
        if dialect.includes_sqlite() {
            let name = self.format_operand_name(date)?;
            let extract = |specifier| format!("CAST(strftime('%{specifier}', {name}) AS INTEGER)");
            return Ok(match part {
                CalendarPart::Weekday => format!("({} + 6) % 7 + 1", extract('w')),
                CalendarPart::Hour => extract('H'),
                CalendarPart::Day => extract('d'),
                CalendarPart::Month => extract('m'),
                CalendarPart::Year => extract('Y'),
            });
        }
        let date = self.format_time(TimeKind::Date, date, Precision::Microsecond)?;
        Ok(match (part, dialect) {
            (CalendarPart::Weekday, Dialect::MySql | Dialect::Spark) => format!("WEEKDAY({date}) + 1"),
            (CalendarPart::Weekday, _) => format!("EXTRACT(ISODOW FROM {date})"),
            _ => format!("EXTRACT({} FROM {date})", part.get_name().to_uppercase()),
        })
    }

    fn format_operand_name(&mut self, operand: &Term) -> Result<String> {
        self.format_column_name(operand.as_column().expect("the operand of a time function is a column"))
    }

    fn format_time(&mut self, kind: TimeKind, term: &Term, precision: Precision) -> Result<String> {
        let dialect = self.dialect;
        match term {
            Term::Constant(constant) => Ok(format_literal(dialect, constant, precision)),
            Term::Difference(left, right) if dialect.includes_sqlite() => {
                let (left, right) = (self.format_operand_name(left)?, self.format_operand_name(right)?);
                Ok(match dialect {
                    Dialect::Sqlite => format!("round((julianday({left}) - julianday({right})) * 86400, 3)"),
                    _ => format!("{} - {}", format_portable_instant(&left), format_portable_instant(&right)),
                })
            }
            Term::Difference(left, right) => {
                let left = self.format_time(TimeKind::Date, left, precision)?;
                let right = self.format_time(TimeKind::Date, right, precision)?;
                Ok(match dialect {
                    Dialect::MySql => format!("TIMESTAMPDIFF(MICROSECOND, {right}, {left}) * 0.000001"),
                    _ => format!("{left} - {right}"),
                })
            }
            _ => {
                let name = self.format_operand_name(term)?;
                match kind {
                    TimeKind::Date => Ok(format_date_column(dialect, &name, precision)),
                    _ => format_clock_column(dialect, kind, &name),
                }
            }
        }
    }
}

/// The column `name` as a timestamp in UTC, whether its type is a date, or a timestamp with or without a zone.
fn format_date_column(dialect: Dialect, name: &str, precision: Precision) -> String {
    match dialect {
        Dialect::Portable | Dialect::Sqlite => {
            let format = match (precision, dialect) {
                (Precision::Day, _) => "'%Y-%m-%d'",
                (Precision::Second, _) => "'%Y-%m-%d %H:%M:%S'",
                (Precision::Microsecond, Dialect::Sqlite) => "'%Y-%m-%d %H:%M:%f000'",
                // In SQLite, `%f` is the seconds with three decimals. In DuckDB, it is the microseconds.
                (Precision::Microsecond, _) => {
                    "'%Y-%m-%d %H:%M:' || CASE typeof('') WHEN 'text' THEN '%f000' ELSE '%S.%f' END"
                }
            };
            // With the format first, DuckDB formats in UTC. A guard verifies that.
            format!("strftime({format}, {name})")
        }
        Dialect::DuckDb => format!("make_timestamp(epoch_us({name}))"),
        Dialect::PostgreSql => format!("timezone('UTC', to_timestamp(EXTRACT(EPOCH FROM {name})))"),
        Dialect::MySql => format!("CAST({name} AS DATETIME(6))"),
        Dialect::Spark => format!(
            "CASE WHEN typeof({name}) = 'timestamp' OR CAST({name} AS STRING) RLIKE ':.*[-+A-Z]' \
             THEN TIMESTAMP_NTZ '1970-01-01' + unix_micros(CAST({name} AS TIMESTAMP)) * INTERVAL '1 microsecond' \
             ELSE CAST({name} AS TIMESTAMP_NTZ) END"
        ),
    }
}

/// A timestamp in DuckDB, and milliseconds since 1970 in SQLite, where the type name has numeric affinity.
/// They share no function that subtracts dates.
fn format_portable_instant(name: &str) -> String {
    let format = "CASE typeof('') WHEN 'text' THEN '%s' ELSE '%Y-%m-%d %H:%M:%S.%g' END";
    format!("CAST(strftime({format}, {name}) || substr(strftime('%f', {name}), 4) AS TIMESTAMP)")
}

/// The column `name` of times of day or of durations.
fn format_clock_column(dialect: Dialect, kind: TimeKind, name: &str) -> Result<String> {
    let (text, has_digit) = (dialect.cast_to_text(name), dialect.format_digit_test(name));
    Ok(match (dialect, kind) {
        (Dialect::Portable | Dialect::Sqlite, TimeKind::TimeOfDay) => {
            format!("CASE WHEN {has_digit} THEN {text} || substr('{MIDNIGHT}', length({text}) + 1) END")
        }
        (Dialect::Sqlite, _) => {
            return Err(Error::input(format!("SQLite has no type for the durations in column {name}")).hint(
                message!["convert them to numbers and learn again, or choose another ", Flag::new("dialect")],
            ));
        }
        (Dialect::Portable, _) => format!("CASE WHEN {has_digit} THEN CAST({name} AS INTERVAL) END"),
        (Dialect::DuckDb | Dialect::PostgreSql, TimeKind::TimeOfDay) => format!("CAST({name} AS TIME)"),
        (Dialect::DuckDb | Dialect::PostgreSql, _) => format!("CAST({name} AS INTERVAL)"),
        (Dialect::MySql, _) => format!(
            "CASE WHEN {has_digit} THEN TIMESTAMPDIFF(MICROSECOND, '2000-01-01', TIMESTAMP('2000-01-01', {name})) * 0.000001 END"
        ),
        (Dialect::Spark, TimeKind::TimeOfDay) => format!("CAST('1970-01-01 ' || {text} AS TIMESTAMP_NTZ)"),
        (Dialect::Spark, _) => format!("CAST({name} AS INTERVAL DAY TO SECOND)"),
    })
}

fn format_literal(dialect: Dialect, constant: &Constant, precision: Precision) -> String {
    let Constant::Time(kind, nanoseconds) = *constant else { unreachable!("a time is compared with a time") };
    let text = constant.text();
    let pad = |template: &str| format!("'{text}{}'", template.get(text.len()..).unwrap_or_default());
    match (kind, dialect) {
        (TimeKind::Date, Dialect::Portable | Dialect::Sqlite) => match precision {
            Precision::Microsecond => pad("0000-00-00 00:00:00.000000"),
            _ => pad(""),
        },
        (TimeKind::TimeOfDay, Dialect::Portable | Dialect::Sqlite) => pad(MIDNIGHT),
        (TimeKind::Date, Dialect::MySql) => format!("TIMESTAMP {}", pad("0000-00-00 00:00:00")),
        (TimeKind::Date, Dialect::Spark) => format!("TIMESTAMP_NTZ '{text}'"),
        (TimeKind::Date, _) => format!("TIMESTAMP '{text}'"),
        (_, Dialect::MySql | Dialect::Sqlite) => (nanoseconds as f64 / 1e9).to_string(),
        (TimeKind::TimeOfDay, Dialect::Spark) => format!("TIMESTAMP_NTZ '1970-01-01 {text}'"),
        (TimeKind::TimeOfDay, _) => format!("TIME '{text}'"),
        // SQLite casts this to the number of milliseconds.
        (TimeKind::Duration, Dialect::Portable) => {
            format!("CAST('{} milliseconds' AS INTERVAL)", nanoseconds as f64 / 1e6)
        }
        (TimeKind::Duration, _) => {
            let (count, unit) = split_duration(nanoseconds);
            format!("INTERVAL '{count} {unit}'")
        }
    }
}
