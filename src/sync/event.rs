//! Waiting for a condition that any number of waiters share.

use std::cell::Cell;
use std::future::poll_fn;
use std::task::{Context, Poll};

use super::wait_list::{Ticket, WaitList};
use crate::task::{Waiter, poll_budget};

/// Wakes everyone who waits for some condition, so that they look at it again.
pub(super) struct Event {
    /// How many times waiters have been woken.
    rounds: Cell<u64>,
    /// Each note is the round in which its waiter joined.
    waiters: WaitList<u64>,
}

/// The state of one wait for an [`Event`], which its owner must [`leave`](Event::leave).
#[derive(Debug, Default)]
pub(super) struct Place {
    ticket: Option<Ticket>,
    /// A wait that has been pending once is not charged. Otherwise a busy branch that is polled
    /// before it in a `select!` could spend the budget every time, and hide a cancellation for ever.
    was_pending: bool,
}

impl Event {
    pub(super) const fn new() -> Self {
        Self {
            rounds: Cell::new(0),
            waiters: WaitList::new(),
        }
    }

    #[inline]
    pub(super) fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    /// Wakes those who wait now, but not one whom their wakers make join.
    #[inline]
    pub(super) fn wake_all(&self) {
        if self.has_waiters() {
            self.wake_round();
        }
    }

    fn wake_round(&self) {
        let round = self.rounds.replace(self.rounds.get() + 1);
        self.waiters.wake_while(|&mut joined| joined <= round);
    }

    /// Waits until `happened` is true, and then gives what `outcome` makes.
    #[inline]
    pub(super) fn when<T>(
        &self,
        happened: impl Fn() -> bool + Unpin,
        outcome: impl Fn() -> T + Unpin,
    ) -> impl Future<Output = T> + Unpin {
        let mut wait = Wait(self, Place::default());
        poll_fn(move |cx| {
            let Wait(event, place) = &mut wait;
            event.poll(place, cx, &happened).map(|()| outcome())
        })
    }

    /// Waits until `happened` is true.
    #[inline]
    pub(super) fn until(
        &self,
        happened: impl Fn() -> bool + Unpin,
    ) -> impl Future<Output = ()> + Unpin {
        self.when(happened, || ())
    }

    #[inline]
    pub(super) fn poll(
        &self,
        place: &mut Place,
        cx: &Context<'_>,
        happened: impl Fn() -> bool,
    ) -> Poll<()> {
        let poll = if !happened() {
            self.queue(&mut place.ticket, cx, happened)
        } else if place.was_pending {
            self.leave(place);
            Poll::Ready(())
        } else {
            poll_budget(cx)
        };
        place.was_pending = poll.is_pending();
        poll
    }

    #[inline]
    fn queue(
        &self,
        ticket: &mut Option<Ticket>,
        cx: &Context<'_>,
        happened: impl Fn() -> bool,
    ) -> Poll<()> {
        if ticket.is_some() && self.waiters.poll(ticket, cx.waker()).is_pending() {
            return Poll::Pending;
        }
        let waiter = Waiter::new(cx.waker());
        // Cloning a foreign waker may have changed the answer.
        if happened() {
            return Poll::Ready(());
        }
        *ticket = Some(self.waiters.join(waiter, self.rounds.get()));
        Poll::Pending
    }

    #[inline]
    pub(super) fn leave(&self, place: &mut Place) {
        if let Some(ticket) = place.ticket.take() {
            self.waiters.leave(ticket);
        }
    }
}

struct Wait<'a>(&'a Event, Place);

impl Drop for Wait<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.leave(&mut self.1);
    }
}
