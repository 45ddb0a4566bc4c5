//! Reading, writing and seeking at a file's cursor.
//!
//! The `futures::io` traits give no sign when a caller gives up, so an operation that is under way
//! stays here, and the next call of its kind deals with its outcome. Calls of different kinds wait
//! on different things, so the halves of a split file never take each other's wakes.

mod clones;
mod cursor;
mod stored_read;
mod stream_read;
#[cfg(unix)]
pub(super) mod watch;
mod write;

use std::cell::Cell;
use std::io::{self, Seek, SeekFrom};
use std::ops::Deref;
use std::task::{Context, Poll, ready};

use super::handle::Handle;
use super::job::{Job, poll_slot};
use super::order::{self, Sight};
use super::read::poll_read_budget;
use crate::io::shared_cursor;
use crate::sys::file::{self as sys, Mount};
use clones::Clones;
use cursor::Cursor;
use stored_read::StoredRead;
use stream_read::StreamRead;
use write::Write;

/// Any poll may be a new caller's, so a read or a seek starts over for a change that other handles
/// start while it waits. It does so this many times in a row at most, or an endless writer would starve it.
const MOST_RESTARTS: u32 = 8;

#[derive(Default)]
pub(super) struct Sequential {
    cursor: Cursor,
    clones: Clones,
    stored_read: StoredRead,
    stream_read: StreamRead,
    write: Write,
    seek: Option<Job<u64>>,
    /// Where `seek` is going, until another call shows that its caller gave up.
    seek_target: Cell<Option<SeekFrom>>,
    /// How many changes the thread had started by then, and how often the seek has started over.
    seek_history: (u64, u32),
}

impl Sequential {
    /// For a stream from which `byte` was taken already.
    #[cfg(unix)]
    pub(super) fn starting_with(byte: u8) -> Self {
        let sequential = Self::default();
        sequential.stream_read.unread.replace(vec![byte].into());
        sequential
    }

    /// For a clone of the file.
    pub(super) fn duplicate(&self, handle: &Handle) -> Self {
        self.write.keep_end(handle);
        let clones = self.clones.another();
        if let Some(shared) = clones.unread().filter(|it| it.borrow().is_empty()) {
            shared.swap(&self.stream_read.unread);
        }
        Self {
            cursor: self.cursor.duplicate(),
            clones,
            ..Self::default()
        }
    }

    /// Called as a change starts that is not made at the cursor.
    pub(super) fn note_change(&self) {
        self.stored_read.outdate();
        self.write.doubt();
        (self.seek_target).update(|target| target.filter(|it| !matches!(it, SeekFrom::End(_))));
    }

    /// Where the cursor is, unless a call that is under way or unacknowledged bears on that.
    #[cfg(target_os = "linux")]
    pub(super) fn settled_offset(&self, handle: &Handle) -> Option<u64> {
        let is_idle =
            !self.stored_read.is_under_way() && self.write.is_idle() && self.seek.is_none();
        let is_settled = is_idle && handle.turn(Sight::Contents).is_none();
        is_settled
            .then(|| self.cursor.catch_up(handle.file()))?
            .ok()
    }

    /// Moves the cursor of a stored file, without waiting.
    pub(super) fn skip(&mut self, handle: &Handle, distance: i64) {
        self.seek_target.set(None);
        self.stored_read.outdate();
        self.clones.note_move();
        self.cursor.share().add(distance);
        // If the system's cursor cannot follow now, it does so before the next call.
        #[cfg(target_os = "linux")]
        self.settled_offset(handle);
        #[cfg(not(target_os = "linux"))]
        let _ = handle;
    }

    #[cfg(feature = "io-util")]
    pub(super) fn bytes_begun(&self) -> usize {
        self.write.bytes_begun
    }

    #[cfg(feature = "io-util")]
    pub(super) fn leave_write(&mut self) {
        self.write.is_left = true;
    }

    #[cfg(target_os = "linux")]
    pub(super) fn leave_copy(&mut self, job: Job<usize>, length: usize) {
        (self.write.left_copy, self.write.left_length) = (Some(job), length);
    }

    /// Whether a stream has given up bytes that no caller has seen, or is about to.
    pub(super) fn holds_bytes(&self) -> bool {
        let shared = self.clones.unread();
        self.stream_read.holds_bytes() || shared.is_some_and(|it| !it.borrow().is_empty())
    }

    #[inline]
    pub(super) fn poll_read(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if !self.stored_read.is_under_way() && !self.stream_read.is_under_way() {
            ready!(poll_read_budget(context, target.len()));
        }
        if target.is_empty() {
            return Poll::Ready(Ok(0));
        }
        self.seek_target.set(None);
        if !handle.is_stored {
            shared_cursor::report_stream();
            return self.poll_stream(handle, context, target);
        }
        self.write.keep_end(handle);
        self.write.settle_claim();
        self.notice_clones();
        let count = ready!((self.stored_read).poll(handle, &self.cursor, context, target))?;
        self.clones.note_move();
        shared_cursor::report_file(|| self.cursor.share(), &target[..count]);
        Poll::Ready(Ok(count))
    }

    fn poll_stream(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let shared = self.clones.unread();
        shared.inspect(|it| it.swap(&self.stream_read.unread));
        let poll = self.stream_read.poll(handle, context, target);
        shared.inspect(|it| it.swap(&self.stream_read.unread));
        poll
    }

    /// Bytes that were fetched from where the cursor was are of no use once a clone has moved it.
    #[inline]
    fn notice_clones(&mut self) {
        if self.clones.have_moved_cursor() {
            self.stored_read.outdate();
        }
    }

    pub(super) fn poll_write(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
        slices: &[impl Deref<Target = [u8]>],
    ) -> Poll<io::Result<usize>> {
        if slices.iter().all(|slice| slice.is_empty()) {
            return Poll::Ready(Ok(0));
        }
        self.seek_target.set(None);
        self.stored_read.outdate();
        self.cursor.take_back_offer();
        self.clones.note_move();
        self.write.poll(handle, &self.cursor, context, slices)
    }

    /// Waits for a write that is under way, and reports its failure.
    pub(super) fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.write.poll_flush(context)
    }

    pub(super) fn poll_seek(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        handle.check_seekable()?;
        self.write.keep_end(handle);
        self.write.settle_claim();
        ready!(self.poll_flush(context))?;
        let is_from_end = matches!(target, SeekFrom::End(_));
        let position = loop {
            // A seek that failed changed nothing, so only its own caller needs to hear of it.
            if let Some(result) = ready!(poll_slot(&mut self.seek, context))
                && self.seek_target.take() == Some(target)
            {
                // This may be a new caller, for whom a later change has moved the end.
                let (changes, restarts) = self.seek_history;
                if !is_from_end || changes == order::changes_started() || restarts == MOST_RESTARTS
                {
                    break result;
                }
                self.seek_history.1 += 1;
            }
            self.stored_read.outdate();
            self.clones.note_move();
            let seek = self.cursor.before(move |mut file| file.seek(target));
            // Finding the end can mean asking a file server.
            let is_end_known =
                || handle.mount() == Mount::Local && handle.turn(Sight::Contents).is_none();
            if handle.is_stored
                && !sys::POSITIONED_CALLS_BORROW_CURSOR
                && (!is_from_end || is_end_known())
                // A clone's write may have yet to use the cursor.
                && (!handle.has_clones() || handle.turn(Sight::Contents).is_none())
            {
                break seek(handle.file());
            }
            self.seek = Some(handle.change(seek));
            self.seek_target.set(Some(target));
            self.seek_history.0 = order::changes_started();
        };
        self.seek_history.1 = 0;
        let position = position?;
        self.write.note_seek(handle, target, position);
        Poll::Ready(Ok(position))
    }
}
