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
pub(crate) use crossbeam_deque::Injector;

/// Loom cannot see inside crossbeam, so its models use a locked queue of the same shape.
#[cfg(twoply_loom)]
pub(crate) struct Injector<T>(Mutex<std::collections::VecDeque<T>>);

#[cfg(twoply_loom)]
impl<T> Injector<T> {
    pub(crate) fn new() -> Self {
        Self(Mutex::default())
    }

    pub(crate) fn push(&self, item: T) {
        lock(&self.0).push_back(item);
    }

    pub(crate) fn steal(&self) -> crossbeam_deque::Steal<T> {
        use crossbeam_deque::Steal;
        let item = lock(&self.0).pop_front();
        item.map_or(Steal::Empty, Steal::Success)
    }

    pub(crate) fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }

    pub(crate) fn len(&self) -> usize {
        lock(&self.0).len()
    }
}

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
