//! The lanes of one thread that changes may still join.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::key::Key;
use super::lane::{Item, Lane};
use super::ledger::Ledger;
use crate::fs::job::Job;

/// This many are kept though they are idle.
const FEW: usize = 8;

/// No blocking thread touches this, so it has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct Lanes {
    open: Mutex<Open>,
    /// There has been a change since they were last closed.
    may_be_busy: AtomicBool,
}

#[derive(Default)]
struct Open {
    lanes: BTreeMap<Key, Arc<Lane>>,
    /// How many were left when the idle ones were last dropped.
    after_sweep: usize,
}

impl Lanes {
    fn open(&self) -> MutexGuard<'_, Open> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn push(&self, ledger: &'static Ledger, claim: Key, mut item: Item) {
        let mut open = self.open();
        self.may_be_busy.store(true, Ordering::Relaxed);
        while let Err(refused) = match open.lanes.get(&claim) {
            Some(lane) => lane.push(item),
            None => Err(item),
        } {
            item = refused;
            if open.lanes.len() > 2 * open.after_sweep + FEW {
                open.lanes.retain(|_, lane| lane.is_busy());
                open.after_sweep = open.lanes.len();
            }
            open.lanes.insert(claim, Lane::new(ledger, claim));
        }
    }

    #[inline]
    fn may_be_busy(&self) -> bool {
        self.may_be_busy.load(Ordering::Relaxed)
    }

    /// Whether `claim` has changes that the ledger does not know of.
    pub(super) fn is_busy(&self, claim: Key) -> bool {
        self.may_be_busy() && (self.open().lanes.get(&claim)).is_some_and(|lane| lane.is_busy())
    }

    pub(super) fn are_idle(&self) -> bool {
        !self.open().lanes.values().any(|lane| lane.is_busy())
    }

    /// Ends when those changes are done. `None` if there are none.
    #[inline]
    pub(super) fn turn(&self, claim: Key) -> Option<Job<()>> {
        self.may_be_busy()
            .then(|| self.open().lanes.get(&claim)?.turn())?
    }

    /// Tells the ledger of every change, and keeps later ones from joining those.
    pub(super) fn close(&self) {
        if self.may_be_busy() {
            let mut open = self.open();
            let are_few = open.lanes.len() <= FEW;
            open.lanes.retain(|_, lane| lane.close() && are_few);
            open.after_sweep = 0;
            self.may_be_busy.store(false, Ordering::Relaxed);
        }
    }
}
