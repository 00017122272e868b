//! Significance tests with a multiple-testing correction, and detection of target leakage.

use super::TargetLeakage;
use super::list::compute_saved_bits;
use super::problem::{LearningProblem, ScoredDefinition};
use crate::Result;
use crate::logic::Definition;
use crate::metrics::Metrics;
use crate::rule_list::RuleList;

pub(super) const SIGNIFICANCE_LEVEL: f64 = 0.05;
/// A column leaks the label if it alone leaves at most this share of the errors of the best constant.
const MAX_LEAKAGE_ERROR_SHARE: f64 = 0.1;

pub(super) fn is_significant(candidate: &ScoredDefinition) -> bool {
    compute_adjusted_p_value(candidate) <= SIGNIFICANCE_LEVEL
}

/// The one-sided p-value of Fisher's exact test, with a Bonferroni correction for the 2^bits definitions
/// of the same code length.
fn compute_adjusted_p_value(candidate: &ScoredDefinition) -> f64 {
    let (covered, total) = (candidate.covered, candidate.covered + candidate.uncovered);
    let ln_p_value =
        compute_ln_upper_tail([total.total(), total.positives(), covered.total(), covered.positives()]);
    adjust_p_value(ln_p_value, candidate)
}

fn adjust_p_value(ln_p_value: f64, candidate: &ScoredDefinition) -> f64 {
    // The priors are added back, because the correction must not depend on the labels.
    (ln_p_value + (candidate.model_bits + candidate.prior_bits) * std::f64::consts::LN_2).exp().min(1.0)
}

/// The least adjusted p-value of the definition of `list`, of one of its rules, and of the whole list.
///
/// For the list, it is the no-hypercompression inequality: chance saves k bits with probability at most 2^-k.
pub(super) fn compute_list_p_value(problem: &LearningProblem, list: &RuleList) -> Result<f64> {
    let definition = list.to_definition();
    let mut p_value = compute_adjusted_p_value(&problem.score_definition(definition.clone())?);
    let rules =
        Vec::from_iter(list.rules.iter().map(|rule| rule.conditions.clone()).filter(|rule| rule.size() > 0));
    if list.size() == 0 || list.size() == definition.size() && p_value <= SIGNIFICANCE_LEVEL {
        return Ok(p_value);
    }
    let class_totals = list.count_classes();
    for rule in &rules {
        let rows = problem.coverage.evaluate_rule(rule)?;
        let (counts, candidate) =
            (problem.examples.count_classes(&rows), problem.score_with_coverage(rule.clone().into(), &rows)?);
        for (&class_total, &count) in class_totals.iter().zip(&counts) {
            let ln_p_value =
                compute_ln_upper_tail([problem.total.total(), class_total, counts.iter().sum(), count]);
            p_value = p_value.min(adjust_p_value(ln_p_value + (counts.len() as f64).ln(), &candidate));
        }
    }
    // The order of a list has meaning, so the saving for the order of a definition is undone.
    let ln_order_count = compute_ln_gamma(rules.len() as f64 + 1.0);
    let all_rules = problem.score_definition(Definition::from_iter(rules))?;
    Ok(p_value
        .min(adjust_p_value(ln_order_count - compute_saved_bits(list) * std::f64::consts::LN_2, &all_rules)))
}

/// [`compute_ln_hypergeometric_tail`] of weighted counts, which are rounded to a consistent table.
fn compute_ln_upper_tail(counts: [f64; 4]) -> f64 {
    let [row_count, positive_count, covered_count, true_positives] =
        counts.map(|count| count.round() as usize);
    let (positive_count, covered_count) = (positive_count.min(row_count), covered_count.min(row_count));
    let true_positives = true_positives
        .clamp(covered_count.saturating_sub(row_count - positive_count), positive_count.min(covered_count));
    compute_ln_hypergeometric_tail(row_count, positive_count, covered_count, true_positives)
}

/// The log probability that `covered_count` random rows include at least `true_positives` positive examples.
/// It is 0 if `true_positives` is at most the expected count.
fn compute_ln_hypergeometric_tail(
    row_count: usize,
    positive_count: usize,
    covered_count: usize,
    true_positives: usize,
) -> f64 {
    if true_positives as f64 * row_count as f64 <= covered_count as f64 * positive_count as f64 {
        return 0.0;
    }
    let negative_count = row_count - positive_count;
    // Each term is relative to the probability of exactly `true_positives`.
    let (mut term, mut sum) = (1.0, 1.0);
    for count in true_positives..covered_count.min(positive_count) {
        term *= (positive_count - count) as f64 / (count + 1) as f64 * (covered_count - count) as f64
            / (negative_count + count + 1 - covered_count) as f64;
        sum += term;
        if term < 1e-9 {
            break;
        }
    }
    compute_ln_binomial(positive_count, true_positives)
        + compute_ln_binomial(negative_count, covered_count - true_positives)
        - compute_ln_binomial(row_count, covered_count)
        + f64::ln(sum)
}

fn compute_ln_binomial(n: usize, k: usize) -> f64 {
    let ln_factorial = |n: usize| compute_ln_gamma(n as f64 + 1.0);
    ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k)
}

/// The natural logarithm of the gamma function of a positive `x`, to within 1e-6.
pub(super) fn compute_ln_gamma(mut x: f64) -> f64 {
    // Stirling's series is accurate from 4 on, and Γ(x) = Γ(x + 1) / x.
    let mut divisor = 1.0;
    while x < 4.0 {
        (divisor, x) = (divisor * x, x + 1.0);
    }
    let series = (1.0 / 12.0 - 1.0 / (360.0 * x * x)) / x;
    (x - 0.5) * x.ln() - x + (std::f64::consts::TAU.sqrt() / divisor).ln() + series
}

/// The column of the best single-column candidate, if that predicts the label almost perfectly.
pub(super) fn detect_target_leakage(candidates: &[ScoredDefinition]) -> Option<TargetLeakage> {
    let check_candidate = |candidate: &ScoredDefinition| {
        let total = candidate.covered + candidate.uncovered;
        let max_errors = MAX_LEAKAGE_ERROR_SHARE * total.positives().min(total.negatives());
        let column = &candidate.definition.conditions().next()?.column;
        let is_leakage = candidate
            .definition
            .conditions()
            .all(|condition| condition.column == *column && condition.expression.is_none())
            && candidate.error_count() as f64 <= max_errors
            && is_significant(candidate);
        is_leakage.then(|| TargetLeakage { column: column.clone(), errors: candidate.error_count() })
    };
    candidates.iter().filter_map(check_candidate).min_by_key(|leakage| leakage.errors)
}

/// The same for a supported `list` with several classes.
pub(super) fn detect_list_leakage(list: &RuleList, metrics: &Metrics) -> Option<TargetLeakage> {
    let (rules, matrix) = (list.list_conditions(), metrics.confusion_matrix.as_ref()?);
    let column = &rules.conditions().next()?.column;
    let max_errors = MAX_LEAKAGE_ERROR_SHARE * (1.0 - metrics.baseline_accuracy?) * matrix.count_total();
    (rules.conditions().all(|condition| condition.column == *column && condition.expression.is_none())
        && matrix.count_errors() <= max_errors)
        .then(|| TargetLeakage { column: column.clone(), errors: matrix.count_errors().ceil() as usize })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn p_values_match_fishers_tea_experiment() {
        // Eight cups, of which all four or at least three are identified correctly.
        for (true_positives, expected) in [(4, 1.0 / 70.0), (3, 17.0 / 70.0)] {
            assert!(
                (compute_ln_hypergeometric_tail(8, 4, 4, true_positives).exp() / expected - 1.0).abs() < 0.01
            );
        }
    }
}
