//! The receiving end of a channel.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_core::stream::{FusedStream, Stream};

use super::Shared;
use crate::rt::task::poll_budget;
use crate::sync::TryRecvError;
use crate::sync::unwind::run_to_end;

/// A queue that a burst has grown past this many bytes is freed when the receiver catches up.
const KEPT_BYTES: usize = 1 << 20;

/// Receives the values of a [`channel`](super::channel) or an [`unbounded`](super::unbounded)
/// one, in the order they were sent. It is also a [`Stream`].
///
/// Dropping it closes the channel and drops the values that are left.
pub struct Receiver<T> {
    shared: Rc<Shared<T>>,
    /// The stream has given `None`.
    terminated: bool,
}

/// The receiver of an [`unbounded`](super::unbounded) channel, which is an ordinary one.
pub type UnboundedReceiver<T> = Receiver<T>;

impl<T> Receiver<T> {
    pub(super) fn new(shared: Rc<Shared<T>>) -> Self {
        Self {
            shared,
            terminated: false,
        }
    }

    /// Waits for the next value. Gives `None` once the channel is empty and nothing more can come.
    ///
    /// # Cancelling
    ///
    /// Loses nothing: a value leaves the channel only as it is returned.
    #[inline]
    pub fn recv(&mut self) -> impl Future<Output = Option<T>> + Unpin {
        poll_fn(|cx| self.poll_recv(cx))
    }

    /// Polls for [`recv`](Self::recv). Only the latest waker is woken.
    #[inline]
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
        ready!(self.poll_arrival(cx));
        Poll::Ready(self.pop())
    }

    /// Waits for a value, then appends up to `limit` of those that are there to `buffer`, and gives
    /// their count. That is zero only at the end of the channel, or if `limit` is zero.
    ///
    /// # Cancelling
    ///
    /// Loses nothing, and leaves `buffer` as it was.
    pub fn recv_many(
        &mut self,
        buffer: &mut Vec<T>,
        limit: usize,
    ) -> impl Future<Output = usize> + Unpin {
        poll_fn(move |cx| self.poll_recv_many(cx, buffer, limit))
    }

    /// Polls for [`recv_many`](Self::recv_many). Only the latest waker is woken.
    pub fn poll_recv_many(
        &mut self,
        cx: &mut Context<'_>,
        buffer: &mut Vec<T>,
        limit: usize,
    ) -> Poll<usize> {
        if limit == 0 {
            return poll_budget(cx).map(|()| 0);
        }
        ready!(self.poll_arrival(cx));
        let count = limit.min(self.len());
        buffer.extend(self.shared.queue.borrow_mut().drain(..count));
        drop(Vacated(&self.shared, count));
        Poll::Ready(count)
    }

    /// Takes the next value if one is there.
    #[inline]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        self.pop().ok_or_else(|| match self.shared.has_ended() {
            true => TryRecvError::Disconnected,
            false => TryRecvError::Empty,
        })
    }

    /// Refuses further sends, failing those that wait. Values that were sent before, or are sent
    /// through a permit taken before, can still be received.
    pub fn close(&mut self) {
        run_to_end(|| {
            self.shared.room.close();
            self.shared.on_close.wake_all();
        });
    }

    /// Whether the channel has been closed, or every sender dropped.
    pub fn is_closed(&self) -> bool {
        self.shared.is_closed()
    }

    /// How many values are in the channel.
    #[inline]
    pub fn len(&self) -> usize {
        self.shared.queue.borrow().len()
    }

    /// Whether no value is in the channel.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many more values could be sent right now.
    pub fn capacity(&self) -> usize {
        self.shared.room.available()
    }

    /// The capacity that the channel was made with: `usize::MAX` if it is unbounded.
    pub fn max_capacity(&self) -> usize {
        self.shared.capacity
    }

    /// How many senders there are.
    pub fn sender_strong_count(&self) -> usize {
        self.shared.senders.get()
    }

    /// How many weak senders there are.
    pub fn sender_weak_count(&self) -> usize {
        self.shared.weak_senders.get()
    }

    /// Waits until there is a value, or none can come.
    #[inline]
    fn poll_arrival(&self, cx: &Context<'_>) -> Poll<()> {
        let arrived = || !self.is_empty() || self.shared.has_ended();
        self.shared.receiver.poll_until(cx, arrived)
    }

    #[inline]
    fn pop(&self) -> Option<T> {
        let _vacated = Vacated(&self.shared, usize::from(!self.is_empty()));
        self.shared.queue.borrow_mut().pop_front()
    }
}

/// Frees the room of values that have left the queue. As a guard, it runs after a large value has
/// moved straight to the caller.
struct Vacated<'a, T>(&'a Shared<T>, usize);

impl<T> Drop for Vacated<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let Self(shared, count) = *self;
        let kept = (KEPT_BYTES / size_of::<T>().max(1)).max(1024);
        let mut queue = shared.queue.borrow_mut();
        if queue.capacity() > kept && queue.is_empty() {
            queue.shrink_to_fit();
        }
        drop(queue);
        shared.room.release(count);
    }
}

impl<T> Stream for Receiver<T> {
    type Item = T;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let item = ready!(self.poll_recv(cx));
        self.terminated = item.is_none();
        Poll::Ready(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.len(), self.shared.has_ended().then(|| self.len()))
    }
}

impl<T> FusedStream for Receiver<T> {
    fn is_terminated(&self) -> bool {
        self.terminated
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        self.shared.receiver_gone.set(true);
        run_to_end(|| {
            self.shared.receiver.take();
            self.close();
            let unread = mem::take(&mut *self.shared.queue.borrow_mut());
            self.shared.room.release(unread.len());
        });
    }
}

impl_debug!(Receiver<T>, |this| { len: this.len(), closed: this.is_closed() });
