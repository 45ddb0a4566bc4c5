//! Accepting TCP connections.

use std::future::ready;
use std::io;
use std::net::SocketAddr;

use crate::net::address::each_address;
use crate::net::{TcpSocket, TcpStream, ToSocketAddrs};
use crate::rt::driver::Source;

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

    ttl_options!();
}

listening!(TcpListener, std::net::TcpListener, TcpStream);
