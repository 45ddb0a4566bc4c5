//! How many polls may pass before timers, I/O and other threads get their turn.
//!
//! Nobody can tell that a poll will be slow, and a reading of the clock costs four quick polls. So:
//!
//! | mode | when | a turn comes |
//! |---|---|---|
//! | `Relaxed` | nothing waits | after `STRIDE` polls, or as soon as something waits |
//! | `Clocked` | polls are few or slow | after every poll |
//! | `Ticked` | polls are many and quick | after `STRIDE` polls, or when the `ticker` says |
//!
//! The rows of `benches/peers` that yield and wake pay for this.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use super::ticker;
use crate::rt::park::TurnRequest;

const STRIDE: u32 = 64;
/// Polls are judged this many at a time.
const SAMPLE: u32 = 256;
/// For polls that come closer together than this, the ticker costs less than the clock.
const QUICK_POLL: Duration = Duration::from_micros(2);

#[derive(Clone, Copy, Default, PartialEq)]
enum Mode {
    #[default]
    Relaxed,
    Clocked,
    Ticked,
}

#[derive(Default)]
pub(super) struct Pace {
    pub(super) request: Arc<TurnRequest>,
    mode: Cell<Mode>,
    /// When the sample began, and about how many polls it holds.
    sample: Cell<Option<(Instant, u32)>>,
}

impl Pace {
    #[inline]
    pub(super) fn polls_between_turns(&self) -> u32 {
        match self.mode.get() {
            Mode::Clocked => 1,
            Mode::Relaxed | Mode::Ticked => STRIDE,
        }
    }

    /// Something has begun to wait.
    #[inline]
    pub(super) fn note_waiter(&self) {
        if self.mode.get() == Mode::Relaxed {
            self.request.raise();
        }
    }

    #[inline]
    pub(super) fn begin_turn(&self) {
        if self.request.is_raised() {
            self.request.is_raised.swap(false, Ordering::Acquire);
        }
    }

    #[inline]
    fn awaits_tick(&self) -> bool {
        self.request.awaits_tick.load(Ordering::Relaxed)
    }

    /// Ends a turn after which nothing waits.
    #[inline]
    pub(super) fn relax(&self) {
        if !self.awaits_tick() {
            self.mode.set(Mode::Relaxed);
        }
    }

    /// Ends a turn, taken at `now`, after which something may wait.
    pub(super) fn keep_watch(&self, now: Instant) {
        let (since, polls) = self.sample.get().unwrap_or((now, 0));
        let polls = polls.saturating_add(match self.mode.get() {
            Mode::Ticked => STRIDE,
            Mode::Relaxed | Mode::Clocked => 1,
        });
        self.sample.set(Some((since, polls)));
        if self.awaits_tick() {
            return;
        }
        self.mode.set(Mode::Clocked);
        if polls >= SAMPLE {
            self.sample.set(Some((now, 0)));
            if now - since < QUICK_POLL * polls {
                self.ask_for_tick(now);
            }
        }
    }

    /// Where there can be no ticker, the clock goes on serving.
    fn ask_for_tick(&self, now: Instant) {
        self.request.awaits_tick.store(true, Ordering::Relaxed);
        match ticker::tick_soon(&self.request, now) {
            true => self.mode.set(Mode::Ticked),
            false => self.request.awaits_tick.store(false, Ordering::Relaxed),
        }
    }
}
