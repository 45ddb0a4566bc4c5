//! The round of all a thread's stacks, which gives back what has gone unused, a slice at a time.
//!
//! The numbers in safety comments are the invariants of the parent module.

use std::cell::Cell;
use std::ptr::NonNull;
use std::time::{Duration, Instant};

use super::age::Look;
use super::pool::Pool;
use super::{HOOKS, Record, User, os};

/// The time from the end of one sweep to the start of the next,
const PERIOD: Duration = Duration::from_secs(1);
/// or this much for each stack if that is longer, which keeps sweeps to a small part of the time.
const PERIOD_FOR_EACH_STACK: Duration = Duration::from_micros(10);
/// How long a sweep holds up its thread at a time.
const SLICE: Duration = Duration::from_micros(150);
/// The clock is read after this much effort, as a [`Look`] counts it, and one for each look.
const EFFORT_PER_READING: usize = 64;

pub(super) struct Sweep {
    /// The address that the sweep in progress has reached.
    cursor: Cell<Option<usize>>,
    /// When the last slice ended.
    rested_since: Cell<Option<Instant>>,
    /// Another sweep may find something: a stack said so, or code has run since this one began.
    is_wanted: Cell<bool>,
}

impl Sweep {
    pub(super) const fn new() -> Self {
        Self {
            cursor: Cell::new(None),
            rested_since: Cell::new(None),
            is_wanted: Cell::new(false),
        }
    }

    /// Hears that a fiber may have run.
    #[inline]
    pub(super) fn note_activity(&self) {
        self.is_wanted.set(true);
    }

    #[inline]
    pub(super) fn has_work(&self) -> bool {
        // Loom's models must repeat exactly, whatever the time.
        (self.is_wanted.get() || self.cursor.get().is_some()) && !cfg!(twoply_loom)
    }

    /// Does a slice if one is due. Returns how soon the next is, unless there is nothing to do.
    pub(super) fn advance(&self, pool: &Pool, now: Instant) -> Option<Duration> {
        let stacks = u32::try_from(pool.allocated()).unwrap_or(u32::MAX);
        let period = PERIOD.max(PERIOD_FOR_EACH_STACK * stacks);
        let rest = || match self.cursor.get() {
            None => period,
            Some(_) => Duration::ZERO,
        };
        let since = self.rested_since.get().unwrap_or(now);
        self.rested_since.set(Some(since));
        let mut rested = now.saturating_duration_since(since);
        if self.has_work() && rested >= rest() {
            self.rested_since.set(Some(self.slice(pool, now, period)));
            rested = Duration::ZERO;
        }
        (self.has_work() && pool.allocated() > 0).then(|| rest().saturating_sub(rested))
    }

    /// Returns the time at its end.
    fn slice(&self, pool: &Pool, start: Instant, period: Duration) -> Instant {
        if self.cursor.get().is_none() {
            self.cursor.set(Some(0));
            self.is_wanted.set(false);
        }
        let mut now = start;
        while self.cursor.get().is_some() && now - start < SLICE {
            let (mut effort, mut expired) = (0, Vec::new());
            while effort < EFFORT_PER_READING
                && let Some(pointer) = self.next()
            {
                // SAFETY: the record is one of this thread's (1: one owner).
                let look = unsafe {
                    match pointer.as_ref().user.get() {
                        User::Returned | User::Pool => {
                            look_at_pooled(pool, pointer, now, period, &mut expired)
                        }
                        user => look_at_used(user),
                    }
                };
                effort += 1 + look.effort;
                self.is_wanted.update(|wanted| wanted || look.is_pending);
            }
            pool.note_released(expired.len());
            // SAFETY: no frame lives on a pooled stack (3: no live frames).
            unsafe { os::Memory::release(expired) };
            now = Instant::now();
        }
        now
    }

    fn next(&self) -> Option<NonNull<Record>> {
        let next = os::record_above(self.cursor.get()?);
        // SAFETY: the record is one of this thread's (1: one owner).
        let end = |record: NonNull<Record>| unsafe { record.as_ref() }.memory.usable().end.addr();
        self.cursor.set(next.map(end));
        next
    }
}

/// # Safety
///
/// The record is in `pool`, and is not borrowed.
unsafe fn look_at_pooled(
    pool: &Pool,
    pointer: NonNull<Record>,
    now: Instant,
    period: Duration,
    expired: &mut Vec<os::Memory>,
) -> Look {
    // SAFETY: the caller vouches for the record, which is not used once it has expired. A pooled
    // stack needs nothing below its top (3: no live frames).
    unsafe {
        let record = pointer.as_ref();
        let (shelf, pages) = (pool.shelf(record.size), record.pages.get());
        record.age.forget_fiber();
        let mut effort = 0;
        if matches!(record.user.replace(User::Pool), User::Returned) {
            effort = record.look(record.memory.top(), true).effort;
            shelf.add_room(pages as isize - record.pages.get() as isize);
        } else {
            let unused = period * record.age.count_sweep(false).into();
            if unused >= shelf.patience() {
                // Its last use was up to a period before the first look that missed it.
                expired.push(shelf.expire(pointer, now, unused + period / 2));
                let (effort, is_pending) = (pages as usize, false);
                return Look { effort, is_pending };
            }
        }
        let is_pending = true;
        Look { effort, is_pending }
    }
}

/// # Safety
///
/// `user` is that of one of this thread's stacks.
unsafe fn look_at_used(user: User) -> Look {
    let mut all = Look::default();
    let hooks = HOOKS.get().expect("set before the first stack");
    // SAFETY: the user lasts while it has the stack (5: known user), and the hook shows only where
    // stacks are suspended (4: nothing below).
    unsafe {
        (hooks.for_each_suspended)(user, &mut |stack, stack_pointer, has_run| {
            if stack.contains(stack_pointer) {
                let look = stack.record().look(stack_pointer, has_run);
                all.effort += look.effort;
                all.is_pending |= look.is_pending;
            }
        });
    }
    all
}
