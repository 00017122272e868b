//! Messages that refer to options, so that each interface spells the options in its own syntax.

use std::fmt;

/// The interface in whose syntax a message spells options.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum OptionSyntax {
    /// `--time-limit 5`
    #[default]
    CommandLine,
    /// `time_limit=5`
    Python,
}

/// The Python form of each option that is not a keyword of the same name taking a value.
const PYTHON_FORMS: [(&str, &str); 11] = [
    ("json", "to_dict()"),
    ("save", "save()"),
    ("report", "report()"),
    ("exact", "exact=True"),
    ("trace", "trace=True"),
    ("validate", "validate=True"),
    ("day-first", "day_first=True"),
    ("month-first", "day_first=False"),
    ("header", "header=True"),
    ("no-header", "header=False"),
    ("from", "from_="),
];

/// The wording of each option that a report page's sentences refer to.
const PROSE_FORMS: [(&str, &str); 10] = [
    ("json", "the JSON output"),
    ("count", "an exact count"),
    ("list", "a full listing"),
    ("ignore", "ignore"),
    ("max-conditions", "the limit on conditions"),
    ("max-rules", "the limit on rules"),
    ("max-runs", "the limit on runs"),
    ("max-body", "the limit on body literals"),
    ("max-vars", "the limit on variables"),
    ("time-limit", "the time limit"),
];

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum FlagValue {
    /// Quoted as the interface requires.
    Text(String),
    /// Printed as it is: a number, or a placeholder such as `COLUMN`.
    Verbatim(String),
}

/// A reference to an option, by its command-line name without the dashes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Flag {
    name: &'static str,
    value: Option<FlagValue>,
}

impl Flag {
    /// The option called `name`, such as `"time-limit"`.
    pub fn new(name: &'static str) -> Self {
        Self { name, value: None }
    }

    /// Adds a text value, which is quoted for the shell or for Python.
    #[must_use]
    pub fn with_text(self, text: impl Into<String>) -> Self {
        Self { value: Some(FlagValue::Text(text.into())), ..self }
    }

    /// Adds a number or a placeholder, which is never quoted.
    #[must_use]
    pub fn with_verbatim(self, value: impl fmt::Display) -> Self {
        Self { value: Some(FlagValue::Verbatim(value.to_string())), ..self }
    }

    /// The option in words, for the reader of a report page, who does not run ruleout.
    fn describe(&self) -> String {
        match PROSE_FORMS.iter().find(|form| form.0 == self.name) {
            Some((_, form)) => (*form).to_owned(),
            None => format!("the {} setting", self.name.replace('-', " ")),
        }
    }

    /// The option and its value, as a user of `syntax` types them.
    pub fn render(&self, syntax: OptionSyntax) -> String {
        let name = self.name;
        let value = match (&self.value, syntax) {
            (None, _) => String::new(),
            (Some(FlagValue::Verbatim(value)), _) => value.clone(),
            (Some(FlagValue::Text(text)), OptionSyntax::CommandLine) => quote_shell_word(text),
            (Some(FlagValue::Text(text)), OptionSyntax::Python) => serde_json::json!(text).to_string(),
        };
        match syntax {
            OptionSyntax::CommandLine => format!("--{name} {value}").trim_end().to_owned(),
            OptionSyntax::Python => match (PYTHON_FORMS.iter().find(|form| form.0 == name), name) {
                (Some((_, form)), _) if form.ends_with('=') => format!("{form}{value}"),
                (Some((_, form)), _) => (*form).to_owned(),
                (None, "count") => format!("count({value})"),
                (None, "list") => format!("members({value})"),
                (None, _) => format!("{}={value}", name.replace('-', "_")),
            },
        }
    }
}

/// Quotes `text` as one word of a POSIX shell, unless no character in it is special.
pub fn quote_shell_word(text: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "_-+.,:/@%=".contains(character);
    if !text.is_empty() && text.chars().all(is_plain) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Segment {
    Text(String),
    Flag(Flag),
}

/// Text and references to options. It displays and serialises in command-line syntax.
#[derive(Debug, Clone, Default, Eq)]
pub struct Message(Vec<Segment>);

/// Messages compare by their text, which is all that serialisation keeps.
impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl std::hash::Hash for Message {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.to_string().hash(state);
    }
}

impl Message {
    /// The text, with each option spelt in `syntax`.
    pub fn render(&self, syntax: OptionSyntax) -> String {
        self.render_with(|flag| flag.render(syntax))
    }

    /// The text, with each option described in words.
    pub(crate) fn render_as_prose(&self) -> String {
        self.render_with(Flag::describe)
    }

    fn render_with(&self, render_flag: impl Fn(&Flag) -> String) -> String {
        let render_segment = |segment: &Segment| match segment {
            Segment::Text(text) => text.clone(),
            Segment::Flag(flag) => render_flag(flag),
        };
        self.0.iter().map(render_segment).collect()
    }
}

/// Concatenates strings, [`Flag`]s and other messages into a [`Message`].
#[macro_export]
macro_rules! message {
    ($($part:expr),* $(,)?) => {
        <$crate::Message as FromIterator<_>>::from_iter([$($crate::Message::from($part)),*])
    };
}

impl FromIterator<Message> for Message {
    fn from_iter<I: IntoIterator<Item = Message>>(parts: I) -> Self {
        Self(parts.into_iter().flat_map(|part| part.0).collect())
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Self(vec![Segment::Text(text)])
    }
}

impl From<&str> for Message {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Flag> for Message {
    fn from(flag: Flag) -> Self {
        Self(vec![Segment::Flag(flag)])
    }
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(OptionSyntax::CommandLine))
    }
}

impl serde::Serialize for Message {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Message {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use super::{Flag, OptionSyntax};

    #[test]
    fn options_follow_the_syntax_and_user_text_is_unchanged() {
        let hint = message!["for \"--size\", add ", Flag::new("miss-label").with_text("it's $5")];
        assert_eq!(hint.to_string(), r#"for "--size", add --miss-label 'it'\''s $5'"#);
        assert_eq!(hint.render(OptionSyntax::Python), r#"for "--size", add miss_label="it's $5""#);
        assert_eq!(Flag::new("month-first").render(OptionSyntax::Python), "day_first=False");
    }
}
