//! A finite abstraction of a column's values: one representative for each equivalence class.

use std::cmp::Ordering;

use crate::Result;
use crate::logic::value_set::ValueSet;
use crate::logic::{Attribute, IntervalSet, Predicate, Scale, TimeKind, Value, ValueKey, date};

struct Representative {
    key: ValueKey,
    value: Value,
    /// Whether its class is this single value, not an interval.
    is_exact: bool,
}

/// Every possible value satisfies the same predicates as one representative. The index after the last
/// representative is the missing value.
pub(super) struct ColumnDomain<'a> {
    pub attribute: &'a Attribute,
    /// Strictly ascending.
    representatives: Vec<Representative>,
}

impl<'a> ColumnDomain<'a> {
    /// The domain for predicates that mention only `constants`.
    pub fn new(attribute: &'a Attribute, constants: Vec<&Value>) -> Result<Self> {
        let build_representative = |value: &Value, is_exact| {
            attribute.compute_key(value).map(|key| Representative { key, value: value.clone(), is_exact })
        };
        let build_exact = |values: Vec<&Value>| {
            values.into_iter().map(|value| build_representative(value, true)).collect::<Result<_>>()
        };
        let mut representatives: Vec<Representative> = match (&attribute.declared, &attribute.scale) {
            (Some(declared), _) => build_exact(declared.iter().collect())?,
            (None, Scale::YesNo { yes, no }) => build_exact(vec![&yes.as_str().into(), &no.as_str().into()])?,
            (None, _) => build_exact(constants)?,
        };
        if attribute.declared.is_none() {
            split_whole_days(attribute, &mut representatives);
        }
        sort_and_deduplicate(&mut representatives);
        if attribute.declared.is_none() {
            let gap_values = find_gap_values(attribute, &representatives);
            representatives
                .extend(gap_values.iter().filter_map(|value| build_representative(value, false).ok()));
            sort_and_deduplicate(&mut representatives);
        }
        if let Some((min, max)) = attribute.range {
            let range = min as f64..=max as f64;
            let is_allowed = |number: f64| number.fract() == 0.0 && range.contains(&number);
            representatives
                .retain(|entry| matches!(entry.key, ValueKey::Number(number) if is_allowed(number)));
        }
        Ok(Self { attribute, representatives })
    }

    /// The indices of all representatives and, if the column is nullable, of the missing value.
    pub fn get_all_indices(&self) -> IntervalSet {
        IntervalSet::from_range(
            0..self.representatives.len() as u64 + u64::from(self.attribute.is_nullable()),
        )
    }

    /// The indices that satisfy `predicate`.
    pub fn encode_predicate(&self, predicate: &Predicate) -> Result<IntervalSet> {
        let count = self.representatives.len() as u64;
        let missing_index = self.attribute.is_nullable().then_some(count);
        Ok(ValueSet::from_predicate(predicate, self.attribute)?.to_indices(0..count, missing_index, |cut| {
            self.representatives.partition_point(|representative| !cut.precedes(&representative.key)) as u64
        }))
    }

    /// The representative at `index`. `None` is the missing value.
    pub fn get_value(&self, index: u64) -> Option<Value> {
        self.representatives.get(index as usize).map(|representative| representative.value.clone())
    }

    /// The number of representatives, which is also the index of the missing value.
    pub fn count_values(&self) -> u64 {
        self.representatives.len() as u64
    }

    /// The index and value of each class that is a single value.
    pub fn list_exact_values(&self) -> impl Iterator<Item = (u64, &Value)> {
        let exact = (0..).zip(&self.representatives).filter(|(_, representative)| representative.is_exact);
        exact.map(|(index, representative)| (index, &representative.value))
    }

    /// The indices of the classes that `value` can be in: those between the single values around it.
    pub fn find_possible_indices(&self, value: &Value) -> Result<IntervalSet> {
        let key = self.attribute.compute_key(value)?;
        let (mut start, mut end) = (0, self.count_values());
        for (index, _) in self.list_exact_values() {
            match self.representatives[index as usize].key.cmp(&key) {
                Ordering::Less => start = index + 1,
                Ordering::Equal => return Ok(IntervalSet::singleton(index)),
                Ordering::Greater => end = end.min(index),
            }
        }
        Ok(IntervalSet::from_range(start..end))
    }

    /// The values at `indices`, or `None` if one of them is missing or represents an interval.
    pub fn list_values(&self, indices: &IntervalSet) -> Option<Vec<Value>> {
        let get_exact = |index: u64| {
            self.representatives.get(index as usize).filter(|representative| representative.is_exact)
        };
        indices
            .iter()
            .map(|index| get_exact(index).map(|representative| representative.value.clone()))
            .collect()
    }
}

/// Sorts by key, and keeps the first of equal keys.
fn sort_and_deduplicate(representatives: &mut Vec<Representative>) {
    representatives.sort_by(|left, right| left.key.cmp(&right.key));
    representatives.dedup_by(|left, right| left.key == right.key);
}

/// If `constants` mix whole days with instants, a day can span several classes, so its end is a boundary too.
fn split_whole_days(attribute: &Attribute, constants: &mut Vec<Representative>) {
    let day_ends: Vec<i128> =
        constants.iter().filter_map(|constant| attribute.find_day_end(&constant.value)).collect();
    if day_ends.is_empty() || day_ends.len() == constants.len() {
        return;
    }
    let build_instant = |nanoseconds| {
        let value = Value::Text(date::format_instant(nanoseconds)?);
        Some(Representative { key: ValueKey::Date(nanoseconds), value, is_exact: false })
    };
    constants.retain(|constant| attribute.find_day_end(&constant.value).is_none());
    let boundaries = day_ends.into_iter().flat_map(|end| [end - date::NANOSECONDS_PER_DAY, end]);
    constants.extend(boundaries.filter_map(build_instant));
}

/// Values before, between and after `constants`: at least one in each non-empty gap.
fn find_gap_values(attribute: &Attribute, constants: &[Representative]) -> Vec<Value> {
    let ends = || {
        [None]
            .into_iter()
            .chain(constants.iter().map(|representative| Some(&representative.key)))
            .chain([None])
    };
    let gaps = ends().zip(ends().skip(1));
    match attribute.scale {
        Scale::YesNo { .. } | Scale::Ranked => Vec::new(),
        Scale::Text => {
            let names =
                (1..).map(|count| if count == 1 { "other".to_owned() } else { format!("other{count}") });
            let is_unused = |name: &String| {
                constants
                    .binary_search_by(|representative| representative.key.cmp(&ValueKey::Name(name.clone())))
                    .is_err()
            };
            names.filter(is_unused).take(1).map(Value::Text).collect()
        }
        Scale::Number => {
            let number = |key: Option<&ValueKey>| {
                if let Some(ValueKey::Number(number)) = key { Some(*number) } else { None }
            };
            let ends = attribute.range.into_iter().flat_map(|(min, max)| [min as f64, max as f64]);
            gaps.map(|(low, high)| find_number_between(number(low), number(high)))
                .chain(ends)
                .map(Value::Number)
                .collect()
        }
        Scale::Date { .. } | Scale::TimeOfDay | Scale::Duration => {
            let kind = TimeKind::from_scale(&attribute.scale).expect("the scale is temporal");
            let get_nanoseconds = |key: Option<&ValueKey>| match key {
                Some(ValueKey::Date(nanoseconds) | ValueKey::Duration(nanoseconds)) => Some(*nanoseconds),
                _ => None,
            };
            let are_whole_days =
                constants.iter().all(|constant| attribute.find_day_end(&constant.value).is_some());
            gaps.map(|(low, high)| (get_nanoseconds(low), get_nanoseconds(high)))
                .map(|(low, high)| find_time_between(low, high, are_whole_days))
                .filter_map(|nanoseconds| kind.format(kind.clamp(nanoseconds)).map(Value::Text))
                .collect()
        }
        Scale::Version => {
            let successors = constants.iter().flat_map(|representative| {
                [".1", ".0.1", ".0.0.0.0.0.1", "-0"]
                    .map(|suffix| Value::Text(format!("{}{suffix}", representative.value.text())))
            });
            successors.chain(["0".into(), "0.0.dev0".into()]).collect()
        }
    }
}

/// The first integer in the open interval, or else its midpoint. `None` is unbounded.
fn find_number_between(low: Option<f64>, high: Option<f64>) -> f64 {
    match (low, high) {
        (None, None) => 0.0,
        (None, Some(high)) => (high.ceil() - 1.0).min(high.next_down()),
        (Some(low), _) => {
            let next = (low.floor() + 1.0).max(low.next_up());
            high.filter(|&high| high <= next).map_or(next, |high| low.midpoint(high))
        }
    }
}

/// One day after `low`, or the midpoint if the interval is no longer than that and a day has several classes.
fn find_time_between(low: Option<i128>, high: Option<i128>, are_whole_days: bool) -> i128 {
    const DAY: i128 = date::NANOSECONDS_PER_DAY;
    match (low, high) {
        (None, None) => 0,
        (None, Some(high)) => high - DAY,
        (Some(low), Some(high)) if high - low <= DAY && !are_whole_days => low.midpoint(high),
        (Some(low), _) => low + DAY,
    }
}
