//! Replacing the counts of a result on a sample with the totals over all partitions.

use pyo3::prelude::*;
use ruleout::check::CheckResult;
use ruleout::learn::exact::InfeasibilityReason;
use ruleout::learn::{CrossValidation, DecisionCost, LearnResult, MisclassifiedRow};
use ruleout::logic::Row;
use ruleout::metrics::{ClassifierScores, Metrics};
use ruleout::model::{Model, ModelCheck};
use ruleout::rule_list::RuleList;
use ruleout::search::StopReason;
use ruleout::table::{Fit, Summary, WeightedErrors};
use serde::Deserialize;

use crate::settings::to_json;

/// The row number, row name, label and rule index of a misclassified row.
pub type ErrorDescription = (usize, Option<String>, String, usize);

/// The counts over all partitions of a table.
#[derive(Deserialize)]
pub struct Totals {
    #[serde(flatten)]
    summary: Summary,
    /// It is absent with several classes.
    #[serde(flatten)]
    fit: Option<Fit>,
    /// The weight of each class, for each rule of a model or for each class that a formula predicts.
    counts: Vec<Vec<f64>>,
    #[serde(default)]
    misclassified_rows: Vec<usize>,
    /// For `learn` with several classes, the misclassified rows.
    #[serde(default)]
    error_descriptions: Vec<ErrorDescription>,
    miss_cost: Option<f64>,
    /// For `learn`, the errors of each point of the frontier and then of each rival.
    #[serde(default)]
    errors: Vec<usize>,
    /// For `learn`, the number of each row of the sample.
    #[serde(default)]
    sampled: Vec<usize>,
    stopped: Option<StopReason>,
    validation: Option<CrossValidation>,
    #[serde(default)]
    covered: Vec<usize>,
    #[serde(default)]
    warnings: Vec<ruleout::Message>,
    #[serde(default)]
    rows_differing: usize,
    /// For `check`, a row of the table that tells the formulas apart, with its number.
    witness: Option<(usize, Row)>,
}

impl Totals {
    pub fn apply_to_learn(self, sample: &LearnResult) -> LearnResult {
        let mut rule_list = replace_counts(&sample.rule_list, None, self.counts);
        if !rule_list.is_binary() {
            // The sample has too many rows of the rare classes, so its majorities may not hold.
            for rule in &mut rule_list.rules {
                let is_better = |best: usize, class: &usize| rule.counts[*class] > rule.counts[best];
                rule.prediction = (0..rule.counts.len())
                    .fold(rule.prediction, |best, class| if is_better(best, &class) { class } else { best });
            }
        }
        let mut scores = ClassifierScores::new(rule_list.classes.clone());
        rule_list
            .add_scores(&Vec::from_iter(rule_list.rules.iter().map(|rule| rule.counts.clone())), &mut scores);
        let metrics = scores.compute_metrics();
        let mut whole = LearnResult {
            fit: add_weights(self.fit, &self.summary, &metrics).unwrap_or_else(|| sample.fit.clone()),
            summary: self.summary,
            rule_list,
            misclassified: (self.error_descriptions.into_iter())
                .map(|(row, name, label, rule)| MisclassifiedRow { row, name, label, rule })
                .collect(),
            cost: DecisionCost::new(&metrics, self.miss_cost.unwrap_or(1.0)),
            metrics,
            ..sample.clone()
        };
        whole.validation = self.validation;
        whole.stopped = whole.stopped.or(self.stopped);
        let errors = whole.frontier.iter_mut().map(|point| &mut point.errors);
        let errors = errors.chain(whole.rivals.iter_mut().map(|rival| &mut rival.errors));
        errors.zip(self.errors).for_each(|(errors, counted)| *errors = counted);
        let witnesses = whole.rivals.iter_mut().flat_map(|rival| &mut rival.witness_row);
        witnesses
            .chain(whole.no_exact.iter_mut().flat_map(get_row_numbers_mut))
            .for_each(|row| *row = self.sampled[*row - 1]);
        // A proof carries over only if the sample contains every misclassified row.
        if whole.fit.errors() > sample.fit.errors() {
            (whole.smallest, whole.lower_bound) = (whole.fit.definition.size() == 0, 0);
        }
        // Rows outside the sample may lie in a gap around a bound, or contradict a lone column.
        if whole.summary.rows > sample.summary.rows {
            (whole.thresholds, whole.restating) = (Vec::new(), None);
        }
        whole
    }

    pub fn apply_to_check(self, sample: &CheckResult) -> CheckResult {
        let mut against = sample.against.clone();
        if let Some(against) = &mut against {
            against.rows_differing = self.rows_differing;
            if let Some((number, row)) = self.witness {
                (against.witness_row, against.witness) = (Some(number), Some(row));
            }
        }
        let mut scores = ClassifierScores::new(self.summary.target.list_class_names());
        for (prediction, counts) in self.counts.iter().enumerate() {
            counts.iter().enumerate().for_each(|(class, &weight)| scores.add(&[], prediction, class, weight));
        }
        let metrics = scores.compute_metrics();
        CheckResult {
            fit: add_weights(self.fit, &self.summary, &metrics).expect("a formula has two classes"),
            summary: self.summary,
            covered: self.covered,
            metrics,
            against,
            warnings: self.warnings,
        }
    }

    pub fn apply_to_model_check(self, sample: &ModelCheck, model: &Model) -> ModelCheck {
        let rule_list =
            replace_counts(&sample.rule_list, Some(self.summary.target.list_class_names()), self.counts);
        let metrics = model.compute_metrics(&rule_list);
        ModelCheck {
            covered: self.fit.is_some().then_some(self.covered),
            fit: add_weights(self.fit, &self.summary, &metrics),
            summary: self.summary,
            misclassified_rows: self.misclassified_rows,
            rule_list,
            metrics,
            ..sample.clone()
        }
    }
}

/// `list` with these `counts` for each rule and, if they are given, these `classes`.
pub fn replace_counts(list: &RuleList, classes: Option<Vec<String>>, counts: Vec<Vec<f64>>) -> RuleList {
    let mut list =
        RuleList { classes: classes.unwrap_or_else(|| list.classes.clone()), rules: list.rules.clone() };
    list.rules.iter_mut().zip(counts).for_each(|(rule, counts)| rule.counts = counts);
    list
}

/// `fit` with the weighted totals of `metrics`, if the rows have weights.
fn add_weights(fit: Option<Fit>, summary: &Summary, metrics: &Metrics) -> Option<Fit> {
    let matrix = metrics.confusion_matrix.as_ref().filter(|_| summary.target.weight.is_some());
    let weighted =
        matrix.map(|matrix| WeightedErrors { errors: matrix.count_errors(), rows: matrix.count_total() });
    Some(Fit { weighted, ..fit? })
}

/// The cross-validation result as JSON, from each fold's model and its class counts on the held-out rows.
#[pyfunction]
pub fn summarize_folds(folds: Vec<(crate::model::Model, Vec<Vec<f64>>)>, miss_cost: f64) -> String {
    let mut scores = ClassifierScores::new(folds[0].0.0.target.list_class_names());
    for (model, counts) in &folds {
        model.0.rule_list().expect("`learn` gives a rule list").add_scores(counts, &mut scores);
    }
    let metrics = scores.compute_metrics();
    let binary_counts = metrics.confusion_matrix.as_ref().filter(|matrix| matrix.classes.len() == 2);
    let count_errors =
        |class: usize| binary_counts.map_or(0, |matrix| matrix.counts[class][1 - class].round() as usize);
    to_json(&CrossValidation {
        folds: folds.len(),
        accuracy: metrics.accuracy.unwrap_or_default(),
        baseline: metrics.baseline_accuracy.unwrap_or_default(),
        false_positives: count_errors(0),
        false_negatives: count_errors(1),
        cost: DecisionCost::new(&metrics, miss_cost),
        metrics,
    })
}

fn get_row_numbers_mut(obstacle: &mut InfeasibilityReason) -> Vec<&mut usize> {
    match obstacle {
        InfeasibilityReason::Contradictions { groups } => {
            groups.iter_mut().flat_map(|group| group.yes.iter_mut().chain(&mut group.no)).collect()
        }
        InfeasibilityReason::Inseparable { yes, no } => vec![yes, no],
        InfeasibilityReason::RulesTooShort { rows } => rows.iter_mut().collect(),
        InfeasibilityReason::TooFewRules => Vec::new(),
    }
}
