//! A write at the cursor.
//!
//! A write that has answered `Pending` goes on, though to its caller nothing is written yet. So what
//! it wrote is kept until a `poll_write` asks for those bytes, whatever other calls come between, and
//! is then acknowledged instead of written again. Other bytes show that the caller gave up.
//!
//! A shorter write from another buffer may be a retry, or a new record that happens to start alike.
//! It is acknowledged too, but if the writes after it part from the old one, it is written after all.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, ErrorKind, Seek, SeekFrom, Write as _};
use std::mem::take;
use std::ops::Deref;
use std::task::{Context, Poll, ready};

use super::cursor::Cursor;
#[cfg(unix)]
use super::watch::Watch;
use crate::fs::buffer::Buffer;
use crate::fs::handle::{Handle, MAX_TRANSFER};
use crate::fs::job::{Job, poll_slot};
use crate::sys::file::{uninterrupted, write_all_at, write_to_stream};

/// A pipe seldom holds more, and what it does not take has been copied in vain.
const MOST_FOR_A_STREAM: usize = 128 << 10;

/// Bytes that the system has, and that no caller has been told of.
struct Written {
    bytes: Buffer,
    /// The offset just after them. `None` in a stream, or while the system's cursor is still there.
    end: Option<u64>,
    /// Why a stored file took no more. A caller who learns the count will meet this by itself.
    shortfall: Option<io::Error>,
}

/// Who has been told of the first part of a write.
#[derive(Default)]
enum Claim {
    /// Nobody yet. This is the address of the caller's bytes.
    Open(usize),
    /// A retry from the same buffer.
    #[default]
    Retry,
    /// Perhaps another caller, of these bytes.
    Unsure(Vec<u8>),
    /// It was another caller, whose bytes must come before its next.
    Owed(Vec<u8>),
}

#[derive(Default)]
pub(super) struct Write {
    claim: Claim,
    job: Option<Job<Written>>,
    written: Option<Written>,
    /// Finds where the write ends, ahead of a call that moves the cursor.
    end: Cell<Option<Job<u64>>>,
    needs_end: Cell<bool>,
    /// This handle has changed the file since, so the bytes may no longer be there.
    is_doubted: Cell<bool>,
    /// Its caller has counted it as made, so the same bytes again are another write.
    pub(super) is_left: bool,
    pub(super) bytes_begun: usize,
    /// The last step of an `io::copy` that was given up, and how far the cursor has moved for it.
    pub(super) left_copy: Option<Job<usize>>,
    pub(super) left_length: usize,
    #[cfg(unix)]
    watch: Watch,
}

impl Write {
    pub(super) fn doubt(&self) {
        self.is_doubted.set(true);
    }

    #[cfg(target_os = "linux")]
    pub(super) fn is_idle(&self) -> bool {
        let is_owing = matches!(self.claim, Claim::Owed(_));
        self.job.is_none() && self.written.is_none() && self.left_copy.is_none() && !is_owing
    }

    /// Comes before any other use of the cursor. Most writes are acknowledged before there is one, and
    /// so save a system call.
    #[inline]
    pub(super) fn keep_end(&self, handle: &Handle) {
        if self.needs_end.take() {
            self.end
                .set(Some(handle.change(|mut file| file.stream_position())));
        }
    }

    /// After a read, a seek or a change, bytes that were written again would be out of place.
    #[inline]
    pub(super) fn settle_claim(&mut self) {
        if let Claim::Unsure(_) | Claim::Owed(_) = self.claim {
            // The write of those that were owed has begun, and no caller will ask for it.
            self.is_left |= matches!(take(&mut self.claim), Claim::Owed(_));
        }
    }

    /// A seek to elsewhere shows that the caller gave up, unless every write goes to the end.
    pub(super) fn note_seek(&mut self, handle: &Handle, target: SeekFrom, position: u64) {
        self.written.take_if(|written| match target {
            _ if handle.mode.appends => false,
            SeekFrom::Start(_) => true,
            SeekFrom::Current(distance) => distance != 0,
            SeekFrom::End(_) => Some(position) != written.end,
        });
    }

    /// Waits for a write that is under way, and reports its failure, whole or in part.
    pub(super) fn poll_flush(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.poll_finished(context))?;
        let shortfall = self.written.as_mut().and_then(|it| it.shortfall.take());
        Poll::Ready(shortfall.map_or(Ok(()), Err))
    }

    fn poll_finished(&mut self, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        if let Some(copied) = ready!(poll_slot(&mut self.left_copy, context))
            && copied? < self.left_length
        {
            let cause = "the source of a cancelled copy shrank before its last bytes were written";
            return Poll::Ready(Err(io::Error::new(ErrorKind::UnexpectedEof, cause)));
        }
        match ready!(poll_slot(&mut self.job, context)) {
            // Another writer took the room in a stream.
            Some(Err(error)) if cfg!(unix) && error.kind() == ErrorKind::WouldBlock => {}
            Some(written) => self.written = Some(written?),
            None => {}
        }
        if let Some(end) = ready!(poll_slot(self.end.get_mut(), context))
            && let Some(written) = &mut self.written
        {
            written.end = Some(end?);
        }
        Poll::Ready(Ok(()))
    }

    pub(super) fn poll(
        &mut self,
        handle: &Handle,
        cursor: &Cursor,
        context: &mut Context<'_>,
        slices: &[impl Deref<Target = [u8]>],
    ) -> Poll<io::Result<usize>> {
        if self.is_doubted.get() {
            self.settle_claim();
        }
        loop {
            let Claim::Owed(owed) = &mut self.claim else {
                match ready!(self.poll_unless_owing(handle, cursor, context, slices))? {
                    Some(count) => return Poll::Ready(Ok(count)),
                    None => continue,
                }
            };
            let (mut owed, begun) = (take(owed), self.bytes_begun);
            self.claim = Claim::Retry;
            let poll = self.poll_unless_owing(handle, cursor, context, &[&owed[..]]);
            self.bytes_begun = begun;
            if let Poll::Ready(Ok(Some(count))) = poll {
                owed.drain(..count);
            }
            if !owed.is_empty() {
                self.claim = Claim::Owed(owed);
            }
            if ready!(poll)? == Some(0) {
                return Poll::Ready(Ok(0));
            }
        }
    }

    /// Gives `None` on finding that bytes are owed.
    fn poll_unless_owing(
        &mut self,
        handle: &Handle,
        cursor: &Cursor,
        context: &mut Context<'_>,
        slices: &[impl Deref<Target = [u8]>],
    ) -> Poll<io::Result<Option<usize>>> {
        let first = slices.iter().find(|slice| !slice.is_empty());
        let address = first.map_or(0, |slice| slice.as_ptr().addr());
        loop {
            ready!(self.poll_finished(context))?;
            let is_doubted = self.is_doubted.take() && handle.is_stored;
            if let Some(mut written) = self.written.take() {
                let mut count = 0;
                let is_resumed = !self.is_left
                    && first_bytes(slices, written.bytes.len()).all(|piece| {
                        count += piece.len();
                        written.bytes[..count].ends_with(piece)
                    });
                if !is_resumed {
                    if let Claim::Unsure(bytes) = take(&mut self.claim) {
                        self.claim = Claim::Owed(bytes);
                        return Poll::Ready(written.shortfall.map_or(Ok(None), Err));
                    }
                    written.shortfall.map_or(Ok(()), Err)?;
                } else if is_doubted {
                    let appends = handle.mode.appends;
                    self.job = Some(handle.change(move |file| written.restore(file, appends)));
                    continue;
                } else {
                    self.claim.note(address, &written.bytes, count);
                    written.bytes.consume(count);
                    self.written = Some(written).filter(|rest| !rest.bytes.is_empty());
                    self.needs_end
                        .update(|needs| needs && self.written.is_some());
                    return Poll::Ready(Ok(Some(count)));
                }
            }
            #[cfg(unix)]
            if !handle.is_stored && !handle.mode.is_read_only {
                ready!((self.watch).poll(
                    handle.file(),
                    crate::sys::poll::Direction::Write,
                    context
                ))?;
            }
            let most = if handle.is_stored {
                MAX_TRANSFER
            } else {
                MOST_FOR_A_STREAM
            };
            let bytes = handle.stage_writes(first_bytes(slices, most));
            (self.is_left, self.claim) = (false, Claim::Open(address));
            let write = if handle.is_stored {
                self.bytes_begun = self.bytes_begun.wrapping_add(bytes.len());
                Written::to_file
            } else {
                Written::to_stream
            };
            let standard = handle.standard;
            self.job = Some(handle.change(cursor.before(move |file| match standard {
                Some(it) => Written::after_std(&mut it.lock(), bytes, |bytes| write(file, bytes)),
                None => write(file, bytes),
            })));
            self.needs_end.set(handle.is_stored);
            // A clone may move the cursor at any time.
            if handle.has_clones() {
                self.keep_end(handle);
            }
        }
    }
}

impl Claim {
    /// A caller whose buffer is at `address` is told of the first `count` of `bytes`.
    fn note(&mut self, address: usize, bytes: &[u8], count: usize) {
        *self = match take(self) {
            _ if count == bytes.len() => Self::Retry,
            Self::Open(origin) if origin != address => Self::Unsure(bytes[..count].to_vec()),
            Self::Unsure(mut earlier) => {
                earlier.extend_from_slice(&bytes[..count]);
                Self::Unsure(earlier)
            }
            _ => Self::Retry,
        };
    }
}

/// `slices`, cut off after `most` bytes in all.
fn first_bytes(
    slices: &[impl Deref<Target = [u8]>],
    most: usize,
) -> impl Iterator<Item = &[u8]> + Clone {
    slices.iter().scan(most, |left, slice| {
        let piece = (*left != 0).then(|| &slice[..slice.len().min(*left)])?;
        *left -= piece.len();
        Some(piece)
    })
}

impl Written {
    fn to_file(mut file: &File, bytes: Buffer) -> io::Result<Self> {
        let (mut count, mut shortfall) = (0, None);
        while count < bytes.len() && shortfall.is_none() {
            match uninterrupted(|| file.write(&bytes[count..])) {
                Ok(0) => break,
                Ok(more) => count += more,
                Err(error) if count == 0 => return Err(error),
                Err(error) => shortfall = Some(error),
            }
        }
        Ok(Self {
            bytes: bytes.truncated(count),
            end: None,
            shortfall,
        })
    }

    fn to_stream(file: &File, bytes: Buffer) -> io::Result<Self> {
        let count = write_to_stream(file, &bytes)?;
        Ok(Self {
            bytes: bytes.truncated(count),
            end: None,
            shortfall: None,
        })
    }

    /// Writes to a standard stream, behind what `print!` has left in the buffer of std's `stream`.
    fn after_std(
        stream: &mut dyn io::Write,
        bytes: Buffer,
        write: impl FnOnce(Buffer) -> io::Result<Self>,
    ) -> io::Result<Self> {
        if cfg!(unix) {
            // A write through that buffer could fail without telling how much it wrote.
            return stream.flush().and_then(|()| write(bytes));
        }
        // A Windows console takes UTF-16, which std sees to.
        stream.write_all(&bytes)?;
        stream.flush()?;
        Ok(Self {
            bytes,
            end: None,
            shortfall: None,
        })
    }

    /// Sees to it that the bytes are in the file, once.
    fn restore(mut self, mut file: &File, appends: bool) -> io::Result<Self> {
        let end = self.end.map_or_else(|| file.stream_position(), Ok)?;
        let start = end.saturating_sub(self.bytes.len() as u64);
        if !appends {
            write_all_at(file, &self.bytes, start)?;
        } else if let length = file.metadata()?.len()
            && length < end
        {
            file.write_all(&self.bytes[length.saturating_sub(start) as usize..])?;
            self.end = Some(file.stream_position()?);
        }
        Ok(self)
    }
}
