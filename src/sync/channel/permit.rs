//! Room in a channel that is kept for a later send.

use std::iter::FusedIterator;
use std::marker::PhantomData;
use std::rc::Rc;

use super::{Sender, Shared};
use crate::sync::{SendError, TrySendError};

impl<T> Sender<T> {
    /// Waits for room for one value, and keeps it.
    ///
    /// # Cancelling
    ///
    /// Gives up the place in the queue. Room that was already set aside goes to the next sender.
    #[inline]
    pub fn reserve(&self) -> impl Future<Output = Result<Permit<'_, T>, SendError<()>>> + Unpin {
        let room = self.shared.room.acquire(1);
        room.map(|_, room| room.map(|()| self.permit(1)).or(Err(SendError(()))))
    }

    /// Keeps room for one value if that needs no waiting.
    pub fn try_reserve(&self) -> Result<Permit<'_, T>, TrySendError<()>> {
        self.try_permit(1)
    }

    /// As [`reserve`](Self::reserve), for `count` values together. Fails at once if that is more
    /// than the channel can hold.
    pub async fn reserve_many(&self, count: usize) -> Result<PermitIterator<'_, T>, SendError<()>> {
        let fits = count <= self.max_capacity();
        // Asking for nothing charges the budget, and does not wait.
        match self.shared.room.acquire(if fits { count } else { 0 }).await {
            Ok(()) if fits => Ok(PermitIterator(self.permit(count))),
            _ => Err(SendError(())),
        }
    }

    /// Keeps room for `count` values if that needs no waiting.
    pub fn try_reserve_many(
        &self,
        count: usize,
    ) -> Result<PermitIterator<'_, T>, TrySendError<()>> {
        if count > self.max_capacity() {
            return Err(TrySendError::Full(()));
        }
        self.try_permit(count).map(PermitIterator)
    }

    /// As [`reserve`](Self::reserve), for a permit that can move into another task. Cancelling it
    /// also drops this sender.
    pub async fn reserve_owned(self) -> Result<OwnedPermit<T>, SendError<()>> {
        self.shared.room.acquire(1).await.or(Err(SendError(())))?;
        Ok(OwnedPermit::new(self))
    }

    /// As [`try_reserve`](Self::try_reserve), for a permit that can move into another task.
    pub fn try_reserve_owned(self) -> Result<OwnedPermit<T>, TrySendError<Self>> {
        match self.shared.room.try_acquire(1) {
            Ok(()) => Ok(OwnedPermit::new(self)),
            Err(cause) => Err(TrySendError::new(cause, self)),
        }
    }

    fn try_permit(&self, count: usize) -> Result<Permit<'_, T>, TrySendError<()>> {
        match self.shared.room.try_acquire(count) {
            Ok(()) => Ok(self.permit(count)),
            Err(cause) => Err(TrySendError::new(cause, ())),
        }
    }

    /// The caller has taken the room.
    fn permit(&self, count: usize) -> Permit<'_, T> {
        Permit(Reservation::new(self, count), PhantomData)
    }
}

/// Room for one value, from [`Sender::reserve`]. Dropping it gives the room back.
#[must_use = "the room is given back as soon as this is dropped"]
pub struct Permit<'a, T>(Reservation<T>, PhantomData<&'a Sender<T>>);

impl<T> Permit<'_, T> {
    /// Sends `value`, even if the channel has been closed since. If the receiver has been dropped,
    /// so is the value.
    pub fn send(self, value: T) {
        self.0.fill(value);
    }
}

/// The permits of [`Sender::reserve_many`]. Dropping it gives back those that are left.
#[must_use = "the room is given back as soon as this is dropped"]
pub struct PermitIterator<'a, T>(Permit<'a, T>);

impl<'a, T> Iterator for PermitIterator<'a, T> {
    type Item = Permit<'a, T>;

    fn next(&mut self) -> Option<Permit<'a, T>> {
        let Permit(rest, _) = &mut self.0;
        rest.count = rest.count.checked_sub(1)?;
        let shared = rest.shared.clone();
        Some(Permit(Reservation { shared, count: 1 }, PhantomData))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let Permit(rest, _) = &self.0;
        (rest.count, Some(rest.count))
    }
}

impl<T> ExactSizeIterator for PermitIterator<'_, T> {}
impl<T> FusedIterator for PermitIterator<'_, T> {}

/// Room for one value, from [`Sender::reserve_owned`]. Dropping it gives the room back.
#[must_use = "the room is given back as soon as this is dropped"]
pub struct OwnedPermit<T> {
    reservation: Reservation<T>,
    sender: Sender<T>,
}

impl<T> OwnedPermit<T> {
    /// The caller has taken the room.
    pub(super) fn new(sender: Sender<T>) -> Self {
        Self {
            reservation: Reservation::new(&sender, 1),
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

    /// Whether both are for one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        self.same_channel_as_sender(&other.sender)
    }

    /// Whether this is for the channel of `sender`.
    pub fn same_channel_as_sender(&self, sender: &Sender<T>) -> bool {
        self.sender.same_channel(sender)
    }
}

/// Holds `count` permits of the channel's room.
struct Reservation<T> {
    shared: Rc<Shared<T>>,
    count: usize,
}

impl<T> Reservation<T> {
    fn new(sender: &Sender<T>, count: usize) -> Self {
        let shared = sender.shared.clone();
        shared.reserved.set(shared.reserved.get() + count);
        Self { shared, count }
    }

    fn fill(mut self, value: T) {
        let shared = &self.shared;
        // With no receiver to take it out, a value that holds a sender would never be dropped.
        if !shared.receiver_gone.get() {
            self.count -= 1;
            shared.reserved.set(shared.reserved.get() - 1);
            shared.push_with(|| value);
        }
    }
}

impl<T> Drop for Reservation<T> {
    fn drop(&mut self) {
        let Self { shared, count } = self;
        if *count > 0 {
            shared.reserved.set(shared.reserved.get() - *count);
            shared.room.release(*count);
            shared.wake_if_ended();
        }
    }
}
