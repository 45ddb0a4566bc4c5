//! Giving other tasks a turn.

use std::pin::Pin;
use std::task::{Context, Poll};

use futures_core::FusedFuture;

use super::Task;
use crate::rt::task::wake_by_ref;

/// Lets every task that is runnable now run once before this one goes on.
///
/// It works on any executor. Cancelling it has no effect.
#[inline]
pub fn yield_now() -> YieldNow {
    YieldNow { polls: 0 }
}

/// The future of [`yield_now`].
#[derive(Debug)]
#[must_use = "it does nothing until `.await` or `.wait()`"]
pub struct YieldNow {
    /// How often it has been polled, up to twice.
    polls: u8,
}

impl Future for YieldNow {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.polls != 0 {
            self.polls = 2;
            return Poll::Ready(());
        }
        self.polls = 1;
        wake_by_ref(cx.waker());
        Poll::Pending
    }
}

impl FusedFuture for YieldNow {
    fn is_terminated(&self) -> bool {
        self.polls == 2
    }
}

/// Yields, and has `task` run next: a symmetric transfer. Takes a `&JoinHandle` or a [`Task`].
///
/// The caller goes to the back of the queue. If `task` has finished, this is [`yield_now`]. So that
/// tasks which hand off to each other for ever starve nobody, at most 64 transfers in a row go ahead
/// of a waiting task; the next takes its turn in the queue. Cancelling it after its first poll does
/// not take the transfer back.
///
/// ```
/// use twoply::{Status, spawn, task::yield_to};
///
/// twoply::block_on(async {
///     let first = spawn(async {});
///     let second = spawn(async move { first.status() });
///     yield_to(&second).await;
///     assert_eq!(second.await.unwrap(), Status::Ready);
/// });
/// ```
#[inline]
pub fn yield_to(task: impl Into<Task>) -> YieldTo {
    YieldTo {
        target: Some(task.into()),
        rest: yield_now(),
    }
}

/// The future of [`yield_to`].
#[derive(Debug)]
#[must_use = "it does nothing until `.await` or `.wait()`"]
pub struct YieldTo {
    target: Option<Task>,
    rest: YieldNow,
}

impl Future for YieldTo {
    type Output = ();

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if let Some(target) = self.target.take() {
            target.0.promote();
        }
        Pin::new(&mut self.rest).poll(cx)
    }
}

impl FusedFuture for YieldTo {
    fn is_terminated(&self) -> bool {
        self.rest.is_terminated()
    }
}
