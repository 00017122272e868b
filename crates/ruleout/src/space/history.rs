//! Snapshots of a space after selected prefixes of its examples, computed with bounded work for reports.

use super::decode::BoundStyle;
use super::hypothesis::{Hypothesis, is_at_least_as_general};
use super::inputs::{SpaceInput, combine_inputs, find_table_rows};
use super::problem::ConsistencyProblem;
use super::result::{HypothesisCount, LabelledRow, SpaceResult, State};
use super::version_space::Space;
use crate::Result;
use crate::bits::BitSet;
use crate::logic::{Condition, Rule};
use crate::search::{Budget, SolutionIterator};

/// Every prefix up to this length has a snapshot. After that, the length grows by a factor of 1.5.
const MAX_CONSECUTIVE_SNAPSHOTS: usize = 30;
/// Beyond this prefix length, the geometric series of snapshots ends.
const MAX_SNAPSHOT_PREFIX_LENGTH: usize = 1024;
/// The maximum number of members of G in a snapshot.
const MAX_SNAPSHOT_GENERAL_COUNT: usize = 12;
/// The Hasse diagram is built at the first snapshot with at most this many hypotheses.
const MAX_LATTICE_NODES: u8 = 64;
/// The work limit for the size, and separately for G, in each snapshot.
const MAX_SNAPSHOT_WORK: u64 = 5_000_000;

/// The result for a space, with snapshots of its earlier states.
#[derive(Debug, Clone)]
pub struct SpaceHistory {
    pub(crate) result: SpaceResult,
    /// The last snapshot is of all examples, or of the collapse.
    pub(crate) snapshots: Vec<Snapshot>,
    /// The Hasse diagram of the first small snapshot. Each node comes after all that are more general.
    pub(crate) lattice_nodes: Vec<LatticeNode>,
    /// The index of the snapshot that the Hasse diagram shows.
    pub(crate) lattice_snapshot_index: usize,
}

/// The space after a prefix of the examples.
#[derive(Debug, Clone)]
pub(crate) struct Snapshot {
    /// The last example of the prefix, unless it came from a saved space.
    pub example: Option<LabelledRow>,
    /// The number of rows added since the previous snapshot.
    pub added_row_count: usize,
    pub state: State,
    pub specific: Option<Rule>,
    /// The shortest members of G that were found.
    pub general: Vec<Rule>,
    pub general_complete: bool,
    pub size: Option<HypothesisCount>,
}

/// A hypothesis in the Hasse diagram of the generality order.
#[derive(Debug, Clone)]
pub(crate) struct LatticeNode {
    pub rule: Rule,
    /// The node indices of its immediate generalisations.
    pub parents: Vec<usize>,
    pub counterexample: Option<Counterexample>,
}

/// The first example that a hypothesis misclassifies.
#[derive(Debug, Clone)]
pub(crate) struct Counterexample {
    /// The index of the first snapshot that includes the example.
    pub snapshot_index: usize,
    pub row_number: usize,
    pub name: Option<String>,
    /// For a positive example, a condition that excludes it.
    pub failed_condition: Option<Condition>,
}

impl Space {
    /// Replays the `inputs` that gave this space and `result`, for a [`Page`](crate::report::Page).
    /// With no `inputs`, there is only the final snapshot.
    pub fn compute_history(&self, inputs: &[SpaceInput], result: SpaceResult) -> Result<SpaceHistory> {
        let (unreduced, table_rows) = match inputs {
            [] => (self.clone(), BitSet::empty(self.table.rows)),
            _ => (
                combine_inputs(inputs, &self.language(), Self::new_unreduced, Self::concat)?,
                find_table_rows(inputs),
            ),
        };
        let final_length = match result.conflict.last() {
            Some(last) => unreduced.row_numbers.partition_point(|number| number <= last),
            None => unreduced.table.rows,
        };
        let saved_length = table_rows.iter().next().unwrap_or(final_length);
        let prefix_lengths = select_prefix_lengths(saved_length, final_length, result.state);

        let mut history = SpaceHistory {
            result,
            snapshots: Vec::new(),
            lattice_nodes: Vec::new(),
            lattice_snapshot_index: 0,
        };
        for (index, &length) in prefix_lengths.iter().enumerate() {
            let is_final = length == final_length;
            let problem =
                if is_final { self.build_problem() } else { unreduced.build_prefix_problem(length) };
            let mut snapshot = if is_final {
                Snapshot::from_result(&history.result)
            } else {
                Snapshot::from_problem(&problem)
            };
            snapshot.general_complete &= snapshot.general.len() <= MAX_SNAPSHOT_GENERAL_COUNT;
            snapshot.general.truncate(MAX_SNAPSHOT_GENERAL_COUNT);
            snapshot.added_row_count =
                length - index.checked_sub(1).map_or(0, |previous| prefix_lengths[previous]);
            snapshot.example = length
                .checked_sub(1)
                .filter(|&row| table_rows.contains(row))
                .map(|row| unreduced.get_example(row));
            let is_small = snapshot
                .size
                .as_ref()
                .is_some_and(|size| (2u8.into()..=MAX_LATTICE_NODES.into()).contains(&size.0));
            if is_small && history.lattice_nodes.is_empty() && snapshot.specific.is_some() {
                history.lattice_nodes = unreduced.build_hasse_diagram(&problem, &prefix_lengths)?;
                history.lattice_snapshot_index = index;
            }
            let is_collapsed = snapshot.state == State::Collapsed;
            history.snapshots.push(snapshot);
            if is_collapsed {
                break;
            }
        }
        Ok(history)
    }

    /// The consistent hypotheses of a small `problem`, each with its first counterexample among this space's rows.
    fn build_hasse_diagram(
        &self,
        problem: &ConsistencyProblem,
        prefix_lengths: &[usize],
    ) -> Result<Vec<LatticeNode>> {
        let mut hypotheses: Vec<Hypothesis> = Vec::new();
        let budget = Budget::default().with_work_limit(10 * MAX_SNAPSHOT_WORK);
        let listing = problem.list_consistent(&budget).and_then(|mut solutions| {
            while let Some(hypothesis) = solutions.next()? {
                hypotheses.push(hypothesis.to_vec());
            }
            Ok(())
        });
        if listing.is_err() {
            return Ok(Vec::new());
        }
        let is_more_general = |general: usize, specific: usize| {
            general < specific && is_at_least_as_general(&hypotheses[general], &hypotheses[specific])
        };
        let build_node = |index: usize| {
            let rule = problem.lattice.decode_rule(&hypotheses[index], BoundStyle::TightNonRedundant);
            let parents = (0..index).filter(|&parent| {
                is_more_general(parent, index)
                    && !(parent..index)
                        .any(|middle| is_more_general(parent, middle) && is_more_general(middle, index))
            });
            let misclassified_row = (&self.table.evaluate_rule(&rule)? ^ &self.labels).iter().next();
            let counterexample = misclassified_row.map(|row| {
                let LabelledRow { row: row_number, name, cells, .. } = self.get_example(row);
                let excludes_row =
                    |condition: &&Condition| condition.covers(self.schema(), &cells) == Ok(false);
                Counterexample {
                    snapshot_index: prefix_lengths.partition_point(|&length| length <= row),
                    row_number,
                    name,
                    failed_condition: rule.conditions.iter().find(excludes_row).cloned(),
                }
            });
            Ok(LatticeNode { parents: parents.collect(), rule, counterexample })
        };
        (0..hypotheses.len()).map(build_node).collect()
    }
}

/// The ascending prefix lengths that get a snapshot. The first `saved_length` rows come from saved spaces.
fn select_prefix_lengths(saved_length: usize, final_length: usize, final_state: State) -> Vec<usize> {
    let offsets = std::iter::successors(Some(0), |&offset| {
        Some(offset + if offset < MAX_CONSECUTIVE_SNAPSHOTS { 1 } else { offset / 2 })
    });
    // One example causes a collapse, so the state just before it gets a snapshot on longer tables too.
    let before_collapse = (final_state == State::Collapsed && final_length <= 8 * MAX_SNAPSHOT_PREFIX_LENGTH)
        .then(|| final_length - 1);
    let mut lengths: Vec<usize> = offsets
        .take_while(|&offset| offset <= MAX_SNAPSHOT_PREFIX_LENGTH)
        .map(|offset| saved_length + offset)
        .chain(before_collapse)
        .filter(|length| (saved_length.max(1)..final_length).contains(length))
        .chain([final_length])
        .collect();
    lengths.dedup();
    lengths
}

impl Snapshot {
    fn from_problem(problem: &ConsistencyProblem) -> Self {
        let (state, create_budget) =
            (problem.compute_state(), || Budget::default().with_work_limit(MAX_SNAPSHOT_WORK));
        let mut general = problem.find_shortest_general(state, &create_budget());
        Self {
            example: None,
            added_row_count: 0,
            state,
            specific: (state != State::Collapsed).then(|| problem.decode_specific()).flatten(),
            general: problem.sort_and_decode_general(&mut general.members),
            general_complete: general.is_complete,
            size: problem.count_consistent(&create_budget()).ok().map(HypothesisCount),
        }
    }

    fn from_result(result: &SpaceResult) -> Self {
        Self {
            example: None,
            added_row_count: 0,
            state: result.state,
            specific: result.specific.first().cloned(),
            general: result.general.clone(),
            general_complete: result.general_complete,
            size: result.size.clone(),
        }
    }
}
