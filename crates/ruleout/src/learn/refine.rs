//! Coordinate descent on all rows: optimises each threshold, and prunes conditions and rules.

use super::description_length::MAX_THRESHOLD_COUNT;
use super::problem::{LearningProblem, ScoredDefinition};
use crate::Result;
use crate::bits::BitSet;
use crate::logic::{Condition, Predicate, Rule};
use crate::table::{Column, MISSING_CODE, with_codes};

/// The most passes over all rules. Each reads every row once per condition.
const MAX_PASSES: usize = 3;
/// A pass that saves less than this share of the bits is the last.
const MIN_PASS_GAIN_SHARE: f64 = 0.02;
/// A rule is overlapped if it is the only rule for less than this share of its rows.
const MAX_UNIQUE_COVERAGE_SHARE: f64 = 0.1;
/// The most unsuccessful attempts to remove an overlapped rule. Each costs a full descent.
const MAX_FAILED_REMOVALS: usize = 2;
/// Overlapped rules are not sought among more rules than this, if the labels also dominate the code length.
const MAX_OVERLAP_RULE_COUNT: usize = 8;
/// A definition with fewer rules is never taken for an approximation.
const MIN_APPROXIMATION_RULE_COUNT: usize = 24;
/// The labels dominate if the description length is at least this multiple of the model's bits.
const LABEL_DOMINANCE_RATIO: f64 = 4.0;
/// The cap on the extra bits charged for a threshold finer than the `MAX_THRESHOLD_COUNT` that are encoded.
const MAX_PRECISION_BITS: f64 = 4.0;
/// A smaller difference between the gains of two thresholds is rounding error.
const MIN_THRESHOLD_GAIN: f64 = 1e-7;

/// Refines `start`, minimising the model bits plus `error_weight` times the label bits.
pub(super) fn refine_definition(
    problem: &LearningProblem,
    start: ScoredDefinition,
    error_weight: f64,
) -> Result<ScoredDefinition> {
    let descent = CoordinateDescent { problem, error_weight };
    let mut best = descent.refine_all_rules(start)?;
    // A rule may only compensate for another's coarse threshold, which has no gain from moving while it stays.
    let mut failure_count = 0;
    while failure_count < MAX_FAILED_REMOVALS
        && let Some(&rule_index) = find_removable_rules(problem, &best)?.get(failure_count)
    {
        let mut definition = best.definition.clone();
        definition.rules.remove(rule_index);
        let reduced = descent.refine_all_rules(problem.score_definition(definition)?)?;
        if descent.compute_score(&reduced) < descent.compute_score(&best) {
            best = reduced;
        } else {
            failure_count += 1;
        }
    }
    Ok(best)
}

/// Whether `candidate` approximates a boundary that no short definition expresses, such as a diagonal.
/// It then has errors and many rules, of which most only add a small step to the others.
pub(super) fn is_approximation(problem: &LearningProblem, candidate: &ScoredDefinition) -> Result<bool> {
    let rules = &candidate.definition.rules;
    Ok(candidate.error_count() > 0
        && rules.len() >= MIN_APPROXIMATION_RULE_COUNT
        && 2 * find_overlapped_rules(problem, rules)?.len() > rules.len())
}

/// The overlapped rules of `candidate`, unless removing them cannot save enough to be worth a descent each.
fn find_removable_rules(problem: &LearningProblem, candidate: &ScoredDefinition) -> Result<Vec<usize>> {
    let rules = &candidate.definition.rules;
    if rules.len() > MAX_OVERLAP_RULE_COUNT
        && candidate.total_bits >= LABEL_DOMINANCE_RATIO * candidate.model_bits
    {
        return Ok(Vec::new());
    }
    find_overlapped_rules(problem, rules)
}

/// The indices of the overlapped `rules`, in ascending order of unique coverage.
fn find_overlapped_rules(problem: &LearningProblem, rules: &[Rule]) -> Result<Vec<usize>> {
    let overlap = problem.coverage.count_coverage(rules)?.find_overlap();
    let mut overlapped = Vec::new();
    for (rule_index, rule) in rules.iter().enumerate() {
        let rows = problem.coverage.evaluate_rule(rule)?;
        let unique_share = 1.0
            - problem.examples.sum_weights(&(&rows & &overlap))
                / problem.examples.sum_weights(&rows).max(f64::MIN_POSITIVE);
        if unique_share < MAX_UNIQUE_COVERAGE_SHARE {
            overlapped.push((unique_share, rule_index));
        }
    }
    overlapped.sort_by(|a, b| a.0.total_cmp(&b.0));
    Ok(overlapped.into_iter().map(|(_, rule_index)| rule_index).collect())
}

struct CoordinateDescent<'a> {
    problem: &'a LearningProblem<'a>,
    error_weight: f64,
}

impl CoordinateDescent<'_> {
    fn compute_score(&self, candidate: &ScoredDefinition) -> f64 {
        candidate.model_bits + self.error_weight * candidate.search_label_bits
    }

    fn refine_all_rules(&self, mut best: ScoredDefinition) -> Result<ScoredDefinition> {
        let coverage = &self.problem.coverage;
        for _ in 0..MAX_PASSES {
            let initial_score = self.compute_score(&best);
            let mut counts = coverage.count_coverage(&best.definition.rules)?;
            for rule_index in (0..best.definition.rules.len()).rev() {
                if self.problem.budget.spend(0).is_err() {
                    return Ok(best);
                }
                let rule_count = best.definition.rules.len();
                counts.remove_rule(coverage.evaluate_rule(&best.definition.rules[rule_index])?);
                best = self.refine_rule(best, rule_index, &counts.find_covered_rows())?;
                if best.definition.rules.len() == rule_count {
                    counts.add_rule(coverage.evaluate_rule(&best.definition.rules[rule_index])?);
                }
            }
            if self.compute_score(&best) > (1.0 - MIN_PASS_GAIN_SHARE) * initial_score {
                break;
            }
        }
        Ok(best)
    }

    /// Prunes or optimises each condition of the rule at `rule_index`, then prunes the rule if that scores no worse.
    fn refine_rule(
        &self,
        mut best: ScoredDefinition,
        rule_index: usize,
        covered_by_others: &BitSet,
    ) -> Result<ScoredDefinition> {
        let problem = self.problem;
        for condition_index in (0..best.definition.rules[rule_index].conditions.len()).rev() {
            let rule = &best.definition.rules[rule_index];
            let decided_rows =
                problem.coverage.find_decided_rows(rule, condition_index, covered_by_others)?;
            let mut pruned = best.definition.clone();
            pruned.rules[rule_index].conditions.remove(condition_index);
            let pruned = problem.score_with_coverage(pruned, &(&decided_rows | covered_by_others))?;
            if rule.conditions.len() > 1 && self.compute_score(&pruned) <= self.compute_score(&best) {
                best = pruned;
            } else if let Some((condition, precision_bits)) =
                self.optimize_threshold(&rule.conditions[condition_index], &decided_rows)?
            {
                let covered_rows =
                    &(&decided_rows & &*problem.coverage.evaluate_condition(&condition)?) | covered_by_others;
                let mut moved = best.definition.clone();
                moved.rules[rule_index].conditions[condition_index] = condition;
                let moved = problem.score_with_coverage(moved, &covered_rows)?;
                if self.compute_score(&moved) + precision_bits < self.compute_score(&best) {
                    best = moved;
                }
            }
        }
        let mut pruned = best.definition.clone();
        pruned.rules.remove(rule_index);
        let pruned = problem.score_with_coverage(pruned, covered_by_others)?;
        Ok(if self.compute_score(&pruned) <= self.compute_score(&best) { pruned } else { best })
    }

    /// The threshold with the minimum loss on `decided_rows`, and the extra bits for its precision.
    /// Returns `None` if `condition` is not a threshold or is already that one.
    fn optimize_threshold(
        &self,
        condition: &Condition,
        decided_rows: &BitSet,
    ) -> Result<Option<(Condition, f64)>> {
        let examples = self.problem.examples;
        let column = &examples.table().columns()[examples.schema().find_column(&condition.column)?];
        let costs = self.problem.code.objective.error_costs();
        let gain_by_class = [-costs.negatives(), costs.positives()];
        let get_gain = |row: usize| {
            examples.get_weight(row) * gain_by_class[usize::from(examples.labels().contains(row))]
        };
        let precision_bits = (column.distinct_count() as f64 / MAX_THRESHOLD_COUNT as f64)
            .log2()
            .clamp(0.0, MAX_PRECISION_BITS);
        Ok(find_best_threshold(condition, column, decided_rows, get_gain)
            .map(|moved| (moved, precision_bits)))
    }
}

/// The threshold on `column`, in the direction of `condition`, that covers the highest total gain among `rows`.
/// Returns `None` if `condition` is not a threshold or is already that one.
pub(super) fn find_best_threshold(
    condition: &Condition,
    column: &Column,
    rows: &BitSet,
    get_gain: impl Fn(usize) -> f64,
) -> Option<Condition> {
    let is_upper_bound = condition.test.is_upper_bound();
    if !(is_upper_bound || condition.test.is_lower_bound()) || column.distinct_count() < 3 {
        return None;
    }
    let mut gain_by_code = vec![0.0; column.distinct_count() + 1];
    with_codes!(&column.codes, |codes| rows
        .iter()
        .for_each(|row| gain_by_code[codes[row] as usize] += get_gain(row)));
    let sign = if is_upper_bound { 1.0 } else { -1.0 };
    let (mut gain, mut best_gain, mut last_code_below) = (0.0, f64::NEG_INFINITY, 1);
    for code in MISSING_CODE + 1..column.distinct_count() as u32 {
        gain += sign * gain_by_code[code as usize];
        if gain > best_gain + MIN_THRESHOLD_GAIN {
            (best_gain, last_code_below) = (gain, code);
        }
    }
    let predicate = if is_upper_bound {
        Predicate::AtMost(column.value(last_code_below))
    } else {
        Predicate::AtLeast(column.value(last_code_below + 1))
    };
    (predicate != condition.test).then(|| condition.with_predicate(predicate))
}
