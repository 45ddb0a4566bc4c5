//! What the tests of scopes share.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

/// Adds one to a count that it borrows, when dropped.
pub struct Tally<'a>(pub &'a Cell<usize>);

impl Drop for Tally<'_> {
    fn drop(&mut self) {
        self.0.update(|count| count + 1);
    }
}

/// Runs a closure that may borrow, when dropped.
pub struct Finally<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for Finally<F> {
    fn drop(&mut self) {
        self.0();
    }
}

pub fn poll_once<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

pub async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

pub async fn never() {
    std::future::pending().await
}
