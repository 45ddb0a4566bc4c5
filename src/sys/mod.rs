//! The operating system and the platform's choices, as safe functions.

#[cfg(feature = "rt")]
pub(crate) mod fork;
pub(crate) mod primitives;
pub(crate) mod thread_end;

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
