//! Many fibers on one stack, whose used part is copied out and in when the occupant changes.
//!
//! # Invariants
//!
//! Lower numbers are those of [`link`](super::link).
//!
//! 8. **Saved frames.** The occupant's frames are on the stack, and it is a live link. Every other
//!    started sharer has its frames, from its saved stack pointer to the top, at the start of
//!    `saved`.
//! 9. **One occupant.** The occupant changes only while the stack is not busy, which it is from
//!    before a sharer runs until its reply has been read.
//! 10. **No wait.** No `wait` suspends a sharer, so the point in a suspended sharer's slot is on
//!     this stack.

#![allow(unsafe_code)]

use std::alloc::{Layout, dealloc};
use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::MaybeUninit;
use std::ptr::NonNull;
use std::rc::Rc;
use std::{io, ptr};

use super::entry::start;
use super::fiber::Fiber;
use super::generator::{Coroutine, Generator, Yielder};
use super::link::{FiberKind, LinkRef, STACK_HOOKS, State, Storage};
use super::raw::{Raw, cancel};
use super::stack::{DEFAULT_SIZE, Stack, Suspended};
use super::switch;

/// One stack that many generators and manual fibers take turns on.
///
/// A suspended fiber then costs only its control block and the bytes that its frames use, in place
/// of whole pages. Resuming a fiber other than the last one copies frames out and in. Clones refer
/// to the same stack, which lasts until its last fiber is gone.
///
/// ```
/// use twoply::stackful::SharedStack;
///
/// let stack = SharedStack::new()?;
/// let mut counters: Vec<_> = (0..1000)
///     // SAFETY: the body lends nothing on its stack to anyone.
///     .map(|start| unsafe { stack.generator(move |mut y| for n in start.. { y.emit(n) }) })
///     .collect();
/// assert_eq!(counters[7].next(), Some(7));
/// assert_eq!(counters[500].next(), Some(500));
/// assert_eq!(counters[7].next(), Some(8));
/// # std::io::Result::Ok(())
/// ```
///
/// # The contract
///
/// While a fiber is suspended, other fibers' frames may lie at the addresses of its own. So from
/// each suspension until the fiber is next resumed or cancelled, and for ever if it is leaked,
/// **nothing may read or write its stack**. That goes for all the code that the body calls, too.
/// These are fine:
///
/// - references from the fiber's own frames, or from what only they can reach, to its locals;
/// - lending a local to anything that is done with it before the next suspension.
///
/// These are not:
///
/// - suspending inside [`std::thread::scope`], or while any other thread borrows a local;
/// - suspending while a thread-local, a list of waiters or the kernel holds the address of a local,
///   as it may for a pinned future that has been polled;
/// - suspending while another library, such as `stacker`, has moved the body to a further stack.
///
/// # Limits
///
/// `wait` panics on a shared stack. So does resuming a fiber while another on the same stack is
/// running. One that is dropped at such a time is cancelled as soon as the other has suspended or
/// ended.
#[derive(Clone)]
pub struct SharedStack(Rc<Shared>);

impl SharedStack {
    /// Makes a stack of the default size, 1 MiB.
    ///
    /// # Errors
    ///
    /// If the system has no memory or mappings left.
    pub fn new() -> io::Result<Self> {
        Self::with_size(DEFAULT_SIZE)
    }

    /// Makes a stack of at least `size` bytes.
    ///
    /// # Errors
    ///
    /// If the system cannot provide that much.
    pub fn with_size(size: usize) -> io::Result<Self> {
        let shared = Rc::new(Shared {
            stack: Stack::new(size, &STACK_HOOKS)?,
            occupant: Cell::new(None),
            is_busy: Cell::new(false),
            deferred: RefCell::default(),
            is_draining: Cell::new(false),
            has_run: Cell::new(true),
        });
        // SAFETY: the stack is dropped where it now lies, with the rest.
        unsafe { shared.stack.share(NonNull::from(&*shared).cast()) };
        Ok(Self(shared))
    }

    /// As [`generator`](super::generator()), on this stack.
    ///
    /// # Safety
    ///
    /// `body` keeps [the contract](Self#the-contract).
    pub unsafe fn generator<Y, F>(&self, body: F) -> Generator<Y>
    where
        Y: 'static,
        F: FnOnce(Yielder<Y>) + 'static,
    {
        // SAFETY: passed on to the caller.
        unsafe { self.coroutine(|yielder, ()| body(yielder)) }
    }

    /// As [`coroutine`](super::coroutine), on this stack.
    ///
    /// # Safety
    ///
    /// `body` keeps [the contract](Self#the-contract).
    pub unsafe fn coroutine<Y, In, R, F>(&self, body: F) -> Coroutine<Y, In, R>
    where
        Y: 'static,
        In: 'static,
        R: 'static,
        F: FnOnce(Yielder<Y, In>, In) -> R + 'static,
    {
        let body = |port, first| body(Yielder(port), first);
        // SAFETY: passed on to the caller.
        Coroutine(unsafe { Raw::sharing(self, FiberKind::Generator, body) })
    }

    /// As [`Fiber::new`], on this stack.
    ///
    /// # Safety
    ///
    /// `body` keeps [the contract](Self#the-contract).
    pub unsafe fn fiber(&self, body: impl FnOnce() + 'static) -> Fiber {
        // SAFETY: passed on to the caller.
        Fiber::from_raw(unsafe { Raw::sharing(self, FiberKind::Manual, |_, ()| body()) })
    }
}

impl_debug!(SharedStack, |this| { size: this.0.stack.size() });

pub(super) struct Shared {
    pub(super) stack: Stack,
    occupant: Cell<Option<LinkRef>>,
    is_busy: Cell<bool>,
    /// Tenants that were dropped while the stack was busy.
    deferred: RefCell<VecDeque<LinkRef>>,
    is_draining: Cell<bool>,
    /// A sharer has run since the stack was last shown.
    has_run: Cell<bool>,
}

impl Shared {
    /// Shows `visit` how much of the stack is needed, unless it is busy.
    pub(super) fn show(&self, visit: Suspended<'_>) {
        if !self.is_busy.get() {
            // SAFETY: the occupant is a live link, and is suspended (8: saved frames).
            let start_of = |link| unsafe { self.extent(link) }.0;
            let stack_pointer = self.occupant.get().map_or(self.stack.top(), start_of);
            visit(&self.stack, stack_pointer, self.has_run.take());
        }
    }

    /// # Safety
    ///
    /// The stack is not busy, and `link` is a suspended sharer of it.
    #[inline]
    unsafe fn occupy(&self, link: LinkRef) {
        let previous = self.occupant.replace(Some(link));
        if previous == Some(link) {
            return;
        }
        // SAFETY: nothing runs on the stack (9: one occupant), and the frames are where invariant 8
        // (saved frames) says.
        unsafe {
            if let Some(previous) = previous {
                self.copy_out(previous);
            }
            self.copy_in(link);
        }
    }

    /// The part of the stack that a suspended sharer's frames belong in (10: no wait).
    unsafe fn extent(&self, link: LinkRef) -> (*mut u8, usize) {
        // SAFETY: the caller vouches that the slot holds a point.
        let start = unsafe { (*link.slot()).stack_pointer() };
        (start, self.stack.top().addr() - start.addr())
    }

    unsafe fn copy_out(&self, link: LinkRef) {
        let sharer = Sharer::of(&link).expect("only sharers occupy");
        let mut saved = sharer.saved.take();
        // SAFETY: the frames are on the stack, and the buffer is made long enough.
        unsafe {
            let (start, length) = self.extent(link);
            // A fiber that was deep once does not keep that much memory.
            if !(length..=length * 2).contains(&saved.len()) {
                saved = Box::new_uninit_slice(length);
            }
            switch::expose(start, length);
            ptr::copy_nonoverlapping(start.cast(), saved.as_mut_ptr(), length);
        }
        sharer.saved.set(saved);
    }

    unsafe fn copy_in(&self, link: LinkRef) {
        let sharer = Sharer::of(&link).expect("only sharers occupy");
        if link.state.get() == State::New {
            // SAFETY: the stack is vacant.
            unsafe { switch::prepare(link.slot(), &self.stack, self.stack.top(), start) };
            return;
        }
        let saved = sharer.saved.take();
        // SAFETY: the stack is vacant, and the buffer holds the frames (8: saved frames).
        unsafe {
            let (start, length) = self.extent(link);
            switch::expose(start, length);
            ptr::copy_nonoverlapping(saved.as_ptr(), start.cast(), length);
        }
        sharer.saved.set(saved);
    }
}

/// What a fiber on a shared stack has in place of a stack.
pub(super) struct Sharer {
    pub(super) shared: Rc<Shared>,
    saved: Cell<Box<[MaybeUninit<u8>]>>,
    /// That of the allocation that starts with this, and holds the control block too.
    layout: Layout,
}

impl Sharer {
    pub(super) fn new(stack: &SharedStack, layout: Layout) -> Self {
        Self {
            shared: Rc::clone(&stack.0),
            saved: Cell::default(),
            layout,
        }
    }

    #[inline]
    fn of(link: &LinkRef) -> Option<&Self> {
        match &link.storage {
            Storage::Shared(sharer) => Some(sharer),
            Storage::Own(_) | Storage::Measured(_) => None,
        }
    }

    /// Gives up the stack, for a sharer that is on it and will never run again.
    pub(super) fn vacate(&self) {
        self.shared.occupant.set(None);
    }
}

/// A link's pointer to the sharer that shares its allocation.
pub(super) struct SharerRef(*mut Sharer);

impl SharerRef {
    /// # Safety
    ///
    /// `sharer` is initialised, and starts a global allocation of its `layout`.
    pub(super) unsafe fn new(sharer: *mut Sharer) -> Self {
        Self(sharer)
    }

    /// # Safety
    ///
    /// The fiber has just ended, and nothing will use its control block again.
    #[inline(never)]
    pub(super) unsafe fn free(self) {
        self.vacate();
        // SAFETY: as promised here and to `new`.
        unsafe { dealloc(self.0.cast(), self.0.read().layout) }
    }
}

impl std::ops::Deref for SharerRef {
    type Target = Sharer;

    #[inline]
    fn deref(&self) -> &Sharer {
        // SAFETY: it lasts until `free`.
        unsafe { &*self.0 }
    }
}

/// Keeps a fiber's frames in place, and its stack busy, while it runs. Nothing for other fibers.
pub(super) struct StackLock(Option<Rc<Shared>>);

impl StackLock {
    /// # Safety
    ///
    /// The caller owns `link`, which is suspended, and runs it next.
    #[inline]
    #[track_caller]
    pub(super) unsafe fn begin(link: LinkRef) -> Self {
        let Some(Sharer { shared, .. }) = Sharer::of(&link) else {
            return Self(None);
        };
        assert!(
            !shared.is_busy.replace(true),
            "a fiber was resumed while another on the same shared stack is running; put fibers \
             that resume each other on different stacks"
        );
        // SAFETY: the stack was not busy.
        unsafe { shared.occupy(link) };
        Self(Some(Rc::clone(shared)))
    }

    /// As [`StackLock::begin`], but if the stack is busy, has `link` cancelled when it no longer is.
    ///
    /// # Safety
    ///
    /// As [`StackLock::begin`], and the caller is giving the link up.
    #[inline]
    pub(super) unsafe fn begin_or_defer(link: LinkRef) -> Option<Self> {
        match Sharer::of(&link) {
            Some(Sharer { shared, .. }) if shared.is_busy.get() => {
                shared.deferred.borrow_mut().push_back(link);
                None
            }
            // SAFETY: passed on to the caller.
            _ => Some(unsafe { Self::begin(link) }),
        }
    }
}

impl Drop for StackLock {
    #[inline]
    fn drop(&mut self) {
        if let Some(shared) = &self.0 {
            shared.is_busy.set(false);
            shared.has_run.set(true);
            if shared.deferred.borrow().is_empty() || shared.is_draining.replace(true) {
                return;
            }
            let drain = Drain(shared);
            drain.run();
        }
    }
}

/// Cancels the deferred sharers in a loop, so that fibers that own each other need no recursion.
struct Drain<'a>(&'a Shared);

impl Drain<'_> {
    #[cold]
    fn run(&self) {
        let next = || self.0.deferred.borrow_mut().pop_front();
        while let Some(link) = next() {
            // SAFETY: the link's owner gave it up.
            unsafe { cancel(link) }
        }
    }
}

impl Drop for Drain<'_> {
    fn drop(&mut self) {
        // Any that are left follow one that panicked.
        self.run();
        self.0.is_draining.set(false);
    }
}
