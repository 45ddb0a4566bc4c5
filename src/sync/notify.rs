//! A signal that carries no value.

use std::cell::Cell;
use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker, ready};

use super::macros::fused_signal;
use crate::rt::task::{poll_budget, wake_by_ref};
use crate::rt::waiting::wait_list::{Ticket, Turn, WaitList};

/// Wakes one waiter, or all of them.
///
/// # Examples
///
/// ```
/// use std::rc::Rc;
/// use twoply::sync::Notify;
///
/// twoply::block_on(async {
///     let ready = Rc::new(Notify::new());
///     let waiter = twoply::spawn({
///         let ready = ready.clone();
///         async move { ready.notified().await }
///     });
///     ready.notify_one(); // Kept until the task asks.
///     waiter.await.unwrap();
/// });
/// ```
pub struct Notify {
    /// A single notification found nobody waiting.
    stored: Cell<bool>,
    /// How many times all waiters have been notified.
    broadcasts: Cell<u64>,
    waiters: WaitList<Note>,
}

#[derive(Clone, Copy)]
enum Note {
    /// The count of broadcasts when the waiter was made.
    Since(u64),
    /// The waiter was given a single notification, which must not be lost.
    Singled(Turn),
}

impl Notify {
    /// Makes one with no notification stored.
    pub const fn new() -> Self {
        Self {
            stored: Cell::new(false),
            broadcasts: Cell::new(0),
            waiters: WaitList::new(),
        }
    }

    /// The same as [`new`](Self::new).
    pub const fn const_new() -> Self {
        Self::new()
    }

    /// Waits for a notification.
    ///
    /// The future sees every [`notify_waiters`](Self::notify_waiters) from this call on. It joins
    /// the queue for single notifications when first polled, or at [`Notified::enable`].
    ///
    /// # Cancelling
    ///
    /// Gives up the place in the queue. A single notification that it had been given is passed on.
    #[inline]
    pub fn notified(&self) -> Notified<'_> {
        Notified(Wait::new(self))
    }

    /// As [`notified`](Self::notified), for a future that can move into another task.
    #[inline]
    pub fn notified_owned(self: Rc<Self>) -> OwnedNotified {
        OwnedNotified(Wait::new(self))
    }

    /// Wakes the oldest waiter. If there is none, the next to wait completes at once; at most one
    /// notification is stored in this way.
    #[inline(always)]
    pub fn notify_one(&self) {
        self.notify_single(Turn::Oldest);
    }

    /// As [`notify_one`](Self::notify_one), but wakes the newest waiter.
    #[inline]
    pub fn notify_last(&self) {
        self.notify_single(Turn::Newest);
    }

    /// Completes every [`Notified`] that exists now, and stores nothing for later ones.
    pub fn notify_waiters(&self) {
        let now = self.broadcasts.get() + 1;
        self.broadcasts.set(now);
        self.waiters
            .wake_while(|note| matches!(note, Note::Since(since) if since < now).then_some(note));
    }

    #[inline(always)]
    fn notify_single(&self, turn: Turn) {
        let chosen = self.waiters.choose(turn, |_| Some(Note::Singled(turn)));
        match chosen {
            Some(waiter) => waiter.wake(),
            None => self.stored.set(true),
        }
    }
}

impl Default for Notify {
    fn default() -> Self {
        Self::new()
    }
}

impl UnwindSafe for Notify {}
impl RefUnwindSafe for Notify {}

impl_debug!(Notify, |this| { stored: this.stored.get(), .. });

/// The future of [`Notify::notified`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited or waited on"]
pub struct Notified<'a>(Wait<&'a Notify>);

impl Notified<'_> {
    /// Joins the queue without waiting yet. Returns whether the notification has come already.
    pub fn enable(mut self: Pin<&mut Self>) -> bool {
        self.0.enable()
    }
}

/// The future of [`Notify::notified_owned`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited or waited on"]
pub struct OwnedNotified(Wait<Rc<Notify>>);

impl OwnedNotified {
    /// As [`Notified::enable`].
    pub fn enable(mut self: Pin<&mut Self>) -> bool {
        self.0.enable()
    }
}

fused_signal!(Notified<'_>, OwnedNotified);

#[derive(Debug)]
struct Wait<N: Deref<Target = Notify>> {
    notify: N,
    since: u64,
    ticket: Option<Ticket<Note>>,
    /// The notification has been taken, perhaps by `enable`.
    done: bool,
    /// A poll has said so.
    terminated: bool,
}

impl<N: Deref<Target = Notify>> Wait<N> {
    #[inline(always)]
    fn new(notify: N) -> Self {
        Self {
            since: notify.broadcasts.get(),
            notify,
            ticket: None,
            done: false,
            terminated: false,
        }
    }

    #[inline(always)]
    fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        ready!(self.poll_arrival(cx.waker()));
        ready!(poll_budget(cx));
        if !self.take() {
            // The budget dropped a foreign waker, which took the notification.
            wake_by_ref(cx.waker());
            return Poll::Pending;
        }
        Poll::Ready(())
    }

    fn enable(&mut self) -> bool {
        match &self.ticket {
            Some(ticket) => ticket.outcome().is_some(),
            None => self.poll_arrival(Waker::noop()).is_ready() && self.take(),
        }
    }

    /// Waits until there is a notification to take.
    #[inline(always)]
    fn poll_arrival(&mut self, waker: &Waker) -> Poll<()> {
        if let Some(ticket) = &self.ticket {
            return ticket.poll(waker).map(drop);
        }
        let (notify, since) = (&*self.notify, self.since);
        let has_come = move || notify.stored.get() || since != notify.broadcasts.get();
        let note = Note::Since(since);
        if self.done || has_come() || !notify.waiters.join(&mut self.ticket, waker, note, has_come)
        {
            return Poll::Ready(());
        }
        Poll::Pending
    }

    #[inline(always)]
    fn take(&mut self) -> bool {
        let notify = &*self.notify;
        let is_taken = if self.ticket.is_some() {
            Ticket::clear(&mut self.ticket);
            true
        } else {
            self.done || self.since != notify.broadcasts.get() || notify.stored.take()
        };
        self.done = is_taken;
        is_taken
    }

    #[cold]
    fn give_up(&self, ticket: Ticket<Note>) {
        if let Some(Note::Singled(turn)) = ticket.outcome() {
            self.notify.notify_single(turn);
        }
    }
}

impl<N: Deref<Target = Notify>> Drop for Wait<N> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket.take() {
            self.give_up(ticket);
        }
    }
}
