//! Bitsets over rows or conditions, and run-time SIMD dispatch.

mod simd;
#[cfg(test)]
mod tests;
pub(crate) mod words;

use std::ops::{BitAndAssign, BitOrAssign, BitXorAssign, Not, SubAssign};

#[cfg(test)]
pub(crate) use simd::for_each_simd_level;
pub(crate) use simd::{get_simd_level, vectorized};
pub(crate) use words::{count_common_bits, iter_ones};

/// A set of indices below a fixed universe size.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BitSet {
    /// The bits from `universe_size` on are zero, so that counts need no mask.
    words: Vec<u64>,
    universe_size: usize,
}

impl BitSet {
    /// The empty set.
    pub fn empty(universe_size: usize) -> Self {
        Self { words: vec![0; universe_size.div_ceil(64)], universe_size }
    }

    /// The set of all indices below `universe_size`.
    pub fn full(universe_size: usize) -> Self {
        !Self::empty(universe_size)
    }

    /// The set of `indices`, which are below `universe_size`.
    pub fn from_indices(universe_size: usize, indices: impl IntoIterator<Item = usize>) -> Self {
        let mut set = Self::empty(universe_size);
        indices.into_iter().for_each(|index| set.insert(index));
        set
    }

    /// The set of the indices of the `items` that satisfy `predicate`.
    pub fn from_predicate<T: Copy>(items: &[T], predicate: impl Fn(T) -> bool) -> Self {
        let mut set = Self::full(items.len());
        words::retain_matching(&mut set.words, items, predicate);
        set
    }

    /// The exclusive upper bound on the indices.
    pub fn universe_size(&self) -> usize {
        self.universe_size
    }

    /// The storage. Index `i` is bit `i % 64` of word `i / 64`.
    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The mutable storage. The bits from the universe size on must stay zero.
    pub(crate) fn words_mut(&mut self) -> &mut [u64] {
        &mut self.words
    }

    /// Whether `index` is in the set.
    #[inline(always)]
    pub fn contains(&self, index: usize) -> bool {
        words::get_bit(&self.words, index)
    }

    /// Adds `index` to the set.
    #[inline(always)]
    pub fn insert(&mut self, index: usize) {
        debug_assert!(index < self.universe_size);
        words::set_bit(&mut self.words, index);
    }

    /// Removes `index` from the set.
    #[inline(always)]
    pub fn remove(&mut self, index: usize) {
        self.words[index / 64] &= !(1 << (index % 64));
    }

    /// Whether the set has no index.
    pub fn is_empty(&self) -> bool {
        self.words.iter().all(|&word| word == 0)
    }

    /// The number of indices in the set.
    pub fn count(&self) -> usize {
        self.count_intersection(self)
    }

    /// The size of the intersection with `other`.
    pub fn count_intersection(&self, other: &Self) -> usize {
        vectorized!(count_common_bits(&self.words, &other.words))
    }

    /// Whether the intersection with `other` is non-empty.
    pub fn intersects(&self, other: &Self) -> bool {
        words::intersects(&self.words, &other.words)
    }

    /// Whether every index is also in `other`.
    pub fn is_subset(&self, other: &Self) -> bool {
        words::is_subset(&self.words, &other.words)
    }

    /// The indices, ascending.
    pub fn iter(&self) -> impl Iterator<Item = usize> + '_ {
        words::iter_set_bits(&self.words)
    }
}

macro_rules! impl_set_operator {
    ($assign_trait:ident $assign:ident, $trait:ident $method:ident, |$left:ident, $right:ident| $word:expr) => {
        impl $assign_trait<&BitSet> for BitSet {
            fn $assign(&mut self, other: &BitSet) {
                debug_assert_eq!(self.universe_size, other.universe_size);
                for (word, &$right) in self.words.iter_mut().zip(&other.words) {
                    let $left = *word;
                    *word = $word;
                }
            }
        }

        impl std::ops::$trait for &BitSet {
            type Output = BitSet;

            fn $method(self, other: &BitSet) -> BitSet {
                let mut result = self.clone();
                result.$assign(other);
                result
            }
        }
    };
}
impl_set_operator!(BitAndAssign bitand_assign, BitAnd bitand, |left, right| left & right);
impl_set_operator!(BitOrAssign bitor_assign, BitOr bitor, |left, right| left | right);
impl_set_operator!(BitXorAssign bitxor_assign, BitXor bitxor, |left, right| left ^ right);
impl_set_operator!(SubAssign sub_assign, Sub sub, |left, right| left & !right);

impl Not for BitSet {
    type Output = BitSet;

    fn not(mut self) -> BitSet {
        self.words.iter_mut().for_each(|word| *word = !*word);
        let padding_bits = 64 * self.words.len() - self.universe_size;
        if let Some(last_word) = self.words.last_mut() {
            *last_word &= u64::MAX >> padding_bits;
        }
        self
    }
}

impl FromIterator<bool> for BitSet {
    fn from_iter<I: IntoIterator<Item = bool>>(flags: I) -> Self {
        Self::from_predicate(&Vec::from_iter(flags), |flag| flag)
    }
}
