//! A context of its own for a generator whose consumer cannot tell that it is one, as a bridge's.

use super::{Carried, Resumer};

/// Does from inside a generator what the resumer of a stream does from outside.
///
/// It must be dropped on the fiber that made it. A `wait` needs nothing from it, since the host
/// takes along whatever the thread has.
pub(crate) struct OwnContext {
    carried: Carried,
    resumer: Resumer,
}

impl OwnContext {
    pub(crate) fn enter() -> Self {
        let carried = Carried::default();
        let resumer = carried.arrive();
        Self { carried, resumer }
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

        if !self.carried.is_dormant() {
            self.depart(false);
            self.carried.note_item();
        }
        let _back = Back(self);
        emit()
    }

    #[cold]
    fn arrive(&mut self) {
        self.resumer = self.carried.arrive();
    }

    #[cold]
    fn depart(&mut self, has_ended: bool) {
        let resumer = Resumer(self.resumer.0.take());
        self.carried.depart(resumer, has_ended);
    }
}

impl Drop for OwnContext {
    fn drop(&mut self) {
        if !self.carried.is_dormant() {
            self.depart(true);
        }
    }
}
