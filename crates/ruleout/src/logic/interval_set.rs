//! Sets of points of a total order, stored as sorted half-open intervals.

use std::ops::Range;

use num_traits::PrimInt;

/// A union of half-open intervals in canonical form: ascending, non-empty and non-adjacent.
///
/// Every operation preserves that form, so `==` and `Hash` agree with set equality.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct IntervalSet<T = u64>(Vec<Range<T>>);

impl<T> Default for IntervalSet<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Ord + Clone> IntervalSet<T> {
    /// The points of `range`, which may be empty.
    pub fn from_range(range: Range<T>) -> Self {
        Self(if range.is_empty() { Vec::new() } else { vec![range] })
    }

    /// The union of `ranges`, which may be unsorted, overlapping or empty.
    pub fn from_ranges(ranges: impl IntoIterator<Item = Range<T>>) -> Self {
        let mut ranges: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        ranges.sort_unstable_by(|left, right| left.start.cmp(&right.start));
        ranges.dedup_by(|next, previous| {
            let is_connected = next.start <= previous.end;
            if is_connected && previous.end < next.end {
                previous.end = next.end.clone();
            }
            is_connected
        });
        Self(ranges)
    }

    /// The union of all `sets`.
    pub fn union_all(sets: impl IntoIterator<Item = Self>) -> Self {
        Self::from_ranges(sets.into_iter().flat_map(|set| set.0))
    }

    /// The maximal intervals, ascending.
    #[inline]
    pub fn ranges(&self) -> &[Range<T>] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The intervals that overlap `range`, ascending.
    fn find_overlapping(&self, range: &Range<T>) -> impl Iterator<Item = &Range<T>> {
        let first_index = self.0.partition_point(|interval| interval.end <= range.start);
        self.0[first_index..].iter().take_while(|interval| interval.start < range.end)
    }

    #[inline]
    pub fn contains(&self, point: T) -> bool {
        match &self.0[..] {
            [interval] => interval.contains(&point),
            intervals => intervals
                .get(intervals.partition_point(|interval| interval.end <= point))
                .is_some_and(|interval| interval.start <= point),
        }
    }

    /// Whether the intersection is non-empty.
    pub fn intersects(&self, other: &Self) -> bool {
        self.0.iter().any(|range| other.find_overlapping(range).next().is_some())
    }

    pub fn is_subset(&self, other: &Self) -> bool {
        self.0.iter().all(|inner| {
            let outer = other.find_overlapping(inner).next();
            outer.is_some_and(|outer| outer.start <= inner.start && inner.end <= outer.end)
        })
    }

    pub fn intersection(&self, other: &Self) -> Self {
        let intersect = |left: &Range<T>, right: &Range<T>| {
            (&left.start).max(&right.start).clone()..(&left.end).min(&right.end).clone()
        };
        let overlaps =
            self.0.iter().flat_map(|left| other.find_overlapping(left).map(|right| intersect(left, right)));
        Self(overlaps.collect())
    }

    pub fn union(&self, other: &Self) -> Self {
        Self::from_ranges(self.0.iter().chain(&other.0).cloned())
    }

    /// The points of `self` that are not in `other`.
    pub fn difference(&self, other: &Self) -> Self {
        let mut remainder = Vec::new();
        for range in &self.0 {
            let mut start = &range.start;
            for removed in other.find_overlapping(range) {
                if *start < removed.start {
                    remainder.push(start.clone()..removed.start.clone());
                }
                start = &removed.end;
            }
            if *start < range.end {
                remainder.push(start.clone()..range.end.clone());
            }
        }
        Self(remainder)
    }
}

impl<T: PrimInt> IntervalSet<T> {
    pub fn singleton(point: T) -> Self {
        Self::from_range(point..point + T::one())
    }

    /// The number of points.
    pub fn count(&self) -> T {
        self.0.iter().fold(T::zero(), |count, range| count + (range.end - range.start))
    }

    /// The minimum point.
    pub fn first(&self) -> Option<T> {
        self.0.first().map(|range| range.start)
    }

    /// The maximum point.
    pub fn last(&self) -> Option<T> {
        self.0.last().map(|range| range.end - T::one())
    }

    /// The points, ascending.
    pub fn iter(&self) -> impl Iterator<Item = T> + '_
    where
        Range<T>: Iterator<Item = T>,
    {
        self.0.iter().cloned().flatten()
    }
}

impl IntervalSet {
    /// `point` if the set contains it, else the midpoint of the nearest interval, so that repeated calls
    /// on a shrinking set bisect it. `None` if the set is empty.
    pub fn select_near(&self, point: u64) -> Option<u64> {
        let distance = |range: &&Range<u64>| point.abs_diff(point.clamp(range.start, range.end - 1));
        let nearest = self.0.iter().min_by_key(distance)?;
        Some(if nearest.contains(&point) { point } else { nearest.start.midpoint(nearest.end - 1) })
    }
}

impl<T: PrimInt> FromIterator<T> for IntervalSet<T> {
    fn from_iter<I: IntoIterator<Item = T>>(points: I) -> Self {
        Self::from_ranges(points.into_iter().map(|point| point..point + T::one()))
    }
}

#[cfg(test)]
mod tests {
    use super::IntervalSet;

    /// A set built from unsorted, overlapping and empty ranges, and the same set as a bit mask.
    fn generate_set(rng: &mut fastrand::Rng) -> (IntervalSet, u32) {
        let ranges: Vec<_> = (0..rng.usize(..6)).map(|_| rng.u64(..20)..rng.u64(..=20)).collect();
        let mask = ranges.iter().cloned().flatten().fold(0, |mask, point| mask | 1 << point);
        (IntervalSet::from_ranges(ranges), mask)
    }

    /// The canonical set for `mask`, built without the code under test.
    fn convert_mask(mask: u32) -> IntervalSet {
        let points: Vec<u64> = (0..32).filter(|point| mask >> point & 1 == 1).collect();
        let runs = points.chunk_by(|point, next| point + 1 == *next);
        IntervalSet(runs.map(|run| run[0]..run[run.len() - 1] + 1).collect())
    }

    #[test]
    fn set_operations_match_bit_masks_and_stay_canonical() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let ((left, left_mask), (right, right_mask)) = (generate_set(&mut rng), generate_set(&mut rng));
            assert_eq!(left, convert_mask(left_mask));
            assert_eq!(left.intersection(&right), convert_mask(left_mask & right_mask));
            assert_eq!(left.union(&right), convert_mask(left_mask | right_mask));
            assert_eq!(left.difference(&right), convert_mask(left_mask & !right_mask));
            assert_eq!(left.intersects(&right), left_mask & right_mask != 0);
            assert_eq!(left.is_subset(&right), left_mask & !right_mask == 0);
            assert_eq!(IntervalSet::union_all([left, right]), convert_mask(left_mask | right_mask));
        }
    }

    #[test]
    fn point_queries_match_bit_masks() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..2000 {
            let (set, mask) = generate_set(&mut rng);
            let points: Vec<u64> = (0..22).filter(|point| mask >> point & 1 == 1).collect();
            assert_eq!(Vec::from_iter(set.iter()), points);
            assert_eq!(IntervalSet::from_iter(points.iter().rev().copied()), set);
            assert_eq!(set.count(), points.len() as u64);
            assert_eq!((set.first(), set.last()), (points.first().copied(), points.last().copied()));
            for point in 0..22 {
                assert_eq!(set.contains(point), points.contains(&point));
                let selected = set.select_near(point);
                assert_eq!(selected.is_some_and(|selected| points.contains(&selected)), mask != 0);
                assert_eq!(selected == Some(point), points.contains(&point));
            }
        }
    }
}
