//! Waiting in place: how clean-up code gets its result on a stack that may not be suspended.
//!
//! The thread's other tasks stand still meanwhile. So a caller that has a way to give up blocks
//! only for what is sure to end without them. A future is opaque, so those things announce
//! themselves as they are polled, in [`wait_notes`](crate::wait_notes).

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

use super::thread::{Sleeper, Unparker, now};
use crate::chain::while_polling;
use crate::stackful::cancel::{CLEANUP_LIMIT, Stall};
use crate::wait_notes::{Notes, collect};

/// How far into its clean-up a caller that can give up still sleeps. It may be a loop of retries.
const SLEEP_LIMIT: Duration = Duration::from_secs(1);
/// How often in a row such a caller's future may wake itself. It may be spinning on another task.
const YIELD_LIMIT: u32 = 1000;

/// What a wait blocks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Whatever holds its waker.
    Anything,
    /// Files, closures on the blocking threads, and short sleeps.
    SureToEnd,
}

impl Notes {
    /// `wakers` is how many clones of its waker the future has handed out.
    fn are_sure_to_end(self, wakers: usize, spent: Duration) -> bool {
        let is_near = |deadline: Instant| {
            deadline.saturating_duration_since(now()) <= SLEEP_LIMIT.saturating_sub(spent)
        };
        // A sleep beside something else, as in a `select!`, is a timeout by another name.
        self.has_job || (wakers <= self.sleeps && self.first_deadline.is_some_and(is_near))
    }
}

struct Signal {
    is_woken: AtomicBool,
    unparker: Unparker,
}

impl Wake for Signal {
    fn wake(self: Arc<Self>) {
        self.is_woken.store(true, Ordering::Release);
        self.unparker.unpark();
    }
}

/// Polls until `poll` is ready, with timers and I/O running but no task. `spent` is the part of
/// [`CLEANUP_LIMIT`] that is used up already.
pub(crate) fn wait_in_place(
    poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>,
    scope: Scope,
    spent: Duration,
) -> Result<(), Stall> {
    let (sleeper, start) = (Sleeper::new(), Instant::now());
    let spent = || spent + start.elapsed();
    let signal = Arc::new(Signal {
        is_woken: AtomicBool::new(false),
        unparker: sleeper.unparker(),
    });
    let waker = Waker::from(Arc::clone(&signal));
    let mut yields = 0;
    // The barrier also covers the wakers that the driver calls.
    while_polling(|| {
        loop {
            let (Poll::Pending, notes) = collect(|| poll(&mut Context::from_waker(&waker))) else {
                return Ok(());
            };
            // Counted first, since a waker sets the flag before it goes. Two counts are our own.
            let wakers = Arc::strong_count(&signal) - 2;
            std::sync::atomic::fence(Ordering::Acquire);
            let is_woken = signal.is_woken.load(Ordering::Acquire);
            yields = if is_woken && !notes.has_job {
                yields + 1
            } else {
                0
            };
            let may_end = match scope {
                Scope::Anything => is_woken || wakers > 0,
                Scope::SureToEnd if is_woken => yields <= YIELD_LIMIT,
                Scope::SureToEnd => notes.are_sure_to_end(wakers, spent()),
            };
            if !may_end {
                return Err(Stall::Endless);
            }
            loop {
                let left = CLEANUP_LIMIT.checked_sub(spent()).ok_or(Stall::TooLong)?;
                // After a wake this does not sleep, and gives timers and I/O their turn.
                let is_woken = signal.is_woken.load(Ordering::Acquire);
                sleeper.park(if is_woken { Duration::ZERO } else { left });
                if signal.is_woken.swap(false, Ordering::Acquire) {
                    break;
                }
            }
        }
    })
}
