//! The two kinds of child, each as a future that may fail.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::waker;
use crate::rt::task::{Failure, FiberBody};
use crate::stackful::{Builder, FiberFuture};

pin_project! {
    pub(super) struct AsyncWork<F> {
        #[pin]
        pub(super) future: F,
    }
}

impl<F: Future> Future for AsyncWork<F> {
    type Output = Result<F::Output, Failure>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        self.project().future.poll(cx).map(Ok)
    }
}

pub(super) struct FiberWork<F, T> {
    pub(super) body: FiberBody<F, T>,
    pub(super) make: fn(Builder, F) -> io::Result<FiberFuture<T>>,
}

impl<F, T> Future for FiberWork<F, T> {
    type Output = Result<T, Failure>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.get_mut();
        let poll = this.body.poll_with(this.make, cx);
        // A dump reads this copy, as it may not look at the future (invariant 1, owned use).
        if let Some(child) = waker::current() {
            child.waiting_at.set(this.body.place_of_wait());
        }
        poll
    }
}

impl<F, T> Drop for FiberWork<F, T> {
    fn drop(&mut self) {
        self.body.prepare_to_cancel_with(self.make);
    }
}
