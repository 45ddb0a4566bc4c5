//! Fibers that borrow: scoped generators, and the children of a fiber scope.
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::io;
use std::iter::FusedIterator;
use std::pin::Pin;

use super::builder::{Builder, or_panic};
use super::generator::{Coroutine, Yielder};
use super::link::FiberKind;
use super::raw::Raw;
use crate::{Generator, Status, Step};

/// Lends `scope` a generator whose body and items may borrow, and returns what `scope` does.
///
/// If the generator has not finished by then, it is [cancelled](super#cancellation). Should that
/// fail, as a plain `emit` does under `panic = "abort"`, the process aborts.
///
/// ```
/// use twoply::stackful;
///
/// let text = String::from("one two three");
/// let longest = stackful::scoped(
///     |mut y| text.split(' ').for_each(|word| y.emit(word)),
///     |words| words.max_by_key(|word| word.len()),
/// );
/// assert_eq!(longest, Some("three"));
/// ```
///
/// # Panics
///
/// If no stack can be had. [`Builder::scoped`] returns an error instead.
#[inline]
#[track_caller]
pub fn scoped<Y, T>(
    body: impl FnOnce(Yielder<Y>),
    scope: impl FnOnce(&mut Scoped<'_, Y>) -> T,
) -> T {
    or_panic(Builder::new().scoped(body, scope))
}

/// As [`scoped`], for a [`coroutine`](super::coroutine): its inputs and result may borrow too.
///
/// # Panics
///
/// If no stack can be had. [`Builder::scoped_coroutine`] returns an error instead.
#[inline]
#[track_caller]
pub fn scoped_coroutine<Y, In, R, T>(
    body: impl FnOnce(Yielder<Y, In>, In) -> R,
    scope: impl FnOnce(&mut Scoped<'_, Y, In, R>) -> T,
) -> T {
    or_panic(Builder::new().scoped_coroutine(body, scope))
}

impl Builder {
    /// As [`scoped`].
    ///
    /// # Errors
    ///
    /// If no stack can be had. Neither closure has then been called.
    #[inline]
    pub fn scoped<Y, T>(
        self,
        body: impl FnOnce(Yielder<Y>),
        scope: impl FnOnce(&mut Scoped<'_, Y>) -> T,
    ) -> io::Result<T> {
        self.scoped_coroutine(|yielder, ()| body(yielder), scope)
    }

    /// As [`scoped_coroutine`].
    ///
    /// # Errors
    ///
    /// If no stack can be had. Neither closure has then been called.
    #[inline]
    pub fn scoped_coroutine<Y, In, R, T>(
        self,
        body: impl FnOnce(Yielder<Y, In>, In) -> R,
        scope: impl FnOnce(&mut Scoped<'_, Y, In, R>) -> T,
    ) -> io::Result<T> {
        let body = |port, first| body(Yielder(port), first);
        // SAFETY: the owner stays in this frame, and `Scoped` gives no way to move it out. If this
        // frame is leaked, so is every frame that the body can be borrowing from (4: scoped
        // borrows).
        let mut owner = Coroutine(unsafe { Raw::borrowing(self, FiberKind::Scoped, body) }?);
        Ok(scope(&mut Scoped(&mut owner)))
    }

    /// As [`awaitable`](Self::awaitable), but the process aborts where that fiber would be leaked.
    ///
    /// # Safety
    ///
    /// The result is dropped while the borrows last, or is leaked along with every frame that they
    /// can point into (4: scoped borrows).
    #[cfg(feature = "rt")]
    #[inline]
    pub(crate) unsafe fn borrowing_awaitable<T>(
        self,
        body: impl FnOnce() -> T,
    ) -> io::Result<super::FiberFuture<T>> {
        // SAFETY: passed on to the caller.
        unsafe { Raw::borrowing(self, FiberKind::ScopedHost, |_, ()| body()) }
            .map(super::FiberFuture)
    }

    /// Raises the stack size to that of the fiber that the caller is on.
    #[cfg(feature = "rt")]
    pub(crate) fn stack_size_at_least_current(mut self) -> Self {
        if let Some(link) = super::link::LinkRef::running().next() {
            self.stack_size = self.stack_size.max(link.stack().size());
        }
        self
    }
}

/// The generator that [`scoped`] lends out. With no input it is an [`Iterator`].
pub struct Scoped<'scope, Y, In = (), R = ()>(&'scope mut Coroutine<Y, In, R>);

impl<Y, In, R> Scoped<'_, Y, In, R> {
    /// As [`Generator::resume`], with no need to pin.
    ///
    /// # Panics
    ///
    /// If the body panics, or has already finished.
    #[inline(always)]
    #[track_caller]
    pub fn resume(&mut self, input: In) -> Step<Y, R> {
        self.0.resume(input)
    }

    inspectors!(self.0 => status, high_water_mark);
}

impl<Y, In, R> Generator<In> for Scoped<'_, Y, In, R> {
    type Yield = Y;
    type Return = R;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, input: In) -> Step<Y, R> {
        self.get_mut().0.resume(input)
    }

    #[inline]
    fn status(&self) -> Status {
        self.0.0.status()
    }

    #[inline(always)]
    fn next_item(self: Pin<&mut Self>, input: In) -> Option<Y> {
        self.get_mut().0.item(input)
    }
}

impl<Y, R> Iterator for Scoped<'_, Y, (), R> {
    type Item = Y;

    #[inline(always)]
    fn next(&mut self) -> Option<Y> {
        self.0.item(())
    }
}

impl<Y, R> FusedIterator for Scoped<'_, Y, (), R> {}

impl_format!(Debug for Scoped<'a, Y, In, R>, |this, formatter| {
    this.0.0.describe("Scoped", formatter)
});
