//! An index of a leaf's rows, for a chain of splits that each remove only a few of them.
//!
//! Without it, every split of the chain would scan all remaining rows.

use std::collections::VecDeque;

use rayon::prelude::*;

use crate::bits::BitSet;
use crate::search::label_stats::LabelStats;
use crate::table::{Column, Examples, MISSING_CODE};

/// The lowest code that occurs in a range of codes, and the class counts of the range.
pub(super) type Bin = (u32, LabelStats<[u32; 2]>);

pub(super) struct RowIndex {
    /// The rows that the index was built on, ascending.
    rows: Vec<u32>,
    /// The positions in `rows` of those that have been removed.
    removed: BitSet,
    pub columns: Vec<ColumnIndex>,
}

pub(super) struct ColumnIndex {
    /// `(code, position in the rows)` pairs, ascending. It may hold removed rows.
    sorted_rows: VecDeque<(u32, u32)>,
    /// The distinct codes, ascending: one for each leaf of `segments`.
    codes: Vec<u32>,
    /// A segment tree. The root is at index 1, and the leaves are the second half.
    segments: Vec<Bin>,
}

impl RowIndex {
    /// `examples` has at least one column.
    pub fn new(examples: &Examples, rows: Vec<u32>) -> Self {
        let columns = examples.table().columns().par_iter();
        let columns = columns.map(|column| ColumnIndex::new(column, examples.labels(), &rows)).collect();
        Self { removed: BitSet::empty(rows.len()), rows, columns }
    }

    /// The class counts of the remaining rows.
    pub fn count_labels(&self) -> LabelStats {
        self.columns[0].segments[1].1.map(|count| count as usize)
    }

    /// The remaining rows, ascending.
    pub fn into_rows(self) -> Vec<u32> {
        (!self.removed).iter().map(|position| self.rows[position]).collect()
    }

    /// Removes the rows on the shorter side of the code `threshold` in `column`, and those with a missing
    /// value there. Returns them in ascending order, and whether the upper side remains.
    pub fn remove_shorter_side(
        &mut self,
        examples: &Examples,
        column: usize,
        threshold: u32,
    ) -> (Vec<u32>, bool) {
        let sorted_rows = &mut self.columns[column].sorted_rows;
        let mut entries =
            Vec::from_iter(sorted_rows.drain(..sorted_rows.partition_point(|entry| entry.0 == MISSING_CODE)));
        let lower_count = sorted_rows.partition_point(|entry| entry.0 < threshold);
        let keeps_upper_side = 2 * lower_count <= sorted_rows.len();
        entries.extend(sorted_rows.drain(if keeps_upper_side {
            0..lower_count
        } else {
            lower_count..sorted_rows.len()
        }));
        let mut rows = Vec::new();
        for position in entries.into_iter().map(|(_, position)| position as usize) {
            if !self.removed.contains(position) {
                self.removed.insert(position);
                rows.push(self.rows[position]);
            }
        }
        rows.sort_unstable();
        for (index, column) in self.columns.iter_mut().zip(examples.table().columns()) {
            for row in rows.iter().map(|&row| row as usize) {
                index.remove_example(column.codes.get(row), examples.labels().contains(row));
            }
        }
        (rows, keeps_upper_side)
    }
}

impl ColumnIndex {
    fn new(column: &Column, labels: &BitSet, rows: &[u32]) -> Self {
        let mut sorted_rows =
            Vec::from_iter(rows.iter().map(|&row| column.codes.get(row as usize)).zip(0u32..));
        sorted_rows.sort_unstable();
        let runs = || sorted_rows.chunk_by(|left, right| left.0 == right.0);
        let codes = Vec::from_iter(runs().map(|run| run[0].0));
        let leaf_count = codes.len().next_power_of_two();
        let mut segments = vec![Bin::default(); 2 * leaf_count];
        for (leaf, run) in segments[leaf_count..].iter_mut().zip(runs()) {
            leaf.0 = run[0].0;
            for &(_, position) in run {
                leaf.1.add_example(labels.contains(rows[position as usize] as usize).into(), 1);
            }
        }
        let mut index = Self { sorted_rows: sorted_rows.into(), codes, segments };
        (1..leaf_count).rev().for_each(|segment| index.merge_children(segment));
        index
    }

    fn merge_children(&mut self, segment: usize) {
        let (left, right) = (self.segments[2 * segment], self.segments[2 * segment + 1]);
        self.segments[segment] = (if left.1.total() > 0 { left.0 } else { right.0 }, left.1 + right.1);
    }

    fn remove_example(&mut self, code: u32, is_positive: bool) {
        let mut segment = self.segments.len() / 2 + self.codes.partition_point(|&other| other < code);
        let stats = &mut self.segments[segment].1;
        *stats -= LabelStats::new(u32::from(is_positive), u32::from(!is_positive));
        while segment > 1 {
            segment /= 2;
            self.merge_children(segment);
        }
    }

    /// The class counts of the rows that have a value.
    pub fn count_non_missing(&self) -> LabelStats<[u32; 2]> {
        let (totals, first_leaf) = (self.segments[1].1, self.segments[self.segments.len() / 2].1);
        if self.codes[0] == MISSING_CODE { totals - first_leaf } else { totals }
    }

    /// The first `max_count` occupied bins, ascending. A range of non-missing codes becomes one bin if
    /// `can_merge(counts of the lower non-missing codes, counts of the range)` is true. That is called
    /// for single codes too, so it sees every boundary between bins.
    pub fn list_bins(
        &self,
        max_count: usize,
        mut can_merge: impl FnMut(LabelStats<[u32; 2]>, LabelStats<[u32; 2]>) -> bool,
    ) -> Vec<Bin> {
        let (mut bins, mut below, mut stack) = (Vec::new(), LabelStats::default(), vec![1]);
        while bins.len() < max_count
            && let Some(segment) = stack.pop()
        {
            let (code, stats) = self.segments[segment];
            if stats.total() == 0 {
                continue;
            }
            if code != MISSING_CODE && can_merge(below, stats) || 2 * segment >= self.segments.len() {
                bins.push((code, stats));
                if code != MISSING_CODE {
                    below += stats;
                }
            } else {
                stack.extend([2 * segment + 1, 2 * segment]);
            }
        }
        bins
    }
}
