//! Generators whose body may fail.

use core::pin::Pin;

use pin_project_lite::pin_project;

use super::Yielder;
use super::machine::{Machine, Outcome, without_input};
use crate::fallible::Ending;
use crate::words::take_fresh;
use crate::{Generator, Status, Step};

/// As [`generator`](super::generator()), for a body that uses `?`.
///
/// Each item that the body emits comes as `Ok`. If the body fails, its error is the last item.
///
/// # Examples
///
/// ```
/// use std::num::ParseIntError;
/// use std::pin::pin;
/// use twoply::stackless::{self, Yielder};
///
/// let mut numbers = pin!(stackless::try_generator(async |mut y: Yielder<u8>| {
///     for word in ["1", "x", "3"] {
///         y.emit(word.parse()?).await;
///     }
///     Ok::<_, ParseIntError>(())
/// }));
/// assert_eq!(numbers.next(), Some(Ok(1)));
/// assert!(matches!(numbers.next(), Some(Err(_))));
/// assert_eq!(numbers.next(), None);
/// ```
#[inline]
pub fn try_generator<Y, E, F, Fut>(body: F) -> TryGenerator<Y, E, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    TryGenerator {
        machine: Machine::Ready { body },
        ending: Ending::default(),
    }
}

pin_project! {
    /// A stackless generator of `Result<Y, E>`, made by [`try_generator`].
    ///
    /// Pinned, it is an [`Iterator`], as a [`Generator`](super::Generator) is.
    #[must_use = "generators do nothing unless iterated or resumed"]
    pub struct TryGenerator<Y, E, F, Fut> {
        #[pin]
        machine: Machine<Y, (), Result<(), E>, F, Fut>,
        ending: Ending,
    }
}

impl<Y, E, F, Fut> Generator for TryGenerator<Y, E, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    type Yield = Result<Y, E>;
    type Return = ();

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, (): ()) -> Step<Result<Y, E>, ()> {
        let this = self.project();
        this.ending.step(|| this.machine.resume(without_input, ()))
    }

    #[inline]
    fn status(&self) -> Status {
        self.ending.status(self.machine.status())
    }

    #[inline(always)]
    #[track_caller]
    fn next_item(self: Pin<&mut Self>, (): ()) -> Option<Result<Y, E>> {
        self.next_by(Option::take)
    }

    #[inline]
    #[track_caller]
    fn next_item_through_dyn(self: Pin<&mut Self>, (): ()) -> Option<Result<Y, E>> {
        self.next_by(take_fresh)
    }
}

impl<Y, E, F, Fut> TryGenerator<Y, E, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    #[inline(always)]
    #[track_caller]
    fn next_by(
        self: Pin<&mut Self>,
        take: impl FnOnce(&mut Option<Y>) -> Option<Y>,
    ) -> Option<Result<Y, E>> {
        let this = self.project();
        let mut item = None;
        let outcome = this
            .machine
            .poll(without_input, &mut Some(()), &mut item, None);
        if let Some(item) = take(&mut item) {
            return Some(Ok(item));
        }
        this.ending.last_item(match outcome {
            Outcome::Complete(result) => result,
            _ => Ok(()),
        })
    }
}

iterable!(
    [Y, E, F: FnOnce(Yielder<Y>) -> Fut, Fut: Future<Output = Result<(), E>>]
    TryGenerator<Y, E, F, Fut> => Result<Y, E>
);

impl_debug!(TryGenerator<Y, E, F, Fut>, |this| (this.ending.status(this.machine.status())));
