//! Greedy covering arrays of strength 2 and 3, built one run at a time (combinatorial interaction testing).

use std::ops::ControlFlow;

use fastrand::Rng;

use super::feasibility::{ConfigurationQuery, FeasibleRegion};
use crate::ask::domain::{Configuration, Domain, sample_level};
use crate::bits::BitSet;
use crate::logic::{Cube, IntervalSet};

/// With more combinations than this, a seeded random sample of `COMBINATION_SAMPLE_SIZE` is used instead.
const MAX_ENUMERATED_COMBINATION_COUNT: f64 = 2.5e6;
const COMBINATION_SAMPLE_SIZE: usize = 200_000;

/// The maximum number of uncovered combinations that one run is optimised for.
const MAX_TARGET_COUNT: usize = 20_000;

/// When counting uncovered combinations, those after this many are assumed to be feasible.
const MAX_FEASIBILITY_CHECK_COUNT: usize = 1_000;

/// One equivalence class of a factor's levels.
struct Setting {
    factor: usize,
    levels: IntervalSet,
    /// The indices of the passes that have this setting.
    passes: BitSet,
    /// The indices of the excluded cubes whose condition on `factor` contains `levels`.
    matching_exclusions: Vec<usize>,
}

/// Tracks which combinations of up to three settings outside `rules` occur in a pass.
pub(in crate::ask) struct CoveringArrayGenerator<'a> {
    domain: &'a Domain,
    region: &'a FeasibleRegion<'a>,
    rules: &'a [&'a Cube],
    /// Sorted by factor.
    settings: Vec<Setting>,
    /// The number of conditions of each excluded cube: a rule or a forbidden cube with at most three.
    exclusion_lengths: Vec<usize>,
}

impl<'a> CoveringArrayGenerator<'a> {
    pub fn new(
        domain: &'a Domain,
        region: &'a FeasibleRegion,
        rules: &'a [&'a Cube],
        passes: &[&Configuration],
    ) -> Self {
        let exclusions = Vec::from_iter(
            region.forbidden_cubes().chain(rules.iter().copied()).filter(|cube| cube.0.len() <= 3),
        );
        let mut settings = Vec::new();
        for (factor_index, factor) in domain.factors.iter().enumerate() {
            // Levels that are excluded outright are removed first, so that the boundary values are feasible.
            let feasible_levels = (exclusions.iter().filter(|cube| cube.0.len() == 1))
                .filter_map(|cube| cube.get(factor_index))
                .fold(factor.all_levels(), |remaining, excluded| remaining.difference(excluded));
            for levels in factor.partition_levels(&feasible_levels) {
                let is_match =
                    |cube: &Cube| cube.get(factor_index).is_some_and(|outer| levels.is_subset(outer));
                settings.push(Setting {
                    factor: factor_index,
                    passes: passes.iter().map(|pass| levels.contains(pass[factor_index])).collect(),
                    matching_exclusions: (0..exclusions.len())
                        .filter(|&index| is_match(exclusions[index]))
                        .collect(),
                    levels,
                });
            }
        }
        let exclusion_lengths = exclusions.iter().map(|cube| cube.0.len()).collect();
        Self { domain, region, rules, settings, exclusion_lengths }
    }

    /// Whether the combinations of `strength` settings are sampled and not enumerated.
    pub fn is_sampled(&self, strength: usize) -> bool {
        let divisors = 1..=strength.min(self.domain.factors.len());
        let estimated_count: f64 =
            divisors.map(|divisor| self.settings.len() as f64 / divisor as f64).product();
        estimated_count > MAX_ENUMERATED_COMBINATION_COUNT
    }

    /// Calls `visit` with the indices of each combination of `strength` settings, and whether a pass covers it.
    fn visit_combinations(
        &self,
        strength: usize,
        mut visit: impl FnMut(&[usize], bool) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let settings = &self.settings;
        let strength = strength.min(self.domain.factors.len());
        // A shorter combination is padded by repeating its last setting.
        let mut visit_padded = |combination: [usize; 3]| {
            let [first, second, third] = combination.map(|setting| settings[setting].passes.words());
            let is_covered = first
                .iter()
                .zip(second)
                .zip(third)
                .any(|((first, second), third)| first & second & third != 0);
            visit(&combination[..strength], is_covered)
        };
        let factors_differ = |left: usize, right: usize| settings[left].factor != settings[right].factor;
        if strength > 1 && self.is_sampled(strength) {
            let mut rng = Rng::with_seed(0);
            return (0..COMBINATION_SAMPLE_SIZE).try_for_each(|_| {
                let [first, second, third] = std::array::from_fn(|_| rng.usize(..settings.len()));
                if factors_differ(first, second)
                    && (strength == 2 || factors_differ(first, third) && factors_differ(second, third))
                {
                    visit_padded([first, second, if strength == 2 { second } else { third }])
                } else {
                    ControlFlow::Continue(())
                }
            });
        }
        let find_later_settings = |setting: usize| {
            settings.partition_point(|other| other.factor <= settings[setting].factor)..settings.len()
        };
        (0..settings.len()).try_for_each(|first| match strength {
            1 => visit_padded([first; 3]),
            2 => find_later_settings(first).try_for_each(|second| visit_padded([first, second, second])),
            _ => find_later_settings(first).try_for_each(|second| {
                find_later_settings(second).try_for_each(|third| visit_padded([first, second, third]))
            }),
        })
    }

    /// Whether `combination` is a subset of a single excluded cube.
    fn is_excluded(&self, combination: &[usize]) -> bool {
        let matches = combination.iter().flat_map(|&setting| &self.settings[setting].matching_exclusions);
        matches.clone().any(|index| {
            matches.clone().filter(|&other| other == index).count() == self.exclusion_lengths[*index]
        })
    }

    /// Returns up to `MAX_TARGET_COUNT` uncovered combinations of `strength` settings.
    fn collect_uncovered(&self, strength: usize) -> Vec<Vec<usize>> {
        let mut uncovered = Vec::new();
        let _ = self.visit_combinations(strength, |combination, is_covered| {
            if !is_covered && !self.is_excluded(combination) {
                uncovered.push(combination.to_vec());
            }
            if uncovered.len() < MAX_TARGET_COUNT {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        });
        uncovered
    }

    fn build_cube(&self, combination: &[usize]) -> Cube {
        let settings = combination.iter().map(|&setting| &self.settings[setting]);
        settings.fold(Cube::default(), |cube, setting| cube.with(setting.factor, setting.levels.clone()))
    }

    fn find_configuration(&self, inside: &Cube, start: &Configuration) -> Option<Configuration> {
        self.region.find_configuration_avoiding(
            ConfigurationQuery::near(start).inside(inside).outside(self.rules),
            &[],
        )
    }

    /// Returns a new configuration that covers at least one uncovered combination of `strength` settings.
    pub fn generate_run(&self, strength: usize, rng: &mut Rng) -> Option<Configuration> {
        let mut uncovered = self.collect_uncovered(strength);
        rng.shuffle(&mut uncovered);
        let start = self.find_configuration(&Cube::default(), &self.domain.sample_configuration(rng))?;
        let mut cubes = uncovered.iter().map(|combination| self.build_cube(combination));
        let first_feasible = cubes.find(|cube| self.find_configuration(cube, &start).is_some())?;
        self.maximize_coverage(&first_feasible, &uncovered, rng)
    }

    /// Returns a new configuration in `cube` and outside the rules that covers many uncovered pairs.
    pub fn generate_run_inside(&self, cube: &Cube, rng: &mut Rng) -> Option<Configuration> {
        self.find_configuration(cube, &self.domain.sample_configuration(rng))?;
        self.maximize_coverage(cube, &self.collect_uncovered(2), rng)
    }

    /// Random-restart hill climbing on the number of `targets` covered, changing one factor at a time.
    fn maximize_coverage(
        &self,
        inside: &Cube,
        targets: &[Vec<usize>],
        rng: &mut Rng,
    ) -> Option<Configuration> {
        let mut targets_by_setting = vec![Vec::new(); self.settings.len()];
        for target in targets {
            target.iter().for_each(|&setting| targets_by_setting[setting].push(target));
        }
        let has_setting = |configuration: &Configuration, setting: usize| {
            self.settings[setting].levels.contains(configuration[self.settings[setting].factor])
        };
        let covers_target = |configuration: &Configuration, target: &[usize]| {
            target.iter().all(|&setting| has_setting(configuration, setting))
        };
        let compute_gain = |configuration: &Configuration, setting: usize| {
            targets_by_setting[setting].iter().filter(|target| covers_target(configuration, target)).count()
        };
        let climb_from_random_start = |_| {
            let mut configuration =
                self.find_configuration(inside, &self.domain.sample_configuration(rng))?;
            for setting in (0..2).flat_map(|_| 0..self.settings.len()) {
                let Setting { factor, levels, .. } = &self.settings[setting];
                if inside.get(*factor).is_some() || has_setting(&configuration, setting) {
                    continue;
                }
                let first_setting = self.settings.partition_point(|other| other.factor < *factor);
                let current_setting =
                    (first_setting..self.settings.len()).find(|&other| has_setting(&configuration, other));
                let current_gain = current_setting.map_or(0, |setting| compute_gain(&configuration, setting));
                let previous_level =
                    std::mem::replace(&mut configuration[*factor], sample_level(levels, rng));
                let mut exclusions = self.region.forbidden_cubes().chain(self.rules.iter().copied());
                if compute_gain(&configuration, setting) <= current_gain
                    || exclusions.any(|cube| cube.contains(&configuration))
                {
                    configuration[*factor] = previous_level;
                }
            }
            self.find_configuration(inside, &configuration)
        };
        let restart_count = (MAX_TARGET_COUNT / (targets.len() + self.settings.len())).clamp(1, 8);
        (0..restart_count).filter_map(climb_from_random_start).max_by_key(|configuration| {
            targets.iter().filter(|target| covers_target(configuration, target)).count()
        })
    }

    /// Counts the combinations of `strength` settings that a pass covers, and the feasible ones that none does.
    /// Also returns the first `max_listed_count` of the latter.
    pub fn count_combinations(&self, strength: usize, max_listed_count: usize) -> (usize, usize, Vec<Cube>) {
        let mut listed = Vec::new();
        let (mut covered_count, mut uncovered_count, mut remaining_checks) =
            (0, 0, 0..MAX_FEASIBILITY_CHECK_COUNT);
        let start = self.find_configuration(&Cube::default(), &vec![0; self.domain.factors.len()]);
        let _ = self.visit_combinations(strength, |combination, is_covered| {
            if is_covered {
                covered_count += 1;
            } else if let Some(start) = start.as_ref().filter(|_| !self.is_excluded(combination)) {
                let is_feasible = remaining_checks.next().is_none()
                    || self.find_configuration(&self.build_cube(combination), start).is_some();
                uncovered_count += usize::from(is_feasible);
                if is_feasible && listed.len() < max_listed_count {
                    listed.push(self.build_cube(combination));
                }
            }
            ControlFlow::Continue(())
        });
        (covered_count, uncovered_count, listed)
    }
}
