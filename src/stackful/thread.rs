//! What the backend keeps for each thread: a run of ids, and whether the thread is ending.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::sync::atomic::{AtomicU64, Ordering};

use super::link::{FiberId, Link};

/// Threads take this many ids at a time, so that making a fiber needs no atomic operation.
const RUN: u64 = 1 << 12;

thread_local! {
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
    static ENDING: Cell<usize> = const { Cell::new(0) };
    static SENTINEL: Sentinel = const { Sentinel };
}

struct Sentinel;

impl Drop for Sentinel {
    fn drop(&mut self) {
        ENDING.set(usize::MAX);
    }
}

#[inline(always)]
pub(super) fn next_id() -> FiberId {
    let mut last = LAST_ID.get();
    if last.is_multiple_of(RUN) {
        last = take_run();
    }
    LAST_ID.set(last + 1);
    FiberId(NonZeroU64::MIN.saturating_add(last))
}

/// Returns the number before the first id of a new run.
#[cold]
fn take_run() -> u64 {
    static TAKEN: AtomicU64 = AtomicU64::new(0);
    // This fails only when the sentinel has already done its job.
    let _ = SENTINEL.try_with(|_| ());
    let advance = |taken: u64| taken.checked_add(RUN);
    let run = TAKEN.fetch_update(Ordering::Relaxed, Ordering::Relaxed, advance);
    run.expect("the process has used up all fiber ids")
}

/// All ones once the thread is ending, and zero before, to fold into another test.
#[inline(always)]
pub(super) fn ending_mask() -> usize {
    ENDING.get()
}

#[inline]
fn is_ending() -> bool {
    ending_mask() != 0
}

/// Whether `link` may run. One that was suspended before the thread began to end may not, as its
/// frames could be borrowing thread-locals that have been destroyed since.
#[inline]
pub(super) fn admit(link: &Link) -> bool {
    if is_ending() && !link.started.get() {
        link.started_in_teardown.set(true);
    }
    !is_ending() || link.started_in_teardown.get()
}
