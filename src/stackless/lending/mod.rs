//! Generators that hand a buffer over for a turn, and get it back.
//!
//! A body cannot lend a plain reference: it could forget the future that holds the borrow, and free
//! the item while the consumer is looking at it. So the generator owns the item for its turn.

mod lender;

use core::pin::Pin;

use pin_project_lite::pin_project;

use super::machine::{Machine, Outcome};
pub use lender::{Lend, Lender};

/// Its input is the item that it lent last, if there is one.
type Body<T, R, F, Fut> = Machine<T, Option<T>, R, F, Fut>;

/// Makes a generator whose body [lends](Lender::lend) each item, and can then use it again.
///
/// One buffer serves for all items, so none is allocated or copied.
///
/// # Panics
///
/// Asking for an item panics if the body awaits a future that is pending, other than `lend`.
///
/// # Examples
///
/// ```
/// use std::pin::pin;
/// use twoply::stackless;
///
/// let mut prefixes = pin!(stackless::lending(async |mut y| {
///     let mut prefix = String::new();
///     for letter in "ply".chars() {
///         prefix.push(letter);
///         prefix = y.lend(prefix).await;
///     }
/// }));
/// let mut lengths = 0;
/// while let Some(prefix) = prefixes.next() {
///     lengths += prefix.len();
/// }
/// assert_eq!(lengths, 1 + 2 + 3);
/// ```
#[inline]
pub fn lending<T, F, Fut>(body: F) -> Lending<T, F, Fut>
where
    F: FnOnce(Lender<T>) -> Fut,
    Fut: Future<Output = ()>,
{
    Lending {
        machine: Machine::Ready { body },
        item: None,
    }
}

/// As [`lending`], for a body that uses `?`. If the body fails, its error is the last item.
#[inline]
pub fn try_lending<T, E, F, Fut>(body: F) -> TryLending<T, E, F, Fut>
where
    F: FnOnce(Lender<T>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    TryLending {
        machine: Machine::Ready { body },
        item: None,
    }
}

pin_project! {
    /// A stackless generator that lends `T`, made by [`lending`]. Pin it to call `next`.
    #[must_use = "generators do nothing unless asked for an item"]
    pub struct Lending<T, F, Fut> {
        #[pin]
        machine: Body<T, (), F, Fut>,
        item: Option<T>,
    }
}

pin_project! {
    /// A [`Lending`] whose body may fail with `E`, made by [`try_lending`].
    #[must_use = "generators do nothing unless asked for an item"]
    pub struct TryLending<T, E, F, Fut> {
        #[pin]
        machine: Body<T, Result<(), E>, F, Fut>,
        item: Option<T>,
    }
}

/// Gives `item` back to the body, and puts the next one in its place.
#[inline(always)]
#[track_caller]
fn exchange<T, F, Fut>(
    machine: Pin<&mut Body<T, Fut::Output, F, Fut>>,
    item: &mut Option<T>,
) -> Outcome<Fut::Output>
where
    F: FnOnce(Lender<T>) -> Fut,
    Fut: Future,
{
    let call = |body: F, yielder, _: &mut _| body(Lender(yielder));
    machine.poll(call, &mut Some(item.take()), item, None)
}

impl<T, F, Fut> Lending<T, F, Fut>
where
    F: FnOnce(Lender<T>) -> Fut,
    Fut: Future<Output = ()>,
{
    /// The next item, which lasts until the next call. It is `None` at the end and ever after.
    ///
    /// # Panics
    ///
    /// If the body panics.
    #[inline(always)]
    #[track_caller]
    pub fn next<'a>(self: &'a mut Pin<&mut Self>) -> Option<&'a T> {
        self.as_mut().next_item()
    }

    /// As [`next`](Self::next), for any pinned pointer: `boxed.as_mut().next_item()`.
    #[inline(always)]
    #[track_caller]
    pub fn next_item(self: Pin<&mut Self>) -> Option<&T> {
        let this = self.project();
        exchange(this.machine, this.item);
        this.item.as_ref()
    }

    inspectors!(self.machine => status);
}

impl<T, E, F, Fut> TryLending<T, E, F, Fut>
where
    F: FnOnce(Lender<T>) -> Fut,
    Fut: Future<Output = Result<(), E>>,
{
    /// As [`Lending::next`], and the body's error if it fails.
    #[inline(always)]
    #[track_caller]
    pub fn next<'a>(self: &'a mut Pin<&mut Self>) -> Option<Result<&'a T, E>> {
        self.as_mut().next_item()
    }

    /// As [`next`](Self::next), for any pinned pointer: `boxed.as_mut().next_item()`.
    #[inline(always)]
    #[track_caller]
    pub fn next_item(self: Pin<&mut Self>) -> Option<Result<&T, E>> {
        let this = self.project();
        match exchange(this.machine, this.item) {
            Outcome::Complete(Err(error)) => Some(Err(error)),
            _ => this.item.as_ref().map(Ok),
        }
    }

    inspectors!(self.machine => status);
}

impl_debug!(Lending<T, F, Fut>, |this| (this.machine.status()));

impl_debug!(TryLending<T, E, F, Fut>, |this| (this.machine.status()));
