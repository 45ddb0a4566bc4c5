//! Channels and locks: poll by poll, against tokio's, and from tasks and fibers.

#[path = "../common/mod.rs"]
mod common;

mod against_tokio;
mod broadcast;
mod cancellation;
mod channel;
mod crowds;
mod foreign_wakers;
mod futures_traits;
mod locks;
mod notify;
mod on_executor;
mod oneshot;
mod rwlock;
mod tokio_paths;
mod watch;
