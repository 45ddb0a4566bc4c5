//! The right to a task's result, and the slot for whoever waits for it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::task::{Poll, Waker};

use super::cell::read_result;
use super::header::{State, TaskPtr, TaskRef};
use super::join_error::Failure;
use super::nesting::Nesting;
use super::waiter::Waiter;
use super::with_copy;
use crate::chain::Barrier;
use crate::sys::primitives::per_thread;

/// An `Option<Waiter>` in one word: null, a task, or a boxed waker with the low bit set.
pub(super) struct Joiner(Cell<*mut ()>);

impl Joiner {
    #[inline]
    pub(super) fn new() -> Self {
        Self(Cell::new(ptr::null_mut()))
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.0.get().is_null()
    }

    /// Takes the waiter if it is a task.
    #[inline]
    pub(super) fn take_task(&self) -> Option<TaskRef> {
        let word = NonNull::new(self.0.get()).filter(|word| word.addr().get() & 1 == 0)?;
        self.0.set(ptr::null_mut());
        Some(TaskRef(TaskPtr(word.cast())))
    }

    #[inline]
    pub(super) fn take(&self) -> Option<Waiter> {
        if let Some(task) = self.take_task() {
            return Some(Waiter::Task(task));
        }
        let word = NonNull::new(self.0.replace(ptr::null_mut()))?;
        let waker = word.as_ptr().map_addr(|address| address & !1);
        // SAFETY: `replace` leaked this box, and the slot has just let go of it.
        Some(Waiter::Foreign(*unsafe { Box::from_raw(waker.cast()) }))
    }

    #[inline]
    fn replace(&self, waiter: Waiter) -> Option<Waiter> {
        let previous = self.take();
        self.0.set(match waiter {
            Waiter::Task(task) => ManuallyDrop::new(task).0.0.as_ptr().cast(),
            Waiter::Foreign(waker) => {
                let waker = Box::into_raw(Box::new(waker));
                waker.map_addr(|address| address | 1).cast()
            }
        });
        previous
    }
}

impl TaskPtr {
    #[inline(always)]
    fn set_joiner(self, waker: &Waker) -> Poll<()> {
        if self.joiner.is_empty()
            && let Some(task) = Waiter::task(waker)
        {
            self.joiner
                .0
                .set(ManuallyDrop::new(task).0.0.as_ptr().cast());
            return Poll::Pending;
        }
        with_copy(waker, |waker| self.replace_joiner(waker))
    }

    #[inline(never)]
    fn replace_joiner(self, waker: &Waker) -> Poll<()> {
        let waiter = Waiter::new(waker);
        // Cloning a foreign waker runs code that could have finished the task.
        if self.has(State::FINISHED) {
            return Poll::Ready(());
        }
        drop(self.joiner.replace(waiter));
        Poll::Pending
    }

    /// Gives up the result, on behalf of a `Join` that has not taken it.
    fn detach(self, output_needs_drop: bool) {
        self.clear(State::JOINABLE);
        if !self.has(State::FINISHED) {
            drop(self.joiner.take());
        } else if output_needs_drop || self.has(State::FAILED) {
            per_thread!(
                static DISCARDS: Nesting = Nesting::new();
            );
            // A fiber that suspended in here would leave the depth raised for everyone else.
            let (task, _barrier) = (TaskRef::new(self), Barrier::raise());
            let discard = move || {
                let task = task;
                // SAFETY: clearing the flag made the result ours (invariant 6, stage).
                unsafe { (task.0.vtable.discard)(task.0) }
            };
            DISCARDS.with(|discards| discards.run(discard));
        }
    }
}

/// A reference to a task whose output is a `T`. It owns the result while the task is `JOINABLE`.
pub(crate) struct Join<T> {
    task: TaskRef,
    output: PhantomData<T>,
}

impl<T> Unpin for Join<T> {}

impl<T> Join<T> {
    /// # Safety
    ///
    /// The task is `JOINABLE`, has no other `Join`, and its output is a `T`. One of its references
    /// passes to the result.
    #[inline]
    pub(super) unsafe fn new(task: TaskPtr) -> Self {
        Self {
            task: TaskRef(task),
            output: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn task(&self) -> &TaskRef {
        &self.task
    }

    /// Has `waker` woken when the task finishes, unless it has.
    #[inline]
    pub(crate) fn poll_finished(&mut self, waker: &Waker) -> Poll<()> {
        let task = self.task.0;
        if task.has(State::FINISHED) {
            return Poll::Ready(());
        }
        task.set_joiner(waker)
    }

    /// Whether the result has been taken.
    #[inline]
    pub(crate) fn is_spent(&self) -> bool {
        !self.task.0.has(State::JOINABLE)
    }

    /// The result, if the task has finished and it has not been taken.
    #[inline]
    pub(crate) fn take(&mut self) -> Option<Result<T, Failure>> {
        let task = self.task.0;
        if !(task.has(State::FINISHED) && task.has(State::JOINABLE)) {
            return None;
        }
        task.clear(State::JOINABLE);
        // SAFETY: the result was there (invariant 6, stage), and clearing the flag made it ours.
        Some(unsafe { read_result(task) })
    }
}

impl<T> Drop for Join<T> {
    #[inline]
    fn drop(&mut self) {
        let task = self.task.0;
        if task.has(State::JOINABLE) {
            task.detach(std::mem::needs_drop::<T>());
        }
    }
}
