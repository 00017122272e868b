//! The page and picture of `revise`.

use std::ops::Range;

use maud::{Html, html};

use super::layout::{
    PageHeader, render_figure, render_paragraphs, render_section, render_stepper, render_warning,
};
use super::{Page, formula, prose, rows};
use crate::Result;
use crate::report::drawing::search_tree::SearchTreeDiagram;
use crate::report::drawing::{DESKTOP_WIDTH, coverage};
use crate::report::strings::{describe_drawn_prefix, sanitize_text};
use crate::report::text::{Style, revise as text};
use crate::revise::{ReviseOutcome, ReviseResult, RowStatus, SearchAction};
use crate::table::Examples;

const MAX_PAGE_NODES: usize = 40;
const MAX_PICTURE_NODES: usize = 12;

/// The search tree is drawn only if the search was run with `trace`.
impl Page for ReviseResult {
    fn html(&self, examples: Option<&Examples>) -> Result<String> {
        let (target, schema) = (&self.summary.target, examples.map(Examples::schema));
        let has_hypothesis = self.outcome != ReviseOutcome::Impossible;
        Ok(build_header(self).render_document(html! {
            @if has_hypothesis {
                (prose::render_definition_as_prose(target, &self.fit.definition, schema))
            } @else {
                (render_warning(&describe_infeasibility()))
            }
            .evidence { (render_paragraphs(text::describe_outcome(self, Style::Page))) }
            @if let Some(diagram) = build_diagram(self, MAX_PAGE_NODES) {
                (render_section("The search", render_search_steps(self, &diagram)))
            }
            @if has_hypothesis {
                (rows::render_misclassification_section(&self.fit, examples)?)
                (rows::render_training_section(&self.fit, examples)?)
                (formula::render_export_section(target, &self.fit.definition, schema))
            } @else if let Some(examples) = examples {
                @if self.conflict.is_empty() {
                    (rows::render_preview_section(examples, None)?)
                } @else {
                    (rows::render_contradiction_section(&self.conflict, examples)?)
                }
            }
        }))
    }

    fn picture(&self, _: Option<&Examples>) -> Result<String> {
        let (drawing, truncation_note) = match build_diagram(self, MAX_PICTURE_NODES) {
            Some(diagram) => (diagram.draw(DESKTOP_WIDTH), describe_truncation(self, &diagram)),
            None => (coverage::draw_chart(&self.fit, coverage::PICTURE_WIDTH), None),
        };
        let outcome = match self.outcome {
            ReviseOutcome::Impossible => Some(describe_infeasibility()),
            _ => text::describe_outcome(self, Style::Page).into_iter().next(),
        };
        let footnotes = Vec::from_iter(truncation_note.into_iter().chain(outcome));
        Ok(drawing.into_svg_file(&build_header(self).format_title(), &footnotes))
    }
}

fn build_header(result: &ReviseResult) -> PageHeader<'_> {
    PageHeader { command: "revise", title_prefix: "Current-best search for", summary: &result.summary }
}

fn describe_infeasibility() -> String {
    format!("There is no answer: {}", text::INFEASIBLE_MESSAGE)
}

fn build_diagram(result: &ReviseResult, max_nodes: usize) -> Option<SearchTreeDiagram<'_>> {
    let steps = result.steps.as_deref().filter(|steps| !steps.is_empty())?;
    let steps_to_solution = (result.outcome == ReviseOutcome::Fits).then_some(result.step_count);
    Some(SearchTreeDiagram::new(&result.start, steps, steps_to_solution, max_nodes))
}

fn describe_truncation(result: &ReviseResult, diagram: &SearchTreeDiagram) -> Option<String> {
    describe_drawn_prefix(diagram.count_drawn_steps(), result.step_count, "step")
}

fn render_search_steps(result: &ReviseResult, diagram: &SearchTreeDiagram) -> Html {
    let captions: Vec<Html> =
        diagram.step_ranges.iter().map(|step_range| render_caption(diagram, step_range)).collect();
    html! {
        p.aside {
            "The search keeps one hypothesis and meets the rows in order. Boxes are numbered as it reached them; "
            "each edge names a row and how it stood to the hypothesis above. "
            (describe_truncation(result, diagram).unwrap_or_default())
        }
        (render_stepper(&captions, render_figure("The search tree", |width| diagram.draw(width))))
    }
}

fn render_caption(diagram: &SearchTreeDiagram, step_range: &Range<usize>) -> Html {
    let step = &diagram.steps[step_range.start];
    html! {
        b { bdi { (sanitize_text(&diagram.format_row_range(step_range))) } }
        @match step.status {
            _ if step.action == SearchAction::Restart => ": the moves ran out under the limits.",
            RowStatus::Ok if step_range.len() > 1 => " all agree with the hypothesis, so it stays.",
            RowStatus::Ok => " agrees with the hypothesis, so it stays.",
            RowStatus::FalsePositive => " is a false positive: it is labelled no, but the hypothesis covers it.",
            RowStatus::FalseNegative => " is a false negative: it is labelled yes, but the hypothesis misses it.",
        }
        @match step.action {
            SearchAction::Keep => {}
            SearchAction::Specialise => " Specialise, to shut it out.",
            SearchAction::Generalise => " Generalise, to take it in.",
            SearchAction::Restart => " Start again from a hypothesis that an exhaustive search found.",
            SearchAction::Fail => " No change fits all the rows so far, and no choice is left.",
            SearchAction::Backtrack => {
                " No change fits all the rows so far, so go back to the choice at "
                b { bdi { (sanitize_text(&text::format_step_row(diagram.get_choice_point(step)))) } } " and take another."
            }
        }
        @match step.other_choices.len() {
            0 => {}
            1 => " Another choice is kept in reserve.",
            _ => " Other choices are kept in reserve.",
        }
    }
}
