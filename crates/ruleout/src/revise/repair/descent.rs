//! Steepest descent on description length: an edit must save more bits in errors than it costs to encode.

use super::cost::RepairCost;
use super::diff;
use super::problem::RepairProblem;
use super::replacements::MAX_SCORED_ROWS_PER_CLASS;
use crate::Result;
use crate::bits::BitSet;
use crate::learn::exact::edits::EditedRules;
use crate::logic::{Condition, Definition, Rule};
use crate::search::label_stats::LabelStats;
use crate::search::{Budget, StopReason};

/// The work limit of one descent is `BASE_WORK` plus that of scanning `POSITION_SCAN_COUNT` positions.
const BASE_WORK: u64 = 1 << 28;
const POSITION_SCAN_COUNT: u64 = 200;
/// The work of scoring one replacement rule, apart from counting its rows.
const REPLACEMENT_WORK: usize = 100;
/// A move must save this many bits more than the best so far, so that rounding cannot break ties.
const MIN_SAVED_BITS: f64 = 1e-3;

pub(super) struct SteepestDescent<'a> {
    problem: &'a RepairProblem<'a>,
    cost: &'a RepairCost<'a>,
    /// The result of `learn`. Each of its rules is a candidate replacement for a whole rule.
    learned: &'a Definition,
    learned_coverage: Vec<BitSet>,
    /// The work of scoring every condition at one position of one rule.
    position_scan_work: u64,
    /// The work of scoring every learned rule as the replacement of one rule.
    learned_scan_work: u64,
}

/// Replaces the rule at `rule_index`, or drops it if `rule` is `None`.
struct RuleReplacement {
    rule_index: usize,
    rule: Option<Rule>,
    saved_bits: f64,
}

/// The state for scoring replacements of one rule while the other rules are fixed.
struct RuleNeighbourhood<'a> {
    rule_index: usize,
    covered_by_others: BitSet,
    errors_without_rule: usize,
    current_errors: usize,
    /// The code length of this rule's current edits and of all current errors.
    current_bits: f64,
    /// The best move over all rules so far.
    best: &'a mut Option<RuleReplacement>,
}

impl<'a> SteepestDescent<'a> {
    pub fn new(
        problem: &'a RepairProblem<'a>,
        cost: &'a RepairCost<'a>,
        learned: &'a Definition,
    ) -> Result<Self> {
        let table = problem.examples.table();
        let scored_cells =
            table.columns().len() * (table.row_count().min(2 * MAX_SCORED_ROWS_PER_CLASS) + 500);
        let learned_coverage = table.evaluate_each_rule(&learned.rules).collect::<Result<_>>()?;
        Ok(Self {
            problem,
            cost,
            learned,
            learned_coverage,
            position_scan_work: (scored_cells + table.row_count()) as u64,
            learned_scan_work: (learned.rules.len() * (REPLACEMENT_WORK + table.row_count() / 256)) as u64,
        })
    }

    /// The repair of least code length among the original definition, a descent from it, and a descent
    /// from the learned definition, and why a descent stopped early, if one did.
    pub fn find_best_repair(&self, budget: &Budget) -> Result<(EditedRules, Option<StopReason>)> {
        let (problem, max_work) = (self.problem, BASE_WORK + POSITION_SCAN_COUNT * self.position_scan_work);
        let [mut from_learned, mut from_original] =
            [problem.align_rules(self.learned), problem.truncate_to_language()];
        let learned_stop = self.descend(&mut from_learned, usize::MAX, &budget.with_work_limit(max_work))?;
        let max_edits = 2 * problem.compute_distance(&from_learned) + 2;
        let original_stop = self.descend(&mut from_original, max_edits, &budget.with_work_limit(max_work))?;
        let (mut best_rules, mut best_bits) = (Vec::new(), f64::INFINITY);
        for mut rules in [problem.truncate_to_language(), from_original, from_learned] {
            self.cost.drop_unprofitable_rules(&mut rules, budget)?;
            let bits = self.cost.compute_total_bits(&rules)?;
            if bits < best_bits {
                (best_rules, best_bits) = (rules, bits);
            }
        }
        Ok((best_rules, original_stop.or(learned_stop)))
    }

    /// Applies the best move until none saves bits, or the edit count exceeds `max_edits`.
    /// Returns the reason if `budget` ends first.
    fn descend(
        &self,
        rules: &mut EditedRules,
        max_edits: usize,
        budget: &Budget,
    ) -> Result<Option<StopReason>> {
        let problem = self.problem;
        while problem.compute_distance(rules) <= max_edits {
            budget.report_progress("repairing", None);
            // Charged in advance, because a scan that does not finish makes no move.
            let condition_count: usize = rules.iter().flatten().map(|rule| rule.conditions.len()).sum();
            let scan_work = (1 + rules.len() as u64) * (self.position_scan_work + self.learned_scan_work)
                + condition_count as u64 * self.position_scan_work;
            if let Err(reason) = budget.spend(scan_work) {
                return Ok(Some(reason));
            }
            let (counts, mut best) = (problem.coverage.count_coverage(rules.iter().flatten())?, None);
            let current_errors = problem.count_misclassified(&counts.find_covered_rows());
            let can_add_rule =
                problem.language.max_rules.is_none_or(|limit| rules.iter().flatten().count() < limit);
            for rule_index in 0..=rules.len() {
                let rule = rules.get(rule_index).and_then(Option::as_ref);
                if let Err(reason) = budget.spend(0) {
                    return Ok(Some(reason));
                }
                if rule.is_some() || can_add_rule {
                    let covered_by_others = counts.find_covered_rows_without(&problem.evaluate_rule(rule)?);
                    let mut neighbourhood = RuleNeighbourhood {
                        rule_index,
                        errors_without_rule: problem.count_misclassified(&covered_by_others),
                        covered_by_others,
                        current_errors,
                        current_bits: self.cost.compute_edit_bits(rule_index, rule)?
                            + self.cost.compute_error_bits(current_errors),
                        best: &mut best,
                    };
                    self.scan_neighbourhood(&mut neighbourhood, rule)?;
                }
            }
            let Some(RuleReplacement { rule_index, rule, .. }) = best else { break };
            rules.resize(rules.len().max(rule_index + 1), None);
            rules[rule_index] = rule;
        }
        Ok(None)
    }

    /// Records `rule` if it is the best move so far. `stats` counts the rows that only it would cover.
    fn score_replacement(
        &self,
        neighbourhood: &mut RuleNeighbourhood,
        rule: Option<Rule>,
        stats: LabelStats,
    ) -> Result<()> {
        let rule_index = neighbourhood.rule_index;
        let is_useless_edit = stats.positives() == 0
            && rule.is_some()
            && rule.as_ref() != self.problem.original.rules.get(rule_index);
        let saved_bits = neighbourhood.current_bits
            - self.cost.compute_edit_bits(rule_index, rule.as_ref())?
            - self.cost.compute_error_bits(
                neighbourhood.errors_without_rule + stats.negatives() - stats.positives(),
            );
        let is_best =
            saved_bits > neighbourhood.best.as_ref().map_or(0.0, |best| best.saved_bits) + MIN_SAVED_BITS;
        if is_best && !is_useless_edit && self.problem.language.allows(&rule.iter().cloned().collect()) {
            *neighbourhood.best = Some(RuleReplacement { rule_index, rule, saved_bits });
        }
        Ok(())
    }

    /// Scores dropping `rule`, replacing it whole, and adding, dropping or changing one condition.
    fn scan_neighbourhood(&self, neighbourhood: &mut RuleNeighbourhood, rule: Option<&Rule>) -> Result<()> {
        let (problem, original) = (self.problem, self.problem.original.rules.get(neighbourhood.rule_index));
        self.score_replacement(neighbourhood, None, LabelStats::default())?;
        let uncovered = problem.split_by_class(&!neighbourhood.covered_by_others.clone());
        let learned = self.learned.rules.iter().map(Some).zip(&self.learned_coverage);
        for (replacement, rows) in [(original, &problem.evaluate_rule(original)?)].into_iter().chain(learned)
        {
            let stats = uncovered.count_classes(rows);
            self.score_replacement(neighbourhood, replacement.cloned(), stats)?;
        }
        let rule = rule.cloned().unwrap_or_default();
        let current_gain = neighbourhood.errors_without_rule as isize - neighbourhood.current_errors as isize;
        // The position after the last condition adds a new one.
        for position in 0..=rule.conditions.len() {
            let decided =
                problem.coverage.find_decided_rows(&rule, position, &neighbourhood.covered_by_others)?;
            let mut score_condition = |condition: Option<Condition>, stats| {
                let mut edited = rule.clone();
                edited.conditions.splice(position..rule.conditions.len().min(position + 1), condition);
                self.score_replacement(neighbourhood, Some(edited), stats)
            };
            score_condition(None, problem.count_classes(&decided))?;
            for dropped in
                diff::get_conditions(original).iter().filter(|condition| !rule.conditions.contains(condition))
            {
                let rows = &decided & &*problem.coverage.evaluate_condition(dropped)?;
                score_condition(Some(dropped.clone()), problem.count_classes(&rows))?;
            }
            for (condition, stats) in
                problem.find_replacements(rule.conditions.get(position), &decided, current_gain)?
            {
                score_condition(Some(condition), stats)?;
            }
        }
        Ok(())
    }
}
