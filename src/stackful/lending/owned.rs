//! Lending generators that own all that they use.
//!
//! `SAFETY` comments cite the invariants of [`lending`](super).

use std::io;
use std::ptr::NonNull;

use super::{Lender, try_next};
use crate::stackful::{Builder, Coroutine, or_panic};

/// Makes a generator whose items are references, each of which lasts until the next is asked for.
///
/// The body may [lend](Lender::lend) its own variables, or what a callback was given, so a visitor
/// becomes a loop with no copy. `T` may be unsized. To borrow from the caller, use
/// [`scoped_lending`](super::scoped_lending).
///
/// ```
/// use twoply::stackful::{self, Lender};
///
/// fn for_each_prefix(word: &str, mut visit: impl FnMut(&str)) {
///     let mut prefix = String::new();
///     for letter in word.chars() {
///         prefix.push(letter);
///         visit(&prefix);
///     }
/// }
///
/// let mut prefixes = stackful::lending(|mut y: Lender<str>| for_each_prefix("ply", |p| y.lend(p)));
/// assert_eq!(prefixes.next(), Some("p"));
/// assert_eq!(prefixes.next(), Some("pl"));
/// ```
///
/// # Panics
///
/// If no stack can be had. [`Builder::lending`] returns an error instead.
#[inline]
#[track_caller]
pub fn lending<T, F>(body: F) -> Lending<T>
where
    T: ?Sized + 'static,
    F: FnOnce(Lender<T>) + 'static,
{
    or_panic(Builder::new().lending(body))
}

/// As [`lending`], for a body that uses `?`. If the body fails, its error is the last item.
///
/// # Panics
///
/// If no stack can be had. [`Builder::try_lending`] returns an error instead.
#[inline]
#[track_caller]
pub fn try_lending<T, E: 'static, F>(body: F) -> TryLending<T, E>
where
    T: ?Sized + 'static,
    F: FnOnce(Lender<T>) -> Result<(), E> + 'static,
{
    or_panic(Builder::new().try_lending(body))
}

impl Builder {
    /// As [`lending`].
    #[inline]
    pub fn lending<T, F>(self, body: F) -> io::Result<Lending<T>>
    where
        T: ?Sized + 'static,
        F: FnOnce(Lender<T>) + 'static,
    {
        self.generator(|yielder| body(Lender(yielder))).map(Lending)
    }

    /// As [`try_lending`].
    #[inline]
    pub fn try_lending<T, E: 'static, F>(self, body: F) -> io::Result<TryLending<T, E>>
    where
        T: ?Sized + 'static,
        F: FnOnce(Lender<T>) -> Result<(), E> + 'static,
    {
        let body = |yielder, ()| body(Lender(yielder));
        self.coroutine(body).map(TryLending)
    }
}

/// The generator that [`lending`] makes.
///
/// Dropping it before its end [cancels](crate::stackful#cancellation) it.
#[must_use = "generators do nothing unless asked for an item"]
pub struct Lending<T: ?Sized>(Coroutine<NonNull<T>>);

impl<T: ?Sized> Lending<T> {
    /// The next item, which lasts until the next call. It is `None` at the end and ever after.
    ///
    /// # Panics
    ///
    /// If the body panics.
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend")]
    #[inline(always)]
    pub fn next(&mut self) -> Option<&T> {
        // SAFETY: the item has just been lent (1, 3), and the result borrows us for its turn (2).
        self.0.next().map(|item| unsafe { item.as_ref() })
    }

    inspectors!(self.0 => status, high_water_mark);
}

impl_debug!(Lending<T> where [T: ?Sized], |this| (this.0));

/// A [`Lending`] whose body may fail with `E`, made by [`try_lending`].
#[must_use = "generators do nothing unless asked for an item"]
pub struct TryLending<T: ?Sized, E>(Coroutine<NonNull<T>, (), Result<(), E>>);

impl<T: ?Sized, E> TryLending<T, E> {
    /// As [`Lending::next`], and the body's error if it fails.
    #[expect(clippy::should_implement_trait, reason = "an iterator cannot lend")]
    #[inline(always)]
    pub fn next(&mut self) -> Option<Result<&T, E>> {
        // SAFETY: the coroutine's body was given a lender (1).
        unsafe { try_next(&mut self.0) }
    }

    inspectors!(self.0 => status, high_water_mark);
}

impl_debug!(TryLending<T, E> where [T: ?Sized], |this| (this.0));
