//! Child processes, signals and the standard streams.

#[path = "../common/mod.rs"]
mod common;
mod support;

mod children;
#[cfg(windows)]
mod console;
// The thread sanitizer lets no thread start after a fork.
#[cfg(all(unix, not(twoply_tsan)))]
mod fork;
mod pipes;
#[cfg(unix)]
mod reaping;
#[cfg(unix)]
mod signals;
mod standard_streams;
#[cfg(target_os = "linux")]
mod terminal;
