//! Reads `.logic` tables, which have one example on each line: `Size(X1,Large) ∧ ¬Bar(X1) ∧ Q(X1)`.

use super::facts::FactTableBuilder;
use crate::logic::formula::lexer::{Lexer, Symbol, Word};
use crate::table::RawTable;
use crate::{Error, Result};

/// Reads conjunctions of ground literals. A predicate that an example omits is a missing value.
pub(crate) fn read_logic(text: &str) -> Result<RawTable> {
    let mut builder = FactTableBuilder::default();
    // A table copied from a slide starts with the headings of its columns.
    let is_heading = |(line, line_number): &(&str, usize)| {
        *line_number == 1
            && line.trim_start_matches('\u{feff}').to_lowercase().starts_with("example")
            && !line.contains('(')
    };
    for (line, line_number) in text.lines().zip(1..).skip_while(is_heading) {
        parse_line(line, &mut builder).map_err(|error| error.at(format!("line {line_number}")))?;
    }
    let column_order = builder.infer_column_order();
    builder.build_table(&column_order, "")
}

fn parse_line(line: &str, builder: &mut FactTableBuilder) -> Result<()> {
    let mut tokens = Lexer::new(line)?;
    skip_row_name(&mut tokens);
    while !tokens.take(Symbol::End) {
        let is_negated = tokens.take(Symbol::Not);
        let name = tokens.expect_word("a statement such as Color(X1,Red)")?;
        tokens.expect_symbol(Symbol::Open, "`(`")?;
        let example = tokens.expect_word("the example's name")?;
        let value = tokens.take(Symbol::Comma).then(|| parse_value(&mut tokens)).transpose()?;
        tokens.expect_symbol(Symbol::Close, "`)`")?;
        let result = match value {
            None => builder
                .add_fact(&name.text, true, &example.text, if is_negated { "no" } else { "yes" })
                .map(drop),
            Some(value) => add_binary_literal(builder, &name.text, &example.text, &value.text, is_negated),
        };
        result.map_err(|error| tokens.annotate_error(error, &name.span))?;
        // The classification can follow the description with no connective.
        if !tokens.take(Symbol::And) && !tokens.take(Symbol::Comma) {
            tokens.take_keyword(".");
            let span = tokens.span();
            if tokens.take(Symbol::Or) {
                return Err(tokens.annotate_error(
                    Error::input("expected ∧ or the end of the line, not a disjunction"),
                    &span,
                ));
            }
        }
    }
    Ok(())
}

/// Consumes the name in `X1 Color(X1,Red)` or `X1: Color(X1,Red)`, if the line starts with one.
fn skip_row_name(tokens: &mut Lexer) {
    let is_name = !tokens.take(Symbol::Not) && tokens.take_word().is_some();
    tokens.take_keyword(":");
    let position = tokens.position;
    let has_statement = tokens.take(Symbol::Not) || tokens.take_word().is_some();
    tokens.position = if is_name && has_statement { position } else { 0 };
}

/// A value, which can start with a comparison operator as `>60` does.
fn parse_value<'a>(tokens: &mut Lexer<'a>) -> Result<Word<'a>> {
    let has_operator = tokens.take_comparison().is_some();
    let word = tokens.expect_word("a value")?;
    Ok(if has_operator { tokens.extend_to_operator(&word) } else { word })
}

/// Adds `name(example,value)`. Once a literal is negated, all literals of `name` must have the same `value`.
fn add_binary_literal(
    builder: &mut FactTableBuilder,
    name: &str,
    example: &str,
    value: &str,
    is_negated: bool,
) -> Result<()> {
    let cell = if is_negated { &format!("not {value}") } else { value };
    let predicate_index = builder.add_fact(name, false, example, cell)?;
    let column = &mut builder.predicates[predicate_index];
    if is_negated {
        column.negated_value.get_or_insert_with(|| value.to_owned());
    }
    let refers_to = |cell: &str, value: &str| cell == value || cell.strip_prefix("not ") == Some(value);
    match &column.negated_value {
        Some(negated_value) if !column.distinct_values.iter().all(|cell| refers_to(cell, negated_value)) => {
            Err(Error::input(format!("a negation does not say which value {name:?} has"))
                .hint("state the value that it has"))
        }
        _ => Ok(()),
    }
}
