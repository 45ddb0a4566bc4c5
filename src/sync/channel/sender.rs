//! The sending ends of a channel.

use std::fmt;
use std::future::poll_fn;
use std::marker::PhantomData;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use super::{PollSender, Shared};
use crate::rt::task::poll_budget;
use crate::sync::permits::Acquire;
use crate::sync::{SendError, TrySendError};

/// Sends values into a [`channel`](super::channel). Clone it for each producer.
///
/// When the last one is dropped, the receiver gets what is left and then `None`.
pub struct Sender<T> {
    pub(super) shared: Rc<Shared<T>>,
}

impl<T> Sender<T> {
    pub(super) fn new(shared: Rc<Shared<T>>) -> Self {
        shared.senders.set(shared.senders.get() + 1);
        Self { shared }
    }

    /// Waits for room and sends `value`, or returns it if the channel is closed.
    ///
    /// # Cancelling
    ///
    /// The value has not been sent and is dropped with the future; the room goes to the next
    /// sender. To keep the value through a timeout, [`reserve`](Self::reserve) first.
    #[inline]
    pub fn send(&self, value: T) -> impl Future<Output = Result<(), SendError<T>>> + Unpin {
        Sending {
            room: self.shared.room.acquire(1),
            shared: &self.shared,
            value: Some(value),
        }
    }

    /// Sends `value` if that needs no waiting, or returns it.
    #[inline]
    pub fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        if let Err(cause) = self.shared.room.try_acquire(1) {
            return Err(TrySendError::new(cause, value));
        }
        self.shared.push_with(|| value);
        Ok(())
    }

    /// Waits for room for one value, and keeps it.
    ///
    /// # Cancelling
    ///
    /// Gives up the place in the queue. Room that was already set aside goes to the next sender.
    #[inline]
    pub fn reserve(&self) -> impl Future<Output = Result<Permit<'_, T>, SendError<()>>> + Unpin {
        let room = self.shared.room.acquire(1);
        room.map(|room| room.map(|()| self.permit()).or(Err(SendError(()))))
    }

    /// Keeps room for one value if that needs no waiting.
    pub fn try_reserve(&self) -> Result<Permit<'_, T>, TrySendError<()>> {
        match self.shared.room.try_acquire(1) {
            Ok(()) => Ok(self.permit()),
            Err(cause) => Err(TrySendError::new(cause, ())),
        }
    }

    /// As [`reserve`](Self::reserve), for a permit that can move into another task. Cancelling it
    /// also drops this sender.
    pub async fn reserve_owned(self) -> Result<OwnedPermit<T>, SendError<()>> {
        let Permit { reservation, .. } = self.reserve().await?;
        Ok(OwnedPermit {
            reservation,
            sender: self,
        })
    }

    /// As [`try_reserve`](Self::try_reserve), for a permit that can move into another task.
    pub fn try_reserve_owned(self) -> Result<OwnedPermit<T>, TrySendError<Self>> {
        match self.shared.room.try_acquire(1) {
            Ok(()) => Ok(OwnedPermit::new(self)),
            Err(cause) => Err(TrySendError::new(cause, self)),
        }
    }

    fn permit(&self) -> Permit<'_, T> {
        Permit {
            reservation: Reservation::new(self),
            sender: PhantomData,
        }
    }

    /// Waits until the receiver is closed or gone. Cancelling it changes nothing.
    pub async fn closed(&self) {
        if self.is_closed() {
            poll_fn(|cx| poll_budget(cx)).await;
        } else {
            self.shared.on_close.notified().await;
        }
    }

    /// Whether the receiver is closed or gone.
    pub fn is_closed(&self) -> bool {
        self.shared.room.is_closed()
    }

    /// How many more values could be sent right now.
    pub fn capacity(&self) -> usize {
        self.shared.room.available()
    }

    /// The capacity that the channel was made with.
    pub fn max_capacity(&self) -> usize {
        self.shared.capacity
    }

    /// Whether both send into one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.shared, &other.shared)
    }

    /// Makes a sender that does not keep the channel open.
    pub fn downgrade(&self) -> WeakSender<T> {
        WeakSender(self.shared.clone())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self::new(self.shared.clone())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.shared.senders.set(self.shared.senders.get() - 1);
        self.shared.wake_if_ended();
    }
}

/// Written out because combinators would copy a large value several times over.
struct Sending<'a, T> {
    room: Acquire<'a>,
    shared: &'a Shared<T>,
    value: Option<T>,
}

impl<T> Unpin for Sending<'_, T> {}

impl<T> Future for Sending<'_, T> {
    type Output = Result<(), SendError<T>>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self {
            room,
            shared,
            value,
        } = self.get_mut();
        assert!(value.is_some(), "a send was polled after it finished");
        if ready!(Pin::new(room).poll(cx)).is_err() {
            return Poll::Ready(value.take().map(SendError).map_or(Ok(()), Err));
        }
        shared.push_with(|| value.take().expect("checked above"));
        Poll::Ready(Ok(()))
    }
}

/// A [`Sender`] that does not keep its channel open.
pub struct WeakSender<T>(Rc<Shared<T>>);

impl<T> WeakSender<T> {
    /// A sender, unless every one has been dropped.
    pub fn upgrade(&self) -> Option<Sender<T>> {
        (self.0.senders.get() > 0).then(|| Sender::new(self.0.clone()))
    }
}

impl<T> Clone for WeakSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Sends values into an [`unbounded`](super::unbounded) channel. Clone it for each producer.
pub struct UnboundedSender<T>(pub(super) Sender<T>);

impl<T> UnboundedSender<T> {
    /// Sends `value` without waiting, or returns it if the channel is closed.
    #[inline]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        let sent = self.0.try_send(value);
        sent.map_err(|error| SendError(error.into_inner()))
    }

    /// Waits until the receiver is closed or gone. Cancelling it changes nothing.
    pub async fn closed(&self) {
        self.0.closed().await;
    }

    /// Whether the receiver is closed or gone.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Whether both send into one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        self.0.same_channel(&other.0)
    }
}

impl<T> Clone for UnboundedSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

/// Room for one value, from [`Sender::reserve`]. Dropping it gives the room back.
#[must_use = "the room is given back as soon as this is dropped"]
pub struct Permit<'a, T> {
    reservation: Reservation<T>,
    sender: PhantomData<&'a Sender<T>>,
}

impl<T> Permit<'_, T> {
    /// Sends `value`, even if the channel has been closed since. If the receiver has been dropped,
    /// so is the value.
    pub fn send(self, value: T) {
        self.reservation.fill(value);
    }
}

/// Room for one value, from [`Sender::reserve_owned`]. Dropping it gives the room back.
#[must_use = "the room is given back as soon as this is dropped"]
pub struct OwnedPermit<T> {
    reservation: Reservation<T>,
    pub(super) sender: Sender<T>,
}

impl<T> OwnedPermit<T> {
    /// The caller has taken the room.
    pub(super) fn new(sender: Sender<T>) -> Self {
        Self {
            reservation: Reservation::new(&sender),
            sender,
        }
    }

    /// As [`Permit::send`], and returns the sender.
    pub fn send(self, value: T) -> Sender<T> {
        self.reservation.fill(value);
        self.sender
    }

    /// Gives the room back, and returns the sender.
    pub fn release(self) -> Sender<T> {
        self.sender
    }
}

/// Holds one permit of the channel's room until it is filled.
struct Reservation<T> {
    shared: Rc<Shared<T>>,
    filled: bool,
}

impl<T> Reservation<T> {
    /// The caller has taken the permit.
    fn new(sender: &Sender<T>) -> Self {
        let shared = sender.shared.clone();
        shared.reservations.set(shared.reservations.get() + 1);
        Self {
            shared,
            filled: false,
        }
    }

    fn fill(mut self, value: T) {
        // With no receiver to take it out, a value that holds a sender would never be dropped.
        if !self.shared.receiver_gone.get() {
            self.filled = true;
            self.shared.push_with(|| value);
        }
    }
}

impl<T> Drop for Reservation<T> {
    fn drop(&mut self) {
        let shared = &self.shared;
        shared.reservations.set(shared.reservations.get() - 1);
        if !self.filled {
            shared.room.release(1);
        }
        shared.wake_if_ended();
    }
}

/// Implements `Debug` without asking it of the values.
macro_rules! opaque_debug {
    ($($name:ident $(<$life:lifetime>)?),+) => {$(
        impl<T> fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )+};
}

opaque_debug!(
    Sender,
    PollSender,
    WeakSender,
    UnboundedSender,
    Permit<'_>,
    OwnedPermit
);
