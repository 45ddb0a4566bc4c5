//! A closure that writes, as something to read from.

use std::io::{self, BufRead, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use futures_io::AsyncRead;

use super::copy_some;
use super::producer::Producer;
use crate::stackful::{Builder, or_panic};

/// Makes a reader of the bytes that `body` writes.
///
/// `body` runs on a fiber, and only while the reader wants more. Each write lasts until its bytes
/// have been read, straight from the slice that it was given, so the reader holds no buffer. A
/// blocking read returns the bytes of one write at most: give a library that writes a few at a time
/// a [`BufWriter`](io::BufWriter). An asynchronous read gathers writes until `body` has to wait.
///
/// A [`wait`](crate::Awaitable::wait) in `body` makes an asynchronous read pending, and in a
/// blocking read acts as a `wait` in the caller. A panic in `body` reaches the caller.
///
/// # Errors
///
/// The error that `body` returns follows the bytes that it wrote. After that, or after a panic,
/// every read fails.
///
/// # Cancelling
///
/// Dropping the reader [cancels](crate::stackful#cancellation) the fiber. Its writes then fail with
/// an error that holds [`Cancelled`](crate::Cancelled). Giving up on one read loses no bytes.
///
/// # Panics
///
/// If no stack can be had. [`Builder::reader_from`] returns an error instead.
///
/// # Examples
///
/// ```
/// use std::io::BufRead;
/// use twoply::io::reader_from;
///
/// let squares = reader_from(|writer| (1..).try_for_each(|n: u64| writeln!(writer, "{}", n * n)));
/// assert_eq!(squares.lines().nth(11).unwrap()?, "144");
/// # std::io::Result::Ok(())
/// ```
#[inline]
#[track_caller]
pub fn reader_from<F>(body: F) -> ReaderFrom
where
    F: FnOnce(&mut dyn Write) -> io::Result<()> + 'static,
{
    or_panic(Builder::new().reader_from(body))
}

impl Builder {
    /// As [`io::reader_from`](reader_from).
    #[inline]
    pub fn reader_from<F>(self, body: F) -> io::Result<ReaderFrom>
    where
        F: FnOnce(&mut dyn Write) -> io::Result<()> + 'static,
    {
        Ok(ReaderFrom {
            producer: Producer::new(self, body)?,
            position: 0,
        })
    }
}

/// The reader that [`reader_from`] makes. Blocking and asynchronous reads may be mixed.
#[must_use = "the closure does not run unless this is read"]
pub struct ReaderFrom {
    producer: Producer,
    /// How many of the producer's bytes have been read.
    position: usize,
}

impl ReaderFrom {
    #[inline]
    fn unread(&self) -> &[u8] {
        &self.producer.bytes()[self.position..]
    }
}

impl Read for ReaderFrom {
    #[inline]
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        if target.is_empty() {
            return Ok(0);
        }
        let count = copy_some(self.fill_buf()?, target);
        self.position += count;
        Ok(count)
    }

    // The default zeroes the vector's room before each read.
    #[inline]
    fn read_to_end(&mut self, target: &mut Vec<u8>) -> io::Result<usize> {
        let start = target.len();
        while let bytes @ [_, ..] = self.fill_buf()? {
            target.try_reserve(bytes.len())?;
            target.extend_from_slice(bytes);
            self.position += bytes.len();
        }
        Ok(target.len() - start)
    }
}

impl BufRead for ReaderFrom {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread().is_empty() {
            self.position = 0;
            self.producer.advance()?;
            if self.unread().is_empty() {
                self.producer.outcome()?;
            }
        }
        Ok(self.unread())
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.position += count.min(self.unread().len());
    }
}

impl AsyncRead for ReaderFrom {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        let mut filled = 0;
        while filled < target.len() {
            if this.unread().is_empty() {
                this.position = 0;
                let advance = this.producer.poll_advance(context);
                match (this.unread(), filled) {
                    ([], 0) => return advance.map(|()| this.producer.outcome().map(|()| 0)),
                    ([], _) => break,
                    _ => {}
                }
            }
            let count = copy_some(this.unread(), &mut target[filled..]);
            this.position += count;
            filled += count;
        }
        Poll::Ready(Ok(filled))
    }
}

impl_debug!(ReaderFrom, |this| { unread: this.unread().len(), .. });
