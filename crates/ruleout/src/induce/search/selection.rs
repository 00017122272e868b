//! Chooses the cheapest set of rules from the pool.

use super::pool::{Objective, Rule, group_examples};
use crate::bits::BitSet;
use crate::search::set_cover::{CoverCandidate, CoverLimits, CoverOutcome, SetCover};
use crate::search::{Budget, StopReason};

/// A set of rules, with its cost on the sample.
#[derive(Clone)]
pub(in crate::induce) struct Selection {
    pub rules: Vec<Rule>,
    pub cost: usize,
}

/// The examples that `rules` cover: positives and negatives.
fn unite_coverage<'a>(rules: impl Iterator<Item = &'a Rule>, empty: &[BitSet; 2]) -> [BitSet; 2] {
    rules.fold(empty.clone(), |[mut positives, mut negatives], rule| {
        positives |= &rule.positives;
        negatives |= &rule.negatives;
        [positives, negatives]
    })
}

pub(super) struct Selector<'a> {
    pub pool: &'a [Rule],
    pub objective: Objective,
    /// The empty sets of positives and of negatives.
    pub empty: [BitSet; 2],
    pub budget: &'a Budget,
}

impl Selector<'_> {
    pub fn evaluate(&self, rules: Vec<Rule>) -> Selection {
        let [positives, negatives] = unite_coverage(rules.iter(), &self.empty);
        let size = rules.iter().map(Rule::size).sum();
        let cost = self.objective.compute_cost(
            size,
            negatives.count(),
            positives.universe_size() - positives.count(),
        );
        Selection { rules, cost }
    }

    /// Adds the rule that saves most while one does, and then drops the rules that have become unprofitable.
    fn complete_greedily(
        &self,
        mut rules: Vec<Rule>,
        excluded: Option<&Rule>,
    ) -> Result<Selection, StopReason> {
        loop {
            let [positives, negatives] = unite_coverage(rules.iter(), &self.empty).map(|covered| !covered);
            self.budget
                .spend((self.pool.len() * (positives.words().len() + negatives.words().len())) as u64)?;
            let compute_saving = |rule: &Rule| {
                (self.objective.miss_cost * rule.positives.count_intersection(&positives))
                    .saturating_sub(rule.size() + rule.negatives.count_intersection(&negatives))
            };
            let savings = self
                .pool
                .iter()
                .rev()
                .filter(|&rule| Some(rule) != excluded)
                .map(|rule| (compute_saving(rule), rule));
            match savings.max_by_key(|&(saving, _)| saving) {
                Some((1.., rule)) => rules.push(rule.clone()),
                _ => break,
            }
        }
        let mut best = self.evaluate(rules);
        for index in (0..best.rules.len()).rev() {
            let reduced = self.evaluate([&best.rules[..index], &best.rules[index + 1..]].concat());
            best = if reduced.cost <= best.cost { reduced } else { best };
        }
        Ok(best)
    }

    /// Local search from `best` and from the empty set, by replacing one rule at a time.
    pub fn improve(&self, best: &mut Selection) -> Result<(), StopReason> {
        for start in [best.rules.clone(), Vec::new()] {
            let (mut current, mut index) = (self.complete_greedily(start, None)?, 0);
            loop {
                if current.cost < best.cost {
                    *best = current.clone();
                }
                let Some(removed) = current.rules.get(index) else { break };
                let others = [&current.rules[..index], &current.rules[index + 1..]].concat();
                let neighbour = self.complete_greedily(others, Some(removed))?;
                (current, index) =
                    if neighbour.cost < current.cost { (neighbour, 0) } else { (current, index + 1) };
            }
        }
        Ok(())
    }

    /// Makes `best` optimal among the sets of `rules`, if one costs at most `objective.max_cost`.
    pub fn minimize(&self, rules: &[&Rule], best: &mut Selection, budget: &Budget) -> Result<(), StopReason> {
        if !self.objective.is_exact {
            return super::noisy::minimize(self, rules, best, budget);
        }
        let groups = group_examples(rules.iter().map(|rule| &rule.positives), self.empty[0].universe_size());
        let candidates = rules.iter().map(|&rule| CoverCandidate {
            payload: rule,
            cost: rule.size(),
            covered: rule.cover_groups(&groups),
        });
        let limits = CoverLimits { max_cost: self.objective.max_cost.min(1 << 24), max_count: None };
        let (cover, result) = match SetCover::new(groups.len(), limits.max_cost, candidates.collect())
            .minimize(limits, 0, budget)
        {
            CoverOutcome::Optimal(cover) => (Some(cover), Ok(())),
            CoverOutcome::Infeasible => (None, Ok(())),
            CoverOutcome::BestFound { best, stop, .. } => (best, Err(stop)),
        };
        if let Some(cover) = cover {
            *best = self.evaluate(cover.selected.into_iter().cloned().collect());
        }
        result
    }
}
