//! A TCP connection.

use std::io::{self, ErrorKind};
use std::net::{Shutdown, SocketAddr};
use std::time::Duration;

use crate::net::ToSocketAddrs;
use crate::net::address::each_address;
use crate::net::socket::{MioSocket, Socket};
use crate::sys::poll::{Direction, probe};

/// A TCP connection, which is closed when dropped.
///
/// Read and write it through the [`futures::io`](futures_io) traits, which `&TcpStream` has too, or with
/// buffers that it owns for the length of the call:
///
/// ```
/// use twoply::net::TcpStream;
///
/// async fn echo(stream: TcpStream) -> std::io::Result<()> {
///     let mut buffer = Vec::with_capacity(16 * 1024);
///     loop {
///         let (count, received) = stream.read_owned(buffer).await;
///         if count? == 0 {
///             return Ok(());
///         }
///         let (written, sent) = stream.write_all_owned(received).await;
///         written?;
///         buffer = sent;
///     }
/// }
/// ```
pub struct TcpStream(Socket<mio::net::TcpStream>);

impl TcpStream {
    /// Connects to each of `address`'s addresses in turn, until one accepts.
    ///
    /// # Errors
    ///
    /// That of the last address tried.
    ///
    /// # Cancelling
    ///
    /// The attempt is given up, and its socket closed.
    pub async fn connect(address: impl ToSocketAddrs) -> io::Result<Self> {
        each_address(address, |address| async move {
            Self::established(mio::net::TcpStream::connect(address)?).await
        })
        .await
    }

    pub(super) fn new(stream: mio::net::TcpStream) -> io::Result<Self> {
        Socket::new(stream).map(Self)
    }

    /// Waits for a connection that is under way.
    pub(super) async fn established(stream: mio::net::TcpStream) -> io::Result<Self> {
        let stream = Self::new(stream)?;
        let check = |socket: &mio::net::TcpStream| socket.call(|_| stream.check_connected());
        stream.0.source.run(Direction::Write, check).await?;
        Ok(stream)
    }

    /// Answers `WouldBlock` while the connection is under way.
    fn check_connected(&self) -> io::Result<()> {
        // The error counts whatever the probe says: older Windows shows no refusal to a probe.
        let probed = probe(self.0.get(), Direction::Write);
        self.take_error()?.map_or(probed, Err)?;
        match self.peer_addr() {
            Err(error) if error.kind() == ErrorKind::NotConnected => {
                Err(ErrorKind::WouldBlock.into())
            }
            result => result.map(drop),
        }
    }

    /// Adopts a connection on this thread, and makes it non-blocking.
    pub fn from_std(stream: std::net::TcpStream) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        Self::new(mio::net::TcpStream::from_std(stream))
    }

    /// Gives up the connection, which stays non-blocking.
    ///
    /// # Errors
    ///
    /// Only after a cancelled [`read_owned`](Self::read_owned) that no read has followed: the
    /// error that it met, or the bytes that it took and the socket, in a `net::UnreadBytes`.
    pub fn into_std(self) -> io::Result<std::net::TcpStream> {
        self.0.into_std()
    }

    /// Waits for bytes and copies them into `buffer`, but leaves them to be read.
    ///
    /// # Cancelling
    ///
    /// Has no effect on the stream.
    pub async fn peek(&self, buffer: &mut [u8]) -> io::Result<usize> {
        let peek = |stream: &mio::net::TcpStream| match self.0.has_unread() {
            true => Ok(self.0.read_unread(buffer, true)?.0),
            false => stream.peek(buffer),
        };
        self.0.source.run(Direction::Read, peek).await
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

    connection_options!();
    common_options!();
    ttl_options!();

    #[inline]
    pub(super) fn socket(&self) -> &Socket<mio::net::TcpStream> {
        &self.0
    }
}

reading!(TcpStream, &TcpStream);
writing!(TcpStream, &TcpStream);
handle_traits!(TcpStream, |stream| stream.0.get());
try_from_std!(TcpStream, std::net::TcpStream);
