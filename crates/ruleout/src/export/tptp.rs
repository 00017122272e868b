//! First-order TPTP. A column is a function and its values are distinct objects, so that a prover can
//! derive no as well as yes.
//!
//! Provers such as E have no arithmetic. So each number and date has a sort key, a list of digits, and
//! each bound has an axiom for each position at which a key can first differ from its own. Nothing in them
//! is recursive, which keeps a prover's search finite whatever its strategy.

use std::collections::BTreeMap;

use super::lowered::{Constant, Formula, LoweredModel, Output, Term, Test, format_operator};
use super::symbols::{SymbolTable, format_label_comment, is_bare_atom};
use crate::logic::{ComparisonOperator, Target, TimeKind};
use crate::{Error, Result};

/// The object for a missing value. It cannot collide, because `?` is a missing value in every table.
pub(super) const MISSING_OBJECT: &str = "\"?\"";

/// The characters of sort keys, ascending. A key ends with the first or the last.
const SORT_KEY_ALPHABET: &str = "[0123456789]";

/// Whether a name could clash with the symbols that compare numbers.
pub(super) fn is_reserved(name: &str) -> bool {
    matches!(name.trim_end_matches('_'), "" | "." | "sort_key" | "digit_before" | "meets")
}

/// TPTP allows only printable ASCII, so other bytes are percent-encoded.
fn escape_text(text: &str) -> String {
    let is_safe = |byte: u8| matches!(byte, b' '..=b'~') && !b"%'\"\\".contains(&byte);
    text.bytes()
        .map(|byte| if is_safe(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

pub(super) fn format_atom(text: &str) -> String {
    if is_bare_atom(text) { text.to_owned() } else { format!("'{}'", escape_text(text)) }
}

pub(super) fn format_object(constant: &Constant) -> String {
    format!("\"{}\"", escape_text(&constant.text()))
}

/// The fact that gives a number's or a date's sort key.
pub(super) fn format_sort_key_fact(constant: &Constant) -> Option<String> {
    Some(format!(
        "sort_key({},{})",
        format_object(constant),
        format_digit_list(&compute_sort_key(constant)?, "\"end\"")
    ))
}

fn format_digit_list(digits: &str, tail: &str) -> String {
    let heads: String = digits.chars().map(|digit| format!("'.'(\"{digit}\",")).collect();
    format!("{heads}{tail}{}", ")".repeat(digits.len()))
}

fn compute_sort_key(constant: &Constant) -> Option<String> {
    match constant {
        Constant::Text(_) => None,
        Constant::Time(TimeKind::Duration, nanoseconds) => Some(compute_number_key(*nanoseconds as f64)),
        Constant::Time(..) => {
            Some(constant.text().chars().filter(char::is_ascii_digit).chain(['[']).collect())
        }
        Constant::Number(number) => Some(compute_number_key(*number)),
    }
}

/// An order-preserving key: sign, biased exponent and digits, complemented for a negative number.
fn compute_number_key(number: f64) -> String {
    let scientific = format!("{:e}", number.abs());
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let magnitude = format!("{}{}[", 500 + exponent.parse::<i32>().unwrap_or(0), mantissa.replace('.', ""));
    let complement_digit = |digit| {
        SORT_KEY_ALPHABET
            .chars()
            .zip(SORT_KEY_ALPHABET.chars().rev())
            .find(|pair| pair.0 == digit)
            .map(|pair| pair.1)
    };
    match number {
        0.0 => "1[".to_owned(),
        ..0.0 => std::iter::once('0').chain(magnitude.chars().filter_map(complement_digit)).collect(),
        _ => format!("2{magnitude}"),
    }
}

/// `suffix` follows the label in the name of the symbol that the axioms define.
pub(super) fn format_axioms(model: &LoweredModel, target: &Target, suffix: &str) -> Result<String> {
    let symbols = SymbolTable::new(model.schema, target, is_reserved);
    let label = format_atom(&(symbols.label + suffix));
    let names = symbols.columns.iter().map(|symbol| format_atom(symbol)).collect();
    let mut writer = TptpWriter { names, bounds: BTreeMap::new() };
    let mut lines = vec![match &model.output {
        Output::Boolean(formula) => {
            let (comment, body) = (format_label_comment(&label, target), writer.format_formula(formula)?);
            format!("{comment}fof(definition, axiom, ![X]: ({label}(X) <=> {body})).")
        }
        Output::Sum { .. } => unreachable!("`Subject::from_scorecard` refuses the logic formats"),
        Output::Cases { cases, default } => {
            let mut body = String::new();
            for (rule, outcome) in cases {
                let (rule, outcome) = (writer.format_formula(rule)?, format_object(outcome));
                body += &format!("((({rule}) => {label}(X) = {outcome}) & (({rule}) | ");
            }
            let (default, closers) = (format_object(default), "))".repeat(cases.len()));
            format!("fof(definition, axiom, ![X]: ({body}{label}(X) = {default}{closers})).")
        }
    }];
    for (column, formula) in &model.defined_terms {
        let body = writer.format_formula(formula)?;
        lines.push(format!("fof(term_{column}, axiom, ![X]: ({}(X) <=> {body})).", writer.names[*column]));
    }
    let bounds = writer.bounds;
    if !bounds.is_empty() {
        let order_successors = |(index, digit): (usize, char)| {
            SORT_KEY_ALPHABET[index + 1..]
                .chars()
                .map(move |successor| format!("digit_before(\"{digit}\",\"{successor}\")"))
        };
        lines.push(
            "% A value meets a bound or not by the first digit at which their sort keys differ.".to_owned(),
        );
        lines.extend(
            bounds.values().zip(1..).map(|(axiom, count)| format!("fof(bound_{count}, axiom, {axiom}).")),
        );
        lines.push(format!(
            "fof(digits, axiom, {}).",
            join_operands(SORT_KEY_ALPHABET.char_indices().flat_map(order_successors), " & ", "$true")
        ));
    }
    Ok(lines.join("\n"))
}

/// The object that stands for a bound, such as `">= 65"`.
fn format_bound_object(operator: ComparisonOperator, bound: &Constant) -> String {
    format!("\"{} {}\"", format_operator(operator, ["=", "!="]), bound.text())
}

/// The axiom that defines which values satisfy the bound.
fn format_bound_axiom(operator: ComparisonOperator, bound: &Constant) -> String {
    let (name, key) = (format_bound_object(operator, bound), compute_sort_key(bound).unwrap_or_default());
    let format_meets =
        |value: &str, is_true: bool| format!("{}meets({value},{name})", if is_true { "" } else { "~" });
    let is_upper = matches!(operator, ComparisonOperator::Below | ComparisonOperator::AtMost);
    let (below, above) = (format_meets("V", is_upper), format_meets("V", !is_upper));
    let format_first_difference = |(index, digit): (usize, char)| {
        format!(
            "(![V,A,K]: (sort_key(V,{}) => ((digit_before(A,\"{digit}\") => {below}) & (digit_before(\"{digit}\",A) => {above}))))",
            format_digit_list(&key[..index], "'.'(A,K)")
        )
    };
    let boundary_case = format_meets(
        &format_object(bound),
        matches!(operator, ComparisonOperator::AtMost | ComparisonOperator::AtLeast),
    );
    join_operands(
        [format_meets(MISSING_OBJECT, false), boundary_case]
            .into_iter()
            .chain(key.char_indices().map(format_first_difference)),
        " & ",
        "$true",
    )
}

/// `operands` joined by `connective` and parenthesised, or `identity` if there are none.
fn join_operands(operands: impl Iterator<Item = String>, connective: &str, identity: &str) -> String {
    match &operands.collect::<Vec<_>>()[..] {
        [] => identity.to_owned(),
        [only] => only.clone(),
        operands => format!("({})", operands.join(connective)),
    }
}

struct TptpWriter {
    /// The symbol of each column.
    names: Vec<String>,
    /// The axiom of each bound in use, by its object.
    bounds: BTreeMap<String, String>,
}

impl TptpWriter {
    fn format_formula(&mut self, formula: &Formula) -> Result<String> {
        let mut join = |operands: &[Formula], connective, identity| {
            let operands = operands.iter().map(|operand| self.format_formula(operand));
            Ok(join_operands(operands.collect::<Result<Vec<_>>>()?.into_iter(), connective, identity))
        };
        match formula {
            Formula::And(conjuncts) => join(conjuncts, " & ", "$true"),
            Formula::Or(disjuncts) => join(disjuncts, " | ", "$false"),
            Formula::Not(operand) => Ok(format!("~({})", self.format_formula(operand)?)),
            Formula::Defined(column) => Ok(format!("{}(X)", self.names[*column])),
            Formula::Test(term, test) => self.format_test(term, test),
        }
    }

    fn format_test(&mut self, term: &Term, test: &Test) -> Result<String> {
        let value = self.format_term(term)?;
        let format_known_test = |value: &str| format!("{value} != {MISSING_OBJECT}");
        Ok(match test {
            Test::Missing => format!("{value} = {MISSING_OBJECT}"),
            Test::In(constants) => {
                let equalities =
                    constants.iter().map(|constant| format!("{value} = {}", format_object(constant)));
                join_operands(equalities, " | ", "$false")
            }
            Test::NotIn(constants) => {
                let inequalities =
                    constants.iter().map(|constant| format!("{value} != {}", format_object(constant)));
                join_operands(std::iter::once(format_known_test(&value)).chain(inequalities), " & ", "$true")
            }
            Test::Compare(operator, other) if operator.is_equality() => {
                let (symbol, other) = (format_operator(*operator, ["=", "!="]), self.format_term(other)?);
                format!(
                    "({value} {symbol} {other} & {} & {})",
                    format_known_test(&value),
                    format_known_test(&other)
                )
            }
            Test::Compare(operator, Term::Constant(bound)) => {
                let object = format_bound_object(*operator, bound);
                self.bounds.entry(object.clone()).or_insert_with(|| format_bound_axiom(*operator, bound));
                format!("meets({value},{object})")
            }
            Test::Compare(..) => return Err(build_unsupported_error("the order of two columns")),
            Test::Match(..) => return Err(build_unsupported_error("a match on part of a text")),
        })
    }

    fn format_term(&self, term: &Term) -> Result<String> {
        Err(build_unsupported_error(match term {
            Term::Constant(constant) => return Ok(format_object(constant)),
            Term::Column(column) => return Ok(format!("{}(X)", self.names[*column])),
            Term::LowercaseColumn(_) | Term::Length(_) => {
                "a comparison that ignores the letter case of a case-sensitive column"
            }
            Term::Difference(..) => "a difference of two columns",
            Term::Product(..) => "a multiple of a column",
            Term::Calendar(..) => "a part of a date",
            Term::Count(_) => "a count of conditions",
        }))
    }
}

fn build_unsupported_error(construct: &str) -> Error {
    Error::input(format!(
        "first-order TPTP has no arithmetic or text functions, so it cannot express {construct}"
    ))
    .hint("export the model as prolog")
}
