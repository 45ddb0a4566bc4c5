//! Numbers that are never given twice, for tasks, fibers and stackless generators.

use core::cell::Cell;
use core::num::NonZeroU64;
#[cfg(not(target_has_atomic = "64"))]
use core::sync::atomic::AtomicU32 as Counter;
#[cfg(target_has_atomic = "64")]
use core::sync::atomic::AtomicU64 as Counter;
use core::sync::atomic::Ordering::Relaxed;

#[cfg(not(target_has_atomic = "32"))]
compile_error!("twoply needs a target with atomic compare-and-swap");

/// Numbers are taken a block at a time, so that threads share nothing. Without thread-locals there
/// is nowhere to keep the rest of a block.
const BLOCK: u64 = if cfg!(feature = "fiber") { 1 << 16 } else { 1 };

/// One sequence of numbers for the whole process. It counts the blocks that have been taken.
pub(crate) struct Sequence(Counter);

impl Sequence {
    pub(crate) const fn new() -> Self {
        Self(Counter::new(0))
    }

    /// The number after `last`, or else the first of a fresh block. `last` starts at zero.
    #[inline(always)]
    pub(crate) fn next(&self, last: &Cell<u64>) -> NonZeroU64 {
        let before = match last.get() {
            used_up if used_up.is_multiple_of(BLOCK) => self.take_block(),
            last => last,
        };
        last.set(before.wrapping_add(1));
        NonZeroU64::new(last.get()).unwrap_or(NonZeroU64::MAX)
    }

    /// The number before a fresh block. The count stops at its end instead of wrapping.
    #[cfg_attr(feature = "fiber", cold)]
    #[allow(clippy::useless_conversion, reason = "the counter may be 32 bits wide")]
    fn take_block(&self) -> u64 {
        let taken = self
            .0
            .fetch_update(Relaxed, Relaxed, |it| it.checked_add(1));
        let end = taken
            .ok()
            .and_then(|it| (u64::from(it) + 1).checked_mul(BLOCK));
        end.expect("this process has started more coroutines than it can tell apart") - BLOCK
    }
}

#[cfg(all(test, feature = "fiber"))]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn numbers_differ_across_threads_and_blocks() {
        static SEQUENCE: Sequence = Sequence::new();
        let take = || {
            let last = Cell::new(0);
            Vec::from_iter((0..BLOCK + 10).map(|_| SEQUENCE.next(&last)))
        };
        let threads = [(); 3].map(|()| std::thread::spawn(take));
        let mut all = Vec::from_iter(threads.into_iter().flat_map(|t| t.join().unwrap()));
        let taken = all.len();
        all.sort_unstable();
        all.dedup();
        assert_eq!(all.len(), taken);
    }

    #[test]
    fn a_full_counter_refuses_for_good() {
        let sequence = Sequence(Counter::new(!0));
        assert!((0..2).all(|_| catch_unwind(|| sequence.take_block()).is_err()));
    }

    #[test]
    #[cfg(target_has_atomic = "64")]
    fn a_block_that_would_pass_the_last_number_is_refused() {
        let sequence = Sequence(Counter::new(u64::MAX / BLOCK - 1));
        assert_eq!(sequence.take_block() + BLOCK, u64::MAX - (BLOCK - 1));
        assert!(catch_unwind(|| sequence.take_block()).is_err());
    }
}
