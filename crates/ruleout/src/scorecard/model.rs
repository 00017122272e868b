//! A scorecard: an intercept, and rules that each add a weight.

use serde::{Deserialize, Serialize};

use super::patterns::{MAX_TERM_COUNT, PatternCounts, build_patterns, iter_coefficients};
use crate::logic::{Expression, LabelKind, Rule};
use crate::metrics::WeightedCount;
use crate::table::{Examples, Table};
use crate::{Error, Result};

/// How the sum of the weights, the score, relates to the label.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The score is the natural logarithm of the odds of yes.
    Logit,
    /// The score is the predicted number.
    Identity,
}

impl Link {
    pub(super) fn from_examples(examples: &Examples) -> Self {
        if examples.label_kind() == LabelKind::Binary { Self::Logit } else { Self::Identity }
    }

    /// The probability of yes, or the predicted number, at `score`.
    #[inline]
    pub fn compute_mean(self, score: f64) -> f64 {
        match self {
            Self::Logit => 1.0 / (1.0 + (-score).exp()),
            Self::Identity => score,
        }
    }

    /// The variance of a label with this `mean`, over the dispersion.
    #[inline]
    pub(super) fn compute_variance(self, mean: f64) -> f64 {
        match self {
            Self::Logit => mean * (1.0 - mean),
            Self::Identity => 1.0,
        }
    }
}

/// One rule of a [`Scorecard`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Term {
    /// The conjunction.
    pub conditions: Rule,
    /// The same as text.
    #[serde(default)]
    pub formula: String,
    /// What it adds to the score of a row that it covers.
    pub weight: f64,
    /// The standard error of `weight`, given the rules. It does not account for their selection.
    pub standard_error: f64,
    /// The weighted number of training rows that it covers.
    #[serde(serialize_with = "serialize_row_count")]
    pub rows: f64,
    /// The rate of yes, or the mean label, in those rows.
    pub mean: f64,
}

impl Term {
    /// The 95 % confidence interval of `weight`, given the rules.
    pub fn compute_interval(&self) -> [f64; 2] {
        [-1.96, 1.96].map(|z_score| self.weight + z_score * self.standard_error)
    }
}

pub(super) fn serialize_row_count<S: serde::Serializer>(
    count: &f64,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    WeightedCount(*count).serialize(serializer)
}

/// An additive rule ensemble. A row's score is `intercept` plus the weight of each term that covers it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scorecard {
    /// How a score becomes a prediction.
    pub link: Link,
    /// The score of a row that no term covers.
    pub intercept: f64,
    /// Strongest first, with the terms that test the same single column adjacent.
    pub terms: Vec<Term>,
}

impl Scorecard {
    /// The number of conditions in all terms.
    pub fn size(&self) -> usize {
        self.terms.iter().map(|term| term.conditions.size()).sum()
    }

    /// For each row of `table`, a bit for the intercept and for each term that covers it.
    pub(crate) fn find_patterns(&self, table: &Table) -> Result<Vec<u64>> {
        self.check_term_count()?;
        let term_rows = self
            .terms
            .iter()
            .map(|term| table.evaluate_rule(&term.conditions))
            .collect::<Result<Vec<_>>>()?;
        Ok(build_patterns(table.row_count(), &term_rows))
    }

    /// The indices of the terms in `pattern`, and its probability of yes or predicted number.
    pub(crate) fn decode_pattern(&self, pattern: u64) -> (Vec<usize>, f64) {
        let indices = Vec::from_iter(iter_coefficients(pattern >> 1));
        let score = indices.iter().fold(self.intercept, |score, &index| score + self.terms[index].weight);
        (indices, self.link.compute_mean(score))
    }

    /// The labels of `examples`, grouped by the terms that cover them.
    pub fn count_patterns(&self, examples: &Examples) -> Result<PatternCounts> {
        let extended = examples
            .with_derived_columns(list_expressions(self.terms.iter().map(|term| &term.conditions)))?;
        Ok(PatternCounts::from_patterns(examples, self.find_patterns(extended.table())?).0)
    }

    /// The score and the labels of each group of `counts`.
    pub(super) fn score_patterns(&self, counts: &PatternCounts) -> Vec<super::result::ScoredGroup> {
        let coefficients = self.list_coefficients();
        let score_group = |&(pattern, labels)| (super::glm::sum_coefficients(&coefficients, pattern), labels);
        counts.groups.iter().map(score_group).collect()
    }

    pub(super) fn list_coefficients(&self) -> Vec<f64> {
        [self.intercept].into_iter().chain(self.terms.iter().map(|term| term.weight)).collect()
    }

    /// Fails if there are more terms than a pattern has bits.
    pub(crate) fn check_term_count(&self) -> Result<()> {
        match self.terms.len() {
            ..=MAX_TERM_COUNT => Ok(()),
            count => {
                Err(Error::limit(format!("a scorecard has at most {MAX_TERM_COUNT} terms, not {count}")))
            }
        }
    }
}

/// The expressions that the conditions of `rules` test.
pub(super) fn list_expressions<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Vec<Expression> {
    let conditions = rules.into_iter().flat_map(|rule| &rule.conditions);
    conditions.filter_map(|condition| condition.expression.as_deref().cloned()).collect()
}

/// One line for the intercept, and one for each term.
impl std::fmt::Display for Scorecard {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{:+.4}", self.intercept)?;
        self.terms
            .iter()
            .try_for_each(|term| write!(formatter, "\n{:+.4} if {}", term.weight, term.conditions))
    }
}
