//! The loops that poll tasks, give the driver its turns, and sleep.

use std::panic::Location;
use std::pin::Pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use super::Dump;
use crate::rt::driver::Driver;
use crate::rt::park::TurnRequest;
use crate::rt::task::{Entered, SchedulerRef, Stop};
use crate::stackful::stack;

/// Proving a deadlock may visit every task, so it is tried only once all has been quiet this long,
const QUIET_BEFORE_PROOF: Duration = Duration::from_millis(50);
/// and this much longer for each task, which keeps the proof to a small part of the quiet.
const QUIET_FOR_EACH_TASK: Duration = Duration::from_micros(2);

/// Drops a root future in place, while its executor is still entered.
pub(crate) struct ClearOnDrop<'a, F>(pub(crate) Pin<&'a mut Option<F>>);

impl<F> ClearOnDrop<'_, F> {
    #[inline]
    pub(crate) fn get(&mut self) -> Pin<&mut F> {
        let future = self.0.as_mut().as_pin_mut();
        future.expect("the caller gives a future")
    }
}

impl<F> Drop for ClearOnDrop<'_, F> {
    fn drop(&mut self) {
        self.0.set(None);
    }
}

/// An executor that this thread is running.
pub(crate) struct Run<'a, 'b> {
    entered: &'a mut Entered<'b>,
    driver: &'a Driver,
    turn: &'a TurnRequest,
    polls_until_events: u32,
    /// How many polls there had been when the quiet began, and when that was.
    quiet_since: Option<(u64, Instant)>,
    /// How many polls there had been at the last park.
    polls_at_park: Option<u64>,
}

impl<'a, 'b> Run<'a, 'b> {
    #[inline]
    pub(crate) fn new(entered: &'a mut Entered<'b>, driver: &'a Driver) -> Self {
        Self {
            entered,
            driver,
            turn: driver.turn_request(),
            polls_until_events: driver.polls_between_turns(),
            quiet_since: None,
            polls_at_park: None,
        }
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> SchedulerRef<'b> {
        self.entered.scheduler()
    }

    #[inline]
    pub(crate) fn has_runnable(&self) -> bool {
        self.scheduler().has_runnable()
    }

    /// Leaves the sleeping to another scheduler.
    #[cfg(feature = "tokio")]
    pub(crate) fn as_guest(&mut self) -> std::io::Result<super::guest::Guest<'_, 'b>> {
        super::guest::Guest::new(self.entered, self.driver)
    }

    /// Runs tasks until `future` is ready, and drops it before the executor is left.
    #[inline]
    pub(crate) fn until_ready<F: Future>(
        &mut self,
        future: Pin<&mut Option<F>>,
        site: &'static Location<'static>,
    ) -> F::Output {
        let mut future = ClearOnDrop(future);
        let mut future = future.get();
        loop {
            if let Poll::Ready(output) = self.entered.poll_root(future.as_mut(), site) {
                return output;
            }
            while self.until_empty() == Stop::Empty {
                self.idle();
            }
        }
    }

    /// Polls tasks until there is none, or it is the root's turn.
    #[inline]
    pub(crate) fn until_empty(&mut self) -> Stop {
        loop {
            match self
                .entered
                .poll_tasks(&mut self.polls_until_events, self.turn)
            {
                // The turn can wait: a park is as good as one.
                Stop::Spent if !self.has_runnable() => return Stop::Empty,
                Stop::Spent => self.take_events_while_busy(),
                stop => return stop,
            }
        }
    }

    /// Polls each task that is runnable now, once.
    pub(crate) fn round(&mut self) {
        let mark = self.entered.mark();
        while !self.entered.has_reached(mark) {
            self.count_poll();
            self.entered.poll_tasks(&mut 1, self.turn);
        }
    }

    /// As [`round`](Self::round), but faster. If tasks leave the queue, as many are polled twice.
    #[inline]
    pub(crate) fn rough_round(&mut self) {
        let mut left = self.scheduler().runnable() as u32;
        while left != 0 {
            self.count_poll();
            let polls = left.min(self.polls_until_events + 1);
            let mut unused = polls;
            let stop = self.entered.poll_tasks(&mut unused, self.turn);
            self.polls_until_events = self.polls_until_events + 1 - (polls - unused);
            left -= polls - unused;
            if stop == Stop::Empty {
                break;
            }
        }
    }

    /// Brings the next turn of timers, I/O and other threads one poll nearer.
    #[inline(always)]
    pub(crate) fn count_poll(&mut self) {
        if self.polls_until_events == 0 || self.turn.is_raised() {
            self.take_events_while_busy();
        }
        self.polls_until_events -= 1;
    }

    #[cold]
    fn take_events_while_busy(&mut self) {
        self.driver.poll_busy();
        stack::tidy_when_busy();
        self.polls_until_events = self.driver.polls_between_turns();
        self.scheduler().drain_inbox();
    }

    /// Queues whatever timers, I/O and other threads have woken, without blocking.
    pub(crate) fn poll_events(&self) {
        self.driver.poll_now();
        stack::tidy_when_busy();
        self.scheduler().drain_inbox();
    }

    /// Sleeps, unless there is a task to run, for `limit` at most. It may return early.
    pub(crate) fn park(&mut self, limit: Option<Duration>) {
        let scheduler = self.scheduler();
        scheduler.tidy();
        if scheduler.has_runnable() {
            return;
        }
        scheduler.counters().parks.update(|parks| parks + 1);
        let polls = scheduler.counters().polls.get();
        let until_sweep = stack::tidy_when_idle(self.polls_at_park.replace(polls) != Some(polls));
        let limit = [limit, until_sweep].into_iter().flatten().min();
        self.driver.park(limit);
        self.polls_until_events = self.polls_until_events.max(1);
        scheduler.drain_inbox();
    }

    /// Sleeps until there is a task to run, or panics if there never can be.
    #[inline(never)]
    fn idle(&mut self) {
        let polls = self.scheduler().counters().polls.get();
        self.quiet_since.take_if(|(then, _)| *then != polls);
        while !self.has_runnable() {
            let mut limit = None;
            if !self.driver.has_waiters() {
                let tasks = u32::try_from(self.scheduler().live_tasks()).unwrap_or(u32::MAX);
                let patience = QUIET_BEFORE_PROOF + QUIET_FOR_EACH_TASK * tasks;
                let now = Instant::now();
                let (_, since) = *self.quiet_since.get_or_insert((polls, now));
                limit = patience.checked_sub(now - since);
                // Loom's clock does not run, so its models always try the proof.
                if limit.is_none() || cfg!(twoply_loom) {
                    self.refuse_deadlock();
                    self.quiet_since = None;
                }
            }
            self.park(limit);
        }
    }

    /// With nothing runnable and nothing in the driver, only a waker or an attachment can end the
    /// wait: each other way needs code to run on this thread.
    fn refuse_deadlock(&self) {
        assert!(
            self.scheduler().watch_attachment() || self.scheduler().watch_wakers(),
            "deadlock: `block_on` can never finish, because every task is waiting and no timer, \
             I/O or waker is left to wake one. Look for locks taken in opposite orders, a sender \
             that is kept but never used, or a task of an executor that is not running.\n{}",
            Dump::of(self.scheduler())
        );
    }
}
