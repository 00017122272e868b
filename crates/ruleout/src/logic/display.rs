//! The plain syntax of formulas. The output parses back, and contains no control characters.

use std::fmt::{self, Display, Formatter};

use super::{
    Condition, Definition, ExpressionSyntax, FirstOrderNotation, Notation, Predicate, Rule, Schema, Target,
    Value,
};

const KEYWORDS: &[&str] = &["and", "or", "not", "in", "is", "forall", "true", "false", "missing", "known"];

/// Whether the text needs no quotes.
fn is_bare_word(text: &str) -> bool {
    text.starts_with(|character: char| character.is_alphabetic() || character == '_')
        && text.chars().all(|character| character.is_alphanumeric() || matches!(character, '_' | '-' | '.'))
        && !KEYWORDS.iter().any(|keyword| keyword.eq_ignore_ascii_case(text))
}

fn write_quoted(formatter: &mut Formatter<'_>, text: &str, quote: char) -> fmt::Result {
    write!(formatter, "{quote}")?;
    for character in text.chars() {
        match character {
            _ if character == quote || character == '\\' => write!(formatter, "\\{character}")?,
            _ if character.is_control() => write!(formatter, "{}", character.escape_default())?,
            _ => write!(formatter, "{character}")?,
        }
    }
    write!(formatter, "{quote}")
}

/// A column name, displayed in backticks if it is not a bare word.
pub struct QuotedName<'a>(pub &'a str);

impl Display for QuotedName<'_> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        if is_bare_word(self.0) { formatter.write_str(self.0) } else { write_quoted(formatter, self.0, '`') }
    }
}

/// A column name in backticks.
pub(super) struct Backticked<'a>(pub &'a str);

impl Display for Backticked<'_> {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write_quoted(formatter, self.0, '`')
    }
}

impl Value {
    /// The value in quotes, even if it needs none.
    pub(super) fn to_quoted_string(&self) -> String {
        fmt::from_fn(|formatter| write_quoted(formatter, &self.text(), '"')).to_string()
    }
}

impl Display for Value {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        match self {
            Self::Text(text) if !is_bare_word(text) && !is_digits(text) => write_quoted(formatter, text, '"'),
            _ => formatter.write_str(&self.text()),
        }
    }
}

impl Display for Predicate {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let format_list =
            |values: &[Value]| values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::Equal(value) => write!(formatter, "= {value}"),
            Self::NotEqual(value) => write!(formatter, "!= {value}"),
            Self::Below(value) => write!(formatter, "< {value}"),
            Self::AtMost(value) => write!(formatter, "<= {value}"),
            Self::Above(value) => write!(formatter, "> {value}"),
            Self::AtLeast(value) => write!(formatter, ">= {value}"),
            Self::In(values) => write!(formatter, "in {{{}}}", format_list(values)),
            Self::NotIn(values) => write!(formatter, "not in {{{}}}", format_list(values)),
            Self::Is(kind) => write!(formatter, "is {}", Value::from(kind.as_str())),
            Self::Missing => formatter.write_str("is missing"),
            Self::Known => formatter.write_str("is known"),
        }
    }
}

impl Display for Condition {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        if Notation::get_current() == Notation::Logic {
            return formatter
                .write_str(&FirstOrderNotation::UNICODE.format_condition(self, &Schema::default()));
        }
        let Some(expression) = &self.expression else {
            return write!(formatter, "{} {}", QuotedName(&self.column), self.test);
        };
        let syntax = ExpressionSyntax::plain(self.needs_backticks());
        formatter.write_str(&syntax.format_condition(self, expression, &format!(" {}", self.test)))
    }
}

impl Condition {
    /// The unit that follows `value` in this condition, with a leading space, or an empty string.
    pub(super) fn format_unit(&self, syntax: &ExpressionSyntax, value: &Value) -> String {
        let format_unit = |expression| syntax.format_unit(expression, std::slice::from_ref(value));
        self.expression.as_deref().map(format_unit).unwrap_or_default()
    }
}

impl Display for Rule {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        if Notation::get_current() == Notation::Logic {
            return formatter.write_str(&FirstOrderNotation::UNICODE.format_rule(self, &Schema::default()));
        }
        if self.conditions.is_empty() {
            return formatter.write_str("true");
        }
        for (index, (lower, condition)) in self.group_ranges().enumerate() {
            formatter.write_str(if index == 0 { "" } else { " and " })?;
            if let Some((low, is_strict)) = lower {
                let unit = condition.format_unit(&ExpressionSyntax::plain(false), low);
                write!(formatter, "{low}{unit} {} ", if is_strict { "<" } else { "<=" })?;
            }
            write!(formatter, "{condition}")?;
        }
        Ok(())
    }
}

impl Rule {
    /// The conditions, with a lower bound (and whether it is strict) joined to an upper bound that follows it.
    pub(super) fn group_ranges(&self) -> impl Iterator<Item = (Option<(&Value, bool)>, &Condition)> {
        let mut conditions = self.conditions.iter().peekable();
        std::iter::from_fn(move || {
            let condition = conditions.next()?;
            let lower = match &condition.test {
                Predicate::Above(low) => (low, true),
                Predicate::AtLeast(low) => (low, false),
                _ => return Some((None, condition)),
            };
            let upper =
                conditions.next_if(|next| next.column == condition.column && next.test.is_upper_bound());
            Some(upper.map_or((None, condition), |upper| (Some(lower), upper)))
        })
    }
}

impl Display for Definition {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        if Notation::get_current() == Notation::Logic {
            return formatter
                .write_str(&FirstOrderNotation::UNICODE.format_definition(self, &Schema::default()));
        }
        let Some((first, rest)) = self.rules.split_first() else { return formatter.write_str("false") };
        write!(formatter, "{first}")?;
        rest.iter().try_for_each(|rule| write!(formatter, " or {rule}"))
    }
}

impl Display for Target {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        if self.is_formula {
            return write!(formatter, "({})", self.label);
        } else if self.positive.is_empty() {
            return write!(formatter, "{}", QuotedName(&self.label));
        }
        write!(formatter, "{} = {}", QuotedName(&self.label), Value::from(self.positive.as_str()))
    }
}
