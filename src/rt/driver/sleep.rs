//! What the driver does when its thread has nothing to run.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::{Driver, clock};
use crate::rt::linger::Lingered;
use crate::rt::park::Work;
use crate::sys::thread::without_timer_slack;

/// Every system can count this far, and a park may return early.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);
/// How long a paused clock stands still for work that may never end.
const PATIENCE: Duration = Duration::from_secs(5);

/// A reading of the real clock, and how long a sleep from then may last.
pub(super) fn earlier_of(
    limit: Option<Duration>,
    next_wake: Option<Instant>,
) -> Option<(Instant, Duration)> {
    (limit.is_some() || next_wake.is_some()).then(|| {
        let real_now = Instant::now();
        let until_timer = next_wake.map(|instant| instant - clock::reading_at(real_now));
        let limits = limit.into_iter().chain(until_timer);
        (real_now, limits.fold(LONGEST_SLEEP, Duration::min))
    })
}

impl Driver {
    /// Sleeps until an unpark, a timer, I/O or `limit`, and wakes the waiters. May return early.
    ///
    /// Takes the unpark token: look at the inbox afterwards.
    pub(crate) fn park(&self, mut limit: Option<Duration>) {
        self.notice_fork();
        // Clean-up in a task of the host's may park, and that undoes what the host was promised.
        self.parker.recall_host();
        self.busy_since.set(None);
        self.check_guesses();
        self.timers.trim();
        let next_wake = match self.timers.next_wake() {
            Some(_) if clock::is_paused() => {
                let ControlFlow::Continue(wait) = self.skip_idle_time() else {
                    return;
                };
                limit = limit.into_iter().chain(wait).min();
                None
            }
            next_wake => next_wake,
        };
        let limit = earlier_of(limit, next_wake);
        if self.must_stay_awake(limit) {
            return self.poll_now();
        }
        self.linger_or_sleep(limit);
        self.wake_for_io();
        self.fire_timers();
    }

    pub(super) fn must_stay_awake(&self, limit: Option<(Instant, Duration)>) -> bool {
        limit.is_some_and(|(_, timeout)| timeout.is_zero()) || !self.woken.is_empty()
    }

    /// Moves a paused clock on to the next timer, unless something else may happen first.
    /// Continues if the thread should sleep instead, with the real time after which to ask again.
    fn skip_idle_time(&self) -> ControlFlow<(), Option<Duration>> {
        if self.look_for_io() || self.fire_timers() {
            self.parker.take_token();
            return ControlFlow::Break(());
        }
        // These come before the token is taken, since a hold leaves one as it ends.
        let is_slowed = self.parker.clock_is_held(Work::MayNotEnd);
        let is_reading_files = self.ring.get().is_some_and(|it| it.is_reading_files());
        if self.parker.clock_is_held(Work::SureToEnd) || is_reading_files {
            return ControlFlow::Continue(None);
        }
        if self.parker.take_token() {
            return ControlFlow::Break(());
        }
        if !is_slowed {
            self.held_until.set(None);
        }
        while let Some(instant) = self.next_deadline().filter(|it| clock::can_reach(*it)) {
            if is_slowed && let Some(wait) = self.pay_in_real_time(instant - clock::now()) {
                return ControlFlow::Continue(Some(self.holders.ask_during(wait)));
            }
            clock::jump_to(instant);
            if self.fire_timers() {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(None)
    }

    /// Charges `jump` to the real time that a hold has lasted, or else says how much is lacking.
    fn pay_in_real_time(&self, jump: Duration) -> Option<Duration> {
        let real_now = Instant::now();
        let start = self.held_until.get().unwrap_or(real_now + PATIENCE);
        let lacking = (start + jump).checked_duration_since(real_now);
        let paid = lacking.map_or(jump, |_| Duration::ZERO);
        self.held_until.set(Some(start + paid));
        lacking
    }

    fn linger_or_sleep(&self, mut limit: Option<(Instant, Duration)>) {
        let mut linger = self.linger.get();
        let deadline = limit.map(|(start, timeout)| start + timeout);
        // I/O comes first, or a steady stream of unparks would keep it from its turn.
        let is_over = || self.look_for_io() || self.parker.watch_for_token();
        let was_unparked = match linger.begin(deadline, is_over) {
            Lingered::UntilOver => self.parker.take_token(),
            Lingered::InVain(now) => {
                limit = deadline.map(|it| (now, it.saturating_duration_since(now)));
                self.sleep(limit)
            }
            Lingered::NotAtAll => self.sleep(limit),
        };
        linger.end(was_unparked);
        self.linger.set(linger);
    }

    /// Blocks, for at most the given time from the given reading of the real clock. Says whether
    /// there was an unpark.
    fn sleep(&self, limit: Option<(Instant, Duration)>) -> bool {
        let timeout = limit.map(|(_, timeout)| timeout);
        let ring = self.busy_ring();
        let Some(reactor) = self.busy_reactor().or(ring.and(Some(&self.reactor))) else {
            return match timeout {
                Some(timeout) => without_timer_slack(timeout, || self.parker.park(Some(timeout))),
                None => self.parker.park(None),
            };
        };
        if self.parker.begin_polling() {
            match ring {
                Some(ring) => ring.wait(reactor, limit, &self.woken),
                None => reactor.wait(limit, &self.woken),
            }
            self.parker.take_token()
        } else {
            // A steady stream of unparks must not keep I/O from its turn.
            self.parker.take_token();
            self.look_for_io();
            true
        }
    }
}
