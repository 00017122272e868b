//! A forest plot of a rule list: each rule's rate with its confidence interval, against the base rate.

use super::axis::Axis;
use super::canvas::find_max_length;
use super::labels::{draw_omitted_rule_note, draw_rule_badge};
use super::{DESKTOP_BREAKPOINT, Drawing, TextStyle};
use crate::metrics::compute_wilson_interval;
use crate::report::text::metrics::{format_percentage, format_weight};
use crate::rule_list::RuleList;

const MAX_DRAWN_RULES: usize = 40;
/// Left edge of a rule's text, after its badge.
const RULE_LEFT: f64 = 30.0;
const TRACK_HEIGHT: f64 = 22.0;
const RIGHT_MARGIN: f64 = 16.0;

/// The rate of a rule's reported class.
struct Rate {
    observed: f64,
    interval: (f64, f64),
    base: f64,
}

/// Draws each rate to the right of its rule on a desktop, and below it on a phone.
///
/// `expected` has a model's class probabilities for each rule, if `list` was counted on other rows.
pub fn draw_chart(list: &RuleList, expected: Option<&[Vec<f64>]>, width: f64) -> Drawing {
    let default_index = list.rules.len() - 1;
    let indices = Vec::from_iter((0..default_index.min(MAX_DRAWN_RULES)).chain([default_index]));
    let class_totals = list.count_classes();
    let compute_rate = |&index: &usize| {
        let (class, rule) = (list.get_reported_class(index), &list.rules[index]);
        let row_count = Some(rule.count_rows()).filter(|&count| count > 0.0)?;
        Some(Rate {
            observed: rule.counts[class] / row_count,
            interval: compute_wilson_interval(rule.counts[class], row_count),
            base: class_totals[class] / class_totals.iter().sum::<f64>(),
        })
    };
    let rates = Vec::from_iter(indices.iter().map(compute_rate));
    let get_expected = |index: usize| expected.map(|rules| rules[index][list.get_reported_class(index)]);
    let upper_ends = rates.iter().flatten().map(|rate| rate.interval.1.max(rate.base));
    let max_rate = find_max_length(upper_ends.chain(indices.iter().filter_map(|&index| get_expected(index))));
    let format_tick = |rate: f64| format!("{} %", (rate * 1e10).round() / 1e8);
    let axis = Axis::new(0.0, (1.06 * max_rate).clamp(1e-6, 1.02), 5.0, 0.0, format_tick);

    let is_desktop = width > DESKTOP_BREAKPOINT;
    let text_width = if is_desktop { 0.5 * width } else { width - RULE_LEFT };
    let labels = Vec::from_iter(
        indices.iter().zip(&rates).map(|(&index, rate)| draw_label(list, index, rate.as_ref(), text_width)),
    );
    let left =
        if is_desktop { find_max_length(labels.iter().map(|label| label.width)) + 32.0 } else { RULE_LEFT };
    let to_x = |rate: f64| left + axis.to_fraction(rate) * (width - RIGHT_MARGIN - left);

    let mut entries = Vec::new();
    for ((&index, label), rate) in indices.iter().zip(&labels).zip(&rates) {
        let (top, height) =
            if is_desktop { (0.0, label.height + 12.0) } else { (label.height + 2.0, TRACK_HEIGHT) };
        let y = top + height / 2.0;
        let mut entry = Drawing::new(width, top + height);
        entry.insert_at((0.0, if is_desktop { 6.0 } else { 0.0 }), label);
        entry.draw_polyline("grid", &[(left, y), (width - RIGHT_MARGIN, y)]);
        if let Some(rate) = rate {
            entry.draw_polyline("dashed-edge", &[(to_x(rate.base), top), (to_x(rate.base), top + height)]);
            get_expected(index).into_iter().for_each(|rate| entry.draw_circle("card", (to_x(rate), y), 6.5));
            entry.draw_polyline("trend", &[(to_x(rate.interval.0), y), (to_x(rate.interval.1), y)]);
            entry.draw_circle("yes-solid", (to_x(rate.observed), y), 4.0);
        }
        if index == default_index {
            entries.extend(draw_omitted_rule_note(default_index.saturating_sub(MAX_DRAWN_RULES)));
        }
        entries.push(entry);
    }
    let mut ruler = Drawing::new(width, 44.0);
    ruler.draw_polyline("axis", &[(left, 0.0), (width - RIGHT_MARGIN, 0.0)]);
    axis.draw_horizontal_ticks(&mut ruler, (left, width - RIGHT_MARGIN), 0.0);
    let title = match rates.iter().flatten().next().filter(|_| list.is_binary()) {
        Some(rate) => format!("Rate of yes; dashed: the base rate, {}", format_percentage(rate.base)),
        None => "Rate of the predicted class; dashed: its base rate".to_owned(),
    };
    TextStyle::LABEL.align_centre().draw_text_at(
        &mut ruler,
        ((left + width - RIGHT_MARGIN) / 2.0, 36.0),
        title,
    );
    Drawing::stack_vertically(entries.into_iter().chain([ruler]), if is_desktop { 0.0 } else { 8.0 })
}

/// Draws the number, conditions, prediction, rows, rate and lift of the rule at `index`.
fn draw_label(list: &RuleList, index: usize, rate: Option<&Rate>, max_width: f64) -> Drawing {
    let (rule, code_style) = (&list.rules[index], TextStyle::CODE.with_wrapping(max_width, 6));
    let mut label = Drawing::default();
    let conditions = if index + 1 < list.rules.len() {
        label.insert_at((0.0, 0.0), &draw_rule_badge(index + 1));
        code_style.draw_rule("", &rule.conditions)
    } else {
        code_style.draw_text(if index == 0 { "every row" } else { "every other row" })
    };
    let plural = if rule.count_rows() == 1.0 { "" } else { "s" };
    let mut caption =
        format!("→ {} · {} row{plural}", list.classes[rule.prediction], format_weight(rule.count_rows()));
    if let Some(rate) = rate {
        caption +=
            &format!(" · {}{}", format_percentage(rate.observed), if list.is_binary() { " yes" } else { "" });
        if rate.base > 0.0 {
            caption += &format!(" · lift {:.1}", rate.observed / rate.base);
        }
    }
    let caption = TextStyle::NOTE.with_wrapping(max_width, 2).draw_text(caption);
    label.insert_at((RULE_LEFT, 0.0), &Drawing::stack_vertically([conditions, caption], 1.0));
    label
}
