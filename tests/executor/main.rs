//! Tasks and the executor.

#[path = "../common/mod.rs"]
mod common;

mod crowds;
mod diagnosis;
mod embedding;
mod endings;
mod foreign_code;
mod join_set;
mod limits;
mod order;
mod shutdown;
mod wakers;

use std::future::poll_fn;
use std::task::{Poll, Waker};

/// A clone of the calling task's waker.
async fn own_waker() -> Waker {
    poll_fn(|cx| Poll::Ready(cx.waker().clone())).await
}

/// Suspends once without arranging to be woken.
async fn until_woken() {
    let mut polled = false;
    poll_fn(|_| {
        if std::mem::replace(&mut polled, true) {
            Poll::Ready(())
        } else {
            Poll::Pending
        }
    })
    .await;
}
