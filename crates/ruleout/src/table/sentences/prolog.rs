//! Reads `.pl` tables of ground Prolog facts, such as `color(x1, red).` and `q(x1).`

use std::borrow::Cow;
use std::path::Path;

use super::facts::FactTableBuilder;
use crate::logic::prolog::{
    EXAMPLE_PREDICATE, create_syntax_error, get_column_name, parse_quoted_text, skip_layout,
};
use crate::table::RawTable;
use crate::{Error, Result, quote_shell_word};

/// Reads facts. An absent unary fact is false (the closed-world assumption); an absent binary one is a missing value.
pub(crate) fn read_prolog(text: &str, path: &Path) -> Result<RawTable> {
    let mut parser = PrologParser {
        input: text,
        builder: FactTableBuilder::default(),
        declared_count: 0,
        lists_examples: false,
        is_relational: false,
    };
    while !parser.skip_whitespace_and_comments().is_empty() {
        let clause_start = text.len() - parser.input.len();
        let format_location = || format!("line {}", 1 + text[..clause_start].matches('\n').count());
        parser.parse_clause().map_err(|error| {
            let error = if parser.is_relational { error.hint(suggest_induce(text, path)) } else { error };
            error.at(format_location())
        })?;
    }
    let PrologParser { builder, declared_count, lists_examples, .. } = parser;
    if let Some(value) = builder.find_example_among_values().filter(|_| !lists_examples) {
        let error = Error::input(format!(
            "these facts are relations, not a table: {value:?} is both a value and an example"
        ));
        return Err(error.hint(suggest_induce(text, path)));
    }
    let column_order = if declared_count == builder.predicates.len() {
        (0..declared_count).collect()
    } else {
        builder.infer_column_order()
    };
    builder.build_table(&column_order, "no")
}

/// The command that learns from the relational facts `text`. It guesses that the last fact is of the target.
fn suggest_induce(text: &str, path: &Path) -> String {
    let has_examples = text.match_indices("pos(").any(|(index, _)| {
        !text[..index].ends_with(|previous: char| previous.is_alphanumeric() || previous == '_')
    });
    let mut lines = text.lines().rev().map(|line| line.split('%').next().unwrap_or_default().trim());
    let last_fact =
        lines.find_map(|line| line.strip_suffix(").")?.rsplit(").").next()?.trim().split_once('('));
    let target = match last_fact {
        _ if has_examples => String::new(),
        Some((name, arguments)) => {
            format!(" --target {}", quote_shell_word(&format!("{name}/{}", arguments.split(',').count())))
        }
        None => " --target NAME/ARITY".to_owned(),
    };
    format!(
        "to learn from relations, run: ruleout induce {}{target}",
        quote_shell_word(&path.to_string_lossy())
    )
}

struct PrologParser<'a> {
    /// The text that is not parsed yet.
    input: &'a str,
    builder: FactTableBuilder,
    /// The number of predicates declared `dynamic` before their first fact. If all are, that is the column order.
    declared_count: usize,
    /// Whether there are `example` facts, which mark a table.
    lists_examples: bool,
    /// Whether the current clause can fail only by being more than a cell of a table.
    is_relational: bool,
}

impl<'a> PrologParser<'a> {
    fn parse_clause(&mut self) -> Result<()> {
        self.is_relational = false;
        if self.consume_token(":-") {
            return self.parse_directive();
        }
        let name = self.parse_constant("a fact such as color(x1, red).")?;
        self.expect_token("(", "`(` and the example's name")?;
        let example = self.parse_constant("the example's name")?;
        let value = self.consume_token(",").then(|| self.parse_constant("a value")).transpose()?;
        self.is_relational = self.skip_whitespace_and_comments().starts_with([',', '(']);
        self.expect_token(")", "`)`: a fact has an example and at most one value")?;
        self.expect_token(".", "a full stop: a table holds facts, not rules")?;
        self.is_relational = value.is_some();
        self.lists_examples |= name == EXAMPLE_PREDICATE;
        match value {
            None if name == EXAMPLE_PREDICATE => Ok(self.builder.intern_example(&example)),
            None => self.builder.add_fact(get_column_name(&name), true, &example, "yes"),
            Some(value) => self.builder.add_fact(get_column_name(&name), false, &example, &value),
        }
        .map(drop)
    }

    /// Adds a column for each predicate of a `dynamic` directive, even if it has no fact. Skips other directives.
    fn parse_directive(&mut self) -> Result<()> {
        let mut has_next_predicate = self.consume_token("dynamic");
        while has_next_predicate {
            while self.consume_token("(") || self.consume_token("[") {}
            let name = self.parse_constant("a predicate such as color/2")?;
            self.expect_token("/", "a predicate such as color/2")?;
            let arity = self.parse_constant("an arity")?;
            if matches!(&*arity, "1" | "2") && (&*name, &*arity) != (EXAMPLE_PREDICATE, "1") {
                let next_index = self.builder.predicates.len();
                let index = self.builder.intern_predicate(get_column_name(&name), arity == "1", None)?;
                self.declared_count += usize::from(index == next_index);
            }
            has_next_predicate = self.consume_token(",");
        }
        while !self.consume_token(".") {
            match self.input.chars().next() {
                None => return Err(self.create_syntax_error("a full stop")),
                Some('\'' | '"' | '0'..='9') => drop(self.parse_constant("a constant")?),
                Some(character) => self.input = &self.input[character.len_utf8()..],
            }
        }
        Ok(())
    }

    /// Parses an atom, a string or a number. `expected` describes it in a syntax error.
    fn parse_constant(&mut self, expected: &str) -> Result<Cow<'a, str>> {
        let text = self.skip_whitespace_and_comments();
        let length = match text.chars().next() {
            Some('\'' | '"') => {
                let constant;
                (constant, self.input) = parse_quoted_text(text)?;
                return Ok(constant.into());
            }
            Some(initial) if initial.is_uppercase() || initial == '_' => {
                let hint = "in Prolog a capital starts a variable; write 'Red' or red";
                return Err(self.create_syntax_error(expected).hint(hint));
            }
            Some(initial) if initial.is_alphabetic() => {
                text.find(|character: char| !character.is_alphanumeric() && character != '_')
            }
            _ => {
                let is_digit_at = |offset: usize| text.as_bytes().get(offset).is_some_and(u8::is_ascii_digit);
                text.bytes().enumerate().position(|(offset, byte)| match byte {
                    b'0'..=b'9' | b'+' | b'-' | b'e' | b'E' => false,
                    b'.' => !is_digit_at(offset + 1),
                    _ => true,
                })
            }
        };
        let (constant, remainder) = text.split_at(length.unwrap_or(text.len()));
        if constant.is_empty() {
            return Err(self.create_syntax_error(expected));
        }
        self.input = remainder;
        Ok(constant.into())
    }

    /// Returns the remaining input.
    fn skip_whitespace_and_comments(&mut self) -> &'a str {
        self.input = skip_layout(self.input);
        self.input
    }

    /// Consumes `token` if it is next, and returns whether it was.
    fn consume_token(&mut self, token: &str) -> bool {
        self.skip_whitespace_and_comments()
            .strip_prefix(token)
            .map(|remainder| self.input = remainder)
            .is_some()
    }

    fn expect_token(&mut self, token: &str, expected: &str) -> Result<()> {
        if self.consume_token(token) { Ok(()) } else { Err(self.create_syntax_error(expected)) }
    }

    fn create_syntax_error(&self, expected: &str) -> Error {
        create_syntax_error(self.input, expected)
    }
}
