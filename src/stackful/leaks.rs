//! The count and the report of fibers that could not be ended.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};

use super::link::Link;

thread_local! {
    static LEAKED: Cell<usize> = const { Cell::new(0) };
}

/// How many fibers this thread has leaked.
pub(crate) fn count() -> usize {
    LEAKED.get()
}

/// Counts `fibers` leaked fibers, of which `link` is the outermost. The process's first are reported.
#[cold]
pub(super) fn record(link: &Link, fibers: usize, cause: &str) {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    LEAKED.set(LEAKED.get() + fibers);
    if !REPORTED.swap(true, Ordering::Relaxed) {
        let name = link.name().unwrap_or("<unnamed>");
        crate::sys::warn(format_args!(
            "fiber '{name}' was leaked with all that it holds: {cause}. Further leaks are \
             only counted, in `Stats::fibers_leaked`."
        ));
    }
}
