//! Asking for, and choosing, the way that owned-buffer calls reach the kernel.

use std::io;

use crate::rt::context::thread_driver;

/// How a thread does its owned-buffer socket calls, and file reads that miss the cache.
///
/// The calls and their results are the same either way. A thread uses io_uring if the kernel
/// allows it, unless it calls [`set_backend`] or the process has `TWOPLY_IO=readiness` in its
/// environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Backend {
    /// One system call submits all that the tasks have queued. Needs Linux 6.1.
    IoUring,
    /// Sockets wait on epoll, kqueue or IOCP, and files on threads.
    Readiness,
}

/// The backend of this thread. To find out, this sets up io_uring if nothing has tried to yet.
///
/// # Panics
///
/// If `TWOPLY_IO` is set to anything but `readiness` or `io_uring`.
#[must_use]
pub fn backend() -> Backend {
    match thread_driver().uses_ring() {
        true => Backend::IoUring,
        false => Backend::Readiness,
    }
}

/// Chooses the backend of this thread. Calls that are under way finish as they began.
///
/// ```
/// use twoply::net::{Backend, backend, set_backend};
///
/// if let Err(reason) = set_backend(Backend::IoUring) {
///     println!("no io_uring here: {reason}");
///     assert_eq!(backend(), Backend::Readiness);
/// }
/// ```
///
/// # Errors
///
/// The reason why io_uring cannot be had; the thread then uses readiness, which never fails.
///
/// # Panics
///
/// If `TWOPLY_IO` is set to anything but `readiness` or `io_uring`.
pub fn set_backend(backend: Backend) -> io::Result<()> {
    let driver = thread_driver();
    match backend {
        Backend::IoUring => driver.choose_ring()?,
        Backend::Readiness => driver.choose_readiness(),
    }
    Ok(())
}
