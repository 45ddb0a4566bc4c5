//! The part of a task that does not depend on its type, and the changes of state made at home.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Deref;
use std::panic::Location;
use std::ptr::NonNull;
use std::sync::Arc;

use super::Id;
use super::arena::Block;
use super::cell::{Role, Vtable};
use super::core::Core;
use super::join::Joiner;
use super::join_error::contain;
use super::waiter::Waiter;
use super::waker::SharedState;
use crate::Status;
use crate::chain::likely;

bitflags::bitflags! {
    /// Where a task is in its life.
    #[derive(Clone, Copy)]
    pub(super) struct State: u8 {
        /// The task is in the run queue.
        const QUEUED = 1;
        /// The body has been polled.
        const STARTED = 1 << 1;
        /// The body is being polled or dropped.
        const RUNNING = 1 << 2;
        /// The body is gone.
        const FINISHED = 1 << 3;
        /// A `Join` wants the result.
        const JOINABLE = 1 << 4;
        /// The stored result is a `Failure`.
        const FAILED = 1 << 5;
        /// The cell stands in for the future of `block_on`, which polls that itself.
        const ROOT = 1 << 6;
        /// The body is to be dropped in place of its next poll.
        const ABORTED = 1 << 7;
    }

    /// What a cell must give up when it is released, besides its memory.
    #[derive(Clone, Copy)]
    pub(super) struct Holds: u8 {
        /// The core keeps a name for the task.
        const NAME = 1;
        /// The cell has outlived its `Scheduler`, and owns an `Arc` count on the core.
        const CORE = 1 << 1;
    }
}

/// This takes 56 bytes, so that a task with a tiny future fills one cache line.
#[repr(C)]
pub(super) struct Header {
    pub(super) state: Cell<State>,
    pub(super) holds: Cell<Holds>,
    /// Which cell of its chunk this is.
    pub(super) index: u8,
    pub(super) home_wakers: Cell<i8>,
    pub(super) refs: Cell<u32>,
    /// Its place in the run queue, while `QUEUED`.
    pub(super) position: Cell<u32>,
    pub(super) shared: SharedState,
    pub(super) core: NonNull<Core>,
    pub(super) vtable: &'static Vtable,
    pub(super) joiner: Joiner,
    pub(super) id: Id,
    pub(super) site: &'static Location<'static>,
}

/// An uncounted pointer to a cell.
///
/// Whoever holds one must also hold something that keeps the cell from reuse (invariant 4, reuse),
/// and
/// away from home must keep to invariant 1 (home thread). The type does not leave the `task`
/// module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct TaskPtr(pub(super) NonNull<Header>);

impl Deref for TaskPtr {
    type Target = Header;

    #[inline]
    fn deref(&self) -> &Header {
        // SAFETY: the holder keeps the cell from reuse, as the type requires.
        unsafe { self.0.as_ref() }
    }
}

/// Defines the methods of a header whose `state` field holds the `State` of the calling module.
macro_rules! state_methods {
    () => {
        #[inline]
        pub(super) fn has(&self, any: State) -> bool {
            self.state.get().intersects(any)
        }

        #[inline]
        pub(super) fn set(&self, flags: State) {
            self.state.set(self.state.get() | flags);
        }

        #[inline]
        pub(super) fn clear(&self, flags: State) {
            self.state.set(self.state.get() - flags);
        }

        #[inline]
        pub(super) fn status(&self) -> Status {
            if self.has(State::FINISHED) {
                Status::Finished
            } else if self.has(State::RUNNING) {
                Status::Running
            } else if self.has(State::STARTED) {
                Status::Suspended
            } else {
                Status::Ready
            }
        }
    };
}

pub(super) use state_methods;

impl Header {
    state_methods!();

    #[inline]
    pub(super) fn core(&self) -> &Core {
        // SAFETY: a core outlives its cells (invariant 5, core lifetime).
        unsafe { self.core.as_ref() }
    }
}

impl TaskPtr {
    #[inline(always)]
    pub(super) fn schedule(self) {
        self.core().schedule(self);
    }

    /// Marks a task whose body is gone as finished, and wakes whoever waits for it.
    ///
    /// # Safety
    ///
    /// It is called once, with the stage as invariant 6 (stage) has it for a finished task. It
    /// gives up the
    /// task's reference to itself.
    #[inline(always)]
    pub(super) unsafe fn complete(self) {
        let core = self.core();
        if self.has(State::QUEUED) {
            core.queue.remove(self);
        }
        self.clear(State::QUEUED | State::RUNNING);
        self.set(State::FINISHED);
        core.current.set(None);
        core.live.set(core.live.get() - 1);
        let own = TaskRef(self);
        if !self.joiner.is_empty() {
            self.wake_joiner();
        }
        drop(own);
    }

    #[inline(never)]
    fn wake_joiner(self) {
        match self.joiner.take_task() {
            Some(task) => task.wake(),
            None => self.wake_foreign_joiner(),
        }
    }

    #[inline(never)]
    fn wake_foreign_joiner(self) {
        contain(|| self.joiner.take().map_or((), Waiter::wake));
    }

    #[inline(always)]
    pub(super) fn block(self) -> Block {
        Block::new(self.0.cast(), self.index, &self.vtable.shape)
    }

    /// Gives the cell up, now that nothing at home refers to it.
    // Inlined, this would make each drop of a reference a call.
    #[inline(never)]
    fn release(self) {
        if !self.holds.get().is_empty() {
            self.release_with_extras();
        } else {
            self.release_memory();
        }
    }

    #[cold]
    fn release_with_extras(self) {
        let (core, holds) = (self.core, self.holds.get());
        if holds.contains(Holds::NAME) {
            self.core().forget_name(self.id);
        }
        self.release_memory();
        if holds.contains(Holds::CORE) {
            // SAFETY: this is the count that the flag stood for.
            unsafe { Core::drop_count(core) };
        }
    }

    #[inline(always)]
    fn release_memory(self) {
        if self.release_wakers() {
            // SAFETY: the cell is released, with no wakers and not in the inbox (invariant 4,
            // reuse).
            unsafe { self.core().arena.free(self.block()) };
        }
    }
}

/// A counted reference to a task, which cannot leave its thread.
pub(crate) struct TaskRef(pub(super) TaskPtr);

impl TaskRef {
    /// `task` must be at home and not released.
    #[inline]
    pub(super) fn new(task: TaskPtr) -> Self {
        let Some(refs) = task.refs.get().checked_add(1) else {
            too_many_references()
        };
        task.refs.set(refs);
        Self(task)
    }

    /// A reference to a task at home, unless it is released or has very many.
    #[inline(always)]
    pub(super) fn try_new(task: TaskPtr) -> Option<Self> {
        let refs = task.refs.get();
        likely(refs.cast_signed() > 0).then(|| {
            task.refs.set(refs + 1);
            Self(task)
        })
    }

    /// Queues the task, and lets go of it.
    #[inline(always)]
    pub(crate) fn wake(self) {
        if let Err(task) = self.wake_without_a_call() {
            task.wake_slowly();
        }
    }

    #[inline(never)]
    fn wake_slowly(self) {
        self.0.schedule();
    }

    /// As [`wake`](Self::wake), if the task is idle, and its queue is in use and has room.
    #[inline(always)]
    pub(crate) fn wake_without_a_call(self) -> Result<(), Self> {
        let (task, state) = (self.0, self.0.state.get());
        let core = task
            .entered_core()
            .filter(|_| !state.intersects(State::QUEUED | State::FINISHED));
        if !likely(core.is_some_and(|core| core.queue.try_push(task))) {
            return Err(self);
        }
        task.state.set(state | State::QUEUED);
        // The task still holds a reference to itself (invariant 2, references).
        std::mem::forget(self);
        task.refs.update(|refs| refs - 1);
        Ok(())
    }

    #[inline]
    pub(crate) fn id(&self) -> Id {
        self.0.id
    }

    pub(crate) fn name(&self) -> Option<Arc<str>> {
        self.0.core().name(self.id())
    }

    pub(crate) fn set_name(&self, name: Arc<str>) {
        self.0.holds.update(|holds| holds | Holds::NAME);
        self.0.core().set_name(self.id(), name);
    }

    pub(crate) fn site(&self) -> &'static Location<'static> {
        self.0.site
    }

    pub(crate) fn role(&self) -> Role {
        self.0.vtable.role
    }

    #[inline]
    pub(crate) fn status(&self) -> Status {
        self.0.status()
    }

    pub(crate) fn is_queued(&self) -> bool {
        self.0.has(State::QUEUED)
    }

    /// The `wait` in which a fiber is suspended.
    pub(crate) fn waiting_at(&self) -> Option<&'static Location<'static>> {
        if self.0.has(State::RUNNING | State::FINISHED) {
            return None;
        }
        // SAFETY: the body is there and nothing else is using it (invariant 6, stage).
        unsafe { (self.0.vtable.waiting_at)(self.0) }
    }

    /// Has the body dropped, in place of its next poll.
    #[inline]
    pub(crate) fn abort(&self) {
        // The root's future belongs to `block_on`, and no handle to it offers this.
        debug_assert!(self.role() != Role::Root);
        if !self.0.has(State::FINISHED) {
            self.0.set(State::ABORTED);
            self.0.schedule();
        }
    }

    /// Makes this the next task to run, as far as fairness allows.
    #[inline]
    pub(crate) fn promote(&self) {
        self.0.schedule();
        if self.0.has(State::QUEUED) {
            self.0.core().queue.promote(self.0);
        }
    }
}

impl Clone for TaskRef {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.0)
    }
}

impl Drop for TaskRef {
    #[inline(always)]
    fn drop(&mut self) {
        let refs = self.0.refs.get() - 1;
        self.0.refs.set(refs);
        if refs == 0 {
            self.0.release();
        }
    }
}

#[cold]
pub(super) fn too_many_references() -> ! {
    crate::sys::abort(format_args!(
        "one task has over a hundred million wakers or handles; drop them rather than \
         leaking them"
    ))
}
