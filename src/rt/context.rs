//! The one owner of a thread's runtime.
//!
//! | when | what happens |
//! |---|---|
//! | first use | A `Context` is made with a driver, and is kept until the thread ends. |
//! | fork | The child leaves the spare executor alone. The driver starts afresh at its next use. |
//! | the thread's end | At [`Stage::Runtime`] the spare executor goes, and then the driver once no timer, socket or executor holds it. |
//! | use after that | A `Context` is made that lasts for as long as it is held. |

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};

use super::driver::Driver;
use super::executor::Run;
use super::park::ClockHold;
use super::task::Scheduler;
use crate::sys::fork::Process;
use crate::sys::primitives::per_thread;
use crate::sys::thread_end::{Stage, release_at};

per_thread! {
    /// The context clears it, as it has no destructor.
    static CURRENT: RefCell<ManuallyDrop<Weak<Context>>> = RefCell::new(ManuallyDrop::new(Weak::new()));
    static FINISHER: Cell<Option<fn()>> = Cell::new(None);
}

pub(crate) struct Context {
    /// Kept between calls of `block_on`, so that a call allocates nothing.
    spare: Cell<Option<(Process, Scheduler)>>,
    /// The executors that another event loop watches.
    watched: RefCell<Vec<Weak<Scheduler>>>,
    pub(crate) driver: Rc<Driver>,
}

impl Context {
    #[inline]
    pub(crate) fn current() -> Rc<Self> {
        let current = CURRENT.try_with(|current| current.borrow().upgrade());
        current.ok().flatten().unwrap_or_else(Self::set_up)
    }

    #[cold]
    fn set_up() -> Rc<Self> {
        let context = Rc::new(Self {
            spare: Cell::new(None),
            watched: RefCell::default(),
            driver: Driver::existing().unwrap_or_else(Driver::install),
        });
        Self::make_current(Rc::downgrade(&context));
        let owner = Rc::clone(&context);
        release_at(Stage::Runtime, move || drop(owner));
        context
    }

    fn make_current(context: Weak<Self>) {
        // Loom's thread-locals are out of reach as its threads end.
        let _ = CURRENT.try_with(|current| **current.borrow_mut() = context);
    }

    pub(crate) fn new_scheduler(&self) -> Scheduler {
        Scheduler::new(self.driver.unparker())
    }

    /// Lends `action` a scheduler with no tasks, and cancels those that it leaves.
    #[inline]
    pub(crate) fn with_spare<R>(&self, action: impl FnOnce(&Scheduler) -> R) -> R {
        let (process, mut scheduler) = match self.spare.take() {
            Some(spare) if spare.0.is_current() => spare,
            inherited => {
                // A thread of the parent may have been half way through a late wake.
                std::mem::forget(inherited);
                (Process::current(), self.new_scheduler())
            }
        };
        let output = action(&scheduler);
        scheduler.cancel_all();
        self.spare.set(Some((process, scheduler)));
        output
    }

    /// Runs `action` with `scheduler` as the thread's executor. Any other must have been cut off by an exit.
    #[inline]
    pub(crate) fn enter<R>(
        &self,
        scheduler: &Scheduler,
        action: impl FnOnce(&mut Run<'_, '_>) -> R,
    ) -> R {
        struct Leave<'a>(&'a Context);

        impl Drop for Leave<'_> {
            #[inline]
            fn drop(&mut self) {
                self.0.driver.set_driven(false);
                self.0.hand_back();
            }
        }

        self.driver.set_driven(true);
        let _leave = Leave(self);
        scheduler
            .enter(|entered| action(&mut Run::new(entered, &self.driver)))
            .expect(
                "this executor was running the task that called `process::exit`; use `block_on`",
            )
    }

    /// From now on the host hears whenever `scheduler` has a task to run.
    #[cfg(unix)]
    pub(crate) fn watch(&self, scheduler: &Rc<Scheduler>) {
        let (mut watched, new) = (self.watched.borrow_mut(), Rc::downgrade(scheduler));
        watched.retain(|other| other.strong_count() != 0 && !other.ptr_eq(&new));
        watched.push(new);
        drop(watched);
        self.hand_back();
    }

    /// The thread's executors share one driver, so one may have taken a signal meant for another.
    #[inline]
    fn hand_back(&self) {
        if !self.watched.borrow().is_empty() {
            self.notify_hosts();
        }
        self.driver.leave();
    }

    #[inline(never)]
    fn notify_hosts(&self) {
        for scheduler in self.watched.borrow().iter().filter_map(Weak::upgrade) {
            scheduler.get().notify_host_of_work();
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        Self::make_current(Weak::new());
    }
}

#[inline]
pub(crate) fn thread_driver() -> Rc<Driver> {
    Driver::existing().unwrap_or_else(|| Context::current().driver.clone())
}

/// Keeps this thread's paused clock from jumping for as long as the result lives.
pub(crate) fn hold_clock() -> ClockHold {
    thread_driver().hold_clock()
}

/// Names the call that sees through the work which this thread has started elsewhere.
pub(crate) fn set_finisher(finish: fn()) {
    FINISHER.with(|finisher| finisher.set(Some(finish)));
}

/// Calls the thread's finisher when dropped, as `block_on` returns or an executor goes.
pub(crate) struct FinishOnDrop;

impl Drop for FinishOnDrop {
    #[inline]
    fn drop(&mut self) {
        FINISHER.with(Cell::get).inspect(|finish| finish());
    }
}
