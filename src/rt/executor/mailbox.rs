//! Runs closures from other threads on an executor.
//!
//! A hidden task empties the box. Because it holds a real waker, an executor with an open mailbox is
//! never taken to be deadlocked; it ends when the last sender does. A forked child finds the box
//! closed, since the executor's thread may have stayed behind.

use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use crate::rt::task::{Body, Failure, Role, with_executor};
use crate::rt::task::{SchedulerRef, with_entered};
use crate::sys::fork::ProcessCell;
use crate::sys::primitives::{Arc, Mutex, MutexGuard, lock};

type Letter = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Contents {
    letters: Vec<Letter>,
    carrier: Option<Waker>,
    /// Either end has gone.
    closed: bool,
}

struct Shared(ProcessCell<Mutex<Contents>>);

impl Shared {
    fn lock(&self) -> MutexGuard<'_, Contents> {
        lock(self.0.get_or_init(|| Mutex::new(Contents::closed())))
    }
}

impl Contents {
    fn closed() -> Self {
        Self {
            closed: true,
            ..Self::default()
        }
    }
}

/// Posts closures to one executor, from any thread.
#[derive(Clone)]
pub(crate) struct Mailbox(Arc<Sender>);

struct Sender(Arc<Shared>);

impl Mailbox {
    /// A mailbox of the executor that this thread is running.
    pub(crate) fn current() -> Option<Self> {
        with_entered(|scheduler| scheduler.map(Self::on))
    }

    pub(crate) fn on(scheduler: SchedulerRef<'_>) -> Self {
        Self::open::<false>(scheduler)
    }

    /// `READ_ONLY` promises that no letter wakes or spawns a task.
    pub(crate) fn open<const READ_ONLY: bool>(scheduler: SchedulerRef<'_>) -> Self {
        let contents = Arc::new(Shared(Mutex::new(Contents::default()).into()));
        scheduler.spawn(
            Carrier::<READ_ONLY>(Arc::clone(&contents)),
            Location::caller(),
        );
        Self(Arc::new(Sender(contents)))
    }

    /// Has `letter` run on the executor, or dropped if the executor goes first.
    pub(crate) fn post(&self, letter: Letter) {
        let mut contents = self.0.0.lock();
        if contents.closed {
            drop(contents);
            return drop(letter);
        }
        contents.letters.push(letter);
        if let Some(carrier) = contents.carrier.take() {
            carrier.wake();
        }
    }
}

impl Drop for Sender {
    fn drop(&mut self) {
        let mut contents = self.0.lock();
        contents.closed = true;
        if let Some(carrier) = contents.carrier.take() {
            carrier.wake();
        }
    }
}

struct Carrier<const READ_ONLY: bool>(Arc<Shared>);

impl<const READ_ONLY: bool> Body for Carrier<READ_ONLY> {
    type Output = ();
    const ROLE: Role = if READ_ONLY {
        Role::Monitor
    } else {
        Role::Mailbox
    };

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<(), Failure>> {
        if READ_ONLY {
            with_executor("Monitor", |scheduler| {
                scheduler.counters().monitor_polls.update(|polls| polls + 1);
            });
        }
        let mut contents = self.0.lock();
        contents.carrier = Some(cx.waker().clone());
        let (letters, closed) = (std::mem::take(&mut contents.letters), contents.closed);
        drop(contents);
        for letter in letters {
            letter();
        }
        if closed {
            Poll::Ready(Ok(()))
        } else {
            Poll::Pending
        }
    }
}

impl<const READ_ONLY: bool> Drop for Carrier<READ_ONLY> {
    fn drop(&mut self) {
        let undelivered = std::mem::replace(&mut *self.0.lock(), Contents::closed());
        drop(undelivered);
    }
}
