//! The right to a child's result.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use futures_core::FusedFuture;

use super::child::{ChildPtr, ChildRef, State};
use super::for_waiter;
use crate::Status;
use crate::rt::task::{Id, JoinError, Waiter};

/// Awaits to the output of a scope's child, or to the reason that there is none.
///
/// Dropping the handle leaves the child running. If the child panics and no handle takes that, the
/// panic reaches the scope's caller. Awaiting it by `&mut` can be cancelled without losing the output.
pub struct ScopedJoinHandle<'scope, T> {
    pub(super) child: ChildRef,
    output: PhantomData<(&'scope (), T)>,
}

impl<T> Unpin for ScopedJoinHandle<'_, T> {}

impl<T> ScopedJoinHandle<'_, T> {
    /// # Safety
    ///
    /// The child is new and its output is a `T`. The handle cannot be used once its `Owner` has gone.
    #[inline]
    pub(super) unsafe fn new(child: ChildRef) -> Self {
        let output = PhantomData;
        Self { child, output }
    }

    /// Cancels the child: at its next turn it is dropped instead of polled.
    ///
    /// A child that has finished, or finishes in the poll that is now running, keeps its output.
    #[inline]
    pub fn abort(&self) {
        self.child.0.abort();
    }

    /// Where the child is in its life.
    #[inline]
    pub fn status(&self) -> Status {
        self.child.0.status()
    }

    /// Whether the child has ended, so that awaiting it will not suspend.
    #[inline]
    pub fn is_finished(&self) -> bool {
        self.child.0.has(State::FINISHED)
    }

    /// The id that the child has in a [`Dump`](crate::task::Dump) and in its [`JoinError`].
    #[inline]
    pub fn id(&self) -> Id {
        self.child.0.id
    }

    /// The result, without waiting: `None` until the child ends, and once it has been taken.
    #[inline]
    pub fn try_join(&mut self) -> Option<Result<T, JoinError>> {
        let child = self.child.0;
        // SAFETY: the result is there, and we are the handle.
        let take = || unsafe { child.take_result() }.map_err(|failure| failure.of_task(child.id));
        child.has(State::HAS_RESULT).then(take)
    }
}

impl<T> Future for ScopedJoinHandle<'_, T> {
    type Output = Result<T, JoinError>;

    #[inline(always)]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if !self.is_finished() {
            ready!(self.child.0.set_joiner(cx.waker()));
        }
        Poll::Ready(self.try_join().expect(
            "a `ScopedJoinHandle` was polled after it gave its result; keep the result, not the handle",
        ))
    }
}

impl<T> FusedFuture for ScopedJoinHandle<'_, T> {
    fn is_terminated(&self) -> bool {
        !self.child.0.has(State::JOINABLE)
    }
}

impl<T> Drop for ScopedJoinHandle<'_, T> {
    #[inline]
    fn drop(&mut self) {
        let child = self.child.0;
        if child.has(State::JOINABLE) {
            // SAFETY: we are the handle.
            unsafe { child.detach() };
        }
    }
}

impl ChildPtr {
    fn set_joiner(self, waker: &Waker) -> Poll<()> {
        let waiter = for_waiter(waker).unwrap_or_else(|| Waiter::new(waker));
        // Cloning a foreign waker may have suspended our fiber until the child finished.
        if self.has(State::FINISHED) {
            return Poll::Ready(());
        }
        self.joiner.set(Some(waiter));
        Poll::Pending
    }

    /// Gives up the result, on behalf of a handle that has not taken it.
    unsafe fn detach(self) {
        self.clear(State::JOINABLE);
        if self.has(State::HAS_RESULT) {
            // SAFETY: the result is there, and the caller is the handle.
            unsafe { (self.vtable.discard)(self) };
        } else {
            self.joiner.set(None);
        }
    }
}

impl_debug!(ScopedJoinHandle<'a, T>, |this| { id: this.id(), status: this.status() });
