//! The halves of a [`UnixStream`], who its peer is, and pipes.

mod credentials;
pub(super) mod datagram;
pub(super) mod listener;
pub mod pipe;
mod room;
pub(super) mod socket;
pub(super) mod stream;

pub use std::os::unix::net::SocketAddr;

pub use credentials::{UCred, gid_t, pid_t, uid_t};

use std::io;
use std::path::Path;

use stream::UnixStream;

/// On Linux, a path that starts with a zero byte is an abstract name.
fn address_of(path: impl AsRef<Path>) -> io::Result<SocketAddr> {
    #[cfg(any(target_os = "linux", target_os = "android"))]
    if let [0, name @ ..] = path.as_ref().as_os_str().as_encoded_bytes() {
        #[cfg(target_os = "android")]
        use std::os::android::net::SocketAddrExt;
        #[cfg(target_os = "linux")]
        use std::os::linux::net::SocketAddrExt;
        return SocketAddr::from_abstract_name(name);
    }
    SocketAddr::from_pathname(path)
}

stream!(UnixStream, std::os::unix::net::UnixStream);
