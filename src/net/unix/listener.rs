//! Accepting connections on a Unix socket.

use std::io;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;
use std::task::{Context, Poll};

use futures_core::Stream;

use super::address_of;
use crate::net::UnixStream;
use crate::net::incoming::Incoming;
use crate::rt::context::thread_driver;
use crate::rt::driver::Source;
use crate::sys::poll::Direction;
use crate::sys::socket::check_room_to_accept;

/// A Unix socket that waits for connections.
///
/// ```
/// use twoply::Awaitable;
/// use twoply::net::{UnixListener, UnixStream};
///
/// # fn main() -> std::io::Result<()> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("service.sock");
/// let listener = UnixListener::bind(&path)?;
/// let client = UnixStream::connect(&path).wait()?;
/// let (server, _) = listener.accept().wait()?;
/// # Ok(())
/// # }
/// ```
pub struct UnixListener(Source<mio::net::UnixListener>);

impl UnixListener {
    /// Listens at `path`, which must not exist yet, and is not removed afterwards.
    ///
    /// On Linux a path that starts with a zero byte is an abstract name, here and in every other call.
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::bind_addr(&address_of(path)?)
    }

    /// Listens at `address`, which on Linux may be an abstract name.
    pub fn bind_addr(address: &SocketAddr) -> io::Result<Self> {
        Source::new(thread_driver(), mio::net::UnixListener::bind_addr(address)?).map(Self)
    }

    /// Adopts a listener on this thread, and makes it non-blocking.
    pub fn from_std(listener: net::UnixListener) -> io::Result<Self> {
        listener.set_nonblocking(true)?;
        Source::new(thread_driver(), mio::net::UnixListener::from_std(listener)).map(Self)
    }

    /// Gives up the listener, which stays non-blocking.
    pub fn into_std(self) -> io::Result<net::UnixListener> {
        Ok(self.0.into_inner().into())
    }

    /// Waits for a connection, and returns it with the peer's address.
    ///
    /// # Errors
    ///
    /// As for [`TcpListener::accept`](crate::net::TcpListener::accept).
    ///
    /// # Cancelling
    ///
    /// No connection is lost.
    pub async fn accept(&self) -> io::Result<(UnixStream, SocketAddr)> {
        self.0.run(Direction::Read, accept).await
    }

    /// One poll of [`accept`](Self::accept).
    pub fn poll_accept(
        &self,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<(UnixStream, SocketAddr)>> {
        self.0.poll_run(Direction::Read, context, accept)
    }

    /// The results of [`accept`](Self::accept), as an endless stream.
    pub fn incoming(&self) -> impl Stream<Item = io::Result<UnixStream>> + Unpin {
        Incoming(|context: &mut Context<'_>| self.poll_accept(context))
    }

    /// The address that the listener is bound to.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.get().local_addr()
    }

    common_options!();
}

fn accept(listener: &mio::net::UnixListener) -> io::Result<(UnixStream, SocketAddr)> {
    check_room_to_accept(listener)?;
    let (stream, peer) = listener.accept()?;
    Ok((UnixStream::new(stream)?, peer))
}

handle_traits!(UnixListener, |listener| listener.0.get());
try_from_std!(UnixListener, net::UnixListener);
