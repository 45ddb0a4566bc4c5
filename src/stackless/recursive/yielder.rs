//! How a level emits, and delegates.
//!
//! Each poll of a level is one turn, in which it may do one or the other. The turn's input is the
//! entrance to the walk, and a level that delegates uses it up.

use core::future::poll_fn;
use core::mem;
use core::task::Poll;

use super::walk::Entrance;
use super::{Local, Recursive};
use crate::stackless::Yielder;
use crate::stackless::slot::Places;

pub(super) type LevelYielder<'a, Y, Threads> = Yielder<Y, Entrance<'a, Y, Threads>>;

/// The handle through which the body of a [`Recursive`] emits and delegates.
pub struct RecursiveYielder<'a, Y, Threads = Local>(pub(super) LevelYielder<'a, Y, Threads>);

impl<'a, Y, Threads> RecursiveYielder<'a, Y, Threads> {
    /// When awaited, hands `item` to the resumer and suspends.
    ///
    /// Cancelling and panics are as for [`Yielder::emit`].
    #[inline(always)]
    pub fn emit(&mut self, item: Y) -> impl Future<Output = ()> + use<'_, 'a, Y, Threads> {
        // The old value is `None`, but an assignment would still call its destructor.
        self.take_turn(item, |item, places| {
            mem::forget(mem::replace(places.item, item.take()))
        })
    }

    /// When awaited, emits all the items that `inner` has left.
    ///
    /// `inner` may borrow whatever outlives the outermost generator, but not this body's own
    /// variables. For such a one, loop over it and [`emit`](Self::emit) each item. All levels have
    /// the same `'a`, so a function whose generator borrows nothing should be generic over it.
    ///
    /// Cancelling and panics are as for [`Yielder::emit`], with `inner` as the item.
    #[inline(always)]
    pub fn delegate(
        &mut self,
        inner: Recursive<'a, Y, Threads>,
    ) -> impl Future<Output = ()> + use<'_, 'a, Y, Threads> {
        self.take_turn(inner, |inner, places| {
            if let (Some(inner), Some(entrance)) = (inner.as_mut(), places.input.take()) {
                entrance.admit(inner);
            }
            // It owns nothing now, and its destructor would be a call.
            mem::forget(inner.take());
        })
    }

    /// Has `hand_over` take `value` in the first turn that is free, and is ready in the next.
    #[inline(always)]
    fn take_turn<T, H>(
        &mut self,
        value: T,
        hand_over: H,
    ) -> impl Future<Output = ()> + use<'_, 'a, Y, Threads, T, H>
    where
        H: Fn(&mut Option<T>, &mut Places<'_, Y, Entrance<'a, Y, Threads>>),
    {
        let (mut yielder, mut value) = (self.0.stand_in(), Some(value));
        poll_fn(
            #[inline(always)]
            move |context| {
                let places = yielder.places(context);
                let is_free = matches!((&places.item, &places.input), (None, Some(_)));
                match value {
                    None if is_free => return Poll::Ready(()),
                    Some(_) if is_free => hand_over(&mut value, places),
                    _ => {}
                }
                Poll::Pending
            },
        )
    }
}

impl_debug!(RecursiveYielder<'a, Y, Threads>);
