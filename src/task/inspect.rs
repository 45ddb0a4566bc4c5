//! Looking at a running executor, from its own thread or another.

use std::sync::mpsc;
use std::time::Duration;

use crate::remote::{Job, Mailbox, Purpose};
use crate::rt::executor::Dump;
use crate::rt::task::{SchedulerRef, with_executor};
use crate::stackful::{leaks, stack};

/// An executor's counters. Reading them takes constant time.
///
/// `polls` and `parks` only grow, and calls of [`block_on`](crate::block_on) on one thread share
/// them: subtract two readings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// Spawned tasks that have not finished.
    pub live_tasks: usize,
    /// How many times a task has been polled.
    pub polls: u64,
    /// How many times the executor has had nothing to run, and so waited.
    pub parks: u64,
    /// Stacks that this thread's fibers hold.
    pub stacks_in_use: usize,
    /// Stacks that this thread keeps for the next fibers.
    pub stacks_pooled: usize,
    /// Fibers of this thread that were [cancelled](crate::stackful#cancellation) and could not be
    /// ended. Their stacks stay in use.
    pub fibers_leaked: usize,
}

impl Stats {
    pub(crate) fn of(scheduler: SchedulerRef<'_>) -> Self {
        let (stacks_in_use, stacks_pooled) = stack::counts();
        Self {
            live_tasks: scheduler.live_tasks(),
            polls: scheduler.counters().polls.get(),
            parks: scheduler.counters().parks.get(),
            stacks_in_use,
            stacks_pooled,
            fibers_leaked: leaks::count(),
        }
    }
}

/// The unfinished tasks of the executor that this thread is running.
///
/// # Panics
///
/// If no executor is running on this thread.
///
/// # Example
///
/// ```
/// twoply::block_on(async {
///     twoply::task::Builder::new().name("worker").spawn(async {});
///     assert!(twoply::task::dump().to_string().contains(r#""worker" (async): not started"#));
/// });
/// ```
#[track_caller]
pub fn dump() -> Dump {
    with_executor("task::dump", Dump::of)
}

/// The counters of the executor that this thread is running.
///
/// # Panics
///
/// If no executor is running on this thread.
#[track_caller]
pub fn stats() -> Stats {
    with_executor("task::stats", Stats::of)
}

/// Asks an executor about itself from another thread, such as a watchdog or a signal handler's.
///
/// The executor answers between two polls. Holding a monitor does not hide a deadlock.
///
/// ```
/// use std::time::Duration;
/// use twoply::task::Monitor;
///
/// twoply::block_on(async {
///     let monitor = Monitor::current();
///     let ask = twoply::spawn_blocking(move || monitor.dump(Duration::from_secs(10)));
///     println!("{}", ask.await.unwrap().unwrap());
/// });
/// ```
#[derive(Clone)]
pub struct Monitor(Mailbox);

impl Monitor {
    /// A monitor of the executor that this thread is running.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn current() -> Self {
        with_executor("Monitor::current", Self::on)
    }

    pub(crate) fn on(scheduler: SchedulerRef<'_>) -> Self {
        Self(Mailbox::of(scheduler, Purpose::Questions))
    }

    /// Blocks this thread, for `patience` at most, until the executor gives its [`Dump`].
    pub fn dump(&self, patience: Duration) -> Result<Dump, Unresponsive> {
        self.ask(dump, patience)
    }

    /// Blocks this thread, for `patience` at most, until the executor gives its [`Stats`].
    pub fn stats(&self, patience: Duration) -> Result<Stats, Unresponsive> {
        self.ask(stats, patience)
    }

    fn ask<T: Send + 'static>(
        &self,
        question: fn() -> T,
        patience: Duration,
    ) -> Result<T, Unresponsive> {
        let (sender, answer) = mpsc::sync_channel(1);
        let (job, handle) = Job::blocking(move || drop(sender.send(question())));
        self.0.post(job);
        answer.recv_timeout(patience).map_err(|error| match error {
            mpsc::RecvTimeoutError::Timeout => {
                // Left in the queue, a watchdog's questions would themselves stall the executor.
                handle.abort();
                self.0.forget_withdrawn();
                Unresponsive::Busy
            }
            mpsc::RecvTimeoutError::Disconnected => Unresponsive::Gone,
        })
    }
}

impl_debug!(Monitor);

/// Why a [`Monitor`] got no answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unresponsive {
    /// A task is blocking the executor's thread, or nothing is running the executor.
    Busy,
    /// The executor was dropped, or its `block_on` returned.
    Gone,
}

impl_error!(Unresponsive, {
    Self::Busy => "the executor did not answer: a task is blocking its thread (move that work to \
                   `spawn_blocking`), or nothing is running it",
    Self::Gone => "the executor has shut down",
});
