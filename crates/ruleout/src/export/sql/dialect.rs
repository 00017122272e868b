//! The databases, and the lexical rules of each.

use std::fmt::Write;
use std::str::FromStr;

use crate::logic::find_by_name;
use crate::{Error, Result};

/// The database that SQL is written for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Dialect {
    /// Both SQLite and DuckDB. Any other database rejects it.
    #[default]
    Portable,
    /// SQLite.
    Sqlite,
    /// DuckDB.
    DuckDb,
    /// PostgreSQL.
    PostgreSql,
    /// MySQL and MariaDB.
    MySql,
    /// Spark SQL.
    Spark,
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        const NAMES: [(&str, Dialect); 5] = [
            ("sqlite", Dialect::Sqlite),
            ("duckdb", Dialect::DuckDb),
            ("postgresql", Dialect::PostgreSql),
            ("mysql", Dialect::MySql),
            ("spark", Dialect::Spark),
        ];
        find_by_name(&NAMES, name, |(name, _)| name, "dialect").map(|index| NAMES[index].1)
    }
}

impl Dialect {
    pub(super) fn includes_sqlite(self) -> bool {
        matches!(self, Self::Portable | Self::Sqlite)
    }

    pub(super) fn quote_identifier(self, name: &str) -> Result<String> {
        // Spark substitutes variables in the query text before it parses it.
        if name.contains('\0') || self == Self::Spark && name.contains("${") {
            return Err(
                Error::input(format!("SQL cannot quote the column name {name:?}")).hint("rename the column")
            );
        }
        // SQLite takes a double-quoted name that is not a column as a string, but never one in backticks.
        let quote = if matches!(self, Self::Sqlite | Self::MySql | Self::Spark) { "`" } else { "\"" };
        Ok(format!("{quote}{}{quote}", name.replace(quote, &quote.repeat(2))))
    }

    /// A string literal without invisible characters, which means the same under any escape setting of the server.
    pub(super) fn quote_string(self, text: &str) -> Result<String> {
        if text.contains('\0') {
            return Err(Error::input(format!("SQL text cannot hold a NUL character, as {text:?} does")));
        }
        let is_special = |character: char| match character {
            '\\' => matches!(self, Self::PostgreSql | Self::MySql | Self::Spark),
            '\'' => self == Self::Spark,
            '{' => self == Self::Spark && text.contains("${"),
            _ => is_invisible(character),
        };
        let double_quotes = |text: &str| text.replace('\'', "''");
        Ok(match self {
            Self::MySql if text.contains(is_special) => {
                format!("_utf8mb4 X'{}'", text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>())
            }
            Self::MySql if !text.is_ascii() => format!("_utf8mb4'{}'", double_quotes(text)),
            _ if !text.contains(is_special) => format!("'{}'", double_quotes(text)),
            Self::PostgreSql => format!("E'{}'", double_quotes(&escape_characters(text, is_special))),
            Self::Spark => format!("'{}'", escape_characters(text, is_special)),
            // SQLite and DuckDB share escapes only in JSON.
            _ => {
                let json = escape_characters(text, |character| {
                    is_invisible(character) || "\"\\".contains(character)
                });
                format!("('\"{}\"' ->> '$')", double_quotes(&json))
            }
        })
    }

    pub(super) fn cast_to_text(self, value: &str) -> String {
        match self {
            Self::MySql => format!("CONVERT({value} USING utf8mb4)"),
            Self::Spark => format!("CAST({value} AS STRING)"),
            _ => format!("CAST({value} AS TEXT)"),
        }
    }

    pub(super) fn cast_to_double(self, value: &str) -> String {
        match self {
            Self::PostgreSql => format!("CAST({value} AS FLOAT8)"),
            _ => format!("CAST({value} AS DOUBLE)"),
        }
    }

    /// Whether the text of `column` has a digit, which no default token for a missing number or date has.
    pub(super) fn format_digit_test(self, column: &str) -> String {
        match self {
            Self::MySql => format!("{column} REGEXP '[0-9]'"),
            Self::Sqlite => format!("{column} GLOB '*[0-9]*'"),
            _ => format!("{} GLOB '*[0-9]*'", self.cast_to_text(column)),
        }
    }
}

/// All of these are in the Basic Multilingual Plane, so four hexadecimal digits escape them.
fn is_invisible(character: char) -> bool {
    character.is_control() || character.is_whitespace() && character != ' '
}

/// `text` with the backslash escapes that JSON, PostgreSQL and Spark share.
fn escape_characters(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            _ if !is_special(character) => escaped.push(character),
            '\t' | '\n' | '\r' | '\\' | '\'' | '"' => escaped.extend(character.escape_default()),
            _ => write!(escaped, "\\u{:04x}", u32::from(character)).expect("writing to a string cannot fail"),
        }
    }
    escaped
}
