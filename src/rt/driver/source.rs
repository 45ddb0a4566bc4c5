//! A non-blocking descriptor joined to the thread's reactor.

use std::future::poll_fn;
use std::io;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use super::Driver;
use super::reactor::Readiness;
use super::ring::SocketJobs;
use super::subscription::{Pollable, Subscription};
use super::waiters::Waiters;
use crate::rt::task::{Waiter, poll_budget};
use crate::sys::poll::{AsDescriptor, Direction};
use crate::sys::watchlist::Descriptor;

/// Every kind of I/O that waits for readiness is one of these, with calls made through `run`.
pub(crate) struct Source<T: Pollable> {
    /// It is absent only once `into_inner` has taken it.
    io: Option<T>,
    pub(super) readiness: Rc<Readiness>,
    pub(super) driver: Rc<Driver>,
    subscription: Subscription,
    pub(super) jobs: SocketJobs,
}

impl<T: Pollable> Source<T> {
    pub(crate) fn new(driver: Rc<Driver>, io: T) -> io::Result<Self> {
        driver.start_reactor()?;
        let (token, readiness) = driver.reactor.add();
        let mut source = Self {
            io: Some(io),
            readiness,
            driver,
            subscription: Subscription::new(token),
            jobs: Default::default(),
        };
        let io = source.io.as_mut().expect("just put there");
        source.subscription.begin(&source.driver, io)?;
        Ok(source)
    }

    #[inline]
    pub(crate) fn get(&self) -> &T {
        self.io.as_ref().expect("present until the source ends")
    }

    /// The caller may put another descriptor there, so all that is known of this one is forgotten.
    #[cfg(unix)]
    pub(crate) fn get_mut(&mut self) -> &mut T {
        let io = self.io.as_mut().expect("present until the source ends");
        self.subscription.end(&self.driver, io);
        self.mark_ready(Direction::Read);
        self.mark_ready(Direction::Write);
        self.io.as_mut().expect("present until the source ends")
    }

    /// Has every caller that waits in `direction` try again.
    pub(crate) fn mark_ready(&self, direction: Direction) {
        let Driver { reactor, woken, .. } = &*self.driver;
        reactor.mark_ready(&self.readiness, direction, woken);
        woken.wake_all();
    }

    pub(crate) fn into_inner(mut self) -> T {
        self.release().expect("present until the source ends")
    }

    /// Calls `operation` until it does not answer `WouldBlock`, waiting in between.
    ///
    /// Nothing is done but by the call whose result is returned, so this is safe to cancel.
    pub(crate) async fn run<R>(
        &self,
        direction: Direction,
        mut operation: impl FnMut(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        let mut entry = self.wait_entry(direction);
        poll_fn(|context| entry.poll(context, &mut operation)).await
    }

    /// Lets a future that is written by hand do what `run` does.
    #[inline]
    pub(crate) fn wait_entry(&self, direction: Direction) -> WaitEntry<'_, T> {
        WaitEntry {
            source: self,
            direction,
            key: None,
        }
    }

    /// One poll of `run`, for traits that have no future to keep an entry in.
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

    /// Records that a read of a stream gave bytes, which often saves the call that would block.
    /// `has_drained` says that it came up short, on a kind of stream where that shows it is empty.
    #[inline]
    pub(crate) fn note_bytes_read(&self, has_drained: bool)
    where
        T: AsDescriptor,
    {
        let Self {
            readiness, driver, ..
        } = self;
        // Only epoll is known to report everything else that can cut a read short.
        let has_drained = has_drained && cfg!(target_os = "linux") && !readiness.irregular.get();
        let allows_guess = |it| driver.allows_guess(self.subscription.token, it);
        let is_likely = readiness.history.note_bytes(!has_drained);
        if has_drained || (is_likely && Descriptor::of(self.get()).is_some_and(allows_guess)) {
            readiness.worth_trying(Direction::Read).set(false);
        }
    }

    /// Makes the next call try, whatever the last one met.
    #[cfg(unix)]
    pub(crate) fn assume_ready(&self, direction: Direction) {
        self.readiness.worth_trying(direction).set(true);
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
    fn edit_waiters<R>(&self, direction: Direction, edit: impl FnOnce(&mut Waiters) -> R) -> R {
        (self.driver.reactor).edit_waiters(&self.readiness, direction, edit)
    }

    #[inline]
    fn add_poller<R>(&self, direction: Direction, context: &Context<'_>) -> Poll<io::Result<R>> {
        self.prepare_to_wait(direction)?;
        // It is compared only once it is made: a stream's waker matches nothing, but its clone does.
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

    #[inline(always)]
    fn prepare_to_wait(&self, direction: Direction) -> io::Result<()> {
        self.driver.begin_wait("socket or descriptor");
        #[cfg(unix)]
        if !self.subscription.covers(direction) {
            self.subscription
                .add(&self.driver, self.get().as_fd(), direction)?;
        }
        #[cfg(windows)]
        let _ = direction;
        Ok(())
    }

    fn release(&mut self) -> Option<T> {
        self.cancel_forgotten_jobs();
        let mut io = self.io.take()?;
        // Closing is not enough: a duplicate of the descriptor would keep its events coming.
        self.subscription.end(&self.driver, &mut io);
        (self.driver.reactor).remove(self.subscription.token, &self.readiness);
        Some(io)
    }
}

impl<T: Pollable> Drop for Source<T> {
    fn drop(&mut self) {
        self.release();
    }
}

/// A future's place among a descriptor's waiters, given up on drop.
pub(crate) struct WaitEntry<'a, T: Pollable> {
    source: &'a Source<T>,
    direction: Direction,
    key: Option<usize>,
}

impl<T: Pollable> WaitEntry<'_, T> {
    /// Whether the future has had to wait.
    #[inline]
    pub(crate) fn has_waited(&self) -> bool {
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
        self.wake_at_next_event(context)?;
        Poll::Pending
    }

    /// Waits whatever the hint says, and leaves the hint as it is for other callers.
    #[inline]
    pub(crate) fn wake_at_next_event(&mut self, context: &Context<'_>) -> io::Result<()> {
        let (source, direction) = (self.source, self.direction);
        source.prepare_to_wait(direction)?;
        let waiter = Waiter::new(context.waker());
        drop(source.edit_waiters(direction, |all| all.set_future(&mut self.key, waiter)));
        Ok(())
    }
}

impl<T: Pollable> Drop for WaitEntry<'_, T> {
    #[inline]
    fn drop(&mut self) {
        if let Some(key) = self.key {
            drop((self.source).edit_waiters(self.direction, |it| it.remove_future(key)));
        }
    }
}
