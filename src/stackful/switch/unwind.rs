//! Unwind directives that the assembly switches share.

/// Marks a frame whose caller is on another stack. Without it, gdb stops at a caller whose stack
/// lies at a lower address. Apple's unwinder does not pass such frames, and has no need of them.
#[cfg(not(target_vendor = "apple"))]
macro_rules! may_change_stack {
    () => {
        ".cfi_signal_frame"
    };
}

#[cfg(target_vendor = "apple")]
macro_rules! may_change_stack {
    () => {
        ""
    };
}

/// Ends a backtrace here, up to `show_callers!`. For a few instructions the registers belong to
/// two stacks at once, and a profiler's signal that unwound from there would follow wild pointers.
///
/// The directives assemble only in a function that has an unwind table, which is certain only
/// where panics unwind.
#[cfg(all(panic = "unwind", not(target_vendor = "apple")))]
macro_rules! hide_callers {
    ($return_address:literal) => {
        concat!(".cfi_remember_state\n.cfi_undefined ", $return_address)
    };
}

#[cfg(all(panic = "unwind", not(target_vendor = "apple")))]
macro_rules! show_callers {
    () => {
        ".cfi_restore_state"
    };
}

#[cfg(not(all(panic = "unwind", not(target_vendor = "apple"))))]
macro_rules! hide_callers {
    ($return_address:literal) => {
        ""
    };
}

#[cfg(not(all(panic = "unwind", not(target_vendor = "apple"))))]
macro_rules! show_callers {
    () => {
        ""
    };
}
