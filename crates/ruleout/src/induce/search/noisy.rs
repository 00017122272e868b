//! Exact rule selection with errors, by branch and bound on a Lagrangian relaxation.
//!
//! Rules share their false positives, so those cannot be part of a rule's cost. Instead each negative divides
//! its cost among the positives, and a rule incurs a share only if it covers both. No program incurs a share
//! twice for one positive, so what remains is a facility location problem. Shares follow multiplicative
//! weights, and the prices of the positives follow subgradient ascent.

use super::pool::{Rule, group_examples};
use super::selection::{Selection, Selector};
use crate::bits::BitSet;
use crate::search::{Budget, StopReason};

/// The maximum number of pairs of a positive and a negative group. Each level of the search holds a share for each.
const MAX_SHARE_COUNT: usize = 4_000_000;
const ROOT_ITERATION_COUNT: usize = 400;
const NODE_ITERATION_COUNT: usize = 40;
/// The initial step sizes of the ascent. They fall linearly to 0.
const SHARE_GROWTH_RATE: f64 = 0.2;
const PRICE_STEP: f64 = 0.05;
/// A share grows as if it were larger by this fraction of the total, so that it can recover from 0.
const MIN_SHARE: f64 = 0.002;
/// The margin on a bound for rounding error.
const TOLERANCE: f64 = 0.01;

/// A rule that is neither selected nor excluded. Examples are in groups that the same rules cover.
#[derive(Clone)]
struct OpenRule<'a> {
    rule: &'a Rule,
    /// The groups that it covers and no selected rule does.
    positives: Vec<usize>,
    negatives: Vec<usize>,
    reduced_cost: f64,
    /// A moving average of whether the relaxation selects it.
    frequency: f64,
}

#[derive(Clone)]
struct Node<'a> {
    selected: Vec<&'a Rule>,
    open: Vec<OpenRule<'a>>,
    /// The sizes and false positives of `selected`.
    fixed_cost: usize,
    /// The size of each positive group that `selected` does not cover, or 0.
    positive_counts: Vec<usize>,
    prices: Vec<f64>,
    /// For each positive group, its unnormalised share of each negative group.
    shares: Vec<Vec<f32>>,
}

struct BranchAndBound<'a> {
    selector: &'a Selector<'a>,
    negative_counts: Vec<usize>,
    max_cost: usize,
    best: &'a mut Selection,
    budget: &'a Budget,
}

pub(super) fn minimize(
    selector: &Selector,
    rules: &[&Rule],
    best: &mut Selection,
    budget: &Budget,
) -> Result<(), StopReason> {
    let positive_groups =
        group_examples(rules.iter().map(|rule| &rule.positives), selector.empty[0].universe_size());
    let negative_groups =
        group_examples(rules.iter().map(|rule| &rule.negatives), selector.empty[1].universe_size());
    if positive_groups.len() * negative_groups.len() > MAX_SHARE_COUNT {
        return Err(StopReason::WorkLimit);
    }
    let list_groups = |covered: &BitSet, groups: &[Vec<usize>]| {
        Vec::from_iter((0..groups.len()).filter(|&index| covered.contains(groups[index][0])))
    };
    let open = rules.iter().map(|&rule| OpenRule {
        rule,
        positives: list_groups(&rule.positives, &positive_groups),
        negatives: list_groups(&rule.negatives, &negative_groups),
        reduced_cost: 0.0,
        frequency: 0.0,
    });
    let root = Node {
        selected: Vec::new(),
        open: open.collect(),
        fixed_cost: 0,
        positive_counts: positive_groups.iter().map(Vec::len).collect(),
        prices: positive_groups.iter().map(|group| 0.3 * group.len() as f64).collect(),
        shares: vec![vec![1.0; negative_groups.len()]; positive_groups.len()],
    };
    let negative_counts = negative_groups.iter().map(Vec::len).collect();
    BranchAndBound { selector, negative_counts, max_cost: selector.objective.max_cost, best, budget }
        .search(root, ROOT_ITERATION_COUNT)
}

impl BranchAndBound<'_> {
    fn search(&mut self, mut node: Node, mut iteration_count: usize) -> Result<(), StopReason> {
        let cost = node.fixed_cost + node.positive_counts.iter().sum::<usize>();
        if cost <= self.max_cost {
            *self.best = self.selector.evaluate(node.selected.iter().map(|&rule| rule.clone()).collect());
            self.selector.improve(self.best)?;
            self.max_cost = self.best.cost.saturating_sub(1);
        }
        node.open.retain(|open| {
            open.positives.iter().map(|&group| node.positive_counts[group]).sum::<usize>() > open.rule.size()
        });
        // One branch selects a rule. The next iteration is the branch that excludes it.
        while self.tighten_bound(&mut node, iteration_count)? {
            let score = |index: &usize| {
                node.open[*index].frequency
                    * (node.open[*index].positives.len() + node.open[*index].negatives.len()) as f64
            };
            let Some(index) = (0..node.open.len()).max_by(|left, right| score(left).total_cmp(&score(right)))
            else {
                break;
            };
            let OpenRule { rule, positives, negatives, .. } = node.open.remove(index);
            let mut child = node.clone();
            child.selected.push(rule);
            child.fixed_cost +=
                rule.size() + negatives.iter().map(|&group| self.negative_counts[group]).sum::<usize>();
            positives
                .iter()
                .for_each(|&group| (child.positive_counts[group], child.prices[group]) = (0, 0.0));
            for open in &mut child.open {
                open.positives.retain(|&group| child.positive_counts[group] > 0);
                open.negatives.retain(|group| negatives.binary_search(group).is_err());
            }
            iteration_count = NODE_ITERATION_COUNT;
            self.search(child, iteration_count)?;
        }
        Ok(())
    }

    /// Raises the bound, and excludes the rules that it rules out. Returns whether a better program may remain.
    fn tighten_bound(&self, node: &mut Node, iteration_count: usize) -> Result<bool, StopReason> {
        let mut totals = node.normalize_shares();
        let (mut assignments, mut surpluses) = (Vec::new(), Vec::new());
        for iteration in 0..iteration_count {
            let scales = Vec::from_iter(
                self.negative_counts.iter().zip(&totals).map(|(&count, total)| (count as f64 / total) as f32),
            );
            let (mut bound, mut work) = (node.fixed_cost as f64 + node.prices.iter().sum::<f64>(), 0);
            assignments.clear();
            for (index, open) in node.open.iter_mut().enumerate() {
                surpluses.clear();
                open.reduced_cost = open.rule.size() as f64;
                for &positive in &open.positives {
                    let (shares, mut surplus) = (&node.shares[positive], node.prices[positive] as f32);
                    for &negative in &open.negatives {
                        surplus -= shares[negative] * scales[negative];
                        if surplus <= 0.0 {
                            break;
                        }
                    }
                    if surplus > 0.0 {
                        open.reduced_cost -= f64::from(surplus);
                        surpluses.push((index, positive));
                    }
                }
                work += open.positives.len() * (1 + open.negatives.len());
                open.frequency += 0.05 * (f64::from(open.reduced_cost < 0.0) - open.frequency);
                if open.reduced_cost < 0.0 {
                    bound += open.reduced_cost;
                    assignments.extend_from_slice(&surpluses);
                }
            }
            self.budget.spend((work + totals.len() + node.prices.len()) as u64)?;
            let gap = self.max_cost as f64 + TOLERANCE - bound;
            if gap < 0.0 || node.open.is_empty() {
                return Ok(false);
            }
            let rate = 1.0 - iteration as f64 / iteration_count as f64;
            let (growth, step) = ((SHARE_GROWTH_RATE * rate) as f32, PRICE_STEP * rate);
            let mut assigned_counts = vec![0u32; node.prices.len()];
            for &(index, positive) in &assignments {
                assigned_counts[positive] += 1;
                // Few increases for each positive keep the shares within the range of a float.
                for &negative in node.open[index].negatives.iter().filter(|_| assigned_counts[positive] <= 2)
                {
                    let share = &mut node.shares[positive][negative];
                    let previous = *share;
                    *share += growth * (previous + (MIN_SHARE * totals[negative]) as f32);
                    totals[negative] += f64::from(*share) - f64::from(previous);
                }
            }
            for ((price, &count), assigned_count) in
                node.prices.iter_mut().zip(&node.positive_counts).zip(assigned_counts)
            {
                *price = (*price + step * count as f64 * (1.0 - f64::from(assigned_count.min(4))))
                    .clamp(0.0, count as f64);
            }
            node.open.retain(|open| open.reduced_cost <= gap);
            if totals.iter().any(|&total| total > 1e20) {
                totals = node.normalize_shares();
            }
        }
        Ok(true)
    }
}

impl Node<'_> {
    /// Gives each negative's shares only to the positives that a rule covers with it. Returns their totals.
    fn normalize_shares(&mut self) -> Vec<f64> {
        let negative_count = self.shares[0].len();
        let mut partners = vec![BitSet::empty(negative_count); self.shares.len()];
        for open in &self.open {
            let negatives = BitSet::from_indices(negative_count, open.negatives.iter().copied());
            open.positives.iter().for_each(|&positive| partners[positive] |= &negatives);
        }
        let sum_shares = |shares: &[Vec<f32>]| {
            let mut totals = vec![f64::from(f32::MIN_POSITIVE) * 1e10; negative_count];
            for (shares, partners) in shares.iter().zip(&partners) {
                partners.iter().for_each(|negative| totals[negative] += f64::from(shares[negative]));
            }
            totals
        };
        let totals = sum_shares(&self.shares);
        for (shares, partners) in self.shares.iter_mut().zip(&partners) {
            partners.iter().for_each(|negative| {
                shares[negative] = (f64::from(shares[negative]) / totals[negative]).max(1e-9) as f32
            });
        }
        sum_shares(&self.shares)
    }
}
