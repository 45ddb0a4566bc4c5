//! The synchronisation primitives that loom replaces, so that its models run the real code.

#[cfg(not(twoply_loom))]
pub(crate) use std::{
    sync::{Arc, Condvar, Mutex, MutexGuard, atomic},
    thread,
};

#[cfg(twoply_loom)]
pub(crate) use loom::{
    sync::{Arc, Condvar, Mutex, MutexGuard, atomic},
    thread,
};

#[cfg(all(feature = "rt", not(twoply_loom)))]
pub(crate) use crossbeam_deque::{Injector, Stealer, Worker};

#[cfg(twoply_loom)]
pub(crate) use super::loom_deque::{Deque as Injector, Deque as Stealer, Deque as Worker};

/// Locks `mutex`, ignoring poison: no lock of ours is held while its data is inconsistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}

/// A `const` thread-local that is also private to each of loom's simulated threads.
macro_rules! per_thread {
    ($($(#[$attribute:meta])* static $name:ident: $type:ty = $value:expr;)+) => {$(
        #[cfg(not(twoply_loom))]
        std::thread_local!($(#[$attribute])* static $name: $type = const { $value });
        #[cfg(twoply_loom)]
        loom::thread_local!($(#[$attribute])* static $name: $type = $value);
    )+};
}
pub(crate) use per_thread;
