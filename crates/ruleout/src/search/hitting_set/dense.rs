//! Counting hitting sets when the sets overlap too much to split into components.
//!
//! The search branches on the smallest set until it reaches a base case: a truth table for few elements,
//! or inclusion-exclusion for few sets. Both are branch-free loops that vectorise.

use std::ops::Range;

use rayon::prelude::*;

use super::Mask;
use crate::bits::{get_simd_level, vectorized};
use crate::search::{Budget, StopReason, WorkMeter};

const MAX_TRUTH_TABLE_ELEMENTS: usize = 15;
const MAX_INCLUSION_EXCLUSION_SETS: usize = 10;
/// The number of top levels of the search whose branches run in parallel.
const PARALLEL_DEPTH: usize = 2;

/// 512 entries of a truth table: one bit for each subset of nine elements.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct TruthBlock([u64; 8]);

/// For each subset of nine elements, the block in which its supersets are set.
static SUPERSETS: [TruthBlock; 512] = {
    let mut blocks = [TruthBlock::ZERO; 512];
    let mut set = 0;
    while set < 512 {
        let mut superset = set;
        while superset < 512 {
            blocks[set].0[superset / 64] |= 1 << (superset % 64);
            superset = (superset + 1) | set;
        }
        set += 1;
    }
    blocks
};

impl TruthBlock {
    const ZERO: Self = Self([0; 8]);

    #[inline(always)]
    fn union(mut self, other: &Self) -> Self {
        for word in 0..8 {
            self.0[word] |= other.0[word];
        }
        self
    }
}

/// Whether a problem is small enough for a truth table or for inclusion-exclusion.
pub(super) fn is_base_case(element_count: usize, set_count: usize) -> bool {
    element_count <= MAX_TRUTH_TABLE_ELEMENTS
        || set_count <= MAX_INCLUSION_EXCLUSION_SETS && element_count < 128
}

/// The number of subsets of the union of `sets` that hit every set. The union has under `64 * W` elements.
pub(super) fn count_hitting_sets<const W: usize>(
    sets: &[Mask<W>],
    budget: &Budget,
) -> Result<u128, StopReason> {
    count_in_parallel(sets, compute_union(sets).len(), 0, budget)
}

/// `free_count` is the number of undecided elements, including those that are in none of `sets`.
fn count_in_parallel<const W: usize>(
    sets: &[Mask<W>],
    free_count: usize,
    depth: usize,
    budget: &Budget,
) -> Result<u128, StopReason> {
    if depth == PARALLEL_DEPTH
        || sets.len() <= 2 * MAX_INCLUSION_EXCLUSION_SETS
        || compute_union(sets).len() <= MAX_TRUTH_TABLE_ELEMENTS + 4
    {
        let mut counter =
            DenseCounter { meter: WorkMeter::new(budget), truth_table: Vec::new(), unions: Vec::new() };
        return counter.count_subtree(&mut sets.to_vec(), 0..sets.len(), free_count);
    }
    let (branches, branch_count) = select_branches(sets);
    let count_branch = |index: usize| {
        let excluded = branches[..index].iter().map(|&element| usize::from(element)).collect();
        let mut unhit = vec![Mask::EMPTY; sets.len()];
        let unhit_count = write_unhit_sets(sets, branches[index].into(), excluded, &mut unhit);
        count_in_parallel(&unhit[..unhit_count], free_count - index - 1, depth + 1, budget)
    };
    (0..branch_count).into_par_iter().with_max_len(1).map(count_branch).sum()
}

#[inline(always)]
fn compute_union<const W: usize>(sets: &[Mask<W>]) -> Mask<W> {
    let mut union = Mask::EMPTY;
    for &set in sets {
        union = union | set;
    }
    union
}

/// The elements of the smallest set, and their number. Those that hit many small sets come first.
#[inline(always)]
fn select_branches<const W: usize>(sets: &[Mask<W>]) -> ([u8; 128], usize) {
    // The set's size in the high 32 bits and its index in the low, for a branch-free minimum.
    let mut smallest_set = u64::MAX;
    for index in 0..sets.len() {
        smallest_set = smallest_set.min((sets[index].len() as u64) << 32 | index as u64);
    }
    let (mut branches, mut scores, mut branch_count) = ([0; 128], [0; 128], 0);
    for element in sets[smallest_set as u32 as usize].iter() {
        let mut score = 0;
        for set in sets {
            score += (set.0[element / 64 % W] >> (element % 64) & 1) * (1 << 16 >> (set.len() / 2).min(16));
        }
        // Insertion sort, by descending score.
        let mut index = branch_count;
        while index > 0 && scores[index - 1] < score {
            (branches[index], scores[index]) = (branches[index - 1], scores[index - 1]);
            index -= 1;
        }
        (branches[index], scores[index]) = (element as u8, score);
        branch_count += 1;
    }
    (branches, branch_count)
}

/// Writes to `output` the `sets` that do not contain `chosen`, minus `excluded`. Returns their number.
#[inline(always)]
fn write_unhit_sets<const W: usize>(
    sets: &[Mask<W>],
    chosen: usize,
    excluded: Mask<W>,
    output: &mut [Mask<W>],
) -> usize {
    let mut unhit_count = 0;
    for &set in sets {
        output[unhit_count] = set - excluded;
        unhit_count += usize::from(!set.contains(chosen));
    }
    unhit_count
}

/// The sequential search, with reusable buffers for its two base cases.
struct DenseCounter<const W: usize> {
    meter: WorkMeter,
    truth_table: Vec<TruthBlock>,
    unions: Vec<Mask<W>>,
}

impl<const W: usize> DenseCounter<W> {
    /// Counts the hitting sets of `stack[frame]` over `free_count` elements. It overwrites `stack[frame.end..]`.
    fn count_subtree(
        &mut self,
        stack: &mut Vec<Mask<W>>,
        frame: Range<usize>,
        free_count: usize,
    ) -> Result<u128, StopReason> {
        vectorized!({
            let sets = &stack[frame.clone()];
            let elements = compute_union(sets);
            if sets.len() <= MAX_INCLUSION_EXCLUSION_SETS && sets.len() + 6 <= elements.len() {
                self.meter.spend(40 + (W << sets.len()) / 5)?;
                return Ok(self.count_by_inclusion_exclusion(sets, free_count));
            }
            if elements.len() <= MAX_TRUTH_TABLE_ELEMENTS {
                self.meter.spend(40 + 2 * sets.len() + (1 << elements.len()) / 256)?;
                let count = self.count_by_truth_table(sets, elements);
                return Ok(u128::from(count) << (free_count - elements.len()));
            }
            let (branches, branch_count) = select_branches(sets);
            self.meter.spend(40 + 2 * W * branch_count * sets.len())?;
            stack.resize(stack.len().max(frame.end + frame.len()), Mask::EMPTY);
            let (mut count, mut excluded) = (0, Mask::EMPTY);
            for index in 0..branch_count {
                let (used, unused) = stack.split_at_mut(frame.end);
                let unhit_count =
                    write_unhit_sets(&used[frame.start..], branches[index].into(), excluded, unused);
                count +=
                    self.count_subtree(stack, frame.end..frame.end + unhit_count, free_count - index - 1)?;
                excluded = excluded | Mask::singleton(branches[index].into());
            }
            Ok(count)
        })
    }

    /// A subset of `elements` is a hitting set unless its complement is a superset of one of `sets`.
    /// This marks those supersets in a truth table, and counts the unmarked entries.
    #[inline(always)]
    fn count_by_truth_table(&mut self, sets: &[Mask<W>], elements: Mask<W>) -> u64 {
        let (simd_level, index_bits) = (get_simd_level(), elements.len().max(9));
        self.truth_table.clear();
        self.truth_table.resize(1 << (index_bits - 9), TruthBlock::ZERO);
        let table = &mut self.truth_table[..];
        for set in sets {
            let set = set.compress(elements, simd_level) as usize;
            table[set >> 9] = table[set >> 9].union(&SUPERSETS[set % 512]);
        }
        let superset_count = match index_bits - 9 {
            0 => count_upward_closure::<1>(table),
            1 => count_upward_closure::<2>(table),
            2 => count_upward_closure::<4>(table),
            3 => count_upward_closure::<8>(table),
            4 => count_upward_closure::<16>(table),
            5 => count_upward_closure::<32>(table),
            _ => count_upward_closure::<64>(table),
        };
        ((1 << index_bits) - superset_count) >> (index_bits - elements.len())
    }

    /// The sum, over all subfamilies `F` of `sets`, of `(-1)^|F| * 2^(free_count - |union of F|)`.
    #[inline(always)]
    fn count_by_inclusion_exclusion(&mut self, sets: &[Mask<W>], free_count: usize) -> u128 {
        let Some((&first_set, other_sets)) = sets.split_first() else { return 1 << free_count };
        // The unions of the subfamilies of even size, and of odd size.
        self.unions.resize(1 << MAX_INCLUSION_EXCLUSION_SETS, Mask::EMPTY);
        let (even, odd) = self.unions.split_at_mut(1 << (MAX_INCLUSION_EXCLUSION_SETS - 1));
        (even[0], odd[0]) = (Mask::EMPTY, first_set);
        let mut length = 1;
        for &set in other_sets {
            let ((even, new_even), (odd, new_odd)) = (even.split_at_mut(length), odd.split_at_mut(length));
            let (new_even, new_odd) = (&mut new_even[..length], &mut new_odd[..length]);
            for index in 0..length {
                (new_even[index], new_odd[index]) = (odd[index] | set, even[index] | set);
            }
            length *= 2;
        }
        let (even, odd) = (&even[..length], &odd[..length]);
        // Partial sums may wrap, but the final sum is in range.
        if free_count < 64 {
            let count_disjoint = |union: Mask<W>| 1u64 << free_count >> (union.len() % 64);
            let mut count = 0u64;
            for index in 0..length {
                count =
                    count.wrapping_add(count_disjoint(even[index])).wrapping_sub(count_disjoint(odd[index]));
            }
            return count.into();
        }
        // The signed number of subfamilies by union size: a polynomial in 2, evaluated by Horner's rule.
        let mut coefficients = [0i32; 128];
        for index in 0..length {
            coefficients[even[index].len() % 128] += 1;
            coefficients[odd[index].len() % 128] -= 1;
        }
        (0..=free_count)
            .fold(0u128, |count, size| (count << 1).wrapping_add_signed(coefficients[size].into()))
    }
}

/// The edges of the 3-cube as `(subset, superset)`, one dimension after another.
const CUBE_EDGES: [(usize, usize); 12] =
    [(0, 1), (2, 3), (4, 5), (6, 7), (0, 2), (1, 3), (4, 6), (5, 7), (0, 4), (1, 5), (2, 6), (3, 7)];

/// ORs each block into the blocks whose index is a superset of its own (the zeta transform), and counts
/// the set bits of the result.
#[inline(always)]
fn count_upward_closure<const BLOCK_COUNT: usize>(table: &mut [TruthBlock]) -> u64 {
    let table = &mut table[..BLOCK_COUNT];
    let mut bit_counts = [0; 8];
    // Each pass handles three index bits, since a group of eight blocks stays in registers.
    for stride in [1, 8] {
        let group_size = (BLOCK_COUNT / stride).min(8);
        if group_size == 0 || group_size == 1 && stride > 1 {
            break;
        }
        for group in 0..BLOCK_COUNT / group_size {
            let start = group / stride * stride * group_size + group % stride;
            let mut blocks = [TruthBlock::ZERO; 8];
            for index in 0..group_size {
                blocks[index] = table[start + index * stride];
            }
            for (subset, superset) in CUBE_EDGES {
                blocks[superset] = blocks[superset].union(&blocks[subset]);
            }
            for index in 0..group_size {
                if stride * group_size < BLOCK_COUNT {
                    table[start + index * stride] = blocks[index];
                } else {
                    for word in 0..8 {
                        bit_counts[word] += u64::from(blocks[index].0[word].count_ones());
                    }
                }
            }
        }
    }
    bit_counts.iter().sum()
}
