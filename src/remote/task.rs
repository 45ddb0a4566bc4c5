//! A job as a task: it reports to a handle on another thread, and obeys that handle's abort.

use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use pin_project_lite::pin_project;

use super::job::JobCell;
use super::{Job, RemoteJoinHandle};
use crate::Status;
use crate::rt::task::{Body, Failure, FiberBody, Observer, with_executor};

impl Job {
    /// A job that runs the future which `make_future` returns.
    #[track_caller]
    pub(crate) fn task<F, Fut>(make_future: F) -> (Self, RemoteJoinHandle<Fut::Output>)
    where
        F: FnOnce() -> Fut + Send + 'static,
        Fut: IntoFuture<Output: Send> + 'static,
    {
        Self::of_body(|| Deferred {
            make: Some(|| make_future().into_future()),
            future: None,
        })
    }

    /// A job that runs `body` on a fiber.
    #[track_caller]
    pub(crate) fn fiber<F, T>(body: F) -> (Self, RemoteJoinHandle<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Self::of_body(|| FiberBody::new(body))
    }

    /// A job that runs the body which `make_body` returns.
    #[track_caller]
    pub(crate) fn of_body<B: Body<Output: Send>>(
        make_body: impl FnOnce() -> B + Send + 'static,
    ) -> (Self, RemoteJoinHandle<B::Output>) {
        Self::of_task::<true, B>(make_body)
    }

    /// Queues a task on this thread's executor, with a handle that may leave the thread.
    #[cfg(feature = "tokio")]
    #[track_caller]
    pub(crate) fn queue_here<B: Body<Output: Send>>(
        make_body: impl FnOnce() -> B + Send + 'static,
    ) -> RemoteJoinHandle<B::Output> {
        let (job, handle) = Self::of_task::<false, B>(make_body);
        job.start();
        handle
    }

    #[track_caller]
    fn of_task<const IS_EAGER: bool, B: Body<Output: Send>>(
        make_body: impl FnOnce() -> B + Send + 'static,
    ) -> (Self, RemoteJoinHandle<B::Output>) {
        let (job, mut handle) = Self::new(make_body, Location::caller(), |cell| {
            let Some(make_body) = cell.claim() else {
                return;
            };
            let (site, hears_aborts) = (cell.site, false);
            let reporter = Reporter { cell, hears_aborts };
            if IS_EAGER {
                let join = with_executor("spawn", |on| on.create(make_body(), reporter, site));
                join.task().start_eagerly();
            } else {
                with_executor("spawn", |on| on.spawn(make_body(), reporter, site));
            }
        });
        (handle.is_task, handle.holds_clock) = (true, true);
        (job, handle)
    }
}

pin_project! {
    /// Makes its future at the first poll, so that the user's closure runs inside the task.
    struct Deferred<F, Fut> {
        make: Option<F>,
        #[pin]
        future: Option<Fut>,
    }
}

impl<F: FnOnce() -> Fut, Fut: Future> Future for Deferred<F, Fut> {
    type Output = Fut::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Fut::Output> {
        let mut this = self.project();
        if let Some(make) = this.make.take() {
            this.future.set(Some(make()));
        }
        Future::poll(this.future.as_pin_mut().expect("it has been made"), cx)
    }
}

struct Reporter<F, T> {
    cell: Arc<JobCell<F, T>>,
    hears_aborts: bool,
}

impl<F: 'static, T: 'static> Observer<T> for Reporter<F, T> {
    const SEES_POLLS: bool = true;

    fn resuming(&mut self) -> bool {
        let progress = &self.cell.progress;
        let goes_on = !progress.is_aborted() || progress.status() == Status::Running;
        if goes_on {
            progress.set_status(Status::Running);
        }
        goes_on
    }

    fn suspended(&mut self, task: &Waker) {
        // This is left until now, so that a job which never suspends does not pay for it.
        if !std::mem::replace(&mut self.hears_aborts, true) {
            self.cell.progress.note_first_suspension(task);
        }
        self.cell.progress.set_status(Status::Suspended);
    }

    fn finished(self, result: &mut Option<Result<T, Failure>>) {
        self.cell
            .progress
            .finish(result.take().expect("a task ends with a result"));
    }
}
