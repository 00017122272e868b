//! The tokens of Prolog, which bias files share.

use std::borrow::Cow;

use super::syntax::format_float;
use crate::logic::prolog::{create_syntax_error, parse_quoted_text, skip_layout};
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub(crate) struct Scanner<'a> {
    /// The text that is not scanned yet.
    pub input: &'a str,
}

impl<'a> Scanner<'a> {
    /// Skips whitespace and comments, and returns the next character.
    #[inline]
    pub fn peek(&mut self) -> Option<char> {
        loop {
            match *self.input.as_bytes().first()? {
                b' ' | b'\n' => self.input = &self.input[1..],
                byte if byte.is_ascii_graphic() && byte != b'%' && byte != b'/' => return Some(byte.into()),
                _ => {
                    self.input = skip_layout(self.input);
                    return self.input.chars().next();
                }
            }
        }
    }

    /// Consumes `token` if it is next, and returns whether it was.
    #[inline(always)]
    pub fn consume(&mut self, token: &str) -> bool {
        self.peek();
        self.consume_adjacent(token)
    }

    /// Like [`Self::consume`], with no whitespace before `token`.
    #[inline(always)]
    pub fn consume_adjacent(&mut self, token: &str) -> bool {
        self.input.strip_prefix(token).map(|remainder| self.input = remainder).is_some()
    }

    #[inline(always)]
    pub fn expect(&mut self, token: &str, expected: &str) -> Result<()> {
        if self.consume(token) { Ok(()) } else { Err(self.create_error(expected)) }
    }

    pub fn create_error(&self, expected: &str) -> Error {
        create_syntax_error(self.input, expected)
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (token, remainder) = self.input.split_at(length);
        self.input = remainder;
        token
    }

    /// Letters, digits and underscores. It may be empty.
    #[inline]
    pub fn scan_word(&mut self) -> &'a str {
        let bytes = self.input.as_bytes();
        let mut length =
            bytes.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
        if bytes.get(length).is_some_and(|byte| !byte.is_ascii()) {
            let is_end = |character: char| !character.is_alphanumeric() && character != '_';
            length = self.input.find(is_end).unwrap_or(bytes.len());
        }
        self.take(length)
    }

    /// A bare or quoted atom, without its quotes.
    #[inline]
    pub fn scan_name(&mut self, expected: &str) -> Result<Cow<'a, str>> {
        match self.peek() {
            Some('\'') => self.scan_quoted_text().map(Cow::Owned),
            Some(initial) if initial.is_alphabetic() && !initial.is_uppercase() => {
                Ok(self.scan_word().into())
            }
            _ => Err(self.create_error(expected)),
        }
    }

    pub fn scan_quoted_text(&mut self) -> Result<String> {
        let (text, remainder) = parse_quoted_text(self.input)?;
        self.input = remainder;
        Ok(text)
    }

    /// An integer or a float, as canonical text.
    pub fn scan_number(&mut self) -> Result<Cow<'a, str>> {
        let bytes = self.input.as_bytes();
        let skip_digits =
            |start: usize| start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        let sign_length = usize::from(bytes.first() == Some(&b'-'));
        let integer_end = skip_digits(sign_length);
        if integer_end == sign_length {
            return Err(self.create_error("a constant or a variable"));
        }
        let mut end = integer_end;
        if let [b'.', b'0'..=b'9', ..] = bytes[end..] {
            end = skip_digits(end + 1);
        }
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] = bytes[end..] {
            end = skip_digits(end + 2);
        }
        let text = self.take(end);
        if end > integer_end {
            let number = text.parse().ok().filter(|number: &f64| number.is_finite());
            return Ok(
                format_float(number.ok_or_else(|| Error::input(format!("{text} is out of range")))?).into()
            );
        }
        Ok(match text[sign_length..].trim_start_matches('0') {
            "" => "0".into(),
            digits if sign_length + digits.len() == text.len() => text.into(),
            digits => format!("{}{digits}", &text[..sign_length]).into(),
        })
    }

    /// Skips to the end of the clause, and returns the skipped text.
    pub fn skip_clause(&mut self) -> Result<&'a str> {
        let start = self.input;
        loop {
            match self.peek().ok_or_else(|| self.create_error("a full stop"))? {
                '\'' | '"' => drop(self.scan_quoted_text()?),
                '0'..='9' => drop(self.scan_number()?),
                '.' if self.consume("..") => {}
                '.' if self.consume(".") => return Ok(&start[..start.len() - self.input.len()]),
                character => drop(self.take(character.len_utf8())),
            }
        }
    }

    /// The number of the line in `source` at which the scanner stands.
    pub fn compute_line_number(&self, source: &str) -> usize {
        1 + memchr::memchr_iter(b'\n', &source.as_bytes()[..source.len() - self.input.len()]).count()
    }
}
