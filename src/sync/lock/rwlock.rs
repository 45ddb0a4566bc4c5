//! A lock for many readers or one writer.

use std::rc::Rc;

use super::access::{Access, Lock};
use super::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLockReadGuard, RwLockWriteGuard};
use crate::sync::TryLockError;

const MAX_READERS: u32 = u32::MAX >> 3;

/// Gives a value to many readers or to one writer, who may keep it across suspensions.
///
/// The lock goes to waiters in the order they asked, so readers cannot starve a writer. For the
/// same reason, a task that holds a read guard and asks for another may wait for ever behind a
/// writer. A panic releases the lock and does not poison it.
///
/// # Examples
///
/// ```
/// use twoply::sync::RwLock;
///
/// twoply::block_on(async {
///     let lock = RwLock::new(1);
///     let mut writing = lock.write().await;
///     *writing += 1;
///     let (first, second) = (writing.downgrade(), lock.read().await);
///     assert_eq!(*first + *second, 4);
///     assert!(lock.try_write().is_err());
/// });
/// ```
pub struct RwLock<T: ?Sized>(pub(super) Lock<T>);

impl<T> RwLock<T> {
    /// Makes an unlocked lock.
    pub const fn new(value: T) -> Self {
        Self::with_max_readers(value, MAX_READERS)
    }

    /// Makes an unlocked lock that at most `readers` can share.
    ///
    /// # Panics
    ///
    /// If `readers` is zero, or over `u32::MAX >> 3`.
    #[track_caller]
    pub const fn with_max_readers(value: T, readers: u32) -> Self {
        assert!(
            readers > 0 && readers <= MAX_READERS,
            "an RwLock cannot have that many readers: ask for 1 to u32::MAX >> 3"
        );
        Self(Lock::new(value, readers as usize))
    }

    /// The same as [`with_max_readers`](Self::with_max_readers).
    #[track_caller]
    pub const fn const_with_max_readers(value: T, readers: u32) -> Self {
        Self::with_max_readers(value, readers)
    }
}

impl<T: ?Sized> RwLock<T> {
    /// Waits for shared access.
    ///
    /// # Cancelling
    ///
    /// Gives up the place in the queue. If the lock was already handed over, it goes to the next
    /// waiter.
    #[inline]
    pub fn read(&self) -> impl Future<Output = RwLockReadGuard<'_, T>> + Unpin {
        self.0.acquire(RwLockReadGuard)
    }

    /// Waits for sole access. Cancelling it is as for [`read`](Self::read).
    #[inline]
    pub fn write(&self) -> impl Future<Output = RwLockWriteGuard<'_, T>> + Unpin {
        self.0.acquire(RwLockWriteGuard)
    }

    /// Takes shared access if that needs no waiting.
    #[inline]
    pub fn try_read(&self) -> Result<RwLockReadGuard<'_, T>, TryLockError> {
        self.0.try_acquire().map(RwLockReadGuard)
    }

    /// Takes sole access if that needs no waiting.
    #[inline]
    pub fn try_write(&self) -> Result<RwLockWriteGuard<'_, T>, TryLockError> {
        self.0.try_acquire().map(RwLockWriteGuard)
    }

    /// As [`read`](Self::read), for a guard that can move into another task.
    #[inline]
    pub async fn read_owned(self: Rc<Self>) -> OwnedRwLockReadGuard<T> {
        OwnedRwLockReadGuard(Access::acquire(self).await)
    }

    /// As [`write`](Self::write), for a guard that can move into another task.
    #[inline]
    pub async fn write_owned(self: Rc<Self>) -> OwnedRwLockWriteGuard<T> {
        OwnedRwLockWriteGuard(Access::acquire(self).await)
    }

    /// As [`try_read`](Self::try_read), for a guard that can move into another task.
    #[inline]
    pub fn try_read_owned(self: Rc<Self>) -> Result<OwnedRwLockReadGuard<T>, TryLockError> {
        Access::try_acquire(self).map(OwnedRwLockReadGuard)
    }

    /// As [`try_write`](Self::try_write), for a guard that can move into another task.
    #[inline]
    pub fn try_write_owned(self: Rc<Self>) -> Result<OwnedRwLockWriteGuard<T>, TryLockError> {
        Access::try_acquire(self).map(OwnedRwLockWriteGuard)
    }
}
