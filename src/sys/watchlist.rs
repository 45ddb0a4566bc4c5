//! Asks in one call which of many descriptors can be read.

#![cfg_attr(target_os = "linux", allow(unsafe_code))]

use super::poll::AsDescriptor;

/// The number of a descriptor, which may since have been closed.
#[derive(Clone, Copy)]
pub(crate) struct Descriptor(#[cfg(target_os = "linux")] i32);

impl Descriptor {
    /// None where a `Watchlist` cannot tell.
    #[inline]
    pub(crate) fn of(_io: &impl AsDescriptor) -> Option<Self> {
        #[cfg(target_os = "linux")]
        return Some(Self(std::os::fd::AsRawFd::as_raw_fd(&_io.as_fd())));
        #[cfg(not(target_os = "linux"))]
        None
    }
}

/// Keeps its memory from one call to the next.
#[derive(Default)]
pub(crate) struct Watchlist(#[cfg(target_os = "linux")] Vec<libc::pollfd>);

impl Watchlist {
    /// For each of `descriptors`, false only if a read would block.
    #[cfg(target_os = "linux")]
    pub(crate) fn may_be_readable<T>(
        &mut self,
        descriptors: &[(T, Descriptor)],
    ) -> impl Iterator<Item = bool> {
        self.0.clear();
        self.0
            .extend(descriptors.iter().map(|&(_, Descriptor(fd))| libc::pollfd {
                fd,
                events: libc::POLLIN,
                revents: 0,
            }));
        // SAFETY: `sys` invariant 1 (borrowed for the call). It changes no descriptor, whoever's it is.
        let has_failed = unsafe { libc::poll(self.0.as_mut_ptr(), self.0.len() as _, 0) } < 0;
        self.0.iter().map(move |it| has_failed || it.revents != 0)
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn may_be_readable<T>(
        &mut self,
        _: &[(T, Descriptor)],
    ) -> impl Iterator<Item = bool> {
        std::iter::repeat(true)
    }
}
