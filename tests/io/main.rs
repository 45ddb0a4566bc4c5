//! `SyncIo` and the bridges: synchronous libraries on asynchronous I/O.

#[path = "../common/mod.rs"]
mod common;

mod bridges;
mod cancellation;
mod copy;
mod many_streams;
mod reading;
mod seeking;
mod support;
mod timeouts;
mod writing;
