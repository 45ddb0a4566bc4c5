//! Listing a directory.
//!
//! Once a caller has asked for an entry's metadata, a blocking thread runs ahead and asks for that of
//! the entries to come. Its answers would go stale, so they are not kept. But the system now has them
//! in memory, and the caller can ask again in place. The row `files/list` pays for this.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs::{FileType, Metadata};
use std::future::poll_fn;
use std::io;
use std::path::{Path, PathBuf};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use futures_core::Stream;

use super::job::Job;
use super::job::poll_slot;
use super::order;
use crate::rt::task::poll_budget;
use crate::sys::file::FileId;
use crate::sys::file::cached::LocalDevice;
use crate::sys::primitives::{Mutex, lock};

/// How many entries one trip to a blocking thread brings.
const BATCH: usize = 256;
/// The same if it asks about each. The caller works on one batch while the thread fetches the next.
const CACHED_BATCH: usize = 64;
/// Fewer entries than this are not worth going back for.
const FEW: usize = 3;
/// A caller that skips errors would otherwise spin for as long as no thread can be had.
const MOST_REFUSALS: u8 = 16;
/// How long the system is trusted to remember a file.
const CACHED_FOR: Duration = Duration::from_millis(100);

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
    let list = |path: &Path| {
        let source = Source {
            returned: VecDeque::new(),
            listing: Some(std::fs::read_dir(path)?),
            wants_metadata: Arc::default(),
            device: None,
        };
        Ok((source.wants_metadata.clone(), source.read()))
    };
    let (wants_metadata, batch) = order::look(path.as_ref(), list).await?;
    Ok(ReadDir {
        batch,
        next: None,
        lent: Arc::default(),
        refusals: 0,
        wants_metadata,
        has_gone_back: false,
    })
}

type Entries = VecDeque<io::Result<DirEntry>>;

struct Batch {
    entries: Entries,
    /// `None` while a blocking thread has it.
    source: Option<Source>,
}

/// Where the entries after those of a batch come from.
struct Source {
    /// Entries that were fetched before anybody wanted metadata.
    returned: Entries,
    listing: Option<std::fs::ReadDir>,
    wants_metadata: Arc<AtomicBool>,
    /// `None` until it has been asked for.
    device: Option<Option<LocalDevice>>,
}

impl Source {
    fn has_more(&self) -> bool {
        self.listing.is_some() || !self.returned.is_empty()
    }

    fn next(&mut self) -> Option<io::Result<DirEntry>> {
        self.returned.pop_front().or_else(|| {
            let entry = self.listing.as_mut()?.next();
            self.listing.take_if(|_| entry.is_none());
            Some(entry?.map(|entry| DirEntry::new(entry, &self.wants_metadata)))
        })
    }

    fn read(mut self) -> Batch {
        let wants_metadata = self.wants_metadata.load(Ordering::Relaxed);
        let size = if wants_metadata { CACHED_BATCH } else { BATCH };
        let mut entries: Entries = std::iter::from_fn(|| self.next()).take(size).collect();
        let since = Instant::now();
        for entry in entries.iter_mut().flatten().filter(|_| wants_metadata) {
            let find_device = || LocalDevice::of(entry.path().parent()?);
            if let Some(device) = *self.device.get_or_insert_with(find_device) {
                entry.cache(device, since);
            }
        }
        let source = Some(self);
        Batch { entries, source }
    }
}

/// The entries of a directory, from [`read_dir`]. It is also a [`Stream`] of them.
pub struct ReadDir {
    batch: Batch,
    next: Option<Job<Batch>>,
    /// The source, until a thread comes for it. It is still there if none can be had.
    lent: Arc<Mutex<Option<Source>>>,
    refusals: u8,
    wants_metadata: Arc<AtomicBool>,
    has_gone_back: bool,
}

impl ReadDir {
    /// The next entry, or `None` after the last. Cancelling it loses no entry.
    ///
    /// Nor does the error that the system refused a thread, but the listing ends after 16 of those in a row.
    pub async fn next_entry(&mut self) -> io::Result<Option<DirEntry>> {
        poll_fn(|context| self.poll_next_entry(context)).await
    }

    /// One poll of [`next_entry`](Self::next_entry).
    pub fn poll_next_entry(
        &mut self,
        context: &mut Context<'_>,
    ) -> Poll<io::Result<Option<DirEntry>>> {
        ready!(poll_budget(context));
        if self.wants_metadata.load(Ordering::Relaxed)
            && !std::mem::replace(&mut self.has_gone_back, true)
            && cfg!(target_os = "linux")
            && self.batch.entries.len() >= FEW
            && let Some(source) = &mut self.batch.source
        {
            source.returned = std::mem::take(&mut self.batch.entries);
        }
        if self.batch.entries.is_empty() {
            self.fetch();
            if let Some(batch) = ready!(poll_slot(&mut self.next, context)) {
                self.refusals += 1;
                let source = lock(&self.lent).take();
                self.batch.source = source.filter(|_| self.refusals < MOST_REFUSALS);
                (self.batch, self.refusals) = (batch?, 0);
            }
        }
        if self.has_gone_back {
            self.fetch();
        }
        Poll::Ready(self.batch.entries.pop_front().transpose())
    }

    /// Sends for the next batch, unless that has been done or there is none.
    fn fetch(&mut self) {
        if let Some(source) = self.batch.source.take_if(|source| source.has_more()) {
            *lock(&self.lent) = Some(source);
            let lent = self.lent.clone();
            let (job, work) = Job::prepare(move || {
                let source = lock(&lent).take();
                Ok(source.expect("it was lent to this job").read())
            });
            work.queue_for_thread(None);
            self.next = Some(job);
        }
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
pub struct DirEntry {
    entry: Arc<std::fs::DirEntry>,
    /// Most file systems list it with the name, so it is not worth a trip of its own.
    file_type: Option<FileType>,
    wants_metadata: Arc<AtomicBool>,
    cached: Option<Cached>,
}

/// What an entry led to when a blocking thread asked.
struct Cached {
    device: LocalDevice,
    file: FileId,
    since: Instant,
}

impl_debug!(DirEntry, |this| { path: this.path(), file_type: this.file_type });

impl DirEntry {
    fn new(entry: std::fs::DirEntry, wants_metadata: &Arc<AtomicBool>) -> Self {
        Self {
            file_type: entry.file_type().ok(),
            entry: Arc::new(entry),
            wants_metadata: wants_metadata.clone(),
            cached: None,
        }
    }

    fn cache(&mut self, device: LocalDevice, since: Instant) {
        let file = self.entry.metadata().ok().and_then(|it| device.id_of(&it));
        self.cached = file.map(|file| Cached {
            device,
            file,
            since,
        });
    }

    /// `None` if that could wait, or a change of this thread's might alter the answer.
    fn metadata_in_place(&self) -> Option<Metadata> {
        let is_usable =
            |it: &&Cached| it.since.elapsed() < CACHED_FOR && order::is_at_rest(it.file);
        let cached = self.cached.as_ref().filter(is_usable)?;
        let metadata = self.entry.metadata().ok()?;
        // The name may have passed to another file, which is not at rest.
        (cached.device.id_of(&metadata) == Some(cached.file)).then_some(metadata)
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
        poll_fn(|context| poll_budget(context)).await;
        if let Some(metadata) = self.metadata_in_place() {
            return Ok(metadata);
        }
        self.wants_metadata.store(true, Ordering::Relaxed);
        let entry = Arc::clone(&self.entry);
        order::look(&self.path(), move |_| entry.metadata()).await
    }
}
