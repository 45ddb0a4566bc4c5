//! A closure that reads from a borrowed `AsyncBufRead`.

use std::cell::Cell;
use std::io::{self, BufRead};
use std::mem;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use futures_core::future::FusedFuture;
use futures_io::AsyncBufRead;

use super::append;
use super::chunk_reader::ChunkReader;
use super::requests::Requests;
use crate::stackful::{Builder, FiberFuture, or_panic};

const FIRST_CHUNK: usize = 2048;

/// Runs `body` on a fiber with a blocking reader over `source`, and gives what `body` returns.
///
/// `source` loses exactly the bytes that `body` consumed, however the future ends, so asynchronous
/// code can carry on from there. A read that has to wait, or a [`wait`](crate::Awaitable::wait) of
/// the closure's own, makes the future pending. A panic in `body` reaches whoever polls.
///
/// # Cancelling
///
/// Dropping the future [cancels](crate::stackful#cancellation) the fiber. Each read that needs
/// `source` then fails with an error that holds [`Cancelled`](crate::Cancelled).
///
/// # Panics
///
/// If no stack can be had. [`Builder::with_reader`] returns an error instead.
///
/// # Examples
///
/// ```
/// use futures::io::{AsyncReadExt, Cursor};
/// use twoply::io::with_reader;
///
/// # futures::executor::block_on(async {
/// let mut source = Cursor::new("[1, 2] and the rest");
/// let numbers = with_reader(&mut source, |reader| {
///     serde_json::Deserializer::from_reader(reader).into_iter::<Vec<u8>>().next()
/// });
/// assert_eq!(numbers.await.unwrap()?, [1, 2]);
///
/// let mut rest = String::new();
/// source.read_to_string(&mut rest).await?;
/// assert_eq!(rest, " and the rest");
/// # std::io::Result::Ok(())
/// # }).unwrap();
/// ```
#[track_caller]
pub fn with_reader<R, T: 'static, F>(source: &mut R, body: F) -> WithReader<'_, R, T>
where
    R: AsyncBufRead + Unpin + ?Sized,
    F: FnOnce(&mut dyn BufRead) -> T + 'static,
{
    or_panic(Builder::new().with_reader(source, body))
}

impl Builder {
    /// As [`io::with_reader`](with_reader).
    pub fn with_reader<R, T: 'static, F>(
        self,
        source: &mut R,
        body: F,
    ) -> io::Result<WithReader<'_, R, T>>
    where
        R: AsyncBufRead + Unpin + ?Sized,
        F: FnOnce(&mut dyn BufRead) -> T + 'static,
    {
        let shared = Rc::new(Shared {
            refills: Requests::new(),
            consumed: Cell::new(0),
        });
        let source = Source(source, Rc::clone(&shared));
        let fiber = self.awaitable(move || {
            let refill = |chunk| shared.refills.ask(chunk)?;
            body(&mut ChunkReader::new(Vec::new(), &shared.consumed, refill))
        })?;
        Ok(WithReader { fiber, source })
    }
}

struct Shared {
    /// Requests for a copy of the bytes that the source has buffered.
    refills: Requests<Vec<u8>, io::Result<Vec<u8>>>,
    /// How many bytes the closure has consumed that the source still holds.
    consumed: Cell<usize>,
}

/// The source, which drops the bytes that the closure has consumed when this is dropped.
struct Source<'a, R: AsyncBufRead + Unpin + ?Sized>(&'a mut R, Rc<Shared>);

impl<R: AsyncBufRead + Unpin + ?Sized> Source<'_, R> {
    fn catch_up(&mut self) {
        let count = self.1.consumed.take();
        if count > 0 {
            Pin::new(&mut *self.0).consume(count);
        }
    }
}

impl<R: AsyncBufRead + Unpin + ?Sized> Drop for Source<'_, R> {
    fn drop(&mut self) {
        self.catch_up();
    }
}

/// The future that [`with_reader`] makes.
#[must_use = "futures do nothing unless polled"]
pub struct WithReader<'a, R: AsyncBufRead + Unpin + ?Sized, T> {
    /// First, since the closure may consume more while it is being cancelled.
    fiber: FiberFuture<T>,
    source: Source<'a, R>,
}

impl<R: AsyncBufRead + Unpin + ?Sized, T> Future for WithReader<'_, R, T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
        let Self { fiber, source } = self.get_mut();
        let Source(object, shared) = source;
        // Each poll ends with the source up to date, since the future may then be forgotten.
        let mut source = Source(&mut **object, Rc::clone(shared));
        shared.refills.run(fiber, context, |chunk, context| {
            source.catch_up();
            let buffered = Pin::new(&mut *source.0).poll_fill_buf(context);
            buffered.map_ok(|bytes| {
                // The copies start small, since the closure may want only a header.
                let limit = (2 * chunk.capacity()).max(FIRST_CHUNK);
                append(chunk, &bytes[..bytes.len().min(limit)]);
                mem::take(chunk)
            })
        })
    }
}

impl<R: AsyncBufRead + Unpin + ?Sized, T> FusedFuture for WithReader<'_, R, T> {
    fn is_terminated(&self) -> bool {
        self.fiber.is_terminated()
    }
}

impl_debug!(WithReader<'a, R, T> where [R: AsyncBufRead + Unpin + ?Sized], |this| (this.fiber));
