//! Reads Weka's ARFF format, dense or sparse. A nominal attribute is restricted to its declared values.

mod date_pattern;

use std::borrow::Cow;

use super::lines::{NumberedLine, SparseRowBatch, SparseTableBuilder, for_each_line_batch, parse_lines};
use super::stream::InputStream;
use crate::logic::{Attribute, QuotedName, Scale, TimeKind, date};
use crate::table::keywords::trim_cell;
use crate::table::raw_column::Dictionary;
use crate::table::{RawTable, ReadOptions, infer};
use crate::{Error, Result};
use date_pattern::DatePattern;

pub(super) fn read_arff(stream: InputStream, size_hint: usize, options: &ReadOptions) -> Result<RawTable> {
    let mut parser = ArffParser {
        names: Vec::new(),
        declared_attributes: Vec::new(),
        date_columns: Vec::new(),
        table: SparseTableBuilder::new(size_hint, options),
        is_in_data_section: false,
    };
    for_each_line_batch(stream, |lines| {
        let mut lines = lines.iter().copied().filter(|(_, line)| !line.starts_with('%'));
        while !parser.is_in_data_section
            && let Some((line_number, line)) = lines.next()
        {
            parser.parse_declaration(line).map_err(|error| error.at(format_args!("line {line_number}")))?;
        }
        let (data_lines, column_count): (Vec<NumberedLine>, _) = (lines.collect(), parser.names.len());
        parser.table.append_batches(&parse_lines(&data_lines, |line, batch, ()| {
            parse_row(line, column_count, batch)
        })?)
    })?;
    if !parser.is_in_data_section || parser.names.is_empty() {
        return Err(Error::input("this is not a complete ARFF file")
            .hint("it needs @attribute lines, and then @data"));
    }
    let (mut columns, source_map) = parser.table.finish();
    for (index, pattern) in &parser.date_columns {
        let column = &mut columns[*index];
        let parse_entry = |(entry, text): (usize, Cow<str>)| {
            let date = pattern
                .as_ref()
                .map_or_else(|| date::parse(&text, false), |pattern| pattern.parse_date(&text));
            if date.is_some() || text.is_empty() {
                return Ok(date);
            }
            let (name, pattern) = (
                QuotedName(&parser.names[*index]),
                pattern.as_ref().map_or("ISO 8601", |pattern| &pattern.source),
            );
            Err(Error::input(format!("{text:?} in column {name} is not a date in the format {pattern}"))
                .at(source_map.locate_row(column.find_first_row(entry))))
        };
        let dates: Vec<_> = column.dictionary.iter().enumerate().map(parse_entry).collect::<Result<_>>()?;
        column.dictionary = Dictionary::from_times(TimeKind::Date, dates);
    }
    Ok(RawTable {
        declared_attributes: parser.declared_attributes,
        source_map,
        ..RawTable::new(parser.names, columns)
    })
}

struct ArffParser {
    names: Vec<String>,
    /// `None` for a date column, whose dictionary states its type.
    declared_attributes: Vec<Option<Attribute>>,
    /// The index of each date column, and its pattern if it declares one.
    date_columns: Vec<(usize, Option<DatePattern>)>,
    table: SparseTableBuilder,
    is_in_data_section: bool,
}

impl ArffParser {
    fn parse_declaration(&mut self, mut line: &str) -> Result<()> {
        match parse_token(&mut line, b" \t")?.to_lowercase().as_str() {
            "@attribute" => {}
            "@data" => {
                self.is_in_data_section = true;
                return Ok(());
            }
            // KEEL files also declare their inputs and outputs.
            "@relation" | "@inputs" | "@input" | "@outputs" | "@output" => return Ok(()),
            _ => return Err(Error::input("expected @relation, @attribute or @data")),
        }
        let name = parse_token(&mut line, b" \t{")?.into_owned();
        // A sparse row that omits the column has `default_value` there.
        let (attribute, default_value) = match parse_token(&mut line, b" \t{[%")?.to_lowercase().as_str() {
            "numeric" | "real" | "integer" => (Some(Attribute::new(&name, Scale::Number)), "0".to_owned()),
            "string" => (Some(Attribute::new(&name, Scale::Text)), String::new()),
            "date" => {
                let pattern = Some(parse_token(&mut line, b"%")?).filter(|pattern| !pattern.is_empty());
                self.date_columns
                    .push((self.names.len(), pattern.as_deref().map(DatePattern::new).transpose()?));
                (None, String::new())
            }
            "" if consume_char(&mut line, '{') => {
                let mut values = Vec::new();
                let has_commas = line.contains(',');
                parse_value_list(&mut line, !has_commas, |value| values.push(value))?;
                expect_closing_brace(&mut line)?;
                (
                    Some(infer::build_closed_attribute(&name, &values)),
                    values.first().map(|value| value.to_string()).unwrap_or_default(),
                )
            }
            type_name => {
                let error = Error::input(format!("{type_name:?} is not a supported attribute type"));
                return Err(error.hint("use numeric, string, date, or a list of values in braces"));
            }
        };
        self.names.push(name);
        self.declared_attributes.push(attribute);
        self.table.add_column(default_value)
    }
}

fn parse_row(mut line: &str, column_count: usize, batch: &mut SparseRowBatch) -> Result<()> {
    let mut value_count = 0;
    if consume_char(&mut line, '{') {
        while !line.starts_with('}') && !line.is_empty() {
            let index_text = parse_token(&mut line, b" \t,}")?;
            let column_index =
                index_text.parse().ok().filter(|&index| index < column_count).ok_or_else(|| {
                    Error::input(format!(
                        "{index_text:?} is not the index of one of the {column_count} attributes"
                    ))
                })?;
            batch.set_cell(column_index, &parse_value(&mut line, b",}")?);
            consume_char(&mut line, ',');
        }
        expect_closing_brace(&mut line)?;
        value_count = column_count;
    } else {
        // Weka splits at spaces as well as commas. Other writers leave spaces inside unquoted values.
        let whole_line = line;
        for split_at_spaces in [true, false] {
            (line, value_count) = (whole_line, 0);
            parse_value_list(&mut line, split_at_spaces, |value| {
                batch.set_cell(value_count.min(column_count), &value);
                value_count += 1;
            })?;
            if value_count <= column_count || !whole_line.contains(',') {
                break;
            }
        }
    }
    if line.contains('{') && !line.starts_with('%') {
        return Err(Error::input("the row has a weight, and weights are not supported")
            .hint("repeat the row instead"));
    }
    if value_count != column_count || !(line.is_empty() || line.starts_with('%')) {
        return Err(Error::input(format!(
            "the row has {value_count} values, but there are {column_count} attributes"
        ))
        .hint("write ? for a missing value, and quote one that holds a comma or a brace"));
    }
    Ok(())
}

/// Consumes `expected` and any following whitespace. Returns whether `input` started with it.
fn consume_char(input: &mut &str, expected: char) -> bool {
    input.strip_prefix(expected).map(|remainder| *input = trim_cell(remainder)).is_some()
}

fn expect_closing_brace(input: &mut &str) -> Result<()> {
    if consume_char(input, '}') { Ok(()) } else { Err(Error::input("expected } on this line")) }
}

/// Calls `add_value` for each value. Commas separate them, as do spaces and tabs if `split_at_spaces`.
fn parse_value_list<'a>(
    input: &mut &'a str,
    split_at_spaces: bool,
    mut add_value: impl FnMut(Cow<'a, str>),
) -> Result<()> {
    while !matches!(input.as_bytes(), [] | [b'{' | b'}' | b'%', ..]) {
        add_value(if split_at_spaces {
            parse_value(input, b", \t{}%")
        } else {
            parse_value(input, b",{}%")
        }?);
        consume_char(input, ',');
    }
    Ok(())
}

/// Consumes a value. Only an unquoted `?` is missing: a quoted one keeps its quotes, as Weka prints it.
#[inline(always)]
fn parse_value<'a, const N: usize>(input: &mut &'a str, terminators: &[u8; N]) -> Result<Cow<'a, str>> {
    Ok(match parse_token(input, terminators)? {
        Cow::Borrowed("?") => "".into(),
        Cow::Owned(quoted) if quoted == "?" => "'?'".into(),
        value => value,
    })
}

/// Consumes a quoted string, or else the text before the first of `terminators`.
#[inline(always)]
fn parse_token<'a, const N: usize>(input: &mut &'a str, terminators: &[u8; N]) -> Result<Cow<'a, str>> {
    if let [quote @ (b'\'' | b'"'), ..] = input.as_bytes() {
        return parse_quoted_string(input, char::from(*quote)).map(Cow::Owned);
    }
    let is_terminator =
        |byte: u8| terminators.iter().fold(false, |found, &terminator| found | (terminator == byte));
    let (token, remainder) = input.split_at(input.bytes().position(is_terminator).unwrap_or(input.len()));
    *input = trim_cell(remainder);
    Ok(trim_cell(token).into())
}

fn parse_quoted_string(input: &mut &str, quote: char) -> Result<String> {
    let (mut text, mut characters) = (String::new(), input[1..].chars());
    while let Some(character) = characters.next() {
        if character == quote {
            *input = characters.as_str().trim_start();
            return Ok(text);
        }
        text.extend(match (character == '\\').then(|| characters.next()) {
            None => Some(character),
            Some(Some('n')) => Some('\n'),
            Some(Some('r')) => Some('\r'),
            Some(Some('t')) => Some('\t'),
            Some(escaped) => escaped,
        });
    }
    Err(Error::input("a quote is not closed").hint("write \\' for a quote within a value"))
}
