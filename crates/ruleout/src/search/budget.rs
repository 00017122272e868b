//! Limits on a search. Work is counted, not timed, so that results are the same on any machine.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// Why a search ended early. Such a search proves nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    /// It exceeded its work limit.
    WorkLimit,
    /// It reached the time limit.
    TimeLimit,
    /// The user interrupted it.
    Interrupted,
}

/// A progress update from a long search.
#[derive(Debug, Clone, Copy)]
pub struct Progress<'a> {
    /// The current stage, such as "proving: 21 to 24 conditions".
    pub stage: &'a str,
    /// The completed fraction of the stage, from 0 to 1, if it can be estimated.
    pub completed_fraction: Option<f64>,
}

type ProgressCallback = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

struct WorkCounter {
    spent: AtomicU64,
    limit: u64,
}

/// The time and work limits of a search. The default has none. Clones share their work counters.
#[derive(Clone, Default)]
pub struct Budget {
    deadline: Option<Instant>,
    interrupt_flag: Option<Arc<AtomicBool>>,
    progress_callback: Option<ProgressCallback>,
    /// One counter for each nested work limit, outermost first.
    work_counters: Vec<Arc<WorkCounter>>,
}

impl Budget {
    /// Sets the deadline to `limit` from now.
    #[must_use]
    pub fn with_time_limit(self, limit: Duration) -> Self {
        Self { deadline: Instant::now().checked_add(limit), ..self }
    }

    /// Stops the search once `flag` is true.
    #[must_use]
    pub fn with_interrupt(self, flag: Arc<AtomicBool>) -> Self {
        Self { interrupt_flag: Some(flag), ..self }
    }

    /// Passes progress updates to `callback`, which any thread may call.
    #[must_use]
    pub fn with_progress(self, callback: impl Fn(Progress<'_>) + Send + Sync + 'static) -> Self {
        Self { progress_callback: Some(Arc::new(callback)), ..self }
    }

    /// A nested budget that also stops after `work` units. A unit is roughly one 64-bit word read.
    #[must_use]
    pub fn with_work_limit(&self, work: u64) -> Self {
        let mut nested = self.clone();
        nested.work_counters.push(Arc::new(WorkCounter { spent: AtomicU64::new(0), limit: work }));
        nested
    }

    pub(crate) fn has_time_limit(&self) -> bool {
        self.deadline.is_some()
    }

    /// Whether any work limit applies. If so, the work that a search counts must be deterministic.
    pub(crate) fn has_work_limit(&self) -> bool {
        !self.work_counters.is_empty()
    }

    /// Counts `work` units, and fails if the search must stop. It may read the clock, so call it in batches.
    ///
    /// Whether threads exceed a shared work limit is deterministic, but where each stops is not:
    /// discard their partial results, or give each task its own limit.
    pub fn spend(&self, work: u64) -> Result<(), StopReason> {
        if self.interrupt_flag.as_ref().is_some_and(|flag| flag.load(Relaxed)) {
            return Err(StopReason::Interrupted);
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(StopReason::TimeLimit);
        }
        let mut is_exceeded = false;
        for counter in &self.work_counters {
            is_exceeded |= counter.spent.fetch_add(work, Relaxed).saturating_add(work) > counter.limit;
        }
        if is_exceeded { Err(StopReason::WorkLimit) } else { Ok(()) }
    }

    /// Calls the progress callback, if there is one.
    pub fn report_progress(&self, stage: &str, completed_fraction: Option<f64>) {
        if let Some(callback) = &self.progress_callback {
            callback(Progress { stage, completed_fraction });
        }
    }
}
