//! The data of one pricing problem: literal bitsets over the positive examples, in dual value order.

use crate::bits::words::get_bit;
use crate::bits::{BitSet, iter_ones};
use crate::learn::exact::sample::LiteralSample;
use crate::search::set_cover::DualValues;
use crate::search::{Budget, StopReason};

/// Positive examples sorted by descending dual value, with each literal's coverage of them.
pub(in crate::learn::exact) struct PricingProblem<'a> {
    pub sample: &'a LiteralSample<'a>,
    pub row_count: usize,
    pub word_count: usize,
    /// The dual value of the limit on the number of rules, added to every rule's cost.
    pub count_limit_dual: i64,
    /// The positive dual values, padded with zeros to a multiple of 64.
    row_duals: Vec<i64>,
    /// `word_count` words for each literal.
    coverage: Vec<u64>,
}

impl<'a> PricingProblem<'a> {
    /// Holds the rows with a positive dual value, followed by the others if `includes_zero_duals`.
    pub fn new(
        sample: &'a LiteralSample<'a>,
        duals: &DualValues,
        includes_zero_duals: bool,
        budget: &Budget,
    ) -> Result<Self, StopReason> {
        let (mut rows, mut row_duals): (Vec<usize>, Vec<i64>) = duals.elements.iter().copied().unzip();
        row_duals.resize(row_duals.len().next_multiple_of(64), 0);
        if includes_zero_duals {
            let zero_dual_rows = !BitSet::from_indices(sample.positive_rows.len(), rows.iter().copied());
            rows.extend(zero_dual_rows.iter());
        }
        budget.spend((sample.literals.len() * rows.len()) as u64)?;
        let gather_word = |literal: usize, rows: &[usize]| {
            let positives = sample.get_positives(literal);
            rows.iter().rev().fold(0, |word, &row| word << 1 | u64::from(get_bit(positives, row)))
        };
        let coverage = (0..sample.literals.len())
            .flat_map(|literal| rows.chunks(64).map(move |rows| gather_word(literal, rows)))
            .collect();
        let (row_count, count_limit_dual) = (rows.len(), duals.count_limit);
        Ok(Self {
            sample,
            row_count,
            word_count: row_count.div_ceil(64),
            count_limit_dual,
            row_duals,
            coverage,
        })
    }

    /// The bitset of this problem's rows that `literal` covers.
    #[inline(always)]
    pub fn get_positives(&self, literal: usize) -> &[u64] {
        &self.coverage[literal * self.word_count..][..self.word_count]
    }

    /// The sum of the dual values of the rows in both `left` and `right`.
    #[inline(always)]
    pub fn sum_duals(&self, left: &[u64], right: &[u64]) -> i64 {
        let mut sum = 0;
        for ((duals, left), right) in self.row_duals.as_chunks::<64>().0.iter().zip(left).zip(right) {
            iter_ones(left & right).for_each(|row| sum += duals[row % 64]);
        }
        sum
    }
}
