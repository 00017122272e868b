//! Histograms of the positive and negative examples on each side of a threshold.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::axis::{ColumnScale, round_up_step};
use super::labels::{draw_legend_entry, draw_rule_badge};
use super::{Drawing, TextStyle};
use crate::Result;
use crate::bits::BitSet;
use crate::learn::ThresholdInterval;
use crate::logic::{Condition, Definition, Notation, Predicate};
use crate::report::strings::format_integer;
use crate::table::Examples;

const CHART_WIDTH: f64 = 304.0;
const TARGET_BIN_COUNT: f64 = 44.0;
/// Height of the tallest bar on each side of the axis.
const MAX_BAR_HEIGHT: f64 = 46.0;
/// Fraction of the rows at each end that may be clamped into the end bin, so that outliers do not compress the rest.
const TAIL_FRACTION: f64 = 0.01;
/// Indices into a pair of class counts.
const NEGATIVE: usize = 0;
const POSITIVE: usize = 1;

/// Draws one histogram per threshold, of the rows that satisfy the rest of its rule and that no other rule covers.
pub fn draw_histograms(
    thresholds: &[ThresholdInterval],
    definition: &Definition,
    examples: &Examples,
) -> Result<Vec<Drawing>> {
    let table = &*examples.table().with_expressions([definition])?;
    let notation = Notation::get_current();
    let draw_histogram = |threshold: &ThresholdInterval| {
        let mut other_rules = definition.clone();
        let mut rest_of_rule = other_rules.rules.remove(threshold.rule);
        let condition = rest_of_rule.conditions.remove(threshold.condition);
        let affected_rows =
            &table.evaluate_rule(&rest_of_rule)? - &table.evaluate_definition(&other_rules)?;
        let column_index = table.schema().find_column(&condition.column)?;
        let scale = ColumnScale {
            attribute: &table.schema().columns[column_index],
            column: &table.columns()[column_index],
        };
        let badge = (definition.rules.len() > 1).then(|| draw_rule_badge(threshold.rule + 1));
        let title = TextStyle::CODE
            .with_wrapping(CHART_WIDTH - 30.0, 2)
            .draw_text(notation.apply(|| condition.to_string()));
        let heading = Drawing::stack_horizontally(badge.into_iter().chain([title]), 10.0);
        let histogram = Histogram::new(&scale, &condition, &affected_rows, examples.labels());
        Ok(Drawing::stack_vertically([heading, histogram.draw(&scale, &condition.test, threshold)], 8.0))
    };
    thresholds.par_iter().map(draw_histogram).collect()
}

struct Histogram {
    /// The data coordinate of the threshold, which is the edge between bins -1 and 0.
    origin: f64,
    bin_width: f64,
    /// The negative and positive counts of each bin, by signed index.
    bins: BTreeMap<i64, [usize; 2]>,
    /// The data coordinates of the outer edges of the first and last bins.
    range: (f64, f64),
    has_clamped_tails: bool,
}

impl Histogram {
    fn new(scale: &ColumnScale, condition: &Condition, rows: &BitSet, labels: &BitSet) -> Self {
        let mut counts_by_code = vec![[0u32; 2]; scale.column.distinct_count() + 1];
        for row in rows.iter() {
            counts_by_code[scale.column.codes.get(row) as usize][usize::from(labels.contains(row))] += 1;
        }
        // Code 0 is the missing value, which has no coordinate.
        counts_by_code[0] = [0, 0];
        let threshold = condition.test.values().first().map_or(0.0, |value| scale.locate_value(value));
        // Whether a value equal to the threshold belongs with the greater values.
        let is_left_closed = matches!(condition.test, Predicate::AtLeast(_) | Predicate::Below(_));
        let is_integral = scale.is_integral();
        // Integers are centred in their bins.
        let origin = match (is_integral, is_left_closed) {
            (true, true) => threshold.ceil() - 0.5,
            (true, false) => threshold.floor() + 0.5,
            (false, _) => threshold,
        };
        let [min, low, high, max] = [0.0, TAIL_FRACTION, 1.0 - TAIL_FRACTION, 1.0].map(|fraction| {
            find_quantile_code(&counts_by_code, fraction).map_or(origin, |code| scale.locate_code(code))
        });
        let has_clamped_tails = max - min > 3.0 * (high.max(origin) - low.min(origin)) && high > low;
        let (low, high) = if has_clamped_tails { (low, high) } else { (min, max) };
        let (low, high) = (low.min(origin), high.max(origin));
        let min_bin_width = if is_integral { 1.0 } else { 0.0 };
        let bin_width = round_up_step((high / TARGET_BIN_COUNT - low / TARGET_BIN_COUNT).max(min_bin_width));
        let find_bin = |coordinate: f64| {
            let is_below = coordinate < origin || coordinate == origin && !is_left_closed;
            let (min_bin, max_bin) = if is_below { (-64, -1) } else { (0, 63) };
            // The epsilon puts a value on a bin edge on the same side, whatever its rounding error.
            let epsilon = if is_left_closed { 1e-9 } else { -1e-9 };
            (((coordinate - origin) / bin_width + epsilon).floor() as i64).clamp(min_bin, max_bin)
        };
        let (first_bin, last_bin) = (find_bin(low).min(-1), find_bin(high).max(0));
        let (mut bins, mut start_code) = (BTreeMap::new(), 1);
        for bin in first_bin..=last_bin {
            let is_at_most_bin = |code| bin == last_bin || find_bin(scale.locate_code(code)) <= bin;
            let end_code = 1 + scale.count_codes_while(is_at_most_bin) as usize;
            let sum_class = |class: usize| {
                counts_by_code[start_code..end_code].iter().map(|counts| counts[class] as usize).sum()
            };
            bins.insert(bin, [NEGATIVE, POSITIVE].map(sum_class));
            start_code = end_code;
        }
        let range = (origin + first_bin as f64 * bin_width, origin + (last_bin + 1) as f64 * bin_width);
        Self { origin, bin_width, bins, range, has_clamped_tails }
    }

    /// Draws the positive counts above the axis and the negative counts below it, each scaled to its own maximum.
    fn draw(&self, scale: &ColumnScale, predicate: &Predicate, threshold: &ThresholdInterval) -> Drawing {
        let axis = scale.build_axis(self.range.0, self.range.1, 6.0);
        let to_x = |coordinate: f64| axis.to_fraction(coordinate) * CHART_WIDTH;
        let (top, baseline) = (20.0, 24.0 + MAX_BAR_HEIGHT);
        let (bottom, threshold_x) = (baseline + MAX_BAR_HEIGHT + 4.0, to_x(self.origin));
        let mut drawing = Drawing::new(CHART_WIDTH, bottom + 24.0);
        let (covered_left, covered_right) =
            if predicate.is_lower_bound() { (threshold_x, CHART_WIDTH) } else { (0.0, threshold_x) };
        drawing.draw_rectangle(
            "positive-fill",
            (covered_left, top),
            (covered_right - covered_left, bottom - top),
        );
        if let (Some(low), Some(high), false) = (&threshold.low, &threshold.high, threshold.tight) {
            let inset = if scale.is_integral() { 0.5 } else { 0.0 };
            let (left, right) =
                (to_x(scale.locate_value(low) + inset), to_x(scale.locate_value(high) - inset));
            drawing.draw_rectangle("threshold-gap", (left, top), ((right - left).max(0.0), bottom - top));
        }
        for (class, css_class) in [(NEGATIVE, "no-hollow"), (POSITIVE, "yes-solid")] {
            let max_count = self.bins.values().map(|counts| counts[class]).max().unwrap_or(0);
            for (&bin, counts) in self.bins.iter().filter(|(_, counts)| counts[class] > 0) {
                let [left, right] =
                    [bin, bin + 1].map(|edge| to_x(self.origin + edge as f64 * self.bin_width));
                let height = (MAX_BAR_HEIGHT * counts[class] as f64 / max_count as f64).max(2.0);
                let y = if class == POSITIVE { baseline - height } else { baseline };
                drawing.draw_rectangle(css_class, (left + 1.0, y), ((right - left - 2.0).max(1.0), height));
            }
        }
        drawing.draw_polyline("axis", &[(0.0, baseline), (CHART_WIDTH, baseline)]);
        drawing.draw_polyline("grid", &[(0.0, bottom), (CHART_WIDTH, bottom)]);
        drawing.draw_polyline("marker-line", &[(threshold_x, top), (threshold_x, bottom)]);
        axis.draw_horizontal_ticks(&mut drawing, (0.0, CHART_WIDTH), bottom);
        let format_total =
            |class: usize| format_integer(self.bins.values().map(|counts| counts[class]).sum::<usize>());
        let legend = [
            draw_legend_entry("yes-solid", &format!("{} yes", format_total(POSITIVE))),
            draw_legend_entry("no-hollow", &format!("{} no", format_total(NEGATIVE))),
        ];
        drawing.insert_at((0.0, 0.0), &Drawing::stack_horizontally(legend, 12.0));
        let note = self
            .has_clamped_tails
            .then(|| TextStyle::NOTE.draw_text("The end bars hold all that lies beyond them."));
        Drawing::stack_vertically([drawing].into_iter().chain(note), 0.0)
    }
}

/// The lowest code whose cumulative count reaches `fraction` of the rows, or `None` if there are no rows.
fn find_quantile_code(counts_by_code: &[[u32; 2]], fraction: f64) -> Option<u32> {
    let count_rows = |counts: &[u32; 2]| u64::from(counts[NEGATIVE] + counts[POSITIVE]);
    let rank = ((fraction * counts_by_code.iter().map(count_rows).sum::<u64>() as f64).ceil() as u64).max(1);
    let mut cumulative_count = 0;
    let reaches_rank = |counts| {
        cumulative_count += count_rows(counts);
        cumulative_count >= rank
    };
    counts_by_code.iter().position(reaches_rank).map(|code| code as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_equal_to_the_threshold_is_binned_on_the_side_that_the_operator_gives() {
        for [low, middle, high] in
            [["1", "2", "3"], ["0.1", "0.3", "0.7"], ["2024-01-01", "2024-03-01", "2024-09-09"]]
        {
            let examples =
                Examples::from_csv(&format!("x,q\n{low},no\n{middle},yes\n{high},no\n?,no\n")).unwrap();
            let scale = ColumnScale {
                attribute: &examples.schema().columns[0],
                column: &examples.table().columns()[0],
            };
            let threshold = scale.column.value(2);
            for (build_predicate, expected_below) in [
                (Predicate::AtLeast as fn(_) -> _, [1, 0]),
                (Predicate::Below, [1, 0]),
                (Predicate::AtMost, [1, 1]),
                (Predicate::Above, [1, 1]),
            ] {
                let condition = Condition::new("x", build_predicate(threshold.clone()));
                let bins = Histogram::new(&scale, &condition, &BitSet::full(4), examples.labels()).bins;
                let sum_bins_before = |end: i64| {
                    [NEGATIVE, POSITIVE]
                        .map(|class| bins.range(..end).map(|(_, counts)| counts[class]).sum::<usize>())
                };
                assert_eq!(sum_bins_before(0), expected_below, "{condition}");
                assert_eq!(sum_bins_before(i64::MAX), [2, 1], "{condition}");
            }
        }
    }
}
