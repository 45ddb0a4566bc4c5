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

use core::mem;
use core::pin::Pin;
use core::task::{Poll, Waker};

use pin_project_lite::pin_project;

use super::slot::{Port, Yielder};
use crate::{Status, Step};

pin_project! {
    /// A body `F`, and then the future `Fut` that it makes, which gives `R`.
    #[project = Projected]
    #[project_replace = Replaced]
    pub(super) enum Machine<Y, In, R, F, Fut> {
        Ready { body: F },
        Suspended { port: Port<Y, In>, #[pin] future: Fut },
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

impl<Y, In, R, F, Fut: Future<Output = R>> Machine<Y, In, R, F, Fut> {
    /// Polls the body once. The first time, `call` makes its future and gets the input.
    ///
    /// `item` is an empty place for what it emits, and its wakes go to `consumer`.
    #[inline(always)]
    pub(super) fn poll(
        mut self: Pin<&mut Self>,
        call: impl FnOnce(F, Yielder<Y, In>, In) -> Fut,
        input: In,
        item: &mut Option<Y>,
        consumer: &Waker,
    ) -> Outcome<R> {
        let mut input = if let Self::Suspended { .. } = *self {
            Some(input)
        } else {
            match self.as_mut().project_replace(Self::Finished) {
                Replaced::Ready { body } => {
                    let (port, yielder) = Port::open();
                    let future = call(body, yielder, input);
                    self.set(Self::Suspended { port, future });
                    None
                }
                Replaced::Returned { result } => return Outcome::Complete(result),
                _ => return Outcome::AlreadyFinished,
            }
        };

        let mut guard = FinishOnDrop(self.as_mut());
        let Projected::Suspended { port, future } = guard.0.as_mut().project() else {
            unreachable!();
        };
        // A function pointer hides the call from rustc's own inliner, but not from LLVM's. The body
        // then has one caller, is always merged into it, and loses its waker and vtable check.
        let poll: fn(_, _, _, _, _) -> _ = Port::poll;
        match poll(port, future, &mut input, item, consumer) {
            Poll::Pending => {
                mem::forget(guard);
                match item {
                    Some(_) => Outcome::Emitted,
                    None => Outcome::Pending,
                }
            }
            Poll::Ready(result) => {
                drop(guard);
                if item.is_none() {
                    return Outcome::Complete(result);
                }
                self.set(Self::Returned { result });
                Outcome::Emitted
            }
        }
    }

    /// [`poll`](Self::poll) for a body that may wait for nothing but its resumer.
    ///
    /// Never gives [`Outcome::Pending`].
    #[inline(always)]
    #[track_caller]
    pub(super) fn advance(
        mut self: Pin<&mut Self>,
        call: impl FnOnce(F, Yielder<Y, In>, In) -> Fut,
        input: In,
        item: &mut Option<Y>,
    ) -> Outcome<R> {
        let outcome = self.as_mut().poll(call, input, item, Waker::noop());
        if let Outcome::Pending = outcome {
            self.set(Self::Finished);
            awaited_a_pending_future();
        }
        outcome
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn resume(
        self: Pin<&mut Self>,
        call: impl FnOnce(F, Yielder<Y, In>, In) -> Fut,
        input: In,
    ) -> Step<Y, R> {
        let mut item = None;
        if let Outcome::Complete(result) = self.advance(call, input, &mut item) {
            return Step::Complete(result);
        }
        match item {
            Some(item) => Step::Yielded(item),
            None => resumed_after_the_end(),
        }
    }

    #[inline(always)]
    #[track_caller]
    pub(super) fn next_item(
        self: Pin<&mut Self>,
        call: impl FnOnce(F, Yielder<Y, In>, In) -> Fut,
        input: In,
    ) -> Option<Y> {
        let mut item = None;
        self.advance(call, input, &mut item);
        item
    }
}

/// Ends the machine, and so drops the body's future, when the body returns or panics.
struct FinishOnDrop<'a, Y, In, R, F, Fut>(Pin<&'a mut Machine<Y, In, R, F, Fut>>);

impl<Y, In, R, F, Fut> Drop for FinishOnDrop<'_, Y, In, R, F, Fut> {
    #[inline]
    fn drop(&mut self) {
        self.0.set(Machine::Finished);
    }
}

/// The `call` for a body that takes no input.
#[inline]
pub(super) fn without_input<Y, Fut>(
    body: impl FnOnce(Yielder<Y>) -> Fut,
    yielder: Yielder<Y>,
    (): (),
) -> Fut {
    body(yielder)
}

#[cold]
#[track_caller]
fn awaited_a_pending_future() -> ! {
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
