//! Spawning onto one executor from any thread.

use super::{Job, Mailbox, Purpose, RemoteJoinHandle};
use crate::rt::task::{NotAFuture, SchedulerRef, with_entered};

/// Spawns tasks and fibers onto one executor, from any thread.
///
/// Jobs start in order, the next time the executor runs. If it is dropped first, or its
/// [`block_on`](crate::block_on) has returned, they are cancelled. While a handle is alive work
/// could still arrive, so `block_on` reports no deadlock.
///
/// # Examples
///
/// ```
/// use twoply::Executor;
///
/// let executor = Executor::new();
/// let handle = executor.handle();
/// let job = std::thread::spawn(move || handle.spawn(|| async { 42 })).join().unwrap();
/// assert_eq!(executor.block_on(job).unwrap(), 42);
/// ```
#[derive(Clone)]
pub struct Handle(Mailbox);

impl Handle {
    pub(crate) fn on(scheduler: SchedulerRef<'_>) -> Self {
        Self(Mailbox::of(scheduler, Purpose::Work))
    }

    /// A handle to the executor that this thread is running.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn current() -> Self {
        Self::try_current().expect(
            "`Handle::current` was called where no twoply executor is running; call it inside \
             `twoply::block_on`, or use `Executor::handle`",
        )
    }

    /// A handle to the executor that this thread is running, if there is one.
    pub fn try_current() -> Option<Self> {
        with_entered(|scheduler| scheduler.map(Self::on))
    }

    /// Has the executor call `make_future` and run the result as a task, which need not be `Send`.
    #[track_caller]
    pub fn spawn<F, Fut>(&self, make_future: F) -> RemoteJoinHandle<Fut::Output>
    where
        F: FnOnce() -> Fut + Send + 'static,
        Fut: IntoFuture<Output: Send> + 'static,
    {
        self.submit(Job::task(make_future))
    }

    /// Has the executor run `body` as a fiber task.
    #[track_caller]
    pub fn spawn_fiber<F, T, ForAsyncUseSpawn>(&self, body: F) -> RemoteJoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: NotAFuture<ForAsyncUseSpawn> + Send + 'static,
    {
        self.submit(Job::fiber(body))
    }

    fn submit<T>(&self, (job, handle): (Job, RemoteJoinHandle<T>)) -> RemoteJoinHandle<T> {
        self.push(job);
        handle
    }

    pub(crate) fn push(&self, job: Job) {
        self.0.post(job);
    }
}

impl_debug!(Handle);
