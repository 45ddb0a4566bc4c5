//! What streams and datagram sockets share: calls that borrow their buffer.

use std::cell::RefCell;
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::net::{Shutdown, SocketAddr};
use std::task::{Context, Poll};

use socket2::SockRef;

use crate::rt::context::thread_driver;
use crate::rt::driver::{Completion, Pollable, Source};
use crate::sys::poll::{AsDescriptor, Direction, probe};
use crate::sys::socket::{OwnedSocket, SEND_FLAGS, peek, refuse_sigpipe};

/// The most slices that every system takes in one call.
const MAX_SLICES: usize = 1024;
/// Copying this many bytes together costs less than handing the system a list (`http/hyper`).
const MOST_GATHERED: usize = 1024;

/// One of mio's sockets, or on Unix one of std's.
pub(super) trait MioSocket: Pollable + AsDescriptor + Into<OwnedSocket> {
    /// Whether a read takes a whole message, however little of it fits.
    const IS_DATAGRAM: bool;
    /// Whether a short read shows that nothing is left. A Unix stream also stops at descriptors.
    const SHORT_READ_DRAINS: bool;

    /// Makes a call that mio does not know of. It must hear of `WouldBlock` on Windows.
    fn call<R>(&self, call: impl FnOnce(SockRef<'_>) -> io::Result<R>) -> io::Result<R>;
}

macro_rules! mio_socket {
    ($type:ty, datagram: $datagram:literal, short_read_drains: $drains:literal) => {
        impl MioSocket for $type {
            const IS_DATAGRAM: bool = $datagram;
            const SHORT_READ_DRAINS: bool = $drains;

            #[inline]
            fn call<R>(&self, call: impl FnOnce(SockRef<'_>) -> io::Result<R>) -> io::Result<R> {
                self.try_io(|| call(SockRef::from(self)))
            }
        }
    };
}

mio_socket!(mio::net::TcpStream, datagram: false, short_read_drains: true);
mio_socket!(mio::net::UdpSocket, datagram: true, short_read_drains: false);
#[cfg(unix)]
mio_socket!(mio::net::UnixStream, datagram: false, short_read_drains: false);

#[cfg(unix)]
impl MioSocket for std::os::unix::net::UnixDatagram {
    const IS_DATAGRAM: bool = true;
    const SHORT_READ_DRAINS: bool = false;

    fn call<R>(&self, call: impl FnOnce(SockRef<'_>) -> io::Result<R>) -> io::Result<R> {
        call(SockRef::from(self))
    }
}

/// What a copy, or a receive on the ring, had taken from the kernel when it was cancelled or recalled.
struct Unread {
    bytes: io::Result<io::Cursor<Vec<u8>>>,
    sender: Option<SocketAddr>,
}

/// A receive's length and, for a datagram, its sender.
pub(super) type Received = (usize, Option<SocketAddr>);

pub(super) struct Socket<S: MioSocket> {
    pub(super) source: Source<S>,
    /// Readers get this before anything that the kernel has.
    unread: RefCell<Option<Box<Unread>>>,
}

impl<S: MioSocket> Socket<S> {
    pub(super) fn new(socket: S) -> io::Result<Self> {
        refuse_sigpipe(&socket);
        Ok(Self {
            source: Source::new(thread_driver(), socket)?,
            unread: RefCell::new(None),
        })
    }

    #[inline]
    pub(super) fn get(&self) -> &S {
        self.source.get()
    }

    /// The socket, for a call that must come after every send that has been polled.
    #[inline]
    pub(super) fn after_sends(&self) -> &S {
        self.source.submit_sends();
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

    pub(super) fn into_std<T: From<OwnedSocket>>(self) -> io::Result<T> {
        self.recall_receive();
        let socket = self.source.into_inner().into();
        #[cfg(unix)]
        if let Some(unread) = self.unread.into_inner() {
            let mut bytes = Vec::new();
            unread.bytes?.read_to_end(&mut bytes)?;
            if S::IS_DATAGRAM || !bytes.is_empty() {
                return Err(io::Error::other(UnreadBytes { bytes, socket }));
            }
        }
        Ok(T::from(socket))
    }

    /// Comes before every read, and first takes back what the ring has received for another.
    #[inline]
    pub(super) fn has_unread(&self) -> bool {
        self.recall_receive();
        self.holds_unread()
    }

    #[inline]
    pub(super) fn holds_unread(&self) -> bool {
        self.unread.borrow().is_some()
    }

    #[inline]
    fn recall_receive(&self) {
        (self.source).recall_receive(|it| self.keep_for_next_reader(it));
    }

    #[cold]
    pub(super) fn keep_for_next_reader(&self, completion: Completion) {
        if !completion.did_nothing() {
            let sender = completion.sender();
            let bytes = completion.into_received().map(io::Cursor::new);
            (self.unread).replace(Some(Box::new(Unread { bytes, sender })));
        }
    }

    /// Has readers get `bytes` before anything else.
    pub(super) fn keep_before_unread(&self, bytes: &[u8]) {
        self.recall_receive();
        let mut bytes = bytes.to_vec();
        if let Some(Ok(later)) = self.unread.take().map(|unread| unread.bytes) {
            bytes.extend(&later.get_ref()[later.position() as usize..]);
        }
        let (bytes, sender) = (Ok(io::Cursor::new(bytes)), None);
        (self.unread).replace(Some(Box::new(Unread { bytes, sender })));
    }

    /// Serves a receive from what is unread, which must be there.
    #[cold]
    pub(super) fn read_unread(&self, buffer: &mut [u8], peek: bool) -> io::Result<Received> {
        let unread = self.unread.take().expect("the caller has looked");
        let (mut bytes, sender) = (unread.bytes?, unread.sender);
        let start = bytes.position();
        let count = bytes.read(buffer)?;
        if peek {
            bytes.set_position(start);
        }
        if peek || (!S::IS_DATAGRAM && bytes.position() < bytes.get_ref().len() as u64) {
            let bytes = Ok(bytes);
            self.unread
                .replace(Some(Box::new(Unread { bytes, sender })));
        }
        Ok((count, sender))
    }

    /// Comes before a read that goes straight to the kernel, and cannot be given what is unread.
    pub(super) fn refuse_to_skip_unread(&self) -> io::Result<()> {
        // The kernel tells of the end of a stream again.
        if self.has_unread() && (self.read_unread(&mut [0], true)?.0 != 0 || S::IS_DATAGRAM) {
            let cause = "a receive or a copy that did not end has taken data from this socket; \
                         read that with one of the socket's own calls first";
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, cause));
        }
        Ok(())
    }

    /// Passes on the result of a read from the kernel into `room` bytes.
    #[inline]
    pub(super) fn note_read(&self, count: usize, room: usize) -> usize {
        if !S::IS_DATAGRAM && count != 0 {
            (self.source).note_bytes_read(S::SHORT_READ_DRAINS && count < room);
        }
        count
    }

    #[inline]
    pub(super) fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() && !S::IS_DATAGRAM {
            return Ok(0);
        }
        if self.has_unread() {
            return Ok(self.read_unread(buffer, false)?.0);
        }
        let count = self.get().call(|socket| (&*socket).read(buffer))?;
        Ok(self.note_read(count, buffer.len()))
    }

    pub(super) fn try_peek(&self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.has_unread() {
            true => Ok(self.read_unread(buffer, true)?.0),
            false => self.get().call(|socket| peek(socket, buffer)),
        }
    }

    pub(super) fn try_read_vectored(&self, buffers: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        let Some(first) = buffers.iter().position(|buffer| !buffer.is_empty()) else {
            return Ok(0);
        };
        if self.has_unread() {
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
        let fit = |room: usize, slice: &IoSlice<'_>| room.checked_sub(slice.len());
        if slices.iter().try_fold(MOST_GATHERED, fit).is_some() {
            return self.try_write_gathered(slices);
        }
        self.after_sends()
            .call(|socket| socket.send_vectored_with_flags(slices, SEND_FLAGS))
    }

    /// Not inlined, so that only a caller which needs the buffer has it on its stack.
    #[inline(never)]
    fn try_write_gathered(&self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        let (mut bytes, mut end) = ([0; MOST_GATHERED], 0);
        for slice in slices {
            bytes[end..][..slice.len()].copy_from_slice(slice);
            end += slice.len();
        }
        self.try_write(&bytes[..end])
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
        if direction == Direction::Read && self.has_unread() {
            return Ok(());
        }
        self.get().call(|_| probe(self.get(), direction))
    }

    pub(super) async fn ready(&self, direction: Direction) -> io::Result<()> {
        self.source.run(direction, |_| self.probe(direction)).await
    }
}

/// Why `into_std` failed: a cancelled owned-buffer receive or copy had taken data from the socket.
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
