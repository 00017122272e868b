//! The plots of a scorecard: a forest plot of its effects, and calibration or residuals.

use super::axis::{Axis, Plot};
use super::canvas::find_max_length;
use super::{DESKTOP_BREAKPOINT, Drawing, GroupAttributes, TextStyle};
use crate::report::strings::format_value;
use crate::report::text::metrics::format_weight;
use crate::report::text::scorecard::{format_effect, format_interval, format_mean};
use crate::scorecard::{CalibrationBin, Link, Scorecard, Term};

const TRACK_HEIGHT: f64 = 22.0;
const SIDE_MARGIN: f64 = 16.0;
const MAX_PLOT_WIDTH: f64 = 560.0;

/// Formats a tick to 12 significant digits, which hides floating-point rounding error.
fn format_tick(number: f64) -> String {
    format_value(&format!("{number:.11e}").parse().unwrap_or(number).into())
}

/// An axis that spans `values` with a margin.
fn build_axis(values: impl Iterator<Item = f64>, format_label: impl Fn(f64) -> String) -> Axis {
    let (min, max) = values.fold((f64::MAX, f64::MIN), |(min, max), value| (min.min(value), max.max(value)));
    let margin = 0.05 * (max - min).max(1e-9 * max.abs()).max(1e-12);
    Axis::new(min - margin, max + margin, 6.0, 0.0, format_label)
}

/// Draws each effect and its interval to the right of its rule on a desktop, and below it on a phone.
pub fn draw_effects(scorecard: &Scorecard, width: f64) -> Drawing {
    if scorecard.terms.is_empty() {
        return TextStyle::CODE.draw_text("no rules");
    }
    let link = scorecard.link;
    // Odds are on a logarithmic axis, in doublings.
    let to_coordinate =
        |weight: f64| if link == Link::Logit { weight / std::f64::consts::LN_2 } else { weight };
    let ends = scorecard.terms.iter().flat_map(Term::compute_interval).map(to_coordinate).chain([0.0]);
    let axis = match link {
        Link::Identity => build_axis(ends, format_tick),
        Link::Logit => {
            let span = build_axis(ends.chain([-1.0, 1.0]), |_| String::new());
            let format_factor = |doublings: f64| {
                format!("{} {}", if doublings < 0.0 { "÷" } else { "×" }, doublings.abs().exp2())
            };
            Axis::new(span.min, span.max, 8.0, 1.0, format_factor)
        }
    };
    let is_desktop = width > DESKTOP_BREAKPOINT;
    let text_width = if is_desktop { 0.5 * width } else { width };
    let labels = Vec::from_iter(scorecard.terms.iter().map(|term| {
        let (effect, interval) = (format_effect(link, term.weight), format_interval(link, term));
        let observed = format!(
            "{} {}",
            if link == Link::Logit { "yes in" } else { "mean" },
            format_mean(scorecard, term.mean)
        );
        let caption = format!("{effect} ({interval}) · {} rows · {observed}", format_weight(term.rows));
        let rule = TextStyle::CODE.with_wrapping(text_width, 6).draw_rule("", &term.conditions);
        Drawing::stack_vertically(
            [rule, TextStyle::NOTE.with_wrapping(text_width, 2).draw_text(caption)],
            1.0,
        )
    }));
    let left =
        if is_desktop { find_max_length(labels.iter().map(|label| label.width)) + 32.0 } else { SIDE_MARGIN };
    let right = width - SIDE_MARGIN;
    let to_x = |weight: f64| left + axis.to_fraction(to_coordinate(weight)) * (right - left);
    let draw_entry = |(term, label): (&Term, &Drawing)| {
        let (top, height) =
            if is_desktop { (0.0, label.height + 12.0) } else { (label.height + 2.0, TRACK_HEIGHT) };
        let (y, mut entry) = (top + height / 2.0, Drawing::new(width, top + height));
        entry.insert_at((0.0, if is_desktop { 6.0 } else { 0.0 }), label);
        entry.draw_polyline("grid", &[(left, y), (right, y)]);
        entry.draw_polyline("dashed-edge", &[(to_x(0.0), top), (to_x(0.0), top + height)]);
        entry.draw_polyline("trend", &term.compute_interval().map(|end| (to_x(end), y)));
        entry.draw_circle("yes-solid", (to_x(term.weight), y), 4.0);
        entry
    };
    let mut ruler = Drawing::new(width, 44.0);
    ruler.draw_polyline("axis", &[(left, 0.0), (right, 0.0)]);
    axis.draw_horizontal_ticks(&mut ruler, (left, right), 0.0);
    let title = if link == Link::Logit {
        "Effect on the odds, with 95 % interval"
    } else {
        "Effect, with 95 % interval"
    };
    TextStyle::LABEL.align_centre().draw_text_at(&mut ruler, (left.midpoint(right), 36.0), title);
    let entries = scorecard.terms.iter().zip(&labels).map(draw_entry);
    Drawing::stack_vertically(entries.chain([ruler]), if is_desktop { 0.0 } else { 8.0 })
}

/// Plots the observed against the predicted rate of yes or, for a number, the residuals against the prediction.
pub fn draw_calibration(scorecard: &Scorecard, bins: &[CalibrationBin], width: f64) -> Drawing {
    let is_logit = scorecard.link == Link::Logit;
    let compute_point = |bin: &CalibrationBin| match is_logit {
        true => {
            (bin.observed, crate::metrics::compute_wilson_interval(bin.observed * bin.rows, bin.rows).into())
        }
        false => {
            let bias = bin.observed - bin.predicted;
            let deviation = (bin.rmse.powi(2) - bias.powi(2)).max(0.0).sqrt();
            (bias, [bias - deviation, bias + deviation])
        }
    };
    let points: Vec<(f64, [f64; 2])> = bins.iter().map(compute_point).collect();
    let (predictions, ends) = (bins.iter().map(|bin| bin.predicted), points.iter().flat_map(|point| point.1));
    let size = (width.min(MAX_PLOT_WIDTH), 340.0);
    let (mut plot, ideal) = if is_logit {
        let max = (1.06 * find_max_length(predictions.chain(ends))).clamp(1e-6, 1.0);
        let [x_axis, y_axis] = [(); 2]
            .map(|()| Axis::new(0.0, max, 5.0, 0.0, |rate| format!("{} %", format_tick(100.0 * rate))));
        (
            Plot::new(size, (x_axis, "Predicted probability"), (y_axis, "Observed rate of yes")),
            [(0.0, 0.0), (max, max)],
        )
    } else {
        let (x_axis, y_axis) =
            (build_axis(predictions, format_tick), build_axis(ends.chain([0.0]), format_tick));
        let ideal = [(x_axis.min, 0.0), (x_axis.max, 0.0)];
        (Plot::new(size, (x_axis, "Predicted"), (y_axis, "Observed less predicted")), ideal)
    };
    let ideal = ideal.map(|(x, y)| plot.to_pixels(x, y));
    plot.drawing.draw_polyline("dashed-edge", &ideal);
    for (bin, (centre, interval)) in bins.iter().zip(points) {
        let [predicted, observed] = [bin.predicted, bin.observed].map(|mean| format_mean(scorecard, mean));
        let tooltip =
            Some(format!("{} rows: predicted {predicted}, observed {observed}", format_weight(bin.rows)));
        let (position, interval) =
            (plot.to_pixels(bin.predicted, centre), interval.map(|end| plot.to_pixels(bin.predicted, end)));
        plot.drawing.draw_group(&GroupAttributes { tooltip, ..GroupAttributes::default() }, |group| {
            group.draw_polyline("trend", &interval);
            group.draw_circle("yes-solid", position, 4.0);
        });
    }
    plot.drawing
}
