//! A sample of the rows, with a coverage bitset for each literal that distinguishes them.
//!
//! A lower bound or an infeasibility proof on a sample also holds on the whole table.

use std::ops::Range;

use foldhash::HashSet;

use crate::bits::words::{build_prefix_mask, difference_with, has_any_bit, set_bit};
use crate::logic::{Definition, OperatorSet};
use crate::search::literal::{
    CodePredicate, Literal, build_rule, list_group_and_missing_literals, needs_thresholds,
};
use crate::search::sampling::sample_rows;
use crate::search::{Budget, StopReason};
use crate::table::{Examples, MISSING_CODE, Table};

/// The negative examples are padded to a multiple of this many words, for SIMD.
pub(super) const BLOCK_WORD_COUNT: usize = 4;
/// The initial sample's approximate size, in bitset words for each type of literal.
const INITIAL_WORD_COUNT: usize = 1 << 13;
/// The maximum size of all bitsets, in words. No proof on a larger sample would finish.
const MAX_WORD_COUNT: usize = 1 << 25;

/// A rule, as indices into `LiteralSample::literals`.
pub(super) type LiteralIndices = Vec<usize>;

/// The `Equal` literals of one column.
pub(super) struct ColumnValues {
    pub literals: Range<usize>,
    /// The largest value set to try. `!=` literals express a larger one at no greater size.
    pub max_set_size: usize,
}

/// Sampled rows and the literals on them. A sample bitset holds the positive examples, then the negative
/// ones.
pub(super) struct LiteralSample<'a> {
    pub table: &'a Table,
    pub operators: OperatorSet,
    pub positive_rows: Vec<usize>,
    pub negative_rows: Vec<usize>,
    pub positive_word_count: usize,
    pub negative_word_count: usize,
    pub literals: Vec<Literal>,
    /// Ranges of `literals`, each ordered from loosest to tightest, of which a rule needs at most one
    /// literal: the thresholds on one side of a column, or any other literal alone.
    pub chains: Vec<Range<usize>>,
    /// Indexed by column.
    pub column_values: Vec<ColumnValues>,
    words: Vec<u64>,
}

/// Estimates the words that the bitsets of one type of literal need for `row_count` rows.
fn estimate_word_count(table: &Table, row_count: usize) -> usize {
    let literal_count: usize =
        table.columns.iter().map(|column| column.distinct_count().min(row_count) + 1).sum();
    literal_count * (row_count / 64 + BLOCK_WORD_COUNT)
}

/// All rows of a small table, or a class-balanced sample of a large one.
pub(super) fn select_initial_rows(examples: &Examples) -> Vec<usize> {
    let mut sample_size = examples.row_count();
    while sample_size > 64 && estimate_word_count(examples.table(), sample_size) > INITIAL_WORD_COUNT {
        sample_size = sample_size * 3 / 4;
    }
    if sample_size == examples.row_count() {
        return (0..sample_size).collect();
    }
    let rows_by_class = [examples.labels().clone(), !examples.labels().clone()];
    rows_by_class.iter().flat_map(|rows| sample_rows(rows, sample_size / 2)).collect()
}

impl<'a> LiteralSample<'a> {
    pub fn new(
        examples: &'a Examples,
        rows: &[usize],
        operators: OperatorSet,
        budget: &Budget,
    ) -> Result<Self, StopReason> {
        let table = examples.table();
        let word_count = 4 * estimate_word_count(table, rows.len());
        if word_count > MAX_WORD_COUNT {
            return Err(StopReason::WorkLimit);
        }
        budget.spend((4 * word_count + 16 * rows.len() * table.columns.len()) as u64)?;
        let (positive_rows, negative_rows): (Vec<usize>, Vec<usize>) =
            rows.iter().partition(|&&row| examples.labels().contains(row));
        let mut sample = Self {
            table,
            operators,
            positive_word_count: positive_rows.len().div_ceil(64),
            negative_word_count: negative_rows.len().div_ceil(64).next_multiple_of(BLOCK_WORD_COUNT),
            positive_rows,
            negative_rows,
            literals: Vec::new(),
            chains: Vec::new(),
            column_values: Vec::new(),
            words: Vec::new(),
        };
        (0..table.columns.len()).for_each(|column| sample.add_column(column));
        sample.add_singleton_chains();
        Ok(sample)
    }

    /// The number of words in a sample bitset.
    #[inline(always)]
    pub fn stride(&self) -> usize {
        self.positive_word_count + self.negative_word_count
    }

    /// The sample bitset of the rows that `literal` covers.
    #[inline(always)]
    pub fn get_covered(&self, literal: usize) -> &[u64] {
        &self.words[literal * self.stride()..][..self.stride()]
    }

    #[inline(always)]
    pub fn get_positives(&self, literal: usize) -> &[u64] {
        &self.get_covered(literal)[..self.positive_word_count]
    }

    #[inline(always)]
    pub fn get_negatives(&self, literal: usize) -> &[u64] {
        &self.get_covered(literal)[self.positive_word_count..]
    }

    /// `(bit index, table row)` for each sampled row.
    pub fn iter_rows(&self) -> impl Iterator<Item = (usize, usize)> {
        let negatives = (64 * self.positive_word_count..).zip(self.negative_rows.iter().copied());
        self.positive_rows.iter().copied().enumerate().chain(negatives)
    }

    /// The sample bitset of the rows whose table index satisfies `predicate`.
    pub fn select_rows(&self, predicate: impl Fn(usize) -> bool) -> Vec<u64> {
        let mut words = vec![0; self.stride()];
        self.iter_rows()
            .filter(|&(_, row)| predicate(row))
            .for_each(|(bit_index, _)| set_bit(&mut words, bit_index));
        words
    }

    pub fn build_all_rows(&self) -> Vec<u64> {
        [
            build_prefix_mask(self.positive_rows.len(), self.positive_word_count),
            build_prefix_mask(self.negative_rows.len(), self.negative_word_count),
        ]
        .concat()
    }

    /// Removes from `rows` those that `rule` does not cover. `Equal` literals on one column form a value
    /// set.
    pub fn retain_covered(&self, rows: &mut [u64], rule: &[usize]) {
        let mut rule = rule.to_vec();
        rule.sort_unstable();
        let is_equality =
            |literal: usize| matches!(self.literals[literal].predicate, CodePredicate::Equal(_));
        let is_same_set = |&left: &usize, &right: &usize| {
            is_equality(left)
                && is_equality(right)
                && self.literals[left].column == self.literals[right].column
        };
        for condition in rule.chunk_by(is_same_set) {
            for (index, word) in rows.iter_mut().enumerate() {
                *word &= condition.iter().fold(0, |union, &literal| union | self.get_covered(literal)[index]);
            }
        }
    }

    pub fn build_definition(&self, rules: &[LiteralIndices]) -> Definition {
        let literals =
            |rule: &LiteralIndices| rule.iter().map(|&literal| self.literals[literal]).collect::<Vec<_>>();
        rules.iter().map(|rule| build_rule(literals(rule), self.table, self.operators)).collect()
    }

    fn push_literal(&mut self, column: usize, predicate: CodePredicate, words: &[u64]) {
        self.literals.push(Literal { column, predicate });
        self.words.extend_from_slice(words);
    }

    fn add_column(&mut self, column: usize) {
        let (table, operators) =
            (self.table, self.operators.for_attribute(&self.table.schema.columns[column]));
        let codes = &table.columns[column].codes;
        let mut cells: Vec<(u32, usize)> =
            self.iter_rows().map(|(bit_index, row)| (codes.get(row), bit_index)).collect();
        cells.sort_unstable();
        let has_missing = cells.first().is_some_and(|&(code, _)| code == MISSING_CODE);
        cells.retain(|&(code, _)| code != MISSING_CODE);
        let (start, mut non_missing) = (self.literals.len(), vec![0; self.stride()]);
        let mut words = non_missing.clone();
        for run in cells.chunk_by(|left, right| left.0 == right.0) {
            words.fill(0);
            for &(_, bit_index) in run {
                set_bit(&mut words, bit_index);
                set_bit(&mut non_missing, bit_index);
            }
            self.push_literal(column, CodePredicate::Equal(run[0].0), &words);
        }
        let values = start..self.literals.len();
        // Without the `is known` operator, thresholds and `!=` must be able to exclude only the missing
        // values.
        let emulates_not_missing = has_missing && !operators.missing;
        let max_set_size = match (operators.one_of, operators.not_equal && !emulates_not_missing) {
            (false, _) => 0,
            (true, true) => values.len().saturating_sub(1) / 2,
            (true, false) => values.len(),
        };
        self.column_values.push(ColumnValues { literals: values.clone(), max_set_size });

        let distinct_count = table.columns[column].distinct_count() as u32;
        if needs_thresholds(table, column, operators) {
            self.add_threshold_chain(
                column,
                &non_missing,
                values.clone(),
                CodePredicate::Above,
                emulates_not_missing.then_some(MISSING_CODE),
            );
            self.add_threshold_chain(
                column,
                &non_missing,
                values.clone().rev(),
                CodePredicate::Below,
                emulates_not_missing.then_some(distinct_count + 1),
            );
        }
        for literal in list_group_and_missing_literals(table, column, operators) {
            let covers_code = literal.to_code_filter(table);
            self.push_literal(
                column,
                literal.predicate,
                &self.select_rows(|row| covers_code(codes.get(row))),
            );
        }
        if operators.not_equal {
            for value in values.clone() {
                words.copy_from_slice(&non_missing);
                difference_with(&mut words, self.get_covered(value));
                self.push_literal(column, CodePredicate::NotEqual(self.get_code(value)), &words);
            }
            let is_unsampled = |code: &u32| cells.binary_search_by_key(code, |cell| cell.0).is_err();
            if let Some(code) =
                emulates_not_missing.then(|| (1..=distinct_count).find(is_unsampled)).flatten()
            {
                self.push_literal(column, CodePredicate::NotEqual(code), &non_missing);
            }
        }
    }

    /// The code of an `Equal` literal.
    pub fn get_code(&self, literal: usize) -> u32 {
        match self.literals[literal].predicate {
            CodePredicate::Equal(code) => code,
            _ => MISSING_CODE,
        }
    }

    /// Adds the thresholds that exclude `values` in turn. Of those that cover the same positive examples,
    /// only the tightest is kept. `outermost` is the code of a threshold that excludes only missing values.
    fn add_threshold_chain(
        &mut self,
        column: usize,
        non_missing: &[u64],
        values: impl Iterator<Item = usize>,
        predicate: fn(u32) -> CodePredicate,
        outermost: Option<u32>,
    ) {
        let (start, mut covered, mut pending) = (self.literals.len(), non_missing.to_vec(), outermost);
        for value in values {
            if let Some(code) = pending.take_if(|_| has_any_bit(self.get_positives(value))) {
                self.push_literal(column, predicate(code), &covered);
            }
            difference_with(&mut covered, self.get_covered(value));
            if has_any_bit(self.get_negatives(value)) {
                pending = Some(self.get_code(value));
            }
        }
        if let Some(code) = pending {
            self.push_literal(column, predicate(code), &covered);
        }
        if start < self.literals.len() {
            self.chains.push(start..self.literals.len());
        }
    }

    /// Makes a chain of each other literal. Among those with equal coverage it prefers a threshold, then
    /// `=`, and `!=` last.
    fn add_singleton_chains(&mut self) {
        let all = self.build_all_rows();
        let mut seen: HashSet<&[u64]> =
            self.chains.iter().cloned().flatten().map(|literal| self.get_covered(literal)).collect();
        let get_preference = |literal: usize| match self.literals[literal].predicate {
            CodePredicate::Above(_) | CodePredicate::Below(_) => None,
            CodePredicate::Equal(_) => {
                let operators =
                    self.operators.for_attribute(&self.table.schema.columns[self.literals[literal].column]);
                (operators.equal || operators.one_of).then_some(0)
            }
            CodePredicate::NotEqual(_) => Some(2),
            _ => Some(1),
        };
        let singleton_chains: Vec<Range<usize>> = (0..3)
            .flat_map(|preference| {
                (0..self.literals.len()).filter(move |&literal| get_preference(literal) == Some(preference))
            })
            .filter(|&literal| {
                self.get_negatives(literal) != &all[self.positive_word_count..]
                    && seen.insert(self.get_covered(literal))
            })
            .map(|literal| literal..literal + 1)
            .collect();
        self.chains.extend(singleton_chains);
    }
}
