//! One direction of a copy: rounds of reading and writing, until the reader ends.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncRead, AsyncWrite};

use super::kernel::Kernel;
use super::recognise;
use crate::fs::File;
use crate::rt::task::poll_budget;

/// The buffer starts at this size, doubles while reads fill it, and shrinks when they do not.
const SMALL_BUFFER: usize = 8 << 10;
const LARGE_BUFFER: usize = 128 << 10;
/// Less than this is as quick to read and write as to leave to the kernel.
pub(super) const BULK: usize = 32 << 10;
/// A round is charged to the task's budget once more for each time that it moves this much.
const BYTES_PER_CHARGE: usize = 16 << 10;

/// What the kernel did in a round.
#[derive(Default)]
pub(super) struct Round {
    pub(super) delivered: usize,
    /// Taken from the reader, and now at the start of the buffer.
    pub(super) left_over: usize,
    pub(super) error: Option<io::Error>,
}

pub(super) struct Transfer {
    kernel: Kernel,
    buffer: Vec<u8>,
    /// The part of the buffer that has been read and not yet written.
    unwritten: Range<usize>,
    /// How much of that a file is writing, and will write even if the copy is given up.
    under_way: usize,
    read_size: usize,
    unpaid_charges: usize,
    needs_flush: bool,
    has_read_all: bool,
    pub(super) total: u64,
}

impl Transfer {
    pub(super) fn new() -> Self {
        Self {
            kernel: Kernel::new(),
            buffer: Vec::new(),
            unwritten: 0..0,
            under_way: 0,
            read_size: SMALL_BUFFER,
            unpaid_charges: 0,
            needs_flush: false,
            has_read_all: false,
            total: 0,
        }
    }

    /// Ends with the count once everything has been written and flushed.
    pub(super) fn poll<R, W>(
        &mut self,
        context: &mut Context<'_>,
        reader: &mut R,
        writer: &mut W,
    ) -> Poll<io::Result<u64>>
    where
        R: AsyncRead + Unpin + ?Sized,
        W: AsyncWrite + Unpin + ?Sized,
    {
        while !self.has_read_all {
            while !self.unwritten.is_empty() {
                let count = match ready!(self.poll_write(context, writer)) {
                    Ok(0) => return Poll::Ready(Err(ErrorKind::WriteZero.into())),
                    Err(error) if error.kind() == ErrorKind::Interrupted => 0,
                    result => result?,
                };
                self.unwritten.start += count;
                self.total += count as u64;
                self.needs_flush = true;
            }
            while self.unpaid_charges != 0 {
                ready!(poll_budget(context));
                self.unpaid_charges -= 1;
            }
            let Poll::Ready(moved) = self.poll_round(context, reader, writer)? else {
                // The reader's peer may be waiting for an answer to what the writer holds back.
                if self.needs_flush {
                    ready!(Pin::new(writer).poll_flush(context))?;
                    self.needs_flush = false;
                }
                return Poll::Pending;
            };
            self.unpaid_charges = 1 + moved / BYTES_PER_CHARGE;
        }
        Pin::new(writer).poll_flush(context).map_ok(|()| self.total)
    }

    fn poll_write<W: AsyncWrite + Unpin + ?Sized>(
        &mut self,
        context: &mut Context<'_>,
        writer: &mut W,
    ) -> Poll<io::Result<usize>> {
        let begun = |writer: &mut W| file_of(writer).map_or(0, |file| file.bytes_begun());
        let (before, bytes) = (begun(writer), &self.buffer[self.unwritten.clone()]);
        let poll = Pin::new(&mut *writer).poll_write(context, bytes);
        self.under_way = match poll {
            Poll::Pending => self.under_way.max(begun(writer).wrapping_sub(before)),
            Poll::Ready(_) => 0,
        };
        poll
    }

    /// Takes more from the reader, by the kernel if it can, and says how much.
    fn poll_round<R: AsyncRead + Unpin + ?Sized, W: ?Sized>(
        &mut self,
        context: &mut Context<'_>,
        reader: &mut R,
        writer: &mut W,
    ) -> Poll<io::Result<usize>> {
        if let Some((source, sink)) = recognise::reader(reader).zip(recognise::writer(writer)) {
            let round = ready!((self.kernel).poll_round(context, source, sink, &mut self.buffer));
            self.total += round.delivered as u64;
            self.unwritten = 0..round.left_over;
            round.error.map_or(Ok(()), Err)?;
            if let moved @ 1.. = round.delivered + round.left_over {
                if moved >= BULK {
                    self.read_size = SMALL_BUFFER;
                }
                return Poll::Ready(Ok(moved));
            }
        }
        self.buffer.resize(self.read_size, 0);
        let count = match Pin::new(reader).poll_read(context, &mut self.buffer) {
            Poll::Ready(Err(error)) if error.kind() == ErrorKind::Interrupted => {
                return Poll::Ready(Ok(0));
            }
            Poll::Ready(result) => result?,
            Poll::Pending => {
                self.buffer.shrink_to_fit();
                return Poll::Pending;
            }
        };
        self.note_read(count);
        Poll::Ready(Ok(count))
    }

    fn note_read(&mut self, count: usize) {
        assert!(
            count <= self.read_size,
            "a reader reported more bytes than its buffer holds"
        );
        (self.unwritten, self.has_read_all) = (0..count, count == 0);
        self.kernel.note_read(count == self.read_size);
        if count == self.read_size {
            self.read_size = LARGE_BUFFER.min(2 * count);
        } else if count < self.read_size / 4 {
            self.read_size = SMALL_BUFFER.max(self.read_size / 4);
        }
    }

    /// Gives the reader back what the writer has not taken, if it is one that can take it.
    pub(super) fn put_back<R: ?Sized, W: ?Sized>(&mut self, reader: &mut R, writer: &mut W) {
        if let Some((source, sink)) = recognise::reader(reader).zip(recognise::writer(writer)) {
            self.kernel.leave(source, sink);
        }
        let mut unwritten = std::mem::take(&mut self.unwritten);
        if let Some(file) = file_of(writer).filter(|_| self.under_way != 0) {
            file.leave_write();
            unwritten.start += self.under_way;
        }
        if let Some(source) = recognise::reader(reader).filter(|_| !unwritten.is_empty()) {
            source.put_back(&self.buffer[unwritten]);
        }
    }
}

fn file_of<W: ?Sized>(writer: &mut W) -> Option<&mut File> {
    recognise::writer(writer)?.as_file()
}
