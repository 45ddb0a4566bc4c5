//! Something to wake that stays on its thread.

use std::cell::Cell;
use std::task::{Context, Poll, Waker};

use super::header::{State, TaskRef};
use super::waker::entered_task;
use super::{poll_budget, scope, wake_and_drop};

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
    #[inline]
    pub(crate) fn new(waker: &Waker) -> Self {
        match Self::task(waker) {
            Some(task) => Self::Task(task),
            None => Self::from_clone(waker),
        }
    }

    #[inline]
    pub(super) fn task(waker: &Waker) -> Option<TaskRef> {
        let task = entered_task(waker)?;
        (!task.has(State::FINISHED)).then(|| TaskRef::new(task))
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

    #[inline]
    pub(crate) fn wake(self) {
        match self {
            Self::Task(task) => task.0.schedule(),
            Self::Foreign(waker) => wake_and_drop(waker),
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
    #[inline]
    pub(crate) fn poll_until(&self, cx: &Context<'_>, happened: impl Fn() -> bool) -> Poll<()> {
        if !happened() {
            self.set(cx.waker());
            // Cloning a foreign waker may have changed the answer.
            if !happened() {
                return Poll::Pending;
            }
        }
        poll_budget(cx)
    }

    #[inline]
    pub(crate) fn wake(&self) {
        if let Some(waiter) = self.0.take() {
            waiter.wake();
        }
    }

    #[inline]
    pub(crate) fn take(&self) -> Option<Waiter> {
        self.0.take()
    }
}
