//! The stages from a problem to its rule list: select a definition, prove it, then fit rates and segments.

use super::canonicalize::canonicalize_definition;
use super::list::{ListStart, build_rule_list, learn_rule_list};
use super::problem::LearningProblem;
use super::proof::{self, SizeProof};
use super::selection::{ModelSelection, select_model};
use super::significance::{SIGNIFICANCE_LEVEL, compute_list_p_value};
use super::{LearnOptions, ThresholdInterval, thresholds};
use crate::Result;
use crate::logic::Definition;
use crate::rule_list::RuleList;
use crate::search::StopReason;

/// Under a size limit, segments are preferred to a definition that removes less than this share of the errors.
const MIN_USEFUL_ERROR_REDUCTION: f64 = 0.03;

/// The part of the result that cross-validation recomputes for each fold.
pub(super) struct TrainedModel<'a> {
    pub rule_list: RuleList,
    /// With two classes, the search for a definition.
    pub selection: Option<ModelSelection<'a>>,
    /// Whether the definition of `rule_list` is the selected one, so that the search's near ties are its rivals.
    pub keeps_selected: bool,
    pub proof: SizeProof,
    pub thresholds: Vec<ThresholdInterval>,
    pub stop_reason: Option<StopReason>,
}

pub(super) fn train_model<'a>(problem: &'a LearningProblem<'a>) -> Result<TrainedModel<'a>> {
    if problem.examples.class_count() > 2 {
        return fit_rates(problem, ListStart::Default, None);
    }
    let options = problem.options;
    let mut selection = select_model(problem)?;
    if may_have_list(options) && !selection.follows_rule() {
        let selected = selection.selected.definition.clone();
        // A definition that minimises errors is no guide to another decision threshold.
        let is_guide = options.miss_cost == 1.0 && selected.size() > 0;
        let start = if is_guide { ListStart::Revise(&selected) } else { ListStart::Default };
        let mut model = fit_rates(problem, start, Some(selection))?;
        let Some(max_size) = options.size.filter(|_| options.miss_cost == 1.0) else { return Ok(model) };
        selection = model.selection.take().expect("it was passed to fit_rates");
        selection.select_by_loss_within(max_size)?;
        let has_only_segments = model.rule_list.size() > 0 && is_constant(&model.rule_list.to_definition());
        let constant_loss = problem.total.positives().min(problem.total.negatives());
        if has_only_segments && selection.selected.loss > (1.0 - MIN_USEFUL_ERROR_REDUCTION) * constant_loss {
            return Ok(TrainedModel { selection: Some(selection), ..model });
        }
    } else if let Some(max_size) = options.size {
        selection.select_by_loss_within(max_size)?;
    }
    extend_definition(problem, selection)
}

/// Whether `options` allow anything but the selected definition.
fn may_have_list(options: &LearnOptions) -> bool {
    !options.exact && options.language.max_rules != Some(0)
}

pub(super) fn is_constant(definition: &Definition) -> bool {
    definition.is_false() || definition.rules.iter().any(|rule| rule.size() == 0)
}

/// For labels that are a matter of chance, or have several classes: every rule must save bits under the rate code.
fn fit_rates<'a>(
    problem: &'a LearningProblem<'a>,
    start: ListStart,
    selection: Option<ModelSelection<'a>>,
) -> Result<TrainedModel<'a>> {
    let (mut rule_list, stop_reason) = learn_rule_list(problem, start)?;
    if compute_list_p_value(problem, &rule_list)? > SIGNIFICANCE_LEVEL
        && !problem.has_too_few_rows_to_detect_noise()
    {
        rule_list = build_rule_list(problem, Vec::new(), 0)?;
    }
    let definition = rule_list.to_definition();
    let scored = problem.score_definition(definition.clone())?;
    let keeps_selected = selection.as_ref().is_some_and(|ModelSelection { selected, .. }| {
        (scored.covered, scored.size()) == (selected.covered, selected.size())
    });
    let lower_bound = if keeps_selected { proof::bound_size(problem, &scored)? } else { 0 };
    Ok(TrainedModel {
        thresholds: thresholds::measure_thresholds(problem, &definition)?,
        proof: SizeProof { lower_bound, ..SizeProof::default() },
        rule_list,
        selection,
        keeps_selected,
        stop_reason,
    })
}

/// For labels that follow a rule: the selected definition with its proof, then any segments.
fn extend_definition<'a>(
    problem: &'a LearningProblem<'a>,
    mut selection: ModelSelection<'a>,
) -> Result<TrainedModel<'a>> {
    let options = problem.options;
    let mut proof = if options.exact {
        proof::prove_smallest_exact(problem, &mut selection)?
    } else {
        proof::compute_quick_lower_bound(problem, &mut selection)?
    };
    let mut definition = canonicalize_definition(problem, &selection.selected.definition)?;
    let mut thresholds = thresholds::round_thresholds(problem, &mut definition)?;
    let mut rule_list = match definition.size() {
        0 => RuleList::new([], usize::from(!definition.is_false()), problem.examples)?,
        _ => RuleList::from_definition(&definition, problem.examples)?,
    };
    let may_have_segments =
        selection.selected.error_count() > 0 && (!selection.assumes_noise_free || options.miss_cost != 1.0);
    let has_small_rule = rule_list.rules.iter().any(|rule| rule.count_rows() < options.min_rows as f64);
    let mut stop_reason = None;
    if may_have_list(options) && (may_have_segments || has_small_rule) {
        let start = if definition.size() == 0 { ListStart::Default } else { ListStart::Extend(&definition) };
        (rule_list, stop_reason) = learn_rule_list(problem, start)?;
    }
    let keeps_selected = rule_list.to_definition() == definition;
    if !keeps_selected {
        proof = SizeProof::default();
        thresholds = thresholds::measure_thresholds(problem, &rule_list.to_definition())?;
    }
    Ok(TrainedModel { rule_list, selection: Some(selection), keeps_selected, proof, thresholds, stop_reason })
}
