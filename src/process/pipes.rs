//! Our ends of a child's standard streams.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd as Owned, RawFd};
#[cfg(windows)]
use std::os::windows::io::{
    AsHandle, AsRawHandle, BorrowedHandle, OwnedHandle as Owned, RawHandle,
};
use std::pin::Pin;
use std::process::{self, Stdio};
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};

use super::platform;
use crate::fs::watcher::Patience;

struct Pipe {
    /// `None` once it is closed.
    io: Option<platform::Pipe>,
    patience: Patience,
}

impl Pipe {
    fn new(end: impl Into<Owned>) -> io::Result<Self> {
        let io = Some(platform::adopt(end.into().into())?);
        let patience = Patience::default();
        Ok(Self { io, patience })
    }

    fn poll<T>(
        &mut self,
        call: impl FnOnce(Pin<&mut platform::Pipe>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let io = self.io.as_mut().ok_or_else(closed)?;
        self.patience.note(call(Pin::new(io)))
    }

    #[track_caller]
    fn lend(&self) -> &platform::Pipe {
        (self.io.as_ref()).expect("a closed `ChildStdin` has no pipe to lend; borrow it earlier")
    }

    fn release(self) -> io::Result<Owned> {
        platform::release(self.io.ok_or_else(closed)?).map(Owned::from)
    }
}

fn closed() -> io::Error {
    io::Error::new(ErrorKind::BrokenPipe, "this `ChildStdin` has been closed")
}

impl_format!(Debug for Pipe, |this, formatter| this.io.fmt(formatter));

/// The pipe to a child's standard input. Closing or dropping it shows the child the end.
///
/// Once it is closed, writes fail, and asking for its descriptor or handle panics.
///
/// On Unix a cancelled write has written nothing. On Windows it is finished, and the next write of the
/// same bytes resumes it, as with a [`File`](crate::fs::File).
#[derive(Debug)]
pub struct ChildStdin(Pipe);

/// The pipe from a child's standard output. A cancelled read loses nothing.
#[derive(Debug)]
pub struct ChildStdout(Pipe);

/// The pipe from a child's standard error. A cancelled read loses nothing.
#[derive(Debug)]
pub struct ChildStderr(Pipe);

macro_rules! conversions {
    ($($type:ident),+) => {$(
        impl $type {
            /// Adopts a pipe of a child that std has started.
            pub fn from_std(pipe: process::$type) -> io::Result<Self> {
                Pipe::new(pipe).map(Self)
            }

            /// Gives up the descriptor, in blocking mode.
            #[cfg(unix)]
            pub fn into_owned_fd(self) -> io::Result<Owned> {
                self.0.release()
            }

            /// Gives up the handle. It fails while a cancelled read or write is unfinished.
            #[cfg(windows)]
            pub fn into_owned_handle(self) -> io::Result<Owned> {
                self.0.release()
            }
        }

        /// Hands the pipe to another child.
        impl TryFrom<$type> for Stdio {
            type Error = io::Error;

            fn try_from(pipe: $type) -> io::Result<Self> {
                // On Windows std has to know that this is a child's pipe, and not just a handle.
                Ok(process::$type::from(pipe.0.release()?).into())
            }
        }

        #[cfg(unix)]
        impl AsFd for $type {
            fn as_fd(&self) -> BorrowedFd<'_> {
                self.0.lend().as_fd()
            }
        }

        #[cfg(unix)]
        impl AsRawFd for $type {
            fn as_raw_fd(&self) -> RawFd {
                self.as_fd().as_raw_fd()
            }
        }

        #[cfg(windows)]
        impl AsHandle for $type {
            fn as_handle(&self) -> BorrowedHandle<'_> {
                self.0.lend().as_handle()
            }
        }

        #[cfg(windows)]
        impl AsRawHandle for $type {
            fn as_raw_handle(&self) -> RawHandle {
                self.as_handle().as_raw_handle()
            }
        }
    )+};
}

conversions!(ChildStdin, ChildStdout, ChildStderr);

macro_rules! reading {
    ($($type:ident),+) => {$(
        impl AsyncRead for $type {
            fn poll_read(
                mut self: Pin<&mut Self>,
                context: &mut Context<'_>,
                buffer: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                self.0.poll(|io| io.poll_read(context, buffer))
            }

            fn poll_read_vectored(
                mut self: Pin<&mut Self>,
                context: &mut Context<'_>,
                buffers: &mut [IoSliceMut<'_>],
            ) -> Poll<io::Result<usize>> {
                self.0.poll(|io| io.poll_read_vectored(context, buffers))
            }
        }
    )+};
}

reading!(ChildStdout, ChildStderr);

impl AsyncWrite for ChildStdin {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.0.poll(|io| io.poll_write(context, bytes))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.0.poll(|io| io.poll_write_vectored(context, slices))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        match self.0.io {
            Some(_) => self.0.poll(|io| io.poll_flush(context)),
            None => Poll::Ready(Ok(())),
        }
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let flushed = ready!(self.as_mut().poll_flush(context));
        self.0.io = None;
        Poll::Ready(flushed)
    }
}
