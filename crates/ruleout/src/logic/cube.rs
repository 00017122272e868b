//! Conjunctions over finite-domain variables, whose values are numbered from 0.

use super::IntervalSet;
use super::dnf::Conjunction;

/// A variable's index and the values allowed for it.
pub(crate) type Constraint = (usize, IntervalSet);

/// A conjunction of constraints on distinct variables, sorted by variable. The default contains every point.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Cube(pub Vec<Constraint>);

impl Cube {
    /// The cube that contains only `point`, which has one value for each variable.
    pub fn from_point(point: &[u64]) -> Self {
        Self(point.iter().map(|&value| IntervalSet::singleton(value)).enumerate().collect())
    }

    /// Whether some constraint allows no value.
    pub fn is_contradictory(&self) -> bool {
        self.0.iter().any(|(_, values)| values.is_empty())
    }

    #[inline]
    pub fn contains(&self, point: &[u64]) -> bool {
        self.0.iter().all(|(variable, values)| values.contains(point[*variable]))
    }

    /// The values allowed for `variable`, or `None` if it is unconstrained.
    pub fn get(&self, variable: usize) -> Option<&IntervalSet> {
        self.find_constraint(variable).ok().map(|index| &self.0[index].1)
    }

    /// A copy in which `values` replaces any constraint on `variable`.
    pub fn with(&self, variable: usize, values: IntervalSet) -> Self {
        let mut cube = self.clone();
        cube.set_constraint(variable, values);
        cube
    }

    /// The points in both cubes, or `None` if a constraint of `other` leaves its variable no value.
    pub fn intersection(&self, other: &Self) -> Option<Self> {
        other.0.iter().try_fold(self.clone(), |mut cube, (variable, values)| {
            let common = cube.get(*variable).map_or_else(|| values.clone(), |own| own.intersection(values));
            (!common.is_empty()).then(|| {
                cube.set_constraint(*variable, common);
                cube
            })
        })
    }

    /// Whether each constraint of `other` is implied by a constraint of `self`.
    pub fn is_subset(&self, other: &Self) -> bool {
        let is_implied =
            |(variable, outer): &Constraint| self.get(*variable).is_some_and(|inner| inner.is_subset(outer));
        other.0.iter().all(is_implied)
    }

    fn find_constraint(&self, variable: usize) -> Result<usize, usize> {
        self.0.binary_search_by_key(&variable, |constraint| constraint.0)
    }

    fn set_constraint(&mut self, variable: usize, values: IntervalSet) {
        match self.find_constraint(variable) {
            Ok(index) => self.0[index].1 = values,
            Err(index) => self.0.insert(index, (variable, values)),
        }
    }
}

/// Sorts the constraints, and intersects those on the same variable.
impl FromIterator<Constraint> for Cube {
    fn from_iter<I: IntoIterator<Item = Constraint>>(constraints: I) -> Self {
        let mut constraints = Vec::from_iter(constraints);
        constraints.sort_by_key(|(variable, _)| *variable);
        constraints.dedup_by(|next, previous| {
            let is_same_variable = next.0 == previous.0;
            if is_same_variable {
                previous.1 = previous.1.intersection(&next.1);
            }
            is_same_variable
        });
        Self(constraints)
    }
}

impl Conjunction for Cube {
    fn conjoin(&self, other: &Self) -> Option<Self> {
        self.intersection(other)
    }
}
