//! A job as a task: it reports to a handle on another thread, and obeys that handle's abort.

use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::job::{JobCell, Queued, catch};
use super::{Job, RemoteJoinHandle, Start};
use crate::Status;
use crate::rt::task::{
    Body, Failure, FiberBody, Role, after_destructor_panicked, catch_and_clear, with_executor,
};

impl Job {
    /// A job that runs the future which `make_future` returns.
    #[track_caller]
    pub(crate) fn task<F, Fut>(make_future: F) -> (Self, RemoteJoinHandle<Fut::Output>)
    where
        F: FnOnce() -> Fut + Send + 'static,
        Fut: IntoFuture<Output: Send> + 'static,
    {
        Self::supervised(|| make_future().into_future())
    }

    /// A job that runs `body` on a fiber.
    #[track_caller]
    pub(crate) fn fiber<F, T>(body: F) -> (Self, RemoteJoinHandle<T>)
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        Self::supervised(|| FiberBody::new(body))
    }

    #[track_caller]
    fn supervised<F, B>(make_body: F) -> (Self, RemoteJoinHandle<B::Output>)
    where
        F: FnOnce() -> B + Send + 'static,
        B: Body<Output: Send>,
    {
        let (job, mut handle) = Self::new(make_body, Location::caller(), spawn);
        handle.is_task = true;
        (job, handle)
    }
}

fn spawn<F, B>(cell: Arc<JobCell<F, B::Output>>, start: Start)
where
    F: FnOnce() -> B + Send + 'static,
    B: Body<Output: Send>,
{
    let site = cell.site;
    let task = Supervised {
        cell,
        body: None::<B>,
        hears_aborts: false,
    };
    with_executor("spawn", |scheduler| match start {
        Start::AtOnce => scheduler.create(task, site).task().start_eagerly(),
        Start::InTurn => drop(scheduler.spawn(task, site)),
    });
}

pin_project! {
    struct Supervised<F, B>
    where
        F: Send,
        B: Body,
        B::Output: Send,
    {
        cell: Arc<JobCell<F, B::Output>>,
        // There from the first poll until the job ends.
        #[pin]
        body: Option<B>,
        hears_aborts: bool,
    }

    impl<F, B> PinnedDrop for Supervised<F, B>
    where
        F: Send,
        B: Body,
        B::Output: Send,
    {
        fn drop(this: Pin<&mut Self>) {
            if this.body.is_some() {
                this.end(Err(Failure::CANCELLED));
            } else if this.cell.slot.status() == Status::Ready {
                this.cell.end_unstarted(Failure::CANCELLED);
            }
        }
    }
}

impl<F: Send, B: Body<Output: Send>> Supervised<F, B> {
    /// Drops the body, and only then tells the handle.
    fn end(self: Pin<&mut Self>, mut result: Result<B::Output, Failure>) {
        let mut this = self.project();
        if let Err(panic) = catch(|| this.body.set(None)) {
            result = after_destructor_panicked(result, panic);
        }
        this.cell.slot.finish(result);
    }

    /// Polls the body, making it first from `make_body` if that is given. This may panic.
    fn advance(
        self: Pin<&mut Self>,
        make_body: Option<F>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<B::Output, Failure>>
    where
        F: FnOnce() -> B,
    {
        let mut this = self.project();
        let slot = &this.cell.slot;
        if slot.is_aborted() {
            return Poll::Ready(Err(Failure::CANCELLED));
        }
        slot.set_status(Status::Running);
        if let Some(make_body) = make_body {
            this.body.set(Some(make_body()));
        }
        let body = this.body.as_pin_mut().expect("made above or earlier");
        let poll = body.poll(cx);
        if poll.is_pending() {
            // Left until now, so that a job which never suspends does not pay for it.
            if !std::mem::replace(this.hears_aborts, true) {
                slot.wake_on_abort(cx.waker());
                if slot.is_aborted() {
                    return Poll::Ready(Err(Failure::CANCELLED));
                }
            }
            slot.set_status(Status::Suspended);
        }
        poll
    }
}

impl<F, B> Body for Supervised<F, B>
where
    F: FnOnce() -> B + Send + 'static,
    B: Body<Output: Send>,
{
    type Output = ();
    const ROLE: Role = B::ROLE;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        let mut make_body = None;
        if self.body.is_none() {
            make_body = self.cell.claim();
            if make_body.is_none() {
                // An abort came first, and has told the handle.
                return Poll::Ready(Ok(()));
            }
        }
        let advance = |this: &mut Pin<&mut Self>| this.as_mut().advance(make_body, cx);
        let clear = |this: &mut Pin<&mut Self>| this.as_mut().project().body.set(None);
        let result = match catch_and_clear(&mut self, advance, clear) {
            Ok(Poll::Pending) => return Poll::Pending,
            Ok(Poll::Ready(result)) => result,
            Err(panic) => Err(panic),
        };
        self.end(result);
        Poll::Ready(Ok(()))
    }

    fn waiting_at(&self) -> Option<&'static Location<'static>> {
        self.body.as_ref()?.waiting_at()
    }
}
