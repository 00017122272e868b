//! A factor: an option that experiments set, with its values numbered from 0 as levels.

use std::ops::Range;

use crate::logic::value_set::ValueSet;
use crate::logic::{Attribute, Condition, IntervalSet, Predicate, Rule, Value, ValueKey};
use crate::{Error, Flag, Result, message};

/// The maximum magnitude of a range's bounds. Consecutive integers up to it are distinct as `f64`.
const MAX_INTEGER_MAGNITUDE: i64 = 9_000_000_000_000_000 - 1;

/// With at most this many levels, each level of a factor is tested separately.
const MAX_EXHAUSTIVE_LEVEL_COUNT: u64 = 8;

/// A DNF over one factor: a disjunction of conjunctions of predicates.
pub(in crate::ask) type PredicateDnf = Vec<Vec<Predicate>>;

#[derive(Debug, Clone)]
enum LevelValues {
    /// Level `i` is the integer `min + i`.
    Integers { min: i64 },
    /// Sorted by key. The missing value, which occurs only in a pool, is first.
    Enumerated(Vec<(Option<ValueKey>, Option<Value>)>),
}

#[derive(Debug, Clone)]
pub(in crate::ask) struct Factor {
    pub attribute: Attribute,
    values: LevelValues,
    pub level_count: u64,
    /// Whether a condition on it is an interval and not an arbitrary set. False with only two levels.
    pub is_ordered: bool,
    /// The levels of each value group in the attribute's taxonomy.
    pub value_groups: Vec<IntervalSet>,
}

impl Factor {
    /// The levels are the declared values of `attribute`, plus `observed`.
    pub fn new(attribute: &Attribute, observed: impl Iterator<Item = Option<Value>>) -> Result<Self> {
        let mut observed = observed.peekable();
        let (values, level_count) = match attribute.range {
            Some((min, max)) if attribute.declared.is_none() && observed.peek().is_none() => {
                if min < -MAX_INTEGER_MAGNITUDE || max > MAX_INTEGER_MAGNITUDE {
                    return Err(Error::limit(format!("the range of {:?} is too wide", attribute.name))
                        .hint(format!("keep its bounds within ±{MAX_INTEGER_MAGNITUDE}")));
                }
                (LevelValues::Integers { min }, max.abs_diff(min) + 1)
            }
            _ => {
                let members = attribute.kinds.iter().flat_map(|group| &group.members);
                let declared = attribute.declared.iter().flatten().chain(members).cloned().map(Some);
                let attach_key = |value: Option<Value>| {
                    Ok((value.as_ref().map(|value| attribute.compute_key(value)).transpose()?, value))
                };
                let mut entries = declared.chain(observed).map(attach_key).collect::<Result<Vec<_>>>()?;
                entries.sort_by(|left, right| left.0.cmp(&right.0));
                entries.dedup_by(|left, right| left.0 == right.0);
                let level_count = entries.len() as u64;
                (LevelValues::Enumerated(entries), level_count)
            }
        };
        if level_count == 0 {
            return Err(Error::input(format!("no values are known for the option {:?}", attribute.name))
                .hint(message![
                    "give it values, an order or a range in the ",
                    Flag::new("knowledge"),
                    " file"
                ]));
        }
        let is_ordered = attribute.is_ordered() && level_count > 2;
        let mut factor =
            Self { attribute: attribute.clone(), values, level_count, is_ordered, value_groups: Vec::new() };
        let groups =
            attribute.kinds.iter().map(|group| factor.encode_predicate(&Predicate::Is(group.name.clone())));
        factor.value_groups = groups.collect::<Result<_>>()?;
        Ok(factor)
    }

    pub fn name(&self) -> &str {
        &self.attribute.name
    }

    pub fn all_levels(&self) -> IntervalSet {
        IntervalSet::from_range(0..self.level_count)
    }

    pub fn first_non_missing_level(&self) -> u64 {
        u64::from(matches!(&self.values, LevelValues::Enumerated(entries) if entries[0].1.is_none()))
    }

    pub fn is_high_cardinality(&self) -> bool {
        self.level_count > MAX_EXHAUSTIVE_LEVEL_COUNT
    }

    /// The value of `level`, or `None` for the missing value.
    pub fn get_value(&self, level: u64) -> Option<Value> {
        match &self.values {
            LevelValues::Integers { min } => Some(Value::Number((min + level as i64) as f64)),
            LevelValues::Enumerated(entries) => entries[level as usize].1.clone(),
        }
    }

    /// The non-missing values of `levels`.
    pub fn collect_values(&self, levels: &IntervalSet) -> Vec<Value> {
        levels.iter().filter_map(|level| self.get_value(level)).collect()
    }

    /// The level of `value`. `None` if it is missing and the missing value is not a level.
    pub fn find_level(&self, value: Option<&Value>) -> Result<Option<u64>> {
        let key = value.map(|value| self.attribute.compute_key(value)).transpose()?;
        let level = match (&self.values, &key) {
            (LevelValues::Enumerated(entries), _) => {
                entries.binary_search_by(|entry| entry.0.cmp(&key)).ok().map(|level| level as u64)
            }
            (LevelValues::Integers { min }, Some(ValueKey::Number(number))) if number.fract() == 0.0 => {
                u64::try_from((*number as i64).saturating_sub(*min))
                    .ok()
                    .filter(|&level| level < self.level_count)
            }
            _ => None,
        };
        match (level, value) {
            (None, Some(value)) => Err(self.attribute.build_undeclared_value_error(&value.text())),
            _ => Ok(level),
        }
    }

    /// The levels that satisfy `predicate`.
    pub fn encode_predicate(&self, predicate: &Predicate) -> Result<IntervalSet> {
        let has_missing_level = self.get_value(0).is_none();
        let non_missing_levels = u64::from(has_missing_level)..self.level_count;
        let value_set = ValueSet::from_predicate(predicate, &self.attribute)?;
        Ok(value_set.to_indices(non_missing_levels, has_missing_level.then_some(0), |cut| {
            match &self.values {
                LevelValues::Enumerated(entries) => entries
                    .partition_point(|(key, _)| key.as_ref().is_none_or(|key| !cut.precedes(key)))
                    as u64,
                LevelValues::Integers { min } => {
                    let ValueKey::Number(threshold) = cut.key else { return 0 };
                    let first_after = if cut.after { threshold.floor() + 1.0 } else { threshold.ceil() };
                    (first_after as i64).saturating_sub(*min).clamp(0, self.level_count as i64) as u64
                }
            }
        }))
    }

    /// The shortest predicates that cover exactly `levels`.
    pub fn decode_levels(&self, levels: &IntervalSet) -> PredicateDnf {
        let missing = IntervalSet::from_iter(self.get_value(0).is_none().then_some(0));
        let covered = levels.difference(&missing);
        let excluded = self.all_levels().difference(&missing).difference(&covered);
        let decode_range = |range: &Range<u64>| match self.get_value(range.start) {
            Some(value) if range.start + 1 == range.end => vec![Predicate::Equal(value)],
            _ => self.build_bound_predicates(range),
        };
        let is_scattered = covered.ranges().len() > 2 && covered.count() <= 2 * covered.ranges().len() as u64;
        let mut disjuncts = match self.value_groups.iter().position(|group| *group == covered) {
            _ if covered.is_empty() => Vec::new(),
            _ if excluded.is_empty() => vec![vec![Predicate::Known]],
            Some(group) if covered.count() > 1 => {
                vec![vec![Predicate::Is(self.attribute.kinds[group].name.clone())]]
            }
            _ if self.is_ordered && !is_scattered || covered.count() == 1 => {
                covered.ranges().iter().map(decode_range).collect()
            }
            _ if excluded.count() == 1 => {
                vec![self.collect_values(&excluded).into_iter().map(Predicate::NotEqual).collect()]
            }
            _ if excluded.count() < covered.count() => {
                vec![vec![Predicate::NotIn(self.collect_values(&excluded))]]
            }
            _ => vec![vec![Predicate::In(self.collect_values(&covered))]],
        };
        if covered != *levels {
            disjuncts.push(vec![Predicate::Missing]);
        }
        disjuncts
    }

    /// `>=` and `<=` for a range of non-missing levels. A bound at the factor's minimum or maximum is omitted.
    pub fn build_bound_predicates(&self, range: &Range<u64>) -> Vec<Predicate> {
        let starts_at_min = range.start == 0 || self.get_value(range.start - 1).is_none();
        let lower = self.get_value(range.start).filter(|_| !starts_at_min).map(Predicate::AtLeast);
        let upper =
            self.get_value(range.end - 1).filter(|_| range.end < self.level_count).map(Predicate::AtMost);
        lower.into_iter().chain(upper).collect()
    }

    /// One rule on this factor for each of `disjuncts`.
    pub fn build_rules(&self, disjuncts: PredicateDnf) -> Vec<Rule> {
        let build_condition = |predicate| Condition::new(self.name(), predicate);
        disjuncts
            .into_iter()
            .map(|predicates| predicates.into_iter().map(build_condition).collect())
            .collect()
    }

    /// The levels of the most specific condition that covers `levels`, which must not be empty.
    pub fn compute_hull(&self, levels: impl Iterator<Item = u64>) -> IntervalSet {
        let levels = IntervalSet::from_iter(levels);
        let (min, max) = get_level_bounds(&levels);
        if self.is_ordered { IntervalSet::from_range(min..max + 1) } else { levels }
    }

    /// The smallest superset of `levels` that is one level, one value group or all levels.
    pub fn coarsen_levels(&self, levels: &IntervalSet) -> IntervalSet {
        if levels.count() == 1 {
            return levels.clone();
        }
        let supersets = self.value_groups.iter().filter(|group| levels.is_subset(group));
        supersets.min_by_key(|group| group.count()).cloned().unwrap_or_else(|| self.all_levels())
    }

    /// Splits `levels` into equivalence classes for testing: single levels or, for many ordered levels, the
    /// minimum, the interior and the maximum.
    pub fn partition_levels(&self, levels: &IntervalSet) -> Vec<IntervalSet> {
        if !self.is_ordered || levels.count() <= MAX_EXHAUSTIVE_LEVEL_COUNT {
            return levels.iter().map(IntervalSet::singleton).collect();
        }
        let (min, max) = get_level_bounds(levels);
        let interior = levels.intersection(&IntervalSet::from_range(min + 1..max));
        vec![IntervalSet::singleton(min), interior, IntervalSet::singleton(max)]
    }
}

/// The inclusive minimum and maximum of `levels`, which must not be empty.
pub(in crate::ask) fn get_level_bounds(levels: &IntervalSet) -> (u64, u64) {
    levels.first().zip(levels.last()).expect("`levels` is not empty")
}

/// A random level of a random interval of `levels`, which must not be empty.
pub(in crate::ask) fn sample_level(levels: &IntervalSet, rng: &mut fastrand::Rng) -> u64 {
    let range = &levels.ranges()[rng.usize(..levels.ranges().len())];
    rng.u64(range.clone())
}
