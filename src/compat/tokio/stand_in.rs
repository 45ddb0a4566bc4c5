//! A task of tokio's that gives our executor its turn when something on this thread wakes it.
//!
//! tokio asks the kernel for events before each poll of the future that it blocks on, its *root*,
//! but not before each task. So a wake that goes to this task saves a system call
//! (`postgres/query`).
//!
//! The task must be `'static` and the executor is borrowed, which rests on one invariant:
//!
//! 1. *Loan.* A `Loan` holds a pointer only during `StandIn::lending`, which borrows the closure
//!    behind it for that long. The task is local, so it runs inside that call or not at all.

#![allow(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::mem::transmute;
use std::panic::resume_unwind;
use std::pin::Pin;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::{Id, LocalRuntime};
use tokio::task::JoinHandle;

use super::caller::HOST;

type Loan = Cell<Option<NonNull<dyn Fn()>>>;

pub(super) struct StandIn {
    loan: Rc<Loan>,
    task: RefCell<JoinHandle<()>>,
    wakers: Arc<Wakers>,
}

struct Wakers {
    runtime: Id,
    root: OnceLock<Waker>,
    task: OnceLock<Waker>,
}

impl StandIn {
    pub(super) fn spawn(runtime: &LocalRuntime) -> Self {
        let loan = Rc::new(Loan::default());
        let wakers = Arc::new(Wakers {
            runtime: runtime.handle().id(),
            root: OnceLock::new(),
            task: OnceLock::new(),
        });
        let (tasks_loan, mut to_introduce) = (loan.clone(), Some(wakers.clone()));
        let task = runtime.spawn_local(poll_fn(move |cx| {
            if let Some(wakers) = to_introduce.take() {
                wakers.task.get_or_init(|| cx.waker().clone());
            } else if let Some(turn) = tasks_loan.get() {
                // SAFETY: the closure is still borrowed (invariant 1, loan).
                unsafe { turn.as_ref()() };
            }
            Poll::Pending
        }));
        let task = RefCell::new(task);
        Self { loan, task, wakers }
    }

    /// Has the task call `turn` each time that it is woken during `action`.
    pub(super) fn lending<R>(&self, turn: &dyn Fn(), action: impl FnOnce() -> R) -> R {
        struct End<'a>(&'a Loan);

        impl Drop for End<'_> {
            fn drop(&mut self) {
                self.0.set(None);
            }
        }

        let _end = End(&self.loan);
        // SAFETY: only the lifetime changes, and `_end` takes the pointer back (invariant 1, loan).
        let turn = unsafe { transmute::<NonNull<dyn Fn() + '_>, NonNull<dyn Fn()>>(turn.into()) };
        self.loan.set(Some(turn));
        action()
    }

    /// Wakes the task or the root, whichever is better.
    pub(super) fn waker(&self) -> Waker {
        self.wakers.clone().into()
    }

    /// Called at each poll of the root. Passes on a panic that has ended the task.
    pub(super) fn meet_root(&self, cx: &mut Context<'_>) {
        self.wakers.root.get_or_init(|| cx.waker().clone());
        if let Poll::Ready(Err(error)) = Pin::new(&mut *self.task.borrow_mut()).poll(cx) {
            resume_unwind(error.into_panic());
        }
    }

    pub(super) fn root(&self) -> &Waker {
        self.wakers.root.get().expect("the root is polled first")
    }
}

impl Wake for Wakers {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        // Other threads wake the root, which goes ahead of whatever else ends tokio's sleep.
        let is_here = HOST.get() == Some(self.runtime);
        let task = self.task.get().filter(|_| is_here);
        task.or(self.root.get()).inspect(|it| it.wake_by_ref());
    }
}
