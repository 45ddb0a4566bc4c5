//! A closure that reads, as something to write to.

use std::cell::Cell;
use std::io::{self, BufRead, ErrorKind, Write};
use std::mem;

use super::append;
use super::chunk_reader::ChunkReader;
use crate::stackful::{Builder, Coroutine, OwnContext, or_panic};
use crate::{Status, Step};

/// Makes a writer whose bytes `body` reads. [`finish`](WriterInto::finish) gives what it returns.
///
/// Each write runs `body`, on a fiber, until it has consumed those bytes and wants more. A
/// [`wait`](crate::Awaitable::wait) or a panic in it acts as one in the caller of `write`.
///
/// As with a pipe, a write of bytes that `body` has returned without reading fails with
/// [`BrokenPipe`](ErrorKind::BrokenPipe). `finish` then tells why it stopped.
///
/// # Cancelling
///
/// Dropping the writer [cancels](crate::stackful#cancellation) the fiber. Its reads then fail with
/// an error that holds [`Cancelled`](crate::Cancelled), so it never takes a part of the input for
/// the whole.
///
/// # Panics
///
/// If no stack can be had. [`Builder::writer_into`] returns an error instead.
///
/// # Examples
///
/// ```
/// use std::io::Write;
/// use twoply::io::writer_into;
///
/// let mut parser = writer_into(|reader| serde_json::from_reader::<_, Vec<u8>>(reader));
/// parser.write_all(b"[1, ")?;
/// parser.write_all(b"2]")?;
/// assert_eq!(parser.finish()?, [1, 2]);
/// # std::io::Result::Ok(())
/// ```
#[track_caller]
pub fn writer_into<T: 'static, F>(body: F) -> WriterInto<T>
where
    F: FnOnce(&mut dyn BufRead) -> T + 'static,
{
    or_panic(Builder::new().writer_into(body))
}

impl Builder {
    /// As [`io::writer_into`](writer_into).
    pub fn writer_into<T: 'static, F>(self, body: F) -> io::Result<WriterInto<T>>
    where
        F: FnOnce(&mut dyn BufRead) -> T + 'static,
    {
        let fiber = self.coroutine(|mut yielder, first: Vec<u8>| {
            let mut context = OwnContext::enter();
            let consumed = Cell::new(0);
            let mut has_ended = first.is_empty();
            let refill = |mut chunk| {
                if !has_ended {
                    consumed.set(0);
                    chunk = context.leave_for(|| yielder.try_emit(chunk))?;
                    has_ended = Vec::is_empty(&chunk);
                }
                Ok(chunk)
            };
            let output = body(&mut ChunkReader::new(first, &consumed, refill));
            (output, consumed.get())
        })?;
        Ok(WriterInto {
            fiber,
            spare: Vec::new(),
            output: None,
        })
    }
}

/// The writer that [`writer_into`] makes.
#[must_use = "the closure sees the end of its input only when `finish` is called"]
pub struct WriterInto<T> {
    /// Takes a chunk, which is empty at the end of the input, and emits it once it is used up.
    /// Returns the closure's result, and how much of the last chunk it consumed.
    fiber: Coroutine<Vec<u8>, Vec<u8>, (T, usize)>,
    spare: Vec<u8>,
    output: Option<T>,
}

impl<T> WriterInto<T> {
    /// Ends the input, runs the closure to its end, and returns what it does.
    ///
    /// # Panics
    ///
    /// If the closure panics, or has done so in an earlier write.
    #[track_caller]
    pub fn finish(mut self) -> T {
        self.feed(&[]);
        self.output.expect(
            "`finish` has no result to give, as the closure of `writer_into` panicked in an earlier \
             write; drop the writer instead",
        )
    }

    /// Returns how many of `bytes` the closure consumed.
    fn feed(&mut self, bytes: &[u8]) -> usize {
        if self.fiber.status() == Status::Finished {
            return 0;
        }
        append(&mut self.spare, bytes);
        let count = self.spare.len();
        match self.fiber.resume(mem::take(&mut self.spare)) {
            Step::Yielded(spare) => {
                self.spare = spare;
                count
            }
            Step::Complete((output, consumed)) => {
                self.output = Some(output);
                consumed
            }
        }
    }
}

impl<T> Write for WriterInto<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.is_empty() {
            return Ok(0);
        }
        let cause = match (self.feed(bytes), &self.output) {
            (0, Some(_)) => "the closure of `writer_into` has returned; `finish` gives its result",
            (0, None) => "the closure of `writer_into` has panicked",
            (count, _) => return Ok(count),
        };
        Err(io::Error::new(ErrorKind::BrokenPipe, cause))
    }

    /// Does nothing, since the closure has already consumed all that was written.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl_debug!(WriterInto<T>, |this| (this.fiber));
