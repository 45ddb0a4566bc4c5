//! TCP, UDP and Unix sockets.
//!
//! Streams implement [`AsyncRead`](futures_io::AsyncRead) and
//! [`AsyncWrite`](futures_io::AsyncWrite), and so do shared references to them.
//!
//! ```
//! use futures::{AsyncReadExt, AsyncWriteExt};
//! use twoply::Awaitable;
//! use twoply::net::{TcpListener, TcpStream};
//!
//! # fn main() -> std::io::Result<()> {
//! let listener = TcpListener::bind("127.0.0.1:0").wait()?;
//! let mut client = TcpStream::connect(listener.local_addr()?).wait()?;
//! let (mut server, _) = listener.accept().wait()?;
//!
//! client.write_all(b"ping").wait()?;
//! let mut message = [0; 4];
//! server.read_exact(&mut message).wait()?;
//! assert_eq!(&message, b"ping");
//! # Ok(())
//! # }
//! ```
//!
//! A socket belongs to the thread that made it; `into_std` and `from_std` move one to another.
//! Any number of that thread's tasks may wait on it at once. A call that would have to wait where
//! no executor of this crate is running panics instead of hanging.
//!
//! Calls that end in `_owned` take their buffer by value, which lets them use io_uring: see
//! [`Backend`].

#[macro_use]
mod macros;
#[macro_use]
mod readiness;
#[macro_use]
mod datagrams;
#[macro_use]
mod listening;
#[macro_use]
mod stream;

mod address;
mod backend;
#[cfg(feature = "io-util")]
mod direct;
mod owned;
mod socket;
pub mod tcp;
mod udp;
#[cfg(any(feature = "hyper", feature = "tokio"))]
mod uninit;
#[cfg(unix)]
pub mod unix;

pub use address::{ToSocketAddrs, lookup_host};
pub use backend::{Backend, backend, set_backend};
#[cfg(feature = "io-util")]
pub(crate) use direct::Direct;
#[cfg(unix)]
pub use socket::UnreadBytes;
#[doc(inline)]
pub use tcp::{listener::TcpListener, socket::TcpSocket, stream::TcpStream};
pub use udp::UdpSocket;
#[cfg(unix)]
#[doc(inline)]
pub use unix::{
    datagram::UnixDatagram, listener::UnixListener, socket::UnixSocket, stream::UnixStream,
};
