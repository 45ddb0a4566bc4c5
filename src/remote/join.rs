//! The handle to work that runs on another thread.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::FusedFuture;

use super::job::{Joinable, Queued};
use crate::Status;
use crate::rt::task::{Failure, JoinError, Nesting, poll_budget};
use crate::sys::fork::Process;
use crate::sys::primitives::per_thread;

/// The result of a job given to [`spawn_blocking`](crate::spawn_blocking), a
/// [`Pool`](crate::Pool) or a [`Handle`](crate::Handle).
///
/// It is `Send`, and needs no executor of ours: await it on any runtime, or call
/// [`wait`](crate::Awaitable::wait) on any thread or fiber. It gives the job's value, or a
/// [`JoinError`] if the job panicked or was cancelled.
///
/// # Cancelling
///
/// Dropping the handle detaches the job, which runs on. Awaiting `&mut handle` and giving up loses
/// nothing: the result stays until it is asked for again.
pub struct RemoteJoinHandle<T> {
    job: Arc<dyn Joinable<T>>,
    joined: bool,
    process: Process,
    /// A task may need the very thread that waits for it, which a blocking closure does not.
    pub(super) is_task: bool,
    /// Whether a paused clock waits while this is awaited. A blocking job has a hold of its own.
    pub(crate) holds_clock: bool,
}

impl<T> RemoteJoinHandle<T> {
    pub(super) fn new(job: Arc<dyn Joinable<T>>) -> Self {
        Self {
            job,
            joined: false,
            is_task: false,
            holds_clock: false,
            process: Process::current(),
        }
    }

    /// Whether the job was unfinished at a fork, and so stayed with the parent, perhaps locked.
    fn is_left_to_parent(&self) -> bool {
        !self.process.is_current() && self.job.progress().status() != Status::Finished
    }

    /// Runs a blocking job on this thread, unless another has begun it.
    pub(crate) fn run_here(&self) {
        Arc::clone(&self.job).launch();
    }

    /// Cancels the job, unless it finishes first.
    ///
    /// A job that has not started never will: its closure is dropped by this call. A started task
    /// or fiber is dropped on its own thread when it next suspends, and the handle completes once
    /// its destructors have run. A started blocking closure cannot be stopped, and gives its value.
    pub fn abort(&self) {
        if self.joined || self.is_left_to_parent() {
            return;
        }
        self.job.end_unstarted(Failure::CANCELLED);
        self.job.progress().abort();
    }

    /// What the job was doing a moment ago: [`Ready`](Status::Ready) until it starts.
    pub fn status(&self) -> Status {
        match self.is_left_to_parent() {
            true => Status::Finished,
            false => self.job.progress().status(),
        }
    }

    /// Whether the job has returned, panicked or been cancelled.
    pub fn is_finished(&self) -> bool {
        self.status() == Status::Finished
    }
}

impl<T> Future for RemoteJoinHandle<T> {
    type Output = Result<T, JoinError>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.is_left_to_parent() {
            self.joined = true;
            return Poll::Ready(Err(Failure::CANCELLED.into()));
        }
        if self.is_finished() {
            ready!(poll_budget(cx));
        }
        let holder = self
            .holds_clock
            .then_some(|| Arc::downgrade(&self.job) as _);
        let Poll::Ready(result) = self.job.progress().poll_result(cx.waker(), holder) else {
            if !self.is_task {
                crate::wait_notes::note_job();
            }
            return Poll::Pending;
        };
        self.joined = true;
        let result = result.expect("a RemoteJoinHandle was polled after it gave its result");
        Poll::Ready(result.map_err(JoinError::from))
    }
}

impl<T> Drop for RemoteJoinHandle<T> {
    fn drop(&mut self) {
        if !self.joined && !self.is_left_to_parent() {
            per_thread!(
                static DETACHES: Nesting = Nesting::new();
            );
            let job: Arc<dyn Queued> = self.job.clone();
            DETACHES.with(|detaches| detaches.run(move || job.detach()));
        }
    }
}

impl<T> FusedFuture for RemoteJoinHandle<T> {
    fn is_terminated(&self) -> bool {
        self.joined
    }
}

impl_debug!(RemoteJoinHandle<T>, |this| { status: this.status() });
