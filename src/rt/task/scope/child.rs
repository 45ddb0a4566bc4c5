//! The part of a child that does not depend on its type, and the changes of state made at home.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Deref;
use std::panic::Location;
use std::ptr::NonNull;

use super::cell::Vtable;
use super::family::Family;
use super::inbox::Post;
use super::members::Siblings;
use super::waker;
use crate::Status;
use crate::rt::task::arena::Block;
use crate::rt::task::header::{state_methods, too_many_references};
use crate::rt::task::heap::{self, Loan};
use crate::rt::task::{Id, Waiter};

bitflags::bitflags! {
    /// What a child is, and where it is in its life.
    #[derive(Clone, Copy)]
    pub(super) struct State: u16 {
        /// The child is to be polled.
        const QUEUED = 1;
        /// The future has been polled.
        const STARTED = 1 << 1;
        /// The future is being polled or dropped.
        const RUNNING = 1 << 2;
        /// The future is gone.
        const FINISHED = 1 << 3;
        /// A handle wants the result.
        const JOINABLE = 1 << 4;
        /// The future is to be dropped in place of its next poll.
        const ABORTED = 1 << 5;
        /// The result is in the cell.
        const HAS_RESULT = 1 << 6;
        /// The result is a `Failure`.
        const FAILED = 1 << 7;
        /// The future runs a fiber.
        const FIBER = 1 << 8;
    }
}

pub(super) struct Child {
    pub(super) state: Cell<State>,
    pub(super) index: u8,
    /// How many `ChildRef`s there are.
    pub(super) refs: Cell<u32>,
    pub(super) post: Post,
    pub(super) family: NonNull<Family>,
    pub(super) vtable: &'static Vtable,
    /// The child behind this one in the queue.
    pub(super) next: Cell<Option<ChildPtr>>,
    pub(super) siblings: Siblings,
    pub(super) joiner: Cell<Option<Waiter>>,
    pub(super) id: Id,
    pub(super) site: &'static Location<'static>,
    pub(super) waiting_at: Cell<Option<&'static Location<'static>>>,
}

impl Child {
    state_methods!();
}

/// An uncounted pointer to a child. Whoever holds one also holds a reference or a waker.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct ChildPtr(pub(super) NonNull<Child>);

impl Deref for ChildPtr {
    type Target = Child;

    #[inline]
    fn deref(&self) -> &Child {
        // SAFETY: the holder keeps the child from being freed, as the type requires.
        unsafe { self.0.as_ref() }
    }
}

impl ChildPtr {
    /// Queues the child, and returns whoever must be woken so that its scope is polled.
    #[inline]
    #[must_use]
    pub(super) fn enqueue(self) -> Option<Waiter> {
        if self.has(State::QUEUED | State::FINISHED) {
            return None;
        }
        self.set(State::QUEUED);
        if self.has(State::RUNNING) {
            return None;
        }
        // SAFETY: a child that has not finished is a member (invariant 3, members).
        let family = unsafe { self.family.as_ref() };
        family.push(self);
        family.waiter.take()
    }

    #[inline]
    pub(super) fn schedule(self) {
        if let Some(waiter) = self.enqueue() {
            waker::wake(waiter);
        }
    }

    /// Has the future dropped, in place of its next poll.
    pub(super) fn abort(self) {
        self.set(State::ABORTED);
        self.schedule();
    }

    #[inline(always)]
    fn block(self) -> Block {
        Block::new(self.0.cast(), self.index, &self.vtable.shape)
    }

    /// Gives the child up, now that it has no reference, and so no future, result or joiner either.
    #[inline]
    fn release(self) {
        if self.post.has_wakers() {
            return self.leave_to_wakers();
        }
        // SAFETY: nothing is left that points to it.
        unsafe { heap::free(self.block()) };
    }

    #[cold]
    fn leave_to_wakers(self) {
        // SAFETY: we are at home. The stage is empty, and wakers read it only once we have let go.
        unsafe {
            self.stage::<Loan>().write(Loan::of(self.block()));
            if self.post.release_from_home() {
                self.free_lent();
            }
        }
    }

    /// # Safety
    ///
    /// The child was left to its wakers, and the last of them has gone.
    pub(super) unsafe fn free_lent(self) {
        // SAFETY: `leave_to_wakers` wrote the loan.
        unsafe { self.stage::<Loan>().read().free(self.block()) }
    }
}

/// A counted reference to a child, which cannot leave its thread.
pub(super) struct ChildRef(pub(super) ChildPtr);

impl ChildRef {
    /// `child` must be at home, and have a reference already.
    #[inline]
    pub(super) fn new(child: ChildPtr) -> Self {
        let Some(refs) = child.refs.get().checked_add(1) else {
            too_many_references()
        };
        child.refs.set(refs);
        Self(child)
    }
}

impl Drop for ChildRef {
    #[inline]
    fn drop(&mut self) {
        let refs = self.0.refs.get() - 1;
        self.0.refs.set(refs);
        if refs == 0 {
            self.0.release();
        }
    }
}
