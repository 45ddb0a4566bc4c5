//! The calls on files that differ between systems, or that std lacks.

#![allow(unsafe_code)]

#[cfg_attr(not(target_os = "linux"), path = "uncached.rs")]
pub(crate) mod cached;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod platform;

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, ErrorKind};

pub(crate) use platform::*;

/// In place of an offset: the file's own cursor. Linux gives the value the same meaning.
pub(crate) const CURSOR: u64 = u64::MAX;

/// Whether positioned calls move the cursor for a moment, and so must exclude all other calls.
pub(crate) const POSITIONED_CALLS_BORROW_CURSOR: bool = cfg!(windows);

/// The same for every name and handle of a file. Two files that share one are only ordered needlessly.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FileId(pub(crate) u64);

impl FileId {
    pub(crate) fn new(device: u64, inode: u64) -> Self {
        let mut hasher = DefaultHasher::new();
        (device, inode).hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// How an open file was opened.
#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    pub(crate) appends: bool,
    #[cfg(unix)]
    pub(crate) is_write_only: bool,
    #[cfg(unix)]
    pub(crate) is_read_only: bool,
    /// It bypasses the page cache, or is non-blocking. Neither suits io_uring as we use it.
    pub(crate) is_unusual: bool,
}

/// A kind of lock on a whole file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lock {
    Shared,
    Exclusive,
}

/// What kind of file system holds a file.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mount {
    /// No blocking thread has surveyed it yet.
    Unknown,
    /// It is a disk of this machine's, or its memory.
    Local,
    /// A server or another program answers for it, even when a file is closed.
    Remote,
    /// It is overlayfs, which keeps what is written but cannot promise not to wait.
    Overlay,
    Other,
}

pub(crate) fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Blocks until all of `bytes` are written at `offset`.
pub(crate) fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = uninterrupted(|| write_at(file, bytes, offset))?;
        if count == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
        bytes = &bytes[count..];
        offset += count as u64;
    }
    Ok(())
}

/// Has `hook` called when `main` returns, and on Unix also by `process::exit`.
pub(crate) fn at_exit(hook: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(hook: extern "C" fn()) -> std::ffi::c_int;
    }
    atexit(hook);
}
