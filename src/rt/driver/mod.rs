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
#[cfg(not(twoply_ring))]
mod no_ring;
pub(crate) mod os;
mod pace;
mod reactor;
#[cfg(twoply_ring)]
mod ring;
mod slab;
mod source;
mod ticker;
mod timers;
mod waiters;
mod wheel;

use std::cell::{Cell, RefCell};
use std::io;
use std::mem::ManuallyDrop;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant};

use super::park::{ClockHold, Parker, TurnRequest, Unparker};
use crate::sys::fork::{Process, ProcessCell};
use crate::sys::primitives::per_thread;
use backend::RingSlot;
#[cfg(not(twoply_ring))]
use no_ring as ring;
use pace::Pace;
use reactor::Reactor;
use timers::Timers;
use waiters::WakeQueue;

#[allow(unused_imports, reason = "only some systems have newer calls to avoid")]
pub(crate) use backend::allows_new_system_calls;
pub(crate) use reactor::Direction;
#[cfg(twoply_ring)]
pub(crate) use ring::{Completion, SocketOp, Ticket};
pub(crate) use ring::{FileOp, read_at};
pub(crate) use source::{Pollable, Seat, Source};
pub(crate) use timers::Timer;

/// While tasks keep a thread busy, it asks the kernel about I/O this often.
const BUSY_IO_PERIOD: Duration = Duration::from_micros(100);

/// Every system can count this far, and a park may return early.
const LONGEST_SLEEP: Duration = Duration::from_secs(24 * 60 * 60);

per_thread! {
    /// Has no destructor, so that it serves those of other thread-locals. The driver clears it.
    static CURRENT: RefCell<ManuallyDrop<Weak<Driver>>> = RefCell::new(ManuallyDrop::new(Weak::new()));
}

/// What a thread waits on when it has nothing to run. A thread has one at a time.
pub(crate) struct Driver {
    process: Cell<Process>,
    parker: Parker,
    pace: Pace,
    timers: Timers,
    ring: RingSlot,
    reactor: Reactor,
    /// The host's handle on the reactor, once it has asked for one.
    watched: ProcessCell<mio::Registry>,
    woken: WakeQueue,
    driven: Cell<bool>,
    /// When `poll_busy` last looked for I/O, or was first called, since the last park.
    busy_since: Cell<Option<Instant>>,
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
            pace,
            timers: Timers::default(),
            ring: RingSlot::default(),
            reactor: Reactor::default(),
            watched: ProcessCell::new(),
            woken: WakeQueue::default(),
            driven: Cell::new(false),
            busy_since: Cell::new(None),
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
        // The ticker is the parent's too.
        self.pace.request.tick();
    }

    pub(crate) fn hold_clock(&self) -> ClockHold {
        self.parker.hold_clock()
    }

    pub(crate) fn unparker(&self) -> Unparker {
        self.parker.unparker()
    }

    /// Sleeps until an unpark, a timer, I/O or `limit`, and wakes the waiters. May return early.
    ///
    /// Takes the unpark token: look at the inbox afterwards.
    pub(crate) fn park(&self, limit: Option<Duration>) {
        self.notice_fork();
        self.busy_since.set(None);
        self.timers.trim();
        let next_wake = match self.timers.next_wake() {
            Some(_) if clock::is_paused() => {
                if self.skip_idle_time() {
                    return;
                }
                None
            }
            next_wake => next_wake,
        };
        let limit = (limit.is_some() || next_wake.is_some()).then(|| {
            let real_now = Instant::now();
            let until_timer = next_wake.map(|instant| instant - clock::reading_at(real_now));
            let limits = limit.into_iter().chain(until_timer);
            (real_now, limits.fold(LONGEST_SLEEP, Duration::min))
        });
        if limit.is_some_and(|(_, timeout)| timeout.is_zero()) || !self.woken.is_empty() {
            return self.poll_now();
        }
        self.sleep(limit);
        self.woken.wake_all();
        self.fire_timers();
    }

    /// Gives timers and I/O their turn while tasks are runnable. Leaves the unpark token alone.
    #[inline]
    pub(crate) fn poll_busy(&self) {
        self.notice_fork();
        self.pace.begin_turn();
        // Runs under loom, or on a paused clock, must repeat exactly.
        let is_timed = || !cfg!(twoply_loom) && !clock::is_paused();
        // One wake from another thread is a sign of more to come.
        let expects_events = self.has_waiters() || (self.parker.has_token() && is_timed());
        if !expects_events {
            return self.pace.relax();
        }
        let real_now = Instant::now();
        self.take_turn(real_now);
        match is_timed() {
            true => self.pace.keep_watch(real_now),
            false => self.pace.relax(),
        }
    }

    /// How many polls may come before the next `poll_busy`, unless `turn_request` is raised.
    #[inline]
    pub(crate) fn polls_between_turns(&self) -> u32 {
        self.pace.polls_between_turns()
    }

    #[inline]
    pub(crate) fn turn_request(&self) -> &TurnRequest {
        &self.pace.request
    }

    /// Wakes whatever is ready, without blocking.
    ///
    /// Takes the unpark token: look at the inbox afterwards.
    pub(crate) fn poll_now(&self) {
        self.notice_fork();
        self.look_for_io();
        self.parker.take_token();
        self.fire_timers();
    }

    /// Whether a timer or I/O could still wake something.
    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        !self.timers.is_empty() || self.has_io_waiters()
    }

    /// When the next timer is due by `time::now`, or sooner if it is one of a crowd.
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
        self.pace.note_waiter();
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
    fn busy_ring(&self) -> Option<&ring::Ring> {
        self.ring.get().filter(|ring| ring.is_busy())
    }

    /// The reactor, if anybody needs its events. They keep until somebody does.
    fn busy_reactor(&self) -> Option<&Reactor> {
        (self.reactor.has_waiters() || self.watched.get().is_some()).then_some(&self.reactor)
    }

    fn take_turn(&self, real_now: Instant) {
        let now = clock::reading_at(real_now);
        let timer_is_due = self.timers.next_look().is_some_and(|due| due <= now);
        if self.has_io_waiters() {
            // Data that came in time should not lose to its timeout for want of a look.
            let busy_for = self.busy_since.get().map(|since| real_now - since);
            let look = busy_for.map_or(timer_is_due, |busy_for| busy_for >= BUSY_IO_PERIOD);
            if look || busy_for.is_none() {
                self.busy_since.set(Some(real_now));
            }
            if look {
                self.look_for_io();
            }
        }
        if timer_is_due {
            self.timers.fire(now);
        }
    }

    /// Wakes those whose I/O is ready, and says whether anything happened.
    fn look_for_io(&self) -> bool {
        let woken = &self.woken;
        // The ring comes second, as the reactor may take the signal that the ring has work.
        let had_events = self.busy_reactor().is_some_and(|it| it.look(woken));
        let had_completions = self.busy_ring().is_some_and(|it| it.look(woken));
        let happened = had_events || had_completions || !woken.is_empty();
        woken.wake_all();
        happened
    }

    /// Moves a paused clock on to the next timer, unless something else may happen first.
    /// False if the thread should sleep instead.
    fn skip_idle_time(&self) -> bool {
        if self.look_for_io() || self.fire_timers() {
            self.parker.take_token();
            return true;
        }
        // Before the token: a hold leaves one as it ends.
        if self.parker.clock_is_held() || self.ring.get().is_some_and(|it| it.is_reading_files()) {
            return false;
        }
        if self.parker.take_token() {
            return true;
        }
        while let Some(instant) = self.next_deadline().filter(|it| clock::can_reach(*it)) {
            clock::jump_to(instant);
            if self.fire_timers() {
                return true;
            }
        }
        false
    }

    /// Blocks, for at most the given time from the given reading of the real clock.
    fn sleep(&self, limit: Option<(Instant, Duration)>) {
        let timeout = limit.map(|(_, timeout)| timeout);
        let ring = self.busy_ring();
        let Some(reactor) = self.busy_reactor().or(ring.and(Some(&self.reactor))) else {
            return match timeout {
                Some(timeout) => {
                    os::without_timer_slack(timeout, || self.parker.park(Some(timeout)));
                }
                None => self.parker.park(None),
            };
        };
        if self.parker.begin_polling() {
            match ring {
                Some(ring) => ring.wait(reactor, limit, &self.woken),
                None => reactor.wait(limit, &self.woken),
            }
            self.parker.take_token();
        } else {
            // A steady stream of unparks must not keep I/O from its turn.
            self.parker.take_token();
            self.look_for_io();
        }
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = CURRENT.try_with(|current| **current.borrow_mut() = Weak::new());
    }
}
