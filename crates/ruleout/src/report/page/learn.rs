//! The page and picture of `learn`.

use std::borrow::Cow;

use maud::{Html, html};

use super::formula::{self, render_definition};
use super::layout::{
    PageHeader, render_coverage_section, render_figure, render_paragraphs, render_section, render_warning,
};
use super::rule_list::{render_confusion_section, render_rate_section};
use super::{Page, prose, rows};
use crate::Result;
use crate::learn::LearnResult;
use crate::learn::exact::InfeasibilityReason;
use crate::report::drawing::frontier::draw_frontier;
use crate::report::drawing::{Drawing, MOBILE_WIDTH, TextStyle, coverage, rates, threshold};
use crate::report::strings::{format_count, format_integer};
use crate::report::text::metrics::describe_metrics;
use crate::report::text::rule_list::describe_base_rates;
use crate::report::text::{Style, learn as text};
use crate::table::Examples;

const MAX_PAGE_HISTOGRAMS: usize = 12;
const MAX_PICTURE_HISTOGRAMS: usize = 3;
const MAX_ALTERNATIVES: usize = 5;
/// Number of Pareto frontier points listed on each side of the selected size.
const FRONTIER_RADIUS: usize = 5;
/// A frontier point with at least this many conditions is collapsed in a `details` element.
const MIN_COLLAPSED_SIZE: usize = 10;

/// `examples` with a column for each expression in `result`.
fn add_expressions<'a>(
    result: &LearnResult,
    examples: Option<&'a Examples>,
) -> Result<Option<Cow<'a, Examples>>> {
    examples.map(|examples| examples.with_expressions([&result.rule_list.list_conditions()])).transpose()
}

impl Page for LearnResult {
    fn html(&self, examples: Option<&Examples>) -> Result<String> {
        let extended = add_expressions(self, examples)?;
        let examples = extended.as_deref();
        if !text::is_definition_report(self) {
            return render_rule_list_page(self, examples);
        }
        let (target, schema) = (&self.summary.target, examples.map(Examples::schema));
        let definition = &self.fit.definition;
        let contradictory_rows = self.no_exact.as_ref().map(list_contradictory_rows).unwrap_or_default();
        let accuracy = text::describe_accuracy_and_minimality(self, Style::Page);
        Ok(build_header(self).render_document(html! {
            @for warning in list_warnings(self) { (render_warning(&warning)) }
            (prose::render_definition_as_prose(target, definition, schema))
            .evidence { (render_paragraphs([accuracy].into_iter().chain(describe_validation(self)))) }
            @if definition.size() > 0 { (render_coverage_section(&self.fit)) }
            @if let Some(examples) = examples {
                @if !self.thresholds.is_empty() { (render_section("Where the limits lie", render_thresholds(self, examples)?)) }
                @if !contradictory_rows.is_empty() { (rows::render_contradiction_section(&contradictory_rows, examples)?) }
            }
            (rows::render_misclassification_section(&self.fit, examples)?)
            @if self.frontier.len() > 1 { (render_section("Size against errors", render_frontier(self))) }
            @if !self.rivals.is_empty() { (render_section("Rivals", render_alternatives(self))) }
            (rows::render_training_section(&self.fit, examples)?)
            (formula::render_export_section(target, definition, schema))
        }))
    }

    fn picture(&self, examples: Option<&Examples>) -> Result<String> {
        let extended = add_expressions(self, examples)?;
        let examples = extended.as_deref();
        if !text::is_definition_report(self) {
            let chart = rates::draw_chart(&self.rule_list, None, coverage::PICTURE_WIDTH);
            let footnotes = Vec::from_iter(list_warnings(self).chain(list_findings(self)));
            return Ok(chart.into_svg_file(&build_header(self).format_title(), &footnotes));
        }
        let histograms =
            examples.map(|examples| draw_histograms(self, examples, MAX_PICTURE_HISTOGRAMS)).transpose()?;
        let histograms = Drawing::stack_horizontally(histograms.unwrap_or_default(), 28.0);
        let coverage_chart = coverage::draw_chart(&self.fit, histograms.width.max(coverage::PICTURE_WIDTH));
        let subtitle =
            TextStyle::LABEL.with_classes("secondary").draw_text(match self.fit.definition.rules.len() {
                0 => "No rule says yes:",
                1 => "Yes when this holds:",
                _ => "Yes when any of these holds:",
            });
        let drawing = Drawing::stack_vertically(
            [Drawing::stack_vertically([subtitle, coverage_chart], 12.0), histograms],
            24.0,
        );
        let accuracy = text::describe_accuracy_and_minimality(self, Style::Page);
        Ok(drawing.into_svg_file(
            &build_header(self).format_title(),
            &Vec::from_iter(list_warnings(self).chain([accuracy])),
        ))
    }
}

/// The page of a result whose rates matter: it has segments, several classes, weights, a cost or many errors.
fn render_rule_list_page(result: &LearnResult, examples: Option<&Examples>) -> Result<String> {
    let held_out_matrix =
        result.validation.as_ref().and_then(|validation| validation.metrics.confusion_matrix.as_ref());
    let has_definition = result.rule_list.is_binary() && !is_constant(result);
    Ok(build_header(result).render_document(html! {
        @for warning in list_warnings(result) { (render_warning(&warning)) }
        .evidence { (render_paragraphs(list_findings(result))) }
        (render_rate_section(&result.rule_list, None))
        @if !is_constant(result) {
            @if let Some(matrix) = held_out_matrix {
                (render_confusion_section("Confusion matrix on held-out rows", matrix))
            } @else if let Some(matrix) = &result.metrics.confusion_matrix {
                (render_confusion_section("Confusion matrix on the training rows", matrix))
            }
        }
        @if let Some(examples) = examples.filter(|_| result.rule_list.is_binary() && !has_definition) {
            (rows::render_preview_section(examples, None)?)
        }
        @if has_definition {
            @if text::has_few_errors(result) { (rows::render_errors(&result.fit, Some(&result.rule_list), examples)?) }
            @if result.frontier.len() > 1 { (render_section("Size against errors", render_frontier(result))) }
            @if !result.rivals.is_empty() { (render_section("Rivals", render_alternatives(result))) }
            (formula::render_export_section(&result.summary.target, &result.fit.definition, examples.map(Examples::schema)))
        }
    }))
}

/// Whether every rule has the same prediction, so that accuracy and the confusion matrix only restate the base rate.
fn is_constant(result: &LearnResult) -> bool {
    result.rule_list.rules.array_windows().all(|[a, b]| a.prediction == b.prediction)
}

/// The base rates, the metrics, the cost and the cross-validation, one sentence or two on each line.
fn list_findings(result: &LearnResult) -> Vec<String> {
    let mut lines = vec![describe_base_rates(&result.summary.target, &result.rule_list)];
    let metrics = describe_metrics(&result.metrics);
    if result.size > 0 {
        lines.extend_from_slice(
            &metrics[if is_constant(result) { metrics.len().saturating_sub(1) } else { 0 }..],
        );
    }
    lines.extend(result.cost.map(text::describe_cost).into_iter().chain(describe_validation(result)));
    lines
}

fn describe_validation(result: &LearnResult) -> Option<String> {
    text::describe_cross_validation(result).map(|text| text.replace("\n  ", " "))
}

fn build_header(result: &LearnResult) -> PageHeader<'_> {
    let title_prefix =
        if text::is_definition_report(result) { "The rule behind" } else { "The rules behind" };
    PageHeader { command: "learn", title_prefix, summary: &result.summary }
}

/// The warnings of the text report, each joined into one line.
fn list_warnings(result: &LearnResult) -> impl Iterator<Item = String> {
    let warnings = [
        text::describe_caveat(result, Style::Page),
        text::describe_early_stop(result),
        text::describe_target_leakage(result, Style::Page),
    ];
    let join_lines =
        |warning: String| warning.replace(":\n  ", ": ").replace("\n  ", " | ").replace('\n', " ");
    warnings.into_iter().flatten().map(join_lines)
}

/// The numbers of the rows that have opposite labels and that no condition separates.
fn list_contradictory_rows(reason: &InfeasibilityReason) -> Vec<usize> {
    match reason {
        InfeasibilityReason::Contradictions { groups } => {
            groups.iter().flat_map(|group| group.yes.iter().chain(&group.no)).copied().collect()
        }
        InfeasibilityReason::Inseparable { yes, no } => vec![*yes, *no],
        InfeasibilityReason::RulesTooShort { .. } | InfeasibilityReason::TooFewRules => Vec::new(),
    }
}

fn draw_histograms(result: &LearnResult, examples: &Examples, max_count: usize) -> Result<Vec<Drawing>> {
    let thresholds = &result.thresholds[..result.thresholds.len().min(max_count)];
    threshold::draw_histograms(thresholds, &result.fit.definition, examples)
}

fn render_thresholds(result: &LearnResult, examples: &Examples) -> Result<Html> {
    let histograms = draw_histograms(result, examples, MAX_PAGE_HISTOGRAMS)?;
    Ok(html! {
        p.aside {
            "Each chart counts the rows that its limit decides: those that pass the rest of its rule, and that no "
            "other rule covers. The shaded side passes, and a band around the limit marks those that fit equally. "
            "Yes rows stand above the line and no rows hang below, "
            "each to their own scale. "
            @if histograms.len() < result.thresholds.len() {
                (rows::describe_shown_items(histograms.len(), result.thresholds.len(), "limit")) "."
            }
        }
        .charts {
            @for (histogram, threshold) in histograms.iter().zip(&result.thresholds) {
                figure {
                    (histogram.to_inline_svg("", "The yes and no rows on each side of a limit"))
                    figcaption.aside { (render_paragraphs(text::describe_threshold_gap(result, threshold))) }
                }
            }
        }
    })
}

/// Renders the Pareto frontier as a plot, and the points near the selected one as a table.
fn render_frontier(result: &LearnResult) -> Html {
    let selected = &result.fit.definition;
    let selected_point = (selected.size(), result.fit.errors());
    html! {
        p.aside { "The best definition found of each size." }
        .side-by-side {
            (render_figure("Errors against size", |_| draw_frontier(&result.frontier, selected_point, MOBILE_WIDTH)))
            table.frontier {
                thead { tr { th.number { "Size" } th.number { "Wrong" } th { "Definition" } } }
                tbody {
                    @for point in text::slice_frontier(&result.frontier, selected.size(), FRONTIER_RADIUS) {
                        @let is_selected = point.definition == *selected;
                        tr.selected[is_selected] {
                            td.number { (format_integer(point.size)) }
                            td.number { (format_integer(point.errors)) }
                            td {
                                @if is_selected {
                                    b { "The answer" }
                                } @else if point.size < selected.size().min(MIN_COLLAPSED_SIZE) {
                                    (render_definition(&point.definition, None))
                                } @else {
                                    details {
                                        summary { (format_count(point.definition.rules.len(), "rule")) }
                                        (render_definition(&point.definition, Some(selected)))
                                    }
                                }
                            }
                        }
                    }
                }
            }
        }
    }
}

fn render_alternatives(result: &LearnResult) -> Html {
    let (selected, alternatives) = (&result.fit.definition, &result.rivals);
    let render_score = |size, error_count| {
        html! { span.aside { (format_count(size, "condition")) ", " (format_count(error_count, "error")) } }
    };
    html! {
        p.aside {
            (text::describe_alternative_count(alternatives.len())) ". Underlined conditions are not in the answer. "
            @if alternatives.len() > MAX_ALTERNATIVES { (rows::describe_shown_items(MAX_ALTERNATIVES, alternatives.len(), "rival")) "." }
        }
        .cards {
            article.selected {
                h3 { "The answer " (render_score(selected.size(), result.fit.errors())) }
                (render_definition(selected, None))
            }
            @for (index, alternative) in alternatives.iter().take(MAX_ALTERNATIVES).enumerate() {
                article {
                    h3 { "Rival " (index + 1) " " (render_score(alternative.definition.size(), alternative.errors)) }
                    (render_definition(&alternative.definition, Some(selected)))
                    .aside { (render_paragraphs([text::describe_witness(result, alternative) + "."])) }
                }
            }
        }
    }
}
