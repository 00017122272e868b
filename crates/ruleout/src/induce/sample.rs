//! The examples that the separable search sees. The optimum on a subset is a lower bound for the whole, so
//! the sample grows only by the errors of its best program (counterexample-guided sampling).

use super::coverage::Evaluation;
use super::datalog::Relation;
use super::task::{Negatives, Task};
use crate::index::TupleSet;

/// Up to this many noisy examples of each label, or tuples of a closed world, are all taken.
const MAX_COMPLETE_COUNT: usize = 4000;
const INITIAL_COUNT: usize = 128;

#[derive(Clone)]
pub(super) struct Sample {
    pub positives: TupleSet,
    pub negatives: TupleSet,
    rng: fastrand::Rng,
}

/// Adds about `count` random rows of `relation`, or all of them if that is not many more.
fn draw_rows(relation: &Relation, count: usize, sample: &mut TupleSet, rng: &mut fastrand::Rng) {
    if relation.row_count() <= 2 * count {
        relation.rows().for_each(|row| _ = sample.insert(row));
    } else {
        (0..count).for_each(|_| {
            _ = sample.insert(relation.get_row(rng.u32(..relation.row_count() as u32) as usize))
        });
    }
}

impl Sample {
    pub fn empty(arity: usize) -> Self {
        Self {
            positives: TupleSet::new(arity),
            negatives: TupleSet::new(arity),
            rng: fastrand::Rng::with_seed(0),
        }
    }

    pub fn new(task: &Task, is_exact: bool) -> Self {
        let mut sample = Self::empty(task.positives.arity());
        // With no noise, a counterexample is as informative as many examples. With noise, all errors are needed.
        let is_complete = |count: usize| !is_exact && count <= MAX_COMPLETE_COUNT;
        let count = match &task.negatives {
            Negatives::Listed(negatives) => task.positives.row_count().max(negatives.row_count()),
            Negatives::ClosedWorld(_) => task.positives.row_count(),
        };
        sample.draw_examples(task, if is_complete(count) { count } else { INITIAL_COUNT });
        if let Negatives::ClosedWorld(domains) = &task.negatives {
            sample.draw_closed_world_negatives(task, domains);
        }
        sample
    }

    fn draw_examples(&mut self, task: &Task, count: usize) {
        draw_rows(&task.positives, count, &mut self.positives, &mut self.rng);
        if let Negatives::Listed(negatives) = &task.negatives {
            draw_rows(negatives, count, &mut self.negatives, &mut self.rng);
        }
    }

    fn draw_closed_world_negatives(&mut self, task: &Task, domains: &[Vec<u32>]) {
        let tuple_count = domains.iter().fold(1usize, |count, domain| count.saturating_mul(domain.len()));
        let is_complete = tuple_count <= MAX_COMPLETE_COUNT;
        for mut remainder in 0..if is_complete { tuple_count } else { INITIAL_COUNT } {
            let select_constant = |domain: &Vec<u32>| {
                let index = if is_complete {
                    remainder % domain.len()
                } else {
                    self.rng.u32(..domain.len() as u32) as usize
                };
                remainder /= domain.len();
                domain[index]
            };
            let tuple: Vec<u32> = domains.iter().map(select_constant).collect();
            if task.positives.find_row(&tuple).is_none() {
                self.negatives.insert(&tuple);
            }
        }
    }

    /// The number of errors to add in one step.
    pub fn get_growth_limit(&self) -> usize {
        INITIAL_COUNT.max(self.positives.len().max(self.negatives.len()) / 2)
    }

    /// Adds false positives of `evaluation`, and returns whether any was new.
    pub fn add_false_positives(&mut self, evaluation: &Evaluation) -> bool {
        let (previous_count, max_count) =
            (self.negatives.len(), self.negatives.len() + self.get_growth_limit());
        for tuple in evaluation.total.negatives.iter() {
            if self.negatives.len() < max_count {
                self.negatives.insert(tuple);
            }
        }
        self.negatives.len() > previous_count
    }

    /// Adds errors of `evaluation`, and returns whether any was new. If errors may be noise, it adds as many
    /// random examples, so that they do not dominate.
    pub fn add_errors(&mut self, task: &Task, evaluation: &Evaluation, is_exact: bool) -> bool {
        let previous_count = self.positives.len() + self.negatives.len();
        let max_count = self.positives.len() + self.get_growth_limit();
        for row in (!evaluation.total.positives.clone()).iter() {
            if self.positives.len() < max_count {
                self.positives.insert(task.positives.get_row(row));
            }
        }
        self.add_false_positives(evaluation);
        let added_count = self.positives.len() + self.negatives.len() - previous_count;
        if !is_exact {
            self.draw_examples(task, added_count);
        }
        added_count > 0
    }
}
