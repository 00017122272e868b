//! Dual values ("prices") for the positive examples, from the linear relaxation of the set cover.
//!
//! If no rule costs less than the price of its positives, a program costs at least the sum of all prices, plus
//! the excess of each of its rules. A pass checks that premise and collects the rules whose excess is small enough.

use super::pool::{Objective, Rule, group_examples};
use crate::bits::BitSet;
use crate::index::TupleSet;
use crate::search::set_cover::{COST_SCALE, CoverCandidate, CoverLimits, SetCover};
use crate::search::{Budget, StopReason};

/// The relaxation has integer costs, in units of 1 / `COST_RESOLUTION`.
const COST_RESOLUTION: usize = 64;
/// The margin that separates a real difference in cost from rounding error.
const TOLERANCE: f64 = 1e-3;

pub(super) struct Prices {
    /// The positives that a pass evaluates.
    pub positives: TupleSet,
    pub values: Vec<f64>,
    /// Whether `positives` are all of the sample's, in order.
    pub is_exhaustive: bool,
    /// The maximum excess of a rule in a better program. If it is negative, only violations are sought.
    pub gap: f64,
    total: f64,
}

impl Prices {
    /// Prices that no rule of `pool` violates. `cover_counts` says how many bodies cover each positive: a
    /// price on a rarely covered one prunes more. While an exact cover is lacking, only `max_uncovered_count`
    /// positives have a price.
    pub fn new(
        pool: &[Rule],
        positives: &TupleSet,
        cover_counts: &[u64],
        objective: Objective,
        max_size: usize,
        max_uncovered_count: usize,
        budget: &Budget,
    ) -> Result<Self, StopReason> {
        let max_cost = objective.max_cost as f64;
        let mut uncovered = BitSet::full(positives.len());
        pool.iter().for_each(|rule| uncovered -= &rule.positives);
        if objective.is_exact && !uncovered.is_empty() {
            // One positive that no rule covers shows that there is no exact program.
            let (mut indices, mut values) = (Vec::from_iter(uncovered.iter()), vec![0.0; positives.len()]);
            indices.sort_by_key(|&index| cover_counts[index]);
            indices
                .iter()
                .take(max_uncovered_count)
                .for_each(|&index| values[index] = objective.miss_cost as f64);
            return Ok(Self::select_positives(positives, values, -TOLERANCE));
        }
        let mut values = match solve_relaxation(pool, cover_counts, objective, budget) {
            Err(StopReason::WorkLimit) => budget.spend(0).map(|()| vec![0.0; positives.len()])?,
            values => values?,
        };
        // Rounding leaves small violations. Beyond `max_cost`, lower prices prove as much and prune more.
        let compute_ratio = |rule: &Rule| {
            objective.inflate_cost(rule.size(), rule.negatives.count())
                / rule.positives.iter().map(|index| values[index]).sum::<f64>()
        };
        let scale = pool
            .iter()
            .map(compute_ratio)
            .fold((max_cost + 0.1) / values.iter().sum::<f64>(), f64::min)
            .min(1.0);
        values.iter_mut().for_each(|value| *value *= scale);
        if max_cost - values.iter().sum::<f64>() >= max_size as f64 {
            values.fill(0.0);
        }
        // Each rule of a program may violate the prices by the tolerance, and has a size of at least 2.
        let gap = max_cost - values.iter().sum::<f64>() + 1e-6 * max_cost;
        Ok(Self::select_positives(positives, values, gap))
    }

    fn select_positives(all_positives: &TupleSet, all_values: Vec<f64>, gap: f64) -> Self {
        let total = all_values.iter().sum();
        let mut indices =
            Vec::from_iter((0..all_values.len()).filter(|&index| gap >= 0.0 || all_values[index] > 0.0));
        let is_exhaustive = indices.len() == all_values.len();
        if !is_exhaustive {
            indices.sort_by(|&left, &right| all_values[right].total_cmp(&all_values[left]));
        }
        let mut positives = TupleSet::new(all_positives.arity());
        indices.iter().for_each(|&index| _ = positives.insert(all_positives.get(index)));
        let values = indices.iter().map(|&index| all_values[index]).collect();
        Self { positives, values, is_exhaustive, gap: gap.max(-1e-6), total }
    }

    /// Whether the prices are all 0, which no rule violates.
    pub fn is_trivial(&self) -> bool {
        self.total == 0.0
    }

    #[inline]
    pub fn sum(&self, positives: &BitSet) -> f64 {
        if self.is_trivial() { 0.0 } else { positives.iter().map(|index| self.values[index]).sum() }
    }

    pub fn is_violated(&self, inflated_cost: f64, price: f64) -> bool {
        inflated_cost + 1e-6 < price
    }
}

/// The dual value of each positive.
fn solve_relaxation(
    pool: &[Rule],
    cover_counts: &[u64],
    objective: Objective,
    budget: &Budget,
) -> Result<Vec<f64>, StopReason> {
    let mut groups = group_examples(pool.iter().map(|rule| &rule.positives), cover_counts.len());
    groups.iter_mut().for_each(|group| group.sort_by_key(|&positive| cover_counts[positive]));
    let rules = pool.iter().map(|rule| {
        let cost = COST_RESOLUTION as f64 * objective.inflate_cost(rule.size(), rule.negatives.count());
        CoverCandidate { payload: (), cost: cost as usize, covered: rule.cover_groups(&groups) }
    });
    let misses =
        groups.iter().enumerate().filter(|_| !objective.is_exact).map(|(index, group)| CoverCandidate {
            payload: (),
            cost: COST_RESOLUTION * group.len(),
            covered: BitSet::from_indices(groups.len(), [index]),
        });
    let limits = CoverLimits { max_cost: COST_RESOLUTION * (objective.max_cost + 1), max_count: None };
    let mut problem = SetCover::new(groups.len(), limits.max_cost, rules.chain(misses).collect());
    let relaxed = loop {
        let relaxed = problem.solve_relaxation(limits, budget)?;
        if !problem.add_violated_constraints(&relaxed, &BitSet::full(groups.len()), budget)? {
            break relaxed;
        }
    };
    let mut values = vec![0.0; cover_counts.len()];
    for (index, dual) in relaxed.duals.elements {
        let (group, price) = (&groups[index], dual as f64 / COST_SCALE as f64 / COST_RESOLUTION as f64);
        let count = ((price / objective.miss_cost as f64 - TOLERANCE).ceil() as usize).clamp(1, group.len());
        group[..count]
            .iter()
            .for_each(|&positive| values[positive] = (price / count as f64).min(objective.miss_cost as f64));
    }
    Ok(values)
}
