//! Lets an executor resume an awaitable from its own loop, whatever the type of the output.
//!
//! Through `poll`, the processor mispredicts both the return from `poll` and the fiber's returns
//! from the functions that waited. With no call between two fibers, each takes over the predictions
//! that the one before it left (`tasks/fiber-deep`).

#![allow(unsafe_code)]

use std::task::Context;

use super::tagged::TaggedLink;
use super::{carrying, context};
use crate::chain::likely;

/// Borrows the owner of an awaitable.
pub(crate) struct Shortcut<'a>(pub(super) &'a mut TaggedLink);

impl Shortcut<'_> {
    /// Returns `true` if the fiber ran and is waiting again. It never panics.
    ///
    /// `on_usual` is called if the fiber waits with the thread in its usual state: not ending, not
    /// panicking, and with no context. So fibers that run back to back look once for each switch.
    ///
    /// # Safety
    ///
    /// After `false`, the next thing done with the awaitable is to poll it. `is_still_usual` is
    /// true only if nothing but the executor's loop has run since a call of `on_usual`.
    #[inline(always)]
    pub(crate) unsafe fn run(
        self,
        context: &mut Context<'_>,
        is_still_usual: bool,
        on_usual: impl FnOnce(),
    ) -> bool {
        let tagged = *self.0;
        let is_usual = match likely(is_still_usual) {
            true => tagged.has_no_tag(),
            false => tagged.is_usual() && context::is_blank(),
        };
        if !likely(is_usual) {
            return false;
        }
        // SAFETY: we borrow the link's owner (2: one owner), and this is a usual poll.
        unsafe {
            let link = tagged.link_unchecked();
            let (link, message) = link.run(link.set_context(context));
            // A fiber cannot wait once a panic or the thread's end has begun under it.
            if link.has_suspended() && context::is_blank() {
                on_usual();
                return true;
            }
            *self.0 = TaggedLink::new(link, false);
            carrying::depart_without_arrival::<()>(link, message);
            link.has_suspended()
        }
    }
}
