//! What the driver does when its thread has nothing to run.

use std::time::{Duration, Instant};

use super::{Driver, clock};
use crate::sys::thread::without_timer_slack;

/// Every system can count this far, and a park may return early.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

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
    pub(crate) fn park(&self, limit: Option<Duration>) {
        self.notice_fork();
        // Clean-up in a task of the host's may park, and that undoes what the host was promised.
        self.parker.recall_host();
        self.busy_since.set(None);
        self.timers.trim();
        let next_wake = match self.timers.next_wake() {
            Some(_) if clock::is_paused() => {
                if self.skip_idle_time() {
                    return;
                }
                None
            }
            next_wake => next_wake,
        };
        let limit = earlier_of(limit, next_wake);
        if self.must_stay_awake(limit) {
            return self.poll_now();
        }
        self.sleep(limit);
        self.woken.wake_all();
        self.fire_timers();
    }

    pub(super) fn must_stay_awake(&self, limit: Option<(Instant, Duration)>) -> bool {
        limit.is_some_and(|(_, timeout)| timeout.is_zero()) || !self.woken.is_empty()
    }

    /// Moves a paused clock on to the next timer, unless something else may happen first.
    /// False if the thread should sleep instead.
    fn skip_idle_time(&self) -> bool {
        if self.look_for_io() || self.fire_timers() {
            self.parker.take_token();
            return true;
        }
        // This comes before the token is taken, since a hold leaves one as it ends.
        if self.parker.clock_is_held() || self.ring.get().is_some_and(|it| it.is_reading_files()) {
            return false;
        }
        if self.parker.take_token() {
            return true;
        }
        while let Some(instant) = self.next_deadline().filter(|it| clock::can_reach(*it)) {
            clock::jump_to(instant);
            if self.fire_timers() {
                return true;
            }
        }
        false
    }

    /// Blocks, for at most the given time from the given reading of the real clock.
    fn sleep(&self, limit: Option<(Instant, Duration)>) {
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
            self.parker.take_token();
        } else {
            // A steady stream of unparks must not keep I/O from its turn.
            self.parker.take_token();
            self.look_for_io();
        }
    }
}
