//! The thread's clock: the system's, unless a test has paused it.

use std::cell::Cell;
use std::time::{Duration, Instant};

use crate::sys::primitives::per_thread;

/// How far the clock can be moved ahead of real time: 500 years, which is short of the
/// furthest deadline that the wheel tells apart from "never".
const HORIZON: Duration = Duration::from_secs(500 * 365 * 24 * 60 * 60);

pub(crate) const NO_PAUSE_WITH_HOST: &str = "twoply's clock cannot be paused on a thread that \
    also runs tokio, as it would jump past tokio's timers and work; use `twoply::block_on` for \
    this test, or `tokio::time::pause` with tokio's timers";

#[derive(Clone, Copy)]
enum Mode {
    Real,
    Paused(Instant),
    /// Runs at the real rate, and showed `shown` at the real instant `real`.
    Resumed {
        real: Instant,
        shown: Instant,
    },
}

per_thread! {
    static MODE: Cell<Mode> = Cell::new(Mode::Real);
    static LATEST: Cell<Option<Instant>> = Cell::new(None);
}

#[inline]
pub(crate) fn now() -> Instant {
    reading_at(Instant::now())
}

/// What the clock shows, given a fresh reading of the real one.
#[inline]
pub(super) fn reading_at(real_now: Instant) -> Instant {
    let now = match MODE.with(Cell::get) {
        Mode::Real => real_now,
        Mode::Paused(shown) => shown,
        Mode::Resumed { real, shown } => shown + (real_now - real),
    };
    LATEST.with(|latest| latest.set(Some(now)));
    now
}

/// Whether some reading of the clock has reached `deadline`. Takes no new reading.
#[inline]
pub(crate) fn has_shown(deadline: Instant) -> bool {
    LATEST.with(Cell::get).is_some_and(|now| deadline <= now)
}

pub(crate) fn is_paused() -> bool {
    matches!(MODE.with(Cell::get), Mode::Paused(_))
}

pub(crate) fn pause() {
    MODE.with(|mode| mode.set(Mode::Paused(now())));
}

pub(crate) fn resume() {
    let (real, shown) = (Instant::now(), now());
    MODE.with(|mode| mode.set(Mode::Resumed { real, shown }));
}

/// Whether a paused clock may be moved as far as `instant`.
pub(crate) fn can_reach(instant: Instant) -> bool {
    instant.saturating_duration_since(Instant::now()) < HORIZON
}

/// Moves a paused clock to `instant`, unless it is there already.
pub(crate) fn jump_to(instant: Instant) {
    let shown = now().max(instant);
    MODE.with(|mode| mode.set(Mode::Paused(shown)));
    LATEST.with(|latest| latest.set(Some(shown)));
}
