//! The life cycle that generators, coroutines and streams share.
//!
//! ```text
//! Ready --start--> Suspended --the body returns or panics--> Finished
//!                      |                                        ^
//!                      +--it returns with an item on its way--> Returned
//! ```
//!
//! The body is inlined into [`Port::poll`]. All that stands between there and the consumer's loop
//! is `#[inline(always)]`, so that the optimiser weighs the body alone, as it would a hand-written
//! `next`.
//!
//! # Invariants
//!
//! 1. **Pinned future.** A suspended machine is only ever assigned to, which drops its future in
//!    place. It is unpinned by hand because `as_mut` and `project` are calls in a debug build
//!    (`generators/debug`).

#![allow(unsafe_code)]

use core::mem::{self, ManuallyDrop};
use core::pin::Pin;
use core::task::{Poll, Waker};

use pin_project_lite::pin_project;

use super::slot::{Port, Yielder};
use crate::{Status, Step};

pin_project! {
    /// A body `F`, and then the future `Fut` that it makes, which gives `R`.
    #[project_replace = Replaced]
    pub(super) enum Machine<Y, In, R, F, Fut> {
        // The optimiser tests for the first variant first.
        Suspended { port: Port<Y, In>, #[pin] future: Fut },
        Ready { body: F },
        Returned { result: R },
        Finished,
    }
}

/// How one poll of a body ended.
pub(super) enum Outcome<R> {
    /// The item has been filled.
    Emitted,
    /// It is waiting for something other than its resumer.
    Pending,
    Complete(R),
    AlreadyFinished,
}

impl<Y, In, R, F, Fut> Machine<Y, In, R, F, Fut> {
    #[inline]
    pub(super) fn status(&self) -> Status {
        // A running body is borrowed mutably, so nobody can ask.
        match self {
            Self::Ready { .. } => Status::Ready,
            Self::Suspended { .. } | Self::Returned { .. } => Status::Suspended,
            Self::Finished => Status::Finished,
        }
    }
}

/// Makes a body's future, and may take the first input.
pub(super) trait Call<Y, In, F, Fut>:
    FnOnce(F, Yielder<Y, In>, &mut Option<In>) -> Fut + Copy
{
}

impl<Y, In, F, Fut, C> Call<Y, In, F, Fut> for C where
    C: FnOnce(F, Yielder<Y, In>, &mut Option<In>) -> Fut + Copy
{
}

impl<Y, In, R, F, Fut: Future<Output = R>> Machine<Y, In, R, F, Fut> {
    /// Polls the body once, after `call` has made its future if this is the first time.
    ///
    /// `item` is an empty place for what it emits, and its wakes go to `consumer`. With none, it may
    /// wait for nothing but its resumer, and this never gives [`Outcome::Pending`].
    #[inline(always)]
    #[track_caller]
    #[allow(clippy::redundant_pattern_matching, reason = "`is_some` is a call")]
    pub(super) fn poll(
        self: Pin<&mut Self>,
        call: impl Call<Y, In, F, Fut>,
        input: &mut Option<In>,
        item: &mut Option<Y>,
        consumer: Option<&Waker>,
    ) -> Outcome<R> {
        // SAFETY: nothing here moves the future (1: pinned future).
        let this = unsafe { self.get_unchecked_mut() };
        if !matches!(this, Self::Suspended { .. }) {
            // SAFETY: it was pinned a moment ago.
            let mut this = unsafe { Pin::new_unchecked(&mut *this) };
            match this.as_mut().project_replace(Self::Finished) {
                Replaced::Ready { body } => {
                    let (port, yielder) = Port::open();
                    let future = call(body, yielder, input);
                    this.set(Self::Suspended { port, future });
                }
                Replaced::Returned { result } => return Outcome::Complete(result),
                _ => return Outcome::AlreadyFinished,
            }
        }

        let guard = FinishOnDrop(this);
        let Self::Suspended { port, future } = guard.0 else {
            unreachable!();
        };
        // SAFETY: it stays where it is (1: pinned future).
        let future = unsafe { Pin::new_unchecked(future) };
        // A function pointer hides the call from rustc's own inliner, but not from LLVM's. The body
        // then has one caller, is always merged into it, and loses its waker and vtable check.
        let poll: fn(_, _, _, _, _) -> _ = Port::poll;
        let Poll::Ready(result) = poll(port, future, input, item, consumer) else {
            if let Some(_) = item {
                // Unlike `forget`, this is no call.
                let _ = ManuallyDrop::new(guard);
                return Outcome::Emitted;
            }
            if consumer.is_none() {
                drop(guard);
                awaited_a_pending_future();
            }
            mem::forget(guard);
            return Outcome::Pending;
        };
        drop(guard);
        if item.is_none() {
            return Outcome::Complete(result);
        }
        *this = Self::Returned { result };
        Outcome::Emitted
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn resume(
        self: Pin<&mut Self>,
        call: impl Call<Y, In, F, Fut>,
        input: In,
    ) -> Step<Y, R> {
        let mut item = None;
        if let Outcome::Complete(result) = self.poll(call, &mut Some(input), &mut item, None) {
            return Step::Complete(result);
        }
        match item {
            Some(item) => Step::Yielded(item),
            None => resumed_after_the_end(),
        }
    }
}

/// Ends the machine, and so drops the body's future, when the body returns or panics.
struct FinishOnDrop<'a, Y, In, R, F, Fut>(&'a mut Machine<Y, In, R, F, Fut>);

impl<Y, In, R, F, Fut> Drop for FinishOnDrop<'_, Y, In, R, F, Fut> {
    #[inline]
    fn drop(&mut self) {
        *self.0 = Machine::Finished;
    }
}

/// The [`Call`] for a body that is not given the first input.
#[inline]
pub(super) fn without_input<Y, In, Fut>(
    body: impl FnOnce(Yielder<Y, In>) -> Fut,
    yielder: Yielder<Y, In>,
    _: &mut Option<In>,
) -> Fut {
    body(yielder)
}

#[cold]
#[track_caller]
pub(super) fn awaited_a_pending_future() -> ! {
    panic!(
        "the generator's body awaited a future that is pending, and nothing would wake it; \
         use `stackless::stream` to await anything but `emit`"
    )
}

#[cold]
#[track_caller]
pub(super) fn resumed_after_the_end() -> ! {
    panic!("the generator was resumed after it finished; stop at `Step::Complete`, or ask `status`")
}
