//! Something that happens again and again, and that any thread may wait for.

use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker, ready};

use slab::Slab;

use crate::rt::task::{poll_budget, wake_and_drop};
use crate::sys::fork::{Process, ProcessCell};

pub(crate) struct Event {
    /// How often it has happened. A signal handler adds to this, and leaves the waking to a thread.
    pub(crate) count: AtomicUsize,
    wakers: ProcessCell<Mutex<Slab<Option<Waker>>>>,
}

impl Event {
    pub(crate) const fn new() -> Self {
        Self {
            count: AtomicUsize::new(0),
            wakers: ProcessCell::new(),
        }
    }

    fn wakers(&self) -> MutexGuard<'_, Slab<Option<Waker>>> {
        let wakers = self.wakers.get_or_init(Mutex::default);
        wakers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn raise(&self) {
        self.count.fetch_add(1, SeqCst);
        self.wake_all();
    }

    pub(crate) fn wake_all(&self) {
        let wakers = Vec::from_iter(self.wakers().iter_mut().filter_map(|(_, it)| it.take()));
        for waker in wakers {
            // This thread serves every listener, so it outlives one whose waker panics.
            let _ = catch_unwind(AssertUnwindSafe(|| wake_and_drop(waker)));
        }
    }
}

/// Hears of what happens after it was made. Times that it has not asked about yet count as one.
pub(crate) struct Listener<E: Deref<Target = Event> = &'static Event> {
    event: E,
    seen: usize,
    place: Option<(Process, usize)>,
}

impl<E: Deref<Target = Event>> Listener<E> {
    pub(crate) fn new(event: E) -> Self {
        let (seen, place) = (event.count.load(SeqCst), None);
        Self { event, seen, place }
    }

    pub(crate) fn poll(&mut self, context: &Context<'_>) -> Poll<()> {
        if !self.has_news() {
            self.stop_waiting();
            // A waker's own code never runs under the lock.
            let waker = context.waker().clone();
            self.place = Some((Process::current(), self.event.wakers().insert(Some(waker))));
            if !self.has_news() {
                return Poll::Pending;
            }
        }
        self.stop_waiting();
        ready!(poll_budget(context));
        self.seen = self.event.count.load(SeqCst);
        Poll::Ready(())
    }

    /// `poll` as a future, which leaves no waker behind to hide a deadlock.
    pub(crate) async fn next(&mut self) {
        struct Waiting<'a, E: Deref<Target = Event>>(&'a mut Listener<E>);

        impl<E: Deref<Target = Event>> Drop for Waiting<'_, E> {
            fn drop(&mut self) {
                self.0.stop_waiting();
            }
        }

        let waiting = Waiting(self);
        std::future::poll_fn(|context| waiting.0.poll(context)).await;
    }

    fn has_news(&self) -> bool {
        self.event.count.load(SeqCst) != self.seen
    }

    pub(crate) fn stop_waiting(&mut self) {
        if let Some((_, key)) = self.place.take().filter(|it| it.0.is_current()) {
            let waker = self.event.wakers().remove(key);
            drop(waker);
        }
    }
}

impl<E: Deref<Target = Event>> Drop for Listener<E> {
    fn drop(&mut self) {
        self.stop_waiting();
    }
}
