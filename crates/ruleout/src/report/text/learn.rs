//! The text report of `learn`.

use super::metrics::{describe_metrics, format_confusion_matrix, format_percentage, format_weight};
use super::rule_list::{describe_base_rates, format_rule_table};
use super::{Style, Text, escape_control_characters, evaluation, format_count, format_integer, join_lines};
use crate::learn::exact::{Contradiction, InfeasibilityReason};
use crate::learn::{DecisionCost, FrontierPoint, LearnResult, Rival, TargetLeakage, ThresholdInterval};
use crate::logic::{Condition, Predicate, QuotedName};
use crate::report::strings::{format_label, format_row_name, format_row_numbers, format_value};
use crate::{Flag, OptionSyntax};

const MAX_PRINTED_ALTERNATIVES: usize = 3;
const MAX_PRINTED_THRESHOLD_GAPS: usize = 3;
const MAX_PRINTED_CONTRADICTIONS: usize = 10;
const MAX_PRINTED_ROW_NUMBERS: usize = 10;
/// Number of Pareto frontier points printed on each side of the selected size, and from the smallest size.
const FRONTIER_RADIUS: usize = 3;
/// Errors may be wrong labels if they are at most this share of those of the best constant, or this many.
const MAX_MISLABELLED_SHARE: f64 = 0.1;
const MAX_MISLABELLED_ROWS: f64 = 10.0;
/// An alternative whose formula has more bytes than this appears only in the JSON.
const MAX_ALTERNATIVE_LENGTH: usize = 200;
/// A noisy label whose list has more conditions than a typical scorecard gets a pointer to that command.
const MAX_SIZE_WITHOUT_SCORECARD_HINT: usize = 12;

impl Text for LearnResult {
    fn text(&self, style: Style) -> String {
        let mut lines =
            Vec::from_iter(describe_caveat(self, style).map(|caveat| style.paint_warning(caveat) + "\n"));
        let is_definition_report = is_definition_report(self);
        if is_definition_report {
            lines.extend(evaluation::format_rules_with_coverage(&self.summary, &self.fit, style));
            lines.push(format!("\n{}", describe_accuracy_and_minimality(self, style)));
        } else {
            lines.extend(format_rates(self, style));
        }
        lines.extend(describe_early_stop(self).map(|line| style.paint_warning(line)));
        lines.extend(describe_cross_validation(self));
        lines.extend(describe_target_leakage(self, style).map(|line| style.paint_warning(line)));
        if has_few_errors(self) {
            lines.extend(format_threshold_gaps(self, style));
            lines.extend(evaluation::format_misclassifications(&self.fit, style));
            lines.extend(format_misclassified_classes(self, style));
        } else if self.rule_list.is_binary() && self.size > MAX_SIZE_WITHOUT_SCORECARD_HINT {
            lines.push(
                "Many causes may each add a little here; `scorecard` may need fewer conditions.".to_owned(),
            );
        }
        lines.extend(format_alternatives(self, style));
        lines.extend(describe_frontier(self, style).map(|line| style.paint_dimmed(line)));
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        join_lines(&lines)
    }
}

/// Whether the misclassified rows are few enough to be mislabelled, and not a matter of chance.
pub(crate) fn has_few_errors(result: &LearnResult) -> bool {
    let (Some(matrix), Some(baseline)) = (&result.metrics.confusion_matrix, result.metrics.baseline_accuracy)
    else {
        return false;
    };
    let (error_count, constant_error_count) =
        (matrix.count_errors(), (1.0 - baseline) * matrix.count_total());
    error_count <= MAX_MISLABELLED_SHARE * constant_error_count
        || error_count <= MAX_MISLABELLED_ROWS
            && (result.trusted_labels || 2.0 * error_count < constant_error_count)
}

/// Whether the answer is just a definition that the labels follow, so that rates would add nothing.
pub(crate) fn is_definition_report(result: &LearnResult) -> bool {
    let definition = &result.fit.definition;
    result.rule_list.is_binary()
        && result.summary.target.weight.is_none()
        && result.cost.is_none()
        && result.size == definition.size()
        && (result.size == 0 || definition.rules.iter().all(|rule| rule.size() > 0))
        && (has_few_errors(result) || result.no_exact.is_some())
}

/// The base rates, the rules with their rates, and the metrics.
fn format_rates(result: &LearnResult, style: Style) -> Vec<String> {
    let (target, list) = (&result.summary.target, &result.rule_list);
    let mut lines = vec![describe_base_rates(target, list)];
    let is_constant = list.rules.iter().all(|rule| rule.prediction == list.rules[0].prediction);
    if result.size > 0 {
        if list.is_binary() && is_constant {
            lines[0] += &format!(" {}, but the rate varies:", describe_constant_prediction(result));
        }
        lines.push(String::new());
        lines.extend(format_rule_table(target, list, style));
        lines.push(String::new());
        // The accuracy of a constant prediction is the base rate.
        let metrics = describe_metrics(&result.metrics);
        lines.extend_from_slice(&metrics[if is_constant { metrics.len().saturating_sub(1) } else { 0 }..]);
    }
    lines.extend(result.cost.map(describe_cost));
    if result.smallest && !is_constant {
        lines.push(describe_minimality(result));
    }
    if let Some(matrix) = result
        .metrics
        .confusion_matrix
        .as_ref()
        .filter(|matrix| !list.is_binary() && !is_constant && matrix.count_errors() > 0.0)
    {
        lines.push(String::new());
        lines.extend(format_confusion_matrix(matrix, style));
        lines.push(String::new());
    }
    lines
}

fn describe_constant_prediction(result: &LearnResult) -> &'static str {
    match (result.rule_list.rules[0].prediction, result.cost) {
        (0, None) => "No rule covers rows that are mostly yes",
        (_, None) => "No rule covers rows that are mostly no",
        (0, Some(_)) => "At this cost every row is predicted no",
        (_, Some(_)) => "At this cost every row is predicted yes",
    }
}

pub(crate) fn describe_cost(DecisionCost { miss_cost, total, baseline }: DecisionCost) -> String {
    format!(
        "Cost {}, against {} for the better constant answer. A miss costs {miss_cost}, so a rate above {} predicts yes.",
        format_weight(total),
        format_weight(baseline),
        format_percentage(1.0 / (1.0 + miss_cost))
    )
}

/// With several classes, a heading and a line for each of the first misclassified rows.
fn format_misclassified_classes(result: &LearnResult, style: Style) -> Vec<String> {
    let list = &result.rule_list;
    if result.misclassified.is_empty() {
        return Vec::new();
    }
    let mut lines = vec![
        style.paint_warning(format!("Misclassified: {}", format_count(result.misclassified.len(), "row"))),
    ];
    lines.extend(result.misclassified.iter().take(MAX_PRINTED_ROW_NUMBERS).map(|error| {
        let rule = &list.rules[error.rule];
        let reason = if rule.conditions.size() > 0 {
            rule.conditions.to_string()
        } else {
            "no rule covers it".to_owned()
        };
        let name = format_row_name(error.row, error.name.as_deref());
        format!("  {name}  {}, but {reason}", escape_control_characters(&error.label))
    }));
    let note = style.format_omission_note(result.misclassified.len().saturating_sub(MAX_PRINTED_ROW_NUMBERS));
    lines.extend(note.map(|note| style.paint_dimmed(note)));
    lines
}

/// The warning that precedes the rules if no exact rule set exists or the result is not significant.
///
/// It becomes the report's first line, so it names the target.
pub(crate) fn describe_caveat(result: &LearnResult, style: Style) -> Option<String> {
    let (summary, target) = (&result.summary, &result.summary.target);
    Some(if let Some(reason) = &result.no_exact {
        let reason = describe_infeasibility(reason, style);
        format!("No definition of {target} fits every row{reason}\nThe best found instead:")
    } else if result.supported {
        return None;
    } else if summary.positives == summary.rows {
        format!("No support: every row has {target}, so nothing shows where that ends.")
    } else if summary.positives == 0 && result.rule_list.is_binary() {
        format!("No support: no row has {target}, so nothing shows what would.")
    } else if result.size == 0 {
        format!("No support: no rule was found for {target} that does better than chance would.")
    } else if result.trusted_labels {
        format!("No support: with so few examples, chance could explain this fit of {target}.")
    } else {
        format!("No support: chance could explain this fit of {target}.")
    })
}

/// Completes the sentence "No definition fits every row" with `reason`.
fn describe_infeasibility(reason: &InfeasibilityReason, style: Style) -> String {
    let format_rows = |row_numbers: &[usize]| format_row_numbers(row_numbers, MAX_PRINTED_ROW_NUMBERS);
    match reason {
        InfeasibilityReason::Contradictions { groups } => {
            let format_group = |Contradiction { yes, no }: &Contradiction| {
                format!("  yes in {}; no in {}", format_rows(yes), format_rows(no))
            };
            let note = style.format_omission_note(groups.len().saturating_sub(MAX_PRINTED_CONTRADICTIONS));
            let lines = groups.iter().take(MAX_PRINTED_CONTRADICTIONS).map(format_group).chain(note);
            format!(", as equal rows have opposite labels:\n{}", Vec::from_iter(lines).join("\n"))
        }
        InfeasibilityReason::Inseparable { yes, no } => {
            format!(": every condition in use that row {yes} (yes) passes, row {no} (no) passes too.")
        }
        InfeasibilityReason::RulesTooShort { rows } => {
            let option = style.render(Flag::new("max-conditions"));
            format!(": {option} is too low to set apart {}.", format_rows(rows))
        }
        InfeasibilityReason::TooFewRules => {
            format!(": that takes more rules than {} allows.", style.render(Flag::new("max-rules")))
        }
    }
}

/// States the training accuracy, then the proved lower bound on the number of conditions.
pub(crate) fn describe_accuracy_and_minimality(result: &LearnResult, style: Style) -> String {
    let accuracy = evaluation::describe_accuracy(&result.summary, &result.fit, style);
    format!("{accuracy} {}", describe_minimality(result))
}

fn describe_minimality(result: &LearnResult) -> String {
    match (result.fit.definition.size(), result.lower_bound) {
        (0, _) => "It needs no condition.".to_owned(),
        (size, _) if result.smallest => {
            let scope = if result.proved_without_expressions { " without expressions" } else { "" };
            format!("Proved smallest{scope}: nothing under {} does as well.", format_count(size, "condition"))
        }
        (_, 0 | 1) => "Best found.".to_owned(),
        (_, bound) => format!("Best found; nothing under {} does as well.", format_count(bound, "condition")),
    }
}

pub(crate) fn describe_early_stop(result: &LearnResult) -> Option<String> {
    let consequence =
        if result.smallest { "before all checks were done" } else { "so a better answer may exist" };
    result.stopped.map(|reason| format!("The search stopped at {reason}, {consequence}."))
}

pub(crate) fn describe_cross_validation(result: &LearnResult) -> Option<String> {
    let validation = result.validation.as_ref()?;
    let mut lines = vec![format!("On held-out rows ({} folds):", validation.folds)];
    lines.extend(describe_metrics(&validation.metrics));
    lines.extend(validation.cost.map(|cost| {
        format!("Cost {}, against {}.", format_weight(cost.total), format_weight(cost.baseline))
    }));
    Some(lines.join("\n  "))
}

pub(crate) fn describe_target_leakage(result: &LearnResult, style: Style) -> Option<String> {
    let TargetLeakage { column, errors } = result.restating.as_ref()?;
    let severity = match errors {
        0 => "restates the label".to_owned(),
        _ => format!("nearly restates the label (all but {})", format_count(*errors, "row")),
    };
    let option = style.render(Flag::new("ignore"));
    // The flag reads as a verb; the Python keyword does not.
    let advice = match style.option_syntax() {
        OptionSyntax::CommandLine => format!("{option} it"),
        OptionSyntax::Python => format!("name it in {option}"),
    };
    Some(format!(
        "{} alone {severity}. If it is only known afterwards, {advice}.",
        escape_control_characters(column)
    ))
}

/// States the interval in which `threshold` can move without changing the coverage.
///
/// Returns `None` if the interval is unbounded or contains no other value of the column.
pub(crate) fn describe_threshold_gap(result: &LearnResult, threshold: &ThresholdInterval) -> Option<String> {
    if threshold.tight {
        return None;
    }
    let (low, high) = (format_value(threshold.low.as_ref()?), format_value(threshold.high.as_ref()?));
    let interval = match result.fit.definition.rules[threshold.rule].conditions[threshold.condition].test {
        Predicate::AtLeast(_) | Predicate::Below(_) => format!("above {low} and up to {high}"),
        _ => format!("from {low} and below {high}"),
    };
    Some(format!("Any {} limit {interval} fits equally.", escape_control_characters(&threshold.column)))
}

fn format_threshold_gaps(result: &LearnResult, style: Style) -> Vec<String> {
    let mut lines: Vec<String> =
        result.thresholds.iter().filter_map(|threshold| describe_threshold_gap(result, threshold)).collect();
    // The note takes a line itself, so it replaces two or more.
    if lines.len() > MAX_PRINTED_THRESHOLD_GAPS + 1 {
        let omitted_count = format_integer(lines.split_off(MAX_PRINTED_THRESHOLD_GAPS).len());
        lines.push(format!("  {} has the range of {omitted_count} more limits", style.render_json_option()));
    }
    lines
}

fn format_alternatives(result: &LearnResult, style: Style) -> Vec<String> {
    if result.rivals.is_empty() {
        return Vec::new();
    }
    let heading = describe_alternative_count(result.rivals.len());
    let candidates = result.rivals.iter().take(MAX_PRINTED_ALTERNATIVES);
    let printed: Vec<&Rival> =
        candidates.take_while(|alternative| alternative.formula.len() <= MAX_ALTERNATIVE_LENGTH).collect();
    if printed.is_empty() {
        return vec![format!("{heading}; see {}.", style.render_json_option())];
    }
    let mut lines = vec![format!("{heading}:")];
    for alternative in &printed {
        let error_count = style.paint_dimmed(format!("({})", format_count(alternative.errors, "error")));
        lines.push(format!("  {}  {error_count}", alternative.formula));
        lines.push(style.paint_dimmed(format!("    {}", describe_witness(result, alternative))));
    }
    lines.extend(
        style.format_omission_note(result.rivals.len() - printed.len()).map(|note| style.paint_dimmed(note)),
    );
    lines
}

pub(crate) fn describe_alternative_count(alternative_count: usize) -> String {
    match alternative_count {
        1 => "Another definition fits about as well".to_owned(),
        _ => format!("{alternative_count} other definitions fit about as well"),
    }
}

/// Describes a row that `alternative` and the selected rule set classify differently.
///
/// A row that is not in the table is given by its values in the columns that either rule set uses.
pub(crate) fn describe_witness(result: &LearnResult, alternative: &Rival) -> String {
    let prediction = format_label(alternative.covers_witness);
    if let Some(row_number) = alternative.witness_row {
        return format!("unlike the answer, it says {prediction} to row {row_number}");
    }
    let conditions: Vec<&Condition> =
        result.fit.definition.conditions().chain(alternative.definition.conditions()).collect();
    let cells = alternative
        .witness
        .iter()
        .filter(|(column, _)| conditions.iter().any(|condition| condition.column == **column))
        .map(|(column, cell)| match cell {
            Some(value) => format!("{} = {value}", QuotedName(column)),
            None => format!("{} is missing", QuotedName(column)),
        });
    format!("unlike the answer, it says {prediction} to {}", Vec::from_iter(cells).join(", "))
}

/// Returns the points of `frontier` within `radius` indices of the first one with at least `size` conditions.
pub(crate) fn slice_frontier(frontier: &[FrontierPoint], size: usize, radius: usize) -> &[FrontierPoint] {
    let centre_index = frontier.partition_point(|point| point.size < size);
    &frontier[centre_index.saturating_sub(radius)..frontier.len().min(centre_index + radius + 1)]
}

/// Lists the error count of the smallest sizes, and of those near the selected one, on the Pareto frontier.
fn describe_frontier(result: &LearnResult, style: Style) -> Option<String> {
    let nonempty_points = &result.frontier[result.frontier.partition_point(|point| point.size == 0)..];
    (nonempty_points.len() > 1 && result.supported).then(|| {
        let near_points = slice_frontier(nonempty_points, result.fit.definition.size(), FRONTIER_RADIUS);
        let smallest_points =
            nonempty_points.iter().take(FRONTIER_RADIUS).filter(|point| point.size < near_points[0].size);
        let entries = smallest_points
            .chain(near_points)
            .map(|point| format!("{}: {}", point.size, format_integer(point.errors)));
        let option = style.render(Flag::new("size"));
        format!(
            "Errors by number of conditions (pick with {option}): {}.",
            Vec::from_iter(entries).join("; ")
        )
    })
}
