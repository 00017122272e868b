//! Access to the classes, numeric labels and weights of examples.

use super::{Codes, Examples, Summary, with_codes};
use crate::bits::BitSet;
use crate::logic::{LabelKind, QuotedName, Target};
use crate::{Error, Flag, Result, message};

impl Examples {
    /// Whether the label has two classes, several classes, or is a quantity.
    pub fn label_kind(&self) -> LabelKind {
        self.summary.target.kind()
    }

    /// The number of classes, including any that no example has. It is 2 for a numeric label, which has no positives.
    pub fn class_count(&self) -> usize {
        self.summary.target.classes.len().max(2)
    }

    /// The class index of `example`. With two classes, 0 is negative and 1 is positive.
    #[inline]
    pub fn get_class(&self, example: usize) -> usize {
        match &self.class_indices {
            Some(indices) => indices.get(example) as usize,
            None => usize::from(self.labels.contains(example)),
        }
    }

    /// The examples of `class`.
    pub fn find_class_rows(&self, class: usize) -> BitSet {
        match self.class_indices.as_deref() {
            Some(indices) => {
                with_codes!(indices, |indices| BitSet::from_predicate(indices, |index| index as usize
                    == class))
            }
            None if class == 1 => self.labels.clone(),
            None => !self.labels.clone(),
        }
    }

    /// The total weight of each class among `rows`.
    pub fn count_classes(&self, rows: &BitSet) -> Vec<f64> {
        if self.class_indices.is_none() && self.weights.is_none() {
            let positive_count = rows.count_intersection(&self.labels);
            return vec![(rows.count() - positive_count) as f64, positive_count as f64];
        }
        let mut counts = vec![0.0; self.class_count()];
        rows.iter().for_each(|example| counts[self.get_class(example)] += self.get_weight(example));
        counts
    }

    /// The same rows and weights, with `class` as positive and all other classes as negative.
    #[must_use]
    pub fn to_one_vs_rest(&self, class: usize) -> Self {
        let target = &self.summary.target;
        let positive = match (target.classes.get(class), class) {
            (Some(name), _) => name.clone(),
            (None, 1) => return self.clone(),
            (None, _) => target.negative.clone().unwrap_or_else(|| format!("not {}", target.positive)),
        };
        let labels = self.find_class_rows(class);
        let target = Target { positive, negative: None, classes: Vec::new(), ..target.clone() };
        let summary = Summary { target, positives: labels.count(), ..self.summary.clone() };
        Self { labels, summary, class_indices: None, two_class_error: None, ..self.clone() }
    }

    /// Replaces the label by one with three or more `classes`. `class_indices` has the class of each example.
    #[must_use]
    pub fn with_classes(mut self, classes: Vec<String>, class_indices: &[usize]) -> Self {
        assert!(classes.len() > 2, "`classes` must have more than two names");
        assert_eq!(
            class_indices.len(),
            self.row_count(),
            "`class_indices` must have one item for each example"
        );
        self.class_indices =
            Some(Codes::new(classes.len(), class_indices.iter().map(|&class| class as u32)).into());
        self.summary.target =
            Target { classes, positive: String::new(), negative: None, ..self.summary.target };
        (self.labels, self.summary.positives) = (BitSet::empty(self.row_count()), 0);
        (self.numeric_labels, self.two_class_error) = (None, None);
        self
    }

    /// The same rows with no classes, so that [`Self::numeric_labels`] are the label.
    #[must_use]
    pub fn to_numeric_label(&self) -> Self {
        let target = Target {
            positive: String::new(),
            negative: None,
            classes: Vec::new(),
            ..self.summary.target.clone()
        };
        let summary = Summary { target, positives: 0, ..self.summary.clone() };
        Self { labels: BitSet::empty(self.row_count()), summary, class_indices: None, ..self.clone() }
    }

    /// The label of each example, if the label column holds numbers, even if they are also classes.
    pub fn numeric_labels(&self) -> Option<&[f64]> {
        self.numeric_labels.as_deref()
    }

    /// The positive weight of each example, or `None` if each counts once.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The number of rows that `example` counts as.
    #[inline]
    pub fn get_weight(&self, example: usize) -> f64 {
        self.weights.as_ref().map_or(1.0, |weights| weights[example])
    }

    /// The total weight of `rows`.
    pub fn sum_weights(&self, rows: &BitSet) -> f64 {
        match &self.weights {
            Some(weights) => rows.iter().fold(0.0, |sum, example| sum + weights[example]),
            None => rows.count() as f64,
        }
    }

    /// Replaces the weights. `weights` has one positive number for each example.
    #[must_use]
    pub fn with_weights(self, weights: Option<Vec<f64>>) -> Self {
        let is_valid = |weights: &Vec<f64>| {
            weights.len() == self.row_count()
                && weights.iter().all(|weight| weight.is_finite() && *weight > 0.0)
        };
        assert!(
            weights.as_ref().is_none_or(is_valid),
            "`weights` must have one positive number for each example"
        );
        let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != 1.0));
        Self { weights: weights.map(Into::into), ..self }
    }

    /// Unweighted examples in which each is repeated in proportion to its weight, by systematic resampling.
    ///
    /// The flag is true if that is the expanded table: the weights are integers, and sum to at most `max_row_count`.
    pub(crate) fn replicate_rows(&self, max_row_count: usize) -> (Self, bool) {
        let total = self.sum_weights(&BitSet::full(self.row_count()));
        let size = total.min(max_row_count as f64).max(self.row_count() as f64);
        let is_exact =
            size == total && self.weights().into_iter().flatten().all(|weight| weight.fract() == 0.0);
        let (mut rows, mut cumulative_weight) = (Vec::new(), 0.0);
        for example in 0..self.row_count() {
            cumulative_weight += self.get_weight(example);
            rows.resize((cumulative_weight * (size / total)).round() as usize, example);
        }
        (self.select(&rows).with_weights(None), is_exact)
    }

    /// Fails unless the label has two classes, with a message that lists its values.
    pub fn require_two_classes(&self) -> Result<()> {
        if self.label_kind() == LabelKind::Binary {
            return Ok(());
        }
        Err(self.two_class_error.as_deref().cloned().unwrap_or_else(|| {
            let name = QuotedName(&self.summary.target.label);
            Error::input(format!("the label column {name} has more than two values")).hint(message![
                "add ",
                Flag::new("positive").with_verbatim("VALUE"),
                " to set one value against the rest"
            ])
        }))
    }

    /// Fails if the label is a quantity, and not a class.
    pub fn require_classes(&self) -> Result<()> {
        if self.label_kind() != LabelKind::Numeric {
            return Ok(());
        }
        let name = &self.summary.target.label;
        Err(Error::input(format!("the label column {} is a quantity, not a class", QuotedName(name))).hint(
            message![
                "`scorecard` predicts numbers; or name another column with ",
                Flag::new("label"),
                ", set a threshold with ",
                Flag::new("label-formula").with_text(format!("{} > ...", QuotedName(name))),
                ", or add ",
                Flag::new("nominal").with_text(name),
                " to make each number a class"
            ],
        ))
    }
}
