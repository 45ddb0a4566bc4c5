//! Scripted I/O objects, and ways to run a fiber by hand.

use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::io::{AsyncRead, AsyncSeek, AsyncWrite};
use tokio_test::io::{Builder, Mock};
use tokio_util::compat::{Compat, TokioAsyncReadCompatExt};
use twoply::io::SyncIo;

/// An object that follows `script`, and makes its caller wait before each step.
pub fn scripted(script: &mut Builder) -> SyncIo<Hesitant<Compat<Mock>>> {
    SyncIo::new(Hesitant::new(script.build().compat()))
}

pub fn on_fiber<T: 'static>(body: impl FnOnce() -> T + 'static) -> T {
    twoply::block_on(twoply::stackful::awaitable(body))
}

/// Answers every other poll with `Pending`.
pub struct Hesitant<T> {
    pub inner: T,
    pub calls: usize,
    has_waited: bool,
}

impl<T: Unpin> Hesitant<T> {
    pub fn new(inner: T) -> Self {
        Self {
            inner,
            calls: 0,
            has_waited: false,
        }
    }

    fn step<R>(
        &mut self,
        context: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut T>, &mut Context<'_>) -> Poll<R>,
    ) -> Poll<R> {
        self.has_waited = !self.has_waited;
        if self.has_waited {
            context.waker().wake_by_ref();
            return Poll::Pending;
        }
        self.calls += 1;
        poll(Pin::new(&mut self.inner), context)
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Hesitant<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        self.step(context, |inner, context| inner.poll_read(context, target))
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Hesitant<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.step(context, |inner, context| inner.poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.step(context, AsyncWrite::poll_flush)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.step(context, AsyncWrite::poll_close)
    }
}

impl<T: AsyncSeek + Unpin> AsyncSeek for Hesitant<T> {
    fn poll_seek(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        self.step(context, |inner, context| inner.poll_seek(context, target))
    }
}

/// A peer that neither sends nor receives.
pub struct Stalled;

impl AsyncRead for Stalled {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context<'_>,
        _: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        Poll::Pending
    }
}

impl AsyncWrite for Stalled {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, _: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Pending
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Pending
    }

    fn poll_close(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Pending
    }
}
