//! Stepwise selection of a scorecard's rules, by minimum description length.
//!
//! A move adds a term, removes one, or replaces one by a rule that differs in one condition. The score test
//! ranks the moves, and a full refit decides. Rules are rescanned lazily, most promising first.

use std::collections::BTreeMap;
use std::f64::consts::LN_2;
use std::mem::discriminant;
use std::sync::Arc;

use rayon::prelude::*;

use super::ScorecardOptions;
use super::bins::{BinnedRows, ColumnBins};
use super::candidates::{CodedCondition, ColumnCandidates};
use super::glm::{GlmFit, sum_coefficients};
use super::model::Link;
use super::patterns::{MAX_TERM_COUNT, PatternCounts, build_patterns, get_label_value};
use super::score_test::{ScoreTest, get_row_weight};
use crate::bits::BitSet;
use crate::learn::description_length::TwoPartCode;
use crate::learn::expressions::{MAX_RESIDUAL_ROWS, Residuals};
use crate::logic::OperatorSet;
use crate::search::literal::CodePredicate;
use crate::search::sampling::sample_rows;
use crate::search::{Budget, StopReason};
use crate::table::Examples;

/// A rule must save this share of its code length. The full length is a bound for the best of all rules, and
/// would reject many real effects. Chosen by cross-validation on the benchmark tables, as are the next three.
const CODE_LENGTH_SHARE: f64 = 0.45;
/// Size costs this share of the label's entropy, times its square. It keeps a large table's scorecard short.
const SIZE_COST_SHARE: f64 = 2.5e-5;
/// Added for each condition of a rule after the first, as an interaction is less likely than a main effect.
const INTERACTION_BITS: f64 = 3.0;
/// A term covers this many rows, or a twentieth of a smaller table, so that it does not fit single outliers.
const MIN_TERM_ROWS: f64 = 10.0;
/// The conditions in one rule, unless the language sets the limit.
const DEFAULT_MAX_RULE_SIZE: usize = 4;
/// Each step rescans this many earlier parents, besides the new ones, and refits at most this many moves.
const RESCANS_PER_STEP: usize = 2;
const MAX_REFITS_PER_STEP: usize = 4;
/// A refit during the search stops within this many nats of its optimum.
const SEARCH_TOLERANCE: f64 = 0.01;
/// A move must lower the objective by this many nats, well above the tolerance, so that the search cannot cycle.
const MIN_GAIN: f64 = 0.1;
/// A model is significant if it saves this many bits beyond its code length, so that random labels pass in
/// under 5 % of tables.
const SIGNIFICANCE_MARGIN_BITS: f64 = 2.5;
/// Rules are scanned on several threads when the table has at least this many cells.
const MIN_PARALLEL_CELL_COUNT: usize = 200_000;

/// A conjunction, with its conditions sorted.
pub(super) type CodedRule = Vec<CodedCondition>;

fn count_literals(rule: &[CodedCondition]) -> usize {
    rule.iter().map(|condition| condition.predicates.len()).sum()
}

/// Rules with their fitted weights.
pub(super) struct FittedTerms {
    pub rules: Vec<CodedRule>,
    term_rows: Vec<Arc<BitSet>>,
    counts: PatternCounts,
    row_groups: Vec<u32>,
    fit: GlmFit,
}

impl FittedTerms {
    fn count_literals(&self) -> usize {
        self.rules.iter().map(|rule| count_literals(rule)).sum()
    }
}

/// Removes the term `removed`, adds the rule `added`, or both.
#[derive(Clone)]
struct Move {
    estimated_gain: f64,
    removed: Option<usize>,
    added: Option<CodedRule>,
}

/// The terms that an extension of a rule may replace. With a column, the new condition must test it.
type ReplaceableTerms = Vec<(usize, Option<usize>)>;

pub(super) struct TermSearch<'a> {
    examples: &'a Examples,
    options: &'a ScorecardOptions,
    budget: &'a Budget,
    columns: Vec<ColumnCandidates>,
    binned: BinnedRows,
    /// A term must cover this weight of `examples`.
    min_row_weight: f64,
    /// A condition must cover this weight of its rule's rows, and exclude as much.
    min_split_weight: f64,
    /// The cost in nats of one bit of the rules' code length.
    bit_cost: f64,
    /// The cost in nats of the model's size is this times the square of that size.
    size_cost: f64,
    /// The estimated gain of each parent's best move when it was last scanned.
    last_gains: BTreeMap<CodedRule, f64>,
    constant_loss: f64,
    pub current: FittedTerms,
    /// Whether any model so far saved more bits than chance could.
    pub is_significant: bool,
}

impl<'a> TermSearch<'a> {
    /// `examples` holds the share `sampled_share` of the table's weight.
    pub fn new(
        examples: &'a Examples,
        sampled_share: f64,
        options: &'a ScorecardOptions,
        budget: &'a Budget,
    ) -> Self {
        let operators = options.language.kinds.unwrap_or(OperatorSet::ALL);
        // Without classes the columns get a uniform prior, which the significance test requires.
        let code_lengths =
            TwoPartCode::new(&examples.to_numeric_label(), 1.0).condition_bits.into_iter().enumerate();
        let columns = Vec::from_iter(code_lengths.map(|(column, code_lengths)| ColumnCandidates {
            bins: ColumnBins::new(examples, column, operators),
            code_lengths,
            operators: operators.for_attribute(&examples.schema().columns[column]),
        }));
        let binned = BinnedRows::new(examples, columns.iter().map(|column| &column.bins));
        let (counts, row_groups) =
            PatternCounts::from_patterns(examples, build_patterns(examples.row_count(), []));
        let (link, labels) = (Link::from_examples(examples), counts.sum_labels(0));
        let intercept = if link == Link::Identity { labels.mean } else { 0.0 };
        let fit = GlmFit::new(&counts, link, vec![intercept], SEARCH_TOLERANCE);
        let label_information = if link == Link::Identity { labels.weight / 2.0 } else { fit.loss };
        let min_split_weight = MIN_TERM_ROWS.min(labels.weight / 20.0);
        // With `size`, the user has chosen the length, so conditions are nearly free up to it.
        let discount = if options.size.is_some() { 0.25 } else { 1.0 };
        Self {
            min_row_weight: (options.min_rows as f64 * sampled_share).max(min_split_weight),
            min_split_weight,
            bit_cost: discount * CODE_LENGTH_SHARE * LN_2,
            size_cost: if options.size.is_some() { 0.0 } else { SIZE_COST_SHARE * label_information },
            last_gains: BTreeMap::new(),
            constant_loss: fit.loss,
            current: FittedTerms { rules: Vec::new(), term_rows: Vec::new(), counts, row_groups, fit },
            is_significant: false,
            examples,
            options,
            budget,
            columns,
            binned,
        }
    }

    /// The gradient and curvature of the current loss on a sample of the rows, for screening expressions.
    pub fn compute_residuals(&self) -> Residuals {
        let (examples, FittedTerms { counts, row_groups, fit, .. }) = (self.examples, &self.current);
        let link = Link::from_examples(examples);
        let rows = sample_rows(&BitSet::full(examples.row_count()), MAX_RESIDUAL_ROWS);
        Residuals::from_gradients(rows.into_iter().map(|row| {
            let mean = link
                .compute_mean(sum_coefficients(&fit.coefficients, counts.groups[row_groups[row] as usize].0));
            let scale = examples.get_weight(row) / fit.dispersion;
            (row, scale * (get_label_value(examples, row) - mean), scale * link.compute_variance(mean))
        }))
    }

    /// Adds finer thresholds around those of the newest rule, before other rules can patch their error.
    fn refine_thresholds(&mut self) {
        let Some(rule) = self.current.rules.last() else { return };
        let mut is_refined = false;
        for (index, condition) in rule.iter().enumerate() {
            let column = &self.examples.table().columns()[condition.column];
            let bins = &mut self.columns[condition.column].bins;
            if condition.find_edge_code().is_some_and(|code| bins.refine(self.examples, column, code)) {
                self.last_gains.remove(&[&rule[..index], &rule[index + 1..]].concat());
                is_refined = true;
            }
        }
        if is_refined {
            self.binned = BinnedRows::new(self.examples, self.columns.iter().map(|column| &column.bins));
        }
    }

    /// Makes improving moves until there are none among the parents that were promising when last scanned.
    /// After a stop, `current` is the best model so far.
    pub fn run(&mut self) -> Result<(), StopReason> {
        loop {
            self.budget.spend(0)?;
            self.budget.report_progress(&format!("{} rules", self.current.rules.len()), None);
            let get_last_gain = |rule: &CodedRule| match self.last_gains.get(rule) {
                Some(&gain) if !rule.is_empty() => gain,
                _ => f64::INFINITY,
            };
            let mut parents = Vec::from_iter(self.list_parents());
            parents.retain(|parent| get_last_gain(&parent.0) > MIN_GAIN);
            parents.sort_by(|left, right| get_last_gain(&right.0).total_cmp(&get_last_gain(&left.0)));
            let scan_count =
                parents.partition_point(|parent| get_last_gain(&parent.0).is_infinite()) + RESCANS_PER_STEP;
            let is_exhaustive = scan_count >= parents.len();
            parents.truncate(scan_count);
            let FittedTerms { fit, counts, row_groups, .. } = &self.current;
            let score_test = ScoreTest::new(self.examples, fit, counts, row_groups);
            let is_large = self.examples.row_count() * self.columns.len() >= MIN_PARALLEL_CELL_COUNT;
            let moves_by_parent = (parents.par_iter().with_min_len(if is_large { 1 } else { usize::MAX }))
                .map(|(parent, replaceable)| {
                    self.budget.spend(0).map(|()| self.scan_parent(parent, replaceable, &score_test))
                })
                .collect::<Result<Vec<_>, StopReason>>()?;
            let best_gains = Vec::from_iter(
                moves_by_parent.iter().map(|moves| moves.first().map_or(0.0, |best| best.estimated_gain)),
            );
            let mut moves = Vec::from_iter(moves_by_parent.into_iter().flatten().chain(self.list_removals()));
            moves.retain(|candidate| candidate.estimated_gain > MIN_GAIN);
            moves.sort_by(|left, right| right.estimated_gain.total_cmp(&left.estimated_gain));
            moves.dedup_by(|left, right| (left.removed, &left.added) == (right.removed, &right.added));
            let improved = self.select_move(&moves);
            for ((parent, _), gain) in parents.into_iter().zip(best_gains) {
                self.last_gains.insert(parent, if improved.is_some() { gain } else { 0.0 });
            }
            match improved {
                Some(terms) => {
                    let rule_bits: f64 = terms.rules.iter().map(|rule| self.compute_bits(rule)).sum();
                    self.is_significant |=
                        (self.constant_loss - terms.fit.loss) / LN_2 > rule_bits + SIGNIFICANCE_MARGIN_BITS;
                    self.current = terms;
                    self.refine_thresholds();
                }
                None if is_exhaustive => return Ok(()),
                None => {}
            }
        }
    }

    /// Refits `moves` in order, until the best result beats the next estimate. Returns it if it is an improvement.
    fn select_move(&self, moves: &[Move]) -> Option<FittedTerms> {
        let compute_objective = |terms: &FittedTerms| {
            let rule_bits: f64 = terms.rules.iter().map(|rule| self.compute_bits(rule)).sum();
            terms.fit.loss
                + self.bit_cost * rule_bits
                + self.size_cost * (terms.count_literals() as f64).powi(2)
        };
        let (current_objective, mut best, mut best_gain) = (compute_objective(&self.current), None, MIN_GAIN);
        for candidate in moves.iter().take(MAX_REFITS_PER_STEP) {
            if best.is_some() && best_gain >= candidate.estimated_gain {
                break;
            }
            let Some(terms) = self.apply_move(candidate) else { continue };
            let gain = current_objective - compute_objective(&terms);
            if truncate_gain(gain) > truncate_gain(best_gain) {
                (best, best_gain) = (Some(terms), gain);
            }
        }
        best
    }

    /// The refitted model after `candidate`, unless it adds a rule that is there already.
    fn apply_move(&self, candidate: &Move) -> Option<FittedTerms> {
        let (mut rules, mut term_rows) = (self.current.rules.clone(), self.current.term_rows.clone());
        let (mut coefficients, mut initial_weight) = (self.current.fit.coefficients.clone(), 0.0);
        if let Some(term) = candidate.removed {
            rules.remove(term);
            term_rows.remove(term);
            initial_weight = coefficients.remove(term + 1);
        }
        if let Some(rule) = &candidate.added {
            if self.current.rules.contains(rule) {
                return None;
            }
            term_rows.push(self.find_rows(rule).into());
            rules.push(rule.clone());
            coefficients.push(initial_weight);
        }
        let (counts, row_groups) = PatternCounts::from_patterns(
            self.examples,
            build_patterns(self.examples.row_count(), term_rows.iter().map(|rows| &**rows)),
        );
        let fit = GlmFit::new(&counts, Link::from_examples(self.examples), coefficients, SEARCH_TOLERANCE);
        Some(FittedTerms { rules, term_rows, counts, row_groups, fit })
    }

    pub fn find_rows(&self, rule: &[CodedCondition]) -> BitSet {
        let mut rows = BitSet::full(self.examples.row_count());
        rule.iter().for_each(|condition| condition.filter_rows(self.examples.table(), &mut rows));
        rows
    }

    fn compute_bits(&self, rule: &[CodedCondition]) -> f64 {
        let condition_bits =
            rule.iter().map(|condition| self.columns[condition.column].compute_bits(&condition.predicates));
        condition_bits.sum::<f64>() + INTERACTION_BITS * rule.len().saturating_sub(1) as f64
    }

    /// The marginal cost of one condition at the current size.
    fn compute_condition_cost(&self) -> f64 {
        self.size_cost * (2 * self.current.count_literals() + 1) as f64
    }

    fn compute_cost(&self, rule: &[CodedCondition]) -> f64 {
        self.bit_cost * self.compute_bits(rule) + self.compute_condition_cost() * count_literals(rule) as f64
    }

    fn list_removals(&self) -> impl Iterator<Item = Move> {
        self.current.rules.iter().enumerate().map(|(term, rule)| Move {
            estimated_gain: self.compute_cost(rule) - self.current.fit.estimate_removal_loss(term + 1),
            removed: Some(term),
            added: None,
        })
    }

    /// The rules to extend: the empty rule, each term, each term less one condition, and the negation of
    /// each term that has one condition.
    fn list_parents(&self) -> BTreeMap<CodedRule, ReplaceableTerms> {
        let max_size = self.options.language.max_conditions.unwrap_or(DEFAULT_MAX_RULE_SIZE);
        let mut parents = BTreeMap::from([(CodedRule::new(), ReplaceableTerms::new())]);
        for (term, rule) in self.current.rules.iter().enumerate() {
            if count_literals(rule) < max_size {
                parents.entry(rule.clone()).or_default().push((term, None));
            }
            for (index, condition) in rule.iter().enumerate() {
                let others = [&rule[..index], &rule[index + 1..]].concat();
                parents.entry(others).or_default().push((term, Some(condition.column)));
            }
            if let [only] = &rule[..]
                && let Some(negation) =
                    only.negate(self.examples.table(), self.columns[only.column].operators)
            {
                parents.entry(vec![negation]).or_default();
            }
        }
        parents
    }

    /// The best moves that add `parent` with one more condition or none, best first.
    fn scan_parent(
        &self,
        parent: &CodedRule,
        replaceable: &ReplaceableTerms,
        score_test: &ScoreTest,
    ) -> Vec<Move> {
        let (rules, language) = (&self.current.rules, self.options.language);
        let (parent_size, parent_cost) = (count_literals(parent), self.compute_cost(parent));
        let (used_size, condition_cost) = (self.current.count_literals(), self.compute_condition_cost());
        let extension_bits = if parent.is_empty() { 0.0 } else { INTERACTION_BITS };
        let spare_size = self.options.size.map_or(usize::MAX / 2, |size| size.saturating_sub(used_size));
        let can_add = rules.len() < language.max_rules.unwrap_or(usize::MAX).min(MAX_TERM_COUNT);
        let max_condition_size =
            language.max_conditions.unwrap_or(DEFAULT_MAX_RULE_SIZE).saturating_sub(parent_size);
        let removals = Vec::from_iter(replaceable.iter().map(|&(term, column)| {
            (
                term,
                column,
                score_test.prepare_removal(term),
                self.compute_cost(&rules[term]),
                count_literals(&rules[term]),
            )
        }));
        let (histogram, total) = score_test.build_histogram(&self.find_rows(parent), &self.binned);
        // Excluding a few rows from `parent` would fit them as surely as covering them.
        let max_row_weight = get_row_weight(&total) - self.min_split_weight;
        let mut moves = Vec::new();
        // The best move on each column, and `parent` itself as column `None`.
        for column in (0..self.columns.len()).filter(|_| max_condition_size > 0).map(Some).chain([None]) {
            let mut best: (f64, Option<usize>, Vec<CodePredicate>) = (f64::MIN, None, Vec::new());
            let column_removals = Vec::from_iter(
                removals
                    .iter()
                    .filter(|removal| removal.1.is_none() != (column.is_none() || removal.1 == column)),
            );
            let mut visit = |predicates: &[CodePredicate], bits: f64, sums: &[_]| {
                let (size, row_weight) = (parent_size + predicates.len(), get_row_weight(sums));
                // A second condition of the same kind on a column is a replacement, which another parent offers.
                let is_repeated = |other: &CodedCondition| {
                    Some(other.column) == column
                        && discriminant(&other.predicates[0]) == discriminant(&predicates[0])
                };
                if size == 0
                    || parent.iter().any(is_repeated)
                    || row_weight < self.min_row_weight
                    || column.is_some() && row_weight > max_row_weight
                {
                    return;
                }
                let cost = parent_cost
                    + self.bit_cost * (bits + if column.is_some() { extension_bits } else { 0.0 })
                    + condition_cost * predicates.len() as f64;
                let score = score_test.score_candidate(sums);
                let mut consider = |gain: f64, removed: Option<usize>| {
                    let gain = truncate_gain(gain);
                    if gain > best.0 {
                        (best.0, best.1) = (gain, removed);
                        predicates.clone_into(&mut best.2);
                    }
                };
                if can_add && size <= spare_size {
                    consider(score.estimate_addition_gain() - cost, None);
                }
                for (term, _, removal, removed_cost, removed_size) in &column_removals {
                    if size <= spare_size + removed_size {
                        consider(
                            score.estimate_replacement_gain(sums, removal) - cost + removed_cost,
                            Some(*term),
                        );
                    }
                }
            };
            match column {
                None => visit(&[], 0.0, &total),
                Some(column) => {
                    let [start, end] =
                        [column, column + 1].map(|index| self.binned.column_starts[index] * total.len());
                    let sums = (&histogram[start..end], &total[..]);
                    self.columns[column].for_each_candidate(
                        (self.examples.table(), column),
                        sums,
                        max_condition_size,
                        visit,
                    );
                }
            }
            moves.push((best, column));
        }
        moves.retain(|((gain, ..), _)| *gain > f64::MIN);
        moves.sort_by(|left, right| right.0.0.total_cmp(&left.0.0));
        let build_move =
            |((estimated_gain, removed, mut predicates), column): ((f64, _, Vec<_>), Option<usize>)| {
                predicates.sort_unstable();
                let mut rule = parent.clone();
                rule.extend(column.map(|column| CodedCondition { column, predicates }));
                rule.sort_unstable();
                Move { estimated_gain, removed, added: Some(rule) }
            };
        moves.into_iter().take(3).map(build_move).collect()
    }
}

/// Keeps 11 bits of the mantissa, so that column order breaks a tie, and the rounding of `f32` sums does not.
fn truncate_gain(gain: f64) -> f64 {
    f64::from_bits(gain.to_bits() & (u64::MAX << 41))
}
