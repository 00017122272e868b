//! Scorecards: additive rule ensembles for a two-class or numeric label.
//!
//! Stepwise selection chooses the rules on a sample, by minimum description length. Their weights are a
//! penalised logistic or linear regression on all rows.

mod bins;
mod candidates;
mod discovery;
mod glm;
mod model;
mod patterns;
mod presentation;
mod result;
mod score_test;
mod search;

pub use model::{Link, Scorecard, Term};
pub use patterns::PatternCounts;
pub use result::{CalibrationBin, ScorecardCheck, ScorecardResult, ScorecardValidation};

use crate::bits::BitSet;
use crate::logic::{LabelKind, Language, Rule};
use crate::search::Budget;
use crate::search::sampling::{Folds, draw_strata};
use crate::table::Examples;
use crate::{Error, Result};

/// The search samples at most this many cells, within `SAMPLE_ROW_LIMITS`.
const MAX_SAMPLE_CELLS: usize = 1 << 20;
const SAMPLE_ROW_LIMITS: (usize, usize) = (4096, 40_000);

/// The options of [`scorecard`]. None needs tuning.
#[derive(Debug, Clone, Default)]
pub struct ScorecardOptions {
    /// The rules that may be considered. By default, all.
    pub language: Language,
    /// The maximum number of conditions in the whole model, instead of the automatic choice.
    pub size: Option<usize>,
    /// The minimum weighted number of rows that a rule covers.
    pub min_rows: usize,
    /// Whether to cross-validate the search.
    pub validate: bool,
}

/// Learns rules that each add a weight to the log odds of a two-class label, or to a numeric label.
///
/// ```
/// use ruleout::scorecard::scorecard;
/// use ruleout::table::Examples;
///
/// let rows = (0..200).map(|row| {
///     let (rooms, has_garden) = (row % 20, row % 3 == 0);
///     format!("{rooms},{has_garden},{}.5\n", 100 + 40 * u32::from(rooms >= 5) + 25 * u32::from(has_garden) + row % 7)
/// });
/// let examples = Examples::from_csv(&format!("rooms,garden,price\n{}", String::from_iter(rows)))?;
/// let result = scorecard(&examples, &Default::default(), &Default::default())?;
///
/// let terms = &result.scorecard.terms;
/// assert_eq!((terms[0].formula.as_str(), terms[0].weight.round()), ("rooms < 5", -40.0));
/// assert_eq!((terms.len(), terms[1].weight.round()), (2, 25.0));
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn scorecard(
    examples: &Examples,
    options: &ScorecardOptions,
    budget: &Budget,
) -> Result<ScorecardResult> {
    if examples.row_count() == 0 {
        return Err(Error::input("there is no labelled row to learn from"));
    }
    // A label with a few distinct numbers is read as classes, and is a quantity here.
    let is_quantity = examples.label_kind() != LabelKind::Binary && examples.numeric_labels().is_some();
    let examples = &if is_quantity {
        examples.to_numeric_label()
    } else {
        examples.require_two_classes()?;
        examples.clone()
    };
    let mut result = train_scorecard(examples, options, budget)?;
    if options.validate {
        result.validation = cross_validate(examples, options, budget)?;
        result.stopped = result.stopped.or(budget.spend(0).err().filter(|_| result.validation.is_none()));
    }
    Ok(result)
}

fn train_scorecard(
    examples: &Examples,
    options: &ScorecardOptions,
    budget: &Budget,
) -> Result<ScorecardResult> {
    let sample = draw_sample(examples);
    let sample = sample.as_ref().unwrap_or(examples);
    let sum_weights = |examples: &Examples| examples.sum_weights(&BitSet::full(examples.row_count()));
    let sampled_share = sum_weights(sample) / sum_weights(examples);
    let (rules, stopped) = discovery::select_rules(sample, sampled_share, options, budget)?;
    let extended = examples.with_derived_columns(model::list_expressions(&rules))?;
    let schema = examples.build_model_schema([&rules.iter().cloned().collect()]);
    let mut terms = Vec::new();
    for conditions in rules {
        // A sample can overstate the rows that a rule covers.
        if examples.sum_weights(&extended.table().evaluate_rule(&conditions)?) >= options.min_rows as f64 {
            terms.push(build_unfitted_term(conditions));
        }
    }
    let (link, summary) = (Link::from_examples(examples), examples.summary());
    let intercept = if link == Link::Identity { patterns::get_label_value(examples, 0) } else { 0.0 };
    let unfitted = ScorecardResult {
        summary: summary.clone(),
        size: 0,
        mean: 0.0,
        supported: !terms.is_empty(),
        scorecard: Scorecard { link, intercept, terms },
        separable: false,
        metrics: Default::default(),
        calibration: Vec::new(),
        validation: None,
        stopped,
        schema,
    };
    // Fitting the sample first leaves few iterations for the whole table.
    let mut result = unfitted;
    for rows in if sampled_share != 1.0 { vec![sample, &extended] } else { vec![&*extended] } {
        let counts = result.scorecard.count_patterns(rows)?;
        result = result.refit(&counts, summary.clone());
    }
    presentation::sort_terms(&mut result.scorecard.terms, examples);
    Ok(result)
}

fn build_unfitted_term(conditions: Rule) -> Term {
    Term {
        formula: conditions.to_string(),
        conditions,
        weight: 0.0,
        standard_error: 0.0,
        rows: 0.0,
        mean: 0.0,
    }
}

/// A case-control sample of a large table. Logistic weights are unbiased on it; only the intercept shifts.
fn draw_sample(examples: &Examples) -> Option<Examples> {
    let column_count = examples.schema().columns.len().max(1);
    let max_row_count = (MAX_SAMPLE_CELLS / column_count).clamp(SAMPLE_ROW_LIMITS.0, SAMPLE_ROW_LIMITS.1);
    (examples.row_count() > max_row_count).then(|| {
        let classes = [!examples.labels().clone(), examples.labels().clone()];
        let strata = draw_strata(examples, &classes, max_row_count, &mut fastrand::Rng::with_seed(0));
        // Rows are drawn in proportion to their weights, so each draw counts once.
        examples
            .select(&Vec::from_iter(strata.into_iter().flat_map(|stratum| stratum.rows)))
            .with_weights(None)
    })
}

/// Returns `None` if there is only one row or `budget` runs out.
fn cross_validate(
    examples: &Examples,
    options: &ScorecardOptions,
    budget: &Budget,
) -> Result<Option<ScorecardValidation>> {
    let (folds, mut groups) = (Folds::new(examples), Vec::new());
    if folds.count() < 2 {
        return Ok(None);
    }
    for fold in 0..folds.count() {
        let (training_examples, test_examples) = folds.split_examples(fold);
        let ScorecardResult { scorecard, stopped, .. } =
            train_scorecard(&training_examples, options, budget)?;
        if stopped.is_some() {
            return Ok(None);
        }
        groups.extend(scorecard.score_patterns(&scorecard.count_patterns(&test_examples)?));
    }
    let metrics = result::compute_metrics(Link::from_examples(examples), &groups);
    Ok(Some(ScorecardValidation { folds: folds.count(), metrics }))
}
