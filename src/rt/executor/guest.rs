//! Runs an executor as one future of another scheduler, its host.
//!
//! The executor stays entered while the host runs tasks of its own. So those can spawn on it and
//! use its timers and sockets, and cannot block the thread with a `wait`.
//!
//! No deadlock is ever reported here: a task of the host's might yet wake anything.

use std::io;
use std::ops::ControlFlow::{self, Break, Continue};
use std::panic::Location;
use std::pin::Pin;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use crate::rt::driver::{Driver, Hosted};
use crate::rt::park::TurnRequest;
use crate::rt::task::{Entered, Stop};
use crate::stackful::stack;

/// Tasks that stay runnable give the thread back to the host after about this long.
const SLICE: Duration = Duration::from_micros(100);
/// A reading of the clock costs several quick polls, so it is taken once for this many.
const POLLS_PER_READING: u32 = 16;

/// What a guest needs of its host's way to make tasks yield.
pub(crate) trait HostBudget {
    /// Runs `poll` with a whole budget, of which the next poll sees nothing spent.
    fn with_whole<R>(poll: impl FnOnce() -> R) -> R;

    /// Charges one operation to the host's running task, unless that should yield instead.
    fn spend() -> bool;
}

pub(crate) struct Guest<'a, 'b> {
    entered: &'a mut Entered<'b>,
    driver: Hosted<'a>,
    /// How many polls there had been at the last rest.
    polls_at_rest: Option<u64>,
    is_root_due: bool,
    /// Slices end by the clock, so this is never raised.
    turn: TurnRequest,
}

impl<'a, 'b> Guest<'a, 'b> {
    pub(super) fn new(entered: &'a mut Entered<'b>, driver: &'a Driver) -> io::Result<Self> {
        Ok(Self {
            entered,
            driver: driver.take_host()?,
            polls_at_rest: None,
            is_root_due: true,
            turn: TurnRequest::default(),
        })
    }

    /// Runs tasks, and `root` among them, for one slice at most. Unless `root` is ready, call
    /// [`rest`](Self::rest) next.
    ///
    /// If `is_urgent`, the root comes before any task, unless it has a place in the queue already.
    pub(crate) fn run<B: HostBudget, F: Future>(
        &mut self,
        mut root: Pin<&mut F>,
        site: &'static Location<'static>,
        is_urgent: bool,
        may_have_io: bool,
    ) -> Poll<F::Output> {
        self.entered.take_from_host();
        let mut poll_root =
            |entered: &mut Entered<'_>| B::with_whole(|| entered.poll_root(root.as_mut(), site));
        if (std::mem::take(&mut self.is_root_due) || is_urgent)
            && !self.entered.is_root_queued()
            && let ready @ Poll::Ready(_) = poll_root(self.entered)
        {
            return ready;
        }
        let ended = self.run_slice::<B, _>(may_have_io, |entered| match poll_root(entered) {
            Poll::Ready(output) => Break(output),
            Poll::Pending => Continue(()),
        });
        ended.map_or(Poll::Pending, Poll::Ready)
    }

    /// As [`run`](Self::run), for a caller that has no root. It stops when the root's turn comes.
    pub(crate) fn run_tasks<B: HostBudget>(&mut self, is_urgent: bool) {
        self.entered.take_from_host();
        self.is_root_due =
            self.is_root_due || is_urgent || self.run_slice::<B, _>(false, |_| Break(())).is_some();
    }

    #[inline]
    fn run_slice<B: HostBudget, T>(
        &mut self,
        may_have_io: bool,
        mut on_root: impl FnMut(&mut Entered<'b>) -> ControlFlow<T>,
    ) -> Option<T> {
        self.driver.take_events(may_have_io);
        self.entered.scheduler().drain_inbox();
        let mut since = None;
        loop {
            for _ in 0..POLLS_PER_READING {
                let stop = B::with_whole(|| self.entered.poll_tasks(&mut 1, &self.turn));
                if stop == Stop::Root
                    && let Break(output) = on_root(self.entered)
                {
                    return Some(output);
                }
                if !self.entered.scheduler().has_runnable() {
                    return None;
                }
            }
            let now = Instant::now();
            if now - *since.get_or_insert(now) >= SLICE {
                return None;
            }
            self.driver.fire_timers();
        }
    }

    /// Gives the thread back. Wakes `root` if there is more to do now, and otherwise has `on_work`
    /// woken once there is. Returns the time after which the host must come back in any case.
    pub(crate) fn rest<B: HostBudget>(
        &mut self,
        root: &Waker,
        on_work: &Waker,
    ) -> Option<Duration> {
        let scheduler = self.entered.scheduler();
        self.entered.lend_to_host(B::spend);
        self.driver.submit();
        scheduler.tidy();
        if self.is_root_due || scheduler.has_runnable() {
            stack::tidy_when_busy();
            root.wake_by_ref();
            return None;
        }
        scheduler.counters().parks.update(|parks| parks + 1);
        let polls = scheduler.counters().polls.get();
        let limit = stack::tidy_when_idle(self.polls_at_rest.replace(polls) != Some(polls));
        scheduler.notify_host_of_work();
        self.driver.rest(on_work, limit)
    }
}

impl Drop for Guest<'_, '_> {
    fn drop(&mut self) {
        self.entered.take_from_host();
    }
}
