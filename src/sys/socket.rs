//! What socket2 does not offer safely, or leaves to differ between systems.

#![allow(unsafe_code)]

use std::io;
#[cfg(unix)]
pub(crate) use std::os::fd::OwnedFd as OwnedSocket;
#[cfg(windows)]
pub(crate) use std::os::windows::io::OwnedSocket;

use socket2::{SockAddr, SockRef};

use super::poll::AsDescriptor;

/// A peer that has gone is an error, never a signal.
#[cfg(unix)]
pub(crate) const SEND_FLAGS: i32 = libc::MSG_NOSIGNAL;
#[cfg(windows)]
pub(crate) const SEND_FLAGS: i32 = 0;

/// Older Apple systems know only this way to keep a write from raising `SIGPIPE`.
pub(crate) fn refuse_sigpipe(_socket: &impl AsDescriptor) {
    // It fails only if the connection has ended, and then `SEND_FLAGS` has to do.
    #[cfg(target_vendor = "apple")]
    let _ = SockRef::from(_socket).set_nosigpipe(true);
}

/// Comes before `accept`, which on Apple's systems drops a connection that it has no descriptor for.
pub(crate) fn check_room_to_accept(_listener: &impl AsDescriptor) -> io::Result<()> {
    #[cfg(target_vendor = "apple")]
    drop(_listener.as_fd().try_clone_to_owned()?);
    Ok(())
}

/// Whether `connect` on a non-blocking socket failed only because it has yet to finish.
pub(crate) fn is_in_progress(error: &io::Error) -> bool {
    #[cfg(unix)]
    return error.raw_os_error() == Some(libc::EINPROGRESS);
    #[cfg(windows)]
    return error.kind() == io::ErrorKind::WouldBlock;
}

/// Receives into the spare capacity of `buffer`, which grows by what came.
pub(crate) fn receive_appending(socket: SockRef<'_>, buffer: &mut Vec<u8>) -> io::Result<usize> {
    let spare = buffer.spare_capacity_mut();
    let count = socket.recv(spare)?.min(spare.len());
    // SAFETY: the kernel has written that many bytes of the spare capacity.
    unsafe { buffer.set_len(buffer.len() + count) };
    Ok(count)
}

/// `receive_appending` for a datagram, whose sender it also returns.
pub(crate) fn receive_from_appending(
    socket: SockRef<'_>,
    buffer: &mut Vec<u8>,
) -> io::Result<(usize, SockAddr)> {
    let spare = buffer.spare_capacity_mut();
    let (count, sender) = socket.recv_from(spare)?;
    let count = count.min(spare.len());
    // SAFETY: the kernel has written that many bytes of the spare capacity.
    unsafe { buffer.set_len(buffer.len() + count) };
    Ok((count, sender))
}
