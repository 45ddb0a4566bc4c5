//! std's blocking I/O traits over asynchronous objects.

use std::future::poll_fn;
use std::io::{self, BufRead, IoSlice, Read, Seek, SeekFrom, Write};
use std::panic::Location;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use futures_io::{AsyncRead, AsyncSeek, AsyncWrite};

use super::read_ahead::{DEFAULT_CAPACITY, ReadAhead};
use crate::stackful::Site;
use crate::wait::{Form, wait_as};

/// Gives an asynchronous I/O object std's [`Read`], [`BufRead`], [`Write`] and [`Seek`].
///
/// A call that would block [waits](crate::Awaitable::try_wait) instead: on a fiber it suspends that fiber
/// alone, and on a plain thread it blocks the thread. So an unmodified synchronous library can read
/// from a socket with no thread of its own.
///
/// Reads are buffered, so there is no need for a `BufReader`; a stream that is waiting for data
/// holds no buffer. Writes go straight to the object: put a [`BufWriter`](io::BufWriter) on top
/// for a library that writes a few bytes at a time.
///
/// As on a blocking socket, `write` waits until all of its bytes have been taken. If it fails part of
/// the way, it returns the count, and the next write, flush or close returns the error.
/// `write_vectored` writes once, and may take fewer bytes.
///
/// The object must be [`Unpin`]. Wrap one that is not in [`Box::pin`] or [`pin!`](std::pin::pin).
///
/// # Cancellation
///
/// When the fiber is cancelled, the call that it waits in fails with an error that holds
/// [`Cancelled`](crate::Cancelled), and so does each later read. It is not the end of the stream,
/// and std never retries it, so the library leaves by its own error path.
///
/// Later writes, flushes, seeks and closes are [clean-up](crate::Awaitable#clean-up), so a
/// `BufWriter` that is dropped keeps its bytes. They block the thread for a file. A socket or a
/// channel gets what it can take at once, and then the call fails in the same way.
///
/// # Panics
///
/// A call that needs the object panics in an `async` task, which cannot be suspended from within
/// a function call. Use [`spawn_fiber`](crate::spawn_fiber) or
/// [`stackful::awaitable`](crate::stackful::awaitable) there.
///
/// # Examples
///
/// ```
/// use twoply::io::SyncIo;
///
/// // Any `futures::io::AsyncRead` will do: a socket, a file, a request body.
/// let source = futures::io::Cursor::new("[1, 2, 3]");
/// let numbers = twoply::block_on(async {
///     twoply::spawn_fiber(|| serde_json::from_reader::<_, Vec<u32>>(SyncIo::new(source))).await
/// });
/// assert_eq!(numbers.unwrap().unwrap(), [1, 2, 3]);
/// ```
#[derive(Debug)]
pub struct SyncIo<T> {
    io: ReadAhead<T>,
    read_timeout: Option<Duration>,
    write_timeout: Option<Duration>,
    /// What cut the last write short. The object may not report it a second time.
    write_error: Option<io::Error>,
    /// Where it was made, which its waits are reported at. Its caller is seldom the user's code.
    site: Site,
}

impl<T> SyncIo<T> {
    /// Wraps `inner`, with a read buffer of 8 KiB. Dumps and panics report its waits at this call.
    #[track_caller]
    pub fn new(inner: T) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY, inner)
    }

    /// Wraps `inner`, and reads at most `capacity` bytes ahead.
    ///
    /// With a capacity of zero, [`Read`] never takes more from the object than it was asked for.
    /// A buffer above the default size is kept while the stream waits.
    #[track_caller]
    pub fn with_capacity(capacity: usize, inner: T) -> Self {
        // `BufRead` needs room for one byte, and any read takes that much.
        Self {
            io: ReadAhead::new(capacity.max(1), inner),
            read_timeout: None,
            write_timeout: None,
            write_error: None,
            site: Location::caller(),
        }
    }

    /// Wraps an object that reads and writes at one cursor, as a file does.
    ///
    /// Before a write, the cursor is moved back over the bytes that were read ahead.
    /// [`new`](Self::new) does the same for a [`File`](crate::fs::File), boxed or borrowed too, and
    /// for any other object from its first seek on. Before that, such a write fails and says so.
    #[track_caller]
    pub fn seekable(inner: T) -> Self
    where
        T: AsyncSeek + Unpin,
    {
        let mut this = Self::new(inner);
        this.io.note_shared_cursor();
        this
    }

    /// Limits how long each read waits for the object. `None`, the default, is no limit.
    ///
    /// A read that runs out of time fails with [`ErrorKind::TimedOut`](io::ErrorKind::TimedOut), and
    /// can be made again. As on a socket of std's, the limit is on silence: `read_exact` or a
    /// parser may take longer in all. It uses a twoply [timer](crate::time), so it does not work on
    /// a fiber that another runtime polls.
    ///
    /// # Errors
    ///
    /// If the limit is zero, as in std.
    ///
    /// # Examples
    ///
    /// ```
    /// use std::io::{ErrorKind, Read};
    /// use twoply::net::{TcpListener, TcpStream};
    /// use twoply::{Awaitable, io::SyncIo, time::Duration};
    ///
    /// let silent = TcpListener::bind("127.0.0.1:0").wait()?;
    /// let mut peer = SyncIo::new(TcpStream::connect(silent.local_addr()?).wait()?);
    /// peer.set_read_timeout(Some(Duration::from_millis(1)))?;
    /// assert_eq!(peer.read(&mut [0; 16]).unwrap_err().kind(), ErrorKind::TimedOut);
    /// # std::io::Result::Ok(())
    /// ```
    #[cfg(feature = "rt")]
    pub fn set_read_timeout(&mut self, limit: Option<Duration>) -> io::Result<()> {
        self.read_timeout = unless_zero(limit)?;
        Ok(())
    }

    /// As [`set_read_timeout`](Self::set_read_timeout), for each write, flush and close.
    ///
    /// The time starts again whenever the object takes some bytes. A write that fails with
    /// `TimedOut` is cancelled: a socket has sent none of it, and a [`File`](crate::fs::File) may
    /// still make it.
    #[cfg(feature = "rt")]
    pub fn set_write_timeout(&mut self, limit: Option<Duration>) -> io::Result<()> {
        self.write_timeout = unless_zero(limit)?;
        Ok(())
    }

    /// The limit on each read.
    pub fn read_timeout(&self) -> Option<Duration> {
        self.read_timeout
    }

    /// The limit on each write, flush and close.
    pub fn write_timeout(&self) -> Option<Duration> {
        self.write_timeout
    }

    /// The underlying object.
    pub fn get_ref(&self) -> &T {
        self.io.get_ref()
    }

    /// The underlying object. Reading it directly skips the bytes in [`buffer`](Self::buffer).
    pub fn get_mut(&mut self) -> &mut T {
        self.io.get_mut()
    }

    /// The bytes that have been read from the underlying object but not yet used.
    pub fn buffer(&self) -> &[u8] {
        self.io.buffer()
    }

    /// Returns to asynchronous I/O, at the byte where the synchronous code stopped.
    ///
    /// ```
    /// use futures::io::{AsyncReadExt, Cursor};
    /// use std::io::BufRead;
    /// use twoply::{Awaitable, io::SyncIo};
    ///
    /// let mut source = SyncIo::new(Cursor::new("header\nbody"));
    /// source.skip_until(b'\n')?;
    ///
    /// let mut body = String::new();
    /// source.into_inner().read_to_string(&mut body).wait()?;
    /// assert_eq!(body, "body");
    /// # std::io::Result::Ok(())
    /// ```
    pub fn into_inner(self) -> ReadAhead<T> {
        self.io
    }

    /// The underlying object, and the bytes that come before what it will read next.
    pub fn into_parts(self) -> (T, Vec<u8>) {
        self.io.into_parts()
    }
}

impl<T: Unpin> SyncIo<T> {
    /// Flushes the object and closes it for writing, which a socket's peer sees as the end.
    pub fn close(&mut self) -> io::Result<()>
    where
        T: AsyncWrite,
    {
        self.wait_to_write(AsyncWrite::poll_close)
    }

    #[inline]
    fn wait_to_write<R>(
        &mut self,
        poll: impl FnMut(Pin<&mut ReadAhead<T>>, &mut Context<'_>) -> Poll<io::Result<R>>,
    ) -> io::Result<R> {
        match self.write_error.take() {
            Some(error) => Err(error),
            None => self.wait_for(Form::TryAsCleanup, self.write_timeout, poll),
        }
    }

    #[inline]
    fn wait_for<R>(
        &mut self,
        form: Form,
        limit: Option<Duration>,
        mut poll: impl FnMut(Pin<&mut ReadAhead<T>>, &mut Context<'_>) -> Poll<io::Result<R>>,
    ) -> io::Result<R> {
        let mut poll = |context: &mut Context<'_>| poll(Pin::new(&mut self.io), context);
        let call = poll_fn(|context| match poll(context) {
            #[cfg(feature = "tokio")]
            Poll::Pending => super::tokio_file::poll_again::<T, _>(context, &mut poll),
            outcome => outcome,
        });
        match limit {
            #[cfg(feature = "rt")]
            Some(limit) => wait_within(form, self.site, limit, call),
            _ => wait_as(call, form, self.site, Ok, Err)?,
        }
    }
}

/// Not inlined, so that a stream with no limit has no timer in its frame.
#[cfg(feature = "rt")]
#[inline(never)]
fn wait_within<R>(
    form: Form,
    site: Site,
    limit: Duration,
    call: impl Future<Output = io::Result<R>>,
) -> io::Result<R> {
    wait_as(crate::time::timeout(limit, call), form, site, Ok, Err)??
}

/// With a limit of zero, a call that only gave way to other tasks would fail.
fn unless_zero(limit: Option<Duration>) -> io::Result<Option<Duration>> {
    if limit == Some(Duration::ZERO) {
        let cause = "a timeout must not be zero; for no limit, pass `None`";
        return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
    }
    Ok(limit)
}

impl<T: AsyncRead + Unpin> SyncIo<T> {
    #[inline(never)]
    fn read_from_object(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.wait_for(Form::Try, self.read_timeout, |io, context| {
            io.poll_read(context, target)
        })
    }

    /// Returns how many bytes are then unread.
    #[inline(never)]
    fn fill(&mut self) -> io::Result<usize> {
        self.wait_for(Form::Try, self.read_timeout, |mut io, context| {
            io.poll_fill(context).map_ok(|()| io.buffer().len())
        })
    }
}

impl<T: AsyncRead + Unpin> Read for SyncIo<T> {
    #[inline]
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        // Parsers such as serde_json take one byte at a time. In this shape std's `Bytes` is just
        // small enough to be inlined into them (`streams/unpaced`).
        while let [slot] = target {
            if let Some(byte) = self.io.next_byte() {
                *slot = byte;
                return Ok(1);
            }
            if self.fill()? == 0 {
                return Ok(0);
            }
        }
        if self.io.buffer().is_empty() {
            return self.read_from_object(target);
        }
        Ok(self.io.copy_out(target))
    }
}

impl<T: AsyncRead + Unpin> BufRead for SyncIo<T> {
    #[inline]
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.io.buffer().is_empty() {
            self.fill()?;
        }
        Ok(self.io.buffer())
    }

    #[inline]
    fn consume(&mut self, count: usize) {
        self.io.advance(count);
    }
}

impl<T: AsyncWrite + Unpin> Write for SyncIo<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Libraries such as base64 have only met blocking writes, and fail on a short one.
        let mut written = 0;
        loop {
            match self.wait_to_write(|io, context| io.poll_write(context, &bytes[written..])) {
                Ok(count) if count == 0 || written + count >= bytes.len() => {
                    return Ok(written + count);
                }
                Ok(count) => written += count,
                Err(error) if written == 0 => return Err(error),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.write_error = Some(error);
                    return Ok(written);
                }
            }
        }
    }

    fn write_vectored(&mut self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        self.wait_to_write(|io, context| io.poll_write_vectored(context, slices))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.wait_to_write(AsyncWrite::poll_flush)
    }
}

impl<T: AsyncSeek + Unpin> Seek for SyncIo<T> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.wait_for(Form::TryAsCleanup, None, |io, context| {
            io.poll_seek(context, target)
        })
    }
}
