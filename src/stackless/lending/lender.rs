//! A lending body's side of the exchange.

use core::pin::Pin;
use core::task::{Context, Poll};

use crate::stackless::{Emit, Yielder};

/// The handle through which a stackless body lends items. It works wherever a [`Yielder`] would.
pub struct Lender<T>(pub(super) Yielder<T, Option<T>>);

impl<T> Lender<T> {
    /// When awaited, hands `item` to the consumer, and gives it back once the next is asked for.
    ///
    /// It is cancelled, and panics, as [`Yielder::emit`] does.
    #[inline]
    pub fn lend(&mut self, item: T) -> Lend<'_, T> {
        Lend(self.0.emit(item))
    }
}

impl_debug!(Lender<T>);

/// The future that [`Lender::lend`] returns.
#[must_use = "the item is not lent unless you `.await` this"]
pub struct Lend<'a, T>(Emit<'a, T, Option<T>>);

impl<T> Future for Lend<'_, T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let input = Pin::new(&mut self.0).poll(context);
        input.map(|item| item.expect("every resumption but the first gives an item back"))
    }
}

impl_debug!(Lend<'a, T>, |this| (this.0));
