//! Outcomes counted by configuration.

use std::ops::{AddAssign, Sub};

use indexmap::IndexMap;

use crate::ask::Outcome;
use crate::ask::domain::Configuration;

/// A configuration is not repeated once it has this many failures and passes in total.
const MAX_RUNS_PER_CONFIGURATION: u32 = 100;

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(in crate::ask) struct OutcomeCounts {
    pub failures: u32,
    pub passes: u32,
}

impl OutcomeCounts {
    pub fn total(self) -> u32 {
        self.failures + self.passes
    }

    pub fn is_mixed(self) -> bool {
        self.failures > 0 && self.passes > 0
    }

    /// 0 if there are no runs.
    pub fn failure_rate(self) -> f64 {
        f64::from(self.failures) / f64::from(self.total().max(1))
    }
}

impl AddAssign for OutcomeCounts {
    fn add_assign(&mut self, other: Self) {
        self.failures += other.failures;
        self.passes += other.passes;
    }
}

impl Sub for OutcomeCounts {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { failures: self.failures - other.failures, passes: self.passes - other.passes }
    }
}

impl std::iter::Sum for OutcomeCounts {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        let mut total = Self::default();
        terms.for_each(|counts| total += counts);
        total
    }
}

/// The outcomes of all runs of one configuration.
#[derive(Debug, Clone)]
pub(in crate::ask) struct Observation<'a> {
    pub configuration: &'a Configuration,
    pub counts: OutcomeCounts,
    pub was_skipped: bool,
    /// The index of its first run, not counting skipped runs.
    pub first_run_index: usize,
}

impl Observation<'_> {
    pub fn is_repeatable(&self) -> bool {
        !self.was_skipped && self.counts.total() < MAX_RUNS_PER_CONFIGURATION
    }
}

/// Returns one observation per distinct configuration, in order of first run.
pub(in crate::ask) fn count_outcomes<'a>(
    runs: impl Iterator<Item = (&'a Configuration, Outcome)>,
) -> Vec<Observation<'a>> {
    let mut observations = IndexMap::<_, _, foldhash::fast::RandomState>::default();
    let mut run_index = 0;
    for (configuration, outcome) in runs {
        let observation = observations.entry(configuration).or_insert(Observation {
            configuration,
            counts: OutcomeCounts::default(),
            was_skipped: false,
            first_run_index: run_index,
        });
        match outcome {
            Outcome::Yes => observation.counts.failures += 1,
            Outcome::No => observation.counts.passes += 1,
            Outcome::Skip => observation.was_skipped = true,
        }
        run_index += usize::from(outcome != Outcome::Skip);
    }
    observations.into_values().collect()
}

pub(in crate::ask) fn collect_configurations<'a>(
    observations: &[&Observation<'a>],
) -> Vec<&'a Configuration> {
    observations.iter().map(|observation| observation.configuration).collect()
}
