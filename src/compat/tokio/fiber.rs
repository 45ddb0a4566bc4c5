//! A fiber that a task of any tokio runtime can hold.

use std::cell::Cell;
use std::io;
use std::panic::Location;
use std::pin::Pin;
use std::sync::{Mutex, OnceLock};
use std::task::{Context, Poll};

use super::caller::Caller;
use super::paused::PausedClock;
use super::shutdown::Listing;
use crate::pool::Pool;
use crate::remote::{Job, RemoteJoinHandle};
use crate::rt::task::{Body, Failure, FiberBody, NotAFuture, Role, with_entered};
use crate::stackful::Shortcut;
use crate::sys::fork::PerProcess;
use crate::task::AbortOnDrop;

thread_local!(static IS_IN_SHARED_POOL: Cell<bool> = const { Cell::new(false) });

/// Runs `body` on a fiber, in place of `tokio::task::spawn_blocking`.
///
/// Where `body` [waits](crate::Awaitable::wait), or uses a [`SyncIo`](crate::io::SyncIo), it holds a
/// stack and no thread. Any other way of blocking stalls the fibers that share its thread.
///
/// The fiber is queued by this call: on this thread if a twoply executor runs here, and otherwise
/// on a [`Pool`] with a worker for each core, which the process shares and starts at first use. It
/// sees the caller's tokio runtime and `tracing` span.
///
/// The handle is a `Send` future of `Result<T, JoinError>`. The error tells of a panic, or that no
/// stack or thread could be had.
///
/// # Cancelling
///
/// Dropping the handle [cancels](crate::stackful#cancellation) the fiber, so the work for a request
/// ends with that request. [`detach`](AbortOnDrop::detach) lets it run on.
///
/// A runtime that shuts down cancels its fibers on the shared pool, detached or not. Their destructors
/// get five seconds: before a multi-thread runtime's drop returns, or else before the thread ends.
///
/// # Examples
///
/// ```
/// use tokio::io::AsyncWriteExt;
/// use tokio_util::compat::TokioAsyncReadCompatExt;
/// use twoply::{compat::tokio::fiber, io::SyncIo};
///
/// let runtime = tokio::runtime::Runtime::new().unwrap();
/// let (mut client, body) = tokio::io::duplex(64);
/// runtime.spawn(async move { client.write_all(b"[1, 2, 3]").await });
///
/// let handler = runtime.spawn(async {
///     fiber(|| serde_json::from_reader::<_, Vec<u32>>(SyncIo::new(body.compat()))).await
/// });
/// assert_eq!(runtime.block_on(handler).unwrap().unwrap().unwrap(), [1, 2, 3]);
/// ```
#[track_caller]
pub fn fiber<F, T, ForAsyncUseSpawn>(body: F) -> AbortOnDrop<RemoteJoinHandle<T>>
where
    F: FnOnce() -> T + Send + 'static,
    T: NotAFuture<ForAsyncUseSpawn> + Send + 'static,
{
    start(|| (body, None::<fn(&Context<'_>)>))
}

/// Starts a fiber. On its thread, `make` gives its body, and what to do whenever that suspends.
#[track_caller]
pub(super) fn start<F, T, S>(
    make: impl FnOnce() -> (F, Option<S>) + Send + 'static,
) -> AbortOnDrop<RemoteJoinHandle<T>>
where
    F: FnOnce() -> T + 'static,
    T: Send + 'static,
    S: FnMut(&Context<'_>) + 'static,
{
    let runs_here = with_entered(|executor| executor.is_some());
    let pool = (!runs_here || IS_IN_SHARED_POOL.get()).then(shared_pool);
    let caller = Caller::current(pool.as_ref().and_then(|pool| pool.as_ref().ok().copied()));
    let clock = (caller.watched.as_ref()).and_then(|it| PausedClock::hold(&it.handle));
    let make_body = move || {
        let (body, on_suspend) = make();
        CallersFiber {
            fiber: Some(FiberBody::new(body)),
            on_suspend,
            listing: None,
            clock,
            caller,
        }
    };
    let Some(pool) = pool.filter(|_| !runs_here) else {
        // It is not run yet, as the caller may hold a lock that it needs.
        return Job::queue_here(make_body).abort_on_drop();
    };
    let (job, handle) = Job::of_body(make_body);
    match pool {
        Ok(pool) => pool.push(job),
        Err(error) => job.refuse(Failure::could_not_start(error)),
    }
    handle.abort_on_drop()
}

fn shared_pool() -> io::Result<&'static Pool> {
    static SHARED: PerProcess<(OnceLock<Pool>, Mutex<()>)> = PerProcess::new();
    let (pool, starting) = SHARED.get();
    if let Some(pool) = pool.get() {
        return Ok(pool);
    }
    // Callers that race wait for one pool. A failure leaves the next of them to try again.
    let _starting = starting.lock();
    if let Some(pool) = pool.get() {
        return Ok(pool);
    }
    let builder = Pool::builder().thread_name_fn(|index| format!("twoply-fiber-{index}"));
    let builder = builder.on_thread_start(|_| IS_IN_SHARED_POOL.set(true));
    builder.build().map(|started| pool.get_or_init(|| started))
}

/// A fiber that runs, and is cancelled, in its caller's context.
struct CallersFiber<F, T: 'static, S> {
    /// Empty once it has ended.
    fiber: Option<FiberBody<F, T>>,
    on_suspend: Option<S>,
    listing: Option<Listing>,
    clock: Option<Box<PausedClock>>,
    caller: Caller,
}

impl<F, T, S> Unpin for CallersFiber<F, T, S> {}

impl<F, T, S> Body for CallersFiber<F, T, S>
where
    F: FnOnce() -> T + 'static,
    S: FnMut(&Context<'_>) + 'static,
{
    type Output = T;
    const ROLE: Role = Role::Fiber;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<T, Failure>> {
        let this = self.get_mut();
        let fiber = this.fiber.as_mut().expect("an ended task is not polled");
        let runtime = this.caller.watched.as_deref();
        if runtime.is_some_and(|it| it.is_ending()) {
            Pin::new(this).prepare_to_cancel();
            return Poll::Ready(Err(Failure::CANCELLED));
        }
        let mut resume = |cx: &mut Context<'_>| {
            let poll = this.caller.enter(|| Pin::new(&mut *fiber).poll(cx));
            if let (Poll::Pending, Some(on_suspend)) = (&poll, &mut this.on_suspend) {
                on_suspend(cx);
            }
            poll
        };
        let poll = match &mut this.clock {
            Some(clock) => clock.poll(cx, resume),
            None => resume(cx),
        };
        if let (Poll::Pending, Some(runtime)) = (&poll, runtime) {
            (this.listing).get_or_insert_with(|| Listing::new(runtime, cx.waker()));
        }
        if poll.is_ready() {
            this.fiber = None;
        }
        poll
    }

    #[inline]
    fn shortcut(self: Pin<&mut Self>) -> Option<Shortcut<'_>> {
        let this = self.get_mut();
        let is_bare = this.caller.is_empty() && this.on_suspend.is_none();
        Pin::new(this.fiber.as_mut().filter(|_| is_bare)?).shortcut()
    }

    fn prepare_to_cancel(self: Pin<&mut Self>) {
        let this = self.get_mut();
        if let Some(fiber) = &mut this.fiber {
            this.caller.enter(|| Pin::new(fiber).prepare_to_cancel());
        }
    }

    fn waiting_at(&self) -> Option<&'static Location<'static>> {
        self.fiber.as_ref()?.waiting_at()
    }
}

impl<F, T, S> Drop for CallersFiber<F, T, S> {
    fn drop(&mut self) {
        if let Some(fiber) = self.fiber.take() {
            self.caller.enter(|| drop(fiber));
        }
    }
}
