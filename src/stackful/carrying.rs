//! Resumes a host between the two exchanges of its context, and ends it if one of them fails.
//!
//! A panic in a function given to `carry` becomes the host's own, so its resumer gets it.
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::ptr;

use super::cancel::Cancelled;
use super::context::{Failure, Resumer, keep_first};
use super::link::{LinkRef, State};
use super::switch::Message;
use crate::sys::panics::contain;

/// As [`LinkRef::run`] for a host that emits `Y`, with its own context on the thread.
///
/// # Safety
///
/// As that function.
pub(super) unsafe fn run<Y>(host: LinkRef, mut message: Message) -> Message {
    let (resumer, failure) = host.carried.arrive();
    if failure.is_some() {
        host.cancel_from_outside();
        message = ptr::null_mut();
    }
    // SAFETY: passed on to the caller. A host's input is `()`, so none is lost.
    unsafe { depart::<Y>(host, resumer, failure, host.run(message).1) }
}

/// Follows a resumption that skipped its arrival. Returns the message to act on.
///
/// # Safety
///
/// The caller owns `host`, which emits `Y` and has just sent `message`.
#[inline(always)]
pub(super) unsafe fn depart_without_arrival<Y>(host: LinkRef, message: Message) -> Message {
    /// It cannot unwind, so its callers need no landing pad.
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn slowly<Y>(host: *mut (), message: Message) -> Message {
        // SAFETY: the caller meets the same conditions.
        unsafe { depart::<Y>(LinkRef::new(host.cast()), Resumer::BLANK, None, message) }
    }
    // SAFETY: passed on to the caller.
    unsafe { slowly::<Y>(host.as_ptr().cast(), message) }
}

/// Returns `message`, or null if the host has been ended since. It never panics.
unsafe fn depart<Y>(
    host: LinkRef,
    resumer: Resumer,
    mut failure: Failure,
    message: Message,
) -> Message {
    keep_first(
        &mut failure,
        host.carried.depart(resumer, message.is_null()),
    );
    if failure.is_none() {
        return message;
    }
    if !message.is_null() {
        // SAFETY: the item has our type, and nobody else will read it (6: messages). Once cancelled
        // the host can only end (7: finality), so this recurs no further.
        unsafe {
            if host.waiting_at.get().is_none() {
                contain(|| drop(message.cast::<Y>().read()));
            }
            host.cancel_from_outside();
            run::<Y>(host, ptr::null_mut());
        }
        keep_first(&mut failure, host.panic.take());
    } else if host.state.get() == State::Returned {
        host.state.set(State::Spoiled);
    }
    let mut first = host.panic.take().filter(|own| !own.is::<Cancelled>());
    keep_first(&mut first, failure);
    host.panic.set(first);
    ptr::null_mut()
}
