//! Puts a thread to sleep until another thread wakes it.
//!
//! An unpark leaves a token, which the next park takes. The state also says how the thread
//! sleeps, so that an unpark makes a system call only when one is needed:
//!
//! ```text
//!            park                      unpark
//! AWAKE ----------> ON_CONDVAR ------------------> NOTIFIED
//!   |   ----------> ON_POLLER  ------------------>    |
//!   |  begin_polling                                  |
//!   |   ----------> ON_HOST    ------------------>    |
//!   |  leave_to_host                                  |
//!   |   ----------> LINGERING  ------------------>    |
//!   |  watch_for_token                                |
//!   +<------------------------------------------------+
//!                       take_token
//! ```

use std::sync::{OnceLock, PoisonError};
use std::task::{Wake, Waker};
use std::time::Duration;

use crate::sys::fork::{Process, ProcessCell};
use crate::sys::primitives::atomic::{AtomicU8, AtomicUsize, Ordering};
use crate::sys::primitives::{Arc, Condvar, Mutex, lock};

const AWAKE: u8 = 0;
const NOTIFIED: u8 = 1;
const ON_CONDVAR: u8 = 2;
const ON_POLLER: u8 = 3;
/// Another scheduler has the thread, to run its own tasks or to sleep.
const ON_HOST: u8 = 4;
/// The thread does nothing but watch for a token, so an unpark need do nothing but leave one.
const LINGERING: u8 = 5;

/// A paused clock has looked at the holds, so the end of one is worth an unpark.
const HOLDS_MATTER: usize = 1;
const ONE_HOLD: usize = 2;

/// Asks a busy executor for a turn, from any thread. It is read before every poll, so it has a
/// cache line to itself. It guards no data, so loom need not see it.
#[derive(Default)]
#[repr(align(128))]
pub(crate) struct TurnRequest {
    pub(super) is_raised: std::sync::atomic::AtomicBool,
    pub(super) awaits_tick: std::sync::atomic::AtomicBool,
}

impl TurnRequest {
    #[inline(always)]
    pub(crate) fn is_raised(&self) -> bool {
        self.is_raised.load(Ordering::Relaxed)
    }

    #[inline]
    pub(super) fn raise(&self) {
        self.is_raised.store(true, Ordering::Release);
    }

    pub(super) fn tick(&self) {
        self.awaits_tick.store(false, Ordering::Relaxed);
        self.raise();
    }
}

struct Shared {
    state: AtomicU8,
    /// Gets the attention of a thread that is too busy to park.
    turn: std::sync::Arc<TurnRequest>,
    sleep: ProcessCell<Sleep>,
}

/// What involves other threads or the kernel, and so is of no use to a forked child.
#[derive(Default)]
struct Sleep {
    /// For each kind of `Work`: `ONE_HOLD` for each hold, and `HOLDS_MATTER`.
    clock_holds: [AtomicUsize; 2],
    mutex: Mutex<()>,
    condvar: Condvar,
    /// Set before the state is first `ON_POLLER`.
    poller: OnceLock<mio::Waker>,
    /// Set whenever the state is `ON_HOST`.
    host: std::sync::Mutex<Option<Waker>>,
}

/// The sleeping side, which only the driver's thread uses.
pub(super) struct Parker(Arc<Shared>);

impl Parker {
    pub(super) fn new(turn: std::sync::Arc<TurnRequest>) -> Self {
        Self(Arc::new(Shared {
            state: AtomicU8::new(AWAKE),
            turn,
            sleep: Sleep::default().into(),
        }))
    }

    pub(super) fn unparker(&self) -> Unparker {
        Unparker(self.0.clone())
    }

    /// Marks the thread awake, and says whether it had been unparked.
    pub(super) fn take_token(&self) -> bool {
        self.0.state.swap(AWAKE, Ordering::AcqRel) == NOTIFIED
    }

    /// Whether there has been an unpark since the thread last parked.
    #[inline]
    pub(super) fn has_token(&self) -> bool {
        self.0.state.load(Ordering::Relaxed) == NOTIFIED
    }

    /// The same for a thread that asks again and again, and takes the token or sleeps afterwards.
    #[inline]
    pub(super) fn watch_for_token(&self) -> bool {
        match self.0.state.load(Ordering::Relaxed) {
            LINGERING => false,
            NOTIFIED => true,
            _ => !self.announce(LINGERING),
        }
    }

    /// Announces how the thread is about to sleep. False if a token is waiting.
    fn announce(&self, how: u8) -> bool {
        let unless_notified = |state| (state != NOTIFIED).then_some(how);
        let state = &self.0.state;
        state
            .fetch_update(Ordering::AcqRel, Ordering::Acquire, unless_notified)
            .is_ok()
    }

    /// Sleeps with no descriptor. May return early. Says whether there was an unpark.
    pub(super) fn park(&self, timeout: Option<Duration>) -> bool {
        let Sleep { mutex, condvar, .. } = self.0.sleep();
        let guard = lock(mutex);
        if self.announce(ON_CONDVAR) {
            match timeout {
                None => drop(condvar.wait(guard).unwrap_or_else(PoisonError::into_inner)),
                Some(timeout) => drop(condvar.wait_timeout(guard, timeout)),
            }
        }
        self.take_token()
    }

    /// Gives unparkers their way to interrupt the poller.
    pub(super) fn attach(&self, waker: mio::Waker) {
        self.0.sleep().poller.get_or_init(|| waker);
    }

    /// Sends unparks to the poller until the next `take_token`. False if a token is waiting.
    pub(super) fn begin_polling(&self) -> bool {
        self.announce(ON_POLLER)
    }

    /// Sends unparks to `host` until the next `take_token`. False if a token is waiting.
    #[cfg(feature = "tokio")]
    pub(super) fn leave_to_host(&self, host: &Waker) -> bool {
        self.0
            .host()
            .get_or_insert_with(|| host.clone())
            .clone_from(host);
        self.announce(ON_HOST)
    }

    #[cfg(feature = "tokio")]
    pub(super) fn forget_host(&self) {
        self.0.host().take();
    }

    /// If a host has the thread, asks it to come back: what it was told to wait for is out of date.
    #[inline]
    pub(super) fn recall_host(&self) {
        #[cold]
        fn recall(parker: &Parker) {
            parker.unparker().unpark();
        }
        if cfg!(feature = "tokio") && self.0.state.load(Ordering::Relaxed) == ON_HOST {
            recall(self);
        }
    }

    pub(super) fn signal_poller(&self) {
        self.0.signal_poller();
    }

    pub(super) fn hold_clock(&self, work: Work) -> ClockHold {
        let holds = self.0.clock_holds(work);
        holds.fetch_add(ONE_HOLD, Ordering::Relaxed);
        ClockHold(self.unparker(), Process::current(), work)
    }

    pub(super) fn clock_is_held(&self, work: Work) -> bool {
        let holds = self.0.clock_holds(work);
        holds.fetch_or(HOLDS_MATTER, Ordering::AcqRel) >= ONE_HOLD
    }
}

impl Shared {
    fn clock_holds(&self, work: Work) -> &AtomicUsize {
        &self.sleep().clock_holds[work as usize]
    }

    #[inline]
    fn sleep(&self) -> &Sleep {
        self.sleep.get_or_init(Sleep::default)
    }

    fn host(&self) -> std::sync::MutexGuard<'_, Option<Waker>> {
        let host = self.sleep().host.lock();
        host.unwrap_or_else(PoisonError::into_inner)
    }

    fn signal_poller(&self) {
        // A forked child may inherit the state, but never the poller.
        if let Some(waker) = self.sleep().poller.get() {
            waker.wake().expect("failed to wake the I/O poller");
        }
    }
}

/// Ends a driver's current or next park, from any thread.
#[derive(Clone)]
pub(crate) struct Unparker(Arc<Shared>);

impl Unparker {
    /// Whatever was written before this call is visible when the park that it ends returns.
    pub(crate) fn unpark(&self) {
        match self.0.state.swap(NOTIFIED, Ordering::AcqRel) {
            ON_CONDVAR => {
                // The sleeper holds the lock from its announcement until it waits.
                drop(lock(&self.0.sleep().mutex));
                self.0.sleep().condvar.notify_one();
            }
            ON_POLLER => {
                // A thread that a host watches is in this state while it runs tasks, too.
                self.0.turn.raise();
                self.0.signal_poller();
            }
            ON_HOST => self.0.host().iter().for_each(Waker::wake_by_ref),
            AWAKE => self.0.turn.raise(),
            _ => {}
        }
    }
}

impl Wake for Unparker {
    fn wake(self: std::sync::Arc<Self>) {
        self.unpark();
    }
}

/// What a paused clock is held for.
#[derive(Clone, Copy)]
pub(super) enum Work {
    /// The clock waits for as long as it takes.
    SureToEnd,
    /// It may depend on this thread's timers, so the clock waits only so long.
    MayNotEnd,
}

/// Keeps a paused clock from jumping while work goes on elsewhere.
///
/// Drop it after waking whoever waits for that work.
pub(crate) struct ClockHold(Unparker, Process, Work);

impl Drop for ClockHold {
    fn drop(&mut self) {
        if !self.1.is_current() {
            return;
        }
        let holds = self.0.0.clock_holds(self.2);
        let unnoticed = |holds| (holds & HOLDS_MATTER == 0).then(|| holds - ONE_HOLD);
        if holds
            .fetch_update(Ordering::Release, Ordering::Relaxed, unnoticed)
            .is_ok()
        {
            return;
        }
        // First a token, so that a driver which sees no hold also sees a reason not to jump yet.
        // Then another, for a driver that took the first while the hold still stood.
        self.0.unpark();
        holds.fetch_sub(ONE_HOLD, Ordering::Release);
        self.0.unpark();
    }
}

impl_debug!(Unparker);

impl_debug!(ClockHold);
