//! The pages below a stack that fault when touched.
//!
//! Linux 6.13 can mark pages as guards inside a mapping. Elsewhere `mprotect` does it, at the
//! price of two mappings for each stack.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::{limits, page_size};

/// How many guards in the process were made by `mprotect`.
static PROTECTED: AtomicUsize = AtomicUsize::new(0);

/// How a guard was made.
#[derive(Clone, Copy)]
pub(super) enum Method {
    #[cfg(target_os = "linux")]
    Marker,
    Protection,
}

/// The size of every guard.
///
/// Where the compiler probes each page of a large frame, one page would do for Rust, and the rest
/// is for C. Where it does not, a frame can be as large as the guard before it leaps it.
pub(super) fn size() -> usize {
    const PROBED: bool = cfg!(any(
        target_arch = "x86",
        target_arch = "x86_64",
        target_arch = "aarch64",
        target_arch = "powerpc64",
        target_arch = "s390x"
    )) && !cfg!(any(twoply_asan, twoply_tsan));
    page_size().max(if PROBED { 64 << 10 } else { 1 << 20 })
}

/// Makes the start of `place` a guard.
///
/// # Safety
///
/// The place is mapped, larger than a guard, and unused.
pub(super) unsafe fn install(place: Range<*mut u8>) -> io::Result<Method> {
    #[cfg(target_os = "linux")]
    // SAFETY: the caller vouches for the pages.
    if unsafe { marker::install(place.start) } {
        return Ok(Method::Marker);
    }
    limits::check_room_for_guard(PROTECTED.load(Relaxed))?;
    // SAFETY: the caller vouches for the pages.
    if unsafe { libc::mprotect(place.start.cast(), size(), libc::PROT_NONE) } != 0 {
        return Err(limits::guard_failed(io::Error::last_os_error()));
    }
    PROTECTED.fetch_add(1, Relaxed);
    Ok(Method::Protection)
}

/// Removes a guard, which would otherwise keep a page table or two mappings in use. If this
/// fails the guard stays, and does no harm: the place's next stack needs one in the same place.
///
/// # Safety
///
/// [`install`] made this guard at `start`, and no frame lives on the stack above.
pub(super) unsafe fn remove(start: *mut u8, method: Method) {
    match method {
        #[cfg(target_os = "linux")]
        // SAFETY: the caller vouches for the pages.
        Method::Marker => unsafe { marker::remove(start) },
        Method::Protection => {
            // SAFETY: the caller vouches for the pages.
            unsafe { libc::mprotect(start.cast(), size(), libc::PROT_READ | libc::PROT_WRITE) };
            PROTECTED.fetch_sub(1, Relaxed);
        }
    }
}

#[cfg(target_os = "linux")]
mod marker {
    use std::io;
    use std::os::fd::AsRawFd;
    use std::sync::OnceLock;

    use super::super::checkers;
    use super::size;

    const MADV_GUARD_INSTALL: libc::c_int = 102;
    const MADV_GUARD_REMOVE: libc::c_int = 103;

    /// Whether markers do anything: an emulator may report success and ignore the advice.
    static REAL: OnceLock<bool> = OnceLock::new();

    /// Returns whether there now is a guard at `start`. Old kernels and locked memory refuse.
    ///
    /// # Safety
    ///
    /// A guard's worth of pages at `start` is mapped and unused.
    pub(super) unsafe fn install(start: *mut u8) -> bool {
        // Valgrind does not know markers, and would fault on them as it looks for leaks.
        if REAL.get() == Some(&false) || checkers::under_valgrind() {
            return false;
        }
        // SAFETY: the caller vouches for the pages.
        if unsafe { libc::madvise(start.cast(), size(), MADV_GUARD_INSTALL) } != 0 {
            return false;
        }
        match REAL.get() {
            Some(&real) => real,
            // With no descriptor to spare the question stays open, and is asked again next time.
            None => faults(start).is_ok_and(|real| *REAL.get_or_init(|| real)),
        }
    }

    /// # Safety
    ///
    /// The pages at `start` are a guard that is no longer needed.
    pub(super) unsafe fn remove(start: *mut u8) {
        // SAFETY: the caller vouches for the pages.
        unsafe { libc::madvise(start.cast(), size(), MADV_GUARD_REMOVE) };
    }

    /// Has the kernel read `address`, which gives an error where we would get a signal.
    fn faults(address: *const u8) -> io::Result<bool> {
        let (_reader, writer) = io::pipe()?;
        // SAFETY: the kernel checks the address. The raw call avoids sanitizers' wrappers.
        let written =
            unsafe { libc::syscall(libc::SYS_write, writer.as_raw_fd(), address, 1_usize) };
        Ok(written < 0 && io::Error::last_os_error().raw_os_error() == Some(libc::EFAULT))
    }
}
