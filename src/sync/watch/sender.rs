//! The sending end of a watch channel.

use std::cell::{Cell, RefCell};
use std::mem;
use std::rc::Rc;

use super::{BEING_MODIFIED, Receiver, Ref, Shared};
use crate::rt::waiting::event::Event;
use crate::sync::SendError;
use crate::sync::count::Count;
use crate::sync::macros::counted_sender;

/// Changes the value of a [watch channel](super). It can be cloned.
///
/// # Panics
///
/// Each way to send panics while a [`Ref`] of the channel exists, since waiting for it to go would
/// block the thread that holds it.
#[derive(Debug)]
pub struct Sender<T>(Rc<Shared<T>>);

impl<T> Sender<T> {
    /// Makes a channel that holds `value` and has no receiver yet.
    pub fn new(value: T) -> Self {
        Self::counted(Rc::new(Shared {
            value: RefCell::new(value),
            version: Cell::new(0),
            senders: Count::default(),
            receivers: Count::default(),
            on_change: Event::new(),
            on_close: Event::new(),
        }))
    }

    /// Replaces the value and tells the receivers. If there is none, returns `value` instead.
    #[inline]
    #[track_caller]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        if self.is_closed() {
            return Err(SendError(value));
        }
        self.send_replace(value);
        Ok(())
    }

    /// Replaces the value, even if there is no receiver, and returns the old one.
    #[inline]
    #[track_caller]
    pub fn send_replace(&self, mut value: T) -> T {
        self.send_modify(|old| mem::swap(old, &mut value));
        value
    }

    /// Changes the value in place, even if there is no receiver.
    #[inline]
    #[track_caller]
    pub fn send_modify(&self, modify: impl FnOnce(&mut T)) {
        self.send_if_modified(|value| {
            modify(value);
            true
        });
    }

    /// Lets `modify` change the value, and tells the receivers only if it returns `true`, which is
    /// then returned. If it panics, what it changed stays, and nobody is told.
    #[inline]
    #[track_caller]
    pub fn send_if_modified(&self, modify: impl FnOnce(&mut T) -> bool) -> bool {
        let Ok(mut value) = self.0.value.try_borrow_mut() else {
            self.refuse();
        };
        let modified = modify(&mut value);
        drop(value);
        if modified {
            self.0.version.set(self.0.version.get() + 1);
            self.0.on_change.wake_all();
        }
        modified
    }

    #[cold]
    #[track_caller]
    fn refuse(&self) -> ! {
        assert!(self.0.value.try_borrow().is_ok(), "{BEING_MODIFIED}");
        panic!(
            "a watch channel was sent to while its value was borrowed: \
             drop each `watch::Ref` before sending or suspending, or clone the value out of it"
        );
    }

    /// Borrows the value.
    #[inline]
    #[track_caller]
    pub fn borrow(&self) -> Ref<'_, T> {
        self.0.borrow(self.0.version.get())
    }

    /// Makes a receiver, which counts the present value as seen. This reopens a closed channel.
    pub fn subscribe(&self) -> Receiver<T> {
        Receiver::new(self.0.clone(), self.0.version.get())
    }

    /// Waits until there is no receiver. Cancelling it changes nothing.
    pub fn closed(&self) -> impl Future<Output = ()> + Unpin {
        self.0.on_close.until(|| self.is_closed())
    }

    /// Whether there is no receiver.
    #[inline]
    pub fn is_closed(&self) -> bool {
        self.0.receivers.is_zero()
    }

    /// How many receivers there are.
    pub fn receiver_count(&self) -> usize {
        self.0.receivers.get()
    }

    /// How many senders there are.
    pub fn sender_count(&self) -> usize {
        self.0.senders.get()
    }
}

counted_sender!(0);

impl<T: Default> Default for Sender<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        if self.0.senders.remove() {
            self.0.on_change.wake_all();
        }
    }
}
