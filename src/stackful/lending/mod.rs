//! Generators that lend their items: the body emits a pointer, and stays suspended while it is used.
//!
//! # Invariants
//!
//! 1. *Lent.* The bodies of this module's coroutines get a [`Lender`] and never its yielder, so each
//!    item is a reference that was passed to a call of `lend` or `try_lend`. That call is in
//!    progress, and the reference valid, until the coroutine is next resumed or is dropped.
//! 2. *Turn.* A reference made from an item borrows the coroutine's owner, which is the only way
//!    to resume or drop it.
//! 3. *In place.* The coroutines have stacks of their own, so their frames do not move. One that is
//!    forgotten keeps its stack, and a scoped one cannot be forgotten.

#![allow(unsafe_code)]

mod loan;
mod owned;
mod scoped;

use std::pin::Pin;
use std::ptr::NonNull;

use super::Yielder;
use super::cancel::Cancelled;
use crate::fallible::item_of;
use crate::{Generator, Status};
pub(crate) use loan::Loan;
pub use owned::{Lending, TryLending, lending, try_lending};
pub use scoped::{ScopedLending, ScopedTryLending, scoped_lending, scoped_try_lending};

/// A body's means to lend. Helpers at any depth may take it as `&mut Lender<T>`.
pub struct Lender<T: ?Sized>(Yielder<NonNull<T>>);

impl<T: ?Sized> Lender<T> {
    /// Shows `item` to the consumer, and returns when it asks for the next.
    ///
    /// If the generator is [cancelled](crate::stackful#cancellation), this unwinds its stack.
    ///
    /// # Panics
    ///
    /// Wherever [`Yielder::emit`] does.
    #[inline(always)]
    #[track_caller]
    pub fn lend(&mut self, item: &T) {
        self.0.emit(NonNull::from(item));
    }

    /// As [`lend`](Self::lend), but reports cancellation as an error.
    ///
    /// # Errors
    ///
    /// If the generator is cancelled or is unwinding.
    #[inline(always)]
    #[track_caller]
    pub fn try_lend(&mut self, item: &T) -> Result<(), Cancelled> {
        self.0.try_emit(NonNull::from(item))
    }
}

impl_debug!(Lender<T> where [T: ?Sized], |this| (this.0));

/// Resumes a body that may fail, unless it has ended.
///
/// # Safety
///
/// `coroutine` owns one of this module's coroutines.
#[inline(always)]
#[track_caller]
unsafe fn try_next<T: ?Sized, E>(
    coroutine: &mut (impl Generator<Yield = NonNull<T>, Return = Result<(), E>> + Unpin),
) -> Option<Result<&T, E>> {
    if coroutine.status() == Status::Finished {
        return None;
    }
    let item = item_of(Pin::new(coroutine).resume(()))?;
    // SAFETY: the item has just been lent (1, 3), and the result borrows the owner for its turn (2).
    Some(item.map(|item| unsafe { item.as_ref() }))
}
