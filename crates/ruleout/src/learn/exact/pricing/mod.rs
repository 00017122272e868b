//! The pricing subproblem of column generation: finding rules with a negative reduced cost.
//!
//! If there is none, the dual objective is a lower bound on the size of every consistent definition.

mod branching;
mod problem;
mod search;

use rayon::prelude::*;

pub(super) use problem::PricingProblem;
pub(super) use search::{PricingParameters, PricingResult};

use crate::search::{Budget, StopReason};
use search::search_from_seed;

/// Seeds are searched sequentially until this much work is done, so that small problems use no threads.
const MIN_PARALLEL_WORK: u64 = 1 << 21;
/// The rule count is checked after each batch of this many seeds, before the rules can fill the memory.
const SEED_BATCH_SIZE: usize = 32;

impl PricingProblem<'_> {
    /// Searches from every row as the seed, and merges the results in seed order.
    pub fn solve(&self, parameters: PricingParameters, budget: &Budget) -> Result<PricingResult, StopReason> {
        let mut merged = PricingResult { rules: Vec::new(), is_complete: true, work: 0 };
        let mut seeds = 0..self.row_count;
        while merged.work < MIN_PARALLEL_WORK
            && let Some(seed) = seeds.next()
        {
            merged.merge(search_from_seed(self, seed, parameters, budget)?)?;
        }
        for batch in Vec::from_iter(seeds).chunks(SEED_BATCH_SIZE) {
            let results: Result<Vec<PricingResult>, StopReason> = batch
                .par_iter()
                .with_max_len(1)
                .map(|&seed| search_from_seed(self, seed, parameters, budget))
                .collect();
            results?.into_iter().try_for_each(|result| merged.merge(result))?;
        }
        Ok(merged)
    }
}
