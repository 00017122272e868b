//! Text in SQL: trimmed, in lower case, normalised, and compared exactly under any collation.

use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;

use super::{Dialect, SqlWriter, format_test};
use crate::Result;
use crate::export::lowered::{Constant, Term, Test, join_operands};
use crate::logic::TextOperator;

/// Space, tab, line breaks, no-break space and ideographic space.
const PADDING: &str = " \t\n\r\u{a0}\u{3000}";

/// The lower case of İ. Most databases drop its combining dot.
const DOTTED_I: &str = "i\u{307}";

impl SqlWriter<'_> {
    pub(super) fn format_text_test(&mut self, term: &Term, test: &Test) -> Result<String> {
        let (operator, texts) = match test {
            Test::Missing => return format_test(&self.format_raw_text(term)?, test, |_| Ok(String::new())),
            Test::Compare(..) => {
                return format_test(&self.format_text(term, None)?, test, |other| {
                    self.format_text(other, None)
                });
            }
            Test::In(constants) | Test::NotIn(constants) => {
                (None, constants.iter().map(Constant::text).collect())
            }
            Test::Match(operator, pattern) => (Some(*operator), vec![pattern.clone()]),
        };
        let (dialect, is_negated) = (self.dialect, matches!(test, Test::NotIn(_)));
        let is_lowercase = matches!(term, Term::LowercaseColumn(_));
        let value = self.format_text(term, Some(&texts.concat()))?;
        let mut spellings = IndexSet::new();
        for text in texts {
            let text = if is_lowercase { text.replace('ς', "σ") } else { text };
            let can_normalize = matches!(dialect, Dialect::DuckDb | Dialect::PostgreSql);
            let decomposed = (!can_normalize).then(|| text.nfd().collect());
            spellings.extend(std::iter::once(text).chain(decomposed));
        }
        let (mut tests, mut listed) = (Vec::new(), Vec::new());
        for text in spellings {
            // SQLite's `lower` converts only ASCII, so a pattern lists both cases of any other letter.
            let has_unconverted_letter =
                is_lowercase && text.chars().any(|letter| find_uppercase(letter).is_some());
            match operator {
                _ if dialect.includes_sqlite() && (has_unconverted_letter || operator.is_some()) => {
                    self.has_unicode_pattern |= has_unconverted_letter;
                    let pattern = dialect.quote_string(&add_wildcards(operator, &escape_glob(&text), "*"))?;
                    tests.push(format!("{value} {}GLOB {pattern}", if is_negated { "NOT " } else { "" }));
                }
                Some(_) => {
                    let escaped = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
                    // Without the clause, a backslash is the escape character.
                    let escape_clause = if escaped.contains(['!', '\\']) { " ESCAPE '!'" } else { "" };
                    let pattern = add_wildcards(operator, &escaped, "%");
                    tests.push(format!("{value} LIKE {}{escape_clause}", dialect.quote_string(&pattern)?));
                }
                None => listed.push(Constant::Text(text)),
            }
        }
        if !listed.is_empty() || tests.is_empty() {
            let list_test = if is_negated { Test::NotIn(listed) } else { Test::In(listed) };
            tests.insert(0, format_test(&value, &list_test, |constant| self.format_raw_text(constant))?);
        }
        let is_compound = tests.len() > 1;
        let joined = join_operands(tests, if is_negated { " AND " } else { " OR " }).unwrap_or_default();
        Ok(if is_compound { format!("({joined})") } else { joined })
    }

    fn format_raw_text(&mut self, term: &Term) -> Result<String> {
        match term {
            Term::Constant(constant) => self.format_constant(constant),
            _ => self.format_column_name(term.as_column().expect("any other text term is a column")),
        }
    }

    /// `term` for comparison with the characters of `compared_text`, or with any text if that is `None`.
    pub(super) fn format_text(&mut self, term: &Term, compared_text: Option<&str>) -> Result<String> {
        let dialect = self.dialect;
        let (name, is_lowercase) = (self.format_raw_text(term)?, matches!(term, Term::LowercaseColumn(_)));
        let needs_unicode = compared_text.is_none_or(|text| !text.is_ascii());
        let (text, padding) = (dialect.cast_to_text(&name), dialect.quote_string(PADDING)?);
        let mut value = match dialect {
            Dialect::Sqlite => format!("trim({name}, {padding})"),
            Dialect::Portable | Dialect::DuckDb => format!("trim({text}, {padding})"),
            Dialect::PostgreSql | Dialect::Spark => format!("btrim({text}, {padding})"),
            Dialect::MySql => format!("REGEXP_REPLACE({text}, '^[[:space:]]+|[[:space:]]+$', '')"),
        };
        value = match dialect {
            Dialect::DuckDb if needs_unicode => format!("nfc_normalize({value})"),
            // The column's own collation may convert only ASCII.
            Dialect::PostgreSql if needs_unicode => format!("normalize({value}) COLLATE \"und-x-icu\""),
            _ => value,
        };
        if is_lowercase {
            let replace_if_compared =
                |value: String, from: &str, to: &str, compared: &[&str]| -> Result<String> {
                    if !compared.iter().any(|part| compared_text.is_some_and(|text| text.contains(part))) {
                        return Ok(value);
                    }
                    Ok(format!(
                        "replace({value}, {}, {})",
                        dialect.quote_string(from)?,
                        dialect.quote_string(to)?
                    ))
                };
            value = format!("lower({})", replace_if_compared(value, "İ", DOTTED_I, &[DOTTED_I])?);
            // Databases differ on whether a final Σ becomes ς.
            value = replace_if_compared(value, "ς", "σ", &["ς", "σ"])?;
        }
        // MySQL's default collations ignore accents.
        Ok(if dialect == Dialect::MySql { value + " COLLATE utf8mb4_bin" } else { value })
    }
}

fn add_wildcards(operator: Option<TextOperator>, pattern: &str, wildcard: &str) -> String {
    match operator {
        None => pattern.to_owned(),
        Some(TextOperator::StartsWith) => format!("{pattern}{wildcard}"),
        Some(TextOperator::EndsWith) => format!("{wildcard}{pattern}"),
        Some(TextOperator::Contains) => format!("{wildcard}{pattern}{wildcard}"),
    }
}

/// The GLOB pattern for exactly `text`, in either case outside ASCII.
fn escape_glob(text: &str) -> String {
    let escape_character = |character| match (character, find_uppercase(character)) {
        (_, Some(uppercase)) => format!("[{character}{uppercase}]"),
        ('*' | '?' | '[' | '\\', _) => format!("[{character}]"),
        _ => character.to_string(),
    };
    text.chars().map(escape_character).collect()
}

/// The non-ASCII character whose lower case is `letter`.
fn find_uppercase(letter: char) -> Option<char> {
    let is_inverse = |uppercase: &char| *uppercase != letter && uppercase.to_lowercase().eq([letter]);
    letter.to_uppercase().find(is_inverse).filter(|uppercase| !uppercase.is_ascii())
}
