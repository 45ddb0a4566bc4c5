//! tokio's libraries on twoply's thread, and fibers in tokio's tasks.
//!
//! | to | use |
//! |---|---|
//! | run both schedulers on one thread | [`block_on()`] |
//! | do that on every core | [`pool::Builder::with_tokio`](crate::pool::Builder::with_tokio) |
//! | run synchronous code from a task of any tokio runtime | [`fiber()`] |
//! | make a response body of what synchronous code writes | [`stream_from()`] |
//!
//! The manual's page [With tokio](crate::manual::with_tokio) has more.

mod block_on;
mod caller;
mod events;
mod fiber;
mod paused;
mod shutdown;
#[cfg(feature = "tracing")]
mod span;
mod stand_in;
mod stream_from;

pub use block_on::block_on;
pub use fiber::fiber;
pub use stream_from::{StreamFrom, stream_from};
