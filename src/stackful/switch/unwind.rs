//! Unwind directives that the assembly switches share.

/// Defines a macro for some directives, which stand only where `$condition` holds.
macro_rules! directive {
    ($(#[$doc:meta])* $name:ident($($arguments:tt)*) = $text:expr, if $condition:meta) => {
        $(#[$doc])*
        #[cfg($condition)]
        macro_rules! $name { ($($arguments)*) => { $text }; }
        #[cfg(not($condition))]
        macro_rules! $name { ($($arguments)*) => { "" }; }
    };
}

directive! {
    /// Marks a frame whose caller is on another stack. Without it, gdb stops at a caller whose stack
    /// lies at a lower address. Apple's unwinder does not pass such frames, and has no need of them.
    may_change_stack() = ".cfi_signal_frame", if not(target_vendor = "apple")
}

directive! {
    /// Ends a backtrace here, up to `show_callers!`. For a few instructions the registers belong to
    /// two stacks at once, and a profiler's signal that unwound from there would follow wild pointers.
    ///
    /// The directives assemble only in a function that has an unwind table, which is certain only
    /// where panics unwind.
    hide_callers($register:literal) = concat!(".cfi_remember_state\n.cfi_undefined ", $register),
    if all(panic = "unwind", not(target_vendor = "apple"))
}

directive! {
    show_callers() = ".cfi_restore_state", if all(panic = "unwind", not(target_vendor = "apple"))
}
