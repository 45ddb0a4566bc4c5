//! Starts jobs from other threads on an executor.
//!
//! An executor has one queue of jobs, made at first use, and one internal task that empties it.
//! A forked child finds the queue closed, since the executor's thread may have stayed behind.

use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::Job;
use crate::rt::task::{Attachment, Body, Failure, Role, SchedulerRef, with_executor};
use crate::sys::fork::ProcessCell;
use crate::sys::primitives::{Mutex, MutexGuard, lock};

/// What the jobs of a mailbox may do.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// They may spawn tasks, so there is no deadlock while one could come.
    Work,
    /// They neither wake nor spawn a task.
    Questions,
}

#[derive(Default)]
struct Contents {
    is_open: bool,
    jobs: Vec<(Purpose, Job)>,
    receiver: Option<Waker>,
    /// How many mailboxes are for work.
    work_senders: usize,
    /// The executor must look for a deadlock again when `work_senders` reaches zero.
    is_watched: bool,
}

fn wake_receiver(mut contents: MutexGuard<'_, Contents>) {
    let receiver = contents.receiver.take();
    drop(contents);
    receiver.into_iter().for_each(Waker::wake);
}

struct Queue(ProcessCell<Mutex<Contents>>);

impl Queue {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        lock(self.0.get_or_init(Mutex::default))
    }
}

impl Attachment for Queue {
    fn watch_for_work(&self) -> bool {
        let mut contents = self.lock();
        contents.is_watched = contents.work_senders > 0;
        let has_work = contents.jobs.iter().any(|(it, _)| *it == Purpose::Work);
        contents.is_open && (contents.is_watched || has_work)
    }
}

/// Posts jobs to one executor, from any thread.
pub(crate) struct Mailbox(Arc<Queue>, Purpose);

impl Mailbox {
    pub(crate) fn of(scheduler: SchedulerRef<'_>, purpose: Purpose) -> Self {
        let open = (scheduler.attachment::<Queue>()).filter(|queue| queue.lock().is_open);
        let queue = open.unwrap_or_else(|| {
            let queue = Arc::new(Queue(ProcessCell::new()));
            queue.lock().is_open = true;
            scheduler.attach(&queue);
            scheduler.spawn(Chore::Receive(queue.clone()), (), Location::caller());
            queue
        });
        Self::new(queue, purpose)
    }

    fn new(queue: Arc<Queue>, purpose: Purpose) -> Self {
        queue.lock().work_senders += usize::from(purpose == Purpose::Work);
        Self(queue, purpose)
    }

    /// Has `job` started on the executor, or dropped if the executor goes first.
    pub(crate) fn post(&self, job: Job) {
        let mut contents = self.0.lock();
        if contents.is_open {
            contents.jobs.push((self.1, job));
            wake_receiver(contents);
        }
    }

    /// Frees the questions that their askers have aborted. That runs no foreign code.
    pub(crate) fn forget_withdrawn(&self) {
        let is_wanted = |(purpose, job): &(_, Job)| *purpose == Purpose::Work || !job.has_ended();
        self.0.lock().jobs.retain(is_wanted);
    }
}

impl Clone for Mailbox {
    fn clone(&self) -> Self {
        Self::new(self.0.clone(), self.1)
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        let mut contents = self.0.lock();
        if contents.is_open && self.1 == Purpose::Work {
            contents.work_senders -= 1;
            if contents.work_senders == 0 && std::mem::take(&mut contents.is_watched) {
                wake_receiver(contents);
            }
        }
    }
}

enum Chore {
    Receive(Arc<Queue>),
    /// Each piece of work has a turn of its own, so that a flood cannot hold up timers and I/O.
    Run(Option<Job>),
}

impl Body for Chore {
    type Output = ();
    const ROLE: Role = Role::Internal;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        // If these polls counted, a stream of questions would look like progress and hide a deadlock.
        with_executor("Handle", |on| on.counters().polls.update(|polls| polls - 1));
        match self.get_mut() {
            Self::Run(job) => {
                job.take().into_iter().for_each(Job::start);
                Poll::Ready(Ok(()))
            }
            Self::Receive(queue) => {
                let mut contents = queue.lock();
                contents.receiver = Some(cx.waker().clone());
                let jobs = std::mem::take(&mut contents.jobs);
                drop(contents);
                for (purpose, job) in jobs {
                    if purpose == Purpose::Questions {
                        job.start();
                        continue;
                    }
                    let chore = Self::Run(Some(job));
                    with_executor("Handle", |on| on.spawn(chore, (), Location::caller()));
                }
                Poll::Pending
            }
        }
    }
}

impl Drop for Chore {
    fn drop(&mut self) {
        if let Self::Receive(queue) = self {
            // The jobs are dropped after the lock is released.
            let _undelivered = std::mem::take(&mut *queue.lock());
        }
    }
}
