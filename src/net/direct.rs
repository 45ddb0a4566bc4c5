//! What `io::copy` needs of a stream.

#[cfg(target_os = "linux")]
use std::os::fd::BorrowedFd;

use super::socket::{MioSocket, Socket};
use crate::sys::poll::Direction;

pub(crate) trait Direct {
    /// The descriptor, unless a call on it in `direction` would pass bytes that the stream holds.
    #[cfg(target_os = "linux")]
    fn descriptor(&self, direction: Direction) -> Option<BorrowedFd<'_>>;

    /// Takes back the last bytes that were read, and says if it could.
    fn put_back(&self, bytes: &[u8]) -> bool;
}

impl<S: MioSocket> Direct for Socket<S> {
    #[cfg(target_os = "linux")]
    fn descriptor(&self, direction: Direction) -> Option<BorrowedFd<'_>> {
        match direction {
            Direction::Read => (!self.has_unread()).then(|| self.get().as_fd()),
            Direction::Write => Some(self.after_sends().as_fd()),
        }
    }

    fn put_back(&self, bytes: &[u8]) -> bool {
        self.keep_before_unread(bytes);
        self.source.mark_ready(Direction::Read);
        true
    }
}

/// One end of a pipe, which holds no bytes of its own.
#[cfg(unix)]
impl Direct for crate::rt::driver::Source<std::fs::File> {
    #[cfg(target_os = "linux")]
    fn descriptor(&self, _: Direction) -> Option<BorrowedFd<'_>> {
        Some(std::os::fd::AsFd::as_fd(self.get()))
    }

    fn put_back(&self, _: &[u8]) -> bool {
        false
    }
}
