//! Literal substring matching.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::logic::{Attribute, QuotedName, Scale};
use crate::{Error, Flag, Result, message};

/// Where a pattern must occur in a text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextOperator {
    /// Anywhere.
    Contains,
    /// At the start.
    StartsWith,
    /// At the end.
    EndsWith,
}

impl TextOperator {
    /// Whether `text` matches `pattern`. Both are results of [`fold_text`].
    pub(crate) fn matches(self, text: &str, pattern: &str) -> bool {
        match self {
            Self::Contains => text.contains(pattern),
            Self::StartsWith => text.starts_with(pattern),
            Self::EndsWith => text.ends_with(pattern),
        }
    }

    pub(super) fn get_symbol(self, is_negated: bool) -> &'static str {
        match (self, is_negated) {
            (Self::Contains, false) => " contains ",
            (Self::StartsWith, false) => " starts with ",
            (Self::EndsWith, false) => " ends with ",
            (Self::Contains, true) => " does not contain ",
            (Self::StartsWith, true) => " does not start with ",
            (Self::EndsWith, true) => " does not end with ",
        }
    }

    pub(super) fn check_operands(self, operand: &Attribute, pattern: &str) -> Result<()> {
        let name = QuotedName(&operand.name);
        if pattern.is_empty() {
            return Err(Error::input("the text to match is empty").hint(format!("write {name} is known")));
        }
        if matches!(operand.scale, Scale::Text | Scale::Ranked | Scale::YesNo { .. }) {
            return Ok(());
        }
        let operator = self.get_symbol(false).trim();
        Err(Error::input(format!("`{operator}` needs a column of text, which {name} is not"))
            .hint(message!["read it as text with ", Flag::new("nominal").with_text(&operand.name)]))
    }
}

/// `text` in lower case and Unicode normal form C.
pub(crate) fn fold_text(text: &str) -> String {
    let folded = text.to_lowercase();
    if folded.is_ascii() { folded } else { folded.nfc().collect() }
}
