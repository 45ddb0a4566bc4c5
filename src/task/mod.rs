//! Tasks: spawning, joining, yielding and looking at them.
//!
//! A task is a future, or a fiber, that an executor runs to its end. Tasks run one at a time in the
//! order in which they were woken, and need not be `Send`.
//!
//! ```
//! use twoply::{Awaitable, block_on, spawn, spawn_fiber};
//!
//! let answer = block_on(async {
//!     let task = spawn(async { 41 });
//!     let fiber = spawn_fiber(move || task.wait().unwrap() + 1);
//!     fiber.await.unwrap()
//! });
//! assert_eq!(answer, 42);
//! ```

mod abort_on_drop;
mod builder;
pub mod coop;
mod current;
mod fiber_scope;
mod inspect;
mod join_handle;
mod join_set;
mod local;
mod scope;
mod spawn;
mod yielding;

pub use crate::remote::set_max_blocking_threads;
pub use crate::rt::executor::{Dump, Kind, TaskInfo};
pub use crate::rt::task::{FiberScope, Id, JoinError, NotAFuture, Scope, ScopedJoinHandle};
pub use abort_on_drop::AbortOnDrop;
pub use builder::Builder;
pub use coop::consume_budget;
pub use current::{Task, current, id, try_current, try_id};
pub use fiber_scope::{fiber_scope, try_fiber_scope};
pub use inspect::{Monitor, Stats, Unresponsive, dump, stats};
pub use join_handle::{AbortHandle, JoinHandle};
pub use join_set::JoinSet;
pub use local::{AccessError, LocalKey, TaskLocalFuture};
pub use scope::scope;
pub use spawn::{spawn, spawn_eager, spawn_fiber};
pub use yielding::{YieldNow, YieldTo, yield_now, yield_to};

// The paths that programs written for tokio use.
#[doc(no_inline)]
pub use {crate::remote::spawn_blocking, spawn::spawn as spawn_local};
