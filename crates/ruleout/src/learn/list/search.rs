//! Local search over rule lists: optimise, move or remove a rule, and split a region with a new rule.

use super::evaluator::{
    Insertion, ListCondition, ListEvaluator, ListRule, ScoredList, compute_rule_bits, compute_rule_size,
};
use super::scanner::ConditionScanner;
use crate::Result;
use crate::bits::BitSet;
use crate::learn::description_length::MAX_THRESHOLD_COUNT;
use crate::learn::refine::find_best_threshold;
use crate::search::{Budget, StopReason};

/// The most rounds of optimising every rule and splitting every region.
const MAX_ROUNDS: usize = 4;
/// A round that saves fewer bits is the last.
const MIN_ROUND_GAIN_BITS: f64 = 4.0;
/// Optimising a new rule rarely saves more than this share of its bits, so one that needs more is skipped.
const MAX_OPTIMIZATION_GAIN_SHARE: f64 = 0.6;
/// The work after which no new move starts.
const WORK_LIMIT: u64 = 100_000_000;
/// The work of assigning one row to its region, relative to one histogram increment.
const PARTITION_WORK_PER_ROW: u64 = 4;
/// A move must save this many bits. Smaller gains only fit noise, and would prolong the search.
const MIN_GAIN_BITS: f64 = 0.5;
/// A rule and its negation split a region alike. This prefers the one that describes the rarest class.
const RARE_CLASS_PREFERENCE_BITS: f64 = 1.0;

/// The limits on a list.
#[derive(Debug, Clone, Copy)]
pub(super) struct ListLimits {
    /// The number of leading rules that must not change.
    pub frozen_count: usize,
    pub max_rules: usize,
    pub max_conditions: usize,
    pub max_size: usize,
}

pub(super) struct ListSearch<'a> {
    evaluator: &'a ListEvaluator<'a>,
    /// Without it, the search only moves thresholds and rules, and removes conditions and rules.
    scanner: Option<ConditionScanner<'a>>,
    limits: ListLimits,
    budget: &'a Budget,
    spent_work: u64,
    /// The regions whose rule is a local optimum.
    optimized_regions: foldhash::HashSet<BitSet>,
    /// The regions that no split improves.
    exhausted_regions: foldhash::HashSet<BitSet>,
    pub stop_reason: Option<StopReason>,
}

impl<'a> ListSearch<'a> {
    pub fn new(
        evaluator: &'a ListEvaluator<'a>,
        scanner: Option<ConditionScanner<'a>>,
        limits: ListLimits,
        budget: &'a Budget,
    ) -> Self {
        Self {
            evaluator,
            scanner,
            limits,
            budget,
            spent_work: 0,
            optimized_regions: Default::default(),
            exhausted_regions: Default::default(),
            stop_reason: None,
        }
    }

    /// Improves `list` until it is a local optimum or a limit is reached.
    pub fn improve_list(&mut self, mut list: ScoredList) -> Result<ScoredList> {
        self.exhausted_regions.clear();
        self.optimized_regions.clear();
        for round in 0..MAX_ROUNDS {
            let initial_bits = list.bits;
            self.optimize_all_rules(&mut list)?;
            self.split_all_regions(&mut list)?;
            if list.bits > initial_bits - MIN_ROUND_GAIN_BITS || round + 2 == MAX_ROUNDS {
                self.merge_overlapping_rules(&mut list)?;
            }
            if list.bits > initial_bits - MIN_ROUND_GAIN_BITS && list.bits <= initial_bits {
                break;
            }
        }
        Ok(list)
    }

    /// Optimises the rules of `list` twice, as one threshold depends on the others, and adds none.
    pub fn adjust_list(&mut self, mut list: ScoredList) -> Result<ScoredList> {
        for _ in 0..2 {
            self.optimize_all_rules(&mut list)?;
        }
        Ok(list)
    }

    /// Counts `work`, and returns whether the search may continue.
    fn spend_work(&mut self, work: u64) -> bool {
        self.spent_work += work;
        self.stop_reason = self.stop_reason.or(self.budget.spend(work).err());
        self.stop_reason.is_none() && self.spent_work < WORK_LIMIT
    }

    fn remove_rule(&mut self, list: &ScoredList, index: usize) -> ScoredList {
        self.spend_work(PARTITION_WORK_PER_ROW * list.cell_by_row.len() as u64);
        self.evaluator.score_list([&list.rules[..index], &list.rules[index + 1..]].concat())
    }

    /// Tries to replace each rule and the one that it overlaps most by a single rule. Where one rule covers
    /// what the noise conditions of another exclude, neither can change alone.
    fn merge_overlapping_rules(&mut self, list: &mut ScoredList) -> Result<()> {
        let mut index = self.limits.frozen_count + 1;
        while index < list.rules.len() && self.spend_work(0) {
            let rows = self.evaluator.find_rows(&list.rules[index]);
            let measure_overlap = |other: &usize| rows.count_intersection(&list.rows_by_region[*other]);
            let partner = (self.limits.frozen_count..index)
                .max_by_key(measure_overlap)
                .expect("the range is not empty");
            if 2 * measure_overlap(&partner) >= list.rows_by_region[index].count() {
                let rest = self.remove_rule(list, index);
                let others = self.remove_rule(&rest, partner);
                // The start has the conditions of the partner on the columns that both rules test.
                let mut rule = rest.rules[partner].clone();
                rule.retain(|condition| {
                    list.rules[index].iter().any(|other| other.column == condition.column)
                });
                if !rule.is_empty() {
                    let (rule, insertion) = self.optimize_rule(&others, rule)?;
                    index -= usize::from(self.try_insertion(list, others.rules, rule, insertion));
                }
            }
            index += 1;
        }
        Ok(())
    }

    /// Replaces `list` with `others` plus `rule`, if that is shorter. Returns whether it did.
    fn try_insertion(
        &self,
        list: &mut ScoredList,
        mut others: Vec<ListRule>,
        rule: ListRule,
        insertion: Insertion,
    ) -> bool {
        if insertion.bits >= list.bits - MIN_GAIN_BITS {
            return false;
        }
        others.insert(insertion.position, rule);
        let result = self.evaluator.score_valid_list(others, self.limits.frozen_count);
        (result.bits < list.bits - MIN_GAIN_BITS).then(|| *list = result).is_some()
    }

    /// Optimises each rule against the others, and removes those that do not save their own bits.
    fn optimize_all_rules(&mut self, list: &mut ScoredList) -> Result<()> {
        let mut index = self.limits.frozen_count;
        while index < list.rules.len() && self.spend_work(0) {
            let others = self.remove_rule(list, index);
            let rule = list.rules[index].clone();
            let (rule, insertion) = match self.optimized_regions.insert(list.rows_by_region[index].clone()) {
                true => self.optimize_rule(&others, rule)?,
                false => (rule.clone(), self.find_best_insertion(&others, &rule)),
            };
            if insertion.is_justified && insertion.bits < others.bits {
                self.try_insertion(list, others.rules, rule, insertion);
            } else if let shorter = self.evaluator.score_valid_list(others.rules, self.limits.frozen_count)
                && (shorter.rules.len() + 1 == list.rules.len() || shorter.bits < list.bits)
            {
                *list = shorter;
                continue;
            }
            index += 1;
        }
        Ok(())
    }

    /// Adds rules that specialise a rule of `list` or its default, or that start from no condition at the top.
    fn split_all_regions(&mut self, list: &mut ScoredList) -> Result<()> {
        let mut region = self.limits.frozen_count;
        while region <= list.rules.len() {
            let rows = list.rows_by_region[region].clone();
            let parent = list.rules.get(region).cloned().unwrap_or_default();
            if self.exhausted_regions.contains(&rows) || !self.add_rule(list, parent, region)? {
                self.exhausted_regions.insert(rows);
                region += 1;
            }
        }
        while list.rules.len() > self.limits.frozen_count
            && self.add_rule(list, Vec::new(), self.limits.frozen_count)?
        {}
        Ok(())
    }

    /// Tries to insert a specialisation of `parent`, which is proposed for `position`. Returns whether it did.
    fn add_rule(&mut self, list: &mut ScoredList, parent: ListRule, position: usize) -> Result<bool> {
        if list.rules.len() >= self.limits.max_rules || !self.spend_work(0) {
            return Ok(false);
        }
        let rows = list.exclude_earlier_regions(self.evaluator.find_rows(&parent), position);
        let marginal_bits = self.compute_marginal_bits(&list.counts);
        let mut candidates = Vec::new();
        for condition in self.propose_conditions(list, &parent, &rows, &marginal_bits, 2)? {
            let rule = [&parent[..], &[condition]].concat();
            let bits = self.find_best_insertion(list, &rule).bits;
            if bits.is_finite() && bits > list.bits + MAX_OPTIMIZATION_GAIN_SHARE * compute_rule_bits(&rule) {
                continue;
            }
            let (rule, insertion) = self.optimize_rule(list, rule)?;
            candidates.extend(insertion.is_justified.then_some((rule, insertion)));
        }
        let compute_score =
            |insertion: &Insertion| insertion.bits - RARE_CLASS_PREFERENCE_BITS * insertion.rare_class_rate;
        let best =
            candidates.into_iter().min_by(|(_, a), (_, b)| compute_score(a).total_cmp(&compute_score(b)));
        Ok(best
            .is_some_and(|(rule, insertion)| self.try_insertion(list, list.rules.clone(), rule, insertion)))
    }

    fn find_best_insertion(&self, others: &ScoredList, rule: &[ListCondition]) -> Insertion {
        self.evaluator.find_best_insertion(others, rule, self.limits.frozen_count)
    }

    fn compute_marginal_bits(&self, counts: &[f64]) -> Vec<f64> {
        let regions = counts.chunks(self.evaluator.class_count());
        regions.flat_map(|counts| self.evaluator.code.compute_marginal_bits(counts)).collect()
    }

    /// At most `count` conditions to add to `rule`, which would take `rows` from `others`.
    fn propose_conditions(
        &mut self,
        others: &ScoredList,
        rule: &[ListCondition],
        rows: &BitSet,
        marginal_bits: &[f64],
        count: usize,
    ) -> Result<Vec<ListCondition>> {
        let max_size = self.limits.max_conditions.min(self.limits.max_size.saturating_sub(others.size()));
        let max_values = max_size.saturating_sub(compute_rule_size(rule));
        let Some(scanner) = self.scanner.as_mut().filter(|_| max_values > 0) else { return Ok(Vec::new()) };
        let work = scanner.count_rows(others, rows, marginal_bits);
        let conditions = scanner.propose_conditions(max_values);
        self.spend_work(work);
        conditions
            .into_iter()
            .take(count)
            .map(|condition| self.evaluator.encode_condition(condition))
            .collect()
    }

    /// Replaces, removes and adds single conditions until `rule` is a local optimum for insertion into `others`.
    fn optimize_rule(&mut self, others: &ScoredList, mut rule: ListRule) -> Result<(ListRule, Insertion)> {
        let evaluator = self.evaluator;
        let mut insertion = self.find_best_insertion(others, &rule);
        // An index past the last condition stands for adding one.
        let (mut index, mut unchanged_count) = (rule.len(), 0);
        while unchanged_count <= rule.len() && self.spend_work(0) {
            index %= rule.len() + 1;
            let mut rest = rule.clone();
            let removed = (index < rule.len()).then(|| rest.remove(index));
            let rule_rows = others.exclude_earlier_regions(evaluator.find_rows(&rule), insertion.position);
            let rest_rows = others.exclude_earlier_regions(evaluator.find_rows(&rest), insertion.position);
            self.spend_work(PARTITION_WORK_PER_ROW * (rest_rows.count() + rule_rows.count()) as u64);
            let taken = evaluator.count_cells(others, &rule_rows);
            let remaining = Vec::from_iter(
                others.counts.iter().zip(&taken).map(|(count, taken)| (count - taken).max(0.0)),
            );
            let marginal_bits = self.compute_marginal_bits(&remaining);

            let mut conditions = self.propose_conditions(others, &rest, &rest_rows, &marginal_bits, 1)?;
            if let Some(removed) = &removed {
                conditions.retain(|condition| condition.condition != removed.condition);
                conditions.extend(self.move_threshold(
                    others,
                    removed,
                    &rest_rows,
                    &taken,
                    &marginal_bits,
                )?);
            }
            let mut trials = Vec::from_iter((removed.is_some() && !rest.is_empty()).then(|| rest.clone()));
            trials.extend(
                conditions
                    .into_iter()
                    .map(|condition| [&rest[..index], &[condition], &rest[index..]].concat()),
            );
            unchanged_count += 1;
            for trial in trials {
                let trial_insertion = self.find_best_insertion(others, &trial);
                let min_gain = if trial.len() < rule.len() { 0.0 } else { MIN_GAIN_BITS };
                if trial_insertion.bits < insertion.bits - min_gain {
                    (rule, insertion, unchanged_count) = (trial, trial_insertion, 0);
                }
            }
            index += 1;
        }
        Ok((rule, insertion))
    }

    /// The best threshold in the direction of `condition` among all values of its column, with the class
    /// distributions held fixed. The rule takes the counts `taken` from `others`, and `condition` decides `rows`.
    fn move_threshold(
        &self,
        others: &ScoredList,
        condition: &ListCondition,
        rows: &BitSet,
        taken: &[f64],
        marginal_bits: &[f64],
    ) -> Result<Option<ListCondition>> {
        let (evaluator, class_count) = (self.evaluator, self.evaluator.class_count());
        let column = &evaluator.table.columns()[condition.column];
        if self.scanner.is_some() && column.distinct_count() <= MAX_THRESHOLD_COUNT {
            return Ok(None);
        }
        let covered = Vec::from_iter(
            (0..class_count).map(|class| taken[class..].iter().step_by(class_count).sum::<f64>()),
        );
        let rule_bits = self.compute_marginal_bits(&covered);
        let gains = Vec::from_iter(
            marginal_bits.iter().zip(rule_bits.iter().cycle()).map(|(outside, inside)| outside - inside),
        );
        let get_gain = |row: usize| evaluator.get_weight(row) * gains[others.cell_by_row[row] as usize];
        let moved = find_best_threshold(&condition.condition, column, rows, get_gain);
        moved.map(|moved| evaluator.encode_condition(moved)).transpose()
    }
}
