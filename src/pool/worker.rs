//! A worker's loop: start the jobs it has room for, run its tasks, and sleep when there are none.

use std::cell::Cell;
use std::time::{Duration, Instant};
use std::{mem, ptr};

use super::Shared;
use super::admission::Admission;
use super::queue::Batch;
use crate::executor::Executor;
use crate::remote::Job;
use crate::rt::context::thread_driver;
use crate::rt::executor::Run;
use crate::sys::primitives::per_thread;

/// While jobs keep coming this close together, a worker waits for the next one awake, because being
/// woken takes about as long.
const LINGER: Duration = Duration::from_micros(50);

per_thread! {
    /// The address of the pool that this thread works for. It stays set through the thread's
    /// destructors, which may drop the pool.
    static OWN_POOL: Cell<usize> = Cell::new(0);
}

pub(super) fn is_worker_of(pool: &Shared) -> bool {
    OWN_POOL.try_with(Cell::get).ok() == Some(ptr::from_ref(pool).addr())
}

/// Works until the pool is shut down.
pub(super) fn run(pool: &Shared, index: usize, batch: Batch) {
    OWN_POOL.with(|own| own.set(ptr::from_ref(pool).addr()));
    let mut worker = Worker {
        pool,
        index,
        batch,
        admission: Admission::new(),
        owes_call: false,
        is_in_demand: false,
    };
    let executor = Executor::new();
    executor.enter(|run| {
        while !pool.is_closed() {
            let queue_was_empty = worker.start_jobs(run);
            if run.has_runnable() {
                run.round();
            } else if queue_was_empty {
                worker.sleep(run);
            }
        }
    });
    // The shutdown cannot have seen a batch that this worker was moving.
    pool.queues.cancel_all();
}

struct Worker<'a> {
    pool: &'a Shared,
    index: usize,
    batch: Batch,
    admission: Admission,
    /// There may be jobs that no sleeper has been told of: this worker was called, or moved a batch.
    owes_call: bool,
    /// The last sleep was ended by a call within `LINGER`.
    is_in_demand: bool,
}

impl Worker<'_> {
    /// Returns whether it ran out of jobs before it ran out of room.
    fn start_jobs(&mut self, run: &mut Run<'_, '_>) -> bool {
        for _ in 0..self.admission.room(run.scheduler().runnable()) {
            let job = self.take_job();
            self.pass_on_call();
            let Some(job) = job else {
                self.admission.queue_was_empty(run.scheduler().runnable());
                return true;
            };
            self.admission.job_started();
            // Its first poll is now. Behind a long poll in the run queue, it could not be stolen.
            job.start();
            run.count_poll();
            if self.pool.is_closed() {
                break;
            }
        }
        self.pass_on_call();
        false
    }

    fn take_job(&mut self) -> Option<Job> {
        self.batch.pop().or_else(|| {
            let job = self.batch.refill(&self.pool.queues)?;
            self.owes_call = true;
            Some(job)
        })
    }

    /// Must come before any user code, which may run for long.
    fn pass_on_call(&mut self) {
        if mem::take(&mut self.owes_call) && self.pool.queues.has_jobs() {
            self.pool.sleepers.call_one();
        }
    }

    fn sleep(&mut self, run: &mut Run<'_, '_>) {
        let (pool, since) = (self.pool, Instant::now());
        // A lingering worker hears only calls, so it must have no task that could be woken.
        let lingers = self.is_in_demand && run.scheduler().live_tasks() == 0;
        let unparker = thread_driver().unparker();
        self.owes_call = pool.sleepers.while_listed(self.index, unparker, || {
            if pool.is_closed() || pool.queues.has_jobs() {
                return;
            }
            while lingers && pool.sleepers.is_quiet() && since.elapsed() < LINGER {
                std::thread::yield_now();
            }
            run.park(None);
        });
        self.is_in_demand = self.owes_call && !cfg!(twoply_loom) && since.elapsed() < LINGER;
    }
}
