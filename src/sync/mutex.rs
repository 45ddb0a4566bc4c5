//! A lock that may be held across a suspension.

use std::cell::{RefCell, RefMut};
use std::fmt;
use std::ops::{Deref, DerefMut};

use super::TryLockError;
use super::permits::Permits;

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
pub struct Mutex<T: ?Sized> {
    /// One permit, never closed.
    permits: Permits,
    value: RefCell<T>,
}

impl<T> Mutex<T> {
    /// Makes an unlocked mutex.
    pub const fn new(value: T) -> Self {
        Self {
            permits: Permits::new(1),
            value: RefCell::new(value),
        }
    }

    /// Takes the value out.
    pub fn into_inner(self) -> T {
        self.value.into_inner()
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
        self.permits.acquire(1).map(|_| self.guard())
    }

    /// Takes the lock if that needs no waiting.
    #[inline]
    pub fn try_lock(&self) -> Result<MutexGuard<'_, T>, TryLockError> {
        self.permits.try_acquire(1).or(Err(TryLockError(())))?;
        Ok(self.guard())
    }

    /// The value, which needs no lock while nobody else can reach it.
    pub fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    #[inline]
    fn guard(&self) -> MutexGuard<'_, T> {
        MutexGuard {
            value: self.value.borrow_mut(),
            unlock: Unlock(&self.permits),
        }
    }
}

impl<T: Default> Default for Mutex<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

impl<T> From<T> for Mutex<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for Mutex<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut output = formatter.debug_tuple("Mutex");
        match self.try_lock() {
            Ok(value) => output.field(&value),
            Err(_) => output.field(&format_args!("<locked>")),
        };
        output.finish()
    }
}

/// Access to the value in a [`Mutex`]. Dropping it releases the lock.
#[must_use = "the lock is released as soon as this is dropped"]
pub struct MutexGuard<'a, T: ?Sized> {
    // Declared first, so that the borrow has ended when the next waiter is woken.
    value: RefMut<'a, T>,
    unlock: Unlock<'a>,
}

impl<'a, T: ?Sized> MutexGuard<'a, T> {
    /// Narrows the guard to a part of the value.
    pub fn map<U: ?Sized>(guard: Self, part: impl FnOnce(&mut T) -> &mut U) -> MutexGuard<'a, U> {
        MutexGuard {
            value: RefMut::map(guard.value, part),
            unlock: guard.unlock,
        }
    }
}

struct Unlock<'a>(&'a Permits);

impl Drop for Unlock<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.release(1);
    }
}

impl<T: ?Sized> Deref for MutexGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: ?Sized> DerefMut for MutexGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.value
    }
}

impl<T: ?Sized + fmt::Debug> fmt::Debug for MutexGuard<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, formatter)
    }
}

impl<T: ?Sized + fmt::Display> fmt::Display for MutexGuard<'_, T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, formatter)
    }
}
