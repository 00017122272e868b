//! The literals that the local search may use, each with its bitset over the sample.

use std::ops::Range;

use rayon::prelude::*;

use super::candidate_literals::select_predicates;
use super::sample::StratifiedSample;
use crate::bits::BitSet;
use crate::learn::description_length::TwoPartCode;
use crate::learn::problem::LearningProblem;
use crate::logic::value_set::ValueSet;
use crate::logic::{Condition, Definition, OperatorSet, Predicate, Rule};
use crate::search::literal::{CodePredicate, Literal, build_condition};
use crate::table::{Table, with_codes};

/// The number of literals in a block, which are counted together with SIMD instructions.
pub(super) const LANE_COUNT: usize = 32;

/// A condition as indices into the pool: the union of literals on one column, or its complement among
/// the non-missing values. Only `Equal` literals form unions.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct PoolCondition {
    /// Ascending.
    pub literal_indices: Vec<usize>,
    pub is_negated: bool,
}

pub(super) type PoolRule = Vec<PoolCondition>;

/// The size of `rule`, in which each value of a set counts as one condition.
pub(super) fn count_literals(rule: &[PoolCondition]) -> usize {
    rule.iter().map(|condition| condition.literal_indices.len()).sum()
}

/// The same word of the bitsets of each literal in a block.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct BlockWord(pub [u64; LANE_COUNT]);

/// The literals of all columns. Their negations are implicit: a *signed index* is the index of a literal,
/// or that plus `negation_offset` for its negation.
pub(super) struct LiteralPool<'a> {
    table: &'a Table,
    pub code: &'a TwoPartCode,
    pub sample: StratifiedSample,
    operators: OperatorSet,
    /// In ascending order of [`compute_sort_key`].
    pub literals: Vec<Literal>,
    rows_by_literal: Vec<BitSet>,
    /// `rows_by_literal` transposed: all words of the first block, then of the second, and so on.
    pub block_words: Vec<BlockWord>,
    /// The literal count, rounded up to a multiple of [`LANE_COUNT`].
    pub negation_offset: usize,
    /// The code length by signed index. It is infinite for padding and for operators that are not allowed.
    pub literal_bits: Vec<f32>,
    /// The literal indices of each column with missing values. The first is the `Missing` literal.
    pub nullable_columns: Vec<Range<usize>>,
    /// The indices of the `Equal` literals of each column that can have set conditions.
    pub set_columns: Vec<Range<usize>>,
}

impl<'a> LiteralPool<'a> {
    /// A pool with about `threshold_count` thresholds per column, plus the literals of `start`.
    pub fn new(
        problem: &'a LearningProblem<'a>,
        sample: StratifiedSample,
        threshold_count: usize,
        start: &Definition,
    ) -> Self {
        let (table, code, operators) = (problem.examples.table(), &problem.code, problem.operators());
        let start_literals = Vec::from_iter(
            start
                .conditions()
                .filter_map(|condition| decompose_condition(condition, table))
                .flat_map(|(literals, _)| literals),
        );
        let build_column_literals = |column: usize| {
            let sample_codes: Vec<u32> = with_codes!(&table.columns()[column].codes, |codes| {
                sample.table_rows.iter().map(|&row| u32::from(codes[row])).collect()
            });
            let operators = code.column_biases[column]
                .restrict_operators(operators.for_attribute(&table.schema().columns[column]));
            let predicates =
                select_predicates(table, column, &sample, &sample_codes, operators, threshold_count);
            let mut literals =
                Vec::from_iter(predicates.into_iter().map(|predicate| Literal { column, predicate }));
            literals.extend(start_literals.iter().filter(|literal| literal.column == column));
            literals.sort_unstable_by_key(compute_sort_key);
            literals.dedup();
            literals.into_iter().map(move |literal| (literal, match_codes(literal, &sample_codes, table)))
        };
        let columns =
            (0..table.columns().len()).into_par_iter().with_min_len(1 + 8192 / sample.table_rows.len());
        let (literals, rows_by_literal): (Vec<_>, Vec<_>) =
            columns.flat_map_iter(build_column_literals).unzip();
        let negation_offset = literals.len().next_multiple_of(LANE_COUNT);
        let mut pool = Self {
            table,
            code,
            operators,
            literals,
            block_words: transpose_bitsets(&rows_by_literal, sample.all_rows.words().len()),
            rows_by_literal,
            sample,
            negation_offset,
            literal_bits: vec![f32::INFINITY; 2 * negation_offset],
            nullable_columns: Vec::new(),
            set_columns: Vec::new(),
        };
        pool.index_columns();
        pool
    }

    /// Fills `literal_bits`, `nullable_columns` and `set_columns`.
    fn index_columns(&mut self) {
        let mut start = 0;
        for literals in self.literals.chunk_by(|a, b| a.column == b.column) {
            let column = literals[0].column;
            let operators = self.operators.for_attribute(&self.table.schema().columns[column]);
            let lengths = &self.code.condition_bits[column];
            for (index, literal) in (start..).zip(literals) {
                let by_sign = match literal.predicate {
                    CodePredicate::Missing | CodePredicate::NotMissing => {
                        [(operators.missing, lengths.missing); 2]
                    }
                    CodePredicate::Equal(_) | CodePredicate::NotEqual(_) => [
                        (operators.equal || operators.one_of, lengths.equal),
                        (operators.not_equal, lengths.not_equal),
                    ],
                    CodePredicate::Below(_) | CodePredicate::Above(_) => {
                        [(operators.range, lengths.threshold); 2]
                    }
                    CodePredicate::InGroup(_) => [(operators.equal, lengths.group), (false, 0.0)],
                };
                for (signed_index, (is_allowed, bits)) in
                    [index, self.negation_offset + index].into_iter().zip(by_sign)
                {
                    self.literal_bits[signed_index] = if is_allowed { bits as f32 } else { f32::INFINITY };
                }
            }
            let is_nullable = literals[0].predicate == CodePredicate::Missing;
            self.nullable_columns.extend(is_nullable.then_some(start..start + literals.len()));
            let values_start = start + usize::from(is_nullable);
            let value_count = literals
                .iter()
                .filter(|literal| matches!(literal.predicate, CodePredicate::Equal(_)))
                .count();
            let has_sets =
                operators.one_of && value_count >= 2 && self.table.columns()[column].distinct_count() > 2;
            self.set_columns.extend(has_sets.then_some(values_start..values_start + value_count));
            start += literals.len();
        }
    }

    /// The condition with the single literal at `signed_index`.
    pub fn get_condition(&self, signed_index: usize) -> PoolCondition {
        PoolCondition {
            literal_indices: vec![signed_index % self.negation_offset],
            is_negated: signed_index >= self.negation_offset,
        }
    }

    /// The code length of the conditions of `rule`.
    pub fn compute_rule_bits(&self, rule: &[PoolCondition]) -> f64 {
        let compute_condition_bits = |PoolCondition { literal_indices, is_negated }: &PoolCondition| {
            let first_index = literal_indices[0];
            let extra_value_bits = self.code.condition_bits[self.literals[first_index].column].extra_value;
            f64::from(self.literal_bits[first_index + usize::from(*is_negated) * self.negation_offset])
                + (literal_indices.len() - 1) as f64 * extra_value_bits
        };
        rule.iter().map(compute_condition_bits).sum()
    }

    /// Removes from `rows` the sample rows that `condition` excludes.
    pub fn retain_covered_rows(&self, rows: &mut BitSet, condition: &PoolCondition) {
        match (&condition.literal_indices[..], condition.is_negated) {
            (&[index], false) => *rows &= &self.rows_by_literal[index],
            (indices, false) => {
                let mut union = self.rows_by_literal[indices[0]].clone();
                indices[1..].iter().for_each(|&index| union |= &self.rows_by_literal[index]);
                *rows &= &union;
            }
            (indices, true) => {
                let position = self.nullable_columns.partition_point(|column| column.end <= indices[0]);
                let missing_index = self
                    .nullable_columns
                    .get(position)
                    .map(|column| column.start)
                    .filter(|&start| start <= indices[0]);
                indices.iter().chain(&missing_index).for_each(|&index| *rows -= &self.rows_by_literal[index]);
            }
        }
    }

    /// The subset of `rows` that satisfies all `conditions`.
    pub fn filter_rows<'c>(
        &self,
        rows: &BitSet,
        conditions: impl IntoIterator<Item = &'c PoolCondition>,
    ) -> BitSet {
        let mut rows = rows.clone();
        conditions.into_iter().for_each(|condition| self.retain_covered_rows(&mut rows, condition));
        rows
    }

    pub fn decode_rules(&self, rules: &[PoolRule]) -> Definition {
        let decode_condition = |condition: &PoolCondition| {
            let literals = condition.literal_indices.iter().map(|&index| self.literals[index]);
            let signed =
                literals.map(|literal| if condition.is_negated { negate_literal(literal) } else { literal });
            build_condition(&Vec::from_iter(signed), self.table, self.operators)
        };
        rules.iter().map(|rule| rule.iter().map(decode_condition).collect::<Rule>()).collect()
    }

    /// The rules of `definition` whose literals are all in the pool.
    pub fn encode_definition(&self, definition: &Definition) -> Vec<PoolRule> {
        let find_index = |literal: &Literal| {
            self.literals.binary_search_by_key(&compute_sort_key(literal), compute_sort_key).ok()
        };
        let encode_condition = |condition: &Condition| {
            let (literals, is_negated) = decompose_condition(condition, self.table)?;
            Some(PoolCondition {
                literal_indices: literals.iter().map(find_index).collect::<Option<_>>()?,
                is_negated,
            })
        };
        definition
            .rules
            .iter()
            .filter_map(|rule| rule.conditions.iter().map(encode_condition).collect())
            .collect()
    }

    /// The indices of all thresholds on the column of the threshold at `index`. For another literal, only `index`.
    pub fn find_threshold_family(&self, index: usize) -> Range<usize> {
        let Literal { column, predicate: CodePredicate::Below(_) } = self.literals[index] else {
            return index..index + 1;
        };
        let find_first = |predicate| {
            let key = compute_sort_key(&Literal { column, predicate });
            self.literals.partition_point(|literal| compute_sort_key(literal) < key)
        };
        find_first(CodePredicate::Below(0))..find_first(CodePredicate::InGroup(0))
    }
}

/// Orders a column's literals as `Missing`, values, thresholds, groups. A scan breaks ties in this order.
fn compute_sort_key(literal: &Literal) -> (usize, u8, CodePredicate) {
    let rank = match literal.predicate {
        CodePredicate::Missing | CodePredicate::NotMissing => 0,
        CodePredicate::Equal(_) | CodePredicate::NotEqual(_) => 1,
        CodePredicate::Below(_) | CodePredicate::Above(_) => 2,
        CodePredicate::InGroup(_) => 3,
    };
    (literal.column, rank, literal.predicate)
}

/// The literal that covers the non-missing values that the pool's `literal` excludes.
fn negate_literal(literal: Literal) -> Literal {
    let predicate = match literal.predicate {
        CodePredicate::Missing => CodePredicate::NotMissing,
        CodePredicate::Equal(code) => CodePredicate::NotEqual(code),
        CodePredicate::Below(code) => CodePredicate::Above(code - 1),
        other => unreachable!("the pool does not negate {other:?}"),
    };
    Literal { predicate, ..literal }
}

/// The literals whose union equals `condition` or its negation, and whether it is the negation.
fn decompose_condition(condition: &Condition, table: &Table) -> Option<(Vec<Literal>, bool)> {
    let (column, predicate) = (table.schema().find_column(&condition.column).ok()?, &condition.test);
    let attribute = &table.schema().columns[column];
    let find_codes = |predicate: &Predicate| {
        Some(
            table.columns()[column]
                .find_codes(&ValueSet::from_predicate(predicate, attribute).ok()?, attribute),
        )
    };
    let list_values = || -> Option<Vec<CodePredicate>> {
        Some(
            find_codes(&Predicate::In(predicate.values().to_vec()))?
                .iter()
                .map(CodePredicate::Equal)
                .collect(),
        )
    };
    let (predicates, is_negated) = match predicate {
        Predicate::Equal(_) | Predicate::In(_) => (list_values()?, false),
        Predicate::NotEqual(_) | Predicate::NotIn(_) => (list_values()?, true),
        Predicate::Below(_) | Predicate::AtMost(_) => {
            (vec![CodePredicate::Below(find_codes(predicate)?.last()? + 1)], false)
        }
        Predicate::Above(_) | Predicate::AtLeast(_) => {
            (vec![CodePredicate::Below(find_codes(predicate)?.first()?)], true)
        }
        Predicate::Is(name) => (
            vec![
                CodePredicate::InGroup(attribute.kinds.iter().position(|group| group.name == *name)? as u32),
            ],
            false,
        ),
        Predicate::Missing | Predicate::Known => {
            (vec![CodePredicate::Missing], *predicate == Predicate::Known)
        }
    };
    let literals = Vec::from_iter(predicates.into_iter().map(|predicate| Literal { column, predicate }));
    (!literals.is_empty()).then_some((literals, is_negated))
}

/// The indices of the `codes` that `literal` covers.
fn match_codes(literal: Literal, codes: &[u32], table: &Table) -> BitSet {
    match *literal.to_code_set(table).ranges() {
        // One unsigned comparison, which vectorises.
        [Range { start, end }] => {
            BitSet::from_predicate(codes, |code| code.wrapping_sub(start) < end - start)
        }
        _ => BitSet::from_predicate(codes, literal.to_code_filter(table)),
    }
}

fn transpose_bitsets(bitsets: &[BitSet], word_count: usize) -> Vec<BlockWord> {
    let mut block_words = vec![BlockWord([0; LANE_COUNT]); bitsets.len().div_ceil(LANE_COUNT) * word_count];
    for (block, block_bitsets) in block_words.chunks_mut(word_count).zip(bitsets.chunks(LANE_COUNT)) {
        for (lane, bitset) in block_bitsets.iter().enumerate() {
            block.iter_mut().zip(bitset.words()).for_each(|(block_word, &word)| block_word.0[lane] = word);
        }
    }
    block_words
}
