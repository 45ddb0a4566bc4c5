//! The view that produces values and awaits futures.

use core::pin::Pin;
use core::task::{Context, Poll};

use futures_core::stream::FusedStream;
use pin_project_lite::pin_project;

use super::Yielder;
use super::machine::{Machine, Outcome, without_input};
use crate::Status;
use crate::words::by_words;

/// Makes a stream whose items are those that `body` emits. The body may await any future.
///
/// It runs on any executor, and starts at the first poll.
///
/// # Cancelling
///
/// Dropping a `next()` future loses no item. Dropping the stream drops the body's variables where
/// it is suspended.
///
/// # Examples
///
/// ```
/// use futures::channel::mpsc;
/// use futures::{StreamExt, executor};
/// use twoply::stackless;
///
/// let (sender, mut lines) = mpsc::unbounded::<&str>();
/// let words = stackless::stream(async |mut y| {
///     while let Some(line) = lines.next().await {
///         for word in line.split(' ') {
///             y.emit(word).await;
///         }
///     }
/// });
///
/// sender.unbounded_send("two ply").unwrap();
/// drop(sender);
/// assert_eq!(executor::block_on(words.collect::<Vec<_>>()), ["two", "ply"]);
/// ```
#[inline]
pub fn stream<Y, F, Fut>(body: F) -> Stream<Y, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = ()>,
{
    Stream {
        machine: Machine::Ready { body },
    }
}

pin_project! {
    /// A stackless stream of `Y`, made by [`stream`]. Pin it to call `next`.
    #[must_use = "streams do nothing unless polled"]
    pub struct Stream<Y, F, Fut> {
        #[pin]
        machine: Machine<Y, (), (), F, Fut>,
    }
}

impl<Y, F, Fut> Stream<Y, F, Fut> {
    inspectors!(self.machine => status);
}

impl<Y, F, Fut> futures_core::Stream for Stream<Y, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = ()>,
{
    type Item = Y;

    #[inline(always)]
    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Y>> {
        let mut item = None;
        let machine = self.project().machine;
        match machine.poll(
            without_input,
            &mut Some(()),
            &mut item,
            Some(context.waker()),
        ) {
            Outcome::Pending => Poll::Pending,
            _ => Poll::Ready(by_words(item)),
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (0, self.is_terminated().then_some(0))
    }
}

impl<Y, F, Fut> FusedStream for Stream<Y, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = ()>,
{
    #[inline]
    fn is_terminated(&self) -> bool {
        self.status() == Status::Finished
    }
}

impl_debug!(Stream<Y, F, Fut>, |this| (this.status()));
