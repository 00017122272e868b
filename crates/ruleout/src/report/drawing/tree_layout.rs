//! Tree layout: layered from the top down if every level fits the width, otherwise an indented outline.

use super::DESKTOP_BREAKPOINT;
use super::canvas::{Drawing, GroupAttributes, find_max_length, resolve_overlaps};

const SIBLING_GAP: f64 = 12.0;
const MIN_LEVEL_GAP: f64 = 11.0;
/// Length of the edge segment between an edge label and its node.
const LABEL_CONNECTOR_LENGTH: f64 = 8.0;
const OUTLINE_INDENT: f64 = 20.0;
/// Left margin reserved for backtracking arrows.
const BACKTRACK_MARGIN: f64 = 36.0;

/// A node and its incoming edge. In a list of nodes, the root is first and a parent precedes its children.
#[derive(Default)]
pub struct LayoutNode {
    pub parent: Option<usize>,
    pub card: Drawing,
    pub edge_label: Drawing,
    pub is_edge_dashed: bool,
    /// In an outline, a node on the main path follows its siblings and is not indented, which bounds the width.
    pub is_on_main_path: bool,
    /// The index of the ancestor to which a backtracking arrow points.
    pub backtrack_target: Option<usize>,
    pub attributes: GroupAttributes,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TreeLayout {
    /// One horizontal level per depth.
    Layered,
    /// One line per node.
    Outline,
}

/// Draws the nodes that `build_nodes` returns for the first layout that fits `width`.
pub fn draw_tree(width: f64, build_nodes: impl Fn(TreeLayout) -> Vec<LayoutNode>) -> Drawing {
    let nodes = build_nodes(TreeLayout::Layered);
    match compute_layered_anchors(&nodes, width) {
        Some(anchors) => draw_layered(&nodes, &anchors),
        None => draw_outline(&build_nodes(TreeLayout::Outline), width),
    }
}

impl LayoutNode {
    fn width(&self) -> f64 {
        self.card.width.max(self.edge_label.width)
    }

    fn edge_class(&self) -> &'static str {
        if self.is_edge_dashed { "dashed-edge" } else { "edge" }
    }
}

fn iter_children(nodes: &[LayoutNode], parent: usize) -> impl Iterator<Item = usize> {
    (parent + 1..nodes.len()).filter(move |&child| nodes[child].parent == Some(parent))
}

/// Returns the midpoint of each card's top edge, or `None` if a level is wider than `width`.
fn compute_layered_anchors(nodes: &[LayoutNode], width: f64) -> Option<Vec<(f64, f64)>> {
    let find_next_level = |level: &Vec<usize>| {
        let children = Vec::from_iter(level.iter().flat_map(|&index| iter_children(nodes, index)));
        (!children.is_empty()).then_some(children)
    };
    let levels: Vec<Vec<usize>> = std::iter::successors(Some(vec![0]), find_next_level).collect();
    let margin =
        if nodes.iter().any(|node| node.backtrack_target.is_some()) { BACKTRACK_MARGIN } else { 0.0 };
    let compute_packed_width =
        |level: &[usize]| level.iter().map(|&index| nodes[index].width() + SIBLING_GAP).sum::<f64>();
    let available_width = width - margin;
    if levels.iter().any(|level| compute_packed_width(level) - SIBLING_GAP > available_width) {
        return None;
    }

    let mut anchors = vec![(0.0, 0.0); nodes.len()];
    let mut bottom = 0.0;
    for level in &levels {
        let spare_width = (available_width - compute_packed_width(level)) / level.len() as f64;
        let gap = SIBLING_GAP + spare_width.clamp(0.0, 2.0 * SIBLING_GAP);
        let get_parent_x =
            |index: usize| nodes[index].parent.map_or(available_width / 2.0, |parent| anchors[parent].0);
        let boxes: Vec<_> = level.iter().map(|&index| (get_parent_x(index), nodes[index].width())).collect();
        let lefts = resolve_overlaps(&boxes, gap, available_width);
        // Edges with a large horizontal span need more height to stay distinguishable.
        let max_edge_span = find_max_length(
            boxes.iter().zip(&lefts).map(|((parent_x, width), left)| (left + width / 2.0 - parent_x).abs()),
        );
        let label_height = find_max_length(level.iter().map(|&index| nodes[index].edge_label.height));
        let top = match bottom > 0.0 {
            true => {
                bottom + MIN_LEVEL_GAP + max_edge_span.sqrt() * 2.0 + label_height + LABEL_CONNECTOR_LENGTH
            }
            false => 0.0,
        };
        for (&index, left) in level.iter().zip(lefts) {
            anchors[index] = (left + nodes[index].width() / 2.0, top);
        }
        bottom = top + find_max_length(level.iter().map(|&index| nodes[index].card.height));
    }
    let lefts = nodes.iter().zip(&anchors).map(|(node, anchor)| anchor.0 - node.width() / 2.0);
    let min_left = lefts.fold(available_width, f64::min);
    anchors.iter_mut().for_each(|anchor| anchor.0 += margin - min_left);
    Some(anchors)
}

fn draw_layered(nodes: &[LayoutNode], anchors: &[(f64, f64)]) -> Drawing {
    let mut drawing = Drawing::default();
    let get_left_midpoint = |index: usize| {
        let (card, (x, y)) = (&nodes[index].card, anchors[index]);
        (x - card.width / 2.0, y + card.height / 2.0)
    };
    // Arrows are drawn first, so that cards hide them where they cross.
    for (index, node) in nodes.iter().enumerate() {
        let Some(target) = node.backtrack_target else { continue };
        let (start, (end_x, end_y)) = (get_left_midpoint(index), get_left_midpoint(target));
        let path =
            std::iter::successors(Some(index), |&index| nodes[index].parent.filter(|_| index != target));
        let bend_x =
            path.map(|index| anchors[index].0 - nodes[index].width() / 2.0).fold(end_x, f64::min) - 22.0;
        drawing.draw_group(&node.attributes, |group| {
            group.draw_polyline(
                "backtrack-edge",
                &[start, (bend_x, start.1), (bend_x, end_y), (end_x - 8.0, end_y)],
            );
            group.draw_polyline(
                "arrowhead",
                &[(end_x - 1.0, end_y), (end_x - 10.0, end_y - 4.5), (end_x - 10.0, end_y + 4.5)],
            );
        });
    }
    for (node, &(x, y)) in nodes.iter().zip(anchors) {
        drawing.draw_group(&node.attributes, |group| {
            if let Some(parent) = node.parent {
                let start = (anchors[parent].0, anchors[parent].1 + nodes[parent].card.height);
                let label_top = y - LABEL_CONNECTOR_LENGTH - node.edge_label.height;
                let middle_y = (start.1 + label_top) / 2.0;
                group.draw_curve(
                    node.edge_class(),
                    [start, (start.0, middle_y), (x, middle_y), (x, label_top)],
                );
                group.insert_at((x - node.edge_label.width / 2.0, label_top), &node.edge_label);
                group.draw_polyline(node.edge_class(), &[(x, y - LABEL_CONNECTOR_LENGTH), (x, y)]);
            }
            group.insert_at((x - node.card.width / 2.0, y), &node.card);
        });
    }
    drawing
}

fn draw_outline(nodes: &[LayoutNode], width: f64) -> Drawing {
    let mut drawing = Drawing::default();
    // Depth-first stack of `(node index, left edge, start point of the incoming edge)`.
    let mut stack = vec![(0, 0.0, None::<(f64, f64)>)];
    while let Some((index, left, edge_start)) = stack.pop() {
        let node = &nodes[index];
        let top = if edge_start.is_some() { drawing.height + 7.0 } else { 0.0 };
        let (label, card) = (&node.edge_label, &node.card);
        let mut children: Vec<usize> = iter_children(nodes, index).collect();
        let is_single_line = (children.is_empty() || width > DESKTOP_BREAKPOINT)
            && !node.is_on_main_path
            && left + label.width + 8.0 + card.width <= width;
        let (label_position, (card_x, card_y)) = match (is_single_line, node.is_on_main_path) {
            _ if label.height == 0.0 => ((left, top), (left, top)),
            (true, _) => {
                let line_height = label.height.max(card.height);
                let centre_vertically = |child: &Drawing| top + (line_height - child.height) / 2.0;
                ((left, centre_vertically(label)), (left + label.width + 8.0, centre_vertically(card)))
            }
            (false, true) => ((left + OUTLINE_INDENT, top + 2.0), (left, top + label.height + 9.0)),
            (false, false) => ((left, top), (left, top + label.height + 3.0)),
        };
        drawing.draw_group(&node.attributes, |group| {
            if let Some((x, y)) = edge_start {
                let first_line_height = if label.height > 0.0 { label.height.min(18.0) } else { card.height };
                let end_y = label_position.1 + first_line_height / 2.0;
                match node.is_on_main_path {
                    true => group.draw_polyline(node.edge_class(), &[(x, y), (x, card_y)]),
                    false => {
                        group.draw_polyline(node.edge_class(), &[(x, y), (x, end_y), (left - 2.0, end_y)])
                    }
                }
            }
            group.insert_at(label_position, label);
            group.insert_at((card_x, card_y), card);
        });
        children.sort_by_key(|&child| nodes[child].is_on_main_path);
        for &child in children.iter().rev() {
            let child_left = if nodes[child].is_on_main_path { card_x } else { card_x + OUTLINE_INDENT };
            stack.push((child, child_left, Some((card_x + 9.0, card_y + card.height))));
        }
    }
    drawing
}
