//! The operating system and the platform's choices, as safe functions.
//!
//! Calls go through `rustix`. `libc` serves where rustix has no safe form, or where one call would
//! bring in a whole feature of it for every user to build.
//!
//! # Invariants
//!
//! 1. **Borrowed for the call.** Every pointer given to the system is to a local or a borrow that
//!    outlives the call, and the system keeps none of them.

#[cfg(feature = "rt")]
pub(crate) mod alarm;
pub(crate) mod cxx;
pub(crate) mod errno;
pub(crate) mod exiting;
#[cfg(feature = "fs")]
pub(crate) mod file;
#[cfg(feature = "rt")]
pub(crate) mod fork;
#[cfg(twoply_loom)]
mod loom_deque;
#[cfg(feature = "rt")]
pub(crate) mod mapping;
#[cfg(unix)]
pub(crate) mod page;
pub(crate) mod panics;
#[cfg(feature = "rt")]
pub(crate) mod poll;
pub(crate) mod primitives;
#[cfg(feature = "process")]
#[cfg_attr(unix, path = "process/unix.rs")]
#[cfg_attr(windows, path = "process/windows.rs")]
pub(crate) mod process;
pub(crate) mod rounding;
#[cfg(feature = "signal")]
#[cfg_attr(unix, path = "signal/unix.rs")]
#[cfg_attr(windows, path = "signal/windows.rs")]
pub(crate) mod signal;
#[cfg(feature = "net")]
pub(crate) mod socket;
#[cfg(all(target_os = "linux", feature = "io-util"))]
pub(crate) mod splice;
#[cfg(feature = "rt")]
pub(crate) mod thread;
pub(crate) mod thread_end;
#[cfg(feature = "rt")]
pub(crate) mod watchlist;

/// Ends the process, for a fault after which neither an error nor a panic would be sound.
#[cold]
pub(crate) fn abort(message: std::fmt::Arguments<'_>) -> ! {
    warn(message);
    std::process::abort()
}

/// Not `eprintln!`, which can panic, and whose output a test harness would keep to itself.
#[cold]
pub(crate) fn warn(message: std::fmt::Arguments<'_>) {
    let _ = std::io::Write::write_fmt(&mut std::io::stderr(), format_args!("twoply: {message}\n"));
}
