//! Awaitables and streams: the fibers that `wait` stops at.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::future::FusedFuture;
use futures_core::stream::FusedStream;

use super::builder::{Builder, or_panic};
use super::generator::Yielder;
use super::raw::Raw;
use super::resume::{POLL, POLL_NEXT, Reply};
use super::shortcut::Shortcut;
use crate::Status;

/// Makes a future of synchronous code, which may [`wait`](crate::Awaitable::wait) at any depth.
///
/// It runs on any executor that takes futures that are not `Send`.
///
/// ```
/// use twoply::{Awaitable, stackful};
///
/// let sum = stackful::awaitable(|| (1..=3).map(|n| async move { n * n }.wait()).sum::<u32>());
/// assert_eq!(futures::executor::block_on(sum), 14);
/// ```
///
/// # Panics
///
/// If no stack can be had. [`Builder::awaitable`] returns an error instead.
#[inline]
#[track_caller]
pub fn awaitable<T, F>(body: F) -> FiberFuture<T>
where
    T: 'static,
    F: FnOnce() -> T + 'static,
{
    or_panic(Builder::new().awaitable(body))
}

/// Makes a stream of the items that `body` emits. The body may also
/// [`wait`](crate::Awaitable::wait).
///
/// ```
/// use futures::StreamExt;
/// use twoply::{Awaitable, stackful};
///
/// let squares = stackful::stream(|mut y| {
///     for n in 1..=3 {
///         y.emit(async { n * n }.wait());
///     }
/// });
/// assert_eq!(futures::executor::block_on(squares.collect::<Vec<_>>()), [1, 4, 9]);
/// ```
///
/// # Panics
///
/// If no stack can be had. [`Builder::stream`] returns an error instead.
#[inline]
#[track_caller]
pub fn stream<Y, F>(body: F) -> Stream<Y>
where
    Y: 'static,
    F: FnOnce(Yielder<Y>) + 'static,
{
    or_panic(Builder::new().stream(body))
}

/// The future that [`awaitable`] makes.
///
/// Dropping it before its end [cancels](super#cancellation) it. Polling it afterwards panics.
#[must_use = "futures do nothing unless polled"]
pub struct FiberFuture<T>(pub(super) Raw<(), (), T>);

impl<T> FiberFuture<T> {
    #[inline(always)]
    pub(crate) fn shortcut(&mut self) -> Shortcut<'_> {
        Shortcut(&mut self.0.0)
    }

    inspectors!(self.0 => status, waiting_at, high_water_mark);
}

impl<T> Future for FiberFuture<T> {
    type Output = T;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let raw = &mut self.get_mut().0;
        raw.step::<POLL, _>((), Some(context), |reply| match reply {
            Reply::Result(output) => Poll::Ready(output),
            // The body has no yielder, so it can only have waited.
            Reply::Waiting | Reply::Item(()) => Poll::Pending,
            Reply::Nothing => panic!("a `stackful::awaitable` was polled after it finished"),
        })
    }
}

impl<T> FusedFuture for FiberFuture<T> {
    fn is_terminated(&self) -> bool {
        self.status() == Status::Finished
    }
}

impl_format!(Debug for FiberFuture<T>, |this, formatter| this.0.describe("FiberFuture", formatter));

/// The stream that [`stream`] makes. It is fused.
///
/// Dropping it before its end [cancels](super#cancellation) it. Dropping the future of one `next`
/// loses no item.
#[must_use = "streams do nothing unless polled"]
pub struct Stream<Y>(pub(super) Raw<Y, (), ()>);

impl<Y> Stream<Y> {
    inspectors!(self.0 => status, waiting_at, high_water_mark);
}

impl<Y> futures_core::Stream for Stream<Y> {
    type Item = Y;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Y>> {
        let raw = &mut self.get_mut().0;
        raw.step::<POLL_NEXT, _>((), Some(context), |reply| match reply {
            Reply::Item(item) => Poll::Ready(Some(item)),
            Reply::Waiting => Poll::Pending,
            Reply::Result(()) | Reply::Nothing => Poll::Ready(None),
        })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, self.is_terminated().then_some(0))
    }
}

impl<Y> FusedStream for Stream<Y> {
    fn is_terminated(&self) -> bool {
        self.status() == Status::Finished
    }
}

impl_format!(Debug for Stream<Y>, |this, formatter| this.0.describe("Stream", formatter));
