//! A version space that is too large for a Hasse diagram: its S and G boundaries, and its size at each snapshot.

use super::axis::{Axis, Plot};
use super::canvas::find_max_length;
use super::labels::draw_boundary_badge;
use super::{Drawing, GroupAttributes, TextStyle};
use crate::logic::Rule;
use crate::report::strings::format_integer;
use crate::report::text::space::{describe_omitted_members, format_hypothesis_count};
use crate::space::{HypothesisCount, Snapshot, State};

const MAX_DRAWN_GENERAL_RULES: usize = 4;
/// A rule with more conditions than this is drawn in the small font.
const MAX_FULL_SIZE_CONDITIONS: usize = 6;

/// The attributes of a group that is visible only at the step of `snapshots[index]`, which is `index + 1`.
pub fn build_snapshot_attributes(index: usize, snapshots: &[Snapshot]) -> GroupAttributes {
    GroupAttributes::from_step_range(index + 1, (index + 1 < snapshots.len()).then_some(index + 2))
}

/// Overlays the boundaries of all `snapshots`, each visible during its step.
pub fn draw_snapshots(snapshots: &[Snapshot], width: f64) -> Drawing {
    let frames: Vec<Drawing> =
        (0..snapshots.len()).map(|index| draw_snapshot(snapshots, index, width)).collect();
    let mut drawing = Drawing::new(find_max_length(frames.iter().map(|frame| frame.width)), 0.0);
    for (index, frame) in frames.iter().enumerate() {
        let left = (drawing.width - frame.width) / 2.0;
        drawing.draw_group(&build_snapshot_attributes(index, snapshots), |group| {
            group.insert_at((left, 0.0), frame)
        });
    }
    drawing
}

/// Draws the boundaries of `snapshots[index]` or, if that space is empty, those of the previous snapshot.
pub fn draw_snapshot(snapshots: &[Snapshot], index: usize, width: f64) -> Drawing {
    if snapshots[index].state != State::Collapsed {
        return draw_boundaries(&snapshots[index], width);
    }
    let message = TextStyle::LABEL
        .align_centre()
        .with_classes("strong error")
        .draw_text("× Collapsed: no hypothesis is left");
    let mut children = vec![message.with_box("error-card", (14.0, 7.0))];
    if let Some(previous) = snapshots[..index].last() {
        let last_row = match &previous.example {
            Some(example) => format!("row {}", format_integer(example.row)),
            None => "the saved rows".to_owned(),
        };
        children.push(TextStyle::NOTE.draw_text(format!("The boundaries after {last_row}:")));
        children.push(draw_boundaries(previous, width));
    }
    Drawing::stack_centred(children, 10.0)
}

/// Draws G, the size of the space and S, from top to bottom.
fn draw_boundaries(snapshot: &Snapshot, width: f64) -> Drawing {
    let normal_style = TextStyle::CODE.align_centre().with_wrapping(width - 24.0, 6);
    let small_style = TextStyle::SMALL_CODE.align_centre().with_wrapping(width - 24.0, 14);
    let draw_card = |text: Drawing| text.with_box("active-card", (10.0, 6.0));
    let draw_rule_card = |rule: &Rule| {
        let style = if rule.size() > MAX_FULL_SIZE_CONDITIONS { small_style } else { normal_style };
        draw_card(style.draw_rule("", rule))
    };
    let draw_members = |rules: &[Rule]| match rules {
        [] => draw_card(normal_style.draw_text("false")),
        _ => Drawing::stack_with_wrapping(
            rules.iter().take(MAX_DRAWN_GENERAL_RULES).map(draw_rule_card),
            (8.0, 8.0),
            width,
        ),
    };
    let draw_title = |letter, title| {
        Drawing::stack_horizontally([draw_boundary_badge(letter), TextStyle::NOTE.draw_text(title)], 6.0)
    };
    let mut connector = Drawing::new(2.0, 18.0);
    connector.draw_polyline("dashed-edge", &[(1.0, 0.0), (1.0, 18.0)]);
    let (general, is_complete) = (&snapshot.general, snapshot.general_complete);
    let omission_note = describe_omitted_members(general.len(), MAX_DRAWN_GENERAL_RULES, is_complete);
    let size_style = TextStyle::LABEL.align_centre().with_classes("strong").with_wrapping(width, 2);

    let mut children = vec![draw_title("G", "most general")];
    children.extend((is_complete || !general.is_empty()).then(|| draw_members(general)));
    children.extend(omission_note.map(|note| TextStyle::NOTE.draw_text(note)));
    children.extend([
        connector.clone(),
        size_style.draw_text(format_hypothesis_count(snapshot.size.as_ref())),
        connector,
        draw_title("S", "most specific"),
        draw_members(snapshot.specific.as_slice()),
    ]);
    Drawing::stack_centred(children, 6.0)
}

/// Plots the size at each snapshot on a log scale. Returns `None` if fewer than two sizes were counted.
pub fn draw_size_plot(snapshots: &[Snapshot], width: f64) -> Option<Drawing> {
    // `(snapshot index, log10(size))`, with `None` for a size of 0.
    let points: Vec<(usize, Option<f64>)> = snapshots
        .iter()
        .enumerate()
        .filter_map(|(index, snapshot)| Some((index, compute_log10(snapshot.size.as_ref()?))))
        .collect();
    if points.len() < 2 {
        return None;
    }
    let format_row_tick = |index: f64| {
        snapshots[index as usize]
            .example
            .as_ref()
            .map_or("saved".to_owned(), |example| format_integer(example.row))
    };
    let x_axis = Axis {
        min: -0.5,
        max: snapshots.len() as f64 - 0.5,
        ..Axis::new(0.0, snapshots.len() as f64 - 1.0, 12.0, 1.0, format_row_tick)
    };
    let format_size_tick = |exponent: f64| {
        if exponent < 7.0 { format_integer(10u32.pow(exponent as u32)) } else { format!("1e{exponent}") }
    };
    let max_exponent = find_max_length(points.iter().filter_map(|&(_, exponent)| exponent)).max(1.0) * 1.05;
    // A size of 0 is drawn at the axis minimum, below the tick for 1.
    let zero_y = -0.12 * max_exponent;
    let mut y_axis = Axis { min: zero_y, ..Axis::new(0.0, max_exponent, 5.0, 1.0, format_size_tick) };
    if points.iter().any(|(_, exponent)| exponent.is_none()) {
        y_axis.ticks.push((zero_y, "none".to_owned()));
    }
    let is_evenly_spaced = snapshots.iter().all(|snapshot| snapshot.added_row_count == 1);
    let x_title = if is_evenly_spaced { "After row" } else { "After row (not evenly spaced)" };
    let mut plot = Plot::new((width, 280.0), (x_axis, x_title), (y_axis, "Hypotheses left, on a log scale"));
    let positions: Vec<(f64, f64)> = points
        .iter()
        .map(|&(index, exponent)| plot.to_pixels(index as f64, exponent.unwrap_or(zero_y)))
        .collect();
    plot.drawing.draw_polyline("trend", &positions);
    for (&(index, exponent), &position) in points.iter().zip(&positions) {
        let attributes = GroupAttributes {
            class: "point",
            start_step: Some(index + 1),
            tooltip: Some(format_hypothesis_count(snapshots[index].size.as_ref())),
            ..GroupAttributes::default()
        };
        plot.drawing.draw_group(&attributes, |group| match exponent {
            Some(_) => group.draw_circle("yes-solid", position, 3.2),
            None => group.draw_circle("error-card", position, 4.5),
        });
    }
    Some(plot.drawing)
}

/// The base-10 logarithm of `number`, which may exceed `f64::MAX`, or `None` for 0.
fn compute_log10(number: &HypothesisCount) -> Option<f64> {
    let digits = number.to_string();
    let mantissa: f64 = format!("0.{}", &digits[..digits.len().min(15)]).parse().ok()?;
    (mantissa > 0.0).then(|| digits.len() as f64 + mantissa.log10())
}
