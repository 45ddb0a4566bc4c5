//! Parking, timers and I/O for one thread, behind the few calls that the executor makes.
//!
//! Each part is made on first use, and a thread sleeps on the cheapest thing that can wake it:
//!
//! | waiting for | sleeps in | an unpark arrives by |
//! |---|---|---|
//! | timers and other threads | a condition variable (`rt::park`) | that variable |
//! | readiness too | mio's poller (`reactor`) | a descriptor in the poller |
//! | completions too | `io_uring_enter` (`ring`), which also watches the poller | the same |
//!
//! What belongs to the kernel or to other threads is kept in a `ProcessCell`, so a forked child
//! cannot reach its parent's. `Driver::notice_fork` puts the rest in order.

mod backend;
pub(crate) mod clock;
mod guesses;
#[cfg(feature = "tokio")]
mod guest;
mod holders;
mod pace;
mod reactor;
#[cfg_attr(not(twoply_ring), path = "no_ring.rs")]
mod ring;
mod sleep;
mod source;
mod subscription;
mod ticker;
mod timers;
mod turn;
mod waiters;
mod wheel;

use std::cell::{Cell, RefCell};
use std::io;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};
use std::time::Instant;

use super::linger::Linger;
use super::park::{ClockHold, Parker, Unparker, Work};
use crate::sys::fork::{Process, ProcessCell};
use crate::sys::primitives::per_thread;
use pace::Pace;
use reactor::Reactor;
use ring::Ring;
use timers::Timers;
use waiters::WakeQueue;

pub(crate) use backend::allows_new_system_calls;
#[cfg(feature = "tokio")]
pub(crate) use guest::Hosted;
pub(crate) use holders::Holder;
pub(crate) use ring::{Completion, FileOp, SocketOp, read_at};
pub(crate) use source::{Source, WaitEntry};
pub(crate) use subscription::Pollable;
pub(crate) use timers::Timer;

per_thread! {
    /// Has no destructor, so that it serves those of other thread-locals. The driver clears it.
    static CURRENT: RefCell<ManuallyDrop<Weak<Driver>>> = RefCell::new(ManuallyDrop::new(Weak::new()));
}

/// What a thread waits on when it has nothing to run. A thread has one at a time.
pub(crate) struct Driver {
    process: Cell<Process>,
    parker: Parker,
    linger: Cell<Linger>,
    pace: Pace,
    timers: Timers,
    /// It stays after a change of backend, to finish earlier operations.
    ring: ProcessCell<Ring>,
    backend: Cell<backend::Choice>,
    reactor: Reactor,
    guesses: guesses::Guesses,
    /// The host's handle on the reactor, once it has asked for one.
    watched: ProcessCell<mio::Registry>,
    woken: WakeQueue,
    driven: Cell<bool>,
    /// The thread is shared with another scheduler: see `guest`.
    has_host: Cell<bool>,
    /// When `poll_busy` last looked for I/O, or was first called, since the last park.
    busy_since: Cell<Option<Instant>>,
    /// About how many of the tasks that I/O last woke have yet to run.
    backlog: Cell<usize>,
    /// The real instant from which a paused clock, held for a while, may move on from what it shows.
    held_until: Cell<Option<Instant>>,
    holders: holders::Holders,
}

impl Driver {
    /// This thread's driver, if anything holds one.
    #[inline]
    pub(crate) fn existing() -> Option<Rc<Self>> {
        CURRENT
            .try_with(|current| current.borrow().upgrade())
            .ok()?
    }

    /// Makes a driver, which is this thread's for as long as it is held.
    #[cold]
    pub(crate) fn install() -> Rc<Self> {
        let pace = Pace::default();
        let driver = Rc::new(Self {
            process: Cell::new(Process::current()),
            parker: Parker::new(pace.request.clone()),
            linger: Cell::default(),
            pace,
            timers: Timers::default(),
            ring: ProcessCell::new(),
            backend: Cell::default(),
            reactor: Reactor::default(),
            guesses: Default::default(),
            watched: ProcessCell::new(),
            woken: WakeQueue::default(),
            driven: Cell::new(false),
            has_host: Cell::new(false),
            busy_since: Cell::new(None),
            backlog: Cell::new(0),
            held_until: Cell::new(None),
            holders: Default::default(),
        });
        let _ = CURRENT.try_with(|current| **current.borrow_mut() = Rc::downgrade(&driver));
        driver
    }

    /// Comes before the driver is asked for events, and before it makes a poller.
    #[inline]
    fn notice_fork(&self) {
        if !self.process.get().is_current() {
            self.start_afresh();
        }
    }

    /// Nothing that the parent asked of the kernel will be answered here, so every waiter is woken.
    #[cold]
    fn start_afresh(&self) {
        self.process.set(Process::current());
        self.reactor.mark_all_ready(&self.woken);
        if let Some(ring) = self.ring.inherited() {
            ring.disown_jobs(&self.woken);
        }
        self.holders.forget();
        // The ticker is the parent's too.
        self.pace.request.tick();
    }

    pub(crate) fn hold_clock(&self) -> ClockHold {
        self.parker.hold_clock(Work::SureToEnd)
    }

    /// A hold for work that may never end, which in time only slows the clock to the real rate.
    pub(crate) fn hold_clock_for_a_while(&self) -> ClockHold {
        self.held_until.set(None);
        self.parker.hold_clock(Work::MayNotEnd)
    }

    pub(crate) fn unparker(&self) -> Unparker {
        self.parker.unparker()
    }

    /// Whether a timer or I/O could still wake something.
    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        !self.timers.is_empty() || self.has_io_waiters()
    }

    /// When the next timer is due by `time::now`, or sooner if it is one of many that are due close together.
    pub(crate) fn next_deadline(&self) -> Option<Instant> {
        self.timers.next_deadline()
    }

    /// A descriptor that is readable when there is I/O or an unpark.
    #[cfg(unix)]
    pub(crate) fn watch_fd(&self) -> io::Result<std::os::fd::BorrowedFd<'_>> {
        if let Some(registry) = self.watched.get() {
            return Ok(std::os::fd::AsFd::as_fd(registry));
        }
        self.start_reactor()?;
        let registry = self.reactor.with_registry(mio::Registry::try_clone)?;
        if let Some(ring) = self.ring.get() {
            ring.report_to(&self.reactor)?;
            // What it finished before now has signalled nothing.
            self.parker.signal_poller();
        }
        self.check_guesses();
        if !self.woken.is_empty() {
            self.parker.signal_poller();
        }
        self.watched.get_or_init(|| registry);
        self.leave();
        self.watch_fd()
    }

    /// Called as the executor hands the thread back to its host.
    #[inline]
    pub(crate) fn leave(&self) {
        if let Some(ring) = self.ring.get() {
            ring.submit();
        }
        if self.watched.get().is_some() && !self.parker.begin_polling() {
            self.parker.signal_poller();
        }
    }

    /// Blocks until the cancelled reads on the ring have let go of their files.
    pub(crate) fn finish_abandoned_reads(&self) {
        let ring = self.ring.get().filter(|_| self.process.get().is_current());
        if let Some(ring) = ring.filter(|it| it.is_reading_files()) {
            ring.finish_abandoned(&self.woken);
        }
    }

    /// Records whether an executor is running on this thread.
    #[inline]
    pub(crate) fn set_driven(&self, driven: bool) {
        self.notice_fork();
        self.driven.set(driven);
    }

    #[inline]
    pub(crate) fn is_driven(&self) -> bool {
        self.driven.get()
    }

    /// Refuses a wait that nothing would end. A second panic would abort, so not while unwinding.
    #[inline]
    pub(crate) fn assert_driven(&self, what: &str) {
        assert!(
            self.is_driven() || std::thread::panicking(),
            "a twoply {what} has to wait, but no twoply executor is running on this thread to \
             wake it; await it inside `twoply::block_on` or a twoply task, or `.wait()` for it \
             on a plain thread"
        );
    }

    /// Comes before `what` waits for I/O.
    #[inline]
    fn begin_wait(&self, what: &str) {
        self.assert_driven(what);
        self.note_waiter();
    }

    /// Something has begun to wait for a timer or for I/O.
    #[inline]
    fn note_waiter(&self) {
        self.pace.note_waiter();
        self.parker.recall_host();
    }

    pub(crate) fn has_host(&self) -> bool {
        self.has_host.get()
    }

    /// Wakes the timers that are due, and says whether there were any.
    #[inline]
    pub(crate) fn fire_timers(&self) -> bool {
        !self.timers.is_empty() && self.timers.fire(clock::now())
    }

    fn start_reactor(&self) -> io::Result<()> {
        if !self.reactor.is_started() {
            self.notice_fork();
            self.parker.attach(self.reactor.start()?);
        }
        Ok(())
    }

    #[inline]
    fn has_io_waiters(&self) -> bool {
        self.reactor.has_waiters() || self.busy_ring().is_some() || !self.woken.is_empty()
    }

    #[inline]
    fn busy_ring(&self) -> Option<&Ring> {
        self.ring.get().filter(|ring| ring.is_busy())
    }

    /// The reactor, if anybody needs its events. They keep until somebody does.
    fn busy_reactor(&self) -> Option<&Reactor> {
        (self.reactor.has_waiters() || self.watched.get().is_some()).then_some(&self.reactor)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = CURRENT.try_with(|current| **current.borrow_mut() = Weak::new());
    }
}
