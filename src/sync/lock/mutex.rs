//! A lock for one holder at a time.

use std::rc::Rc;

use super::access::{Access, Borrowed, Lock, WritePart};
use super::guard::guard;
use crate::sync::TryLockError;

/// Gives one task or fiber at a time a value that it may keep across suspensions.
///
/// The lock goes to waiters in the order they asked. A panic releases it and does not poison it.
/// If nothing suspends while the value is in use, a `RefCell` is enough.
///
/// # Examples
///
/// ```
/// use std::rc::Rc;
/// use twoply::{sync::Mutex, task::yield_now};
///
/// twoply::block_on(async {
///     let log = Rc::new(Mutex::new(String::new()));
///     let tasks = ['a', 'b'].map(|letter| {
///         let log = log.clone();
///         twoply::spawn(async move {
///             let mut log = log.lock().await;
///             log.push(letter);
///             yield_now().await;
///             log.push(letter);
///         })
///     });
///     for task in tasks {
///         task.await.unwrap();
///     }
///     assert_eq!(*log.lock().await, "aabb");
/// });
/// ```
pub struct Mutex<T: ?Sized>(pub(super) Lock<T>);

impl<T> Mutex<T> {
    /// Makes an unlocked mutex.
    pub const fn new(value: T) -> Self {
        Self(Lock::new(value, 1))
    }
}

impl<T: ?Sized> Mutex<T> {
    /// Waits for the lock.
    ///
    /// # Cancelling
    ///
    /// Gives up the place in the queue. If the lock was already handed over, it goes to the next
    /// waiter.
    #[inline]
    pub fn lock(&self) -> impl Future<Output = MutexGuard<'_, T>> + Unpin {
        self.0.acquire(MutexGuard)
    }

    /// Takes the lock if that needs no waiting.
    #[inline]
    pub fn try_lock(&self) -> Result<MutexGuard<'_, T>, TryLockError> {
        self.0.try_acquire().map(MutexGuard)
    }

    /// As [`lock`](Self::lock), for a guard that can move into another task.
    #[inline]
    pub async fn lock_owned(self: Rc<Self>) -> OwnedMutexGuard<T> {
        OwnedMutexGuard(Access::acquire(self).await)
    }

    /// As [`try_lock`](Self::try_lock), for a guard that can move into another task.
    #[inline]
    pub fn try_lock_owned(self: Rc<Self>) -> Result<OwnedMutexGuard<T>, TryLockError> {
        Access::try_acquire(self).map(OwnedMutexGuard)
    }
}

/// Access to the value in a [`Mutex`]. Dropping it releases the lock.
#[must_use = "the lock is released as soon as this is dropped"]
pub struct MutexGuard<'a, T: ?Sized + 'a>(Borrowed<'a, T, WritePart>);

/// A [`MutexGuard`] that keeps its mutex alive. `U` is the part that it was narrowed to.
#[must_use = "the lock is released as soon as this is dropped"]
pub struct OwnedMutexGuard<T: ?Sized, U: ?Sized = T>(Access<Rc<Mutex<T>>, U, WritePart>);

/// A [`MutexGuard`] that has been narrowed, which is an ordinary one.
pub type MappedMutexGuard<'a, T> = MutexGuard<'a, T>;

/// An [`OwnedMutexGuard`] that has been narrowed, which is an ordinary one.
pub type OwnedMappedMutexGuard<T, U = T> = OwnedMutexGuard<T, U>;

guard!(impl['a, T: ?Sized] MutexGuard<'a, T>, T: 'a, narrow_mut -> MutexGuard<'a>, mut);
guard!(
    impl[T: ?Sized, U: ?Sized] OwnedMutexGuard<T, U>, U: 'static,
    narrow_mut -> OwnedMutexGuard<T>, mut
);

impl<T: ?Sized, U: ?Sized> OwnedMutexGuard<T, U> {
    /// The mutex that the guard came from.
    pub fn mutex(guard: &Self) -> &Rc<Mutex<T>> {
        guard.0.keeper()
    }
}
