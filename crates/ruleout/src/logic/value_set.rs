//! The semantics of a predicate: the set of its column's values that satisfy it.

use std::ops::Range;

use num_traits::PrimInt;

use super::{Attribute, IntervalSet, Predicate, Value, ValueKey};
use crate::{Error, Flag, Result, message};

/// A boundary just before or just after a key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cut {
    pub key: ValueKey,
    pub after: bool,
}

impl Cut {
    /// Whether `key` is above this cut.
    pub fn precedes(&self, key: &ValueKey) -> bool {
        if self.after { self.key < *key } else { self.key <= *key }
    }
}

/// An end of an interval of keys. The variants are in ascending order.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Endpoint {
    Min,
    Cut(Cut),
    Max,
}

impl Endpoint {
    fn before(key: ValueKey) -> Self {
        Self::Cut(Cut { key, after: false })
    }

    fn after(key: ValueKey) -> Self {
        Self::Cut(Cut { key, after: true })
    }

    /// Whether `key` is above this endpoint.
    fn precedes(&self, key: &ValueKey) -> bool {
        match self {
            Self::Min => true,
            Self::Cut(cut) => cut.precedes(key),
            Self::Max => false,
        }
    }
}

/// A union of intervals of a column's values, and possibly the missing value.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct ValueSet {
    contains_missing: bool,
    intervals: IntervalSet<Endpoint>,
}

impl ValueSet {
    /// The values of `attribute` that satisfy `predicate`.
    pub fn from_predicate(predicate: &Predicate, attribute: &Attribute) -> Result<Self> {
        // A value is a single key, except that a date without a time is its whole day.
        let compute_extent = |value: &Value| -> Result<Range<Endpoint>> {
            let key = attribute.compute_key(value)?;
            let end = match attribute.find_day_end(value) {
                Some(day_end) => Endpoint::before(ValueKey::Date(day_end)),
                None => Endpoint::after(key.clone()),
            };
            Ok(Endpoint::before(key)..end)
        };
        let build_points = |values: &[Value]| -> Result<_> {
            Ok(IntervalSet::from_ranges(values.iter().map(compute_extent).collect::<Result<Vec<_>>>()?))
        };
        let compute_bound = |value: &Value| {
            if !attribute.is_ordered() {
                let hint =
                    message!["use = or in, or declare an order in a ", Flag::new("knowledge"), " file"];
                return Err(
                    Error::input(format!("the values of {:?} have no order", attribute.name)).hint(hint)
                );
            }
            compute_extent(value)
        };
        let build_below = |end| IntervalSet::from_range(Endpoint::Min..end);
        let build_above = |start| IntervalSet::from_range(start..Endpoint::Max);
        let intervals = match predicate {
            Predicate::Equal(_) | Predicate::In(_) | Predicate::Missing => build_points(predicate.values())?,
            Predicate::NotEqual(_) | Predicate::NotIn(_) | Predicate::Known => {
                build_above(Endpoint::Min).difference(&build_points(predicate.values())?)
            }
            Predicate::Is(kind) => build_points(&attribute.find_kind(kind)?.members)?,
            Predicate::Below(value) => build_below(compute_bound(value)?.start),
            Predicate::AtMost(value) => build_below(compute_bound(value)?.end),
            Predicate::AtLeast(value) => build_above(compute_bound(value)?.start),
            Predicate::Above(value) => build_above(compute_bound(value)?.end),
        };
        Ok(Self { contains_missing: *predicate == Predicate::Missing, intervals })
    }

    /// The same set as indices into a sorted dictionary whose non-missing values have `value_indices`.
    ///
    /// `find_first_after` returns the index of the first value that a cut precedes, or `value_indices.end`.
    pub fn to_indices<T: PrimInt>(
        &self,
        value_indices: Range<T>,
        missing_index: Option<T>,
        mut find_first_after: impl FnMut(&Cut) -> T,
    ) -> IntervalSet<T> {
        let mut find_index = |endpoint: &Endpoint| match endpoint {
            Endpoint::Min => value_indices.start,
            Endpoint::Cut(cut) => find_first_after(cut),
            Endpoint::Max => value_indices.end,
        };
        let ranges =
            self.intervals.ranges().iter().map(|range| find_index(&range.start)..find_index(&range.end));
        let missing = missing_index.filter(|_| self.contains_missing).map(|index| index..index + T::one());
        IntervalSet::from_ranges(missing.into_iter().chain(ranges))
    }

    /// Whether the intersection can be non-empty.
    pub fn intersects(&self, other: &Self) -> bool {
        self.contains_missing && other.contains_missing || self.intervals.intersects(&other.intervals)
    }

    /// Whether the set contains `key`. `None` is the missing value.
    pub fn contains(&self, key: Option<&ValueKey>) -> bool {
        let Some(key) = key else { return self.contains_missing };
        let ranges = self.intervals.ranges();
        ranges
            .get(ranges.partition_point(|range| range.end.precedes(key)))
            .is_some_and(|range| range.start.precedes(key))
    }
}
