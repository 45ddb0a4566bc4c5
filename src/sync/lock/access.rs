//! A value behind permits.
//!
//! 1. *Counted*: a lock's permits are never closed or added to. An [`Access`] holds one to read, or
//!    all to write, so a writer is alone.
//! 2. *Alive*: its keeper borrows or owns the lock, so the value neither moves nor is dropped.
//! 3. *Covered*: it is narrowed only from a type that is valid for as long as the keeper is. From a
//!    shorter-lived one, a closure could return a borrow that the new type does not mention.
//! 4. *Whole*: only a writer that was never narrowed becomes a reader. A part may have come from
//!    `Cell::get_mut`, and other readers could change that through the `Cell`.

#![allow(unsafe_code)]

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::rc::Rc;

use super::{Mutex, RwLock};
use crate::sync::TryLockError;
use crate::sync::permits::{Acquire, Claim, Permits};

pub(super) struct Lock<T: ?Sized> {
    permits: Permits,
    total: usize,
    value: UnsafeCell<T>,
}

/// Shares the value, or a part of it.
pub(super) enum Read {}
/// Has the whole value to itself.
pub(super) enum Write {}
/// Has the value to itself, and may have been narrowed.
pub(super) enum WritePart {}

pub(super) trait Mode {
    /// How many of a lock's `total` permits this takes.
    #[inline]
    fn needs(total: usize) -> usize {
        total
    }
}

impl Mode for Read {
    #[inline]
    fn needs(_: usize) -> usize {
        1
    }
}

impl Mode for Write {}
impl Mode for WritePart {}

pub(super) trait Exclusive {}
impl Exclusive for Write {}
impl Exclusive for WritePart {}

/// A wish to use a lock in mode `M`.
struct Wanted<'a, T: ?Sized, M>(&'a Lock<T>, PhantomData<fn() -> M>);

impl<T: ?Sized, M: Mode> Claim for Wanted<'_, T, M> {
    #[inline(always)]
    fn wants(&self) -> (&Permits, usize) {
        (&self.0.permits, M::needs(self.0.total))
    }
}

/// A public type that wraps a [`Lock`].
pub(super) trait Wrapper {
    type Value: ?Sized;
    fn inner(&self) -> &Lock<Self::Value>;
}

macro_rules! wrappers {
    ($($name:ident),+) => {$(
        impl<T: ?Sized> Wrapper for $name<T> {
            type Value = T;

            #[inline]
            fn inner(&self) -> &Lock<T> {
                &self.0
            }
        }
    )+};
}

wrappers!(Mutex, RwLock);

/// Keeps a lock alive.
pub(super) trait Keeper {
    fn permits(&self) -> &Permits;
}

impl Keeper for &Permits {
    #[inline]
    fn permits(&self) -> &Permits {
        self
    }
}

impl<W: Wrapper + ?Sized> Keeper for Rc<W> {
    #[inline]
    fn permits(&self) -> &Permits {
        &self.inner().permits
    }
}

/// A keeper that cannot outlive `T`.
pub(super) trait Covered<T: ?Sized>: Keeper {}
impl<'a, T: ?Sized + 'a> Covered<T> for &'a Permits {}
impl<W: Wrapper + ?Sized, T: ?Sized + 'static> Covered<T> for Rc<W> {}

/// The inside of every guard. The pointer in the marker makes it invariant in `T`.
pub(super) struct Access<K: Keeper, T: ?Sized, M> {
    value: NonNull<T>,
    held: Held<K>,
    marker: PhantomData<(*mut T, M)>,
}

pub(super) type Borrowed<'a, T, M> = Access<&'a Permits, T, M>;

struct Held<K: Keeper> {
    keeper: K,
    count: usize,
}

impl<K: Keeper> Drop for Held<K> {
    #[inline]
    fn drop(&mut self) {
        self.keeper.permits().release(self.count);
    }
}

impl<K: Keeper> Held<K> {
    #[inline]
    fn on<T: ?Sized, M>(self, value: NonNull<T>) -> Access<K, T, M> {
        Access {
            value,
            held: self,
            marker: PhantomData,
        }
    }
}

impl<T> Lock<T> {
    /// `total` must not be zero.
    pub(super) const fn new(value: T, total: usize) -> Self {
        Self {
            permits: Permits::new(total),
            total,
            value: UnsafeCell::new(value),
        }
    }

    pub(super) fn into_inner(self) -> T {
        self.value.into_inner()
    }
}

impl<T: ?Sized> Lock<T> {
    pub(super) fn get_mut(&mut self) -> &mut T {
        self.value.get_mut()
    }

    /// Waits for access, and gives what `wrap` makes of it.
    #[inline]
    pub(super) fn acquire<'a, M: Mode, G>(
        &'a self,
        wrap: impl Fn(Borrowed<'a, T, M>) -> G + Unpin,
    ) -> impl Future<Output = G> + Unpin {
        Acquire::new(Wanted(self, PhantomData::<fn() -> M>))
            .map(move |&Wanted(lock, _), _never_closed| wrap(lock.access(&lock.permits)))
    }

    #[inline]
    pub(super) fn try_acquire<M: Mode>(&self) -> Result<Borrowed<'_, T, M>, TryLockError> {
        let taken = self.permits.try_acquire(M::needs(self.total));
        taken.or(Err(TryLockError(())))?;
        Ok(self.access(&self.permits))
    }

    /// The caller has taken the permits, and `keeper` keeps this lock.
    #[inline]
    fn access<K: Keeper, M: Mode>(&self, keeper: K) -> Access<K, T, M> {
        let count = M::needs(self.total);
        let value = NonNull::new(self.value.get()).expect("it comes from a reference");
        Held { keeper, count }.on(value)
    }
}

impl<W: Wrapper + ?Sized, M: Mode> Access<Rc<W>, W::Value, M> {
    #[inline]
    pub(super) async fn acquire(owner: Rc<W>) -> Self {
        let lock = owner.inner();
        let _never_closed = lock.permits.acquire(M::needs(lock.total)).await;
        lock.access(owner.clone())
    }

    #[inline]
    pub(super) fn try_acquire(owner: Rc<W>) -> Result<Self, TryLockError> {
        let lock = owner.inner();
        let taken = lock.permits.try_acquire(M::needs(lock.total));
        taken.or(Err(TryLockError(())))?;
        Ok(lock.access(owner.clone()))
    }
}

impl<K: Keeper, T: ?Sized, M> Access<K, T, M> {
    pub(super) fn keeper(&self) -> &K {
        &self.held.keeper
    }
}

impl<K: Covered<T>, T: ?Sized> Access<K, T, Read> {
    pub(super) fn narrow<U: ?Sized>(
        self,
        part: impl FnOnce(&T) -> Option<&U>,
    ) -> Result<Access<K, U, Read>, Self> {
        match part(&self).map(NonNull::from) {
            Some(part) => Ok(self.held.on(part)),
            None => Err(self),
        }
    }
}

impl<K: Covered<T>, T: ?Sized, M: Exclusive> Access<K, T, M> {
    pub(super) fn narrow_mut<U: ?Sized>(
        mut self,
        part: impl FnOnce(&mut T) -> Option<&mut U>,
    ) -> Result<Access<K, U, WritePart>, Self> {
        match part(&mut self).map(NonNull::from) {
            Some(part) => Ok(self.held.on(part)),
            None => Err(self),
        }
    }
}

impl<K: Keeper, T: ?Sized> Access<K, T, Write> {
    pub(super) fn into_part(self) -> Access<K, T, WritePart> {
        self.held.on(self.value)
    }

    pub(super) fn downgrade(self) -> Access<K, T, Read> {
        let value = self.value;
        self.share(value)
    }

    pub(super) fn downgrade_to<U: ?Sized>(
        self,
        part: impl FnOnce(&T) -> Option<&U>,
    ) -> Result<Access<K, U, Read>, Self>
    where
        K: Covered<T>,
    {
        match part(&self).map(NonNull::from) {
            Some(part) => Ok(self.share(part)),
            None => Err(self),
        }
    }

    fn share<U: ?Sized>(mut self, part: NonNull<U>) -> Access<K, U, Read> {
        // Counted down first, since a waker may panic and so drop `self`.
        let spare = std::mem::replace(&mut self.held.count, 1) - 1;
        self.held.keeper.permits().release(spare);
        self.held.on(part)
    }
}

impl<K: Keeper, T: ?Sized, M> Deref for Access<K, T, M> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: The pointer is valid (alive, covered), and no other access writes (counted, whole).
        unsafe { self.value.as_ref() }
    }
}

impl<K: Keeper, T: ?Sized, M: Exclusive> DerefMut for Access<K, T, M> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: The pointer is valid (alive, covered), and no other access exists (counted).
        unsafe { self.value.as_mut() }
    }
}
