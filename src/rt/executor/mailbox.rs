//! Runs closures from other threads on an executor.
//!
//! An executor has one queue of messages, made at first use, and one internal task that empties it.
//! A forked child finds the queue closed, since the executor's thread may have stayed behind.

use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use crate::rt::task::{Body, Failure, Role, SchedulerRef, with_executor};
use crate::sys::fork::ProcessCell;
use crate::sys::primitives::{Mutex, MutexGuard, lock};

type Message = Box<dyn FnOnce() + Send>;

/// What the messages of a mailbox may do.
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
    messages: Vec<(Purpose, Message)>,
    receiver: Option<Waker>,
    /// How many mailboxes are for work.
    work_senders: usize,
    /// The executor must look for a deadlock again when `work_senders` reaches zero.
    is_watched: bool,
}

impl Contents {
    fn wake_receiver(&mut self) {
        self.receiver.take().into_iter().for_each(Waker::wake);
    }
}

struct Queue(ProcessCell<Mutex<Contents>>);

impl Queue {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        lock(self.0.get_or_init(Mutex::default))
    }
}

/// Posts closures to one executor, from any thread.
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

    /// Says whether work could still arrive. If so, the executor wakes when that changes.
    pub(super) fn watch_for_work(scheduler: SchedulerRef<'_>) -> bool {
        scheduler.attachment::<Queue>().is_some_and(|queue| {
            let mut contents = queue.lock();
            contents.is_watched = contents.work_senders > 0;
            let has_work = contents.messages.iter().any(|(it, _)| *it == Purpose::Work);
            contents.is_open && (contents.is_watched || has_work)
        })
    }

    /// Has `message` run on the executor, or dropped if the executor goes first.
    pub(crate) fn post(&self, message: Message) {
        let mut contents = self.0.lock();
        if contents.is_open {
            contents.messages.push((self.1, message));
            contents.wake_receiver();
        }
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
                contents.wake_receiver();
            }
        }
    }
}

enum Chore {
    Receive(Arc<Queue>),
    /// Each piece of work has a turn of its own, so that a flood cannot hold up timers and I/O.
    Run(Option<Message>),
}

impl Body for Chore {
    type Output = ();
    const ROLE: Role = Role::Internal;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        // If these polls counted, a stream of questions would look like progress and hide a deadlock.
        with_executor("Handle", |on| on.counters().polls.update(|polls| polls - 1));
        match self.get_mut() {
            Self::Run(message) => {
                message.take().into_iter().for_each(|message| message());
                Poll::Ready(Ok(()))
            }
            Self::Receive(queue) => {
                let mut contents = queue.lock();
                contents.receiver = Some(cx.waker().clone());
                let messages = std::mem::take(&mut contents.messages);
                drop(contents);
                for (purpose, message) in messages {
                    if purpose == Purpose::Questions {
                        message();
                        continue;
                    }
                    let chore = Self::Run(Some(message));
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
            // The messages are dropped after the lock is released.
            let _undelivered = std::mem::take(&mut *queue.lock());
        }
    }
}
