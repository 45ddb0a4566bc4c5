//! Finding links from the thread's position, and switching through them.
//!
//! `SAFETY` comments cite the invariants of the parent module.

use std::iter::successors;
use std::mem::offset_of;
use std::ptr::NonNull;

use super::{FiberId, Link, State, set_if_changed};
use crate::chain::{Position, likely};
use crate::stackful::switch::{self, Message, Point};
use crate::stackful::thread_stack;

/// A pointer to a live link. Whoever holds one knows that the link is running or is theirs (2: one
/// owner; 3: kept until ended).
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(in crate::stackful) struct LinkRef(NonNull<Link>);

impl std::ops::Deref for LinkRef {
    type Target = Link;

    #[inline(always)]
    fn deref(&self) -> &Link {
        // SAFETY: whoever made this promised so.
        unsafe { self.0.as_ref() }
    }
}

impl LinkRef {
    /// # Safety
    ///
    /// `link` is initialised, and the result is not used once it has been released.
    #[inline(always)]
    pub(in crate::stackful) unsafe fn new(link: *mut Link) -> Self {
        // SAFETY: an initialised link has an address.
        Self(unsafe { NonNull::new_unchecked(link) })
    }

    /// # Safety
    ///
    /// `position` is that of a running fiber, with no barrier.
    #[inline(always)]
    pub(in crate::stackful) unsafe fn at(position: Position) -> Self {
        // SAFETY: the frame is part of a running link (1: whole links).
        unsafe { Self::new(position.0.byte_sub(offset_of!(Link, frame)).cast()) }
    }

    /// The innermost running fiber, unless a barrier is up inside it.
    #[inline(always)]
    pub(in crate::stackful) fn innermost_unbarred() -> Option<Self> {
        let position = Position::current();
        // SAFETY: the position has a frame, and no barrier.
        let link = || unsafe { Self::at(position) };
        (likely(!position.is_barred()) && likely(!position.0.is_null())).then(link)
    }

    /// Whether the innermost fiber has this address and id, and may suspend with no barrier up.
    /// `link` may be gone, and is not read.
    #[inline(always)]
    pub(in crate::stackful) fn is_innermost_and_open(link: *mut Link, id: FiberId) -> bool {
        let position = Position::current();
        position.0.addr() == link.addr() + offset_of!(Link, frame)
            // SAFETY: the position is past a link's address, so it is a frame's and has no barrier.
            && unsafe { Self::at(position) }.gate.get() == id.0.get()
    }

    /// Only for positions reached from the current one.
    #[inline]
    fn under(position: Position) -> Option<Self> {
        // SAFETY: the frame is running, and this is its position with no barrier.
        (position.frame()).map(|frame| unsafe { Self::at(Position(frame.as_ptr())) })
    }

    /// The running fibers, innermost first, barriers or no.
    #[inline]
    pub(in crate::stackful) fn running() -> impl Iterator<Item = Self> {
        let innermost = Self::under(Position::current());
        successors(innermost, |link| Self::under(link.parent()))
    }

    /// The running fibers from the innermost out to this one, which is among them.
    pub(in crate::stackful) fn and_inner(self) -> impl Iterator<Item = Self> {
        Self::running()
            .take_while(move |link| *link != self)
            .chain([self])
    }

    /// Whether a resumption has yet to return: the fiber is running, or is an inner link of a
    /// suspended chain. Its slot then holds its resumer's point, and not one to resume it at.
    #[inline]
    pub(in crate::stackful) fn is_in_use(self) -> bool {
        // Such a fiber cannot have the innermost one as its parent. That settles the usual case.
        self.parent().frame() != Position::current().frame()
            && (matches!(self.state.get(), State::MidChain | State::OnThreadStack)
                || self.is_running())
    }

    fn is_running(self) -> bool {
        // The walk comes last, or dropping nested fibers would take quadratic time. It is needed
        // because a body may suspend on a stack of another library's making.
        self.state.get() != State::New
            && self.waiting_at.get().is_none()
            // SAFETY: the slot of a fiber that has started holds a point.
            && !switch::is_on(unsafe { &*self.slot() }, self.stack())
            && Self::running().any(|link| link == self)
    }

    /// Whether a suspended fiber has been resumed since this was last asked. A resumption sets the
    /// parent anyway, and until then nothing follows it.
    pub(in crate::stackful) fn take_sign_of_running(self) -> bool {
        self.frame.parent.replace(Position::NOWHERE) != Position::NOWHERE
    }

    /// # Safety
    ///
    /// The link [is in use](Self::is_in_use).
    pub(in crate::stackful) unsafe fn resumer(self) -> Option<Self> {
        Self::under(self.parent())
    }

    /// Sets the state of the running fibers from the innermost to just inside this one.
    #[cold]
    pub(in crate::stackful) fn mark_inner(self, state: State) {
        for link in Self::running().take_while(|link| *link != self) {
            link.state.set(state);
            // The next poll may come after that panic. The host's flag speaks for the whole chain.
            link.resumed_while_panicking.set(false);
        }
    }

    #[inline(always)]
    pub(in crate::stackful) fn as_ptr(self) -> *mut Link {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub(in crate::stackful) fn position(self) -> Position {
        let frame = self.as_ptr().wrapping_byte_add(offset_of!(Link, frame));
        Position(frame.cast())
    }

    #[inline(always)]
    pub(in crate::stackful) fn slot(self) -> *mut Point {
        self.as_ptr().cast()
    }

    /// Runs the fiber until it suspends or ends.
    ///
    /// This and [`LinkRef::switch`] return the link as it came through the switch, in a register.
    /// Using that copy keeps the next switch from waiting on a load from the stack just arrived at.
    ///
    /// # Safety
    ///
    /// The caller owns the link (2: one owner), which is suspended with its frames in place, and
    /// `message` is as invariant 6 (messages) says.
    #[inline(always)]
    pub(in crate::stackful) unsafe fn run(self, message: Message) -> (Self, Message) {
        set_if_changed(&self.frame.parent, Position::current());
        // SAFETY: the slot holds the fiber's point, and whoever suspends into it hands it back (5:
        // no barrier).
        unsafe {
            let (link, mut reply) = self.switch(message);
            link.parent().make_current();
            if !likely(link.state.get() != State::OnThreadStack) {
                reply = thread_stack::serve(link, reply);
            }
            (link, reply)
        }
    }

    /// Goes to the point in the slot. On a running link, that suspends the chain out to it.
    ///
    /// # Safety
    ///
    /// Invariants 5 (no barrier), 6 (messages) and 7 (finality) hold, and the caller makes its
    /// position current straight afterwards.
    #[inline(always)]
    pub(in crate::stackful) unsafe fn switch(self, message: Message) -> (Self, Message) {
        // SAFETY: the slot holds the point of the side that is not running.
        unsafe {
            let (slot, reply) = switch::switch(self.slot(), message);
            (Self::new(slot.cast()), reply)
        }
    }
}
