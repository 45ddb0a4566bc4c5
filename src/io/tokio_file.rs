//! Has clean-up wait for tokio's `File`, as it does for ours.
//!
//! A write to one is pending until the write before it is done. Taken for a socket, it would be
//! given up, and a `BufWriter` that is dropped in a cancelled fiber would lose its bytes.

use std::any::type_name;
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll};

use crate::wait_notes::{NOTES, note_job};

/// Follows a `poll` of a `T` that was pending.
#[inline]
pub(super) fn poll_again<T, R>(
    context: &mut Context<'_>,
    poll: impl FnMut(&mut Context<'_>) -> Poll<R>,
) -> Poll<R> {
    // It comes inside an adapter, which may be anybody's, so only the name gives it away. One that
    // names a second type may be writing to that.
    let name = type_name::<T>();
    if NOTES.get().is_none() || !name.contains("tokio::fs::file::File") || name.contains(',') {
        return Poll::Pending;
    }
    note_job();
    // The task's budget may be spent, and would not be filled again during a wait in place.
    pin!(tokio::task::coop::unconstrained(poll_fn(poll))).poll(context)
}
