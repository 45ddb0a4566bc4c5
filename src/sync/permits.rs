//! A fair count of permits: all there is to a semaphore, a mutex and a channel's back-pressure.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::{AcquireError, TryAcquireError};
use crate::chain::likely;
use crate::rt::task::{poll_budget, wake_by_ref};
use crate::rt::waiting::wait_list::{Ticket, WaitList};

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
    pub(super) fn acquire(&self, count: usize) -> Acquire<(&Self, usize)> {
        Acquire::new((self, count))
    }

    /// Polls for `count` permits. A caller that is left with a ticket polls again, or gives it up.
    #[inline(always)]
    pub(super) fn poll_acquire(
        &self,
        count: usize,
        ticket: &mut Option<Ticket<usize>>,
        cx: &Context<'_>,
    ) -> Poll<Result<(), AcquireError>> {
        if let Some(queued) = ticket {
            let given = ready!(queued.poll(cx.waker()));
            Ticket::clear(ticket);
            if !likely(!self.is_closed()) {
                self.release(given);
                return Poll::Ready(Err(AcquireError(())));
            }
            return Poll::Ready(Ok(()));
        }
        // Cloning the waker or spending the budget may run foreign code, which changes the answer.
        let has_answer = move || count <= self.available() || self.is_closed();
        if !has_answer() && self.waiters.join(ticket, cx.waker(), count, has_answer) {
            return Poll::Pending;
        }
        ready!(poll_budget(cx));
        match self.try_acquire(count) {
            Ok(()) => Poll::Ready(Ok(())),
            Err(TryAcquireError::Closed) => Poll::Ready(Err(AcquireError(()))),
            Err(TryAcquireError::NoPermits) => {
                wake_by_ref(cx.waker());
                Poll::Pending
            }
        }
    }

    #[cold]
    pub(super) fn give_up(&self, ticket: Ticket<usize>) {
        // Even with nothing to return, the waiter behind may want less than this one did.
        let given = ticket.outcome();
        drop(ticket);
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

    #[inline]
    fn assign(&self) {
        self.waiters.wake_while(move |wanted| {
            self.unassigned
                .set(self.unassigned.get().checked_sub(wanted)?);
            Some(wanted)
        });
    }

    pub(super) fn close(&self) {
        self.closed.set(true);
        self.waiters.wake_while(|_| Some(0));
    }
}

/// Says how many of which permits are wanted. The less that it holds, the quicker a wait is.
pub(super) trait Claim: Unpin {
    fn wants(&self) -> (&Permits, usize);
}

impl Claim for (&Permits, usize) {
    #[inline(always)]
    fn wants(&self) -> (&Permits, usize) {
        *self
    }
}

/// Waits for permits. Once it gives `Ok`, releasing them is up to the caller.
pub(super) struct Acquire<C: Claim> {
    pub(super) claim: C,
    ticket: Option<Ticket<usize>>,
}

impl<C: Claim> Acquire<C> {
    #[inline(always)]
    pub(super) fn new(claim: C) -> Self {
        let ticket = None;
        Self { claim, ticket }
    }

    /// Gives what `wrap` makes of the outcome.
    #[inline(always)]
    pub(super) fn map<T>(
        self,
        wrap: impl Fn(&C, Result<(), AcquireError>) -> T + Unpin,
    ) -> impl Future<Output = T> + Unpin {
        Mapped(self, wrap)
    }
}

impl<C: Claim> Future for Acquire<C> {
    type Output = Result<(), AcquireError>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { claim, ticket } = self.get_mut();
        let (permits, count) = claim.wants();
        permits.poll_acquire(count, ticket, cx)
    }
}

impl<C: Claim> Drop for Acquire<C> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.ticket.is_some()
            && let Some(ticket) = self.ticket.take()
        {
            self.claim.wants().0.give_up(ticket);
        }
    }
}

/// Written out because neither `FutureExt::map` nor `poll_fn` is inlined.
struct Mapped<C: Claim, F>(Acquire<C>, F);

impl<T, C: Claim, F: Fn(&C, Result<(), AcquireError>) -> T + Unpin> Future for Mapped<C, F> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let Self(acquire, wrap) = self.get_mut();
        let outcome = ready!(Pin::new(&mut *acquire).poll(cx));
        Poll::Ready(wrap(&acquire.claim, outcome))
    }
}
