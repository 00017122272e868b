//! The page and picture of `revise --from`.

use std::collections::BTreeSet;

use maud::{Html, html};

use super::formula::{self, render_definition};
use super::layout::{PageHeader, render_figure, render_paragraphs, render_section, render_warning};
use super::{Page, prose, rows};
use crate::Result;
use crate::report::drawing::diff::draw_diff;
use crate::report::drawing::{DESKTOP_WIDTH, coverage};
use crate::report::strings::{format_count, format_integer};
use crate::report::text::{Style, repair as text};
use crate::revise::RepairResult;
use crate::table::{Examples, Fit};

impl Page for RepairResult {
    fn html(&self, examples: Option<&Examples>) -> Result<String> {
        let (target, schema) = (&self.summary.target, examples.map(Examples::schema));
        let (original, repaired) = (&self.original, &self.fit.definition);
        let edits = html! {
            p.aside {
                "Each condition that is added, dropped or changed is one edit, and so is each value of a set. "
                "A row can count under several edits."
            }
            .align-left { (render_figure("The rules that were edited, before and after", |width| draw_diff(self, width))) }
            .cards {
                article { h3 { "The original" } (render_definition(original, Some(repaired))) }
                article.selected { h3 { "Repaired" } (render_definition(repaired, Some(original))) }
            }
        };
        Ok(build_header(self).render_document(html! {
            @if let Some(warning) = text::describe_early_stop(self) { (render_warning(&warning)) }
            (prose::render_definition_as_prose(target, repaired, schema))
            .evidence { (render_paragraphs(summarize_repair(self))) }
            @if !self.edits.is_empty() { (render_section("The edits", edits)) }
            @if let Some(examples) = examples { (render_corrected_rows(self, examples)?) }
            (rows::render_misclassification_section(&self.fit, examples)?)
            (formula::render_export_section(target, repaired, schema))
        }))
    }

    fn picture(&self, _: Option<&Examples>) -> Result<String> {
        let drawing = match self.edits.is_empty() {
            true => coverage::draw_chart(&self.fit, coverage::PICTURE_WIDTH),
            false => draw_diff(self, DESKTOP_WIDTH),
        };
        Ok(drawing.into_svg_file(&build_header(self).format_title(), &summarize_repair(self)))
    }
}

/// Renders the rows that the original misclassifies and the repair does not. It is empty if there are none.
fn render_corrected_rows(result: &RepairResult, examples: &Examples) -> Result<Html> {
    let collect_errors =
        |fit: &Fit| BTreeSet::from_iter(fit.false_positives.iter().chain(&fit.false_negatives).copied());
    let old_errors = collect_errors(&Fit::new(result.original.clone(), examples)?);
    let new_errors = collect_errors(&result.fit);
    let corrected_rows = Vec::from_iter(&old_errors - &new_errors);
    if corrected_rows.is_empty() {
        return Ok(Html::default());
    }
    let content = html! {
        p {
            "The original got " (format_count(old_errors.len(), "row")) " wrong. The edits mend "
            (format_integer(corrected_rows.len())) " and break " (format_integer(new_errors.difference(&old_errors).count()))
            ", which leaves " (format_integer(new_errors.len())) " wrong."
        }
        (rows::render_selected_rows(&corrected_rows, examples, Some(&result.fit.definition))?)
    };
    Ok(render_section("Rows that the edits mend", content))
}

fn build_header(result: &RepairResult) -> PageHeader<'_> {
    PageHeader { command: "revise", title_prefix: "A repair of the rule for", summary: &result.summary }
}

fn summarize_repair(result: &RepairResult) -> [String; 2] {
    // In the text report a colon introduces the diff; here no diff follows.
    let edit_distance = text::describe_edit_distance(result, Style::Page).replace(':', ".");
    [edit_distance, text::describe_accuracy_change(result, Style::Page)]
}
