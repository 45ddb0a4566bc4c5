//! Setting a Unix socket up before listening or connecting.

use std::io::{self, ErrorKind};
use std::path::Path;

use socket2::{Domain, SockAddr, Socket, Type};

use super::address_of;
use super::room::when_there_is_room;
use crate::net::{UnixDatagram, UnixListener, UnixStream};
use crate::sys::socket::is_in_progress;

/// A Unix socket that neither listens nor is connected yet. Like a
/// [`TcpSocket`](crate::net::TcpSocket), it is `Send`.
///
/// ```
/// # fn main() -> std::io::Result<()> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("service.sock");
/// let socket = twoply::net::UnixSocket::new_stream()?;
/// socket.bind(&path)?;
/// let listener = socket.listen(16)?;
/// # Ok(())
/// # }
/// ```
pub struct UnixSocket(Socket);

impl UnixSocket {
    /// A socket to [`listen`](Self::listen) or [`connect`](Self::connect) with.
    pub fn new_stream() -> io::Result<Self> {
        Socket::new(Domain::UNIX, Type::STREAM, None).map(Self)
    }

    /// A socket to make a [`datagram`](Self::datagram) socket of.
    pub fn new_datagram() -> io::Result<Self> {
        Socket::new(Domain::UNIX, Type::DGRAM, None).map(Self)
    }

    /// Binds `path`, which must not exist yet, and is not removed afterwards.
    pub fn bind(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.0.bind(&raw_address(path.as_ref())?)
    }

    /// Chooses the permissions, before the umask, that [`bind`](Self::bind) will give the file. So
    /// there is no moment at which the wrong user could connect. Linux only.
    #[cfg(target_os = "linux")]
    pub fn set_permissions(&self, permissions: std::fs::Permissions) -> io::Result<()> {
        if !self.0.local_addr()?.is_unnamed() {
            let cause = "this socket is bound already; call `set_permissions` before `bind`";
            return Err(io::Error::new(ErrorKind::InvalidInput, cause));
        }
        let duplicate = std::os::fd::OwnedFd::from(self.0.try_clone()?);
        std::fs::File::from(duplicate).set_permissions(permissions)
    }

    /// Starts to listen, with room for `backlog` connections that have not been accepted yet.
    pub fn listen(self, backlog: u32) -> io::Result<UnixListener> {
        self.require(Type::STREAM, "`listen` needs a socket from `new_stream`")?;
        self.0.listen(backlog.try_into().unwrap_or(i32::MAX))?;
        UnixListener::from_std(self.0.into())
    }

    /// Connects to the listener at `path`. On Linux, waits if its queue is full.
    ///
    /// # Cancelling
    ///
    /// The socket is closed.
    pub async fn connect(self, path: impl AsRef<Path>) -> io::Result<UnixStream> {
        self.require(Type::STREAM, "`connect` needs a socket from `new_stream`")?;
        let address = raw_address(path.as_ref())?;
        self.0.set_nonblocking(true)?;
        match when_there_is_room(|| self.0.connect(&address)).await {
            Err(error) if !is_in_progress(&error) => return Err(error),
            _ => {}
        }
        UnixStream::established(mio::net::UnixStream::from_std(self.0.into())).await
    }

    /// Starts to use the socket for datagrams.
    pub fn datagram(self) -> io::Result<UnixDatagram> {
        self.require(Type::DGRAM, "`datagram` needs a socket from `new_datagram`")?;
        UnixDatagram::from_std(self.0.into())
    }

    /// An adopted socket of a third kind, such as `SEQPACKET`, counts as a stream.
    fn require(&self, kind: Type, advice: &str) -> io::Result<()> {
        match (self.0.r#type()? == Type::DGRAM) == (kind == Type::DGRAM) {
            true => Ok(()),
            false => Err(io::Error::new(ErrorKind::InvalidInput, advice)),
        }
    }

    common_options!();
}

fn raw_address(path: &Path) -> io::Result<SockAddr> {
    // socket2 would cut a path short at a zero byte, which this refuses.
    address_of(path)?;
    SockAddr::unix(path)
}

unconnected!(UnixSocket);
