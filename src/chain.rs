//! Each thread's chain of running fibers, with its barriers and task-local bindings.
//!
//! ```text
//!  the thread  <--parent--  Frame  <--parent--  Frame  <--  Position::current()
//! ```
//!
//! A barrier is a tag on the [`Position`] that points at a frame, so raising one is a single
//! store, and a fiber that compares the position with its own address has checked for barriers too.
//!
//! # Invariants
//!
//! 1. **True position.** The current position names the frame of the fiber whose stack is in use,
//!    or no frame on the thread's own stack. A running frame's `parent` names that of its resumer.
//!    Inside `on_thread_stack` it goes on naming the caller's, behind a barrier that says so.
//! 2. **Running frames live.** A frame is not freed while it is running, so every frame that can be
//!    reached from the current position outlives the call that reached it.
//! 3. **Nested barriers.** Barriers and bindings come down in the reverse of the order that they
//!    went up in, on the same stack. No suspension crosses a barrier, but a `wait` its own.

#![allow(unsafe_code)]

use std::any::Any;
use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::rc::Rc;

use crate::sys::primitives::per_thread;

per_thread! {
    static POSITION: Cell<Position> = Cell::new(Position::THREAD);
    // Empty when the thread ends (3: nested barriers). With no destructor it stays usable during
    // teardown.
    static THREAD_BINDINGS: ManuallyDrop<Cell<Bindings>> = ManuallyDrop::new(Cell::new(None));
}

/// One fiber's place in the chain.
#[derive(Default)]
#[repr(align(8))]
pub(crate) struct Frame {
    pub(crate) parent: Cell<Position>,
    bindings: ManuallyDrop<Cell<Bindings>>,
}

/// A frame, or the thread itself, and the barriers that are up on its stack.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Position(pub(crate) *mut Frame);

impl Position {
    const THREAD: Self = Self(ptr::null_mut());
    /// No code runs here, as only a fiber can move to the thread's stack.
    pub(crate) const NOWHERE: Self = Self(ptr::without_provenance_mut(Self::MOVED));
    /// Stops suspensions and the search for a task-local value.
    const EXECUTOR: usize = 1;
    /// Stops suspensions only.
    const POLL: usize = 2;
    /// Stops suspensions, and means that the frame's code has moved to the thread's stack.
    const MOVED: usize = 4;
    const BARRIERS: usize = Self::EXECUTOR | Self::POLL | Self::MOVED;

    #[inline(always)]
    pub(crate) fn current() -> Self {
        POSITION.with(Cell::get)
    }

    /// # Safety
    ///
    /// The caller keeps invariants 1 (true position) and 2 (running frames live).
    #[inline(always)]
    pub(crate) unsafe fn make_current(self) {
        POSITION.with(|position| position.set(self));
    }

    #[inline(always)]
    pub(crate) fn frame(self) -> Option<NonNull<Frame>> {
        NonNull::new(self.0.map_addr(|address| address & !Self::BARRIERS))
    }

    #[inline(always)]
    pub(crate) fn is_barred(self) -> bool {
        self.0.addr() & Self::BARRIERS != 0
    }

    pub(crate) fn moved_to_thread_stack(self) -> Self {
        self.with(Self::MOVED)
    }

    /// Whether this is a fiber's position inside `on_thread_stack`.
    pub(crate) fn has_moved(self) -> bool {
        self.0.addr() & Self::MOVED != 0
    }

    pub(crate) fn is_on_thread_stack(self) -> bool {
        self.frame().is_none() || self.has_moved()
    }

    #[inline(always)]
    fn with(self, barrier: usize) -> Self {
        Self(self.0.map_addr(|address| address | barrier))
    }

    /// Only for positions reached from the current one.
    #[inline]
    fn replace_bindings(self, bindings: Bindings) -> Bindings {
        match self.frame() {
            // SAFETY: the frame is running (2: running frames live).
            Some(frame) => unsafe { frame.as_ref() }.bindings.replace(bindings),
            None => THREAD_BINDINGS.with(|thread| thread.replace(bindings)),
        }
    }

    fn bindings(self) -> Bindings {
        let bindings = self.replace_bindings(None);
        self.replace_bindings(bindings.clone());
        bindings
    }
}

/// Returns `condition`, and tells the optimiser to lay the other case out of the way.
#[inline(always)]
pub(crate) fn likely(condition: bool) -> bool {
    #[cold]
    #[inline]
    fn unlikely() {}

    if !condition {
        unlikely();
    }
    condition
}

/// Keeps `wait`, every other suspension, and task-local values from crossing an executor.
///
/// It must live in a local variable and be dropped there (3: nested barriers).
#[must_use]
pub(crate) struct Barrier {
    position: Position,
    hidden: Bindings,
}

impl Barrier {
    #[inline]
    pub(crate) fn raise() -> Self {
        Self::replacing(Position::current().with(Position::EXECUTOR), None)
    }

    #[inline]
    fn replacing(barred: Position, bindings: Bindings) -> Self {
        let position = Position::current();
        assert!(position.frame() == barred.frame());
        // SAFETY: the frame stays the same.
        unsafe { barred.make_current() };
        let hidden = position.replace_bindings(bindings);
        Self { position, hidden }
    }
}

impl Drop for Barrier {
    #[inline]
    fn drop(&mut self) {
        self.position.replace_bindings(self.hidden.take());
        // SAFETY: this is the stack that it was raised on (3: nested barriers).
        unsafe { self.position.make_current() };
    }
}

/// Stops suspensions, and lets task-local values through. It lives and is dropped as a [`Barrier`].
pub(crate) struct PollBarrier(Position);

impl PollBarrier {
    /// # Safety
    ///
    /// `position` is the current one.
    #[inline(always)]
    pub(crate) unsafe fn raise(position: Position) -> Self {
        // SAFETY: the frame stays the same.
        unsafe { position.with(Position::POLL).make_current() };
        Self(position)
    }

    /// The position under the barrier, if no other is up. Reading it afresh keeps the field out of memory in a `wait`
    /// that does not suspend.
    #[inline(always)]
    pub(crate) fn position(&self) -> Position {
        Position(Position::current().0.wrapping_byte_sub(Position::POLL))
    }

    /// Lets the holder itself suspend, and makes its position current when it is back.
    ///
    /// # Safety
    ///
    /// This is the only barrier on its stack, and `suspend` returns on that stack.
    #[inline(always)]
    pub(crate) unsafe fn across<T>(&mut self, suspend: impl FnOnce() -> T) -> T {
        let (barred, output) = (Position::current(), suspend());
        // SAFETY: passed on to the caller.
        unsafe { barred.make_current() };
        self.0 = self.position();
        output
    }
}

impl Drop for PollBarrier {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this is the stack that it was raised on (3: nested barriers).
        unsafe { self.0.make_current() };
    }
}

/// Runs `poll` behind a [`PollBarrier`].
#[inline(always)]
pub(crate) fn while_polling<T>(poll: impl FnOnce() -> T) -> T {
    // SAFETY: the position is the current one.
    let _barrier = unsafe { PollBarrier::raise(Position::current()) };
    poll()
}

/// The task-local values seen from one place, for a future that `wait` hands to an executor.
pub(crate) struct View {
    position: Position,
    bindings: Bindings,
}

impl View {
    pub(crate) fn capture() -> Self {
        let position = Position::current();
        let bindings = position.bindings();
        Self { position, bindings }
    }

    /// As [`while_polling`], but seeing what was captured. It must be called on the same stack.
    pub(crate) fn while_polling<T>(&self, poll: impl FnOnce() -> T) -> T {
        let _barrier =
            Barrier::replacing(self.position.with(Position::POLL), self.bindings.clone());
        poll()
    }
}

/// The bindings made on one stack, innermost first.
type Bindings = Option<Rc<Binding>>;

/// A task-local value. It is counted because a fiber may be suspended while it borrows one.
pub(crate) struct Binding<T: ?Sized = dyn Any> {
    key: usize,
    outer: Cell<Bindings>,
    pub(crate) value: T,
}

impl<T> Binding<T> {
    pub(crate) fn new(key: usize, value: T) -> Rc<Self> {
        let outer = Cell::new(None);
        Rc::new(Self { key, outer, value })
    }
}

impl Binding {
    /// Runs `body` with this binding, which must not be in force already, as the innermost.
    pub(crate) fn enter<T>(self: Rc<Self>, body: impl FnOnce() -> T) -> T {
        struct Leave(Rc<Binding>);

        impl Drop for Leave {
            fn drop(&mut self) {
                Position::current().replace_bindings(self.0.outer.take());
            }
        }

        let outer = Position::current().replace_bindings(Some(Rc::clone(&self)));
        self.outer.set(outer);
        let _leave = Leave(self);
        body()
    }

    /// The innermost binding of `key` on this side of the nearest executor.
    pub(crate) fn find(key: usize) -> Option<Rc<Self>> {
        let mut position = Position::current();
        loop {
            let mut next = position.bindings();
            while let Some(binding) = next {
                if binding.key == key {
                    return Some(binding);
                }
                next = binding.outer.take();
                binding.outer.set(next.clone());
            }
            if position.0.addr() & Position::EXECUTOR != 0 {
                return None;
            }
            // SAFETY: the frame is running (2: running frames live).
            position = unsafe { position.frame()?.as_ref() }.parent.get();
        }
    }
}
