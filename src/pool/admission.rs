//! When a worker has room for another job.
//!
//! A started job holds memory and can no longer move to another worker, so a worker starts one only
//! while fewer of its tasks are runnable than its limit. That limit is one: jobs that wait all
//! start, and jobs that compute run one after another.
//!
//! A task may never stop yielding, though, and may be waiting for a job in the queue. So a worker
//! that has gone long without room raises its limit by enough for one more, and keeps it there
//! until it runs dry. It cannot tell an endless job from a long one, so it is more patient each time.

use std::time::{Duration, Instant};

/// The limit rises after this many rounds of the run queue without room,
const PATIENCE_ROUNDS: u32 = 128;

/// or sooner if rounds are slow: after this long, and as long again for each earlier rise.
const PATIENCE_STEP: Duration = Duration::from_millis(1);

pub(super) struct Admission {
    limit: usize,
    /// How many of the runnable tasks may be there because the limit rose.
    rises: usize,
    /// The limit has risen, and no job has used the room yet.
    rise_unused: bool,
    full_rounds: u32,
    full_since: Option<Instant>,
}

impl Admission {
    pub(super) fn new() -> Self {
        Self {
            limit: 1,
            rises: 0,
            rise_unused: false,
            full_rounds: 0,
            full_since: None,
        }
    }

    /// How many jobs may start before the next round. Call it once a round.
    #[inline]
    pub(super) fn room(&mut self, runnable: usize) -> usize {
        if runnable == 0 {
            *self = Self::new();
        }
        self.rises = self.rises.min(runnable);
        if runnable >= self.limit && self.is_out_of_patience() {
            self.limit = runnable + 1;
            self.rise_unused = true;
            self.restart_patience();
        }
        self.limit.saturating_sub(runnable)
    }

    #[inline]
    pub(super) fn job_started(&mut self) {
        self.rises += usize::from(std::mem::take(&mut self.rise_unused));
        self.restart_patience();
    }

    /// Room that nothing wants is not saved up for a later flood.
    #[inline]
    pub(super) fn queue_was_empty(&mut self, runnable: usize) {
        self.limit = self.limit.min(runnable + 1);
    }

    fn restart_patience(&mut self) {
        self.full_rounds = 0;
        self.full_since = None;
    }

    fn is_out_of_patience(&mut self) -> bool {
        self.full_rounds += 1;
        if self.full_rounds >= PATIENCE_ROUNDS {
            return true;
        }
        // Reading the clock costs more than a quick round does. Loom needs runs to repeat exactly.
        if !self.full_rounds.is_power_of_two() || cfg!(twoply_loom) {
            return false;
        }
        let now = Instant::now();
        let waited = now - *self.full_since.get_or_insert(now);
        waited.as_nanos() > PATIENCE_STEP.as_nanos() * (self.rises as u128 + 1)
    }
}
