//! Stratified k-fold cross-validation of the whole learning procedure.

use super::discovery::train_with_expressions;
use super::{CrossValidation, DecisionCost, LearnOptions};
use crate::Result;
use crate::metrics::ClassifierScores;
use crate::search::Budget;
use crate::search::sampling::Folds;
use crate::table::Examples;

/// Returns `None` if there is only one row or `budget` runs out.
pub(super) fn cross_validate(
    examples: &Examples,
    options: &LearnOptions,
    budget: &Budget,
) -> Result<Option<CrossValidation>> {
    let folds = Folds::new(examples);
    if folds.count() < 2 {
        return Ok(None);
    }
    let mut scores = ClassifierScores::new(examples.summary().target.list_class_names());
    for fold in 0..folds.count() {
        budget.report_progress("validating", Some(fold as f64 / folds.count() as f64));
        let (training_examples, test_examples) = folds.split_examples(fold);
        let rule_list =
            train_with_expressions(&training_examples, options, budget, |_, model| Ok(model.rule_list))?;
        let test_examples = test_examples.with_expressions([&rule_list.list_conditions()])?;
        if budget.spend(0).is_err() {
            return Ok(None);
        }
        rule_list.add_scores(&rule_list.count_classes_per_rule(&test_examples)?, &mut scores);
    }
    let metrics = scores.compute_metrics();
    let binary_counts = metrics.confusion_matrix.as_ref().filter(|matrix| matrix.classes.len() == 2);
    let count_errors =
        |class: usize| binary_counts.map_or(0, |matrix| matrix.counts[class][1 - class].round() as usize);
    Ok(Some(CrossValidation {
        folds: folds.count(),
        accuracy: metrics.accuracy.unwrap_or_default(),
        baseline: metrics.baseline_accuracy.unwrap_or_default(),
        false_positives: count_errors(0),
        false_negatives: count_errors(1),
        cost: DecisionCost::new(&metrics, options.miss_cost),
        metrics,
    }))
}
