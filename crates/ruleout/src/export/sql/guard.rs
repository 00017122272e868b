//! Branches that raise an error on the rows that a weakly typed database would misread.

use super::{Dialect, SqlWriter};
use crate::Result;
use crate::export::lowered::{TermType, join_operands};
use crate::logic::TimeKind;

impl SqlWriter<'_> {
    /// The `WHEN` lines for the columns in use. `result_type` is the SQL type of the other branches.
    pub(super) fn format_guards(&self, result_type: &str) -> Result<String> {
        let dialect = self.dialect;
        let (mut conditions, mut duckdb_conditions) = (Vec::new(), Vec::new());
        for &column in &self.columns {
            let attribute = &self.schema.columns[column];
            let (name, term_type) =
                (dialect.quote_identifier(&attribute.name)?, TermType::from_scale(&attribute.scale));
            let mut tests = Vec::new();
            if dialect == Dialect::Portable {
                tests.push(format_absence_test(&attribute.name)?);
            }
            let misread_test = format_misread_test(dialect, term_type, &name);
            tests.extend(misread_test.map(|test| format!("{} AND {test}", dialect.format_digit_test(&name))));
            conditions.extend(join_operands(tests, " OR "));
            if term_type == TermType::Time(TimeKind::Date) {
                duckdb_conditions.push(format!("strftime('%z', {name}) <> '+00'"));
            }
        }
        duckdb_conditions.extend(self.has_unicode_pattern.then(|| "'é' NOT GLOB '[é]'".to_owned()));
        let format_guard = |conditions, failure: String| {
            join_operands(conditions, "\n    OR ")
                .map(|condition| format!("  WHEN {condition}\n    THEN {failure}\n"))
        };
        // Neither has a function that raises an error, but these errors quote the message.
        let failure = match dialect {
            Dialect::MySql => {
                "~0 + LENGTH('a number, date or time is text in another format') > 0".to_owned()
            }
            _ => format!(
                "CAST(json_extract('{{}}', 'a column is absent or has the wrong type') AS {result_type})"
            ),
        };
        let mut guards = format_guard(conditions, failure).unwrap_or_default();
        if dialect == Dialect::Portable {
            let failure = format!("CAST(CAST('export for the duckdb dialect' AS DOUBLE) AS {result_type})");
            guards.extend(format_guard(duckdb_conditions, failure));
        }
        Ok(guards)
    }
}

/// Whether SQLite has taken the double-quoted `name` as a string, as it does if there is no such column.
fn format_absence_test(name: &str) -> Result<String> {
    let quote = |name| Dialect::Portable.quote_identifier(name);
    // Names ignore letter case and strings do not.
    Ok(match [name.to_ascii_uppercase(), name.to_ascii_lowercase()].iter().find(|other| *other != name) {
        Some(other) => format!("{} <> {}", quote(name)?, quote(other)?),
        None => format!(
            "typeof({0}) = 'text' AND CAST({0} AS TEXT) = {1}",
            quote(name)?,
            Dialect::Portable.quote_string(name)?
        ),
    })
}

/// Whether the cell of the column `name`, which has a digit, converts to a wrong value without an error.
fn format_misread_test(dialect: Dialect, term_type: TermType, name: &str) -> Option<String> {
    let text = dialect.cast_to_text(name);
    match (term_type, dialect) {
        (TermType::Text, _) | (_, Dialect::DuckDb | Dialect::PostgreSql | Dialect::Spark) => None,
        (_, Dialect::MySql) => {
            let pattern = match term_type {
                TermType::Time(TimeKind::Date) => "[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9:.]+)?",
                TermType::Time(_) => "-?[0-9]{1,3}:[0-9:.]+",
                _ => "[-+]?[0-9.]+([eE][-+]?[0-9]+)?",
            };
            Some(format!("{name} NOT REGEXP '^ *{pattern} *$'"))
        }
        // The comparison converts text to a number only if it is well-formed, whereas CAST takes any prefix.
        (TermType::Number, _) => Some(format!("{name} <> CAST({name} AS DOUBLE)")),
        (TermType::Time(TimeKind::Date), _) => Some(format!("COALESCE(strftime('%Y', {name}), '') < '0'")),
        (TermType::Time(TimeKind::TimeOfDay), _) => {
            Some(format!("({text} NOT GLOB '??:??*' OR ltrim({text}, '0123456789:.') <> '')"))
        }
        // SQLite has no durations.
        (TermType::Time(TimeKind::Duration), _) => Some("typeof('') = 'text'".to_owned()),
    }
}
