//! Chooses where a read runs: in place, on the ring, or on a blocking thread.

use std::fs::File;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::buffer::Buffer;
use super::handle::{Handle, MAX_TRANSFER};
use super::job::Job;
use super::order::Sight;
use crate::rt::context::thread_driver;
use crate::rt::{driver, task};
use crate::sys::file::{self as sys, Mount, uninterrupted};

/// An attempt in place that misses sends the disk a request of its own, where the ring sends many
/// at once (`files/cold-32`). So after this many misses in a row,
const MISSES_OF_A_COLD_FILE: u32 = 4;
/// only one read in this many makes an attempt, until one succeeds.
const READS_PER_ATTEMPT: u32 = 64;

impl Handle {
    /// Reads if that takes no waiting.
    #[inline]
    pub(super) fn read_in_place(
        &self,
        target: &mut [u8],
        offset: u64,
    ) -> Option<io::Result<usize>> {
        let length = target.len().min(MAX_TRANSFER);
        self.reader.read(self.file(), &mut target[..length], offset)
    }

    pub(super) fn start_read_at(&self, length: usize, offset: u64) -> PendingRead {
        let read = move |file: &File, target: &mut [u8]| sys::read_at(file, target, offset);
        (self.start_on_ring(length, offset)).unwrap_or_else(|| self.start_read(length, read))
    }

    fn start_on_ring(&self, length: usize, offset: u64) -> Option<PendingRead> {
        // io_uring makes the read inline, on this thread, if the file's driver says that it is ready.
        if !self.is_stored || self.mode.is_unusual || self.mount() != Mount::Local {
            return None;
        }
        let length = length.min(MAX_TRANSFER);
        driver::read_at(thread_driver(), self.file(), length, offset).map(PendingRead::Ring)
    }

    pub(super) fn start_read(
        &self,
        length: usize,
        mut read: impl FnMut(&File, &mut [u8]) -> io::Result<usize> + Send + 'static,
    ) -> PendingRead {
        let length = length.min(MAX_TRANSFER);
        let spare = Buffer::spare(length);
        let job = self.run(move |file| {
            let mut buffer = spare.unwrap_or_else(|| Buffer::zeroed(length));
            let count = uninterrupted(|| read(file, &mut buffer))?;
            Ok(buffer.truncated(count))
        });
        PendingRead::Thread(job.skip_if_dropped())
    }

    #[inline]
    pub(super) async fn read_at(&self, target: &mut [u8], offset: u64) -> io::Result<usize> {
        self.check_offset(offset)?;
        poll_fn(|context| poll_read_budget(context, target.len())).await;
        if let Some(turn) = self.turn(Sight::Contents) {
            turn.await?;
        }
        let misses = self.misses.replace(0);
        let is_cold = misses >= MISSES_OF_A_COLD_FILE && !misses.is_multiple_of(READS_PER_ATTEMPT);
        let read = match is_cold.then(|| self.start_on_ring(target.len(), offset)) {
            Some(Some(read)) => read,
            _ => match self.read_in_place(target, offset) {
                Some(result) => return result,
                None => self.start_read_at(target.len(), offset),
            },
        };
        self.misses.set(misses.wrapping_add(1));
        Ok(read.await?.move_into(target))
    }
}

/// Charges the task for a read, and more for a long one, since copying is what takes the time.
#[inline]
pub(super) fn poll_read_budget(context: &Context<'_>, length: usize) -> Poll<()> {
    for _ in 0..length.min(MAX_TRANSFER) / (128 * 1024) {
        ready!(task::poll_budget(context));
    }
    task::poll_budget(context)
}

/// A read that could not complete in place.
pub(super) enum PendingRead {
    Ring(driver::FileOp),
    Thread(Job<Buffer>),
}

impl Future for PendingRead {
    type Output = io::Result<Buffer>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match self.get_mut() {
            Self::Ring(operation) => {
                let (result, bytes) = ready!(Pin::new(operation).poll(context));
                Poll::Ready(result.map(|_| bytes.into()))
            }
            Self::Thread(job) => Pin::new(job).poll(context),
        }
    }
}
