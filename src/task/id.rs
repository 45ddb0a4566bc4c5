//! Task identities.

use std::cell::Cell;
use std::fmt;
use std::num::NonZeroU64;
use std::sync::{Mutex, PoisonError};

/// Tells a task from every other that the process has had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(NonZeroU64);

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

const BLOCK: u64 = 1 << 12;

/// Hands out ids from a block of its own, so that spawning shares nothing between threads.
pub(super) struct IdSource(Cell<u64>);

impl IdSource {
    pub(super) fn new() -> Self {
        Self(Cell::new(Self::claim_block()))
    }

    #[inline]
    pub(super) fn next(&self) -> Id {
        let number = self.0.get();
        let used_up = number % BLOCK == BLOCK - 1;
        self.0.set(if used_up {
            Self::claim_block()
        } else {
            number + 1
        });
        Id(NonZeroU64::MIN.saturating_add(number))
    }

    #[cold]
    fn claim_block() -> u64 {
        static NEXT: Mutex<u64> = Mutex::new(0);
        let mut next = NEXT.lock().unwrap_or_else(PoisonError::into_inner);
        *next += BLOCK;
        *next - BLOCK
    }
}
