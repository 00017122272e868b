//! The page and picture of `space`.

use maud::{Html, html};

use super::formula::render_rule;
use super::layout::{
    PageHeader, render_figure, render_paragraphs, render_section, render_stepper, render_warning,
};
use super::{Page, prose, rows};
use crate::Result;
use crate::logic::Rule;
use crate::report::drawing::lattice::{HasseDiagram, MAX_SMALL_DIAGRAM_NODES};
use crate::report::drawing::rectangles::RectanglePlot;
use crate::report::drawing::{DESKTOP_WIDTH, Drawing, MOBILE_WIDTH, boundaries};
use crate::report::strings::{format_cell, format_integer, sanitize_text};
use crate::report::text::{Style, space as text};
use crate::space::{HypothesisCount, LabelledRow, Snapshot, SpaceHistory, State};
use crate::table::Examples;

const MAX_RESULT_GENERAL_RULES: usize = 12;
const MAX_SNAPSHOT_GENERAL_RULES: usize = 4;
const MAX_CAPTION_CONDITIONS: usize = 3;
const MAX_CAPTION_CELLS: usize = 8;
/// Width that remains next to the plot of the version space's size.
const MAIN_PLOT_WIDTH: f64 = DESKTOP_WIDTH - MOBILE_WIDTH - 60.0;
const HASSE_DIAGRAM_LEGEND: &str =
    "Each box is a hypothesis, and each line leads down to a more specific one.";

impl Page for SpaceHistory {
    fn html(&self, examples: Option<&Examples>) -> Result<String> {
        let (result, last_index) = (&self.result, self.snapshots.len() - 1);
        let has_steps = self.snapshots.iter().any(|snapshot| snapshot.example.is_some());
        let rectangle_plot = examples.and_then(|examples| RectanglePlot::new(self, examples));
        let has_rectangles = rectangle_plot.is_some();
        // The final diagram is omitted if the stepper's diagram is small, or has the same nodes.
        let adds_information = |diagram: &HasseDiagram| {
            let listed_count = self.lattice_nodes.len();
            !has_steps
                || listed_count > MAX_SMALL_DIAGRAM_NODES && (has_rectangles || listed_count > diagram.len())
        };
        let final_diagram = html! {
            @if let Some(diagram) = HasseDiagram::from_snapshot(self, last_index).filter(adds_information) {
                (render_section("What is left", html! {
                    p.aside { (HASSE_DIAGRAM_LEGEND) }
                    (render_figure("The hypotheses that fit", |width| diagram.draw(width)))
                }))
            }
        };
        Ok(build_header(self).render_document(html! {
            @if result.state == State::Collapsed {
                (render_warning(&text::describe_collapse(result)))
                .evidence { (render_paragraphs(text::explain_collapse(result, Style::Page))) }
                (render_section("Rows that no conjunction fits", render_conflict_table(&result.conflict_rows)))
            } @else {
                (render_result(self, examples))
                .evidence {
                    (render_paragraphs([text::describe_convergence(result, Style::Page)]))
                    (render_paragraphs(text::describe_threshold_gaps(&result.gaps, Style::Page)))
                    (render_paragraphs(text::describe_omissions(result, Style::Page)))
                }
            }
            @if !has_rectangles { (final_diagram) }
            @if has_steps { (render_section("Row by row", render_steps(self, rectangle_plot))) }
            @if has_rectangles { (final_diagram) }
            @if has_steps { (render_section("The boundaries as rows arrive", render_trace(&self.snapshots))) }
            @if let Some(examples) = examples { (rows::render_preview_section(examples, None)?) }
        }))
    }

    fn picture(&self, examples: Option<&Examples>) -> Result<String> {
        let last_index = self.snapshots.len() - 1;
        let diagrams: Vec<HasseDiagram> =
            (0..=last_index).filter_map(|index| HasseDiagram::from_snapshot(self, index)).collect();
        let diagram = diagrams.iter().find(|diagram| diagram.is_small()).or(diagrams.last());
        let rectangle_plot = examples
            .and_then(|examples| RectanglePlot::new(self, examples))
            .filter(RectanglePlot::shows_all_columns);
        let mut footnotes = vec![match self.result.state {
            State::Collapsed => text::describe_collapse(&self.result),
            _ => text::describe_convergence(&self.result, Style::Page),
        }];
        let drawing = match (rectangle_plot, diagram) {
            (Some(plot), _) => plot.draw(MAIN_PLOT_WIDTH),
            (None, Some(diagram)) => {
                footnotes.push(HASSE_DIAGRAM_LEGEND.to_owned());
                diagram.draw(DESKTOP_WIDTH)
            }
            (None, None) => {
                let final_boundaries =
                    boundaries::draw_snapshot(&self.snapshots, last_index, MAIN_PLOT_WIDTH);
                let size_plot = boundaries::draw_size_plot(&self.snapshots, MOBILE_WIDTH);
                Drawing::stack_horizontally([final_boundaries].into_iter().chain(size_plot), 50.0)
            }
        };
        Ok(drawing.into_svg_file(&build_header(self).format_title(), &footnotes))
    }
}

fn build_header(history: &SpaceHistory) -> PageHeader<'_> {
    PageHeader { command: "space", title_prefix: "The version space of", summary: &history.result.summary }
}

/// Renders the only hypothesis if the space has converged, otherwise the S and G boundaries.
fn render_result(history: &SpaceHistory, examples: Option<&Examples>) -> Html {
    let result = &history.result;
    if result.state == State::Converged {
        let definition = result.specific.iter().cloned().collect();
        return prose::render_definition_as_prose(
            &result.summary.target,
            &definition,
            examples.map(Examples::schema),
        );
    }
    html! {
        dl.answer.boundaries {
            dt { b { "S" } " most specific" }
            dd { (render_boundary(&result.specific, true, 1)) }
            dt { b { "G" } " most general" }
            dd { (render_boundary(&result.general, result.general_complete, MAX_RESULT_GENERAL_RULES)) }
        }
    }
}

fn render_boundary(rules: &[Rule], is_complete: bool, max_count: usize) -> Html {
    html! {
        ul.members {
            @for rule in rules.iter().take(max_count) { li { (render_rule(rule, None)) } }
            @if rules.is_empty() && is_complete { li { code { "false" } } }
            @if let Some(note) = text::describe_omitted_members(rules.len(), max_count, is_complete) { li.aside { (note) } }
        }
    }
}

fn render_snapshot_boundaries(snapshot: &Snapshot) -> Html {
    html! {
        dl.boundaries {
            dt { b { "S" } }
            dd { (render_boundary(snapshot.specific.as_slice(), true, 1)) }
            dt { b { "G" } }
            dd { (render_boundary(&snapshot.general, snapshot.general_complete, MAX_SNAPSHOT_GENERAL_RULES)) }
        }
    }
}

/// Renders a stepper with one step per snapshot.
fn render_steps(history: &SpaceHistory, rectangle_plot: Option<RectanglePlot>) -> Html {
    let snapshots = &history.snapshots;
    let captions: Vec<Html> = (0..snapshots.len()).map(|index| render_caption(history, index)).collect();
    let diagram = HasseDiagram::from_snapshot(history, history.lattice_snapshot_index)
        .filter(|diagram| rectangle_plot.is_none() || diagram.is_small());
    // The diagram marks S and G only from its own first step, so earlier steps need the boundary drawing.
    let is_diagram_sufficient =
        diagram.is_some() && history.lattice_snapshot_index == 0 && rectangle_plot.is_none();
    let figures = html! {
        @if !is_diagram_sufficient {
            .side-by-side.with-size-plot {
                @match &rectangle_plot {
                    Some(plot) => (render_figure("The examples, with S and G as rectangles", |width| plot.draw(width.min(MAIN_PLOT_WIDTH)))),
                    None => (render_figure("The boundaries G and S", |width| boundaries::draw_snapshots(snapshots, width.min(MAIN_PLOT_WIDTH)))),
                }
                @if let Some(size_plot) = boundaries::draw_size_plot(snapshots, MOBILE_WIDTH) {
                    figure { (size_plot.to_inline_svg("", "The size of the space")) }
                }
            }
        }
        @if let Some(diagram) = &diagram { (render_figure("The lattice of hypotheses", |width| diagram.draw(width))) }
    };
    html! {
        p.aside {
            "A yes row rules out the hypotheses that miss it, and a no row those that cover it. "
            @if let Some(diagram) = &diagram {
                "The lattice holds the " (diagram.len()) " that are left after "
                (format_snapshot_name(&snapshots[history.lattice_snapshot_index])) ". "
                (HASSE_DIAGRAM_LEGEND) " One that is struck out names the row that ruled it out."
            }
        }
        (render_stepper(&captions, figures))
    }
}

/// The name of the last row that `snapshot` includes.
fn format_snapshot_name(snapshot: &Snapshot) -> String {
    match &snapshot.example {
        Some(example) => sanitize_text(&text::format_example_name(example)),
        None => "the saved space".to_owned(),
    }
}

/// The example that `snapshot` adds to the previous one, if it adds exactly one.
fn get_single_example(snapshot: &Snapshot) -> Option<&LabelledRow> {
    snapshot.example.as_ref().filter(|_| snapshot.added_row_count == 1)
}

/// The number of hypotheses eliminated at `snapshot_index`, if the sizes before and after were counted.
fn count_eliminated(snapshots: &[Snapshot], snapshot_index: usize) -> Option<HypothesisCount> {
    let previous_size = snapshots[snapshot_index.checked_sub(1)?].size.as_ref()?;
    let size = snapshots[snapshot_index].size.as_ref()?;
    (previous_size >= size).then(|| HypothesisCount(&previous_size.0 - &size.0))
}

/// The distinct conditions by which listed hypotheses exclude the positive example at `snapshot_index`.
fn list_violated_conditions(history: &SpaceHistory, snapshot_index: usize) -> Vec<Rule> {
    let eliminations = history.lattice_nodes.iter().filter_map(|member| member.counterexample.as_ref());
    let conditions = eliminations
        .filter(|elimination| elimination.snapshot_index == snapshot_index)
        .filter_map(|elimination| elimination.failed_condition.clone());
    let mut distinct = Vec::new();
    for rule in conditions.map(|condition| Rule::from_iter([condition])) {
        if !distinct.contains(&rule) {
            distinct.push(rule);
        }
    }
    distinct
}

fn render_caption(history: &SpaceHistory, snapshot_index: usize) -> Html {
    let snapshot = &history.snapshots[snapshot_index];
    let single_example = get_single_example(snapshot);
    let violated_conditions =
        single_example.map(|_| list_violated_conditions(history, snapshot_index)).unwrap_or_default();
    html! {
        @match (single_example, &snapshot.example) {
            (Some(example), _) => {
                b { bdi { (example.name.as_deref().map_or(format!("Row {}", example.row), sanitize_text)) } }
                " is " (rows::render_label(example.positive)) ". It rules out "
            }
            (None, Some(_)) => {
                "The " (format_integer(snapshot.added_row_count)) " rows up to " b { bdi { (format_snapshot_name(snapshot)) } } " rule out "
            }
            (None, None) => "The saved rows rule out ",
        }
        @match count_eliminated(&history.snapshots, snapshot_index) {
            Some(eliminated_count) if eliminated_count.0.bits() == 0 => "nothing new",
            eliminated_count => {
                @let eliminated_count = eliminated_count.as_ref();
                (eliminated_count.map_or("every hypothesis".to_owned(), |number| text::format_hypothesis_count(Some(number))))
                @let is_plural = eliminated_count.is_some_and(|number| number.0.bits() > 1);
                (match (single_example.map(|example| example.positive), is_plural) {
                    (Some(true), true) => " that miss it",
                    (Some(true), false) => " that misses it",
                    (Some(false), true) => " that cover it",
                    (Some(false), false) => " that covers it",
                    (None, true) => " that get one of them wrong",
                    (None, false) => " that gets one of them wrong",
                })
            }
        }
        @for (index, condition) in violated_conditions.iter().take(MAX_CAPTION_CONDITIONS).enumerate() {
            (if index == 0 { " by asking for " } else { " or " }) (render_rule(condition, None))
        }
        @if violated_conditions.len() > MAX_CAPTION_CONDITIONS { " or the like" }
        ", which leaves "
        b { @if snapshot.state == State::Collapsed { "none" } @else { (text::format_hypothesis_count(snapshot.size.as_ref())) } }
        "."
        @if let Some(example) = single_example { .cells { (render_cells(example)) } }
        @if snapshot.state != State::Collapsed { (render_snapshot_boundaries(snapshot)) }
    }
}

fn render_cells(example: &LabelledRow) -> Html {
    html! {
        @for (column, cell) in example.cells.iter().take(MAX_CAPTION_CELLS) {
            span { bdi { (sanitize_text(column)) } " " b { bdi { (sanitize_text(&format_cell(cell.as_ref()))) } } } " "
        }
        @if example.cells.len() > MAX_CAPTION_CELLS { "…" }
    }
}

/// Lists S and G at each snapshot that differs from the previous one.
fn render_trace(snapshots: &[Snapshot]) -> Html {
    let render_entry = |snapshot: &Snapshot| {
        html! {
            li {
                p {
                    b { bdi { (format_snapshot_name(snapshot)) } } " "
                    @if let Some(example) = get_single_example(snapshot) { (rows::render_label(example.positive)) }
                    span.aside { (text::format_hypothesis_count(snapshot.size.as_ref())) }
                }
                @if snapshot.state == State::Collapsed {
                    p { "The space has collapsed." }
                } @else {
                    (render_snapshot_boundaries(snapshot))
                }
            }
        }
    };
    let is_same_space = |first: &Snapshot, second: &Snapshot| {
        first.specific == second.specific && first.general == second.general && first.size == second.size
    };
    let changes: Vec<&Snapshot> = snapshots.chunk_by(is_same_space).map(|group| &group[0]).collect();
    let entries = rows::collect_within_size_limit(changes.iter().copied().map(render_entry));
    html! {
        @if changes.len() < snapshots.len() { p.aside { "Rows that change nothing are left out." } }
        @if entries.len() < changes.len() { p.aside { (rows::describe_shown_items(entries.len(), changes.len(), "change")) "." } }
        ol.trace.scroll tabindex="0" { @for entry in &entries { (entry) } }
    }
}

/// Renders the conflict from the result's own copy of the rows, because a saved space has no table.
fn render_conflict_table(examples: &[LabelledRow]) -> Html {
    let column_names = Vec::from_iter(examples.iter().take(1).flat_map(|example| example.cells.keys()));
    let has_row_names = examples.iter().any(|example| example.name.is_some());
    let header_cells = html! {
        (rows::render_header_cell("Row", true))
        @if has_row_names { (rows::render_header_cell("Name", false)) }
        (rows::render_header_cell("Label", false))
        @for name in column_names.iter().take(rows::MAX_COLUMNS) { (rows::render_header_cell(name, false)) }
    };
    let render_row = |example: &LabelledRow| {
        html! {
            tr {
                td.number { (example.row) }
                @if has_row_names { td { (sanitize_text(example.name.as_deref().unwrap_or_default())) } }
                td { (rows::render_label(example.positive)) }
                @for cell in example.cells.values().take(rows::MAX_COLUMNS) {
                    td { @if let Some(value) = cell { (sanitize_text(&value.text())) } }
                }
            }
        }
    };
    let body_rows = rows::collect_within_size_limit(examples.iter().map(render_row));
    let caption = rows::describe_shown_items(body_rows.len(), examples.len(), "row")
        + &rows::describe_shown_columns(column_names.len().min(rows::MAX_COLUMNS), column_names.len());
    rows::render_sortable_table(&caption, header_cells, &body_rows)
}
