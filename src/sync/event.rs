//! Waiting for a condition that any number of waiters share.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::wait_list::{Ticket, WaitList};
use crate::rt::task::{Waiter, poll_budget};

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
    /// Void once `round` is over, since waking frees the waiter's node.
    ticket: Option<Ticket>,
    round: u64,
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
        self.waiters.dismiss_while(|joined| joined <= round);
    }

    /// Waits until `happened` is true, and then gives what `outcome` makes.
    #[inline]
    pub(super) fn when<T>(
        &self,
        happened: impl Fn() -> bool + Unpin,
        outcome: impl Fn() -> T + Unpin,
    ) -> impl Future<Output = T> + Unpin {
        Wait {
            event: self,
            place: Place::default(),
            happened,
            outcome,
        }
    }

    /// Waits until `happened` is true.
    #[inline]
    pub(super) fn until(
        &self,
        happened: impl Fn() -> bool + Unpin,
    ) -> impl Future<Output = ()> + Unpin {
        self.when(happened, || ())
    }

    #[inline(always)]
    pub(super) fn poll(
        &self,
        place: &mut Place,
        cx: &Context<'_>,
        happened: impl Fn() -> bool,
    ) -> Poll<()> {
        let poll = if !happened() {
            self.queue(place, cx, happened)
        } else if place.was_pending {
            self.leave(place);
            Poll::Ready(())
        } else {
            poll_budget(cx)
        };
        place.was_pending = poll.is_pending();
        poll
    }

    fn queue(&self, place: &mut Place, cx: &Context<'_>, happened: impl Fn() -> bool) -> Poll<()> {
        if self.is_queued(place) && self.keep_waiting(place, cx) {
            return Poll::Pending;
        }
        let waiter = Waiter::new(cx.waker());
        // Cloning a foreign waker may have changed the answer.
        if happened() {
            return Poll::Ready(());
        }
        place.round = self.rounds.get();
        place.ticket = Some(self.waiters.join(waiter, place.round));
        Poll::Pending
    }

    /// Makes the waker of `cx` the one to wake. Fails if cloning it ends the round.
    #[inline(never)]
    fn keep_waiting(&self, place: &Place, cx: &Context<'_>) -> bool {
        let ticket = place.ticket.as_ref().expect("the place is queued");
        if self.waiters.will_wake(ticket, cx.waker()) {
            return true;
        }
        let waiter = Waiter::new(cx.waker());
        let queued = self.is_queued(place);
        if queued {
            self.waiters.swap_waiter(ticket, waiter);
        }
        queued
    }

    #[inline]
    fn is_queued(&self, place: &Place) -> bool {
        place.ticket.is_some() && place.round == self.rounds.get()
    }

    #[inline]
    pub(super) fn leave(&self, place: &mut Place) {
        let queued = self.is_queued(place);
        if let Some(ticket) = place.ticket.take().filter(|_| queued) {
            self.waiters.leave(ticket);
        }
    }
}

/// Written out because `poll_fn` is not inlined.
struct Wait<'a, H, O> {
    event: &'a Event,
    place: Place,
    happened: H,
    outcome: O,
}

impl<T, H: Fn() -> bool + Unpin, O: Fn() -> T + Unpin> Future for Wait<'_, H, O> {
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let this = self.get_mut();
        ready!(this.event.poll(&mut this.place, cx, &this.happened));
        Poll::Ready((this.outcome)())
    }
}

impl<H, O> Drop for Wait<'_, H, O> {
    #[inline]
    fn drop(&mut self) {
        self.event.leave(&mut self.place);
    }
}
