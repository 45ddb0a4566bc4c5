//! A non-blocking descriptor joined to the thread's reactor.

use std::cell::Cell;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use mio::{Interest, Token};

use super::Driver;
use super::reactor::{Direction, Reactor, Readiness};
use super::waiters::Waiters;
use crate::rt::task::{Waiter, poll_budget};
use crate::sys::fork::Process;

#[cfg(windows)]
pub(crate) use mio::event::Source as Pollable;
#[cfg(unix)]
pub(crate) use std::os::fd::AsFd as Pollable;

/// On Unix the kernel hears of each direction only once somebody has to wait for it, so a socket
/// that never blocks, or that only io_uring serves, costs the poller nothing.
pub(crate) struct Source<T: Pollable> {
    /// Absent only once `into_inner` has taken it.
    io: Option<T>,
    readiness: Rc<Readiness>,
    driver: Rc<Driver>,
    token: Token,
    /// What the poller of this process has been asked to report.
    interest: Cell<Option<(Process, Interest)>>,
    /// How many of the ring's jobs name the descriptor.
    #[cfg(twoply_ring)]
    pub(super) ring_jobs: Cell<usize>,
}

impl<T: Pollable> Source<T> {
    pub(crate) fn new(driver: Rc<Driver>, io: T) -> io::Result<Self> {
        driver.start_reactor()?;
        let (token, readiness) = driver.reactor.add();
        let source = Self {
            io: Some(io),
            readiness,
            driver,
            token,
            interest: Cell::new(None),
            #[cfg(twoply_ring)]
            ring_jobs: Cell::new(0),
        };
        #[cfg(windows)]
        let source = source.subscribe_to_both()?;
        Ok(source)
    }

    #[inline]
    pub(crate) fn get(&self) -> &T {
        self.io.as_ref().expect("present until the source ends")
    }

    /// The caller may put another descriptor there, so all that is known of this one is forgotten.
    #[cfg(unix)]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        self.unsubscribe();
        self.declare_ready(Direction::Read);
        self.declare_ready(Direction::Write);
        self.io.as_mut().expect("present until the source ends")
    }

    pub(crate) fn into_inner(mut self) -> T {
        self.release().expect("present until the source ends")
    }

    #[cfg(twoply_ring)]
    #[inline]
    pub(crate) fn driver(&self) -> &Driver {
        &self.driver
    }

    /// Calls `operation` until it does not answer `WouldBlock`, waiting in between.
    ///
    /// Nothing is done but by the call whose result is returned, so this is safe to cancel.
    pub(crate) async fn run<R>(
        &self,
        direction: Direction,
        mut operation: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let mut seat = self.seat(direction);
        poll_fn(|context| seat.poll(context, &mut operation)).await
    }

    /// For a future that is written by hand to do what `run` does.
    #[inline]
    pub(crate) fn seat(&self, direction: Direction) -> Seat<'_, T> {
        Seat {
            source: self,
            direction,
            key: None,
        }
    }

    /// One poll of `run`, for traits that have no future to keep a seat in.
    #[inline]
    pub(crate) fn poll_run<R>(
        &self,
        direction: Direction,
        context: &Context<'_>,
        mut operation: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        ready!(self.spend_budget(direction, context));
        match self.readiness.attempt(direction, || operation(self.get())) {
            Some(result) => Poll::Ready(result),
            None => self.add_poller(direction, context),
        }
    }

    /// `poll_run` for an operation that needs the object to itself.
    #[cfg(unix)]
    pub(crate) fn poll_run_mut<R>(
        &mut self,
        direction: Direction,
        context: &Context<'_>,
        mut operation: impl FnMut(&mut T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        ready!(self.spend_budget(direction, context));
        let io = self.io.as_mut().expect("present until the source ends");
        match self.readiness.attempt(direction, || operation(io)) {
            Some(result) => Poll::Ready(result),
            None => self.add_poller(direction, context),
        }
    }

    /// Records that a read of a TCP stream came up short, which saves the call that would block.
    #[inline]
    pub(crate) fn note_drained(&self) {
        // Only epoll is known to report everything else that can cut a read short.
        if cfg!(target_os = "linux") && !self.readiness.irregular.get() {
            self.readiness.worth_trying(Direction::Read).set(false);
        }
    }

    /// Whether anything waits to hear that the descriptor is ready.
    #[cfg(twoply_ring)]
    #[inline]
    pub(crate) fn has_waiters(&self, direction: Direction) -> bool {
        self.readiness.waiters[direction as usize].borrow().len() != 0
    }

    /// Makes the next call try, whatever the last one met.
    #[cfg(unix)]
    pub(crate) fn assume_ready(&self, direction: Direction) {
        self.readiness.worth_trying(direction).set(true);
    }

    /// Acts as if the kernel had reported the descriptor ready.
    #[cfg(unix)]
    fn declare_ready(&self, direction: Direction) {
        let woken = &self.driver.woken;
        self.reactor().mark_ready(&self.readiness, direction, woken);
        woken.wake_all();
    }

    /// A poll that will make no call is free.
    #[inline]
    fn spend_budget(&self, direction: Direction, context: &Context<'_>) -> Poll<()> {
        match self.readiness.worth_trying(direction).get() {
            true => poll_budget(context),
            false => Poll::Ready(()),
        }
    }

    #[inline]
    fn reactor(&self) -> &Reactor {
        &self.driver.reactor
    }

    #[inline]
    fn interest(&self) -> Option<Interest> {
        let (process, interest) = self.interest.get()?;
        process.is_current().then_some(interest)
    }

    #[inline]
    fn edit_waiters<R>(&self, direction: Direction, edit: impl FnOnce(&mut Waiters) -> R) -> R {
        self.reactor()
            .edit_waiters(&self.readiness, direction, edit)
    }

    #[inline]
    fn add_poller<R>(&self, direction: Direction, context: &Context<'_>) -> Poll<io::Result<R>> {
        self.prepare_to_wait(direction)?;
        // Compared only once it is made: a stream's waker matches nothing, but its clone does.
        let waiter = Waiter::new(context.waker());
        let waiters = &self.readiness.waiters[direction as usize];
        if !waiters.borrow().has_poller(&waiter) {
            let woken = &self.driver.woken;
            if self.edit_waiters(direction, |all| all.add_poller(waiter, woken)) {
                woken.wake_all();
            }
        }
        Poll::Pending
    }

    #[inline]
    fn prepare_to_wait(&self, direction: Direction) -> io::Result<()> {
        self.driver.begin_wait("socket or descriptor");
        #[cfg(unix)]
        if !self.interest().is_some_and(|it| direction.is_in(it)) {
            self.subscribe(direction)?;
        }
        #[cfg(windows)]
        let _ = direction;
        Ok(())
    }

    /// The kernel reports what is ready already, so nothing is missed by coming late.
    #[cfg(unix)]
    #[cold]
    fn subscribe(&self, direction: Direction) -> io::Result<()> {
        use std::os::fd::AsRawFd;
        self.driver.start_reactor()?;
        let earlier = self.interest();
        let interest = earlier.map_or(direction.interest(), |it| it | direction.interest());
        let descriptor = self.get().as_fd().as_raw_fd();
        let source = &mut mio::unix::SourceFd(&descriptor);
        self.reactor().with_registry(|registry| match earlier {
            None => registry.register(source, self.token, interest),
            Some(_) => registry.reregister(source, self.token, interest),
        })?;
        self.interest.set(Some((Process::current(), interest)));
        Ok(())
    }

    /// mio renews a subscription on Windows whenever a call would block, so it must be there first.
    #[cfg(windows)]
    fn subscribe_to_both(mut self) -> io::Result<Self> {
        let interest = Interest::READABLE | Interest::WRITABLE;
        let io = self.io.as_mut().expect("present until the source ends");
        let reactor = &self.driver.reactor;
        reactor.with_registry(|registry| registry.register(io, self.token, interest))?;
        self.interest.set(Some((Process::current(), interest)));
        Ok(self)
    }

    fn unsubscribe(&mut self) {
        let (Some(_), Some(io)) = (self.interest(), &mut self.io) else {
            return;
        };
        self.interest.set(None);
        #[cfg(unix)]
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&io.as_fd());
        #[cfg(unix)]
        let io = &mut mio::unix::SourceFd(&descriptor);
        let reactor = &self.driver.reactor;
        // This fails only if the kernel has forgotten the descriptor already.
        let _ = reactor.with_registry(|registry| registry.deregister(io));
    }

    fn release(&mut self) -> Option<T> {
        #[cfg(twoply_ring)]
        self.settle_forgotten_jobs();
        // Closing is not enough: a duplicate of the descriptor would keep its events coming.
        self.unsubscribe();
        let io = self.io.take()?;
        self.reactor().remove(self.token, &self.readiness);
        Some(io)
    }
}

impl<T: Pollable> Drop for Source<T> {
    fn drop(&mut self) {
        self.release();
    }
}

impl Readiness {
    /// The result of `operation`, unless it would block.
    #[inline]
    fn attempt<R>(
        &self,
        direction: Direction,
        mut operation: impl FnMut() -> io::Result<R>,
    ) -> Option<io::Result<R>> {
        let worth_trying = self.worth_trying(direction);
        while worth_trying.get() {
            match operation() {
                Err(error) if error.kind() == ErrorKind::WouldBlock => worth_trying.set(false),
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                result => return Some(result),
            }
        }
        None
    }
}

#[cfg(unix)]
impl Direction {
    fn interest(self) -> Interest {
        match self {
            #[cfg(target_os = "linux")]
            Self::Read => Interest::READABLE | Interest::PRIORITY,
            #[cfg(not(target_os = "linux"))]
            Self::Read => Interest::READABLE,
            Self::Write => Interest::WRITABLE,
        }
    }

    #[inline]
    fn is_in(self, interest: Interest) -> bool {
        match self {
            Self::Read => interest.is_readable(),
            Self::Write => interest.is_writable(),
        }
    }
}

/// A future's place among a descriptor's waiters, given up on drop.
pub(crate) struct Seat<'a, T: Pollable> {
    source: &'a Source<T>,
    direction: Direction,
    key: Option<usize>,
}

impl<T: Pollable> Seat<'_, T> {
    /// Whether the future has had to wait.
    #[cfg(twoply_ring)]
    #[inline]
    pub(crate) fn is_taken(&self) -> bool {
        self.key.is_some()
    }

    #[inline]
    pub(crate) fn poll<R>(
        &mut self,
        context: &Context<'_>,
        mut operation: impl FnMut(&T) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        let (source, direction) = (self.source, self.direction);
        ready!(source.spend_budget(direction, context));
        if let Some(result) = source
            .readiness
            .attempt(direction, || operation(source.get()))
        {
            return Poll::Ready(result);
        }
        source.prepare_to_wait(direction)?;
        let waiter = Waiter::new(context.waker());
        drop(source.edit_waiters(direction, |all| all.sit(&mut self.key, waiter)));
        Poll::Pending
    }
}

impl<T: Pollable> Drop for Seat<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(key) = self.key {
            drop(self.source.edit_waiters(self.direction, |it| it.leave(key)));
        }
    }
}
