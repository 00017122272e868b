//! Bitset operations on word slices, for searches that store many bitsets in one allocation.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x64};

use super::simd::get_simd_level;

/// The indices of the set bits of `word`, ascending.
#[inline(always)]
pub(crate) fn iter_ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        index
    })
}

#[inline(always)]
pub(crate) fn get_bit(words: &[u64], index: usize) -> bool {
    words[index / 64] >> (index % 64) & 1 == 1
}

#[inline(always)]
pub(crate) fn set_bit(words: &mut [u64], index: usize) {
    words[index / 64] |= 1 << (index % 64);
}

#[inline(always)]
pub(crate) fn has_any_bit(words: &[u64]) -> bool {
    words.iter().fold(0, |combined, word| combined | word) != 0
}

/// `words &= other`
#[inline(always)]
pub(crate) fn intersect_with(words: &mut [u64], other: &[u64]) {
    words.iter_mut().zip(other).for_each(|(word, other)| *word &= other);
}

/// `words &= !other`
#[inline(always)]
pub(crate) fn difference_with(words: &mut [u64], other: &[u64]) {
    words.iter_mut().zip(other).for_each(|(word, other)| *word &= !other);
}

/// `words |= other`
#[inline(always)]
pub(crate) fn union_with(words: &mut [u64], other: &[u64]) {
    words.iter_mut().zip(other).for_each(|(word, other)| *word |= other);
}

#[inline(always)]
pub(crate) fn intersects(words: &[u64], other: &[u64]) -> bool {
    words.iter().zip(other).any(|(word, other)| word & other != 0)
}

#[inline(always)]
pub(crate) fn is_subset(words: &[u64], superset: &[u64]) -> bool {
    words.iter().zip(superset).all(|(word, superset)| word & !superset == 0)
}

/// The number of bits set in both `left` and `right`. Call it inside `vectorized!`.
#[inline(always)]
pub(crate) fn count_common_bits(left: &[u64], right: &[u64]) -> usize {
    let (right, mut count) = (&right[..left.len()], 0);
    // `zip` is not inlined across a change of target features, so the loop uses indices.
    for index in 0..left.len() {
        count += (left[index] & right[index]).count_ones() as usize;
    }
    count
}

/// The indices of the set bits of `words`, ascending.
#[inline(always)]
pub(crate) fn iter_set_bits(words: &[u64]) -> impl Iterator<Item = usize> + '_ {
    words.iter().enumerate().flat_map(|(index, &word)| iter_ones(word).map(move |bit| 64 * index + bit))
}

/// `word_count` words in which exactly the first `bit_count` bits are set.
pub(crate) fn build_prefix_mask(bit_count: usize, word_count: usize) -> Vec<u64> {
    let mut words = vec![u64::MAX; bit_count / 64];
    words.push((1 << (bit_count % 64)) - 1);
    words.resize(word_count, 0);
    words
}

/// The first index in `range` for which `predicate` is false, by binary search. It must be true on a prefix.
#[inline(always)]
pub(crate) fn find_partition_point(mut range: Range<usize>, predicate: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start + range.len() / 2;
        if predicate(middle) { range.start = middle + 1 } else { range.end = middle }
    }
    range.start
}

/// Clears bit `i` of `words` unless `items[i]` satisfies `predicate`. Words that are zero are skipped.
pub(crate) fn retain_matching<T: Copy>(words: &mut [u64], items: &[T], predicate: impl Fn(T) -> bool) {
    let (chunks, remainder) = items.as_chunks::<64>();
    let (words, tail) = words.split_at_mut(chunks.len().min(words.len()));
    dispatch!(get_simd_level(), simd => {
        for index in 0..words.len() {
            if words[index] != 0 {
                words[index] &= build_match_mask(simd, &chunks[index], &predicate);
            }
        }
        if let Some(word) = tail.first_mut() {
            *word &= build_match_mask(simd, remainder, &predicate);
        }
    });
}

/// Bit `i` is set if `items[i]` satisfies `predicate`. There are at most 64 `items`.
#[inline(always)]
fn build_match_mask<S: Simd, T: Copy>(simd: S, items: &[T], predicate: &impl Fn(T) -> bool) -> u64 {
    // One byte for each item first, since shifting bits into a word would widen every item to 64 bits.
    let mut flags = [0; 64];
    for index in 0..items.len() {
        flags[index] = if predicate(items[index]) { u8::MAX } else { 0 };
    }
    u8x64::from_slice(simd, &flags).simd_eq(u8x64::splat(simd, u8::MAX)).to_bitmask()
}
