//! Makes a task yield when everything that it awaits is always ready.

use std::cell::Cell;
use std::task::{Context, Poll, Waker};

use super::{Waiter, with_copy, with_entered};
use crate::chain::likely;
use crate::sys::primitives::per_thread;

/// How many operations may complete in one poll of a task.
const OPERATIONS: i32 = 128;
/// How many refusals in a row a poller with the task's own waker gets: more than any `select!` has.
const REFUSALS: i32 = 1 << 16;

per_thread! {
    /// While another scheduler runs its tasks inside an entry, charges an operation to its budget.
    static HOST: Cell<Option<fn() -> bool>> = Cell::new(None);
}

/// Operations left in this poll; below zero, refusals so far.
#[derive(Clone)]
pub(crate) struct Budget(Cell<i32>);

impl Budget {
    pub(super) fn new() -> Self {
        Self(Cell::new(OPERATIONS))
    }

    #[inline]
    pub(super) fn refill(&self) {
        self.0.set(OPERATIONS);
    }

    /// Leaves it to `spend` to say when a task must yield, until this is called with `None`.
    #[cfg(feature = "tokio")]
    #[inline]
    pub(super) fn defer_to(&self, spend: Option<fn() -> bool>) {
        HOST.with(|host| host.set(spend));
        self.0.set(0);
    }

    pub(super) fn restore(&self, saved: &Self) {
        self.0.set(saved.0.get());
    }
}

/// Deals with an operation that has overdrawn the budget.
///
/// A waker's code may suspend the fiber that we are on until the executor is gone, so none of it
/// runs while the executor is borrowed.
#[cold]
fn refuse(waker: &Waker) -> Poll<()> {
    if HOST.with(Cell::get).is_some_and(|spend| spend()) {
        with_entered(|scheduler| scheduler.iter().for_each(|it| it.budget().0.set(0)));
        return Poll::Ready(());
    }
    // Every branch of a `select!` must be refused for the task to yield. But something that
    // polls on and on without yielding, such as another library's `block_on`, must get through,
    // and so must a destructor during unwinding, which cannot suspend.
    let waiter = Waiter::new(waker);
    let patience = match waiter {
        Waiter::Task(_) => REFUSALS,
        Waiter::Foreign(_) => OPERATIONS,
    };
    let is_let_through = with_entered(|scheduler| {
        scheduler.map(|it| it.budget()).is_some_and(|budget| {
            let is_let_through = budget.0.get() < -patience || std::thread::panicking();
            if is_let_through {
                budget.refill();
            }
            is_let_through
        })
    });
    if is_let_through {
        return Poll::Ready(());
    }
    waiter.wake();
    Poll::Pending
}

/// Call before an operation that could be ready for ever. If pending, the task has been woken.
///
/// Do not call it for one that is known to be pending. A task that polls many of those in turn would
/// spend its budget on the first few every time, and never reach the rest.
#[inline(always)]
pub(crate) fn poll_budget(cx: &Context<'_>) -> Poll<()> {
    let is_overdrawn = with_entered(|scheduler| {
        likely(scheduler.is_some())
            && scheduler.is_some_and(|scheduler| {
                let Budget(left) = scheduler.budget();
                left.set(left.get() - 1);
                left.get() < 0
            })
    });
    if is_overdrawn {
        with_copy(cx.waker(), refuse)
    } else {
        Poll::Ready(())
    }
}

/// Charges for work that has been done already, and says whether any budget is left.
#[inline]
pub(super) fn spend_budget() -> bool {
    with_entered(|scheduler| {
        scheduler.is_none_or(|scheduler| {
            let Budget(left) = scheduler.budget();
            left.set(left.get() - i32::from(left.get() > 0));
            left.get() > 0
        })
    })
}
