//! Lower bounds on the size of the selected definition, from the exact search.

use super::exact::{InfeasibilityReason, Outcome, compute_size_lower_bound, smallest_exact};
use super::problem::{LearningProblem, ScoredDefinition};
use super::selection::ModelSelection;
use crate::Result;
use crate::logic::{Condition, Definition};
use crate::search::{Budget, StopReason};

/// The work limit of a proof that was not requested: 2 % of the limit of one local search chain.
const QUICK_PROOF_WORK: u64 = 2_000_000;
/// The work limit when labels are assumed noise-free, and of the first attempt at a requested proof.
const SHORT_PROOF_WORK: u64 = 30_000_000;

/// The result of the exact search.
#[derive(Default)]
pub(super) struct SizeProof {
    /// No definition with fewer conditions makes as few errors as the selected one.
    pub lower_bound: usize,
    /// Whether the language has expressions, which `lower_bound` does not cover.
    pub excludes_expressions: bool,
    /// The proved reason that no definition has zero errors.
    pub infeasibility: Option<InfeasibilityReason>,
    /// Why a requested proof ended early.
    pub stop_reason: Option<StopReason>,
}

/// Bounds the size under a small work limit, and selects a smaller error-free definition if it finds one.
pub(super) fn compute_quick_lower_bound(
    problem: &LearningProblem,
    selection: &mut ModelSelection,
) -> Result<SizeProof> {
    let LearningProblem { options, budget, .. } = *problem;
    if selection.selected.error_count() == 0 || selection.assumes_noise_free && options.size.is_none() {
        let work_limit = if selection.assumes_noise_free { SHORT_PROOF_WORK } else { QUICK_PROOF_WORK };
        let proof = run_exact_search(problem, selection, &budget.with_work_limit(work_limit))?;
        if selection.selected.error_count() == 0 {
            return Ok(SizeProof { lower_bound: proof.lower_bound, ..SizeProof::default() });
        }
    }
    Ok(SizeProof { lower_bound: bound_size(problem, &selection.selected)?, ..SizeProof::default() })
}

/// A size below which no definition makes as few errors as `candidate`, proved under a small work limit.
pub(super) fn bound_size(problem: &LearningProblem, candidate: &ScoredDefinition) -> Result<usize> {
    // The exact search counts rows, so it bounds a weighted error count only if that is 0.
    if problem.examples.weights().is_some() && candidate.error_count() > 0 {
        return Ok(0);
    }
    let budget = problem.budget.with_work_limit(QUICK_PROOF_WORK);
    compute_size_lower_bound(problem.examples, &problem.options.language, &candidate.definition, &budget)
}

/// Selects the smallest error-free definition. If none exists, the selection is unchanged.
pub(super) fn prove_smallest_exact(
    problem: &LearningProblem,
    selection: &mut ModelSelection,
) -> Result<SizeProof> {
    let mut proof = run_exact_search(problem, selection, &problem.budget.with_work_limit(SHORT_PROOF_WORK))?;
    if proof.stop_reason == Some(StopReason::WorkLimit) {
        // A good incumbent speeds up a hard proof, and is the answer if the proof times out.
        let previous = selection.selected.clone();
        selection.select_by_loss()?;
        proof = run_exact_search(problem, selection, problem.budget)?;
        if proof.infeasibility.is_some() {
            selection.selected = previous;
        }
    }
    if selection.selected.error_count() > 0 {
        proof.lower_bound = 0;
    }
    Ok(proof)
}

/// Runs the exact search with the selected definition as the incumbent. Unless `exact` is set, its result
/// is selected only if it has fewer errors or conditions and respects the column biases.
fn run_exact_search(
    problem: &LearningProblem,
    selection: &mut ModelSelection,
    budget: &Budget,
) -> Result<SizeProof> {
    let incumbent = &selection.selected;
    let outcome =
        smallest_exact(problem.examples, &problem.options.language, Some(&incumbent.definition), budget)?;
    let (best, proof) = match outcome {
        Outcome::Proved(best) => {
            let proof = SizeProof { lower_bound: best.size(), ..SizeProof::default() };
            (Some(best), proof)
        }
        Outcome::BestFound { best, lower_bound, stop } => {
            (best, SizeProof { lower_bound, stop_reason: Some(stop), ..SizeProof::default() })
        }
        Outcome::Impossible(reason) => {
            (None, SizeProof { infeasibility: Some(reason), ..SizeProof::default() })
        }
    };
    let is_allowed = |condition: &Condition| {
        problem.get_column_bias(condition).is_ok_and(|bias| bias.allows_predicate(&condition.test))
    };
    let is_improvement = |best: &Definition| {
        (incumbent.error_count() > 0 || best.size() < incumbent.size()) && best.conditions().all(is_allowed)
    };
    if let Some(best) = best.filter(|best| problem.options.exact || is_improvement(best)) {
        selection.selected = problem.score_definition(best)?;
        selection.candidates.push(selection.selected.clone());
    }
    Ok(proof)
}
