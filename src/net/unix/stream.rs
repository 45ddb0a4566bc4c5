//! A connection on a Unix socket.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;

use super::{address_of, when_there_is_room};
use crate::net::socket::Socket;
use crate::sys::poll::Direction;

/// A connection on a Unix socket, used as a [`TcpStream`](crate::net::TcpStream) is.
///
/// ```
/// use futures::{AsyncReadExt, AsyncWriteExt};
/// use twoply::Awaitable;
///
/// # fn main() -> std::io::Result<()> {
/// let (mut left, mut right) = twoply::net::UnixStream::pair()?;
/// left.write_all(b"hello").wait()?;
/// drop(left);
/// let mut text = String::new();
/// right.read_to_string(&mut text).wait()?;
/// assert_eq!(text, "hello");
/// # Ok(())
/// # }
/// ```
pub struct UnixStream(Socket<mio::net::UnixStream>);

impl UnixStream {
    /// Connects to the listener at `path`. On Linux, waits if its queue is full.
    ///
    /// # Cancelling
    ///
    /// The attempt is given up, and its socket closed.
    pub async fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::connect_addr(&address_of(path)?).await
    }

    /// Like [`connect`](Self::connect), to an address that on Linux may be an abstract name.
    pub async fn connect_addr(address: &SocketAddr) -> io::Result<Self> {
        let connect = || mio::net::UnixStream::connect_addr(address);
        let stream = Self::new(when_there_is_room(connect).await?)?;
        stream.0.ready(Direction::Write).await?;
        stream.take_error()?.map_or(Ok(stream), Err)
    }

    /// Two streams that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (left, right) = mio::net::UnixStream::pair()?;
        Ok((Self::new(left)?, Self::new(right)?))
    }

    pub(super) fn new(stream: mio::net::UnixStream) -> io::Result<Self> {
        Socket::new(stream).map(Self)
    }

    /// Adopts a connection on this thread, and makes it non-blocking.
    pub fn from_std(stream: net::UnixStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Self::new(mio::net::UnixStream::from_std(stream))
    }

    /// Gives up the connection, which stays non-blocking.
    ///
    /// # Errors
    ///
    /// Only after a cancelled [`read_owned`](Self::read_owned) that no read has followed: the
    /// error that it met, or [`UnreadBytes`](crate::net::UnreadBytes).
    pub fn into_std(self) -> io::Result<net::UnixStream> {
        self.0.into_std()
    }

    /// Ends the stream in one direction or both. This does not wait.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.after_sends().shutdown(how)
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().local_addr()
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().peer_addr()
    }

    common_options!();

    #[inline]
    pub(super) fn socket(&self) -> &Socket<mio::net::UnixStream> {
        &self.0
    }
}

reading!(UnixStream, &UnixStream);
writing!(UnixStream, &UnixStream);
handle_traits!(UnixStream, |stream| stream.0.get());
try_from_std!(UnixStream, net::UnixStream);
