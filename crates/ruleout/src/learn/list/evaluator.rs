//! Exact evaluation of rule lists on a table. A list splits the rows into *regions*: one for each rule,
//! with the rows that it is the first to cover, and a last one for the default.

use std::rc::Rc;

use super::code::{MIN_RATE_GAIN_SHARE, RateCode};
use crate::Result;
use crate::bits::BitSet;
use crate::learn::description_length::ConditionCodeLengths;
use crate::logic::{Condition, Rule};
use crate::table::Table;

/// Subtracting sums of fractional weights leaves a rounding error below this.
const MIN_COUNT: f64 = 1e-7;
/// With two classes, the index of the positive one.
const POSITIVE_CLASS: usize = 1;

/// A condition with its coverage and weighted code length.
#[derive(Debug, Clone)]
pub(super) struct ListCondition {
    pub condition: Condition,
    pub column: usize,
    rows: Rc<BitSet>,
    bits: f64,
}

pub(super) type ListRule = Vec<ListCondition>;

pub(super) fn compute_rule_bits(rule: &[ListCondition]) -> f64 {
    rule.iter().map(|condition| condition.bits).sum()
}

/// The size of `rule`, in which each value of a set counts as one condition.
pub(super) fn compute_rule_size(rule: &[ListCondition]) -> usize {
    rule.iter().map(|condition| condition.condition.size()).sum()
}

pub(super) fn decode_rule(rule: &[ListCondition]) -> Rule {
    rule.iter().map(|condition| condition.condition.clone()).collect()
}

/// A rule list with its regions.
#[derive(Clone)]
pub(super) struct ScoredList {
    pub rules: Vec<ListRule>,
    pub rows_by_region: Vec<BitSet>,
    /// For each row, its region times the class count, plus its class: an index into `counts`.
    pub cell_by_row: Vec<u32>,
    /// The class counts of each region in turn.
    pub counts: Vec<f64>,
    /// The value of the objective.
    pub bits: f64,
}

impl ScoredList {
    pub fn size(&self) -> usize {
        self.rules.iter().map(|rule| compute_rule_size(rule)).sum()
    }

    /// The subset of `rows` that no rule before `position` covers.
    pub fn exclude_earlier_regions(&self, mut rows: BitSet, position: usize) -> BitSet {
        self.rows_by_region[..position].iter().for_each(|region_rows| rows -= region_rows);
        rows
    }
}

/// The effect of inserting a rule into a list.
#[derive(Debug, Clone, Copy)]
pub(super) struct Insertion {
    pub position: usize,
    /// The objective afterwards. It is infinite if the rule is valid at no position.
    pub bits: f64,
    /// Whether the rule saves enough under the rate code alone.
    pub is_justified: bool,
    /// The share of the table's rarest class among the rows that the rule takes.
    pub rare_class_rate: f64,
}

/// A table with its labels, and the objective on it.
pub(super) struct ListEvaluator<'a> {
    pub table: &'a Table,
    pub class_by_row: Vec<u32>,
    pub weights: Option<&'a [f64]>,
    pub condition_bits: &'a [ConditionCodeLengths],
    pub code: RateCode,
    pub rarest_class: usize,
    /// Whether a valid definition may have rules and conditions that change no prediction.
    pub allows_redundancy: bool,
    /// For each class, the number of input rows that one row of `table` represents.
    pub expansion_factors: Vec<f64>,
    /// The minimum number of input rows in a region.
    pub min_rows: f64,
}

impl ListEvaluator<'_> {
    pub fn class_count(&self) -> usize {
        self.expansion_factors.len()
    }

    #[inline(always)]
    pub fn get_weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    pub fn encode_condition(&self, condition: Condition) -> Result<ListCondition> {
        let column = self.table.schema().find_column(&condition.column)?;
        Ok(ListCondition {
            column,
            rows: Rc::new(self.table.evaluate_condition(&condition)?),
            bits: self.code.model_weight * self.condition_bits[column].compute_bits(&condition.test),
            condition,
        })
    }

    pub fn encode_rules(&self, rules: &[Rule]) -> Result<Vec<ListRule>> {
        let encode_rule = |rule: &Rule| {
            rule.conditions.iter().map(|condition| self.encode_condition(condition.clone())).collect()
        };
        rules.iter().map(encode_rule).collect()
    }

    /// The rows that satisfy all `conditions`.
    pub fn find_rows<'c>(&self, conditions: impl IntoIterator<Item = &'c ListCondition>) -> BitSet {
        let mut rows = BitSet::full(self.table.row_count());
        conditions.into_iter().for_each(|condition| rows &= &condition.rows);
        rows
    }

    pub fn score_list(&self, rules: Vec<ListRule>) -> ScoredList {
        let class_count = self.class_count();
        let mut remaining_rows = BitSet::full(self.table.row_count());
        let mut rows_by_region = Vec::new();
        for rule in &rules {
            let rows = &self.find_rows(rule) & &remaining_rows;
            remaining_rows -= &rows;
            rows_by_region.push(rows);
        }
        rows_by_region.push(remaining_rows);
        let mut cell_by_row = self.class_by_row.clone();
        let mut counts = vec![0.0; rows_by_region.len() * class_count];
        for (region, rows) in rows_by_region.iter().enumerate() {
            for row in rows.iter() {
                cell_by_row[row] += (region * class_count) as u32;
                counts[cell_by_row[row] as usize] += self.get_weight(row);
            }
        }
        let label_bits = (counts.chunks(class_count))
            .map(|counts| self.code.compute_rate_bits(counts) + self.code.compute_error_bits(counts));
        let bits = label_bits.sum::<f64>() + rules.iter().map(|rule| compute_rule_bits(rule)).sum::<f64>();
        ScoredList { rules, rows_by_region, cell_by_row, counts, bits }
    }

    /// Scores `rules`, after removing the rules and conditions that make the list invalid.
    /// The first `frozen_count` stay.
    pub fn score_valid_list(&self, rules: Vec<ListRule>, frozen_count: usize) -> ScoredList {
        let mut list = self.score_list(rules);
        loop {
            if let Some(index) = self.find_invalid_rule(&list, frozen_count) {
                list.rules.remove(index);
            } else if !self.allows_redundancy
                && let Some((index, condition_index)) = self.find_redundant_condition(&list, frozen_count)
            {
                list.rules[index].remove(condition_index);
            } else {
                return list;
            }
            list = self.score_list(list.rules);
        }
    }

    /// The indices of a rule of the definition and of a condition in it that changes no prediction.
    fn find_redundant_condition(&self, list: &ScoredList, frozen_count: usize) -> Option<(usize, usize)> {
        let mut regions = list.counts.chunks(self.class_count()).skip(frozen_count);
        let first_negative = frozen_count + regions.position(|counts| !self.predicts_positive(counts))?;
        let negative_rows =
            list.exclude_earlier_regions(BitSet::full(self.table.row_count()), first_negative);
        (frozen_count..first_negative).find_map(|index| {
            let rule = &list.rules[index];
            let is_redundant = |&skipped: &usize| {
                !self.find_rows(rule[..skipped].iter().chain(&rule[skipped + 1..])).intersects(&negative_rows)
            };
            Some((index, (0..rule.len()).find(is_redundant)?))
        })
    }

    fn has_enough_rows(&self, counts: &[f64]) -> bool {
        let row_count: f64 =
            counts.iter().zip(&self.expansion_factors).map(|(count, factor)| count * factor).sum();
        row_count > MIN_COUNT && row_count + MIN_COUNT >= self.min_rows
    }

    fn predicts_positive(&self, counts: &[f64]) -> bool {
        self.class_count() == 2 && self.code.predict_class(counts) == POSITIVE_CLASS
    }

    /// In a valid list, every region has enough rows. With two classes, the positive rules also come first,
    /// and they are an irredundant definition unless the default is positive too.
    fn find_invalid_rule(&self, list: &ScoredList, frozen_count: usize) -> Option<usize> {
        let last_rule = list.rules.len().checked_sub(1).filter(|&index| index >= frozen_count)?;
        let regions = || list.counts.chunks(self.class_count()).enumerate().skip(frozen_count);
        if let Some((region, _)) = regions().rfind(|(_, counts)| !self.has_enough_rows(counts)) {
            return Some(region.min(last_rule));
        }
        let (first_negative, _) = regions().find(|(_, counts)| !self.predicts_positive(counts))?;
        let (last_positive, _) = regions().rfind(|(_, counts)| self.predicts_positive(counts))?;
        if last_positive > first_negative {
            return Some(if last_positive > last_rule { first_negative } else { last_positive });
        }
        if self.allows_redundancy {
            return None;
        }
        let mut later_rows = BitSet::empty(self.table.row_count());
        (frozen_count..first_negative).rfind(|&index| {
            let is_redundant = list.rows_by_region[index].is_subset(&later_rows);
            later_rows |= &self.find_rows(&list.rules[index]);
            is_redundant
        })
    }

    /// The part of `list.counts` that is in `rows`.
    pub fn count_cells(&self, list: &ScoredList, rows: &BitSet) -> Vec<f64> {
        let mut counts = vec![0.0; list.counts.len()];
        rows.iter().for_each(|row| counts[list.cell_by_row[row] as usize] += self.get_weight(row));
        counts
    }

    /// The best position for `rule` in `list`, from `min_position` on. One count of its rows scores them all.
    pub fn find_best_insertion(
        &self,
        list: &ScoredList,
        rule: &[ListCondition],
        min_position: usize,
    ) -> Insertion {
        let (class_count, code, default_region) = (self.class_count(), &self.code, list.rules.len());
        let taken_counts = self.count_cells(list, &self.find_rows(rule));
        let rule_bits = compute_rule_bits(rule);
        let unfrozen_regions = list.counts.chunks(class_count).skip(min_position);
        let first_negative =
            min_position + unfrozen_regions.take_while(|counts| self.predicts_positive(counts)).count();
        let mut best = Insertion {
            position: default_region,
            bits: f64::INFINITY,
            is_justified: false,
            rare_class_rate: 0.0,
        };
        let (mut covered, mut remaining) = (vec![0.0; class_count], vec![0.0; class_count]);
        // The changes in the regions from `position` on.
        let (mut rate_change, mut error_change) = (0.0, 0.0);
        let (mut precedes_positive, mut is_irredundant) = (false, self.allows_redundancy);
        for position in (min_position..=default_region).rev() {
            let cells = position * class_count..(position + 1) * class_count;
            let (before, taken) = (&list.counts[cells.clone()], &taken_counts[cells]);
            for class in 0..class_count {
                covered[class] += taken[class];
                remaining[class] = (before[class] - taken[class]).max(0.0);
            }
            let is_remainder_positive = self.predicts_positive(&remaining);
            precedes_positive |= is_remainder_positive;
            is_irredundant |= is_remainder_positive && position == default_region;
            if taken.iter().any(|&count| count > 0.0) {
                rate_change += code.compute_rate_bits(&remaining) - code.compute_rate_bits(before);
                error_change += code.compute_error_bits(&remaining) - code.compute_error_bits(before);
                is_irredundant |= !is_remainder_positive;
                if remaining.iter().sum::<f64>() < MIN_COUNT && position < default_region {
                    rate_change -= compute_rule_bits(&list.rules[position]);
                } else if !self.has_enough_rows(&remaining) {
                    break;
                }
            }
            let is_ordered = match self.predicts_positive(&covered) {
                true => position <= first_negative && is_irredundant,
                false => !precedes_positive,
            };
            if !is_ordered || !self.has_enough_rows(&covered) {
                continue;
            }
            let rate_gain = -rate_change - code.compute_rate_bits(&covered);
            let bits = list.bits + rule_bits - rate_gain + error_change + code.compute_error_bits(&covered);
            if bits < best.bits - MIN_COUNT {
                best = Insertion {
                    position,
                    bits,
                    rare_class_rate: covered[self.rarest_class] / covered.iter().sum::<f64>(),
                    is_justified: rate_gain >= MIN_RATE_GAIN_SHARE * rule_bits,
                };
            }
        }
        best
    }
}
