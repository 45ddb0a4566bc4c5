//! The queue of waiters under every lock and channel.
//!
//! It is a ring of nodes on the thread's heap. Joining and leaving take constant time, and since
//! nothing points into a future, a future may move or be forgotten.
//!
//! 1. *Owned*: a ticket owns its node, and takes it out of the ring before freeing it. A list owns
//!    its anchor, and empties the ring before freeing that. Every other member is a `Node<N>`.
//! 2. *Queued*: a node is in a ring, and holds a waiter, exactly while it `is_queued`.
//! 3. *Whole*: making, waking or dropping a [`Waiter`] can run foreign code that uses the list
//!    again, so that happens only while the ring is whole, and no waiter is borrowed.

#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell, UnsafeCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::task::{Poll, Waker};

use super::links::{Link, Links, connect, insert_before};
use super::unwind::run_to_end;
use crate::chain::likely;
use crate::rt::task::{Pooled, Waiter, with_copy};

/// Waiters in order of arrival, each with a note of type `N` that says what it waits for.
pub(crate) struct WaitList<N: Copy> {
    /// Lies between the newest waiter and the oldest. The first of them makes it.
    anchor: ManuallyDrop<OnceCell<Pooled<Links>>>,
    notes: PhantomData<Cell<N>>,
}

#[repr(C)]
struct Node<N> {
    links: Links,
    waiter: UnsafeCell<ManuallyDrop<Waiter>>,
    note: Cell<N>,
    is_queued: Cell<bool>,
}

/// Which waiter to choose.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Turn {
    Oldest,
    Newest,
}

impl<N> Node<N> {
    /// # Safety
    ///
    /// The node is queued, and comes after `previous`.
    #[inline(always)]
    unsafe fn leave(&self, previous: Link) -> Waiter {
        self.is_queued.set(false);
        // SAFETY: it was in a ring, and held a waiter (queued).
        unsafe {
            connect(previous, self.links.next());
            ManuallyDrop::take(&mut *self.waiter.get())
        }
    }
}

impl<N: Copy> WaitList<N> {
    pub(crate) const fn new() -> Self {
        Self {
            anchor: ManuallyDrop::new(OnceCell::new()),
            notes: PhantomData,
        }
    }

    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        let anchor = self.anchor.get();
        // SAFETY: an anchor is always in a ring.
        anchor.is_none_or(|anchor| unsafe { anchor.next() } == anchor.as_ptr())
    }

    #[inline(always)]
    fn anchor(&self) -> Link {
        let make = || {
            let anchor = Pooled::new(Links::new);
            // SAFETY: this makes a ring of one.
            unsafe { connect(anchor.as_ptr(), anchor.as_ptr()) };
            anchor
        };
        self.anchor.get_or_init(make).as_ptr()
    }

    /// Puts a ticket in `place`, which is empty, unless what it would wait for has `happened` by the
    /// time that a foreign waker is cloned. Says whether it did.
    #[inline(always)]
    pub(crate) fn join(
        &self,
        place: &mut Option<Ticket<N>>,
        waker: &Waker,
        note: N,
        happened: impl FnOnce() -> bool,
    ) -> bool {
        let ticket = match Waiter::task(waker) {
            Some(task) => Some(self.push(Waiter::Task(task), note)),
            None => with_copy(waker, |waker| self.push_foreign(waker, note, happened)),
        };
        // An assignment would look for a ticket to drop.
        std::mem::forget(std::mem::replace(place, ticket));
        place.is_some()
    }

    #[inline(never)]
    fn push_foreign(
        &self,
        waker: &Waker,
        note: N,
        happened: impl FnOnce() -> bool,
    ) -> Option<Ticket<N>> {
        Some(self.push(Waiter::unless(waker, happened)?, note))
    }

    #[inline(always)]
    fn push(&self, waiter: Waiter, note: N) -> Ticket<N> {
        // Nothing below unwinds, and this spares the code for it.
        let waiter = ManuallyDrop::new(waiter);
        let anchor = self.anchor();
        let node = Pooled::new(
            #[inline(always)]
            || Node {
                links: Links::new(),
                waiter: UnsafeCell::new(waiter),
                note: Cell::new(note),
                is_queued: Cell::new(true),
            },
        );
        // SAFETY: the ticket takes the node out again (owned).
        unsafe { insert_before(anchor, node.as_ptr().cast(), node.as_ptr().cast()) };
        Ticket(ManuallyDrop::new(node))
    }

    /// Moves every waiter of `other` to the back of this list.
    #[inline]
    pub(crate) fn append(&self, other: &Self) {
        if !other.is_empty() {
            let from = other.anchor();
            // SAFETY: the nodes pass from one ring to another of their type, as a run.
            unsafe {
                let (first, last) = (from.as_ref().next(), from.as_ref().previous());
                connect(from, from);
                insert_before(self.anchor(), first, last);
            }
        }
    }

    /// Takes one waiter off the queue if `accept`, which must not use the list, gives it a new note.
    #[inline(always)]
    pub(crate) fn choose(&self, turn: Turn, accept: impl FnOnce(N) -> Option<N>) -> Option<Waiter> {
        let anchor = self.anchor.get()?;
        // SAFETY: any member but the anchor is a queued node (owned, queued).
        unsafe {
            let link = match turn {
                Turn::Oldest => anchor.next(),
                Turn::Newest => anchor.previous(),
            };
            let node = (link != anchor.as_ptr()).then(|| link.cast::<Node<N>>().as_ref())?;
            node.note.set(accept(node.note.get())?);
            // The processor knows sooner where this goes if it need not ask the node.
            Some(node.leave(match turn {
                Turn::Oldest => anchor.as_ptr(),
                Turn::Newest => node.links.previous(),
            }))
        }
    }

    /// Chooses and wakes waiters, oldest first, until `accept` turns one down. Returns the first
    /// whose waking takes a call, for the caller to go on from.
    #[inline(always)]
    pub(crate) fn wake_tasks(&self, accept: impl Fn(N) -> Option<N>) -> Option<Waiter> {
        loop {
            match self.choose(Turn::Oldest, &accept)? {
                Waiter::Task(task) => {
                    if let Err(task) = task.wake_without_a_call() {
                        return Some(Waiter::Task(task));
                    }
                }
                foreign => return Some(foreign),
            }
        }
    }

    /// Wakes `first`, and then whomever `accept` takes. A waker that panics strands none of them.
    #[inline(never)]
    pub(crate) fn wake_from(&self, first: Waiter, accept: impl Fn(N) -> Option<N>) {
        let mut first = Some(first);
        run_to_end(|| {
            while let Some(waiter) = first.take().or_else(|| self.choose(Turn::Oldest, &accept)) {
                waiter.wake();
            }
        });
    }

    /// Chooses and wakes waiters, oldest first, until `accept` turns one down.
    #[inline(always)]
    pub(crate) fn wake_while(&self, accept: impl Fn(N) -> Option<N> + Copy) {
        if let Some(foreign) = self.wake_tasks(accept) {
            self.wake_from(foreign, accept);
        }
    }

    /// Frees the anchor. Only a future that was forgotten can be waiting still.
    #[inline(never)]
    fn forsake(&mut self) {
        run_to_end(|| {
            while self.choose(Turn::Oldest, Some).is_some() {}
            self.anchor.take();
        });
    }
}

impl<N: Copy> Drop for WaitList<N> {
    #[inline]
    fn drop(&mut self) {
        if self.anchor.get().is_some() {
            self.forsake();
        }
    }
}

/// A place in a list, which is given up on drop.
pub(crate) struct Ticket<N>(ManuallyDrop<Pooled<Node<N>>>);

impl<N: Copy> Ticket<N> {
    /// The note, if the waiter has been chosen.
    #[inline(always)]
    pub(crate) fn outcome(&self) -> Option<N> {
        (!self.0.is_queued.get()).then(|| self.0.note.get())
    }

    /// Gives the note if the waiter has been chosen. If not, makes `waker` the one to wake.
    #[inline(always)]
    pub(crate) fn poll(&self, waker: &Waker) -> Poll<N> {
        let node = &**self.0;
        if !likely(!node.is_queued.get()) && with_copy(waker, |waker| node.renew(waker)) {
            return Poll::Pending;
        }
        Poll::Ready(node.note.get())
    }

    /// Drops the ticket that may be in `place`, without a call.
    #[inline(always)]
    pub(crate) fn clear(place: &mut Option<Self>) {
        if let Some(ticket) = place {
            let is_queued = ticket.0.is_queued.get();
            let ticket = ManuallyDrop::new(place.take().expect("it was just there"));
            // SAFETY: the ticket is not used again.
            unsafe { release(&ticket.0, is_queued) };
        }
    }
}

/// Takes a ticket's node out of its ring and frees it. The caller has just read `is_queued`.
#[inline(always)]
unsafe fn release<N>(node: &Pooled<Node<N>>, is_queued: bool) {
    // SAFETY: the ticket alone owns the node (owned), whose note is `Copy`.
    unsafe {
        if !is_queued {
            return node.free();
        }
        let waiter = node.leave(node.links.previous());
        node.free();
        waiter.discard();
    }
}

impl<N> Node<N> {
    /// Gives a queued node another waker. Fails if it is chosen while that is being cloned.
    #[inline(never)]
    fn renew(&self, waker: &Waker) -> bool {
        let held = self.waiter.get();
        // SAFETY: it holds a waiter (queued), and comparing runs no foreign code.
        if unsafe { &*held }.will_wake(waker) {
            return true;
        }
        let mut waiter = Waiter::new(waker);
        let is_queued = self.is_queued.get();
        if is_queued {
            // SAFETY: it still holds a waiter (queued), which nothing borrows (whole).
            std::mem::swap(unsafe { &mut **held }, &mut waiter);
        }
        is_queued
    }
}

impl<N> Drop for Ticket<N> {
    #[inline(always)]
    fn drop(&mut self) {
        #[inline(never)]
        fn release_apart<N>(node: ManuallyDrop<Pooled<Node<N>>>) {
            // SAFETY: its ticket is being dropped.
            unsafe { release(&node, node.is_queued.get()) }
        }

        // SAFETY: the field is not used again.
        release_apart(unsafe { std::ptr::read(&self.0) });
    }
}

impl_debug!(Ticket<N>);
