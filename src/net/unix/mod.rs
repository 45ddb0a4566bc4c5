//! The halves of a [`UnixStream`].

pub(super) mod datagram;
pub(super) mod listener;
pub(super) mod stream;

pub use std::os::unix::net::SocketAddr;

use std::io;
use std::path::Path;
use std::time::Duration;

use crate::time::sleep;
use stream::UnixStream;

const FIRST_PAUSE: Duration = Duration::from_micros(100);
const LONGEST_PAUSE: Duration = Duration::from_millis(50);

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

/// Repeats a call that finds the queue of an unconnected peer full. No event tells of room there.
async fn when_there_is_room<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let mut pause = FIRST_PAUSE;
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => sleep(pause).await,
            result => return result,
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

stream!(UnixStream, std::os::unix::net::UnixStream);
