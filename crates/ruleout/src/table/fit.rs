//! Evaluates a definition on the examples: coverage of each rule, false positives and false negatives.

use serde::{Deserialize, Serialize};

use super::Examples;
use crate::Result;
use crate::bits::BitSet;
use crate::logic::Definition;

/// The most misclassified rows that [`Fit::mistakes`] describes.
const MAX_DESCRIBED_ERRORS: usize = 10;

/// Counts of the examples that one rule covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Coverage {
    /// The number of covered examples.
    pub rows: usize,
    /// The number of covered positive examples.
    pub positives: usize,
    /// Unique coverage: the number of examples that no other rule covers.
    pub alone: usize,
}

/// A row whose label disagrees with the definition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Misclassification {
    /// The 1-based row number.
    pub row: usize,
    /// The row's value in the identifier column, if there is one.
    pub name: Option<String>,
    /// For a false positive, the index of the first rule that covers it.
    pub rule: Option<usize>,
}

/// The errors of a definition on weighted rows.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct WeightedErrors {
    /// The total weight of the misclassified rows.
    pub errors: f64,
    /// The total weight of all rows.
    pub rows: f64,
}

/// The evaluation of a definition on a set of examples.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fit {
    /// The rule set that was evaluated.
    pub definition: Definition,
    /// The definition as text.
    pub formula: String,
    /// The coverage of each rule.
    pub coverage: Vec<Coverage>,
    /// The row numbers of the covered negative examples.
    pub false_positives: Vec<usize>,
    /// The row numbers of the uncovered positive examples.
    pub false_negatives: Vec<usize>,
    /// The first few misclassified rows.
    pub mistakes: Vec<Misclassification>,
    /// The weighted totals, if the rows have weights. The other fields count each row once.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weighted: Option<WeightedErrors>,
}

impl Fit {
    /// Evaluates `definition` on `examples`.
    pub fn new(definition: Definition, examples: &Examples) -> Result<Self> {
        let labels = examples.labels();
        let (mut covered, mut overlap) =
            (BitSet::empty(examples.row_count()), BitSet::empty(examples.row_count()));
        // For each rule, the rows that no earlier one covers. A tree has too many rules for a dense bitset
        // each, so only the non-zero words are kept, with their indices.
        let (mut coverage, mut first_covered) = (Vec::new(), Vec::<Vec<(usize, u64)>>::new());
        for rows in examples.table().evaluate_each_rule(&definition.rules) {
            let rows = rows?;
            coverage.push(Coverage {
                rows: rows.count(),
                positives: rows.count_intersection(labels),
                alone: 0,
            });
            let words = rows.words().iter().zip(covered.words()).map(|(word, previous)| word & !previous);
            first_covered.push(words.enumerate().filter(|&(_, word)| word != 0).collect());
            overlap |= &(&covered & &rows);
            covered |= &rows;
        }
        for (coverage, sparse_rows) in coverage.iter_mut().zip(&first_covered) {
            coverage.alone = sparse_rows
                .iter()
                .map(|&(word_index, word)| (word & !overlap.words()[word_index]).count_ones() as usize)
                .sum();
        }
        let describe_error = |example: usize| Misclassification {
            row: examples.row_number(example),
            name: examples.row_name(example),
            rule: first_covered.iter().position(|sparse_rows| {
                let position =
                    sparse_rows.binary_search_by_key(&(example / 64), |&(word_index, _)| word_index);
                position.is_ok_and(|index| sparse_rows[index].1 >> (example % 64) & 1 == 1)
            }),
        };
        let mistakes = (&covered ^ labels).iter().take(MAX_DESCRIBED_ERRORS).map(describe_error).collect();
        let to_row_numbers = |rows: BitSet| rows.iter().map(|example| examples.row_number(example)).collect();
        Ok(Self {
            formula: definition.to_string(),
            definition,
            coverage,
            false_positives: to_row_numbers(&covered - labels),
            false_negatives: to_row_numbers(labels - &covered),
            mistakes,
            weighted: examples.weights().map(|weights| WeightedErrors {
                errors: examples.sum_weights(&(&covered ^ labels)),
                rows: weights.iter().sum(),
            }),
        })
    }

    /// The number of misclassified examples.
    pub fn errors(&self) -> usize {
        self.false_positives.len() + self.false_negatives.len()
    }
}
