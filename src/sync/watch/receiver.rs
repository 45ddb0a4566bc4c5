//! The receiving end of a watch channel.

use std::cell::Cell;
use std::rc::Rc;

use super::error::RecvError;
use super::{Event, Ref, Shared};

/// Reads the value of a [watch channel](super), and waits for it to change.
///
/// Each receiver remembers which value it saw last. A clone starts from the same one.
#[derive(Debug)]
pub struct Receiver<T> {
    shared: Rc<Shared<T>>,
    /// The version that was seen last.
    seen: Cell<u64>,
}

impl<T> Receiver<T> {
    pub(super) fn new(shared: Rc<Shared<T>>, seen: u64) -> Self {
        shared.receivers.add();
        let seen = Cell::new(seen);
        Self { shared, seen }
    }

    /// Borrows the value, and does not mark it as seen.
    #[inline]
    #[track_caller]
    pub fn borrow(&self) -> Ref<'_, T> {
        self.shared.borrow(self.seen.get())
    }

    /// Borrows the value, and marks it as seen.
    #[inline]
    #[track_caller]
    pub fn borrow_and_update(&mut self) -> Ref<'_, T> {
        self.shared.borrow(self.see())
    }

    /// Waits for a value that has not been seen, and marks it as seen. Fails once there is none and
    /// every sender has been dropped.
    ///
    /// # Cancelling
    ///
    /// Marks nothing as seen.
    #[inline]
    pub fn changed(&mut self) -> impl Future<Output = Result<(), RecvError>> + Unpin {
        self.next_change()
    }

    /// Waits until `accept` is true of the value, starting with the present one whether or not it
    /// has been seen. Fails once it is false of the last value and every sender has been dropped.
    ///
    /// # Cancelling
    ///
    /// Only the values that `accept` was shown are marked as seen.
    pub async fn wait_for(
        &mut self,
        mut accept: impl FnMut(&T) -> bool,
    ) -> Result<Ref<'_, T>, RecvError> {
        // The budget is charged first, since a task must not yield with the value borrowed.
        self.shared.on_change.until(|| true).await;
        loop {
            if let Some(value) = Some(self.shared.borrow(self.see())).filter(|value| accept(value))
            {
                return Ok(value);
            }
            self.next_change().await?;
        }
    }

    /// Whether the value has not been seen. Fails if every sender has been dropped, even then.
    pub fn has_changed(&self) -> Result<bool, RecvError> {
        match self.is_closed() {
            true => Err(RecvError(())),
            false => Ok(self.is_behind()),
        }
    }

    /// Marks the value as not seen.
    pub fn mark_changed(&mut self) {
        self.seen.set(self.shared.version.get().wrapping_sub(1));
    }

    /// Marks the value as seen.
    pub fn mark_unchanged(&mut self) {
        self.see();
    }

    /// Whether every sender has been dropped.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.shared.senders.is_zero()
    }

    /// Whether both belong to one channel.
    pub fn same_channel(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.shared, &other.shared)
    }

    #[inline]
    fn is_behind(&self) -> bool {
        self.seen.get() != self.shared.version.get()
    }

    /// Marks the value as seen, and returns the version that was seen before.
    #[inline]
    fn see(&self) -> u64 {
        self.seen.replace(self.shared.version.get())
    }

    #[inline]
    fn next_change(&self) -> impl Future<Output = Result<(), RecvError>> + Unpin {
        Event::when(
            self,
            |this| &this.shared.on_change,
            |this| this.is_behind() || this.is_closed(),
            |this| match this.see() == this.seen.get() {
                true => Err(RecvError(())),
                false => Ok(()),
            },
        )
    }
}

impl<T> Clone for Receiver<T> {
    fn clone(&self) -> Self {
        Self::new(self.shared.clone(), self.seen.get())
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        if self.shared.receivers.remove() {
            self.shared.on_close.wake_all();
        }
    }
}
