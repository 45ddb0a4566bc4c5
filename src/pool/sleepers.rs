//! The workers that have nothing to do.
//!
//! No job waits while a worker sleeps, because:
//!
//! 1. Whoever makes a job visible then calls [`Sleepers::call_one`], and a worker enlists before it
//!    last looks for jobs. Each puts a fence between its two steps, so one of them sees the other.
//! 2. Only one worker is called at a time, which keeps a burst of jobs from costing a system call
//!    each. That worker calls the next if it sees a job that it is not starting.
//! 3. A worker is on the list only while it runs no task, so a call is never left waiting behind one.

use crate::rt::park::Unparker;
use crate::sys::primitives::atomic::{AtomicBool, Ordering, fence};
use crate::sys::primitives::{Mutex, lock};

pub(super) struct Sleepers {
    list: Mutex<List>,
    /// Someone sleeps, and nobody has been called. Spares a busy pool the lock.
    can_call: AtomicBool,
}

struct List {
    /// The latest to fall asleep comes last and is called first, as its caches are warmest.
    asleep: Vec<(usize, Unparker)>,
    called: Option<usize>,
}

impl Sleepers {
    pub(super) fn new() -> Self {
        Self {
            list: Mutex::new(List {
                asleep: Vec::new(),
                called: None,
            }),
            can_call: AtomicBool::new(false),
        }
    }

    /// Lists `worker` while `rest` runs, which must look for work once more before it parks.
    /// Returns whether the worker was called.
    pub(super) fn while_listed(
        &self,
        worker: usize,
        unparker: Unparker,
        rest: impl FnOnce(),
    ) -> bool {
        self.update(|list| list.asleep.push((worker, unparker)));
        fence(Ordering::SeqCst);
        rest();
        let was_called = self.update(|list| {
            list.asleep.retain(|(sleeper, _)| *sleeper != worker);
            list.called.take_if(|called| *called == worker).is_some()
        });
        fence(Ordering::SeqCst);
        was_called
    }

    #[inline]
    pub(super) fn call_one(&self) {
        fence(Ordering::SeqCst);
        if !self.can_call.load(Ordering::Relaxed) {
            return;
        }
        let chosen = self.update(|list| {
            if list.called.is_some() {
                return None;
            }
            let (worker, unparker) = list.asleep.pop()?;
            list.called = Some(worker);
            Some(unparker)
        });
        if let Some(unparker) = chosen {
            unparker.unpark();
        }
    }

    /// Whether a listed worker can be sure that no call has gone out.
    pub(super) fn is_quiet(&self) -> bool {
        self.can_call.load(Ordering::Relaxed)
    }

    pub(super) fn wake_all(&self) {
        for (_, unparker) in self.update(|list| std::mem::take(&mut list.asleep)) {
            unparker.unpark();
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut List) -> T) -> T {
        let mut list = lock(&self.list);
        let result = change(&mut list);
        let can_call = list.called.is_none() && !list.asleep.is_empty();
        self.can_call.store(can_call, Ordering::Relaxed);
        result
    }
}
