//! Batched work accounting, for steps too small to justify a call of [`Budget::spend`] each.

use super::{Budget, StopReason};

const BATCH_WORK: u64 = 1 << 16;

/// Accumulates work, and charges it to a budget every [`BATCH_WORK`] units.
pub(crate) struct WorkMeter {
    budget: Budget,
    pending_work: u64,
}

impl WorkMeter {
    pub fn new(budget: &Budget) -> Self {
        Self { budget: budget.clone(), pending_work: 0 }
    }

    pub fn budget(&self) -> &Budget {
        &self.budget
    }

    #[inline(always)]
    pub fn spend(&mut self, work: usize) -> Result<(), StopReason> {
        self.pending_work += work as u64;
        if self.pending_work < BATCH_WORK {
            return Ok(());
        }
        self.budget.spend(std::mem::take(&mut self.pending_work))
    }
}

impl Drop for WorkMeter {
    fn drop(&mut self) {
        // If this exceeds the limit, the next call of `Budget::spend` returns the error.
        self.budget.spend(self.pending_work).ok();
    }
}
