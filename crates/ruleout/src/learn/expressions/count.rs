//! Counts of conditions (M-of-N concepts), by hill climbing on the set of conditions.

use indexmap::IndexMap;
use rayon::prelude::*;

use super::Proposal;
use super::pairs::select_best;
use super::residuals::ResidualSum;
use super::sample::Sample;
use crate::Result;
use crate::bits::BitSet;
use crate::learn::round_threshold;
use crate::logic::{Condition, Definition, Expression, OperatorSet, Rule, parse_boolean};
use crate::search::literal::{CodePredicate, Literal};
use crate::table::MISSING_CODE;

/// With fewer conditions, a count is `and`, `or` or a comparison.
const MIN_ITEM_COUNT: usize = 3;
const MAX_ITEM_COUNT: usize = 24;
/// Columns with at most this many values are grouped by the values that they share.
const MAX_SHARED_DOMAIN_SIZE: usize = 8;
/// The most groups of columns that are tried as a start.
const MAX_GROUP_COUNT: usize = 4;
/// The bits that one more condition must save while climbing.
const ITEM_BITS: f64 = 4.0;

/// The conditions that a count starts with, and those that it can add.
#[derive(Debug, Clone)]
pub(super) struct CountStart {
    items: Vec<Literal>,
    pool: Vec<Literal>,
}

/// A count on the rows of a sample.
struct Counter<'a> {
    sample: &'a Sample<'a>,
    items: Vec<Literal>,
    counts: Vec<u8>,
}

/// The condition `count >= min` or, if `is_exact`, `count = min`.
#[derive(Clone, Copy)]
struct CountTest {
    min: usize,
    is_exact: bool,
}

/// The starts: for each value that many columns share, the tests for it; and the best condition of each best column.
pub(super) fn list_count_starts(sample: &Sample, operators: OperatorSet) -> Vec<CountStart> {
    let columns = sample.list_columns(|_, column| column.distinct_count() > 1);
    if columns.len() < MIN_ITEM_COUNT {
        return Vec::new();
    }
    let residuals = sample.residuals;
    let score_column = |&column: &usize| {
        let split = sample.get_plain_split(column)?;
        let is_threshold = matches!(split.predicate, CodePredicate::Above(_) | CodePredicate::Below(_));
        (operators.range || !is_threshold)
            .then_some((Literal { column, predicate: split.predicate }, split.gain_bits))
    };
    let scored: Vec<(Literal, f64)> = columns.par_iter().with_min_len(64).filter_map(score_column).collect();
    let pool = select_best(scored, MAX_ITEM_COUNT);

    let mut groups: IndexMap<String, Vec<(Literal, f64)>> = IndexMap::new();
    for &column in
        columns.iter().filter(|&&column| sample.get_column(column).distinct_count() <= MAX_SHARED_DOMAIN_SIZE)
    {
        for (code, sum) in sample
            .group_by_code(column, &residuals.values)
            .into_iter()
            .filter(|&(code, _)| code != MISSING_CODE)
        {
            let text = sample.get_column(column).value(code).text().to_lowercase();
            // The count of no follows from the count of yes.
            if sample.get_column(column).distinct_count() > 2 || parse_boolean(&text) != Some(false) {
                let literal = Literal { column, predicate: CodePredicate::Equal(code) };
                groups
                    .entry(text)
                    .or_default()
                    .push((literal, f64::MIN_POSITIVE + residuals.score_split(sum)));
            }
        }
    }
    let mut groups = Vec::from_iter(groups.into_values().filter(|group| group.len() >= MIN_ITEM_COUNT));
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    let groups = groups.into_iter().take(MAX_GROUP_COUNT).map(|group| select_best(group, MAX_ITEM_COUNT));
    // The best prefix of each list, which is in descending order of marginal effect.
    let build_start = |pool: Vec<Literal>| {
        let mut counter = Counter::new(sample, &[]);
        let gains = pool.iter().enumerate().map(|(index, &literal)| {
            counter.toggle_item(literal);
            (index + 1, counter.compute_score())
        });
        let (length, _) = gains.skip(MIN_ITEM_COUNT - 1).max_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(CountStart { items: pool[..length].to_vec(), pool })
    };
    groups.chain([pool]).filter_map(build_start).collect()
}

/// The count of the start's own conditions or, with `should_climb`, of those that hill climbing ends at.
pub(super) fn propose_count(
    sample: &Sample,
    start: &CountStart,
    should_climb: bool,
) -> Result<Option<Proposal>> {
    let mut counter = Counter::new(sample, &start.items);
    if should_climb {
        counter.climb(&start.pool);
    }
    let Some((test, part)) = counter.find_best_test() else { return Ok(None) };
    // A count that means `and` or `or` is no shorter than they are.
    let item_count = counter.items.len();
    if item_count < MIN_ITEM_COUNT || test.min == item_count || test.min == usize::from(!test.is_exact) {
        return Ok(None);
    }
    counter.items.sort_unstable();
    let table = sample.examples.table();
    let mut formulas = Vec::new();
    for &item in &counter.items {
        let mut condition: Condition = item.to_condition(table, OperatorSet::PLAIN);
        if should_climb && matches!(item.predicate, CodePredicate::Above(_) | CodePredicate::Below(_)) {
            let effects = counter.compute_effects(item, test);
            let rows = sample.residuals.rows.iter().zip(effects).filter(|&(_, effect)| effect != 0.0);
            condition.test = round_threshold(
                &condition,
                &BitSet::from_indices(table.row_count(), rows.map(|(&row, _)| row)),
                table,
            )?;
        }
        formulas.push(Definition::from(Rule::from_iter([condition])));
    }
    // Correlated conditions overlap, so only the strongest make the plain baseline.
    let scored = counter
        .items
        .iter()
        .filter_map(|item| Some((item.column, sample.get_plain_split(item.column)?.gain_bits)));
    let operands = select_best(scored.collect(), 2 * MIN_ITEM_COUNT);
    Ok(Some(Proposal::new(Expression::Count(formulas), part, 1.0 + (item_count as f64).log2(), operands)))
}

impl<'a> Counter<'a> {
    fn new(sample: &'a Sample<'a>, items: &[Literal]) -> Self {
        let mut counter = Self { sample, items: Vec::new(), counts: vec![0; sample.row_count()] };
        items.iter().for_each(|&item| counter.toggle_item(item));
        counter
    }

    /// Whether each row satisfies `literal`, which is on one code or one range of codes.
    fn evaluate_literal(&self, literal: Literal) -> impl Iterator<Item = u8> + use<'a> {
        let (min, max, excluded) = match literal.predicate {
            CodePredicate::Equal(code) => (code, code, MISSING_CODE),
            CodePredicate::NotEqual(code) => (1, u32::MAX, code),
            CodePredicate::Above(code) => (code + 1, u32::MAX, MISSING_CODE),
            CodePredicate::Below(code) => (1, code - 1, MISSING_CODE),
            _ => unreachable!("a count has only equalities and thresholds"),
        };
        self.sample
            .get_codes(literal.column)
            .iter()
            .map(move |&code| u8::from((min <= code) & (code <= max) & (code != excluded)))
    }

    /// Adds `literal`, or removes it if it is an item.
    fn toggle_item(&mut self, literal: Literal) {
        let position = self.items.iter().position(|&item| item == literal);
        let truths = self.evaluate_literal(literal);
        let step = if position.is_some() { u8::MAX } else { 1 };
        self.counts
            .iter_mut()
            .zip(truths)
            .for_each(|(count, truth)| *count = count.wrapping_add(truth.wrapping_mul(step)));
        match position {
            Some(position) => drop(self.items.remove(position)),
            None => self.items.push(literal),
        }
    }

    fn find_best_test(&self) -> Option<(CountTest, ResidualSum)> {
        let residuals = self.sample.residuals;
        let histogram =
            residuals.build_histogram(self.counts.iter().map(|&count| count.into()), self.items.len() + 1);
        let at_least = (1..histogram.len())
            .map(|min| (CountTest { min, is_exact: false }, histogram[min..].iter().copied().sum()));
        let exactly =
            histogram.iter().enumerate().map(|(min, &sum)| (CountTest { min, is_exact: true }, sum));
        residuals.find_best_split(at_least.chain(exactly))
    }

    fn compute_score(&self) -> f64 {
        let gain = self.find_best_test().map_or(0.0, |(_, part)| self.sample.residuals.compute_gain(part));
        gain - ITEM_BITS * self.items.len() as f64
    }

    /// Adds and removes conditions and moves thresholds while that raises the score.
    fn climb(&mut self, pool: &[Literal]) {
        let mut score = self.compute_score();
        for _ in 0..2 * MAX_ITEM_COUNT {
            let is_unused = |literal: &&Literal| self.items.iter().all(|item| item.column != literal.column);
            let mut moves = Vec::from_iter(
                pool.iter().filter(is_unused).chain(&self.items).map(|&literal| vec![literal]),
            );
            if let Some((test, part)) = self.find_best_test() {
                let sign = self.sample.residuals.compute_excess(part).signum();
                moves.extend(
                    self.items
                        .iter()
                        .filter_map(|&item| Some(vec![item, self.refit_threshold(item, test, sign)?])),
                );
            }
            let score_move = |literals: Vec<Literal>| {
                literals.iter().for_each(|&literal| self.toggle_item(literal));
                let score = self.compute_score();
                literals.iter().for_each(|&literal| self.toggle_item(literal));
                (literals, score)
            };
            let best = moves.into_iter().map(score_move).max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((literals, new_score)) = best.filter(|best| best.1 > score + 1e-6) else { break };
            literals.iter().for_each(|&literal| self.toggle_item(literal));
            score = new_score;
        }
    }

    /// For each row, the change in `test` if `item` goes from false to true: -1, 0 or 1.
    fn compute_effects(&self, item: Literal, test: CountTest) -> Vec<f64> {
        let evaluate = |count: usize| {
            f64::from(u8::from(if test.is_exact { count == test.min } else { count >= test.min }))
        };
        let other_counts = self
            .counts
            .iter()
            .zip(self.evaluate_literal(item))
            .map(|(count, truth)| usize::from(count - truth));
        other_counts.map(|count| evaluate(count + 1) - evaluate(count)).collect()
    }

    /// The threshold for `item` that makes `test` cover the most excess residual times `sign`, if it is another.
    fn refit_threshold(&self, item: Literal, test: CountTest, sign: f64) -> Option<Literal> {
        let is_lower_bound = match item.predicate {
            CodePredicate::Above(_) => true,
            CodePredicate::Below(_) => false,
            _ => return None,
        };
        let residuals = self.sample.residuals;
        let weigh_row = |(effect, &value): (f64, &ResidualSum)| ResidualSum {
            sum: sign * effect * residuals.compute_excess(value),
            weight: effect.abs(),
        };
        let values = Vec::from_iter(
            self.compute_effects(item, test).into_iter().zip(&residuals.values).map(weigh_row),
        );
        let mut groups = self.sample.group_by_code(item.column, &values);
        groups.retain(|(code, sum)| *code != MISSING_CODE && sum.weight > 0.0);
        if is_lower_bound {
            groups.reverse();
        }
        let prefixes = groups.iter().scan(0.0, |total, (code, sum)| {
            *total += sum.sum;
            Some((*code, *total))
        });
        let (code, _) = prefixes.max_by(|a, b| a.1.total_cmp(&b.1))?;
        let predicate =
            if is_lower_bound { CodePredicate::Above(code - 1) } else { CodePredicate::Below(code + 1) };
        (predicate != item.predicate).then_some(Literal { predicate, ..item })
    }
}
