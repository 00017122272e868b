//! The configurations that may be run, and solver queries over them.

use std::cell::Cell;

use foldhash::HashSet;

use crate::ask::domain::{Configuration, Domain};
use crate::ask::inference::{WeightedConfiguration, cluster_failures};
use crate::ask::runs::Observation;
use crate::logic::{Cube, PointPreference, Solver, SolverLimitExceeded};

/// The hull of a cluster of at least this many skipped runs is assumed to be untestable.
const MIN_UNTESTABLE_SKIP_COUNT: usize = 5;

/// The maximum number of branching decisions for one query.
const MAX_SOLVER_WORK: u64 = 20_000;

/// Constraints on a configuration, and the point from which the solver starts.
#[derive(Clone, Copy)]
pub(in crate::ask) struct ConfigurationQuery<'a> {
    start: &'a Configuration,
    inside: &'a Cube,
    outside: &'a [&'a Cube],
    allows_repeats: bool,
}

impl<'a> ConfigurationQuery<'a> {
    /// Asks for a configuration close to `start` that has no outcome yet.
    pub fn near(start: &'a Configuration) -> Self {
        static UNCONSTRAINED: Cube = Cube(Vec::new());
        Self { start, inside: &UNCONSTRAINED, outside: &[], allows_repeats: false }
    }

    pub fn inside(self, cube: &'a Cube) -> Self {
        Self { inside: cube, ..self }
    }

    pub fn outside(self, cubes: &'a [&'a Cube]) -> Self {
        Self { outside: cubes, ..self }
    }

    pub fn allow_repeats(self) -> Self {
        Self { allows_repeats: true, ..self }
    }
}

/// The configurations that are not impossible, untestable, exhausted or pending.
pub(in crate::ask) struct FeasibleRegion<'a> {
    pub domain: &'a Domain,
    /// Cubes in which every run was skipped. They are never entered.
    pub untestable: Vec<Cube>,
    /// Short rules that explain at least two skips. They are avoided where possible.
    pub likely_skipped: Vec<Cube>,
    /// Configurations that were skipped, or have reached their repeat limit.
    exhausted: HashSet<&'a [u64]>,
    /// Configurations with an outcome.
    decided: HashSet<&'a [u64]>,
    /// Configurations in the current batch.
    pub pending: Vec<Configuration>,
    /// Whether a query reached `MAX_SOLVER_WORK`, so that its `None` does not prove infeasibility.
    pub solver_limit_exceeded: Cell<bool>,
}

impl<'a> FeasibleRegion<'a> {
    pub fn new(domain: &'a Domain, observations: &[Observation<'a>]) -> Self {
        let filter_configurations = |predicate: fn(&Observation) -> bool| {
            observations
                .iter()
                .filter(move |observation| predicate(observation))
                .map(|observation| observation.configuration)
        };
        let [skipped, tested] =
            [|run: &Observation| run.counts.total() == 0, |run: &Observation| run.counts.total() > 0].map(
                |predicate| {
                    Vec::from_iter(filter_configurations(predicate).map(WeightedConfiguration::new_trusted))
                },
            );
        let (mut untestable, mut likely_skipped) = (Vec::new(), Vec::new());
        for cube in cluster_failures(domain, &skipped, &tested) {
            let cluster = Vec::from_iter(
                skipped.iter().map(|skip| skip.configuration).filter(|skip| cube.contains(skip)),
            );
            if cluster.len() >= MIN_UNTESTABLE_SKIP_COUNT {
                untestable.push(domain.compute_hull(&cluster));
            }
            if cluster.len() > 1 {
                likely_skipped.push(cube);
            }
        }
        Self {
            domain,
            untestable,
            likely_skipped,
            exhausted: filter_configurations(|observation| !observation.is_repeatable())
                .map(Vec::as_slice)
                .collect(),
            decided: filter_configurations(|observation| observation.counts.total() > 0)
                .map(Vec::as_slice)
                .collect(),
            pending: Vec::new(),
            solver_limit_exceeded: Cell::new(false),
        }
    }

    /// The impossible and the untestable cubes.
    pub fn forbidden_cubes(&self) -> impl Iterator<Item = &Cube> {
        self.domain.impossible.iter().chain(&self.untestable)
    }

    /// Whether the earlier and pending runs of `configuration` permit another.
    pub fn is_available(&self, configuration: &[u64], allow_repeats: bool) -> bool {
        !self.exhausted.contains(configuration)
            && (allow_repeats || !self.decided.contains(configuration))
            && !self.pending.iter().any(|pending| pending == configuration)
    }

    pub fn find_configuration(&self, query: ConfigurationQuery) -> Option<Configuration> {
        self.solve_query(query).inspect_err(|_| self.solver_limit_exceeded.set(true)).ok()?
    }

    /// Like [`Self::find_configuration`], but prefers a solution outside `avoided` and `likely_skipped`.
    pub fn find_configuration_avoiding(
        &self,
        query: ConfigurationQuery,
        avoided: &[&Cube],
    ) -> Option<Configuration> {
        let fallback = self.find_configuration(query)?;
        if avoided.is_empty() && self.likely_skipped.is_empty() {
            return Some(fallback);
        }
        let outside =
            Vec::from_iter(query.outside.iter().chain(avoided).copied().chain(&self.likely_skipped));
        Some(self.solve_query(query.outside(&outside)).ok().flatten().unwrap_or(fallback))
    }

    fn solve_query(&self, query: ConfigurationQuery) -> Result<Option<Configuration>, SolverLimitExceeded> {
        let outside = Vec::from_iter(self.forbidden_cubes().chain(query.outside.iter().copied()));
        let preference = PointPreference {
            start: query.start,
            // Varies from run to run which factor is changed first.
            rotation: self.decided.len() + self.exhausted.len(),
            is_excluded: &|point| !self.is_available(point, query.allows_repeats),
        };
        Solver::new(&self.domain.level_sets, MAX_SOLVER_WORK, &|| false).find_point_near(
            query.inside,
            &outside,
            &preference,
        )
    }
}
