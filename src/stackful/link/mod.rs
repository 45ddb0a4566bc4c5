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

mod reference;

use std::cell::{Cell, OnceCell, UnsafeCell};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::num::NonZeroU64;
use std::task::Context;

use super::cancel::Tally;
use super::context::{Carried, Failure};
#[cfg(unix)]
use super::shared::SharerRef;
use super::stack::{Hooks, Stack};
use super::suspend::Site;
use super::switch::{Entry, Message, Point};
use crate::chain::{Frame, Position, likely};
pub(super) use reference::LinkRef;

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

pub(super) static STACK_HOOKS: Hooks = Hooks {
    for_each_suspended: super::dormant::for_each_suspended,
    for_each_running: |visit| LinkRef::running().for_each(|link| visit(link.stack(), link.name())),
    #[cfg(windows)]
    serve: super::switch::serve,
};
