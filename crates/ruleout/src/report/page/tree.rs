//! The page and picture of `tree`.

use std::collections::BTreeSet;

use maud::{Html, html};

use super::formula::{self, MAX_LISTED_RULES};
use super::layout::{PageHeader, render_figure, render_paragraphs, render_section, render_warning};
use super::{Page, rows};
use crate::Result;
use crate::report::drawing::decision_tree::DecisionTreeDiagram;
use crate::report::drawing::labels::{draw_omitted_rule_note, draw_rule_badge};
use crate::report::drawing::{DESKTOP_WIDTH, Drawing, MIN_PICTURE_TEXT_WIDTH, TextStyle};
use crate::report::strings::format_count;
use crate::report::text::{Style, evaluation, tree as text};
use crate::table::Examples;
use crate::tree::Tree;

const MAX_PICTURE_RULES: usize = 12;

impl Page for Tree {
    fn html(&self, examples: Option<&Examples>) -> Result<String> {
        let (diagram, schema) = (DecisionTreeDiagram::new(self), examples.map(Examples::schema));
        let tree_figure = html! {
            p.aside {
                "Each question is the one that gains most information about the rows that reach it. "
                (diagram.describe_truncation().unwrap_or_default())
            }
            (render_figure("The decision tree", |width| diagram.draw(width)))
        };
        let simplest_definition = self.shorter.as_ref().unwrap_or(&self.fit.definition);
        let accuracy = evaluation::describe_accuracy(&self.summary, &self.fit, Style::Page);
        Ok(build_header(self).render_document(html! {
            @if let Some(warning) = text::describe_early_stop(self) { (render_warning(&warning)) }
            .evidence { (render_paragraphs([describe_size(self), accuracy])) }
            (render_section("The tree", tree_figure))
            (render_section("The tree as a formula", render_leaf_rules(self, &diagram)))
            (rows::render_misclassification_section(&self.fit, examples)?)
            (rows::render_training_section(&self.fit, examples)?)
            (formula::render_export_section(&self.summary.target, simplest_definition, schema))
        }))
    }

    fn picture(&self, _: Option<&Examples>) -> Result<String> {
        let (diagram, rules) = (DecisionTreeDiagram::new(self), &self.fit.definition.rules);
        let tree_drawing = diagram.draw(DESKTOP_WIDTH);
        let rule_style =
            TextStyle::CODE.with_wrapping(tree_drawing.width.max(MIN_PICTURE_TEXT_WIDTH) - 30.0, 3);
        let rule_indices: BTreeSet<usize> = diagram.iter_rule_indices().collect();
        let rule_lines = rule_indices.iter().take(MAX_PICTURE_RULES).map(|&index| {
            Drawing::stack_horizontally(
                [draw_rule_badge(index + 1), rule_style.draw_rule("", &rules[index])],
                10.0,
            )
        });
        let omission_note = draw_omitted_rule_note(rules.len() - rule_lines.len());
        let rule_list = Drawing::stack_vertically(rule_lines.chain(omission_note), 6.0);
        let mut footnotes = vec![evaluation::describe_accuracy(&self.summary, &self.fit, Style::Page)];
        footnotes.extend(diagram.describe_truncation());
        footnotes.extend(text::describe_early_stop(self));
        Ok(Drawing::stack_vertically([tree_drawing, rule_list], 26.0)
            .into_svg_file(&build_header(self).format_title(), &footnotes))
    }
}

fn build_header(tree: &Tree) -> PageHeader<'_> {
    PageHeader { command: "tree", title_prefix: "A decision tree for", summary: &tree.summary }
}

fn describe_size(tree: &Tree) -> String {
    let split_count = tree.nodes.iter().filter(|node| !node.children.is_empty()).count();
    let rule_count = format_count(tree.fit.definition.rules.len(), "rule");
    format!(
        "The tree asks {}, and its yes branches make {rule_count}.",
        format_count(split_count, "question")
    )
}

/// Lists the first `MAX_LISTED_RULES` rules, and every rule that a drawn leaf links to.
fn render_leaf_rules(tree: &Tree, diagram: &DecisionTreeDiagram) -> Html {
    let rules = &tree.fit.definition.rules;
    let rule_indices: BTreeSet<usize> =
        diagram.iter_rule_indices().chain(0..rules.len().min(MAX_LISTED_RULES)).collect();
    html! {
        @if rules.is_empty() {
            p { "No branch ends in yes, so the formula is " code { "false" } "." }
        } @else {
            p.aside {
                "Each path to a yes is one rule, and the answer is yes when any rule holds."
                span.requires-script { " Point at a rule to see its path." }
            }
        }
        ol.leaf-rules {
            @for &index in &rule_indices {
                li id={ "rule-" (index + 1) } data-rules=(index + 1) tabindex="0" {
                    span.badge { (index + 1) }
                    (formula::render_rule(&rules[index], None))
                    span.aside { (format_count(tree.fit.coverage[index].rows, "row")) }
                }
            }
        }
        (formula::render_omitted_rule_note(rules.len(), rule_indices.len()))
        @if let Some(simplified) = &tree.shorter {
            h3 { (text::describe_simplification(tree, simplified)) }
            (formula::render_definition(simplified, None))
        }
    }
}
