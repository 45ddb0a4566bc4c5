//! Accepting connections on a Unix socket.

use std::io;
use std::os::unix::net::{self, SocketAddr};
use std::path::Path;

use super::address_of;
use crate::net::UnixStream;
use crate::rt::driver::Source;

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
        Self::new(mio::net::UnixListener::bind_addr(address)?)
    }
}

listening!(UnixListener, net::UnixListener, UnixStream);
