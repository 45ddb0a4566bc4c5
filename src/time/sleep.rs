//! The one timer that the others are made of.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_core::FusedFuture;

use super::Instant;
use crate::rt::context::thread_driver;
use crate::rt::driver::{Timer, clock};
use crate::rt::task::poll_budget;

/// Waits until `duration` has passed since this call.
///
/// Any duration will do. One of 500 years or more, such as [`Duration::MAX`], never ends.
///
/// ```
/// use twoply::Awaitable;
/// use twoply::time::{Duration, Instant, sleep};
///
/// let start = Instant::now();
/// sleep(Duration::from_micros(200)).wait();
/// assert!(start.elapsed() >= Duration::from_micros(200));
/// ```
///
/// # Cancelling
///
/// Dropping the future removes its timer.
#[inline]
pub fn sleep(duration: Duration) -> Sleep {
    sleep_until(super::after(Instant::now(), duration))
}

/// Waits until [`now`](super::now) has reached `deadline`.
///
/// # Cancelling
///
/// Dropping the future removes its timer.
#[inline]
pub fn sleep_until(deadline: impl Into<Instant>) -> Sleep {
    Sleep {
        deadline: deadline.into().into_std(),
        stage: Stage::Unset { has_ended: false },
    }
}

/// The future of [`sleep`] and [`sleep_until`]. It is [`Unpin`], and can be [reset](Self::reset).
///
/// # Panics
///
/// Polling it before its deadline panics if no executor of this crate is running on the thread.
#[must_use = "a sleep does nothing until it is awaited or waited on"]
pub struct Sleep {
    deadline: std::time::Instant,
    stage: Stage,
}

/// With two variants this takes no more room than a `Timer`.
enum Stage {
    Set(Timer),
    Unset { has_ended: bool },
}

impl Sleep {
    /// When the sleep ends.
    #[inline]
    #[must_use]
    pub fn deadline(&self) -> Instant {
        self.deadline.into()
    }

    /// Whether the deadline has come.
    #[must_use]
    pub fn is_elapsed(&self) -> bool {
        self.deadline <= clock::now()
    }

    /// Moves the deadline, even of a sleep that has ended. A task that waits goes on waiting.
    ///
    /// ```
    /// use twoply::time::{self, Duration};
    ///
    /// twoply::block_on(async {
    ///     let mut idle = time::sleep(Duration::MAX);
    ///     idle.reset(time::now() + Duration::from_millis(1));
    ///     (&mut idle).await;
    ///     assert!(idle.is_elapsed());
    /// });
    /// ```
    #[inline]
    pub fn reset(&mut self, deadline: impl Into<Instant>) {
        self.deadline = deadline.into().into_std();
        match &mut self.stage {
            Stage::Set(timer) => timer.reschedule(self.deadline),
            Stage::Unset { has_ended } => *has_ended = false,
        }
    }

    /// Polls without spending any of the task's budget.
    #[inline]
    pub(super) fn poll_deadline(&mut self, context: &Context<'_>) -> Poll<()> {
        // The driver reads the clock before it fires a timer, so there is no need to here.
        if clock::has_shown(self.deadline) {
            self.stage = Stage::Unset { has_ended: false };
            return Poll::Ready(());
        }
        match &self.stage {
            Stage::Set(timer) if timer.driver().is_driven() => {
                timer.renew(self.deadline, context.waker());
            }
            Stage::Set(_) => return self.poll_undriven(),
            Stage::Unset { .. } => {
                let driver = thread_driver();
                if !driver.is_driven() {
                    return self.poll_undriven();
                }
                let timer = Timer::start(driver, self.deadline, context.waker());
                // It holds nothing, and an assignment would make a call to find that out.
                std::mem::forget(std::mem::replace(&mut self.stage, Stage::Set(timer)));
            }
        }
        Poll::Pending
    }

    #[cold]
    fn poll_undriven(&mut self) -> Poll<()> {
        if !self.is_elapsed() {
            thread_driver().assert_driven("timer");
            return Poll::Pending;
        }
        self.stage = Stage::Unset { has_ended: false };
        Poll::Ready(())
    }
}

impl Future for Sleep {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        if self.poll_deadline(context).is_pending() {
            crate::wait_notes::note_sleep(self.deadline);
            return Poll::Pending;
        }
        let poll = poll_budget(context);
        if let Stage::Unset { has_ended } = &mut self.stage {
            *has_ended = poll.is_ready();
        }
        poll
    }
}

/// A sleep is terminated from the poll that ends it until it is [reset](Sleep::reset).
impl FusedFuture for Sleep {
    fn is_terminated(&self) -> bool {
        matches!(self.stage, Stage::Unset { has_ended: true })
    }
}

impl_debug!(Sleep, |this| { deadline: this.deadline });
