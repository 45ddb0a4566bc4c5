//! The one mechanism behind every stackful type, as its owner sees it: make, inspect, drop.
//! [`resume`](super::resume) runs it, and [`State`] has its life cycle.
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::{fmt, io};

use super::builder::Builder;
use super::cancel::{self, Cancelled};
use super::context::Failure;
use super::entry::{Block, entry, start};
use super::link::{FiberKind, Link, LinkRef, STACK_HOOKS, State, Storage};
#[cfg(unix)]
use super::shared::{SharedStack, Sharer, SharerRef, StackLock};
use super::stack::Stack;
use super::suspend::{Port, Site};
use super::switch::{self, Message};
use super::tagged::TaggedLink;
use super::{carrying, leaks, thread};
use crate::Status;

/// A control block that is larger than this does not count against the size of its stack.
const SMALL_BLOCK: usize = 2048;
/// Nor do the copies that calling its body makes, of which an unoptimised build has several.
const BODY_COPIES: usize = 8;

/// Owns a fiber that takes `In`, emits `Y` and returns `R`. It is invariant in all three.
pub(super) struct Raw<Y, In, R>(pub(super) TaggedLink, PhantomData<*mut (Y, In, R)>);

impl<Y: 'static, In: 'static, R: 'static> Raw<Y, In, R> {
    #[inline(always)]
    pub(super) fn new<F>(builder: Builder, kind: FiberKind, body: F) -> io::Result<Self>
    where
        F: FnOnce(Port<Y, In>, In) -> R + 'static,
    {
        // SAFETY: nothing is borrowed.
        unsafe { Self::borrowing(builder, kind, body) }
    }

    /// # Safety
    ///
    /// The body keeps the contract of [`SharedStack`].
    #[cfg(unix)]
    pub(super) unsafe fn sharing<F>(stack: &SharedStack, kind: FiberKind, body: F) -> Self
    where
        F: FnOnce(Port<Y, In>, In) -> R + 'static,
    {
        #[repr(C)]
        struct Allocation<R, F>(Sharer, Block<R, F>);

        let allocation =
            Box::into_raw(Box::<Allocation<R, F>>::new_uninit()).cast::<Allocation<R, F>>();
        let sharer = Sharer::new(stack, Layout::new::<Allocation<R, F>>());
        // SAFETY: the allocation is fresh, and starts with the sharer.
        unsafe {
            (&raw mut (*allocation).0).write(sharer);
            let storage = Storage::Shared(SharerRef::new(allocation.cast()));
            let link = Link::new(kind, entry::<Y, In, R, F>, storage, None);
            let link = Block::fill(&raw mut (*allocation).1, link, body);
            Self(TaggedLink::new(link, false), PhantomData)
        }
    }
}

impl<Y, In, R> Raw<Y, In, R> {
    /// # Safety
    ///
    /// If any of the types borrows, `kind` is a scoped one and the result is dropped, not leaked,
    /// while the borrows last (4: scoped borrows).
    #[inline(always)]
    pub(super) unsafe fn borrowing<F>(
        builder: Builder,
        kind: FiberKind,
        body: F,
    ) -> io::Result<Self>
    where
        F: FnOnce(Port<Y, In>, In) -> R,
    {
        let layout = Layout::new::<Block<R, F>>();
        let room = (layout.size() + layout.align()).saturating_mul(BODY_COPIES);
        let is_large = layout.size() > SMALL_BLOCK;
        let size = (builder.stack_size).saturating_add(if is_large { room } else { 0 });
        let (stack, storage): (_, fn(_) -> _) = match builder.measure_stack {
            true => (Stack::unused(size, &STACK_HOOKS)?, Storage::Measured),
            false => (Stack::new(size, &STACK_HOOKS)?, Storage::Own),
        };
        let (block, top) = stack.carve(layout);
        let link = Link::new(kind, entry::<Y, In, R, F>, storage(stack), builder.name);
        // SAFETY: the block was carved for this layout, and the stack below `top` is unused.
        unsafe {
            let link = Block::<R, F>::fill(block.cast().as_ptr(), link, body);
            switch::prepare(link.slot(), link.stack(), top, start);
            Ok(Self(TaggedLink::new(link, true), PhantomData))
        }
    }

    /// Moves the pointer out, until the caller puts it back.
    #[inline(always)]
    pub(super) fn lend(&mut self) -> ManuallyDrop<Self> {
        let pointer = std::mem::replace(&mut self.0, TaggedLink::LENT);
        ManuallyDrop::new(Self(pointer, PhantomData))
    }

    #[inline]
    pub(super) fn status(&self) -> Status {
        // A running fiber's owner is borrowed exclusively (2: one owner), so nobody can be asking.
        match self.0.link() {
            None => Status::Finished,
            Some(link) if link.state.get() != State::New => Status::Suspended,
            Some(_) => Status::Ready,
        }
    }

    #[inline]
    pub(super) fn waiting_at(&self) -> Option<Site> {
        self.0.link()?.waiting_at.get()
    }

    pub(super) fn high_water_mark(&self) -> Option<usize> {
        self.0.high_water_mark()
    }

    pub(super) fn describe(&self, title: &str, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct(title);
        if let Some(link) = self.0.link() {
            fields.field("id", &link.id.0);
            if let Some(name) = link.name() {
                fields.field("name", &name);
            }
        }
        fields.field("status", &self.status()).finish()
    }
}

impl<Y, In, R> Drop for Raw<Y, In, R> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.0.is_finished() {
            // SAFETY: the link is ours, and we are done with it.
            unsafe { drop_unfinished(self.0) }
        }
    }
}

/// Out of line, so that the drop stays one test and one call (`generators/fiber-create`).
///
/// # Safety
///
/// As for [`cancel`].
#[inline(never)]
unsafe fn drop_unfinished(pointer: TaggedLink) {
    match pointer.link() {
        // SAFETY: passed on to the caller.
        Some(link) => unsafe { cancel(link) },
        // It is lent, and so is dropped while it is borrowed, as in `cancel`.
        None => thread::note_end(),
    }
}

/// Ends a fiber that has not finished, and releases it if that works.
///
/// # Safety
///
/// The caller owns the link, and gives it up.
pub(super) unsafe fn cancel(link: LinkRef) {
    // Only a thread-local is dropped while it is borrowed: by `process::exit` on the fiber that it
    // owns, or by the end of a thread on which a `wait` has that fiber suspended in mid-chain.
    if link.is_in_use() {
        thread::note_end();
        return cancel::check_leak(&link);
    }
    // So is one that has just ended, if code that its resumer runs on the way out calls `exit`.
    if link.has_ended() {
        return;
    }
    if !thread::admit(&link) {
        cancel::check_leak(&link);
        let cause = "it was still suspended when its thread ended; finish or drop it before that";
        return leaks::record(&link, 1, cause);
    }
    // SAFETY: the link is ours and suspended, and the lock puts its frames in place. Once cancelled
    // it can only end (7: finality), and leaves no result.
    let panic = unsafe {
        #[cfg(unix)]
        let Some(_lock) = StackLock::begin_or_defer(link) else {
            return;
        };
        link.cancel_from_outside();
        link.resumed_while_panicking.set(std::thread::panicking());
        match link.is_host() {
            // It can send no item, so their type does not matter.
            true => carrying::run::<()>(link),
            false => link.run(Message::uninit()).1,
        };
        release_cut_short(link)
    };
    // A second panic would abort the process, and the hook has reported this one.
    if let Some(payload) = panic
        && !std::thread::panicking()
    {
        cancel::rethrow(payload);
    }
}

/// Releases what it can of a fiber that has no result, and returns the panic to pass on.
///
/// # Safety
///
/// The caller owns the link, which has just sent its last message, and gives it up.
pub(super) unsafe fn release_cut_short(link: LinkRef) -> Failure {
    if link.state.get() == State::Abandoned {
        return link.take_panic();
    }
    let (panic, cancelled) = (link.take_panic(), link.is_cancelled());
    // SAFETY: it was not abandoned, so `entry` has finished.
    unsafe { release(link) };
    panic.filter(|payload| !(cancelled && payload.is::<Cancelled>()))
}

/// # Safety
///
/// The caller owns the link, whose `entry` has finished (3: kept until ended), and gives it up.
#[inline(always)]
pub(super) unsafe fn release(link: LinkRef) {
    // SAFETY: passed on to the caller. The link is not touched once its storage has been given up.
    unsafe {
        switch::retire(link.slot());
        // The test is in line, where the drop would not be (`generators/fiber-create`).
        if link.extras.get().is_some() {
            (&raw mut (*link.as_ptr()).extras).drop_in_place();
        }
        match (&raw const (*link.as_ptr()).storage).read() {
            Storage::Own(stack) | Storage::Measured(stack) => stack.recycle(),
            #[cfg(unix)]
            Storage::Shared(sharer) => sharer.free(),
        }
    }
}
