//! A count of the handles of one kind.

use std::cell::Cell;

/// Each handle also holds an `Rc`, whose own count would abort before this one overflowed.
#[derive(Default)]
pub(super) struct Count(Cell<usize>);

impl Count {
    #[inline]
    pub(super) fn get(&self) -> usize {
        self.0.get()
    }

    #[inline]
    pub(super) fn is_zero(&self) -> bool {
        self.get() == 0
    }

    #[inline]
    pub(super) fn add(&self) {
        self.0.set(self.get() + 1);
    }

    /// Returns whether that was the last.
    #[inline]
    pub(super) fn remove(&self) -> bool {
        self.0.set(self.get() - 1);
        self.is_zero()
    }
}
