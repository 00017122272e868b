//! A scatter plot of examples with two numeric columns, with the S and G boundaries as rectangles.

use super::axis::{Axis, ColumnScale, Plot};
use super::boundaries::build_snapshot_attributes;
use super::labels::draw_legend_entry;
use super::{Drawing, GroupAttributes, TextStyle};
use crate::logic::{Predicate, Rule, Scale};
use crate::report::strings::describe_drawn_prefix;
use crate::space::{SpaceHistory, State};
use crate::table::{Examples, MISSING_CODE};

const MAX_DRAWN_POINTS: usize = 600;

pub struct RectanglePlot<'a> {
    history: &'a SpaceHistory,
    examples: &'a Examples,
    /// The scales of the x and y axes.
    scales: [ColumnScale<'a>; 2],
}

impl<'a> RectanglePlot<'a> {
    /// Returns `None` unless exactly two non-empty columns are numeric.
    pub fn new(history: &'a SpaceHistory, examples: &'a Examples) -> Option<Self> {
        let columns = examples.schema().columns.iter().zip(examples.table().columns());
        let scales: Vec<ColumnScale> = columns
            .filter(|(attribute, column)| attribute.scale == Scale::Number && column.distinct_count() > 0)
            .map(|(attribute, column)| ColumnScale { attribute, column })
            .collect();
        Some(Self { history, examples, scales: scales.try_into().ok()? })
    }

    /// Whether the two plotted columns are the only features.
    pub fn shows_all_columns(&self) -> bool {
        self.examples.schema().columns.len() == 2
    }

    pub fn draw(&self, width: f64) -> Drawing {
        let [x_axis, y_axis] =
            self.scales.each_ref().map(|scale| (build_padded_axis(scale), scale.attribute.name.as_str()));
        let mut plot = Plot::new((width, (0.8 * width).max(320.0)), x_axis, y_axis);
        self.draw_boundaries(&mut plot);
        self.draw_points(&mut plot);
        let mut legend = vec![("yes-solid", "yes"), ("no-hollow", "no"), ("specific", "S"), ("general", "G")];
        if self.history.result.conflict_rule.is_some() {
            legend.push(("error-card", "around the yes rows in conflict"));
        }
        let legend = Drawing::stack_with_wrapping(
            legend.into_iter().map(|(class, label)| draw_legend_entry(class, label)),
            (16.0, 2.0),
            width,
        );
        let has_partial_boundary = self.history.snapshots.iter().any(|snapshot| !snapshot.general_complete);
        let omissions = [
            describe_drawn_prefix(MAX_DRAWN_POINTS, self.examples.row_count(), "row"),
            has_partial_boundary.then(|| "At steps where G is large, a part of it is drawn.".to_owned()),
            (!self.shows_all_columns()).then(|| "Conditions on other columns are not drawn.".to_owned()),
        ];
        let notes = omissions
            .into_iter()
            .flatten()
            .map(|note| TextStyle::NOTE.with_wrapping(width, 2).draw_text(note));
        Drawing::stack_vertically([plot.drawing, legend].into_iter().chain(notes), 6.0)
    }

    /// Draws one group of rectangles per snapshot, visible during its step.
    fn draw_boundaries(&self, plot: &mut Plot) {
        let snapshots = &self.history.snapshots;
        for (index, snapshot) in snapshots.iter().enumerate() {
            let general = snapshot.general.iter().map(|rule| ("general", rule));
            let specific = snapshot.specific.iter().map(|rule| ("specific", rule));
            let conflict =
                self.history.result.conflict_rule.iter().filter(|_| snapshot.state == State::Collapsed);
            let rectangles: Vec<_> = general
                .chain(specific)
                .chain(conflict.map(|rule| ("error-card", rule)))
                .map(|(class, rule)| (class, self.compute_corners(rule, plot)))
                .collect();
            plot.drawing.draw_group(&build_snapshot_attributes(index, snapshots), |group| {
                for (class, [(left, bottom), (right, top)]) in rectangles {
                    group.draw_rectangle(
                        class,
                        (left, top),
                        ((right - left).max(2.0), (bottom - top).max(2.0)),
                    );
                }
            });
        }
    }

    /// Draws each example without a missing coordinate, from the step of the first snapshot that includes it.
    fn draw_points(&self, plot: &mut Plot) {
        let (snapshots, [x_scale, y_scale]) = (&self.history.snapshots, &self.scales);
        let point_count = self.examples.row_count().min(MAX_DRAWN_POINTS);
        let radius = if point_count > 100 { 2.6 } else { 4.5 };
        for index in 0..point_count {
            let (x_code, y_code) = (x_scale.column.codes.get(index), y_scale.column.codes.get(index));
            if x_code == MISSING_CODE || y_code == MISSING_CODE {
                continue;
            }
            let position = plot.to_pixels(x_scale.locate_code(x_code), y_scale.locate_code(y_code));
            let row_number = self.examples.row_number(index);
            let snapshot_index = snapshots.partition_point(|snapshot| {
                snapshot.example.as_ref().is_some_and(|last| last.row < row_number)
            });
            let class = if self.examples.labels().contains(index) { "yes-solid" } else { "no-hollow" };
            let attributes = GroupAttributes {
                class: "point",
                start_step: Some(snapshot_index.min(snapshots.len() - 1) + 1),
                tooltip: Some(format!("row {row_number}")),
                ..GroupAttributes::default()
            };
            plot.drawing.draw_group(&attributes, |group| group.draw_circle(class, position, radius));
        }
    }

    /// The bottom left and top right corners of `rule`, in pixels. An unbounded side extends to the plot's edge.
    fn compute_corners(&self, rule: &Rule, plot: &Plot) -> [(f64, f64); 2] {
        let [(min_x, max_x), (min_y, max_y)] = self.scales.each_ref().map(|scale| {
            let find_bound = |is_bound: fn(&Predicate) -> bool| {
                rule.conditions
                    .iter()
                    .filter(|condition| condition.column == scale.attribute.name)
                    .map(|condition| &condition.test)
                    .find(|predicate| is_bound(predicate) || matches!(predicate, Predicate::Equal(_)))
                    .map(|predicate| scale.locate_value(&predicate.values()[0]))
            };
            (
                find_bound(Predicate::is_lower_bound).unwrap_or(f64::MIN),
                find_bound(Predicate::is_upper_bound).unwrap_or(f64::MAX),
            )
        });
        [plot.to_pixels(min_x, min_y), plot.to_pixels(max_x, max_y)]
    }
}

/// Builds an axis over the column's range, extended by a twelfth at each end.
fn build_padded_axis(scale: &ColumnScale) -> Axis {
    let (min, max) = (scale.locate_code(1), scale.locate_code(scale.column.distinct_count() as u32));
    let margin = if max > min { max / 12.0 - min / 12.0 } else { min.abs().max(1.0) };
    scale.build_axis((min - margin).max(f64::MIN), (max + margin).min(f64::MAX), 7.0)
}
