//! Several executors, one a thread, that share out the jobs which have not started.

mod admission;
mod queue;
mod sleepers;
mod worker;

use std::num::NonZero;
use std::sync::Arc;
use std::{fmt, io};

use crate::remote::{Job, RemoteJoinHandle};
use crate::rt::task::NotAFuture;
use crate::sys::fork::ProcessCell;
use crate::sys::primitives::atomic::{AtomicBool, Ordering, fence};
use crate::sys::primitives::{Mutex, lock, thread};
use queue::Queues;
use sleepers::Sleepers;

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
    /// Outlasts a fork, unlike the workers.
    is_shut_down: std::sync::atomic::AtomicBool,
    workers: ProcessCell<Workers>,
}

struct Workers {
    shared: Arc<Shared>,
    threads: Mutex<Vec<thread::JoinHandle<()>>>,
}

struct Shared {
    queues: Queues,
    sleepers: Sleepers,
    closed: AtomicBool,
}

impl Shared {
    #[inline]
    fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Acquire)
    }
}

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
        if !(1..=1 << 15).contains(&threads) {
            let advice = "ask for at least one thread and at most 32,768; one a core is usual";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, advice));
        }
        Ok(Self(Arc::new(Owner {
            threads,
            is_shut_down: false.into(),
            workers: Workers::start(threads)?.into(),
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

    fn submit<T>(&self, (job, handle): (Job, RemoteJoinHandle<T>)) -> RemoteJoinHandle<T> {
        let shared = self.0.workers().map(|workers| &workers.shared);
        let Some(shared) = shared.filter(|shared| !shared.is_closed()) else {
            // Only this job: the caller may be the destructor of one that is being cancelled.
            drop(job);
            return handle;
        };
        shared.queues.push(job);
        shared.sleepers.call_one();
        // After the fence in that call: either this sees the flag, or the shutdown sees the job.
        if shared.is_closed() {
            shared.queues.cancel_all();
        }
        handle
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
    fn workers(&self) -> Option<&Workers> {
        self.workers.get().or_else(|| self.restart())
    }

    /// Gives a forked child workers of its own, unless the pool has been shut down.
    #[cold]
    fn restart(&self) -> Option<&Workers> {
        if self.is_shut_down.load(Ordering::SeqCst) {
            return None;
        }
        let workers = self.workers.get_or_init(|| {
            Workers::start(self.threads)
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

impl Workers {
    fn start(threads: usize) -> io::Result<Self> {
        let (queues, batches) = Queues::new(threads);
        let workers = Self {
            shared: Arc::new(Shared {
                queues,
                sleepers: Sleepers::new(),
                closed: AtomicBool::new(false),
            }),
            threads: Mutex::new(Vec::new()),
        };
        for (index, batch) in batches.into_iter().enumerate() {
            let shared = workers.shared.clone();
            let thread = thread::Builder::new()
                .name(format!("twoply-pool-{index}"))
                .spawn(move || worker::run(&shared, index, batch))?;
            lock(&workers.threads).push(thread);
        }
        Ok(workers)
    }

    fn shut_down(&self) {
        self.shared.closed.store(true, Ordering::Release);
        fence(Ordering::SeqCst);
        self.shared.sleepers.wake_all();
        self.shared.queues.cancel_all();
        // A worker cannot wait for itself, and the others may be waiting for its jobs.
        if !worker::is_worker_of(&self.shared) {
            // The lock makes a second caller wait too.
            for thread in lock(&self.threads).drain(..) {
                // A job's panic never ends a worker, and the hook has reported any other.
                drop(thread.join());
            }
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.shut_down();
    }
}

impl Default for Pool {
    /// Starts a worker for each core that the process may use.
    fn default() -> Self {
        Self::new(std::thread::available_parallelism().map_or(1, NonZero::get))
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Pool")
            .field("threads", &self.threads())
            .field("shut_down", &self.0.is_shut_down.load(Ordering::Relaxed))
            .finish()
    }
}
