//! An owner's pointer to its link.

#![allow(unsafe_code)]

use std::thread::panicking;

use super::link::{Link, LinkRef};
use super::thread::slow_path_mask;
use crate::chain::likely;

/// A link's address, or else what is left to know of a finished fiber. One test of its low bits
/// sends finished and unusual fibers down the slow path.
#[derive(Clone, Copy)]
pub(super) struct TaggedLink(*mut Link);

impl TaggedLink {
    /// The fiber shares its stack, may carry some context, or has ended through a shortcut.
    const UNUSUAL: usize = 1;
    const FINISHED: usize = 2;
    const TAGS: usize = Self::UNUSUAL | Self::FINISHED;

    /// What an owner holds while the slow path has its pointer, and may release the link.
    pub(super) const LENT: Self = Self(std::ptr::without_provenance_mut(Self::TAGS));

    #[inline(always)]
    pub(super) fn new(link: LinkRef, is_usual: bool) -> Self {
        let tag = if is_usual { 0 } else { Self::UNUSUAL };
        Self(link.as_ptr().wrapping_byte_add(tag))
    }

    /// What takes the place of the pointer to `link`, before that is released.
    #[inline(always)]
    pub(super) fn finished(link: LinkRef) -> Self {
        let mark = link.high_water_mark().unwrap_or(0);
        let mark = mark.next_multiple_of(Self::TAGS + 1);
        Self(std::ptr::without_provenance_mut(mark | Self::FINISHED))
    }

    /// One that is lent has no link, but is not finished.
    #[inline(always)]
    pub(super) fn is_finished(self) -> bool {
        self.0.addr() & Self::TAGS == Self::FINISHED
    }

    /// With an `Option` in place of this, the optimiser leaves in tests for null.
    #[inline(always)]
    pub(super) fn has_no_tag(self) -> bool {
        self.0.addr() & Self::TAGS == 0
    }

    /// Whether it has no tag, and the thread may take the fast path too.
    #[inline(always)]
    pub(super) fn is_usual(self) -> bool {
        likely(self.0.addr() & (Self::TAGS | slow_path_mask()) == 0) && likely(!panicking())
    }

    /// # Safety
    ///
    /// It has no tag.
    #[inline(always)]
    pub(super) unsafe fn link_unchecked(self) -> LinkRef {
        // SAFETY: the pointer is marked finished before its link is released.
        unsafe { LinkRef::new(self.0) }
    }

    #[inline(always)]
    pub(super) fn link(self) -> Option<LinkRef> {
        // SAFETY: the pointer is marked finished before its link is released.
        let link = || unsafe { LinkRef::new(self.0.map_addr(|at| at & !Self::UNUSUAL)) };
        (self.0.addr() & Self::FINISHED == 0).then(link)
    }

    pub(super) fn high_water_mark(self) -> Option<usize> {
        match self.link() {
            Some(link) => link.high_water_mark(),
            None => Some(self.0.addr() & !Self::TAGS).filter(|mark| *mark > 0),
        }
    }
}
