//! Work that is handed to another thread, and the handle that brings its result back.

mod blocking;
mod handle;
mod job;
mod join;
mod supervised;

pub use blocking::spawn_blocking;
pub use handle::Handle;
pub(crate) use job::{Job, Start};
pub use join::RemoteJoinHandle;
