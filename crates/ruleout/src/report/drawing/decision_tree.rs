//! A diagram of a decision tree, in which each positive leaf links to its rule.

use super::tree_layout::{LayoutNode, TreeLayout, draw_tree};
use super::{Drawing, GroupAttributes, TextStyle};
use crate::logic::Predicate;
use crate::report::strings::{format_count, format_integer, format_label};
use crate::report::text::metrics::format_weight;
use crate::tree::{Tree, TreeNode};

/// The tree is drawn to the greatest depth that takes at most this many cards.
const MAX_CARDS: usize = 64;
/// If a split has more children than this, its negative leaves are merged into one card.
const MAX_UNMERGED_CHILDREN: usize = 4;

/// The top levels of a decision tree.
pub struct DecisionTreeDiagram<'a> {
    tree: &'a Tree,
    /// In breadth-first order.
    groups: Vec<NodeGroup<'a>>,
}

/// The tree nodes that one card shows: one node, or several sibling negative leaves.
struct NodeGroup<'a> {
    nodes: Vec<&'a TreeNode>,
    /// An index into `DecisionTreeDiagram::groups`.
    parent: Option<usize>,
}

impl<'a> DecisionTreeDiagram<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let mut groups = vec![NodeGroup { nodes: vec![&tree.nodes[0]], parent: None }];
        let mut level = 0..1;
        while !level.is_empty() {
            let list_child_groups = |parent: usize| {
                let children = group_children(tree, groups[parent].nodes[0]);
                children.into_iter().map(move |nodes| NodeGroup { nodes, parent: Some(parent) })
            };
            let next_level: Vec<_> = level.clone().flat_map(list_child_groups).take(MAX_CARDS).collect();
            if level.start > 0 && groups.len() + next_level.len() > MAX_CARDS {
                break;
            }
            groups.extend(next_level);
            level = level.end..groups.len();
        }
        Self { tree, groups }
    }

    /// The indices of the rules whose leaves are drawn.
    pub fn iter_rule_indices(&self) -> impl Iterator<Item = usize> {
        self.groups.iter().filter_map(|group| group.nodes[0].rule)
    }

    /// States how many nodes are drawn, or `None` if all are.
    pub fn describe_truncation(&self) -> Option<String> {
        let drawn_count: usize = self.groups.iter().map(|group| group.nodes.len()).sum();
        let total_count = self.tree.nodes.len();
        (drawn_count < total_count).then(|| {
            format!(
                "The top of the tree is drawn: {} of {}.",
                format_integer(drawn_count),
                format_count(total_count, "node")
            )
        })
    }

    pub fn draw(&self, width: f64) -> Drawing {
        draw_tree(width, |layout| self.build_layout_nodes(layout, width))
    }

    fn build_layout_nodes(&self, layout: TreeLayout, width: f64) -> Vec<LayoutNode> {
        let build_layout_node = |(index, group): (usize, &NodeGroup)| {
            let has_drawn_children = self.groups.iter().any(|other| other.parent == Some(index));
            let rule_numbers = Vec::from_iter(group.nodes[0].rule.map(|rule_index| rule_index + 1));
            LayoutNode {
                parent: group.parent,
                card: self.draw_card(&group.nodes, has_drawn_children, layout, width),
                edge_label: draw_edge_label(&group.nodes, layout, width),
                attributes: GroupAttributes { rule_numbers, ..GroupAttributes::default() },
                ..LayoutNode::default()
            }
        };
        let mut layout_nodes: Vec<LayoutNode> =
            self.groups.iter().enumerate().map(build_layout_node).collect();
        // Each ancestor of a leaf gets its rule number, so that the whole path is highlighted.
        for index in (1..layout_nodes.len()).rev() {
            let rule_numbers = layout_nodes[index].attributes.rule_numbers.clone();
            let parent = layout_nodes[index].parent.unwrap_or(0);
            layout_nodes[parent].attributes.rule_numbers.extend(rule_numbers);
        }
        layout_nodes
    }

    fn draw_card(
        &self,
        nodes: &[&TreeNode],
        has_drawn_children: bool,
        layout: TreeLayout,
        width: f64,
    ) -> Drawing {
        let [negatives, positives] =
            [0, 1].map(|class| nodes.iter().map(|node| node.count_classes()[class]).sum::<f64>());
        let note_style =
            if layout == TreeLayout::Layered { TextStyle::NOTE.align_centre() } else { TextStyle::NOTE };
        let class_counts = note_style.draw_text(match (positives, negatives) {
            (0.0, 0.0) => "no rows".to_owned(),
            (0.0, 1.0) | (1.0, 0.0) => "1 row".to_owned(),
            (0.0, weight) | (weight, 0.0) => format!("{} rows", format_weight(weight)),
            _ => format!("{} yes, {} no", format_weight(positives), format_weight(negatives)),
        });
        let assemble_card = |children: Vec<Drawing>, class| match layout {
            TreeLayout::Layered => Drawing::stack_centred(children, 0.0).with_box(class, (9.0, 6.0)),
            TreeLayout::Outline => {
                Drawing::stack_with_wrapping(children, (8.0, 0.0), 0.65 * width).with_box(class, (8.0, 3.0))
            }
        };
        let node = nodes[0];
        let split = node.children.first().and_then(|&child| self.tree.nodes[child].condition.as_ref());
        match (split, node.rule) {
            (Some(condition), _) => {
                let title = TextStyle::CODE
                    .with_classes("strong")
                    .with_wrapping(200.0, 3)
                    .draw_text(format!("{}?", condition.column));
                let mut children = vec![title, class_counts];
                match has_drawn_children {
                    true => children
                        .extend(node.gain.map(|gain| note_style.draw_text(format!("gain {gain:.2} bits")))),
                    false => children.push(note_style.draw_text("continues…")),
                }
                assemble_card(children, if has_drawn_children { "split-card" } else { "dashed-card" })
            }
            (None, Some(rule_index)) => {
                let title = TextStyle::LABEL
                    .with_classes("strong yes")
                    .draw_text(format!("yes, rule {}", rule_index + 1));
                assemble_card(vec![title, class_counts], "yes-card")
                    .with_link(&format!("rule-{}", rule_index + 1))
            }
            (None, None) => assemble_card(
                vec![TextStyle::LABEL.draw_text(format_label(node.answer)), class_counts],
                "no-card",
            ),
        }
    }
}

/// Groups the children of `parent` by card, with any merged negative leaves first.
fn group_children<'a>(tree: &'a Tree, parent: &TreeNode) -> Vec<Vec<&'a TreeNode>> {
    let should_merge = parent.children.len() > MAX_UNMERGED_CHILDREN;
    let children = parent.children.iter().map(|&child| &tree.nodes[child]);
    let (merged, separate): (Vec<_>, Vec<_>) =
        children.partition(|node| should_merge && node.children.is_empty() && !node.answer);
    let merged = (!merged.is_empty()).then_some(merged);
    merged.into_iter().chain(separate.into_iter().map(|node| vec![node])).collect()
}

/// Draws the predicates that lead from their parent to `nodes`. It is empty for the root.
fn draw_edge_label(nodes: &[&TreeNode], layout: TreeLayout, width: f64) -> Drawing {
    let style = match layout {
        TreeLayout::Layered => TextStyle::CODE.align_centre().with_wrapping(150.0, 3),
        TreeLayout::Outline => TextStyle::CODE.with_wrapping(0.6 * width, 3),
    };
    let format_span = |(index, node): (usize, &&TreeNode)| {
        let comma = if index + 1 < nodes.len() { "," } else { "" };
        Some(match &node.condition.as_ref()?.test {
            Predicate::Equal(value) => format!("{}{comma}", value.text()),
            predicate => format!("{predicate}{comma}"),
        })
    };
    let spans: Vec<String> = nodes.iter().take(MAX_CARDS).enumerate().filter_map(format_span).collect();
    if spans.is_empty() { Drawing::default() } else { style.draw_spans(spans) }
}
