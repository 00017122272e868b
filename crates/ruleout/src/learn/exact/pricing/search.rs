//! Branch and bound over the rules that cover one positive example, the seed, and no negative example.
//!
//! Each node selects the covered negative example that the fewest literals exclude, and branches on those
//! literals, forbidding each in the later branches. A threshold starts as loose as possible and is tightened
//! at no cost. A value set starts with every value and loses them one at a time. So neither multiplies the
//! number of branches.

use std::cmp::Reverse;
use std::ops::Range;

use super::branching::select_most_constrained_row;
use super::problem::PricingProblem;
use crate::bits::count_common_bits;
use crate::bits::words::{
    build_prefix_mask, difference_with, find_partition_point, get_bit, has_any_bit, intersect_with,
    intersects, union_with,
};
use crate::learn::exact::MAX_SEARCH_DEPTH;
use crate::learn::exact::sample::{LiteralIndices, LiteralSample};
use crate::search::set_cover::COST_SCALE;
use crate::search::{Budget, StopReason};

/// The set cover solver could not handle more rules than this.
const MAX_RULE_COUNT: usize = 1 << 19;

/// Selects the rules that a pricing search returns.
#[derive(Debug, Clone, Copy)]
pub(in crate::learn::exact) struct PricingParameters {
    pub max_rule_size: usize,
    /// The minimum gain (negated reduced cost), scaled by `COST_SCALE`.
    pub min_gain: i64,
    /// Whether to enumerate every rule with `min_gain`, which is valid only if no rule gains more than
    /// `-min_gain`. Otherwise each rule found raises the minimum.
    pub enumerates_all: bool,
    /// The work after which the search from one seed stops, incomplete.
    pub work_limit: u64,
}

/// If `is_complete`, `rules` holds each requested rule, or one that dominates it.
pub(in crate::learn::exact) struct PricingResult {
    pub rules: Vec<LiteralIndices>,
    pub is_complete: bool,
    pub work: u64,
}

impl PricingResult {
    pub fn merge(&mut self, other: Self) -> Result<(), StopReason> {
        self.rules.extend(other.rules);
        self.is_complete &= other.is_complete;
        self.work += other.work;
        if self.rules.len() > MAX_RULE_COUNT { Err(StopReason::WorkLimit) } else { Ok(()) }
    }
}

/// The literals of a chain that the rule may still use.
#[derive(Clone)]
struct ThresholdChain {
    allowed: Range<usize>,
    /// If the rule already has a looser literal of this chain, its position in the rule.
    rule_position: Option<usize>,
}

/// A value set on one column that the rule has, or may be given.
#[derive(Clone)]
struct PartialValueSet {
    is_in_rule: bool,
    max_size: usize,
    /// The values that the set must contain, the seed's first.
    required: Vec<usize>,
    /// The values that the set may contain.
    optional: Vec<usize>,
}

impl PartialValueSet {
    fn min_size(&self) -> usize {
        self.required.len().max(2)
    }
}

/// A node of the search: a rule that may still cover negative examples.
#[derive(Default)]
struct PartialRule {
    literals: LiteralIndices,
    /// The literals that cannot be tightened, each of which must remain necessary.
    fixed_literals: LiteralIndices,
    positives: Vec<u64>,
    negatives: Vec<u64>,
    /// The negative examples that exactly one literal is known to exclude.
    excluded_once: Vec<u64>,
    chains: Vec<ThresholdChain>,
    sets: Vec<PartialValueSet>,
}

impl PartialRule {
    fn copy_from(&mut self, other: &Self) {
        self.literals.clone_from(&other.literals);
        self.fixed_literals.clone_from(&other.fixed_literals);
        self.positives.clone_from(&other.positives);
        self.negatives.clone_from(&other.negatives);
        self.excluded_once.clone_from(&other.excluded_once);
        self.chains.clone_from(&other.chains);
        self.sets.clone_from(&other.sets);
    }

    fn size(&self) -> usize {
        self.literals.len()
            + self.sets.iter().filter(|set| set.is_in_rule).map(PartialValueSet::min_size).sum::<usize>()
    }
}

/// A literal that excludes the negative example being branched on.
struct LiteralBranch {
    chain: usize,
    literal: usize,
    dual_sum: i64,
    priority: f32,
}

struct PricingSearch<'a> {
    problem: &'a PricingProblem<'a>,
    sample: &'a LiteralSample<'a>,
    parameters: PricingParameters,
    /// The minimum of a rule's dual sum less its scaled size.
    min_net_dual: i64,
    /// The minimum dual sum that a value must contribute to a set. Omitting a lesser one gives a better
    /// rule.
    min_value_dual: i64,
    result: PricingResult,
    charged_work: u64,
    budget: &'a Budget,
    node_pool: Vec<PartialRule>,
}

/// Solves the pricing problem for rules that cover row `seed`. Rows are sorted by descending dual value, and
/// those before `seed` are not counted.
pub(super) fn search_from_seed(
    problem: &PricingProblem,
    seed: usize,
    parameters: PricingParameters,
    budget: &Budget,
) -> Result<PricingResult, StopReason> {
    let sample = problem.sample;
    let covers_seed = |literal| get_bit(problem.get_positives(literal), seed);
    let mut positives = build_prefix_mask(problem.row_count, problem.word_count);
    difference_with(&mut positives, &build_prefix_mask(seed, problem.word_count));
    let chains = sample.chains.iter().filter(|allowed| covers_seed(allowed.start));
    let sets = sample.column_values.iter().filter(|values| values.max_set_size >= 2).filter_map(|values| {
        let (required, optional): (Vec<_>, _) =
            values.literals.clone().partition(|&value| covers_seed(value));
        (!required.is_empty()).then_some(PartialValueSet {
            is_in_rule: false,
            max_size: values.max_set_size,
            required,
            optional,
        })
    });
    let mut root = PartialRule {
        positives,
        negatives: build_prefix_mask(sample.negative_rows.len(), sample.negative_word_count),
        excluded_once: vec![0; sample.negative_word_count],
        chains: chains
            .map(|allowed| ThresholdChain {
                allowed: allowed.start..find_partition_point(allowed.clone(), covers_seed),
                rule_position: None,
            })
            .collect(),
        sets: sets.collect(),
        ..PartialRule::default()
    };
    let mut search = PricingSearch {
        problem,
        sample,
        parameters,
        min_net_dual: problem.count_limit_dual + parameters.min_gain,
        min_value_dual: COST_SCALE + if parameters.enumerates_all { parameters.min_gain } else { 1 },
        result: PricingResult { rules: Vec::new(), is_complete: true, work: sample.literals.len() as u64 },
        charged_work: 0,
        budget,
        node_pool: Vec::new(),
    };
    search.visit(&mut root, 0)?;
    budget.spend(search.result.work - search.charged_work)?;
    Ok(search.result)
}

impl PricingSearch<'_> {
    fn visit(&mut self, node: &mut PartialRule, depth: usize) -> Result<(), StopReason> {
        let value_count: usize = node.sets.iter().map(|set| 2 + set.optional.len()).sum();
        let work_per_literal = 16 + (self.sample.negative_word_count + self.problem.word_count) / 2;
        self.result.work += ((8 + node.chains.len() + value_count) * work_per_literal) as u64;
        if self.result.work - self.charged_work > 1 << 16 {
            self.budget
                .spend(self.result.work - std::mem::replace(&mut self.charged_work, self.result.work))?;
        }
        if depth > MAX_SEARCH_DEPTH || self.result.rules.len() > MAX_RULE_COUNT {
            return Err(StopReason::WorkLimit);
        }
        if self.result.work > self.parameters.work_limit {
            self.result.is_complete = false;
            return Ok(());
        }
        if !self.prune_value_sets(node) {
            return Ok(());
        }
        if !has_any_bit(&node.negatives) {
            return self.finish_rule(node, depth);
        }
        let Some((row, branches)) = self.generate_branches(node) else { return Ok(()) };
        let mut child = self.node_pool.pop().unwrap_or_default();
        for LiteralBranch { chain, literal, dual_sum, .. } in branches {
            let size = node.size() + usize::from(node.chains[chain].rule_position.is_none());
            if self.is_within_bounds(dual_sum, size) && self.add_literal(node, &mut child, chain, literal) {
                self.visit(&mut child, depth + 1)?;
            }
            node.chains[chain].allowed.end = literal;
        }
        for index in (0..node.sets.len()).rev() {
            let (set, covers_row) =
                (&node.sets[index], |&value: &usize| get_bit(self.sample.get_negatives(value), row));
            if set.required.iter().any(covers_row) {
                continue;
            }
            let value = set.optional.iter().position(covers_row);
            child.copy_from(node);
            child.sets[index].is_in_rule = true;
            if let Some(value) = value {
                node.sets[index].optional.remove(value);
                node.sets[index].required.push(child.sets[index].optional.remove(value));
            } else {
                node.sets.remove(index);
            }
            self.visit(&mut child, depth + 1)?;
        }
        self.node_pool.push(child);
        Ok(())
    }

    fn is_within_bounds(&self, dual_sum: i64, size: usize) -> bool {
        size <= self.parameters.max_rule_size && dual_sum - size as i64 * COST_SCALE >= self.min_net_dual
    }

    /// Sets `child` to `node` with `literal` added. Returns false if that makes a fixed literal redundant.
    fn add_literal(&self, node: &PartialRule, child: &mut PartialRule, chain: usize, literal: usize) -> bool {
        child.copy_from(node);
        let (ThresholdChain { allowed, rule_position }, covered) =
            (&mut child.chains[chain], self.sample.get_negatives(literal));
        if let Some(position) = *rule_position {
            child.literals[position] = literal;
        } else {
            *rule_position = Some(child.literals.len());
            child.literals.push(literal);
            for ((once, negatives), covered) in
                child.excluded_once.iter_mut().zip(&node.negatives).zip(covered)
            {
                *once = *once & covered | negatives & !covered;
            }
            let is_needed = |&literal: &usize| {
                child
                    .excluded_once
                    .iter()
                    .zip(self.sample.get_negatives(literal))
                    .any(|(once, negatives)| once & !negatives != 0)
            };
            if !child.fixed_literals.iter().all(is_needed) {
                return false;
            }
            if literal + 1 == allowed.end {
                child.fixed_literals.push(literal);
            }
        }
        allowed.start = literal + 1;
        intersect_with(&mut child.positives, self.problem.get_positives(literal));
        intersect_with(&mut child.negatives, covered);
        true
    }

    /// Removes from each set the values below `min_value_dual`, and removes the sets that cannot reach the
    /// minimum gain. Returns false if such a set is already in the rule.
    fn prune_value_sets(&self, node: &mut PartialRule) -> bool {
        let problem = self.problem;
        let (size, mut index) = (node.size(), 0);
        while let Some(set) = node.sets.get_mut(index) {
            let compute_contribution = |value: usize| {
                let dual_sum = problem.sum_duals(&node.positives, problem.get_positives(value));
                let covers_any = || dual_sum > 0 || intersects(&node.positives, problem.get_positives(value));
                (dual_sum >= self.min_value_dual && covers_any()).then_some(dual_sum)
            };
            let required_gain: Option<i64> =
                set.required.iter().map(|&value| Some(compute_contribution(value)? - COST_SCALE)).sum();
            let is_viable = required_gain.is_some_and(|mut gain| {
                set.optional.retain(|&value| {
                    compute_contribution(value)
                        .inspect(|dual_sum| gain += (dual_sum - COST_SCALE).max(0))
                        .is_some()
                });
                let other_size = if set.is_in_rule { size - set.min_size() } else { size };
                set.required.len() + set.optional.len() >= 2
                    && set.min_size() <= set.max_size
                    && other_size + set.min_size() <= self.parameters.max_rule_size
                    && self.is_within_bounds(gain, other_size)
            });
            match (is_viable, set.is_in_rule) {
                (false, true) => return false,
                (false, false) => drop(node.sets.remove(index)),
                (true, false) => index += 1,
                (true, true) => {
                    let (mut positives, mut negatives) =
                        (vec![0; node.positives.len()], vec![0; node.negatives.len()]);
                    for &value in set.required.iter().chain(&set.optional) {
                        union_with(&mut positives, problem.get_positives(value));
                        union_with(&mut negatives, self.sample.get_negatives(value));
                    }
                    intersect_with(&mut node.positives, &positives);
                    intersect_with(&mut node.negatives, &negatives);
                    index += 1;
                }
            }
        }
        true
    }

    /// For a rule that covers no negative example, branches on its optional values and records it.
    fn finish_rule(&mut self, node: &mut PartialRule, depth: usize) -> Result<(), StopReason> {
        node.chains.clear();
        node.sets.retain(|set| set.is_in_rule);
        if let Some(index) = node.sets.iter().position(|set| !set.optional.is_empty()) {
            let value = node.sets[index].optional.pop();
            let mut with_value = PartialRule::default();
            with_value.copy_from(node);
            with_value.sets[index].required.extend(value);
            self.visit(&mut with_value, depth + 1)?;
            return self.visit(node, depth + 1);
        }
        let dual_sum = self.problem.sum_duals(&node.positives, &node.positives);
        if self.is_within_bounds(dual_sum, node.size()) {
            let values = node.sets.iter().flat_map(|set| &set.required);
            self.result.rules.push(node.literals.iter().chain(values).copied().collect());
            if !self.parameters.enumerates_all {
                self.min_net_dual = dual_sum - node.size() as i64 * COST_SCALE + 1;
            }
        }
        Ok(())
    }

    /// The negative example to exclude next and the literals that do so, highest priority first. `None` if
    /// some negative example cannot be excluded.
    fn generate_branches(&self, node: &mut PartialRule) -> Option<(usize, Vec<LiteralBranch>)> {
        self.prune_chains(node);
        let tightest = node.chains.iter().map(|chain| chain.allowed.end - 1);
        let excluding_literals: LiteralIndices =
            tightest.chain(node.sets.iter().map(|set| set.required[0])).collect();
        let row = select_most_constrained_row(self.sample, &node.negatives, &excluding_literals)?;
        let (sample, problem) = (self.sample, self.problem);
        let negative_count = count_common_bits(&node.negatives, &node.negatives) as f32;
        let total_dual_sum = problem.sum_duals(&node.positives, &node.positives);
        let mut branches: Vec<LiteralBranch> = Vec::new();
        for (chain, ThresholdChain { allowed, rule_position }) in node.chains.iter().enumerate() {
            if !get_bit(sample.get_negatives(allowed.end - 1), row) {
                let literal = find_partition_point(allowed.clone(), |literal| {
                    get_bit(sample.get_negatives(literal), row)
                });
                let dual_sum = problem.sum_duals(&node.positives, problem.get_positives(literal));
                let excluded_share = 1.0
                    - count_common_bits(&node.negatives, sample.get_negatives(literal)) as f32
                        / negative_count;
                let loss = total_dual_sum - dual_sum
                    + if rule_position.is_some() { COST_SCALE / 8 } else { COST_SCALE };
                branches.push(LiteralBranch {
                    chain,
                    literal,
                    dual_sum,
                    priority: excluded_share / loss as f32,
                });
            }
        }
        branches.sort_by_key(|branch| Reverse(branch.priority.to_bits()));

        // A literal is dominated by an earlier one that excludes its negatives and covers its positives.
        let mut kept_count = 0;
        for index in 0..branches.len() {
            let LiteralBranch { chain, literal, dual_sum, .. } = branches[index];
            let is_subset_on = |rows: &[u64], subset: &[u64], superset: &[u64]| {
                rows.iter()
                    .zip(subset)
                    .zip(superset)
                    .all(|((rows, subset), superset)| rows & subset & !superset == 0)
            };
            let dominates = |other: &LiteralBranch| {
                other.dual_sum >= dual_sum
                    && is_subset_on(
                        &node.positives,
                        problem.get_positives(literal),
                        problem.get_positives(other.literal),
                    )
                    && is_subset_on(
                        &node.negatives,
                        sample.get_negatives(other.literal),
                        sample.get_negatives(literal),
                    )
            };
            let ThresholdChain { allowed, rule_position } = &mut node.chains[chain];
            if rule_position.is_none()
                && literal + 1 == allowed.end
                && branches[..kept_count].iter().any(dominates)
            {
                allowed.end = literal;
            } else {
                branches.swap(kept_count, index);
                kept_count += 1;
            }
        }
        branches.truncate(kept_count);
        Some((row, branches))
    }

    /// Removes the literals that would fall below the minimum gain, and those that exclude no negative
    /// example.
    fn prune_chains(&self, node: &mut PartialRule) {
        let (size, mut kept_count) = (node.size(), 0);
        let has_free_refinement = node.sets.iter().any(|set| set.is_in_rule)
            || node.chains.iter().any(|chain| chain.rule_position.is_some() && !chain.allowed.is_empty());
        for index in 0..node.chains.len() {
            let ThresholdChain { mut allowed, rule_position } = node.chains[index].clone();
            let size = size + usize::from(rule_position.is_none());
            let sum_duals =
                |literal| self.problem.sum_duals(&node.positives, self.problem.get_positives(literal));
            let mut tightest = allowed.clone().next_back().map(sum_duals);
            if tightest.is_some_and(|dual_sum| !self.is_within_bounds(dual_sum, size)) {
                allowed.end = find_partition_point(allowed.start..allowed.end - 1, |literal| {
                    self.is_within_bounds(sum_duals(literal), size)
                });
                tightest = allowed.clone().next_back().map(sum_duals);
            }
            let Some(tightest) = tightest else { continue };
            let (mut still_covered, mut excluded) = (0, 0);
            for (negatives, covered) in node.negatives.iter().zip(self.sample.get_negatives(allowed.end - 1))
            {
                still_covered |= negatives & covered;
                excluded |= negatives & !covered;
            }
            let can_refine =
                has_free_refinement || allowed.len() > 1 || self.is_within_bounds(tightest, size + 1);
            if excluded != 0 && (still_covered == 0 || can_refine) {
                node.chains[kept_count] = ThresholdChain { allowed, rule_position };
                kept_count += 1;
            }
        }
        node.chains.truncate(kept_count);
    }
}
