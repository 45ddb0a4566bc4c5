//! The settings of a pool's workers.

use std::io;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::Pool;
use crate::rt::task::{Failure, JoinError};
use crate::sys::primitives::thread;

type ForWorker<T> = Arc<dyn Fn(usize) -> T + Send + Sync>;

/// Runs a future on an executor that shares its thread with another scheduler, and keeps a flag
/// true while that thread sleeps. If it wakes to find the flag false, it polls the future first.
pub(crate) type Host = fn(Arc<AtomicBool>, Pin<&mut dyn Future<Output = ()>>) -> io::Result<()>;

/// Makes a [`Pool`]. Its closures are given the worker's number, which counts from zero.
///
/// ```
/// use twoply::{Awaitable, Pool};
///
/// let pool = Pool::builder()
///     .worker_threads(2)
///     .thread_name_fn(|worker| format!("parser-{worker}"))
///     .on_thread_start(|worker| println!("worker {worker} is starting"))
///     .build()?;
///
/// let mut names = pool.spawn_fiber_on_each(|_| std::thread::current().name().map(str::to_owned));
/// assert_eq!(names.remove(1).wait()?.unwrap(), "parser-1");
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Default)]
#[must_use = "no thread starts until `build` is called"]
pub struct Builder {
    threads: Option<usize>,
    name: Option<ForWorker<String>>,
    stack_size: Option<usize>,
    on_start: Option<ForWorker<()>>,
    on_stop: Option<ForWorker<()>>,
    pub(super) host: Option<Host>,
}

impl Builder {
    /// The default settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many workers to start. The default is one for each core that the process may use.
    pub fn worker_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Gives every worker's thread this name.
    pub fn thread_name(self, name: impl Into<String>) -> Self {
        let name = name.into();
        self.thread_name_fn(move |_| name.clone())
    }

    /// Names each worker's thread. The default is `twoply-pool-0` and so on.
    pub fn thread_name_fn(
        mut self,
        name: impl Fn(usize) -> String + Send + Sync + 'static,
    ) -> Self {
        self.name = Some(Arc::new(name));
        self
    }

    /// The size in bytes of each thread's own stack, on which async jobs run. The default is std's.
    pub fn thread_stack_size(mut self, bytes: usize) -> Self {
        self.stack_size = Some(bytes);
        self
    }

    /// Runs `hook` on each worker's thread before its executor starts: to pin it to a core, say, or
    /// to fill a thread-local. To start tasks there, use [`Pool::spawn_on_each`].
    pub fn on_thread_start(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.on_start = Some(Arc::new(hook));
        self
    }

    /// Runs `hook` on each worker's thread after its last task has been dropped, unless the hook
    /// at its start panicked.
    pub fn on_thread_stop(mut self, hook: impl Fn(usize) + Send + Sync + 'static) -> Self {
        self.on_stop = Some(Arc::new(hook));
        self
    }

    #[cfg(feature = "tokio")]
    pub(crate) fn host(mut self, host: Host) -> Self {
        self.host = Some(host);
        self
    }

    /// Starts the workers, and returns once each is ready for jobs.
    ///
    /// # Errors
    ///
    /// If the number of workers is zero or over 32,768, if a name holds a NUL, if the system refuses
    /// a thread, or if the hook at a worker's start panics. No worker is left running then.
    pub fn build(self) -> io::Result<Pool> {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let threads = self.threads.unwrap_or_else(cores);
        if !(1..=1 << 15).contains(&threads) {
            let advice = "ask for at least one thread and at most 32,768; one a core is usual";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, advice));
        }
        Pool::start(threads, self)
    }

    pub(super) fn thread(&self, worker: usize) -> io::Result<thread::Builder> {
        let name = match &self.name {
            Some(name) => name(worker),
            None => format!("twoply-pool-{worker}"),
        };
        if name.contains('\0') {
            let cause = format!("the thread name {name:?} holds a NUL; leave that out");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let thread = thread::Builder::new().name(name);
        Ok(self
            .stack_size
            .into_iter()
            .fold(thread, thread::Builder::stack_size))
    }

    /// Runs `work` between the two hooks.
    pub(super) fn between_hooks(
        &self,
        worker: usize,
        work: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let call = |hook: &Option<ForWorker<()>>| hook.iter().for_each(|hook| hook(worker));
        catch_unwind(AssertUnwindSafe(|| call(&self.on_start))).map_err(|payload| {
            let panic = JoinError::from(Failure::panicked(payload));
            io::Error::other(format!("in `on_thread_start` of worker {worker}, {panic}"))
        })?;
        let outcome = work();
        call(&self.on_stop);
        outcome
    }
}

impl_debug!(Builder, |this| { worker_threads: this.threads, thread_stack_size: this.stack_size, .. });
