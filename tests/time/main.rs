//! Timers, on the real clock and the virtual one.

#[path = "../common/mod.rs"]
mod common;

mod clock;
mod fairness;
mod instant;
mod interval;
mod jobs;
mod model;
mod select;
mod sleep;
mod timeout;

use std::time::Duration;

const MILLISECOND: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);
const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Runs `future` on a paused clock, and returns how far the clock moved.
fn virtual_time_of(future: impl Future) -> Duration {
    twoply::time::pause();
    let start = twoply::time::now();
    twoply::block_on(future);
    twoply::time::now() - start
}
