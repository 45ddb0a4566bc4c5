//! The unsafe core of the executor: task cells, their wakers and the run queue.
//!
//! Everything that this module exports is safe to use.
//!
//! # A task's life
//!
//! ```text
//!  spawn          poll_tasks           Pending
//! ───────► queued ─────────► running ──────────► idle
//!            ▲                  │                  │
//!            └──────────────────┼──── schedule ────┘
//!                               │ complete (ready, panicked or aborted)
//!                               ▼
//!                           finished ── release ──► free, or an orphan until its last waker goes
//! ```
//!
//! # Invariants
//!
//! 1. **Home thread.** A cell's *home* is the thread that made its `Core`. Other threads touch only
//!    the header's `core` and `shared` fields, and the core's `thread`, `inbox` and `unparker`. So
//!    futures and outputs never leave home. Every exported type but the `Waker` is `!Send`.
//! 2. **References.** `refs` counts the references that stay at home: each `TaskRef`, and one that
//!    the task holds on itself until it is `FINISHED`. Once zero it stays zero: the cell is
//!    *released*.
//! 3. **Waker count.** The wakers of a cell number `home_wakers` plus the count in `shared`; either
//!    term may be negative. Releasing folds the first into the second, after which only `shared` is
//!    used.
//! 4. **Reuse.** A cell's memory is reused only when it is released, has no wakers and is not in
//!    the inbox.
//! 5. **Core lifetime.** A core outlives every usable pointer to its cells. It has an `Arc` count
//!    for its `Scheduler`, one for each cell that was not released when that went, and one for each
//!    released cell that has wakers. Dropping it frees memory and runs no user code.
//! 6. **Stage.** The stage holds the body until `FINISHED`; then the result while `JOINABLE`; else
//!    nothing. The body never moves. Only the call that set `RUNNING` touches it, or the observer,
//!    which is there until `FINISHED`.
//! 7. **Queue.** A task is in the run queue, once, exactly while it is `QUEUED`, and never when
//!    `FINISHED`. The queue is popped only while no task of that core is `RUNNING`.
//! 8. **Entry.** `ENTERED` is null or points to a live core at its home. A barrier stands for as
//!    long, so no fiber switch can leave an entry half done. A fiber that was resumed inside the
//!    entry can outlast it, so whoever borrows the core through `ENTERED` lets nothing suspend
//!    meanwhile.
//! 9. **No borrow.** No borrow of a core's state is held while user code runs: polls, destructors,
//!    foreign wakers.

mod arena;
mod budget;
mod cell;
mod core;
mod fiber;
mod header;
mod heap;
mod id;
mod join;
mod join_error;
mod nesting;
#[cfg(feature = "sync")]
mod pooled;
mod queue;
mod scheduler;
mod scope;
mod spawn;
mod waiter;
mod waker;

pub(crate) use self::budget::poll_budget;
pub(crate) use self::cell::{Body, Observer, Role};
pub(crate) use self::core::Attachment;
pub(crate) use self::fiber::FiberBody;
pub use self::fiber::NotAFuture;
pub(crate) use self::header::TaskRef;
pub use self::id::Id;
pub(crate) use self::join::Join;
pub use self::join_error::JoinError;
pub(crate) use self::join_error::{Failure, contain, discard_as, wake_and_drop};
pub(crate) use self::nesting::Nesting;
#[cfg(feature = "sync")]
pub(crate) use self::pooled::Pooled;
pub(crate) use self::scheduler::{Entered, Scheduler, SchedulerRef, Stop, with_entered};
pub(crate) use self::scope::{ChildInfo, children_by_parent, run_fiber_scope, run_scope};
pub use self::scope::{FiberScope, Scope, ScopedJoinHandle};
pub(crate) use self::spawn::{boxing_if_large, with_executor};
pub(crate) use self::waiter::{SoleWaiter, Waiter};
pub(crate) use self::waker::{wake_by_ref, with_copy};
