//! The validated input of `learn`, and the evaluation of definitions on all of its rows.

use super::LearnOptions;
use super::column_bias::ColumnBias;
use super::description_length::{TwoPartCode, check_miss_cost};
use super::objective::LabelPartition;
use crate::bits::BitSet;
use crate::logic::{Condition, Definition, OperatorSet};
use crate::search::Budget;
use crate::search::coverage::CoverageCache;
use crate::search::label_stats::{LabelStats, WeightedLabelStats};
use crate::table::Examples;
use crate::{Error, Flag, Result, message};

/// Up to this row count, the labels take about as many bits as two conditions, so noise cannot be detected.
const MAX_NOISE_FREE_ROWS: f64 = 20.0;

/// A definition with its coverage and code lengths on the whole table.
#[derive(Debug, Clone)]
pub(super) struct ScoredDefinition {
    pub definition: Definition,
    pub covered: WeightedLabelStats,
    pub uncovered: WeightedLabelStats,
    /// The total cost of the errors.
    pub loss: f64,
    /// The bits that encode the definition.
    pub model_bits: f64,
    /// The description length: `model_bits` plus the bits that encode the labels.
    pub total_bits: f64,
    /// The bits that encode the labels, in the search's form of the objective.
    pub search_label_bits: f64,
    /// The sum of [`ColumnBias::prior_bits`] over the conditions, already subtracted from `model_bits`.
    pub prior_bits: f64,
    /// Whether any condition incurs a [`ColumnBias::penalty_bits`].
    pub is_penalized: bool,
}

impl ScoredDefinition {
    pub fn size(&self) -> usize {
        self.definition.size()
    }

    /// The weight of the misclassified rows, rounded up.
    pub fn error_count(&self) -> usize {
        (self.covered.negatives() + self.uncovered.positives()).ceil() as usize
    }

    /// The order of magnitude of the sampling error in `total_bits`: the square root of the label bits.
    pub fn estimate_noise_bits(&self) -> f64 {
        (self.total_bits - self.model_bits).sqrt()
    }
}

/// The input that every stage of `learn` shares.
pub(super) struct LearningProblem<'a> {
    pub examples: &'a Examples,
    pub options: &'a LearnOptions,
    pub budget: &'a Budget,
    pub code: TwoPartCode,
    pub coverage: CoverageCache<'a>,
    /// The weight of the positive examples and of all others.
    pub total: WeightedLabelStats,
}

impl<'a> LearningProblem<'a> {
    pub fn new(examples: &'a Examples, options: &'a LearnOptions, budget: &'a Budget) -> Result<Self> {
        check_options(examples, options)?;
        Ok(Self {
            examples,
            options,
            budget,
            // The miss cost only moves the decision threshold, so the search for a definition ignores it.
            code: TwoPartCode::new(examples, 1.0),
            coverage: CoverageCache::new(examples.table()),
            total: count_labels(examples, &BitSet::full(examples.row_count())),
        })
    }

    pub fn operators(&self) -> OperatorSet {
        self.options.language.kinds.unwrap_or(OperatorSet::ALL)
    }

    /// The row count of the table in which each row is repeated as often as its weight, and at least once.
    pub fn count_expanded_rows(&self) -> f64 {
        self.total.total().max(self.examples.row_count() as f64)
    }

    pub fn has_too_few_rows_to_detect_noise(&self) -> bool {
        self.count_expanded_rows() <= MAX_NOISE_FREE_ROWS
    }

    pub fn get_column_bias(&self, condition: &Condition) -> Result<ColumnBias> {
        Ok(self.code.column_biases[self.examples.schema().find_column(&condition.column)?])
    }

    pub fn score_definition(&self, definition: Definition) -> Result<ScoredDefinition> {
        let covered_rows = self.coverage.evaluate_rules(&definition.rules)?;
        self.score_with_coverage(definition, &covered_rows)
    }

    /// Scores a `definition` whose `covered_rows` are already computed.
    pub fn score_with_coverage(
        &self,
        definition: Definition,
        covered_rows: &BitSet,
    ) -> Result<ScoredDefinition> {
        let covered = count_labels(self.examples, covered_rows);
        // Subtracting fractional weights would leave a rounding error where there is no error.
        let uncovered = match self.examples.weights() {
            Some(_) => count_labels(self.examples, &!covered_rows.clone()),
            None => self.total - covered,
        };
        let partition = LabelPartition { covered: &[covered], uncovered };
        let model_bits = self.code.compute_model_bits(&definition, self.examples.schema())?;
        let biases: Vec<ColumnBias> = definition
            .conditions()
            .map(|condition| self.get_column_bias(condition))
            .collect::<Result<_>>()?;
        Ok(ScoredDefinition {
            definition,
            covered,
            uncovered,
            loss: self.code.objective.compute_loss(partition),
            model_bits,
            total_bits: model_bits + self.code.objective.compute_label_bits(partition),
            search_label_bits: self.code.objective.compute_search_bits(partition),
            prior_bits: biases.iter().map(|bias| bias.prior_bits).sum(),
            is_penalized: biases.iter().any(|bias| bias.penalty_bits > 0.0),
        })
    }
}

/// The weight of the positive examples among `rows`, and of the others.
pub(super) fn count_labels(examples: &Examples, rows: &BitSet) -> WeightedLabelStats {
    match examples.count_classes(rows)[..] {
        [negatives, positives] => LabelStats::new(positives, negatives),
        ref counts => LabelStats::new(0.0, counts.iter().sum()),
    }
}

fn check_options(examples: &Examples, options: &LearnOptions) -> Result<()> {
    check_miss_cost(options.miss_cost)?;
    let limits = [
        ("size", "a size", options.size.is_some()),
        ("min-rows", "a minimum row count", options.min_rows > 1),
    ];
    if let Some((flag, limit, _)) = limits.into_iter().find(|&(.., is_set)| is_set && options.exact) {
        return Err(Error::input(format!("an exact definition cannot be given {limit}")).hint(message![
            "drop ",
            Flag::new("exact"),
            " or ",
            Flag::new(flag)
        ]));
    }
    examples.require_classes()?;
    if examples.row_count() == 0 || options.exact || options.miss_cost != 1.0 {
        examples.require_rows()?;
    }
    Ok(())
}
