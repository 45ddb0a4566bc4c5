//! Asks whether one descriptor is ready, without a poller.

#![cfg_attr(any(windows, target_vendor = "apple"), allow(unsafe_code))]

use std::io;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    Read,
    Write,
}

/// What the system's sockets, and on Unix all its descriptors, have in common.
#[cfg(unix)]
pub(crate) use std::os::fd::AsFd as AsDescriptor;
#[cfg(windows)]
pub(crate) use std::os::windows::io::AsSocket as AsDescriptor;

/// Answers `WouldBlock` unless a call in `direction` would return at once.
pub(crate) fn probe(io: &impl AsDescriptor, direction: Direction) -> io::Result<()> {
    match is_ready(io, direction)? {
        true => Ok(()),
        false => Err(io::ErrorKind::WouldBlock.into()),
    }
}

#[cfg(unix)]
pub(crate) fn set_nonblocking(io: &impl AsDescriptor, nonblocking: bool) -> io::Result<()> {
    Ok(rustix::io::ioctl_fionbio(io, nonblocking)?)
}

#[cfg(all(unix, not(target_vendor = "apple")))]
fn request(io: &impl AsDescriptor, direction: Direction) -> rustix::event::PollFd<'_> {
    let events = match direction {
        Direction::Read => rustix::event::PollFlags::IN,
        Direction::Write => rustix::event::PollFlags::OUT,
    };
    rustix::event::PollFd::new(io, events)
}

#[cfg(all(unix, not(target_vendor = "apple")))]
fn is_ready(io: &impl AsDescriptor, direction: Direction) -> io::Result<bool> {
    Ok(rustix::event::poll(&mut [request(io, direction)], Some(&Default::default()))? != 0)
}

/// Apple's `poll` does not support devices, so this asks `select`.
#[cfg(target_vendor = "apple")]
fn is_ready(io: &impl AsDescriptor, direction: Direction) -> io::Result<bool> {
    use rustix::event::{fd_set_insert, fd_set_num_elements, select};
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&io.as_fd());
    let mut set = vec![Default::default(); fd_set_num_elements(1, descriptor + 1)];
    fd_set_insert(&mut set, descriptor);
    let (read, write) = match direction {
        Direction::Read => (Some(&mut *set), None),
        Direction::Write => (None, Some(&mut *set)),
    };
    // SAFETY: the one descriptor in the set is borrowed, and so is open.
    Ok(unsafe { select(descriptor + 1, read, write, None, Some(&Default::default())) }? != 0)
}

#[cfg(windows)]
fn is_ready(io: &impl AsDescriptor, direction: Direction) -> io::Result<bool> {
    Ok(events(io, direction)? != 0)
}

#[cfg(windows)]
pub(super) fn events(io: &impl AsDescriptor, direction: Direction) -> io::Result<i16> {
    use windows_sys::Win32::Networking::WinSock::{POLLRDNORM, POLLWRNORM, WSAPOLLFD, WSAPoll};
    let mut request = WSAPOLLFD {
        fd: std::os::windows::io::AsRawSocket::as_raw_socket(&io.as_socket()) as _,
        events: match direction {
            Direction::Read => POLLRDNORM,
            Direction::Write => POLLWRNORM,
        },
        revents: 0,
    };
    // SAFETY: `sys` invariant 1 (borrowed for the call).
    match unsafe { WSAPoll(&mut request, 1, 0) } {
        ..0 => Err(io::Error::last_os_error()),
        _ => Ok(request.revents),
    }
}

/// Whether `error` says that something has run out, which may be had again.
pub(crate) fn is_shortage(error: &io::Error) -> bool {
    #[cfg(unix)]
    if let Some(libc::EMFILE | libc::ENFILE | libc::ENOSPC) = error.raw_os_error() {
        return true;
    }
    use io::ErrorKind::{Interrupted, OutOfMemory, WouldBlock};
    matches!(error.kind(), Interrupted | OutOfMemory | WouldBlock)
}
