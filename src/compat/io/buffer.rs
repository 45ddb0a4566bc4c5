//! Filling the read buffers of tokio and hyper, which may not be initialised.
//!
//! Both keep two invariants: the filled bytes are initialised, and a byte that was initialised
//! stays so. Each way to fill one says why it keeps them.

#![allow(unsafe_code)]

use std::io;
use std::mem::MaybeUninit;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

/// Callers may offer all the spare room of a huge vector, afresh at each poll, for a few bytes.
const MOST_ZEROED: usize = 128 * 1024;

pub(super) trait Buffer {
    /// The start of the unfilled part, zeroed where it has to be. It is empty only if that is.
    fn initialised(&mut self) -> &mut [u8];

    /// # Safety
    ///
    /// The caller writes only initialised bytes there.
    unsafe fn unfilled(&mut self) -> &mut [MaybeUninit<u8>];

    /// # Safety
    ///
    /// The first `count` unfilled bytes exist, and are initialised.
    unsafe fn mark_filled(&mut self, count: usize);
}

#[cfg(feature = "tokio")]
impl Buffer for &mut tokio::io::ReadBuf<'_> {
    #[inline]
    fn initialised(&mut self) -> &mut [u8] {
        let already = self.initialized().len() - self.filled().len();
        self.initialize_unfilled_to(self.remaining().min(MOST_ZEROED).max(already))
    }

    #[inline]
    unsafe fn unfilled(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the caller makes the same promise.
        unsafe { self.unfilled_mut() }
    }

    #[inline]
    unsafe fn mark_filled(&mut self, count: usize) {
        // SAFETY: the caller makes the same promise.
        unsafe { self.assume_init(count) };
        self.advance(count);
    }
}

#[cfg(feature = "hyper")]
impl Buffer for hyper::rt::ReadBufCursor<'_> {
    #[inline]
    fn initialised(&mut self) -> &mut [u8] {
        self.initialize_unfilled_to(self.remaining().min(MOST_ZEROED))
    }

    #[inline]
    unsafe fn unfilled(&mut self) -> &mut [MaybeUninit<u8>] {
        // SAFETY: the caller makes the same promise.
        unsafe { self.as_mut() }
    }

    #[inline]
    unsafe fn mark_filled(&mut self, count: usize) {
        // SAFETY: the caller makes the same promise.
        unsafe { self.advance(count) }
    }
}

/// For a reader that may look at its buffer, or report any count, as a user's may.
#[inline]
pub(super) fn read_initialised(
    reader: Pin<&mut impl futures_io::AsyncRead>,
    context: &mut Context<'_>,
    mut buffer: impl Buffer,
) -> Poll<io::Result<()>> {
    let room = buffer.initialised();
    let count = ready!(reader.poll_read(context, room))?;
    assert!(
        count <= room.len(),
        "a reader reported more bytes than its buffer holds"
    );
    // SAFETY: `count` is within `room`, all of which is initialised.
    unsafe { buffer.mark_filled(count) };
    Poll::Ready(Ok(()))
}

/// A reader that can fill memory which has not been initialised.
///
/// # Safety
///
/// A read writes only initialised bytes, and as many at the buffer's start as it returns.
pub(super) unsafe trait ReadUninit {
    fn poll_uninit(
        &self,
        context: &Context<'_>,
        buffer: &mut [MaybeUninit<u8>],
    ) -> Poll<io::Result<usize>>;
}

#[inline]
pub(super) fn read_uninit(
    reader: Pin<&mut impl ReadUninit>,
    context: &mut Context<'_>,
    mut buffer: impl Buffer,
) -> Poll<io::Result<()>> {
    // SAFETY: a `ReadUninit` writes only initialised bytes.
    let count = ready!(reader.poll_uninit(context, unsafe { buffer.unfilled() }))?;
    // SAFETY: it has written that many.
    unsafe { buffer.mark_filled(count) };
    Poll::Ready(Ok(()))
}

/// `ReadUninit` for the stream of a module of `net`, and for its halves.
#[cfg(feature = "net")]
macro_rules! sockets {
    ($stream:ty, $halves:ident) => {
        sockets!(@each $stream, &$stream);
        sockets!(@each crate::net::$halves::ReadHalf<'_>, crate::net::$halves::OwnedReadHalf);
    };
    (@each $($type:ty),+) => {$(
        // SAFETY: `Socket::poll_read_uninit` promises just that.
        unsafe impl ReadUninit for $type {
            #[inline]
            fn poll_uninit(
                &self,
                context: &Context<'_>,
                buffer: &mut [MaybeUninit<u8>],
            ) -> Poll<io::Result<usize>> {
                self.poll_read_uninit(context, buffer)
            }
        }
    )+};
}

#[cfg(feature = "net")]
sockets!(crate::net::TcpStream, tcp);
#[cfg(all(unix, feature = "net"))]
sockets!(crate::net::UnixStream, unix);
