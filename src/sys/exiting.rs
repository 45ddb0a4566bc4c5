//! Whether the caller is a destructor that `process::exit` is running.

#![allow(unsafe_code)]

/// Looks for `exit` among the callers. That takes microseconds, so it is for paths that would
/// otherwise panic. Nothing cheaper tells: `exit` runs thread-local destructors before any hook.
#[cfg(all(unix, not(target_arch = "arm")))]
#[cold]
pub(crate) fn is_inside_exit() -> bool {
    use std::ffi::{c_int, c_void};

    const GO_ON: c_int = 0;
    const STOP: c_int = 4;

    type Visit = unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int;

    // The standard library links the system's unwinder, for its own backtraces.
    unsafe extern "C" {
        fn _Unwind_Backtrace(visit: Visit, state: *mut c_void) -> c_int;
        fn _Unwind_GetRegionStart(frame: *mut c_void) -> usize;
    }

    unsafe extern "C" fn visit(frame: *mut c_void, found: *mut c_void) -> c_int {
        // SAFETY: the unwinder passes a frame of its own, and the pointer that it was given below.
        unsafe {
            if _Unwind_GetRegionStart(frame) != libc::exit as *const () as usize {
                return GO_ON;
            }
            found.cast::<bool>().write(true);
        }
        STOP
    }

    let mut found = false;
    // SAFETY: `visit` has the type that the unwinder expects, and `found` outlives the call.
    unsafe { _Unwind_Backtrace(visit, (&raw mut found).cast()) };
    found
}

#[cfg(not(all(unix, not(target_arch = "arm"))))]
pub(crate) fn is_inside_exit() -> bool {
    false
}
