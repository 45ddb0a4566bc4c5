//! Makes one system call of the queued writes that lie end to end in a file.
//!
//! The row `files/write-32` of `benches/peers` pays for this.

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

/// Writes that have begun, each of which starts where the one before it ends.
#[derive(Default)]
pub(super) struct Gathered(Vec<(QueuedWrite, Contents)>);

impl Gathered {
    /// `note_written` is called once bytes are in the file, and before their writers hear of it.
    pub(super) fn push(&mut self, write: QueuedWrite, note_written: impl Fn()) {
        let adjoins =
            |last: &QueuedWrite| last.file == write.file && last.range.end == write.range.start;
        if self.0.len() == MOST_WRITES || self.0.last().is_some_and(|(last, _)| !adjoins(last)) {
            self.flush(note_written);
        }
        if let Some(contents) = write.request.claim() {
            self.0.push((write, contents));
        }
    }

    pub(super) fn flush(&mut self, note_written: impl Fn()) {
        let mut written = self.write_together();
        // What that call left is written singly, so that each error goes to the write that meets it.
        for (write, contents) in self.0.drain(..) {
            let done = written.min(contents.bytes.len());
            written -= done;
            let answer = contents.write_rest(done, write.range.start);
            note_written();
            write.request.answer(answer);
        }
    }

    /// Gives how many bytes were written.
    fn write_together(&self) -> usize {
        let [(first, Contents { file, .. }), _, ..] = &self.0[..] else {
            return 0;
        };
        let mut slices = [IoSlice::new(&[]); MOST_WRITES];
        for (slice, (_, contents)) in slices.iter_mut().zip(&self.0) {
            *slice = IoSlice::new(&contents.bytes);
        }
        sys::cached::write_vectored_at(file, &slices[..self.0.len()], first.range.start)
    }
}

impl Contents {
    /// Lets go of the file, which its writer may close as soon as it has the answer.
    fn write_rest(self, done: usize, offset: u64) -> Answer {
        self.extent.write(&self.file, self.bytes, done, offset)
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
