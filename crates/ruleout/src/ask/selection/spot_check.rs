//! Spot checks: runs that try to refute a settled diagnosis.

use fastrand::Rng;

use super::covering_array::CoveringArrayGenerator;
use super::feasibility::{ConfigurationQuery, FeasibleRegion};
use crate::ask::domain::{Configuration, Domain, Factor, get_level_bounds, sample_level};
use crate::ask::inference::Diagnosis;
use crate::ask::runs::{Observation, collect_configurations};
use crate::logic::{Cube, IntervalSet};

/// The number of runs required to support each part of a rule, so that one flaky result cannot decide it.
const MIN_SUPPORT: usize = 2;

/// With more causes than this, their failures together show that the test is not flaky, so one run is support enough.
const MAX_FULLY_SUPPORTED_CAUSE_COUNT: usize = 3;

/// The number of runs required between the ends of a long interval, inside a cause and outside it.
const MIN_INTERIOR_SUPPORT: usize = 3;

/// The list of remaining items is repeated until a cause with the lowest known rate is missed with this probability.
const MAX_MISS_PROBABILITY: f64 = 0.05;

pub(super) struct SpotChecker<'a> {
    pub domain: &'a Domain,
    pub diagnosis: &'a Diagnosis<'a>,
    pub region: &'a FeasibleRegion<'a>,
    pub observations: &'a [Observation<'a>],
}

impl SpotChecker<'_> {
    /// Returns a run that fills a gap in the coverage or, if there is none and `is_required`, any new run.
    pub fn select_check(
        &self,
        completed_count: usize,
        is_required: bool,
        rng: &mut Rng,
    ) -> Option<Configuration> {
        let rules = Vec::from_iter(&self.diagnosis.rules);
        let mut passes = collect_configurations(&self.diagnosis.passes);
        passes.extend(self.region.pending.iter().filter(|pending| !self.diagnosis.predicts_failure(pending)));
        let generator = CoveringArrayGenerator::new(self.domain, self.region, &rules, &passes);
        // Round-robin over the three types of check, so that a small number of checks includes each type.
        let gap_check = (0..3).find_map(|offset| match (completed_count + offset) % 3 {
            0 => generator.generate_run(2, rng),
            1 => (0..rules.len()).find_map(|cause_index| self.select_expected_failure(cause_index, rng)),
            _ => rules.iter().find_map(|rule| self.select_near_miss(rule, &generator, rng)),
        });
        gap_check.or_else(|| {
            let start = self.domain.sample_configuration(rng);
            if !is_required {
                return None;
            }
            (generator.generate_run(3, rng))
                .or_else(|| self.region.find_configuration_avoiding(ConfigurationQuery::near(&start), &rules))
                .or_else(|| self.select_repeat())
        })
    }

    /// The configuration with the fewest runs. A failure comes first, because only it shows a flaky cause.
    fn select_repeat(&self) -> Option<Configuration> {
        let available =
            self.observations.iter().filter(|run| self.region.is_available(run.configuration, true));
        let least_tested = available.min_by_key(|run| run.counts.failures + 2 * run.counts.passes)?;
        Some(least_tested.configuration.clone())
    }

    /// Group testing for a further cause: all items except one of each known cause.
    pub fn select_remaining_items(&self) -> Option<Configuration> {
        let (rules, item_count) = (&self.diagnosis.rules, self.domain.items.as_ref()?.len());
        let rates =
            (0..rules.len()).map(|index| self.diagnosis.count_exclusive_outcomes(Some(index)).failure_rate());
        let required_count = MAX_MISS_PROBABILITY.log(1.0 - rates.fold(1.0, f64::min).clamp(0.2, 0.99));
        let max_length = rules.iter().map(|rule| rule.0.len()).max()?;
        (0..max_length).find_map(|rotation| {
            let mut configuration = vec![1; item_count];
            for rule in rules {
                if rule.contains(&configuration) {
                    let present = rule.0.iter().filter(|(_, levels)| levels.contains(1));
                    configuration[present.cycle().nth(rotation)?.0] = 0;
                }
            }
            let is_needed = !self.diagnosis.predicts_failure(&configuration)
                && (self.count_support(|run| *run == configuration) as f64) < required_count;
            (is_needed && self.region.is_available(&configuration, true)).then_some(configuration)
        })
    }

    /// Counts the finished and the pending runs that satisfy `is_match`.
    fn count_support(&self, is_match: impl Fn(&Configuration) -> bool) -> usize {
        let matching = self.observations.iter().filter(|observation| is_match(observation.configuration));
        let pending_count = self.region.pending.iter().filter(|pending| is_match(pending)).count();
        matching.map(|observation| observation.counts.total() as usize).sum::<usize>() + pending_count
    }

    /// Returns a run that only this cause covers, with the settings that have the least support.
    fn select_expected_failure(&self, cause_index: usize, rng: &mut Rng) -> Option<Configuration> {
        let rule = &self.diagnosis.rules[cause_index];
        let other_rules = Vec::from_iter(self.diagnosis.rules.iter().filter(|&other| other != rule));
        let mut start = self.domain.sample_configuration(rng);
        let mut unsupported = Vec::new();
        for (factor_index, factor) in self.domain.factors.iter().enumerate() {
            let mut settings =
                list_required_settings(factor, self.domain.get_allowed_levels(rule, factor_index));
            rng.shuffle(&mut settings);
            let mut settings = Vec::from_iter(settings.into_iter().map(|(levels, min_support)| {
                let support = self.count_support(|configuration| {
                    levels.contains(configuration[factor_index])
                        && rule.contains(configuration)
                        && !other_rules.iter().any(|other| other.contains(configuration))
                });
                let is_relaxed =
                    other_rules.len() >= MAX_FULLY_SUPPORTED_CAUSE_COUNT && min_support == MIN_SUPPORT;
                (support as isize - if is_relaxed { 1 } else { min_support as isize }, levels)
            }));
            settings.sort_by_key(|(surplus, _)| *surplus);
            start[factor_index] = sample_level(&settings[0].1, rng);
            settings.retain(|(surplus, _)| *surplus < 0);
            unsupported.extend(settings.into_iter().map(|(_, levels)| (factor_index, levels)));
        }
        let configuration = unsupported.into_iter().find_map(|(factor, levels)| {
            let mut start = start.clone();
            start[factor] = sample_level(&levels, rng);
            let cube = rule.with(factor, levels);
            let query = ConfigurationQuery::near(&start).inside(&cube).outside(&other_rules);
            self.region
                .find_configuration_avoiding(query, &[])
                .or_else(|| self.region.find_configuration(query.allow_repeats()))
        });
        configuration.or_else(|| self.select_term_generalization(rule, &start))
    }

    /// If `rule` implies one disjunct of a defined term, returns a run that satisfies another disjunct instead.
    fn select_term_generalization(&self, rule: &Cube, start: &Configuration) -> Option<Configuration> {
        let rules = Vec::from_iter(&self.diagnosis.rules);
        self.domain.defined_terms.iter().find_map(|disjuncts| {
            let implied = disjuncts.iter().find(|disjunct| rule.is_subset(disjunct))?;
            let remainder =
                Cube(rule.0.iter().filter(|(factor, _)| implied.get(*factor).is_none()).cloned().collect());
            (disjuncts.iter().filter_map(|disjunct| remainder.intersection(disjunct)))
                .filter(|cube| self.count_support(|run| cube.contains(run) && !rule.contains(run)) == 0)
                .find_map(|cube| {
                    self.region
                        .find_configuration(ConfigurationQuery::near(start).inside(&cube).outside(&rules))
                })
        })
    }

    /// Returns a run that is expected to pass because it violates exactly one condition of `rule`.
    fn select_near_miss(
        &self,
        rule: &Cube,
        generator: &CoveringArrayGenerator,
        rng: &mut Rng,
    ) -> Option<Configuration> {
        let rules = Vec::from_iter(&self.diagnosis.rules);
        // Each entry is a cube that violates one condition, with its required support.
        let mut near_misses = Vec::new();
        for (factor_index, levels) in &rule.0 {
            let factor = &self.domain.factors[*factor_index];
            let complement = factor.all_levels().difference(levels);
            let violate = |levels| rule.with(*factor_index, levels);
            if factor.is_ordered {
                let (min, max) = get_level_bounds(levels);
                let adjacent =
                    complement.intersection(&IntervalSet::from_range(min.saturating_sub(1)..max + 2));
                for level in adjacent.iter() {
                    let cube = violate(IntervalSet::singleton(level));
                    // A bound can depend on another condition's value, as a bound on a product does.
                    for (other, other_levels) in rule.0.iter().filter(|(other, _)| other != factor_index) {
                        let classes = self.domain.factors[*other].partition_levels(other_levels);
                        near_misses.extend(classes.into_iter().map(|class| (cube.with(*other, class), 1)));
                    }
                    near_misses.push((cube, MIN_SUPPORT));
                }
                let settings = list_required_settings(factor, &complement).into_iter();
                near_misses.extend(settings.map(|(levels, support)| {
                    (violate(levels), if support == MIN_SUPPORT { 1 } else { support })
                }));
            } else {
                near_misses
                    .extend(complement.iter().map(|level| (violate(IntervalSet::singleton(level)), 1)));
                near_misses.push((violate(complement), MIN_SUPPORT));
            }
        }
        rng.shuffle(&mut near_misses);
        near_misses.into_iter().find_map(|(cube, min_support)| {
            if self.count_support(|run| cube.contains(run) && !self.diagnosis.predicts_failure(run))
                >= min_support
            {
                return None;
            }
            generator.generate_run_inside(&cube, rng).or_else(|| {
                let start = self.domain.sample_configuration(rng);
                self.region.find_configuration(
                    ConfigurationQuery::near(&start).inside(&cube).outside(&rules).allow_repeats(),
                )
            })
        })
    }
}

/// The subsets of `levels` to sample, each with the number of runs that it needs.
///
/// A long interval needs its ends, its interior, and the neighbour of an end, which exposes a periodic cause.
fn list_required_settings(factor: &Factor, levels: &IntervalSet) -> Vec<(IntervalSet, usize)> {
    let classes = factor.partition_levels(levels);
    let is_long_list = factor.is_high_cardinality() && !factor.is_ordered && classes.len() > 1;
    let mut settings = Vec::new();
    for class in classes {
        if class.count() > 1 {
            settings.push((IntervalSet::singleton(get_level_bounds(&class).0), 1));
            settings.push((class, MIN_INTERIOR_SUPPORT));
        } else {
            settings.push((class, if is_long_list { 1 } else { MIN_SUPPORT }));
        }
    }
    settings
}
