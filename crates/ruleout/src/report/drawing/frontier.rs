//! A plot of the Pareto frontier of error count against rule set size.

use super::axis::{Axis, Plot};
use super::{Drawing, GroupAttributes, TextStyle};
use crate::learn::FrontierPoint;
use crate::report::strings::format_count;

/// Draws `frontier`, and marks the selected rule set.
pub fn draw_frontier(
    frontier: &[FrontierPoint],
    (selected_size, selected_errors): (usize, usize),
    width: f64,
) -> Drawing {
    // The x axis extends a third past the selected size, to leave space for its label.
    let max_size =
        frontier.iter().map(|point| point.size).fold(selected_size + selected_size.div_ceil(3), usize::max);
    let max_errors = frontier.iter().map(|point| point.errors).fold(selected_errors, usize::max);
    let (x_axis, y_axis) = (Axis::from_max_count(max_size, 8.0), Axis::from_max_count(max_errors, 5.0));
    let mut plot = Plot::new((width, 290.0), (x_axis, "Conditions"), (y_axis, "Rows wrong"));
    let positions: Vec<(f64, f64)> =
        frontier.iter().map(|point| plot.to_pixels(point.size as f64, point.errors as f64)).collect();
    plot.drawing.draw_polyline("edge", &positions);
    for (point, &position) in frontier.iter().zip(&positions) {
        let tooltip = Some(format!(
            "{}, {}",
            format_count(point.size, "condition"),
            format_count(point.errors, "error")
        ));
        plot.drawing.draw_group(&GroupAttributes { tooltip, ..GroupAttributes::default() }, |group| {
            group.draw_circle("card", position, 3.5)
        });
    }
    let (x, y) = plot.to_pixels(selected_size as f64, selected_errors as f64);
    plot.drawing.draw_circle("yes-solid", (x, y), 6.0);
    // The frontier is decreasing, so it does not cross a label above and to the right of a point.
    let label = TextStyle::LABEL.with_classes("strong yes").draw_text("the answer");
    plot.drawing.insert_at(((x + 4.0).min(width - label.width), y - label.height - 8.0), &label);
    plot.drawing
}
