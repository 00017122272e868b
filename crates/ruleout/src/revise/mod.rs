//! Current-best-hypothesis search, and minimum-edit repair of a given definition.

mod conditions;
mod current_best;
mod hypothesis;
mod refinement;
mod repair;
mod trace;

use serde::Serialize;

pub use repair::{Edit, EditOperation, RepairResult, repair};
pub use trace::{AlternativeHypothesis, RowStatus, SearchAction, TraceStep};

use crate::learn::exact::{self, InfeasibilityReason};
use crate::logic::{Definition, Language, OperatorSet, Rule};
use crate::search::{Budget, StopReason};
use crate::table::{Examples, Fit, Summary};
use crate::{Error, Flag, Result, message};
use current_best::{CurrentBestSearch, SearchFailure};

/// The work limit of a search, in cells read, beyond a few passes over the table.
const MAX_WORK: u64 = 1 << 29;
/// The work limit when backtracking can be exponential, after which the exact search takes over.
const MAX_BACKTRACKING_WORK: u64 = 1 << 22;

/// The options of [`revise`].
#[derive(Debug, Clone, Copy, Default)]
pub struct ReviseOptions {
    /// The hypothesis language.
    pub language: Language,
    /// Whether to record every step.
    pub trace: bool,
}

/// How a current-best search ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "outcome", content = "stopped")]
pub enum ReviseOutcome {
    /// The hypothesis is consistent with every row.
    Fits,
    /// Proved: no hypothesis in the language is consistent.
    Impossible,
    /// The search stopped early.
    Stopped(StopReason),
}

/// The last hypothesis of a current-best search.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReviseResult {
    /// The summary of the input table.
    #[serde(flatten)]
    pub summary: Summary,
    /// The hypothesis, evaluated on every row.
    #[serde(flatten)]
    pub fit: Fit,
    /// The first hypothesis.
    pub start: Definition,
    /// Whether the hypothesis is consistent, and if not, why.
    #[serde(flatten)]
    pub outcome: ReviseOutcome,
    /// If `or` had to be allowed, the row number at which the search for a conjunction failed.
    pub conjunctions_fail_at: Option<usize>,
    /// The row numbers of two examples with opposite labels that no condition distinguishes.
    pub conflict: Vec<usize>,
    /// The number of steps taken.
    pub step_count: usize,
    /// The steps, if `trace` was set. A very long trace is truncated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<TraceStep>>,
}

/// Keeps one hypothesis, refines it at each misclassified row, and backtracks from dead ends.
///
/// It returns one positive conjunction if any is consistent, and otherwise allows `or`.
///
/// ```
/// use ruleout::table::Examples;
///
/// let examples = Examples::from_csv("colour,size,q\nred,big,yes\nblue,big,no\nred,small,no\n")?;
/// let revised = ruleout::revise::revise(&examples, &Default::default(), &Default::default())?;
/// assert_eq!(revised.fit.formula, "colour = red and size = big");
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn revise(examples: &Examples, options: &ReviseOptions, budget: &Budget) -> Result<ReviseResult> {
    revise_from_start(examples, &Rule::default().into(), options, budget)
}

/// As [`revise`], but the first hypothesis is `start` and not `true`.
pub fn revise_from_start(
    examples: &Examples,
    start: &Definition,
    options: &ReviseOptions,
    budget: &Budget,
) -> Result<ReviseResult> {
    examples.require_rows()?;
    if !options.language.allows(start) && start.size() > 0 {
        let hint = message![
            "relax ",
            Flag::new("conditions"),
            ", ",
            Flag::new("max-rules"),
            " or ",
            Flag::new("max-conditions")
        ];
        return Err(Error::input(message![
            "the hypothesis in ",
            Flag::new("start"),
            " is outside the limits"
        ])
        .hint(hint));
    }
    let examples = &*examples.with_expressions([start])?;
    // The default operators also include those of `start`.
    let operators = start.conditions().fold(OperatorSet::POSITIVE, OperatorSet::with_condition);
    let language = options.language;
    let single_rule =
        Language { max_rules: Some(language.max_rules.map_or(1, |limit| limit.min(1))), ..language };
    if start.rules.len() > 1 {
        let operators = OperatorSet { missing: true, ..operators };
        return Ok(search_language(examples, start, operators, language, options.trace, budget)?.0);
    }
    let (conjunction, failure_row) =
        search_language(examples, start, operators, single_rule, options.trace, budget)?;
    if conjunction.outcome != ReviseOutcome::Impossible || language == single_rule {
        return Ok(conjunction);
    }
    // Only `is missing` separates a missing value in a positive example from a value in a negative one.
    let operators = OperatorSet { missing: true, ..operators };
    let (result, _) = search_language(examples, start, operators, language, options.trace, budget)?;
    Ok(ReviseResult {
        conjunctions_fail_at: Some(examples.row_number(failure_row.min(examples.row_count() - 1))),
        ..result
    })
}

/// Searches one language. Returns the result, and the index of the row at which the search ended.
fn search_language(
    examples: &Examples,
    start: &Definition,
    default_operators: OperatorSet,
    language: Language,
    trace: bool,
    budget: &Budget,
) -> Result<(ReviseResult, usize)> {
    let operators = language.kinds.unwrap_or(default_operators);
    let language = Language { kinds: Some(operators), ..language };
    // Contradictory rows make a search with unlimited rules fail slowly, so it also gets the low work limit.
    let may_thrash = language
        .max_rules
        .map_or_else(|| !exact::find_contradictions(examples).is_empty(), |limit| limit > 1)
        || language.max_conditions.is_some();
    let max_work =
        if may_thrash { MAX_BACKTRACKING_WORK } else { MAX_WORK } + 64 * examples.row_count() as u64;
    let mut search = CurrentBestSearch::new(examples, start, operators, language, trace, budget, max_work)?;
    let status = search.run();
    let (mut definition, mut conflict) = (search.build_definition(), Vec::new());
    let outcome = match status {
        Ok(()) if language.allows(&definition) => ReviseOutcome::Fits,
        Err(SearchFailure::NoConjunction) => ReviseOutcome::Impossible,
        Err(SearchFailure::Stopped(stop)) if stop != StopReason::WorkLimit || !may_thrash => {
            ReviseOutcome::Stopped(stop)
        }
        // The refinements are incomplete under size limits, so only the exact search can prove
        // infeasibility.
        _ => match exact::find_consistent_definition(examples, &language, &budget.with_work_limit(MAX_WORK))?
        {
            exact::Outcome::Proved(consistent) | exact::Outcome::BestFound { best: Some(consistent), .. } => {
                search.trace.record_restart(examples.row_count() - 1, &consistent);
                definition = consistent;
                ReviseOutcome::Fits
            }
            exact::Outcome::BestFound { stop, .. } => ReviseOutcome::Stopped(stop),
            exact::Outcome::Impossible(reason) => {
                conflict = find_inseparable_pair(reason);
                ReviseOutcome::Impossible
            }
        },
    };
    let result = ReviseResult {
        summary: examples.summary().clone(),
        fit: Fit::new(definition, examples)?,
        start: start.clone(),
        outcome,
        conjunctions_fail_at: None,
        conflict,
        step_count: search.trace.step_count(),
        steps: trace.then_some(search.trace.steps),
    };
    Ok((result, search.row))
}

fn find_inseparable_pair(reason: InfeasibilityReason) -> Vec<usize> {
    let (positive, negative) = match reason {
        InfeasibilityReason::Contradictions { groups } => (groups[0].yes[0], groups[0].no[0]),
        InfeasibilityReason::Inseparable { yes: positive, no: negative } => (positive, negative),
        InfeasibilityReason::RulesTooShort { .. } | InfeasibilityReason::TooFewRules => return Vec::new(),
    };
    vec![positive.min(negative), positive.max(negative)]
}
