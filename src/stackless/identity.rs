//! Numbers that tie a yielder to its generator.
//!
//! An address would not do: it is reused, and a body that holds its own address can no longer be
//! taken apart by the optimiser.

use core::sync::atomic::Ordering;

#[cfg(not(target_has_atomic = "32"))]
compile_error!("twoply needs a target with atomic compare-and-swap");

#[cfg(not(target_has_atomic = "64"))]
use core::sync::atomic::AtomicU32 as Counter;
#[cfg(target_has_atomic = "64")]
use core::sync::atomic::AtomicU64 as Counter;

/// Threads take identities a block at a time. Without thread-locals a block is one identity.
const BLOCK: u64 = if cfg!(feature = "fiber") { 1 << 16 } else { 1 };

static BLOCKS_TAKEN: Counter = Counter::new(0);

/// A number that no other call of [`Identity::new`] in this process gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Identity(u64);

impl Identity {
    #[cfg(feature = "fiber")]
    #[inline]
    pub(super) fn new() -> Self {
        std::thread_local! {
            /// A multiple of `BLOCK` means that this thread has none left.
            static NEXT: core::cell::Cell<u64> = const { core::cell::Cell::new(0) };
        }
        let mut next = NEXT.get();
        if next.is_multiple_of(BLOCK) {
            next = take_block(&BLOCKS_TAKEN);
        }
        NEXT.set(next.wrapping_add(1));
        Self(next)
    }

    #[cfg(not(feature = "fiber"))]
    #[inline]
    pub(super) fn new() -> Self {
        Self(take_block(&BLOCKS_TAKEN))
    }
}

/// The first identity of a fresh block. The count stops at its end instead of wrapping.
#[cfg_attr(feature = "fiber", cold)]
#[allow(clippy::useless_conversion, reason = "the counter may be 32 bits wide")]
fn take_block(taken: &Counter) -> u64 {
    taken
        .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |n| n.checked_add(1))
        .ok()
        .and_then(|block| u64::from(block).checked_mul(BLOCK))
        .expect("this process has started more stackless generators than it can tell apart")
}

#[cfg(all(test, feature = "fiber"))]
mod tests {
    use super::*;

    #[test]
    fn identities_differ_across_threads_and_blocks() {
        let take = || Vec::from_iter((0..BLOCK + 10).map(|_| Identity::new().0));
        let threads = [(); 3].map(|()| std::thread::spawn(take));
        let mut all = Vec::from_iter(threads.into_iter().flat_map(|t| t.join().unwrap()));
        let taken = all.len();
        all.sort_unstable();
        all.dedup();
        assert_eq!(all.len(), taken);
    }

    #[test]
    fn a_full_counter_refuses_for_good() {
        let taken = Counter::new(!0);
        for _ in 0..2 {
            assert!(std::panic::catch_unwind(|| take_block(&taken)).is_err());
        }
    }

    #[test]
    #[cfg(target_has_atomic = "64")]
    fn the_block_after_the_last_is_refused() {
        let taken = Counter::new(u64::MAX / BLOCK);
        assert_eq!(take_block(&taken), u64::MAX - (BLOCK - 1));
        assert!(std::panic::catch_unwind(|| take_block(&taken)).is_err());
    }
}
