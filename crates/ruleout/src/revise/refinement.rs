//! Refinement operators: the specialisations and generalisations that are consistent with the rows so far.

use std::cmp::Reverse;
use std::ops::Range;
use std::rc::Rc;

use super::conditions::{CachedLiteral, ConditionGenerator};
use super::hypothesis::{Conjunction, Hypothesis};
use crate::bits::{BitSet, iter_ones};
use crate::logic::{Language, OperatorSet};
use crate::search::Budget;
use crate::search::sampling::sample_evenly;
use crate::table::Examples;

/// Conditions are ranked on a sample of about this many rows.
const RANKING_SAMPLE_SIZE: usize = 64;
/// Only this many rules nearest to a false negative are generalised. More distant ones are rarely
/// consistent.
const MAX_GENERALISED_RULE_COUNT: usize = 24;

type Hypotheses<'a> = Box<dyn Iterator<Item = Hypothesis> + 'a>;

/// The refinements that a table and a language allow. `seen_count` is always the number of rows seen so far.
pub(super) struct RefinementOperators<'a> {
    pub generator: ConditionGenerator<'a>,
    labels: &'a BitSet,
    language: Language,
    /// Once it has ended, refinements may be omitted, so the caller must check it before using them.
    budget: Budget,
    /// Until a positive example is seen, the first one in the table guides specialisation.
    first_positive: Option<usize>,
}

impl<'a> RefinementOperators<'a> {
    pub fn new(examples: &'a Examples, operators: OperatorSet, language: Language, budget: &Budget) -> Self {
        let labels = examples.labels();
        Self {
            generator: ConditionGenerator::new(examples.table(), operators),
            labels,
            language,
            budget: budget.clone(),
            first_positive: labels.iter().next(),
        }
    }

    /// The first row from `start` on that `hypothesis` misclassifies.
    pub fn find_misclassified_row(&self, hypothesis: &Hypothesis, start: usize) -> Option<usize> {
        let labels = self.labels.words();
        let misclassified = (start / 64..labels.len()).flat_map(|word_index| {
            self.generator.add_work(8 * hypothesis.rules.len());
            let covered = hypothesis
                .rules
                .iter()
                .fold(0, |union, rule| union | rule.get_coverage_word(&self.generator, word_index));
            iter_ones(covered ^ labels[word_index]).map(move |bit| 64 * word_index + bit)
        });
        misclassified.take_while(|&row| row < self.labels.universe_size()).find(|&row| row >= start)
    }

    /// The rows seen so far that have `label` and that `rule` covers.
    fn iter_covered(
        &self,
        rule: &Conjunction,
        label: bool,
        seen_count: usize,
    ) -> impl Iterator<Item = usize> {
        let end = self.first_positive.filter(|_| label).map_or(seen_count, |first| seen_count.max(first + 1));
        let rows = (0..end.div_ceil(64)).flat_map(move |word_index| {
            self.generator.add_work(2 + rule.conditions.len());
            let labels = self.labels.words()[word_index];
            iter_ones(
                rule.get_coverage_word(&self.generator, word_index) & if label { labels } else { !labels },
            )
            .map(move |bit| 64 * word_index + bit)
        });
        rows.take_while(move |&row| row < end)
    }

    /// Whether `hypothesis` covers every positive example in `rows`.
    pub fn covers_positives(&self, hypothesis: &Hypothesis, rows: Range<usize>) -> bool {
        self.generator.add_work(rows.len());
        let mut positives = rows.filter(|&row| self.labels.contains(row));
        positives.all(|row| hypothesis.rules.iter().any(|rule| rule.covers(&self.generator, row)))
    }

    /// The `rows` that `hypothesis` does not cover.
    fn filter_uncovered(&self, hypothesis: &Hypothesis, mut rows: Vec<usize>) -> Vec<usize> {
        hypothesis.rules.iter().for_each(|rule| rows.retain(|&row| !rule.covers(&self.generator, row)));
        rows
    }

    /// Whether no single rule can cover the positive examples seen so far and exclude `negative`.
    pub fn refutes_every_conjunction(&self, negative: usize, seen_count: usize) -> bool {
        let positives = self.iter_covered(&Conjunction::new(Vec::new()), true, seen_count).collect();
        self.first_positive.is_some()
            && self.generator.generate_separating(positives, negative).next().is_none()
    }

    /// Hypotheses that exclude `negative` and still cover the positive examples in the first `known_count`
    /// rows.
    pub fn generate_specialisations<'s>(
        &'s self,
        hypothesis: &'s Hypothesis,
        negative: usize,
        known_count: usize,
    ) -> Hypotheses<'s> {
        let find_covering_rule = move |hypothesis: &Hypothesis| {
            hypothesis.rules.iter().position(|rule| rule.covers(&self.generator, negative))
        };
        let Some(first_index) = find_covering_rule(hypothesis) else { return Box::new(std::iter::empty()) };
        // Only the first covering rule is a choice point. Each other one takes its first specialisation.
        let specialise_remaining = move |mut hypothesis: Hypothesis| {
            while let Some(index) = find_covering_rule(&hypothesis) {
                let specialised = self.specialise_rule(&hypothesis, index, negative, known_count).next()?;
                hypothesis = specialised;
            }
            Some(hypothesis)
        };
        let choices = self
            .specialise_rule(hypothesis, first_index, negative, known_count)
            .filter_map(specialise_remaining);
        Box::new(choices.filter(|choice| choice.is_within(&self.language)))
    }

    /// Drops rule `index` if no positive example needs it. Otherwise adds or tightens a condition, or, last,
    /// splits the rule: specialises it and covers the lost positive examples with other rules.
    fn specialise_rule<'s>(
        &'s self,
        hypothesis: &'s Hypothesis,
        index: usize,
        negative: usize,
        known_count: usize,
    ) -> Hypotheses<'s> {
        let (rule, others) = (&hypothesis.rules[index], hypothesis.with_rule(index, None));
        let required: Rc<[usize]> =
            self.filter_uncovered(&others, self.iter_covered(rule, true, known_count).collect()).into();
        if required.is_empty() {
            return Box::new(std::iter::once(others));
        }
        let add_condition =
            move |condition| hypothesis.with_rule(index, Some(rule.with_condition(condition)));
        let mut lossless = self.generator.generate_separating(required.clone(), negative).peekable();
        let may_split = lossless.peek().is_none() || self.language.max_conditions.is_some();
        let generate_splits = move |required: Rc<[usize]>| {
            let split = self
                .rank_lossy_conditions(&required, negative)
                .into_iter()
                .map(add_condition)
                .chain([others.clone()]);
            split.filter_map(move |split| self.restore_coverage(split, &required, negative + 1))
        };
        let to_split = (may_split && self.language.max_rules != Some(1)).then_some(required);
        Box::new(lossless.map(add_condition).chain(to_split.into_iter().flat_map(generate_splits)))
    }

    /// Conditions that exclude `negative` and some `required` rows, those that exclude the fewest first.
    fn rank_lossy_conditions(&self, required: &[usize], negative: usize) -> Vec<CachedLiteral> {
        let sample = sample_slice(required, 4 * RANKING_SAMPLE_SIZE);
        let excludes_required = |condition: &CachedLiteral| {
            required.iter().any(|&row| !self.generator.covers_row(condition, row))
        };
        let mut conditions: Vec<CachedLiteral> = self
            .generator
            .generate_separating(required[..1].into(), negative)
            .filter(excludes_required)
            .collect();
        conditions.sort_by_cached_key(|condition| Reverse(self.generator.count_covered(condition, &sample)));
        conditions
    }

    fn restore_coverage(
        &self,
        mut hypothesis: Hypothesis,
        rows: &[usize],
        seen_count: usize,
    ) -> Option<Hypothesis> {
        let mut uncovered = self.filter_uncovered(&hypothesis, rows.to_vec());
        while let Some(&row) = uncovered.first() {
            self.budget.spend(0).ok()?;
            let (index, rule) = self.generate_covering_rules(&hypothesis, row, seen_count).next()?;
            uncovered.retain(|&row| !rule.covers(&self.generator, row));
            hypothesis = hypothesis.with_rule(index, Some(rule));
        }
        Some(hypothesis)
    }

    /// Hypotheses that cover the false negative `positive`.
    pub fn generate_generalisations<'s>(
        &'s self,
        hypothesis: &'s Hypothesis,
        positive: usize,
        seen_count: usize,
    ) -> Hypotheses<'s> {
        let rules = self.generate_covering_rules(hypothesis, positive, seen_count);
        Box::new(rules.map(|(index, rule)| hypothesis.with_rule(index, Some(rule))))
    }

    /// `(rule index, rule)` pairs that cover `positive`: generalised rules, nearest first, then a new rule.
    fn generate_covering_rules(
        &self,
        hypothesis: &Hypothesis,
        positive: usize,
        seen_count: usize,
    ) -> impl Iterator<Item = (usize, Conjunction)> {
        let count_failed_conditions = |rule: &Rc<Conjunction>| {
            rule.conditions.iter().filter(|condition| !self.generator.covers_row(condition, positive)).count()
        };
        let mut nearest: Vec<(usize, usize)> =
            hypothesis.rules.iter().map(count_failed_conditions).zip(0..).collect();
        if nearest.len() > MAX_GENERALISED_RULE_COUNT {
            nearest.select_nth_unstable(MAX_GENERALISED_RULE_COUNT);
            nearest.truncate(MAX_GENERALISED_RULE_COUNT);
        }
        nearest.sort_unstable();
        let rule_count = hypothesis.rules.len();
        let can_add_rule = self.language.max_rules.is_none_or(|limit| rule_count < limit);
        let rule_indices =
            nearest.into_iter().map(|(_, index)| index).chain(can_add_rule.then_some(rule_count));
        rule_indices.filter_map(move |index| {
            let rule = match hypothesis.rules.get(index) {
                Some(rule) => self.generalise_rule(rule, positive, seen_count),
                None => self.grow_rule(positive, seen_count),
            };
            Some((index, rule.filter(|rule| rule.is_within(&self.language))?))
        })
    }

    /// `rule` generalised to cover `positive`, or `None` if it would then cover a negative example.
    fn generalise_rule(&self, rule: &Conjunction, positive: usize, seen_count: usize) -> Option<Conjunction> {
        let generalised = Conjunction::new(
            rule.conditions
                .iter()
                .filter_map(|condition| self.generator.generalise_to_cover(condition, positive))
                .collect(),
        );
        if self.iter_covered(&generalised, false, seen_count).next().is_some() {
            return None;
        }
        let mut conditions = generalised.conditions;
        for index in 0..conditions.len() {
            if !rule.conditions.contains(&conditions[index]) {
                let others = Conjunction::new([&conditions[..index], &conditions[index + 1..]].concat());
                if let Some(threshold) = self
                    .generator
                    .widen_to_margin(&conditions[index], self.iter_covered(&others, false, seen_count))
                {
                    conditions[index] = threshold;
                }
            }
        }
        Some(Conjunction::new(conditions))
    }

    /// Grows a rule for `positive`, greedily adding the condition that excludes the most negative examples.
    fn grow_rule(&self, positive: usize, seen_count: usize) -> Option<Conjunction> {
        let mut rule = Conjunction::new(Vec::new());
        loop {
            let covered: Vec<usize> =
                self.iter_covered(&rule, false, seen_count).take(8 * RANKING_SAMPLE_SIZE).collect();
            let Some(&negative) = covered.last() else { return Some(rule) };
            let sample = sample_slice(&covered, RANKING_SAMPLE_SIZE);
            let conditions = self.generator.generate_separating([positive].into(), negative);
            rule = rule.with_condition(
                conditions.min_by_key(|condition| self.generator.count_covered(condition, &sample))?,
            );
        }
    }
}

/// An evenly spaced sample, because adjacent rows of a sorted table are similar.
fn sample_slice(rows: &[usize], max_count: usize) -> Vec<usize> {
    sample_evenly(rows.iter().copied(), max_count).collect()
}
