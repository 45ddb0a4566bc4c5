//! A connection on a Unix socket.

use std::io;
use std::os::unix::net::SocketAddr;
use std::path::Path;

use super::address_of;
use super::room::when_there_is_room;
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
pub struct UnixStream(pub(super) Socket<mio::net::UnixStream>);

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
        Self::established(when_there_is_room(connect).await?).await
    }

    /// Waits for a connection that is under way.
    pub(super) async fn established(stream: mio::net::UnixStream) -> io::Result<Self> {
        let stream = Self::new(stream)?;
        stream.0.ready(Direction::Write).await?;
        stream.take_error()?.map_or(Ok(stream), Err)
    }

    /// Two streams that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (left, right) = mio::net::UnixStream::pair()?;
        Ok((Self::new(left)?, Self::new(right)?))
    }
}
