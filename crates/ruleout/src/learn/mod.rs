//! Rule list learning by minimum description length (MDL), with significance, alternatives and proofs.

mod canonicalize;
mod column_bias;
pub(crate) mod description_length;
mod discovery;
pub mod exact;
pub(crate) mod expressions;
mod list;
mod local;
mod objective;
mod problem;
mod proof;
mod refine;
mod result;
mod rivals;
mod selection;
mod significance;
mod thresholds;
mod training;
mod validation;

pub(crate) use canonicalize::simplify_predicate;
pub use description_length::{ConfusionCounts, compute_description_length};
pub use result::{
    CrossValidation, DecisionCost, FrontierPoint, LearnResult, MisclassifiedRow, Rival, TargetLeakage,
    ThresholdInterval,
};
pub(crate) use thresholds::{find_roundest_number, round_threshold};

use self::problem::LearningProblem;
use self::selection::ModelSelection;
use self::training::{TrainedModel, is_constant};
use crate::Result;
use crate::logic::{Definition, Language};
use crate::rule_list::RuleList;
use crate::search::Budget;
use crate::table::{Examples, Fit};

/// The time limit of an exact search whose budget sets none.
const DEFAULT_EXACT_TIME_LIMIT: std::time::Duration = std::time::Duration::from_secs(60);

/// The options of [`learn`]. None needs tuning.
#[derive(Debug, Clone)]
pub struct LearnOptions {
    /// The language bias: the allowed operators and size limits. By default there is no restriction.
    pub language: Language,
    /// Require zero errors and prove the definition smallest, within 60 s unless the budget has a time limit.
    pub exact: bool,
    /// The cost of a false negative relative to a false positive. A rule predicts yes if its rate is above
    /// `1 / (1 + miss_cost)`. For a sample that keeps every positive example and one negative example in `k`,
    /// divide it by `k`.
    pub miss_cost: f64,
    /// The maximum number of conditions in the whole list. It selects the definition with the fewest errors.
    pub size: Option<usize>,
    /// The minimum number of rows that a rule is the first to cover.
    pub min_rows: usize,
    /// Also measure accuracy by cross-validation.
    pub validate: bool,
}

impl Default for LearnOptions {
    fn default() -> Self {
        Self {
            language: Language::default(),
            exact: false,
            miss_cost: 1.0,
            size: None,
            min_rows: 0,
            validate: false,
        }
    }
}

/// Finds the rule list with the shortest description length: the bits of its rules plus those of the labels.
///
/// ```
/// use ruleout::learn::{LearnOptions, learn};
/// use ruleout::table::Examples;
///
/// let table = "age,plan,eligible\n71,basic,yes\n66,gold,yes\n58,basic,no\n30,gold,no\n58,gold,no\n";
/// let learned = learn(&Examples::from_csv(table)?, &LearnOptions::default(), &Default::default())?;
///
/// assert_eq!(learned.fit.formula, "age >= 60");
/// // Any threshold between these two ages fits, and a fit of five rows is not significant.
/// assert_eq!(learned.thresholds[0].low, Some(58.0.into()));
/// assert_eq!(learned.thresholds[0].high, Some(66.0.into()));
/// assert!(!learned.supported);
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn learn(examples: &Examples, options: &LearnOptions, budget: &Budget) -> Result<LearnResult> {
    let timed_budget = (options.exact && !budget.has_time_limit())
        .then(|| budget.clone().with_time_limit(DEFAULT_EXACT_TIME_LIMIT));
    let budget = timed_budget.as_ref().unwrap_or(budget);
    discovery::train_with_expressions(examples, options, budget, |problem, model| {
        describe_model(problem, model, examples)
    })
}

/// `original_examples` lack the expressions of `problem`, which each fold of cross-validation finds for itself.
fn describe_model(
    problem: &LearningProblem,
    model: TrainedModel,
    original_examples: &Examples,
) -> Result<LearnResult> {
    let LearningProblem { examples, options, budget, .. } = *problem;
    let TrainedModel { rule_list, mut selection, keeps_selected, proof, thresholds, stop_reason } = model;
    let definition = rule_list.to_definition();

    let (mut rivals, mut frontier) = (Vec::new(), Vec::new());
    if let Some(selection) = &mut selection {
        if keeps_selected && !selection.is_approximation && !is_constant(&definition) {
            rivals = rivals::find_rivals(problem, selection, &definition)?;
        }
        // The other candidates minimise errors, which says nothing about rates or costs.
        let is_rate_model =
            options.miss_cost != 1.0 && !keeps_selected || rule_list.size() > 0 && is_constant(&definition);
        selection.replace_selected(definition.clone(), !is_rate_model)?;
        frontier = describe_frontier(problem, selection, &definition)?;
    }
    let validation =
        if options.validate { validation::cross_validate(original_examples, options, budget)? } else { None };
    let is_smallest = selection.is_some() && proof.lower_bound >= definition.size();
    let is_incomplete = !is_smallest || options.validate && validation.is_none();
    let stop_reason = (proof.stop_reason.or(stop_reason))
        .or(selection.as_ref().and_then(|selection| selection.search.stop_reason))
        .or(budget.spend(0).err().filter(|_| is_incomplete));
    let (chance, metrics) =
        (significance::compute_list_p_value(problem, &rule_list)?, rule_list.evaluate(examples)?);
    let is_supported = chance <= significance::SIGNIFICANCE_LEVEL;
    let restating = match &selection {
        Some(selection) => significance::detect_target_leakage(&selection.candidates),
        None => significance::detect_list_leakage(&rule_list, &metrics).filter(|_| is_supported),
    };
    Ok(LearnResult {
        summary: examples.summary().clone(),
        smallest: is_smallest,
        lower_bound: proof.lower_bound,
        proved_without_expressions: proof.excludes_expressions && proof.lower_bound > 1,
        fit: Fit::new(definition, examples)?,
        size: rule_list.size(),
        misclassified: list_misclassified_rows(&rule_list, examples)?,
        rule_list,
        cost: DecisionCost::new(&metrics, options.miss_cost),
        metrics,
        supported: is_supported,
        chance,
        trusted_labels: selection
            .as_ref()
            .map_or(problem.has_too_few_rows_to_detect_noise(), |selection| selection.assumes_noise_free),
        thresholds,
        rivals,
        frontier,
        restating,
        validation,
        no_exact: proof.infeasibility,
        stopped: stop_reason,
    })
}

/// The errors of a list with several classes. With two, [`Fit`] has them.
fn list_misclassified_rows(list: &RuleList, examples: &Examples) -> Result<Vec<MisclassifiedRow>> {
    if list.is_binary() {
        return Ok(Vec::new());
    }
    let first_rules =
        list.find_first_rules(examples.table())?.into_iter().map(|rule| rule as usize).enumerate();
    let errors = first_rules.filter(|&(row, rule)| list.rules[rule].prediction != examples.get_class(row));
    let describe_error = |(row, rule)| MisclassifiedRow {
        row: examples.row_number(row),
        name: examples.row_name(row),
        label: list.classes[examples.get_class(row)].clone(),
        rule,
    };
    Ok(errors.map(describe_error).collect())
}

/// The Pareto frontier as it is reported. `answer` is the reported form of the selected definition.
fn describe_frontier(
    problem: &LearningProblem,
    selection: &ModelSelection,
    answer: &Definition,
) -> Result<Vec<FrontierPoint>> {
    let mut points = Vec::new();
    for candidate in selection.compute_frontier() {
        let definition = if candidate.definition == selection.selected.definition {
            answer.clone()
        } else {
            canonicalize::canonicalize_definition(problem, &candidate.definition)?
        };
        points.push(FrontierPoint {
            formula: definition.to_string(),
            size: candidate.size(),
            errors: candidate.error_count(),
            definition,
        });
    }
    Ok(points)
}
