//! The future that hands an item over, and waits for the answer.
//!
//! It is polled twice an item. Its two halves share no code, so that the optimiser can join the first
//! to the code before the `await` and the second to the resumption (`generators/chain`). They call
//! no helper that they can do without, since in a debug build each is a call (`generators/debug`).

#![allow(unsafe_code)]

use core::mem;
use core::pin::Pin;
use core::ptr;
use core::task::{Context, Poll};

use super::slot::{StandIn, Yielder};
use crate::words::by_words;

impl<Y, In> Yielder<Y, In> {
    /// When awaited, hands `item` to the resumer, suspends, and gives the next input.
    ///
    /// # Cancelling
    ///
    /// The first poll hands the item over, and the resumer then gets it whatever becomes of the
    /// future; only the input that answers it is dropped. If an earlier item is still on its way,
    /// this one waits its turn. A future that is dropped before it hands its item over drops it.
    ///
    /// # Panics
    ///
    /// The future panics if it is polled outside this yielder's body, or by a combinator that
    /// brings a waker of its own, such as `FuturesUnordered`.
    #[inline(always)]
    pub fn emit(&mut self, item: Y) -> Emit<'_, Y, In> {
        Emit {
            yielder: self.stand_in(),
            item: Item::Held(by_words(item)),
        }
    }
}

/// The future that [`Yielder::emit`] returns.
#[must_use = "the item is not emitted unless you `.await` this"]
pub struct Emit<'a, Y, In = ()> {
    yielder: StandIn<'a, Y, In>,
    item: Item<Y>,
}

/// An `Option` whose tag is a word of its own. The optimiser cannot tell that a tag hidden in the
/// capacity of a `String` says `Some`, and it copies the padding after a narrower one.
#[repr(usize)]
enum Item<Y> {
    Held(Y),
    #[allow(dead_code, reason = "only its tag is ever written")]
    Sent = SENT,
}

const SENT: usize = 1;

impl<Y, In> Unpin for Emit<'_, Y, In> {}

impl<Y, In> Future for Emit<'_, Y, In> {
    type Output = In;

    #[inline(always)]
    #[track_caller]
    #[allow(clippy::redundant_pattern_matching, reason = "`is_some` is a call")]
    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<In> {
        let this = self.get_mut();
        // The resumer takes one item a poll, and polls again when it wants the next. So while there
        // is an item in the slot, both halves wait.
        if let Item::Held(item) = &this.item {
            // The item is taken before anything is checked, so that the optimiser can pass a small
            // one on in registers.
            // SAFETY: it is moved, not copied, as the tag says at once that it is gone.
            let item = by_words(unsafe { ptr::read(item) });
            // SAFETY: the tag of a `repr(usize)` enum is its first word, and `Sent` has no fields.
            *unsafe { mem::transmute::<&mut Item<Y>, &mut usize>(&mut this.item) } = SENT;
            match &mut *this.yielder.places(context).item {
                place @ None => *place = Some(item),
                Some(_) => this.item = Item::Held(item),
            }
            return Poll::Pending;
        }
        let places = this.yielder.places(context);
        if let Some(_) = places.item {
            return Poll::Pending;
        }
        match places.input.take() {
            Some(input) => Poll::Ready(input),
            None => polled_after_the_end(),
        }
    }
}

impl_debug!(Emit<'a, Y, In>, |this| { handed_over: matches!(this.item, Item::Sent) });

#[cold]
#[track_caller]
fn polled_after_the_end() -> ! {
    panic!("`emit` was polled after it completed")
}
