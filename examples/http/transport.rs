//! All that hyper needs from a runtime: its two I/O traits.

use std::cell::Cell;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::io::{AsyncRead, AsyncWrite};
use hyper::rt::ReadBufCursor;
use twoply::net::TcpStream;

pub struct Transport<'a> {
    stream: TcpStream,
    /// Set whenever a read or a write completes.
    moved: &'a Cell<bool>,
}

impl<'a> Transport<'a> {
    pub fn new(stream: TcpStream, moved: &'a Cell<bool>) -> Self {
        Self { stream, moved }
    }
}

impl hyper::rt::Read for Transport<'_> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        mut target: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        // `AsyncRead` takes initialised memory, so ask for no more than is worth zeroing.
        let space = target.initialize_unfilled_to(target.remaining().min(16 * 1024));
        let count = ready!(Pin::new(&mut self.stream).poll_read(context, space))?;
        self.moved.set(true);
        // SAFETY: `count` is within `space`, all of which is initialised.
        unsafe { target.advance(count) };
        Poll::Ready(Ok(()))
    }
}

impl hyper::rt::Write for Transport<'_> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = ready!(Pin::new(&mut self.stream).poll_write(context, bytes));
        self.moved.set(true);
        Poll::Ready(written)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_close(context)
    }
}
