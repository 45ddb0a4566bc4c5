//! Reading, writing and seeking at a file's cursor.
//!
//! The `futures::io` traits give no sign when a caller gives up, so an operation that is under way
//! stays here, and the next call deals with its outcome.

use std::cell::Cell;
use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::Job;
use super::handle::{self, CURSOR, Claim, Fetch, Handle};

/// In a seekable file at most one of the three operations is under way.
#[derive(Default)]
pub(super) struct Sequential {
    reading: Option<Fetch>,
    writing: Option<Job<Option<Vec<u8>>>>,
    seeking: Option<(SeekFrom, Job<u64>)>,
    /// Bytes that the cursor has passed and the caller has not seen.
    unread: VecDeque<u8>,
    /// The file was changed after the latest read began, so `unread` may be out of date.
    changed: Cell<bool>,
    write_claim: Cell<Option<Claim>>,
}

impl Sequential {
    /// Called before a change that is not made at the cursor.
    pub(super) fn note_change(&self) {
        self.changed.set(true);
        self.write_claim.take();
    }

    #[inline]
    pub(super) fn has_read_ahead(&self) -> bool {
        self.reading.is_some() || !self.unread.is_empty()
    }

    #[inline]
    pub(super) fn poll_read(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if self.reading.is_none() {
            ready!(handle::poll_read_budget(context, target.len()));
        }
        if target.is_empty() {
            return Poll::Ready(Ok(0));
        }
        let unsettled = self.writing.is_some() || self.seeking.is_some() || self.changed.get();
        if unsettled && handle.seekable {
            ready!(self.poll_settle(handle, context))?;
            self.changed.set(false);
        }
        if !self.has_read_ahead() {
            if let Some(result) = handle.read_in_place(target, CURSOR) {
                return Poll::Ready(result);
            }
            self.reading = Some(handle.start_read(target.len(), CURSOR));
        }
        ready!(self.poll_reading(context))?;
        Poll::Ready(self.unread.read(target))
    }

    pub(super) fn poll_write(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        if bytes.is_empty() {
            return Poll::Ready(Ok(0));
        }
        loop {
            // Other bytes than these belong to a caller that gave up.
            if let Some(written) = ready!(self.poll_writing(context))?
                && bytes.starts_with(&written)
            {
                return Poll::Ready(Ok(written.len()));
            }
            ready!(self.poll_settle(handle, context))?;
            let (job, claim) = handle.change(handle.prepare_write(bytes, CURSOR));
            self.writing = Some(job);
            self.write_claim.set(Some(claim));
        }
    }

    pub(super) fn poll_seek(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        handle.check_seekable()?;
        loop {
            if matches!(self.seeking, Some((started, _)) if started == target) {
                return self.poll_seeking(context).map(Option::unwrap);
            }
            ready!(self.poll_settle(handle, context))?;
            if let Some(result) = handle.seek_in_place(target) {
                return Poll::Ready(result);
            }
            self.seeking = Some((target, handle.inspect(move |mut file| file.seek(target))));
        }
    }

    /// Waits out what was abandoned, and puts the cursor where the caller believes it is.
    pub(super) fn poll_settle(
        &mut self,
        handle: &Handle,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<()>> {
        ready!(self.poll_writing(context))?;
        if !handle.seekable {
            return Poll::Ready(Ok(()));
        }
        // A read or a seek that failed changed nothing, and nobody is waiting to hear of it.
        let _ = ready!(self.poll_seeking(context));
        let _ = ready!(self.poll_reading(context));
        if self.unread.is_empty() {
            return Poll::Ready(Ok(()));
        }
        let back = SeekFrom::Current(-(self.unread.len() as i64));
        match handle.seek_in_place(back) {
            Some(result) => drop(result?),
            // Recorded as a seek that goes nowhere, which is what the caller sees of it.
            None => {
                let job = handle.inspect(move |mut file| file.seek(back));
                self.seeking = Some((SeekFrom::Current(0), job));
            }
        }
        self.unread = VecDeque::new();
        self.poll_settle(handle, context)
    }

    /// Ends the write that is under way, if any, and returns the bytes that it wrote.
    pub(super) fn poll_writing(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<Option<Vec<u8>>>> {
        let Some(job) = &mut self.writing else {
            return Poll::Ready(Ok(None));
        };
        let result = ready!(Pin::new(job).poll(context));
        self.writing = None;
        Poll::Ready(result)
    }

    fn poll_reading(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Some(fetch) = &mut self.reading {
            let result = ready!(Pin::new(fetch).poll(context));
            self.reading = None;
            self.unread = result?.into();
        }
        Poll::Ready(Ok(()))
    }

    fn poll_seeking(&mut self, context: &mut Context<'_>) -> Poll<Option<io::Result<u64>>> {
        let Some((_, job)) = &mut self.seeking else {
            return Poll::Ready(None);
        };
        let result = ready!(Pin::new(job).poll(context));
        self.seeking = None;
        Poll::Ready(Some(result))
    }
}
