//! The view that exchanges values and returns a result.

use core::pin::Pin;

use pin_project_lite::pin_project;

use super::Yielder;
use super::machine::Machine;
use crate::{Generator, Status, Step};

/// Makes a two-way generator with a result.
///
/// The first [`resume`](Generator::resume) starts `body`, with its input as the second argument.
/// Each later input is what the pending [`emit`](Yielder::emit) gives.
///
/// # Panics
///
/// Resuming panics if the body awaits a future that is pending, other than `emit`.
///
/// # Examples
///
/// ```
/// use std::pin::pin;
/// use twoply::{Generator, Step, stackless};
///
/// let mut total = pin!(stackless::coroutine(async |mut y, first: u32| {
///     let mut sum = first;
///     while sum < 10 {
///         sum += y.emit(sum).await;
///     }
///     "full"
/// }));
/// assert_eq!(total.as_mut().resume(3), Step::Yielded(3));
/// assert_eq!(total.as_mut().resume(4), Step::Yielded(7));
/// assert_eq!(total.as_mut().resume(5), Step::Complete("full"));
/// ```
#[inline]
pub fn coroutine<Y, In, R, F, Fut>(body: F) -> Coroutine<Y, In, R, F, Fut>
where
    F: FnOnce(Yielder<Y, In>, In) -> Fut,
    Fut: Future<Output = R>,
{
    Coroutine {
        machine: Machine::Ready { body },
    }
}

pin_project! {
    /// A stackless coroutine that emits `Y`, takes `In` and returns `R`, made by [`coroutine`].
    #[must_use = "coroutines do nothing unless resumed"]
    pub struct Coroutine<Y, In, R, F, Fut> {
        #[pin]
        machine: Machine<Y, In, R, F, Fut>,
    }
}

#[inline]
fn with_input<Y, In, Fut>(
    body: impl FnOnce(Yielder<Y, In>, In) -> Fut,
    yielder: Yielder<Y, In>,
    first: &mut Option<In>,
) -> Fut {
    body(
        yielder,
        first.take().expect("every resumption has an input"),
    )
}

impl<Y, In, R, F, Fut> Coroutine<Y, In, R, F, Fut> {
    inspectors!(self.machine => status);
}

impl<Y, In, R, F, Fut> Generator<In> for Coroutine<Y, In, R, F, Fut>
where
    F: FnOnce(Yielder<Y, In>, In) -> Fut,
    Fut: Future<Output = R>,
{
    type Yield = Y;
    type Return = R;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, input: In) -> Step<Y, R> {
        self.project().machine.resume(with_input, input)
    }

    #[inline]
    fn status(&self) -> Status {
        self.machine.status()
    }

    #[inline(always)]
    #[track_caller]
    fn next_item(self: Pin<&mut Self>, input: In) -> Option<Y> {
        let mut item = None;
        self.project()
            .machine
            .poll(with_input, &mut Some(input), &mut item, None);
        item
    }
}

impl_debug!(Coroutine<Y, In, R, F, Fut>, |this| (this.machine.status()));
