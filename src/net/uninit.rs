//! Reading a stream into memory that has not been initialised.

use std::io;
use std::mem::MaybeUninit;
use std::task::{Context, Poll};

use super::socket::{MioSocket, Socket};
use crate::sys::poll::Direction;

impl<S: MioSocket> Socket<S> {
    /// Initialises as many bytes at the start of `buffer` as it returns, and writes no others.
    /// Unsafe code in `compat` relies on both.
    #[inline]
    pub(super) fn poll_read_uninit(
        &self,
        context: &Context<'_>,
        buffer: &mut [MaybeUninit<u8>],
    ) -> Poll<io::Result<usize>> {
        if buffer.is_empty() {
            return Poll::Ready(Ok(0));
        }
        (self.source).poll_run(Direction::Read, context, |_| self.try_read_uninit(buffer))
    }

    /// `try_read` onto the end of `buffer`.
    #[cfg(feature = "tokio")]
    pub(super) fn try_read_buf(&self, buffer: &mut impl bytes::BufMut) -> io::Result<usize> {
        use crate::sys::socket::{receive_into_buf, receive_into_zeroed_buf};
        let room = buffer.chunk_mut().len();
        if room == 0 && !S::IS_DATAGRAM {
            return Ok(0);
        }
        if self.has_unread() {
            return Ok(receive_into_zeroed_buf(buffer, |room| self.read_unread(room, false))?.0);
        }
        let count = self.get().call(|it| receive_into_buf(it, buffer))?;
        Ok(self.note_read(count, room))
    }

    #[inline]
    fn try_read_uninit(&self, buffer: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
        if self.has_unread() {
            return self.copy_unread(buffer);
        }
        let count = self.get().call(|socket| socket.recv(buffer))?;
        Ok(self.note_read(count, buffer.len()))
    }

    #[cold]
    #[inline(never)]
    fn copy_unread(&self, buffer: &mut [MaybeUninit<u8>]) -> io::Result<usize> {
        let mut bytes = [0; 4096];
        let room = buffer.len().min(bytes.len());
        let (count, _) = self.read_unread(&mut bytes[..room], false)?;
        for (place, byte) in buffer.iter_mut().zip(&bytes[..count]) {
            place.write(*byte);
        }
        Ok(count)
    }
}
