//! The shortest members of G, by iterative deepening, with bounded work however large G is.

use std::collections::BTreeSet;

use super::decode::BoundStyle;
use super::problem::ConsistencyProblem;
use super::result::State;
use crate::logic::Rule;
use crate::search::{Budget, MinimalSolutions, OrdinalLiteral, SolutionIterator, StopReason};

/// G is stored and sorted only up to this many members, and this many literals over all members.
pub(super) const MAX_BUFFERED_MEMBERS: usize = 2_000;
const MAX_BUFFERED_LITERALS: usize = 200_000;
/// The work limit for listing all of G and, if that fails, for the iterative deepening.
const MAX_LISTING_WORK: u64 = 150_000_000;
const MAX_DEEPENING_WORK: u64 = 150_000_000;

/// A size-limited set of members of G.
#[derive(Default)]
pub(super) struct MemberBuffer {
    pub members: BTreeSet<Vec<OrdinalLiteral>>,
    literal_count: usize,
}

impl MemberBuffer {
    fn is_full(&self) -> bool {
        self.members.len() > MAX_BUFFERED_MEMBERS
            || self.literal_count > MAX_BUFFERED_LITERALS && self.members.len() > 1
    }

    /// Inserts `solutions` until they are exhausted or the buffer is full.
    pub fn fill_from(&mut self, solutions: &mut dyn SolutionIterator) -> Result<(), StopReason> {
        while !self.is_full()
            && let Some(member) = solutions.next()?
        {
            if self.members.insert(member.to_vec()) {
                self.literal_count += member.len();
            }
        }
        Ok(())
    }
}

/// The members of G that a bounded search found.
pub(super) struct GeneralBoundary {
    pub members: Vec<Vec<OrdinalLiteral>>,
    pub is_complete: bool,
    /// Why the search for the shortest members ended early.
    pub stop_reason: Option<StopReason>,
}

impl ConsistencyProblem {
    /// Sorts `members` of G shortest first, and returns them as rules.
    pub fn sort_and_decode_general(&self, members: &mut [Vec<OrdinalLiteral>]) -> Vec<Rule> {
        self.sort_shortest_first(members);
        members.iter().map(|member| self.lattice.decode_rule(member, BoundStyle::Loose)).collect()
    }

    /// All of G if it fits in a [`MemberBuffer`], and otherwise its shortest members.
    pub fn find_shortest_general(&self, state: State, budget: &Budget) -> GeneralBoundary {
        if state == State::Converged {
            let members =
                Vec::from_iter(self.lattice.has_positives.then(|| self.lattice.build_most_specific()));
            return GeneralBoundary { members, is_complete: true, stop_reason: None };
        }
        let (mut depth_first, mut shortest) = (MemberBuffer::default(), MemberBuffer::default());
        let is_complete =
            self.start_general_search(&budget.with_work_limit(MAX_LISTING_WORK)).and_then(|mut search| {
                if depth_first.fill_from(&mut search).is_ok() && !depth_first.is_full() {
                    std::mem::swap(&mut depth_first, &mut shortest);
                    return Ok(true);
                }
                search.set_budget(&budget.with_work_limit(MAX_DEEPENING_WORK));
                fill_by_iterative_deepening(search, &mut shortest)
            });
        let mut members = shortest.members;
        if is_complete.is_err() {
            members.extend(depth_first.members);
        }
        if members.is_empty() && self.lattice.has_positives && state != State::Collapsed {
            members.insert(self.generalise_greedily());
        }
        GeneralBoundary {
            members: members.into_iter().collect(),
            is_complete: is_complete == Ok(true),
            stop_reason: is_complete.err(),
        }
    }

    /// One member of G, without search: from S, lowers each variable in turn as far as the negatives allow.
    fn generalise_greedily(&self) -> Vec<OrdinalLiteral> {
        let lattice = &self.lattice;
        // Each negative is assigned to the first variable that can exclude it. Variables are fixed last to
        // first, so that one must exclude it unless a later variable already does.
        let mut assigned_negatives = vec![Vec::new(); lattice.variables.len()];
        for &row in &self.negatives {
            if let Some(first) = lattice.iter_excluding_literals(row).next() {
                assigned_negatives[first.variable].push((first.min_value, row));
            }
        }
        let mut member: Vec<OrdinalLiteral> = Vec::new();
        for (variable, negatives) in assigned_negatives.into_iter().enumerate().rev() {
            let mut min_value = 0;
            for (excluding_value, row) in negatives {
                if excluding_value > min_value && lattice.covers(&member, row) {
                    min_value = excluding_value;
                }
            }
            member.extend((min_value > 0).then_some(OrdinalLiteral { variable, min_value }));
        }
        member.reverse();
        member
    }

    /// Sorts `members` by condition count, and then by column order.
    pub fn sort_shortest_first(&self, members: &mut [Vec<OrdinalLiteral>]) {
        let lattice = &self.lattice;
        members.sort_by_cached_key(|member| {
            // Some algorithms list the implied parent literals and some do not, so the key omits them.
            let is_implied = |index: usize| {
                member.get(index + 1).is_some_and(|next| {
                    lattice.iter_ancestors(next.variable).any(|ancestor| ancestor == member[index].variable)
                })
            };
            let constraints = (0..member.len())
                .filter(|&index| !is_implied(index))
                .map(|index| (lattice.constraints[member[index].variable].clone(), member[index].min_value));
            (lattice.decode_rule(member, BoundStyle::Loose).size(), Vec::from_iter(constraints))
        });
    }
}

/// Fills `buffer` with the solutions of `search` by increasing length. Returns whether it holds them all.
fn fill_by_iterative_deepening(
    mut search: MinimalSolutions,
    buffer: &mut MemberBuffer,
) -> Result<bool, StopReason> {
    for max_depth in 0.. {
        search.restart_with_max_depth(max_depth);
        buffer.fill_from(&mut search)?;
        if buffer.is_full() {
            return Ok(false);
        }
        if !search.has_reached_max_depth() {
            break;
        }
    }
    Ok(true)
}
