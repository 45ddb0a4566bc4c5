//! Listing a directory.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{FileType, Metadata};
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use super::job::Job;
use super::job::poll_slot;
use super::order;
use crate::rt::task::poll_budget;

/// How many entries one trip to a blocking thread brings.
const BATCH: usize = 256;

/// Lists a directory, in no particular order and without `.` and `..`. Cancelling it has no effect.
///
/// ```
/// use twoply::fs;
///
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// twoply::block_on(async {
///     fs::create_dir(folder.join("logs")).await?;
///     let mut entries = fs::read_dir(folder).await?;
///     while let Some(entry) = entries.next_entry().await? {
///         assert_eq!(entry.file_name(), "logs");
///         assert!(entry.file_type().await?.is_dir());
///     }
///     std::io::Result::Ok(())
/// })?;
/// # std::io::Result::Ok(())
/// ```
pub async fn read_dir(path: impl AsRef<Path>) -> io::Result<ReadDir> {
    let list = |path: &Path| Ok(Batch::read(std::fs::read_dir(path)?));
    let batch = order::look(path.as_ref(), list).await?;
    Ok(ReadDir { batch, next: None })
}

struct Batch {
    entries: VecDeque<io::Result<DirEntry>>,
    /// `None` if these entries are the last.
    rest: Option<std::fs::ReadDir>,
}

impl Batch {
    fn read(mut listing: std::fs::ReadDir) -> Self {
        let entries = listing.by_ref().take(BATCH);
        let entries: VecDeque<_> = entries.map(|entry| entry.map(DirEntry::new)).collect();
        let rest = (entries.len() == BATCH).then_some(listing);
        Self { entries, rest }
    }
}

/// The entries of a directory, from [`read_dir`]. It is also a [`Stream`] of them.
pub struct ReadDir {
    batch: Batch,
    next: Option<Job<Batch>>,
}

impl ReadDir {
    /// The next entry, or `None` after the last. Cancelling it loses no entry.
    pub async fn next_entry(&mut self) -> io::Result<Option<DirEntry>> {
        poll_fn(|context| self.poll_next_entry(context)).await
    }

    /// One poll of [`next_entry`](Self::next_entry).
    pub fn poll_next_entry(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<Option<DirEntry>>> {
        ready!(poll_budget(context));
        if self.batch.entries.is_empty()
            && let Some(rest) = self.batch.rest.take()
        {
            let (job, work) = Job::prepare(|| Ok(Batch::read(rest)));
            work.queue_for_thread(None);
            self.next = Some(job);
        }
        if let Some(batch) = ready!(poll_slot(&mut self.next, context)) {
            self.batch = batch?;
        }
        Poll::Ready(self.batch.entries.pop_front().transpose())
    }
}

impl Stream for ReadDir {
    type Item = io::Result<DirEntry>;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        self.poll_next_entry(context).map(Result::transpose)
    }
}

impl_debug!(ReadDir);

/// One entry of a [`ReadDir`].
#[derive(Debug)]
pub struct DirEntry {
    entry: Arc<std::fs::DirEntry>,
    /// Most file systems list it with the name, so it is not worth a trip of its own.
    file_type: Option<FileType>,
}

impl DirEntry {
    fn new(entry: std::fs::DirEntry) -> Self {
        Self {
            file_type: entry.file_type().ok(),
            entry: Arc::new(entry),
        }
    }

    /// The path that was given to [`read_dir`], joined with the entry's name.
    pub fn path(&self) -> PathBuf {
        self.entry.path()
    }

    /// The entry's name.
    pub fn file_name(&self) -> OsString {
        self.entry.file_name()
    }

    /// The entry's inode number. Unix only.
    #[cfg(unix)]
    pub fn ino(&self) -> u64 {
        std::os::unix::fs::DirEntryExt::ino(&*self.entry)
    }

    /// What kind of thing it is, without following a symbolic link. Cancelling it has no effect.
    pub async fn file_type(&self) -> io::Result<FileType> {
        match self.file_type {
            Some(file_type) => Ok(file_type),
            None => Ok(self.metadata().await?.file_type()),
        }
    }

    /// Describes it, without following a symbolic link. Cancelling it has no effect.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        let entry = Arc::clone(&self.entry);
        order::look(&self.path(), move |_| entry.metadata()).await
    }
}
