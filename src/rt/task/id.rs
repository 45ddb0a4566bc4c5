//! Task identities.

use std::cell::Cell;
use std::fmt;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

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
///
/// A multiple of `BLOCK` is never an id: it means that the block is used up.
pub(super) struct IdSource(Cell<u64>);

impl IdSource {
    pub(super) fn new() -> Self {
        Self(Cell::new(0))
    }

    #[inline]
    pub(super) fn next(&self) -> Id {
        let in_block = NonZeroU64::new(self.0.get()).filter(|number| number.get() % BLOCK != 0);
        let number = in_block.unwrap_or_else(Self::claim_block);
        self.0.set(number.get() + 1);
        Id(number)
    }

    #[cold]
    fn claim_block() -> NonZeroU64 {
        // Not a lock, which a forked child could inherit held.
        static NEXT: AtomicU64 = AtomicU64::new(0);
        NonZeroU64::MIN.saturating_add(NEXT.fetch_add(BLOCK, Ordering::Relaxed))
    }
}
