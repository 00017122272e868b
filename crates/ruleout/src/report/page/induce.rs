//! The page and picture of `induce`.

use maud::{Html, html};

use super::Page;
use super::formula::render_copyable_code;
use super::layout::{render_figure, render_page, render_paragraphs, render_section};
use crate::Result;
use crate::induce::{Derivation, Induced};
use crate::report::drawing::labels::draw_rule_badge;
use crate::report::drawing::{DESKTOP_WIDTH, Drawing, TextStyle};
use crate::report::strings::sanitize_text;
use crate::report::text::{Style, induce as text};
use crate::table::Examples;

const TITLE_PREFIX: &str = "A program for";
const MAX_SHOWN_RULES: usize = 50;

impl Page for Induced {
    fn html(&self, _: Option<&Examples>) -> Result<String> {
        let derivations = html! {
            p.aside { "Each atom follows from the atoms below it. The others are background knowledge." }
            @for (index, rule) in self.rules.iter().enumerate().take(MAX_SHOWN_RULES) {
                h3 { "Rule " (index + 1) }
                p { code { (text::get_rule_text(self, rule)) } }
                @match &rule.derivation {
                    Some(derivation) => { ul.derivation { (render_derivation(derivation)) } }
                    None => { p.aside { "Its derivations are too long to show." } }
                }
            }
        };
        let content = html! {
            .evidence { (render_paragraphs(text::list_findings(self, Style::Page))) }
            @if !self.rules.is_empty() {
                (render_section("The rules", html! { .align-left { (render_figure("The rules and their coverage", |width| draw_rules(self, width))) } }))
                (render_section("A derivation for each rule", derivations))
            }
            @if self.error_count() > 0 { (render_section("Wrong examples", render_paragraphs(text::list_errors(self)))) }
            (render_section("To copy", render_copyable_code("Prolog", &self.program)))
        };
        let (subtitle, footer) =
            (html! { (text::describe_examples(self)) }, vec![text::describe_bounds(self)]);
        Ok(render_page("induce", (TITLE_PREFIX, &sanitize_text(&self.target)), subtitle, content, footer))
    }

    fn picture(&self, _: Option<&Examples>) -> Result<String> {
        let mut footnotes = text::list_findings(self, Style::Page);
        footnotes.push(text::describe_bounds(self));
        Ok(draw_rules(self, DESKTOP_WIDTH)
            .into_svg_file(&format!("{TITLE_PREFIX} {}", self.target), &footnotes))
    }
}

fn draw_rules(induced: &Induced, width: f64) -> Drawing {
    let rules = induced.rules.iter().enumerate().take(MAX_SHOWN_RULES).map(|(index, rule)| {
        let clause = TextStyle::CODE
            .with_wrapping(width - 40.0, 12)
            .draw_spans(text::get_rule_text(induced, rule).split(' '));
        let lines = Drawing::stack_vertically(
            [clause, TextStyle::NOTE.draw_text(text::describe_coverage(rule))],
            3.0,
        );
        Drawing::stack_horizontally([draw_rule_badge(index + 1), lines], 10.0)
    });
    Drawing::stack_vertically(rules, 12.0)
}

fn render_derivation(derivation: &Derivation) -> Html {
    html! {
        li {
            code { (sanitize_text(&derivation.atom)) }
            @if let Some(number) = derivation.rule {
                span.aside { " by rule " (number) }
                ul { @for premise in &derivation.premises { (render_derivation(premise)) } }
            }
        }
    }
}
