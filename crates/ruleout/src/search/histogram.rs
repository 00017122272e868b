//! Label histograms by code, from which one pass counts the coverage of every literal of a column.

use super::label_stats::LabelStats;
use super::literal::{CodePredicate, Literal, list_group_and_missing_literals, needs_thresholds};
use crate::logic::OperatorSet;
use crate::table::{Column, MISSING_CODE, Table, with_codes};

/// With more distinct values per row than this, sorting the rows is faster than a dense array of counts.
const MAX_DENSE_CODES_PER_ROW: usize = 8;

/// Each row index with whether it is positive.
pub(crate) fn label_rows(positives: &[usize], negatives: &[usize]) -> impl Iterator<Item = (usize, bool)> {
    positives.iter().map(|&row| (row, true)).chain(negatives.iter().map(|&row| (row, false)))
}

/// The codes of `column` that occur in the `row_count` labelled `rows`, ascending, with their class counts.
pub(crate) fn build_histogram(
    column: &Column,
    row_count: usize,
    rows: impl Iterator<Item = (usize, bool)>,
) -> Vec<(u32, LabelStats)> {
    if column.distinct_count() <= MAX_DENSE_CODES_PER_ROW * row_count {
        let mut bins = vec![LabelStats::<[u32; 2]>::default(); column.distinct_count() + 1];
        with_codes!(&column.codes, |codes| rows
            .for_each(|(row, is_positive)| bins[codes[row] as usize].add_example(is_positive.into(), 1)));
        let occupied_bins = (0..).zip(bins).filter(|(_, stats)| stats.total() > 0);
        return occupied_bins.map(|(code, stats)| (code, stats.map(|count| count as usize))).collect();
    }
    // A key is the code, with the label in the lowest bit.
    let mut keys: Vec<u64> = rows
        .map(|(row, is_positive)| u64::from(column.codes.get(row)) << 1 | u64::from(is_positive))
        .collect();
    keys.sort_unstable();
    let build_bin = |run: &[u64]| {
        let positive_count: usize = run.iter().map(|&key| key as usize & 1).sum();
        ((run[0] >> 1) as u32, LabelStats::new(positive_count, run.len() - positive_count))
    };
    keys.chunk_by(|a, b| a >> 1 == b >> 1).map(build_bin).collect()
}

/// The class counts of all `bins` together.
pub(crate) fn sum_bins<'a>(bins: impl IntoIterator<Item = &'a (u32, LabelStats)>) -> LabelStats {
    bins.into_iter().map(|&(_, stats)| stats).sum()
}

/// Calls `visit` with each literal of `column` and the class counts that it covers in `histogram`.
/// Literals come in order of preference, so a caller breaks ties by keeping the first.
pub(crate) fn for_each_literal(
    table: &Table,
    column: usize,
    operators: OperatorSet,
    histogram: &[(u32, LabelStats)],
    mut visit: impl FnMut(Literal, LabelStats),
) {
    let operators = operators.for_attribute(&table.schema.columns[column]);
    let sum_covered =
        |covers: &dyn Fn(u32) -> bool| sum_bins(histogram.iter().filter(|(code, _)| covers(*code)));
    let non_missing = sum_covered(&|code| code != MISSING_CODE);
    let value_bins = histogram.iter().copied().filter(|&(code, _)| code != MISSING_CODE);
    for literal in list_group_and_missing_literals(table, column, operators) {
        visit(literal, sum_covered(&literal.to_code_filter(table)));
    }
    let mut visit = |predicate, stats| visit(Literal { column, predicate }, stats);
    if needs_thresholds(table, column, operators) {
        let mut cumulative = LabelStats::default();
        for (code, stats) in value_bins.clone() {
            visit(CodePredicate::Below(code), cumulative);
            cumulative += stats;
            visit(CodePredicate::Above(code), non_missing - cumulative);
        }
        visit(CodePredicate::Above(MISSING_CODE), non_missing);
    }
    if operators.equal || operators.one_of {
        value_bins.clone().for_each(|(code, stats)| visit(CodePredicate::Equal(code), stats));
    }
    if operators.not_equal {
        value_bins.for_each(|(code, stats)| visit(CodePredicate::NotEqual(code), non_missing - stats));
        // `!=` with a value that is absent from `histogram` excludes only the missing values.
        let is_absent = |code: &u32| histogram.binary_search_by_key(code, |bin| bin.0).is_err();
        if let Some(code) = (1..=table.columns[column].distinct_count() as u32).find(is_absent) {
            visit(CodePredicate::NotEqual(code), non_missing);
        }
    }
}
