//! A write at the cursor.
//!
//! A write that has answered `Pending` goes on, though to its caller nothing is written yet. So what
//! it wrote is kept until a `poll_write` asks for those bytes, whatever other calls come between, and
//! is then acknowledged instead of written again. Other bytes show that the caller gave up.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write as _};
use std::task::{Context, Poll, ready};

use super::cursor::Cursor;
#[cfg(unix)]
use super::watch::Watch;
use crate::fs::buffer::Buffer;
use crate::fs::handle::{Handle, MAX_TRANSFER};
use crate::fs::job::{Job, poll_slot};
use crate::sys::file::{uninterrupted, write_all_at};

/// Bytes that the system has, and that no caller has been told of.
struct Written {
    bytes: Buffer,
    /// In a stored file, the offset just after them.
    end: u64,
}

#[derive(Default)]
pub(super) struct Write {
    job: Option<Job<Written>>,
    written: Option<Written>,
    /// This handle has changed the file since, so the bytes may no longer be there.
    is_doubted: Cell<bool>,
    /// A non-blocking stream had no room.
    is_refused: bool,
    #[cfg(unix)]
    watch: Watch,
}

impl Write {
    pub(super) fn doubt(&self) {
        self.is_doubted.set(true);
    }

    /// A seek to elsewhere shows that the caller gave up, unless every write goes to the end.
    pub(super) fn note_seek(&mut self, handle: &Handle, target: SeekFrom, position: u64) {
        self.written.take_if(|written| match target {
            _ if handle.mode.appends => false,
            SeekFrom::Start(_) => true,
            SeekFrom::Current(distance) => distance != 0,
            SeekFrom::End(_) => position != written.end,
        });
    }

    pub(super) fn poll_finished(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        match ready!(poll_slot(&mut self.job, context)) {
            Some(Err(error)) if cfg!(unix) && error.kind() == ErrorKind::WouldBlock => {
                self.is_refused = true;
            }
            Some(written) => self.written = Some(written?),
            None => {}
        }
        Poll::Ready(Ok(()))
    }

    pub(super) fn poll(
        &mut self,
        handle: &Handle,
        cursor: &Cursor,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        loop {
            ready!(self.poll_finished(context))?;
            let is_doubted = self.is_doubted.take() && handle.is_stored;
            if let Some(mut written) = self.written.take()
                && let count = written.bytes.len().min(bytes.len())
                && written.bytes[..count] == bytes[..count]
            {
                if is_doubted {
                    let appends = handle.mode.appends;
                    self.job = Some(handle.change(move |file| written.restore(file, appends)));
                    continue;
                }
                written.bytes.consume(count);
                self.written = Some(written).filter(|rest| !rest.bytes.is_empty());
                return Poll::Ready(Ok(count));
            }
            if self.is_refused {
                #[cfg(unix)]
                ready!((self.watch).poll(handle, crate::sys::poll::Direction::Write, context))?;
                self.is_refused = false;
            }
            let bytes = handle.stage_write(&bytes[..bytes.len().min(MAX_TRANSFER)]);
            let (lead, is_stored) = (cursor.take_lead(), handle.is_stored);
            self.job = Some(handle.change(move |mut file| {
                if lead != 0 {
                    file.seek_relative(lead)?;
                }
                let count = uninterrupted(|| file.write(&bytes))?;
                let end = if is_stored {
                    file.stream_position()?
                } else {
                    0
                };
                let bytes = bytes.truncated(count);
                Ok(Written { bytes, end })
            }));
        }
    }
}

impl Written {
    /// Sees to it that the bytes are in the file, once.
    fn restore(mut self, mut file: &File, appends: bool) -> io::Result<Self> {
        let start = self.end.saturating_sub(self.bytes.len() as u64);
        if !appends {
            write_all_at(file, &self.bytes, start)?;
        } else if let length = file.metadata()?.len()
            && length < self.end
        {
            file.write_all(&self.bytes[length.saturating_sub(start) as usize..])?;
            self.end = file.stream_position()?;
        }
        Ok(self)
    }
}
