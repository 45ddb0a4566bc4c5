//! Sleeps, timeouts and intervals, and a virtual clock for tests.
//!
//! A timer never fires early. Setting and cancelling one takes constant time, and timers fire in
//! order of deadline. On Linux they are finer than a millisecond.
//!
//! ```
//! use std::time::Duration;
//! use twoply::time::{sleep, timeout};
//!
//! twoply::block_on(async {
//!     let slow = sleep(Duration::from_secs(60));
//!     assert!(timeout(Duration::from_millis(1), slow).await.is_err());
//! });
//! ```
//!
//! Timers belong to the thread that first polls them, and fire while an executor of this crate
//! runs there. One that would have to wait anywhere else panics instead of hanging.

mod clock;
mod instant;
mod interval;
mod sleep;
mod timeout;

pub use std::time::Duration;

pub use clock::{advance, now, pause, resume};
pub use instant::Instant;
pub use interval::{Interval, MissedTickBehavior, interval, interval_at};
pub use sleep::{Sleep, sleep, sleep_until};
pub use timeout::{Elapsed, Timeout, timeout, timeout_at};

/// The errors of this module, at the path where tokio has them.
pub mod error {
    pub use super::Elapsed;
}

/// `span` after `start`. Where that cannot be told, an instant that no timer reaches.
#[inline]
fn after(start: Instant, span: Duration) -> Instant {
    const FOREVER: Duration = Duration::from_nanos(u64::MAX);
    start
        .checked_add(span.min(FOREVER))
        // Only a `start` that is itself out of reach can overflow.
        .unwrap_or(start)
}
