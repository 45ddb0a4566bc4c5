//! A limit on how many tasks do something at once.

use std::rc::Rc;
use std::{mem, ptr};

use super::permits::{Acquire, Claim, Permits};
use super::{AcquireError, TryAcquireError};

/// Hands out a limited number of permits, in the order they were asked for.
///
/// A waiter that needs many permits holds up those behind it, so it cannot starve.
///
/// # Examples
///
/// ```
/// use std::rc::Rc;
/// use twoply::sync::Semaphore;
///
/// twoply::block_on(async {
///     let limit = Rc::new(Semaphore::new(2));
///     for _ in 0..10 {
///         let permit = limit.clone().acquire_owned().await.unwrap();
///         twoply::spawn(async move {
///             // At most two tasks are here at once.
///             drop(permit);
///         });
///     }
///     let all = limit.acquire_many(2).await.unwrap();
///     assert_eq!(all.num_permits(), 2);
/// });
/// ```
pub struct Semaphore {
    permits: Permits,
}

impl Claim for (&Semaphore, usize) {
    #[inline(always)]
    fn wants(&self) -> (&Permits, usize) {
        (&self.0.permits, self.1)
    }
}

impl Semaphore {
    /// The most permits that a semaphore can have free.
    pub const MAX_PERMITS: usize = usize::MAX >> 3;

    /// Makes a semaphore with `permits` free.
    ///
    /// # Panics
    ///
    /// If `permits` is over [`MAX_PERMITS`](Self::MAX_PERMITS).
    #[track_caller]
    pub const fn new(permits: usize) -> Self {
        check_count(permits);
        Self {
            permits: Permits::new(permits),
        }
    }

    /// The same as [`new`](Self::new).
    #[track_caller]
    pub const fn const_new(permits: usize) -> Self {
        Self::new(permits)
    }

    /// How many permits could be taken right now. None can while anyone waits.
    pub fn available_permits(&self) -> usize {
        self.permits.available()
    }

    /// Adds `count` new permits.
    ///
    /// # Panics
    ///
    /// If more than [`MAX_PERMITS`](Self::MAX_PERMITS) would be free.
    #[track_caller]
    pub fn add_permits(&self, count: usize) {
        check_count(self.permits.unassigned().saturating_add(count));
        self.permits.release(count);
    }

    /// Removes up to `count` available permits for good, and returns how many it removed.
    pub fn forget_permits(&self, count: usize) -> usize {
        self.permits.forget(count)
    }

    /// Waits for one permit. Fails once the semaphore is closed.
    ///
    /// # Cancelling
    ///
    /// Gives up the place in the queue. A permit that was already set aside goes to the next waiter.
    #[inline]
    pub fn acquire(
        &self,
    ) -> impl Future<Output = Result<SemaphorePermit<'_>, AcquireError>> + Unpin {
        self.acquire_many(1)
    }

    /// Waits for `count` permits together. Cancelling it is as for [`acquire`](Self::acquire).
    #[inline]
    pub fn acquire_many(
        &self,
        count: u32,
    ) -> impl Future<Output = Result<SemaphorePermit<'_>, AcquireError>> + Unpin {
        Acquire::new((self, count as usize))
            .map(|&(this, count), result| result.map(|()| SemaphorePermit::new(this, count)))
    }

    /// Takes one permit if that needs no waiting.
    #[inline]
    pub fn try_acquire(&self) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        self.try_acquire_many(1)
    }

    /// Takes `count` permits if that needs no waiting.
    #[inline]
    pub fn try_acquire_many(&self, count: u32) -> Result<SemaphorePermit<'_>, TryAcquireError> {
        self.permits.try_acquire(count as usize)?;
        Ok(SemaphorePermit::new(self, count as usize))
    }

    /// Waits for one permit that can move into another task. Cancelling it is as for
    /// [`acquire`](Self::acquire).
    #[inline]
    pub fn acquire_owned(
        self: Rc<Self>,
    ) -> impl Future<Output = Result<OwnedSemaphorePermit, AcquireError>> {
        self.acquire_many_owned(1)
    }

    /// Waits for `count` permits that can move into another task. Cancelling it is as for
    /// [`acquire`](Self::acquire).
    #[inline]
    pub async fn acquire_many_owned(
        self: Rc<Self>,
        count: u32,
    ) -> Result<OwnedSemaphorePermit, AcquireError> {
        self.permits.acquire(count as usize).await?;
        Ok(OwnedSemaphorePermit::new(self, count as usize))
    }

    /// Takes one permit that can move into another task, if that needs no waiting.
    #[inline]
    pub fn try_acquire_owned(self: Rc<Self>) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.try_acquire_many_owned(1)
    }

    /// Takes `count` permits that can move into another task, if that needs no waiting.
    #[inline]
    pub fn try_acquire_many_owned(
        self: Rc<Self>,
        count: u32,
    ) -> Result<OwnedSemaphorePermit, TryAcquireError> {
        self.permits.try_acquire(count as usize)?;
        Ok(OwnedSemaphorePermit::new(self, count as usize))
    }

    /// Fails every waiter and every later request. Permits that are held stay valid.
    pub fn close(&self) {
        self.permits.close();
    }

    /// Whether [`close`](Self::close) has been called.
    pub fn is_closed(&self) -> bool {
        self.permits.is_closed()
    }
}

#[track_caller]
const fn check_count(count: usize) {
    assert!(
        count <= Semaphore::MAX_PERMITS,
        "too many permits: a Semaphore holds at most Semaphore::MAX_PERMITS"
    );
}

impl_debug!(Semaphore, |this| {
    available_permits: this.available_permits(),
    closed: this.is_closed()
});

/// Permits borrowed from a [`Semaphore`], and returned when this is dropped.
#[derive(Debug)]
#[must_use = "the permits are returned as soon as this is dropped"]
pub struct SemaphorePermit<'a> {
    semaphore: &'a Semaphore,
    count: usize,
}

/// Permits that keep their [`Semaphore`] alive, and are returned when this is dropped.
#[derive(Debug)]
#[must_use = "the permits are returned as soon as this is dropped"]
pub struct OwnedSemaphorePermit {
    semaphore: Rc<Semaphore>,
    count: usize,
}

impl<'a> SemaphorePermit<'a> {
    /// The semaphore that the permits came from.
    pub fn semaphore(&self) -> &'a Semaphore {
        self.semaphore
    }
}

impl OwnedSemaphorePermit {
    /// The semaphore that the permits came from.
    pub fn semaphore(&self) -> &Rc<Semaphore> {
        &self.semaphore
    }
}

/// Gives the borrowed and the owned permit the same methods.
macro_rules! permit_methods {
    ($permit:ident $(<$life:lifetime>)?, $semaphore:ty) => {
        impl$(<$life>)? $permit$(<$life>)? {
            #[inline]
            fn new(semaphore: $semaphore, count: usize) -> Self {
                Self { semaphore, count }
            }

            /// How many permits this holds.
            pub fn num_permits(&self) -> usize {
                self.count
            }

            /// Drops the permits without returning them, so that the semaphore shrinks.
            pub fn forget(mut self) {
                self.count = 0;
            }

            /// Takes over the permits of `other`.
            ///
            /// # Panics
            ///
            /// If they come from another semaphore.
            #[track_caller]
            pub fn merge(&mut self, mut other: Self) {
                assert!(
                    ptr::eq::<Semaphore>(&*self.semaphore, &*other.semaphore),
                    "cannot merge permits of different semaphores: keep them apart"
                );
                self.count += mem::take(&mut other.count);
            }

            /// Moves `count` of the permits into a new value, if this holds that many.
            pub fn split(&mut self, count: usize) -> Option<Self> {
                self.count = self.count.checked_sub(count)?;
                Some(Self::new(Clone::clone(&self.semaphore), count))
            }
        }

        impl$(<$life>)? Drop for $permit$(<$life>)? {
            #[inline]
            fn drop(&mut self) {
                self.semaphore.permits.release(self.count);
            }
        }
    };
}

permit_methods!(SemaphorePermit<'a>, &'a Semaphore);
permit_methods!(OwnedSemaphorePermit, Rc<Semaphore>);
