//! Waiting for a token to be cancelled.

use std::borrow::Borrow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::CancellationToken;
use crate::rt::waiting::event::Place;
use crate::sync::macros::fused_signal;

/// The future of [`CancellationToken::cancelled`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited or waited on"]
pub struct WaitForCancellationFuture<'a>(pub(super) Wait<&'a CancellationToken>);

/// The future of [`CancellationToken::cancelled_owned`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited or waited on"]
pub struct WaitForCancellationFutureOwned(pub(super) Wait<CancellationToken>);

fused_signal!(
    WaitForCancellationFuture<'_>,
    WaitForCancellationFutureOwned
);

pin_project! {
    /// The future of [`CancellationToken::run_until_cancelled`].
    pub(super) struct UntilCancelled<T: Borrow<CancellationToken>, F> {
        // Dropped as soon as there is an outcome, or if the first poll finds the token cancelled.
        #[pin]
        future: Option<F>,
        wait: Wait<T>,
        started: bool,
    }
}

impl<T: Borrow<CancellationToken>, F> UntilCancelled<T, F> {
    #[inline]
    pub(super) fn new(token: T, future: F) -> Self {
        Self {
            future: Some(future),
            wait: Wait::new(token),
            started: false,
        }
    }
}

impl<T: Borrow<CancellationToken>, F: Future> Future for UntilCancelled<T, F> {
    type Output = Option<F::Output>;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if !std::mem::replace(this.started, true) && this.wait.token.borrow().is_cancelled() {
            this.future.set(None);
        }
        let output = match this
            .future
            .as_mut()
            .as_pin_mut()
            .map(|future| future.poll(cx))
        {
            Some(Poll::Ready(output)) => Some(output),
            _ => {
                ready!(this.wait.poll(cx));
                None
            }
        };
        this.wait.place.leave();
        this.future.set(None);
        Poll::Ready(output)
    }
}

pub(super) struct Wait<T> {
    place: Place,
    token: T,
    terminated: bool,
}

impl<T: Borrow<CancellationToken>> Wait<T> {
    #[inline(always)]
    pub(super) fn new(token: T) -> Self {
        Self {
            place: Place::default(),
            token,
            terminated: false,
        }
    }

    #[inline(always)]
    fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        let CancellationToken(node) = self.token.borrow();
        node.event()
            .poll(&mut self.place, cx, move || node.is_cancelled())
    }
}

impl<T: Borrow<CancellationToken>> std::fmt::Debug for Wait<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.token.borrow().fmt(formatter)
    }
}
