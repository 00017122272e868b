//! Decision tree induction by information gain (ID3, with C4.5's thresholds), and the tree's rules.

mod branches;
mod induction;
mod row_index;
mod split;

use serde::Serialize;

use crate::logic::{Condition, Definition, Language, Predicate, Rule};
use crate::search::{Budget, StopReason};
use crate::table::{Examples, Fit, Summary};
use crate::{Error, Flag, Result, message};

/// The options of [`tree`].
#[derive(Debug, Clone, Copy, Default)]
pub struct TreeOptions {
    /// `max_conditions` limits the depth, and `max_rules` the number of positive leaves.
    pub language: Language,
}

/// A split or, with no children, a leaf.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TreeNode {
    /// The condition on the branch from the parent. The root has none.
    pub condition: Option<Condition>,
    /// The number of rows that reach the node.
    pub rows: usize,
    /// The number of those rows that are positive.
    pub positives: usize,
    /// The total weight of the negative and of the positive rows, if the rows have weights.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weights: Option<[f64; 2]>,
    /// The class that the node predicts as a leaf; true is positive.
    pub answer: bool,
    /// The indices of the child nodes.
    pub children: Vec<usize>,
    /// The information gain of the split, in bits per row.
    pub gain: Option<f64>,
    /// For a positive leaf, the index of its rule in the definition.
    pub rule: Option<usize>,
}

impl TreeNode {
    /// The weight or else the number of its negative and of its positive rows.
    pub fn count_classes(&self) -> [f64; 2] {
        self.weights.unwrap_or([(self.rows - self.positives) as f64, self.positives as f64])
    }

    fn is_pure(&self) -> bool {
        self.positives == 0 || self.positives == self.rows
    }
}

/// A decision tree and the definition of its positive leaves.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Tree {
    /// The summary of the input table.
    #[serde(flatten)]
    pub summary: Summary,
    /// One rule for each positive leaf, evaluated on every row.
    #[serde(flatten)]
    pub fit: Fit,
    /// An equivalent definition with fewer conditions, if one was found.
    pub shorter: Option<Definition>,
    /// The nodes in preorder.
    pub nodes: Vec<TreeNode>,
    /// Why induction stopped early, if it did.
    pub stopped: Option<StopReason>,
}

impl Tree {
    /// The greatest depth, at least 1, down to which there are at most `max_node_count` nodes.
    pub(crate) fn find_max_depth_within(&self, max_node_count: usize) -> usize {
        let (mut level, mut depth, mut node_count) = (vec![0], 0, 1);
        while !level.is_empty() && node_count <= max_node_count {
            level = level.iter().flat_map(|&node: &usize| &self.nodes[node].children).copied().collect();
            (depth, node_count) = (depth + 1, node_count + level.len());
        }
        (depth - 1).max(1)
    }
}

/// Grows a decision tree by information gain. Nominal columns split by value, and ordered columns at a
/// threshold.
///
/// ```
/// use ruleout::table::Examples;
///
/// let examples = Examples::from_csv("sky,wind,play\nsun,5,yes\nsun,30,no\nrain,5,no\nrain,5,no\nsun,5,yes\n")?;
/// let tree = ruleout::tree::tree(&examples, &Default::default(), &Default::default())?;
/// assert_eq!(tree.fit.formula, "sky = sun and wind < 30");
/// # Ok::<(), ruleout::Error>(())
/// ```
pub fn tree(examples: &Examples, options: &TreeOptions, budget: &Budget) -> Result<Tree> {
    check_operators(&options.language)?;
    examples.require_rows()?;
    let (mut grown, stopped) = induction::induce_tree(examples, &options.language, budget)?;
    prune_redundant_splits(&mut grown);
    let (nodes, definition) = extract_rules(&grown);
    let shorter = Some(definition.simplified(examples.schema())?)
        .filter(|shorter| shorter.size() < definition.size() && options.language.allows(shorter));
    Ok(Tree {
        summary: examples.summary().clone(),
        shorter,
        fit: Fit::new(definition, examples)?,
        nodes,
        stopped,
    })
}

/// Branches never use `!=` or `in`. With `equal` allowed, a branch per value expresses the same rows.
fn check_operators(language: &Language) -> Result<()> {
    match language.kinds {
        Some(operators) if (operators.one_of || operators.not_equal) && !operators.equal => {
            let unsupported = if operators.one_of { "one-of" } else { "not-equal" };
            Err(Error::input(format!(
                "a tree cannot split with {unsupported}: it has one branch for each value"
            ))
            .hint(message!["add equal to ", Flag::new("conditions"), ", or use learn"]))
        }
        _ => Ok(()),
    }
}

/// Turns each node whose children are leaves of its own class into a leaf. Only contradictory rows or a
/// limit cause such splits.
fn prune_redundant_splits(nodes: &mut [TreeNode]) {
    for index in (0..nodes.len()).rev() {
        let is_agreeing_leaf =
            |&child: &usize| nodes[child].children.is_empty() && nodes[child].answer == nodes[index].answer;
        if nodes[index].children.iter().all(is_agreeing_leaf) {
            nodes[index].children.clear();
            nodes[index].gain = None;
        }
    }
}

/// The reachable nodes in preorder, and the rule of each positive leaf.
fn extract_rules(grown: &[TreeNode]) -> (Vec<TreeNode>, Definition) {
    let (mut nodes, mut definition) = (Vec::<TreeNode>::new(), Definition::default());
    let mut stack = vec![(0, None::<usize>, Rule::default())];
    while let Some((old_index, parent, mut path)) = stack.pop() {
        let (old, index) = (&grown[old_index], nodes.len());
        if let Some(parent) = parent {
            nodes[parent].children.push(index);
        }
        old.condition.iter().for_each(|condition| extend_path(&mut path, condition));
        stack.extend(old.children.iter().rev().map(|&child| (child, Some(index), path.clone())));
        let rule = (old.children.is_empty() && old.answer).then_some(definition.rules.len());
        definition.rules.extend(rule.map(|_| path));
        nodes.push(TreeNode { children: Vec::new(), rule, ..old.clone() });
    }
    (nodes, definition)
}

/// Adds a branch's `condition` to `path`. A bound replaces a looser one, or goes next to the opposite bound.
fn extend_path(path: &mut Rule, condition: &Condition) {
    let find_bound = |is_side: fn(&Predicate) -> bool| {
        path.conditions.iter().position(|old| old.column == condition.column && is_side(&old.test))
    };
    let (lower, upper) = (find_bound(Predicate::is_lower_bound), find_bound(Predicate::is_upper_bound));
    let (same_side, insert_index) = match &condition.test {
        test if test.is_lower_bound() => (lower, upper),
        test if test.is_upper_bound() => (upper, lower.map(|lower| lower + 1)),
        _ => (None, None),
    };
    match same_side {
        Some(index) => path.conditions[index] = condition.clone(),
        None => path.conditions.insert(insert_index.unwrap_or(path.conditions.len()), condition.clone()),
    }
}
