//! The lexer for formulas, and errors that show a source location.

use std::borrow::Cow;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;

use crate::logic::ComparisonOperator;
use crate::{Error, Result, message};

/// The number of characters that an error shows on each side of its span.
const MAX_CONTEXT_CHARS: usize = 40;

const COMPARISONS: [(Symbol, ComparisonOperator); 6] = [
    (Symbol::Equal, ComparisonOperator::Equal),
    (Symbol::NotEqual, ComparisonOperator::NotEqual),
    (Symbol::Below, ComparisonOperator::Below),
    (Symbol::AtMost, ComparisonOperator::AtMost),
    (Symbol::Above, ComparisonOperator::Above),
    (Symbol::AtLeast, ComparisonOperator::AtLeast),
];

/// A byte range of the source text.
pub(crate) type Span = Range<usize>;

/// An operator or delimiter. Most have both ASCII and Unicode forms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Symbol {
    Open,
    Close,
    OpenSet,
    CloseSet,
    Comma,
    And,
    Or,
    Not,
    Iff,
    ForAll,
    True,
    False,
    In,
    NotIn,
    Equal,
    NotEqual,
    Below,
    AtMost,
    Above,
    AtLeast,
    End,
}

impl Symbol {
    /// The symbol that the text starts with, and its length.
    fn match_prefix(text: &str) -> Option<(Self, usize)> {
        let first = text.chars().next()?;
        let symbol = match (first, text.as_bytes()) {
            (_, [b'<', b'=' | b'-', b'>', ..]) => return Some((Self::Iff, 3)),
            (_, [b'<', b'=', ..]) => return Some((Self::AtMost, 2)),
            (_, [b'>', b'=', ..]) => return Some((Self::AtLeast, 2)),
            (_, [b'!', b'=', ..] | [b'<', b'>', ..]) => return Some((Self::NotEqual, 2)),
            (_, [b'=', b'=', ..]) => return Some((Self::Equal, 2)),
            (_, [b'&', b'&', ..] | [b'/', b'\\', ..]) => return Some((Self::And, 2)),
            (_, [b'|', b'|', ..] | [b'\\', b'/', ..]) => return Some((Self::Or, 2)),
            ('(', _) => Self::Open,
            (')', _) => Self::Close,
            ('{', _) => Self::OpenSet,
            ('}', _) => Self::CloseSet,
            (',', _) => Self::Comma,
            ('&' | '∧' | '⋀', _) => Self::And,
            ('|' | '∨' | '⋁', _) => Self::Or,
            ('!' | '~' | '¬', _) => Self::Not,
            ('⇔' | '↔' | '⟺' | '≡', _) => Self::Iff,
            ('∀', _) => Self::ForAll,
            ('⊤', _) => Self::True,
            ('⊥', _) => Self::False,
            ('∈', _) => Self::In,
            ('∉', _) => Self::NotIn,
            ('=', _) => Self::Equal,
            ('≠', _) => Self::NotEqual,
            ('<' | '⟨' | '〈', _) => Self::Below,
            ('≤', _) => Self::AtMost,
            ('>' | '⟩' | '〉', _) => Self::Above,
            ('≥', _) => Self::AtLeast,
            _ => return None,
        };
        Some((symbol, first.len_utf8()))
    }

    /// The keyword that is equivalent to the symbol.
    fn get_keyword(self) -> Option<&'static str> {
        Some(match self {
            Self::And => "and",
            Self::Or => "or",
            Self::Not => "not",
            Self::ForAll => "forall",
            Self::True => "true",
            Self::False => "false",
            Self::In => "in",
            _ => return None,
        })
    }
}

/// A name or a value.
#[derive(Debug, Clone)]
pub(crate) struct Word<'a> {
    /// Without its quotes and escapes.
    pub text: Cow<'a, str>,
    pub quote: Option<char>,
    pub span: Span,
}

#[derive(Debug)]
enum Token<'a> {
    Word(Word<'a>),
    Symbol(Symbol, Span),
}

/// A cursor over tokens. Keywords are plain words here, so that `state = OR` has a value.
pub(crate) struct Lexer<'a> {
    text: &'a str,
    /// Ends with [`Symbol::End`].
    tokens: Vec<Token<'a>>,
    pub position: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Result<Self> {
        let mut lexer = Self { text, tokens: Vec::new(), position: 0 };
        let (mut end, mut is_line_start) = (0, true);
        loop {
            let rest = text[end..]
                .trim_start_matches(|character: char| character.is_whitespace() || character == '\u{feff}');
            let start = text.len() - rest.len();
            is_line_start |= text[end..start].contains('\n');
            let Some(first) = rest.chars().next() else { break };
            if is_line_start && first == '#' {
                end = start + rest.find('\n').unwrap_or(rest.len());
                continue;
            }
            is_line_start = false;
            if let Some((symbol, length)) = Symbol::match_prefix(rest) {
                end = start + length;
                lexer.tokens.push(Token::Symbol(symbol, start..end));
                continue;
            }
            let word = match first {
                '"' | '\'' | '`' => lexer.scan_quoted_word(start, first, first)?,
                '“' => lexer.scan_quoted_word(start, first, '”')?,
                _ => {
                    let is_terminator = |&(offset, character): &(usize, char)| {
                        character.is_whitespace()
                            || matches!(character, '"' | '`')
                            || Symbol::match_prefix(&rest[offset..]).is_some()
                    };
                    let length =
                        rest.char_indices().find(is_terminator).map_or(rest.len(), |(offset, _)| offset);
                    Word { text: rest[..length].into(), quote: None, span: start..start + length }
                }
            };
            end = word.span.end;
            lexer.tokens.push(Token::Word(word));
        }
        lexer.tokens.push(Token::Symbol(Symbol::End, end..end));
        Ok(lexer)
    }

    fn scan_quoted_word(&self, start: usize, open: char, close: char) -> Result<Word<'a>> {
        let mut text = String::new();
        let mut chars = self.text[start + open.len_utf8()..].chars();
        while let Some(character) = chars.next() {
            if character == close {
                let span = start..self.text.len() - chars.as_str().len();
                return Ok(Word { text: text.into(), quote: Some(open), span });
            }
            // A backslash that starts no escape sequence is literal, as in a Windows path.
            let escaped = if character == '\\' { parse_escape(chars.as_str()) } else { None };
            text.push(escaped.map_or(character, |(unescaped, _)| unescaped));
            chars = chars.as_str()[escaped.map_or(0, |(_, length)| length)..].chars();
        }
        let error = Error::input("this quote is never closed").hint(format!("end the text with {close}"));
        Err(self.annotate_error(error, &(start..start + open.len_utf8())))
    }

    /// Every name and value.
    pub fn words(&self) -> impl Iterator<Item = &Word<'a>> {
        self.tokens.iter().filter_map(|token| match token {
            Token::Word(word) => Some(word),
            Token::Symbol(..) => None,
        })
    }

    /// Whether the symbol occurs anywhere.
    pub fn contains(&self, symbol: Symbol) -> bool {
        self.tokens.iter().any(|token| matches!(token, Token::Symbol(found, _) if *found == symbol))
    }

    /// The source text from byte offset `start`.
    pub fn get_text_from(&self, start: usize) -> &'a str {
        &self.text[start..]
    }

    /// The span of the next token.
    pub fn span(&self) -> Span {
        match &self.tokens[self.position] {
            Token::Word(Word { span, .. }) | Token::Symbol(_, span) => span.clone(),
        }
    }

    /// Consumes `symbol` or its keyword if it is next, and returns whether it was.
    pub fn take(&mut self, symbol: Symbol) -> bool {
        match self.tokens[self.position] {
            Token::Symbol(found, _) => {
                self.position += usize::from(found == symbol && found != Symbol::End);
                found == symbol
            }
            Token::Word(_) => {
                symbol.get_keyword().is_some_and(|keyword| self.take_keyword(keyword))
                    || symbol == Symbol::Or && self.take_keyword("v")
                    || symbol == Symbol::And && self.take_caret()
            }
        }
    }

    /// Consumes `^` if the next word starts with it. Elsewhere it is part of a word, as in the value `x^2`.
    fn take_caret(&mut self) -> bool {
        let Token::Word(word @ Word { quote: None, .. }) = &self.tokens[self.position] else { return false };
        if word.text.len() > 1 && word.text.starts_with('^') {
            self.split_word(0);
            self.tokens.remove(self.position);
        }
        self.take_keyword("^")
    }

    /// Whether a list of values in angle brackets, such as `<Sunny, ?>`, can start at the next token.
    pub fn is_at_vector(&self) -> bool {
        is_vector_start(&self.tokens[self.position..])
    }

    /// Whether such a list can occur anywhere.
    pub fn contains_vector(&self) -> bool {
        (0..self.tokens.len()).any(|position| is_vector_start(&self.tokens[position..]))
    }

    /// Consumes the unquoted `keyword` if it is next, and returns whether it was.
    pub fn take_keyword(&mut self, keyword: &str) -> bool {
        let found = matches!(&self.tokens[self.position],
            Token::Word(Word { text, quote: None, .. }) if text.eq_ignore_ascii_case(keyword));
        self.position += usize::from(found);
        found
    }

    /// The next token, if it is a name or a value.
    pub fn peek_word(&self) -> Option<&Word<'a>> {
        match &self.tokens[self.position] {
            Token::Word(word) => Some(word),
            Token::Symbol(..) => None,
        }
    }

    /// Splits the next token, an unquoted word, into three around the ASCII character at byte `offset`.
    pub fn split_word(&mut self, offset: usize) {
        let Span { start, end } = self.span();
        let spans = [start..start + offset, start + offset..start + offset + 1, start + offset + 1..end];
        let words =
            spans.map(|span| Token::Word(Word { text: self.text[span.clone()].into(), quote: None, span }));
        self.tokens.splice(self.position..=self.position, words);
    }

    /// Consumes a comparison operator.
    pub fn take_comparison(&mut self) -> Option<ComparisonOperator> {
        COMPARISONS.iter().find(|(symbol, _)| self.take(*symbol)).map(|&(_, operator)| operator)
    }

    /// `word` together with the comparison operator before it, as in `>60`.
    pub fn extend_to_operator(&self, word: &Word) -> Word<'a> {
        let prefix = self.text[..word.span.start].trim_end();
        let span = prefix.trim_end_matches(['<', '>', '=', '!', '≤', '≥', '≠']).len()..word.span.end;
        Word { text: self.text[span.clone()].into(), quote: None, span }
    }

    /// The end of the last consumed token.
    pub fn get_previous_end(&self) -> usize {
        match &self.tokens[self.position.saturating_sub(1)] {
            Token::Word(Word { span, .. }) | Token::Symbol(_, span) => span.end,
        }
    }

    /// Consumes the next token if it is a name or a value.
    pub fn take_word(&mut self) -> Option<Word<'a>> {
        let word = self.peek_word()?.clone();
        self.position += 1;
        Some(word)
    }

    /// Consumes a name or a value, or fails with "expected `description`".
    pub fn expect_word(&mut self, description: &str) -> Result<Word<'a>> {
        self.take_word().ok_or_else(|| self.build_syntax_error(description))
    }

    /// As [`Self::word`], but joins digit groups such as `100,000`. For contexts in which no comma can
    /// follow.
    pub fn expect_word_with_commas(&mut self, description: &str) -> Result<Word<'a>> {
        let mut word = self.expect_word(description)?;
        while let [Token::Symbol(Symbol::Comma, _), Token::Word(next), ..] = &self.tokens[self.position..]
            && word.quote.is_none()
            && self.is_digit_comma(word.span.end)
        {
            word.span.end = next.span.end;
            word.text = self.text[word.span.clone()].into();
            self.position += 2;
        }
        Ok(word)
    }

    /// Whether the byte at `offset` is a comma between two digits.
    pub fn is_digit_comma(&self, offset: usize) -> bool {
        matches!(self.text.as_bytes()[offset.saturating_sub(1)..], [b'0'..=b'9', b',', b'0'..=b'9', ..])
    }

    /// Consumes `symbol`, or fails with "expected `description`".
    pub fn expect_symbol(&mut self, symbol: Symbol, description: &str) -> Result<()> {
        if self.take(symbol) { Ok(()) } else { Err(self.build_syntax_error(description)) }
    }

    /// The error for a next token that is not `description`.
    pub fn build_syntax_error(&self, description: &str) -> Error {
        let span = self.span();
        let found: String = self.text[span.clone()].chars().take(MAX_CONTEXT_CHARS).collect();
        let error = match &self.tokens[self.position] {
            Token::Symbol(Symbol::End, _) => {
                Error::input(format!("expected {description}, but the text ends"))
            }
            Token::Symbol(Symbol::Open | Symbol::Close | Symbol::And | Symbol::Or, _) => {
                Error::input(format!("expected {description}, not {found:?}"))
            }
            _ => Error::input(format!("expected {description}, not {found:?}"))
                .hint("write a value with spaces or signs in \"quotes\", and such a column in `backticks`"),
        };
        self.annotate_error(error, &span)
    }

    /// Appends a source excerpt to `error`, with carets under `span`.
    pub fn annotate_error(&self, error: Error, span: &Span) -> Error {
        let sanitize = |text: &str| text.replace(char::is_control, " ");
        let truncate_line = |text: &str| -> String {
            let line = text.lines().next().unwrap_or("");
            let cut_offset = line.char_indices().nth(MAX_CONTEXT_CHARS).map(|(offset, _)| offset);
            sanitize(&cut_offset.map_or_else(|| line.to_owned(), |offset| format!("{}...", &line[..offset])))
        };
        let prefix = &self.text[..span.start];
        let before = prefix.rsplit('\n').next().unwrap_or("");
        let cut_offset = before.char_indices().nth_back(MAX_CONTEXT_CHARS).map(|(offset, _)| offset);
        let before = sanitize(
            &cut_offset.map_or_else(|| before.to_owned(), |offset| format!("...{}", &before[offset..])),
        );
        let (highlighted, after) =
            (truncate_line(&self.text[span.clone()]), truncate_line(&self.text[span.end..]));
        let line = match self.text.trim_end().contains('\n') {
            true => format!("line {}: ", 1 + prefix.matches('\n').count()),
            false => String::new(),
        };
        let (indent, carets) = (" ".repeat(before.width()), "^".repeat(highlighted.width().max(1)));
        let excerpt = format!("\n  {before}{highlighted}{after}\n  {indent}{carets}");
        error.map_message(|cause| message![line, cause, excerpt])
    }
}

fn is_vector_start(tokens: &[Token]) -> bool {
    matches!(
        tokens,
        [
            Token::Symbol(Symbol::Below, _),
            Token::Word(_),
            Token::Symbol(Symbol::Comma | Symbol::Above, _),
            ..
        ]
    )
}

/// The character for the escape sequence that starts `text`, after the backslash, and its length in bytes.
fn parse_escape(text: &str) -> Option<(char, usize)> {
    match text.chars().next()? {
        'n' => Some(('\n', 1)),
        'r' => Some(('\r', 1)),
        't' => Some(('\t', 1)),
        character @ ('\\' | '"' | '\'' | '`') => Some((character, 1)),
        _ => {
            let rest = text.strip_prefix("u{")?;
            let digits = rest.bytes().take(7).position(|byte| byte == b'}')?;
            Some((char::from_u32(u32::from_str_radix(&rest[..digits], 16).ok()?)?, digits + 3))
        }
    }
}
