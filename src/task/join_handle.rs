//! Handles to a spawned task.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::FusedFuture;

use super::{Id, JoinError, Task};
use crate::Status;
use crate::rt::task::Join;

/// Awaits to a task's output, or to the reason that there is none.
///
/// Dropping the handle detaches the task, which runs on. Awaiting it by `&mut` can be cancelled
/// without losing the output.
pub struct JoinHandle<T>(pub(crate) Join<T>);

impl<T> JoinHandle<T> {
    #[inline]
    pub(super) fn named(self, name: Option<Arc<str>>) -> Self {
        if let Some(name) = name {
            self.0.task().set_name(name);
        }
        self
    }

    /// Cancels the task: at its next turn it is dropped instead of polled.
    ///
    /// A task that has finished, or finishes in the poll that is now running, keeps its output.
    #[inline]
    pub fn abort(&self) {
        self.0.task().abort();
    }

    /// A handle that can abort the task but not await it.
    #[inline]
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(self.task())
    }

    /// Where the task is in its life.
    #[inline]
    pub fn status(&self) -> Status {
        self.0.task().status()
    }

    /// Whether the task has ended, so that awaiting it will not suspend.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.status() == Status::Finished
    }

    /// The task's id.
    #[inline]
    pub fn id(&self) -> Id {
        self.0.task().id()
    }

    /// A reference to the task.
    #[inline]
    pub fn task(&self) -> Task {
        Task(self.0.task().clone())
    }

    /// The result, without waiting: `None` until the task ends, and once it has been taken.
    #[inline]
    pub fn try_join(&mut self) -> Option<Result<T, JoinError>> {
        Some(self.0.take()?.map_err(|failure| failure.of_task(self.id())))
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        ready!(self.0.poll_finished(cx.waker()));
        Poll::Ready(self.try_join().expect(
            "a `JoinHandle` was polled after it gave its result; keep the result, not the handle",
        ))
    }
}

impl<T> FusedFuture for JoinHandle<T> {
    fn is_terminated(&self) -> bool {
        self.0.is_spent()
    }
}

impl<T> From<&JoinHandle<T>> for Task {
    #[inline]
    fn from(handle: &JoinHandle<T>) -> Self {
        handle.task()
    }
}

impl From<&Task> for Task {
    #[inline]
    fn from(task: &Task) -> Self {
        task.clone()
    }
}

impl_debug!(JoinHandle<T>, |this| (this.task()));

/// Aborts a task without owning its output. Dropping it does nothing to the task.
#[derive(Clone, Debug)]
pub struct AbortHandle(Task);

impl AbortHandle {
    /// Cancels the task, as [`JoinHandle::abort`] does.
    #[inline]
    pub fn abort(&self) {
        self.0.0.abort();
    }

    /// Whether the task has ended.
    pub fn is_finished(&self) -> bool {
        self.0.status() == Status::Finished
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        self.0.id()
    }
}
