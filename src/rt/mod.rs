//! The private runtime. Each part imports only those before it here.
//!
//! | part | job |
//! |---|---|
//! | `linger` | decides whether a thread waits for work awake |
//! | `park` | puts a thread to sleep until another wakes it |
//! | `task` | task cells, wakers and the run queue |
//! | `waiting` | lists of waiters, for locks and channels |
//! | `driver` | timers, readiness and io_uring |
//! | `executor` | the loops that poll and sleep, and what other threads can ask of them |
//! | `context` | owns all of that for one thread |

pub(crate) mod context;
pub(crate) mod driver;
pub(crate) mod executor;
pub(crate) mod linger;
pub(crate) mod park;
pub(crate) mod task;
#[cfg(feature = "sync")]
pub(crate) mod waiting;
