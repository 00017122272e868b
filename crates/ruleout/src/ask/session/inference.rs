//! Runs inference on a session's rows, and compares its answer with that of `learn`.

use std::sync::OnceLock;

use super::Session;
use crate::ask::Outcome;
use crate::ask::inference::{Diagnosis, Posterior, Prior};
use crate::ask::runs::{Observation, count_outcomes};
use crate::ask::selection::ExperimentSelector;
use crate::learn::description_length::TwoPartCode;
use crate::learn::{LearnOptions, learn};
use crate::logic::Cube;
use crate::search::Budget;
use crate::table::{Examples, Fit};

#[derive(Clone, Default)]
pub(super) struct InferenceState {
    pub budget: Budget,
    /// The posterior given all rows.
    posterior: OnceLock<Posterior>,
}

impl InferenceState {
    pub fn invalidate(&mut self) {
        self.posterior.take();
    }
}

impl std::fmt::Debug for InferenceState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("InferenceState").finish_non_exhaustive()
    }
}

impl Session {
    /// Calls `callback`, during which inference stops early once `budget` is exhausted. Such a result is never settled.
    pub fn with_budget<T>(&mut self, budget: &Budget, callback: impl FnOnce(&mut Self) -> T) -> T {
        let outer_budget = std::mem::replace(&mut self.inference.budget, budget.clone());
        let result = callback(self);
        self.inference.budget = outer_budget;
        if self.inference.posterior.get().is_some_and(|posterior| posterior.is_truncated) {
            self.inference.invalidate();
        }
        result
    }

    /// Runs inference on the first `row_count` rows, and calls `callback` with a selector over its result.
    pub(super) fn with_selector<T>(
        &self,
        row_count: usize,
        callback: impl FnOnce(&mut ExperimentSelector) -> T,
    ) -> T {
        let ignores_empty_run = self.ignores_empty_run(row_count);
        let runs = self.configurations.iter().zip(&self.steps).take(row_count).filter_map(
            |(configuration, step)| {
                let is_ignored = ignores_empty_run && step.item_count == Some(0);
                Some((configuration.as_ref()?, if is_ignored { Outcome::Skip } else { step.outcome }))
            },
        );
        let observations = count_outcomes(runs);
        let sample_posterior = || self.sample_posterior(&observations, row_count);
        let posterior = match row_count == self.steps.len() {
            true => self.inference.posterior.get_or_init(sample_posterior),
            false => &sample_posterior(),
        };
        let diagnosis = Diagnosis::new(&self.domain, &observations, posterior.select_answer());
        callback(&mut ExperimentSelector::new(
            &self.domain,
            self.pool.as_ref(),
            &observations,
            posterior,
            &diagnosis,
        ))
    }

    /// Whether every run with no items and every run with all items failed. A test runner that is given no
    /// names usually runs everything, so the empty run is then no evidence.
    pub(super) fn ignores_empty_run(&self, row_count: usize) -> bool {
        let always_fails = |item_count: usize| {
            let mut runs =
                self.steps[..row_count].iter().filter(|step| step.item_count == Some(item_count)).peekable();
            runs.peek().is_some() && runs.all(|step| step.outcome == Outcome::Yes)
        };
        self.domain
            .items
            .as_ref()
            .is_some_and(|items| items.len() > 1 && always_fails(0) && always_fails(items.len()))
    }

    /// With a pool, the prior is `learn`'s code for the rules, and one chain starts from `learn`'s answer.
    fn sample_posterior(&self, observations: &[Observation], row_count: usize) -> Posterior {
        let examples = self.pool.as_ref().and_then(|_| self.select_mixed_examples(row_count));
        let prior = match &examples {
            Some(examples) => {
                Prior::from_code_lengths(&self.domain, &TwoPartCode::new(examples, 1.0).condition_bits)
            }
            None => Prior::new(&self.domain),
        };
        let start = examples.and_then(|examples| {
            self.domain.encode_definition(&self.run_learner(&examples)?.definition).ok()
        });
        Posterior::new(&self.domain, observations, &prior, start, &self.inference.budget)
    }

    /// `learn`'s answer, if it fits every run and is shorter than `rules`.
    pub(super) fn find_shorter_rival(&self, rules: &[Cube]) -> Option<Vec<Cube>> {
        let fit = self.run_learner(&self.select_mixed_examples(self.steps.len())?)?;
        let is_rival = fit.false_positives.is_empty()
            && fit.false_negatives.is_empty()
            && fit.definition.size() < self.domain.decode_cubes(rules).size();
        is_rival.then(|| self.domain.encode_definition(&fit.definition).ok())?
    }

    /// The examples among the first `row_count` rows, if both outcomes occur in them.
    fn select_mixed_examples(&self, row_count: usize) -> Option<Examples> {
        let count_rows =
            |outcome| self.steps[..row_count].iter().filter(|step| step.outcome == outcome).count();
        let (failure_count, pass_count) = (count_rows(Outcome::Yes), count_rows(Outcome::No));
        let examples = (failure_count > 0 && pass_count > 0).then(|| self.to_examples().ok())??;
        Some(examples.select(&Vec::from_iter(0..failure_count + pass_count)))
    }

    fn run_learner(&self, examples: &Examples) -> Option<Fit> {
        self.inference.budget.spend(0).ok()?;
        learn(examples, &LearnOptions::default(), &self.inference.budget).ok().map(|result| result.fit)
    }
}
