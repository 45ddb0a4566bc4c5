//! The workers that have nothing to do.
//!
//! No job waits while a worker sleeps, because:
//!
//! 1. Whoever makes a job visible then calls [`Sleepers::call_one`], and a worker enlists before it
//!    last looks for jobs. Each puts a fence between its two steps, so one of them sees the other.
//! 2. Only one worker is called at a time, which keeps a burst of jobs from costing a system call
//!    each. That worker calls the next if it sees a job that it is not starting.
//! 3. A worker is on the list only while it runs no task, so a call is never left waiting behind one.
//!    The exception is a worker with a host, which runs tasks while it is listed. Unless its thread
//!    is asleep it is only told of the job, and the call goes on to the next. If it is asleep, it
//!    answers the call before it runs whatever else has woken it.
//! 4. A worker that sleeps though it sees a job makes a call after it has enlisted.

use std::sync::Arc;
use std::task::Waker;

use super::shares::is_much_less;
use crate::sys::primitives::atomic::{AtomicBool, Ordering, fence};
use crate::sys::primitives::{Mutex, lock};

pub(super) struct Sleepers {
    list: Mutex<List>,
    /// Someone sleeps, and nobody has been called. Spares a busy pool the lock.
    can_call: AtomicBool,
    /// The fewest tasks that a listed or called worker has. It is only a hint, so loom need not see it.
    fewest_tasks: std::sync::atomic::AtomicUsize,
}

struct List {
    /// The last is called first. It has the fewest tasks, and among equals the warmest caches.
    asleep: Vec<Sleeper>,
    /// A worker, and how many tasks it has.
    called: Option<(usize, usize)>,
}

#[derive(Clone)]
pub(super) struct Sleeper {
    pub(super) worker: usize,
    pub(super) waker: Waker,
    pub(super) tasks: usize,
    /// For a worker with a host, whether its thread really sleeps. A call clears it.
    pub(super) is_asleep: Option<Arc<std::sync::atomic::AtomicBool>>,
}

impl Sleepers {
    pub(super) fn new() -> Self {
        Self {
            list: Mutex::new(List {
                asleep: Vec::new(),
                called: None,
            }),
            can_call: AtomicBool::new(false),
            fewest_tasks: usize::MAX.into(),
        }
    }

    /// Lists a worker, which must look for work once more before it parks.
    pub(super) fn enlist(&self, sleeper: Sleeper) {
        self.update(|list| {
            let place = list.asleep.partition_point(|it| it.tasks >= sleeper.tasks);
            list.asleep.insert(place, sleeper);
        });
        fence(Ordering::SeqCst);
    }

    /// Takes `worker` off the list, and returns whether it was called.
    pub(super) fn leave(&self, worker: usize) -> bool {
        let was_called = self.update(|list| {
            list.asleep.retain(|sleeper| sleeper.worker != worker);
            list.called.take_if(|called| called.0 == worker).is_some()
        });
        fence(Ordering::SeqCst);
        was_called
    }

    #[inline]
    pub(super) fn call_one(&self) {
        fence(Ordering::SeqCst);
        if self.can_call.load(Ordering::Relaxed) {
            self.call_listed();
        }
    }

    fn call_listed(&self) {
        let choose = |list: &mut List| {
            let sleeper = list.asleep.pop_if(|_| list.called.is_none())?;
            let is_asleep = (sleeper.is_asleep).is_none_or(|it| it.swap(false, Ordering::SeqCst));
            list.called = is_asleep.then_some((sleeper.worker, sleeper.tasks));
            Some((sleeper.waker, is_asleep))
        };
        while let Some((waker, is_asleep)) = self.update(choose) {
            waker.wake();
            if is_asleep {
                break;
            }
        }
    }

    /// Whether a sleeper should take the next job instead.
    #[inline]
    pub(super) fn has_much_fewer_tasks_than(&self, tasks: usize) -> bool {
        tasks > 2 && is_much_less(self.fewest_tasks.load(Ordering::Relaxed), tasks)
    }

    pub(super) fn wake_all(&self) {
        for sleeper in self.update(|list| std::mem::take(&mut list.asleep)) {
            sleeper.waker.wake();
        }
    }

    fn update<T>(&self, change: impl FnOnce(&mut List) -> T) -> T {
        let mut list = lock(&self.list);
        let result = change(&mut list);
        let can_call = list.called.is_none() && !list.asleep.is_empty();
        self.can_call.store(can_call, Ordering::Relaxed);
        let really_sleeps = |it: &&Sleeper| {
            it.is_asleep
                .as_ref()
                .is_none_or(|it| it.load(Ordering::Relaxed))
        };
        let next = list.asleep.last().filter(really_sleeps).map(|it| it.tasks);
        let fewest = next.into_iter().chain(list.called.map(|it| it.1)).min();
        self.fewest_tasks
            .store(fewest.unwrap_or(usize::MAX), Ordering::Relaxed);
        result
    }
}
