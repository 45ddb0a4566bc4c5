//! The children of one scope, and the queue of those that are to be polled.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::Arc;

use super::cell::allocate;
use super::census::Entry;
use super::child::{Child, ChildPtr, ChildRef, State};
use super::inbox::{Inbox, Post};
use super::members::{Members, Siblings};
use super::waker;
use crate::rt::task::id::IdSource;
use crate::rt::task::{Failure, JoinError, Waiter, contain};
use crate::sys::primitives::per_thread;

per_thread! {
    static IDS: IdSource = IdSource::new();
}

#[derive(Default)]
pub(super) struct Family {
    pub(super) members: Members,
    pub(super) unfinished: Cell<usize>,
    head: Cell<Option<ChildPtr>>,
    tail: Cell<Option<ChildPtr>>,
    /// Whoever polls the scope, while it is pending with an empty queue.
    pub(super) waiter: Cell<Option<Waiter>>,
    /// Children are born aborted.
    is_closing: Cell<bool>,
    /// The first failure that no handle took.
    pub(super) unclaimed: Cell<Option<JoinError>>,
    pub(super) entry: Entry,
    pub(super) inbox: Inbox,
}

impl Family {
    /// Adds a child, and returns the reference for its handle.
    #[inline(always)]
    pub(super) fn spawn<T>(
        self: &Arc<Self>,
        future: impl Future<Output = Result<T, Failure>>,
        mut state: State,
        site: &'static Location<'static>,
    ) -> ChildRef {
        state.set(State::ABORTED, self.is_closing.get());
        let child = allocate(future, |vtable, index| Child {
            state: Cell::new(state | State::JOINABLE | State::QUEUED),
            index,
            refs: Cell::new(2),
            post: Post::new(),
            family: NonNull::new(Arc::as_ptr(self).cast_mut()).expect("an Arc is never null"),
            vtable,
            next: Cell::new(None),
            siblings: Siblings::default(),
            joiner: Cell::new(None),
            id: IDS.with(IdSource::next),
            site,
            waiting_at: Cell::new(None),
        });
        self.members.insert(ChildRef(child));
        self.unfinished.update(|count| count + 1);
        // Only code that the `Owner` runs can spawn, so there is nobody to wake.
        self.push(child);
        ChildRef(child)
    }

    /// Adds a child that has just been marked `QUEUED`.
    #[inline]
    pub(super) fn push(&self, child: ChildPtr) {
        match self.tail.replace(Some(child)) {
            Some(tail) => tail.next.set(Some(child)),
            None => self.head.set(Some(child)),
        }
    }

    #[inline]
    pub(super) fn front(&self) -> Option<ChildPtr> {
        self.head.get()
    }

    #[inline]
    fn pop(&self) -> Option<ChildPtr> {
        let child = self.head.get()?;
        self.head.set(child.next.take());
        if self.head.get().is_none() {
            self.tail.set(None);
        }
        child.clear(State::QUEUED);
        Some(child)
    }

    /// Runs the first child of the queue, and returns it if it woke itself.
    ///
    /// # Safety
    ///
    /// The caller is the `Owner` (invariant 1, owned use), and has raised a barrier (invariant 6,
    /// unbroken calls).
    #[inline(always)]
    pub(super) unsafe fn run_front(&self) -> Option<ChildPtr> {
        let child = self.pop()?;
        child.set(State::RUNNING | State::STARTED);
        // SAFETY: a child in the queue has not finished (invariant 5, queue).
        if waker::as_current(child, || unsafe { (child.vtable.run)(child) }) {
            child.clear(State::QUEUED | State::RUNNING);
            child.set(State::FINISHED | State::HAS_RESULT);
            self.unfinished.update(|count| count - 1);
            self.inbox.retire(&child.post);
            if !child.has(State::JOINABLE) {
                // SAFETY: the result has just been stored.
                unsafe { (child.vtable.discard)(ChildRef::new(child).0) };
            } else if let Some(joiner) = child.joiner.take() {
                waker::wake(joiner);
            }
            return None;
        }
        child.clear(State::RUNNING);
        child.has(State::QUEUED).then(|| {
            self.push(child);
            child
        })
    }

    /// Keeps a failure that no handle took, if it is the first. An abort was asked for, and is none.
    #[cold]
    pub(super) fn report(&self, error: JoinError) {
        if !error.is_cancelled() {
            let mut errors = self.unclaimed.take().into_iter().chain([error]);
            self.unclaimed.set(errors.next());
            contain(|| drop(errors));
        }
    }

    /// Cancels every child, oldest first, and then those that their destructors spawn.
    ///
    /// # Safety
    ///
    /// As [`run_front`](Self::run_front).
    pub(super) unsafe fn close(&self) {
        self.is_closing.set(true);
        while self.pop().is_some() {}
        self.members.iter().for_each(ChildPtr::abort);
        while let Some(oldest) = self.members.iter().next() {
            // SAFETY: passed on to the caller. With the queue empty, every member has a result.
            unsafe {
                if self.front().is_some() {
                    self.run_front();
                } else {
                    // Its handle was forgotten, or lies in a result.
                    (oldest.vtable.discard)(ChildRef::new(oldest).0);
                }
            }
        }
    }
}
