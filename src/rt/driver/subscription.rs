//! What the poller has been asked to report about one descriptor.
//!
//! On Unix the kernel hears of each direction only once somebody has to wait for it, so a socket
//! that never blocks, or that only io_uring serves, costs the poller nothing. On Windows mio renews
//! a subscription whenever a call would block, so it must be there from the start.

use std::cell::Cell;
use std::io;

#[cfg(windows)]
pub(crate) use mio::event::Source as Pollable;
use mio::{Interest, Token};
#[cfg(unix)]
pub(crate) use std::os::fd::AsFd as Pollable;
#[cfg(unix)]
use {
    crate::sys::poll::Direction, mio::unix::SourceFd, std::os::fd::AsRawFd, std::os::fd::BorrowedFd,
};

use super::Driver;
use crate::sys::fork::Process;

pub(super) struct Subscription {
    pub(super) token: Token,
    interest: Cell<Option<(Process, Interest)>>,
}

impl Subscription {
    pub(super) fn new(token: Token) -> Self {
        let interest = Cell::new(None);
        Self { token, interest }
    }

    /// A forked child has a poller of its own, which knows nothing yet.
    #[inline]
    fn interest(&self) -> Option<Interest> {
        let (process, interest) = self.interest.get()?;
        process.is_current().then_some(interest)
    }

    pub(super) fn begin(&self, _driver: &Driver, _io: &mut impl Pollable) -> io::Result<()> {
        #[cfg(windows)]
        {
            let both = Interest::READABLE | Interest::WRITABLE;
            (_driver.reactor).with_registry(|it| it.register(_io, self.token, both))?;
            self.interest.set(Some((Process::current(), both)));
        }
        Ok(())
    }

    #[cfg(unix)]
    #[inline]
    pub(super) fn covers(&self, direction: Direction) -> bool {
        self.interest().is_some_and(|it| match direction {
            Direction::Read => it.is_readable(),
            Direction::Write => it.is_writable(),
        })
    }

    /// The kernel reports what is ready already, so nothing is missed by coming late.
    #[cfg(unix)]
    #[cold]
    pub(super) fn add(
        &self,
        driver: &Driver,
        io: BorrowedFd<'_>,
        side: Direction,
    ) -> io::Result<()> {
        let wanted = match side {
            #[cfg(target_os = "linux")]
            Direction::Read => Interest::READABLE | Interest::PRIORITY,
            #[cfg(not(target_os = "linux"))]
            Direction::Read => Interest::READABLE,
            Direction::Write => Interest::WRITABLE,
        };
        let descriptor = io.as_raw_fd();
        let source = &mut SourceFd(&descriptor);
        driver.start_reactor()?;
        let earlier = self.interest();
        let interest = earlier.map_or(wanted, |it| it | wanted);
        driver.reactor.with_registry(|registry| match earlier {
            None => registry.register(source, self.token, interest),
            Some(_) => registry.reregister(source, self.token, interest),
        })?;
        self.interest.set(Some((Process::current(), interest)));
        Ok(())
    }

    pub(super) fn end(&self, driver: &Driver, io: &mut impl Pollable) {
        if self.interest().is_some() {
            self.interest.set(None);
            #[cfg(unix)]
            let descriptor = io.as_fd().as_raw_fd();
            #[cfg(unix)]
            let io = &mut SourceFd(&descriptor);
            // This fails only if the kernel has forgotten the descriptor already.
            let _ = driver.reactor.with_registry(|it| it.deregister(io));
        }
    }
}
