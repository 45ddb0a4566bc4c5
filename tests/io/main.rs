//! `SyncIo`: synchronous libraries on asynchronous I/O.

#[path = "../common/mod.rs"]
mod common;

mod cancellation;
mod many_streams;
mod reading;
mod seeking;
mod support;
mod timeouts;
mod writing;
