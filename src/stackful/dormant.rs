//! Finds where suspended fibers stand on their stacks, so that the pages below can be given back.
//!
//! A switch keeps no note for this. The outermost link of a suspended chain holds the innermost's
//! point, and each link inside holds its resumer's:
//!
//! ```text
//!  stack of:   host  <--parent--  generator  <--parent--  innermost
//!  its point:  in generator's slot   in innermost's slot   in host's slot
//! ```
//!
//! Whatever else is found is left alone: a fiber that is running, with its resumers and all that
//! `on_thread_stack` has set aside; one that has ended or was abandoned; and one that is suspended
//! on a stack of another library's making.
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use super::link::{LinkRef, State};
use super::stack::{self, Suspended, User};

/// Shows `visit` each stack that is suspended by `user`, or as part of its chain.
///
/// # Safety
///
/// `user` is that of one of this thread's stacks, and `visit` runs no fiber.
pub(super) unsafe fn for_each_suspended(user: User, visit: Suspended<'_>) {
    // SAFETY: a stack's user lasts while it has the stack (3: kept until ended).
    unsafe {
        match user {
            User::Fiber(block) => visit_chain(LinkRef::new(block.as_ptr().cast()), visit),
            #[cfg(unix)]
            User::Shared(shared) => shared.cast::<super::shared::Shared>().as_ref().show(visit),
            User::Returned | User::Pool | User::Unknown => {}
        }
    }
}

fn visit_chain(outermost: LinkRef, visit: Suspended<'_>) {
    if outermost.has_ended() || outermost.is_in_use() {
        return;
    }
    // SAFETY: the slot of a fiber that has not ended holds a point.
    let saved_in = |link: LinkRef| unsafe { (*link.slot()).stack_pointer() };
    let (mut link, mut stack_pointer) = (outermost, saved_in(outermost));
    if !outermost.stack().contains(stack_pointer) {
        let Some(User::Fiber(block)) = stack::user_at(stack_pointer) else {
            return;
        };
        // SAFETY: a stack's user lasts while it has the stack (3: kept until ended).
        link = unsafe { LinkRef::new(block.as_ptr().cast()) };
    }
    let mut sign = None;
    while link == outermost || link.state.get() == State::MidChain {
        let has_run = *sign.get_or_insert_with(|| outermost.take_sign_of_running());
        // The high-water mark is read from the pages.
        if !link.is_measured() {
            visit(link.stack(), stack_pointer, has_run);
        }
        // SAFETY: the parent of an inner link stays true (2: one owner).
        let Some(resumer) = (link != outermost)
            .then(|| unsafe { link.resumer() })
            .flatten()
        else {
            return;
        };
        (link, stack_pointer) = (resumer, saved_in(link));
    }
}
