//! Parking, timers and I/O for one thread, behind the few calls that the executor makes.

#![allow(dead_code)]

mod parker;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::primitives::per_thread;
use parker::Parker;
pub(crate) use parker::{ClockHold, Unparker};

per_thread! {
    static CURRENT: OnceCell<Rc<Driver>> = OnceCell::new();
}

/// What a thread waits on when it has nothing to run.
pub(crate) struct Driver {
    parker: Parker,
    driven: Cell<bool>,
}

impl Driver {
    fn new() -> Rc<Self> {
        Rc::new(Self {
            parker: Parker::new(),
            driven: Cell::new(false),
        })
    }

    /// This thread's driver.
    #[inline]
    pub(crate) fn current() -> Rc<Self> {
        CURRENT
            .try_with(|driver| driver.get_or_init(Self::new).clone())
            .unwrap_or_else(|_| Self::new())
    }

    pub(crate) fn unparker(&self) -> Unparker {
        self.parker.unparker()
    }

    /// Sleeps until an unpark, a timer, I/O or `limit`, and wakes the waiters. May return early.
    ///
    /// Takes the unpark token: look at the inbox afterwards.
    pub(crate) fn park(&self, limit: Option<Duration>) {
        self.parker.park(limit);
    }

    /// Gives timers and I/O their turn while tasks are runnable. Leaves the unpark token alone.
    #[inline]
    pub(crate) fn poll_busy(&self) {}

    /// Wakes whatever is ready, without blocking.
    ///
    /// Takes the unpark token: look at the inbox afterwards.
    pub(crate) fn poll_now(&self) {
        self.parker.take_token();
    }

    /// Whether a timer or I/O could still wake something.
    pub(crate) fn has_waiters(&self) -> bool {
        false
    }

    /// When the next timer is due.
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        None
    }

    /// A descriptor that is readable when there is I/O or an unpark.
    #[cfg(unix)]
    pub(crate) fn watch_fd(&self) -> std::io::Result<std::os::fd::BorrowedFd<'_>> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    /// Called as the executor hands the thread back to its host.
    #[inline]
    pub(crate) fn leave(&self) {}

    /// Records whether an executor is running on this thread.
    #[inline]
    pub(crate) fn set_driven(&self, driven: bool) {
        self.driven.set(driven);
    }
}

/// Keeps this thread's paused clock from jumping for as long as the result lives.
pub(crate) fn hold_clock() -> ClockHold {
    Driver::current().parker.hold_clock()
}
