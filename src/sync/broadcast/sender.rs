//! The sending ends of a broadcast channel.

use std::rc::Rc;

use super::{Receiver, Ring, Shared};
use crate::rt::waiting::event::Event;
use crate::sync::SendError;
use crate::sync::count::Count;
use crate::sync::macros::{counted_sender, sender_counts, weak_sender};

/// Sends values to every receiver of a [broadcast channel](super). Clone it for each producer.
pub struct Sender<T>(Rc<Shared<T>>);

impl<T> Sender<T> {
    /// As [`channel`](super::channel), with no receiver yet.
    #[track_caller]
    pub fn new(capacity: usize) -> Self {
        assert!(
            (1..=usize::MAX / 2).contains(&capacity),
            "a broadcast channel cannot have capacity {capacity}: ask for 1 to usize::MAX / 2"
        );
        Self::counted(Rc::new(Shared {
            ring: Ring::new(capacity),
            senders: Count::default(),
            weak_senders: Count::default(),
            receivers: Count::default(),
            on_send: Event::new(),
            on_close: Event::new(),
        }))
    }

    /// Sends `value` without waiting, and gives the count of receivers. If there is none, returns
    /// `value` instead.
    #[inline(always)]
    pub fn send(&self, value: T) -> Result<usize, SendError<T>> {
        let receivers = self.receiver_count();
        if receivers == 0 {
            return Err(SendError(value));
        }
        let _made_way = self.0.ring.push(value, receivers);
        self.0.on_send.wake_all();
        Ok(receivers)
    }

    /// Makes a receiver of the values that are sent from now on. This reopens a closed channel.
    pub fn subscribe(&self) -> Receiver<T> {
        Receiver::new(self.0.clone())
    }

    /// Waits until there is no receiver. Cancelling it changes nothing.
    pub fn closed(&self) -> impl Future<Output = ()> + Unpin {
        self.0.on_close.until(|| self.0.receivers.is_zero())
    }

    /// How many values in the channel some receiver has yet to read.
    pub fn len(&self) -> usize {
        self.0.ring.len()
    }

    /// Whether every receiver has read every value.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many receivers there are.
    #[inline]
    pub fn receiver_count(&self) -> usize {
        self.0.receivers.get()
    }

    sender_counts!(self.0);

    /// Makes a sender that does not keep the channel open.
    #[must_use = "this sender stays as it is"]
    pub fn downgrade(&self) -> WeakSender<T> {
        WeakSender::counted(self.0.clone())
    }
}

counted_sender!(0);

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        if self.0.senders.remove() {
            self.0.on_send.wake_all();
        }
    }
}

/// A [`Sender`] that does not keep its channel open.
pub struct WeakSender<T>(Rc<Shared<T>>);

weak_sender!();
