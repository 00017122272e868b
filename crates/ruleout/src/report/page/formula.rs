//! Renders rules in formula syntax, for reading and for copying.

use maud::{Html, html};

use super::layout::{render_paragraphs, render_section};
use crate::export::{self, Format};
use crate::logic::{Condition, Definition, Notation, Rule, Schema, Target};
use crate::report::conditions::{format_condition_groups, group_conditions};
use crate::report::strings::format_count;
use crate::report::text::Style;

pub const MAX_LISTED_RULES: usize = 24;
pub const MAX_CONDITION_GROUPS: usize = 30;
/// A longer formula is omitted from the export section.
const MAX_EXPORTED_FORMULA_BYTES: usize = 30_000;

/// Renders `rule`. If there is a `baseline`, the conditions that are not in it are underlined.
pub fn render_rule(rule: &Rule, baseline: Option<&Definition>) -> Html {
    let has_new_condition = |group: &[Condition]| {
        baseline.is_some_and(|baseline| {
            group.iter().any(|condition| baseline.conditions().all(|other| other != condition))
        })
    };
    let group_texts = format_condition_groups(rule);
    let mut groups = group_conditions(rule);
    html! {
        code {
            @for (index, text) in group_texts.iter().take(MAX_CONDITION_GROUPS).enumerate() {
                @if index > 0 { " " i { (Notation::get_current().get_and_keyword()) } " " }
                @if groups.next().is_some_and(has_new_condition) { ins { bdi { (text) } } } @else { bdi { (text) } }
            }
            @if group_texts.len() > MAX_CONDITION_GROUPS {
                " " i { "and " (group_texts.len() - MAX_CONDITION_GROUPS) " more" }
            }
        }
    }
}

/// Renders one rule per line. If there is a `baseline`, the conditions that are not in it are underlined.
pub fn render_definition(definition: &Definition, baseline: Option<&Definition>) -> Html {
    html! {
        ul.definition {
            @if definition.is_false() { li { code { "false" } } }
            @for (index, rule) in definition.rules.iter().take(MAX_LISTED_RULES).enumerate() {
                li { @if index > 0 { code.or { i { "or " } } } (render_rule(rule, baseline)) }
            }
        }
        (render_omitted_rule_note(definition.rules.len(), MAX_LISTED_RULES))
    }
}

/// States how many rules are omitted. It is empty unless `total_count` exceeds `listed_count`.
pub fn render_omitted_rule_note(total_count: usize, listed_count: usize) -> Html {
    html! {
        @if total_count > listed_count {
            p.aside {
                "And " (format_count(total_count - listed_count, "more rule")) "."
            }
        }
    }
}

/// Renders `definition` as a formula and, given a `schema`, as SQL, each with a copy button.
pub fn render_export_section(target: &Target, definition: &Definition, schema: Option<&Schema>) -> Html {
    let formula = definition.to_string();
    let content = html! {
        @if formula.len() > MAX_EXPORTED_FORMULA_BYTES {
            p { "The formula is too long for this page. The saved model has all of it." }
        } @else {
            (render_copyable_code("Formula", &formula))
            @match schema.map(|schema| export::definition(definition, target, schema, Format::Sql)) {
                Some(Ok(sql)) => (render_copyable_code("SQL", &sql)),
                Some(Err(error)) => { h3 { "SQL" } (render_paragraphs([Style::Page.render(error.message().clone())])) },
                None => {}
            }
        }
    };
    render_section("To copy", content)
}

pub fn render_copyable_code(title: &str, source: &str) -> Html {
    html! {
        .copyable {
            h3 { (title) }
            button type="button" aria-label={ "Copy the " (title) } { "Copy" }
            pre { code { (source.trim_end()) } }
        }
    }
}
