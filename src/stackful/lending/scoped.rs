//! Lending generators that borrow.
//!
//! `SAFETY` comments cite the invariants of [`lending`](super).

use std::io;
use std::ptr::{self, NonNull};

use super::{Lender, try_next};
use crate::stackful::{Builder, Scoped, or_panic};

/// As [`scoped`](crate::stackful::scoped()), for a [`lending`](super::lending) generator: its body
/// may borrow from the caller.
///
/// ```
/// use twoply::stackful::{self, Lender};
///
/// let text = String::from("one two three");
/// let has_two = stackful::scoped_lending(
///     |mut y: Lender<str>| text.split(' ').for_each(|word| y.lend(&word.to_uppercase())),
///     |words| words.next() == Some("ONE") && words.next() == Some("TWO"),
/// );
/// assert!(has_two);
/// ```
///
/// # Panics
///
/// If no stack can be had. [`Builder::scoped_lending`] returns an error instead.
#[inline]
#[track_caller]
pub fn scoped_lending<T: ?Sized, R>(
    body: impl FnOnce(Lender<T>),
    scope: impl FnOnce(&mut ScopedLending<'_, T>) -> R,
) -> R {
    or_panic(Builder::new().scoped_lending(body, scope))
}

/// As [`scoped_lending`], for a body that uses `?`. If the body fails, its error is the last item.
///
/// # Panics
///
/// If no stack can be had. [`Builder::scoped_try_lending`] returns an error instead.
#[inline]
#[track_caller]
pub fn scoped_try_lending<T: ?Sized, E, R>(
    body: impl FnOnce(Lender<T>) -> Result<(), E>,
    scope: impl FnOnce(&mut ScopedTryLending<'_, T, E>) -> R,
) -> R {
    or_panic(Builder::new().scoped_try_lending(body, scope))
}

impl Builder {
    /// As [`scoped_lending`].
    #[inline]
    pub fn scoped_lending<T: ?Sized, R>(
        self,
        body: impl FnOnce(Lender<T>),
        scope: impl FnOnce(&mut ScopedLending<'_, T>) -> R,
    ) -> io::Result<R> {
        self.scoped(
            |yielder| body(Lender(yielder)),
            // SAFETY: the wrapper is transparent, and `scope` takes it with any lifetimes.
            |items| scope(unsafe { &mut *ptr::from_mut(items).cast() }),
        )
    }

    /// As [`scoped_try_lending`].
    #[inline]
    pub fn scoped_try_lending<T: ?Sized, E, R>(
        self,
        body: impl FnOnce(Lender<T>) -> Result<(), E>,
        scope: impl FnOnce(&mut ScopedTryLending<'_, T, E>) -> R,
    ) -> io::Result<R> {
        self.scoped_coroutine(
            |yielder, ()| body(Lender(yielder)),
            // SAFETY: the wrapper is transparent, and `scope` takes it with any lifetimes.
            |items| scope(unsafe { &mut *ptr::from_mut(items).cast() }),
        )
    }
}

/// The generator that [`scoped_lending`] passes to its scope.
#[repr(transparent)]
pub struct ScopedLending<'scope, T: ?Sized>(Scoped<'scope, NonNull<T>>);

impl<T: ?Sized> ScopedLending<'_, T> {
    /// As [`Lending::next`](super::Lending::next).
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend")]
    #[inline(always)]
    pub fn next(&mut self) -> Option<&T> {
        // SAFETY: the item has just been lent (1, 3), and the result borrows us for its turn (2).
        self.0.next().map(|item| unsafe { item.as_ref() })
    }

    inspectors!(self.0 => status, high_water_mark);
}

impl_debug!(ScopedLending<'a, T> where [T: ?Sized], |this| (this.0));

/// The generator that [`scoped_try_lending`] passes to its scope.
#[repr(transparent)]
pub struct ScopedTryLending<'scope, T: ?Sized, E>(Scoped<'scope, NonNull<T>, (), Result<(), E>>);

impl<T: ?Sized, E> ScopedTryLending<'_, T, E> {
    /// As [`TryLending::next`](super::TryLending::next).
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend")]
    #[inline(always)]
    pub fn next(&mut self) -> Option<Result<&T, E>> {
        // SAFETY: the coroutine's body was given a lender (1).
        unsafe { try_next(&mut self.0) }
    }

    inspectors!(self.0 => status, high_water_mark);
}

impl_debug!(ScopedTryLending<'a, T, E> where [T: ?Sized], |this| (this.0));
