//! The state of one executor, to which all its cells point.

#![allow(unsafe_code)]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::panic::Location;
use std::ptr::{self, NonNull};
use std::sync::{Arc as StdArc, Weak};
use std::task::Context;

use super::Id;
use super::arena::{Arena, Block, SPARE_BYTES};
use super::budget::Budget;
use super::cell::{Body, Observer, Role, Vtable, stage};
use super::header::{Header, Holds, State, TaskPtr};
use super::id::IdSource;
use super::join::Joiner;
use super::queue::RunQueue;
use super::waker::SharedState;
use crate::rt::park::Unparker;
use crate::sys::primitives::{Arc, Injector, per_thread};

per_thread! {
    /// The core whose tasks this thread is running (invariant 8, entry).
    static ENTERED: Cell<*const Core> = Cell::new(ptr::null());
    /// Unlike a thread-local's address, this is never handed on to a later thread.
    static THREAD: Cell<Option<Id>> = Cell::new(None);
}

#[inline]
pub(super) fn entered() -> *const Core {
    ENTERED.with(Cell::get)
}

#[inline]
pub(super) fn replace_entered(core: *const Core) -> *const Core {
    ENTERED.with(|entered| entered.replace(core))
}

/// What an executor has done so far.
#[derive(Default)]
pub(crate) struct Counters {
    pub(crate) polls: Cell<u64>,
    pub(crate) parks: Cell<u64>,
}

/// What a layer above keeps with an executor, to bring it work from other threads.
pub(crate) trait Attachment: Any + Send + Sync {
    /// Says whether work could still arrive. If so, the executor wakes when that changes.
    fn watch_for_work(&self) -> bool;
}

pub(super) struct Core {
    pub(super) queue: RunQueue,
    /// The task being polled, or last polled. Cleared when any task finishes.
    pub(super) current: Cell<Option<TaskPtr>>,
    pub(super) budget: Budget,
    pub(super) counters: Counters,
    /// Cells that have not finished.
    pub(super) live: Cell<usize>,
    /// Those of `live` that the user did not spawn.
    pub(super) internal: Cell<usize>,
    pub(super) closing: Cell<bool>,
    /// An entry is under way, though that of another core may lie inside it.
    pub(super) is_in_use: Cell<bool>,
    ids: IdSource,
    pub(super) arena: Arena,
    names: RefCell<HashMap<Id, StdArc<str>>>,
    /// It is weak, so dropping a core runs no other code.
    pub(super) attachment: Cell<Option<Weak<dyn Attachment>>>,

    thread: Id,
    /// Tasks woken by other threads, and orphans that have lost their last waker.
    pub(super) inbox: Injector<TaskPtr>,
    pub(super) unparker: Unparker,
}

impl Core {
    /// A core, and one `Arc` count on it.
    pub(super) fn create(unparker: Unparker) -> NonNull<Self> {
        let ids = IdSource::new();
        let thread = THREAD.with(|thread| {
            thread.set(thread.get().or_else(|| Some(ids.next())));
            thread.get().expect("just set")
        });
        #[expect(
            clippy::arc_with_non_send_sync,
            reason = "shared as invariant 1 (home thread) allows"
        )]
        let core = Arc::new(Self {
            queue: RunQueue::new(),
            current: Cell::new(None),
            budget: Budget::new(),
            counters: Counters::default(),
            live: Cell::new(0),
            internal: Cell::new(0),
            closing: Cell::new(false),
            is_in_use: Cell::new(false),
            ids,
            arena: Arena::new(SPARE_BYTES),
            names: RefCell::default(),
            attachment: Cell::new(None),
            thread,
            inbox: Injector::new(),
            unparker,
        });
        NonNull::new(Arc::into_raw(core).cast_mut()).expect("an Arc is never null")
    }

    /// Gives up an `Arc` count that the caller owns.
    #[cold]
    pub(super) unsafe fn drop_count(core: NonNull<Self>) {
        // SAFETY: the pointer came from `Arc::into_raw`. Any thread may drop a core (invariant 5,
        // core lifetime).
        unsafe { Arc::decrement_strong_count(core.as_ptr().cast_const()) }
    }

    #[inline]
    pub(super) fn is_on_this_thread(&self) -> bool {
        THREAD.try_with(Cell::get).ok().flatten() == Some(self.thread)
    }

    /// Makes a cell for `body`, in the `State` that has the bits `STATE`. It has a reference of its
    /// own, and if it is `JOINABLE` one for the caller.
    ///
    /// # Safety
    ///
    /// `core` is live, at home, and the pointer that `create` returned.
    #[inline(always)]
    pub(super) unsafe fn allocate<B: Body, O: Observer<B::Output>, const STATE: u8>(
        core: NonNull<Self>,
        body: B,
        observer: O,
        site: &'static Location<'static>,
    ) -> TaskPtr {
        // SAFETY: passed on to the caller. The cell has the shape of these two types.
        unsafe {
            let (task, needs_attention) = Self::start_cell::<B, O, STATE>(core, site);
            stage::<B>(task).write(body);
            super::cell::observer::<B, O>(task).write(observer);
            if needs_attention {
                core.as_ref().attend_to_queue();
            }
            task
        }
    }

    /// Does all but write the body and attend to the queue, and runs no foreign code.
    // That leaves a spawn small enough to be inlined where its future is made. A future that is
    // built on the stack first is slow to copy from there (`tasks/spawn-batch`).
    #[inline(never)]
    unsafe fn start_cell<B: Body, O: Observer<B::Output>, const STATE: u8>(
        core: NonNull<Self>,
        site: &'static Location<'static>,
    ) -> (TaskPtr, bool) {
        // SAFETY: the caller promises that the core is live.
        let this = unsafe { core.as_ref() };
        let (vtable, state) = (Vtable::of::<B, O>(), State::from_bits_retain(STATE));
        let id = this.ids.next();
        let Block { start, index, .. } = this.arena.allocate(&vtable.shape);
        let task = TaskPtr(start.cast());
        this.live.update(|live| live + 1);
        if !B::ROLE.is_spawned_by_user() {
            this.internal.update(|internal| internal + 1);
        }
        // SAFETY: the cell is free, so it is ours, and it has the shape that the vtable gives.
        unsafe {
            task.0.write(Header {
                state: Cell::new(state),
                holds: Cell::new(Holds::empty()),
                index,
                home_wakers: Cell::new(0),
                refs: Cell::new(1 + u32::from(state.contains(State::JOINABLE))),
                position: Cell::new(0),
                shared: SharedState::new(),
                core,
                vtable,
                joiner: Joiner::new(),
                id,
                site,
            });
        }
        (task, state.contains(State::QUEUED) && this.queue.push(task))
    }

    /// Puts a task of ours at the back of the queue, unless it is there already or has finished.
    #[inline(always)]
    pub(super) fn schedule(&self, task: TaskPtr) {
        if !task.has(State::QUEUED | State::FINISHED) {
            task.set(State::QUEUED);
            if self.queue.push(task) {
                self.attend_to_queue();
            }
        }
    }

    #[cold]
    fn attend_to_queue(&self) {
        // The alarm is set while another event loop is waiting to hear that there is work.
        if self.queue.attend() {
            self.unparker.unpark();
        }
    }

    /// Marks `task`, which is not in the queue, as the one being polled.
    #[inline]
    pub(super) fn begin_poll(&self, task: TaskPtr) {
        task.clear(State::QUEUED);
        task.set(State::RUNNING | State::STARTED);
        self.current.set(Some(task));
        self.budget.refill();
        self.counters.polls.update(|polls| polls + 1);
    }

    /// Polls `task`. The other arguments are for [`Shortcut::run`](crate::stackful::Shortcut::run).
    ///
    /// # Safety
    ///
    /// The core is entered. The task is its own, not in the queue, not running and not finished.
    /// `is_still_usual` is as that function requires.
    #[inline(always)]
    pub(super) unsafe fn run(&self, task: TaskPtr, is_still_usual: bool, on_usual: impl FnOnce()) {
        self.begin_poll(task);
        // SAFETY: we have just set `RUNNING`. A fiber that does not wait again is polled next.
        unsafe {
            if task.vtable.role == Role::Fiber {
                let waker = || task.borrowed_waker();
                if let Some(fiber) = (task.vtable.shortcut)(task) {
                    if fiber.run(&mut Context::from_waker(&waker()), is_still_usual, on_usual) {
                        return task.clear(State::RUNNING);
                    }
                // This is a branch of its own so that other fibers pay nothing for observers.
                } else if let Some(shortcut) = task.vtable.observed_shortcut
                    && let Some(fiber) = shortcut(task)
                    && fiber.run(&mut Context::from_waker(&waker()), false, || ())
                {
                    return (task.vtable.suspend)(task);
                }
            }
            (task.vtable.poll)(task)
        }
    }

    /// Drops the body of `task`, under the conditions of `run`.
    pub(super) unsafe fn cancel(&self, task: TaskPtr) {
        task.clear(State::QUEUED);
        task.set(State::RUNNING);
        self.current.set(Some(task));
        self.budget.refill();
        // SAFETY: we have just set `RUNNING`.
        unsafe { (task.vtable.cancel)(task) }
    }

    /// Lends the cells in use to `visit`, which must neither allocate nor free one.
    pub(super) fn with_cells<R>(
        &self,
        visit: impl FnOnce(&mut dyn Iterator<Item = TaskPtr>) -> R,
    ) -> R {
        (self.arena).with_cells(|cells| visit(&mut cells.map(|cell| TaskPtr(cell.cast()))))
    }

    pub(super) fn name(&self, id: Id) -> Option<StdArc<str>> {
        self.names.borrow().get(&id).cloned()
    }

    pub(super) fn set_name(&self, id: Id, name: StdArc<str>) {
        self.names.borrow_mut().insert(id, name);
    }

    #[cold]
    pub(super) fn forget_name(&self, id: Id) {
        self.names.borrow_mut().remove(&id);
    }
}
