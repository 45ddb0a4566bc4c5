//! A closure on its way to another thread, and the way back for its result.
//!
//! Both share one allocation. Whoever takes the closure out (to run it, or to cancel it) is the
//! one who gives the result, so every job ends exactly once.

use std::mem;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::sync::{Arc, Weak};
use std::task::{Poll, Waker};

use super::RemoteJoinHandle;
use super::clock::JoinersClock;
use crate::Status;
use crate::rt::driver::Holder;
use crate::rt::task::{Failure, contain, discard_as, wake_and_drop};
use crate::sys::primitives::atomic::{AtomicBool, AtomicU8, Ordering};
use crate::sys::primitives::{Mutex, lock};

/// A job that has not started, with its types erased. Dropping it cancels it.
pub(crate) struct Job(Option<Arc<dyn Queued>>);

impl Job {
    /// Makes a job that `launch` will start on the thread that takes it.
    pub(super) fn new<F, T>(
        body: F,
        site: &'static Location<'static>,
        launch: fn(Arc<JobCell<F, T>>),
    ) -> (Self, RemoteJoinHandle<T>)
    where
        F: Send + 'static,
        T: Send + 'static,
    {
        let cell = JobCell::new(body, site, launch);
        (Self(Some(cell.clone())), RemoteJoinHandle::new(cell))
    }

    /// Makes this thread the job's own.
    pub(crate) fn start(mut self) {
        if let Some(cell) = self.0.take() {
            cell.launch();
        }
    }

    /// Whether its handle has aborted it.
    pub(super) fn has_ended(&self) -> bool {
        self.0.as_ref().is_none_or(|cell| cell.has_ended())
    }

    /// Ends the job with `error` without running it.
    pub(crate) fn refuse(mut self, error: Failure) {
        if let Some(cell) = self.0.take() {
            cell.end_unstarted(error);
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Some(cell) = self.0.take() {
            cell.end_unstarted(Failure::CANCELLED);
        }
    }
}

/// A job as its queue sees it.
pub(super) trait Queued: Holder + Send + Sync {
    fn launch(self: Arc<Self>);

    fn has_ended(&self) -> bool;

    /// Drops the closure and reports `error`, unless the closure has been taken.
    fn end_unstarted(&self, error: Failure);

    /// Drops the result, now or when it comes.
    fn detach(&self);
}

/// A job as its handle sees it.
pub(super) trait Joinable<T>: Queued {
    fn progress(&self) -> &Progress<T>;
}

pub(super) struct JobCell<F, T> {
    body: Mutex<Option<F>>,
    pub(super) progress: Progress<T>,
    pub(super) site: &'static Location<'static>,
    launch: fn(Arc<Self>),
}

impl<F, T> JobCell<F, T> {
    pub(super) fn new(
        body: F,
        site: &'static Location<'static>,
        launch: fn(Arc<Self>),
    ) -> Arc<Self> {
        Arc::new(Self {
            body: Mutex::new(Some(body)),
            progress: Progress::new(),
            site,
            launch,
        })
    }

    /// Takes the closure, and with it the duty to call [`Progress::finish`].
    pub(super) fn claim(&self) -> Option<F> {
        lock(&self.body).take()
    }
}

impl<F: Send, T: Send> Queued for JobCell<F, T> {
    fn launch(self: Arc<Self>) {
        (self.launch)(self);
    }

    fn has_ended(&self) -> bool {
        self.progress.status() == Status::Finished
    }

    fn end_unstarted(&self, error: Failure) {
        if let Some(body) = self.claim() {
            self.progress.finish(catch(|| drop(body)).and(Err(error)));
        }
    }

    fn detach(&self) {
        // The wakers go too, so that a detached job cannot hide a deadlock.
        let leftover = mem::replace(&mut *lock(&self.progress.exchange), Exchange::Closed);
        if let Exchange::Filled(result) = leftover {
            discard_as("job", result);
        }
    }
}

impl<F, T> Holder for JobCell<F, T> {
    fn ask_again(&self) {
        let (joiner, hold) = match &mut *lock(&self.progress.exchange) {
            Exchange::Open { joiner, clock, .. } => (joiner.take(), clock.ask()),
            _ => return,
        };
        contain(|| joiner.into_iter().for_each(wake_and_drop));
        drop(hold);
    }
}

impl<F: Send, T: Send> Joinable<T> for JobCell<F, T> {
    fn progress(&self) -> &Progress<T> {
        &self.progress
    }
}

/// What a job and its handle tell each other. No foreign code runs under the lock.
pub(super) struct Progress<T> {
    status: AtomicU8,
    aborted: AtomicBool,
    exchange: Mutex<Exchange<T>>,
}

enum Exchange<T> {
    Open {
        /// Whoever awaits the handle.
        joiner: Option<Waker>,
        /// The job's task, to be woken by an abort.
        task: Option<Waker>,
        clock: JoinersClock,
    },
    Filled(Result<T, Failure>),
    /// The handle has taken the result, or has been dropped.
    Closed,
}

impl<T> Progress<T> {
    fn new() -> Self {
        Self {
            status: AtomicU8::new(Status::Ready as u8),
            aborted: AtomicBool::new(false),
            exchange: Mutex::new(Exchange::Open {
                joiner: None,
                task: None,
                clock: JoinersClock::default(),
            }),
        }
    }

    pub(super) fn status(&self) -> Status {
        let code = self.status.load(Ordering::Acquire);
        [Status::Ready, Status::Running, Status::Suspended]
            .into_iter()
            .find(|status| *status as u8 == code)
            .unwrap_or(Status::Finished)
    }

    /// Only the holder of the closure may call this.
    pub(super) fn set_status(&self, status: Status) {
        self.status.store(status as u8, Ordering::Release);
    }

    pub(super) fn is_aborted(&self) -> bool {
        self.aborted.load(Ordering::Acquire)
    }

    pub(super) fn abort(&self) {
        self.aborted.store(true, Ordering::Release);
        let task = match &mut *lock(&self.exchange) {
            Exchange::Open { task, .. } => task.take(),
            _ => None,
        };
        if let Some(task) = task {
            task.wake();
        }
    }

    /// Has `waker`, the task's own, woken by an abort, at once if there has been one.
    pub(super) fn note_first_suspension(&self, waker: &Waker) {
        if let Exchange::Open { task, clock, .. } = &mut *lock(&self.exchange) {
            clock.make_home_here();
            *task = Some(waker.clone());
        }
        if self.is_aborted() {
            waker.wake_by_ref();
        }
    }

    /// Hands over the result, or drops it if nobody will ask. Never unwinds.
    pub(super) fn finish(&self, result: Result<T, Failure>) {
        let mut leftover = Exchange::Filled(result);
        {
            let mut exchange = lock(&self.exchange);
            if let Exchange::Open { .. } = *exchange {
                mem::swap(&mut *exchange, &mut leftover);
            }
            self.set_status(Status::Finished);
        }
        match leftover {
            Exchange::Open {
                joiner,
                task,
                clock,
            } => {
                drop(task);
                contain(|| joiner.into_iter().for_each(wake_and_drop));
                // Only now, with the joiner woken, may its clock jump.
                drop(clock);
            }
            Exchange::Filled(result) => discard_as("job", result),
            Exchange::Closed => {}
        }
    }

    /// Gives `Ready(None)` if the result has been taken before. With a `holder`, a paused clock waits.
    pub(super) fn poll_result(
        &self,
        waker: &Waker,
        holder: Option<impl FnOnce() -> Weak<dyn Holder>>,
    ) -> Poll<Option<Result<T, Failure>>> {
        // A finished job never opens again, so it needs no waker.
        let mut waker = (self.status() != Status::Finished).then(|| waker.clone());
        let mut exchange = lock(&self.exchange);
        if let Exchange::Open { joiner, clock, .. } = &mut *exchange {
            if let Some(holder) = holder {
                clock.hold(holder);
            }
            mem::swap(joiner, &mut waker);
            return Poll::Pending;
        }
        match mem::replace(&mut *exchange, Exchange::Closed) {
            Exchange::Filled(result) => Poll::Ready(Some(result)),
            _ => Poll::Ready(None),
        }
    }
}

/// Runs a user's code, turning a panic into the job's error.
pub(super) fn catch<T>(action: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(action)).map_err(Failure::panicked)
}
