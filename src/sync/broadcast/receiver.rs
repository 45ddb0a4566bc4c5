//! The receiving end of a broadcast channel.

use std::cell::Cell;
use std::rc::Rc;

use super::error::{RecvError, TryRecvError};
use super::{Event, Shared};
use crate::rt::waiting::unwind::run_to_end;

/// Receives each value that is sent to a [broadcast channel](super) after it was made.
///
/// The last receiver to read a value gets the value itself, and the others get clones. One that
/// nobody is left to read is dropped.
pub struct Receiver<T> {
    shared: Rc<Shared<T>>,
    /// The position of the value to read next.
    next: Cell<u64>,
}

impl<T> Receiver<T> {
    pub(super) fn new(shared: Rc<Shared<T>>) -> Self {
        shared.receivers.add();
        let next = Cell::new(shared.ring.end());
        Self { shared, next }
    }

    /// Makes another receiver, of the values that are sent from now on.
    pub fn resubscribe(&self) -> Self {
        Self::new(self.shared.clone())
    }

    /// How many values this has not read, counting those that it has missed.
    pub fn len(&self) -> usize {
        usize::try_from(self.shared.ring.end() - self.next.get()).unwrap_or(usize::MAX)
    }

    /// Whether this has read every value.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.next.get() == self.shared.ring.end()
    }

    /// Whether every sender has been dropped.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.shared.senders.is_zero()
    }

    /// How many senders there are.
    pub fn sender_strong_count(&self) -> usize {
        self.shared.senders.get()
    }

    /// How many weak senders there are.
    pub fn sender_weak_count(&self) -> usize {
        self.shared.weak_senders.get()
    }

    /// Whether both belong to one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.shared, &other.shared)
    }
}

impl<T: Clone> Receiver<T> {
    /// Waits for the next value.
    ///
    /// # Cancelling
    ///
    /// Loses nothing: the receiver moves on only as a value or an error is returned.
    #[inline]
    pub fn recv(&mut self) -> impl Future<Output = Result<T, RecvError>> + Unpin {
        Event::when(
            &*self,
            |this| &this.shared.on_send,
            Self::is_ready,
            #[inline(always)]
            |this| this.take(),
        )
    }

    /// Takes the next value if one is there.
    #[inline]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        if !self.is_ready() {
            return Err(TryRecvError::Empty);
        }
        self.take().map_err(|error| match error {
            RecvError::Closed => TryRecvError::Closed,
            RecvError::Lagged(missed) => TryRecvError::Lagged(missed),
        })
    }

    #[inline]
    fn is_ready(&self) -> bool {
        !self.is_empty() || self.is_closed()
    }

    /// The receiver is ready.
    #[inline(always)]
    fn take(&self) -> Result<T, RecvError> {
        let (ring, next) = (&self.shared.ring, self.next.get());
        if !ring.holds(next) {
            return Err(match self.catch_up() {
                0 => RecvError::Closed,
                missed => RecvError::Lagged(missed),
            });
        }
        self.next.set(next + 1);
        Ok(ring.read(next))
    }

    /// Moves on to the oldest value there is, and says how many that skips.
    #[cold]
    fn catch_up(&self) -> u64 {
        let missed = self.shared.ring.start().saturating_sub(self.next.get());
        self.next.update(|next| next + missed);
        missed
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        let Self { shared, next } = self;
        let was_last = shared.receivers.remove();
        // What a destructor sends from here on does not count this receiver.
        let end = shared.ring.end();
        run_to_end(|| {
            loop {
                let position = next.get().max(shared.ring.start());
                if position >= end {
                    break;
                }
                next.set(position + 1);
                shared.ring.skip(position);
            }
            if was_last {
                shared.on_close.wake_all();
            }
        });
    }
}
