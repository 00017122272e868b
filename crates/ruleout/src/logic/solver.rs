//! A DPLL solver over finite-domain variables: finds a point inside one cube and outside others.

use std::borrow::Cow;

use super::{Constraint, Cube, IntervalSet};

/// The solver reached its work limit or was interrupted, so satisfiability is unknown.
#[derive(Debug)]
pub(crate) struct SolverLimitExceeded;

/// The number of conflicts before the first restart. Each later interval is 1.5 times longer.
const INITIAL_RESTART_INTERVAL: u64 = 32;

/// The work between two calls of `should_stop`.
const STOP_POLL_INTERVAL: u64 = 1 << 20;

/// The settings of [`Solver::find_point_near`].
pub(crate) struct PointPreference<'a> {
    /// The starting point, with a value in the domain of each variable.
    pub start: &'a [u64],
    /// Rotates the order in which a cube's variables are changed, so that callers can vary the result.
    pub rotation: usize,
    /// Excludes single points, which are too many to list as cubes.
    pub is_excluded: &'a dyn Fn(&[u64]) -> bool,
}

/// A branching decision: the variable of `constraint` was assumed to violate it.
struct Decision {
    /// What holds if the assumption leads to a conflict.
    constraint: Constraint,
    trail_length: usize,
    active_cube_count: usize,
}

/// The state that the next change to a variable overwrites.
struct TrailEntry<'a> {
    variable: usize,
    domain: Cow<'a, IntervalSet>,
    value: u64,
}

enum PropagationResult {
    Satisfied,
    Conflict,
    /// Try the variable outside these values first, then inside them.
    Branch(Constraint),
}

/// Backtracking search with a work limit that all its queries share.
pub(crate) struct Solver<'a> {
    /// The values that remain possible for each variable.
    domains: Vec<Cow<'a, IntervalSet>>,
    /// A value in each of `domains`.
    point: Vec<u64>,
    trail: Vec<TrailEntry<'a>>,
    /// The number of conflicts that involved each variable; the branching heuristic prefers high counts.
    conflict_counts: Vec<u64>,
    remaining_work: u64,
    should_stop: &'a dyn Fn() -> bool,
}

impl<'a> Solver<'a> {
    /// A solver for variables with these `domains`.
    pub fn new(domains: &'a [IntervalSet], max_work: u64, should_stop: &'a dyn Fn() -> bool) -> Self {
        Self {
            domains: domains.iter().map(Cow::Borrowed).collect(),
            point: vec![0; domains.len()],
            trail: Vec::new(),
            conflict_counts: vec![0; domains.len()],
            remaining_work: max_work,
            should_stop,
        }
    }

    /// Counts `work` against the limit, and polls `should_stop` at intervals.
    pub fn charge_work(&mut self, work: usize) -> Result<(), SolverLimitExceeded> {
        let should_poll = self.remaining_work % STOP_POLL_INTERVAL < work as u64;
        self.remaining_work = self.remaining_work.saturating_sub(work as u64);
        if self.remaining_work == 0 || should_poll && (self.should_stop)() {
            return Err(SolverLimitExceeded);
        }
        Ok(())
    }

    /// Whether a point lies in `inside` and in no cube of `outside`. If so, [`Self::get_value`] gives one.
    ///
    /// Uses unit propagation and restarts. One unit of work is one constraint examined.
    pub fn is_satisfiable<'c>(
        &mut self,
        inside: &Cube,
        outside: impl IntoIterator<Item = &'c Cube>,
    ) -> Result<bool, SolverLimitExceeded> {
        self.backtrack_to(0);
        let mut cubes = Vec::from_iter(outside);
        // Restarts keep a hard subproblem from being solved again for each value of an unrelated variable.
        self.search(inside, cubes.len(), INITIAL_RESTART_INTERVAL, |solver, active_cube_count| {
            solver.propagate_units(&mut cubes, active_cube_count)
        })
    }

    /// The value of `variable` in the solution of the last query, or `None` if its domain is empty.
    pub fn get_value(&self, variable: usize) -> Option<u64> {
        self.domains[variable].first()
    }

    /// A point in `inside` and in no cube of `outside`, or `None` if there is none.
    ///
    /// Starts from `preference.start`, and changes a variable only to enter `inside` or to leave a cube that
    /// contains the current point. The result is near the start, but not always nearest. One unit of work is
    /// one branching decision.
    pub fn find_point_near(
        &mut self,
        inside: &Cube,
        outside: &[&Cube],
        preference: &PointPreference,
    ) -> Result<Option<Vec<u64>>, SolverLimitExceeded> {
        self.backtrack_to(0);
        self.point.copy_from_slice(preference.start);
        let is_found = self.search(inside, outside.len(), u64::MAX, |solver, _| {
            solver.branch_on_violation(outside, preference)
        })?;
        Ok(is_found.then(|| self.point.clone()))
    }

    /// The DPLL loop. `propagate` may lower the count of active cubes, which backtracking restores.
    fn search(
        &mut self,
        inside: &Cube,
        mut active_cube_count: usize,
        mut restart_interval: u64,
        mut propagate: impl FnMut(&mut Self, &mut usize) -> Result<PropagationResult, SolverLimitExceeded>,
    ) -> Result<bool, SolverLimitExceeded> {
        for (variable, values) in &inside.0 {
            let domain = self.domains[*variable].intersection(values);
            if domain.is_empty() {
                return Ok(false);
            }
            self.set_domain(*variable, domain);
        }
        let (mut decisions, mut conflict_count) = (Vec::<Decision>::new(), 0);
        loop {
            match propagate(self, &mut active_cube_count)? {
                PropagationResult::Satisfied => return Ok(true),
                PropagationResult::Branch((variable, values)) => {
                    let remainder = self.domains[variable].difference(&values);
                    let trail_length = self.trail.len();
                    decisions.push(Decision {
                        constraint: (variable, values),
                        trail_length,
                        active_cube_count,
                    });
                    self.set_domain(variable, remainder);
                }
                PropagationResult::Conflict => {
                    conflict_count += 1;
                    let should_restart = conflict_count >= restart_interval && decisions.len() > 1;
                    if should_restart {
                        (restart_interval, conflict_count) = (restart_interval + restart_interval / 2, 0);
                        decisions.truncate(1);
                    }
                    let Some(decision) = decisions.pop() else { return Ok(false) };
                    self.backtrack_to(decision.trail_length);
                    active_cube_count = decision.active_cube_count;
                    if !should_restart {
                        self.set_domain(decision.constraint.0, decision.constraint.1);
                    }
                }
            }
        }
    }

    /// Applies unit propagation, and moves cubes that no remaining point is in past `active_cube_count`.
    fn propagate_units(
        &mut self,
        cubes: &mut [&Cube],
        active_cube_count: &mut usize,
    ) -> Result<PropagationResult, SolverLimitExceeded> {
        loop {
            let (mut best_branch, mut has_propagated, mut index) = (None::<(f64, &Constraint)>, false, 0);
            while index < *active_cube_count {
                let constraints = &cubes[index].0;
                let violated_index = constraints
                    .iter()
                    .position(|(variable, values)| !values.intersects(&self.domains[*variable]));
                self.charge_work(1 + violated_index.unwrap_or(2 * constraints.len()))?;
                if violated_index.is_none() {
                    let mut undecided_count = 0;
                    let most_active = (constraints.iter().filter(|constraint| self.is_undecided(constraint)))
                        .inspect(|_| undecided_count += 1)
                        .max_by_key(|(variable, _)| self.conflict_counts[*variable]);
                    let Some(constraint @ (variable, values)) = most_active else {
                        constraints.iter().for_each(|(variable, _)| self.conflict_counts[*variable] += 1);
                        return Ok(PropagationResult::Conflict);
                    };
                    if undecided_count > 1 {
                        let score =
                            (1 + self.conflict_counts[*variable]) as f64 / f64::from(undecided_count).powi(2);
                        best_branch =
                            best_branch.filter(|best| best.0 >= score).or(Some((score, constraint)));
                        index += 1;
                        continue;
                    }
                    self.set_domain(*variable, self.domains[*variable].difference(values));
                    has_propagated = true;
                }
                *active_cube_count -= 1;
                cubes.swap(index, *active_cube_count);
            }
            if !has_propagated {
                return Ok(best_branch
                    .map_or(PropagationResult::Satisfied, |(_, constraint)| self.build_branch(constraint)));
            }
        }
    }

    /// Branches on the shortest cube that contains the current point.
    fn branch_on_violation(
        &mut self,
        cubes: &[&Cube],
        preference: &PointPreference,
    ) -> Result<PropagationResult, SolverLimitExceeded> {
        let violated = cubes.iter().filter(|cube| cube.contains(&self.point));
        let cube = match violated.min_by_key(|cube| cube.0.len()) {
            Some(&cube) => cube,
            None if (preference.is_excluded)(&self.point) => &Cube::from_point(&self.point),
            None => return Ok(PropagationResult::Satisfied),
        };
        let (head, tail) = cube.0.split_at(preference.rotation % cube.0.len().max(1));
        let Some(constraint) = tail.iter().chain(head).find(|constraint| self.is_undecided(constraint))
        else {
            return Ok(PropagationResult::Conflict);
        };
        self.charge_work(1)?;
        Ok(self.build_branch(constraint))
    }

    /// Whether a remaining value of the variable violates the constraint.
    fn is_undecided(&self, (variable, values): &Constraint) -> bool {
        !self.domains[*variable].is_subset(values)
    }

    fn build_branch(&self, (variable, values): &Constraint) -> PropagationResult {
        PropagationResult::Branch((*variable, self.domains[*variable].intersection(values)))
    }

    /// Narrows `variable` to `domain`, and moves the current point into it.
    fn set_domain(&mut self, variable: usize, domain: IntervalSet) {
        let value = self.point[variable];
        self.point[variable] = domain.select_near(value).unwrap_or(value);
        let domain = std::mem::replace(&mut self.domains[variable], Cow::Owned(domain));
        self.trail.push(TrailEntry { variable, domain, value });
    }

    fn backtrack_to(&mut self, trail_length: usize) {
        for TrailEntry { variable, domain, value } in self.trail.drain(trail_length..).rev() {
            (self.domains[variable], self.point[variable]) = (domain, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Cube, IntervalSet, PointPreference, Solver};

    const VARIABLE_COUNT: usize = 4;
    const VALUE_COUNT: u64 = 4;

    fn generate_cube(rng: &mut fastrand::Rng) -> Cube {
        let constraint_count = rng.usize(1..4);
        let mut generate_constraint =
            || (rng.usize(..VARIABLE_COUNT), (0..VALUE_COUNT).filter(|_| rng.u8(..3) > 0).collect());
        (0..constraint_count).map(|_| generate_constraint()).collect()
    }

    #[test]
    fn both_queries_match_brute_force() {
        let domains = vec![IntervalSet::from_range(0..VALUE_COUNT); VARIABLE_COUNT];
        let decode_point =
            |code: u64| Vec::from_iter((0..VARIABLE_COUNT).map(|index| code >> (2 * index) & 3));
        let points: Vec<_> = (0..256).map(decode_point).collect();
        let mut solver = Solver::new(&domains, u64::MAX, &|| false);
        let (mut rng, mut satisfiable_count) = (fastrand::Rng::with_seed(1), 0);
        for rotation in 0..1000 {
            let inside = generate_cube(&mut rng);
            let outside: Vec<_> = (0..rng.usize(..10)).map(|_| generate_cube(&mut rng)).collect();
            let is_solution =
                |point: &[u64]| inside.contains(point) && !outside.iter().any(|cube| cube.contains(point));
            let is_satisfiable = solver.is_satisfiable(&inside, &outside).unwrap();
            assert_eq!(is_satisfiable, points.iter().any(|point| is_solution(point)));
            if is_satisfiable {
                satisfiable_count += 1;
                let witness: Vec<_> =
                    (0..VARIABLE_COUNT).flat_map(|variable| solver.get_value(variable)).collect();
                assert!(is_solution(&witness));
            }

            let is_excluded = |point: &[u64]| point.iter().sum::<u64>().is_multiple_of(3);
            let is_allowed = |point: &[u64]| is_solution(point) && !is_excluded(point);
            let start = &points[rng.usize(..points.len())];
            let preference = PointPreference { start, rotation, is_excluded: &is_excluded };
            let found = solver.find_point_near(&inside, &Vec::from_iter(&outside), &preference).unwrap();
            assert_eq!(found.is_some(), points.iter().any(|point| is_allowed(point)));
            assert!(found.as_deref().is_none_or(is_allowed));
            assert_eq!(found.as_ref() == Some(start), is_allowed(start));
        }
        assert!((200..800).contains(&satisfiable_count), "{satisfiable_count} of 1000 cases are satisfiable");
    }

    #[test]
    fn work_limit_is_an_error_and_not_a_proof() {
        let domains = vec![IntervalSet::from_range(0..VALUE_COUNT); VARIABLE_COUNT];
        let preference = PointPreference { start: &[0; VARIABLE_COUNT], rotation: 0, is_excluded: &|_| true };
        let solve = |max_work| {
            Solver::new(&domains, max_work, &|| false).find_point_near(&Cube::default(), &[], &preference)
        };
        assert!(solve(100).is_err());
        assert_eq!(solve(1000).unwrap(), None);
    }
}
