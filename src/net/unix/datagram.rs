//! Datagrams on a Unix socket.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;

use super::{address_of, when_there_is_room};
use crate::rt::context::thread_driver;
use crate::rt::driver::Source;
use crate::sys::poll::Direction::{Read, Write};
use crate::sys::socket::refuse_sigpipe;

/// A Unix datagram socket, used as a [`UdpSocket`](crate::net::UdpSocket) is.
///
/// ```
/// use twoply::Awaitable;
///
/// # fn main() -> std::io::Result<()> {
/// let (left, right) = twoply::net::UnixDatagram::pair()?;
/// left.send(b"ready").wait()?;
/// assert_eq!(right.recv(&mut [0; 64]).wait()?, 5);
/// # Ok(())
/// # }
/// ```
pub struct UnixDatagram(Source<net::UnixDatagram>);

impl UnixDatagram {
    /// Binds `path`, which must not exist yet, and is not removed afterwards.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::bind_addr(&address_of(path)?)?)
    }

    /// A socket that has no address, and so can send but gets no replies.
    pub fn unbound() -> io::Result<Self> {
        Self::from_std(net::UnixDatagram::unbound()?)
    }

    /// Two sockets that are connected to each other.
    pub fn pair() -> io::Result<(Self, Self)> {
        let (left, right) = net::UnixDatagram::pair()?;
        Ok((Self::from_std(left)?, Self::from_std(right)?))
    }

    fn new(socket: net::UnixDatagram) -> io::Result<Self> {
        refuse_sigpipe(&socket);
        Source::new(thread_driver(), socket).map(Self)
    }

    /// Gives up the socket, which stays non-blocking.
    pub fn into_std(self) -> io::Result<net::UnixDatagram> {
        Ok(self.0.into_inner())
    }

    /// Fixes the peer that [`send`](Self::send) sends to, and the only one to receive from.
    pub fn connect(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.0.get().connect_addr(&address_of(path)?)
    }

    /// Sends a datagram to the [connected](Self::connect) peer.
    ///
    /// # Cancelling
    ///
    /// Nothing has been sent.
    pub async fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        self.0.run(Write, |socket| socket.send(bytes)).await
    }

    /// Sends a datagram to the socket at `path`.
    ///
    /// # Cancelling
    ///
    /// Nothing has been sent.
    pub async fn send_to(&self, bytes: &[u8], path: impl AsRef<Path>) -> io::Result<usize> {
        std::future::poll_fn(|context| crate::rt::task::poll_budget(context)).await;
        let address = address_of(path)?;
        when_there_is_room(|| self.0.get().send_to_addr(bytes, &address)).await
    }

    /// Receives a datagram, and returns its length.
    ///
    /// # Cancelling
    ///
    /// No datagram is lost.
    pub async fn recv(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.run(Read, |socket| socket.recv(buffer)).await
    }

    /// Receives a datagram, and returns its length and sender.
    ///
    /// # Cancelling
    ///
    /// No datagram is lost.
    pub async fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.run(Read, |socket| socket.recv_from(buffer)).await
    }

    /// Stops receiving, sending or both. This does not wait.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.get().shutdown(how)
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().local_addr()
    }

    /// The address of the [connected](Self::connect) peer.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().peer_addr()
    }

    common_options!();
}

handle_traits!(UnixDatagram, |socket| socket.0.get());
from_std!(UnixDatagram, net::UnixDatagram, std::convert::identity);
