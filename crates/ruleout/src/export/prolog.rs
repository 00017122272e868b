//! Prolog clauses over facts such as `color(x1, red)`. A missing value has no fact.

use std::collections::BTreeSet;

use super::lowered::{Constant, Formula, LoweredModel, Output, Term, TermType, Test, format_operator};
use super::symbols::{SymbolTable, format_label_comment};
pub(super) use crate::logic::prolog::format_atom;
use crate::logic::prolog::{EXAMPLE_PREDICATE, is_reserved};
use crate::logic::{Scale, Schema, Target, TextOperator, TimeKind, Value};
use crate::{Error, Result};

pub(super) const ENCODING_DIRECTIVE: &str = ":- encoding(utf8).";

/// Its arity differs from that of any column, so the name cannot collide.
const DATE_PART_CLAUSES: &str = r#"date_part(Part, Date, Value) :-
    split_string(Date, "- :", "", Fields), maplist(number_string, Numbers, Fields),
    append(Numbers, [0, 0, 0], [Y, M, D, H, N, S | _]),
    date_time_stamp(date(Y, M, D, H, N, S, 0, -, -), Epoch), day_of_the_week(date(Y, M, D), Weekday),
    memberchk(Part-Value, [year-Y, month-M, day-D, hour-H, weekday-Weekday, epoch-Epoch]).
"#;

/// Text such as `3` is written as a number, so that the result does not depend on the inferred column type.
pub(super) fn format_constant(constant: &Constant) -> String {
    let text = constant.text();
    let is_number =
        text.parse().is_ok_and(|number: f64| number.is_finite() && Value::Number(number).text() == text);
    match constant {
        Constant::Number(_) if !text.contains('.') => text.replace('e', ".0e"),
        Constant::Number(_) => text,
        _ if is_number && !text.contains('e') => text,
        _ => format_atom(&text),
    }
}

/// Directives that allow `predicates` to have no facts, or facts in any order and in several files.
pub(super) fn format_declarations(predicates: &[String]) -> String {
    let list = predicates.join(", ");
    format!(":- dynamic {list}.\n:- multifile {list}.\n:- discontiguous {list}.\n")
}

/// `suffix` follows the label in the name of the predicate that the clauses define.
pub(super) fn format_clauses(model: &LoweredModel, target: &Target, suffix: &str) -> Result<String> {
    let symbols = SymbolTable::new(model.schema, target, is_reserved);
    let label = format_atom(&(symbols.label + suffix));
    let mut writer = PrologWriter {
        schema: model.schema,
        names: symbols.columns.iter().map(|symbol| format_atom(symbol)).collect(),
        input_columns: BTreeSet::new(),
        variable_count: 0,
        uses_date_parts: false,
    };
    let mut definitions = String::new();
    for (column, formula) in &model.defined_terms {
        let name = writer.names[*column].clone();
        let clauses = writer.format_definition(&name, formula)?;
        definitions += &if clauses.is_empty() { format!("{name}(_) :- fail.\n\n") } else { clauses + "\n" };
    }
    let (arity, wildcards, clauses) = match &model.output {
        Output::Boolean(formula) => {
            definitions += &format_label_comment(&label, target);
            (1, "_", writer.format_definition(&label, formula)?)
        }
        Output::Sum { .. } => unreachable!("`Subject::from_scorecard` refuses the logic formats"),
        Output::Cases { cases, default } => {
            let mut branches = String::new();
            for (rule, outcome) in cases {
                branches += &format!(
                    "{} -> Value = {}\n    ;   ",
                    writer.format_goal(rule)?,
                    format_constant(outcome)
                );
            }
            let (binding, default) = (format_binding_goal(), format_constant(default));
            (
                2,
                "_, _",
                format!(
                    "{label}(X, Value) :-\n    {binding},\n    (   {branches}Value = {default}\n    ).\n"
                ),
            )
        }
    };

    let mut predicates = vec![format!("{EXAMPLE_PREDICATE}/1")];
    let mut boolean_clauses = String::new();
    for &column in &writer.input_columns {
        let name = &writer.names[column];
        predicates.push(format!("{name}/2"));
        if matches!(&model.schema.columns[column].scale, Scale::YesNo { yes, no } if yes == "yes" && no == "no")
        {
            predicates.push(format!("{name}/1"));
            boolean_clauses += &format!("{name}(X, yes) :- {name}(X).\n");
            boolean_clauses +=
                &format!("{name}(X, no) :- \\+ \\+ {name}(_), {}, \\+ {name}(X).\n", format_binding_goal());
        }
    }
    predicates.push(format!("{label}/{arity}"));
    let mut text = format!("{ENCODING_DIRECTIVE}\n{}\n", format_declarations(&predicates));
    if !boolean_clauses.is_empty() {
        text += &format!(
            "% For tables that state a yes/no column without a value, and only where it is yes.\n{boolean_clauses}\n"
        );
    }
    if writer.uses_date_parts {
        text += &format!("{DATE_PART_CLAUSES}\n");
    }
    Ok(format!(
        "{text}{definitions}% These rules alone decide: facts of {label}/{arity}, loaded before or after, do not count.\n\
         :- retractall({label}({wildcards})).\n{clauses}{label}({wildcards}) :- !, fail."
    ))
}

/// A goal that binds `X` if nothing else does.
fn format_binding_goal() -> String {
    format!("(var(X) -> {EXAMPLE_PREDICATE}(X) ; true)")
}

struct PrologWriter<'a> {
    schema: &'a Schema,
    /// The predicate of each column.
    names: Vec<String>,
    input_columns: BTreeSet<usize>,
    /// The number of variables in the current clause, apart from `X`.
    variable_count: usize,
    uses_date_parts: bool,
}

impl PrologWriter<'_> {
    /// One clause of `head(X)` for each disjunct of `formula`.
    fn format_definition(&mut self, head: &str, formula: &Formula) -> Result<String> {
        let format_clause = |rule: &Formula| {
            self.variable_count = 0;
            // Negation binds nothing, so a goal that binds `X` goes first.
            let (binding, others): (Vec<_>, Vec<_>) =
                rule.get_conjuncts().iter().partition(|conjunct| match conjunct {
                    Formula::Test(term, test) => *test != Test::Missing && !term.list_operands().is_empty(),
                    _ => matches!(conjunct, Formula::Defined(_)),
                });
            let mut goals = Vec::from_iter(binding.is_empty().then(format_binding_goal));
            for conjunct in binding.into_iter().chain(others) {
                goals.push(self.format_goal(conjunct)?);
            }
            Ok(format!("{head}(X) :- {}.\n", goals.join(", ")))
        };
        formula.get_disjuncts().iter().map(format_clause).collect()
    }

    fn format_goal(&mut self, formula: &Formula) -> Result<String> {
        let mut format_all = |operands: &[Formula]| -> Result<Vec<String>> {
            operands.iter().map(|operand| self.format_goal(operand)).collect()
        };
        Ok(match formula {
            _ if *formula == Formula::TRUE => "true".to_owned(),
            _ if *formula == Formula::FALSE => "fail".to_owned(),
            Formula::And(conjuncts) => format_all(conjuncts)?.join(", "),
            Formula::Or(disjuncts) => format!("({})", format_all(disjuncts)?.join(" ; ")),
            Formula::Not(operand) if let Formula::Defined(_) = **operand => {
                format!("\\+ {}", self.format_goal(operand)?)
            }
            Formula::Not(operand) => format!("\\+ ({})", self.format_goal(operand)?),
            Formula::Defined(column) => format!("{}(X)", self.names[*column]),
            Formula::Test(term, test) => self.format_test(term, test)?,
        })
    }

    fn format_test(&mut self, term: &Term, test: &Test) -> Result<String> {
        let is_arithmetic =
            term.get_type(self.schema) == TermType::Number || matches!(term, Term::Difference(..));
        match (term, test) {
            (Term::Column(column), Test::Missing) => {
                return Ok(format!("\\+ {}", self.format_fact(*column, "_")));
            }
            (_, Test::NotIn(constants)) if constants.is_empty() => {
                let facts = Vec::from_iter(
                    term.list_operands().into_iter().map(|column| self.format_fact(column, "_")),
                );
                return Ok(if facts.is_empty() { "true".to_owned() } else { facts.join(", ") });
            }
            (Term::Column(column), Test::In(constants)) if !is_arithmetic && let [only] = &constants[..] => {
                return Ok(self.format_fact(*column, &format_constant(only)));
            }
            _ => {}
        }
        let mut goals = Vec::new();
        let value = self.format_term(term, &mut goals)?;
        let format_operand = |constant: &Constant| match constant {
            Constant::Time(_, nanoseconds) if is_arithmetic => (nanoseconds / 1000).to_string(),
            _ => format_constant(constant),
        };
        let format_membership = |constants: &[Constant]| {
            let operands = constants.iter().map(format_operand);
            match is_arithmetic {
                true => format!(
                    "({})",
                    Vec::from_iter(operands.map(|number| format!("{value} =:= {number}"))).join(" ; ")
                ),
                false => format!("memberchk({value}, [{}])", Vec::from_iter(operands).join(", ")),
            }
        };
        let goal = match test {
            Test::Missing => unreachable!("lowering tests only a column for a missing value"),
            Test::In(constants) => format_membership(constants),
            Test::NotIn(constants) => format!("\\+ {}", format_membership(constants)),
            Test::Compare(operator, other) => {
                let other = match other {
                    Term::Constant(constant) => format_operand(constant),
                    _ => self.format_term(other, &mut goals)?,
                };
                let is_term_order = !is_arithmetic && !operator.is_equality();
                if is_term_order && term.get_type(self.schema) == TermType::Time(TimeKind::Duration) {
                    return Err(Error::input("a duration is an atom in Prolog, so it has no order")
                        .hint("convert the durations to numbers, and learn again"));
                }
                let symbol =
                    format_operator(*operator, if is_arithmetic { ["=:=", "=\\="] } else { ["==", "\\=="] });
                format!(
                    "{value} {}{} {other}",
                    if is_term_order { "@" } else { "" },
                    symbol.replace("<=", "=<")
                )
            }
            Test::Match(operator, pattern) => {
                let [before, after] = match operator {
                    TextOperator::StartsWith => ["0", "_"],
                    TextOperator::EndsWith => ["_", "0"],
                    TextOperator::Contains => ["_", "_"],
                };
                format!("once(sub_atom({value}, {before}, _, {after}, {}))", format_atom(pattern))
            }
        };
        goals.push(goal);
        Ok(goals.join(", "))
    }

    /// The value of `term`, whose variables the `goals` that this appends bind. A difference of dates is in microseconds.
    fn format_term(&mut self, term: &Term, goals: &mut Vec<String>) -> Result<String> {
        Ok(match term {
            Term::Constant(constant) => format_constant(constant),
            Term::Column(column) => {
                let variable = self.create_variable();
                goals.push(self.format_fact(*column, &variable));
                variable
            }
            Term::LowercaseColumn(column) => {
                self.format_call("downcase_atom(", &Term::Column(*column), goals)?
            }
            Term::Length(text) => self.format_call("atom_length(", text, goals)?,
            Term::Difference(left, right) if term.get_type(self.schema) == TermType::Number => {
                format!("{} - {}", self.format_term(left, goals)?, self.format_term(right, goals)?)
            }
            Term::Difference(left, right) => {
                let left = self.format_date_part("epoch", left, goals)?;
                format!("round(({left} - {}) * 1000000)", self.format_date_part("epoch", right, goals)?)
            }
            Term::Product(factor, term) => {
                format!(
                    "{} * {}",
                    format_constant(&Constant::Number(*factor)),
                    self.format_term(term, goals)?
                )
            }
            Term::Calendar(part, date) => self.format_date_part(part.get_name(), date, goals)?,
            Term::Count(formulas) => {
                let mut sum = Vec::from_iter(formulas.is_empty().then(|| "0".to_owned()));
                for formula in formulas {
                    let (goal, variable) = (self.format_goal(formula)?, self.create_variable());
                    goals.push(format!("({goal} -> {variable} = 1 ; {variable} = 0)"));
                    sum.push(variable);
                }
                sum.join(" + ")
            }
        })
    }

    fn format_date_part(&mut self, part: &str, date: &Term, goals: &mut Vec<String>) -> Result<String> {
        self.uses_date_parts = true;
        self.format_call(&format!("date_part({part}, "), date, goals)
    }

    /// The result variable of a goal that starts with `prefix`, and whose last two arguments are `operand` and the result.
    fn format_call(&mut self, prefix: &str, operand: &Term, goals: &mut Vec<String>) -> Result<String> {
        let (operand, variable) = (self.format_term(operand, goals)?, self.create_variable());
        goals.push(format!("{prefix}{operand}, {variable})"));
        Ok(variable)
    }

    fn format_fact(&mut self, column: usize, value: &str) -> String {
        self.input_columns.insert(column);
        format!("{}(X, {value})", self.names[column])
    }

    fn create_variable(&mut self) -> String {
        self.variable_count += 1;
        format!("V{}", self.variable_count)
    }
}
