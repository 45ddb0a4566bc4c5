//! The read buffer behind `SyncIo`.

use std::cell::Cell;
use std::io::{self, ErrorKind, IoSlice, SeekFrom};
use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};

use super::shared_cursor::Sharing;

pub(super) const DEFAULT_CAPACITY: usize = 8 * 1024;

thread_local! {
    /// A reader that has to wait leaves its empty buffer here, so that idle streams hold none.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

/// An asynchronous I/O object, together with the bytes that were read from it but not yet used.
///
/// [`SyncIo::into_inner`](super::SyncIo::into_inner) returns one. It implements whichever of the
/// [`futures::io`](futures_io) traits `T` does, and carries on where the synchronous code stopped.
pub struct ReadAhead<T> {
    inner: T,
    /// The bytes from `position` on are unread.
    buffer: Vec<u8>,
    position: usize,
    capacity: usize,
    sharing: Sharing<T>,
}

impl<T> ReadAhead<T> {
    pub(super) fn new(capacity: usize, inner: T) -> Self {
        Self {
            inner,
            buffer: Vec::new(),
            position: 0,
            capacity,
            sharing: Sharing::Unreported,
        }
    }

    /// The underlying object.
    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    /// The underlying object. Reading it directly skips the bytes in [`buffer`](Self::buffer).
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// The bytes that have been read from the underlying object but not yet used.
    #[inline]
    pub fn buffer(&self) -> &[u8] {
        &self.buffer[self.position..]
    }

    /// The underlying object, and the bytes that come before what it will read next.
    pub fn into_parts(mut self) -> (T, Vec<u8>) {
        self.buffer.drain(..self.position);
        (self.inner, self.buffer)
    }

    #[inline]
    pub(super) fn next_byte(&mut self) -> Option<u8> {
        let byte = *self.buffer.get(self.position)?;
        self.position += 1;
        Some(byte)
    }

    #[inline]
    pub(super) fn advance(&mut self, count: usize) {
        self.position += count.min(self.buffer().len());
    }

    /// Moves as many unread bytes as fit into `target`.
    #[inline]
    pub(super) fn copy_out(&mut self, target: &mut [u8]) -> usize {
        let count = target.len().min(self.buffer().len());
        target[..count].copy_from_slice(&self.buffer()[..count]);
        self.position += count;
        count
    }

    fn discard(&mut self) {
        self.position = self.buffer.len();
    }

    #[inline(never)]
    fn resize(&mut self) {
        let lacking = self.capacity.saturating_sub(self.buffer.len());
        self.buffer.reserve_exact(lacking);
        self.buffer.resize(self.capacity, 0);
    }

    /// Empties the buffer, and gives it up unless the caller asked for a large one.
    #[inline]
    fn release(&mut self) {
        if (1..=DEFAULT_CAPACITY).contains(&self.buffer.capacity()) {
            let buffer = mem::take(&mut self.buffer);
            let _ = SPARE.try_with(|spare| spare.set(buffer));
        }
        self.discard();
    }
}

impl<T: AsyncRead + Unpin> ReadAhead<T> {
    /// Reads once, if nothing is left unread.
    #[inline]
    pub(super) fn poll_fill(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if !self.buffer().is_empty() {
            return Poll::Ready(Ok(()));
        }
        if self.buffer.capacity() == 0 {
            let _ = SPARE.try_with(|spare| spare.swap(Cell::from_mut(&mut self.buffer)));
        }
        if self.buffer.len() != self.capacity {
            self.resize();
        }
        // Should the read panic, nothing counts as unread.
        self.discard();
        let read = |buffer: &mut [u8]| Pin::new(&mut self.inner).poll_read(context, buffer);
        let polled = self.sharing.observe(&mut self.buffer, read);
        match polled {
            // Moving a few bytes to the end costs less than zeroing the rest for the next read.
            Poll::Ready(Ok(count @ 1..)) if count < self.capacity / 4 => {
                self.position = self.capacity - count;
                self.buffer.copy_within(..count, self.position);
            }
            Poll::Ready(Ok(count @ 1..)) => {
                self.position = 0;
                self.buffer.truncate(count);
            }
            _ => self.release(),
        }
        polled.map_ok(drop)
    }
}

impl<T: AsyncSeek + Unpin> ReadAhead<T> {
    pub(super) fn note_shared_cursor(&mut self) {
        self.sharing = Sharing::Seeks(|inner, context, to| Pin::new(inner).poll_seek(context, to));
    }
}

impl<T: AsyncWrite + Unpin> ReadAhead<T> {
    /// Makes a write, having given the unread bytes back if it would otherwise land after them.
    #[inline]
    fn poll_write_with(
        &mut self,
        context: &mut Context<'_>,
        write: impl FnOnce(Pin<&mut T>, &mut Context<'_>) -> Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        let unread = self.buffer().len();
        if unread == 0 || self.sharing.is_separate() {
            return write(Pin::new(&mut self.inner), context);
        }
        match &self.sharing {
            Sharing::File(lead) => {
                let (polled, mut is_taken) =
                    lead.offer(unread, || write(Pin::new(&mut self.inner), context));
                // The write has gone elsewhere, or into a buffer. A flush tells which, and a `File`
                // resumes a write that is left pending.
                if !is_taken && let Poll::Ready(Ok(_)) = polled {
                    (_, is_taken) =
                        lead.offer(unread, || Pin::new(&mut self.inner).poll_flush(context));
                }
                if is_taken {
                    self.discard();
                }
                return polled;
            }
            Sharing::Seeks(seek) => {
                match ready!(seek(
                    &mut self.inner,
                    context,
                    SeekFrom::Current(-(unread as i64))
                )) {
                    Ok(_) => self.discard(),
                    // A pipe or a terminal: its two directions are separate after all.
                    Err(error) if error.kind() == ErrorKind::NotSeekable => {
                        self.sharing = Sharing::Separate;
                    }
                    Err(error) => return Poll::Ready(Err(error)),
                }
            }
            _ => {
                let cause = "this object reads and writes at one cursor, which reading ahead has \
                    moved; wrap it with `SyncIo::seekable` instead of `SyncIo::new`, or use a \
                    `SyncIo` for each direction if they are separate";
                return Poll::Ready(Err(io::Error::new(ErrorKind::Unsupported, cause)));
            }
        }
        write(Pin::new(&mut self.inner), context)
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for ReadAhead<T> {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        if target.is_empty() {
            return Poll::Ready(Ok(0));
        }
        if this.buffer().is_empty() && target.len() >= this.capacity {
            this.release();
            return Pin::new(&mut this.inner).poll_read(context, target);
        }
        ready!(this.poll_fill(context))?;
        this.sharing.report_buffered();
        Poll::Ready(Ok(this.copy_out(target)))
    }
}

impl<T: AsyncRead + Unpin> AsyncBufRead for ReadAhead<T> {
    fn poll_fill_buf(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.get_mut();
        ready!(this.poll_fill(context))?;
        Poll::Ready(Ok(this.buffer()))
    }

    fn consume(mut self: Pin<&mut Self>, count: usize) {
        self.advance(count);
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for ReadAhead<T> {
    #[inline]
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_with(context, |inner, context| inner.poll_write(context, bytes))
    }

    #[inline]
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_with(context, |inner, context| {
            inner.poll_write_vectored(context, slices)
        })
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_flush(context)
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_close(context)
    }
}

impl<T: AsyncSeek + Unpin> AsyncSeek for ReadAhead<T> {
    fn poll_seek(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        let this = self.get_mut();
        this.note_shared_cursor();
        let unread = this.buffer().len() as i64;
        let inner = Pin::new(&mut this.inner);
        let target = match target {
            SeekFrom::Current(skip) if (0..=unread).contains(&skip) => {
                let end = ready!(inner.poll_seek(context, SeekFrom::Current(0)))?;
                let Some(start) = end.checked_sub(unread as u64) else {
                    let cause = "the object's cursor stands before the bytes read from it";
                    return Poll::Ready(Err(io::Error::other(cause)));
                };
                this.advance(skip as usize);
                return Poll::Ready(Ok(start + skip as u64));
            }
            // A distance that saturates lies before the start either way, and is refused below.
            SeekFrom::Current(distance) => SeekFrom::Current(distance.saturating_sub(unread)),
            absolute => absolute,
        };
        let position = ready!(inner.poll_seek(context, target))?;
        this.discard();
        Poll::Ready(Ok(position))
    }
}

impl_debug!(ReadAhead<T> where [T: std::fmt::Debug], |this| { inner: this.inner, unread: this.buffer().len() });
