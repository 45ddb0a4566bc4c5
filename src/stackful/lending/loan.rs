//! A lending generator whose item can be looked at again, for a reader that uses it bit by bit.
//!
//! `SAFETY` comments cite the invariants of [`lending`](super).

use std::io;
use std::ptr::NonNull;

use super::Lender;
use crate::stackful::{Builder, Coroutine};
use crate::{Status, Step};

/// A body that lends `T` and returns `R`, with the item that it is lending now.
pub(crate) struct Loan<T: ?Sized, R> {
    coroutine: Coroutine<NonNull<T>, (), R>,
    item: Option<NonNull<T>>,
}

impl<T: ?Sized + 'static, R: 'static> Loan<T, R> {
    #[inline]
    pub(crate) fn new(
        builder: Builder,
        body: impl FnOnce(Lender<T>) -> R + 'static,
    ) -> io::Result<Self> {
        let coroutine = builder.coroutine(|yielder, ()| body(Lender(yielder)))?;
        let item = None;
        Ok(Self { coroutine, item })
    }

    /// Runs the body, which must not have finished, to its next item or to its result.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Option<R> {
        // The old item goes first, since the body may panic.
        self.item = None;
        match self.coroutine.resume(()) {
            Step::Yielded(item) => self.item = Some(item),
            Step::Complete(result) => return Some(result),
        }
        None
    }

    #[inline(always)]
    pub(crate) fn item(&self) -> Option<&T> {
        // SAFETY: the coroutine has not been resumed since it lent this (1, 3), and the result
        // borrows us for its turn (2).
        self.item.map(|item| unsafe { item.as_ref() })
    }

    #[inline]
    pub(crate) fn is_finished(&self) -> bool {
        self.coroutine.status() == Status::Finished
    }
}
