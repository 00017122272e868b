//! A Python function `predict(frame)` for pandas or Polars, which does not import ruleout.

mod library;

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use super::lowered::{
    Constant, Formula, LoweredModel, Output, ScoreFunction, Term, TermType, Test, format_operator,
    join_operands, split_duration,
};
use crate::logic::{CalendarPart, ComparisonOperator, Schema, TextOperator, TimeKind};
pub(super) use library::{Library, PANDAS, POLARS};

/// Python's keywords, and the other names that the generated code uses.
const RESERVED_NAMES: &str = "and as assert async await break class continue def del elif else except finally for \
    from global if import in is lambda nonlocal not or pass raise return try while with yield \
    datetime frame pd pl prediction timedelta";

/// `description` says what the function returns.
pub(super) fn format_module(model: &LoweredModel, description: &str, library: &Library) -> String {
    let mut writer = PythonWriter {
        schema: model.schema,
        library,
        variables: IndexMap::new(),
        defined_terms: BTreeMap::new(),
        readers: IndexSet::new(),
    };
    for (&column, formula) in &model.defined_terms {
        let value = writer.format_formula(formula);
        let variable = writer.bind_variable(column, value);
        writer.defined_terms.insert(column, variable);
    }
    let result = match &model.output {
        Output::Boolean(formula) => {
            let rules = formula.get_disjuncts().iter().map(|rule| writer.format_formula(rule));
            let rules = join_operands(rules.collect(), "\n        | ");
            let mask = rules
                .map_or_else(|| writer.format_formula(formula), |rules| format!("(\n        {rules}\n    )"));
            library.fill_missing(&mask)
        }
        Output::Sum { intercept, terms, function } => {
            let mut score = format!("(\n        {}", (library.broadcast)(&format!("{intercept:?}")));
            for (rule, weight) in terms {
                score +=
                    &format!("\n        + {weight:?} * {}{}", writer.format_mask(rule), library.to_integer);
            }
            match function {
                ScoreFunction::Identity => score + "\n    )",
                ScoreFunction::IsPositive => score + "\n    ) > 0",
                ScoreFunction::Logistic => format!("1 / (1 + {:?} ** -{score}\n    ))", std::f64::consts::E),
            }
        }
        Output::Cases { cases, default } => {
            let cases =
                cases.iter().map(|(rule, outcome)| (writer.format_formula(rule), format_literal(outcome)));
            (library.format_cases)(&cases.collect::<Vec<_>>(), &format_literal(default))
        }
    };
    let readers: String = writer.readers.iter().map(|source| format!("{source}\n\n")).collect();
    let assignments: String =
        writer.variables.iter().map(|(value, variable)| format!("    {variable} = {value}\n")).collect();
    let body = format!("{assignments}    prediction = {result}\n");
    let classes = [("datetime", "datetime."), ("timedelta", "timedelta(")].into_iter();
    let classes = classes.filter(|(_, usage)| body.contains(usage)).map(|(class, _)| class.to_owned());
    let standard_imports = join_operands(classes.collect(), ", ");
    format!(
        "{}{}\n\n\n{readers}def predict(frame):\n    \"\"{}\"\"\n{body}    return {}",
        standard_imports.map_or_else(String::new, |classes| format!("from datetime import {classes}\n\n")),
        library.imports,
        quote_string(description),
        library.result,
    )
}

struct PythonWriter<'a> {
    schema: &'a Schema,
    library: &'a Library,
    /// The name of the local variable for each value, in the order of assignment.
    variables: IndexMap<String, String>,
    /// The variable of each defined term, by column index.
    defined_terms: BTreeMap<usize, String>,
    /// The source of the reader functions in use.
    readers: IndexSet<&'static str>,
}

impl PythonWriter<'_> {
    /// `formula` as an operand of any operator. In Polars, a null in it means false.
    fn format_formula(&mut self, formula: &Formula) -> String {
        let mut join = |operands: &[Formula], operator, identity| {
            let joined = join_operands(
                operands.iter().map(|operand| self.format_formula(operand)).collect(),
                operator,
            );
            joined.map_or_else(|| (self.library.broadcast)(identity), |joined| format!("({joined})"))
        };
        match formula {
            Formula::And(conjuncts) => join(conjuncts, " & ", "True"),
            Formula::Or(disjuncts) => join(disjuncts, " | ", "False"),
            Formula::Not(operand) => format!("(~{})", self.format_mask(operand)),
            Formula::Test(term, test) => self.format_test(term, test),
            Formula::Defined(column) => self.defined_terms[column].clone(),
        }
    }

    /// As [`Self::format_formula`], without nulls.
    fn format_mask(&mut self, formula: &Formula) -> String {
        let mask = self.format_formula(formula);
        self.library.fill_missing(&mask)
    }

    fn format_test(&mut self, term: &Term, test: &Test) -> String {
        let (library, value) = (self.library, self.format_term(term));
        let format_known_test = |value: &str| format!("{value}.{}()", library.is_known);
        let format_membership = |constants: &[Constant]| {
            let literals = Vec::from_iter(constants.iter().map(|constant| self.format_constant(constant)));
            match constants {
                [Constant::Text(_), _, ..] => format!("{value}.{}([{}])", library.is_in, literals.join(", ")),
                [_] => format!("({value} == {})", literals[0]),
                // Polars' `is_in` needs the types to be identical, whereas `==` converts.
                _ => {
                    let tests = literals.iter().map(|literal| format!("({value} == {literal})")).collect();
                    format!("({})", join_operands(tests, " | ").unwrap_or_default())
                }
            }
        };
        match test {
            Test::Missing => format!("{value}.{}()", library.is_missing),
            Test::In(constants) => format_membership(constants),
            Test::NotIn(constants) if constants.is_empty() => format_known_test(&value),
            Test::NotIn(constants) => {
                format!("({} & ~{})", format_known_test(&value), format_membership(constants))
            }
            Test::Compare(operator, other) => {
                let other = self.format_term(other);
                let comparison = format!("({value} {} {other})", format_operator(*operator, ["==", "!="]));
                match operator {
                    // In pandas, a missing value is unequal to everything.
                    ComparisonOperator::NotEqual => {
                        format!(
                            "({comparison} & {} & {})",
                            format_known_test(&value),
                            format_known_test(&other)
                        )
                    }
                    _ => comparison,
                }
            }
            Test::Match(operator, pattern) => {
                let (method, arguments) = match operator {
                    TextOperator::StartsWith => library.starts_with,
                    TextOperator::EndsWith => library.ends_with,
                    TextOperator::Contains => library.contains,
                };
                format!("{value}.str.{method}({}{arguments})", quote_string(pattern))
            }
        }
    }

    /// `term` as an operand of any operator.
    fn format_term(&mut self, term: &Term) -> String {
        let library = self.library;
        match term {
            Term::Constant(constant) => self.format_constant(constant),
            Term::Column(column) | Term::LowercaseColumn(column) => {
                let (name, source) = match term.get_type(self.schema) {
                    TermType::Number => ("read_number", library.read_number),
                    TermType::Text => ("read_text", library.read_text),
                    TermType::Time(TimeKind::Date) => ("read_date", library.read_date),
                    TermType::Time(_) => ("read_duration", library.read_duration),
                };
                self.readers.extend((name != "read_text").then_some(library.clear_missing_tokens));
                self.readers.insert(source);
                let mut value =
                    format!("{name}(frame[{}])", quote_string(&self.schema.columns[*column].name));
                if let Term::LowercaseColumn(_) = term {
                    value += library.to_lowercase;
                }
                self.bind_variable(*column, value)
            }
            Term::Difference(left, right) => {
                format!("({} - {})", self.format_term(left), self.format_term(right))
            }
            Term::Product(factor, term) => format!("({factor:?} * {})", self.format_term(term)),
            Term::Calendar(CalendarPart::Weekday, date) => (library.format_weekday)(&self.format_term(date)),
            Term::Calendar(part, date) => {
                format!("{}.dt.{}{}", self.format_term(date), part.get_name(), library.accessor_suffix)
            }
            Term::Length(text) => self.format_term(text) + library.to_length,
            Term::Count(formulas) => {
                let indicators =
                    formulas.iter().map(|formula| self.format_mask(formula) + library.to_integer);
                let sum = join_operands(indicators.collect(), " + ");
                sum.map_or_else(|| (library.broadcast)("0"), |sum| format!("({sum})"))
            }
        }
    }

    fn format_constant(&self, constant: &Constant) -> String {
        match *constant {
            Constant::Time(TimeKind::Date, nanoseconds) => {
                (self.library.format_date)(&constant.text(), nanoseconds)
            }
            Constant::Time(_, nanoseconds) => {
                let (count, unit) = split_duration(nanoseconds);
                format!("timedelta({unit}={count})")
            }
            _ => format_literal(constant),
        }
    }

    /// The variable that holds `value`. A new one is named after `column`.
    fn bind_variable(&mut self, column: usize, value: String) -> String {
        if let Some(variable) = self.variables.get(&value) {
            return variable.clone();
        }
        let name = self.schema.columns[column].name.to_ascii_lowercase();
        let words =
            name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem = words.collect::<Vec<_>>().join("_");
        let is_reserved =
            stem.starts_with("read_") || RESERVED_NAMES.split(' ').any(|reserved| reserved == stem);
        if is_reserved || !stem.starts_with(char::is_alphabetic) {
            stem.insert_str(0, "column_");
        }
        let mut candidates =
            std::iter::once(stem.clone()).chain((2..).map(|suffix| format!("{stem}_{suffix}")));
        let variable = candidates.find(|candidate| self.variables.values().all(|used| used != candidate));
        self.variables.entry(value).or_insert(variable.unwrap_or_default()).clone()
    }
}

fn format_literal(constant: &Constant) -> String {
    match constant {
        Constant::Number(_) => constant.text(),
        _ => quote_string(&constant.text()),
    }
}

/// JSON's escapes are valid Python, as long as it writes no surrogate pairs, which `serde_json` never does.
fn quote_string(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
