//! A fiber's own side of its life: the block that holds its body, and the frames that run it.
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};

use super::link::{Link, LinkRef, State};
use super::parcel::Parcel;
use super::suspend::Port;
use super::switch::{self, Message, Point};

/// A fiber's control block. It lies at the top of the fiber's stack, unless that is shared.
#[repr(C)]
pub(super) struct Block<R, F> {
    link: Link,
    pub(super) result: MaybeUninit<R>,
    body: MaybeUninit<F>,
}

impl<R, F> Block<R, F> {
    /// # Safety
    ///
    /// `block` may be written to.
    #[inline(always)]
    pub(super) unsafe fn fill(block: *mut Self, link: Link, body: F) -> LinkRef {
        // SAFETY: passed on to the caller.
        unsafe {
            (&raw mut (*block).link).write(link);
            (&raw mut (*block).body).cast::<F>().write(body);
            LinkRef::new(block.cast())
        }
    }
}

/// Where every fiber begins.
///
/// The frame of `entry` includes the body's once that is inlined, and may alone overflow the stack.
/// The fiber has to be in the chain by then, or the overflow would not be reported. When optimised,
/// the call here is a jump.
#[inline]
pub(super) unsafe extern "C" fn start(slot: *mut Point, message: Message) {
    // SAFETY: the slot is that of a link, which has just been resumed for the first time (5: no
    // barrier).
    unsafe {
        switch::enter(slot);
        let link = LinkRef::new(slot.cast());
        link.position().make_current();
        link.state.set(State::Started);
        (link.entry)(slot, message);
    }
}

/// Runs the body, and ends the fiber.
pub(super) unsafe extern "C" fn entry<Y, In, R, F>(slot: *mut Point, message: Message)
where
    F: FnOnce(Port<Y, In>, In) -> R,
{
    // SAFETY: the slot is that of a `Block<R, F>` whose body has not been taken, and the message is
    // as invariant 6 (messages) says. Nothing that needs dropping is left by the time of `finish`.
    unsafe {
        let link = LinkRef::new(slot.cast());
        let run = move || {
            let block = link.as_ptr().cast::<Block<R, F>>();
            let body = (*block).body.assume_init_read();
            if link.is_cancelled() {
                return State::CutShort;
            }
            let result = body(Port::new(link), Parcel::unpack(message));
            if link.is_cancelled() {
                return State::CutShort;
            }
            (*block).result.write(result);
            State::Returned
        };
        let ending = catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
            link.set_panic(Some(payload));
            State::CutShort
        });
        link.state.set(ending);
        switch::finish(slot);
    }
}
