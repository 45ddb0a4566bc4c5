//! Turning what a caller gives into socket addresses, without blocking the thread.

use std::io;
use std::net::{self, IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use sealed::{Sealed, Target};

/// What can name one or more socket addresses: the same types as [`std::net::ToSocketAddrs`].
///
/// A host name is looked up by [`spawn_blocking`](crate::spawn_blocking); a numeric address needs
/// no thread. The trait cannot be implemented outside this crate.
pub trait ToSocketAddrs: Sealed {}

impl<T: Sealed + ?Sized> ToSocketAddrs for T {}

mod sealed {
    use std::net::SocketAddr;

    #[derive(Debug)]
    pub enum Target {
        One(SocketAddr),
        Many(Vec<SocketAddr>),
        /// As in `"host:port"`.
        Joined(String),
        Host(String, u16),
    }

    pub trait Sealed {
        fn target(&self) -> Target;
    }
}

macro_rules! numeric {
    ($($type:ty),+) => {$(
        impl Sealed for $type {
            fn target(&self) -> Target {
                Target::One((*self).into())
            }
        }
    )+};
}

numeric!(SocketAddr, SocketAddrV4, SocketAddrV6);
numeric!((IpAddr, u16), (Ipv4Addr, u16), (Ipv6Addr, u16));

impl Sealed for [SocketAddr] {
    fn target(&self) -> Target {
        Target::Many(self.to_vec())
    }
}

impl Sealed for str {
    fn target(&self) -> Target {
        let lookup = |_| Target::Joined(self.to_owned());
        self.parse().map_or_else(lookup, Target::One)
    }
}

impl Sealed for String {
    fn target(&self) -> Target {
        self.as_str().target()
    }
}

impl Sealed for (&str, u16) {
    fn target(&self) -> Target {
        let (host, port) = *self;
        match host.parse() {
            Ok(ip) => Target::One(SocketAddr::new(ip, port)),
            Err(_) => Target::Host(host.to_owned(), port),
        }
    }
}

impl Sealed for (String, u16) {
    fn target(&self) -> Target {
        (self.0.as_str(), self.1).target()
    }
}

impl<T: Sealed + ?Sized> Sealed for &T {
    fn target(&self) -> Target {
        (**self).target()
    }
}

/// The addresses of `host`, in the resolver's order.
///
/// ```
/// use twoply::Awaitable;
///
/// let mut addresses = twoply::net::lookup_host("localhost:80").wait().unwrap();
/// assert!(addresses.all(|address| address.ip().is_loopback()));
/// ```
///
/// # Cancelling
///
/// A lookup that has begun runs to its end on its own thread.
pub async fn lookup_host<A: ToSocketAddrs>(
    host: A,
) -> io::Result<impl Iterator<Item = SocketAddr> + use<A>> {
    let (one, many) = match host.target() {
        Target::One(address) => (Some(address), Vec::new()),
        Target::Many(addresses) => (None, addresses),
        Target::Joined(name) => (None, look_up(name).await?),
        Target::Host(name, port) => (None, look_up((name, port)).await?),
    };
    Ok(one.into_iter().chain(many))
}

async fn look_up(name: impl net::ToSocketAddrs + Send + 'static) -> io::Result<Vec<SocketAddr>> {
    let job = crate::spawn_blocking(move || Ok(name.to_socket_addrs()?.collect()));
    job.await.map_err(io::Error::other)?
}

/// Tries each address in turn, and returns the first success or the last error.
pub(super) async fn each_address<T, F: Future<Output = io::Result<T>>>(
    addresses: impl ToSocketAddrs,
    mut attempt: impl FnMut(SocketAddr) -> F,
) -> io::Result<T> {
    let mut last_error = None;
    for address in lookup_host(addresses).await? {
        match attempt(address).await {
            Ok(value) => return Ok(value),
            Err(error) => last_error = Some(error),
        }
    }
    Err(last_error.unwrap_or_else(no_address))
}

pub(super) async fn first_address(addresses: impl ToSocketAddrs) -> io::Result<SocketAddr> {
    lookup_host(addresses).await?.next().ok_or_else(no_address)
}

fn no_address() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "there is no address to try")
}
