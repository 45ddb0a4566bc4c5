//! A closure that writes to a borrowed `AsyncWrite`.

use std::io::{self, IoSlice, Write};
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use futures_core::future::FusedFuture;
use futures_io::AsyncWrite;

use super::requests::Requests;
use super::{CHUNK, append};
use crate::stackful::{Builder, FiberFuture, or_panic};

/// Runs `body` on a fiber with a blocking writer over `sink`, and gives what `body` returns.
///
/// A write returns once `sink` has taken the bytes, so every error reaches `body`. For a library
/// that writes a few bytes at a time, put a `BufWriter` on either side. `sink` is flushed only when
/// `body` calls `flush`, and is never closed.
///
/// A write that has to wait, or a [`wait`](crate::Awaitable::wait) of the closure's own, makes the
/// future pending. A panic in `body` reaches whoever polls.
///
/// # Cancelling
///
/// Dropping the future [cancels](crate::stackful#cancellation) the fiber. Each write then fails
/// with an error that holds [`Cancelled`](crate::Cancelled). `sink` may have taken a part of the
/// one that was in progress.
///
/// # Panics
///
/// If no stack can be had. [`Builder::with_writer`] returns an error instead.
///
/// # Examples
///
/// ```
/// use twoply::io::with_writer;
///
/// let mut sink = Vec::new();
/// let written = with_writer(&mut sink, |writer| serde_json::to_writer(writer, &[1, 2]));
/// futures::executor::block_on(written)?;
/// assert_eq!(sink, b"[1,2]");
/// # std::io::Result::Ok(())
/// ```
#[track_caller]
pub fn with_writer<W, T: 'static, F>(sink: &mut W, body: F) -> WithWriter<'_, W, T>
where
    W: AsyncWrite + Unpin + ?Sized,
    F: FnOnce(&mut dyn Write) -> T + 'static,
{
    or_panic(Builder::new().with_writer(sink, body))
}

impl Builder {
    /// As [`io::with_writer`](with_writer).
    pub fn with_writer<W, T: 'static, F>(
        self,
        sink: &mut W,
        body: F,
    ) -> io::Result<WithWriter<'_, W, T>>
    where
        W: AsyncWrite + Unpin + ?Sized,
        F: FnOnce(&mut dyn Write) -> T + 'static,
    {
        let calls = Rc::new(Requests::new());
        let mut writer = Writer {
            calls: Rc::clone(&calls),
            last: Call::default(),
        };
        let fiber = self.awaitable(move || body(&mut writer))?;
        Ok(WithWriter { fiber, calls, sink })
    }
}

/// A write, or a flush if the chunk is empty. The same value goes back as the answer.
#[derive(Default)]
struct Call {
    chunk: Vec<u8>,
    written: usize,
    error: Option<io::Error>,
}

impl Call {
    /// Writes the whole chunk, so that a sink that takes little at a time costs no more copies.
    fn poll_on<W: AsyncWrite + Unpin + ?Sized>(
        &mut self,
        sink: &mut W,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        let mut sink = Pin::new(sink);
        if self.chunk.is_empty() {
            return sink.poll_flush(context);
        }
        while self.written < self.chunk.len() {
            let rest = &self.chunk[self.written..];
            match ready!(sink.as_mut().poll_write(context, rest))? {
                0 => break,
                count => self.written += count,
            }
        }
        Poll::Ready(Ok(()))
    }
}

struct Writer {
    calls: Rc<Requests<Call, Call>>,
    last: Call,
}

impl Writer {
    #[inline]
    fn call(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        // An error that cut a write short is reported by the call after it.
        self.last.error.take().map_or(Ok(()), Err)?;
        let mut call = mem::take(&mut self.last);
        call.written = 0;
        call.chunk.clear();
        for slice in slices {
            append(&mut call.chunk, slice);
        }
        self.last = self.calls.ask(call)?;
        match self.last.written {
            0 => self.last.error.take().map_or(Ok(0), Err),
            count => Ok(count),
        }
    }
}

impl Write for Writer {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Windows allows a slice no more than 4 GiB.
        self.write_vectored(&[IoSlice::new(&bytes[..bytes.len().min(CHUNK)])])
    }

    #[inline]
    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        match slices.iter().all(|slice| slice.is_empty()) {
            true => Ok(0),
            false => self.call(slices),
        }
    }

    #[inline]
    fn flush(&mut self) -> io::Result<()> {
        self.call(&[]).map(drop)
    }
}

/// The future that [`with_writer`] makes.
#[must_use = "futures do nothing unless polled"]
pub struct WithWriter<'a, W: ?Sized, T> {
    fiber: FiberFuture<T>,
    calls: Rc<Requests<Call, Call>>,
    sink: &'a mut W,
}

impl<W: AsyncWrite + Unpin + ?Sized, T> Future for WithWriter<'_, W, T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let Self { fiber, calls, sink } = self.get_mut();
        calls.run(fiber, context, |call, context| {
            call.error = ready!(call.poll_on(*sink, context)).err();
            Poll::Ready(mem::take(call))
        })
    }
}

impl<W: AsyncWrite + Unpin + ?Sized, T> FusedFuture for WithWriter<'_, W, T> {
    fn is_terminated(&self) -> bool {
        self.fiber.is_terminated()
    }
}

impl_debug!(WithWriter<'a, W, T> where [W: ?Sized], |this| (this.fiber));
