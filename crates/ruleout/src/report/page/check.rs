//! The page and picture of `check`.

use maud::html;

use super::layout::{PageHeader, render_coverage_section, render_paragraphs, render_section, render_warning};
use super::{Page, formula, prose, rows};
use crate::Result;
use crate::check::CheckResult;
use crate::report::drawing::coverage;
use crate::report::text::check::describe_comparison;
use crate::report::text::{Style, evaluation};
use crate::table::Examples;

impl Page for CheckResult {
    fn html(&self, examples: Option<&Examples>) -> Result<String> {
        let (target, schema) = (&self.summary.target, examples.map(Examples::schema));
        Ok(build_header(self).render_document(html! {
            @for warning in &self.warnings { (render_warning(&Style::Page.render(warning.clone()))) }
            (prose::render_definition_as_prose(target, &self.fit.definition, schema))
            .evidence { (render_paragraphs([evaluation::describe_accuracy(&self.summary, &self.fit, Style::Page)])) }
            @if let Some(comparison) = &self.against {
                (render_section("Beside the other formula", render_paragraphs(describe_comparison(comparison, Style::Page))))
            }
            (render_coverage_section(&self.fit))
            (rows::render_misclassification_section(&self.fit, examples)?)
            (formula::render_export_section(target, &self.fit.definition, schema))
        }))
    }

    fn picture(&self, _: Option<&Examples>) -> Result<String> {
        let accuracy = evaluation::describe_accuracy(&self.summary, &self.fit, Style::Page);
        let chart = coverage::draw_chart(&self.fit, coverage::PICTURE_WIDTH);
        Ok(chart.into_svg_file(&build_header(self).format_title(), &[accuracy]))
    }
}

fn build_header(result: &CheckResult) -> PageHeader<'_> {
    PageHeader { command: "check", title_prefix: "A check of a rule for", summary: &result.summary }
}
