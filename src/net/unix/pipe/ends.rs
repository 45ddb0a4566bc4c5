//! The two ends of a pipe.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileTypeExt;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};

use crate::rt::context::thread_driver;
use crate::rt::driver::Source;
use crate::sys::poll::{Direction, probe, set_nonblocking};
use crate::sys::socket::is_open_for;

/// The writing end of a pipe. A cancelled write has written nothing.
///
/// Closing does nothing: the reader meets the end once every sender is dropped.
pub struct Sender {
    source: Source<File>,
}

/// The reading end of a pipe. A cancelled read has taken no bytes.
pub struct Receiver {
    source: Source<File>,
    /// Until a FIFO has had a writer, a read would report its end.
    has_been_ready: Cell<bool>,
}

macro_rules! end {
    ($end:ident { $($field:ident)? }, $direction:ident, $wait:ident, $poll:ident) => {
        impl $end {
            /// Adopts this end of a pipe or a FIFO on this thread, and makes it non-blocking.
            pub fn from_file(file: File) -> io::Result<Self> {
                let is_pipe = file.metadata()?.file_type().is_fifo();
                if !is_pipe || !is_open_for(&file, Direction::$direction)? {
                    let cause = concat!("this is not a pipe's end that a `", stringify!($end), "` can use");
                    return Err(io::Error::new(ErrorKind::InvalidInput, cause));
                }
                Self::from_file_unchecked(file)
            }

            /// [`from_file`](Self::from_file), whatever the file is.
            pub fn from_file_unchecked(file: File) -> io::Result<Self> {
                set_nonblocking(&file, true)?;
                let source = Source::new(thread_driver(), file)?;
                Ok(Self { source $(, $field: Cell::default())? })
            }

            /// [`from_file`](Self::from_file) for a descriptor.
            pub fn from_owned_fd(descriptor: OwnedFd) -> io::Result<Self> {
                Self::from_file(descriptor.into())
            }

            /// [`from_file_unchecked`](Self::from_file_unchecked) for a descriptor.
            pub fn from_owned_fd_unchecked(descriptor: OwnedFd) -> io::Result<Self> {
                Self::from_file_unchecked(descriptor.into())
            }

            /// Gives up the descriptor, and makes it blocking, as other programs expect.
            pub fn into_blocking_fd(self) -> io::Result<OwnedFd> {
                set_nonblocking(&self, false)?;
                self.into_nonblocking_fd()
            }

            /// Gives up the descriptor as it is.
            pub fn into_nonblocking_fd(self) -> io::Result<OwnedFd> {
                Ok(self.source.into_inner().into())
            }

            /// Waits until a call would return at once. Cancelling it has no effect.
            pub async fn $wait(&self) -> io::Result<()> {
                let direction = Direction::$direction;
                self.source.run(direction, |file| probe(file, direction)).await
            }

            #[doc = concat!("One poll of [`", stringify!($wait), "`](Self::", stringify!($wait), ").")]
            pub fn $poll(&self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
                let direction = Direction::$direction;
                self.source.poll_run(direction, context, |file| probe(file, direction))
            }

            /// Runs a system call of your own if the pipe is ready, and else fails with `WouldBlock`.
            pub fn try_io<R>(&self, operation: impl FnOnce() -> io::Result<R>) -> io::Result<R> {
                probe(self, Direction::$direction).and_then(|()| operation())
            }
        }

        #[cfg(feature = "io-util")]
        impl $end {
            pub(crate) fn direct(&self) -> &dyn crate::net::Direct {
                &self.source
            }
        }

        handle_traits!($end, |end| end.source.get());
    };
}

end!(Sender {}, Write, writable, poll_write_ready);
end!(Receiver { has_been_ready }, Read, readable, poll_read_ready);

impl Sender {
    /// Writes what fits, or fails with `WouldBlock`.
    pub fn try_write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.source.get().write(bytes)
    }

    /// [`try_write`](Self::try_write) from several slices, in one system call.
    pub fn try_write_vectored(&self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.source.get().write_vectored(slices)
    }
}

impl Receiver {
    /// Reads what has arrived, or fails with `WouldBlock`.
    pub fn try_read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.once_written_to()?.read(buffer)
    }

    /// [`try_read`](Self::try_read) into several buffers, filled in order.
    pub fn try_read_vectored(&self, buffers: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        self.once_written_to()?.read_vectored(buffers)
    }

    fn once_written_to(&self) -> io::Result<&File> {
        if !self.has_been_ready.get() {
            probe(self, Direction::Read)?;
            self.has_been_ready.set(true);
        }
        Ok(self.source.get())
    }
}

impl AsyncRead for Receiver {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if buffer.is_empty() {
            return Poll::Ready(Ok(0));
        }
        self.source
            .poll_run(Direction::Read, context, |_| self.try_read(buffer))
    }
}

impl AsyncWrite for Sender {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.source
            .poll_run(Direction::Write, context, |_| self.try_write(bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.source.poll_run(Direction::Write, context, |_| {
            self.try_write_vectored(slices)
        })
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_close(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}
