//! Hearing of a child's exit.
//!
//! # Invariants
//!
//! 1. **The wait owns what it uses.** The process handle and the action belong to the `ExitWait`,
//!    which gives them up only once the system has finished with both.

#![allow(unsafe_code)]

use std::ffi::c_void;
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::process::Child;
use std::sync::Arc;
use std::{io, ptr};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE};
use windows_sys::Win32::System::Threading::{
    INFINITE, RegisterWaitForSingleObject, UnregisterWaitEx, WT_EXECUTEONLYONCE,
};

/// Has a thread of the system's pool call an action as a child exits, unless it is dropped first.
pub(crate) struct ExitWait<F> {
    wait: HANDLE,
    _used: (OwnedHandle, Arc<F>),
}

impl<F: Fn() + Send + Sync + 'static> ExitWait<F> {
    pub(crate) fn new(child: &Child, action: F) -> io::Result<Self> {
        unsafe extern "system" fn call<F: Fn()>(action: *mut c_void, _: bool) {
            // SAFETY: invariant 1 (the wait owns what it uses).
            unsafe { (*action.cast::<F>())() }
        }

        let (process, action) = (child.as_handle().try_clone_to_owned()?, Arc::new(action));
        let mut wait = ptr::null_mut();
        // SAFETY: invariant 1 (the wait owns what it uses).
        let is_registered = unsafe {
            RegisterWaitForSingleObject(
                &mut wait,
                process.as_raw_handle(),
                Some(call::<F>),
                Arc::as_ptr(&action).cast(),
                INFINITE,
                WT_EXECUTEONLYONCE,
            )
        };
        if is_registered == 0 {
            return Err(io::Error::last_os_error());
        }
        let _used = (process, action);
        Ok(Self { wait, _used })
    }
}

impl<F> Drop for ExitWait<F> {
    fn drop(&mut self) {
        // SAFETY: the wait is registered, and this form returns only when no call is running.
        if unsafe { UnregisterWaitEx(self.wait, INVALID_HANDLE_VALUE) } == 0 {
            super::abort(format_args!(
                "a wait for a child process could not be ended"
            ));
        }
    }
}
