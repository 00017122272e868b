//! The SIMD base case of MMCS, for at most 32 candidates. A count spends nearly all its time here.
//!
//! Each candidate has a vector lane that holds the bitmask of the sets that it does not hit. One pass over
//! the chosen elements then tests minimality for all candidates at once.

use fearless_simd::prelude::*;
use fearless_simd::{dispatch, u32x16};

use crate::bits::{get_simd_level, iter_ones};
use crate::search::{StopReason, WorkMeter};

/// The maximum number of candidates, of unhit sets, and of critical sets for one chosen element.
pub(super) const LANE_COUNT: usize = 32;
/// The maximum number of previously chosen elements that can still become redundant.
const MAX_PRECHOSEN_COUNT: usize = 32;

/// The complemented, transposed incidence matrix of up to 32 sets: bit `s` of lane `c` is 1 if set `s`
/// does not contain candidate `c`.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct MissMatrix([u32; LANE_COUNT]);

impl MissMatrix {
    #[inline(always)]
    fn from_sets(sets: &[u32]) -> Self {
        let mut matrix = Self::default();
        for &set in sets.iter().rev() {
            for lane in 0..LANE_COUNT {
                matrix.0[lane] = matrix.0[lane] << 1 | !set >> lane & 1;
            }
        }
        matrix
    }

    /// For each candidate, the sets in `set_mask` that it misses.
    #[inline(always)]
    fn select_sets<S: Simd>(&self, simd: S, set_mask: u32) -> [u32x16<S>; 2] {
        [
            u32x16::from_slice(simd, &self.0[..16]) & set_mask,
            u32x16::from_slice(simd, &self.0[16..]) & set_mask,
        ]
    }
}

#[inline(always)]
fn find_zero_lanes<S: Simd>(lanes: [u32x16<S>; 2]) -> u32 {
    (lanes[0].simd_eq(0).to_bitmask() | lanes[1].simd_eq(0).to_bitmask() << 16) as u32
}

/// A subtree of the MMCS search in which every set of candidates and every family of sets fits in a `u32`.
#[derive(Default)]
pub(super) struct SimdSubproblem {
    /// For each previously chosen element, the matrix of its critical sets.
    prechosen_misses: Vec<MissMatrix>,
    /// The matrix of `unhit_sets`, which include the critical sets of every element chosen in the subtree.
    unhit_misses: MissMatrix,
    unhit_sets: [u32; LANE_COUNT],
    unhit_count: usize,
    /// For each depth in turn, the bitmask of the critical sets of each chosen element. None may become 0.
    critical_stack: Vec<u32>,
}

/// A mask of the lowest `bit_count` bits, from 1 to 32.
fn build_low_mask(bit_count: usize) -> u32 {
    u32::MAX >> (LANE_COUNT - bit_count)
}

impl SimdSubproblem {
    pub fn clear(&mut self) {
        self.prechosen_misses.clear();
        self.critical_stack.resize((LANE_COUNT + 1) * (MAX_PRECHOSEN_COUNT + LANE_COUNT), 0);
    }

    /// Adds the critical `sets` of one previously chosen element. Returns false past [`MAX_PRECHOSEN_COUNT`].
    #[inline(always)]
    pub fn try_add_critical_sets(&mut self, sets: &[u32]) -> bool {
        self.critical_stack[self.prechosen_misses.len()] = build_low_mask(sets.len());
        self.prechosen_misses.push(MissMatrix::from_sets(sets));
        self.prechosen_misses.len() <= MAX_PRECHOSEN_COUNT
    }

    #[inline(always)]
    pub fn load_unhit_sets(&mut self, sets: &[u32]) {
        self.unhit_misses = MissMatrix::from_sets(sets);
        self.unhit_sets[..sets.len()].copy_from_slice(sets);
        self.unhit_count = sets.len();
    }

    /// Counts the solutions. No single candidate may complete a solution or make a chosen element redundant.
    pub fn count_solutions(
        &mut self,
        candidate_count: usize,
        meter: &mut WorkMeter,
    ) -> Result<u64, StopReason> {
        let mut stack = std::mem::take(&mut self.critical_stack);
        let (unhit, candidates) = (build_low_mask(self.unhit_count), build_low_mask(candidate_count));
        let root = [unhit, candidates, self.select_branches(unhit, candidates)];
        let chosen_count = self.prechosen_misses.len();
        let mut meter = LatchingMeter { inner: meter, stop_reason: None };
        let count = dispatch!(get_simd_level(), simd => self.count_subtree(simd, &mut stack, chosen_count, root, &mut meter));
        self.critical_stack = stack;
        meter.stop_reason.map_or(Ok(count), Err)
    }

    /// The `candidates` in the `unhit` set that contains the fewest.
    #[inline(always)]
    fn select_branches(&self, unhit: u32, candidates: u32) -> u32 {
        // The branch count in the high 32 bits and the branches in the low.
        let mut smallest = u64::MAX;
        for set in iter_ones(unhit.into()) {
            let branches = self.unhit_sets[set % LANE_COUNT] & candidates;
            smallest = smallest.min(u64::from(branches.count_ones()) << 32 | u64::from(branches));
        }
        smallest as u32
    }

    /// `stack` starts with the critical-set masks of the `chosen_count` chosen elements.
    fn count_subtree<S: Simd>(
        &self,
        simd: S,
        stack: &mut [u32],
        chosen_count: usize,
        [unhit, candidates, branches]: [u32; 3],
        meter: &mut LatchingMeter<'_>,
    ) -> u64 {
        simd.vectorize(
            #[inline(always)]
            || {
                if let Err(reason) = meter.inner.spend(16 * branches.count_ones() as usize) {
                    meter.stop_reason = Some(reason);
                }
                if meter.stop_reason.is_some() {
                    return 0;
                }
                let (critical, stack) = stack.split_at_mut(chosen_count);
                let (mut count, mut candidates) = (0, candidates & !branches);
                for element in iter_ones(branches.into()) {
                    let (element, next_critical) = (element % LANE_COUNT, &mut stack[..=chosen_count]);
                    let missed = self.unhit_misses.0[element];
                    next_critical[chosen_count] = unhit & !missed;
                    // A lane ends as 0 if its candidate hits all critical sets of some chosen element.
                    let mut minimum = self.unhit_misses.select_sets(simd, next_critical[chosen_count]);
                    for chosen in 0..chosen_count {
                        let misses = self.prechosen_misses.get(chosen).unwrap_or(&self.unhit_misses);
                        next_critical[chosen] = critical[chosen] & misses.0[element];
                        let still_critical = misses.select_sets(simd, next_critical[chosen]);
                        minimum = [minimum[0].min(still_critical[0]), minimum[1].min(still_critical[1])];
                    }
                    let (next_unhit, allowed) = (unhit & missed, candidates & !find_zero_lanes(minimum));
                    let completing =
                        allowed & find_zero_lanes(self.unhit_misses.select_sets(simd, next_unhit));
                    count += u64::from(completing.count_ones());
                    let next_candidates = allowed & !completing;
                    let next_branches = self.select_branches(next_unhit, next_candidates);
                    if next_branches != 0 {
                        let child = [next_unhit, next_candidates, next_branches];
                        count += self.count_subtree(simd, stack, chosen_count + 1, child, meter);
                    }
                    candidates |= 1 << element;
                }
                count
            },
        )
    }
}

/// A meter that stores its stop reason, so that the recursion can return a `u64` instead of a `Result`.
struct LatchingMeter<'a> {
    inner: &'a mut WorkMeter,
    stop_reason: Option<StopReason>,
}
