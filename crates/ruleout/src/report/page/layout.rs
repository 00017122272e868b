//! The HTML document template, and the components that all pages use.

use maud::{DOCTYPE, Html, html};

use crate::report::drawing::{self, DESKTOP_WIDTH, Drawing, MOBILE_WIDTH, coverage};
use crate::report::strings::{format_count, format_integer, sanitize_text};
use crate::report::text::{Style, evaluation};
use crate::table::{Fit, Summary};

/// Forbids all network requests. Inline script is allowed for `SCRIPT`, which contains no user data.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; \
    img-src data:; base-uri 'none'; form-action 'none'";
// XSS-SAFETY: these are source files of this crate.
const SCRIPT: Html = Html::from_already_escaped_const(include_str!("script.js"));
const PAGE_STYLESHEET: Html = Html::from_already_escaped_const(include_str!("style.css"));
const DRAWING_STYLESHEET: Html = Html::from_already_escaped_const(drawing::STYLESHEET);

const MAX_PARAGRAPHS: usize = 20;
/// Bounds the length of a sentence that quotes a long formula.
const MAX_WORDS_PER_SPAN: usize = 200;

/// The header of a page, which also gives its picture's title.
pub struct PageHeader<'a> {
    pub command: &'static str,
    /// The words of the title that precede `label = positive value`.
    pub title_prefix: &'static str,
    pub summary: &'a Summary,
}

impl PageHeader<'_> {
    pub fn format_title(&self) -> String {
        format!("{} {}", self.title_prefix, self.format_target())
    }

    fn format_target(&self) -> String {
        let target = &self.summary.target;
        if target.is_formula || target.positive.is_empty() {
            return sanitize_text(&target.label);
        }
        format!("{} = {}", sanitize_text(&target.label), sanitize_text(&target.positive))
    }

    /// Renders the complete document, with `content` between the header and the footer.
    pub fn render_document(&self, content: Html) -> String {
        let summary = self.summary;
        let subtitle = html! {
            (format_count(summary.rows, "row"))
            @if let Some(weight) = &summary.target.weight {
                ", weighted by " bdi { (sanitize_text(weight)) }
            } @else if !summary.target.classes.is_empty() {
                " in " (summary.target.classes.len()) " classes"
            } @else if !summary.target.positive.is_empty() {
                ": " (format_integer(summary.positives)) " yes, "
                (format_integer(summary.rows - summary.positives)) " no"
            }
        };
        let footer = Vec::from_iter(evaluation::format_ignored_input(summary, Style::Page));
        render_page(self.command, (self.title_prefix, &self.format_target()), subtitle, content, footer)
    }
}

/// Renders a complete document. Its title is `title_prefix` and then `subject`, which is sanitised user text.
pub fn render_page(
    command: &str,
    (title_prefix, subject): (&str, &str),
    subtitle: Html,
    content: Html,
    footer: Vec<String>,
) -> String {
    let document = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                link rel="icon" href="data:,";
                title { (title_prefix) " " (subject) }
                style { (drawing::render_palette()) (DRAWING_STYLESHEET) (PAGE_STYLESHEET) }
            }
            body {
                header {
                    p.command { "ruleout " (command) }
                    h1 { (title_prefix) " " bdi { (subject) } }
                    p.aside { (subtitle) }
                }
                main { (content) }
                footer {
                    (render_paragraphs(footer))
                    p { "Made by ruleout " (env!("CARGO_PKG_VERSION")) "." }
                }
                script { (SCRIPT) }
            }
        }
    };
    document.into_string() + "\n"
}

pub fn render_section(title: &str, content: Html) -> Html {
    html! { section { h2 { (title) } (content) } }
}

/// Renders the section with the coverage chart of `evaluation`.
pub fn render_coverage_section(evaluation: &Fit) -> Html {
    let chart =
        render_figure("The rows that each rule covers", |width| coverage::draw_chart(evaluation, width));
    render_section("What each rule covers", chart)
}

/// Renders lines of a text report as one paragraph each, up to `MAX_PARAGRAPHS`.
pub fn render_paragraphs(lines: impl IntoIterator<Item = String>) -> Html {
    let mut lines = lines.into_iter();
    html! {
        @for line in lines.by_ref().take(MAX_PARAGRAPHS) { p { (render_sentence(&line)) } }
        @if let omitted_count @ 1.. = lines.count() { p { "And " (format_integer(omitted_count)) " more." } }
    }
}

pub fn render_warning(text: &str) -> Html {
    html! { p.warning role="note" { (render_sentence(text)) } }
}

/// Renders `text`, with the spans between backticks as inline code if the backticks are balanced.
fn render_sentence(text: &str) -> Html {
    let is_balanced = text.matches('`').count().is_multiple_of(2);
    let sanitize_span =
        |span: &str| Vec::from_iter(span.split(' ').take(MAX_WORDS_PER_SPAN).map(sanitize_text)).join(" ");
    html! {
        @for (index, span) in text.trim().split(|character| character == '`' && is_balanced).enumerate() {
            @if index % 2 == 1 { code { (sanitize_span(span)) } } @else { (sanitize_span(span)) }
        }
    }
}

/// Renders `draw(DESKTOP_WIDTH)` and, if that is wider than `MOBILE_WIDTH`, also `draw(MOBILE_WIDTH)`.
///
/// A media query shows one of the two. `description` is the accessible name.
pub fn render_figure(description: &str, draw: impl Fn(f64) -> Drawing) -> Html {
    let desktop_drawing = draw(DESKTOP_WIDTH);
    html! {
        figure {
            @if desktop_drawing.width <= MOBILE_WIDTH {
                (desktop_drawing.to_inline_svg("", description))
            } @else {
                (desktop_drawing.to_inline_svg("desktop", description))
                (draw(MOBILE_WIDTH).to_inline_svg("mobile", description))
            }
        }
    }
}

/// Renders controls that step through `content`, with one of `captions` per step.
///
/// Elements of `content` give their 1-based steps in `data-start-step` and `data-end-step`.
/// Without JavaScript, `content` shows its final state and the captions are a list.
pub fn render_stepper(captions: &[Html], content: Html) -> Html {
    html! {
        .stepper {
            .stepper-bar {
                .controls {
                    button type="button" data-step-offset="-1" aria-label="Previous step" { "← Back" }
                    button.primary type="button" data-step-offset="1" aria-label="Next step" { "Next →" }
                    button type="button" data-step-offset="0" { "Show all" }
                    output {}
                }
                ol.captions aria-live="polite" {
                    li.overview { "Press Next, or the right arrow key, to go through it a step at a time." }
                    @for caption in captions { li { (caption) } }
                }
            }
            (content)
        }
    }
}
