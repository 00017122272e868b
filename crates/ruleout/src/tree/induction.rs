//! Best-first tree induction: the leaf with the most gain is split first, so a limit keeps the best splits.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::TreeNode;
use super::branches::BranchBuilder;
use super::row_index::RowIndex;
use super::split::{Partition, Split, SplitSelector};
use crate::Result;
use crate::logic::{Condition, Language, OperatorSet};
use crate::search::{Budget, StopReason};
use crate::table::Examples;

const MAX_LEAF_COUNT: usize = 10_000;
/// Each leaf's rule is later evaluated on every row, so a table with many rows gets fewer leaves.
const MAX_LEAVES_TIMES_ROWS: usize = 1 << 31;
/// The work limit, in cells read, beyond a few passes over the table.
const MAX_WORK: u64 = 1 << 30;

/// A split is unbalanced if a child has all but one in this many of its parent's rows.
const UNBALANCED_RATIO: usize = 32;
/// A leaf's rows are indexed after this many consecutive unbalanced splits, which cost as much as the index.
const MIN_INDEXED_CHAIN_LENGTH: usize = 16;
/// Fewer rows than this are faster to scan than to index.
const MIN_INDEXED_ROWS: usize = 1024;
/// A table with more cells than this is not indexed, since an index takes up to 60 bytes per cell.
const MAX_INDEXED_CELLS: usize = 1 << 24;
/// The work of finding and scoring one bin of an index, in cells read.
const INDEXED_BIN_WORK: usize = 4;

/// The rows that reach a leaf.
enum LeafRows {
    Listed(Vec<u32>),
    Indexed(RowIndex),
}

impl LeafRows {
    fn into_list(self) -> Vec<u32> {
        match self {
            Self::Listed(rows) => rows,
            Self::Indexed(index) => index.into_rows(),
        }
    }
}

/// The position of a leaf that may be split.
struct OpenLeaf {
    node_index: usize,
    depth: usize,
    /// The number of consecutive unbalanced splits of which it is the large child.
    chain_length: usize,
}

struct TreeBuilder<'a> {
    examples: &'a Examples,
    language: &'a Language,
    operators: OperatorSet,
    selector: SplitSelector<'a>,
    nodes: Vec<TreeNode>,
    /// A priority queue of leaves with their best splits. The last has the most total gain, then is oldest.
    frontier: BTreeMap<(u64, Reverse<usize>), (OpenLeaf, LeafRows, Split)>,
    leaf_count: usize,
    positive_leaf_count: usize,
    budget: Budget,
}

/// DECISION-TREE-LEARNING (Russell and Norvig), with a priority queue instead of the recursion.
/// Returns the nodes, each after its parent, and why induction stopped early, if it did.
pub(super) fn induce_tree(
    examples: &Examples,
    language: &Language,
    budget: &Budget,
) -> Result<(Vec<TreeNode>, Option<StopReason>)> {
    let (mut builder, root_rows) = TreeBuilder::new(examples, language, budget);
    let mut branch_builder = BranchBuilder::new(examples.table());
    let mut status = builder.enqueue_leaf(OpenLeaf { node_index: 0, depth: 0, chain_length: 0 }, root_rows);
    while status.is_ok()
        && let Some((_, (leaf, rows, split))) = builder.frontier.pop_last()
    {
        budget.report_progress("growing the tree", None);
        let branches = partition_rows(examples, &mut branch_builder, &split, rows)?;
        status = builder.split_leaf(&leaf, split.gain, branches);
    }
    Ok((builder.nodes, status.err()))
}

/// The condition and the rows of each branch of `split`. At a threshold, one branch inherits the index.
fn partition_rows(
    examples: &Examples,
    branch_builder: &mut BranchBuilder,
    split: &Split,
    rows: LeafRows,
) -> Result<Vec<(Condition, LeafRows)>> {
    let (listed_rows, inherited) = match (rows, split.partition) {
        (LeafRows::Indexed(mut index), Partition::Threshold(threshold)) => {
            let (removed_rows, keeps_upper_side) =
                index.remove_shorter_side(examples, split.column, threshold);
            (removed_rows, Some((usize::from(keeps_upper_side), index)))
        }
        (rows, _) => (rows.into_list(), None),
    };
    let branches = branch_builder.build_branches(split, &listed_rows)?.into_iter();
    let mut branches = Vec::from_iter(branches.map(|(condition, rows)| (condition, LeafRows::Listed(rows))));
    if let Some((branch_index, index)) = inherited {
        branches[branch_index].1 = LeafRows::Indexed(index);
    }
    Ok(branches)
}

impl<'a> TreeBuilder<'a> {
    fn new(examples: &'a Examples, language: &'a Language, budget: &Budget) -> (Self, LeafRows) {
        let operators = language.kinds.unwrap_or(OperatorSet::ALL);
        let cell_count = examples.table().columns().len() as u64 * examples.row_count() as u64;
        let rows = LeafRows::Listed(Vec::from_iter(0..examples.row_count() as u32));
        let mut root = build_plurality_leaf(examples, None, &rows, false);
        root.answer &= language.max_rules != Some(0);
        let builder = Self {
            examples,
            language,
            operators,
            selector: SplitSelector::new(examples, operators),
            leaf_count: 1,
            positive_leaf_count: usize::from(root.answer),
            nodes: vec![root],
            frontier: BTreeMap::new(),
            budget: budget.with_work_limit(MAX_WORK + 8 * cell_count),
        };
        (builder, rows)
    }

    /// Queues `leaf` with its best split, unless it is empty, pure, at the depth limit or has no split.
    fn enqueue_leaf(&mut self, leaf: OpenLeaf, rows: LeafRows) -> Result<(), StopReason> {
        let is_at_max_depth = self.language.max_conditions.is_some_and(|max_depth| leaf.depth >= max_depth);
        if self.nodes[leaf.node_index].is_pure() || is_at_max_depth {
            return Ok(());
        }
        let rows = self.update_index(&leaf, rows);
        let split = match &rows {
            LeafRows::Listed(rows) => {
                self.budget.spend(rows.len() as u64 * self.examples.table().columns().len() as u64)?;
                self.selector.find_best_split(rows)
            }
            LeafRows::Indexed(index) => {
                let (split, bin_count) = self.selector.find_best_indexed_split(index);
                self.budget.spend((INDEXED_BIN_WORK * bin_count) as u64)?;
                split
            }
        };
        if let Some(split) = split {
            let total_gain = (split.gain * self.get_relative_size(leaf.node_index) * 1e6) as u64;
            self.frontier.insert((total_gain, Reverse(leaf.node_index)), (leaf, rows, split));
        }
        Ok(())
    }

    /// Indexes the rows of a leaf in a long chain of unbalanced splits, and lists those of any other leaf.
    /// Weighted rows are not indexed, because subtracting weights accumulates rounding errors.
    fn update_index(&self, leaf: &OpenLeaf, rows: LeafRows) -> LeafRows {
        let needs_index = leaf.chain_length >= MIN_INDEXED_CHAIN_LENGTH
            && self.nodes[leaf.node_index].rows >= MIN_INDEXED_ROWS
            && self.examples.row_count() * self.examples.table().columns().len() <= MAX_INDEXED_CELLS
            && self.examples.weights().is_none();
        match rows {
            LeafRows::Listed(rows) if needs_index => LeafRows::Indexed(RowIndex::new(self.examples, rows)),
            _ if needs_index => rows,
            _ => LeafRows::Listed(rows.into_list()),
        }
    }

    /// The weight of a node, scaled so that the root has its row count.
    fn get_relative_size(&self, node_index: usize) -> f64 {
        let [weight, root_weight] =
            [node_index, 0].map(|index| self.nodes[index].count_classes().iter().sum::<f64>());
        weight * (self.nodes[0].rows as f64 / root_weight)
    }

    /// Adds a child of `leaf` for each of `branches` and queues it, unless that would exceed `max_rules`.
    fn split_leaf(
        &mut self,
        leaf: &OpenLeaf,
        gain: f64,
        branches: Vec<(Condition, LeafRows)>,
    ) -> Result<(), StopReason> {
        let parent_class = self.nodes[leaf.node_index].answer;
        // A branch whose condition is outside the language can be in no rule, so it is a negative leaf.
        let build_child = |(condition, rows): (Condition, LeafRows)| {
            let is_allowed = self.operators.allows(&condition.test);
            let child = build_plurality_leaf(self.examples, Some(condition), &rows, parent_class);
            (TreeNode { answer: child.answer && is_allowed, ..child }, is_allowed.then_some(rows))
        };
        let (children, child_rows): (Vec<TreeNode>, Vec<_>) = branches.into_iter().map(build_child).unzip();
        let positive_leaf_count = self.positive_leaf_count - usize::from(parent_class)
            + children.iter().filter(|child| child.answer).count();
        if self.language.max_rules.is_some_and(|max_rules| positive_leaf_count > max_rules) {
            return Ok(());
        }
        self.positive_leaf_count = positive_leaf_count;
        self.leaf_count += children.len() - 1;
        if self.leaf_count > MAX_LEAF_COUNT.min(MAX_LEAVES_TIMES_ROWS / self.examples.row_count()) {
            return Err(StopReason::WorkLimit);
        }
        let child_indices = self.nodes.len()..self.nodes.len() + children.len();
        self.nodes[leaf.node_index].gain = Some(gain.max(0.0));
        self.nodes[leaf.node_index].children.extend(child_indices.clone());
        self.nodes.extend(children);
        let parent_size = self.nodes[leaf.node_index].rows;
        for (node_index, rows) in child_indices.zip(child_rows) {
            let Some(rows) = rows else { continue };
            let is_unbalanced = (parent_size - self.nodes[node_index].rows) * UNBALANCED_RATIO <= parent_size;
            let chain_length = if is_unbalanced { leaf.chain_length + 1 } else { 0 };
            self.enqueue_leaf(OpenLeaf { node_index, depth: leaf.depth + 1, chain_length }, rows)?;
        }
        Ok(())
    }
}

/// PLURALITY-VALUE: a leaf with the majority class of `rows`, positive on a tie, or `parent_class` if empty.
fn build_plurality_leaf(
    examples: &Examples,
    condition: Option<Condition>,
    rows: &LeafRows,
    parent_class: bool,
) -> TreeNode {
    let (row_count, positives, weights) = match rows {
        LeafRows::Indexed(index) => (index.count_labels().total(), index.count_labels().positives(), None),
        LeafRows::Listed(rows) => {
            let positives = rows.iter().filter(|&&row| examples.labels().contains(row as usize)).count();
            let weights = examples.weights().map(|weights| {
                let mut totals = [0.0; 2];
                rows.iter()
                    .for_each(|&row| totals[examples.get_class(row as usize)] += weights[row as usize]);
                totals
            });
            (rows.len(), positives, weights)
        }
    };
    let is_majority = weights.map_or(2 * positives >= row_count, |[negative, positive]| positive >= negative);
    let answer = if row_count == 0 { parent_class } else { is_majority };
    TreeNode {
        condition,
        rows: row_count,
        positives,
        weights,
        answer,
        children: Vec::new(),
        gain: None,
        rule: None,
    }
}
