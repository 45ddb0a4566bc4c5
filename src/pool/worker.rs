//! A worker's loop: start the jobs it has room for, run its tasks, and sleep when there are none.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::{Context, Poll, Waker};
use std::{io, mem};

use super::admission::Admission;
use super::builder::Host;
use super::queue::Batch;
use super::shares::Lead;
use super::sleepers::Sleeper;
use super::workers::Shared;
use crate::executor::Executor;
use crate::remote::Job;
use crate::rt::context::thread_driver;
use crate::rt::executor::Run;
use crate::rt::task::{SchedulerRef, with_executor};

/// Calls `ready` inside the worker's executor, and works until the pool is shut down.
pub(super) fn run(
    pool: &Shared,
    index: usize,
    batch: Batch,
    host: Option<Host>,
    ready: impl FnOnce(),
) -> io::Result<()> {
    let mut worker = Worker {
        pool,
        index,
        batch,
        admission: Admission::new(),
        lead: Lead::new(),
        owes_call: false,
        stands_back: false,
        is_listed: false,
    };
    if let Some(host) = host {
        let is_asleep = Arc::new(AtomicBool::new(false));
        let work = pin!(async {
            ready();
            poll_fn(|cx| worker.poll_with_host(cx, &is_asleep)).await;
            pool.queues.cancel_all();
        });
        return host(is_asleep.clone(), work);
    }
    let executor = Executor::new();
    let waker = Waker::from(Arc::new(thread_driver().unparker()));
    executor.enter(|run| {
        ready();
        while !pool.is_closed() {
            let queue_was_empty = worker.start_jobs(run.scheduler(), || run.count_poll());
            if run.has_runnable() {
                pool.shares.report(index, None);
                run.rough_round();
            } else if queue_was_empty {
                worker.sleep(run, &waker);
            }
        }
    });
    // The shutdown cannot have seen a batch that this worker was moving.
    pool.queues.cancel_all();
    Ok(())
}

struct Worker<'a> {
    pool: &'a Shared,
    index: usize,
    batch: Batch,
    admission: Admission,
    lead: Lead,
    /// There may be jobs that no sleeper has been told of: this worker was called, or moved a batch.
    owes_call: bool,
    /// It has left the queue to a sleeper that has fewer tasks.
    stands_back: bool,
    is_listed: bool,
}

impl Worker<'_> {
    /// Returns whether it ran out of jobs for it before it ran out of room.
    fn start_jobs(&mut self, tasks: SchedulerRef<'_>, mut count_poll: impl FnMut()) -> bool {
        for _ in 0..self.admission.room(tasks.runnable()) {
            self.stands_back = self.should_stand_back(tasks.live_tasks());
            if self.stands_back {
                self.owes_call = true;
                self.pass_on_call();
                return true;
            }
            let job = self.take_job();
            self.pass_on_call();
            let Some(job) = job else {
                self.admission.queue_was_empty(tasks.runnable());
                return true;
            };
            self.admission.job_started();
            // Its first poll is now. Behind a long poll in the run queue, it could not be stolen.
            job.start();
            count_poll();
            if self.pool.is_closed() {
                break;
            }
        }
        self.pass_on_call();
        false
    }

    /// Says whether the next job is a sleeper's. If not, it may first wait for a peer that is awake.
    #[inline]
    fn should_stand_back(&mut self, tasks: usize) -> bool {
        let pool = self.pool;
        pool.shares.report(self.index, Some(tasks));
        if pool.sleepers.has_much_fewer_tasks_than(tasks) {
            return true;
        }
        if self.lead.is_due(tasks) {
            self.pass_on_call();
            (self.lead).let_peers_catch_up(&pool.shares, tasks, || pool.queues.has_jobs());
        }
        false
    }

    fn take_job(&mut self) -> Option<Job> {
        self.batch.pop().or_else(|| {
            // A look costs far less than a steal, and a busy worker comes here each round.
            self.pool.queues.has_jobs().then_some(())?;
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

    /// Joins the sleepers, and then says whether there is still nothing to do.
    fn enlist(
        &mut self,
        tasks: SchedulerRef<'_>,
        waker: &Waker,
        is_asleep: Option<Arc<AtomicBool>>,
    ) -> bool {
        self.is_listed = true;
        self.pool.sleepers.enlist(Sleeper {
            worker: self.index,
            waker: waker.clone(),
            tasks: tasks.live_tasks(),
            is_asleep,
        });
        let has_jobs = self.pool.queues.has_jobs();
        if has_jobs && self.stands_back {
            // The other may have woken since. Then this call may well come back here.
            self.pool.sleepers.call_one();
        }
        !self.pool.is_closed() && (self.stands_back || !has_jobs)
    }

    fn leave_sleepers(&mut self) {
        self.owes_call = mem::take(&mut self.is_listed) && self.pool.sleepers.leave(self.index);
    }

    fn sleep(&mut self, run: &mut Run<'_, '_>, waker: &Waker) {
        if self.enlist(run.scheduler(), waker, None) {
            run.park(None);
        }
        self.leave_sleepers();
    }

    /// One pass of the loop, as the root future of an executor that has a host. A yield is a round.
    fn poll_with_host(&mut self, cx: &Context<'_>, is_asleep: &Arc<AtomicBool>) -> Poll<()> {
        self.leave_sleepers();
        if self.pool.is_closed() {
            return Poll::Ready(());
        }
        let is_idle = with_executor("Pool", |tasks| {
            self.start_jobs(tasks, || {}) && self.enlist(tasks, cx.waker(), Some(is_asleep.clone()))
        });
        if !is_idle {
            cx.waker().wake_by_ref();
        }
        Poll::Pending
    }
}
