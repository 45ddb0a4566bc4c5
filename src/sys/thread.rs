//! Threads: settings that last for one call, the competition for cores, and a refusal to start one.

#![allow(unsafe_code)]

use std::io;
use std::time::Duration;

/// Adds the cause and the cure to the error of a thread that could not be started.
pub(crate) fn refused(purpose: &str, error: io::Error) -> io::Error {
    let cure = "raise the limit on threads or memory";
    let message = format!("the system refused a thread for {purpose}: {error}; {cure}");
    io::Error::new(error.kind(), message)
}

/// Runs `sleep`, which lasts `timeout`, without letting Linux end it late.
///
/// The setting is put back, since new threads and processes would inherit it.
pub(crate) fn without_timer_slack<T>(_timeout: Duration, sleep: impl FnOnce() -> T) -> T {
    // Beside a longer sleep, the usual 50 µs of slack is not worth three calls.
    #[cfg(target_os = "linux")]
    if _timeout < Duration::from_millis(20) {
        let control = |option, value: libc::c_ulong| {
            // SAFETY: these two options take no pointer.
            unsafe { libc::prctl(option, value, 0usize, 0usize, 0usize) }
        };
        if let usual @ 2.. = control(libc::PR_GET_TIMERSLACK, 0) {
            control(libc::PR_SET_TIMERSLACK, 1);
            let outcome = sleep();
            control(libc::PR_SET_TIMERSLACK, usual as libc::c_ulong);
            return outcome;
        }
    }
    sleep()
}

/// How many threads of any process are running or waiting for a core, where the system tells.
pub(crate) fn count_runnable() -> Option<usize> {
    if !cfg!(target_os = "linux") {
        return None;
    }
    // It reads like "0.52 0.58 0.59 2/317 4242".
    let load = std::fs::read_to_string("/proc/loadavg").ok()?;
    load.split([' ', '/']).nth(3)?.parse().ok()
}

/// Runs `spawn` so that the thread which it starts takes none of the program's signals.
pub(crate) fn with_signals_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    #[cfg(unix)]
    // SAFETY: `sys` invariant 1 (borrowed for the call), and a set of signals is all integers.
    let usual = unsafe {
        let (mut all, mut usual) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut usual);
        usual
    };
    let thread = spawn();
    #[cfg(unix)]
    // SAFETY: `sys` invariant 1 (borrowed for the call).
    unsafe {
        libc::pthread_sigmask(libc::SIG_SETMASK, &usual, std::ptr::null_mut());
    }
    thread
}

/// Whether the main thread's thread-locals are dropped at an exit, while other threads still run.
#[cfg(feature = "tokio")]
pub(crate) const MAIN_ENDS_BEFORE_OTHERS: bool = cfg!(any(
    all(target_os = "linux", target_env = "gnu"),
    target_vendor = "apple"
));
