//! Additive label statistics: the count or total weight of each class in a set of examples.

use std::ops::{Add, AddAssign, Sub, SubAssign};

/// One count per class.
///
/// `Counts` is the storage: an array where the class count is fixed, so that inner loops keep it in
/// registers, or a `Vec`. Its items are integers for plain rows and floats for weighted rows. With two
/// classes, class 0 is negative and class 1 is positive.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct LabelStats<Counts = [usize; 2]>(Counts);

/// The total weight of the negative and of the positive examples.
pub(crate) type WeightedLabelStats = LabelStats<[f64; 2]>;

impl<T: Copy + Default + AddAssign, Counts: IntoIterator<Item = T> + AsRef<[T]> + AsMut<[T]>>
    LabelStats<Counts>
{
    /// Adds one example of `class` with this `weight`.
    #[inline(always)]
    pub fn add_example(&mut self, class: usize, weight: T) {
        self.0.as_mut()[class] += weight;
    }

    /// The sum over all classes.
    #[inline(always)]
    pub fn total(&self) -> T {
        let mut total = T::default();
        self.0.as_ref().iter().for_each(|&count| total += count);
        total
    }
}

impl<T: Copy> LabelStats<[T; 2]> {
    #[inline(always)]
    pub fn new(positives: T, negatives: T) -> Self {
        Self([negatives, positives])
    }

    #[inline(always)]
    pub fn positives(self) -> T {
        self.0[1]
    }

    #[inline(always)]
    pub fn negatives(self) -> T {
        self.0[0]
    }

    /// Applies `convert` to the count of each class.
    #[inline(always)]
    pub fn map<U: Copy>(self, convert: impl Fn(T) -> U) -> LabelStats<[U; 2]> {
        LabelStats::new(convert(self.positives()), convert(self.negatives()))
    }
}

impl LabelStats {
    /// The same counts, with a weight of 1 for each example.
    pub fn to_weighted(self) -> WeightedLabelStats {
        self.map(|count| count as f64)
    }
}

macro_rules! impl_classwise_operator {
    ($trait:ident $method:ident, $assign_trait:ident $assign:ident) => {
        impl<T: Copy + $assign_trait, Counts: IntoIterator<Item = T> + AsRef<[T]> + AsMut<[T]>> $assign_trait
            for LabelStats<Counts>
        {
            #[inline(always)]
            fn $assign(&mut self, other: Self) {
                let (counts, other_counts) = (self.0.as_mut(), other.0.as_ref());
                // Indexed, because `zip` is not inlined into `vectorized!` blocks.
                for class in 0..counts.len() {
                    counts[class].$assign(other_counts[class]);
                }
            }
        }

        impl<Counts> $trait for LabelStats<Counts>
        where
            Self: $assign_trait,
        {
            type Output = Self;

            #[inline(always)]
            fn $method(mut self, other: Self) -> Self {
                self.$assign(other);
                self
            }
        }
    };
}
impl_classwise_operator!(Add add, AddAssign add_assign);
impl_classwise_operator!(Sub sub, SubAssign sub_assign);

impl<T, const CLASS_COUNT: usize> std::iter::Sum for LabelStats<[T; CLASS_COUNT]>
where
    Self: Default + AddAssign,
{
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn weighted_multiclass_stats_are_additive() {
        let examples = [(0, 0.5), (2, 2.0), (1, 1.0), (2, 0.25), (0, 4.0)];
        let count_examples = |examples: &[(usize, f64)]| {
            let mut stats = LabelStats(vec![0.0; 3]);
            examples.iter().for_each(|&(class, weight)| stats.add_example(class, weight));
            stats
        };
        let (head, tail) = (count_examples(&examples[..2]), count_examples(&examples[2..]));
        let all = head.clone() + tail.clone();
        assert_eq!(all, LabelStats(vec![4.5, 1.0, 2.25]));
        assert_eq!(all.total(), 7.75);
        assert_eq!(all - head, tail);
    }
}
