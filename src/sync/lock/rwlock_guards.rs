//! The guards of an [`RwLock`].

use std::rc::Rc;

use super::RwLock;
use super::access::{Access, Borrowed, Read, Write, WritePart};
use super::guard::guard;

/// Shared access to the value in an [`RwLock`], until this is dropped.
#[must_use = "the lock is released as soon as this is dropped"]
pub struct RwLockReadGuard<'a, T: ?Sized + 'a>(pub(super) Borrowed<'a, T, Read>);

/// Sole access to the value in an [`RwLock`], until this is dropped.
#[must_use = "the lock is released as soon as this is dropped"]
pub struct RwLockWriteGuard<'a, T: ?Sized + 'a>(pub(super) Borrowed<'a, T, Write>);

/// An [`RwLockWriteGuard`] that has been narrowed to a part of the value.
///
/// It cannot be downgraded, since other readers might change that part through a `Cell`:
///
/// ```compile_fail,E0599
/// use std::cell::Cell;
/// use twoply::sync::{RwLock, RwLockWriteGuard};
///
/// let lock = RwLock::new(Cell::new(0));
/// RwLockWriteGuard::map(lock.try_write().unwrap(), Cell::get_mut).downgrade();
/// ```
#[must_use = "the lock is released as soon as this is dropped"]
pub struct RwLockMappedWriteGuard<'a, T: ?Sized + 'a>(Borrowed<'a, T, WritePart>);

/// An [`RwLockReadGuard`] that keeps its lock alive. `U` is the part that it was narrowed to.
///
/// An owned guard is narrowed only from a `'static` type, so that it cannot hide a borrow:
///
/// ```compile_fail,E0597
/// use std::rc::Rc;
/// use twoply::sync::{OwnedRwLockReadGuard, RwLock};
///
/// let local = String::new();
/// let guard = Rc::new(RwLock::new(())).try_read_owned().unwrap();
/// let guard = OwnedRwLockReadGuard::map(guard, |_| Box::leak(Box::new(&local)));
/// let guard = OwnedRwLockReadGuard::map(guard, |borrow| borrow.as_str());
/// ```
#[must_use = "the lock is released as soon as this is dropped"]
pub struct OwnedRwLockReadGuard<T: ?Sized, U: ?Sized = T>(
    pub(super) Access<Rc<RwLock<T>>, U, Read>,
);

/// An [`RwLockWriteGuard`] that keeps its lock alive.
#[must_use = "the lock is released as soon as this is dropped"]
pub struct OwnedRwLockWriteGuard<T: ?Sized>(pub(super) Access<Rc<RwLock<T>>, T, Write>);

/// An [`OwnedRwLockWriteGuard`] that has been narrowed to a part `U` of the value.
#[must_use = "the lock is released as soon as this is dropped"]
pub struct OwnedRwLockMappedWriteGuard<T: ?Sized, U: ?Sized = T>(
    Access<Rc<RwLock<T>>, U, WritePart>,
);

guard!(impl['a, T: ?Sized] RwLockReadGuard<'a, T>, T: 'a, narrow -> RwLockReadGuard<'a>);
guard!(
    impl['a, T: ?Sized] RwLockWriteGuard<'a, T>, T: 'a,
    narrow_mut -> RwLockMappedWriteGuard<'a>, mut
);
guard!(
    impl['a, T: ?Sized] RwLockMappedWriteGuard<'a, T>, T: 'a,
    narrow_mut -> RwLockMappedWriteGuard<'a>, mut
);
guard!(
    impl[T: ?Sized, U: ?Sized] OwnedRwLockReadGuard<T, U>, U: 'static,
    narrow -> OwnedRwLockReadGuard<T>
);
guard!(
    impl[T: ?Sized] OwnedRwLockWriteGuard<T>, T: 'static,
    narrow_mut -> OwnedRwLockMappedWriteGuard<T>, mut
);
guard!(
    impl[T: ?Sized, U: ?Sized] OwnedRwLockMappedWriteGuard<T, U>, U: 'static,
    narrow_mut -> OwnedRwLockMappedWriteGuard<T>, mut
);

/// Gives the borrowed and the owned write guard the same conversions.
macro_rules! conversions {
    ($guard:ident $(<$life:lifetime>)?, $valid:lifetime, $read:ident<$first:tt>, $mapped:ident) => {
        impl<$($life,)? T: ?Sized> $guard<$($life,)? T> {
            /// Turns into a read guard, with no writer getting in between.
            pub fn downgrade(self) -> $read<$first, T> {
                $read(self.0.downgrade())
            }

            /// Turns into a read guard for a part of the value.
            pub fn downgrade_map<U: ?Sized>(guard: Self, part: impl FnOnce(&T) -> &U) -> $read<$first, U>
            where
                T: $valid,
            {
                Self::try_downgrade_map(guard, |value| Some(part(value)))
                    .unwrap_or_else(|_| unreachable!())
            }

            /// Turns into a read guard for a part of the value, or returns the write guard if there
            /// is no such part.
            pub fn try_downgrade_map<U: ?Sized>(
                guard: Self,
                part: impl FnOnce(&T) -> Option<&U>,
            ) -> Result<$read<$first, U>, Self>
            where
                T: $valid,
            {
                guard.0.downgrade_to(part).map($read).map_err(Self)
            }

            /// Takes the type of a narrowed guard, and keeps the whole value.
            pub fn into_mapped(guard: Self) -> $mapped<$first, T> {
                $mapped(guard.0.into_part())
            }
        }
    };
}

conversions!(RwLockWriteGuard<'a>, 'a, RwLockReadGuard<'a>, RwLockMappedWriteGuard);
conversions!(OwnedRwLockWriteGuard, 'static, OwnedRwLockReadGuard<T>, OwnedRwLockMappedWriteGuard);

macro_rules! owners {
    ($($guard:ident<$($type:ident),+>),+) => {$(
        impl<$($type: ?Sized),+> $guard<$($type),+> {
            /// The lock that the guard came from.
            pub fn rwlock(guard: &Self) -> &Rc<RwLock<T>> {
                guard.0.keeper()
            }
        }
    )+};
}

owners!(OwnedRwLockReadGuard<T, U>, OwnedRwLockWriteGuard<T>, OwnedRwLockMappedWriteGuard<T, U>);
