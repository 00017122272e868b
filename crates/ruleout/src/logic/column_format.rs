//! Per-column parse settings, saved so that later rows are parsed in the same way.

mod value_digest;

use std::collections::BTreeSet;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::number::NumberSpelling;
use value_digest::ValueDigest;

/// A column with more distinct integer parts than this holds decimals, not versions.
const MAX_MAJOR_VERSION_COUNT: usize = 32;

/// The parse settings inferred from the training table and its options.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ColumnFormat {
    /// The user's tokens for a missing value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blank_words: Vec<String>,
    /// The unit of its numbers, such as `kg` or `$`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(skip_serializing_if = "Not::not")]
    pub decimal_comma: bool,
    /// Whether 01/02/2024 is known to be in January.
    #[serde(skip_serializing_if = "Not::not")]
    pub month_first: bool,
    #[serde(skip_serializing_if = "VersionEvidence::is_empty")]
    pub fractions: VersionEvidence,
    /// How a text column spells the numbers in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub number_spelling: Option<NumberSpelling>,
    /// The values that a text column has had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_digest: Option<ValueDigest>,
    /// Its normalised values that are also names of columns. In a formula, such a bare word is the value.
    /// If both this and `value_digest` are `None`, its values are unknown, and any word may be one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column_name_values: Option<BTreeSet<String>>,
}

impl ColumnFormat {
    /// Sets `value_digest` from the normalised `values` of a text column.
    pub fn record_values(&mut self, values: impl Iterator<Item = String>) {
        self.value_digest = ValueDigest::default().with_values(values);
    }

    /// Merges the settings of two partitions of a column. `None` if they conflict.
    pub fn merge(&self, other: &Self) -> Option<Self> {
        let blank_words = BTreeSet::from_iter(self.blank_words.iter().chain(&other.blank_words).cloned());
        let units_agree =
            self.unit.as_ref().zip(other.unit.as_ref()).is_none_or(|(left, right)| left == right);
        units_agree.then_some(Self {
            blank_words: blank_words.into_iter().collect(),
            unit: self.unit.clone().or(other.unit.clone()),
            decimal_comma: self.decimal_comma || other.decimal_comma,
            month_first: self.month_first || other.month_first,
            fractions: self.fractions.merge(&other.fractions)?,
            number_spelling: self.number_spelling.or(other.number_spelling),
            value_digest: ValueDigest::merge(self.value_digest.as_ref(), other.value_digest.as_ref()),
            column_name_values: [&self.column_name_values, &other.column_name_values]
                .into_iter()
                .flatten()
                .cloned()
                .reduce(|left, right| &left | &right),
        })
    }
}

/// Evidence on whether values such as 3.10 are decimals or versions.
///
/// Decimals have either a fixed length or no trailing zero, so 3.10 together with 3.9 indicates versions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum VersionEvidence {
    Decimal,
    /// Possibly versions: the major numbers of values like 3.9 (`short`) and like 3.10 (`tens`).
    Doubtful {
        short: BTreeSet<u64>,
        tens: BTreeSet<u64>,
    },
}

impl Default for VersionEvidence {
    fn default() -> Self {
        Self::Doubtful { short: BTreeSet::new(), tens: BTreeSet::new() }
    }
}

impl VersionEvidence {
    pub fn from_texts(texts: impl Iterator<Item = impl AsRef<str>>) -> Self {
        let (mut short, mut tens) = (BTreeSet::new(), BTreeSet::new());
        for text in texts {
            let Some((major, minor)) = text.as_ref().split_once('.') else { continue };
            match (major.trim_start_matches(['v', 'V']).parse(), minor.as_bytes()) {
                _ if short.len() + tens.len() > MAX_MAJOR_VERSION_COUNT => return Self::Decimal,
                (Ok(major), [_]) => short.insert(major),
                (Ok(major), [b'1'..=b'3', b'0']) => tens.insert(major),
                (Ok(_), [b'1'..=b'3', _]) => continue,
                _ => return Self::Decimal,
            };
        }
        Self::Doubtful { short, tens }
    }

    fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn indicates_versions(&self) -> bool {
        matches!(self, Self::Doubtful { short, tens } if !short.is_empty() && !tens.is_empty())
    }

    /// Merges the evidence of two partitions. `None` if parsing as decimals would order 3.10 before 3.9.
    pub fn merge(&self, other: &Self) -> Option<Self> {
        let (Self::Doubtful { short, tens }, Self::Doubtful { short: other_short, tens: other_tens }) =
            (self, other)
        else {
            return Some(Self::Decimal);
        };
        let (short, tens) = (short | other_short, tens | other_tens);
        short.is_disjoint(&tens).then_some(Self::Doubtful { short, tens })
    }
}
