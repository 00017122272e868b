//! One chain of iterated local search: perturb the solution, climb, and accept by the Metropolis criterion.

use super::archive::EPSILON_BITS;
use super::hill_climber::HillClimber;
use super::solution::CandidateRuleSet;
use crate::search::StopReason;

/// The work after which a chain at effort 1 starts no new iteration.
const CHAIN_WORK_LIMIT: u64 = 100_000_000;
/// The same while the best solution leaves more than `MIN_NOISY_LOSS_SHARE` of the loss of a constant. Such
/// labels are a matter of chance, and more search would only fit their noise.
const NOISY_WORK_LIMIT: u64 = 2_000_000;
const MIN_NOISY_LOSS_SHARE: f64 = 0.5;
/// The first climb has a higher limit, or a wide table would get an incomplete definition.
const FIRST_CLIMB_WORK_LIMIT: u64 = 16 * CHAIN_WORK_LIMIT;
/// The work limit of one perturbation that adds specific rules.
const PERTURBATION_WORK_LIMIT: u64 = CHAIN_WORK_LIMIT / 16;
/// Iterations without improvement that are allowed per rule: a little over one for each kind of perturbation.
const MAX_STALLED_ITERATIONS_PER_RULE: usize = 8;
/// The number of rules that one iteration may change, so that its cost does not grow with the definition.
const UNFROZEN_RULE_COUNT: usize = 4;
/// Consecutive failures that end sequential covering within an iteration. One can be due to a mislabelled seed.
const MAX_ITERATION_FAILURES: usize = 2;
/// The same in the first climb, which runs only once.
const MAX_CLIMB_FAILURES: usize = 8;
/// The weight of false positives in the perturbation that replaces a general rule with specific ones.
const SPECIFIC_RULE_FALSE_POSITIVE_WEIGHT: f64 = 8.0;
/// The factor on `error_weight` in the perturbation that adds a rule regardless of its gain.
const FORCED_RULE_ERROR_WEIGHT: f64 = 3.0;
/// The Metropolis temperature: well below one condition, so that mostly equally large solutions are accepted.
const TEMPERATURE_BITS: f64 = 2.0;
/// A solution that is this much worse than the current one is accepted less than 1 % of the time, and is not optimised.
const MAX_OPTIMIZED_EXTRA_BITS: f64 = 10.0;
/// Above this class imbalance, the first rules are grown with balanced class weights.
const MAX_UNWEIGHTED_IMBALANCE: f64 = 1.5;

#[derive(Clone)]
pub(super) struct ScoredSolution {
    pub bits: f64,
    pub solution: CandidateRuleSet,
}

/// Improves `best`. `effort` scales the work and stall limits. If the budget runs out, `best` keeps its gains.
pub(super) fn run_iterated_search(
    climber: &mut HillClimber,
    best: &mut ScoredSolution,
    effort: f64,
) -> Result<(), StopReason> {
    let work_limit = (effort * CHAIN_WORK_LIMIT as f64) as u64;
    if best.solution.rules.is_empty() && climber.compute_class_imbalance() > MAX_UNWEIGHTED_IMBALANCE {
        // If most examples are positive, the greedy first rule covers nearly all rows and blocks better ones.
        let outcome = add_specific_rules(climber, &mut best.solution, 1.0, work_limit);
        best.bits = climber.score_and_archive(&best.solution);
        outcome?;
    }
    climb_to_local_optimum(climber, best, FIRST_CLIMB_WORK_LIMIT)?;
    let compute_stall_limit = |best: &ScoredSolution| {
        effort * (MAX_STALLED_ITERATIONS_PER_RULE * (best.solution.rules.len() + 2)) as f64
    };
    let (mut current, mut stalled_count) = (best.clone(), 0);
    while climber.spent_work < work_limit && f64::from(stalled_count) < compute_stall_limit(best) {
        if climber.spent_work > NOISY_WORK_LIMIT && has_noisy_labels(climber, &best.solution) {
            break;
        }
        let mut solution = perturb_solution(climber, &current.solution)?;
        climber.add_improving_rules(&mut solution, MAX_ITERATION_FAILURES, work_limit)?;
        let mut bits = climber.score_and_archive(&solution);
        if bits < current.bits + MAX_OPTIMIZED_EXTRA_BITS && (bits - current.bits).abs() > EPSILON_BITS {
            climber.optimize_all_rules(&mut solution)?;
            bits = climber.score_and_archive(&solution);
        }
        stalled_count += 1;
        if bits < best.bits - EPSILON_BITS {
            (*best, stalled_count) = (ScoredSolution { bits, solution: solution.clone() }, 0);
        }
        if bits < current.bits - TEMPERATURE_BITS * (1.0 - climber.rng.f64()).ln() {
            current = ScoredSolution { bits, solution };
        }
    }
    climb_to_local_optimum(climber, best, 0)
}

fn has_noisy_labels(climber: &HillClimber, best: &CandidateRuleSet) -> bool {
    let total = climber.pool.sample.count_labels(&climber.pool.sample.all_rows);
    let constant_loss = total.positives().min(total.negatives());
    // Balanced labels with no rule so far may be a parity, at which no single condition hints.
    let may_be_parity =
        best.rules.is_empty() && total.total() < (1.0 + MAX_UNWEIGHTED_IMBALANCE) * constant_loss;
    let loss = climber.compute_loss(&climber.build_context(best), None);
    climber.error_weight == 1.0 && !may_be_parity && loss > MIN_NOISY_LOSS_SHARE * constant_loss
}

/// Unfreezes all rules, adds rules until the spent work reaches `work_limit`, then optimises each rule.
fn climb_to_local_optimum(
    climber: &mut HillClimber,
    best: &mut ScoredSolution,
    work_limit: u64,
) -> Result<(), StopReason> {
    let mut solution = CandidateRuleSet::new(climber.pool, best.solution.rules.clone());
    let outcome = climber
        .add_improving_rules(&mut solution, MAX_CLIMB_FAILURES, work_limit)
        .and_then(|()| climber.optimize_all_rules(&mut solution));
    let bits = climber.score_and_archive(&solution);
    if bits < best.bits {
        *best = ScoredSolution { bits, solution };
    }
    outcome
}

/// Applies one of six random perturbations around a random rule. All but the first remove that rule.
fn perturb_solution(
    climber: &mut HillClimber,
    current: &CandidateRuleSet,
) -> Result<CandidateRuleSet, StopReason> {
    if current.rules.is_empty() {
        return add_forced_rule(climber, current.clone());
    }
    let focus_index = climber.rng.usize(..current.rules.len());
    let mut solution = current.freeze_dissimilar_rules(climber.pool, focus_index, UNFROZEN_RULE_COUNT);
    let perturbation = climber.rng.u8(..6);
    if perturbation == 0 {
        return add_forced_rule(climber, solution);
    }
    let mut focus_rule = solution.remove_last_rule();
    match perturbation {
        // Let the other rules generalise to cover its rows.
        1 => climber.optimize_all_rules(&mut solution)?,
        // Remove a second rule.
        2 if !solution.unfrozen_indices().is_empty() => {
            solution.remove_rule(climber.rng.usize(solution.unfrozen_indices()));
        }
        // Generalise it. It goes last, so that the others adapt before it is optimised.
        3 if focus_rule.len() > 1 => {
            focus_rule.remove(climber.rng.usize(..focus_rule.len()));
            solution.push_rule(climber.pool, focus_rule);
            climber.optimize_all_rules(&mut solution)?;
        }
        // Several specific rules may beat a general one, although each alone is worse.
        3 | 4 => {
            let work_limit = climber.spent_work + PERTURBATION_WORK_LIMIT;
            add_specific_rules(climber, &mut solution, SPECIFIC_RULE_FALSE_POSITIVE_WEIGHT, work_limit)?;
        }
        _ => {}
    }
    Ok(solution)
}

/// Sequential covering in which a false positive weighs `weight` times the class imbalance.
fn add_specific_rules(
    climber: &mut HillClimber,
    solution: &mut CandidateRuleSet,
    weight: f64,
    work_limit: u64,
) -> Result<(), StopReason> {
    climber.false_positive_weight = weight * climber.compute_class_imbalance();
    let outcome = climber.add_improving_rules(solution, MAX_ITERATION_FAILURES, work_limit);
    climber.false_positive_weight = 1.0;
    outcome
}

/// Adds a rule even if it saves no bits yet, as it may once the other rules have adapted.
fn add_forced_rule(
    climber: &mut HillClimber,
    mut solution: CandidateRuleSet,
) -> Result<CandidateRuleSet, StopReason> {
    let error_weight = climber.error_weight;
    climber.error_weight *= FORCED_RULE_ERROR_WEIGHT;
    let outcome = climber.add_rule(&mut solution);
    climber.error_weight = error_weight;
    outcome.map(|_| solution)
}
