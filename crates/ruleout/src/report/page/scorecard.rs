//! The pages and pictures of `scorecard`, and of `check --model` on a scorecard.

use maud::html;

use super::Page;
use super::formula::render_copyable_code;
use super::layout::{PageHeader, render_figure, render_paragraphs, render_section};
use crate::Result;
use crate::export::{self, Format};
use crate::model::Model;
use crate::report::drawing::{DESKTOP_WIDTH, effects};
use crate::report::text::Style;
use crate::report::text::scorecard::{describe_baseline, describe_fit};
use crate::scorecard::{CalibrationBin, Link, Scorecard, ScorecardCheck, ScorecardResult};
use crate::table::Examples;

/// The parts that both pages have.
struct ScorecardView<'a> {
    header: PageHeader<'a>,
    scorecard: &'a Scorecard,
    mean: f64,
    calibration: &'a [CalibrationBin],
    evidence: Vec<String>,
}

impl ScorecardView<'_> {
    fn describe_baseline(&self) -> String {
        describe_baseline(self.header.summary, self.scorecard, self.mean, Style::Page)
    }

    fn render_page(&self, model: Option<Model>) -> String {
        let scorecard = self.scorecard;
        let (title, explanation) = match scorecard.link {
            Link::Logit => (
                "Calibration",
                "Rows are grouped by predicted probability. Where the scorecard is right, the 95 % intervals cross the dashed line.",
            ),
            Link::Identity => (
                "Residuals",
                "Rows are grouped by prediction. A dot is a group's mean error, and its bar spans one standard deviation each way.",
            ),
        };
        self.header.render_document(html! {
            (render_paragraphs([self.describe_baseline()]))
            @if !scorecard.terms.is_empty() {
                (render_figure("The effect of each rule", |width| effects::draw_effects(scorecard, width)))
            }
            .evidence { (render_paragraphs(self.evidence.clone())) }
            @if self.calibration.len() > 1 {
                (render_section(title, html! {
                    p { (explanation) }
                    (render_figure(title, |width| effects::draw_calibration(scorecard, self.calibration, width)))
                }))
            }
            @if let Some(Ok(sql)) = model.map(|model| export::model(&model, Format::Sql)) {
                (render_section("To copy", render_copyable_code("SQL", &sql)))
            }
        })
    }

    fn render_picture(&self) -> String {
        let chart = effects::draw_effects(self.scorecard, 0.8 * DESKTOP_WIDTH);
        chart.into_svg_file(&self.header.format_title(), &[self.describe_baseline()])
    }
}

impl ScorecardResult {
    fn to_view(&self) -> ScorecardView<'_> {
        ScorecardView {
            header: PageHeader {
                command: "scorecard",
                title_prefix: "A scorecard for",
                summary: &self.summary,
            },
            scorecard: &self.scorecard,
            mean: self.mean,
            calibration: &self.calibration,
            evidence: self.describe_evidence(Style::Page),
        }
    }
}

impl Page for ScorecardResult {
    fn html(&self, _: Option<&Examples>) -> Result<String> {
        Ok(self.to_view().render_page(Some(Model::of_scorecard(self))))
    }

    fn picture(&self, _: Option<&Examples>) -> Result<String> {
        Ok(self.to_view().render_picture())
    }
}

impl ScorecardCheck {
    fn to_view(&self) -> ScorecardView<'_> {
        ScorecardView {
            header: PageHeader {
                command: "check",
                title_prefix: "A check of a scorecard for",
                summary: &self.summary,
            },
            scorecard: &self.scorecard,
            mean: self.mean,
            calibration: &self.calibration,
            evidence: describe_fit(&self.metrics),
        }
    }
}

impl Page for ScorecardCheck {
    fn html(&self, _: Option<&Examples>) -> Result<String> {
        Ok(self.to_view().render_page(None))
    }

    fn picture(&self, _: Option<&Examples>) -> Result<String> {
        Ok(self.to_view().render_picture())
    }
}
