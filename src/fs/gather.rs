//! Makes queued writes several at a time: with one system call where they lie end to end, and with
//! their writers woken together.
//!
//! The rows `files/write-32` and `files/write-apart` of `benches/peers` pay for this.

use std::fs::File;
use std::io::{self, IoSlice};
use std::ops::Range;
use std::sync::Arc;

use super::buffer::Buffer;
use super::job::Job;
use crate::remote::Request;
use crate::sys::file::{self as sys, write_all_at};

/// More saves little, and keeps the first writer from its next write for longer.
const MOST_WRITES: usize = 16;
const MOST_BYTES: usize = 256 << 10;

/// The bytes go back with the outcome, as the thread that allocated them frees them most cheaply.
type Answer = io::Result<Buffer>;

/// A write at an offset, which is withdrawn if its job is dropped before a thread has begun it.
pub(super) struct QueuedWrite {
    /// The address of the open file. Another for the same file may append, or be read-only.
    file: usize,
    range: Range<u64>,
    request: Request<Contents, Answer>,
}

struct Contents {
    file: Arc<File>,
    bytes: Buffer,
    extent: Extent,
}

/// How much of a write must be made for it to succeed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Extent {
    Whole,
    AnyPart,
}

impl QueuedWrite {
    /// The job gives the bytes that were written.
    pub(super) fn new(
        file: &Arc<File>,
        bytes: Buffer,
        offset: u64,
        extent: Extent,
    ) -> (Job<Buffer>, Self) {
        let range = offset..offset + bytes.len() as u64;
        let (request, handle) = Request::new(Contents {
            file: file.clone(),
            bytes,
            extent,
        });
        let write = Self {
            file: Arc::as_ptr(file).addr(),
            range,
            request,
        };
        (Job::awaiting(handle).skip_if_dropped(), write)
    }

    pub(super) fn refuse(self, error: io::Error) {
        if self.request.claim().is_some() {
            self.request.answer(Err(error));
        }
    }
}

/// Writes that have begun, and whose writers have yet to hear of them.
pub(super) struct Gathered<F> {
    /// Each starts where the one before it ends.
    adjoining: Vec<(QueuedWrite, Contents)>,
    done: Vec<(QueuedWrite, Answer)>,
    bytes: usize,
    /// Called once bytes are in the file, and before their writers hear of it.
    note_written: F,
}

impl<F: Fn()> Gathered<F> {
    pub(super) fn new(note_written: F) -> Self {
        Self {
            adjoining: Vec::new(),
            done: Vec::new(),
            bytes: 0,
            note_written,
        }
    }

    pub(super) fn push(&mut self, write: QueuedWrite) {
        let length = (write.range.end - write.range.start) as usize;
        let adjoins =
            |last: &QueuedWrite| last.file == write.file && last.range.end == write.range.start;
        if self.adjoining.len() + self.done.len() == MOST_WRITES || self.bytes + length > MOST_BYTES
        {
            self.flush();
        } else if self
            .adjoining
            .last()
            .is_some_and(|(last, _)| !adjoins(last))
        {
            self.write_adjoining();
        }
        if let Some(contents) = write.request.claim() {
            self.bytes += length;
            self.adjoining.push((write, contents));
        }
    }

    pub(super) fn flush(&mut self) {
        self.write_adjoining();
        if !self.done.is_empty() {
            (self.note_written)();
        }
        for (write, answer) in self.done.drain(..) {
            write.request.answer(answer);
        }
        self.bytes = 0;
    }

    fn write_adjoining(&mut self) {
        let mut written = self.write_together();
        // What that call left is written singly, so that each error goes to the write that meets it.
        for (
            write,
            Contents {
                file,
                bytes,
                extent,
            },
        ) in self.adjoining.drain(..)
        {
            let there = written.min(bytes.len());
            written -= there;
            let answer = extent.write(&file, bytes, there, write.range.start);
            self.done.push((write, answer));
        }
    }

    /// Gives how many bytes were written.
    fn write_together(&self) -> usize {
        let [(first, Contents { file, .. }), _, ..] = &self.adjoining[..] else {
            return 0;
        };
        let mut slices = [IoSlice::new(&[]); MOST_WRITES];
        for (slice, (_, contents)) in slices.iter_mut().zip(&self.adjoining) {
            *slice = IoSlice::new(&contents.bytes);
        }
        sys::cached::write_vectored_at(file, &slices[..self.adjoining.len()], first.range.start)
    }
}

impl Extent {
    /// Writes `bytes` at `offset`, but for the first `done`, which are there. Gives all that are.
    pub(super) fn write(self, file: &File, bytes: Buffer, done: usize, offset: u64) -> Answer {
        let count = match self {
            Self::Whole => {
                write_all_at(file, &bytes[done..], offset + done as u64)?;
                bytes.len()
            }
            Self::AnyPart if done > 0 => done,
            Self::AnyPart => sys::uninterrupted(|| sys::write_at(file, &bytes, offset))?,
        };
        Ok(bytes.truncated(count))
    }
}
