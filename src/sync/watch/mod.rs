//! A channel that keeps only the latest value, for any number of receivers.
//!
//! ```
//! use twoply::sync::watch;
//!
//! twoply::block_on(async {
//!     let (level, mut watcher) = watch::channel(0);
//!     twoply::spawn(async move {
//!         for _ in 0..5 {
//!             level.send_modify(|level| *level += 1);
//!             twoply::task::yield_now().await;
//!         }
//!     });
//!     assert!(*watcher.wait_for(|level| *level >= 3).await.unwrap() >= 3);
//!     while watcher.changed().await.is_ok() {}
//!     assert_eq!(*watcher.borrow(), 5);
//! });
//! ```

mod receiver;
mod sender;

use std::cell::{self, Cell, RefCell};
use std::fmt;
use std::ops::Deref;

pub use receiver::Receiver;
pub use sender::Sender;

use super::count::Count;
use crate::rt::waiting::event::Event;

/// The channel's errors.
pub mod error {
    #[doc(no_inline)]
    pub use crate::sync::SendError;
    use crate::sync::error::CLOSED;

    /// Every sender has been dropped.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct RecvError(pub(super) ());

    impl_error!(RecvError, "{CLOSED}");
}

/// Makes a channel that holds `value`, which the receiver counts as seen.
pub fn channel<T>(value: T) -> (Sender<T>, Receiver<T>) {
    let sender = Sender::new(value);
    let receiver = sender.subscribe();
    (sender, receiver)
}

struct Shared<T> {
    /// Never borrowed while an old value is dropped or a waiter woken.
    value: RefCell<T>,
    /// How many changes there have been.
    version: Cell<u64>,
    senders: Count,
    receivers: Count,
    /// The value has changed, or the last sender has gone.
    on_change: Event,
    /// The last receiver has gone.
    on_close: Event,
}

impl<T> Shared<T> {
    #[inline]
    #[track_caller]
    fn borrow(&self, seen: u64) -> Ref<'_, T> {
        let Ok(value) = self.value.try_borrow() else {
            panic!("{BEING_MODIFIED}");
        };
        Ref {
            value,
            has_changed: seen != self.version.get(),
        }
    }
}

const BEING_MODIFIED: &str = "a watch channel was used while its value was being modified: \
    do not suspend or use the channel in the closure of `send_modify` or `send_if_modified`";

impl<T: fmt::Debug> fmt::Debug for Shared<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.value.try_borrow() {
            Ok(value) => value.fmt(formatter),
            Err(_) => formatter.write_str("<being modified>"),
        }
    }
}

/// A borrow of the channel's value. A send panics while one exists, so drop it before suspending.
#[derive(Debug)]
pub struct Ref<'a, T> {
    value: cell::Ref<'a, T>,
    has_changed: bool,
}

impl<T> Ref<'_, T> {
    /// Whether the receiver had not yet marked this value as seen when it was borrowed.
    pub fn has_changed(&self) -> bool {
        self.has_changed
    }
}

impl<T> Deref for Ref<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}
