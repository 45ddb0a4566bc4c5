//! What the backend keeps for each thread: its latest id, and whether the thread is ending.

use std::cell::Cell;

use super::link::{FiberId, Link, LinkRef, State};
use crate::id::Sequence;
use crate::sys::thread_end::{Moment, notify_at_end};

thread_local! {
    static LAST_ID: Cell<u64> = const { Cell::new(0) };
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
    static SLOW_PATH_MASK: Cell<usize> = const { Cell::new(usize::MAX) };
}

#[inline(always)]
pub(super) fn next_id() -> FiberId {
    static IDS: Sequence = Sequence::new();
    FiberId(LAST_ID.with(|last| IDS.next(last)))
}

/// All ones before [`watch_for_end`] and once the thread is ending, and zero in between. Folded into
/// another test, it sends resumptions down the slow path.
#[inline(always)]
pub(super) fn slow_path_mask() -> usize {
    SLOW_PATH_MASK.get()
}

/// Asks to hear of the thread's end before its first fiber runs, which may call `process::exit` at once.
#[inline]
pub(super) fn watch_for_exit() {
    if slow_path_mask() != 0 && !is_ending() {
        notify_at_end(Moment::FirstResumption, note_end);
    }
}

/// Asks again once a fiber has given control back, since a later request covers more thread-locals.
#[inline]
pub(super) fn watch_for_end() {
    if slow_path_mask() != 0 && !is_ending() {
        notify_at_end(Moment::FirstSuspension, note_end);
        SLOW_PATH_MASK.set(0);
    }
}

#[cold]
pub(super) fn note_end() {
    IS_ENDING.set(true);
    SLOW_PATH_MASK.set(usize::MAX);
    // Fibers are running now only if one of them called `process::exit`. To suspend one would be to
    // return from that call. Loom's chain is out of reach by now.
    if !cfg!(twoply_loom) {
        LinkRef::running()
            .filter(|link| is_exiting_on(link))
            .for_each(|link| link.cancel());
    }
}

/// Whether `link`, which is running, is one that `process::exit` was called under.
pub(super) fn is_exiting_on(link: &Link) -> bool {
    is_ending() && !link.started_in_teardown.get()
}

#[inline]
fn is_ending() -> bool {
    IS_ENDING.get()
}

/// Whether `link` may run. One that was suspended before the thread began to end may not, as its
/// frames could be borrowing thread-locals that have been destroyed since.
#[inline]
pub(super) fn admit(link: &Link) -> bool {
    if link.state.get() == State::New {
        link.started_in_teardown.set(is_ending());
        return true;
    }
    // Not `is_ending`: some targets free even plain thread-locals, which then start afresh.
    slow_path_mask() == 0 || link.started_in_teardown.get()
}
