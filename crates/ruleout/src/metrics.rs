//! Weighted evaluation metrics for classifiers and regressors.

use serde::{Deserialize, Serialize, Serializer};

/// The lower bound on a probability in the log loss, which keeps it finite.
const MIN_PROBABILITY: f64 = 1e-15;

/// The quality of predictions on labelled rows. A metric that does not apply or is undefined is `None`.
///
/// With several classes, `precision`, `recall` and `auc` are macro averages of one class against the rest.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    /// The share of rows whose class is predicted.
    pub accuracy: Option<f64>,
    /// The accuracy of always predicting the majority class of the same rows.
    pub baseline_accuracy: Option<f64>,
    /// The share of the predicted positives that are positive.
    pub precision: Option<f64>,
    /// The share of the positives that are predicted positive.
    pub recall: Option<f64>,
    /// The area under the ROC curve. Tied scores count half.
    pub auc: Option<f64>,
    /// The mean negative natural logarithm of the probability of the true class.
    pub log_loss: Option<f64>,
    /// The log loss of always predicting the class frequencies of the same rows.
    pub baseline_log_loss: Option<f64>,
    /// The coefficient of determination of a numeric label.
    pub r2: Option<f64>,
    /// The root mean squared error of a numeric label.
    pub rmse: Option<f64>,
    /// The rows of each true class by predicted class.
    pub confusion_matrix: Option<ConfusionMatrix>,
}

impl Metrics {
    /// The metrics of a regressor, from the `(prediction, label, weight)` of each row.
    pub fn from_regression(rows: impl Iterator<Item = (f64, f64, f64)> + Clone) -> Self {
        let sum_weighted = |term: &dyn Fn(f64, f64) -> f64| {
            rows.clone().map(|(prediction, label, weight)| weight * term(prediction, label)).sum::<f64>()
        };
        let total_weight = sum_weighted(&|_, _| 1.0);
        let mean = sum_weighted(&|_, label| label) / total_weight;
        let residual_sum = sum_weighted(&|prediction, label| (prediction - label).powi(2));
        let total_sum = sum_weighted(&|_, label| (label - mean).powi(2));
        Self {
            r2: divide(residual_sum, total_sum).map(|unexplained| 1.0 - unexplained),
            rmse: divide(residual_sum, total_weight).map(f64::sqrt),
            ..Self::default()
        }
    }
}

/// The total weight of the rows for each pair of true and predicted class.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ConfusionMatrix {
    /// The class names. Two classes are `no` and `yes`, in that order.
    pub classes: Vec<String>,
    /// Indexed by true class, then by predicted class.
    #[serde(serialize_with = "serialize_count_matrix")]
    pub counts: Vec<Vec<f64>>,
}

impl ConfusionMatrix {
    /// The weight of the rows whose true class is `class`.
    pub fn count_actual(&self, class: usize) -> f64 {
        self.counts[class].iter().sum()
    }

    /// The weight of the rows that are predicted as `class`.
    pub fn count_predicted(&self, class: usize) -> f64 {
        self.counts.iter().map(|row| row[class]).sum()
    }

    /// The weight of all rows.
    pub fn count_total(&self) -> f64 {
        self.counts.iter().flatten().sum()
    }

    /// The weight of the misclassified rows.
    pub fn count_errors(&self) -> f64 {
        let sum_off_diagonal =
            |(class, row): (usize, &Vec<f64>)| row[..class].iter().chain(&row[class + 1..]).sum::<f64>();
        self.counts.iter().enumerate().map(sum_off_diagonal).sum()
    }

    /// The precision of `class`, or `None` if it is never predicted.
    pub fn compute_precision(&self, class: usize) -> Option<f64> {
        divide(self.counts[class][class], self.count_predicted(class))
    }

    /// The recall of `class`, or `None` if no row has it.
    pub fn compute_recall(&self, class: usize) -> Option<f64> {
        divide(self.counts[class][class], self.count_actual(class))
    }
}

/// A classifier's outputs with the true classes, from one table or from several folds.
///
/// Rows with the same output and class can be added as one entry with their total weight.
///
/// ```
/// use ruleout::metrics::ClassifierScores;
///
/// let mut scores = ClassifierScores::new(vec!["no".into(), "yes".into()]);
/// scores.add(&[0.2, 0.8], 1, 1, 3.0);
/// scores.add(&[0.9, 0.1], 0, 1, 1.0);
/// scores.add(&[0.9, 0.1], 0, 0, 4.0);
/// let metrics = scores.compute_metrics();
/// assert_eq!((metrics.accuracy, metrics.recall, metrics.auc), (Some(0.875), Some(0.75), Some(0.875)));
/// ```
#[derive(Debug, Clone)]
pub struct ClassifierScores {
    confusion: ConfusionMatrix,
    /// The true class and the weight of each entry.
    entries: Vec<(usize, f64)>,
    /// The class probabilities of each entry, in row-major order.
    probabilities: Vec<f64>,
}

impl ClassifierScores {
    /// No entries yet. With two `classes`, class 1 is positive.
    pub fn new(classes: Vec<String>) -> Self {
        let counts = vec![vec![0.0; classes.len()]; classes.len()];
        Self {
            confusion: ConfusionMatrix { classes, counts },
            entries: Vec::new(),
            probabilities: Vec::new(),
        }
    }

    /// Adds rows of the true `class`, with total `weight`, that got these `probabilities` and this `prediction`.
    ///
    /// `probabilities` is empty for a classifier that has none, which then has no AUC or log loss.
    pub fn add(&mut self, probabilities: &[f64], prediction: usize, class: usize, weight: f64) {
        if weight > 0.0 {
            self.confusion.counts[class][prediction] += weight;
            self.entries.push((class, weight));
            self.probabilities.extend_from_slice(probabilities);
        }
    }

    /// The metrics of all entries.
    pub fn compute_metrics(&self) -> Metrics {
        let (confusion, class_count) = (&self.confusion, self.confusion.classes.len());
        let total = confusion.count_total();
        let class_totals = Vec::from_iter((0..class_count).map(|class| confusion.count_actual(class)));
        let average = |compute: &dyn Fn(usize) -> Option<f64>| {
            if class_count == 2 {
                return compute(1);
            }
            // A class that occurs but is never predicted has precision 0, as in scikit-learn.
            let values =
                Vec::from_iter((0..class_count).filter(|&class| class_totals[class] > 0.0).map(compute));
            values
                .iter()
                .any(Option::is_some)
                .then(|| values.iter().flatten().sum::<f64>() / values.len() as f64)
        };
        let mut metrics = Metrics {
            accuracy: divide(total - confusion.count_errors(), total),
            baseline_accuracy: divide(class_totals.iter().copied().fold(0.0, f64::max), total),
            precision: average(&|class| confusion.compute_precision(class)),
            recall: average(&|class| confusion.compute_recall(class)),
            confusion_matrix: Some(confusion.clone()),
            ..Metrics::default()
        };
        if self.probabilities.len() == self.entries.len() * class_count {
            let compute_loss =
                |probability: f64, weight: f64| -weight * probability.max(MIN_PROBABILITY).ln();
            let losses = (self.entries.iter().zip(self.probabilities.chunks(class_count)))
                .map(|(&(class, weight), probabilities)| compute_loss(probabilities[class], weight));
            let baseline_losses = class_totals.iter().map(|&weight| compute_loss(weight / total, weight));
            metrics.log_loss = divide(losses.sum(), total);
            metrics.baseline_log_loss = divide(baseline_losses.sum(), total);
            metrics.auc = average(&|class| self.compute_auc(class));
        }
        metrics
    }

    /// The Mann-Whitney statistic of `positive_class` against the rest.
    fn compute_auc(&self, positive_class: usize) -> Option<f64> {
        let scores = self.probabilities.chunks(self.confusion.classes.len()).map(|row| row[positive_class]);
        let mut ranked = Vec::from_iter(scores.zip(&self.entries));
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut negative_total, mut positive_total, mut concordant) = (0.0, 0.0, 0.0);
        for ties in ranked.chunk_by(|a, b| a.0 == b.0) {
            let mut weights = [0.0; 2];
            ties.iter()
                .for_each(|&(_, &(class, weight))| weights[usize::from(class == positive_class)] += weight);
            let [negative, positive] = weights;
            concordant += positive * (negative_total + negative / 2.0);
            negative_total += negative;
            positive_total += positive;
        }
        divide(concordant, negative_total * positive_total)
    }
}

/// The 95 % Wilson score interval of a rate, from its `count` among `total` rows.
pub fn compute_wilson_interval(count: f64, total: f64) -> (f64, f64) {
    const Z_SCORE: f64 = 1.959_964;
    let z_squared = Z_SCORE * Z_SCORE;
    let centre = (count + z_squared / 2.0) / (total + z_squared);
    let radius = Z_SCORE * (count * (total - count) / total + z_squared / 4.0).sqrt() / (total + z_squared);
    ((centre - radius).max(0.0), (centre + radius).min(1.0))
}

fn divide(numerator: f64, denominator: f64) -> Option<f64> {
    // Adding zero turns the -0.0 of an empty sum into 0.0.
    (denominator > 0.0).then(|| numerator / denominator + 0.0)
}

/// A weighted row count, which serialises as an integer if it is one.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(transparent)]
pub(crate) struct WeightedCount(pub f64);

impl WeightedCount {
    /// Whether it is non-negative, and small enough that sums of counts stay finite.
    pub fn is_valid(self) -> bool {
        (0.0..1e100).contains(&self.0)
    }
}

impl Serialize for WeightedCount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 as u64 {
            integer if integer as f64 == self.0 => serializer.serialize_u64(integer),
            _ => serializer.serialize_f64(self.0),
        }
    }
}

fn serialize_count_matrix<S: Serializer>(counts: &[Vec<f64>], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(counts.iter().map(|row| Vec::from_iter(row.iter().copied().map(WeightedCount))))
}
