//! One SQL expression that is never NULL.
//!
//! Inside it, a test on a missing value is NULL, which `CASE WHEN` takes as false. Where a database would
//! misread a cell in silence, a guard ahead of the rules raises an error.

mod dialect;
mod guard;
mod number;
mod text;
mod time;

use std::collections::BTreeMap;

use indexmap::IndexSet;

use super::lowered::{
    Constant, Formula, LoweredModel, Output, ScoreFunction, Term, TermType, Test, format_operator,
    join_operands,
};
use crate::logic::Schema;
use crate::{Error, Result};
pub use dialect::Dialect;

/// Defined terms are inlined at each use, so the output can grow exponentially.
const MAX_INLINED_BYTES: usize = 1 << 24;

pub(super) fn format_expression(model: &LoweredModel, dialect: Dialect) -> Result<String> {
    let mut writer = SqlWriter {
        schema: model.schema,
        dialect,
        defined_terms: BTreeMap::new(),
        inlined_bytes: 0,
        columns: IndexSet::new(),
        has_unicode_pattern: false,
    };
    for (column, formula) in &model.defined_terms {
        let sql = writer.format_operand(formula, 2)?;
        writer.defined_terms.insert(*column, sql);
    }
    let (mut cases, mut rule_lines) = (Vec::new(), Vec::new());
    let (default, result_type) = match &model.output {
        Output::Boolean(formula) if *formula == Formula::TRUE => ("TRUE".to_owned(), "BOOLEAN"),
        Output::Boolean(formula) => {
            cases.extend(formula.get_disjuncts().iter().map(|rule| (rule, "TRUE".to_owned())));
            ("FALSE".to_owned(), "BOOLEAN")
        }
        Output::Sum { intercept, terms, function } => return writer.format_sum(*intercept, terms, *function),
        Output::Cases { cases: rules, default } => {
            for (rule, outcome) in rules {
                cases.push((rule, writer.format_constant(outcome)?));
            }
            (
                writer.format_constant(default)?,
                if let Constant::Text(_) = default { "TEXT" } else { "DOUBLE" },
            )
        }
    };
    if cases.is_empty() {
        return Ok(default);
    }
    for (rule, outcome) in cases {
        let conjuncts = rule.get_conjuncts().iter().map(|conjunct| writer.format_operand(conjunct, 2));
        let condition = join_operands(conjuncts.collect::<Result<_>>()?, "\n   AND ");
        rule_lines.push(format!("  WHEN {} THEN {outcome}\n", condition.as_deref().unwrap_or("TRUE")));
    }
    Ok(format!("CASE\n{}{}  ELSE {default}\nEND", writer.format_guards(result_type)?, rule_lines.concat()))
}

struct SqlWriter<'a> {
    schema: &'a Schema,
    dialect: Dialect,
    /// The SQL of each defined term, by column index.
    defined_terms: BTreeMap<usize, String>,
    inlined_bytes: usize,
    /// The indices of the columns that the SQL reads.
    columns: IndexSet<usize>,
    /// Whether a GLOB pattern has characters outside ASCII in a character class.
    has_unicode_pattern: bool,
}

impl SqlWriter<'_> {
    /// The weights have an exponent, which makes them doubles, and not decimals, in most dialects.
    fn format_sum(
        &mut self,
        intercept: f64,
        terms: &[(Formula, f64)],
        function: ScoreFunction,
    ) -> Result<String> {
        let mut score = format!("{intercept:e}");
        for (rule, weight) in terms {
            score +=
                &format!("\n    + CASE WHEN {} THEN {weight:e} ELSE 0 END", self.format_operand(rule, 3)?);
        }
        let (value, result_type) = match function {
            ScoreFunction::Identity => (score, "DOUBLE"),
            ScoreFunction::IsPositive => (format!("({score}) > 0"), "BOOLEAN"),
            ScoreFunction::Logistic => (format!("1 / (1 + EXP(-({score})))"), "DOUBLE"),
        };
        let guards = self.format_guards(result_type)?;
        Ok(if guards.is_empty() {
            format!("({value})")
        } else {
            format!("CASE\n{guards}  ELSE {value}\nEND")
        })
    }

    /// `formula` as an operand of AND or OR. Its further lines are indented by `depth` levels.
    fn format_operand(&mut self, formula: &Formula, depth: usize) -> Result<String> {
        let mut join = |operands: &[Formula], operator: &str, identity: &str| {
            let operands = operands.iter().map(|operand| self.format_operand(operand, depth + 1));
            let separator = format!("\n{}{operator} ", "  ".repeat(depth + 2));
            let joined = join_operands(operands.collect::<Result<_>>()?, &separator);
            Ok(joined.map_or_else(|| identity.to_owned(), |joined| format!("({joined})")))
        };
        match formula {
            Formula::And(conjuncts) => join(conjuncts, "AND", "TRUE"),
            Formula::Or(disjuncts) => join(disjuncts, "OR", "FALSE"),
            Formula::Not(operand) => {
                Ok(format!("NOT COALESCE({}, FALSE)", self.format_operand(operand, depth)?))
            }
            Formula::Test(term, test) => match term.get_type(self.schema) {
                TermType::Number => self.format_number_test(term, test, depth),
                TermType::Time(kind) => self.format_time_test(kind, term, test),
                TermType::Text => self.format_text_test(term, test),
            },
            Formula::Defined(column) => {
                self.inlined_bytes += self.defined_terms[column].len();
                if self.inlined_bytes > MAX_INLINED_BYTES {
                    return Err(Error::limit(format!(
                        "the defined terms exceed the limit of {MAX_INLINED_BYTES} bytes of SQL"
                    )));
                }
                Ok(self.defined_terms[column].clone())
            }
        }
    }

    /// The quoted name of `column`, which the guards then cover.
    fn format_column_name(&mut self, column: usize) -> Result<String> {
        self.columns.insert(column);
        self.dialect.quote_identifier(&self.schema.columns[column].name)
    }

    fn format_constant(&self, constant: &Constant) -> Result<String> {
        match constant {
            Constant::Number(number) => Ok(number::format_literal(*number)),
            _ => self.dialect.quote_string(&constant.text()),
        }
    }
}

/// `test` on the SQL `value`. `format_term` formats the other operands, whose type is that of `value`.
fn format_test(
    value: &str,
    test: &Test,
    mut format_term: impl FnMut(&Term) -> Result<String>,
) -> Result<String> {
    let mut format_list = |constants: &[Constant], [for_one, for_several]: [&str; 2]| {
        let literals = constants.iter().map(|constant| format_term(&Term::Constant(constant.clone())));
        Ok(match &literals.collect::<Result<Vec<_>>>()?[..] {
            [] => format!("{value} IS NOT NULL"),
            [only] => format!("{value} {for_one} {only}"),
            literals => format!("{value} {for_several} ({})", literals.join(", ")),
        })
    };
    match test {
        Test::Missing => Ok(format!("{value} IS NULL")),
        Test::In(constants) => format_list(constants, ["=", "IN"]),
        Test::NotIn(constants) => format_list(constants, ["<>", "NOT IN"]),
        Test::Compare(operator, other) => {
            Ok(format!("{value} {} {}", format_operator(*operator, ["=", "<>"]), format_term(other)?))
        }
        Test::Match(..) => unreachable!("`format_text_test` formats a match"),
    }
}
