//! A fair count of permits: all there is to a semaphore, a mutex and a channel's back-pressure.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::wait_list::{Ticket, WaitList};
use super::{AcquireError, TryAcquireError};
use crate::rt::task::{Waiter, poll_budget};

pub(super) struct Permits {
    /// While anyone waits, these are being saved up for the oldest waiter.
    unassigned: Cell<usize>,
    closed: Cell<bool>,
    /// Each note is the count wanted, and once its waiter is chosen, the count given.
    waiters: WaitList<usize>,
}

impl Permits {
    pub(super) const fn new(count: usize) -> Self {
        Self {
            unassigned: Cell::new(count),
            closed: Cell::new(false),
            waiters: WaitList::new(),
        }
    }

    #[inline]
    pub(super) fn unassigned(&self) -> usize {
        self.unassigned.get()
    }

    /// How many a newcomer could take without overtaking anyone.
    #[inline]
    pub(super) fn available(&self) -> usize {
        if self.waiters.is_empty() {
            self.unassigned.get()
        } else {
            0
        }
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.closed.get()
    }

    #[inline]
    pub(super) fn try_acquire(&self, count: usize) -> Result<(), TryAcquireError> {
        if self.is_closed() {
            Err(TryAcquireError::Closed)
        } else if count <= self.available() {
            self.unassigned.set(self.unassigned.get() - count);
            Ok(())
        } else {
            Err(TryAcquireError::NoPermits)
        }
    }

    #[inline]
    pub(super) fn acquire(&self, count: usize) -> Acquire<'_> {
        Acquire {
            permits: self,
            count,
            ticket: None,
        }
    }

    /// Polls for `count` permits. A caller that is left with a ticket polls again, or gives it up.
    #[inline(always)]
    pub(super) fn poll_acquire(
        &self,
        count: usize,
        ticket: &mut Option<Ticket>,
        cx: &Context<'_>,
    ) -> Poll<Result<(), AcquireError>> {
        if ticket.is_some() {
            return self.poll_queued(ticket, cx);
        }
        if count > self.available() && !self.is_closed() {
            return self.join(count, ticket, cx);
        }
        ready!(poll_budget(cx));
        match self.try_now(count) {
            // The budget dropped a foreign waker, which took the permits.
            Poll::Pending => self.join(count, ticket, cx),
            answer => answer,
        }
    }

    fn join(
        &self,
        count: usize,
        ticket: &mut Option<Ticket>,
        cx: &Context<'_>,
    ) -> Poll<Result<(), AcquireError>> {
        let waiter = Waiter::new(cx.waker());
        // Cloning a foreign waker may have changed the answer.
        let answer = self.try_now(count);
        if answer.is_pending() {
            *ticket = Some(self.waiters.join(waiter, count));
        }
        answer
    }

    #[inline]
    fn try_now(&self, count: usize) -> Poll<Result<(), AcquireError>> {
        match self.try_acquire(count) {
            Ok(()) => Poll::Ready(Ok(())),
            Err(TryAcquireError::Closed) => Poll::Ready(Err(AcquireError(()))),
            Err(TryAcquireError::NoPermits) => Poll::Pending,
        }
    }

    fn poll_queued(
        &self,
        ticket: &mut Option<Ticket>,
        cx: &Context<'_>,
    ) -> Poll<Result<(), AcquireError>> {
        let given = ready!(self.waiters.poll(ticket, cx.waker()));
        if self.is_closed() {
            self.release(given);
            return Poll::Ready(Err(AcquireError(())));
        }
        Poll::Ready(Ok(()))
    }

    #[cold]
    pub(super) fn give_up(&self, ticket: Ticket) {
        // Even with nothing to return, the waiter behind may want less than this one did.
        let given = self.waiters.leave(ticket);
        self.release(given.unwrap_or(0));
    }

    /// Removes up to `count` available permits for good, and says how many that was.
    pub(super) fn forget(&self, count: usize) -> usize {
        let count = count.min(self.available());
        self.unassigned.set(self.unassigned.get() - count);
        count
    }

    #[inline]
    pub(super) fn release(&self, count: usize) {
        self.unassigned.set(self.unassigned.get() + count);
        if !self.waiters.is_empty() {
            self.assign();
        }
    }

    fn assign(&self) {
        self.waiters.wake_while(|&mut wanted| {
            let left = self.unassigned.get().checked_sub(wanted);
            left.map(|left| self.unassigned.set(left)).is_some()
        });
    }

    pub(super) fn close(&self) {
        self.closed.set(true);
        self.waiters.wake_while(|given| {
            *given = 0;
            true
        });
    }
}

/// Waits for permits. Once it gives `Ok`, releasing them is up to the caller.
pub(super) struct Acquire<'a> {
    permits: &'a Permits,
    count: usize,
    ticket: Option<Ticket>,
}

impl Acquire<'_> {
    /// Gives what `wrap` makes of the outcome.
    #[inline]
    pub(super) fn map<T>(
        self,
        wrap: impl Fn(Result<(), AcquireError>) -> T + Unpin,
    ) -> impl Future<Output = T> + Unpin {
        Mapped(self, wrap)
    }
}

impl Future for Acquire<'_> {
    type Output = Result<(), AcquireError>;

    #[inline(always)]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let (permits, count) = (self.permits, self.count);
        permits.poll_acquire(count, &mut self.ticket, cx)
    }
}

impl Drop for Acquire<'_> {
    #[inline]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.permits.give_up(ticket);
        }
    }
}

/// Written out because neither `FutureExt::map` nor `poll_fn` is inlined.
struct Mapped<'a, F>(Acquire<'a>, F);

impl<T, F: Fn(Result<(), AcquireError>) -> T + Unpin> Future for Mapped<'_, F> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let Self(acquire, wrap) = self.get_mut();
        Pin::new(acquire).poll(cx).map(&*wrap)
    }
}
