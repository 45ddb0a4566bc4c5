//! A TCP connection.

use std::io::{self, ErrorKind};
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
pub struct TcpStream(pub(super) Socket<mio::net::TcpStream>);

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

    options! {
        /// Whether acknowledgements are sent at once (`TCP_QUICKACK`).
        #[cfg(target_os = "linux")]
        fn quickack() -> bool = tcp_quickack;
        /// Sets `TCP_QUICKACK`, which the kernel may change again by itself.
        #[cfg(target_os = "linux")]
        fn set_quickack(quickack: bool) -> () = set_tcp_quickack;
    }

    connection_options!();
    ttl_options!();
}
