//! The thread's pool of stacks, and the occasions on which it gives memory back.
//!
//! There is one rule: **memory is kept only while it is being used again.** What has gone unused
//! for a sweep or two goes back, from pooled stacks and from below suspended fibers alike
//! ([`sweep`](super::sweep), [`age`](super::age)). What has never been used twice does not wait for
//! that ([`shelf`](super::shelf)).
//!
//! Taking and returning a stack is a pop and a push on the shelf for its size. A shelf counts
//! pages, and nothing cheap tells how many a stack has. But each cost the thread a page fault, so
//! after [`FAULT_BUDGET`] faults a new epoch begins, in which each stack is measured as it returns.
//!
//! The numbers in safety comments are the invariants of the parent module.

use std::cell::Cell;
use std::io;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use super::shelf::Shelf;
use super::sweep::Sweep;
use super::{MAX_SIZE, MIN_SIZE, Record, User, os, prefetch};
use crate::sys::thread_end::{Stage, release_at};

/// An epoch lasts for this many faults, and one for each page that waves have earned, which pays for
/// measuring their stacks.
const FAULT_BUDGET: u64 = 4096;
/// Tidying takes a system call and perhaps a slice of a sweep, so it is done no more often than this.
const TIDY_PERIOD: Duration = Duration::from_millis(1);
/// A busy thread reads the clock for that at the latest when stacks of this total size have returned.
const TIDY_BYTES: isize = 32 << 20;
/// What one turn of a busy executor counts as.
const TURN_BYTES: usize = TIDY_BYTES as usize / 64;
const SIZES: usize = (MAX_SIZE / MIN_SIZE).ilog2() as usize + 1;

pub(super) struct Pool {
    bytes_until_tidy: Cell<isize>,
    /// What that starts from.
    stride: Cell<isize>,
    epoch: Cell<u16>,
    life: Cell<Life>,
    /// Stacks in use, pooled or forgotten. It falls short once the pool has started afresh.
    allocated: Cell<usize>,
    faults_at_epoch: Cell<u64>,
    next_tidy: Cell<Option<Instant>>,
    sweep: Sweep,
    shelves: [Shelf; SIZES],
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    /// Nothing has arranged to close it, which is also so once it has started afresh.
    New,
    Open,
    /// The thread is ending, so nothing is kept.
    Closed,
}

thread_local! {
    // With no destructor this is cheap to reach, and outlives every stack that other
    // thread-locals hold. Targets such as windows-gnu and Android free it all the same as the
    // thread ends, and it then starts afresh if such a stack returns.
    static POOL: Pool = const { Pool::new() };
}

/// This target frees thread-locals newest first, so the pool may be gone before its [`Stage`].
#[cfg(all(windows, target_env = "gnu"))]
fn close_before_it_is_freed() {
    struct Closer;

    impl Drop for Closer {
        fn drop(&mut self) {
            POOL.with(Pool::close);
        }
    }

    thread_local!(static CLOSER: Closer = const { Closer });
    let _ = CLOSER.try_with(|_| ());
}

/// The pool, for the length of one call from outside. With the work inside it, `with` is not inlined
/// (`generators/fiber-create`).
#[inline(always)]
fn this_thread<'a>() -> &'a Pool {
    // SAFETY: a thread-local outlasts any call on its thread.
    unsafe { &*POOL.with(std::ptr::from_ref) }
}

/// Takes a pooled stack of `size`, which has been rounded up.
#[inline]
pub(super) fn take(size: usize) -> Option<NonNull<Record>> {
    let shelf = this_thread().shelf(size);
    let pointer = shelf.pop()?;
    // SAFETY: the shelf has just given the record up (1: one owner).
    let record = unsafe { pointer.as_ref() };
    record.user.set(User::Unknown);
    if shelf.is_crowded() {
        prefetch::ahead_of(record);
    }
    Some(pointer)
}

/// Gets a new stack of `size`, which has been rounded up, from the system.
pub(super) fn allocate(size: usize) -> io::Result<NonNull<Record>> {
    os::prepare_thread()?;
    POOL.with(|pool| {
        let now = Instant::now();
        pool.tidy(now);
        let memory = os::Memory::new(size, pool.allocated()).or_else(|_| {
            // Pooled stacks of other sizes may hold what has run out.
            pool.release_all();
            os::Memory::new(size, pool.allocated())
        })?;
        if pool.shelf(size).count() == 0 {
            pool.shelf(size).note_shortage(now);
        }
        pool.allocated.set(pool.allocated() + 1);
        // The fault for the top page says nothing of depth.
        pool.faults_at_epoch.set(pool.faults_at_epoch.get() + 1);
        Ok(os::store_record(Record::new(memory, size, pool.stamp())))
    })
}

/// Returns a stack to the pool.
///
/// # Safety
///
/// The caller gives up its ownership of the record, and no frame lives on the stack.
#[inline(always)]
pub(super) unsafe fn put(pointer: NonNull<Record>) {
    let pool = this_thread();
    // SAFETY: the caller owns the record, and the last use here comes before it can be released.
    let record = unsafe { pointer.as_ref() };
    let shelf = pool.shelf(record.size);
    record.user.set(User::Returned);
    // SAFETY: passed on to the caller.
    unsafe { shelf.push(pointer) };
    if pool.count_down(record.size) || shelf.is_crowded() || pool.needs_care(shelf, record) {
        // SAFETY: the record has just been shelved.
        unsafe { finish_return(pointer) };
    }
}

/// # Safety
///
/// The record is on its shelf, and is not borrowed.
#[cold]
#[inline(never)]
unsafe fn finish_return(pointer: NonNull<Record>) {
    let pool = this_thread();
    // SAFETY: the caller vouches for the record, which is not used once it can be released.
    let record = unsafe { pointer.as_ref() };
    let shelf = pool.shelf(record.size);
    if shelf.is_crowded() {
        prefetch::note_return(record);
    }
    if !pool.is_tidy_due() && !pool.needs_care(shelf, record) {
        return;
    }
    let now = Instant::now();
    let is_tidying = pool.begin_tidy(now);
    if record.epoch.replace(pool.stamp()) != pool.epoch.get() {
        record.memory.forget_frames();
        if !os::is_checked() {
            let pages = record.memory.pages_held();
            shelf.add_room(record.pages.replace(pages) as isize - pages as isize);
        }
    }
    if shelf.is_overfull() {
        pool.note_released(shelf.release_surplus(now));
    }
    if is_tidying {
        pool.finish_tidy(now);
    }
}

/// How many of this thread's stacks are in use, and how many are pooled.
pub(crate) fn counts() -> (usize, usize) {
    POOL.with(|pool| {
        let pooled = pool.shelves.iter().map(Shelf::count).sum();
        (pool.allocated().saturating_sub(pooled), pooled)
    })
}

/// Lets an executor that does not sleep give memory back. It calls this between its polls.
#[inline]
pub(crate) fn tidy_when_busy() {
    POOL.with(|pool| {
        if pool.allocated() > 0 && pool.count_down(TURN_BYTES) {
            pool.tidy(Instant::now());
        }
    });
}

/// Lets a thread that is about to sleep give memory back. `has_run` says whether a fiber may have
/// run since the last call. Returns how soon to call again, if there may be more to give.
#[inline]
pub(crate) fn tidy_when_idle(has_run: bool) -> Option<Duration> {
    POOL.with(|pool| {
        if has_run {
            pool.sweep.note_activity();
        }
        let has_work = pool.allocated() > 0 && pool.sweep.has_work();
        let may_sweep = has_work && pool.life.get() == Life::Open;
        may_sweep.then(|| pool.sweep.advance(pool, Instant::now()))?
    })
}

impl Pool {
    const fn new() -> Self {
        Self {
            bytes_until_tidy: Cell::new(0),
            stride: Cell::new(0),
            epoch: Cell::new(0),
            life: Cell::new(Life::New),
            allocated: Cell::new(0),
            faults_at_epoch: Cell::new(0),
            next_tidy: Cell::new(None),
            sweep: Sweep::new(),
            shelves: [const { Shelf::new() }; SIZES],
        }
    }

    #[inline]
    pub(super) fn shelf(&self, size: usize) -> &Shelf {
        &self.shelves[(size.trailing_zeros() - MIN_SIZE.trailing_zeros()) as usize]
    }

    #[inline]
    pub(super) fn allocated(&self) -> usize {
        self.allocated.get()
    }

    pub(super) fn note_released(&self, stacks: usize) {
        self.allocated.set(self.allocated().saturating_sub(stacks));
    }

    /// Says whether it is time to tidy.
    #[inline]
    fn count_down(&self, bytes: usize) -> bool {
        self.bytes_until_tidy.update(|left| left - bytes as isize);
        self.is_tidy_due()
    }

    #[inline]
    fn is_tidy_due(&self) -> bool {
        self.bytes_until_tidy.get() < 0
    }

    /// Whether a stack that has just returned is to be measured, or is one too many.
    #[inline]
    fn needs_care(&self, shelf: &Shelf, record: &Record) -> bool {
        shelf.is_overfull() || record.epoch.get() != self.epoch.get()
    }

    /// The epoch to note on a stack whose pages are known. Under a memory checker it is always a
    /// past one, so that each return passes through `finish_return` at no cost to other programs.
    fn stamp(&self) -> u16 {
        self.epoch.get().wrapping_sub(os::is_checked().into())
    }

    #[cold]
    fn tidy(&self, now: Instant) {
        if self.begin_tidy(now) {
            self.finish_tidy(now);
        }
    }

    /// Does the part that releases nothing, and says whether the rest is to follow.
    fn begin_tidy(&self, now: Instant) -> bool {
        self.sweep.note_activity();
        let is_early = self.next_tidy.get().is_some_and(|due| now < due);
        // Where occasions are rare, none can be spared, and the clock is cheap beside them.
        self.stride.update(|bytes| match is_early {
            true => (2 * bytes).clamp(TURN_BYTES as isize, TIDY_BYTES),
            false => bytes / 8,
        });
        self.bytes_until_tidy.set(self.stride.get());
        if is_early {
            return false;
        }
        self.next_tidy.set(Some(now + TIDY_PERIOD));
        let earned: usize = self.shelves.iter().map(Shelf::earned).sum();
        let (faults, budget) = (os::page_faults(), FAULT_BUDGET + earned as u64);
        // A forked child counts from zero again.
        if faults.abs_diff(self.faults_at_epoch.get()) > budget {
            self.faults_at_epoch.set(faults);
            self.epoch.set(self.epoch.get().wrapping_add(1));
        }
        true
    }

    fn finish_tidy(&self, now: Instant) {
        self.arrange_closing();
        if self.life.get() == Life::Closed {
            return self.close();
        }
        self.sweep.advance(self, now);
        // Unlike a thread that is about to sleep, this one goes on to run more.
        self.sweep.note_activity();
    }

    fn arrange_closing(&self) {
        if self.life.get() == Life::New {
            // After a fresh start, a sweep would take the last pool's stacks to be on these shelves.
            os::forget_records();
            let is_open = release_at(Stage::Stacks, || POOL.with(Self::close));
            #[cfg(all(windows, target_env = "gnu"))]
            close_before_it_is_freed();
            (self.life).set(if is_open { Life::Open } else { Life::Closed });
        }
    }

    fn close(&self) {
        self.life.set(Life::Closed);
        self.bytes_until_tidy.set(0);
        self.next_tidy.set(None);
        self.release_all();
        os::forget_records();
    }

    fn release_all(&self) {
        let pooled = (self.shelves.iter()).flat_map(|shelf| std::iter::from_fn(|| shelf.pop()));
        // SAFETY: the shelves give the records up, and no frame lives on a pooled stack (3: no live
        // frames).
        unsafe {
            let all = Vec::from_iter(pooled.map(|record| os::take_record(record).memory));
            self.note_released(all.len());
            os::Memory::release(all);
        }
    }
}
