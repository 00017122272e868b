//! The rounds of `learn`: screen expressions against the labels, train, and train again only if other expressions
//! explain much of what the model gets wrong.

use super::LearnOptions;
use super::expressions::{Residuals, add_named_kinds, screen_expressions};
use super::objective::compute_entropy_bits;
use super::problem::LearningProblem;
use super::training::{TrainedModel, train_model};
use crate::Result;
use crate::bits::BitSet;
use crate::logic::{Condition, Expression, ExpressionKind, OperatorSet};
use crate::rule_list::{ListRule, RuleList};
use crate::search::Budget;
use crate::search::label_stats::LabelStats;
use crate::table::Examples;

const MAX_TRAINING_ROUNDS: usize = 3;
/// With several classes, the most frequent ones that are each screened against the rest.
const MAX_SCREENED_CLASSES: usize = 8;
/// The most rules, those with the most errors, whose rows are screened after a round.
const MAX_SCREENED_RULES: usize = 2;
/// Fewer errors than this cost fewer bits than an expression that would fix them.
const MIN_SCREENED_ERRORS: f64 = 4.0;
/// A round costs as much as the first, so it needs an expression that explains this share of a rule's rows.
const MIN_EXPLAINED_SHARE: f64 = 0.3;

/// Trains a model on `examples` and the expressions that are found in them, and returns `finish` of it.
pub(super) fn train_with_expressions<T>(
    examples: &Examples,
    options: &LearnOptions,
    budget: &Budget,
    finish: impl FnOnce(&LearningProblem, TrainedModel) -> Result<T>,
) -> Result<T> {
    let kinds = options.language.kinds.unwrap_or(OperatorSet::ALL);
    if options.exact || !kinds.has_expressions() || examples.require_classes().is_err() {
        let examples = add_named_kinds(examples, options.language.kinds.filter(|_| options.exact), budget)?;
        let problem = LearningProblem::new(&examples, options, budget)?;
        let mut model = train_model(&problem)?;
        // The exact search counts a condition on a count or on a set of calendar values differently from its size.
        let mut inline_kinds =
            examples.schema().columns.iter().filter_map(|column| column.get_inline_expression()?.get_kind());
        if inline_kinds.any(|kind| kind == ExpressionKind::Calendar)
            || options.language.kinds.is_some_and(|kinds| kinds.count)
        {
            model.proof.lower_bound = model.proof.lower_bound.min(1);
        }
        return finish(&problem, model);
    }
    let (mut expressions, mut has_perfect_fit) = (Vec::new(), false);
    let all_rows = BitSet::full(examples.row_count());
    let classes =
        if examples.class_count() == 2 { vec![1] } else { rank_classes(&examples.count_classes(&all_rows)) };
    for class in classes.into_iter().take(MAX_SCREENED_CLASSES) {
        let screening =
            screen_expressions(examples, &Residuals::from_class(examples, &all_rows, class), kinds, budget)?;
        has_perfect_fit |= screening.has_perfect_fit;
        add_new(&mut expressions, screening.candidates.into_iter().map(|candidate| candidate.expression));
    }
    let finish = |problem: &LearningProblem, mut model: TrainedModel| {
        // Screening is no enumeration, so a bound holds only for plain conditions. If an expression is in use, or one
        // alone fits, that says little, and only the bound that no constant does as well is kept.
        model.proof.excludes_expressions = true;
        if has_perfect_fit
            || problem.examples.schema().columns.iter().any(|column| column.get_inline_expression().is_some())
        {
            model.proof.lower_bound = model.proof.lower_bound.min(1);
        }
        finish(problem, model)
    };
    expressions.retain(|expression| options.size.is_none_or(|limit| expression.size() <= limit));
    for round in 1.. {
        let extended = examples.with_derived_columns(expressions.clone())?;
        let problem = LearningProblem::new(&extended, options, budget)?;
        let model = train_model(&problem)?;
        // The searches take a count for one condition. So it can break a size limit, or stand in for shorter rules.
        let is_too_large = exceeds_size_limits(&model.rule_list, options);
        if has_doubtful_counts(&model.rule_list, is_too_large || options.size.is_some()) {
            expressions.retain(|expression| expression.get_kind() != Some(ExpressionKind::Count));
            let other_examples = examples.with_derived_columns(expressions)?;
            let other_problem = LearningProblem::new(&other_examples, options, budget)?;
            let other_model = train_model(&other_problem)?;
            let [bits, other_bits] =
                [&model, &other_model].map(|model| estimate_bits(&model.rule_list, examples, options));
            return if is_too_large || other_bits <= bits {
                finish(&other_problem, other_model)
            } else {
                finish(&problem, model)
            };
        }
        if round == MAX_TRAINING_ROUNDS
            || !add_new(
                &mut expressions,
                screen_errors(examples, &extended, &model.rule_list, kinds, budget)?,
            )
            || budget.spend(0).is_err()
        {
            return finish(&problem, model);
        }
    }
    unreachable!("the last round returns")
}

/// Whether `list` has a count and `is_limited` in size, or has as many conditions beside one count as in it.
fn has_doubtful_counts(list: &RuleList, is_limited: bool) -> bool {
    let conditions = list.list_conditions();
    let counts = conditions
        .conditions()
        .filter(|condition| matches!(condition.expression.as_deref(), Some(Expression::Count(_))));
    counts.map(Condition::size).max().is_some_and(|size| is_limited || 2 * size <= list.size())
}

/// The description length of `list` and its errors, if every condition, in a count or not, costs the same.
/// Within a requested size, conditions are free.
fn estimate_bits(list: &RuleList, examples: &Examples, options: &LearnOptions) -> f64 {
    let row_count: f64 = list.rules.iter().map(ListRule::count_rows).sum();
    let correct_count: f64 = list.rules.iter().map(|rule| rule.counts[rule.prediction]).sum();
    let condition_bits =
        if options.size.is_some() { 0.0 } else { 2.0 + (examples.schema().columns.len() as f64).log2() };
    list.size() as f64 * condition_bits
        + compute_entropy_bits(LabelStats::new(correct_count, row_count - correct_count))
}

/// Appends those of `found` that are not in `expressions`, and returns whether there were any.
fn add_new(expressions: &mut Vec<Expression>, found: impl IntoIterator<Item = Expression>) -> bool {
    let previous_count = expressions.len();
    for expression in found {
        if !expressions.contains(&expression) {
            expressions.push(expression);
        }
    }
    expressions.len() > previous_count
}

/// The class indices in descending order of `counts`.
fn rank_classes(counts: &[f64]) -> Vec<usize> {
    let mut classes = Vec::from_iter(0..counts.len());
    classes.sort_by(|&a, &b| counts[b].total_cmp(&counts[a]));
    classes
}

fn exceeds_size_limits(list: &RuleList, options: &LearnOptions) -> bool {
    options.size.is_some_and(|limit| list.size() > limit)
        || options
            .language
            .max_conditions
            .is_some_and(|limit| list.rules.iter().any(|rule| rule.conditions.size() > limit))
}

/// The expressions that explain the errors in the rows of single rules. `extended` has the columns of `list`.
fn screen_errors(
    examples: &Examples,
    extended: &Examples,
    list: &RuleList,
    kinds: OperatorSet,
    budget: &Budget,
) -> Result<Vec<Expression>> {
    let count_errors = |index: usize| list.rules[index].counts[rank_classes(&list.rules[index].counts)[1]];
    let mut indices = Vec::from_iter(
        (0..list.rules.len()).filter(|&index| list.size() > 0 && count_errors(index) >= MIN_SCREENED_ERRORS),
    );
    indices.sort_by(|&a, &b| count_errors(b).total_cmp(&count_errors(a)));
    indices.truncate(MAX_SCREENED_RULES);
    let mut found = Vec::new();
    for (index, rows) in list.partition_rows(extended.table()).enumerate().take_while(|_| !indices.is_empty())
    {
        if indices.contains(&index) {
            let class = if list.is_binary() { 1 } else { rank_classes(&list.rules[index].counts)[1] };
            let screening =
                screen_expressions(examples, &Residuals::from_class(examples, &rows?, class), kinds, budget)?;
            let strong = screening
                .candidates
                .into_iter()
                .filter(|candidate| candidate.explained_share >= MIN_EXPLAINED_SHARE);
            found.extend(strong.map(|candidate| candidate.expression));
        }
    }
    Ok(found)
}
