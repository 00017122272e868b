//! The result of `scorecard`: the model, and how well it fits.

use serde::Serialize;

use super::glm::GlmFit;
use super::model::{Link, Scorecard, serialize_row_count};
use super::patterns::{LabelMoments, PatternCounts};
use crate::logic::Schema;
use crate::metrics::{ClassifierScores, Metrics};
use crate::search::StopReason;
use crate::table::{Examples, Summary};

/// The final fit stops within this many nats of its optimum.
const FIT_TOLERANCE: f64 = 1e-12;
const CALIBRATION_BIN_COUNT: f64 = 10.0;

/// The score of some rows, and their labels.
pub(super) type ScoredGroup = (f64, LabelMoments);

/// A scorecard with its evidence.
#[derive(Debug, Clone, Serialize)]
pub struct ScorecardResult {
    /// The table's size, target and excluded columns.
    #[serde(flatten)]
    pub summary: Summary,
    /// The model.
    #[serde(flatten)]
    pub scorecard: Scorecard,
    /// Its number of conditions.
    pub size: usize,
    /// The rate of yes, or the mean label, in all rows.
    pub mean: f64,
    /// Whether the rules are statistically significant. If not, there are no terms.
    pub supported: bool,
    /// Whether the rules classify every row correctly, so that only the prior keeps their weights finite.
    pub separable: bool,
    /// The fit to the training rows.
    pub metrics: Metrics,
    /// Predicted against observed labels, in up to ten bins of similar predictions.
    pub calibration: Vec<CalibrationBin>,
    /// The fit to held-out rows, if that was requested and finished.
    pub validation: Option<ScorecardValidation>,
    /// Why the search stopped early, if it did.
    pub stopped: Option<StopReason>,
    /// The columns that the rules may test, with any derived columns that the search added.
    #[serde(skip)]
    pub schema: Schema,
}

/// A saved scorecard, evaluated on other rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ScorecardCheck {
    /// The table's size and target.
    #[serde(flatten)]
    pub summary: Summary,
    /// The model, with each term's `rows` and `mean` from this table.
    #[serde(flatten)]
    pub scorecard: Scorecard,
    /// Its number of conditions.
    pub size: usize,
    /// The rate of yes, or the mean label, in all rows.
    pub mean: f64,
    /// The quality of the predictions.
    pub metrics: Metrics,
    /// Predicted against observed labels, in up to ten bins of similar predictions.
    pub calibration: Vec<CalibrationBin>,
}

impl Scorecard {
    /// Evaluates the scorecard on `examples`, such as those of [`Model::read_examples`](crate::model::Model::read_examples).
    pub fn check(&self, examples: &Examples) -> crate::Result<ScorecardCheck> {
        Ok(ScorecardCheck::new(self.clone(), &self.count_patterns(examples)?, examples.summary().clone()))
    }
}

impl ScorecardCheck {
    /// Evaluates `scorecard` on `counts`, from [`Scorecard::count_patterns`] on the table of `summary`.
    pub fn new(mut scorecard: Scorecard, counts: &PatternCounts, summary: Summary) -> Self {
        for (term, coefficient) in scorecard.terms.iter_mut().zip(1..) {
            LabelMoments { weight: term.rows, mean: term.mean, .. } = counts.sum_labels(coefficient);
        }
        let groups = scorecard.score_patterns(counts);
        Self {
            summary,
            size: scorecard.size(),
            mean: counts.sum_labels(0).mean,
            metrics: compute_metrics(scorecard.link, &groups),
            calibration: bin_predictions(scorecard.link, groups),
            scorecard,
        }
    }

    /// Whether no row is misclassified. It is true for a numeric label.
    pub fn passed(&self) -> bool {
        self.metrics.accuracy.is_none_or(|accuracy| accuracy == 1.0)
    }
}

/// Training rows with similar predictions.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CalibrationBin {
    /// Their weighted number.
    #[serde(serialize_with = "serialize_row_count")]
    pub rows: f64,
    /// Their mean probability of yes, or predicted number.
    pub predicted: f64,
    /// Their rate of yes, or mean label.
    pub observed: f64,
    /// The root mean squared difference between their labels and their predictions.
    pub rmse: f64,
}

/// The result of cross-validating the whole search.
#[derive(Debug, Clone, PartialEq, Serialize, serde::Deserialize)]
pub struct ScorecardValidation {
    /// The number of folds.
    pub folds: usize,
    /// The metrics of all held-out predictions together.
    pub metrics: Metrics,
}

impl ScorecardResult {
    /// Fits the weights of the same rules to `counts`, from [`Scorecard::count_patterns`] on the table that
    /// `summary` describes. The terms keep their order.
    #[must_use]
    pub fn refit(mut self, counts: &PatternCounts, summary: Summary) -> Self {
        let scorecard = &mut self.scorecard;
        let fit = GlmFit::new(counts, scorecard.link, scorecard.list_coefficients(), FIT_TOLERANCE);
        scorecard.intercept = fit.coefficients[0];
        for (term, coefficient) in scorecard.terms.iter_mut().zip(1..) {
            (term.weight, term.standard_error) =
                (fit.coefficients[coefficient], fit.compute_standard_error(coefficient));
        }
        let ScorecardCheck { summary, scorecard, size, mean, metrics, calibration } =
            ScorecardCheck::new(self.scorecard, counts, summary);
        let separable = metrics.accuracy == Some(1.0) && size > 0;
        Self { summary, scorecard, size, mean, separable, metrics, calibration, ..self }
    }
}

pub(super) fn compute_metrics(link: Link, groups: &[ScoredGroup]) -> Metrics {
    if link == Link::Identity {
        // Two points at one standard deviation from the mean have a group's first two moments.
        return Metrics::from_regression(groups.iter().flat_map(|&(score, labels)| {
            let deviation = (labels.squared_deviation / labels.weight).sqrt();
            [-deviation, deviation].map(|offset| (score, labels.mean + offset, labels.weight / 2.0))
        }));
    }
    let mut scores = ClassifierScores::new(vec!["no".into(), "yes".into()]);
    for &(score, labels) in groups {
        // Rounding removes the error of the running mean from whole counts.
        let positive_weight = ((labels.weight * labels.mean * 1e6).round() / 1e6).min(labels.weight);
        let probabilities = [-score, score].map(|score| link.compute_mean(score));
        for (class, weight) in [labels.weight - positive_weight, positive_weight].into_iter().enumerate() {
            scores.add(&probabilities, usize::from(score > 0.0), class, weight);
        }
    }
    scores.compute_metrics()
}

/// Merges `groups` into bins of about equal weight, in order of score.
fn bin_predictions(link: Link, mut groups: Vec<ScoredGroup>) -> Vec<CalibrationBin> {
    groups.sort_by(|left, right| left.0.total_cmp(&right.0));
    let (total_weight, mut preceding_weight) = (groups.iter().map(|group| group.1.weight).sum::<f64>(), 0.0);
    let with_bins = Vec::from_iter(groups.into_iter().map(|(score, labels)| {
        preceding_weight += labels.weight;
        let bin = CALIBRATION_BIN_COUNT * (preceding_weight - labels.weight / 2.0) / total_weight;
        (bin as usize, link.compute_mean(score), labels)
    }));
    let summarize = |members: &[(usize, f64, LabelMoments)]| {
        let labels: LabelMoments = members.iter().map(|member| member.2).sum();
        let predicted_sum: f64 = members.iter().map(|(_, predicted, labels)| predicted * labels.weight).sum();
        let squared_error: f64 =
            members.iter().map(|(_, predicted, labels)| labels.compute_squared_error(*predicted)).sum();
        CalibrationBin {
            rows: labels.weight,
            predicted: predicted_sum / labels.weight,
            observed: labels.mean,
            rmse: (squared_error / labels.weight).sqrt(),
        }
    };
    with_bins.chunk_by(|left, right| left.0 == right.0).map(summarize).collect()
}
