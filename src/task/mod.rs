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

mod budget;
mod builder;
mod current;
mod fiber;
mod id;
mod join_error;
mod join_handle;
mod join_set;
pub(crate) mod raw;
mod spawn;
mod yielding;

pub use crate::executor::inspect::{
    Dump, Kind, Monitor, Stats, TaskInfo, Unresponsive, dump, stats,
};
pub use crate::remote::set_max_blocking_threads;
pub use crate::task_local::{AccessError, LocalKey, TaskLocalFuture};
pub use builder::Builder;
pub use current::{Task, current, id, try_current, try_id};
pub use id::Id;
pub use join_error::JoinError;
pub use join_handle::{AbortHandle, JoinHandle};
pub use join_set::JoinSet;
pub use spawn::{spawn, spawn_eager, spawn_fiber};
pub use yielding::{YieldNow, YieldTo, yield_now, yield_to};

// The paths that programs written for tokio use.
#[doc(no_inline)]
pub use crate::{spawn as spawn_local, spawn_blocking};

pub(crate) use budget::poll_budget;
pub(crate) use fiber::FiberBody;
pub(crate) use join_error::{
    Failure, after_destructor_panicked, catch_and_clear, contain, discard_as, wake_and_drop,
};
pub(crate) use raw::{Body, Role, Waiter};
pub(crate) use spawn::{boxing_if_large, with_executor};
