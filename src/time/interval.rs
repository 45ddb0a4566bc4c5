//! A timer that repeats.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_core::stream::{FusedStream, Stream};

use super::{Instant, Sleep, after, now, sleep_until};

/// A tick is missed when it is this late, or a whole period late. Less is ordinary jitter.
const TOLERANCE: Duration = Duration::from_millis(5);

/// Ticks at once, and then every `period`. Time spent between ticks does not shift the schedule.
///
/// ```
/// use twoply::time::{Duration, interval};
///
/// twoply::block_on(async {
///     let mut ticks = interval(Duration::from_millis(2));
///     let first = ticks.tick().await;
///     assert_eq!(ticks.tick().await - first, Duration::from_millis(2));
/// });
/// ```
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(now(), period)
}

/// Ticks at `start`, and then every `period`.
///
/// # Panics
///
/// If `period` is zero.
#[track_caller]
pub fn interval_at(start: impl Into<Instant>, period: Duration) -> Interval {
    assert!(
        !period.is_zero(),
        "an interval's period must not be zero; to let other tasks run, use `task::yield_now`"
    );
    Interval {
        next: sleep_until(start),
        period,
        missed_tick_behavior: MissedTickBehavior::default(),
    }
}

/// What an [`Interval`] does after a tick that was taken 5 ms or a whole period late.
///
/// With a period of 10 s, if the tick due at 10 s is taken at 35 s:
///
/// | behaviour | next ticks at |
/// |---|---|
/// | `Burst` | 35, 35, 40, 50 |
/// | `Delay` | 45, 55, 65, 75 |
/// | `Skip` | 40, 50, 60, 70 |
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissedTickBehavior {
    /// Ticks without pause until it has caught up.
    #[default]
    Burst,
    /// Starts the schedule again from the late tick.
    Delay,
    /// Keeps the schedule, and leaves out the ticks that are past.
    Skip,
}

/// The timer of [`interval`] and [`interval_at`]. It is also an endless [`Stream`] of its ticks.
#[derive(Debug)]
#[must_use = "an interval does nothing until its ticks are awaited or waited on"]
pub struct Interval {
    next: Sleep,
    period: Duration,
    missed_tick_behavior: MissedTickBehavior,
}

impl Interval {
    /// Waits for the next tick, and returns the instant for which it was scheduled.
    ///
    /// # Cancelling
    ///
    /// No tick is lost.
    pub async fn tick(&mut self) -> Instant {
        poll_fn(|context| self.poll_tick(context)).await
    }

    /// One poll of [`tick`](Self::tick).
    pub fn poll_tick(&mut self, context: &mut Context<'_>) -> Poll<Instant> {
        ready!(Pin::new(&mut self.next).poll(context));
        let due = self.next.deadline();
        self.next.reset(self.tick_after(due));
        Poll::Ready(due)
    }

    fn tick_after(&self, due: Instant) -> Instant {
        let now = now();
        let lateness = now - due;
        let missed = lateness >= TOLERANCE.min(self.period);
        match self.missed_tick_behavior {
            MissedTickBehavior::Delay if missed => after(now, self.period),
            MissedTickBehavior::Skip if missed => {
                let into_period = lateness.as_nanos() % self.period.as_nanos();
                let into_period = Duration::from_nanos(into_period as u64);
                after(now, self.period - into_period)
            }
            _ => after(due, self.period),
        }
    }

    /// Schedules the next tick one period from now.
    pub fn reset(&mut self) {
        self.reset_after(self.period);
    }

    /// Schedules the next tick for now.
    pub fn reset_immediately(&mut self) {
        self.reset_at(now());
    }

    /// Schedules the next tick `delay` from now.
    pub fn reset_after(&mut self, delay: Duration) {
        self.reset_at(after(now(), delay));
    }

    /// Schedules the next tick for `deadline`.
    pub fn reset_at(&mut self, deadline: impl Into<Instant>) {
        self.next.reset(deadline);
    }

    /// When the next tick is due.
    #[must_use]
    pub fn deadline(&self) -> Instant {
        self.next.deadline()
    }

    /// The time between ticks.
    #[must_use]
    pub fn period(&self) -> Duration {
        self.period
    }

    /// What happens after a late tick.
    #[must_use]
    pub fn missed_tick_behavior(&self) -> MissedTickBehavior {
        self.missed_tick_behavior
    }

    /// Chooses what happens after a late tick.
    pub fn set_missed_tick_behavior(&mut self, behavior: MissedTickBehavior) {
        self.missed_tick_behavior = behavior;
    }
}

impl Stream for Interval {
    type Item = Instant;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Instant>> {
        self.poll_tick(context).map(Some)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (usize::MAX, None)
    }
}

impl FusedStream for Interval {
    fn is_terminated(&self) -> bool {
        false
    }
}
