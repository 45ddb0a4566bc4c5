//! The single-thread executor.

use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::pin::pin;
use std::rc::Rc;

use crate::rt::context::{Context, FinishOnDrop};
use crate::rt::executor::Run;
use crate::rt::task::{FiberBody, Scheduler, boxing_if_large, with_entered};
use crate::sys::exiting::is_inside_exit;
use crate::task::{Dump, JoinHandle, Monitor, NotAFuture, Stats};
use crate::time::Instant;

/// Runs `future` to its end on this thread, together with the tasks that it spawns.
///
/// Tasks that are left when it ends are cancelled, oldest first. To keep them, use an [`Executor`].
/// Changes to files that this thread has started are finished before it returns.
///
/// # Panics
///
/// - If `future` panics.
/// - Inside a task or another `block_on`.
/// - With a dump of the tasks, if nothing is runnable and no timer, I/O or waker could change that.
///
/// # Example
///
/// ```
/// assert_eq!(twoply::block_on(async { 6 * 7 }), 42);
/// ```
#[track_caller]
pub fn block_on<F: Future>(future: F) -> F::Output {
    let (future, site) = (pin!(Some(future)), Location::caller());
    refuse_nesting("block_on");
    let (context, _finish) = (Context::current(), FinishOnDrop);
    let outcome = context.with_spare(|scheduler| {
        // Caught so that the tasks left over are cancelled on a thread that is not unwinding.
        catch_unwind(AssertUnwindSafe(|| {
            context.enter(scheduler, |run| run.until_ready(future, site))
        }))
    });
    outcome.unwrap_or_else(|payload| resume_unwind(payload))
}

#[inline]
#[track_caller]
pub(crate) fn refuse_nesting(caller: &str) {
    // The destructors that an exit runs stall nothing: the executor under them never goes on.
    assert!(
        with_entered(|scheduler| scheduler.is_none()) || is_inside_exit(),
        "`{caller}` was called while an executor is running on this thread, which would stall its \
         other tasks; `.await` the future, or `.wait()` for it in a task made by `spawn_fiber`"
    );
}

/// An executor that you own: its tasks last from call to call, and another loop can drive it.
///
/// Dropping it cancels the tasks that are left. A thread may have several, but runs one at a time:
/// the methods that run tasks panic inside a task.
///
/// ```
/// use twoply::{Executor, task::yield_now};
///
/// let executor = Executor::new();
/// let mut script = executor.spawn(async {
///     yield_now().await;
///     "done"
/// });
/// executor.tick();
/// assert!(!script.is_finished());
/// executor.tick();
/// assert_eq!(script.try_join().unwrap().unwrap(), "done");
/// ```
pub struct Executor {
    scheduler: Rc<Scheduler>,
    context: Rc<Context>,
    /// Comes after the scheduler, whose tasks may start changes to files as they are dropped.
    _finish: FinishOnDrop,
}

impl Executor {
    /// An executor with no tasks.
    pub fn new() -> Self {
        let context = Context::current();
        Self {
            scheduler: Rc::new(context.new_scheduler()),
            context,
            _finish: FinishOnDrop,
        }
    }

    /// Queues a task, as [`spawn`](crate::spawn) does.
    #[inline]
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let (scheduler, site) = (self.scheduler.get(), Location::caller());
        JoinHandle(boxing_if_large!(future: F => scheduler.spawn(future, (), site)))
    }

    /// Queues a fiber task, as [`spawn_fiber`](crate::spawn_fiber) does.
    #[inline]
    #[track_caller]
    pub fn spawn_fiber<T: NotAFuture<ForAsyncUseSpawn> + 'static, ForAsyncUseSpawn>(
        &self,
        body: impl FnOnce() -> T + 'static,
    ) -> JoinHandle<T> {
        let (scheduler, site) = (self.scheduler.get(), Location::caller());
        JoinHandle(scheduler.spawn(FiberBody::new(body), (), site))
    }

    /// Like [`block_on`], but tasks that are left stay for the next call.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        refuse_nesting("block_on");
        let (future, site, _finish) = (pin!(Some(future)), Location::caller(), FinishOnDrop);
        self.enter(|run| run.until_ready(future, site))
    }

    /// Makes one pass without blocking, and says whether tasks are still runnable.
    ///
    /// It looks at timers, I/O and wakes from other threads, then polls each runnable task once.
    /// Tasks that this wakes or spawns run in the next pass.
    #[track_caller]
    pub fn tick(&self) -> bool {
        refuse_nesting("tick");
        self.enter(|run| {
            run.poll_events();
            run.round();
            run.has_runnable()
        })
    }

    /// Runs tasks until none is runnable, without blocking.
    #[track_caller]
    pub fn run_until_stalled(&self) {
        refuse_nesting("run_until_stalled");
        self.enter(|run| {
            run.poll_events();
            while run.has_runnable() {
                run.until_empty();
                run.poll_events();
            }
        });
    }

    /// When the next timer of this thread is due, and so the latest time to [`tick`](Self::tick).
    pub fn next_deadline(&self) -> Option<Instant> {
        self.context.driver.next_deadline().map(Instant::from_std)
    }

    /// A descriptor that is readable when [`tick`](Self::tick) has work, other than timers.
    ///
    /// Watch it from another event loop, with [`next_deadline`](Self::next_deadline) as the timeout;
    /// do not read it. It belongs to the thread, so tick each of the thread's executors when it is
    /// readable. It serves a level-triggered loop and an edge-triggered one alike. A forked child
    /// must ask for its own.
    #[cfg(unix)]
    pub fn watch_fd(&self) -> std::io::Result<std::os::fd::BorrowedFd<'_>> {
        let descriptor = self.context.driver.watch_fd()?;
        self.context.watch(&self.scheduler);
        Ok(descriptor)
    }

    /// Lets other threads ask for [`dump`](Self::dump) and [`stats`](Self::stats).
    pub fn monitor(&self) -> Monitor {
        Monitor::on(self.scheduler.get())
    }

    /// The tasks that have not finished.
    pub fn dump(&self) -> Dump {
        Dump::of(self.scheduler.get())
    }

    /// The executor's counters.
    pub fn stats(&self) -> Stats {
        Stats::of(self.scheduler.get())
    }

    /// A handle with which other threads can spawn onto this executor.
    pub fn handle(&self) -> crate::Handle {
        crate::Handle::on(self.scheduler.get())
    }

    /// Runs `action` with this as the thread's executor. The thread must not have one already.
    #[inline]
    pub(crate) fn enter<R>(&self, action: impl FnOnce(&mut Run<'_, '_>) -> R) -> R {
        self.context.enter(&self.scheduler, action)
    }
}

impl Default for Executor {
    fn default() -> Self {
        Self::new()
    }
}

impl_debug!(Executor, |this| (this.stats()));
