//! Streams whose body may fail.

use core::pin::Pin;
use core::task::{Context, Poll};

use futures_core::stream::FusedStream;
use pin_project_lite::pin_project;

use super::Yielder;
use super::machine::{Machine, Outcome, without_input};
use crate::Status;
use crate::words::by_words;

/// As [`stream`](super::stream()), for a body that uses `?`.
///
/// Each item that the body emits comes as `Ok`. If the body fails, its error is the last item.
///
/// # Examples
///
/// ```
/// use futures::{TryStreamExt, executor};
/// use std::num::ParseIntError;
/// use twoply::stackless::{self, Yielder};
///
/// let numbers = stackless::try_stream(async |mut y: Yielder<u8>| {
///     for word in async { ["1", "2"] }.await {
///         y.emit(word.parse()?).await;
///     }
///     Ok::<_, ParseIntError>(())
/// });
/// assert_eq!(executor::block_on(numbers.try_collect()), Ok(vec![1, 2]));
/// ```
#[inline]
pub fn try_stream<Y, E, F, Fut>(body: F) -> TryStream<Y, E, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    TryStream {
        machine: Machine::Ready { body },
    }
}

pin_project! {
    /// A stackless stream of `Result<Y, E>`, made by [`try_stream`]. Pin it to call `next`.
    #[must_use = "streams do nothing unless polled"]
    pub struct TryStream<Y, E, F, Fut> {
        #[pin]
        machine: Machine<Y, (), Result<(), E>, F, Fut>,
    }
}

impl<Y, E, F, Fut> TryStream<Y, E, F, Fut> {
    inspectors!(self.machine => status);
}

impl<Y, E, F, Fut> futures_core::Stream for TryStream<Y, E, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    type Item = Result<Y, E>;

    #[inline(always)]
    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Y, E>>> {
        let mut item = None;
        let machine = self.project().machine;
        match machine.poll(
            without_input,
            &mut Some(()),
            &mut item,
            Some(context.waker()),
        ) {
            Outcome::Pending => Poll::Pending,
            Outcome::Complete(Err(error)) => Poll::Ready(Some(Err(error))),
            _ => Poll::Ready(by_words(item).map(Ok)),
        }
    }
}

impl<Y, E, F, Fut> FusedStream for TryStream<Y, E, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    #[inline]
    fn is_terminated(&self) -> bool {
        self.status() == Status::Finished
    }
}

impl_debug!(TryStream<Y, E, F, Fut>, |this| (this.status()));
