//! The single-thread executor.

pub(crate) mod inspect;
mod mailbox;
mod run;

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::{AssertUnwindSafe, Location, catch_unwind, resume_unwind};
use std::pin::{Pin, pin};
use std::rc::{Rc, Weak};
use std::time::Instant;

use crate::driver::Driver;
use crate::fork::Process;
use crate::fs::finish_changes;
use crate::primitives::per_thread;
use crate::task::raw::{Scheduler, with_entered};
use crate::task::{Dump, FiberBody, JoinHandle, Monitor, Stats, boxing_if_large};
pub(crate) use mailbox::Mailbox;
pub(crate) use run::Run;

per_thread! {
    /// Kept between calls of `block_on`, so that a call allocates nothing.
    static SPARE: Cell<Option<(Process, Executor)>> = Cell::new(None);
    /// The executors that another event loop watches.
    static WATCHED: RefCell<Vec<Weak<Scheduler>>> = RefCell::new(Vec::new());
}

/// Runs `future` to its end on this thread, together with the tasks that it spawns.
///
/// Tasks that are left when it ends are cancelled, oldest first. To keep them, use an [`Executor`].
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
    let (process, mut executor) = take_spare();
    // Caught so that the tasks left over are cancelled on a thread that is not unwinding.
    let outcome = catch_unwind(AssertUnwindSafe(|| executor.run_to_end(future, site)));
    let scheduler = Rc::get_mut(&mut executor.scheduler).expect("nobody can watch this executor");
    scheduler.cancel_all();
    finish_changes();
    // During thread teardown there is nowhere to keep it.
    let _ = SPARE.try_with(|spare| spare.set(Some((process, executor))));
    outcome.unwrap_or_else(|payload| resume_unwind(payload))
}

#[inline]
fn take_spare() -> (Process, Executor) {
    match SPARE.try_with(Cell::take).ok().flatten() {
        Some(spare) if spare.0.is_current() => spare,
        inherited => {
            // A thread of the parent may have been half way through a late wake.
            std::mem::forget(inherited);
            (Process::current(), Executor::new())
        }
    }
}

/// Whether anything is queued on the executor that this thread is running.
#[cfg(twoply_ring)]
pub(crate) fn has_runnable_tasks() -> bool {
    with_entered(|scheduler| scheduler.is_some_and(|scheduler| scheduler.has_runnable()))
}

#[inline]
#[track_caller]
fn refuse_nesting(caller: &str) {
    assert!(
        with_entered(|scheduler| scheduler.is_none()),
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
    driver: Rc<Driver>,
    /// Comes after the scheduler, whose tasks may start changes as they are dropped.
    _files: FinishChanges,
}

/// Waits, when dropped, for the changes to files that this thread has started.
struct FinishChanges;

impl Drop for FinishChanges {
    fn drop(&mut self) {
        finish_changes();
    }
}

impl Executor {
    /// An executor with no tasks.
    pub fn new() -> Self {
        let driver = Driver::current();
        Self {
            scheduler: Rc::new(Scheduler::new(driver.unparker())),
            driver,
            _files: FinishChanges,
        }
    }

    /// Queues a task, as [`spawn`](crate::spawn) does.
    #[inline]
    #[track_caller]
    pub fn spawn<F: Future + 'static>(&self, future: F) -> JoinHandle<F::Output> {
        let (scheduler, site) = (self.scheduler.get(), Location::caller());
        JoinHandle(boxing_if_large!(future: F => scheduler.spawn(future, site)))
    }

    /// Queues a fiber task, as [`spawn_fiber`](crate::spawn_fiber) does.
    #[inline]
    #[track_caller]
    pub fn spawn_fiber<T: 'static>(&self, body: impl FnOnce() -> T + 'static) -> JoinHandle<T> {
        JoinHandle(
            self.scheduler
                .get()
                .spawn(FiberBody::new(body), Location::caller()),
        )
    }

    /// Like [`block_on`], but tasks that are left stay for the next call.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        refuse_nesting("block_on");
        let _files = FinishChanges;
        self.run_to_end(pin!(Some(future)), Location::caller())
    }

    #[inline]
    fn run_to_end<F: Future>(
        &self,
        future: Pin<&mut Option<F>>,
        site: &'static Location<'static>,
    ) -> F::Output {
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
        self.driver.next_deadline()
    }

    /// A descriptor that is readable when [`tick`](Self::tick) has work, other than timers.
    ///
    /// Watch it from another event loop, with [`next_deadline`](Self::next_deadline) as the timeout;
    /// do not read it. It belongs to the thread, so tick each of the thread's executors when it is
    /// readable. It serves a level-triggered loop and an edge-triggered one alike. A forked child
    /// must ask for its own.
    #[cfg(unix)]
    pub fn watch_fd(&self) -> std::io::Result<std::os::fd::BorrowedFd<'_>> {
        let descriptor = self.driver.watch_fd()?;
        let _ = WATCHED.try_with(|watched| {
            let (mut watched, this) = (watched.borrow_mut(), Rc::downgrade(&self.scheduler));
            watched.retain(|other| other.strong_count() != 0 && !other.ptr_eq(&this));
            watched.push(this);
        });
        self.hand_back();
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
        crate::Handle::new(Mailbox::on(self.scheduler.get()))
    }

    /// Runs `action` with this as the thread's executor. The thread must not have one already.
    #[inline]
    pub(crate) fn enter<R>(&self, action: impl FnOnce(&mut Run<'_, '_>) -> R) -> R {
        struct Leave<'a>(&'a Executor);

        impl Drop for Leave<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.driver.set_driven(false);
                self.0.hand_back();
            }
        }

        self.driver.set_driven(true);
        let _leave = Leave(self);
        self.scheduler
            .enter(|entered| action(&mut Run::new(entered, &self.driver)))
            .expect("the caller has refused nesting")
    }

    /// The thread's executors share one driver, so this one may have taken a signal meant for another.
    #[inline]
    fn hand_back(&self) {
        let notify = |scheduler: &Scheduler| scheduler.get().notify_host_of_work();
        let listed = WATCHED.try_with(|watched| {
            for scheduler in watched.borrow().iter().filter_map(Weak::upgrade) {
                notify(&scheduler);
            }
        });
        // During thread teardown the list has gone.
        listed.unwrap_or_else(|_| notify(&self.scheduler));
        self.driver.leave();
    }
}

impl Default for Executor {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_tuple("Executor")
            .field(&self.stats())
            .finish()
    }
}
