//! Numbers in SQL.

use super::{Dialect, SqlWriter, format_test};
use crate::Result;
use crate::export::lowered::{Constant, Term, Test, join_operands};
use crate::logic::Value;

/// The ways in which a plain cast to a double could change the outcome of a test. Only those are corrected,
/// which keeps the usual conditions short.
#[derive(Clone, Copy)]
struct CastHazards {
    /// SQLite and MySQL cast a token such as `NA` to 0.
    zero: bool,
    /// DuckDB, PostgreSQL and Spark order NaN above every number.
    nan: bool,
    /// The 4-byte float 0.1 widens to 0.10000000149, whereas `predict` reads it as 0.1.
    single_precision: bool,
}

impl CastHazards {
    const ALL: Self = Self { zero: true, nan: true, single_precision: true };

    fn from_test(test: &Test) -> Self {
        let differs_from_missing =
            |number| *test == Test::Missing || test.accepts(&Constant::Number(number)) != Some(false);
        let is_exact_single = |constant: &Constant| {
            matches!(*constant, Constant::Number(number)
                if f64::from(number as f32) == number && (number as f32).to_string().parse() == Ok(number))
        };
        Self {
            zero: differs_from_missing(0.0),
            nan: differs_from_missing(f64::INFINITY),
            single_precision: test.accepts(&Constant::Number(0.0)).is_none()
                || !test.get_constants().iter().all(is_exact_single),
        }
    }
}

impl SqlWriter<'_> {
    pub(super) fn format_number_test(&mut self, term: &Term, test: &Test, depth: usize) -> Result<String> {
        let value = match term {
            Term::Column(column) => self.format_number_column(*column, CastHazards::from_test(test))?,
            _ => self.format_number(term, depth)?,
        };
        format_test(&value, test, |other| self.format_number(other, depth))
    }

    fn format_number(&mut self, term: &Term, depth: usize) -> Result<String> {
        Ok(match term {
            Term::Constant(constant) => self.format_constant(constant)?,
            Term::Column(column) | Term::LowercaseColumn(column) => {
                self.format_number_column(*column, CastHazards::ALL)?
            }
            Term::Difference(left, right) => {
                format!("{} - {}", self.format_number(left, depth)?, self.format_number(right, depth)?)
            }
            Term::Product(factor, term) => {
                format!("{} * {}", format_literal(*factor), self.format_number(term, depth)?)
            }
            Term::Calendar(part, date) => self.format_calendar_part(*part, date)?,
            Term::Length(text) => {
                let function = if self.dialect == Dialect::MySql { "char_length" } else { "length" };
                format!("{function}({})", self.format_text(text, None)?)
            }
            Term::Count(formulas) => {
                let indicators = formulas.iter().map(|formula| {
                    Ok(format!("CASE WHEN {} THEN 1 ELSE 0 END", self.format_operand(formula, depth + 1)?))
                });
                let separator = format!("\n{}+ ", "  ".repeat(depth + 1));
                join_operands(indicators.collect::<Result<_>>()?, &separator)
                    .unwrap_or_else(|| "0".to_owned())
            }
        })
    }

    fn format_number_column(&mut self, column: usize, hazards: CastHazards) -> Result<String> {
        let (dialect, name) = (self.dialect, self.format_column_name(column)?);
        let value = dialect.cast_to_double(&match dialect {
            _ if !hazards.single_precision => name.clone(),
            Dialect::Sqlite => name.clone(),
            // SQLite would round to 15 digits as TEXT. It gives the type name STRING numeric affinity.
            Dialect::Portable => format!("CAST({name} AS STRING)"),
            // MariaDB skips a cast to text inside a cast to a number.
            Dialect::MySql => format!("CONCAT({name})"),
            _ => dialect.cast_to_text(&name),
        });
        let casts_tokens_to_zero = dialect.includes_sqlite() || dialect == Dialect::MySql;
        // DuckDB reads a CSV column that has a token such as `NA` as text.
        let may_be_text =
            matches!(dialect, Dialect::Portable | Dialect::DuckDb) && self.schema.columns[column].has_blanks;
        Ok(if hazards.zero && casts_tokens_to_zero || may_be_text {
            format!("CASE WHEN {} THEN {value} END", dialect.format_digit_test(&name))
        } else if hazards.nan && !matches!(dialect, Dialect::Sqlite | Dialect::MySql) {
            format!("NULLIF({value}, 'NaN')")
        } else {
            value
        })
    }
}

pub(super) fn format_literal(number: f64) -> String {
    let text = Value::Number(number).text().into_owned();
    // DuckDB would read many digits as a decimal, which does not convert to the nearest double.
    if text.len() > 15 { format!("{number:e}") } else { text }
}
