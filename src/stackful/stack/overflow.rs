//! The report of a fiber that has overflowed its stack.
//!
//! This runs in a signal or exception handler with little stack of its own, and the fiber may have
//! been stopped anywhere, so it neither allocates nor takes a lock.

use super::{HOOKS, Stack, os};

/// Aborts with a report if `overflowed` picks the stack of a fiber that is running.
pub(super) fn abort_if(mut overflowed: impl FnMut(&Stack) -> bool) {
    let Some(hooks) = HOOKS.get() else { return };
    (hooks.for_each_running)(&mut |stack, name| {
        if overflowed(stack) {
            abort(name, stack.size());
        }
    });
}

fn abort(name: Option<&str>, size: usize) {
    let (mut bytes, mut kibibytes) = ([0; 20], [0; 20]);
    for text in [
        b"\nfiber '",
        name.unwrap_or("<unnamed>").as_bytes(),
        b"' has overflowed its stack of ",
        decimal(size >> 10, &mut kibibytes),
        b" KiB (",
        decimal(size, &mut bytes),
        b" bytes)\nraise it with `stack_size` on `stackful::Builder` or `task::Builder`\n\
          fatal runtime error: fiber stack overflow, aborting\n",
    ] {
        os::write_to_stderr(text);
    }
    std::process::abort()
}

fn decimal(mut number: usize, digits: &mut [u8; 20]) -> &[u8] {
    let mut start = digits.len();
    loop {
        start -= 1;
        digits[start] = b'0' + (number % 10) as u8;
        number /= 10;
        if number == 0 {
            return &digits[start..];
        }
    }
}
