//! What socket2 does not offer safely, or leaves to differ between systems.

#![allow(unsafe_code)]

use std::io;
#[cfg(unix)]
pub(crate) use std::os::fd::OwnedFd as OwnedSocket;
#[cfg(windows)]
pub(crate) use std::os::windows::io::OwnedSocket;

use socket2::{SockAddr, SockRef};

use super::poll::{AsDescriptor, Direction};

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

/// Copies what a receive would get, and leaves it there.
pub(crate) fn peek(socket: SockRef<'_>, buffer: &mut [u8]) -> io::Result<usize> {
    // SAFETY: the layout is the same, and socket2 promises to write no uninitialised byte.
    socket.peek(unsafe { &mut *(std::ptr::from_mut(buffer) as *mut [std::mem::MaybeUninit<u8>]) })
}

/// What one direction of a socket is like at this moment.
pub(crate) struct Condition {
    /// A call would return at once.
    pub(crate) is_ready: bool,
    pub(crate) is_closed: bool,
    pub(crate) has_error: bool,
    pub(crate) is_urgent: bool,
}

#[cfg(unix)]
pub(crate) fn condition(socket: &impl AsDescriptor, direction: Direction) -> io::Result<Condition> {
    use rustix::event::{PollFd, PollFlags as Flags, poll};
    #[cfg(target_os = "linux")]
    let (urgent, read_closed) = (Flags::PRI, Flags::RDHUP);
    #[cfg(not(target_os = "linux"))]
    let (urgent, read_closed) = (Flags::empty(), Flags::empty());
    let wanted = match direction {
        Direction::Read => Flags::IN | urgent | read_closed,
        Direction::Write => Flags::OUT,
    };
    let mut request = [PollFd::new(socket, wanted)];
    rustix::io::retry_on_intr(|| poll(&mut request, Some(&Default::default())))?;
    let events = request[0].revents();
    Ok(Condition {
        is_ready: !(events - urgent).is_empty(),
        is_closed: events.intersects(Flags::HUP | read_closed),
        has_error: events.contains(Flags::ERR),
        is_urgent: events.intersects(urgent),
    })
}

#[cfg(windows)]
pub(crate) fn condition(socket: &impl AsDescriptor, direction: Direction) -> io::Result<Condition> {
    use windows_sys::Win32::Networking::WinSock::{POLLERR, POLLHUP};
    let events = super::poll::events(socket, direction)?;
    let has_error = events & POLLERR != 0;
    Ok(Condition {
        is_ready: events != 0,
        // A hang-up with no error says only that the peer has stopped sending.
        is_closed: events & POLLHUP != 0 && (direction == Direction::Read || has_error),
        has_error,
        is_urgent: false,
    })
}

/// The user, the group and, where the system tells, the process of a Unix socket's peer.
#[cfg(any(target_os = "linux", target_os = "android"))]
pub(crate) fn peer_credentials(socket: &impl AsDescriptor) -> io::Result<(u32, u32, Option<i32>)> {
    // SAFETY: a `ucred` is three integers.
    let peer: libc::ucred = unsafe { option(socket, libc::SOL_SOCKET, libc::SO_PEERCRED) }?;
    // A process that this namespace cannot see is given as zero.
    Ok((peer.uid, peer.gid, Some(peer.pid).filter(|pid| *pid != 0)))
}

#[cfg(all(unix, not(any(target_os = "linux", target_os = "android"))))]
pub(crate) fn peer_credentials(socket: &impl AsDescriptor) -> io::Result<(u32, u32, Option<i32>)> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&socket.as_fd());
    let (mut user, mut group) = (0, 0);
    // SAFETY: `sys` invariant 1 (borrowed for the call).
    if unsafe { libc::getpeereid(descriptor, &mut user, &mut group) } != 0 {
        return Err(io::Error::last_os_error());
    }
    #[cfg(target_vendor = "apple")]
    // SAFETY: a process id is an integer.
    let process = unsafe { option(socket, libc::SOL_LOCAL, libc::LOCAL_PEEREPID) }.ok();
    #[cfg(not(target_vendor = "apple"))]
    let process = None;
    Ok((user, group, process))
}

/// # Safety
///
/// Any bytes must be a valid `T`.
#[cfg(any(target_os = "linux", target_os = "android", target_vendor = "apple"))]
unsafe fn option<T>(socket: &impl AsDescriptor, level: i32, name: i32) -> io::Result<T> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&socket.as_fd());
    let mut size = size_of::<T>() as libc::socklen_t;
    // SAFETY: the caller's promise, and `sys` invariant 1 (borrowed for the call).
    unsafe {
        let mut value: T = std::mem::zeroed();
        match libc::getsockopt(descriptor, level, name, (&raw mut value).cast(), &mut size) {
            0 => Ok(value),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

/// Receives into the room in `buffer`, which need not be initialised.
#[cfg(feature = "tokio")]
pub(crate) fn receive_into_buf(
    socket: SockRef<'_>,
    buffer: &mut impl bytes::BufMut,
) -> io::Result<usize> {
    // SAFETY: the system writes only initialised bytes, and as many as it reports.
    unsafe {
        let count = socket.recv(buffer.chunk_mut().as_uninit_slice_mut())?;
        buffer.advance_mut(count);
        Ok(count)
    }
}

/// Lends `receive` the room in `buffer`, which grows by the count of its result.
#[cfg(feature = "tokio")]
pub(crate) fn receive_into_zeroed_buf<R>(
    buffer: &mut impl bytes::BufMut,
    receive: impl FnOnce(&mut [u8]) -> io::Result<(usize, R)>,
) -> io::Result<(usize, R)> {
    let room = buffer.chunk_mut();
    let length = room.len();
    // SAFETY: the chunk has that many bytes, is borrowed for as long as the slice, and is zeroed first.
    let room = unsafe {
        let start = room.as_mut_ptr();
        start.write_bytes(0, length);
        std::slice::from_raw_parts_mut(start, length)
    };
    let (count, rest) = receive(room)?;
    // SAFETY: that many bytes of the chunk are initialised.
    unsafe { buffer.advance_mut(count.min(length)) };
    Ok((count, rest))
}

/// The flag that opens a file non-blocking.
#[cfg(unix)]
pub(crate) const NONBLOCKING: i32 = libc::O_NONBLOCK;

/// Whether a descriptor was opened for calls in `direction`.
#[cfg(unix)]
pub(crate) fn is_open_for(io: &impl AsDescriptor, direction: Direction) -> io::Result<bool> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(&io.as_fd());
    // SAFETY: the call takes no pointer.
    let flags = unsafe { libc::fcntl(descriptor, libc::F_GETFL) };
    match (flags, direction) {
        (..0, _) => Err(io::Error::last_os_error()),
        (_, Direction::Read) => Ok(flags & libc::O_ACCMODE != libc::O_WRONLY),
        (_, Direction::Write) => Ok(flags & libc::O_ACCMODE != libc::O_RDONLY),
    }
}
