//! Which pool's end waits for this thread, so that the thread never waits for that end in turn.

use std::cell::Cell;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::workers::Shared;
use crate::sys::fork::PerProcess;
use crate::sys::primitives::per_thread;

/// A pool, by its address.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Membership(usize);

per_thread! {
    /// It stays set through the thread's destructors, which may drop the pool.
    static OWN: Cell<Option<Membership>> = Cell::new(None);
}

/// A thread of the first pool is waiting for the second to end.
type Wait = (Membership, Membership);

fn waits() -> MutexGuard<'static, Vec<Wait>> {
    static WAITS: PerProcess<Mutex<Vec<Wait>>> = PerProcess::new();
    WAITS.get().lock().unwrap_or_else(PoisonError::into_inner)
}

impl Membership {
    pub(super) fn of(pool: &Shared) -> Self {
        Self(std::ptr::from_ref(pool).addr())
    }

    pub(crate) fn current() -> Option<Self> {
        OWN.try_with(Cell::get).ok().flatten()
    }

    /// Makes this thread one of the pool's own.
    pub(crate) fn join(self) {
        OWN.with(|own| own.set(Some(self)));
    }

    /// Calls `wait`, which lasts until the pool has ended, unless that end waits for this thread.
    pub(super) fn await_end(self, wait: impl FnOnce()) {
        let Some(own) = Self::current() else {
            return wait();
        };
        let mut all = waits();
        if self.waits_for(own, &all) {
            return;
        }
        all.push((own, self));
        drop(all);
        wait();
        let mut all = waits();
        let place = all.iter().position(|it| *it == (own, self));
        all.swap_remove(place.expect("it was listed above"));
    }

    /// `waits` has no cycle, since none is let in.
    fn waits_for(self, other: Self, waits: &[Wait]) -> bool {
        let leads_on = |&(from, to): &Wait| from == self && to.waits_for(other, waits);
        self == other || waits.iter().any(leads_on)
    }
}
