//! Adapters between asynchronous I/O and the rest of the world.
//!
//! twoply's sockets and files implement the [`futures::io`](futures_io) traits. [`SyncIo`] turns any such
//! object into one with the blocking traits of [`std::io`], for a synchronous library that runs on
//! a fiber. On Unix, `Async` goes the other way, for any descriptor that can be polled.

#[cfg(all(unix, feature = "rt"))]
mod async_fd;
mod read_ahead;
pub(crate) mod shared_cursor;
mod sync_io;

#[cfg(all(unix, feature = "rt"))]
pub use async_fd::Async;
pub use read_ahead::ReadAhead;
pub use sync_io::SyncIo;
