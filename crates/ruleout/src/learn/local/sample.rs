//! The stratified, weighted sample of rows on which the local search runs.

use std::ops::Range;

use crate::bits::{self, BitSet, vectorized};
use crate::search::label_stats::WeightedLabelStats;
use crate::search::sampling::{DrawnStratum, draw_strata};
use crate::table::Examples;

/// Sample rows with the same class and weight.
#[derive(Debug, Clone)]
pub(super) struct Stratum {
    /// Its indices in the sample. They start at a multiple of 64, so that whole words can be counted.
    pub sample_rows: Range<usize>,
    pub is_positive: bool,
    /// The number of table rows that each sample row represents.
    pub row_weight: f64,
}

impl Stratum {
    pub fn word_range(&self) -> Range<usize> {
        self.sample_rows.start / 64..self.sample_rows.end.div_ceil(64)
    }
}

/// All rows of a small table, or a weighted subset of a large one. The search's bitsets index these rows.
pub(super) struct StratifiedSample {
    /// The table row of each sample row. The padding between strata holds row 0.
    pub table_rows: Vec<usize>,
    /// The sample rows that are not padding.
    pub all_rows: BitSet,
    pub strata: Vec<Stratum>,
    /// The share of the table's information about errors that the sample holds. Label bits are scaled by
    /// it, so that a heavily weighted row is not taken for many independent ones.
    pub information_share: f64,
}

impl StratifiedSample {
    /// Draws at most `max_rows` rows, stratified by class and by whether they are `misclassified`.
    /// A small stratum is kept in full.
    pub fn draw(
        examples: &Examples,
        misclassified: Option<&BitSet>,
        max_rows: usize,
        rng: &mut fastrand::Rng,
    ) -> Self {
        let labels = examples.labels();
        let negatives = !labels.clone();
        // Positive groups have the even indices.
        let groups = match misclassified {
            Some(errors) => vec![labels & errors, &negatives & errors, labels - errors, &negatives - errors],
            None => vec![labels.clone(), negatives],
        };
        let drawn_strata = draw_strata(examples, &groups, max_rows, rng);
        let (mut table_rows, mut strata) = (Vec::new(), Vec::new());
        for (index, drawn) in drawn_strata.iter().enumerate().filter(|(_, drawn)| !drawn.rows.is_empty()) {
            let start = table_rows.len();
            table_rows.extend(&drawn.rows);
            strata.push(Stratum {
                sample_rows: start..table_rows.len(),
                is_positive: index % 2 == 0,
                row_weight: drawn.row_weight,
            });
            table_rows.resize(table_rows.len().next_multiple_of(64), 0);
        }
        let all_rows = BitSet::from_indices(
            table_rows.len(),
            strata.iter().flat_map(|stratum| stratum.sample_rows.clone()),
        );
        Self { table_rows, all_rows, strata, information_share: estimate_information_share(&drawn_strata) }
    }

    /// The class counts of the table rows that `sample_rows` represents.
    pub fn count_labels(&self, sample_rows: &BitSet) -> WeightedLabelStats {
        vectorized!({
            let mut stats = WeightedLabelStats::default();
            for stratum in &self.strata {
                let mut count = 0;
                for word in &sample_rows.words()[stratum.word_range()] {
                    count += u64::from(word.count_ones());
                }
                stats.add_example(stratum.is_positive.into(), stratum.row_weight * count as f64);
            }
            stats
        })
    }

    /// A random positive example among `sample_rows`, with probability proportional to its weight.
    pub fn draw_positive_row(&self, sample_rows: &BitSet, rng: &mut fastrand::Rng) -> Option<usize> {
        let mut remaining_weight = rng.f64() * self.count_labels(sample_rows).positives();
        for stratum in self.strata.iter().filter(|stratum| stratum.is_positive) {
            for word_index in stratum.word_range() {
                let word = sample_rows.words()[word_index];
                let word_weight = stratum.row_weight * f64::from(word.count_ones());
                if remaining_weight < word_weight {
                    let rank = (remaining_weight / stratum.row_weight) as usize;
                    return bits::iter_ones(word).nth(rank).map(|bit| 64 * word_index + bit);
                }
                remaining_weight -= word_weight;
            }
        }
        None
    }
}

/// [`StratifiedSample::information_share`] of `strata`.
fn estimate_information_share(strata: &[DrawnStratum]) -> f64 {
    // The first two strata are the classes, or their errors.
    let sampling_rate = strata[0].row_weight.max(strata[1].row_weight).max(1.0).recip();
    let [false_negatives, false_positives, true_positives, true_negatives] = strata else {
        return sampling_rate;
    };
    // Errors are oversampled, so each carries less information in the sample than in the table.
    let compute_surprisal_ratio = |errors: &DrawnStratum, correct: &DrawnStratum| {
        if errors.rows.is_empty() || correct.rows.is_empty() {
            return 1.0;
        }
        let sample_odds = correct.rows.len() as f64 / errors.rows.len() as f64;
        sample_odds.ln_1p() / (sample_odds * correct.row_weight / errors.row_weight).ln_1p()
    };
    let surprisal_ratio = compute_surprisal_ratio(false_negatives, true_negatives)
        .min(compute_surprisal_ratio(false_positives, true_positives));
    sampling_rate * surprisal_ratio.min(1.0)
}
