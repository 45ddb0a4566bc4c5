//! The turns that timers and I/O get while tasks keep the thread busy.

use std::time::{Duration, Instant};

use super::{Driver, clock};
use crate::rt::park::TurnRequest;

/// While tasks keep a thread busy, it asks the kernel about I/O this often.
const BUSY_IO_PERIOD: Duration = Duration::from_micros(100);
/// It waits this long while the tasks that it last woke are still queued, since any others would
/// have to wait behind those (`sockets/readiness`).
const BACKLOG_IO_PERIOD: Duration = Duration::from_millis(1);

impl Driver {
    /// Gives timers and I/O their turn while tasks are runnable. Leaves the unpark token alone.
    #[inline]
    pub(crate) fn poll_busy(&self) {
        self.notice_fork();
        self.pace.begin_turn();
        // Runs under loom, or on a paused clock, must repeat exactly.
        let is_timed = || !cfg!(twoply_loom) && !clock::is_paused();
        // One wake from another thread is a sign of more to come.
        let expects_events = self.has_waiters() || (self.parker.has_token() && is_timed());
        if !expects_events {
            return self.pace.relax();
        }
        let real_now = Instant::now();
        self.take_turn(real_now);
        match is_timed() {
            true => self.pace.keep_watch(real_now),
            false => self.pace.relax(),
        }
    }

    /// How many polls may come before the next `poll_busy`, unless `turn_request` is raised.
    #[inline]
    pub(crate) fn polls_between_turns(&self) -> u32 {
        self.pace.polls_between_turns()
    }

    #[inline]
    pub(crate) fn turn_request(&self) -> &TurnRequest {
        &self.pace.request
    }

    /// Wakes whatever is ready, without blocking.
    ///
    /// Takes the unpark token: look at the inbox afterwards.
    pub(crate) fn poll_now(&self) {
        self.notice_fork();
        self.look_for_io();
        self.parker.take_token();
        self.fire_timers();
    }

    fn take_turn(&self, real_now: Instant) {
        let now = clock::reading_at(real_now);
        let timer_is_due = self.timers.next_look().is_some_and(|due| due <= now);
        let polls = self.pace.polls_between_turns() as usize;
        self.backlog.update(|backlog| backlog.saturating_sub(polls));
        if self.has_io_waiters() {
            // Data that came in time should not lose to its timeout for want of a look.
            let can_wait = self.backlog.get() != 0 && !timer_is_due && self.busy_ring().is_none();
            let period = if can_wait {
                BACKLOG_IO_PERIOD
            } else {
                BUSY_IO_PERIOD
            };
            let busy_for = self.busy_since.get().map(|since| real_now - since);
            let look = busy_for.map_or(timer_is_due, |busy_for| busy_for >= period);
            if look {
                self.look_for_io();
                // A slow look must not call for the next, which would submit one operation alone.
                self.busy_since.set(Some(Instant::now()));
            } else if busy_for.is_none() {
                self.busy_since.set(Some(real_now));
            }
        }
        if timer_is_due {
            self.timers.fire(now);
        }
    }

    /// Wakes those whose I/O is ready, and says whether anything happened.
    pub(super) fn look_for_io(&self) -> bool {
        let woken = &self.woken;
        self.check_guesses();
        // The ring comes second, as the reactor may take the signal that the ring has work.
        let had_events = self.busy_reactor().is_some_and(|it| it.look(woken));
        let had_completions = self.busy_ring().is_some_and(|it| it.look(woken));
        let happened = had_events || had_completions || !woken.is_empty();
        self.wake_for_io();
        happened
    }

    pub(super) fn wake_for_io(&self) {
        self.backlog.set(self.woken.len());
        self.woken.wake_all();
    }
}
