//! The text report of `tree`.

use super::{Style, Text, evaluation, format_count, format_integer, get_tree_connector, join_lines};
use crate::logic::Definition;
use crate::tree::{Tree, TreeNode};

/// The tree is printed to the greatest depth that takes at most this many lines.
const MAX_TREE_LINES: usize = 200;

impl Text for Tree {
    fn text(&self, style: Style) -> String {
        let root = &self.nodes[0];
        let mut lines =
            vec![format!("{}?  {}", style.paint_bold(&self.summary.target), format_node(root, false, style))];
        let max_depth = self.find_max_depth_within(MAX_TREE_LINES);
        append_descendants(self, root, "", max_depth, style, &mut lines);
        if lines.len() < self.nodes.len() {
            let (printed, total) = (format_integer(lines.len()), format_count(self.nodes.len(), "node"));
            lines.push(style.paint_dimmed(format!("Drawn to depth {max_depth}: {printed} of {total}.")));
        }
        lines.push(String::new());
        lines.extend(evaluation::format_rules_with_coverage(&self.summary, &self.fit, style));
        if let Some(simplified) = &self.shorter {
            lines.push(format!("\n{}:", describe_simplification(self, simplified)));
            lines.extend(evaluation::format_indented_rules(simplified, style));
        }
        lines.push(format!("\n{}", evaluation::describe_accuracy(&self.summary, &self.fit, style)));
        lines.extend(describe_early_stop(self).map(|line| style.paint_warning(line)));
        lines.extend(evaluation::format_misclassifications(&self.fit, style));
        lines.extend(evaluation::format_ignored_input(&self.summary, style));
        join_lines(&lines)
    }
}

/// Compares the size of `simplified` with that of the equivalent rule set read from `tree`.
pub(crate) fn describe_simplification(tree: &Tree, simplified: &Definition) -> String {
    let original_size = format_integer(tree.fit.definition.size());
    format!("The same in {}, not {original_size}", format_count(simplified.size(), "condition"))
}

pub(crate) fn describe_early_stop(tree: &Tree) -> Option<String> {
    tree.stopped.map(|reason| format!("The tree is not fully grown: it stopped at {reason}."))
}

/// Appends one line per node up to `max_depth` levels below `parent`, in pre-order.
fn append_descendants(
    tree: &Tree,
    parent: &TreeNode,
    indent: &str,
    max_depth: usize,
    style: Style,
    lines: &mut Vec<String>,
) {
    if max_depth == 0 {
        return;
    }
    for (position, &child_index) in parent.children.iter().enumerate() {
        let is_last_child = position + 1 == parent.children.len();
        let (child, connector) = (&tree.nodes[child_index], get_tree_connector(is_last_child));
        let condition = child.condition.as_ref().map(ToString::to_string).unwrap_or_default();
        lines.push(format!("{indent}{connector} {condition}  {}", format_node(child, max_depth == 1, style)));
        let child_indent = format!("{indent}{}", if is_last_child { "   " } else { "│  " });
        append_descendants(tree, child, &child_indent, max_depth - 1, style, lines);
    }
}

/// Formats the class counts of `node`, after its prediction if it is a leaf.
fn format_node(node: &TreeNode, is_at_max_depth: bool, style: Style) -> String {
    let prediction = match (node.children.is_empty(), node.answer) {
        (true, true) => format!("→ {}  ", style.paint_success("yes")),
        (true, false) => "→ no  ".to_owned(),
        (false, _) if is_at_max_depth => "…  ".to_owned(),
        (false, _) => String::new(),
    };
    let class_counts = match (node.rows, node.count_classes().map(super::metrics::format_weight)) {
        (0, _) => "(no rows)".to_owned(),
        (_, [negatives, positives]) => format!("({positives} yes, {negatives} no)"),
    };
    prediction + &style.paint_dimmed(class_counts)
}
