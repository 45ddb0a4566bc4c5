//! Waiting for a condition that any number of waiters share.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::wait_list::{Ticket, WaitList};
use crate::rt::task::{Waiter, poll_budget};

/// Wakes everyone who waits for some condition, so that they look at it again.
pub(crate) struct Event(WaitList<()>);

/// The state of one wait for an [`Event`].
#[derive(Debug, Default)]
pub(crate) struct Place {
    ticket: Option<Ticket<()>>,
    /// A wait that has been pending once is not charged. Otherwise a busy branch that is polled
    /// before it in a `select!` could spend the budget every time, and hide a cancellation for ever.
    was_pending: bool,
}

impl Place {
    #[inline(always)]
    pub(crate) fn leave(&mut self) {
        Ticket::clear(&mut self.ticket);
    }
}

impl Event {
    pub(crate) const fn new() -> Self {
        Self(WaitList::new())
    }

    /// Takes over the waiters of `other`.
    #[inline]
    pub(crate) fn adopt(&self, other: &Self) {
        self.0.append(&other.0);
    }

    /// Wakes those who wait now, but not one whom their wakers make join.
    #[inline(always)]
    pub(crate) fn wake_all(&self) {
        if let Some(foreign) = self.0.wake_tasks(Some) {
            self.wake_apart(foreign);
        }
    }

    fn wake_apart(&self, first: Waiter) {
        let rest = WaitList::new();
        rest.append(&self.0);
        rest.wake_from(first, Some);
    }

    /// Waits until `happened` is true, and then gives what `outcome` makes.
    #[inline(always)]
    pub(crate) fn when<S, T>(
        subject: &S,
        event: impl Fn(&S) -> &Self + Unpin,
        happened: impl Fn(&S) -> bool + Unpin,
        outcome: impl Fn(&S) -> T + Unpin,
    ) -> impl Future<Output = T> + Unpin {
        Wait {
            subject,
            place: Place::default(),
            steps: (event, happened, outcome),
        }
    }

    /// Waits until `happened` is true.
    pub(crate) fn until(
        &self,
        happened: impl Fn() -> bool + Unpin,
    ) -> impl Future<Output = ()> + Unpin {
        Self::when(self, |this| this, move |_| happened(), |_| ())
    }

    #[inline(always)]
    pub(crate) fn poll(
        &self,
        place: &mut Place,
        cx: &Context<'_>,
        happened: impl Fn() -> bool,
    ) -> Poll<()> {
        if !happened() {
            place.was_pending = true;
            if let Some(ticket) = &place.ticket {
                ready!(ticket.poll(cx.waker()));
                place.leave();
            }
            if self.0.join(&mut place.ticket, cx.waker(), (), happened) {
                return Poll::Pending;
            }
        } else if !place.was_pending {
            if poll_budget(cx).is_ready() {
                return Poll::Ready(());
            }
            place.was_pending = true;
            return Poll::Pending;
        }
        place.was_pending = false;
        place.leave();
        Poll::Ready(())
    }
}

/// Written out because `poll_fn` is not inlined.
struct Wait<'a, S, E, H, O> {
    subject: &'a S,
    place: Place,
    steps: (E, H, O),
}

impl<S, T, E, H, O> Future for Wait<'_, S, E, H, O>
where
    E: Fn(&S) -> &Event + Unpin,
    H: Fn(&S) -> bool + Unpin,
    O: Fn(&S) -> T + Unpin,
{
    type Output = T;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<T> {
        let this = self.get_mut();
        let (subject, (event, happened, outcome)) = (this.subject, &this.steps);
        ready!(event(subject).poll(&mut this.place, cx, move || happened(subject)));
        Poll::Ready(outcome(subject))
    }
}
