//! An open file, what is known of it, and the order of the calls that use it.

use std::cell::{Cell, OnceCell};
use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, Seek};
use std::sync::{Arc, Mutex, PoisonError};

use super::buffer::Buffer;
use super::close::{Closer, Closing};
use super::gather::{Extent, QueuedWrite};
use super::job::Job;
use super::lock::Takers;
use super::order::{self, Involving, Sight, Standard};
use crate::sys::file::{self as sys, FileId, Mode, Mount, cached};

/// The most that one read or write moves, which bounds both its copy and its time in place.
pub(super) const MAX_TRANSFER: usize = 1 << 20;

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
    /// It is known of a file that was opened in place, and so for reading only.
    pub(super) length_when_opened: Option<u64>,
    mount: Cell<Mount>,
    pub(super) reader: cached::Reader,
    /// How many positioned reads in a row were not made in place.
    pub(super) misses: Cell<u32>,
    written: Cell<usize>,
    /// Held for the length of each call, where positioned ones borrow the cursor.
    cursor_lock: OnceCell<Arc<Mutex<()>>>,
    takers: OnceCell<Takers>,
    is_handed_over: bool,
    pub(super) standard: Option<Standard>,
    has_clones: Cell<bool>,
}

impl Handle {
    pub(super) fn new(file: impl Into<Arc<File>>) -> Self {
        let file = file.into();
        let (mode, is_seekable) = (sys::mode(&file), (&*file).stream_position().is_ok());
        let (id, is_stored) = (cached::describe(&file))
            .or_else(|| sys::describe(&file))
            .unwrap_or_default();
        let reader = cached::Reader::new(&file);
        let mut handle = Self::local(file, id);
        (handle.mode, handle.reader, handle.mount) = (mode, reader, Cell::new(Mount::Unknown));
        (handle.is_stored, handle.is_seekable) = (is_stored && is_seekable, is_seekable);
        handle
    }

    /// For a regular file on a local file system, opened with no special flags.
    pub(super) fn local(file: impl Into<Arc<File>>, id: FileId) -> Self {
        Self {
            file: file.into(),
            closer: Closer::default(),
            id,
            mode: Mode::default(),
            is_stored: true,
            is_seekable: true,
            length_when_opened: None,
            mount: Cell::new(Mount::Local),
            reader: cached::Reader::default(),
            misses: Cell::new(0),
            written: Cell::new(0),
            cursor_lock: OnceCell::new(),
            takers: OnceCell::new(),
            is_handed_over: false,
            standard: None,
            has_clones: Cell::new(false),
        }
    }

    /// A second descriptor for the same open file.
    pub(super) fn try_clone(&self) -> io::Result<Self> {
        let mut clone = Self::local(self.file.try_clone()?, self.id);
        clone.reader = cached::Reader::new(&clone.file);
        (clone.mode, clone.mount) = (self.mode, self.mount.clone());
        (clone.is_stored, clone.is_seekable) = (self.is_stored, self.is_seekable);
        clone.length_when_opened = self.length_when_opened;
        // Whichever is closed last pays for what was written.
        clone.written = self.written.clone();
        clone.cursor_lock = self.cursor_lock.get_or_init(Arc::default).clone().into();
        clone.takers = self.takers().into();
        clone.has_clones.set(true);
        self.has_clones.set(true);
        Ok(clone)
    }

    /// Whether another handle has ever shared this one's cursor.
    #[inline]
    pub(super) fn has_clones(&self) -> bool {
        self.has_clones.get()
    }

    pub(super) fn takers(&self) -> Takers {
        self.takers.get_or_init(Takers::default).clone()
    }

    pub(super) fn file(&self) -> &Arc<File> {
        &self.file
    }

    /// Leaves it to the caller to close the file, which an abandoned call may still use.
    pub(super) fn hand_over(mut self) -> Closing {
        self.is_handed_over = true;
        self.closing(false)
    }

    fn closing(&self, waits: bool) -> Closing {
        Closing {
            file: self.file.clone(),
            id: self.id,
            is_stored: self.is_stored,
            waits: waits && self.is_stored,
        }
    }

    pub(super) fn mount(&self) -> Mount {
        if self.mount.get() == Mount::Unknown {
            self.mount.set(cached::mount_of(&self.file));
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
        let lock = (sys::POSITIONED_CALLS_BORROW_CURSOR && self.is_stored)
            .then(|| self.cursor_lock.get_or_init(Arc::default).clone());
        move || {
            let _held =
                (lock.as_deref()).map(|it| it.lock().unwrap_or_else(PoisonError::into_inner));
            if surveys {
                cached::survey(&file);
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
        let involving = (self.standard).map_or(Involving::Nothing, Involving::Standard);
        self.change_involving(involving, work)
    }

    pub(super) fn change_involving<T: Send + 'static>(
        &self,
        involving: Involving,
        work: impl FnOnce(&File) -> io::Result<T> + Send + 'static,
    ) -> Job<T> {
        match self.is_stored {
            true => order::change_file(self.id, involving, self.bind(work)),
            false => self.run(work),
        }
    }

    /// Starts a change that writes `bytes` at `offset`, and gives those that it wrote.
    pub(super) fn write_at(&self, bytes: &[u8], offset: u64, extent: Extent) -> Job<Buffer> {
        let bytes = self.stage_writes(std::iter::once(bytes));
        // To a file of the kernel's or of another program's, each call may be a message.
        if self.is_stored && [Mount::Local, Mount::Overlay].contains(&self.mount()) {
            let (job, write) = QueuedWrite::new(&self.file, bytes, offset, extent);
            order::write_file(self.id, write);
            return job;
        }
        (self.change(move |file| extent.write(file, bytes, 0, offset))).skip_if_dropped()
    }

    /// Runs `work` on a blocking thread, after this thread's earlier syncs of the file.
    pub(super) fn sync(
        &self,
        work: impl FnOnce(&File) -> io::Result<()> + Send + 'static,
    ) -> Job<()> {
        order::sync_file(self.id, self.bind(work))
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

    /// A copy of `pieces`, joined, for a blocking thread to write.
    pub(super) fn stage_writes<'a>(
        &self,
        pieces: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Buffer {
        let bytes = Buffer::copy_of(pieces);
        self.note_written(bytes.len());
        bytes
    }

    pub(super) fn note_written(&self, count: usize) {
        (self.written).update(|written| written.saturating_add(count));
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
        // Later calls for the lock must follow the close, and so the abandoned calls too.
        let waits =
            Arc::strong_count(&self.file) > 1 && self.takers.get().is_some_and(Takers::have_lock);
        if !self.is_handed_over && (waits || is_slow_to_close()) {
            self.closer.0 = Some(self.closing(waits));
        }
    }
}
