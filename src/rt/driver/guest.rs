//! The driver of a thread that sleeps in another scheduler, its host.
//!
//! | the host hears of | through |
//! |---|---|
//! | an unpark, a task that is queued, a wait that one of its own tasks begins | its waker |
//! | I/O | the poller's descriptor, which it watches |
//! | a timer | the poller's alarm, or where there is none a timer of its own |

use std::io;
use std::task::Waker;
use std::time::Duration;

use super::{Driver, clock};

/// Where a host cannot watch the poller, it comes back this often while something waits for I/O.
const UNWATCHED_IO_PERIOD: Duration = Duration::from_millis(1);

/// Marks a driver as having a host, until it is dropped.
pub(crate) struct Hosted<'a>(&'a Driver);

impl Driver {
    pub(crate) fn take_host(&self) -> io::Result<Hosted<'_>> {
        assert!(!clock::is_paused(), "{}", clock::NO_PAUSE_WITH_HOST);
        self.start_reactor()?;
        self.has_host.set(true);
        Ok(Hosted(self))
    }
}

impl Hosted<'_> {
    /// Wakes whatever is ready. The kernel is asked only if the host has seen a reason to.
    ///
    /// Takes the unpark token: look at the inbox afterwards.
    #[inline]
    pub(crate) fn take_events(&self, may_have_io: bool) {
        if may_have_io {
            return self.0.poll_now();
        }
        self.0.parker.take_token();
        self.0.woken.wake_all();
        self.0.fire_timers();
    }

    #[inline]
    pub(crate) fn fire_timers(&self) {
        self.0.fire_timers();
    }

    /// Hands the kernel the operations that tasks have queued.
    #[inline]
    pub(crate) fn submit(&self) {
        self.0.ring.get().inspect(|ring| ring.submit());
    }

    /// Has `host` woken by the next event, or within `limit`. Returns the time after which it must
    /// come back by a timer of its own, if the driver cannot keep that time.
    pub(crate) fn rest(&self, host: &Waker, limit: Option<Duration>) -> Option<Duration> {
        let driver = self.0;
        driver.timers.trim();
        let unwatched = (cfg!(not(unix)) && driver.has_io_waiters()).then_some(UNWATCHED_IO_PERIOD);
        let limit = limit.into_iter().chain(unwatched).min();
        let limit = super::sleep::earlier_of(limit, driver.timers.next_wake());
        if driver.must_stay_awake(limit) || !driver.parker.leave_to_host(host) {
            host.wake_by_ref();
            return None;
        }
        driver.reactor.set_alarm(limit)
    }
}

impl Drop for Hosted<'_> {
    fn drop(&mut self) {
        self.0.has_host.set(false);
        self.0.parker.forget_host();
    }
}
