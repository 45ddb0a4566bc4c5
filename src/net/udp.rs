//! UDP.

use std::future::{poll_fn, ready};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::task::{Context, Poll};

use super::ToSocketAddrs;
use super::address::{each_address, first_address};
use super::owned::Receive;
use super::socket::{MioSocket, Received, Socket};
use crate::sys::poll::Direction::Write;

/// A UDP socket. To share one among tasks, put it in an [`Rc`](std::rc::Rc).
///
/// ```
/// use twoply::net::UdpSocket;
///
/// twoply::block_on(async {
///     let socket = UdpSocket::bind("127.0.0.1:0").await?;
///     socket.send_to(b"to myself", socket.local_addr()?).await?;
///     let mut buffer = [0; 1500];
///     let (count, _sender) = socket.recv_from(&mut buffer).await?;
///     assert_eq!(&buffer[..count], b"to myself");
///     std::io::Result::Ok(())
/// })
/// .unwrap();
/// ```
///
/// What does not fit in a receiver's buffer is lost; Windows may report that as an error.
pub struct UdpSocket(Socket<mio::net::UdpSocket>);

impl UdpSocket {
    /// Binds the first of `address`'s addresses that can be bound. Port 0 picks a free port.
    ///
    /// # Cancelling
    ///
    /// It waits only to look up a host name, and has then bound nothing.
    pub async fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let socket = each_address(address, |it| ready(mio::net::UdpSocket::bind(it))).await?;
        Self::new(socket)
    }

    fn new(socket: mio::net::UdpSocket) -> io::Result<Self> {
        Socket::new(socket).map(Self)
    }

    /// Gives up the socket, which stays non-blocking.
    ///
    /// # Errors
    ///
    /// Only after a cancelled owned-buffer receive that no receive has followed: the error that
    /// it met, or the datagram that it took and the socket, in a `net::UnreadBytes`.
    pub fn into_std(self) -> io::Result<std::net::UdpSocket> {
        self.0.into_std()
    }

    /// Fixes the peer that [`send`](Self::send) sends to, and the only one to receive from.
    ///
    /// # Cancelling
    ///
    /// It waits only to look up a host name, and has then changed nothing.
    pub async fn connect(&self, address: impl ToSocketAddrs) -> io::Result<()> {
        each_address(address, |address| {
            ready(self.0.after_sends().connect(address))
        })
        .await
    }

    datagrams!(mio::net::UdpSocket);

    /// Sends a datagram to the first of `target`'s addresses.
    ///
    /// # Cancelling
    ///
    /// Nothing has been sent.
    pub async fn send_to(&self, bytes: &[u8], target: impl ToSocketAddrs) -> io::Result<usize> {
        let target = first_address(target).await?;
        self.0
            .source
            .run(Write, |_| self.try_send_to(bytes, target))
            .await
    }

    forms! {
        /// Like [`recv_from`](Self::recv_from), but leaves the datagram to be received.
        Read: fn peek_from, poll_peek_from, try_peek_from(&self, buffer: &mut [u8])
            -> (usize, SocketAddr)
        {
            match self.0.has_unread() {
                true => self.0.read_unread(buffer, true).and_then(with_sender),
                false => self.0.get().peek_from(buffer),
            }
        }

        /// Waits for a datagram and returns its sender, but leaves it to be received.
        Read: fn peek_sender, poll_peek_sender, try_peek_sender(&self) -> SocketAddr {
            let received = match self.0.has_unread() {
                true => self.0.read_unread(&mut [], true)?,
                false => (0, self.0.get().call(|it| it.peek_sender())?.as_socket()),
            };
            Ok(with_sender(received)?.1)
        }
    }

    /// [`send`](Self::send) on the thread's [backend](super::Backend). Gives the buffer back.
    ///
    /// # Cancelling
    ///
    /// The datagram may have been sent; it is not sent afterwards.
    pub async fn send_owned(&self, buffer: Vec<u8>) -> (io::Result<usize>, Vec<u8>) {
        self.0.send_owned(buffer, None).await
    }

    /// [`send_to`](Self::send_to) on the thread's [backend](super::Backend). Gives the buffer back.
    ///
    /// # Cancelling
    ///
    /// The datagram may have been sent; it is not sent afterwards.
    pub async fn send_to_owned(
        &self,
        buffer: Vec<u8>,
        target: SocketAddr,
    ) -> (io::Result<usize>, Vec<u8>) {
        self.0.send_owned(buffer, Some(target)).await
    }

    /// [`recv_from_owned`](Self::recv_from_owned), without the sender.
    pub async fn recv_owned(&self, buffer: Vec<u8>) -> (io::Result<usize>, Vec<u8>) {
        self.0.receive_owned(buffer).await
    }

    /// Replaces the contents of `buffer` with a datagram, up to its capacity, on the thread's
    /// [backend](super::Backend). Gives it back with the length and the sender.
    ///
    /// # Errors
    ///
    /// The socket's, or `InvalidInput` if `buffer` has no capacity.
    ///
    /// # Cancelling
    ///
    /// No datagram is lost: the next receive, of any kind, gets it. The buffer is dropped.
    pub async fn recv_from_owned(
        &self,
        buffer: Vec<u8>,
    ) -> (io::Result<(usize, SocketAddr)>, Vec<u8>) {
        let mut receive = Receive::new(&self.0, buffer);
        let (received, buffer) = poll_fn(|context| receive.poll(context)).await;
        (received.and_then(with_sender), buffer)
    }

    /// [`send_to`](Self::send_to), but fails with `WouldBlock` instead of waiting.
    pub fn try_send_to(&self, bytes: &[u8], target: SocketAddr) -> io::Result<usize> {
        self.0.after_sends().send_to(bytes, target)
    }

    fn receive_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        match self.0.has_unread() {
            true => self.0.read_unread(buffer, false).and_then(with_sender),
            false => self.0.get().recv_from(buffer),
        }
    }

    /// One poll of [`send_to`](Self::send_to).
    pub fn poll_send_to(
        &self,
        context: &mut Context<'_>,
        bytes: &[u8],
        target: SocketAddr,
    ) -> Poll<io::Result<usize>> {
        let source = &self.0.source;
        source.poll_run(Write, context, |_| self.try_send_to(bytes, target))
    }

    /// Starts to receive what is sent to `group`, on the interface with this address.
    pub fn join_multicast_v4(&self, group: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.0.get().join_multicast_v4(&group, &interface)
    }

    /// Undoes [`join_multicast_v4`](Self::join_multicast_v4).
    pub fn leave_multicast_v4(&self, group: Ipv4Addr, interface: Ipv4Addr) -> io::Result<()> {
        self.0.get().leave_multicast_v4(&group, &interface)
    }

    options! {
        /// Starts to receive what is sent to `group`, on the interface with this index.
        fn join_multicast_v6(group: &Ipv6Addr, interface: u32) -> ();
        /// Undoes [`join_multicast_v6`](Self::join_multicast_v6).
        fn leave_multicast_v6(group: &Ipv6Addr, interface: u32) -> ();
        /// Whether the socket may send to a broadcast address (`SO_BROADCAST`).
        fn broadcast() -> bool;
        /// Sets `SO_BROADCAST`.
        fn set_broadcast(broadcast: bool) -> ();
        /// Whether this host gets the IPv4 multicasts that it sends (`IP_MULTICAST_LOOP`).
        fn multicast_loop_v4() -> bool;
        /// Sets `IP_MULTICAST_LOOP`.
        fn set_multicast_loop_v4(on: bool) -> ();
        /// Whether this host gets the IPv6 multicasts that it sends (`IPV6_MULTICAST_LOOP`).
        fn multicast_loop_v6() -> bool;
        /// Sets `IPV6_MULTICAST_LOOP`.
        fn set_multicast_loop_v6(on: bool) -> ();
        /// The time to live of IPv4 multicasts (`IP_MULTICAST_TTL`).
        fn multicast_ttl_v4() -> u32;
        /// Sets `IP_MULTICAST_TTL`.
        fn set_multicast_ttl_v4(ttl: u32) -> ();
    }

    routing_options!();
    ttl_options!();
}

fn with_sender((count, sender): Received) -> io::Result<(usize, SocketAddr)> {
    let not_ip = || io::Error::new(io::ErrorKind::InvalidInput, "this is not an IP socket");
    Ok((count, sender.ok_or_else(not_ip)?))
}

handle_traits!(UdpSocket, |socket| socket.0.get());
from_std!(
    UdpSocket,
    std::net::UdpSocket,
    mio::net::UdpSocket::from_std
);
