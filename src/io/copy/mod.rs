//! Copying from a reader to a writer, by the kernel alone where that is possible.

mod ends;
#[cfg_attr(not(target_os = "linux"), path = "no_kernel.rs")]
mod kernel;
mod recognise;
mod transfer;

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};

use transfer::Transfer;

/// Copies all that `reader` has to `writer`, flushes it, and returns the number of bytes.
///
/// Any reader and writer will do. Between this crate's own sockets, pipes and files, Linux moves the
/// bytes itself, with `splice`, `sendfile` or `copy_file_range`: [the manual](crate::manual::io_and_time#copying)
/// says when. The writer is also flushed whenever the reader has to wait.
///
/// # Errors
///
/// The first of the reader's or the writer's, or `WriteZero` if the writer takes nothing.
///
/// # Cancelling
///
/// To stop waiting and carry on later, keep the future, as in `timeout(limit, &mut copying)`. That
/// loses nothing, whatever the reader. A dropped future has nowhere to leave what it has read and not
/// yet written, except in this crate's own sockets and regular files:
/// [the manual](crate::manual::io_and_time#stopping-a-copy) has the details.
///
/// # Examples
///
/// ```
/// use twoply::fs::File;
/// use twoply::net::TcpStream;
///
/// async fn serve(mut client: &TcpStream) -> std::io::Result<u64> {
///     let mut page = File::open("index.html").await?;
///     twoply::io::copy(&mut page, &mut client).await
/// }
/// ```
pub fn copy<'a, R, W>(reader: &'a mut R, writer: &'a mut W) -> Copy<'a, R, W>
where
    R: AsyncRead + Unpin + ?Sized,
    W: AsyncWrite + Unpin + ?Sized,
{
    let transfer = Transfer::new();
    Copy {
        reader,
        writer,
        transfer,
    }
}

/// The future of [`copy`].
#[must_use = "futures do nothing unless they are awaited"]
pub struct Copy<'a, R: ?Sized, W: ?Sized> {
    reader: &'a mut R,
    writer: &'a mut W,
    transfer: Transfer,
}

impl<R: ?Sized, W: ?Sized> Copy<'_, R, W> {
    /// How many bytes the writer has taken so far.
    pub fn copied(&self) -> u64 {
        self.transfer.total
    }
}

impl<R, W> Future for Copy<'_, R, W>
where
    R: AsyncRead + Unpin + ?Sized,
    W: AsyncWrite + Unpin + ?Sized,
{
    type Output = io::Result<u64>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let copy = self.get_mut();
        copy.transfer.poll(context, copy.reader, copy.writer)
    }
}

impl<R: ?Sized, W: ?Sized> Drop for Copy<'_, R, W> {
    fn drop(&mut self) {
        self.transfer.put_back(self.reader, self.writer);
    }
}

/// [`copy`] both ways at once, as a proxy does. Returns the counts from `a` to `b` and from `b` to `a`.
///
/// When one stream ends, the other is closed for writing, and the opposite direction goes on. The
/// first error ends both. Cancelling is as for [`copy`].
///
/// # Examples
///
/// ```
/// use twoply::net::TcpStream;
///
/// async fn forward(mut client: TcpStream) -> std::io::Result<(u64, u64)> {
///     let mut server = TcpStream::connect("127.0.0.1:8080").await?;
///     twoply::io::copy_bidirectional(&mut client, &mut server).await
/// }
/// ```
pub fn copy_bidirectional<'a, A, B>(a: &'a mut A, b: &'a mut B) -> CopyBidirectional<'a, A, B>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    let ways = [(); 2].map(|()| Way {
        transfer: Transfer::new(),
        copied: None,
        is_closed: false,
    });
    CopyBidirectional {
        a,
        b,
        ways,
        b_goes_first: false,
    }
}

/// The future of [`copy_bidirectional`].
#[must_use = "futures do nothing unless they are awaited"]
pub struct CopyBidirectional<'a, A: ?Sized, B: ?Sized> {
    a: &'a mut A,
    b: &'a mut B,
    ways: [Way; 2],
    /// They take turns, or an endless stream one way would spend the whole budget of every poll.
    b_goes_first: bool,
}

impl<A: ?Sized, B: ?Sized> CopyBidirectional<'_, A, B> {
    /// How many bytes have gone from `a` to `b` so far, and how many from `b` to `a`.
    pub fn copied(&self) -> (u64, u64) {
        (self.ways[0].transfer.total, self.ways[1].transfer.total)
    }
}

struct Way {
    transfer: Transfer,
    copied: Option<u64>,
    is_closed: bool,
}

impl Way {
    fn poll<R, W>(
        &mut self,
        context: &mut Context<'_>,
        reader: &mut R,
        writer: &mut W,
    ) -> Poll<io::Result<()>>
    where
        R: AsyncRead + Unpin + ?Sized,
        W: AsyncWrite + Unpin + ?Sized,
    {
        if self.copied.is_none() {
            self.copied = Some(ready!(self.transfer.poll(context, reader, writer))?);
        }
        if !self.is_closed {
            ready!(Pin::new(writer).poll_close(context))?;
            self.is_closed = true;
        }
        Poll::Ready(Ok(()))
    }
}

impl<A, B> Future for CopyBidirectional<'_, A, B>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    type Output = io::Result<(u64, u64)>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let Self {
            a,
            b,
            ways: [forth, back],
            b_goes_first,
        } = self.get_mut();
        let mut is_done = true;
        for is_back in [*b_goes_first, !*b_goes_first] {
            is_done &= match is_back {
                false => forth.poll(context, *a, *b)?.is_ready(),
                true => back.poll(context, *b, *a)?.is_ready(),
            };
        }
        *b_goes_first = !*b_goes_first;
        match forth.copied.zip(back.copied) {
            Some(counts) if is_done => Poll::Ready(Ok(counts)),
            _ => Poll::Pending,
        }
    }
}

impl<A: ?Sized, B: ?Sized> Drop for CopyBidirectional<'_, A, B> {
    fn drop(&mut self) {
        self.ways[0].transfer.put_back(self.a, self.b);
        self.ways[1].transfer.put_back(self.b, self.a);
    }
}

impl_debug!(Copy<'a, R, W> where [R: ?Sized, W: ?Sized], |_| { .. });
impl_debug!(CopyBidirectional<'a, A, B> where [A: ?Sized, B: ?Sized], |_| { .. });
