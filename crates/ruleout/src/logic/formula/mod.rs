//! Parsing of formulas, in the plain and the first-order syntax.

mod expand;
pub(crate) mod lexer;
mod operand;
mod parser;
mod resolver;

use super::{Definition, Schema, Value};
use crate::{Error, Message, Result};
use lexer::Lexer;

/// The values in a table, against which the values in a formula are checked.
pub(crate) trait ObservedValues {
    /// The distinct values of a column.
    fn list_values(&self, column: usize) -> Box<dyn Iterator<Item = Value> + '_>;
    /// The value in `column` that equals `value`, as the table writes it.
    fn find_value(&self, column: usize, value: &Value) -> Option<Value>;
    /// The error for naming a column that the schema does not have.
    fn explain_unknown_column(&self, name: &str) -> Error;
}

/// The result of parsing a formula.
pub(crate) struct ParsedFormula {
    pub definition: Definition,
    /// The label and value before `⇔` or `if`, where both are given.
    pub head: Option<(String, String)>,
    /// Valid constructs that are probably mistakes.
    pub warnings: Vec<Message>,
}

pub(crate) fn parse(
    text: &str,
    schema: &Schema,
    observed: Option<&dyn ObservedValues>,
) -> Result<ParsedFormula> {
    let mut parser =
        parser::FormulaParser::new(Lexer::new(text)?, resolver::NameResolver::new(schema, observed));
    let (head, tree) = parser.parse_formula()?;
    Ok(ParsedFormula {
        definition: expand::convert_to_dnf(&tree, &parser.resolver.schema)?,
        head,
        warnings: parser.into_warnings(),
    })
}

/// Whether a formula may refer to columns by position, as `<Sunny, ?>` does.
pub(crate) fn has_positional_columns(text: &str) -> bool {
    Lexer::new(text).is_ok_and(|lexer| lexer.contains_vector())
}

/// Those of `names` that occur in a formula.
pub(crate) fn find_referenced_names<'a>(text: &str, names: &'a [String]) -> Vec<&'a String> {
    let Ok(lexer) = Lexer::new(text) else { return Vec::new() };
    let words: foldhash::HashSet<String> = (lexer.words())
        .flat_map(|word| {
            // A bare word can be arithmetic without spaces.
            let parts = word.text.split(['*', '-']).filter(|_| word.quote.is_none());
            parts.chain([&*word.text]).map(str::to_lowercase)
        })
        .collect();
    names.iter().filter(|name| words.contains(&name.to_lowercase())).collect()
}

impl Definition {
    /// Parses a formula in the plain or the first-order syntax, and expands it to disjunctive normal form.
    ///
    /// ```
    /// use ruleout::logic::{Attribute, Definition, Scale, Schema};
    ///
    /// let columns = vec![Attribute::new("age", Scale::Number), Attribute::new("plan", Scale::Text)];
    /// let schema = Schema { columns, ..Schema::default() };
    /// let read = |text| Definition::parse(text, &schema).map(|definition| definition.to_string());
    ///
    /// assert_eq!(read("∀x Q(x) ⇔ plan(x,gold) ∧ age(x) ≥ 18")?, "plan = gold and age >= 18");
    /// // A missing value fails every comparison, so it satisfies the negation of one.
    /// assert_eq!(read("not (age > 3)")?, "age <= 3 or age is missing");
    /// assert_eq!(read("agee > 3").unwrap_err().advice(), Some("did you mean \"age\"?"));
    /// # Ok::<(), ruleout::Error>(())
    /// ```
    pub fn parse(text: &str, schema: &Schema) -> Result<Self> {
        parse(text, schema, None).map(|parsed| parsed.definition)
    }
}
