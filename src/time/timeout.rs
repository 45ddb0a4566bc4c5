//! A limit on how long a future may take.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_core::FusedFuture;
use pin_project_lite::pin_project;

use super::{Instant, Sleep, sleep, sleep_until};
use crate::rt::task::poll_budget;

/// Gives `future` until `duration` after this call to finish.
///
/// The future is polled before the deadline is looked at, so a result that is there is never
/// thrown away. Nothing can interrupt a future that does not suspend.
///
/// ```
/// use std::future::pending;
/// use twoply::time::{Duration, timeout};
///
/// twoply::block_on(async {
///     assert_eq!(timeout(Duration::ZERO, async { 7 }).await, Ok(7));
///     assert!(timeout(Duration::from_millis(1), pending::<()>()).await.is_err());
/// });
/// ```
///
/// # Cancelling
///
/// Dropping the timeout drops `future`, which is as safe as cancelling `future` itself.
#[inline]
pub fn timeout<F: IntoFuture>(duration: Duration, future: F) -> Timeout<F::IntoFuture> {
    Timeout::new(sleep(duration), future.into_future())
}

/// Gives `future` until `deadline` to finish. Otherwise the same as [`timeout`].
#[inline]
pub fn timeout_at<F: IntoFuture>(
    deadline: impl Into<Instant>,
    future: F,
) -> Timeout<F::IntoFuture> {
    Timeout::new(sleep_until(deadline), future.into_future())
}

pin_project! {
    /// The future of [`timeout`] and [`timeout_at`].
    #[derive(Debug)]
    #[must_use = "a timeout does nothing until it is awaited or waited on"]
    pub struct Timeout<F> {
        #[pin]
        future: F,
        limit: Sleep,
        has_yielded: bool,
        has_ended: bool,
    }
}

impl<F> Timeout<F> {
    #[inline]
    fn new(limit: Sleep, future: F) -> Self {
        Self {
            future,
            limit,
            has_yielded: false,
            has_ended: false,
        }
    }

    /// The future under the limit.
    pub fn get_ref(&self) -> &F {
        &self.future
    }

    /// The future under the limit.
    pub fn get_mut(&mut self) -> &mut F {
        &mut self.future
    }

    /// Removes the limit.
    pub fn into_inner(self) -> F {
        self.future
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Result<F::Output, Elapsed>;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        if let Poll::Ready(output) = this.future.poll(context) {
            *this.has_ended = true;
            return Poll::Ready(Ok(output));
        }
        ready!(this.limit.poll_deadline(context));
        // A loop of expired timeouts must yield like any other hog, but only once for each:
        // the future may use up the budget on every poll.
        if !std::mem::replace(this.has_yielded, true) {
            ready!(poll_budget(context));
        }
        *this.has_ended = true;
        Poll::Ready(Err(Elapsed(())))
    }
}

impl<F: Future> FusedFuture for Timeout<F> {
    fn is_terminated(&self) -> bool {
        self.has_ended
    }
}

/// The error of a [`timeout`] that ran out. Converts to an [`io::Error`] of kind `TimedOut`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elapsed(());

impl_error!(Elapsed, "timed out");

impl From<Elapsed> for io::Error {
    fn from(elapsed: Elapsed) -> Self {
        Self::new(io::ErrorKind::TimedOut, elapsed)
    }
}
