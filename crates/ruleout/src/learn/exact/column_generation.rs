//! Column generation: finds a consistent definition of a sample within limits, or proves that none exists.
//!
//! A definition is a weighted set cover of the positive examples by rules that cover no negative example.
//! Column generation solves its LP relaxation without listing the rules, and the dual values give a lower
//! bound. The remaining gap bounds the reduced cost of any rule in a solution, so those few rules are
//! enumerated and the set cover over them is solved exactly.

use foldhash::HashSet;

use super::pricing::{PricingParameters, PricingProblem, PricingResult};
use super::sample::{LiteralIndices, LiteralSample};
use crate::bits::BitSet;
use crate::search::set_cover::{
    COST_SCALE, CoverCandidate, CoverLimits, CoverOutcome, DualValues, SetCover, remove_dominated,
};
use crate::search::{Budget, StopReason};

/// The work limit of the first, heuristic pricing search from one seed.
const INITIAL_PRICING_WORK: u64 = 1 << 16;
/// The initial LP cost of each rule over the limit. A high cost favours long rules, which slows pricing.
const INITIAL_RULE_LIMIT_PENALTY: f64 = 0.4;
/// Scaled gains up to this one are rounding error. Every bound allows for them.
const GAIN_TOLERANCE: i64 = COST_SCALE >> 14;

/// The rules of a definition within the limits, `None` if there is none, or why the search stopped.
type RulesResult = Result<Option<Vec<LiteralIndices>>, StopReason>;

/// Dual values under which no rule's gain exceeds `max_gain`, as a complete pricing search has proved.
struct DualCertificate {
    duals: DualValues,
    max_gain: i64,
}

impl DualCertificate {
    /// Farley's lower bound on the size of a definition within `limits`, capped at `max_cost + 1`.
    fn compute_lower_bound(&self, limits: CoverLimits) -> usize {
        // Each rule has at least one condition, so its gain can be charged to that condition.
        let objective = self.duals.compute_objective(limits).max(0) as u64;
        (objective.div_ceil((COST_SCALE + self.max_gain) as u64) as usize).min(limits.max_cost + 1)
    }

    /// The largest reduced cost that a rule of a definition within `limits` can have.
    fn compute_max_reduced_cost(&self, limits: CoverLimits) -> i64 {
        limits.max_cost as i64 * (COST_SCALE + self.max_gain) - self.duals.compute_objective(limits)
            + self.max_gain
    }
}

/// A proved lower bound on the size of a definition within the limits.
pub(super) struct LowerBound<'a> {
    pub size: usize,
    /// Called with each new value of `size`.
    pub on_increase: &'a dyn Fn(usize),
}

impl LowerBound<'_> {
    fn raise_to(&mut self, size: usize) {
        if size > self.size {
            self.size = size;
            (self.on_increase)(size);
        }
    }
}

pub(super) struct ColumnGeneration<'a> {
    sample: &'a LiteralSample<'a>,
    max_rule_size: usize,
    /// The restricted master problem: the set cover over the rules generated so far.
    master: SetCover<LiteralIndices>,
    /// The work limit of a pricing search from one seed. It grows until pricing is complete.
    pricing_work: u64,
    budget: &'a Budget,
}

impl<'a> ColumnGeneration<'a> {
    /// `sample` must have examples of both classes.
    pub fn new(sample: &'a LiteralSample<'a>, max_rule_size: usize, budget: &'a Budget) -> Self {
        let master = SetCover::new(sample.positive_rows.len(), 0, Vec::new());
        let pricing_work = INITIAL_PRICING_WORK + 100 * sample.literals.len() as u64;
        Self { sample, max_rule_size, master, pricing_work, budget }
    }

    fn build_candidate(&self, rule: LiteralIndices) -> CoverCandidate<LiteralIndices> {
        let mut covered = BitSet::full(self.sample.positive_rows.len());
        self.sample.retain_covered(covered.words_mut(), &rule);
        CoverCandidate { cost: rule.len(), covered, payload: rule }
    }

    /// The table indices of the sampled positive examples that no consistent rule covers.
    pub fn find_uncoverable_rows(&mut self) -> Result<Vec<usize>, StopReason> {
        let (mut covered, mut uncoverable) = (BitSet::empty(self.sample.positive_rows.len()), Vec::new());
        self.master.candidates().iter().for_each(|candidate| covered |= &candidate.covered);
        let max_rule_size = self.max_rule_size.min(self.sample.negative_rows.len());
        for (row, &table_row) in self.sample.positive_rows.iter().enumerate() {
            if covered.contains(row) {
                continue;
            }
            // With this dual value, every allowed rule that covers `row` has a nonnegative gain.
            let duals =
                DualValues { elements: vec![(row, max_rule_size as i64 * COST_SCALE)], count_limit: 0 };
            let problem = PricingProblem::new(self.sample, &duals, false, self.budget)?;
            let mut parameters = PricingParameters {
                max_rule_size,
                min_gain: 0,
                enumerates_all: false,
                work_limit: INITIAL_PRICING_WORK,
            };
            let mut result = problem.solve(parameters, self.budget)?;
            while result.rules.is_empty() && !result.is_complete {
                parameters.work_limit = parameters.work_limit.saturating_mul(8);
                result = problem.solve(parameters, self.budget)?;
            }
            match result.rules.pop().map(|rule| self.build_candidate(rule)) {
                Some(candidate) => {
                    covered |= &candidate.covered;
                    self.master.add_candidate(candidate);
                }
                None => uncoverable.push(table_row),
            }
        }
        Ok(uncoverable)
    }

    /// Finds a definition within `limits`, raising `lower_bound` as proofs complete.
    pub fn find_rules(&mut self, limits: CoverLimits, lower_bound: &mut LowerBound) -> RulesResult {
        let mut penalty = INITIAL_RULE_LIMIT_PENALTY;
        self.master.reset(limits.max_cost, penalty);
        let certificate = loop {
            let (duals, certificate) = self.generate_columns(limits, lower_bound)?;
            let is_bound_weak = duals.compute_objective(limits) <= limits.max_cost as i64 * COST_SCALE;
            let is_penalty_binding = duals.count_limit as f64 > 0.9 * penalty * COST_SCALE as f64;
            if is_bound_weak && is_penalty_binding && penalty <= limits.max_cost as f64 {
                penalty *= 3.0;
                self.master.reset(limits.max_cost, penalty);
                continue;
            }
            self.pricing_work = self.pricing_work.saturating_mul(4);
            if certificate.is_none() {
                self.prove_weaker_bounds(&duals, limits, lower_bound)?;
            }
            if lower_bound.size > limits.max_cost {
                return Ok(None);
            }
            if let Some(rules) = self.solve_master_heuristically(limits, lower_bound.size) {
                return Ok(Some(rules));
            }
            if let Some(certificate) = certificate {
                break certificate;
            }
        };
        while lower_bound.size <= limits.max_cost {
            let exact_size = CoverLimits { max_cost: lower_bound.size, ..limits };
            if let Some(rules) = self.solve_by_enumeration(&certificate, exact_size)? {
                return Ok(Some(rules));
            }
            lower_bound.raise_to(lower_bound.size + 1);
        }
        Ok(None)
    }

    /// Adds rules and constraints to the master problem until none is found within `pricing_work`.
    /// Returns the last dual values, and their certificate if the last pricing search was complete.
    fn generate_columns(
        &mut self,
        limits: CoverLimits,
        lower_bound: &mut LowerBound,
    ) -> Result<(DualValues, Option<DualCertificate>), StopReason> {
        let all_rows = BitSet::full(self.master.element_count());
        loop {
            let relaxed = self.master.solve_relaxation(limits, self.budget)?;
            let duals = scale_to_refute(&relaxed.duals, limits.max_cost, limits);
            let (result, certificate) = self.solve_pricing(&duals, limits, lower_bound)?;
            if lower_bound.size > limits.max_cost
                || !self.add_columns(result)
                    && !self.master.add_violated_constraints(&relaxed, &all_rows, self.budget)?
            {
                return Ok((duals, certificate));
            }
        }
    }

    /// Searches for rules with a positive gain. If there is none, `duals` raise `lower_bound`.
    fn solve_pricing(
        &self,
        duals: &DualValues,
        limits: CoverLimits,
        lower_bound: &mut LowerBound,
    ) -> Result<(PricingResult, Option<DualCertificate>), StopReason> {
        let known_gains = self.master.candidates().iter().map(|candidate| duals.compute_gain(candidate));
        let max_gain = known_gains.fold(GAIN_TOLERANCE, i64::max);
        let parameters = PricingParameters {
            max_rule_size: self.max_rule_size.min(limits.max_cost),
            min_gain: max_gain + 1,
            enumerates_all: false,
            work_limit: self.pricing_work,
        };
        let result =
            PricingProblem::new(self.sample, duals, false, self.budget)?.solve(parameters, self.budget)?;
        let certificate = (result.is_complete && result.rules.is_empty())
            .then(|| DualCertificate { duals: duals.clone(), max_gain });
        if let Some(certificate) = &certificate {
            lower_bound.raise_to(certificate.compute_lower_bound(limits));
        }
        Ok((result, certificate))
    }

    /// Adds the rules of `result` to the master problem, and returns whether there were any.
    fn add_columns(&mut self, result: PricingResult) -> bool {
        let mut seen_coverage = HashSet::default();
        for rule in result.rules.into_iter().rev() {
            let candidate = self.build_candidate(rule);
            if seen_coverage.insert(candidate.covered.clone()) {
                self.master.add_candidate(candidate);
            }
        }
        !seen_coverage.is_empty()
    }

    /// Raises `lower_bound` with scaled-down `duals`, when the full ones exceed `pricing_work` to verify.
    fn prove_weaker_bounds(
        &mut self,
        duals: &DualValues,
        limits: CoverLimits,
        lower_bound: &mut LowerBound,
    ) -> Result<(), StopReason> {
        while lower_bound.size <= limits.max_cost {
            let previous_size = lower_bound.size;
            let (result, _) =
                self.solve_pricing(&scale_to_refute(duals, previous_size, limits), limits, lower_bound)?;
            self.add_columns(result);
            if lower_bound.size == previous_size {
                break;
            }
        }
        Ok(())
    }

    /// The smallest cover by the generated rules that a work-limited search finds.
    fn solve_master_heuristically(
        &mut self,
        limits: CoverLimits,
        lower_bound: usize,
    ) -> Option<Vec<LiteralIndices>> {
        let work = self.pricing_work.saturating_mul(2 * self.master.constrained_elements().len() as u64);
        match self.master.minimize(limits, lower_bound, &self.budget.with_work_limit(work)) {
            CoverOutcome::Optimal(cover) => Some(cover.selected),
            CoverOutcome::BestFound { best, .. } => best.map(|cover| cover.selected),
            CoverOutcome::Infeasible => None,
        }
    }

    /// Enumerates every rule that a definition within `limits` could contain, and solves the set cover
    /// over them. `limits.max_cost` is a proved lower bound, so the first cover found is optimal.
    fn solve_by_enumeration(&self, certificate: &DualCertificate, limits: CoverLimits) -> RulesResult {
        let parameters = PricingParameters {
            max_rule_size: self.max_rule_size.min(limits.max_cost),
            min_gain: -certificate.compute_max_reduced_cost(limits),
            enumerates_all: true,
            work_limit: u64::MAX,
        };
        let problem = PricingProblem::new(self.sample, &certificate.duals, true, self.budget)?;
        let rules = problem.solve(parameters, self.budget)?.rules;
        let (row_count, constrained) = (self.master.element_count(), self.master.constrained_elements());
        let candidates = rules.into_iter().map(|rule| self.build_candidate(rule));
        let candidates = remove_dominated(row_count, candidates, self.budget)?;
        let mut set_cover =
            SetCover::with_constraints(row_count, limits.max_cost, f64::INFINITY, constrained, candidates);
        match set_cover.minimize(limits, limits.max_cost, self.budget) {
            CoverOutcome::Optimal(cover) => Ok(Some(cover.selected)),
            CoverOutcome::Infeasible => Ok(None),
            CoverOutcome::BestFound { stop, .. } => Err(stop),
        }
    }
}

/// Scales `duals` down until they prove only that `size` is too small, which makes pricing faster.
fn scale_to_refute(duals: &DualValues, size: usize, limits: CoverLimits) -> DualValues {
    let required_objective =
        (size as i64 + 1) * (COST_SCALE + 2 * GAIN_TOLERANCE) - COST_SCALE + COST_SCALE / 64;
    duals.scale_by(required_objective as f64 / duals.compute_objective(limits).max(required_objective) as f64)
}
