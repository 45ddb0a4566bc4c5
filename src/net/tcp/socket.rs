//! Setting options before listening or connecting.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use socket2::{Domain, Protocol, Socket, Type};

use crate::net::{TcpListener, TcpStream};
use crate::sys::socket::is_in_progress;

/// A TCP socket that neither listens nor is connected yet. Unlike the others, it is `Send`.
///
/// To serve one port from every core, let each thread make a listener like this:
///
/// ```
/// # #[cfg(unix)]
/// # fn main() -> std::io::Result<()> {
/// let socket = twoply::net::TcpSocket::new_v4()?;
/// socket.set_reuseport(true)?;
/// socket.bind("127.0.0.1:0".parse().unwrap())?;
/// let listener = socket.listen(1024)?;
/// # Ok(())
/// # }
/// # #[cfg(not(unix))]
/// # fn main() {}
/// ```
pub struct TcpSocket(Socket);

impl TcpSocket {
    /// A socket for IPv4.
    pub fn new_v4() -> io::Result<Self> {
        Self::new(Domain::IPV4)
    }

    /// A socket for IPv6.
    pub fn new_v6() -> io::Result<Self> {
        Self::new(Domain::IPV6)
    }

    /// A socket for the version of IP that `address` has.
    pub fn for_address(address: SocketAddr) -> io::Result<Self> {
        Self::new(Domain::for_address(address))
    }

    /// Adopts a socket that std's type holds, and that is not connected.
    pub fn from_std_stream(socket: std::net::TcpStream) -> Self {
        Self(socket.into())
    }

    fn new(domain: Domain) -> io::Result<Self> {
        Socket::new(domain, Type::STREAM, Some(Protocol::TCP)).map(Self)
    }

    /// Gives the socket its own address.
    pub fn bind(&self, address: SocketAddr) -> io::Result<()> {
        self.0.bind(&address.into())
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        let address = self.0.local_addr()?.as_socket();
        address.ok_or_else(|| io::ErrorKind::AddrNotAvailable.into())
    }

    /// Starts to listen, with room for `backlog` connections that have not been accepted yet.
    pub fn listen(self, backlog: u32) -> io::Result<TcpListener> {
        self.0.listen(backlog.try_into().unwrap_or(i32::MAX))?;
        TcpListener::from_std(self.0.into())
    }

    /// Connects to `address`.
    ///
    /// # Cancelling
    ///
    /// The socket is closed.
    pub async fn connect(self, address: SocketAddr) -> io::Result<TcpStream> {
        self.0.set_nonblocking(true)?;
        match self.0.connect(&address.into()) {
            Err(error) if !is_in_progress(&error) => return Err(error),
            _ => {}
        }
        TcpStream::established(mio::net::TcpStream::from_std(self.0.into())).await
    }

    options! {
        /// Whether the address may be bound while old connections linger (`SO_REUSEADDR`).
        fn reuseaddr() -> bool = reuse_address;
        /// Sets `SO_REUSEADDR`. On Windows it also lets other programs bind the same port.
        fn set_reuseaddr(reuse: bool) -> () = set_reuse_address;
        /// Whether several sockets may listen on one port (`SO_REUSEPORT`).
        #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
        fn reuseport() -> bool = reuse_port;
        /// Sets `SO_REUSEPORT`. Linux then shares the connections out among the listeners.
        #[cfg(all(unix, not(any(target_os = "solaris", target_os = "illumos"))))]
        fn set_reuseport(reuse: bool) -> () = set_reuse_port;
        /// Whether an IPv6 socket turns IPv4 peers away (`IPV6_V6ONLY`).
        fn only_v6() -> bool;
        /// Sets `IPV6_V6ONLY`.
        fn set_only_v6(only: bool) -> ();
    }

    connection_options!();
    common_options!();
}

unconnected!(TcpSocket);
