//! Waiting for a token to be cancelled.

use std::borrow::Borrow;
use std::task::{Context, Poll};

use super::CancellationToken;
use crate::sync::event::Place;
use crate::sync::macros::fused_signal;

/// The future of [`CancellationToken::cancelled`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited or waited on"]
pub struct WaitForCancellationFuture<'a>(Wait<&'a CancellationToken>);

impl<'a> WaitForCancellationFuture<'a> {
    #[inline]
    pub(super) fn new(token: &'a CancellationToken) -> Self {
        Self(Wait::new(token))
    }
}

/// The future of [`CancellationToken::cancelled_owned`].
#[derive(Debug)]
#[must_use = "futures do nothing unless awaited or waited on"]
pub struct WaitForCancellationFutureOwned(Wait<CancellationToken>);

impl WaitForCancellationFutureOwned {
    #[inline]
    pub(super) fn new(token: CancellationToken) -> Self {
        Self(Wait::new(token))
    }
}

fused_signal!(
    WaitForCancellationFuture<'_>,
    WaitForCancellationFutureOwned
);

#[derive(Debug)]
struct Wait<T: Borrow<CancellationToken>> {
    token: T,
    place: Place,
    terminated: bool,
}

impl<T: Borrow<CancellationToken>> Wait<T> {
    #[inline]
    fn new(token: T) -> Self {
        Self {
            token,
            place: Place::default(),
            terminated: false,
        }
    }

    #[inline]
    fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        let node = &self.token.borrow().0;
        node.on_cancel
            .poll(&mut self.place, cx, || node.is_cancelled())
    }
}

impl<T: Borrow<CancellationToken>> Drop for Wait<T> {
    #[inline]
    fn drop(&mut self) {
        self.token.borrow().0.on_cancel.leave(&mut self.place);
    }
}
