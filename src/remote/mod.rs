//! Work that is handed to another thread, and the handle that brings its result back.

mod blocking;
mod clock;
mod errand;
pub(crate) mod event;
mod handle;
mod job;
mod join;
mod mailbox;
#[cfg(feature = "fs")]
mod request;
mod task;
mod threads;

pub(crate) use blocking::is_blocked_with_no_thread_free;
pub use blocking::{set_max_blocking_threads, spawn_blocking};
pub use handle::Handle;
pub(crate) use job::Job;
pub use join::RemoteJoinHandle;
pub(crate) use mailbox::{Mailbox, Purpose};
#[cfg(feature = "fs")]
pub(crate) use {
    blocking::{has_backlog, on_blocking_thread},
    errand::Serve,
    request::Request,
};
