//! Scopes: futures that poll children of their own, so that those may borrow.
//!
//! A scope needs no executor. Its `Family` is a small run queue, and a child's wake goes there and
//! then to whoever polls the scope. Everything that this module exports is safe to use.
//!
//! ```text
//!  Owner ──► Family ──► members ──► Child ◄── handle, `Waiter`s      (at home)
//!              │ └────► waiter        ▲
//!              └──────► Inbox ◄───────┴────── cloned `Waker`s        (anywhere)
//! ```
//!
//! # Invariants
//!
//! 1. **Owned use.** A child's future is polled and dropped only in a call on its `Owner`, and its
//!    result is touched only there or through its handle. Both are bound by what the child borrows.
//!    So a scope that is forgotten leaks its children, and nothing looks at them again.
//! 2. **Kept in a frame.** A suspended fiber may have lent its borrows to a thread, so leaking it is
//!    not enough. One that borrows has an `Owner` that stays in a synchronous frame, which is leaked
//!    only along with every frame that the fiber can be borrowing from.
//! 3. **Members.** A child is in `members` until its result has gone. A `Family` outlives its
//!    members, since its `Owner` closes it first or leaks it, and each cloned waker counts on it.
//! 4. **Home.** Other threads reach a child only through a waker, and use only its `family`,
//!    `vtable` and `post`, and the family's `inbox`. They may free either once home has let
//!    go, when nothing but memory is left. The waker inside a `Waiter` is never handed out.
//!    The inbox names only children that have not finished.
//! 5. **Queue.** A child is in the queue, once, exactly while it is `QUEUED` and not `RUNNING`, and
//!    never when `FINISHED`.
//! 6. **Unbroken calls.** Children run behind a barrier, with no borrow of the family's state held,
//!    and their panics are caught. So a pass over the queue is neither suspended nor unwound.

mod cell;
mod census;
mod child;
mod depth;
mod family;
mod handle;
mod inbox;
mod members;
mod owner;
mod spawner;
mod waker;
mod work;

pub(crate) use self::census::{ChildInfo, children_by_parent};
pub use self::handle::ScopedJoinHandle;
pub(crate) use self::owner::{run_fiber_scope, run_scope};
pub use self::spawner::{FiberScope, Scope};
pub(super) use self::waker::{for_waiter, wake_same_child};
