//! The page and picture of `check --model`.

use maud::html;

use super::layout::{PageHeader, render_paragraphs};
use super::rule_list::{render_confusion_section, render_rate_section};
use super::{Page, rows};
use crate::Result;
use crate::model::ModelCheck;
use crate::report::drawing::{coverage, rates};
use crate::report::text::metrics::describe_metrics;
use crate::table::Examples;

impl Page for ModelCheck {
    fn html(&self, examples: Option<&Examples>) -> Result<String> {
        Ok(build_header(self).render_document(html! {
            .evidence { (render_paragraphs(describe_metrics(&self.metrics))) }
            (render_rate_section(&self.rule_list, self.rule_probabilities.as_deref()))
            @if let Some(matrix) = &self.metrics.confusion_matrix { (render_confusion_section("Confusion matrix", matrix)) }
            @if let Some(fit) = &self.fit { (rows::render_errors(fit, Some(&self.rule_list), examples)?) }
        }))
    }

    fn picture(&self, _: Option<&Examples>) -> Result<String> {
        let chart =
            rates::draw_chart(&self.rule_list, self.rule_probabilities.as_deref(), coverage::PICTURE_WIDTH);
        Ok(chart.into_svg_file(&build_header(self).format_title(), &describe_metrics(&self.metrics)))
    }
}

fn build_header(result: &ModelCheck) -> PageHeader<'_> {
    PageHeader { command: "check", title_prefix: "A check of a model for", summary: &result.summary }
}
