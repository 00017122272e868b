//! The version space of one cause: the configurations that it must cover, and those that it cannot.

use crate::ask::domain::{Configuration, Domain, Factor, get_level_bounds};
use crate::logic::{Cube, IntervalSet};

/// The configurations that the cause cannot cover without also covering `pass`.
#[derive(Debug, Clone)]
pub(in crate::ask) struct ExcludedCube<'a> {
    pub cube: Cube,
    pub pass: &'a Configuration,
}

/// The conjunctions that cover a cause's failures and no pass.
#[derive(Debug, Clone)]
pub(in crate::ask) struct CauseVersionSpace<'a> {
    /// The starting point of the next experiment.
    pub latest_failure: &'a Configuration,
    /// The most specific conjunction: Mitchell's S boundary.
    pub specific_boundary: Cube,
    /// None is a subset of another. Sorted by ascending number of factors.
    pub exclusions: Vec<ExcludedCube<'a>>,
}

impl<'a> CauseVersionSpace<'a> {
    /// `rule` must cover `failures`, which must not be empty, and none of `passes`.
    pub fn new(
        domain: &Domain,
        rule: &Cube,
        failures: &[&'a Configuration],
        passes: &[&'a Configuration],
    ) -> Self {
        // A rule may cover any set of an ordered factor's levels, and then the hull is not inside it.
        let hull = domain.compute_hull(failures).intersection(rule).expect("`rule` covers `failures`");
        let (mut boundary, mut coarse_factors) = (hull, Vec::new());
        // On a high-cardinality factor, a cause is assumed to cover one level, one value group or all levels.
        for index in 0..boundary.0.len() {
            let factor_index = boundary.0[index].0;
            let factor = &domain.factors[factor_index];
            if factor.is_high_cardinality() && !factor.is_ordered {
                let coarse_levels = factor.coarsen_levels(&boundary.0[index].1);
                let exact_levels = std::mem::replace(&mut boundary.0[index].1, coarse_levels);
                if passes.iter().any(|pass| boundary.contains(pass)) {
                    boundary.0[index].1 = exact_levels;
                } else {
                    coarse_factors.push(factor_index);
                }
            }
        }
        boundary.0.retain(|(factor, levels)| levels.count() < domain.factors[*factor].level_count);

        let find_violations = |pass: &'a Configuration| {
            boundary.0.iter().filter(|(factor, levels)| !levels.contains(pass[*factor]))
        };
        let mut passes_by_distance = passes.to_vec();
        passes_by_distance.sort_by_cached_key(|pass| find_violations(pass).count());
        let mut exclusions: Vec<ExcludedCube> = Vec::new();
        for pass in passes_by_distance {
            if exclusions.iter().any(|exclusion| exclusion.cube.contains(pass)) {
                continue;
            }
            let cube = Cube(Vec::from_iter(find_violations(pass).map(|(factor, levels)| {
                let is_coarse = coarse_factors.binary_search(factor).is_ok();
                (*factor, compute_excluded_levels(&domain.factors[*factor], levels, pass[*factor], is_coarse))
            })));
            exclusions.retain(|exclusion| !cube.contains(exclusion.pass));
            exclusions.push(ExcludedCube { cube, pass });
        }
        Self { latest_failure: failures[failures.len() - 1], specific_boundary: boundary, exclusions }
    }

    /// The conditions that every conjunction in the version space implies: an upper bound on the cause.
    pub fn compute_necessary_conditions(&self, domain: &Domain) -> Cube {
        self.exclusions.iter().fold(Cube::default(), |necessary, exclusion| match &exclusion.cube.0[..] {
            [(factor, excluded)] => {
                let levels = domain.get_allowed_levels(&necessary, *factor).difference(excluded);
                necessary.with(*factor, levels)
            }
            _ => necessary,
        })
    }

    /// For each factor, the levels that the necessary conditions allow and the specific boundary does not.
    pub fn compute_undecided_levels(&self, domain: &Domain) -> Cube {
        let necessary = self.compute_necessary_conditions(domain);
        let undecided = self.specific_boundary.0.iter().map(|(factor, covered)| {
            (*factor, domain.get_allowed_levels(&necessary, *factor).difference(covered))
        });
        Cube(undecided.filter(|(_, levels)| !levels.is_empty()).collect())
    }
}

/// The levels that a condition covering `covered` cannot cover without also covering `pass_level`.
fn compute_excluded_levels(
    factor: &Factor,
    covered: &IntervalSet,
    pass_level: u64,
    is_coarse: bool,
) -> IntervalSet {
    if is_coarse {
        (factor.value_groups.iter())
            .filter(|group| covered.is_subset(group) && !group.contains(pass_level))
            .fold(factor.all_levels().difference(covered), |excluded, group| excluded.difference(group))
    } else if !factor.is_ordered || covered.ranges().len() > 1 {
        IntervalSet::singleton(pass_level)
    } else if pass_level < get_level_bounds(covered).0 {
        IntervalSet::from_range(0..pass_level + 1)
    } else {
        IntervalSet::from_range(pass_level..factor.level_count)
    }
}
