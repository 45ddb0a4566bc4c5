//! Any Unix descriptor that can be polled.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::{AsyncRead, AsyncWrite};

use crate::rt::context::thread_driver;
use crate::rt::driver::Source;
use crate::sys::poll::{Direction, probe, set_nonblocking};

/// Makes a pipe, a terminal, a device or any other Unix descriptor wait without blocking the thread.
///
/// It is [`AsyncRead`] and [`AsyncWrite`] where `T` is [`Read`] and [`Write`], and `&Async<T>` is
/// where `&T` is. A cancelled read or write has moved no bytes. Other calls go through
/// [`read_with`](Self::read_with) and [`write_with`](Self::write_with).
///
/// ```
/// use std::process::{Command, Stdio};
///
/// use futures::AsyncReadExt;
/// use twoply::{Awaitable, io::Async};
///
/// # fn main() -> std::io::Result<()> {
/// let mut child = Command::new("echo").arg("hi").stdout(Stdio::piped()).spawn()?;
/// let mut output = Async::new(child.stdout.take().unwrap())?;
/// let mut text = String::new();
/// output.read_to_string(&mut text).wait()?;
/// assert_eq!(text, "hi\n");
/// # child.wait()?;
/// # Ok(())
/// # }
/// ```
///
/// A regular file is always ready, so its reads block the thread: use [`fs`](crate::fs) for those.
/// One descriptor can have one `Async` on a thread; duplicate it to have more.
pub struct Async<T: AsFd>(Source<T>);

impl<T: AsFd> Async<T> {
    /// Adopts `io` on this thread, and makes it non-blocking.
    ///
    /// That mode is shared with every duplicate of the descriptor, in other processes too.
    pub fn new(io: T) -> io::Result<Self> {
        set_nonblocking(&io, true)?;
        Source::new(thread_driver(), io).map(Self)
    }

    /// The wrapped object.
    pub fn get_ref(&self) -> &T {
        self.0.get()
    }

    /// The wrapped object. It may be replaced, by one that is non-blocking too.
    ///
    /// The descriptor is registered afresh at the next wait, which costs two system calls.
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    /// Gives up the object, which stays non-blocking.
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }

    /// Waits until a read would return at once, with data, the end or an error.
    ///
    /// # Cancelling
    ///
    /// Has no effect on the descriptor.
    pub async fn readable(&self) -> io::Result<()> {
        self.read_with(|io| probe(io, Direction::Read)).await
    }

    /// Waits until a write would return at once, having written or failed.
    ///
    /// # Cancelling
    ///
    /// Has no effect on the descriptor.
    pub async fn writable(&self) -> io::Result<()> {
        self.write_with(|io| probe(io, Direction::Write)).await
    }

    /// Calls `operation` until it fails with neither `WouldBlock` nor `Interrupted`. After
    /// `WouldBlock`, which must come from the descriptor, waits for it to become readable.
    ///
    /// # Cancelling
    ///
    /// Every call so far has failed in one of those two ways.
    pub async fn read_with<R>(&self, operation: impl FnMut(&T) -> io::Result<R>) -> io::Result<R> {
        self.0.run(Direction::Read, operation).await
    }

    /// Like [`read_with`](Self::read_with), but waits for the descriptor to become writable.
    pub async fn write_with<R>(&self, operation: impl FnMut(&T) -> io::Result<R>) -> io::Result<R> {
        self.0.run(Direction::Write, operation).await
    }
}

/// Nothing is pinned: the object is only ever lent by plain reference.
impl<T: AsFd> Unpin for Async<T> {}

/// The two traits, for a way to reach the source and a way from its object to a reader or writer.
macro_rules! io_traits {
    ($type:ty, [$($reads:tt)+], [$($writes:tt)+], $poll:ident, |$io:ident| $object:expr) => {
        impl<T: AsFd> AsyncRead for $type where $($reads)+ {
            fn poll_read(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
                buffer: &mut [u8],
            ) -> Poll<io::Result<usize>> {
                let this = Pin::into_inner(self);
                this.0.$poll(Direction::Read, context, |$io| $object.read(buffer))
            }

            fn poll_read_vectored(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
                buffers: &mut [IoSliceMut<'_>],
            ) -> Poll<io::Result<usize>> {
                let this = Pin::into_inner(self);
                this.0.$poll(Direction::Read, context, |$io| $object.read_vectored(buffers))
            }
        }

        /// Closing only flushes. The other end sees the end of a pipe once this one is dropped.
        impl<T: AsFd> AsyncWrite for $type where $($writes)+ {
            fn poll_write(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
                bytes: &[u8],
            ) -> Poll<io::Result<usize>> {
                let this = Pin::into_inner(self);
                this.0.$poll(Direction::Write, context, |$io| $object.write(bytes))
            }

            fn poll_write_vectored(
                self: Pin<&mut Self>,
                context: &mut Context<'_>,
                slices: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                let this = Pin::into_inner(self);
                this.0.$poll(Direction::Write, context, |$io| $object.write_vectored(slices))
            }

            fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
                let this = Pin::into_inner(self);
                // With nothing to flush, there is no need to wait for room.
                this.0.assume_ready(Direction::Write);
                this.0.$poll(Direction::Write, context, |$io| $object.flush())
            }

            fn poll_close(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.poll_flush(context)
            }
        }
    };
}

io_traits!(Async<T>, [T: Read], [T: Write], poll_run_mut, |io| io);
io_traits!(&Async<T>, [for<'a> &'a T: Read], [for<'a> &'a T: Write], poll_run, |io| { io });

impl<T: AsFd> AsFd for Async<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.get_ref().as_fd()
    }
}

impl<T: AsFd> AsRawFd for Async<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.as_fd().as_raw_fd()
    }
}

impl_debug!(Async<T> where [T: AsFd + std::fmt::Debug], |this| (this.get_ref()));
