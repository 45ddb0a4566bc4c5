//! The one mechanism behind every stackful type, as its owner sees it: make, resume, drop.
//!
//! ```text
//!            Raw::step            suspend::{emit, wait}
//!   Ready ------------> Running <-----------------------> Suspended
//!     |                    |            Raw::step            |
//!     | cancel             | entry returns                   | cancel
//!     +---------------> Finished <---------------------------+
//! ```
//!
//! `SAFETY` comments cite the invariants of [`link`](super::link).

#![allow(unsafe_code)]

use std::alloc::Layout;
use std::any::Any;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::panic::Location;
use std::task::Context;
use std::{fmt, io, ptr};

use super::builder::Builder;
use super::cancel::{self, Cancelled};
use super::entry::{Block, entry, start};
use super::link::{FiberId, FiberKind, Link, LinkRef, STACK_HOOKS, State, Storage};
#[cfg(unix)]
use super::shared::{SharedStack, Sharer, SharerRef, StackLock};
use super::stack::Stack;
use super::suspend::{Port, address_of};
use super::switch::{self, Message};
use super::{carrying, context, leaks, thread};
use crate::Status;
use crate::chain::unlikely;

/// A control block that is larger than this does not count against the size of its stack.
const SMALL_BLOCK: usize = 2048;
/// Nor do the copies that calling its body makes, of which an unoptimised build has several.
const BODY_COPIES: usize = 8;

/// How a resumption ended.
pub(super) enum Reply<Y, R> {
    Item(Y),
    Waiting,
    Result(R),
    /// The fiber had finished already, or has now exited.
    Nothing,
}

/// What a resumption is for, as a constant parameter.
type Purpose = u8;
const RESUME: Purpose = 0;
pub(super) const POLL: Purpose = 1;
pub(super) const POLL_NEXT: Purpose = 2;

/// A link's address, or else what is left to know of a finished fiber. One test of its low bits
/// sends finished and unusual fibers down the slow path.
#[derive(Clone, Copy)]
struct TaggedLink(*mut Link);

impl TaggedLink {
    /// The fiber shares its stack, or has ended through a [`Shortcut`].
    const UNUSUAL: usize = 1;
    const FINISHED: usize = 2;
    const TAGS: usize = Self::UNUSUAL | Self::FINISHED;

    #[inline(always)]
    fn finished(high_water_mark: Option<usize>) -> Self {
        let mark = high_water_mark
            .unwrap_or(0)
            .next_multiple_of(Self::TAGS + 1);
        Self(ptr::without_provenance_mut(mark | Self::FINISHED))
    }

    /// Whether there is a link that is not unusual, on a thread that may take the fast path.
    ///
    /// With an `Option` in place of this, the optimiser leaves in tests for null.
    #[inline(always)]
    fn is_usual(self) -> bool {
        self.0.addr() & (Self::TAGS | thread::slow_path_mask()) == 0 && !std::thread::panicking()
    }

    #[inline(always)]
    fn link(self) -> Option<LinkRef> {
        // SAFETY: the pointer is marked finished before its link is released.
        let link = || unsafe { LinkRef::new(self.0.map_addr(|at| at & !Self::UNUSUAL)) };
        (self.0.addr() & Self::FINISHED == 0).then(link)
    }
}

/// Owns a fiber that takes `In`, emits `Y` and returns `R`. It is invariant in all three.
pub(super) struct Raw<Y, In, R> {
    tagged: TaggedLink,
    types: PhantomData<*mut (Y, In, R)>,
}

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
        let block = unsafe {
            (&raw mut (*allocation).0).write(sharer);
            let storage = Storage::Shared(SharerRef::new(allocation.cast()));
            let block = &raw mut (*allocation).1;
            let link = Link::new(kind, entry::<Y, In, R, F>, storage, None, false);
            Block::fill(block, link, body);
            block
        };
        Self::from_tagged(TaggedLink(
            block.map_addr(|at| at | TaggedLink::UNUSUAL).cast(),
        ))
    }
}

impl<Y, In, R> Raw<Y, In, R> {
    /// # Safety
    ///
    /// If any of the types borrows, the link is marked as borrowing and the result is dropped, not
    /// leaked, while the borrows last (4: scoped borrows).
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
        let mut size = builder.stack_size;
        if layout.size() > SMALL_BLOCK {
            size =
                size.saturating_add((layout.size() + layout.align()).saturating_mul(BODY_COPIES));
        }
        let stack = match builder.measure_stack {
            true => Stack::unused(size, &STACK_HOOKS)?,
            false => Stack::new(size, &STACK_HOOKS)?,
        };
        let (block, top) = stack.carve(layout);
        let block = block.cast::<Block<R, F>>().as_ptr();
        let (entry, storage) = (entry::<Y, In, R, F>, Storage::Own(stack));
        let link = Link::new(kind, entry, storage, builder.name, builder.measure_stack);
        // SAFETY: the block was carved for this layout, and the stack below `top` is unused.
        unsafe {
            Block::fill(block, link, body);
            let link = LinkRef::new(block.cast());
            switch::prepare(link.slot(), link.stack(), top, start);
        }
        Ok(Self::from_tagged(TaggedLink(block.cast())))
    }

    #[inline(always)]
    fn from_tagged(tagged: TaggedLink) -> Self {
        let types = PhantomData;
        Self { tagged, types }
    }

    /// Runs a fiber that is not a host.
    ///
    /// The reply goes to `view` before the fast and slow paths meet, which optimises far better
    /// than matching on it afterwards.
    #[inline(always)]
    #[track_caller]
    pub(super) fn resume<T>(&mut self, input: In, view: impl FnOnce(Reply<Y, R>) -> T) -> T {
        self.step::<RESUME, T>(input, ptr::null_mut(), view)
    }

    #[inline(always)]
    #[track_caller]
    fn step<const FOR: Purpose, T>(
        &mut self,
        input: In,
        context: *mut Context<'static>,
        view: impl FnOnce(Reply<Y, R>) -> T,
    ) -> T {
        if self.tagged.is_usual() {
            // SAFETY: the pointer has no tag, so the link is ours and has a stack of its own.
            unsafe {
                let link = LinkRef::new(self.tagged.0);
                if can_skip_arrival::<FOR>(link) {
                    if FOR != RESUME {
                        link.context.set(context);
                    }
                    let (link, message) = send(link, input);
                    self.tagged = TaggedLink(link.as_ptr());
                    return self.depart_and_receive::<FOR, T>(link, message, view);
                }
            }
        }
        // Lending out a copy, and not `self`, lets the fast path keep the pointer in a register.
        let mut copy = ManuallyDrop::new(Self::from_tagged(self.tagged));
        let lent = WriteBack(self, &mut copy);
        lent.1.step_with_care::<FOR, T>(input, context, view)
    }

    /// # Safety
    ///
    /// `message` has just come from our link, which skipped its arrival.
    #[inline(always)]
    unsafe fn depart_and_receive<const FOR: Purpose, T>(
        &mut self,
        link: LinkRef,
        mut message: Message,
        view: impl FnOnce(Reply<Y, R>) -> T,
    ) -> T {
        // SAFETY: passed on to the caller.
        unsafe {
            if FOR == POLL_NEXT {
                if is_item(link, message) {
                    return view(Reply::Item(message.cast::<Y>().read()));
                }
                unlikely();
                link.carried.end_dormancy();
            }
            if FOR != RESUME {
                let is_blank = match message.is_null() && link.state.get() == State::Returned {
                    true => context::is_blank_after_return(),
                    false => context::is_blank(),
                };
                if !is_blank {
                    message = carrying::depart_without_arrival::<Y>(link, message);
                }
            }
            self.receive::<FOR, T>(link, message, view)
        }
    }

    #[cold]
    #[inline(never)]
    #[track_caller]
    fn step_with_care<const FOR: Purpose, T>(
        &mut self,
        input: In,
        context: *mut Context<'static>,
        view: impl FnOnce(Reply<Y, R>) -> T,
    ) -> T {
        let Some(link) = self.tagged.link() else {
            return view(Reply::Nothing);
        };
        if FOR != RESUME && !matches!(link.state.get(), State::New | State::Started) {
            // SAFETY: it ended through a `Shortcut`, with this as its last message.
            return unsafe { self.receive::<FOR, T>(link, ptr::null_mut(), view) };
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
            let _lock = StackLock::begin(link);
            link.resumed_while_panicking.set(std::thread::panicking());
            let message = if FOR == RESUME {
                send(link, input).1
            } else {
                link.context.set(context);
                carrying::run::<Y>(link, ptr::dangling_mut())
            };
            if FOR == POLL_NEXT && is_item(link, message) {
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
        if message.is_null() {
            unlikely();
            self.tagged = TaggedLink::finished(link.high_water_mark());
            // SAFETY: it is called only if `entry` has written the result, whose offset does not
            // depend on the body.
            let read_result = || unsafe {
                (*link.as_ptr().cast::<Block<R, ()>>())
                    .result
                    .assume_init_read()
            };
            if link.state.get() != State::Returned {
                let is_spoiled = FOR != RESUME && link.state.get() == State::Spoiled;
                let spoiled = is_spoiled.then(read_result);
                // SAFETY: the fiber has ended (6: messages).
                let panic = unsafe { release_cut_short(link) };
                drop(spoiled);
                if let Some(payload) = panic {
                    cancel::rethrow(payload);
                }
                return view(Reply::Nothing);
            }
            let result = read_result();
            // SAFETY: `entry` has finished.
            unsafe { release(link) };
            view(Reply::Result(result))
        } else if FOR != RESUME && link.waiting_at.get().is_some() {
            view(Reply::Waiting)
        } else {
            // SAFETY: only the fiber's port, which has our types, sends items (6: messages).
            view(Reply::Item(unsafe { message.cast::<Y>().read() }))
        }
    }

    #[inline]
    pub(super) fn status(&self) -> Status {
        // A running fiber's owner is borrowed exclusively (2: one owner), so nobody can be asking.
        match self.tagged.link() {
            None => Status::Finished,
            Some(link) if link.state.get() != State::New => Status::Suspended,
            Some(_) => Status::Ready,
        }
    }

    /// Makes the process abort where the fiber would be leaked.
    #[inline]
    pub(super) fn mark_as_borrowing(&self) {
        if let Some(link) = self.tagged.link() {
            link.borrows.set(true);
        }
    }

    #[inline]
    pub(super) fn id(&self) -> Option<FiberId> {
        self.tagged.link().map(|link| link.id)
    }

    #[inline]
    pub(super) fn waiting_at(&self) -> Option<&'static Location<'static>> {
        self.tagged.link()?.waiting_at.get()
    }

    pub(super) fn high_water_mark(&self) -> Option<usize> {
        match self.tagged.link() {
            Some(link) => link.high_water_mark(),
            None => Some(self.tagged.0.addr() & !TaggedLink::TAGS).filter(|mark| *mark > 0),
        }
    }

    pub(super) fn describe(&self, title: &str, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct(title);
        if let Some(link) = self.tagged.link() {
            fields.field("id", &link.id.0);
            if let Some(name) = &link.name {
                fields.field("name", name);
            }
        }
        fields.field("status", &self.status()).finish()
    }
}

impl<Y, R> Raw<Y, (), R> {
    /// Runs a host, which never shares its stack.
    #[inline(always)]
    #[track_caller]
    pub(super) fn poll<const FOR: Purpose, T>(
        &mut self,
        context: &mut Context<'_>,
        view: impl FnOnce(Reply<Y, R>) -> T,
    ) -> T {
        self.step::<FOR, T>((), ptr::from_mut(context).cast(), view)
    }
}

impl<R> Raw<(), (), R> {
    #[inline(always)]
    pub(super) fn shortcut(&mut self) -> Shortcut<'_> {
        Shortcut(&mut self.tagged)
    }
}

/// Lets an executor resume an awaitable from its own loop, whatever the type of the output.
///
/// Through `poll`, the processor mispredicts both the return from `poll` and the fiber's return
/// from the function that waited. With no call between two fibers, each takes over the predictions
/// that the one before it left.
pub(crate) struct Shortcut<'a>(&'a mut TaggedLink);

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
        let is_usual = match is_still_usual {
            true => tagged.0.addr() & TaggedLink::TAGS == 0,
            false => tagged.is_usual() && context::is_blank(),
        };
        if !is_usual {
            return false;
        }
        // SAFETY: we borrow the link's owner (2: one owner), and an awaitable's input is `()`.
        unsafe {
            let link = LinkRef::new(tagged.0);
            if !link.carried.is_empty() {
                return false;
            }
            link.context.set(ptr::from_mut(context).cast());
            let (link, message) = send(link, ());
            // A fiber cannot wait once a panic or the thread's end has begun under it.
            if !message.is_null() && context::is_blank() {
                on_usual();
                return true;
            }
            let is_waiting = !carrying::depart_without_arrival::<()>(link, message).is_null();
            if !is_waiting {
                *self.0 = TaggedLink(link.as_ptr().map_addr(|at| at | TaggedLink::UNUSUAL));
            }
            is_waiting
        }
    }
}

/// Whether a resumption needs no exchange of context before its switch.
#[inline(always)]
fn can_skip_arrival<const FOR: Purpose>(link: LinkRef) -> bool {
    match FOR {
        POLL => link.carried.can_skip_arrival(),
        POLL_NEXT => link.carried.is_dormant(),
        _ => true,
    }
}

#[inline(always)]
fn is_item(link: LinkRef, message: Message) -> bool {
    !message.is_null() && link.waiting_at.get().is_none()
}

impl<Y, In, R> Drop for Raw<Y, In, R> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(link) = self.tagged.link() {
            // SAFETY: the link is ours, and we are done with it.
            unsafe { cancel(link) }
        }
    }
}

/// Copies the pointer back to its owner, even if the resumption panics.
struct WriteBack<'a, Y, In, R>(&'a mut Raw<Y, In, R>, &'a mut Raw<Y, In, R>);

impl<Y, In, R> Drop for WriteBack<'_, Y, In, R> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.tagged = self.1.tagged;
    }
}

/// # Safety
///
/// As [`LinkRef::run`], and `In` is the link's input type.
#[inline(always)]
unsafe fn send<In>(link: LinkRef, input: In) -> (LinkRef, Message) {
    let mut input = ManuallyDrop::new(input);
    // SAFETY: passed on to the caller.
    unsafe { link.run(address_of(&mut input)) }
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
        match link.kind {
            // It can send no item, so their type does not matter.
            FiberKind::Host => carrying::run::<()>(link, ptr::null_mut()),
            _ => link.run(ptr::null_mut()).1,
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
unsafe fn release_cut_short(link: LinkRef) -> Option<Box<dyn Any + Send>> {
    if link.state.get() == State::Abandoned {
        return link.panic.take();
    }
    let (panic, cancelled) = (link.panic.take(), link.is_cancelled());
    // SAFETY: it was not abandoned, so `entry` has finished.
    unsafe { release(link) };
    panic.filter(|payload| !(cancelled && payload.is::<Cancelled>()))
}

/// # Safety
///
/// The caller owns the link, whose `entry` has finished (3: kept until ended), and gives it up.
#[inline(always)]
unsafe fn release(link: LinkRef) {
    // SAFETY: passed on to the caller. The link is not touched once its storage has been given up.
    unsafe {
        switch::retire(link.slot());
        (&raw mut (*link.as_ptr()).name).drop_in_place();
        match (&raw const (*link.as_ptr()).storage).read() {
            Storage::Own(stack) => drop(stack),
            #[cfg(unix)]
            Storage::Shared(sharer) => sharer.free(),
        }
    }
}
