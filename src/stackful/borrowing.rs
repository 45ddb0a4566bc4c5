//! Awaitables that borrow, for the children of a fiber scope.

#![allow(unsafe_code)]

use std::io;

use super::link::{FiberKind, LinkRef};
use super::raw::Raw;
use super::{Builder, FiberFuture};

impl Builder {
    /// As [`awaitable`](Self::awaitable), but the process aborts where that fiber would be leaked.
    ///
    /// # Safety
    ///
    /// The result is dropped while the borrows last, or is leaked along with every frame that they
    /// can point into (invariant 4 of [`link`](super::link): scoped borrows).
    #[inline]
    pub(crate) unsafe fn borrowing_awaitable<T>(
        self,
        body: impl FnOnce() -> T,
    ) -> io::Result<FiberFuture<T>> {
        // SAFETY: passed on to the caller.
        unsafe { Raw::borrowing(self, FiberKind::ScopedHost, |_, ()| body()) }.map(FiberFuture)
    }

    /// Raises the stack size to that of the fiber that the caller is on.
    pub(crate) fn stack_size_at_least_current(mut self) -> Self {
        if let Some(link) = LinkRef::running().next() {
            self.stack_size = self.stack_size.max(link.stack().size());
        }
        self
    }
}
