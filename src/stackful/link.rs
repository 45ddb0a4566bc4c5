//! A fiber's control block, and the two halves of every switch.
//!
//! # Invariants
//!
//! The unsafe code of the whole backend cites these.
//!
//! 1. **Whole links.** Every frame in the thread's chain is part of a [`Link`]. Links stay on their
//!    thread.
//! 2. **One owner.** A link has one owner, a `Raw`, which is borrowed exclusively from the start of
//!    a resumption until the fiber itself suspends or ends. That includes the time for which a
//!    `wait` has it suspended as part of a longer chain, so only the outermost link of such a chain
//!    can be resumed or dropped, and the `parent` of each of the others stays true.
//! 3. **Kept until ended.** A link and its stack are released only once its body has returned or
//!    unwound. Otherwise both stay for good, along with every link that was suspended as part of
//!    its chain.
//! 4. **Scoped borrows.** A body that borrows is owned by a call of `scoped` or `fiber_scope`, which
//!    ends it or aborts. It is resumed only from inside that call. A `wait` that passes it takes the
//!    call along, or else stops at a child of a `fiber_scope` inside the call, which ends first. So
//!    it is never left suspended when the frames that it borrows from go on.
//! 5. **No barrier.** A suspension goes into the slot of a running link, with no barrier between it
//!    and the caller. Each side makes its own position current as it arrives.
//! 6. **Messages.** A message to a fiber is a [`Parcel`](super::parcel::Parcel) of its input, unless
//!    the fiber is cancelled. One from it is a parcel of its item, unless it has ended or has set
//!    `waiting_at`; in the state `OnThreadStack` it is a call, which [`LinkRef::run`] serves itself.
//!    Each is used at once. While a host runs and is not cancelled, its `context` is that of the poll
//!    in progress. Its message is that too, or null, as it must be if it is cancelled or the thread
//!    is panicking. Nothing unwinds between a resumer's choice to send a message and its reading of
//!    the reply.
//! 7. **Finality.** Ids are never reused, and a cancelled link never suspends again.

#![allow(unsafe_code)]

use std::cell::{Cell, OnceCell, UnsafeCell};
use std::iter::successors;
use std::mem::{ManuallyDrop, MaybeUninit, offset_of};
use std::num::NonZeroU64;
use std::ptr::NonNull;
use std::task::Context;

use super::cancel::Tally;
use super::context::{Carried, Failure};
#[cfg(unix)]
use super::shared::SharerRef;
use super::stack::{Hooks, Stack};
use super::suspend::Site;
use super::switch::{self, Entry, Message, Point};
use crate::chain::{Frame, Position, likely};

/// Names a fiber. No two fibers of a process have the same id, even at different times.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FiberId(pub(super) NonZeroU64);

impl_format!(Display for FiberId, |this, formatter| this.0.fmt(formatter));

/// Which suspensions stop at a fiber, apart from those of its own yielder.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FiberKind {
    Generator,
    /// A generator that borrows, and so may not be leaked.
    Scoped,
    /// `suspend` stops here.
    Manual,
    /// `wait` stops here: an awaitable or a stream.
    Host,
    /// An awaitable that borrows.
    ScopedHost,
}

/// Where a fiber is in its life. Whether it has been cancelled is apart from this.
///
/// ```text
///                      ┌──► Returned ──► Spoiled
/// New ──► Started ─────┼──► CutShort
///          │   ▲       └──► Abandoned
///          ▼   │
///   MidChain, OnThreadStack
/// ```
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum State {
    New,
    /// It is running, or is suspended and can be resumed.
    Started,
    /// It is an inner link of a chain that is waiting, or that was abandoned.
    MidChain,
    /// It is the outermost link of a chain that is inside `on_thread_stack`.
    OnThreadStack,
    /// It has ended, as in each state from here on, and its block holds the result.
    Returned,
    /// Its block holds a result, but a function given to `carry` has panicked since.
    Spoiled,
    /// It has ended with no result: it panicked, or was cancelled.
    CutShort,
    /// It gave control back for good without ending.
    Abandoned,
}

/// Where a fiber's frames live.
pub(super) enum Storage {
    /// The link lies on this stack too.
    Own(Stack),
    /// As `Own`, but the stack was untouched, so the high-water mark is the fiber's.
    Measured(Stack),
    #[cfg(unix)]
    Shared(SharerRef),
}

/// What few fibers have. It is boxed so that the others stay small (`stacks/ten-million`).
#[derive(Default)]
pub(super) struct Extras {
    name: Option<Box<str>>,
    /// What the body ended with, if it unwound.
    panic: Cell<Failure>,
}

/// The gate of a fiber that holds a `NoSuspend` guard and is not cancelled. No id is this low.
const GUARDED: u64 = 0;
/// The gate of a cancelled fiber, for good. As a signed number it is below every id.
const CANCELLED: u64 = u64::MAX;

/// The part of a fiber's control block that does not depend on its types.
#[repr(C)]
pub(super) struct Link {
    /// First, so that a switch needs no arithmetic on the link's address.
    slot: UnsafeCell<MaybeUninit<Point>>,
    frame: Frame,
    /// The id while the fiber may suspend, so that one comparison checks both. Otherwise, why not.
    gate: Cell<u64>,
    /// The exposed address of a host's `Context`.
    pub(super) context: Cell<usize>,
    pub(super) waiting_at: Cell<Option<Site>>,
    /// Only a host uses it. It is empty once the fiber has ended.
    pub(super) carried: ManuallyDrop<Carried>,
    pub(super) kind: FiberKind,
    pub(super) state: Cell<State>,
    /// Its thread was ending already when it started.
    pub(super) started_in_teardown: Cell<bool>,
    /// The thread's panic flag was up before its latest resumption, and so is not about this fiber.
    pub(super) resumed_while_panicking: Cell<bool>,
    /// A cancellation has begun to unwind this stack. The body may have caught it since.
    pub(super) unwound: Cell<bool>,
    /// It is inside `without_unwinding`.
    pub(super) forbids_unwinding: Cell<bool>,
    // A `wait` reads nothing from here on, which spares it a cache line.
    pub(super) id: FiberId,
    /// Runs the body, whose type it knows.
    pub(super) entry: Entry,
    pub(super) storage: Storage,
    pub(super) extras: OnceCell<Box<Extras>>,
    /// How many `NoSuspend` guards are alive.
    pub(super) guards: Cell<isize>,
    pub(super) tally: Cell<Tally>,
}

impl Link {
    #[inline(always)]
    pub(super) fn new(
        kind: FiberKind,
        entry: Entry,
        storage: Storage,
        name: Option<Box<str>>,
    ) -> Self {
        let (id, panic) = (super::thread::next_id(), Cell::new(None));
        let extras = name.is_some().then(|| Box::new(Extras { name, panic }));
        Self {
            slot: UnsafeCell::new(MaybeUninit::uninit()),
            frame: Frame::default(),
            gate: Cell::new(id.0.get()),
            context: Cell::new(0),
            waiting_at: Cell::new(None),
            carried: ManuallyDrop::default(),
            kind,
            state: Cell::new(State::New),
            started_in_teardown: Cell::new(false),
            resumed_while_panicking: Cell::new(false),
            unwound: Cell::new(false),
            forbids_unwinding: Cell::new(false),
            id,
            entry,
            storage,
            extras: extras.map_or_else(OnceCell::new, OnceCell::from),
            guards: Cell::new(0),
            tally: Cell::default(),
        }
    }

    pub(super) fn name(&self) -> Option<&str> {
        self.extras.get()?.name.as_deref()
    }

    pub(super) fn take_panic(&self) -> Failure {
        self.extras.get()?.panic.take()
    }

    pub(super) fn set_panic(&self, panic: Failure) {
        self.extras.get_or_init(Box::default).panic.set(panic);
    }

    /// Returns the message for a usual poll.
    #[inline(always)]
    pub(super) fn set_context(&self, context: *mut Context<'_>) -> Message {
        set_if_changed(&self.context, context.expose_provenance());
        Message::new(context.cast())
    }

    /// The position of the latest resumer.
    #[inline(always)]
    pub(super) fn parent(&self) -> Position {
        self.frame.parent.get()
    }

    #[inline(always)]
    pub(super) fn is_host(&self) -> bool {
        matches!(self.kind, FiberKind::Host | FiberKind::ScopedHost)
    }

    /// Whether it is neither cancelled nor guarded.
    #[inline(always)]
    pub(super) fn is_open(&self) -> bool {
        self.gate.get().cast_signed() > 0
    }

    /// Whether a resumption that has just come back has not ended it.
    #[inline(always)]
    pub(super) fn has_suspended(&self) -> bool {
        likely(matches!(self.state.get(), State::Started))
    }

    /// Whether such a resumption has brought an item.
    #[inline(always)]
    pub(super) fn has_emitted(&self) -> bool {
        self.has_suspended() && likely(self.waiting_at.get().is_none())
    }

    /// Whether it has sent its last message.
    #[inline]
    pub(super) fn has_ended(&self) -> bool {
        self.state.get() >= State::Returned
    }

    #[inline(always)]
    pub(super) fn is_cancelled(&self) -> bool {
        self.gate.get() == CANCELLED
    }

    #[inline]
    pub(super) fn cancel(&self) {
        self.gate.set(CANCELLED);
    }

    /// Comes before the owner of a suspended fiber resumes it for the last time.
    #[inline]
    pub(super) fn cancel_from_outside(&self) {
        if self.state.get() == State::New {
            self.tally.set(Tally::INFORMED);
        }
        self.cancel();
    }

    /// Counts a `NoSuspend` guard in or out.
    pub(super) fn add_guards(&self, change: isize) {
        self.guards.update(|guards| guards + change);
        if !self.is_cancelled() {
            let id = self.id.0.get();
            self.gate
                .set(if self.guards.get() == 0 { id } else { GUARDED });
        }
    }

    #[inline]
    pub(super) fn stack(&self) -> &Stack {
        match &self.storage {
            Storage::Own(stack) | Storage::Measured(stack) => stack,
            #[cfg(unix)]
            Storage::Shared(sharer) => &sharer.shared.stack,
        }
    }

    #[inline]
    pub(super) fn shares_stack(&self) -> bool {
        !matches!(self.storage, Storage::Own(_) | Storage::Measured(_))
    }

    #[inline]
    pub(super) fn is_measured(&self) -> bool {
        matches!(self.storage, Storage::Measured(_))
    }

    #[inline]
    pub(super) fn high_water_mark(&self) -> Option<usize> {
        self.is_measured().then(|| self.stack().high_water_mark())
    }
}

/// A switch takes about as many cycles as it has stores, and these fields seldom change from one
/// resumption to the next (`generators/fiber-item`).
#[inline(always)]
fn set_if_changed<T: Copy + PartialEq>(cell: &Cell<T>, value: T) {
    if !likely(cell.get() == value) {
        cell.set(value);
    }
}

/// A pointer to a live link. Whoever holds one knows that the link is running or is theirs (2: one
/// owner; 3: kept until ended).
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(super) struct LinkRef(NonNull<Link>);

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
    pub(super) unsafe fn new(link: *mut Link) -> Self {
        // SAFETY: an initialised link has an address.
        Self(unsafe { NonNull::new_unchecked(link) })
    }

    /// # Safety
    ///
    /// `position` is that of a running fiber, with no barrier.
    #[inline(always)]
    pub(super) unsafe fn at(position: Position) -> Self {
        // SAFETY: the frame is part of a running link (1: whole links).
        unsafe { Self::new(position.0.byte_sub(offset_of!(Link, frame)).cast()) }
    }

    /// The innermost running fiber, unless a barrier is up inside it.
    #[inline(always)]
    pub(super) fn innermost_unbarred() -> Option<Self> {
        let position = Position::current();
        // SAFETY: the position has a frame, and no barrier.
        let link = || unsafe { Self::at(position) };
        (likely(!position.is_barred()) && likely(!position.0.is_null())).then(link)
    }

    /// Whether the innermost fiber has this address and id, and may suspend with no barrier up.
    /// `link` may be gone, and is not read.
    #[inline(always)]
    pub(super) fn is_innermost_and_open(link: *mut Link, id: FiberId) -> bool {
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
    pub(super) fn running() -> impl Iterator<Item = Self> {
        let innermost = Self::under(Position::current());
        successors(innermost, |link| Self::under(link.parent()))
    }

    /// The running fibers from the innermost out to this one, which is among them.
    pub(super) fn and_inner(self) -> impl Iterator<Item = Self> {
        Self::running()
            .take_while(move |link| *link != self)
            .chain([self])
    }

    /// Whether a resumption has yet to return: the fiber is running, or is an inner link of a
    /// suspended chain. Its slot then holds its resumer's point, and not one to resume it at.
    #[inline]
    pub(super) fn is_in_use(self) -> bool {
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
    pub(super) fn take_sign_of_running(self) -> bool {
        self.frame.parent.replace(Position::NOWHERE) != Position::NOWHERE
    }

    /// # Safety
    ///
    /// The link [is in use](Self::is_in_use).
    pub(super) unsafe fn resumer(self) -> Option<Self> {
        Self::under(self.parent())
    }

    /// Sets the state of the running fibers from the innermost to just inside this one.
    #[cold]
    pub(super) fn mark_inner(self, state: State) {
        for link in Self::running().take_while(|link| *link != self) {
            link.state.set(state);
            // The next poll may come after that panic. The host's flag speaks for the whole chain.
            link.resumed_while_panicking.set(false);
        }
    }

    #[inline(always)]
    pub(super) fn as_ptr(self) -> *mut Link {
        self.0.as_ptr()
    }

    #[inline(always)]
    pub(super) fn position(self) -> Position {
        let frame = self.as_ptr().wrapping_byte_add(offset_of!(Link, frame));
        Position(frame.cast())
    }

    #[inline(always)]
    pub(super) fn slot(self) -> *mut Point {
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
    pub(super) unsafe fn run(self, message: Message) -> (Self, Message) {
        set_if_changed(&self.frame.parent, Position::current());
        // SAFETY: the slot holds the fiber's point, and whoever suspends into it hands it back (5:
        // no barrier).
        unsafe {
            let (link, mut reply) = self.switch(message);
            link.parent().make_current();
            if !likely(link.state.get() != State::OnThreadStack) {
                reply = super::thread_stack::serve(link, reply);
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
    pub(super) unsafe fn switch(self, message: Message) -> (Self, Message) {
        // SAFETY: the slot holds the point of the side that is not running.
        unsafe {
            let (slot, reply) = switch::switch(self.slot(), message);
            (Self::new(slot.cast()), reply)
        }
    }
}

pub(super) static STACK_HOOKS: Hooks = Hooks {
    for_each_suspended: super::dormant::for_each_suspended,
    for_each_running: |visit| LinkRef::running().for_each(|link| visit(link.stack(), link.name())),
    #[cfg(windows)]
    serve: switch::serve,
};
