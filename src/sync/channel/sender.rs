//! The sending ends of a bounded channel.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use super::Shared;
use crate::sync::macros::{counted_sender, sender_counts, weak_sender};
use crate::sync::permits::{Acquire, Claim, Permits};
use crate::sync::{SendError, TrySendError};

/// Sends values into a [`channel`](super::channel). Clone it for each producer.
///
/// When the last one is dropped, the receiver gets what is left and then `None`.
pub struct Sender<T> {
    pub(super) shared: Rc<Shared<T>>,
}

impl<T> Sender<T> {
    /// Waits for room and sends `value`, or returns it if the channel is closed.
    ///
    /// # Cancelling
    ///
    /// The value has not been sent and is dropped with the future; the room goes to the next
    /// sender. To keep the value through a timeout, [`reserve`](Self::reserve) first.
    #[inline]
    pub fn send(&self, value: T) -> impl Future<Output = Result<(), SendError<T>>> + Unpin {
        Sending {
            room: Acquire::new(&*self.shared),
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

    /// Waits until the receiver is closed or gone. Cancelling it changes nothing.
    pub async fn closed(&self) {
        self.shared.on_close.until(|| self.is_closed()).await;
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

    /// Makes a sender that does not keep the channel open.
    pub fn downgrade(&self) -> WeakSender<T> {
        WeakSender::counted(self.shared.clone())
    }

    sender_counts!(self.shared);
}

counted_sender!(shared);

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        self.shared.senders.remove();
        self.shared.wake_if_ended();
    }
}

/// Written out because combinators would copy a large value several times over.
struct Sending<'a, T> {
    room: Acquire<&'a Shared<T>>,
    value: Option<T>,
}

impl<T> Shared<T> {
    #[inline(never)]
    fn push_large(&self, value: &mut Option<T>) {
        if value.is_some() {
            self.push_with(|| value.take().expect("checked above"));
        }
    }
}

impl<T> Claim for &Shared<T> {
    #[inline(always)]
    fn wants(&self) -> (&Permits, usize) {
        (&self.room, 1)
    }
}

impl<T> Unpin for Sending<'_, T> {}

impl<T> Future for Sending<'_, T> {
    type Output = Result<(), SendError<T>>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { room, value } = self.get_mut();
        assert!(value.is_some(), "a send was polled after it finished");
        if ready!(Pin::new(&mut *room).poll(cx)).is_err() {
            return Poll::Ready(value.take().map(SendError).map_or(Ok(()), Err));
        }
        match Shared::<T>::IS_LARGE {
            true => room.claim.push_large(value),
            false => room
                .claim
                .push_with(|| value.take().expect("checked above")),
        }
        Poll::Ready(Ok(()))
    }
}

/// A [`Sender`] that does not keep its channel open.
pub struct WeakSender<T>(pub(super) Rc<Shared<T>>);

weak_sender!();
