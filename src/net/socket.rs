//! What streams and datagram sockets share: calls that borrow their buffer.

use std::cell::RefCell;
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::net::{Shutdown, SocketAddr};
use std::task::{Context, Poll};

use socket2::SockRef;

use crate::rt::context::thread_driver;
use crate::rt::driver::{Direction, Pollable, Source, os};

#[cfg(unix)]
use std::os::fd::{AsFd as AsHandle, OwnedFd as OwnedHandle};
#[cfg(windows)]
use std::os::windows::io::{AsSocket, OwnedSocket as OwnedHandle};

#[cfg(windows)]
pub(super) trait AsHandle: AsSocket + std::os::windows::io::AsRawSocket {}
#[cfg(windows)]
impl<T: AsSocket + std::os::windows::io::AsRawSocket> AsHandle for T {}

/// A peer that has gone is an error, never a signal.
#[cfg(unix)]
const SEND_FLAGS: i32 = libc::MSG_NOSIGNAL;
#[cfg(windows)]
const SEND_FLAGS: i32 = 0;

/// The most slices that every system takes in one call.
const MAX_SLICES: usize = 1024;

/// One of mio's sockets.
pub(super) trait Kind: Pollable + AsHandle + Into<OwnedHandle> {
    /// Whether a read takes a whole message, however little of it fits.
    const IS_DATAGRAM: bool;
    /// Whether a short read shows that nothing is left. A Unix stream also stops at descriptors.
    const SHORT_READ_DRAINS: bool;

    /// Makes a call that mio does not know of. It must hear of `WouldBlock` on Windows.
    fn call<R>(&self, call: impl FnOnce(SockRef<'_>) -> io::Result<R>) -> io::Result<R>;
}

macro_rules! kind {
    ($type:ty, datagram: $datagram:literal, short_read_drains: $drains:literal) => {
        impl Kind for $type {
            const IS_DATAGRAM: bool = $datagram;
            const SHORT_READ_DRAINS: bool = $drains;

            #[inline]
            fn call<R>(&self, call: impl FnOnce(SockRef<'_>) -> io::Result<R>) -> io::Result<R> {
                self.try_io(|| call(SockRef::from(self)))
            }
        }
    };
}

kind!(mio::net::TcpStream, datagram: false, short_read_drains: true);
kind!(mio::net::UdpSocket, datagram: true, short_read_drains: false);
#[cfg(unix)]
kind!(mio::net::UnixStream, datagram: false, short_read_drains: false);

/// What a receive on the ring had taken from the kernel when it was cancelled or recalled.
pub(super) struct Salvage {
    pub(super) bytes: io::Result<io::Cursor<Vec<u8>>>,
    pub(super) sender: Option<SocketAddr>,
}

/// A receive's length and, for a datagram, its sender.
pub(super) type Received = (usize, Option<SocketAddr>);

pub(super) struct Socket<S: Kind> {
    pub(super) source: Source<S>,
    /// Comes before anything that the kernel has.
    pub(super) salvage: RefCell<Option<Box<Salvage>>>,
    /// The ring has one receive for a socket at a time, so that there is one salvage at most.
    #[cfg(twoply_ring)]
    pub(super) receiving_on_ring: std::cell::Cell<Option<crate::rt::driver::Ticket>>,
    /// The ring may hold a send that the kernel has yet to see.
    #[cfg(twoply_ring)]
    pub(super) has_queued_send: std::cell::Cell<bool>,
}

/// Older Apple systems know only this way to keep a write from raising `SIGPIPE`.
pub(super) fn refuse_sigpipe(_socket: &impl AsHandle) {
    // It fails only if the connection has ended, and then `SEND_FLAGS` has to do.
    #[cfg(target_vendor = "apple")]
    let _ = SockRef::from(_socket).set_nosigpipe(true);
}

/// Comes before `accept`, which on Apple's systems drops a connection that it has no descriptor for.
pub(super) fn check_room_to_accept(_listener: &impl AsHandle) -> io::Result<()> {
    #[cfg(target_vendor = "apple")]
    drop(_listener.as_fd().try_clone_to_owned()?);
    Ok(())
}

impl<S: Kind> Socket<S> {
    pub(super) fn new(socket: S) -> io::Result<Self> {
        refuse_sigpipe(&socket);
        Ok(Self {
            source: Source::new(thread_driver(), socket)?,
            salvage: RefCell::new(None),
            #[cfg(twoply_ring)]
            receiving_on_ring: None.into(),
            #[cfg(twoply_ring)]
            has_queued_send: false.into(),
        })
    }

    #[inline]
    pub(super) fn get(&self) -> &S {
        self.source.get()
    }

    /// The socket, for a call that must come after every send that has been polled.
    #[inline]
    pub(super) fn after_sends(&self) -> &S {
        #[cfg(twoply_ring)]
        if self.has_queued_send.take() {
            self.source.driver().submit_batch();
        }
        self.get()
    }

    /// Ends the stream in this direction. If the peer has ended the connection, that is done.
    pub(super) fn close(&self) -> io::Result<()> {
        use io::ErrorKind::{ConnectionAborted, ConnectionReset, NotConnected};
        let has_ended = |kind| matches!(kind, NotConnected | ConnectionReset | ConnectionAborted);
        match SockRef::from(self.after_sends()).shutdown(Shutdown::Write) {
            Err(error) if has_ended(error.kind()) => Ok(()),
            result => result,
        }
    }

    pub(super) fn into_std<T: From<OwnedHandle>>(self) -> io::Result<T> {
        #[cfg(twoply_ring)]
        self.recall_receive();
        let socket = self.source.into_inner().into();
        #[cfg(unix)]
        if let Some(salvage) = self.salvage.into_inner() {
            let mut bytes = Vec::new();
            salvage.bytes?.read_to_end(&mut bytes)?;
            if S::IS_DATAGRAM || !bytes.is_empty() {
                return Err(io::Error::other(UnreadBytes { bytes, socket }));
            }
        }
        Ok(T::from(socket))
    }

    /// Comes before every read, and first takes back what the ring has received for another.
    #[inline]
    pub(super) fn has_salvage(&self) -> bool {
        #[cfg(twoply_ring)]
        self.recall_receive();
        cfg!(twoply_ring) && self.salvage.borrow().is_some()
    }

    /// Serves a receive from the salvage, which must be there.
    #[cold]
    pub(super) fn read_salvage(&self, buffer: &mut [u8], peek: bool) -> io::Result<Received> {
        let salvage = self.salvage.take().expect("the caller has looked");
        let (mut bytes, sender) = (salvage.bytes?, salvage.sender);
        let start = bytes.position();
        let count = bytes.read(buffer)?;
        if peek {
            bytes.set_position(start);
        }
        if peek || (!S::IS_DATAGRAM && bytes.position() < bytes.get_ref().len() as u64) {
            let bytes = Ok(bytes);
            self.salvage
                .replace(Some(Box::new(Salvage { bytes, sender })));
        }
        Ok((count, sender))
    }

    /// Passes on the result of a read from the kernel into `room` bytes.
    #[inline]
    pub(super) fn note_read(&self, count: usize, room: usize) -> usize {
        if S::SHORT_READ_DRAINS && 0 < count && count < room {
            self.source.note_drained();
        }
        count
    }

    #[inline]
    pub(super) fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() && !S::IS_DATAGRAM {
            return Ok(0);
        }
        if self.has_salvage() {
            return Ok(self.read_salvage(buffer, false)?.0);
        }
        let count = self.get().call(|socket| (&*socket).read(buffer))?;
        Ok(self.note_read(count, buffer.len()))
    }

    pub(super) fn try_read_vectored(&self, buffers: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let Some(first) = buffers.iter().position(|buffer| !buffer.is_empty()) else {
            return Ok(0);
        };
        if self.has_salvage() {
            return self.try_read(&mut buffers[first]);
        }
        let end = buffers.len().min(first + MAX_SLICES);
        let buffers = &mut buffers[first..end];
        let count = self.get().call(|it| (&*it).read_vectored(buffers))?;
        Ok(self.note_read(count, buffers.iter().map(|buffer| buffer.len()).sum()))
    }

    #[inline]
    pub(super) fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.after_sends()
            .call(|it| it.send_with_flags(bytes, SEND_FLAGS))
    }

    #[inline]
    pub(super) fn try_write_vectored(&self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        let Some(first) = slices.iter().position(|slice| !slice.is_empty()) else {
            return Ok(0);
        };
        let slices = &slices[first..slices.len().min(first + MAX_SLICES)];
        self.after_sends()
            .call(|socket| socket.send_vectored_with_flags(slices, SEND_FLAGS))
    }

    #[inline]
    pub(super) fn poll_read(
        &self,
        context: &Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if buffer.is_empty() && !S::IS_DATAGRAM {
            return Poll::Ready(Ok(0));
        }
        self.source
            .poll_run(Direction::Read, context, |_| self.try_read(buffer))
    }

    #[inline]
    pub(super) fn poll_write(
        &self,
        context: &Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.source
            .poll_run(Direction::Write, context, |_| self.try_write(bytes))
    }

    /// Answers `WouldBlock` unless a call in `direction` would return at once.
    pub(super) fn probe(&self, direction: Direction) -> io::Result<()> {
        if direction == Direction::Read && self.has_salvage() {
            return Ok(());
        }
        self.get().call(|_| os::probe(self.get(), direction))
    }

    pub(super) async fn ready(&self, direction: Direction) -> io::Result<()> {
        self.source.run(direction, |_| self.probe(direction)).await
    }
}

/// Why `into_std` failed: a cancelled owned-buffer receive had already taken data from the socket.
///
/// A std socket has nowhere to keep it, so the [`io::Error`] carries both. Get them with
/// [`io::Error::downcast`], or avoid the error by reading before `into_std`.
#[cfg(unix)]
#[derive(Debug)]
#[non_exhaustive]
pub struct UnreadBytes {
    /// What comes before anything that `socket` will give.
    pub bytes: Vec<u8>,
    /// The socket, which converts into any of std's.
    pub socket: std::os::fd::OwnedFd,
}

#[cfg(unix)]
impl std::fmt::Display for UnreadBytes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            formatter,
            "a cancelled receive took {} bytes from this socket; read them before `into_std`, \
             or downcast this error to `net::UnreadBytes`",
            self.bytes.len()
        )
    }
}

#[cfg(unix)]
impl std::error::Error for UnreadBytes {}
