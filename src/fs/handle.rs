//! An open file, and the choice of where each operation on it runs.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::future::poll_fn;
use std::io::{self, ErrorKind, IsTerminal, Seek};
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, ready};

use super::buffer::Buffer;
use super::in_place::{self, Mount};
use super::job::Job;
use super::order::{self, Sight};
use super::os::{self, FileId, Mode};
use crate::rt::context::thread_driver;
use crate::rt::{driver, task};

/// The most that one read or write moves, which bounds both its copy and its time in place.
pub(super) const MAX_TRANSFER: usize = 1 << 20;

/// In place of an offset: the file's own cursor. Linux gives the value the same meaning.
pub(super) const CURSOR: u64 = u64::MAX;

/// Closing a file can flush or free all that was written to it, so past this much it is slow.
const QUICK_CLOSE_LIMIT: usize = 1 << 20;

pub(super) struct Handle {
    file: Arc<File>,
    /// Comes after `file`, so that it is given the last reference.
    closer: Closer,
    pub(super) id: FileId,
    pub(super) mode: Mode,
    /// A regular file, a folder or a disk: it keeps its bytes, and no call on it waits for a peer.
    pub(super) is_stored: bool,
    is_seekable: bool,
    mount: Cell<Mount>,
    reader: in_place::Reader,
    written: Cell<usize>,
    /// Held for the length of each call, where positioned ones borrow the cursor.
    cursor_lock: OnceCell<Arc<Mutex<()>>>,
    is_handed_over: bool,
}

impl Handle {
    pub(super) fn new(file: File) -> Self {
        let (mode, is_seekable) = (os::mode(&file), (&file).stream_position().is_ok());
        let (id, is_stored) = (in_place::describe(&file))
            .or_else(|| os::describe(&file))
            .unwrap_or_default();
        let reader = in_place::Reader::new(&file);
        let mut handle = Self::local(file, id);
        (handle.mode, handle.reader, handle.mount) = (mode, reader, Cell::new(Mount::Unknown));
        (handle.is_stored, handle.is_seekable) = (is_stored && is_seekable, is_seekable);
        handle
    }

    /// For a regular file on a local file system, opened with no special flags.
    pub(super) fn local(file: File, id: FileId) -> Self {
        Self {
            file: Arc::new(file),
            closer: Closer(None),
            id,
            mode: Mode::default(),
            is_stored: true,
            is_seekable: true,
            mount: Cell::new(Mount::Local),
            reader: in_place::Reader::default(),
            written: Cell::new(0),
            cursor_lock: OnceCell::new(),
            is_handed_over: false,
        }
    }

    pub(super) fn file(&self) -> &Arc<File> {
        &self.file
    }

    /// The file, unless an abandoned call still uses it.
    pub(super) fn into_file(mut self) -> Result<File, Arc<File>> {
        self.is_handed_over = true;
        let file = self.file.clone();
        drop(self);
        Arc::try_unwrap(file)
    }

    pub(super) fn mount(&self) -> Mount {
        if self.mount.get() == Mount::Unknown {
            self.mount.set(in_place::mount_of(&self.file));
        }
        self.mount.get()
    }

    /// Readies `work` for a blocking thread.
    fn bind<T, W>(&self, work: W) -> impl FnOnce() -> io::Result<T> + Send + use<T, W>
    where
        W: FnOnce(&File) -> io::Result<T> + Send,
    {
        let file = self.file.clone();
        let surveys = self.is_stored && self.mount() == Mount::Unknown;
        let lock = (os::POSITIONED_CALLS_BORROW_CURSOR && self.is_stored)
            .then(|| self.cursor_lock.get_or_init(Arc::default).clone());
        move || {
            let _held =
                (lock.as_deref()).map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
            if surveys {
                in_place::survey(&file);
            }
            work(&file)
        }
    }

    /// Runs `work` on a blocking thread, in no order with other calls.
    pub(super) fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> Job<T> {
        Job::start(self.id.0, self.bind(work))
    }

    /// Runs `work` on a blocking thread, after this thread's earlier changes to the file and before
    /// its later calls. A stream is in no such order, since its peer could hold that up for ever.
    pub(super) fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> Job<T> {
        match self.is_stored {
            true => order::change_file(self.id, self.bind(work)),
            false => self.run(work),
        }
    }

    /// Ends when this thread's changes to the file are done. `None` if there are none.
    #[inline]
    pub(super) fn turn(&self, sight: Sight) -> Option<Job<()>> {
        order::turn(self.id, sight)
    }

    pub(super) async fn take_turn(&self, sight: Sight) -> io::Result<()> {
        match self.turn(sight) {
            Some(turn) => turn.await,
            None => Ok(()),
        }
    }

    /// A copy of `bytes` for a blocking thread to write.
    pub(super) fn stage_write(&self, bytes: &[u8]) -> Buffer {
        (self.written).update(|written| written.saturating_add(bytes.len()));
        Buffer::copy_of(bytes)
    }

    /// Reads if that takes no waiting.
    #[inline]
    pub(super) fn read_in_place(
        &self,
        target: &mut [u8],
        offset: u64,
    ) -> Option<io::Result<usize>> {
        let length = target.len().min(MAX_TRANSFER);
        self.reader.read(&self.file, &mut target[..length], offset)
    }

    pub(super) fn start_read_at(&self, length: usize, offset: u64) -> Fetch {
        // io_uring makes the read inline, on this thread, if the file's driver says that it is ready.
        if self.is_stored
            && !self.mode.is_unusual
            && self.mount() == Mount::Local
            && let Ok(read) = driver::read_at(
                thread_driver(),
                &self.file,
                Vec::new(),
                length.min(MAX_TRANSFER),
                offset,
            )
        {
            return Fetch::Ring(read);
        }
        self.start_read(length, move |file, target| {
            os::read_at(file, target, offset)
        })
    }

    pub(super) fn start_read(
        &self,
        length: usize,
        mut read: impl FnMut(&File, &mut [u8]) -> io::Result<usize> + Send + 'static,
    ) -> Fetch {
        let job = self.run(move |file| {
            let mut buffer = Buffer::zeroed(length.min(MAX_TRANSFER));
            let count = uninterrupted(|| read(file, &mut buffer))?;
            Ok(buffer.truncated(count))
        });
        Fetch::Thread(job.skip_if_dropped())
    }

    #[inline]
    pub(super) async fn read_at(&self, target: &mut [u8], offset: u64) -> io::Result<usize> {
        self.check_offset(offset)?;
        poll_fn(|context| poll_read_budget(context, target.len())).await;
        if let Some(turn) = self.turn(Sight::Contents) {
            turn.await?;
        }
        if let Some(result) = self.read_in_place(target, offset) {
            return result;
        }
        let mut bytes = self.start_read_at(target.len(), offset).await?;
        Ok(bytes.move_into(target))
    }

    /// Refuses what the system would take to mean the cursor, or the end.
    #[inline]
    pub(super) fn check_offset(&self, offset: u64) -> io::Result<()> {
        if i64::try_from(offset).is_err() {
            let cause = "a file offset cannot exceed i64::MAX";
            return Err(io::Error::new(ErrorKind::InvalidInput, cause));
        }
        self.check_seekable()
    }

    #[inline]
    pub(super) fn check_seekable(&self) -> io::Result<()> {
        if self.is_seekable {
            return Ok(());
        }
        let cause = "a pipe or terminal has no positions: read and write it in sequence";
        Err(io::Error::new(ErrorKind::NotSeekable, cause))
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let is_slow_to_close = || match self.is_stored {
            true => self.written.get() > QUICK_CLOSE_LIMIT || self.mount() == Mount::Remote,
            // A serial line sends what it holds first.
            false => self.written.get() > 0 && self.file.is_terminal(),
        };
        if !self.is_handed_over && is_slow_to_close() {
            self.closer.0 = Some((self.file.clone(), self.id, self.is_stored));
        }
    }
}

/// Closes a file on a blocking thread: a stored one in order with this thread's other changes.
struct Closer(Option<(Arc<File>, FileId, bool)>);

impl Drop for Closer {
    fn drop(&mut self) {
        if let Some((file, id, is_stored)) = self.0.take() {
            let close = move || {
                drop(file);
                Ok(())
            };
            drop(match is_stored {
                true => order::change_file(id, close),
                false => Job::start(id.0, close),
            });
        }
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
pub(super) enum Fetch {
    Ring(driver::FileOp),
    Thread(Job<Buffer>),
}

impl Future for Fetch {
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

/// Polls the future in `slot`, if there is one, and empties the slot once it is ready.
pub(super) fn poll_slot<F: Future + Unpin>(
    slot: &mut Option<F>,
    context: &mut Context<'_>,
) -> Poll<Option<F::Output>> {
    let Some(future) = slot else {
        return Poll::Ready(None);
    };
    let output = ready!(Pin::new(future).poll(context));
    *slot = None;
    Poll::Ready(Some(output))
}

pub(super) fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Blocks until all of `bytes` are written at `offset`.
pub(super) fn write_all_at(file: &File, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
    while !bytes.is_empty() {
        let count = uninterrupted(|| os::write_at(file, bytes, offset))?;
        if count == 0 {
            return Err(ErrorKind::WriteZero.into());
        }
        bytes = &bytes[count..];
        offset += count as u64;
    }
    Ok(())
}
