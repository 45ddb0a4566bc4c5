//! The thread's pool of stacks, and when it gives memory back.
//!
//! Taking and returning a stack is a pop and a push on the list for its size. Every few dozen
//! returns, and when the executor is idle, [`Pool::tidy`] applies three rules:
//!
//! - **Count.** The pool holds at most [`CAPACITY`] stacks. The larger a burst beyond that, the
//!   fewer it keeps as the burst ends: they lie scattered, each with page tables of its own.
//! - **Depth.** Nothing cheap tells how deep a stack has grown, but each page of it cost the
//!   thread a page fault. After [`FAULT_BUDGET`] faults a new epoch begins, in which every stack
//!   is trimmed to its top page once. Shallow fibers cause no faults, and so no trimming.
//! - **Age.** Once in a [`SWEEP_PERIOD`], a sweep begins a new epoch in any case, and releases the
//!   stacks that have not been used since the sweep before.
//!
//! The numbers in safety comments are the invariants of the parent module.

use std::cell::Cell;
use std::io;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use super::{MAX_SIZE, MIN_SIZE, Record, os};
use crate::sys::thread_end::{Stage, release_at};

const CAPACITY: usize = 16_384;
/// What the pool may hold after a burst of any size.
const RESERVE: usize = 256;
/// So few stacks are the working set of a steady load, and only sweeps trim them as they return.
const WORKING_SET: usize = 16;
const FAULT_BUDGET: u64 = 8192;
const SWEEP_PERIOD: Duration = Duration::from_secs(1);
/// Counting page faults is a system call, so it is done no more often than this.
const FAULT_PERIOD: Duration = Duration::from_millis(1);
/// The total size of the stacks that are returned between two tidyings.
const TIDY_BYTES: usize = 32 << 20;
const SIZES: usize = (MAX_SIZE / MIN_SIZE).ilog2() as usize + 1;

type List = Cell<Option<NonNull<Record>>>;

struct Pool {
    lists: [List; SIZES],
    pooled: Cell<usize>,
    /// Stacks in use, pooled or forgotten. It falls short once the pool has started afresh.
    allocated: Cell<usize>,
    bytes_until_tidy: Cell<usize>,
    epoch: Cell<u64>,
    /// The epoch that the last sweep began.
    swept_epoch: Cell<u64>,
    faults_at_epoch: Cell<u64>,
    faults_counted_at: Cell<Option<Instant>>,
    swept_at: Cell<Option<Instant>>,
    /// The most stacks that have existed since the pool last ran dry below its capacity.
    peak: Cell<usize>,
    life: Cell<Life>,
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

/// Takes a pooled stack of `size`, which has been rounded up.
#[inline]
pub(super) fn take(size: usize) -> Option<NonNull<Record>> {
    POOL.with(|pool| {
        let list = pool.list(size);
        let record = list.get()?;
        // SAFETY: the list owns the record (1: one owner).
        list.set(unsafe { record.as_ref() }.next.get());
        pool.pooled.set(pool.pooled.get() - 1);
        Some(record)
    })
}

/// Gets a new stack of `size`, which has been rounded up, from the system.
pub(super) fn allocate(size: usize) -> io::Result<NonNull<Record>> {
    os::prepare_thread()?;
    POOL.with(|pool| {
        pool.arrange_closing();
        let memory = os::Memory::new(size, pool.allocated.get()).or_else(|_| {
            // Pooled stacks of other sizes may hold what has run out.
            pool.release_where(|_| true);
            os::Memory::new(size, pool.allocated.get())
        })?;
        let allocated = pool.allocated.get() + 1;
        pool.allocated.set(allocated);
        pool.peak.set(match allocated {
            ..=CAPACITY => CAPACITY,
            _ => allocated.max(pool.peak.get()),
        });
        // The fault for the top page says nothing of depth.
        pool.faults_at_epoch.set(pool.faults_at_epoch.get() + 1);
        Ok(os::store_record(Record {
            memory,
            size,
            next: Cell::new(None),
            epoch: Cell::new(pool.new_stamp()),
            idle: Cell::new(false),
        }))
    })
}

/// Returns a stack to the pool.
///
/// # Safety
///
/// The caller gives up its ownership of the record, and no frame lives on the stack.
#[inline]
pub(super) unsafe fn put(pointer: NonNull<Record>) {
    // SAFETY: the pool lasts for the length of this call. With the work inside it, `with` is not
    // inlined (`generators/fiber-create`).
    let pool = unsafe { &*POOL.with(std::ptr::from_ref) };
    // The borrow of the record ends here, because `tidy` may unmap it.
    let size = {
        // SAFETY: the caller owns the record.
        let record = unsafe { pointer.as_ref() };
        if record.epoch.get() != pool.epoch.get() {
            pool.refresh(record);
        }
        record.idle.set(false);
        record
            .next
            .set(pool.list(record.size).replace(Some(pointer)));
        record.size
    };
    pool.pooled.set(pool.pooled.get() + 1);
    let (bytes, overdrawn) = pool.bytes_until_tidy.get().overflowing_sub(size);
    pool.bytes_until_tidy.set(bytes);
    if overdrawn {
        pool.tidy();
    }
}

/// How many of this thread's stacks are in use, and how many are pooled.
pub(crate) fn counts() -> (usize, usize) {
    POOL.with(|pool| (pool.in_use(), pool.pooled.get()))
}

/// Lets a thread that is about to sleep give memory back. Returns how soon to call again, if
/// there is more to give.
#[inline]
pub(crate) fn tidy_when_idle() -> Option<Duration> {
    POOL.with(|pool| {
        (pool.pooled.get() > 0).then(|| {
            let (now, swept_at) = pool.tidy();
            SWEEP_PERIOD.saturating_sub(now - swept_at)
        })
    })
}

impl Pool {
    const fn new() -> Self {
        Self {
            lists: [const { Cell::new(None) }; SIZES],
            pooled: Cell::new(0),
            allocated: Cell::new(0),
            bytes_until_tidy: Cell::new(0),
            epoch: Cell::new(1),
            swept_epoch: Cell::new(0),
            faults_at_epoch: Cell::new(0),
            faults_counted_at: Cell::new(None),
            swept_at: Cell::new(None),
            peak: Cell::new(CAPACITY),
            life: Cell::new(Life::New),
        }
    }

    fn arrange_closing(&self) {
        let close = || {
            POOL.with(|pool| {
                pool.life.set(Life::Closed);
                pool.tidy();
            });
        };
        if self.life.get() == Life::New {
            let is_open = release_at(Stage::Stacks, close);
            self.life
                .set(if is_open { Life::Open } else { Life::Closed });
        }
    }

    #[inline]
    fn list(&self, size: usize) -> &List {
        &self.lists[(size.trailing_zeros() - MIN_SIZE.trailing_zeros()) as usize]
    }

    fn in_use(&self) -> usize {
        self.allocated.get().saturating_sub(self.pooled.get())
    }

    /// The epoch to note on a stack that holds no deep pages. Under a memory checker it is always
    /// a past one, so that each return passes through `refresh` at no cost to other programs.
    fn new_stamp(&self) -> u64 {
        self.epoch.get() - u64::from(os::is_checked())
    }

    /// Deals with a returning stack that was last trimmed in an earlier epoch.
    #[cold]
    fn refresh(&self, record: &Record) {
        record.memory.forget_frames();
        let missed_sweep = record.epoch.get() < self.swept_epoch.get();
        let in_working_set = self.pooled.get() < WORKING_SET && record.size <= TIDY_BYTES / 8;
        if !os::is_checked() && (missed_sweep || !in_working_set) {
            self.trim(record);
        }
    }

    fn trim(&self, record: &Record) {
        // SAFETY: the pool sees only stacks that no frame lives on (3: no live frames).
        unsafe { record.memory.trim() };
        record.epoch.set(self.new_stamp());
    }

    /// Applies the rules at the top of this file. Returns the time, and that of the last sweep.
    #[cold]
    fn tidy(&self) -> (Instant, Instant) {
        let now = Instant::now();
        self.arrange_closing();
        if self.life.get() == Life::Closed {
            self.bytes_until_tidy.set(0);
            self.release_where(|_| true);
            return (now, now);
        }
        self.bytes_until_tidy.set(TIDY_BYTES);
        self.limit_count();
        let mut swept_at = self.swept_at.get().unwrap_or(now);
        if now - swept_at >= SWEEP_PERIOD {
            swept_at = now;
            self.epoch.set(self.epoch.get() + 1);
            self.swept_epoch.set(self.epoch.get());
            self.release_where(|record| {
                let was_idle = record.idle.replace(true);
                if !was_idle {
                    self.trim(record);
                }
                was_idle
            });
        }
        self.swept_at.set(Some(swept_at));
        if (self.faults_counted_at.get()).is_none_or(|counted| now - counted >= FAULT_PERIOD) {
            self.faults_counted_at.set(Some(now));
            self.limit_depth();
        }
        (now, swept_at)
    }

    fn limit_count(&self) {
        let after_burst = CAPACITY * CAPACITY / self.peak.get();
        let limit = after_burst.max(self.in_use() / 4).clamp(RESERVE, CAPACITY);
        if self.pooled.get() > limit {
            // Releasing many at once lets neighbours share a system call.
            let surplus = self.pooled.get() - limit + RESERVE / 2;
            self.release_up_to(surplus, |_| true);
        }
    }

    fn limit_depth(&self) {
        let faults = os::page_faults();
        if faults.saturating_sub(self.faults_at_epoch.get()) > FAULT_BUDGET {
            self.faults_at_epoch.set(faults);
            self.epoch.set(self.epoch.get() + 1);
            self.release_where(|record| {
                if !record.idle.get() {
                    self.trim(record);
                }
                false
            });
        }
    }

    fn release_where(&self, unwanted: impl FnMut(&Record) -> bool) {
        self.release_up_to(usize::MAX, unwanted);
    }

    /// Shows pooled stacks to `unwanted` until it has picked `most`, and releases those.
    fn release_up_to(&self, most: usize, mut unwanted: impl FnMut(&Record) -> bool) {
        let mut released = Vec::new();
        for mut link in &self.lists {
            while let Some(pointer) = link.get().filter(|_| released.len() < most) {
                // SAFETY: the list owns the record (1: one owner).
                let record = unsafe { pointer.as_ref() };
                if unwanted(record) {
                    link.set(record.next.get());
                    // SAFETY: the list has just given the record up.
                    released.push(unsafe { os::take_record(pointer) }.memory);
                } else {
                    link = &record.next;
                }
            }
        }
        self.pooled.set(self.pooled.get() - released.len());
        self.allocated
            .update(|allocated| allocated.saturating_sub(released.len()));
        // SAFETY: no frame lives on a pooled stack (3: no live frames).
        unsafe { os::Memory::release(released) };
    }
}
