//! An open file, and the choice of where each operation on it runs.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::future::poll_fn;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use super::{Job, in_place, os};
use crate::{driver, task};

/// The most that one read or write moves, which bounds both its copy and its time in place.
pub(super) const MAX_TRANSFER: usize = 1 << 20;

/// In place of an offset: the file's own cursor. Linux gives the value the same meaning.
pub(super) const CURSOR: u64 = u64::MAX;

/// A caller's interest in a change to the file. If it is dropped before the change starts, the
/// change is skipped; otherwise the change ends before a later one starts. Either way a cancelled
/// write cannot land on top of one that was acknowledged after it.
pub(super) struct Claim(#[expect(dead_code, reason = "held for its count")] Arc<()>);

/// Closing a file can flush or free all that was written to it. So after much writing this keeps the
/// last reference, and drops it on a blocking thread.
#[derive(Default)]
struct SlowClose {
    written: Cell<usize>,
    file: Cell<Option<Arc<File>>>,
}

impl SlowClose {
    const THRESHOLD: usize = 1 << 20;

    fn note_write(&self, file: &Arc<File>, length: usize) {
        self.written.set(self.written.get().saturating_add(length));
        if self.written.get() > Self::THRESHOLD {
            self.file.set(Some(file.clone()));
        }
    }
}

impl Drop for SlowClose {
    fn drop(&mut self) {
        if let Some(file) = self.file.take() {
            drop(crate::spawn_blocking(|| drop(file)));
        }
    }
}

pub(super) struct Handle {
    file: Arc<File>,
    /// Dropped after `file`.
    slow_close: SlowClose,
    /// Held on a blocking thread for the length of each change.
    turn: OnceCell<Arc<Mutex<()>>>,
    reader: in_place::Reader,
    /// False for pipes and terminals, whose reads and writes have nothing to do with each other.
    pub(super) seekable: bool,
}

impl Handle {
    pub(super) fn new(file: File) -> Self {
        Self {
            seekable: (&file).stream_position().is_ok(),
            reader: in_place::Reader::new(&file),
            ..Self::regular(file)
        }
    }

    /// For a file that is known to be regular and opened with no special flags.
    pub(super) fn regular(file: File) -> Self {
        Self {
            file: Arc::new(file),
            slow_close: SlowClose::default(),
            turn: OnceCell::new(),
            reader: in_place::Reader::default(),
            seekable: true,
        }
    }

    pub(super) fn file(&self) -> &File {
        &self.file
    }

    /// The file, unless a cancelled operation still uses it.
    pub(super) fn into_file(self) -> Result<File, Arc<File>> {
        self.slow_close.file.take();
        Arc::try_unwrap(self.file)
    }

    fn turn(&self) -> &Arc<Mutex<()>> {
        self.turn.get_or_init(Arc::default)
    }

    /// Runs `work`, which leaves the contents as they are, on a blocking thread.
    pub(super) fn inspect<T: Send + 'static>(
        &self,
        work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> Job<T> {
        let file = self.file.clone();
        let exclusive = os::POSITIONED_CALLS_BORROW_CURSOR && self.seekable;
        let turn = exclusive.then(|| self.turn().clone());
        Job::start(move || {
            let _turn = turn.as_deref().map(lock);
            work(&file)
        })
    }

    /// Runs `work` on a blocking thread. The job gives `None` if the claim was dropped in time.
    pub(super) fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> (Job<Option<T>>, Claim) {
        let (file, turn, claim) = (self.file.clone(), self.turn().clone(), Arc::new(()));
        let wanted = Arc::downgrade(&claim);
        let job = Job::start(move || {
            let _turn = lock(&turn);
            (wanted.strong_count() > 0).then(|| work(&file)).transpose()
        });
        (job, Claim(claim))
    }

    /// Copies the start of `bytes` into a blocking write, which returns the part that it wrote.
    pub(super) fn prepare_write(
        &self,
        bytes: &[u8],
        offset: u64,
    ) -> impl FnOnce(&File) -> io::Result<Vec<u8>> + Send + use<> {
        let mut bytes = bytes[..bytes.len().min(MAX_TRANSFER)].to_vec();
        if self.seekable {
            self.slow_close.note_write(&self.file, bytes.len());
        }
        move |mut file| {
            let count = uninterrupted(|| match offset {
                CURSOR => file.write(&bytes),
                _ => os::write_at(file, &bytes, offset),
            })?;
            bytes.truncate(count);
            Ok(bytes)
        }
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

    pub(super) fn start_read(&self, length: usize, offset: u64) -> Fetch {
        let length = length.min(MAX_TRANSFER);
        match driver::read_at(&self.file, Vec::new(), length, offset) {
            Ok(operation) => Fetch::Ring(operation),
            Err(mut bytes) => Fetch::Thread(self.inspect(move |mut file| {
                bytes.resize(length, 0);
                let count = uninterrupted(|| match offset {
                    CURSOR => file.read(&mut bytes),
                    _ => os::read_at(file, &mut bytes, offset),
                })?;
                bytes.truncate(count);
                Ok(bytes)
            })),
        }
    }

    #[inline]
    pub(super) async fn read_at(&self, target: &mut [u8], offset: u64) -> io::Result<usize> {
        self.check_offset(offset)?;
        poll_fn(|context| poll_read_budget(context, target.len())).await;
        if let Some(result) = self.read_in_place(target, offset) {
            return result;
        }
        let bytes = self.start_read(target.len(), offset).await?;
        target[..bytes.len()].copy_from_slice(&bytes);
        Ok(bytes.len())
    }

    /// Moves the cursor if that takes no waiting. No read or write at the cursor may be under way.
    pub(super) fn seek_in_place(&self, target: SeekFrom) -> Option<io::Result<u64>> {
        // Finding the end can mean asking a file server.
        if os::POSITIONED_CALLS_BORROW_CURSOR || matches!(target, SeekFrom::End(_)) {
            return None;
        }
        Some(self.file().seek(target))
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
        if self.seekable {
            return Ok(());
        }
        let cause = "a pipe or terminal has no positions: read and write it in sequence";
        Err(io::Error::new(ErrorKind::NotSeekable, cause))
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
    Thread(Job<Vec<u8>>),
}

impl Future for Fetch {
    type Output = io::Result<Vec<u8>>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match self.get_mut() {
            Self::Ring(operation) => {
                let (result, bytes) = ready!(Pin::new(operation).poll(context));
                Poll::Ready(result.map(|_| bytes))
            }
            Self::Thread(job) => Pin::new(job).poll(context),
        }
    }
}

fn lock(turn: &Mutex<()>) -> MutexGuard<'_, ()> {
    turn.lock().unwrap_or_else(PoisonError::into_inner)
}

fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
