//! The library's error type: a cause and an optional hint.

use std::fmt;
use std::path::Path;

use crate::{Message, OptionSyntax, message};

/// The result of an operation that can receive invalid input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The category of an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file could not be read or written.
    Io(std::io::ErrorKind),
    /// A table, formula, knowledge file, model or option is invalid.
    Input,
    /// The work exceeds a documented limit.
    Limit,
}

/// A failure, described for the user who supplied the input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: Message,
    hint: Option<Message>,
    /// `hint` in command-line syntax, which `advice` lends out.
    rendered_hint: Option<Box<str>>,
}

impl Error {
    fn new(kind: ErrorKind, message: Message) -> Self {
        Self { kind, message, hint: None, rendered_hint: None }
    }

    /// Invalid input. `message` names the cause and, if there is one, the line.
    pub fn input(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Input, message.into())
    }

    /// A documented limit is exceeded.
    pub fn limit(message: impl Into<Message>) -> Self {
        Self::new(ErrorKind::Limit, message.into())
    }

    /// A failure to `verb` ("read", "write") the file at `path`.
    pub fn io(verb: &str, path: &Path, cause: &std::io::Error) -> Self {
        let message = format!("cannot {verb} {}: {cause}", path.display());
        let error = Self::new(ErrorKind::Io(cause.kind()), message.into());
        match cause.kind() {
            std::io::ErrorKind::NotFound => error.hint("check the spelling and the directory"),
            _ => error,
        }
    }

    /// `name` is not in `known_names`. `category` says what they name: "column", "value of Color".
    pub(crate) fn unknown<'a>(
        category: &str,
        name: &str,
        known_names: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        const MAX_LISTED_NAMES: usize = 12;
        let error = Self::input(format!("there is no {category} called {name:?}"));
        let known_names: Vec<&str> = known_names.into_iter().collect();
        if let Some(suggestion) = find_similar_name(name, known_names.iter().copied()) {
            return error.hint(format!("did you mean {suggestion:?}?"));
        }
        if known_names.is_empty() {
            return error;
        }
        let listed: Vec<String> =
            known_names.iter().take(MAX_LISTED_NAMES).map(|name| format!("{name:?}")).collect();
        let ellipsis = if known_names.len() > MAX_LISTED_NAMES { ", ..." } else { "" };
        error.hint(format!("choose from {}{ellipsis}", listed.join(", ")))
    }

    /// Sets the hint, which says how to fix the input.
    #[must_use]
    pub fn hint(self, hint: impl Into<Message>) -> Self {
        let hint = hint.into();
        Self { rendered_hint: Some(hint.to_string().into()), hint: Some(hint), ..self }
    }

    /// Prefixes the message with a location, such as a file name or a line number.
    #[must_use]
    pub fn at(self, location: impl fmt::Display) -> Self {
        self.map_message(|cause| message![format!("{location}: "), cause])
    }

    /// Replaces the message with `transform` of it, keeping the kind and the hint.
    #[must_use]
    pub(crate) fn map_message(self, transform: impl FnOnce(Message) -> Message) -> Self {
        Self { message: transform(self.message), ..self }
    }

    /// The category of the error.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The cause.
    pub fn message(&self) -> &Message {
        &self.message
    }

    /// The hint, in command-line syntax.
    pub fn advice(&self) -> Option<&str> {
        self.rendered_hint.as_deref()
    }

    /// The cause and the hint, with options spelt in `syntax`.
    pub fn render(&self, syntax: OptionSyntax) -> String {
        let hint = self.hint.as_ref().map(|hint| format!("\nhint: {}", hint.render(syntax)));
        self.message.render(syntax) + &hint.unwrap_or_default()
    }
}

/// The candidate with the smallest edit distance from `name`, if that distance suggests a typo.
pub(crate) fn find_similar_name<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let name = name.to_lowercase();
    let max_distance = name.chars().count().div_ceil(3).min(3);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= 4 * max_distance && name.len() < 200)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= max_distance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate)
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(OptionSyntax::CommandLine))
    }
}

impl std::error::Error for Error {}
