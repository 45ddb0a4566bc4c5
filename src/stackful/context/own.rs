//! A context of its own for a generator whose consumer cannot tell that it is one, as a bridge's.

use super::{Carried, Failure, Resumer};
use crate::stackful::cancel::rethrow;
use crate::sys::panics::drop_payload;

/// Does from inside a generator what the resumer of a stream does from outside.
///
/// It must be dropped on the fiber that made it. A `wait` needs nothing from it, since the host
/// takes along whatever the thread has.
#[derive(Default)]
pub(crate) struct OwnContext {
    carried: Carried,
    resumer: Resumer,
}

impl OwnContext {
    pub(crate) fn enter() -> Self {
        let mut context = Self::default();
        context.arrive();
        context
    }

    /// Calls `emit` with the resumer's context back on the thread.
    #[inline(always)]
    pub(crate) fn leave_for<T>(&mut self, emit: impl FnOnce() -> T) -> T {
        struct Back<'a>(&'a mut OwnContext);

        impl Drop for Back<'_> {
            #[inline(always)]
            fn drop(&mut self) {
                if !self.0.carried.is_dormant() {
                    self.0.arrive();
                }
            }
        }

        // This comes first, since a departure that panics has to be undone too.
        let back = Back(self);
        if !back.0.carried.is_dormant() {
            back.0.depart(false);
            back.0.carried.note_item();
        }
        let output = emit();
        drop(back);
        output
    }

    #[cold]
    fn arrive(&mut self) {
        let failure;
        (self.resumer, failure) = self.carried.arrive();
        raise(failure);
    }

    #[cold]
    fn depart(&mut self, has_ended: bool) {
        raise(self.carried.depart(self.resumer.take(), has_ended));
    }
}

/// The exchange runs on the fiber, so a panic in it can unwind that, unless another is doing so.
fn raise(failure: Failure) {
    match failure {
        Some(panic) if std::thread::panicking() => drop_payload(panic),
        Some(panic) => rethrow(panic),
        None => {}
    }
}

impl Drop for OwnContext {
    fn drop(&mut self) {
        if !self.carried.is_dormant() {
            self.depart(true);
        }
    }
}
