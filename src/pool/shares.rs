//! Keeps one worker from taking a whole burst of jobs that wait.
//!
//! Such jobs start in a fraction of a microsecond each, and never move. So a peer that the system
//! keeps off its core for a moment would get none of them (`pool/burst-equal`). A worker that has
//! pulled ahead therefore offers its core, briefly, until the peer has caught up. It cannot tell
//! that peer from one that is stuck in a job, so after each offer in vain it makes the next later.
//!
//! The counts are only hints, so loom need not see them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// How many tasks a worker gains between two looks at its peers, at least.
const STRIDE: usize = 4;
const LONGEST_OFFER: Duration = Duration::from_micros(200);

/// Whether `few` tasks are clearly fewer than `many`. Evening them out has a cost, so small
/// differences do not count.
#[inline]
pub(super) fn is_much_less(few: usize, many: usize) -> bool {
    many > 2 && few < many - many / 32 - 2
}

#[derive(Default)]
#[repr(align(128))]
struct Count(AtomicUsize);

/// How many tasks each worker has, or `usize::MAX` while it is busy with them.
pub(super) struct Shares(Box<[Count]>);

impl Shares {
    pub(super) fn new(workers: usize) -> Self {
        Self((0..workers).map(|_| Count::default()).collect())
    }

    #[inline]
    pub(super) fn report(&self, worker: usize, tasks: Option<usize>) {
        (self.0[worker].0).store(tasks.unwrap_or(usize::MAX), Relaxed);
    }

    fn has_laggard(&self, tasks: usize) -> bool {
        (self.0.iter()).any(|count| is_much_less(count.0.load(Relaxed), tasks))
    }
}

/// One worker's side.
pub(super) struct Lead {
    /// The fewest tasks that it has had since it last looked.
    base: usize,
    stride: usize,
}

impl Lead {
    pub(super) fn new() -> Self {
        let (base, stride) = (0, STRIDE);
        Self { base, stride }
    }

    /// Whether a worker that has this many tasks should call `let_peers_catch_up`.
    #[inline]
    pub(super) fn is_due(&mut self, tasks: usize) -> bool {
        self.base = self.base.min(tasks);
        // A stride that was earned with many tasks must not outlast them.
        self.stride = self.stride.min(self.base.max(STRIDE));
        tasks - self.base >= self.stride && !cfg!(twoply_loom)
    }

    #[cold]
    pub(super) fn let_peers_catch_up(
        &mut self,
        shares: &Shares,
        tasks: usize,
        has_jobs: impl Fn() -> bool,
    ) {
        self.base = tasks;
        let mut since = None;
        while shares.has_laggard(tasks) {
            if !has_jobs() {
                return;
            }
            if since.get_or_insert_with(Instant::now).elapsed() > LONGEST_OFFER {
                self.stride *= 2;
                return;
            }
            thread::yield_now();
        }
        self.stride = STRIDE.max(tasks / 32);
    }
}
