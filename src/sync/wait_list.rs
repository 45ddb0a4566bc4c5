//! The queue of waiters under every lock and channel.
//!
//! It is a doubly linked list whose nodes live in a vector that the list owns. Joining and leaving
//! take constant time, and since nothing points into a future, a future may move or be forgotten.
//!
//! Making, waking or dropping a [`Waiter`] can run foreign code that uses the list again, so none
//! of that happens under a borrow.

use std::cell::{Cell, RefCell};
use std::mem;
use std::task::{Poll, Waker};

use super::unwind::run_to_end;
pub(super) use crate::rt::task::SoleWaiter;
use crate::rt::task::Waiter;

/// Marks the end of a chain of nodes. No vector is this long, so looking it up finds nothing.
const END: usize = usize::MAX;

/// A list that empties keeps at most this many nodes.
const KEPT_NODES: usize = 1024;

/// Waiters in order of arrival, each with a note of type `N` that says what it waits for.
pub(super) struct WaitList<N> {
    first: Cell<usize>,
    last: Cell<usize>,
    store: RefCell<Store<N>>,
}

/// The `slab` crate in place of this makes a contended lock or channel run 3% to 6% more instructions.
struct Store<N> {
    nodes: Vec<Node<N>>,
    /// The unused nodes, chained through `next`.
    vacant: usize,
    tickets: usize,
}

struct Node<N> {
    /// `Some` exactly while the node is linked into the queue.
    waiter: Option<Waiter>,
    note: N,
    previous: usize,
    next: usize,
}

/// Owns a node, from joining the list until learning the outcome or leaving.
#[derive(Debug)]
pub(super) struct Ticket(usize);

/// Which waiter to choose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Turn {
    Oldest,
    Newest,
}

impl<N: Copy> WaitList<N> {
    pub(super) const fn new() -> Self {
        Self {
            first: Cell::new(END),
            last: Cell::new(END),
            store: RefCell::new(Store {
                nodes: Vec::new(),
                vacant: END,
                tickets: 0,
            }),
        }
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.first.get() == END
    }

    /// Takes a `Waiter`, not a waker, so that callers can make it before they decide to wait.
    #[inline(always)]
    pub(super) fn join(&self, waiter: Waiter, note: N) -> Ticket {
        let store = &mut *self.store.borrow_mut();
        let previous = self.last.get();
        let node = Node {
            waiter: Some(waiter),
            note,
            previous,
            next: END,
        };
        let mut index = store.vacant;
        if let Some(vacant) = store.nodes.get_mut(index) {
            store.vacant = vacant.next;
            // A vacant node has no waiter to drop.
            mem::forget(mem::replace(vacant, node));
        } else {
            index = store.nodes.len();
            store.nodes.push(node);
        }
        match store.nodes.get_mut(previous) {
            Some(previous) => previous.next = index,
            None => self.first.set(index),
        }
        self.last.set(index);
        store.tickets += 1;
        Ticket(index)
    }

    pub(super) fn is_chosen(&self, ticket: &Ticket) -> bool {
        self.store.borrow().nodes[ticket.0].waiter.is_none()
    }

    /// If the ticket has been chosen, takes it and gives its note. If not, makes `waker` the one
    /// to wake.
    #[inline]
    pub(super) fn poll(&self, ticket: &mut Option<Ticket>, waker: &Waker) -> Poll<N> {
        let index = ticket.as_ref().expect("only a waiter polls the list").0;
        let mut store = self.store.borrow_mut();
        let Some(waiter) = &store.nodes[index].waiter else {
            *ticket = None;
            return Poll::Ready(store.vacate(index));
        };
        if !waiter.will_wake(waker) {
            drop(store);
            self.replace_waiter(index, Waiter::new(waker));
        }
        Poll::Pending
    }

    #[cold]
    fn replace_waiter(&self, index: usize, new: Waiter) {
        let ticket = Ticket(index);
        if self.is_chosen(&ticket) {
            // Chosen while the waker was being cloned.
            new.wake();
        } else {
            self.swap_waiter(&ticket, new);
        }
    }

    /// Whether the ticket is queued with `waker`.
    #[inline]
    pub(super) fn will_wake(&self, ticket: &Ticket, waker: &Waker) -> bool {
        let waiter = &self.store.borrow().nodes[ticket.0].waiter;
        waiter
            .as_ref()
            .is_some_and(|waiter| waiter.will_wake(waker))
    }

    /// Changes the waiter of a queued ticket, and returns the old one.
    pub(super) fn swap_waiter(&self, ticket: &Ticket, new: Waiter) -> Option<Waiter> {
        self.store.borrow_mut().nodes[ticket.0].waiter.replace(new)
    }

    /// Gives up a place. Returns the note if the ticket had been chosen, so that the caller can
    /// pass on what it was given.
    pub(super) fn leave(&self, Ticket(index): Ticket) -> Option<N> {
        let mut store = self.store.borrow_mut();
        let waiter = self.unlink(&mut store.nodes, index);
        let note = store.vacate(index);
        drop(store);
        waiter.is_none().then_some(note)
    }

    /// Takes one waiter off the queue if `accept` agrees. It may rewrite the note, and must not
    /// run foreign code.
    #[inline]
    pub(super) fn choose(&self, turn: Turn, accept: impl FnOnce(&mut N) -> bool) -> Option<Waiter> {
        let index = match turn {
            Turn::Oldest => self.first.get(),
            Turn::Newest => self.last.get(),
        };
        let nodes = &mut self.store.borrow_mut().nodes;
        if accept(&mut nodes.get_mut(index)?.note) {
            self.unlink(nodes, index)
        } else {
            None
        }
    }

    /// Chooses and wakes waiters, oldest first, until `accept` turns one down. One waker that panics
    /// does not strand the waiters behind it.
    #[inline]
    pub(super) fn wake_while(&self, accept: impl Fn(&mut N) -> bool) {
        run_to_end(|| {
            while let Some(waiter) = self.choose(Turn::Oldest, &accept) {
                waiter.wake();
            }
        });
    }

    /// As [`wake_while`](Self::wake_while), but frees the nodes too. Their tickets are void, and
    /// their holders must know that by other means.
    #[inline]
    pub(super) fn dismiss_while(&self, accept: impl Fn(N) -> bool) {
        run_to_end(|| {
            while !self.is_empty() {
                let (index, mut store) = (self.first.get(), self.store.borrow_mut());
                if !accept(store.nodes[index].note) {
                    break;
                }
                let waiter = self.unlink(&mut store.nodes, index);
                store.vacate(index);
                drop(store);
                waiter.into_iter().for_each(Waiter::wake);
            }
        });
    }

    #[inline]
    fn unlink(&self, nodes: &mut [Node<N>], index: usize) -> Option<Waiter> {
        let node = &mut nodes[index];
        let waiter = node.waiter.take()?;
        let (previous, next) = (node.previous, node.next);
        match nodes.get_mut(previous) {
            Some(previous) => previous.next = next,
            None => self.first.set(next),
        }
        match nodes.get_mut(next) {
            Some(next) => next.previous = previous,
            None => self.last.set(previous),
        }
        Some(waiter)
    }
}

impl<N: Copy> Store<N> {
    #[inline]
    fn vacate(&mut self, index: usize) -> N {
        let node = &mut self.nodes[index];
        let note = node.note;
        node.next = mem::replace(&mut self.vacant, index);
        self.tickets -= 1;
        if self.nodes.len() > KEPT_NODES && self.tickets == 0 {
            self.free_nodes();
        }
        note
    }

    #[cold]
    fn free_nodes(&mut self) {
        self.nodes = Vec::new();
        self.vacant = END;
    }
}
