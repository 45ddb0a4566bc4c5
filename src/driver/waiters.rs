//! Those who wait for one direction of one descriptor. An event wakes them all.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::task::Waker;

use super::slab::Slab;
use crate::task::Waiter;

/// Callers of `poll_read` and the like never say that they have lost interest, so past this many
/// on one descriptor the oldest is woken, to come back if it still cares.
const POLLER_LIMIT: usize = 256;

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

    /// One at a time, so that a waker which panics or re-enters costs the others nothing.
    #[inline]
    pub(super) fn wake_all(&self) {
        let pop = || self.0.borrow_mut().pop_front();
        while let Some(waiter) = pop() {
            waiter.wake();
        }
    }
}

/// No method here runs a waker's code: displaced waiters are handed back.
#[derive(Default)]
pub(super) struct Waiters {
    /// The only poller, as a rule.
    poller: Option<Waiter>,
    crowd: Option<Box<Crowd>>,
    len: usize,
}

#[derive(Default)]
struct Crowd {
    pollers: VecDeque<Waiter>,
    /// One seat for each future of ours, which leaves it when dropped.
    seats: Slab<Option<Waiter>>,
}

impl Waiters {
    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn has_poller(&self, waker: &Waker) -> bool {
        let others = self.crowd.iter().flat_map(|crowd| &crowd.pollers);
        let mut pollers = self.poller.iter().chain(others);
        self.len != 0 && pollers.any(|poller| poller.will_wake(waker))
    }

    /// Returns a poller that has to be woken to make room.
    #[inline]
    pub(super) fn add_poller(&mut self, waiter: Waiter) -> Option<Waiter> {
        if let Some(earlier) = self.poller.replace(waiter) {
            let pollers = &mut self.crowd.get_or_insert_default().pollers;
            pollers.push_back(earlier);
            if pollers.len() >= POLLER_LIMIT {
                return pollers.pop_front();
            }
        }
        self.len += 1;
        None
    }

    /// Puts `waiter` in `seat`, finding one first if need be, and returns who was there.
    pub(super) fn sit(&mut self, seat: &mut Option<usize>, waiter: Waiter) -> Option<Waiter> {
        let seats = &mut self.crowd.get_or_insert_default().seats;
        let key = *seat.get_or_insert_with(|| seats.insert(None));
        let earlier = seats.get_mut(key)?.replace(waiter);
        self.len += usize::from(earlier.is_none());
        earlier
    }

    pub(super) fn leave(&mut self, seat: usize) -> Option<Waiter> {
        let waiter = self.crowd.as_mut()?.seats.remove(seat)??;
        self.len -= 1;
        Some(waiter)
    }

    #[inline]
    pub(super) fn drain_into(&mut self, queue: &WakeQueue) {
        if std::mem::take(&mut self.len) == 0 {
            return;
        }
        if let Some(crowd) = &mut self.crowd {
            let seated = crowd.seats.iter_mut().filter_map(|(_, seat)| seat.take());
            for waiter in seated.chain(crowd.pollers.drain(..)) {
                queue.push(waiter);
            }
        }
        if let Some(poller) = self.poller.take() {
            queue.push(poller);
        }
    }
}
