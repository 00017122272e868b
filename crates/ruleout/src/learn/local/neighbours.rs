//! The neighbourhood of a solution: smaller solutions for the frontier, and near ties for the rivals.

use super::hill_climber::HillClimber;
use super::pool::{PoolCondition, PoolRule, count_literals};
use super::scanner::MarginalGain;
use super::solution::CandidateRuleSet;
use crate::bits::BitSet;
use crate::search::StopReason;

/// The number of replacements that are tried for each condition.
const REPLACEMENT_COUNT: usize = 5;
/// The number of conditions that are tried as the first of a new two-condition rule.
const FIRST_CONDITION_COUNT: usize = 16;
/// The relative cost of negatives for that first condition, which is low because the second can exclude them.
const FIRST_CONDITION_NEGATIVE_WEIGHT: f32 = 0.1;
/// A gain per example that exceeds any condition's code length, so that code length only breaks ties.
const DOMINANT_GAIN_BITS: f32 = 64.0;
/// The values of a larger set are not deleted one at a time, which would take cubic time.
const MAX_DIVISIBLE_SET_SIZE: usize = 16;

/// The removal of one literal or one whole rule from a solution.
struct Deletion {
    rule_index: usize,
    /// `None` if the whole rule is removed.
    remaining_rule: Option<PoolRule>,
    /// The loss of the solution afterwards.
    loss: f64,
}

/// Each rule that results from removing one literal from `rule`, or a quarter of a large set.
fn list_literal_deletions(rule: &[PoolCondition]) -> impl Iterator<Item = PoolRule> {
    (0..rule.len()).flat_map(move |condition_index| {
        let value_count = rule[condition_index].literal_indices.len();
        let deleted_count = if value_count <= MAX_DIVISIBLE_SET_SIZE { 1 } else { value_count.div_ceil(4) };
        (0..value_count).step_by(deleted_count).map(move |start| {
            let mut shorter = rule.to_vec();
            shorter[condition_index].literal_indices.drain(start..value_count.min(start + deleted_count));
            shorter.retain(|condition| !condition.literal_indices.is_empty());
            shorter
        })
    })
}

impl HillClimber<'_> {
    /// Every deletion from `solution`, which is restored before returning.
    fn list_deletions(&self, solution: &mut CandidateRuleSet) -> Vec<Deletion> {
        let mut deletions = Vec::new();
        for rule_index in 0..solution.rules.len() {
            let rule = solution.remove_rule(rule_index);
            let context = self.build_context(solution);
            for remaining_rule in std::iter::once(None).chain(list_literal_deletions(&rule).map(Some)) {
                let loss = self.compute_loss(&context, remaining_rule.as_deref());
                deletions.push(Deletion { rule_index, remaining_rule, loss });
            }
            solution.insert_rule(self.pool, rule_index, rule);
        }
        deletions
    }

    /// Whether every deletion from `solution` increases its loss.
    pub fn is_irredundant(&self, solution: &mut CandidateRuleSet) -> bool {
        let loss = self.compute_loss(&self.build_context(solution), None);
        self.list_deletions(solution).iter().all(|deletion| deletion.loss > loss)
    }

    /// Archives ever smaller solutions, each time applying the deletion with the least added loss per literal.
    pub fn eliminate_backward(&mut self, mut solution: CandidateRuleSet) -> Result<(), StopReason> {
        while solution.rules.iter().any(|rule| !rule.is_empty()) {
            let loss = self.compute_loss(&self.build_context(&solution), None);
            let mut deletions = self.list_deletions(&mut solution);
            deletions.retain(|deletion| deletion.remaining_rule.as_ref().is_none_or(|rule| !rule.is_empty()));
            let compute_loss_per_literal = |deletion: &Deletion| match deletion.remaining_rule {
                Some(_) => deletion.loss - loss,
                None => {
                    (deletion.loss - loss)
                        / count_literals(&solution.rules[deletion.rule_index]).max(1) as f64
                }
            };
            let best = deletions
                .into_iter()
                .min_by(|a, b| compute_loss_per_literal(a).total_cmp(&compute_loss_per_literal(b)));
            let Some(Deletion { rule_index, remaining_rule, .. }) = best else { break };
            solution.remove_rule(rule_index);
            if let Some(mut rule) = remaining_rule {
                let max_size = count_literals(&rule);
                self.optimize_rule(&self.build_context(&solution), &mut rule, max_size)?;
                solution.insert_rule(self.pool, rule_index, rule);
            }
            self.score_and_archive(&solution);
        }
        Ok(())
    }

    /// A marginal gain that minimises loss first and code length second.
    fn compute_dominant_gain(&self) -> MarginalGain {
        let gains = self.pool.code.objective.error_costs().map(|cost| DOMINANT_GAIN_BITS * cost as f32);
        MarginalGain { gain_per_positive: gains.positives(), cost_per_negative: gains.negatives() }
    }

    /// Archives the best single condition with one value, with up to two values and with any number.
    pub fn archive_single_column_rules(&mut self) -> Result<(), StopReason> {
        self.scan_rows(&self.pool.sample.all_rows)?;
        for max_values in [1, 2, usize::MAX].map(|max_values| max_values.min(self.max_conditions)) {
            let condition = self
                .scanner
                .find_max_net_gain(self.compute_dominant_gain(), max_values)
                .filter(|_| max_values > 0 && self.max_rules > 0);
            let rules = Vec::from_iter(condition.map(|condition| vec![condition]));
            self.score_and_archive(&CandidateRuleSet::new(self.pool, rules));
        }
        Ok(())
    }

    /// Archives the solutions in which a new two-condition rule replaces a rule of `solution` or is added to it.
    pub fn archive_rule_variants(&mut self, solution: &CandidateRuleSet) -> Result<(), StopReason> {
        let gain = self.compute_dominant_gain();
        let first_gain = MarginalGain {
            cost_per_negative: FIRST_CONDITION_NEGATIVE_WEIGHT * gain.cost_per_negative,
            ..gain
        };
        for rule_index in (0..=solution.rules.len()).take(self.max_rules) {
            let mut variant = solution.clone();
            if rule_index < solution.rules.len() {
                variant.remove_rule(rule_index);
            }
            let uncovered_rows = variant.find_uncovered_rows();
            for first in self.find_top_conditions(&uncovered_rows, first_gain, FIRST_CONDITION_COUNT)? {
                let first_rows = self.pool.filter_rows(&uncovered_rows, [&first]);
                for second in self.find_top_conditions(&first_rows, gain, REPLACEMENT_COUNT)? {
                    variant.push_rule(self.pool, vec![first.clone(), second]);
                    self.score_and_archive(&variant);
                    variant.remove_last_rule();
                }
            }
        }
        Ok(())
    }

    /// Archives the best conjunction and the best disjunction of each literal with a second one, until the
    /// spent work reaches `work_limit`.
    pub fn archive_literal_pairs(&mut self, work_limit: u64) -> Result<(), StopReason> {
        let (pool, gain) = (self.pool, self.compute_dominant_gain());
        for index in (0..pool.literal_bits.len()).filter(|&index| pool.literal_bits[index].is_finite()) {
            if self.spent_work >= work_limit || self.max_rules.min(self.max_conditions) == 0 {
                break;
            }
            let first = pool.get_condition(index);
            let covered_rows = pool.filter_rows(&pool.sample.all_rows, [&first]);
            if self.max_conditions >= 2
                && let Some(second) = self.find_top_conditions(&covered_rows, gain, 1)?.pop()
            {
                self.score_and_archive(&CandidateRuleSet::new(pool, vec![vec![first.clone(), second]]));
            }
            let other_rows = &pool.sample.all_rows - &covered_rows;
            if self.max_rules >= 2
                && let Some(second) = self.find_top_conditions(&other_rows, gain, 1)?.pop()
            {
                self.score_and_archive(&CandidateRuleSet::new(pool, vec![vec![first], vec![second]]));
            }
        }
        Ok(())
    }

    /// The `count` single-literal conditions with the highest net gain within `rows`.
    fn find_top_conditions(
        &mut self,
        rows: &BitSet,
        gain: MarginalGain,
        count: usize,
    ) -> Result<Vec<PoolCondition>, StopReason> {
        self.scan_rows(rows)?;
        self.scanner.find_max_net_gain(gain, 1);
        Ok(std::iter::from_fn(|| self.scanner.pop_best_literal()).take(count).collect())
    }

    /// Archives the solutions that differ from `solution` in one condition or lack one of its rules.
    pub fn archive_condition_variants(&mut self, mut solution: CandidateRuleSet) -> Result<(), StopReason> {
        for rule_index in 0..solution.rules.len() {
            let rule = solution.remove_rule(rule_index);
            let context = self.build_context(&solution);
            let gain =
                self.compute_marginal_gain(&context, &self.pool.filter_rows(&context.uncovered_rows, &rule));
            let mut variants: Vec<PoolRule> = list_literal_deletions(&rule).collect();
            for condition_index in 0..rule.len() {
                let mut rest = rule.clone();
                rest.remove(condition_index);
                let rest_rows = self.pool.filter_rows(&context.uncovered_rows, &rest);
                let replacements = self.find_top_conditions(&rest_rows, gain, REPLACEMENT_COUNT)?;
                variants.extend(replacements.into_iter().map(|condition| [&rest[..], &[condition]].concat()));
            }
            self.score_and_archive(&solution);
            for variant in variants.into_iter().filter(|variant| !variant.is_empty()) {
                solution.insert_rule(self.pool, rule_index, variant);
                self.score_and_archive(&solution);
                solution.remove_rule(rule_index);
            }
            solution.insert_rule(self.pool, rule_index, rule);
        }
        Ok(())
    }
}
