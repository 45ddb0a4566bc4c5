//! The `io` module.

#[cfg(unix)]
mod async_fd;

#[cfg(unix)]
pub use async_fd::Async;
