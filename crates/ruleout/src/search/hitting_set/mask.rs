//! A fixed-size bitset that the compiler can keep in registers.

use std::ops::{BitAnd, BitOr, Sub};

/// A set of integers below `64 * W`.
#[derive(Debug, Clone, Copy, Eq)]
pub(super) struct Mask<const W: usize>(pub [u64; W]);

impl<const W: usize> Mask<W> {
    pub const EMPTY: Self = Self([0; W]);
    pub const FULL: Self = Self([u64::MAX; W]);

    #[inline(always)]
    pub fn singleton(element: usize) -> Self {
        let mut mask = Self::EMPTY;
        for word in 0..W {
            mask.0[word] = u64::from(W == 1 || word == element / 64) << (element % 64);
        }
        mask
    }

    #[inline(always)]
    pub fn contains(&self, element: usize) -> bool {
        self.0[element / 64 % W] >> (element % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        let mut combined = 0;
        for word in 0..W {
            combined |= self.0[word];
        }
        combined == 0
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        let mut count = 0;
        for word in 0..W {
            count += self.0[word].count_ones() as usize;
        }
        count
    }

    /// Removes and returns the smallest element.
    #[inline(always)]
    pub fn pop_min(&mut self) -> Option<usize> {
        for word in 0..W {
            let bits = self.0[word];
            if bits != 0 {
                self.0[word] = bits & (bits - 1);
                return Some(64 * word + bits.trailing_zeros() as usize);
            }
        }
        None
    }

    #[inline(always)]
    pub fn iter(mut self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(
            #[inline(always)]
            move || self.pop_min(),
        )
    }

    /// Parallel bit extract: the bits at the positions in `selector`, of which there are at most 64, made contiguous.
    #[inline(always)]
    pub fn compress(self, selector: Self, level: fearless_simd::Level) -> u64 {
        let (mut compressed, mut shift) = (0, 0);
        for word in 0..W {
            compressed |= extract_bits(self.0[word], selector.0[word], level) << (shift % 64);
            shift += selector.0[word].count_ones();
        }
        compressed
    }
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn extract_bits_with_pext(avx2: Avx2, word: u64, selector: u64) -> u64 {
        std::arch::x86_64::_pext_u64(word, selector)
    }
);

#[inline(always)]
fn extract_bits(word: u64, selector: u64, _level: fearless_simd::Level) -> u64 {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx2) = _level.as_avx2() {
        return extract_bits_with_pext(avx2, word, selector);
    }
    crate::bits::iter_ones(word & selector)
        .fold(0, |compressed, bit| compressed | 1 << (selector & !(u64::MAX << bit)).count_ones())
}

impl<const W: usize> PartialEq for Mask<W> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        ((*self - *other) | (*other - *self)).is_empty()
    }
}

impl<const W: usize> std::hash::Hash for Mask<W> {
    #[inline(always)]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.iter().for_each(|&word| state.write_u64(word));
    }
}

impl<const W: usize> FromIterator<usize> for Mask<W> {
    fn from_iter<I: IntoIterator<Item = usize>>(elements: I) -> Self {
        let mut mask = Self::EMPTY;
        elements.into_iter().for_each(|element| crate::bits::words::set_bit(&mut mask.0, element));
        mask
    }
}

macro_rules! impl_set_operator {
    ($trait:ident $method:ident, |$left:ident, $right:ident| $word:expr) => {
        impl<const W: usize> $trait for Mask<W> {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                for word in 0..W {
                    let ($left, $right) = (self.0[word], other.0[word]);
                    self.0[word] = $word;
                }
                self
            }
        }
    };
}
impl_set_operator!(BitAnd bitand, |left, right| left & right);
impl_set_operator!(BitOr bitor, |left, right| left | right);
impl_set_operator!(Sub sub, |left, right| left & !right);
