//! Accepting TCP connections.

use std::future::ready;
use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll};

use futures_core::Stream;

use crate::net::address::each_address;
use crate::net::incoming::Incoming;
use crate::net::{TcpSocket, TcpStream, ToSocketAddrs};
use crate::rt::context::thread_driver;
use crate::rt::driver::Source;
use crate::sys::poll::Direction;
use crate::sys::socket::check_room_to_accept;

/// Enough for a burst of clients. The system caps it at its own limit.
const BACKLOG: u32 = 4096;

/// A TCP socket that waits for connections.
///
/// ```no_run
/// use twoply::net::TcpListener;
///
/// async fn echo_server() -> std::io::Result<()> {
///     let listener = TcpListener::bind("127.0.0.1:7000").await?;
///     loop {
///         let (stream, _) = listener.accept().await?;
///         twoply::spawn(async move { futures::io::copy(&stream, &mut &stream).await });
///     }
/// }
/// # twoply::block_on(echo_server()).unwrap();
/// ```
pub struct TcpListener(Source<mio::net::TcpListener>);

impl TcpListener {
    /// Listens on the first of `address`'s addresses that can be bound. Port 0 picks a free port.
    ///
    /// On Unix this sets `SO_REUSEADDR`, so that a server can restart at once. For other options,
    /// or a backlog other than 4,096, use [`TcpSocket`].
    ///
    /// # Cancelling
    ///
    /// It waits only to look up a host name, and has then bound nothing.
    pub async fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        each_address(address, |address| ready(Self::bind_to(address))).await
    }

    fn bind_to(address: SocketAddr) -> io::Result<Self> {
        let socket = TcpSocket::for_address(address)?;
        // On Windows the option would let another program take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    }

    /// Adopts a listener on this thread, and makes it non-blocking.
    pub fn from_std(listener: std::net::TcpListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Source::new(thread_driver(), mio::net::TcpListener::from_std(listener)).map(Self)
    }

    /// Gives up the listener, which stays non-blocking.
    pub fn into_std(self) -> io::Result<std::net::TcpListener> {
        Ok(self.0.into_inner().into())
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// # Errors
    ///
    /// An error leaves the listener usable. If the process is out of descriptors, the connection
    /// stays queued and the next call fails at once too: sleep before trying again.
    ///
    /// # Cancelling
    ///
    /// No connection is lost.
    pub async fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        self.0.run(Direction::Read, accept).await
    }

    /// One poll of [`accept`](Self::accept).
    pub fn poll_accept(
        &self,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<(TcpStream, SocketAddr)>> {
        self.0.poll_run(Direction::Read, context, accept)
    }

    /// The results of [`accept`](Self::accept), as an endless stream.
    pub fn incoming(&self) -> impl Stream<Item = io::Result<TcpStream>> + Unpin {
        Incoming(|context: &mut Context<'_>| self.poll_accept(context))
    }

    /// The address that the listener is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().local_addr()
    }

    common_options!();
    ttl_options!();
}

fn accept(listener: &mio::net::TcpListener) -> io::Result<(TcpStream, SocketAddr)> {
    check_room_to_accept(listener)?;
    let (stream, peer) = listener.accept()?;
    Ok((TcpStream::new(stream)?, peer))
}

handle_traits!(TcpListener, |listener| listener.0.get());
try_from_std!(TcpListener, std::net::TcpListener);
