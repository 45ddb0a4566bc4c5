//! The receiving end of a channel.

use std::future::poll_fn;
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_core::stream::{FusedStream, Stream};

use super::Shared;
use crate::rt::task::poll_budget;
use crate::rt::waiting::unwind::run_to_end;
use crate::sync::TryRecvError;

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
        Receiving(&*self.shared)
    }

    /// Polls for [`recv`](Self::recv). Only the latest waker is woken.
    #[inline]
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
        Pin::new(&mut Receiving(&self.shared)).poll(cx)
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
        ready!(self.shared.poll_arrival(cx));
        let count = limit.min(self.len());
        buffer.extend(self.shared.queue.borrow_mut().drain(..count));
        self.shared.shrink_if_empty();
        self.shared.room.release(count);
        Poll::Ready(count)
    }

    /// Takes the next value if one is there.
    #[inline]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        self.shared
            .pop()
            .ok_or_else(|| match self.shared.has_ended() {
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
}

impl<T> Shared<T> {
    /// A queue that a burst has grown past this is freed when the receiver catches up.
    const KEPT: usize = match size_of::<T>() {
        0 => usize::MAX,
        size @ ..1024 => (1 << 20) / size,
        _ => 1024,
    };

    /// Waits until there is a value, or none can come.
    #[inline(always)]
    fn poll_arrival(&self, cx: &Context<'_>) -> Poll<()> {
        let arrived = || !self.queue.borrow_mut().is_empty() || self.has_ended();
        self.receiver.poll_until(cx, arrived)
    }

    #[inline(always)]
    fn pop(&self) -> Option<T> {
        let _vacated;
        let mut queue = self.queue.borrow_mut();
        if queue.is_empty() {
            return None;
        }
        _vacated = Vacated(self, queue.len() == 1 && queue.capacity() > Self::KEPT);
        queue.pop_front()
    }

    #[inline(never)]
    fn poll_large(&self, cx: &Context<'_>) -> Poll<Option<T>> {
        ready!(self.poll_arrival(cx));
        Poll::Ready(self.pop_large())
    }

    #[inline(never)]
    fn pop_large(&self) -> Option<T> {
        self.pop()
    }

    #[cold]
    fn shrink_if_empty(&self) {
        let mut queue = self.queue.borrow_mut();
        if queue.capacity() > Self::KEPT && queue.is_empty() {
            queue.shrink_to_fit();
        }
    }
}

/// Frees the room of a value that has left the queue, and the queue if the flag says so. As a guard,
/// it runs after a large value has moved straight to the caller.
struct Vacated<'a, T>(&'a Shared<T>, bool);

impl<T> Drop for Vacated<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.1 {
            self.0.shrink_if_empty();
        }
        self.0.room.release(1);
    }
}

/// Written out because `poll_fn` is not inlined.
struct Receiving<'a, T>(&'a Shared<T>);

impl<T> Future for Receiving<'_, T> {
    type Output = Option<T>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<T>> {
        let shared = self.0;
        if Shared::<T>::IS_LARGE {
            return shared.poll_large(cx);
        }
        ready!(shared.poll_arrival(cx));
        Poll::Ready(shared.pop())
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
