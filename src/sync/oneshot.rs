//! A channel for a single value.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::future::FusedFuture;

use crate::rt::task::Pooled;
use crate::rt::task::SoleWaiter;

const NO_VALUE: &str = "the channel was closed with no value in it";

/// The channel's errors, under tokio's path.
pub mod error {
    #[doc(no_inline)]
    pub use super::{RecvError, TryRecvError};
}

/// Makes a channel for a single value. The receiver is the future of that value.
///
/// # Examples
///
/// ```
/// twoply::block_on(async {
///     let (sender, receiver) = twoply::sync::oneshot();
///     twoply::spawn(async move { sender.send(42) });
///     assert_eq!(receiver.await, Ok(42));
/// });
/// ```
#[inline]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let shared = Pooled::new(
        #[inline(always)]
        || Shared {
            value: Cell::new(None),
            closed: Cell::new(false),
            terminated: Cell::new(false),
            receiver: SoleWaiter::default(),
            sender: SoleWaiter::default(),
        },
    );
    (Sender(shared.clone()), Receiver(shared))
}

struct Shared<T> {
    value: Cell<Option<T>>,
    /// Nothing more can be sent, by the doing of either end.
    closed: Cell<bool>,
    /// The receiver has given its outcome.
    terminated: Cell<bool>,
    receiver: SoleWaiter,
    sender: SoleWaiter,
}

/// Sends the value. Dropping it unused gives the receiver a [`RecvError`].
pub struct Sender<T>(Pooled<Shared<T>>);

impl<T> Sender<T> {
    /// Sends `value` without waiting, or returns it if the receiver is closed or gone.
    #[inline]
    pub fn send(self, value: T) -> Result<(), T> {
        if self.is_closed() {
            return Err(value);
        }
        self.0.value.set(Some(value));
        Ok(())
    }

    /// Whether the receiver is closed or gone.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.0.closed.get()
    }

    /// Waits until the receiver is closed or gone. Cancelling it changes nothing.
    pub fn closed(&mut self) -> impl Future<Output = ()> + Unpin {
        poll_fn(|cx| self.poll_closed(cx))
    }

    /// Polls for [`closed`](Self::closed). Only the latest waker is woken.
    pub fn poll_closed(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.0.sender.poll_until(cx, || self.is_closed())
    }
}

impl<T> Drop for Sender<T> {
    #[inline]
    fn drop(&mut self) {
        self.0.closed.set(true);
        self.0.receiver.wake_and_clear(&self.0.sender);
    }
}

/// The future of the value.
///
/// # Cancelling
///
/// Dropping it closes the channel and drops a value that was sent. Awaiting `&mut receiver` and
/// giving up loses nothing.
#[must_use = "dropping the receiver closes the channel"]
pub struct Receiver<T>(Pooled<Shared<T>>);

impl<T> Receiver<T> {
    /// Takes the value if it has been sent.
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        self.0.terminated.set(self.0.closed.get());
        self.0.value.take().ok_or(if self.0.closed.get() {
            TryRecvError::Closed
        } else {
            TryRecvError::Empty
        })
    }

    /// Whether the value or the error has been given out, by awaiting or by `try_recv`.
    pub fn is_terminated(&self) -> bool {
        self.0.terminated.get()
    }

    /// Whether no value is there to be received.
    pub fn is_empty(&self) -> bool {
        let value = self.0.value.take();
        let empty = value.is_none();
        self.0.value.set(value);
        empty
    }

    /// Refuses a later send. A value that was sent before can still be received.
    #[inline]
    pub fn close(&mut self) {
        self.0.closed.set(true);
        self.0.sender.wake();
    }
}

impl<T> Future for Receiver<T> {
    type Output = Result<T, RecvError>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.0.receiver.poll_until(cx, || self.0.closed.get()));
        self.0.terminated.set(true);
        Poll::Ready(self.0.value.take().ok_or(RecvError(())))
    }
}

impl<T> FusedFuture for Receiver<T> {
    fn is_terminated(&self) -> bool {
        Self::is_terminated(self)
    }
}

impl<T> Drop for Receiver<T> {
    #[inline]
    fn drop(&mut self) {
        self.0.closed.set(true);
        self.0.sender.wake_and_clear(&self.0.receiver);
    }
}

impl_debug!(Sender<T>);

impl_debug!(Receiver<T>);

/// The channel was closed with no value in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecvError(());

impl_error!(RecvError, "{NO_VALUE}");

/// Why the value could not be received at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TryRecvError {
    /// It has not been sent yet.
    Empty,
    /// It never will be, or has been received already.
    Closed,
}

impl_error!(TryRecvError, {
    Self::Empty => "the value has not been sent yet",
    Self::Closed => "{NO_VALUE}",
});
