//! The text reports of `scorecard`, and of `check --model` on a scorecard.

use super::metrics::{align_columns, describe_metrics, format_percentage, format_weight};
use super::{Style, Text, evaluation, format_count, format_integer, join_lines};
use crate::metrics::Metrics;
use crate::scorecard::{Link, Scorecard, ScorecardCheck, ScorecardResult, Term};
use crate::table::Summary;

/// Formats `number` to `digit_count` significant digits, but never rounds its integer part.
pub(crate) fn format_significant(number: f64, digit_count: i32) -> String {
    let magnitude = if number == 0.0 { 0 } else { number.abs().log10().floor() as i32 };
    let sign = if number < 0.0 { "-" } else { "" };
    match digit_count - 1 - magnitude {
        _ if !(-7..15).contains(&magnitude) => format!("{number:.*e}", digit_count as usize - 1),
        ..=0 => format!("{sign}{}", format_integer(number.abs().round())),
        decimal_count => format!("{number:.*}", decimal_count as usize),
    }
}

/// Formats a weight as the factor on the odds, or as the amount added.
pub(crate) fn format_effect(link: Link, weight: f64) -> String {
    match link {
        Link::Logit => format!("× {}", format_significant(weight.exp(), 3)),
        Link::Identity => {
            format!("{} {}", if weight < 0.0 { "-" } else { "+" }, format_significant(weight.abs(), 3))
        }
    }
}

/// Formats the 95 % interval of a term's effect.
pub(crate) fn format_interval(link: Link, term: &Term) -> String {
    let [low, high] = term
        .compute_interval()
        .map(|end| format_significant(if link == Link::Logit { end.exp() } else { end }, 2));
    format!("{low} to {high}")
}

/// Formats a rate of yes, or a mean label, with enough digits for the effects of `scorecard` to show in it.
pub(crate) fn format_mean(scorecard: &Scorecard, mean: f64) -> String {
    let min_effect = scorecard.terms.iter().map(|term| term.weight.abs()).reduce(f64::min).unwrap_or(mean);
    let get_magnitude = |number: f64| if number == 0.0 { 0 } else { number.abs().log10().floor() as i32 };
    match scorecard.link {
        Link::Logit => format_percentage(mean),
        Link::Identity => {
            format_significant(mean, (3 + get_magnitude(mean) - get_magnitude(min_effect)).clamp(1, 15))
        }
    }
}

/// States the base rate or the mean, and how to apply the rules.
pub(crate) fn describe_baseline(summary: &Summary, scorecard: &Scorecard, mean: f64, style: Style) -> String {
    let (target, rows) = (style.paint_bold(&summary.target), format_count(summary.rows, "row"));
    let rows = if summary.target.weight.is_some() { format!("{rows}, by weight") } else { rows };
    let (mean, intercept) = (format_mean(scorecard, mean), scorecard.intercept);
    match (scorecard.link, scorecard.terms.is_empty()) {
        (Link::Logit, true) => format!("{target} in {mean} of {rows}."),
        (Link::Identity, true) => format!("{target} averages {mean} in {rows}."),
        (Link::Logit, false) => format!(
            "{target} in {mean} of {rows}. The odds start at {}, and each rule that holds multiplies them:",
            format_significant(intercept.exp(), 3)
        ),
        (Link::Identity, false) => format!(
            "{target} averages {mean} in {rows}. It starts at {}, and each rule that holds adds to it:",
            format_mean(scorecard, intercept)
        ),
    }
}

/// One line for each term. A bracket joins the steps of one column.
fn format_terms(scorecard: &Scorecard, style: Style) -> Vec<String> {
    if scorecard.terms.is_empty() {
        return Vec::new();
    }
    let (mean_title, effect_title) =
        if scorecard.link == Link::Logit { ("yes", "odds") } else { ("mean", "effect") };
    let mut rows = vec![["", "rows", mean_title, effect_title, "95 % interval"].map(str::to_owned).to_vec()];
    let is_same_column = |left: &Term, right: &Term| {
        left.find_single_column().is_some_and(|column| Some(column) == right.find_single_column())
    };
    for steps in scorecard.terms.chunk_by(is_same_column) {
        for (index, term) in steps.iter().enumerate() {
            let bracket = match (index == 0, index + 1 == steps.len()) {
                (true, true) => ' ',
                (true, false) => '┌',
                (false, false) => '│',
                (false, true) => '└',
            };
            rows.push(vec![
                format!("{bracket} {}", term.conditions),
                format_weight(term.rows),
                if term.rows > 0.0 { format_mean(scorecard, term.mean) } else { "-".to_owned() },
                format_effect(scorecard.link, term.weight),
                format_interval(scorecard.link, term),
            ]);
        }
    }
    let mut lines = Vec::from_iter(align_columns(&rows, 1).into_iter().map(|line| line[2..].to_owned()));
    lines[0] = style.paint_dimmed(&lines[0]);
    [vec![String::new()], lines, vec![String::new()]].concat()
}

/// States the metrics of a classifier or a regressor.
pub(crate) fn describe_fit(metrics: &Metrics) -> Vec<String> {
    match (metrics.r2, metrics.rmse.map(|rmse| format_significant(rmse, 3))) {
        (Some(r2), Some(rmse)) => {
            vec![format!("R² {r2:.3}, against 0 for the mean. The root mean squared error is {rmse}.")]
        }
        (None, Some(rmse)) => vec![format!("The root mean squared error is {rmse}.")],
        (_, None) => {
            let mut lines = describe_metrics(metrics);
            // No row is predicted positive, so the accuracy is the base rate and only the ranking informs.
            if metrics.precision.is_none() {
                lines.drain(..lines.len().saturating_sub(1));
            }
            lines
        }
    }
}

impl ScorecardResult {
    /// The sentences that follow the rules.
    pub(crate) fn describe_evidence(&self, style: Style) -> Vec<String> {
        let mut lines = Vec::new();
        let mut add_metrics = |heading: String, metrics: &Metrics| {
            lines.push(heading);
            lines.extend(describe_fit(metrics).into_iter().map(|line| format!("  {line}")));
        };
        if !self.scorecard.terms.is_empty() {
            add_metrics(
                format!(
                    "{} in all. On the rows that it was fitted to:",
                    format_count(self.size, "condition")
                ),
                &self.metrics,
            );
        }
        if let Some(validation) = &self.validation {
            add_metrics(format!("On held-out rows, in {} folds:", validation.folds), &validation.metrics);
        }
        if self.scorecard.terms.is_empty() && self.stopped.is_none() {
            lines.insert(
                0,
                style.paint_warning("No rule was found whose effect is larger than chance could explain."),
            );
        }
        if self.separable {
            lines.push(style.paint_warning(
                "These rules classify every row, so only a prior keeps the weights finite. `learn` gives the rule itself.",
            ));
        }
        lines.extend(self.stopped.map(|reason| {
            style.paint_warning(format!(
                "The search was stopped by {reason}, so a better scorecard may exist."
            ))
        }));
        lines
    }
}

impl Text for ScorecardResult {
    fn text(&self, style: Style) -> String {
        let mut lines = vec![describe_baseline(&self.summary, &self.scorecard, self.mean, style)];
        lines.extend(format_terms(&self.scorecard, style));
        lines.extend(self.describe_evidence(style));
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        join_lines(&lines)
    }
}

impl Text for ScorecardCheck {
    fn text(&self, style: Style) -> String {
        let mut lines = vec![describe_baseline(&self.summary, &self.scorecard, self.mean, style)];
        lines.extend(format_terms(&self.scorecard, style));
        lines.extend(describe_fit(&self.metrics));
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        join_lines(&lines)
    }
}
