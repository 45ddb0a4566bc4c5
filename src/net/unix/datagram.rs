//! Datagrams on a Unix socket.

use std::io;
use std::net::Shutdown;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::task::{Context, Poll, ready};

use super::address_of;
use super::room::{Retries, when_there_is_room};
use crate::net::socket::Socket;
use crate::rt::task::poll_budget;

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
pub struct UnixDatagram(Socket<net::UnixDatagram>, Retries);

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
        Ok(Self(Socket::new(socket)?, Retries::default()))
    }

    /// Gives up the socket, which stays non-blocking.
    pub fn into_std(self) -> io::Result<net::UnixDatagram> {
        self.0.into_std()
    }

    /// Fixes the peer that [`send`](Self::send) sends to, and the only one to receive from.
    pub fn connect(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.0.get().connect_addr(&address_of(path)?)
    }

    datagrams!(net::UnixDatagram);

    /// Sends a datagram to the socket at `path`.
    ///
    /// # Cancelling
    ///
    /// Nothing has been sent.
    pub async fn send_to(&self, bytes: &[u8], path: impl AsRef<Path>) -> io::Result<usize> {
        std::future::poll_fn(|context| poll_budget(context)).await;
        let address = address_of(path)?;
        when_there_is_room(|| self.0.get().send_to_addr(bytes, &address)).await
    }

    /// One poll of [`send_to`](Self::send_to).
    pub fn poll_send_to(
        &self,
        context: &mut Context<'_>,
        bytes: &[u8],
        path: impl AsRef<Path>,
    ) -> Poll<io::Result<usize>> {
        ready!(poll_budget(context));
        match self.try_send_to(bytes, path) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.1.wake_soon(context),
            result => return Poll::Ready(result),
        }
        Poll::Pending
    }

    /// [`send_to`](Self::send_to), but fails with `WouldBlock` instead of waiting.
    ///
    /// [`writable`](Self::writable) knows nothing of the room at `path`.
    pub fn try_send_to(&self, bytes: &[u8], path: impl AsRef<Path>) -> io::Result<usize> {
        self.0.get().send_to_addr(bytes, &address_of(path)?)
    }

    /// The ring never receives for this type, so nothing is left unread.
    fn receive_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.0.get().recv_from(buffer)
    }

    /// Stops receiving, sending or both. This does not wait.
    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.0.get().shutdown(how)
    }
}

handle_traits!(UnixDatagram, |socket| socket.0.get());
from_std!(UnixDatagram, net::UnixDatagram, std::convert::identity);
