//! How a fiber has its future work on an object that only the future borrows.
//!
//! A future may be forgotten, which ends its borrows and leaves its fiber suspended. So the fiber
//! never refers to the object: it leaves a request here and waits, and only owned values pass.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

#[cfg(feature = "rt")]
use crate::rt::task::Waiter;
use crate::stackful::FiberFuture;
use crate::{Awaitable, Cancelled};

#[cfg(not(feature = "rt"))]
type Waiter = Waker;

/// A plain clone of one of our tasks' wakers would hide a deadlock.
fn waiter(waker: &Waker) -> Option<Waiter> {
    #[cfg(feature = "rt")]
    return Some(Waiter::new(waker));
    #[cfg(not(feature = "rt"))]
    Some(waker.clone())
}

/// Holds one request of type `Q` at a time, and then its answer of type `A`.
pub(super) struct Requests<Q, A> {
    request: RefCell<Option<Q>>,
    answer: Cell<Option<A>>,
    // These two matter when the closure has lent its reader or writer to a task of its own.
    asker: Cell<Option<Waiter>>,
    idle_server: Cell<Option<Waiter>>,
}

impl<Q, A> Requests<Q, A> {
    pub(super) fn new() -> Self {
        Self {
            request: RefCell::new(None),
            answer: Cell::new(None),
            asker: Cell::new(None),
            idle_server: Cell::new(None),
        }
    }

    /// Suspends the calling fiber until the future has answered `request`.
    pub(super) fn ask(&self, request: Q) -> Result<A, Cancelled> {
        let mut request = Some(request);
        let answer = poll_fn(|context| {
            if let Some(request) = request.take() {
                self.request.replace(Some(request));
                self.answer.set(None);
                if let Some(server) = self.idle_server.take() {
                    server.wake();
                }
            } else if let Some(answer) = self.answer.take() {
                return Poll::Ready(answer);
            }
            self.asker.set(waiter(context.waker()));
            Poll::Pending
        });
        // A request that is reported to have failed must not be carried out later.
        answer.try_wait().inspect_err(|_| drop(self.request.take()))
    }

    /// Polls `fiber`, and has `serve` answer its requests, until either has to wait.
    pub(super) fn run<T>(
        &self,
        fiber: &mut FiberFuture<T>,
        context: &mut Context<'_>,
        mut serve: impl FnMut(&mut Q, &mut Context<'_>) -> Poll<A>,
    ) -> Poll<T> {
        self.idle_server.set(None);
        loop {
            if let Poll::Ready(output) = Pin::new(&mut *fiber).poll(context) {
                return Poll::Ready(output);
            }
            let mut slot = self.request.borrow_mut();
            let Some(request) = &mut *slot else {
                self.idle_server.set(waiter(context.waker()));
                return Poll::Pending;
            };
            self.answer.set(Some(ready!(serve(request, context))));
            *slot = None;
            drop(slot);
            if let Some(asker) = self.asker.take()
                && !asker.will_wake(context.waker())
            {
                asker.wake();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use tokio_test::{assert_pending, assert_ready_eq, task};

    use super::*;
    use crate::stackful::awaitable;

    #[test]
    fn a_request_from_another_task_wakes_the_future_and_its_answer_wakes_that_task() {
        let requests = Rc::new(Requests::new());
        let mut fiber = awaitable(|| std::future::pending::<()>().wait());
        let mut server = task::spawn(poll_fn(|context| {
            requests.run(&mut fiber, context, |n: &mut u8, _| Poll::Ready(*n + 1))
        }));
        let shared = Rc::clone(&requests);
        let mut asker = task::spawn(awaitable(move || shared.ask(1)));

        assert_pending!(server.poll());
        assert_pending!(asker.poll());
        assert!(server.is_woken() && !asker.is_woken());
        assert_pending!(server.poll());
        assert!(asker.is_woken() && !server.is_woken());
        assert_ready_eq!(asker.poll(), Ok(2));
    }
}
