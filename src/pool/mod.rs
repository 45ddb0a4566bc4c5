//! Several executors, one a thread, that share out the jobs which have not started.

mod admission;
mod builder;
pub(crate) mod membership;
mod queue;
mod shares;
mod sleepers;
mod worker;
mod workers;

use std::io;
use std::iter::repeat_n;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::remote::{Job, RemoteJoinHandle};
use crate::rt::task::NotAFuture;
use crate::sys::fork::ProcessCell;
pub use builder::Builder;
use workers::Workers;

/// Runs tasks and fibers on several threads, each with an executor of its own.
///
/// A job is a `Send` closure. Until it starts, any worker may take it, and it holds no stack. Once
/// started it stays on its thread, so it may hold an `Rc`, use thread-locals and
/// [`spawn`](crate::spawn) tasks beside itself.
///
/// A worker starts a job when none of its tasks can run. So jobs that wait all run at once, while
/// jobs that compute are not all half-done in memory. Tasks that never stop running delay the queue
/// but cannot starve it.
///
/// Clones share the workers. Dropping the last clone [shuts the pool down](Self::shutdown).
/// In a forked child, the first job starts new workers; the parent's jobs stay with the parent.
///
/// # Examples
///
/// ```
/// use twoply::{Awaitable, Pool};
///
/// let pool = Pool::new(2);
/// let task = pool.spawn(|| async { 40 });
/// let fiber = pool.spawn_fiber(|| task.wait().unwrap() + 2);
/// assert_eq!(fiber.wait().unwrap(), 42);
/// ```
#[derive(Clone)]
pub struct Pool(Arc<Owner>);

/// What the clones of a pool share, and the workers do not.
struct Owner {
    threads: usize,
    settings: Builder,
    /// Outlasts a fork, unlike the workers.
    is_shut_down: std::sync::atomic::AtomicBool,
    workers: ProcessCell<Workers>,
}

// The hooks are only ever called on new threads, so no panic of a caller's can leave one half done.
impl UnwindSafe for Owner {}
impl RefUnwindSafe for Owner {}

impl Pool {
    /// Starts `threads` workers.
    ///
    /// # Panics
    ///
    /// Where [`try_new`](Self::try_new) would fail.
    #[track_caller]
    pub fn new(threads: usize) -> Self {
        match Self::try_new(threads) {
            Ok(pool) => pool,
            Err(error) => panic!("cannot start a Pool of {threads} threads: {error}"),
        }
    }

    /// Starts `threads` workers. Fails if that is zero or over 32,768, or if the system refuses a
    /// thread.
    pub fn try_new(threads: usize) -> io::Result<Self> {
        Self::builder().worker_threads(threads).build()
    }

    /// The way to name a pool's threads, give them hooks, or have them run tokio too.
    pub fn builder() -> Builder {
        Builder::new()
    }

    fn start(threads: usize, settings: Builder) -> io::Result<Self> {
        Ok(Self(Arc::new(Owner {
            threads,
            is_shut_down: false.into(),
            workers: Workers::start(threads, &settings)?.into(),
            settings,
        })))
    }

    /// How many workers the pool was made with.
    pub fn threads(&self) -> usize {
        self.0.threads
    }

    /// Queues a job. The worker that takes it calls `make_future` and runs the result as a task.
    ///
    /// A panic, in either step, fails this job alone and reaches its handle.
    #[track_caller]
    pub fn spawn<F, Fut>(&self, make_future: F) -> RemoteJoinHandle<Fut::Output>
    where
        F: FnOnce() -> Fut + Send + 'static,
        Fut: IntoFuture<Output: Send> + 'static,
    {
        self.submit(Job::task(make_future))
    }

    /// Queues a job. The worker that takes it runs `body` as a fiber task.
    ///
    /// A panic, or the lack of a stack, fails this job alone and reaches its handle.
    #[track_caller]
    pub fn spawn_fiber<F, T, ForAsyncUseSpawn>(&self, body: F) -> RemoteJoinHandle<T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: NotAFuture<ForAsyncUseSpawn> + Send + 'static,
    {
        self.submit(Job::fiber(body))
    }

    /// Runs a task on every worker, such as a server with a listener of its own. Each calls
    /// `make_future` with its number, and the handles are in that order.
    ///
    /// These jobs do not queue behind others, and start whether or not their worker has room.
    #[track_caller]
    pub fn spawn_on_each<F, Fut>(&self, make_future: F) -> Vec<RemoteJoinHandle<Fut::Output>>
    where
        F: FnOnce(usize) -> Fut + Clone + Send + 'static,
        Fut: IntoFuture<Output: Send> + 'static,
    {
        let mut handles = Vec::new();
        for (worker, make_future) in repeat_n(make_future, self.threads()).enumerate() {
            handles.push(self.submit_to(worker, Job::task(move || make_future(worker))));
        }
        handles
    }

    /// As [`spawn_on_each`](Self::spawn_on_each), with `body` as a fiber task.
    #[track_caller]
    pub fn spawn_fiber_on_each<F, T, ForAsyncUseSpawn>(&self, body: F) -> Vec<RemoteJoinHandle<T>>
    where
        F: FnOnce(usize) -> T + Clone + Send + 'static,
        T: NotAFuture<ForAsyncUseSpawn> + Send + 'static,
    {
        let mut handles = Vec::new();
        for (worker, body) in repeat_n(body, self.threads()).enumerate() {
            handles.push(self.submit_to(worker, Job::fiber(move || body(worker))));
        }
        handles
    }

    fn submit_to<T>(
        &self,
        worker: usize,
        (job, handle): (Job, RemoteJoinHandle<T>),
    ) -> RemoteJoinHandle<T> {
        if let Some(workers) = self.0.open_workers() {
            workers.executors[worker].push(job);
        }
        handle
    }

    fn submit<T>(&self, (job, handle): (Job, RemoteJoinHandle<T>)) -> RemoteJoinHandle<T> {
        self.push(job);
        handle
    }

    #[inline]
    pub(crate) fn push(&self, job: Job) {
        let Some(Workers { shared, .. }) = self.0.open_workers() else {
            // Only this job: the caller may be the destructor of one that is being cancelled.
            return drop(job);
        };
        shared.queues.push(job);
        shared.sleepers.call_one();
        // After the fence in that call: either this sees the flag, or the shutdown sees the job.
        if shared.is_closed() {
            shared.queues.cancel_all();
        }
    }

    /// Cancels every job, queued or started, and waits until the workers have ended.
    ///
    /// Started jobs are dropped on their own threads, each at its next suspension. The handles of
    /// these jobs, and of any spawned later through a clone, report cancellation. To let jobs
    /// finish, await their handles first.
    ///
    /// Called on one of the pool's own workers, it does not wait.
    pub fn shutdown(&self) {
        self.0.is_shut_down.store(true, Ordering::SeqCst);
        std::sync::atomic::fence(Ordering::SeqCst);
        if let Some(workers) = self.0.workers.get() {
            workers.shut_down();
        }
    }
}

impl Owner {
    #[inline]
    fn open_workers(&self) -> Option<&Workers> {
        let workers = self.workers.get().or_else(|| self.restart());
        workers.filter(|workers| !workers.shared.is_closed())
    }

    /// Gives a forked child workers of its own, unless the pool has been shut down.
    #[cold]
    fn restart(&self) -> Option<&Workers> {
        if self.is_shut_down.load(Ordering::SeqCst) {
            return None;
        }
        let workers = self.workers.get_or_init(|| {
            Workers::start(self.threads, &self.settings)
                .unwrap_or_else(|error| panic!("cannot restart a Pool after a fork: {error}"))
        });
        // Either this sees the flag, or the shutdown sees the workers.
        std::sync::atomic::fence(Ordering::SeqCst);
        if self.is_shut_down.load(Ordering::SeqCst) {
            workers.shut_down();
        }
        Some(workers)
    }
}

impl Default for Pool {
    /// Starts a worker for each core that the process may use.
    fn default() -> Self {
        let pool = Self::builder().build();
        pool.unwrap_or_else(|error| panic!("cannot start a Pool: {error}"))
    }
}

impl_debug!(Pool, |this| {
    threads: this.threads(),
    shut_down: this.0.is_shut_down.load(Ordering::Relaxed)
});
