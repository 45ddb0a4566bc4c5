//! Wakers: plain counters and a direct push at home, one atomic word and the inbox elsewhere.
//!
//! An unreleased cell needs no exact count of its wakers, since it stays in any case. So home and
//! other threads each count their own clones and drops, and the two are added up only on release
//! (invariant 3, waker count). If wakers are left then, the cell becomes an *orphan*, and the last
//! of them sends
//! it back through the inbox to be freed.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::task::{RawWaker, RawWakerVTable, Waker};

use crossbeam_deque::Steal;

use super::core::{Core, entered};
use super::header::{State, TaskPtr, too_many_references};
use crate::chain::likely;
use crate::sys::primitives::Arc;
use crate::sys::primitives::atomic::AtomicI32;
use crate::sys::primitives::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// The cell is in the inbox, or about to be pushed there.
const INBOXED: i32 = 1;
/// The cell is released, and the count in this word is exact.
const ORPHAN: i32 = 1 << 1;
/// Only this task's wakers stand between its executor and a deadlock.
const WATCHED: i32 = 1 << 2;
/// The bits above the flags are a signed count of wakers.
const ONE_WAKER: i32 = 1 << 3;
/// Half the range, so that racing clones cannot overflow before one of them aborts.
const LIMIT: i32 = i32::MAX / 2;

fn wakers(state: i32) -> i32 {
    state >> ONE_WAKER.trailing_zeros()
}

/// The word that other threads change.
pub(super) struct SharedState(AtomicI32);

impl SharedState {
    #[inline]
    pub(super) fn new() -> Self {
        Self(AtomicI32::new(0))
    }

    fn add_wakers(&self, count: i32) {
        if self.0.fetch_add(count * ONE_WAKER, AcqRel) > LIMIT {
            too_many_references();
        }
    }
}

static VTABLE: RawWakerVTable = RawWakerVTable::new(
    |data| {
        task_at(data).count_waker();
        RawWaker::new(data, &VTABLE)
    },
    |data| task_at(data).wake_and_drop(),
    |data| task_at(data).wake(),
    |data| task_at(data).drop_waker(),
);

/// `data` is that of a live waker with our vtable.
#[inline]
fn task_at(data: *const ()) -> TaskPtr {
    // SAFETY: `borrowed_waker` makes the first waker from a cell, and clones keep the pointer.
    TaskPtr(unsafe { NonNull::new_unchecked(data.cast_mut().cast()) })
}

/// The task behind `waker`, if it belongs to the executor that this thread is running.
#[inline(always)]
pub(super) fn entered_task(waker: &Waker) -> Option<TaskPtr> {
    let task = likely(ptr::eq(waker.vtable(), &VTABLE)).then(|| task_at(waker.data()))?;
    task.entered_core().and(Some(task))
}

/// `Waker::wake_by_ref`, without the indirect call when the waker is one of ours.
#[inline]
pub(crate) fn wake_by_ref(waker: &Waker) {
    match likely(ptr::eq(waker.vtable(), &VTABLE)) {
        true => task_at(waker.data()).wake(),
        false => with_copy(waker, Waker::wake_by_ref),
    }
}

/// Lends `call` a copy of `waker`. A rare path that is given the original makes the usual one build
/// that in memory, and its `Context` too.
#[inline(always)]
pub(crate) fn with_copy<R>(waker: &Waker, call: impl FnOnce(&Waker) -> R) -> R {
    // SAFETY: the copy is only borrowed, and only while the original is.
    call(&ManuallyDrop::new(unsafe { ptr::read(waker) }))
}

impl TaskPtr {
    /// A waker that is not counted, for use while the task is being polled.
    #[inline]
    pub(super) fn borrowed_waker(self) -> ManuallyDrop<Waker> {
        // SAFETY: the vtable's functions work from any thread, and the caller keeps the cell.
        ManuallyDrop::new(unsafe { Waker::new(self.0.as_ptr().cast(), &VTABLE) })
    }

    /// The task's core, if this thread is running it.
    // A push through this pointer need not wait for the task to be loaded, and so nor need the next
    // pop, which the processor holds back until it knows where the push goes (`tasks/yield`).
    #[inline(always)]
    pub(super) fn entered_core(&self) -> Option<&Core> {
        let core = entered();
        // SAFETY: it is the task's own, which outlives the task (invariant 5, core lifetime).
        likely(ptr::eq(core, self.core.as_ptr())).then(|| unsafe { &*core })
    }

    #[inline]
    fn is_home(self) -> bool {
        self.entered_core().is_some() || self.core().is_on_this_thread()
    }

    /// Counts at home if we are there and the cell is not released, and says whether it did.
    #[inline]
    fn count_at_home(self, change: i8) -> bool {
        if !self.is_home() || self.refs.get() == 0 {
            return false;
        }
        if !self.count_here(change) {
            self.spill(change);
        }
        true
    }

    #[cold]
    fn spill(self, change: i8) {
        let count = i32::from(self.home_wakers.replace(0)) + i32::from(change);
        self.shared.add_wakers(count);
    }

    #[inline]
    fn count_waker(self) {
        if !self.count_at_home(1) {
            self.shared.add_wakers(1);
        }
    }

    #[inline]
    fn drop_waker(self) {
        if !self.count_at_home(-1) {
            self.drop_shared_waker();
        }
    }

    #[inline]
    fn wake(self) {
        match self.entered_core() {
            Some(core) => core.schedule(self),
            None => self.wake_from_outside(),
        }
    }

    #[inline]
    fn wake_and_drop(self) {
        if let Some(core) = self.entered_core()
            && !self.has(State::FINISHED)
            && self.count_here(-1)
        {
            return core.schedule(self);
        }
        self.wake_and_drop_rarely();
    }

    #[inline(never)]
    fn wake_and_drop_rarely(self) {
        self.wake();
        self.drop_waker();
    }

    /// Counts for a cell that is at home and not released, unless that would overflow.
    #[inline(always)]
    fn count_here(self, change: i8) -> bool {
        let count = self.home_wakers.get().checked_add(change);
        count.map(|count| self.home_wakers.set(count)).is_some()
    }

    /// The caller's waker keeps the cell, and so the core, alive throughout.
    #[inline(never)]
    fn wake_from_outside(self) {
        if self.is_home() {
            return self.schedule();
        }
        // Even a repeated wake must write, so that the poll which follows sees what came before it.
        if self.shared.0.fetch_or(INBOXED, AcqRel) & INBOXED == 0 {
            self.core().inbox.push(self);
            self.core().unparker.unpark();
        }
    }

    #[inline(never)]
    fn drop_shared_waker(self) {
        let core = self.core;
        let is_last = |state| state & ORPHAN != 0 && wakers(state) == 1;
        // The cell may be freed the moment that we stop counting, so a count on the core is taken
        // beforehand if it will be needed afterwards.
        let mut watched_core = None;
        let update = self.shared.0.fetch_update(AcqRel, Relaxed, |state| {
            if state & WATCHED != 0 {
                watched_core.get_or_insert_with(|| self.share_core());
            }
            Some((state - ONE_WAKER) | if is_last(state) { INBOXED } else { 0 })
        });
        let (Ok(before) | Err(before)) = update;
        if let Some(core) = watched_core {
            core.unparker.unpark();
        }
        if is_last(before) {
            // SAFETY: the orphan's count on the core has passed to us (invariant 5, core lifetime).
            unsafe {
                if before & INBOXED == 0 {
                    core.as_ref().inbox.push(self);
                }
                Core::drop_count(core);
            }
        }
    }

    pub(super) fn share_core(self) -> Arc<Core> {
        let core = self.core.as_ptr().cast_const();
        // SAFETY: the pointer came from `Arc::into_raw`, and the core is alive (invariant 5, core
        // lifetime).
        unsafe {
            Arc::increment_strong_count(core);
            Arc::from_raw(core)
        }
    }

    /// Adds up the wakers of a cell that has just been released, and says whether it can be freed.
    #[inline]
    pub(super) fn release_wakers(self) -> bool {
        // With no waker left there is none to clone, so a count of zero is final.
        let home = i32::from(self.home_wakers.get()) * ONE_WAKER;
        self.shared.0.load(Acquire) + home == 0 || self.make_orphan(home)
    }

    #[cold]
    fn make_orphan(self, home: i32) -> bool {
        let core = self.share_core();
        let state = self.shared.0.fetch_add(home + ORPHAN, AcqRel) + home;
        if wakers(state) != 0 {
            // The last waker gives this count up.
            let _ = Arc::into_raw(core);
            return false;
        }
        state & INBOXED == 0
    }

    /// Whether a waker could still wake the task. If so, dropping one elsewhere will unpark.
    pub(super) fn watch_wakers(self) -> bool {
        let home = i32::from(self.home_wakers.get());
        let is_live = |state| state & INBOXED != 0 || wakers(state) + home != 0;
        let watch = |state| is_live(state).then_some(state | WATCHED);
        self.shared.0.fetch_update(AcqRel, Acquire, watch).is_ok()
    }
}

impl Core {
    /// Queues the tasks that other threads have woken, and frees returned orphans. Only at home.
    pub(super) fn drain_inbox(&self) {
        if self.inbox.is_empty() {
            return;
        }
        // The bound stops a thread that keeps waking from holding us here. It unparks us anyway.
        for _ in 0..self.inbox.len() {
            let task = loop {
                match self.inbox.steal() {
                    Steal::Success(task) => break task,
                    Steal::Empty => return,
                    Steal::Retry => {}
                }
            };
            let state = task.shared.0.fetch_and(!(INBOXED | WATCHED), AcqRel);
            if state & ORPHAN == 0 {
                task.schedule();
            } else if wakers(state) == 0 {
                // SAFETY: the cell is released, with no wakers and out of the inbox (invariant 4,
                // reuse).
                unsafe { self.arena.free(task.block()) };
            }
        }
    }
}
