//! A file operation on the blocking threads.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use crate::RemoteJoinHandle;
use crate::remote::{Job as Work, is_blocked_with_no_thread_free};
use crate::rt::context::FinishOnDrop;

/// Runs whether it is polled or not, and as a rule whether it is dropped or not.
pub(crate) struct Job<T> {
    handle: RemoteJoinHandle<io::Result<T>>,
    is_skipped_if_dropped: bool,
    /// It is in the threads' queue itself, and waits for nothing else.
    is_unordered: bool,
}

impl<T: Send + 'static> Job<T> {
    /// A job, and the work that somebody must start for it to end.
    pub(super) fn prepare(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> (Self, Work) {
        let (work, handle) = Work::blocking(work);
        (Self::awaiting(handle), work)
    }

    pub(super) fn awaiting(handle: RemoteJoinHandle<io::Result<T>>) -> Self {
        Self {
            handle,
            is_skipped_if_dropped: false,
            is_unordered: false,
        }
    }

    /// `group` stands for the file, all of whose jobs take only a share of the threads.
    pub(super) fn start(group: u64, work: impl FnOnce() -> io::Result<T> + Send + 'static) -> Self {
        let (mut job, work) = Self::prepare(work);
        work.queue_for_thread(Some(group));
        job.is_unordered = true;
        job
    }

    /// Lets a drop withdraw the work, unless it has begun.
    pub(super) fn skip_if_dropped(mut self) -> Self {
        self.is_skipped_if_dropped = true;
        self
    }
}

impl<T> Future for Job<T> {
    type Output = io::Result<T>;

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<T>> {
        // The threads may all be waiting for this one, which has nothing better to do anyway.
        if !self.handle.is_finished() && is_blocked_with_no_thread_free() {
            match self.is_unordered {
                true => self.handle.run_here(),
                false => drop(FinishOnDrop),
            }
        }
        let joined = ready!(Pin::new(&mut self.handle).poll(context));
        Poll::Ready(joined.unwrap_or_else(|error| Err(io::Error::other(error))))
    }
}

impl<T> Drop for Job<T> {
    fn drop(&mut self) {
        if self.is_skipped_if_dropped && !self.handle.is_finished() {
            self.handle.abort();
        }
    }
}

/// The same error, for one more of the callers whom it concerns.
pub(super) fn copy_of(error: &io::Error) -> io::Error {
    let described = || io::Error::new(error.kind(), error.to_string());
    (error.raw_os_error()).map_or_else(described, io::Error::from_raw_os_error)
}

/// Polls the future in `slot`, if there is one, and empties the slot once it is ready.
pub(super) fn poll_slot<F: Future + Unpin>(
    slot: &mut Option<F>,
    context: &mut Context<'_>,
) -> Poll<Option<F::Output>> {
    let Some(future) = slot else {
        return Poll::Ready(None);
    };
    let output = ready!(Pin::new(future).poll(context));
    *slot = None;
    Poll::Ready(Some(output))
}
