//! Waiting for a token to be cancelled.

use std::borrow::Borrow;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::CancellationToken;
use crate::sync::event::{Event, Place};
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

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        if !std::mem::replace(this.started, true) && this.wait.parts().0.is_cancelled() {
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
        this.wait.leave();
        this.future.set(None);
        Poll::Ready(output)
    }
}

pub(super) struct Wait<T: Borrow<CancellationToken>> {
    token: T,
    own_event: Option<Rc<Event>>,
    place: Place,
    terminated: bool,
}

impl<T: Borrow<CancellationToken>> Wait<T> {
    #[inline(always)]
    pub(super) fn new(token: T) -> Self {
        let CancellationToken { tree, index } = token.borrow();
        Self {
            own_event: tree.own_event(*index),
            token,
            place: Place::default(),
            terminated: false,
        }
    }

    #[inline]
    fn parts(&mut self) -> (&CancellationToken, &Event, &mut Place) {
        let token = Borrow::borrow(&self.token);
        let event = self.own_event.as_deref().unwrap_or(token.tree.root_event());
        (token, event, &mut self.place)
    }

    #[inline]
    fn poll(&mut self, cx: &Context<'_>) -> Poll<()> {
        let (token, event, place) = self.parts();
        event.poll(place, cx, || token.is_cancelled())
    }

    #[inline]
    fn leave(&mut self) {
        let (_, event, place) = self.parts();
        event.leave(place);
    }
}

impl<T: Borrow<CancellationToken>> Drop for Wait<T> {
    #[inline]
    fn drop(&mut self) {
        self.leave();
    }
}

impl<T: Borrow<CancellationToken>> std::fmt::Debug for Wait<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.token.borrow().fmt(formatter)
    }
}
