//! Those who wait for one direction of one descriptor. An event wakes them all.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

use slab::Slab;

use crate::rt::task::{Waiter, contain};

/// Callers of `poll_read` and the like never say that they have lost interest, so past this many
/// on one descriptor they are woken, to come back if they still care.
const POLLER_LIMIT: usize = 256;
/// If the limit is reached again this soon, they did care, and it doubles.
const COMEBACK_TIME: Duration = Duration::from_secs(1);
/// How many of the latest pollers a newcomer is compared with. A duplicate costs only its room.
const POLLERS_COMPARED: usize = 16;

/// The panic of a foreign waker belongs to no task, and must not end the executor that they all need.
#[inline]
pub(super) fn wake(waiter: Waiter) {
    contain(|| waiter.wake());
}

/// Waiters that are due a wake, which must wait until nothing is borrowed.
#[derive(Default)]
pub(super) struct WakeQueue(RefCell<VecDeque<Waiter>>);

impl WakeQueue {
    #[inline]
    pub(super) fn push(&self, waiter: Waiter) {
        self.0.borrow_mut().push_back(waiter);
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.borrow().is_empty()
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.0.borrow().len()
    }

    /// Takes one at a time, so that a waker which re-enters costs the others nothing.
    #[inline]
    pub(super) fn wake_all(&self) {
        let pop = || self.0.borrow_mut().pop_front();
        while let Some(waiter) = pop() {
            wake(waiter);
        }
    }
}

/// No method here runs a waker's code: displaced waiters are handed back.
#[derive(Default)]
pub(super) struct Waiters {
    /// The latest poller, which as a rule is the only one.
    poller: Option<Waiter>,
    others: Option<Box<OtherWaiters>>,
    len: usize,
}

#[derive(Default)]
struct OtherWaiters {
    pollers: Vec<Waiter>,
    doublings: u32,
    reached_limit_at: Option<Instant>,
    /// Each future of ours has one entry, which it removes when it is dropped.
    futures: Slab<Option<Waiter>>,
}

impl OtherWaiters {
    /// Returns how many pollers it has moved to `queue`.
    fn add(&mut self, poller: Waiter, queue: &WakeQueue) -> usize {
        self.pollers.push(poller);
        let count = self.pollers.len();
        if count < POLLER_LIMIT << self.doublings {
            return 0;
        }
        let now = Instant::now();
        let earlier = self.reached_limit_at.replace(now);
        self.doublings += u32::from(earlier.is_some_and(|then| now - then < COMEBACK_TIME));
        self.pollers.drain(..).for_each(|poller| queue.push(poller));
        count
    }
}

impl Waiters {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn has_poller(&self, waiter: &Waiter) -> bool {
        let others = self.others.iter().flat_map(|it| it.pollers.iter().rev());
        let mut pollers = self.poller.iter().chain(others).take(POLLERS_COMPARED);
        self.len != 0 && pollers.any(|poller| poller.is_same(waiter))
    }

    /// Says whether it has made room by moving earlier pollers to `queue`.
    #[inline]
    pub(super) fn add_poller(&mut self, waiter: Waiter, queue: &WakeQueue) -> bool {
        self.len += 1;
        let Some(earlier) = self.poller.replace(waiter) else {
            return false;
        };
        let dismissed = self.others.get_or_insert_default().add(earlier, queue);
        self.len -= dismissed;
        dismissed != 0
    }

    /// Puts `waiter` in a future's entry, making one if it has no `key`, and returns who was there.
    pub(super) fn set_future(&mut self, key: &mut Option<usize>, waiter: Waiter) -> Option<Waiter> {
        let futures = &mut self.others.get_or_insert_default().futures;
        let key = *key.get_or_insert_with(|| futures.insert(None));
        let earlier = futures[key].replace(waiter);
        self.len += usize::from(earlier.is_none());
        earlier
    }

    pub(super) fn remove_future(&mut self, key: usize) -> Option<Waiter> {
        let futures = &mut self.others.as_mut()?.futures;
        let waiter = futures.remove(key);
        if futures.is_empty() {
            // Otherwise every later event would walk the vacant entries.
            futures.clear();
        }
        self.len -= usize::from(waiter.is_some());
        waiter
    }

    #[inline]
    pub(super) fn drain_into(&mut self, queue: &WakeQueue) {
        if std::mem::take(&mut self.len) == 0 {
            return;
        }
        if let Some(others) = &mut self.others {
            let futures = others.futures.iter_mut().filter_map(|(_, it)| it.take());
            for waiter in futures.chain(others.pollers.drain(..)) {
                queue.push(waiter);
            }
        }
        if let Some(poller) = self.poller.take() {
            queue.push(poller);
        }
    }
}
