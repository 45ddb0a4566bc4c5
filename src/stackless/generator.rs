//! The view that only produces values.

use core::pin::Pin;

use pin_project_lite::pin_project;

use super::Yielder;
use super::machine::{Machine, without_input};
use crate::words::take_fresh;
use crate::{Status, Step};

/// Makes a generator whose items are those that `body` emits.
///
/// The body starts when the first item is asked for. Dropping the generator drops the body's
/// variables where it is suspended.
///
/// # Panics
///
/// Resuming panics if the body awaits a future that is pending, other than
/// [`emit`](Yielder::emit). Use a [`stream`](super::stream) for that.
///
/// # Examples
///
/// ```
/// use std::pin::pin;
/// use twoply::stackless;
///
/// let countdown = stackless::generator(async |mut y| {
///     for n in (1..=3).rev() {
///         y.emit(n).await;
///     }
/// });
/// let mut seen = Vec::new();
/// for n in pin!(countdown) {
///     seen.push(n);
/// }
/// assert_eq!(seen, [3, 2, 1]);
/// ```
#[inline]
pub fn generator<Y, F, Fut>(body: F) -> Generator<Y, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = ()>,
{
    Generator {
        machine: Machine::Ready { body },
    }
}

pin_project! {
    /// A stackless generator of `Y`, made by [`generator`].
    ///
    /// Pinned, it is an [`Iterator`]: `for item in pin!(generator)` allocates nothing, and
    /// `for item in generator` boxes it once.
    #[must_use = "generators do nothing unless iterated or resumed"]
    pub struct Generator<Y, F, Fut> {
        #[pin]
        machine: Machine<Y, (), (), F, Fut>,
    }
}

impl<Y, F, Fut> Generator<Y, F, Fut> {
    inspectors!(self.machine => status);
}

impl<Y, F, Fut> crate::Generator for Generator<Y, F, Fut>
where
    F: FnOnce(Yielder<Y>) -> Fut,
    Fut: Future<Output = ()>,
{
    type Yield = Y;
    type Return = ();

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, (): ()) -> Step<Y, ()> {
        self.project().machine.resume(without_input, ())
    }

    #[inline]
    fn status(&self) -> Status {
        self.machine.status()
    }

    #[inline(always)]
    #[track_caller]
    fn next_item(self: Pin<&mut Self>, (): ()) -> Option<Y> {
        let mut item = None;
        self.project()
            .machine
            .poll(without_input, &mut Some(()), &mut item, None);
        item
    }

    #[inline]
    #[track_caller]
    fn next_item_through_dyn(self: Pin<&mut Self>, (): ()) -> Option<Y> {
        let mut item = None;
        (self.project().machine).poll(without_input, &mut Some(()), &mut item, None);
        take_fresh(&mut item)
    }
}

iterable!(
    [Y, F: FnOnce(Yielder<Y>) -> Fut, Fut: Future<Output = ()>] Generator<Y, F, Fut> => Y
);

impl_debug!(Generator<Y, F, Fut>, |this| (this.machine.status()));
