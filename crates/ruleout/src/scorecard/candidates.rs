//! The conditions that can extend a rule, enumerated from one histogram of its rows.

use super::bins::ColumnBins;
use super::score_test::{Lanes, add_statistics, compute_newton_step, get_row_weight};
use crate::bits::BitSet;
use crate::learn::description_length::ConditionCodeLengths;
use crate::logic::{IntervalSet, OperatorSet};
use crate::search::literal::{CodePredicate, Literal, list_group_and_missing_literals};
use crate::table::Table;

/// One condition: a single predicate, or several `Equal` or `NotEqual` predicates that form a set.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct CodedCondition {
    pub column: usize,
    pub predicates: Vec<CodePredicate>,
}

impl CodedCondition {
    pub fn list_literals(&self) -> Vec<Literal> {
        self.predicates.iter().map(|&predicate| Literal { column: self.column, predicate }).collect()
    }

    /// Removes from `rows` those that it excludes.
    pub fn filter_rows(&self, table: &Table, rows: &mut BitSet) {
        let code_sets = self.list_literals().into_iter().map(|literal| literal.to_code_set(table));
        let codes = match self.predicates[0] {
            CodePredicate::NotEqual(_) => {
                code_sets.reduce(|left, right| left.intersection(&right)).unwrap_or_default()
            }
            _ => IntervalSet::union_all(code_sets),
        };
        table.columns()[self.column].filter_rows(rows, &codes);
    }

    /// The condition that covers the other non-missing values, if `operators` can express it.
    pub fn negate(&self, table: &Table, operators: OperatorSet) -> Option<Self> {
        let is_binary = table.columns()[self.column].distinct_count() == 2;
        let negate_predicate = |&predicate: &CodePredicate| match predicate {
            CodePredicate::Equal(code) if is_binary => Some(CodePredicate::Equal(3 - code)),
            CodePredicate::Equal(code) => operators.not_equal.then_some(CodePredicate::NotEqual(code)),
            CodePredicate::NotEqual(code) => {
                (operators.equal || operators.one_of).then_some(CodePredicate::Equal(code))
            }
            CodePredicate::Above(code) => Some(CodePredicate::Below(code + 1)),
            CodePredicate::Below(code) => Some(CodePredicate::Above(code - 1)),
            CodePredicate::Missing => Some(CodePredicate::NotMissing),
            CodePredicate::NotMissing => Some(CodePredicate::Missing),
            CodePredicate::InGroup(_) => None,
        };
        let predicates = self.predicates.iter().map(negate_predicate).collect::<Option<_>>()?;
        Some(Self { column: self.column, predicates })
    }

    /// For a threshold, the first code above it.
    pub fn find_edge_code(&self) -> Option<u32> {
        match self.predicates[0] {
            CodePredicate::Above(code) => Some(code + 1),
            CodePredicate::Below(code) => Some(code),
            _ => None,
        }
    }
}

/// The candidate conditions on one column, with their code lengths.
pub(super) struct ColumnCandidates {
    pub bins: ColumnBins,
    pub code_lengths: ConditionCodeLengths,
    pub operators: OperatorSet,
}

impl ColumnCandidates {
    /// The code length in bits of the condition with these `predicates`.
    pub fn compute_bits(&self, predicates: &[CodePredicate]) -> f64 {
        let lengths = &self.code_lengths;
        let compute_threshold_bits = |code: u32| match &self.bins {
            ColumnBins::Thresholds(edges) => {
                lengths.threshold + edges.get(&code).map_or(0.0, |edge| edge.extra_bits)
            }
            ColumnBins::Values(_) => lengths.threshold,
        };
        lengths.extra_value * (predicates.len() - 1) as f64
            + match predicates[0] {
                CodePredicate::Equal(_) => lengths.equal,
                CodePredicate::NotEqual(_) => lengths.not_equal,
                CodePredicate::Above(code) => compute_threshold_bits(code + 1),
                CodePredicate::Below(code) => compute_threshold_bits(code),
                CodePredicate::Missing | CodePredicate::NotMissing => lengths.missing,
                CodePredicate::InGroup(_) => lengths.group,
            }
    }

    /// Calls `visit` with each condition of at most `max_size`, its bits and the statistics of its rows.
    ///
    /// `histogram` has the column's bins for a rule whose rows sum to `total`.
    #[inline(always)]
    pub fn for_each_candidate(
        &self,
        (table, column): (&Table, usize),
        (histogram, total): (&[Lanes], &[Lanes]),
        max_size: usize,
        mut visit: impl FnMut(&[CodePredicate], f64, &[Lanes]),
    ) {
        let get_bin = |bin: usize| &histogram[bin * total.len()..][..total.len()];
        let mut non_missing = total.to_vec();
        add_statistics(&mut non_missing, get_bin(0), -1.0);
        for literal in list_group_and_missing_literals(table, column, self.operators) {
            let mut sums = vec![Lanes::default(); total.len()];
            match (literal.predicate, &self.bins) {
                (CodePredicate::Missing, _) => sums.copy_from_slice(get_bin(0)),
                (CodePredicate::NotMissing, _) => sums.copy_from_slice(&non_missing),
                (_, ColumnBins::Values(codes)) => {
                    let covers = literal.to_code_filter(table);
                    let member_bins = codes.iter().zip(1..).filter(|(code, _)| covers(**code));
                    member_bins.for_each(|(_, bin)| add_statistics(&mut sums, get_bin(bin), 1.0));
                }
                (_, ColumnBins::Thresholds(_)) => continue,
            }
            visit(&[literal.predicate], self.compute_bits(&[literal.predicate]), &sums);
        }
        let (mut inside, mut outside) = (vec![Lanes::default(); total.len()], non_missing.clone());
        let codes = match &self.bins {
            ColumnBins::Values(codes) => codes,
            ColumnBins::Thresholds(edges) => {
                for ((&code, edge), bin) in edges.iter().zip(1..) {
                    add_statistics(&mut inside, get_bin(bin), 1.0);
                    add_statistics(&mut outside, get_bin(bin), -1.0);
                    let bits = self.code_lengths.threshold + edge.extra_bits;
                    visit(&[CodePredicate::Above(code - 1)], bits, &outside);
                    visit(&[CodePredicate::Below(code)], bits, &inside);
                }
                return;
            }
        };
        let can_exclude = self.operators.not_equal && (codes.len() > 2 || !self.operators.equal);
        let mut visit_set = |bins: &[usize], inside: &[Lanes]| {
            let mut predicates = Vec::from_iter(bins.iter().map(|bin| CodePredicate::Equal(codes[bin - 1])));
            if self.operators.one_of || self.operators.equal && bins.len() == 1 {
                visit(&predicates, self.compute_bits(&predicates), inside);
            }
            if can_exclude {
                predicates
                    .iter_mut()
                    .zip(bins)
                    .for_each(|(predicate, bin)| *predicate = CodePredicate::NotEqual(codes[bin - 1]));
                outside.copy_from_slice(&non_missing);
                add_statistics(&mut outside, inside, -1.0);
                visit(&predicates, self.compute_bits(&predicates), &outside);
            }
        };
        let mut bins = Vec::from_iter((1..=codes.len()).filter(|&bin| get_row_weight(get_bin(bin)) > 0.0));
        bins.iter().for_each(|&bin| visit_set(&[bin], get_bin(bin)));
        if !self.operators.one_of || bins.len() < 4 {
            return;
        }
        // The best set of values is a prefix or a suffix in the order of their mean residuals (Fisher, 1958).
        bins.sort_by(|&left, &right| {
            compute_newton_step(get_bin(left)).total_cmp(&compute_newton_step(get_bin(right)))
        });
        for _ in 0..2 {
            inside.copy_from_slice(get_bin(bins[0]));
            for size in 2..=max_size.min(bins.len() / 2) {
                add_statistics(&mut inside, get_bin(bins[size - 1]), 1.0);
                visit_set(&bins[..size], &inside);
            }
            bins.reverse();
        }
    }
}
