//! Signal handlers that only count, and ring a bell for a thread to hear.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicUsize, Ordering};

/// Has the number of each signal that this system knows.
pub(crate) use libc as numbers;

use super::fork::ProcessCell;

/// A forked child finds none, so its signals never reach its parent.
static BELL: ProcessCell<Bell> = ProcessCell::new();

/// Rung by every handler.
pub(crate) struct Bell {
    rung: UnixStream,
    heard: UnixStream,
}

impl Bell {
    pub(crate) fn get() -> io::Result<&'static Self> {
        if let Some(bell) = BELL.get() {
            return Ok(bell);
        }
        let (rung, heard) = UnixStream::pair()?;
        rung.set_nonblocking(true)?;
        Ok(BELL.get_or_init(|| Self { rung, heard }))
    }

    /// Blocks until it has rung since the last call. False if it never will again.
    pub(crate) fn wait(&self) -> bool {
        match (&self.heard).read(&mut [0; 256]) {
            Ok(count) => count != 0,
            Err(error) => error.kind() == ErrorKind::Interrupted,
        }
    }
}

/// Whether the signal cannot be caught, or reports a fault that a handler must not return from.
pub(crate) fn is_forbidden(signal: c_int) -> bool {
    signal_hook_registry::FORBIDDEN.contains(&signal) || signal == libc::SIGBUS
}

/// From now on each `signal` adds to `count` and rings the bell. An earlier handler still runs.
pub(crate) fn catch(signal: c_int, count: &'static AtomicUsize) -> io::Result<()> {
    let action = || {
        count.fetch_add(1, Ordering::SeqCst);
        // A socket that is full has been rung already.
        BELL.get().map(|bell| (&bell.rung).write(&[0]));
    };
    // SAFETY: the action uses only atomics and one write that cannot block, as a handler may.
    unsafe { signal_hook_registry::register(signal, action) }.map(drop)
}
