//! Reading the thread's clock, and taking control of it.

use std::time::Duration;

use super::Instant;
use crate::rt::context::thread_driver;
use crate::rt::driver::{Driver, clock};

/// The time by this thread's timers. It is short for [`Instant::now`].
#[inline]
#[must_use]
pub fn now() -> Instant {
    Instant::now()
}

/// Stops this thread's clock, so that a test of slow things runs at once and always the same way.
///
/// Whenever no task can run, the clock then jumps to the next timer. It stays put while a
/// [`spawn_blocking`](crate::spawn_blocking) job or a file operation is under way, but does not
/// wait for a socket. Read it with this module's [`Instant`]: std's goes on.
///
/// It also stays put while a task awaits a job that a [`Pool`](crate::Pool) or a
/// [`Handle`](crate::Handle) runs on another thread. Such a job may never end, or may itself be
/// waiting for one of this thread's timers. So after five real seconds timers fire again, though
/// no faster than in real time.
///
/// ```
/// use twoply::time::{self, Duration};
///
/// const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);
///
/// time::pause();
/// let start = time::Instant::now();
/// twoply::block_on(time::sleep(YEAR));
/// assert_eq!(start.elapsed(), YEAR);
/// ```
///
/// # Panics
///
/// If the clock is paused already, or if this thread [also runs tokio](crate::manual::with_tokio).
#[track_caller]
pub fn pause() {
    assert!(
        !clock::is_paused(),
        "the clock is paused already; call `time::resume` before pausing it again"
    );
    let has_host = Driver::existing().is_some_and(|driver| driver.has_host());
    assert!(!has_host, "{}", clock::NO_PAUSE_WITH_HOST);
    clock::pause();
}

/// Lets a [paused](pause) clock run on from the time that it shows.
///
/// # Panics
///
/// If the clock is not paused.
#[track_caller]
pub fn resume() {
    assert_paused();
    clock::resume();
}

/// Moves a [paused](pause) clock forward in one step, and lets the tasks that this wakes run once.
///
/// To pass through each deadline on the way instead, [`sleep`](super::sleep).
///
/// # Cancelling
///
/// The clock moves at the first poll, and stays moved.
///
/// # Panics
///
/// If the clock is not paused, or would end up 500 years or more ahead of real time.
pub async fn advance(duration: Duration) {
    assert_paused();
    let target = super::after(now(), duration).into_std();
    assert!(
        clock::can_reach(target),
        "the clock cannot go 500 years ahead of real time; advance it by less"
    );
    clock::jump_to(target);
    thread_driver().fire_timers();
    crate::task::yield_now().await;
}

#[track_caller]
fn assert_paused() {
    assert!(
        clock::is_paused(),
        "the clock is not paused; call `time::pause` first"
    );
}
