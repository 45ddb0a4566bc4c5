//! A sender as a `Sink`.
//!
//! The senders themselves must not be sinks. On a `&mut` sender, `SinkExt::send` would be chosen
//! over the sender's own `send`, and `let _ = sender.send(value)` would then send nothing.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_sink::Sink;

use super::{OwnedPermit, Sender, UnboundedSender};
use crate::rt::waiting::wait_list::Ticket;
use crate::sync::PollSendError;

/// A sender for code that polls, and a [`Sink`].
///
/// It keeps its place in the queue, or the room that it was given, until it sends, closes, is
/// dropped or is told to [`abort_send`](Self::abort_send).
///
/// # Examples
///
/// ```
/// use futures::{StreamExt, stream};
///
/// twoply::block_on(async {
///     let (sender, receiver) = twoply::sync::channel(1);
///     twoply::spawn(stream::iter(1..=3).map(Ok).forward(sender.into_sink()));
///     assert_eq!(receiver.collect::<Vec<_>>().await, [1, 2, 3]);
/// });
/// ```
pub struct PollSender<T> {
    /// `None` once closed.
    sender: Option<Sender<T>>,
    ticket: Option<Ticket<usize>>,
    permit: Option<OwnedPermit<T>>,
}

impl<T> Sender<T> {
    /// Makes a [`Sink`] of this sender.
    pub fn into_sink(self) -> PollSender<T> {
        PollSender::new(self)
    }
}

impl<T> UnboundedSender<T> {
    /// Makes a [`Sink`] of this sender.
    pub fn into_sink(self) -> PollSender<T> {
        PollSender::new(self.0)
    }
}

impl<T> PollSender<T> {
    /// Wraps `sender`.
    pub fn new(sender: Sender<T>) -> Self {
        Self::holding(Some(sender))
    }

    fn holding(sender: Option<Sender<T>>) -> Self {
        Self {
            sender,
            ticket: None,
            permit: None,
        }
    }

    /// Polls for room for one [`send_item`](Self::send_item). Only the latest waker is woken.
    pub fn poll_reserve(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), PollSendError<T>>> {
        if let (None, Some(sender)) = (&self.permit, &self.sender) {
            match ready!(sender.shared.room.poll_acquire(1, &mut self.ticket, cx)) {
                Ok(()) => self.permit = Some(OwnedPermit::new(sender.clone())),
                Err(_) => self.close(),
            }
        }
        Poll::Ready(self.permit.as_ref().map(drop).ok_or(PollSendError(None)))
    }

    /// Sends `value` into the room that was reserved, as [`OwnedPermit::send`] does. If there is
    /// none because this is closed, returns `value`.
    ///
    /// # Panics
    ///
    /// If this is open and has reserved no room.
    #[track_caller]
    pub fn send_item(&mut self, value: T) -> Result<(), PollSendError<T>> {
        match self.permit.take() {
            Some(permit) => {
                permit.send(value);
                Ok(())
            }
            None if !self.is_closed() => {
                panic!(
                    "no room is reserved: send only after `poll_reserve` or `poll_ready` is ready"
                )
            }
            None => Err(PollSendError(Some(value))),
        }
    }

    /// Gives up the place in the queue or the reserved room, and says whether there was one.
    pub fn abort_send(&mut self) -> bool {
        self.leave_queue() || self.permit.take().is_some()
    }

    /// Drops the sender. Room that is already reserved can still be used.
    pub fn close(&mut self) {
        self.leave_queue();
        self.sender = None;
    }

    /// Whether this has been closed, or has found the channel closed.
    pub fn is_closed(&self) -> bool {
        self.sender.is_none()
    }

    /// The sender, unless this is closed.
    pub fn get_ref(&self) -> Option<&Sender<T>> {
        self.sender.as_ref()
    }

    fn leave_queue(&mut self) -> bool {
        let queued = self.sender.as_ref().zip(self.ticket.take());
        queued
            .map(|(sender, ticket)| sender.shared.room.give_up(ticket))
            .is_some()
    }
}

impl<T> Sink<T> for PollSender<T> {
    type Error = PollSendError<T>;

    fn poll_ready(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.get_mut().poll_reserve(cx)
    }

    fn start_send(self: Pin<&mut Self>, value: T) -> Result<(), Self::Error> {
        self.get_mut().send_item(value)
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        self.set(Self::holding(None));
        Poll::Ready(Ok(()))
    }
}

impl<T> Clone for PollSender<T> {
    /// The clone has no place in the queue, and no room reserved.
    fn clone(&self) -> Self {
        Self::holding(self.sender.clone())
    }
}

impl<T> Drop for PollSender<T> {
    fn drop(&mut self) {
        self.leave_queue();
    }
}
