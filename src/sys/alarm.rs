//! Ends a poller's waits on time, since epoll's own timeout counts whole milliseconds.
//!
//! Only Linux has an alarm. Elsewhere a wait is as exact as its own timeout.

use std::io;
use std::time::{Duration, Instant};

use mio::{Registry, Token};
#[cfg(target_os = "linux")]
use {
    rustix::time,
    std::cell::Cell,
    std::os::fd::{AsRawFd, OwnedFd},
};

#[cfg(target_os = "linux")]
pub(crate) struct Alarm {
    timer: OwnedFd,
    set_for: Cell<Option<Instant>>,
}

#[cfg(target_os = "linux")]
impl Alarm {
    pub(crate) fn new(registry: &Registry, token: Token) -> io::Result<Self> {
        let flags = time::TimerfdFlags::CLOEXEC | time::TimerfdFlags::NONBLOCK;
        let timer = time::timerfd_create(time::TimerfdClockId::Monotonic, flags)?;
        // The poller reports each ring as an edge, so the timer is never read.
        let descriptor = timer.as_raw_fd();
        let source = &mut mio::unix::SourceFd(&descriptor);
        registry.register(source, token, mio::Interest::READABLE)?;
        let set_for = Cell::new(None);
        Ok(Self { timer, set_for })
    }

    /// Makes a wait end within `timeout`, which is not zero, of `now`. Returns the timeout that is
    /// left for the poller to keep.
    pub(crate) fn cover(&self, now: Instant, timeout: Duration) -> Option<Duration> {
        let deadline = now + timeout;
        // An alarm that rings too soon is left alone: a server whose timeouts keep moving
        // later then pays one idle wake now and again, and not a call for every wait.
        if (self.set_for.get()).is_some_and(|set_for| now < set_for && set_for <= deadline) {
            return None;
        }
        let once = time::Itimerspec {
            it_value: timeout.try_into().expect("a park lasts a day at most"),
            it_interval: Default::default(),
        };
        if time::timerfd_settime(&self.timer, time::TimerfdTimerFlags::empty(), &once).is_err() {
            return Some(timeout);
        }
        self.set_for.set(Some(deadline));
        None
    }
}

#[cfg(not(target_os = "linux"))]
pub(crate) struct Alarm;

#[cfg(not(target_os = "linux"))]
impl Alarm {
    pub(crate) fn new(_: &Registry, _: Token) -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) fn cover(&self, _: Instant, timeout: Duration) -> Option<Duration> {
        Some(timeout)
    }
}
