//! The HTML report and the SVG figure of `ask`.

use maud::{Html, html};

use super::layout::{PageHeader, render_figure, render_paragraphs, render_section, render_stepper};
use super::{Page, formula, rows};
use crate::Result;
use crate::ask::{AskResult, Experiment, Outcome, Purpose, State, Step};
use crate::logic::{Row, Scale, Schema};
use crate::report::drawing::{DESKTOP_WIDTH, experiments};
use crate::report::strings::sanitize_text;
use crate::report::text::{Style, ask as ask_text, format_count, format_integer};
use crate::table::Examples;

/// With more rows than this, only the last ones are drawn.
const MAX_DRAWN_ROW_COUNT: usize = 100;
const MAX_LISTED_ROW_COUNT: usize = 500;
const MAX_SETTING_COUNT: usize = 60;

/// Rows that were read from the table show their progress only after [`Session::replay`](crate::ask::Session::replay).
impl Page for AskResult {
    fn html(&self, examples: Option<&Examples>) -> Result<String> {
        let (target, schema) = (&self.summary.target, examples.map(Examples::schema));
        let (answer, drawn_steps) = (&self.fit.definition, take_last(&self.steps, MAX_DRAWN_ROW_COUNT));
        let captions: Vec<Html> = drawn_steps.iter().map(render_caption).collect();
        let timeline = html! {
            p.aside {
                @if self.is_pool { "Each column is one labelled row. " } @else {
                    "Each column is one run. A value is open while a cause may or may not cover it. "
                }
                (describe_truncation(self).unwrap_or_default())
            }
            (render_stepper(&captions, render_figure("The experiments in order", |width| experiments::draw_timeline(drawn_steps, answer, schema, width))))
        };
        Ok(build_heading(self).render_document(html! {
            @if !answer.is_false() { (super::prose::render_definition_as_prose(target, answer, schema)) }
            .evidence { (render_paragraphs([self.describe_state(Style::Page)].into_iter().chain(self.describe_open_questions(Style::Page)).chain(self.describe_failure_rates()).chain(self.collect_warnings()))) }
            @for (title, source) in self.format_reproductions(Style::Page) { (formula::render_copyable_code(&title, &source)) }
            @if let Some(experiment) = &self.experiment { (render_next_experiment(experiment)) }
            @if !drawn_steps.is_empty() {
                (render_section("How the answer narrowed", timeline))
                (render_section("The experiments", render_run_table(self, schema)))
            }
            @if let Some(covered) = &self.covered {
                @for (title, items) in ask_text::describe_coverage(self, covered) {
                    @if !items.is_empty() { (render_section(title, html! { .items { (render_paragraphs(items)) } })) }
                }
            }
            @if self.is_pool { (rows::render_misclassification_section(&self.fit, examples)?) }
            @if self.state == State::Settled { (formula::render_export_section(target, answer, schema)) }
        }))
    }

    fn picture(&self, examples: Option<&Examples>) -> Result<String> {
        let drawn_steps = take_last(&self.steps, MAX_DRAWN_ROW_COUNT);
        let drawing = experiments::draw_timeline(
            drawn_steps,
            &self.fit.definition,
            examples.map(Examples::schema),
            DESKTOP_WIDTH,
        );
        let footnotes: Vec<String> =
            [self.describe_state(Style::Page)].into_iter().chain(describe_truncation(self)).collect();
        Ok(drawing.into_svg_file(&build_heading(self).format_title(), &footnotes))
    }
}

fn build_heading(result: &AskResult) -> PageHeader<'_> {
    PageHeader { command: "ask", title_prefix: "Experiments to explain", summary: &result.summary }
}

fn take_last(steps: &[Step], max_count: usize) -> &[Step] {
    &steps[steps.len().saturating_sub(max_count)..]
}

fn describe_truncation(result: &AskResult) -> Option<String> {
    let row_count = result.steps.len();
    (row_count > MAX_DRAWN_ROW_COUNT)
        .then(|| format!("The last {MAX_DRAWN_ROW_COUNT} of {} are drawn.", format_count(row_count, "row")))
}

fn render_outcome(step: &Step) -> Html {
    match step.outcome {
        Outcome::Skip => html! { "skipped" },
        outcome => rows::render_label(outcome == Outcome::Yes),
    }
}

fn render_caption(step: &Step) -> Html {
    let purpose = match step.purpose {
        None => "was given",
        Some(Purpose::Explore) => "looks for a first yes",
        Some(Purpose::Narrow) => "narrows the answer",
        Some(Purpose::Repeat) => "repeats a run that may be flaky",
        Some(Purpose::SpotCheck) => "tries to refute the answer",
    };
    html! {
        b { "Row " (format_integer(step.row)) } " " (purpose) ": " (render_outcome(step)) "."
        @if step.after.is_some() { " After it, " bdi { (sanitize_text(&step.describe_progress())) } "." }
    }
}

fn format_value(configuration: &Row, option: &str) -> String {
    configuration
        .get(option)
        .and_then(Option::as_ref)
        .map(|value| sanitize_text(&value.text()))
        .unwrap_or_default()
}

fn render_next_experiment(experiment: &Experiment) -> Html {
    let (purpose, implications) = experiment.describe_implications();
    let settings = &experiment.configuration;
    let body = html! {
        @if let Some(row) = experiment.pool_row { p { "Row " (row) " of the pool." } }
        ul.settings {
            @for option in settings.keys().take(MAX_SETTING_COUNT) {
                li {
                    code { bdi { (sanitize_text(option)) } " = " b { bdi { (format_value(settings, option)) } } }
                    @if experiment.changed.contains(option) { " *" }
                }
            }
            @if settings.len() > MAX_SETTING_COUNT { li { "and " (format_integer(settings.len() - MAX_SETTING_COUNT)) " more" } }
        }
        (render_paragraphs(implications))
    };
    render_section(&format!("Next, {purpose}"), body)
}

/// The rank of each of `steps` by its value of `option`, and whether that is a number. `None` if it has no order.
fn rank_values(steps: &[Step], option: &str, schema: &Schema) -> Option<(Vec<usize>, bool)> {
    let attribute = schema.columns.iter().find(|column| column.name == option && column.is_ordered())?;
    let keys = Vec::from_iter(
        steps.iter().map(|step| attribute.compute_key(step.configuration.get(option)?.as_ref()?).ok()),
    );
    let ranks = keys.iter().map(|key| keys.iter().filter(|&other| other < key).count()).collect();
    Some((ranks, attribute.scale == Scale::Number))
}

fn render_run_table(result: &AskResult, schema: Option<&Schema>) -> Html {
    let listed_steps = take_last(&result.steps, MAX_LISTED_ROW_COUNT);
    let mut options: Vec<&String> =
        listed_steps.last().iter().flat_map(|step| step.configuration.keys()).collect();
    let option_count = options.len();
    options.sort_by_key(|&option| {
        result.fit.definition.conditions().all(|condition| condition.column != *option)
    });
    options.truncate(rows::MAX_COLUMNS);
    let rankings = Vec::from_iter(options.iter().map(|option| rank_values(listed_steps, option, schema?)));
    let is_numeric = |column: usize| rankings[column].as_ref().is_some_and(|(_, is_numeric)| *is_numeric);
    let render_row = |(index, step): (usize, &Step)| {
        html! {
            tr {
                td.number data-sort-key=(step.row) { (step.row) }
                td { (render_outcome(step)) }
                td { (step.describe_purpose()) }
                @for (column, option) in options.iter().enumerate() {
                    @let sort_key = rankings[column].as_ref().map(|(ranks, _)| ranks[index]);
                    td.number[is_numeric(column)] data-sort-key=[sort_key] { (format_value(&step.configuration, option)) }
                }
                td { (sanitize_text(&step.describe_progress())) }
            }
        }
    };
    let mut table_rows =
        rows::collect_within_size_limit(listed_steps.iter().enumerate().rev().map(render_row));
    table_rows.reverse();
    let head = html! {
        (rows::render_header_cell("Row", true)) (rows::render_header_cell("Outcome", false)) (rows::render_header_cell("Purpose", false))
        @for (column, option) in options.iter().enumerate() { (rows::render_header_cell(option, is_numeric(column))) }
        (rows::render_header_cell("Afterwards", false))
    };
    let extent =
        rows::describe_shown_items(table_rows.len(), result.steps.len(), "row").replace("first", "last");
    rows::render_sortable_table(
        &(extent + &rows::describe_shown_columns(options.len(), option_count)),
        head,
        &table_rows,
    )
}
