//! The thread's latest error code.

#![allow(unsafe_code)]

#[cfg(windows)]
pub(crate) use os::LastError;
pub(crate) use os::{Errno, locate};

#[cfg(unix)]
mod os {
    use std::cell::Cell;
    use std::sync::atomic::{AtomicI32, Ordering::Relaxed};

    unsafe extern "C" {
        #[cfg_attr(
            any(target_vendor = "apple", target_os = "freebsd"),
            link_name = "__error"
        )]
        #[cfg_attr(
            any(target_os = "android", target_os = "netbsd", target_os = "openbsd"),
            link_name = "__errno"
        )]
        #[cfg_attr(
            any(target_os = "illumos", target_os = "solaris"),
            link_name = "___errno"
        )]
        #[cfg_attr(target_os = "haiku", link_name = "_errnop")]
        safe fn __errno_location() -> *mut i32;
    }

    static STAND_IN: AtomicI32 = AtomicI32::new(0);

    thread_local! {
        /// Saves each `wait` a call into the C library. It points to `errno` or to the stand-in.
        static PLACE: Cell<*const AtomicI32> = const { Cell::new(&raw const STAND_IN) };
    }

    /// Until a thread has called this, [`Errno`] does nothing there.
    pub(crate) fn locate() {
        PLACE.set(__errno_location().cast());
    }

    pub(crate) struct Errno(i32);

    impl Errno {
        #[inline(always)]
        pub(crate) fn save() -> Self {
            // SAFETY: the place lasts as long as the thread.
            Self(unsafe { &*PLACE.get() }.load(Relaxed))
        }

        #[inline(always)]
        pub(crate) fn restore(&self) {
            // SAFETY: as above.
            unsafe { &*PLACE.get() }.store(self.0, Relaxed);
        }
    }
}

#[cfg(windows)]
mod os {
    use windows_sys::Win32::Foundation::{GetLastError, SetLastError};

    unsafe extern "C" {
        safe fn _errno() -> *mut i32;
    }

    pub(crate) fn locate() {}

    /// Puts back the system's code when dropped. It has to span a whole `wait`, since on the GNU
    /// targets each use of a thread-local clears that code.
    pub(crate) struct LastError(u32);

    impl LastError {
        #[inline]
        pub(crate) fn keep() -> Self {
            // SAFETY: this only reads the thread's code.
            Self(unsafe { GetLastError() })
        }
    }

    impl Drop for LastError {
        #[inline]
        fn drop(&mut self) {
            // SAFETY: this only writes the thread's code.
            unsafe { SetLastError(self.0) };
        }
    }

    /// The C library's code.
    pub(crate) struct Errno(i32);

    impl Errno {
        #[inline]
        pub(crate) fn save() -> Self {
            // SAFETY: the place belongs to the caller's thread.
            Self(unsafe { *_errno() })
        }

        #[inline]
        pub(crate) fn restore(&self) {
            // SAFETY: as above.
            unsafe { *_errno() = self.0 };
        }
    }
}
