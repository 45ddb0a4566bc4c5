//! Generators and coroutines: fibers that suspend with an item.

use std::iter::FusedIterator;
use std::pin::Pin;

use super::builder::{Builder, or_panic};
use super::cancel::{Cancelled, Refusal};
use super::raw::Raw;
use super::resume::Reply;
use super::suspend::Port;
use crate::{Status, Step};

/// Makes an iterator over the items that `body` emits, from any depth of calls.
///
/// Nothing runs until the first item is asked for. To borrow from the caller, use
/// [`scoped`](super::scoped()).
///
/// ```
/// use twoply::stackful::{self, Yielder};
///
/// fn halve(n: u32, y: &mut Yielder<u32>) {
///     if n > 0 {
///         halve(n / 2, y);
///         y.emit(n);
///     }
/// }
///
/// let halves = stackful::generator(|mut y| halve(20, &mut y));
/// assert_eq!(halves.collect::<Vec<_>>(), [1, 2, 5, 10, 20]);
/// ```
///
/// # Panics
///
/// If no stack can be had. [`Builder::generator`] returns an error instead.
#[inline]
#[track_caller]
pub fn generator<Y, F>(body: F) -> Generator<Y>
where
    Y: 'static,
    F: FnOnce(Yielder<Y>) + 'static,
{
    or_panic(Builder::new().generator(body))
}

/// Makes a generator that takes an input at each resumption and ends with a result.
///
/// The first input is the body's second argument; `emit` returns each of the others.
///
/// ```
/// use twoply::{Step, stackful};
///
/// let mut total = stackful::coroutine(|mut y, first: u32| {
///     let mut sum = first;
///     while sum < 10 {
///         sum += y.emit(sum);
///     }
///     format!("{sum} in all")
/// });
/// assert_eq!(total.resume(4), Step::Yielded(4));
/// assert_eq!(total.resume(7), Step::Complete("11 in all".to_owned()));
/// ```
///
/// # Panics
///
/// If no stack can be had. [`Builder::coroutine`] returns an error instead.
#[inline]
#[track_caller]
pub fn coroutine<Y, In, R, F>(body: F) -> Coroutine<Y, In, R>
where
    Y: 'static,
    In: 'static,
    R: 'static,
    F: FnOnce(Yielder<Y, In>, In) -> R + 'static,
{
    or_panic(Builder::new().coroutine(body))
}

/// What [`generator`] makes: a [`Coroutine`] with no input and no result.
pub type Generator<Y> = Coroutine<Y>;

/// A fiber that emits `Y`, takes `In` and returns `R`. With no input it is an [`Iterator`].
///
/// Dropping it before its end [cancels](super#cancellation) it.
#[must_use = "generators do nothing unless resumed"]
pub struct Coroutine<Y, In = (), R = ()>(pub(super) Raw<Y, In, R>);

impl<Y, In, R> Coroutine<Y, In, R> {
    /// As [`Generator::resume`](crate::Generator::resume), with no need to pin.
    ///
    /// # Panics
    ///
    /// If the body panics, or has already finished.
    #[inline(always)]
    #[track_caller]
    pub fn resume(&mut self, input: In) -> Step<Y, R> {
        let step = self.0.resume(input, |reply| match reply {
            Reply::Item(item) => Some(Step::Yielded(item)),
            Reply::Result(result) => Some(Step::Complete(result)),
            Reply::Waiting | Reply::Nothing => None,
        });
        step.expect("a generator was resumed after it finished; check `status` first")
    }

    inspectors!(self.0 => status, high_water_mark);

    #[inline(always)]
    #[track_caller]
    pub(super) fn item(&mut self, input: In) -> Option<Y> {
        self.0.resume(input, |reply| match reply {
            Reply::Item(item) => Some(item),
            _ => None,
        })
    }
}

impl<Y, In, R> crate::Generator<In> for Coroutine<Y, In, R> {
    type Yield = Y;
    type Return = R;

    #[inline(always)]
    fn resume(self: Pin<&mut Self>, input: In) -> Step<Y, R> {
        Self::resume(self.get_mut(), input)
    }

    #[inline]
    fn status(&self) -> Status {
        self.0.status()
    }

    #[inline(always)]
    fn next_item(self: Pin<&mut Self>, input: In) -> Option<Y> {
        self.get_mut().item(input)
    }
}

impl<Y, R> Iterator for Coroutine<Y, (), R> {
    type Item = Y;

    #[inline(always)]
    fn next(&mut self) -> Option<Y> {
        self.item(())
    }
}

impl<Y, R> FusedIterator for Coroutine<Y, (), R> {}

crate::generator::iterate_when_pinned!([Y, R] Coroutine<Y, (), R>);

impl_format!(Debug for Coroutine<Y, In, R>, |this, formatter| {
    this.0.describe("Coroutine", formatter)
});

/// A body's means to emit. Helpers at any depth may take it as `&mut Yielder<Y>`.
pub struct Yielder<Y, In = ()>(pub(super) Port<Y, In>);

impl<Y, In> Yielder<Y, In> {
    /// Hands `item` to the resumer, and returns the next input.
    ///
    /// If the generator is [cancelled](super#cancellation), this unwinds its stack.
    ///
    /// # Panics
    ///
    /// Anywhere but on the stack of the body that was given this yielder; in a future that an
    /// executor or `wait` is polling; or while a [`NoSuspend`](super::NoSuspend) guard is alive.
    /// In a destructor during unwinding it aborts the process.
    #[inline(always)]
    #[track_caller]
    pub fn emit(&mut self, item: Y) -> In {
        match self.0.emit(item) {
            Ok(input) => input,
            Err(refusal) => refusal.unwind(),
        }
    }

    /// As [`emit`](Self::emit), but reports cancellation as an error.
    ///
    /// # Errors
    ///
    /// If the generator is cancelled or is unwinding. An item that was not delivered is dropped.
    #[inline(always)]
    #[track_caller]
    pub fn try_emit(&mut self, item: Y) -> Result<In, Cancelled> {
        self.0.emit(item).map_err(Refusal::into_error)
    }
}

impl_debug!(Yielder<Y, In>, |this| { fiber: this.0.id.0 });
