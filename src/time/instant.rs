//! A reading of the thread's clock.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::time::{Duration, Instant as StdInstant};

use crate::rt::driver::clock;

/// A moment by this thread's timers: std's `Instant`, but one that follows a [paused](super::pause) clock.
///
/// The two convert with `into`, and can be compared and subtracted. Every call of this crate that
/// takes an instant takes either.
///
/// ```
/// use twoply::time::{self, Duration, Instant};
///
/// time::pause();
/// let start = Instant::now();
/// twoply::block_on(time::sleep(Duration::from_secs(60)));
/// assert_eq!(start.elapsed(), Duration::from_secs(60));
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Instant(StdInstant);

impl Instant {
    /// What this thread's clock shows.
    #[inline]
    #[must_use]
    pub fn now() -> Self {
        Self(clock::now())
    }

    /// The same reading, as one of this thread's clock.
    #[inline]
    #[must_use]
    pub const fn from_std(instant: StdInstant) -> Self {
        Self(instant)
    }

    /// The same reading, as one of the system's clock. The clocks agree until there is a pause.
    #[inline]
    #[must_use]
    pub const fn into_std(self) -> StdInstant {
        self.0
    }

    /// How far this thread's clock has moved since this instant, or zero if it has yet to come.
    #[inline]
    #[must_use]
    pub fn elapsed(&self) -> Duration {
        Self::now() - *self
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    #[must_use]
    pub fn duration_since(&self, earlier: impl Into<Self>) -> Duration {
        self.saturating_duration_since(earlier)
    }

    /// The time from `earlier` to this instant, or zero if `earlier` is later.
    #[must_use]
    pub fn saturating_duration_since(&self, earlier: impl Into<Self>) -> Duration {
        self.0.saturating_duration_since(earlier.into().0)
    }

    /// The time from `earlier` to this instant, unless `earlier` is later.
    #[must_use]
    pub fn checked_duration_since(&self, earlier: impl Into<Self>) -> Option<Duration> {
        self.0.checked_duration_since(earlier.into().0)
    }

    /// The instant `duration` later, if the system can count that far.
    #[inline]
    #[must_use]
    pub fn checked_add(&self, duration: Duration) -> Option<Self> {
        self.0.checked_add(duration).map(Self)
    }

    /// The instant `duration` earlier, if the system can count that far.
    #[inline]
    #[must_use]
    pub fn checked_sub(&self, duration: Duration) -> Option<Self> {
        self.0.checked_sub(duration).map(Self)
    }
}

impl From<StdInstant> for Instant {
    #[inline]
    fn from(instant: StdInstant) -> Self {
        Self(instant)
    }
}

impl From<Instant> for StdInstant {
    #[inline]
    fn from(instant: Instant) -> Self {
        instant.0
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0 + duration)
    }
}

impl AddAssign<Duration> for Instant {
    fn add_assign(&mut self, duration: Duration) {
        self.0 += duration;
    }
}

impl Sub<Duration> for Instant {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        Self(self.0 - duration)
    }
}

impl SubAssign<Duration> for Instant {
    fn sub_assign(&mut self, duration: Duration) {
        self.0 -= duration;
    }
}

impl Sub for Instant {
    type Output = Duration;

    #[inline]
    fn sub(self, earlier: Self) -> Duration {
        self.0 - earlier.0
    }
}

/// Comparing and subtracting, with one kind of instant on each side.
macro_rules! mixed {
    ($left:ty, $right:ty) => {
        impl PartialEq<$right> for $left {
            fn eq(&self, other: &$right) -> bool {
                *self == Self::from(*other)
            }
        }

        impl PartialOrd<$right> for $left {
            fn partial_cmp(&self, other: &$right) -> Option<Ordering> {
                Some(self.cmp(&Self::from(*other)))
            }
        }

        impl Sub<$right> for $left {
            type Output = Duration;

            fn sub(self, earlier: $right) -> Duration {
                self - Self::from(earlier)
            }
        }
    };
}

mixed!(Instant, StdInstant);
mixed!(StdInstant, Instant);

impl fmt::Debug for Instant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
