//! The calls that differ between Unix and Windows, or that std lacks.
//!
//! # Invariants
//!
//! 1. Every pointer given to the system is to a local that outlives the call, and is not kept.

#![allow(unsafe_code)]

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::hash::{DefaultHasher, Hash, Hasher};

pub(super) use platform::*;

/// Whether positioned calls move the cursor for a moment, and so must exclude all other calls.
pub(super) const POSITIONED_CALLS_BORROW_CURSOR: bool = cfg!(windows);

/// The same for every name and handle of a file. Two files that share one are only ordered needlessly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct FileId(pub(super) u64);

impl FileId {
    pub(super) fn new(device: u64, inode: u64) -> Self {
        let mut hasher = DefaultHasher::new();
        (device, inode).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// How an open file was opened.
#[derive(Clone, Copy, Default)]
pub(super) struct Mode {
    pub(super) appends: bool,
    #[cfg(unix)]
    pub(super) is_write_only: bool,
    /// It bypasses the page cache, or is non-blocking. Neither suits io_uring as we use it.
    pub(super) is_unusual: bool,
}

/// Has `hook` called when `main` returns, and on Unix also by `process::exit`.
pub(super) fn at_exit(hook: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(hook);
}
