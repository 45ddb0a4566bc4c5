//! Gives each thread a ledger, and sees the ledgers' changes through before the process exits.
//!
//! Ledgers are never freed: that of a thread which has ended goes to another, once it is idle. So a thread's
//! destructors can go on using theirs, and at worst share it for a while.

use std::cell::Cell;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, RwLock};

use super::ledger::Ledger;
use crate::rt::driver::Driver;
use crate::sys::file as sys;
use crate::sys::fork::{PerProcess, Process};
use crate::sys::thread_end::{Stage, release_at};

#[derive(Default)]
struct Registry {
    ledgers: Mutex<Ledgers>,
    /// Read for as long as it takes to enter a change, so that none slips in behind the exit.
    is_exiting: RwLock<bool>,
}

#[derive(Default)]
struct Ledgers {
    all: Vec<&'static Ledger>,
    spare: Vec<&'static Ledger>,
}

static REGISTRY: PerProcess<Registry> = PerProcess::new();

thread_local! {
    static LEDGER: Cell<Option<(Process, &'static Ledger)>> = const { Cell::new(None) };
    static STARTED: Cell<u64> = const { Cell::new(0) };
    static IS_EXITING_HERE: Cell<bool> = const { Cell::new(false) };
}

fn ledgers() -> MutexGuard<'static, Ledgers> {
    (REGISTRY.get().ledgers.lock()).unwrap_or_else(PoisonError::into_inner)
}

/// This thread's ledger, if it has ever started a change.
#[inline]
pub(super) fn existing() -> Option<&'static Ledger> {
    let (process, ledger) = LEDGER.get()?;
    process.is_current().then_some(ledger)
}

/// How many changes this thread has started.
pub(in crate::fs) fn changes_started() -> u64 {
    STARTED.get()
}

/// Has `enter` put a change in this thread's ledger, or gives it the reason not to: an exit would cut it short.
pub(super) fn start(enter: impl FnOnce(io::Result<&'static Ledger>)) {
    STARTED.set(STARTED.get() + 1);
    let ledger = existing().unwrap_or_else(take_ledger);
    let is_exiting = (REGISTRY.get().is_exiting.read()).unwrap_or_else(PoisonError::into_inner);
    if *is_exiting && !IS_EXITING_HERE.get() {
        return enter(Err(io::Error::other("the process is exiting")));
    }
    enter(Ok(ledger));
}

#[cold]
fn take_ledger() -> &'static Ledger {
    static IS_HOOKED: AtomicBool = AtomicBool::new(false);
    crate::rt::context::set_finisher(finish_changes);
    let mut ledgers = ledgers();
    if !IS_HOOKED.swap(true, Ordering::Relaxed) {
        sys::at_exit(finish_all_changes);
    }
    let is_idle = |it: &mut &Ledger| it.lanes.are_idle() && !it.is_busy();
    let idle = ledgers.spare.extract_if(.., is_idle).next();
    let ledger = idle.unwrap_or_else(|| {
        let ledger = &*Box::leak(Box::default());
        ledgers.all.push(ledger);
        ledger
    });
    LEDGER.set(Some((Process::current(), ledger)));
    // A thread that is ending already gives its ledger back at once.
    let give_back = || self::ledgers().spare.extend(existing());
    if !release_at(Stage::Files, give_back) {
        ledgers.spare.push(ledger);
    }
    ledger
}

/// Blocks until the changes that this thread has started are done.
fn finish_changes() {
    if let Some(ledger) = existing() {
        finish_abandoned_reads();
        ledger.finish_changes();
    }
}

/// A close may be waiting for them, and only this thread can see them end.
fn finish_abandoned_reads() {
    Driver::existing().inspect(|driver| driver.finish_abandoned_reads());
}

extern "C" fn finish_all_changes() {
    IS_EXITING_HERE.set(true);
    finish_abandoned_reads();
    *(REGISTRY.get().is_exiting.write()).unwrap_or_else(PoisonError::into_inner) = true;
    let all = ledgers().all.clone();
    all.into_iter().for_each(Ledger::finish_changes);
}
