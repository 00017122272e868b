//! Parsing of a formula against a table, with warnings for probable mistakes.

use crate::logic::formula::{self, ObservedValues};
use crate::logic::{Condition, Definition, Predicate, Value, parse_boolean};
use crate::table::Examples;
use crate::{Error, Flag, Message, Result, message};

/// As [`Definition::parse`], but writes values as the table does, and returns warnings for probable mistakes.
pub fn read_formula(text: &str, examples: &Examples) -> Result<(Definition, Vec<Message>)> {
    let mut parsed = formula::parse(text, examples.schema(), Some(examples))?;
    let target = &examples.summary().target;
    if let Some((label, value)) = parsed.head {
        let is_same_name = |left: &str, right: &str| {
            left.to_lowercase() == right.to_lowercase()
                || parse_boolean(left).is_some() && parse_boolean(left) == parse_boolean(right)
        };
        if !is_same_name(&label, &target.label) || !is_same_name(&value, &target.positive) {
            let defined = Condition::new(label, Predicate::Equal(Value::Text(value)));
            parsed.warnings.push(message![
                format!("the formula defines {defined}, not {target}; see "),
                Flag::new("label"),
                " and ",
                Flag::new("positive")
            ]);
        }
    }
    Ok((parsed.definition, parsed.warnings))
}

impl ObservedValues for Examples {
    fn list_values(&self, column: usize) -> Box<dyn Iterator<Item = Value> + '_> {
        Box::new(self.table().columns[column].values())
    }

    fn find_value(&self, column: usize, value: &Value) -> Option<Value> {
        let (attribute, column) = (&self.schema().columns[column], &self.table().columns[column]);
        column.find_code(attribute, value).map(|code| column.value(code))
    }

    fn explain_unknown_column(&self, name: &str) -> Error {
        let matches_name = |column: &String| column.to_lowercase() == name.to_lowercase();
        let summary = self.summary();
        if matches_name(&summary.target.label) {
            let error = Error::input(format!("{name:?} is the label, which a formula is there to explain"));
            return error.hint(message!["if another column is the label, name it with ", Flag::new("label")]);
        }
        let hint = match summary.left_out.iter().any(|left_out| matches_name(&left_out.column)) {
            true => message!["it seems to be a row identifier; keep it with ", Flag::new("use")],
            false => message!["remove it from ", Flag::new("ignore")],
        };
        if summary.ignored.iter().any(matches_name) {
            return Error::input(format!("{name:?} is left out")).hint(hint);
        }
        let schema_names = self.schema().columns.iter().map(|column| &column.name);
        Error::unknown("column", name, schema_names.chain(&self.skipped_columns).map(String::as_str))
    }
}
