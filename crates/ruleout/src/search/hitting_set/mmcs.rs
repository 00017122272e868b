//! Counting and listing minimal hitting sets by MMCS, with the minimality test replaced by candidate pruning.
//!
//! The *critical sets* of a chosen element are those that it alone hits. A candidate that lies in all of
//! them would make that element redundant, so it is pruned. A candidate that lies in all unhit sets
//! *completes* a solution, and needs no recursion.

use std::sync::Arc;

use rayon::prelude::*;

use super::Mask;
use super::mmcs_simd::{LANE_COUNT, SimdSubproblem};
use crate::bits::words::{build_prefix_mask, iter_set_bits, set_bit};
use crate::bits::{get_simd_level, iter_ones, vectorized};
use crate::search::{Budget, OrdinalLiteral, SolutionIterator, StopReason, WorkMeter};

/// The number of top levels of a count whose branches run in parallel.
const PARALLEL_DEPTH: usize = 2;
/// With fewer candidates or unhit sets than these, building a [`SimdSubproblem`] costs more than it saves.
const MIN_SIMD_CANDIDATES: usize = 10;
const MIN_SIMD_SETS: usize = 4;

/// A node of the search tree, which branches on the elements of one unhit set.
#[derive(Clone, Copy)]
struct ChoicePoint<const W: usize> {
    /// The untried elements of that set.
    branches: Mask<W>,
    /// The elements that may be chosen below the next branch.
    candidates: Mask<W>,
    unhit_count: usize,
}

impl<const W: usize> ChoicePoint<W> {
    /// The next element to choose, and its candidates. An element is a candidate only under its later
    /// siblings, so each solution is found once.
    #[inline(always)]
    fn pop_branch(&mut self) -> Option<(usize, Mask<W>)> {
        let (element, candidates) = (self.branches.pop_min()?, self.candidates);
        set_bit(&mut self.candidates.0, element);
        Some((element, candidates))
    }
}

/// A depth-first search for the minimal hitting sets of one or more sets.
pub(super) struct MmcsSearch<const W: usize> {
    sets: Arc<[Mask<W>]>,
    /// For each element, the bitset of the sets that contain it.
    sets_by_element: Arc<[u64]>,
    /// The number of words in a bitset over sets.
    word_count: usize,
    /// For each depth, two bitsets: the unhit sets, then the sets hit exactly once.
    hit_states: Vec<u64>,
    chosen: Vec<usize>,
    /// Each with its depth, which is the length of `chosen` at that point.
    choice_points: Vec<(usize, ChoicePoint<W>)>,
    meter: WorkMeter,
}

impl<const W: usize> MmcsSearch<W> {
    pub fn new(sets: Vec<Mask<W>>, budget: &Budget) -> Self {
        let word_count = sets.len().div_ceil(64);
        let mut sets_by_element = vec![0; 64 * W * word_count];
        for (index, elements) in sets.iter().enumerate() {
            iter_set_bits(&elements.0)
                .for_each(|element| set_bit(&mut sets_by_element[element * word_count..], index));
        }
        Self {
            hit_states: build_prefix_mask(sets.len(), 2 * word_count),
            sets: sets.into(),
            sets_by_element: sets_by_element.into(),
            word_count,
            chosen: Vec::new(),
            choice_points: Vec::new(),
            meter: WorkMeter::new(budget),
        }
    }

    pub fn count_solutions(mut self) -> Result<u64, StopReason> {
        let parallel_depth = if self.sets.len() > 4 { PARALLEL_DEPTH } else { 0 };
        self.count_in_parallel(Mask::FULL, parallel_depth)
    }

    pub fn into_solutions(mut self) -> Result<MinimalHittingSets<W>, StopReason> {
        let (completing, choice_point) = self.expand_node(Mask::FULL)?;
        self.choice_points.push((0, choice_point));
        Ok(MinimalHittingSets { search: self, completing, solution: Vec::new(), completing_index: None })
    }

    /// Counts the solutions that extend `chosen` by `candidates`, none of which makes a chosen element redundant.
    fn count_in_parallel(&mut self, candidates: Mask<W>, parallel_depth: usize) -> Result<u64, StopReason> {
        let (completing, mut choice_point) = self.expand_node(candidates)?;
        if parallel_depth == 0 {
            return Ok(completing.len() as u64 + self.count_sequentially(choice_point)?);
        }
        let count_branch = |(element, candidates)| {
            let mut search = Self {
                sets: self.sets.clone(),
                sets_by_element: self.sets_by_element.clone(),
                word_count: self.word_count,
                hit_states: self.hit_states.clone(),
                chosen: self.chosen.clone(),
                choice_points: Vec::new(),
                meter: WorkMeter::new(self.meter.budget()),
            };
            let candidates = vectorized!(search.choose_element(element, candidates));
            search.count_in_parallel(candidates, parallel_depth - 1)
        };
        let branches = Vec::from_iter(std::iter::from_fn(|| choice_point.pop_branch()));
        let count: Result<u64, StopReason> = branches.into_par_iter().with_max_len(1).map(count_branch).sum();
        Ok(completing.len() as u64 + count?)
    }

    fn count_sequentially(&mut self, mut choice_point: ChoicePoint<W>) -> Result<u64, StopReason> {
        let (mut count, mut subproblem) = (0, None::<Box<SimdSubproblem>>);
        vectorized!(loop {
            if !choice_point.branches.is_empty() {
                let candidates = choice_point.branches | choice_point.candidates;
                if (MIN_SIMD_SETS..=LANE_COUNT).contains(&choice_point.unhit_count)
                    && (MIN_SIMD_CANDIDATES..=LANE_COUNT).contains(&candidates.len())
                    && let subproblem = subproblem.get_or_insert_default()
                    && self.try_load_subproblem(candidates, subproblem)
                {
                    count += subproblem.count_solutions(candidates.len(), &mut self.meter)?;
                } else {
                    self.choice_points.push((self.chosen.len(), choice_point));
                }
            }
            let Some(candidates) = self.enter_next_branch() else { return Ok(count) };
            let completing;
            (completing, choice_point) = self.expand_node(candidates)?;
            count += completing.len() as u64;
        })
    }

    /// Backtracks to the latest choice point with an untried branch, enters it and returns its candidates.
    #[inline(always)]
    fn enter_next_branch(&mut self) -> Option<Mask<W>> {
        loop {
            let (depth, choice_point) = self.choice_points.last_mut()?;
            if let Some((element, candidates)) = choice_point.pop_branch() {
                self.chosen.truncate(*depth);
                return Some(self.choose_element(element, candidates));
            }
            self.choice_points.pop();
        }
    }

    /// Returns the `candidates` that hit every unhit set, and a choice point for the others, which branches
    /// on the unhit set with the fewest candidates.
    #[inline(always)]
    fn expand_node(&mut self, candidates: Mask<W>) -> Result<(Mask<W>, ChoicePoint<W>), StopReason> {
        let unhit = &self.hit_states[2 * self.word_count * self.chosen.len()..][..self.word_count];
        let (mut completing, mut hitting, mut unhit_count) = (candidates, Mask::EMPTY, 0);
        // The candidate count in the high 32 bits and the set index in the low, for a branch-free minimum.
        let mut smallest_set = u64::MAX;
        for word in 0..unhit.len() {
            for bit in iter_ones(unhit[word]) {
                let set = self.sets[64 * word + bit] & candidates;
                (completing, hitting) = (completing & set, hitting | set);
                smallest_set = smallest_set.min((set.len() as u64) << 32 | (64 * word + bit) as u64);
                unhit_count += 1;
            }
        }
        self.meter.spend(40 + self.word_count + (2 + W) * (unhit_count + self.chosen.len()))?;
        let remaining = hitting - completing;
        let branches = self.sets[smallest_set as u32 as usize] & remaining;
        Ok((completing, ChoicePoint { branches, candidates: remaining - branches, unhit_count }))
    }

    /// Adds `element` to `chosen`, and returns the `candidates` that would make no chosen element redundant.
    #[inline(always)]
    fn choose_element(&mut self, element: usize, mut candidates: Mask<W>) -> Mask<W> {
        let (word_count, depth) = (self.word_count, self.chosen.len());
        self.hit_states.resize(self.hit_states.len().max(2 * word_count * (depth + 2)), 0);
        let (old_state, new_state) = self.hit_states[2 * word_count * depth..].split_at_mut(2 * word_count);
        let (unhit, hit_once) = new_state[..2 * word_count].split_at_mut(word_count);
        let hit = &self.sets_by_element[element * word_count..][..word_count];
        for word in 0..word_count {
            hit_once[word] = old_state[word_count + word] & !hit[word] | old_state[word] & hit[word];
            unhit[word] = old_state[word] & !hit[word];
        }
        self.chosen.push(element);
        for &chosen in &self.chosen {
            let hit_by_chosen = &self.sets_by_element[chosen * word_count..][..word_count];
            let mut in_all_critical_sets = candidates;
            for word in 0..word_count {
                for bit in iter_ones(hit_once[word] & hit_by_chosen[word]) {
                    in_all_critical_sets = in_all_critical_sets & self.sets[64 * word + bit];
                }
                if in_all_critical_sets.is_empty() {
                    break;
                }
            }
            candidates = candidates - in_all_critical_sets;
        }
        candidates
    }

    /// Loads the unhit and critical sets, restricted to `candidates`. Returns false if they do not fit.
    #[inline(always)]
    fn try_load_subproblem(&self, candidates: Mask<W>, subproblem: &mut SimdSubproblem) -> bool {
        let (word_count, simd_level) = (self.word_count, get_simd_level());
        let (unhit, hit_once) =
            self.hit_states[2 * word_count * self.chosen.len()..][..2 * word_count].split_at(word_count);
        let mut compressed_sets = [0; LANE_COUNT];
        subproblem.clear();
        'elements: for &chosen in &self.chosen {
            let mut set_count = 0;
            for word in 0..word_count {
                for bit in iter_ones(hit_once[word] & self.sets_by_element[chosen * word_count + word]) {
                    let set = self.sets[64 * word + bit].compress(candidates, simd_level) as u32;
                    // No candidate hits this critical set, so `chosen` can never become redundant.
                    if set == 0 {
                        continue 'elements;
                    }
                    compressed_sets[set_count % LANE_COUNT] = set;
                    set_count += 1;
                }
            }
            if set_count > LANE_COUNT || !subproblem.try_add_critical_sets(&compressed_sets[..set_count]) {
                return false;
            }
        }
        let mut set_count = 0;
        for word in 0..word_count {
            for bit in iter_ones(unhit[word]) {
                compressed_sets[set_count] =
                    self.sets[64 * word + bit].compress(candidates, simd_level) as u32;
                set_count += 1;
            }
        }
        subproblem.load_unhit_sets(&compressed_sets[..set_count]);
        true
    }
}

/// An iterator over the minimal hitting sets.
pub(super) struct MinimalHittingSets<const W: usize> {
    search: MmcsSearch<W>,
    /// The elements that each complete `search.chosen` to a solution that has not been returned yet.
    completing: Mask<W>,
    solution: Vec<OrdinalLiteral>,
    /// The index in `solution` of the completing element of the previous solution.
    completing_index: Option<usize>,
}

impl<const W: usize> SolutionIterator for MinimalHittingSets<W> {
    fn next(&mut self) -> Result<Option<&[OrdinalLiteral]>, StopReason> {
        if let Some(index) = self.completing_index.take() {
            self.solution.remove(index);
        }
        loop {
            if let Some(element) = self.completing.pop_min() {
                let index = self.solution.partition_point(|chosen| chosen.variable < element);
                self.solution.insert(index, OrdinalLiteral::from_boolean(element));
                self.completing_index = Some(index);
                return Ok(Some(&self.solution));
            }
            let search = &mut self.search;
            let expansion = vectorized!(match search.enter_next_branch() {
                Some(candidates) => search.expand_node(candidates).map(Some),
                None => Ok(None),
            });
            let Some((completing, choice_point)) = expansion? else { return Ok(None) };
            search.choice_points.push((search.chosen.len(), choice_point));
            self.completing = completing;
            if !completing.is_empty() {
                self.solution.clear();
                self.solution.extend(search.chosen.iter().copied().map(OrdinalLiteral::from_boolean));
                self.solution.sort_unstable();
            }
        }
    }
}
