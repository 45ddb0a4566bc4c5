//! One resumption, as the owner sees it: an inlined path for the usual case, and one for the rest.
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::mem::MaybeUninit;
use std::task::Context;

use super::entry::Block;
use super::link::{LinkRef, State};
use super::parcel::Parcel;
use super::raw::{Raw, release, release_cut_short};
use super::switch::Message;
use super::tagged::TaggedLink;
use super::{cancel, carrying, context, thread};
use crate::chain::likely;

/// How a resumption ended.
pub(super) enum Reply<Y, R> {
    Item(Y),
    Waiting,
    Result(R),
    /// The fiber had finished already, or has now exited.
    Nothing,
}

/// What a resumption is for, as a constant parameter. A host is polled, and any other resumed.
type Purpose = u8;
const RESUME: Purpose = 0;
pub(super) const POLL: Purpose = 1;
pub(super) const POLL_NEXT: Purpose = 2;

impl<Y, In, R> Raw<Y, In, R> {
    /// Runs a fiber that is not a host.
    #[inline(always)]
    #[track_caller]
    pub(super) fn resume<T>(&mut self, input: In, view: impl FnOnce(Reply<Y, R>) -> T) -> T {
        self.step::<RESUME, T>(input, None, view)
    }

    /// Runs the fiber. A host, which never shares its stack, needs a `context`.
    ///
    /// The reply goes to `view` before the paths meet, which optimises far better than matching on
    /// it afterwards.
    #[inline(always)]
    #[track_caller]
    pub(super) fn step<const FOR: Purpose, T>(
        &mut self,
        input: In,
        context: Option<&mut Context<'_>>,
        view: impl FnOnce(Reply<Y, R>) -> T,
    ) -> T {
        // SAFETY: the link is ours, and one with no tag has a stack of its own.
        unsafe {
            if self.0.is_usual() && can_skip_arrival::<FOR>(self.0.link_unchecked()) {
                let (link, mut place) = (self.0.link_unchecked(), MaybeUninit::uninit());
                let (link, message) = link.run(match context {
                    Some(context) => link.set_context(context),
                    None => Parcel::pack(input, &mut place),
                });
                if FOR != POLL {
                    self.0 = TaggedLink::new(link, true);
                }
                if FOR == POLL_NEXT && link.has_emitted() {
                    return view(Reply::Item(Parcel::unpack(message)));
                } else if FOR == POLL_NEXT {
                    link.carried.is_dormant.set(false);
                }
                if FOR != RESUME {
                    if link.has_suspended() && context::is_blank() {
                        return view(Reply::Waiting);
                    } else if link.state.get() != State::Returned
                        || !context::is_blank_after_return()
                    {
                        self.0 = TaggedLink::new(link, false);
                        carrying::depart_without_arrival::<Y>(link, message);
                    }
                }
                return self.receive::<FOR, T>(link, message, view);
            }
        }
        // Lending out a copy, and not `self`, lets the fast path keep the pointer in a register.
        let mut copy = self.lend();
        let lent = WriteBack(&mut self.0, &mut copy);
        match Parcel::<T>::PAYS {
            true => Parcel::repack(lent.1.step_with_care::<FOR, T>(input, context, view)),
            false => lent.1.step_with_care::<FOR, T>(input, context, view),
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn step_with_care<const FOR: Purpose, T>(
        &mut self,
        input: In,
        context: Option<&mut Context<'_>>,
        view: impl FnOnce(Reply<Y, R>) -> T,
    ) -> T {
        let Some(link) = self.0.link() else {
            return view(Reply::Nothing);
        };
        if FOR == POLL && link.has_ended() {
            // SAFETY: it ended through a `Shortcut`, and a last message is not read.
            return unsafe { self.receive::<FOR, _>(link, Message::uninit(), view) };
        }
        assert!(
            thread::admit(&link),
            "a fiber that was suspended earlier cannot be resumed while its thread is ending, as \
             it may be borrowing thread-locals that are gone; finish it before the thread returns"
        );
        thread::watch_for_exit();
        // SAFETY: the link is ours, and the lock puts its frames in place until the reply is read.
        let reply = unsafe {
            #[cfg(unix)]
            let _lock = super::shared::StackLock::begin(link);
            link.resumed_while_panicking.set(std::thread::panicking());
            let message = if let Some(context) = context {
                link.set_context(context);
                let message = carrying::run::<Y>(link);
                self.0 = TaggedLink::new(link, link.carried.is_empty());
                message
            } else {
                link.run(Parcel::pack(input, &mut MaybeUninit::uninit())).1
            };
            if FOR == POLL_NEXT && link.has_emitted() {
                link.carried.note_item();
            }
            link.resumed_while_panicking.set(false);
            thread::watch_for_end();
            // A local, so that it is dropped if releasing the lock panics.
            let reply = self.receive::<FOR, _>(link, message, |reply| reply);
            #[cfg(unix)]
            drop(_lock);
            reply
        };
        view(reply)
    }

    /// # Safety
    ///
    /// `message` has just come from our link.
    #[inline(always)]
    unsafe fn receive<const FOR: Purpose, T>(
        &mut self,
        link: LinkRef,
        message: Message,
        view: impl FnOnce(Reply<Y, R>) -> T,
    ) -> T {
        if link.has_suspended() {
            if FOR == POLL || FOR == POLL_NEXT && !link.has_emitted() {
                return view(Reply::Waiting);
            }
            // SAFETY: only the fiber's port, which has our types, sends items (6: messages).
            return view(Reply::Item(unsafe { Parcel::unpack(message) }));
        }
        self.0 = TaggedLink::finished(link);
        // The result's offset does not depend on the body.
        let block = link.as_ptr().cast::<Block<R, ()>>();
        // SAFETY: the fiber has ended (6: messages), and its state says whether it left a result.
        unsafe {
            if link.state.get() == State::Returned {
                let result = (*block).result.assume_init_read();
                release(link);
                return view(Reply::Result(result));
            }
            let is_spoiled = FOR != RESUME && link.state.get() == State::Spoiled;
            let spoiled = is_spoiled.then(|| (*block).result.assume_init_read());
            let panic = release_cut_short(link);
            drop(spoiled);
            panic.map_or_else(|| view(Reply::Nothing), |panic| cancel::rethrow(panic))
        }
    }
}

/// Whether a resumption needs no exchange of context before its switch.
#[inline(always)]
fn can_skip_arrival<const FOR: Purpose>(link: LinkRef) -> bool {
    match FOR {
        POLL => context::is_blank(),
        POLL_NEXT => likely(link.carried.is_dormant()),
        _ => true,
    }
}

/// Copies the pointer back to its owner, even if the resumption panics.
struct WriteBack<'a, Y, In, R>(&'a mut TaggedLink, &'a mut Raw<Y, In, R>);

impl<Y, In, R> Drop for WriteBack<'_, Y, In, R> {
    #[inline(always)]
    fn drop(&mut self) {
        *self.0 = self.1.0;
    }
}
