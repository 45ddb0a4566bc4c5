//! Which of one stack's pages have gone unused, as told from one look in each sweep.
//!
//! A stack that has not run since the last look has used no pages. For one that keeps running, only
//! the kernel knows: so its deepest page is given back, and if that is still missing after the
//! stack has run again, the others follow.

use std::cell::Cell;

use super::{Record, os};

/// A stack that keeps running is put to that test once in this many sweeps.
const SWEEPS_PER_TEST: u8 = 8;
/// A fiber that keeps going deep again is left alone for up to this many idle sweeps.
const MOST_PATIENCE: u8 = 16;

#[derive(Default)]
pub(super) struct Age {
    /// The depth in pages that it had when its deepest page went, or zero.
    tested_at: Cell<u32>,
    idle_sweeps: Cell<u8>,
    busy_sweeps: Cell<u8>,
    /// How many idle sweeps its fiber has earned. It is doubled each time that pages go.
    patience: Cell<u8>,
    /// It is known to hold no pages but those that it needs.
    is_bare: Cell<bool>,
}

/// What a look at a stack came to.
#[derive(Clone, Copy, Default)]
pub(super) struct Look {
    /// The work done, counting one for a system call and one for each page given back.
    pub(super) effort: usize,
    /// A later look may find more to give back, even if nothing runs in between.
    pub(super) is_pending: bool,
}

impl Age {
    /// Counts a sweep, and returns how many in a row have found that the stack had not run.
    pub(super) fn count_sweep(&self, has_run: bool) -> u8 {
        match has_run {
            true => self.idle_sweeps.set(0),
            false => self.idle_sweeps.update(|sweeps| sweeps.saturating_add(1)),
        }
        self.idle_sweeps.get()
    }

    /// Forgets the habits of a fiber that has ended.
    pub(super) fn forget_fiber(&self) {
        self.patience.set(0);
    }
}

impl Record {
    /// Gives back the pages below `stack_pointer` if they have gone unused.
    ///
    /// # Safety
    ///
    /// The stack needs nothing below `stack_pointer`, which lies in it (4: nothing below).
    pub(super) unsafe fn look(&self, stack_pointer: *mut u8, has_run: bool) -> Look {
        let (age, needed) = (&self.age, self.memory.pages_needed(stack_pointer));
        let is_stale = age.count_sweep(has_run) >= (age.patience.get() / 2).max(1);
        let mut is_test_due = false;
        if has_run {
            age.is_bare.set(false);
            let sweeps = (age.busy_sweeps).replace((age.busy_sweeps.get() + 1) % SWEEPS_PER_TEST);
            is_test_due = sweeps == 0 || age.tested_at.get() != 0;
        }
        let mut effort = 0;
        if is_test_due || (is_stale && !age.is_bare.get()) {
            let (held, tested_at) = (self.memory.pages_held(), age.tested_at.take());
            let kept = match tested_at {
                _ if is_stale || held <= needed => needed,
                0 => {
                    age.tested_at.set(held);
                    held - 1
                }
                _ if held < tested_at || !os::SEES_PAGES_RETURN => needed,
                _ => held,
            };
            // What a test takes is expected back.
            self.pages.set(if kept == needed { kept } else { held });
            age.is_bare.set(kept == needed);
            if kept < held {
                // SAFETY: `kept` is at least `needed`, and the caller vouches for that.
                unsafe { self.memory.keep_only(kept) };
                if is_stale {
                    let doubled = |sweeps: u8| (2 * sweeps).clamp(1, 2 * MOST_PATIENCE);
                    age.patience.update(doubled);
                }
            }
            effort = 1 + held.saturating_sub(kept) as usize;
        }
        let is_pending = !age.is_bare.get();
        Look { effort, is_pending }
    }
}
