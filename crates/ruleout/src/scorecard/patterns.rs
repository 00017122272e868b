//! Rows merged by the set of rules that cover them, which is all that fitting the weights needs.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::bits::BitSet;
use crate::logic::LabelKind;
use crate::table::Examples;

/// A pattern has one bit for each coefficient, and bit 0 is the intercept.
pub(super) const MAX_TERM_COUNT: usize = 63;

/// The weighted count, mean and sum of squared deviations of some labels. Classes are 0 and 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct LabelMoments {
    pub weight: f64,
    pub mean: f64,
    pub squared_deviation: f64,
}

impl LabelMoments {
    /// Chan's parallel update, which stays accurate for labels that are far from zero.
    #[inline]
    pub fn merge(&mut self, other: Self) {
        let (weight, difference) = (self.weight + other.weight, other.mean - self.mean);
        let shift = difference * (other.weight / weight);
        self.squared_deviation += other.squared_deviation + difference * shift * self.weight;
        (self.weight, self.mean) = (weight, self.mean + shift);
    }

    /// The sum of squared errors of predicting `prediction` for every label.
    pub fn compute_squared_error(self, prediction: f64) -> f64 {
        self.squared_deviation + self.weight * (self.mean - prediction).powi(2)
    }
}

impl std::iter::Sum for LabelMoments {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |mut total, part| {
            total.merge(part);
            total
        })
    }
}

/// The label of `example` as a number.
#[inline]
pub(super) fn get_label_value(examples: &Examples, example: usize) -> f64 {
    match examples.numeric_labels() {
        Some(labels) if examples.label_kind() != LabelKind::Binary => labels[example],
        _ => f64::from(examples.labels().contains(example)),
    }
}

/// The sufficient statistics of a scorecard's weights: the labels of each set of rules that hold together.
///
/// The counts of a table's partitions [merge](Self::merge) into those of the whole table.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct PatternCounts {
    pub(super) groups: Vec<(u64, LabelMoments)>,
}

impl PatternCounts {
    /// Groups `examples` by their `patterns`. Also returns each example's group.
    pub(super) fn from_patterns(examples: &Examples, patterns: Vec<u64>) -> (Self, Vec<u32>) {
        let (mut counts, mut group_by_pattern) = (Self::default(), HashMap::default());
        let assign_group = |(row, pattern): (usize, u64)| {
            let (weight, mean) = (examples.get_weight(row), get_label_value(examples, row));
            counts.add(&mut group_by_pattern, pattern, LabelMoments { weight, mean, squared_deviation: 0.0 })
        };
        let row_groups = patterns.into_iter().enumerate().map(assign_group).collect();
        (counts, row_groups)
    }

    #[inline]
    fn add(&mut self, group_by_pattern: &mut HashMap<u64, u32>, pattern: u64, moments: LabelMoments) -> u32 {
        let group = *group_by_pattern.entry(pattern).or_insert_with(|| {
            self.groups.push((pattern, LabelMoments::default()));
            self.groups.len() as u32 - 1
        });
        self.groups[group as usize].1.merge(moments);
        group
    }

    /// The counts of all `partitions` together. They must be for the same rules.
    pub fn merge(partitions: impl IntoIterator<Item = Self>) -> Self {
        let (mut counts, mut group_by_pattern) = (Self::default(), HashMap::default());
        for (pattern, moments) in partitions.into_iter().flat_map(|partition| partition.groups) {
            counts.add(&mut group_by_pattern, pattern, moments);
        }
        counts
    }

    /// The labels of the rows in which `coefficient` applies. Coefficient 0 applies in every row.
    pub(super) fn sum_labels(&self, coefficient: usize) -> LabelMoments {
        self.groups.iter().filter(|(pattern, _)| pattern >> coefficient & 1 == 1).map(|group| group.1).sum()
    }
}

/// For each of `row_count` rows, the coefficients that apply to it, given the rows of each term.
pub(super) fn build_patterns<'a>(
    row_count: usize,
    term_rows: impl IntoIterator<Item = &'a BitSet>,
) -> Vec<u64> {
    let mut patterns = vec![1u64; row_count];
    for (rows, bit) in term_rows.into_iter().zip(1..) {
        rows.iter().for_each(|row| patterns[row] |= 1 << bit);
    }
    patterns
}

/// The indices of the coefficients that apply to `pattern`, ascending.
#[inline]
pub(super) fn iter_coefficients(mut pattern: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (pattern != 0).then(|| pattern.trailing_zeros() as usize)?;
        pattern &= pattern - 1;
        Some(index)
    })
}
