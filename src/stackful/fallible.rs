//! Generators and streams whose body may fail.

use std::cell::Cell;
use std::io;
use std::iter::FusedIterator;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures_core::stream::FusedStream;

use super::{Builder, Coroutine, Stream, Yielder, or_panic};
use crate::fallible::Ending;
use crate::{Generator, Status, Step};

/// As [`generator`](super::generator()), for a body that uses `?`.
///
/// Each item that the body emits comes as `Ok`. If the body fails, its error is the last item.
///
/// ```
/// use std::num::ParseIntError;
/// use twoply::stackful::{self, Yielder};
///
/// let mut numbers = stackful::try_generator(|mut y: Yielder<u8>| {
///     for word in ["1", "x", "3"] {
///         y.emit(word.parse()?);
///     }
///     Ok::<_, ParseIntError>(())
/// });
/// assert_eq!(numbers.next(), Some(Ok(1)));
/// assert!(matches!(numbers.next(), Some(Err(_))));
/// assert_eq!(numbers.next(), None);
/// ```
///
/// # Panics
///
/// If no stack can be had. [`Builder::try_generator`] returns an error instead.
#[inline]
#[track_caller]
pub fn try_generator<Y: 'static, E: 'static, F>(body: F) -> TryGenerator<Y, E>
where
    F: FnOnce(Yielder<Y>) -> Result<(), E> + 'static,
{
    or_panic(Builder::new().try_generator(body))
}

/// As [`stream`](super::stream()), for a body that uses `?`.
///
/// Each item that the body emits comes as `Ok`. If the body fails, its error is the last item.
///
/// # Panics
///
/// If no stack can be had. [`Builder::try_stream`] returns an error instead.
#[inline]
#[track_caller]
pub fn try_stream<Y: 'static, E: 'static, F>(body: F) -> TryStream<Y, E>
where
    F: FnOnce(Yielder<Y>) -> Result<(), E> + 'static,
{
    or_panic(Builder::new().try_stream(body))
}

impl Builder {
    /// As [`try_generator`].
    #[inline]
    pub fn try_generator<Y: 'static, E: 'static, F>(self, body: F) -> io::Result<TryGenerator<Y, E>>
    where
        F: FnOnce(Yielder<Y>) -> Result<(), E> + 'static,
    {
        let body = self.coroutine(|yielder, ()| body(yielder))?;
        let ending = Ending::default();
        Ok(TryGenerator { body, ending })
    }

    /// As [`try_stream`].
    #[inline]
    pub fn try_stream<Y: 'static, E: 'static, F>(self, body: F) -> io::Result<TryStream<Y, E>>
    where
        F: FnOnce(Yielder<Y>) -> Result<(), E> + 'static,
    {
        let error = Rc::new(Cell::new(None));
        let outcome = Rc::clone(&error);
        let items = self.stream(move |yielder| outcome.set(body(yielder).err()))?;
        Ok(TryStream { items, error })
    }
}

/// The iterator over `Result<Y, E>` that [`try_generator`] makes.
///
/// Dropping it before its end [cancels](super#cancellation) it.
#[must_use = "generators do nothing unless resumed"]
pub struct TryGenerator<Y, E> {
    body: Coroutine<Y, (), Result<(), E>>,
    ending: Ending,
}

impl<Y, E> TryGenerator<Y, E> {
    inspectors!(self.body => high_water_mark);
}

impl<Y, E> Generator for TryGenerator<Y, E> {
    type Yield = Result<Y, E>;
    type Return = ();

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, (): ()) -> Step<Result<Y, E>, ()> {
        let this = self.get_mut();
        this.ending.step(|| this.body.resume(()))
    }

    #[inline]
    fn status(&self) -> Status {
        self.ending.status(self.body.status())
    }
}

impl<Y, E> Iterator for TryGenerator<Y, E> {
    type Item = Result<Y, E>;

    #[inline(always)]
    fn next(&mut self) -> Option<Result<Y, E>> {
        Pin::new(self).next_item(())
    }
}

impl<Y, E> FusedIterator for TryGenerator<Y, E> {}

crate::generator::iterate_when_pinned!([Y, E] TryGenerator<Y, E> => Result<Y, E>);

impl_debug!(TryGenerator<Y, E>, |this| (this.body));

/// The stream of `Result<Y, E>` that [`try_stream`] makes. It is dropped as a [`Stream`] is.
#[must_use = "streams do nothing unless polled"]
pub struct TryStream<Y, E> {
    items: Stream<Y>,
    error: Rc<Cell<Option<E>>>,
}

impl<Y, E> TryStream<Y, E> {
    inspectors!(self.items => status, waiting_at, high_water_mark);
}

impl<Y, E> futures_core::Stream for TryStream<Y, E> {
    type Item = Result<Y, E>;

    #[inline]
    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let item = Pin::new(&mut self.items).poll_next(context);
        item.map(|item| item.map(Ok).or_else(|| self.error.take().map(Err)))
    }
}

impl<Y, E> FusedStream for TryStream<Y, E> {
    fn is_terminated(&self) -> bool {
        self.items.is_terminated()
    }
}

impl_debug!(TryStream<Y, E>, |this| (this.items));
