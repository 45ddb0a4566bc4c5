//! A read at the cursor of a regular file.

use std::cell::Cell;
use std::io::{self, Seek};
use std::task::{Context, Poll, ready};

use super::MOST_RESTARTS;
use super::cursor::Cursor;
use crate::fs::buffer::Buffer;
use crate::fs::handle::Handle;
use crate::fs::job::{Job, poll_slot};
use crate::fs::order::{self, Sight};
use crate::fs::read::PendingRead;
use crate::sys::file::{self as sys, CURSOR};

#[derive(Default)]
pub(super) struct StoredRead {
    turn: Option<Job<()>>,
    fetch: Option<PendingRead>,
    /// What a fetch brought, and a smaller read than the one that began it has left.
    fetched: Buffer,
    /// The file's version as the fetch began, unless that is the last attempt.
    version: Option<u32>,
    /// The cursor's lead when it stood at the start of the fetched bytes.
    lead: i64,
    restarts: u32,
    /// This handle has moved the cursor or changed the file since the read began.
    is_outdated: Cell<bool>,
}

impl StoredRead {
    pub(super) fn outdate(&self) {
        self.is_outdated.set(true);
    }

    #[inline]
    pub(super) fn is_under_way(&self) -> bool {
        self.turn.is_some() || self.fetch.is_some()
    }

    #[inline]
    pub(super) fn poll(
        &mut self,
        handle: &Handle,
        cursor: &Cursor,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        if self.is_outdated.get() || self.lead != cursor.lead() {
            *self = Self::default();
        }
        self.lead = cursor.lead();
        let result = ready!(self.poll_attempt(handle, cursor, context, target));
        (self.restarts, self.lead) = (0, cursor.lead());
        Poll::Ready(result)
    }

    #[inline]
    fn poll_attempt(
        &mut self,
        handle: &Handle,
        cursor: &Cursor,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        loop {
            ready!(poll_slot(&mut self.turn, context)).transpose()?;
            if self.minds_changes(handle) {
                self.turn = handle.turn(Sight::Contents);
            }
            if self.turn.is_none() {
                break;
            }
            self.restarts = self.restarts.saturating_add(1);
        }
        if (self
            .version
            .take_if(|then| *then != order::version(handle.id)))
        .is_some()
        {
            (self.fetch, self.fetched) = (None, Buffer::default());
            self.restarts = self.restarts.saturating_add(1);
        }
        // The cache knows of changes by anybody, so it is asked even once a fetch has filled it.
        if cursor.lead() == 0
            && let Some(result) = handle.read_in_place(target, CURSOR)
        {
            (self.fetch, self.fetched, self.version) = (None, Buffer::default(), None);
            return Poll::Ready(result);
        }
        if self.fetch.is_none() && self.fetched.is_empty() {
            self.start_fetch(handle, cursor, target.len())?;
        }
        if let Some(fetched) = ready!(poll_slot(&mut self.fetch, context)) {
            self.fetched = fetched?;
        }
        let count = self.fetched.move_into(target);
        cursor.advance(count);
        if self.version.is_none() {
            self.fetched = Buffer::default();
        }
        if !sys::POSITIONED_CALLS_BORROW_CURSOR {
            // If this fails the lead stays, and the next call meets the error.
            let _ = cursor.catch_up(handle.file());
        }
        Poll::Ready(Ok(count))
    }

    /// A clone's write moves this cursor, so with clones a read never stops waiting for changes.
    #[inline]
    fn minds_changes(&self, handle: &Handle) -> bool {
        self.restarts < MOST_RESTARTS || handle.has_clones()
    }

    #[cold]
    fn start_fetch(&mut self, handle: &Handle, cursor: &Cursor, length: usize) -> io::Result<()> {
        self.version = self
            .minds_changes(handle)
            .then(|| order::version(handle.id));
        self.fetch = Some(if sys::POSITIONED_CALLS_BORROW_CURSOR {
            let lead = cursor.lead();
            handle.start_read(length, move |mut file, target| {
                let offset = file.stream_position()?.saturating_add_signed(lead);
                sys::read_at(file, target, offset)
            })
        } else {
            handle.start_read_at(length, cursor.catch_up(handle.file())?)
        });
        self.lead = cursor.lead();
        Ok(())
    }
}
