//! Resumes a host between the two exchanges of its context, and ends it if one of them fails.
//!
//! A panic in a function given to `carry` becomes the host's own, so its resumer gets it.
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use super::cancel::Cancelled;
use super::context::{Failure, Resumer, keep_first};
use super::link::{LinkRef, State};
use super::parcel::Parcel;
use super::switch::Message;
use crate::sys::panics::contain;

/// As [`LinkRef::run`] for a host that emits `Y`, with its own context on the thread.
///
/// # Safety
///
/// As that function.
pub(super) unsafe fn run<Y>(host: LinkRef) -> Message {
    let (resumer, failure) = host.carried.arrive();
    if failure.is_some() {
        host.cancel_from_outside();
    }
    // SAFETY: passed on to the caller. Null makes a `wait` look at everything afresh.
    unsafe {
        let (_, message) = host.run(Message::zeroed());
        depart::<Y>(host, resumer, failure, message);
        message
    }
}

/// Follows a resumption that skipped its arrival. It cannot unwind, so callers need no landing pad.
///
/// # Safety
///
/// The caller owns `host`, which emits `Y` and has just sent `message`.
#[cold]
#[inline(never)]
pub(super) unsafe extern "C" fn depart_without_arrival<Y>(host: LinkRef, message: Message) {
    // SAFETY: passed on to the caller.
    unsafe { depart::<Y>(host, None, None, message) }
}

/// After a failure the host has ended, and `message` is used up. It never panics.
unsafe fn depart<Y>(host: LinkRef, resumer: Resumer, mut failure: Failure, message: Message) {
    keep_first(&mut failure, host.carried.depart(resumer, host.has_ended()));
    if failure.is_none() {
        return;
    }
    if host.has_suspended() {
        // SAFETY: the item has our type, and nobody else will read it (6: messages). Once cancelled
        // the host can only end (7: finality), so this recurs no further.
        unsafe {
            if host.has_emitted() {
                contain(|| drop(Parcel::<Y>::unpack(message)));
            }
            host.cancel_from_outside();
            run::<Y>(host);
        }
        keep_first(&mut failure, host.take_panic());
    } else if host.state.get() == State::Returned {
        host.state.set(State::Spoiled);
    }
    let mut first = host.take_panic().filter(|own| !own.is::<Cancelled>());
    keep_first(&mut first, failure);
    host.set_panic(first);
}
