//! Pipes and FIFOs, which wait on the poller as sockets do.
//!
//! ```
//! use futures::{AsyncReadExt, AsyncWriteExt};
//! use twoply::Awaitable;
//!
//! # fn main() -> std::io::Result<()> {
//! let (mut sender, mut receiver) = twoply::net::unix::pipe::pipe()?;
//! sender.write_all(b"hello").wait()?;
//! drop(sender);
//! let mut text = String::new();
//! receiver.read_to_string(&mut text).wait()?;
//! assert_eq!(text, "hello");
//! # Ok(())
//! # }
//! ```

mod ends;

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

pub use ends::{Receiver, Sender};

/// Makes a pipe that has no name. To give an end to a child process, use its `into_blocking_fd`.
pub fn pipe() -> io::Result<(Sender, Receiver)> {
    let (reader, writer) = io::pipe()?;
    let sender = Sender::from_owned_fd_unchecked(writer.into())?;
    Ok((sender, Receiver::from_owned_fd_unchecked(reader.into())?))
}

/// How to open a FIFO. Neither end waits for the other to be opened.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    is_read_write: bool,
    is_unchecked: bool,
}

impl OpenOptions {
    /// Opens in one direction, and refuses what is not a FIFO.
    pub fn new() -> Self {
        Self::default()
    }

    /// Opens in both directions, so that a sender needs no reader, and a receiver never meets the
    /// end. Linux only.
    #[cfg(target_os = "linux")]
    pub fn read_write(&mut self, read_write: bool) -> &mut Self {
        self.is_read_write = read_write;
        self
    }

    /// Accepts a file that is not a FIFO.
    pub fn unchecked(&mut self, unchecked: bool) -> &mut Self {
        self.is_unchecked = unchecked;
        self
    }

    /// Opens the reading end. Its first read waits for a writer.
    pub fn open_receiver(&self, path: impl AsRef<Path>) -> io::Result<Receiver> {
        let file = self.open(path.as_ref(), false)?;
        match self.is_unchecked {
            true => Receiver::from_file_unchecked(file),
            false => Receiver::from_file(file),
        }
    }

    /// Opens the writing end, or fails with `ENXIO` if there is no reader.
    pub fn open_sender(&self, path: impl AsRef<Path>) -> io::Result<Sender> {
        let file = self.open(path.as_ref(), true)?;
        match self.is_unchecked {
            true => Sender::from_file_unchecked(file),
            false => Sender::from_file(file),
        }
    }

    fn open(&self, path: &Path, writes: bool) -> io::Result<File> {
        let mut options = File::options();
        options.read(!writes || self.is_read_write);
        options.write(writes || self.is_read_write);
        options
            .custom_flags(crate::sys::socket::NONBLOCKING)
            .open(path)
    }
}
