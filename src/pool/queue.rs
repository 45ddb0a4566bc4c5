//! The jobs that have not started.
//!
//! Every job enters one shared queue. A worker moves a batch at a time to a queue of its own, so
//! that workers seldom touch the same memory, and the others steal from there.

use std::iter;

use crossbeam_deque::Steal;

use crate::remote::Job;
use crate::sys::primitives::{Injector, Stealer, Worker};

pub(super) struct Queues {
    shared: Injector<Job>,
    batches: Box<[Stealer<Job>]>,
}

/// One worker's own queue.
pub(super) struct Batch {
    jobs: Worker<Job>,
    owner: usize,
    /// Another worker, and how many jobs its batch held at this one's last refill.
    watched: (usize, usize),
}

impl Queues {
    pub(super) fn new(workers: usize) -> (Self, Vec<Batch>) {
        let batch = |owner| Batch {
            jobs: Worker::new_fifo(),
            owner,
            watched: (owner, 0),
        };
        let batches: Vec<_> = (0..workers).map(batch).collect();
        let queues = Self {
            shared: Injector::new(),
            batches: batches.iter().map(|batch| batch.jobs.stealer()).collect(),
        };
        (queues, batches)
    }

    pub(super) fn workers(&self) -> usize {
        self.batches.len()
    }

    pub(super) fn push(&self, job: Job) {
        self.shared.push(job);
    }

    /// Does not see a batch in transit, so whoever moves one must tell the sleepers.
    pub(super) fn has_jobs(&self) -> bool {
        !self.shared.is_empty() || self.batches.iter().any(|batch| !batch.is_empty())
    }

    /// Cancels every job in sight, even in the batch of a worker that is stuck waiting for it.
    pub(super) fn cancel_all(&self) {
        let steal = || {
            let from_batches = || self.batches.iter().map(Stealer::steal).collect();
            self.shared.steal().or_else(from_batches)
        };
        while let Some(job) = retry_steal(steal) {
            drop(job);
        }
    }
}

impl Batch {
    #[inline]
    pub(super) fn pop(&self) -> Option<Job> {
        self.jobs.pop()
    }

    /// Takes one job to start, and some more to keep.
    pub(super) fn refill(&mut self, queues: &Queues) -> Option<Job> {
        let stalled = self.find_stalled(queues);
        let steal_from = |peer: usize| queues.batches[peer].steal_batch_and_pop(&self.jobs);
        let peers = (self.owner + 1..queues.workers()).chain(0..self.owner);
        retry_steal(|| {
            stalled
                .map_or(Steal::Empty, steal_from)
                .or_else(|| queues.shared.steal_batch_and_pop(&self.jobs))
                .or_else(|| peers.clone().map(steal_from).collect())
        })
    }

    /// Watches each other worker in turn for a batch that does not move. Its jobs are older than
    /// the shared queue's, and would starve for as long as that never ran dry.
    fn find_stalled(&mut self, queues: &Queues) -> Option<usize> {
        let (peer, held) = self.watched;
        if held > 0 && queues.batches[peer].len() == held {
            // This refill will take half, rounded up. Come back for the rest.
            self.watched.1 = held / 2;
            return Some(peer);
        }
        let mut next = (peer + 1) % queues.workers();
        if next == self.owner {
            next = (next + 1) % queues.workers();
        }
        self.watched = (next, queues.batches[next].len());
        None
    }
}

/// Repeats a steal until it loses no race.
fn retry_steal(steal: impl FnMut() -> Steal<Job>) -> Option<Job> {
    let mut attempts = iter::repeat_with(steal);
    attempts.find(|attempt| !attempt.is_retry())?.success()
}
