//! Something to wake that stays on its thread.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::task::{Context, Poll, Waker};

use super::header::TaskRef;
use super::waker::entered_task;
use super::{poll_budget, scope, wake_and_drop, with_copy};

/// A waker for wait lists that never leave their thread.
///
/// One of our tasks is held as a plain reference. That is faster than its `Waker`, and no other
/// thread can come to hold it, which is what lets `block_on` prove a deadlock.
#[derive(Clone)]
pub(crate) enum Waiter {
    Task(TaskRef),
    /// Never take this out: that of a scope's child works only on this thread.
    Foreign(Waker),
}

impl Waiter {
    #[inline(always)]
    pub(crate) fn new(waker: &Waker) -> Self {
        match Self::task(waker) {
            Some(task) => Self::Task(task),
            None => with_copy(waker, Self::from_clone),
        }
    }

    /// A waiter for something that has not `happened`, unless cloning a foreign waker changes that.
    #[inline(always)]
    pub(crate) fn unless(waker: &Waker, happened: impl FnOnce() -> bool) -> Option<Self> {
        match Self::task(waker) {
            Some(task) => Some(Self::Task(task)),
            None => Some(with_copy(waker, Self::from_clone)).filter(|_| !happened()),
        }
    }

    #[inline(always)]
    pub(crate) fn task(waker: &Waker) -> Option<TaskRef> {
        TaskRef::try_new(entered_task(waker)?)
    }

    fn from_clone(waker: &Waker) -> Self {
        scope::for_waiter(waker).unwrap_or_else(|| {
            // A wrapper, such as a stream's, may clone into the waker of a task or a child.
            let waker = waker.clone();
            let ours = Self::task(&waker).map(Self::Task);
            ours.or_else(|| scope::for_waiter(&waker))
                .unwrap_or(Self::Foreign(waker))
        })
    }

    #[inline]
    pub(crate) fn will_wake(&self, waker: &Waker) -> bool {
        match self {
            Self::Task(task) => entered_task(waker) == Some(task.0),
            Self::Foreign(foreign) => {
                foreign.will_wake(waker) || scope::wake_same_child(foreign, waker)
            }
        }
    }

    /// Whether both are known to wake the same thing.
    #[inline]
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Task(task), Self::Task(other)) => task.0 == other.0,
            (_, Self::Foreign(waker)) => self.will_wake(waker),
            (Self::Foreign(_), Self::Task(_)) => false,
        }
    }

    #[inline(always)]
    pub(crate) fn wake(self) {
        match self {
            Self::Task(task) => task.wake(),
            Self::Foreign(waker) => wake_and_drop(waker),
        }
    }

    /// Drops this, without a call if it is a task.
    #[inline(always)]
    pub(crate) fn discard(self) {
        match self {
            Self::Task(task) => drop(task),
            Self::Foreign(waker) => drop(waker),
        }
    }
}

/// The place of a party that never has to queue, such as a channel's one receiver.
#[derive(Default)]
pub(crate) struct SoleWaiter(Cell<Option<Waiter>>);

impl SoleWaiter {
    #[inline]
    pub(crate) fn set(&self, waker: &Waker) {
        self.0.set(Some(Waiter::new(waker)));
    }

    /// Waits until `happened` is true, and then spends some of the task's budget.
    #[inline(always)]
    pub(crate) fn poll_until(&self, cx: &Context<'_>, happened: impl Fn() -> bool) -> Poll<()> {
        if !happened()
            && let Some(waiter) = Waiter::unless(cx.waker(), &happened)
        {
            // What dropping the earlier one brings about wakes the new one.
            if let Some(earlier) = self.0.replace(Some(waiter)) {
                earlier.discard();
            }
            return Poll::Pending;
        }
        poll_budget(cx)
    }

    #[inline(always)]
    pub(crate) fn wake(&self) {
        if let Some(waiter) = self.0.take() {
            waiter.wake();
        }
    }

    /// Wakes this waiter, and drops that of `other` even if the waking panics.
    #[inline(always)]
    pub(crate) fn wake_and_clear(&self, other: &Self) {
        #[inline(never)]
        fn do_both(woken: &SoleWaiter, cleared: &SoleWaiter) {
            let _cleared = cleared.take();
            woken.wake();
        }

        if self.is_set() || other.is_set() {
            do_both(self, other);
        }
    }

    #[inline(always)]
    fn is_set(&self) -> bool {
        // SAFETY: nothing else runs while the cell is borrowed.
        unsafe { &*self.0.as_ptr() }.is_some()
    }

    #[inline]
    pub(crate) fn take(&self) -> Option<Waiter> {
        self.0.take()
    }
}
