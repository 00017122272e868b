//! Rule list learning: local search on a sample under the Krichevsky-Trofimov code, then refinement on all rows.

mod bins;
mod code;
mod evaluator;
mod scanner;
mod search;
mod sequential_covering;

use std::borrow::Cow;

use self::bins::BinnedTable;
use self::code::{DECISION_ERROR_BITS, RateCode};
use self::evaluator::{ListEvaluator, ScoredList, decode_rule};
use self::scanner::ConditionScanner;
use self::search::{ListLimits, ListSearch};
use super::canonicalize::canonicalize_rule;
use super::problem::LearningProblem;
use super::round_threshold;
use crate::Result;
use crate::bits::BitSet;
use crate::logic::{Definition, Rule};
use crate::rule_list::RuleList;
use crate::search::StopReason;
use crate::search::sampling::draw_strata;
use crate::table::Examples;

/// The most rows in the sample. The histogram's 16-bit counts must hold them.
const MAX_SAMPLE_ROWS: usize = 32_768;
/// A wide table gets fewer rows, down to `MIN_SAMPLE_ROWS`, to stay near this many cells.
const TARGET_SAMPLE_CELLS: usize = 1 << 21;
const MIN_SAMPLE_ROWS: usize = 4096;

/// The initial solution of a search.
#[derive(Clone, Copy)]
pub(super) enum ListStart<'a> {
    /// No rules with two classes. With more, a definition for each class in turn.
    Default,
    /// These rules, which may change.
    Revise(&'a Definition),
    /// These rules, after which segments are added. They change only if they violate `min_rows` or `miss_cost`.
    Extend(&'a Definition),
}

/// The rule list with the shortest description that the search finds, and why it ended early if it did.
pub(super) fn learn_rule_list(
    problem: &LearningProblem,
    start: ListStart,
) -> Result<(RuleList, Option<StopReason>)> {
    let LearningProblem { examples, options, budget, .. } = *problem;
    let mut limits = ListLimits {
        frozen_count: 0,
        max_rules: options.language.max_rules.unwrap_or(usize::MAX),
        max_conditions: options.language.max_conditions.unwrap_or(usize::MAX),
        max_size: options.size.unwrap_or(usize::MAX),
    };
    let (sample, row_weights) = draw_sample(examples);
    let evaluator = create_evaluator(problem, &sample, row_weights);
    let start_rules =
        match start {
            ListStart::Default if examples.class_count() == 2 => Vec::new(),
            ListStart::Default => sequential_covering::cover_classes(problem, &sample)?,
            ListStart::Revise(definition) => definition.rules.clone(),
            ListStart::Extend(definition) => {
                let list = RuleList::from_definition(definition, examples)?;
                let is_allowed = |counts: &[f64]| counts.iter().sum::<f64>() >= options.min_rows as f64;
                let is_positive =
                    |counts: &[f64]| options.miss_cost >= 1.0 || options.miss_cost * counts[1] > counts[0];
                if list.rules.iter().all(|rule| {
                    is_allowed(&rule.counts) && (rule.prediction == 0 || is_positive(&rule.counts))
                }) {
                    limits.frozen_count = definition.rules.len();
                }
                definition.rules.clone()
            }
        };
    let mut list = evaluator.score_valid_list(evaluator.encode_rules(&start_rules)?, limits.frozen_count);
    let is_too_long = list.rules.len() > limits.max_rules || list.size() > limits.max_size;
    if is_too_long {
        list = evaluator.score_list(Vec::new());
    }
    let trusts_labels =
        examples.class_count() > 2 && problem.has_too_few_rows_to_detect_noise() && !is_too_long;
    let mut stop_reason = None;
    if !trusts_labels {
        let binned = BinnedTable::new(sample.table(), &problem.code, problem.operators());
        let mut search =
            ListSearch::new(&evaluator, Some(ConditionScanner::new(&evaluator, binned)), limits, budget);
        // A definition of the frequent class needs a rule for each condition of a segment of the rare one.
        let tries_empty_start = matches!(start, ListStart::Revise(_)) && evaluator.rarest_class == 0;
        list = search.improve_list(list)?;
        if tries_empty_start {
            let other = search.improve_list(evaluator.score_list(Vec::new()))?;
            list = if other.bits < list.bits { other } else { list };
        }
        stop_reason = search.stop_reason;
    }

    let mut rules = decode_rules(&list);
    let mut evaluator = create_evaluator(problem, examples, vec![1.0; examples.class_count()]);
    // On all rows: first the rates, if the sample had fewer, then the boundary between yes and no.
    let passes = [
        (!has_all_rows(&sample, examples)).then_some(evaluator.code.error_bits),
        (examples.class_count() == 2).then_some(DECISION_ERROR_BITS),
    ];
    for error_bits in passes.into_iter().flatten() {
        if rules.len() > limits.frozen_count {
            evaluator.code.error_bits = error_bits;
            evaluator.allows_redundancy &= error_bits != DECISION_ERROR_BITS;
            let list = evaluator.score_valid_list(evaluator.encode_rules(&rules)?, limits.frozen_count);
            let mut search = ListSearch::new(&evaluator, None, limits, budget);
            rules = decode_rules(&search.adjust_list(list)?);
            stop_reason = stop_reason.or(search.stop_reason);
        }
    }
    Ok((build_rule_list(problem, rules, limits.frozen_count)?, stop_reason))
}

/// Whether `sample` has each row of `examples` as often as its weight.
fn has_all_rows(sample: &Examples, examples: &Examples) -> bool {
    examples.sum_weights(&BitSet::full(examples.row_count())) == sample.row_count() as f64
}

fn decode_rules(list: &ScoredList) -> Vec<Rule> {
    list.rules.iter().map(|rule| decode_rule(rule)).collect()
}

/// An unweighted sample that is stratified by class, and the weight that one of its rows of each class represents.
///
/// Keeping all of a rare class changes the rates but not their odds ratios, which decide where they differ.
fn draw_sample(examples: &Examples) -> (Cow<'_, Examples>, Vec<f64>) {
    let max_rows = (TARGET_SAMPLE_CELLS / examples.table().columns().len().max(1))
        .clamp(MIN_SAMPLE_ROWS, MAX_SAMPLE_ROWS);
    if examples.row_count() <= max_rows && examples.weights().is_none() {
        return (Cow::Borrowed(examples), vec![1.0; examples.class_count()]);
    }
    let groups = Vec::from_iter((0..examples.class_count()).map(|class| examples.find_class_rows(class)));
    let strata = draw_strata(examples, &groups, max_rows, &mut fastrand::Rng::with_seed(0));
    let mut rows = Vec::from_iter(strata.iter().flat_map(|stratum| stratum.rows.iter().copied()));
    rows.sort_unstable();
    (
        Cow::Owned(examples.select(&rows).with_weights(None)),
        strata.iter().map(|stratum| stratum.row_weight).collect(),
    )
}

/// The relative cost of misclassifying a row of each class.
fn list_error_costs(problem: &LearningProblem) -> Vec<f64> {
    let mut costs = vec![1.0; problem.examples.class_count()];
    costs[1] = problem.options.miss_cost;
    costs
}

fn create_evaluator<'a>(
    problem: &'a LearningProblem,
    examples: &'a Examples,
    row_weights: Vec<f64>,
) -> ListEvaluator<'a> {
    let costs =
        list_error_costs(problem).iter().zip(&row_weights).map(|(cost, weight)| cost * weight).collect();
    let totals = problem.examples.count_classes(&BitSet::full(problem.examples.row_count()));
    ListEvaluator {
        // A tie goes to the last class, which of two is yes.
        rarest_class: (0..totals.len()).rev().min_by(|&a, &b| totals[a].total_cmp(&totals[b])).unwrap_or(0),
        table: examples.table(),
        class_by_row: (0..examples.row_count()).map(|row| examples.get_class(row) as u32).collect(),
        weights: examples.weights(),
        condition_bits: &problem.code.condition_bits,
        code: RateCode::new(costs, row_weights.iter().copied().fold(1.0, f64::min)),
        // A miss cost can put most rates on the side of yes, where the search must still tell them apart.
        allows_redundancy: problem.options.miss_cost != 1.0,
        expansion_factors: row_weights,
        min_rows: problem.options.min_rows as f64,
    }
}

/// The list of `rules` with their counts and predictions. The first `frozen_count` rules predict yes and keep
/// their form. The others become canonical, with thresholds that are as round as their regions allow.
pub(super) fn build_rule_list(
    problem: &LearningProblem,
    mut rules: Vec<Rule>,
    frozen_count: usize,
) -> Result<RuleList> {
    let (examples, coverage) = (problem.examples, &problem.coverage);
    let mut earlier_rows = coverage.evaluate_rules(&rules[..frozen_count])?;
    for rule in &mut rules[frozen_count..] {
        *rule = canonicalize_rule(problem, rule)?;
        for index in 0..rule.conditions.len() {
            let decided_rows = coverage.find_decided_rows(rule, index, &earlier_rows)?;
            rule.conditions[index].test =
                round_threshold(&rule.conditions[index], &decided_rows, examples.table())?;
        }
        earlier_rows |= &coverage.evaluate_rule(rule)?;
    }
    let mut list = RuleList::new(rules.into_iter().map(|rule| (rule, 1)), 0, examples)?;
    let code = RateCode::new(list_error_costs(problem), 1.0);
    list.rules[frozen_count..].iter_mut().for_each(|rule| rule.prediction = code.predict_class(&rule.counts));
    Ok(list)
}

/// The bits that `list` saves on the labels under the rate code, relative to one distribution for all rows.
pub(super) fn compute_saved_bits(list: &RuleList) -> f64 {
    let code = RateCode::new(vec![1.0; list.classes.len()], 1.0);
    code.compute_rate_bits(&list.count_classes())
        - list.rules.iter().map(|rule| code.compute_rate_bits(&rule.counts)).sum::<f64>()
}
