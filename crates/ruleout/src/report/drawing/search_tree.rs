//! A diagram of the backtracking search of `revise`.

use std::ops::Range;

use super::labels::BADGE_STYLE;
use super::tree_layout::{LayoutNode, TreeLayout, draw_tree};
use super::{Drawing, GroupAttributes, TextStyle};
use crate::logic::{Definition, Rule};
use crate::report::strings::{format_count, format_integer};
use crate::report::text::revise::{MAX_UNCOLLAPSED_STEPS, format_step_row, group_steps};
use crate::revise::{RowStatus, SearchAction, TraceStep};

/// In a diagram with more nodes than this, the untried choices of a step share one card.
const MAX_NODES_WITH_SEPARATE_CHOICES: usize = 9;
const MAX_RULES_PER_CARD: usize = 3;
const CARD_PADDING: (f64, f64) = (9.0, 5.0);

/// A prefix of a search trace, grouped into the nodes that are drawn and stepped through.
pub struct SearchTreeDiagram<'a> {
    start: &'a Definition,
    pub steps: &'a [TraceStep],
    /// For each node, the indices of its `steps`.
    pub step_ranges: Vec<Range<usize>>,
    /// Whether the last node's hypothesis is consistent with every row.
    ends_at_solution: bool,
}

impl<'a> SearchTreeDiagram<'a> {
    /// `steps_to_solution` is the step count of the whole search, if it found a consistent hypothesis.
    pub fn new(
        start: &'a Definition,
        steps: &'a [TraceStep],
        steps_to_solution: Option<usize>,
        max_nodes: usize,
    ) -> Self {
        let mut step_ranges: Vec<Range<usize>> = Vec::new();
        for group in group_steps(steps).take(max_nodes) {
            let start = step_ranges.last().map_or(0, |last| last.end);
            match group.len() > MAX_UNCOLLAPSED_STEPS {
                true => step_ranges.push(start..start + group.len()),
                false => step_ranges.extend((start..start + group.len()).map(|index| index..index + 1)),
            }
        }
        step_ranges.truncate(max_nodes);
        let ends_at_solution = steps_to_solution == step_ranges.last().map(|last| last.end);
        Self { start, steps, step_ranges, ends_at_solution }
    }

    pub fn count_drawn_steps(&self) -> usize {
        self.step_ranges.last().map_or(0, |last| last.end)
    }

    /// Names the rows that the steps in `step_range` examined: "X3", or "row 4 to row 90".
    pub fn format_row_range(&self, step_range: &Range<usize>) -> String {
        let first_row = format_step_row(&self.steps[step_range.start]);
        match step_range.len() {
            1 => first_row,
            _ => format!("{first_row} to {}", format_step_row(&self.steps[step_range.end - 1])),
        }
    }

    /// The earlier step whose choice `step` replaces if it backtracks, otherwise `step` itself.
    pub fn get_choice_point(&self, step: &'a TraceStep) -> &'a TraceStep {
        step.instead_of.map_or(step, |index| &self.steps[index])
    }

    pub fn draw(&self, width: f64) -> Drawing {
        draw_tree(width, |layout| self.build_layout_nodes(layout, width))
    }

    fn build_layout_nodes(&self, layout: TreeLayout, width: f64) -> Vec<LayoutNode> {
        let (text_width, note_style) = match layout {
            TreeLayout::Layered => (250.0, TextStyle::NOTE.align_centre()),
            TreeLayout::Outline => (width - 110.0, TextStyle::NOTE),
        };
        let draw_edge_label = |row_names: String, status: RowStatus| {
            let classes = if status == RowStatus::Ok { "secondary" } else { "strong error" };
            let spans = [format!("{row_names}:"), status.as_str().to_owned()];
            note_style.with_classes(classes).with_wrapping(text_width, 2).draw_spans(spans)
        };
        let root = Drawing::stack_horizontally(
            [
                TextStyle::LABEL.with_classes("secondary").draw_text("start"),
                draw_hypothesis(self.start, None, "", text_width),
            ],
            8.0,
        );
        let mut nodes =
            vec![LayoutNode { card: root.with_box("split-card", CARD_PADDING), ..LayoutNode::default() }];
        // For each step range so far, its index in `nodes`.
        let mut node_indices: Vec<usize> = Vec::new();
        let mut untried_nodes = Vec::new();
        for (range_index, step_range) in self.step_ranges.iter().enumerate() {
            let step = &self.steps[step_range.start];
            let attributes = GroupAttributes {
                class: "event",
                start_step: Some(range_index + 1),
                ..GroupAttributes::default()
            };
            let find_node = |step_index: usize| {
                node_indices[self.step_ranges.partition_point(|range| range.end <= step_index)]
            };
            let parent = step.parent.filter(|_| step.action != SearchAction::Restart).map_or(0, find_node);
            if matches!(step.action, SearchAction::Backtrack | SearchAction::Fail) {
                nodes.push(LayoutNode {
                    parent: Some(node_indices.last().copied().unwrap_or(0)),
                    card: draw_dead_end_card(step),
                    edge_label: draw_edge_label(self.format_row_range(step_range), step.status),
                    backtrack_target: step.instead_of.map(|_| parent),
                    attributes: attributes.clone(),
                    ..LayoutNode::default()
                });
            }
            if step.action == SearchAction::Fail {
                node_indices.push(nodes.len() - 1);
                continue;
            }
            let previous = step.parent.filter(|_| parent > 0).map(|index| &self.steps[index].hypothesis);
            let choice_point = self.get_choice_point(step);
            let edge_label = match (step.action, step.instead_of) {
                (SearchAction::Restart, _) => note_style.draw_text("start again"),
                (_, Some(_)) => draw_edge_label(format_step_row(choice_point), choice_point.status),
                (_, None) => draw_edge_label(self.format_row_range(step_range), step.status),
            };
            let is_solution = self.ends_at_solution && range_index + 1 == self.step_ranges.len();
            let hypothesis = draw_hypothesis(&step.hypothesis, previous, "", text_width);
            node_indices.push(nodes.len());
            nodes.push(LayoutNode {
                parent: Some(parent),
                card: draw_step_card(step_range, hypothesis, is_solution),
                edge_label,
                attributes: attributes.clone(),
                ..LayoutNode::default()
            });
            let choices = self.draw_untried_choices(step, previous, text_width - 30.0);
            untried_nodes.extend(choices.into_iter().map(|choice| LayoutNode {
                parent: Some(parent),
                card: choice.with_box("dashed-card", CARD_PADDING),
                edge_label: note_style.draw_text("not tried"),
                is_edge_dashed: true,
                attributes: attributes.clone(),
                ..LayoutNode::default()
            }));
        }
        // The search continued from the last child that it tried at each node.
        for index in 1..nodes.len() {
            let parent = nodes[index].parent;
            nodes[index].is_on_main_path = nodes[index + 1..].iter().all(|later| later.parent != parent);
        }
        nodes.extend(untried_nodes);
        nodes
    }

    fn draw_untried_choices(
        &self,
        step: &TraceStep,
        previous: Option<&Definition>,
        max_width: f64,
    ) -> Vec<Drawing> {
        let untried = step.other_choices.iter().filter(|choice| !choice.tried);
        let mut choices: Vec<Drawing> = untried
            .map(|choice| draw_hypothesis(&choice.hypothesis, previous, "secondary", max_width))
            .collect();
        if self.step_ranges.len() > MAX_NODES_WITH_SEPARATE_CHOICES && choices.len() > 1 {
            return vec![Drawing::stack_vertically(
                [choices.swap_remove(0), TextStyle::NOTE.draw_text("and other choices")],
                1.0,
            )];
        }
        choices
    }
}

fn draw_dead_end_card(step: &TraceStep) -> Drawing {
    let continuation = match (step.action, step.parent) {
        (SearchAction::Fail, _) => "no choice is left".to_owned(),
        (_, Some(parent)) => format!("back to {}", parent + 1),
        (_, None) => "back to the start".to_owned(),
    };
    let lines = [
        TextStyle::LABEL.with_classes("strong error").draw_text("× dead end"),
        TextStyle::NOTE.draw_text(continuation),
    ];
    Drawing::stack_centred(lines, 0.0).with_box("error-card", CARD_PADDING)
}

/// Draws a card with the 1-based numbers of `step_range` and `hypothesis`.
fn draw_step_card(step_range: &Range<usize>, hypothesis: Drawing, is_solution: bool) -> Drawing {
    let step_numbers = match step_range.len() {
        1 => format_integer(step_range.end),
        _ => format!("{}–{}", format_integer(step_range.start + 1), format_integer(step_range.end)),
    };
    let badge = BADGE_STYLE.draw_text(step_numbers).with_box("solid", (5.0, 1.0));
    let solution_note =
        is_solution.then(|| TextStyle::NOTE.with_classes("strong yes").draw_text("fits every row"));
    let content = Drawing::stack_vertically([hypothesis].into_iter().chain(solution_note), 1.0);
    Drawing::stack_horizontally([badge, content], 8.0)
        .with_box(if is_solution { "yes-card" } else { "card" }, (8.0, 6.0))
}

/// Draws `hypothesis`. If it has several rules, those that are also in `previous` are only counted.
fn draw_hypothesis(
    hypothesis: &Definition,
    previous: Option<&Definition>,
    classes: &'static str,
    max_width: f64,
) -> Drawing {
    let style = TextStyle::CODE.with_classes(classes).with_wrapping(max_width, 4);
    if hypothesis.is_false() {
        return style.draw_text("false");
    }
    let is_drawn = |rule: &&Rule| {
        hypothesis.rules.len() == 1 || previous.is_none_or(|previous| !previous.rules.contains(rule))
    };
    let drawn_rules: Vec<&Rule> = hypothesis.rules.iter().filter(is_drawn).take(MAX_RULES_PER_CARD).collect();
    let omitted_count = hypothesis.rules.len() - drawn_rules.len();
    let omission_note = match (drawn_rules.is_empty(), previous == Some(hypothesis)) {
        (true, true) => format!("the same {}", format_count(omitted_count, "rule")),
        (true, false) => format!("{} left", format_count(omitted_count, "rule")),
        (false, _) => format!("or {}", format_count(omitted_count, "other rule")),
    };
    let lines = drawn_rules
        .iter()
        .enumerate()
        .map(|(index, rule)| style.draw_rule(if index == 0 { "" } else { "or " }, rule));
    Drawing::stack_vertically(
        lines.chain((omitted_count > 0).then(|| TextStyle::NOTE.draw_text(omission_note))),
        1.0,
    )
}
