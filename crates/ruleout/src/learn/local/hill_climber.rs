//! The improving moves of the local search: grow a rule by FOIL gain, optimise it, add it or remove it.

use std::hash::BuildHasher;

use super::archive::{EPSILON_BITS, SolutionArchive};
use super::pool::{LiteralPool, PoolCondition, PoolRule, count_literals};
use super::scanner::{LiteralScanner, MarginalGain};
use super::solution::CandidateRuleSet;
use crate::bits::BitSet;
use crate::learn::description_length::compute_structure_bits;
use crate::learn::objective::LabelPartition;
use crate::logic::Language;
use crate::search::label_stats::{LabelStats, WeightedLabelStats};
use crate::search::{Budget, StopReason};

/// The coverage of the other rules, against which one rule is scored.
pub(super) struct RuleContext {
    pub uncovered_rows: BitSet,
    covered: WeightedLabelStats,
    /// The maximum size of the rule.
    max_size: usize,
}

/// The state of one search chain.
pub(super) struct HillClimber<'a> {
    pub pool: &'a LiteralPool<'a>,
    pub scanner: LiteralScanner<'a>,
    pub rng: fastrand::Rng,
    pub archive: SolutionArchive,
    pub spent_work: u64,
    /// Multiplier on the label bits. A higher value gives larger definitions.
    pub error_weight: f64,
    /// Multiplier on the weight of covered negative examples. A higher value gives more specific rules.
    pub false_positive_weight: f64,
    pub max_rules: usize,
    pub max_conditions: usize,
    max_size: usize,
    budget: &'a Budget,
    total: WeightedLabelStats,
    /// Hashes of the inputs for which `optimize_rule` finds no improvement.
    local_optima: foldhash::HashSet<u64>,
}

impl<'a> HillClimber<'a> {
    pub fn new(
        pool: &'a LiteralPool<'a>,
        language: &Language,
        max_size: usize,
        error_weight: f64,
        seed: u64,
        budget: &'a Budget,
    ) -> Self {
        Self {
            pool,
            scanner: LiteralScanner::new(pool),
            rng: fastrand::Rng::with_seed(seed),
            archive: SolutionArchive::default(),
            spent_work: 0,
            error_weight,
            false_positive_weight: 1.0,
            max_rules: language.max_rules.unwrap_or(usize::MAX),
            max_conditions: language.max_conditions.unwrap_or(usize::MAX),
            max_size,
            budget,
            total: pool.sample.count_labels(&pool.sample.all_rows),
            local_optima: foldhash::HashSet::default(),
        }
    }

    /// The total cost of the positive examples over that of the negative examples, and at least 1.
    pub fn compute_class_imbalance(&self) -> f64 {
        let costs = self.pool.code.objective.error_costs();
        (costs.positives() * self.total.positives() / (costs.negatives() * self.total.negatives().max(1.0)))
            .max(1.0)
    }

    /// Counts the coverage of every literal within `rows`, and charges the work to the budget.
    pub fn scan_rows(&mut self, rows: &BitSet) -> Result<(), StopReason> {
        let work = self.scanner.count_coverage(rows);
        self.spent_work += work;
        self.budget.spend(work)
    }

    pub fn build_context(&self, other_rules: &CandidateRuleSet) -> RuleContext {
        let uncovered_rows = other_rules.find_uncovered_rows();
        let used_size: usize = other_rules.rules.iter().map(|rule| count_literals(rule)).sum();
        let max_size = self.max_conditions.min(self.max_size.saturating_sub(used_size));
        RuleContext {
            covered: self.total - self.pool.sample.count_labels(&uncovered_rows),
            uncovered_rows,
            max_size,
        }
    }

    /// The class counts of the rows that `rule` covers and the other rules do not.
    fn count_new_coverage(&self, context: &RuleContext, rule: &[PoolCondition]) -> WeightedLabelStats {
        self.pool.sample.count_labels(&self.pool.filter_rows(&context.uncovered_rows, rule))
    }

    /// The loss of the other rules together with `rule`, if there is one.
    pub fn compute_loss(&self, context: &RuleContext, rule: Option<&[PoolCondition]>) -> f64 {
        let added = rule.map(|rule| self.count_new_coverage(context, rule)).unwrap_or_default();
        let uncovered = self.total - (context.covered + added);
        self.pool
            .code
            .objective
            .compute_loss(LabelPartition { covered: &[context.covered, added], uncovered })
    }

    /// The label bits when one more rule covers `added`, before `error_weight` is applied.
    fn compute_label_bits(&self, context: &RuleContext, added: WeightedLabelStats) -> f64 {
        let reweight = |stats: WeightedLabelStats| {
            LabelStats::new(stats.positives(), self.false_positive_weight * stats.negatives())
        };
        let partition = LabelPartition {
            covered: &[reweight(context.covered), reweight(added)],
            uncovered: self.total - (context.covered + added),
        };
        self.pool.sample.information_share * self.pool.code.objective.compute_search_bits(partition)
    }

    /// The bits of `rule`, which newly covers `added`, plus the weighted label bits.
    fn score_rule(&self, context: &RuleContext, rule: &[PoolCondition], added: WeightedLabelStats) -> f64 {
        self.pool.compute_rule_bits(rule) + self.error_weight * self.compute_label_bits(context, added)
    }

    /// The linear approximation of the weighted label bits, around a rule that newly covers `rule_rows`.
    pub fn compute_marginal_gain(&self, context: &RuleContext, rule_rows: &BitSet) -> MarginalGain {
        let (added, costs) =
            (self.pool.sample.count_labels(rule_rows), self.pool.code.objective.error_costs());
        let with_one_more_negative = self.compute_label_bits(context, added + LabelStats::new(0.0, 1.0));
        let slope = self.error_weight * (with_one_more_negative - self.compute_label_bits(context, added));
        MarginalGain {
            gain_per_positive: (slope * costs.positives() / (self.false_positive_weight * costs.negatives()))
                as f32,
            cost_per_negative: slope as f32,
        }
    }

    /// Returns the bits that the search minimises, and offers `solution` to the archive at its unweighted bits.
    pub fn score_and_archive(&mut self, solution: &CandidateRuleSet) -> f64 {
        let context = self.build_context(solution);
        let model_bits =
            compute_structure_bits(solution.rules.iter().filter(|rule| !rule.is_empty()).count())
                + solution.rules.iter().map(|rule| self.pool.compute_rule_bits(rule)).sum::<f64>();
        let label_bits = self.compute_label_bits(&context, LabelStats::default());
        if self.false_positive_weight == 1.0 {
            let loss = self.compute_loss(&context, None);
            self.archive.offer_solution(self.pool, &solution.rules, model_bits + label_bits, loss);
        }
        model_bits + self.error_weight * label_bits
    }

    /// Whether adding `rule` to `other_rule_count` rules shortens the description.
    fn is_improvement(&self, context: &RuleContext, rule: &[PoolCondition], other_rule_count: usize) -> bool {
        let bits_with_rule = self.score_rule(context, rule, self.count_new_coverage(context, rule))
            + compute_structure_bits(other_rule_count + 1)
            - compute_structure_bits(other_rule_count);
        !rule.is_empty()
            && bits_with_rule
                < self.error_weight * self.compute_label_bits(context, LabelStats::default()) - EPSILON_BITS
    }

    /// Grows a rule by FOIL gain around a random uncovered positive example, and returns its best prefix.
    fn grow_rule(&mut self, context: &RuleContext) -> Result<Option<PoolRule>, StopReason> {
        let pool = self.pool;
        let Some(seed_row) = pool.sample.draw_positive_row(&context.uncovered_rows, &mut self.rng) else {
            return Ok(None);
        };
        let costs = pool.code.objective.error_costs();
        let negative_weight = (self.false_positive_weight * costs.negatives() / costs.positives()) as f32;
        let (mut rule, mut rule_rows) = (Vec::new(), context.uncovered_rows.clone());
        let (mut best_bits, mut best_length) = (f64::INFINITY, 0);
        while rule.len() < context.max_size {
            self.scan_rows(&rule_rows)?;
            let Some(condition) = self.scanner.find_max_foil_gain(seed_row, negative_weight) else { break };
            pool.retain_covered_rows(&mut rule_rows, &condition);
            rule.push(condition);
            let added = pool.sample.count_labels(&rule_rows);
            let bits = self.score_rule(context, &rule, added);
            if bits < best_bits {
                (best_bits, best_length) = (bits, rule.len());
            }
            // Optimistic bound: no specialisation can do better than excluding only the negative examples.
            if self.score_rule(context, &rule, LabelStats::new(added.positives(), 0.0)) >= best_bits {
                break;
            }
        }
        rule.truncate(best_length);
        Ok(Some(rule))
    }

    /// Replaces, removes and adds single conditions until `rule` is a local optimum of at most `max_size`.
    pub fn optimize_rule(
        &mut self,
        context: &RuleContext,
        rule: &mut PoolRule,
        max_size: usize,
    ) -> Result<(), StopReason> {
        let (pool, weights) = (self.pool, [self.error_weight, self.false_positive_weight].map(f64::to_bits));
        let hash_input = |rule: &[PoolCondition]| {
            foldhash::quality::FixedState::default().hash_one((
                context.uncovered_rows.words(),
                rule,
                weights,
                max_size,
            ))
        };
        if self.local_optima.contains(&hash_input(rule)) {
            return Ok(());
        }
        let rule_rows = pool.filter_rows(&context.uncovered_rows, &*rule);
        let mut bits = self.score_rule(context, rule, pool.sample.count_labels(&rule_rows));
        let mut gain = self.compute_marginal_gain(context, &rule_rows);
        // An index past the last condition stands for adding one.
        let (mut index, mut unchanged_count) = (0, 0);
        while unchanged_count <= rule.len() {
            index %= rule.len() + 1;
            let mut trial = rule.clone();
            if index < rule.len() {
                trial.remove(index);
            }
            let mut trial_rows = pool.filter_rows(&context.uncovered_rows, &trial);
            let added = pool.sample.count_labels(&trial_rows);
            // The empty rule may save bits at first, but would leave no rows for other rules.
            let mut trial_bits =
                if trial.is_empty() { f64::INFINITY } else { self.score_rule(context, &trial, added) };
            let max_values = max_size.saturating_sub(count_literals(&trial));
            if max_values > 0 && added.negatives() > 0.0 {
                self.scan_rows(&trial_rows)?;
                if let Some(condition) = self.scanner.find_max_net_gain(gain, max_values) {
                    let extended_rows = pool.filter_rows(&trial_rows, [&condition]);
                    trial.insert(index, condition);
                    let extended_bits =
                        self.score_rule(context, &trial, pool.sample.count_labels(&extended_rows));
                    if extended_bits < trial_bits {
                        (trial_bits, trial_rows) = (extended_bits, extended_rows);
                    } else {
                        trial.remove(index);
                    }
                }
            }
            unchanged_count += 1;
            if trial_bits < bits - EPSILON_BITS {
                unchanged_count = usize::from(trial.len() >= rule.len());
                (*rule, bits, gain) = (trial, trial_bits, self.compute_marginal_gain(context, &trial_rows));
            }
            index += 1;
        }
        rule.sort();
        self.local_optima.insert(hash_input(rule));
        Ok(())
    }

    /// Appends a new rule and returns whether it shortens the description. Returns `None` if a size limit is
    /// reached or every positive example is covered.
    pub fn add_rule(&mut self, solution: &mut CandidateRuleSet) -> Result<Option<bool>, StopReason> {
        let context = self.build_context(solution);
        let has_room = solution.rules.len() < self.max_rules && context.max_size > 0;
        let Some(mut rule) = self.grow_rule(&context)?.filter(|_| has_room) else {
            return Ok(None);
        };
        self.optimize_rule(&context, &mut rule, context.max_size)?;
        let is_improvement = self.is_improvement(&context, &rule, solution.rules.len());
        solution.push_rule(self.pool, rule);
        Ok(Some(is_improvement))
    }

    /// Sequential covering: adds improving rules until `max_failures` consecutive attempts fail or
    /// `spent_work` reaches `work_limit`.
    pub fn add_improving_rules(
        &mut self,
        solution: &mut CandidateRuleSet,
        max_failures: usize,
        work_limit: u64,
    ) -> Result<(), StopReason> {
        let mut failure_count = 0;
        while failure_count < max_failures
            && self.spent_work < work_limit
            && let Some(is_improvement) = self.add_rule(solution)?
        {
            self.score_and_archive(solution);
            if is_improvement {
                failure_count = 0;
            } else {
                solution.remove_last_rule();
                failure_count += 1;
            }
        }
        Ok(())
    }

    /// Optimises each unfrozen rule against the others once, and removes those that save no bits.
    pub fn optimize_all_rules(&mut self, solution: &mut CandidateRuleSet) -> Result<(), StopReason> {
        let mut index = solution.unfrozen_indices().start;
        while index < solution.rules.len() {
            let mut rule = solution.remove_rule(index);
            let context = self.build_context(solution);
            let outcome = self.optimize_rule(&context, &mut rule, context.max_size);
            if self.is_improvement(&context, &rule, solution.rules.len()) {
                solution.insert_rule(self.pool, index, rule);
                index += 1;
            }
            outcome?;
        }
        Ok(())
    }
}
