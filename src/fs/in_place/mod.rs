//! File operations that the system can complete from its caches, on the executor's own thread.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "unsupported.rs")]
mod platform;

pub(super) use platform::*;

/// What kind of file system holds a file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mount {
    /// No blocking thread has surveyed it yet.
    Unknown,
    /// A disk of this machine's, or its memory.
    Local,
    /// A server or another program answers for it, even when a file is closed.
    Remote,
    Other,
}
