//! The public face of an open file.

use std::cell::OnceCell;
use std::fs::{FileTimes, Metadata, Permissions};
use std::future::poll_fn;
use std::io::{self, ErrorKind, IoSlice, SeekFrom};
use std::path::Path;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::SystemTime;

use futures_io::{AsyncRead, AsyncSeek, AsyncWrite};

use super::close::until_unshared;
use super::handle::{Handle, MAX_TRANSFER};
use super::job::Job;
use super::order::{self, Sight};
use super::sequential::Sequential;
use super::syncs::{Extent, Syncs};
use super::{OpenOptions, gather};
use crate::rt::driver::allows_new_system_calls;
use crate::sys::file::{Mount, cached};

/// An open file.
///
/// It implements [`AsyncRead`], [`AsyncWrite`] and [`AsyncSeek`] at its cursor, and has positioned
/// calls that take `&self`, so that many tasks can share it. It stays on its thread; to move one,
/// use [`into_std`](Self::into_std) and [`from_std`](Self::from_std).
///
/// A write completes only when the operating system has the bytes. So its error reaches its own
/// caller, and there is nothing to flush before a drop. Each write waits for another thread:
/// gather small ones in a [`BufWriter`](futures_util::io::BufWriter).
///
/// # Cancellation
///
/// - A cancelled read loses nothing: the next read returns its bytes.
/// - A cancelled change is made whole or not at all, and [in order](super#order-and-cancellation).
/// - At the cursor, a write that was pending is finished. If the next write is of the same bytes, or
///   starts as they do, it resumes that one and repeats nothing, whatever calls came between. If it
///   fails, the next write, flush or seek reports that.
/// - A cancelled seek has moved the cursor or not, by the time of the next call.
///
/// # Examples
///
/// ```
/// use futures::io::{AsyncReadExt, AsyncWriteExt};
/// use twoply::fs::File;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("greeting.txt");
/// twoply::block_on(async {
///     let mut file = File::create(&path).await?;
///     file.write_all(b"hello, world").await?;
///     file.sync_all().await?;
///
///     let mut file = File::open(&path).await?;
///     let mut word = [0; 5];
///     file.read_exact_at(&mut word, 7).await?;
///     assert_eq!(&word, b"world");
///     file.read_exact(&mut word).await?;
///     assert_eq!(&word, b"hello");
///     std::io::Result::Ok(())
/// })?;
/// # std::io::Result::Ok(())
/// ```
pub struct File {
    pub(super) handle: Handle,
    pub(super) sequential: Sequential,
    /// Where tokio's `start_seek` has sent the cursor. The next call at the cursor goes there first.
    pub(crate) started_seek: Option<SeekFrom>,
    syncs: OnceCell<Syncs>,
}

/// Opens a file for reading, and gives its size, if that takes no waiting.
pub(super) async fn open_in_place(path: &Path) -> Option<(Handle, u64)> {
    poll_fn(|context| crate::rt::task::poll_budget(context)).await;
    let may_try = order::no_path_is_changing() && allows_new_system_calls();
    let (file, id, size) = may_try.then(|| cached::open(path))??;
    let mut handle = Handle::local(file, id);
    handle.length_when_opened = Some(size);
    // A change through another handle could be to its size or its permissions.
    handle
        .turn(Sight::Contents)
        .is_none()
        .then_some((handle, size))
}

impl File {
    /// Opens a file for reading. Cancelling it has no effect.
    pub async fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        match open_in_place(path.as_ref()).await {
            Some((handle, _)) => Ok(Self::from_handle(handle)),
            None => Self::options().read(true).open(path).await,
        }
    }

    /// Opens a file for writing: creates it, or empties it. From the first poll on that is done even
    /// if this is cancelled.
    pub async fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut options = Self::options();
        options.write(true).create(true).truncate(true);
        options.open(path).await
    }

    /// Creates a file for reading and writing, and fails if it exists. From the first poll on it is
    /// created even if this is cancelled.
    pub async fn create_new(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut options = Self::options();
        options.read(true).write(true).create_new(true);
        options.open(path).await
    }

    /// The same as [`OpenOptions::new`].
    pub fn options() -> OpenOptions {
        OpenOptions::new()
    }

    /// Takes over an open file, at its cursor.
    pub fn from_std(file: std::fs::File) -> Self {
        Self::from_handle(Handle::new(file))
    }

    /// For a standard stream. Each write holds std's lock on it.
    pub(crate) fn standard(file: std::sync::Arc<std::fs::File>, stream: super::Standard) -> Self {
        let mut handle = Handle::new(file);
        handle.standard = Some(stream);
        Self::from_handle(handle)
    }

    pub(super) fn from_handle(handle: Handle) -> Self {
        Self::from_parts(handle, Sequential::default())
    }

    pub(super) fn from_parts(handle: Handle, sequential: Sequential) -> Self {
        Self {
            handle,
            sequential,
            started_seek: None,
            syncs: OnceCell::new(),
        }
    }

    /// A second `File` for the same open file. They have one cursor, and their calls are made
    /// [in order](super#order-and-cancellation). Cancelling this has no effect.
    pub async fn try_clone(&self) -> io::Result<Self> {
        poll_fn(|context| crate::rt::task::poll_budget(context)).await;
        Ok(Self {
            handle: self.handle.try_clone()?,
            sequential: self.sequential.duplicate(&self.handle),
            syncs: self.syncs.get_or_init(Syncs::default).clone().into(),
            started_seek: None,
        })
    }

    /// Hands the file over, with its cursor after the last byte that a caller read or wrote.
    /// Cancelling this closes the file.
    ///
    /// # Errors
    ///
    /// If a cancelled write failed, or a cancelled read holds bytes that a pipe cannot take back.
    pub async fn into_std(mut self) -> io::Result<std::fs::File> {
        if self.handle.is_stored {
            let (
                Self {
                    handle, sequential, ..
                },
                here,
            ) = (&mut self, SeekFrom::Current(0));
            poll_fn(|context| sequential.poll_seek(handle, context, here)).await?;
        } else if self.sequential.holds_bytes() {
            let cause = "a cancelled read of this pipe is unfinished: read again before `into_std`";
            return Err(io::Error::new(ErrorKind::ResourceBusy, cause));
        }
        Arc::try_unwrap(self.finish().await?.hand_over().file).or_else(|shared| shared.try_clone())
    }

    /// Closes the file on a blocking thread, and reports errors that the system kept until then.
    /// The file is closed even if this is cancelled.
    ///
    /// A drop closes the file at once, or on a blocking thread where that could take long. Use this to
    /// be sure that it is closed (before running it, say), and after writing to a network file system,
    /// where closing sends the data.
    ///
    /// A cancelled read or sync that has begun keeps the file open. This waits for that, and fails with
    /// `ResourceBusy` after ten seconds.
    pub async fn close(self) -> io::Result<()> {
        let handle = self.finish().await?;
        // A stream's peer could hold a call up for ever.
        if handle.is_stored {
            until_unshared(handle.file()).await?;
        }
        handle.hand_over().start().await
    }

    /// Waits for the changes that are under way, and gives up the file.
    async fn finish(mut self) -> io::Result<Handle> {
        poll_fn(|context| self.sequential.poll_flush(context)).await?;
        self.handle.take_turn(Sight::Contents).await?;
        drop(self.sequential);
        Ok(self.handle)
    }

    /// Reads at `offset`, leaving the cursor alone, and returns the count: zero at the end, and
    /// sometimes less than the file has. Cancelling it has no effect.
    #[inline]
    pub fn read_at(
        &self,
        target: &mut [u8],
        offset: u64,
    ) -> impl Future<Output = io::Result<usize>> {
        self.handle.read_at(target, offset)
    }

    /// Fills `target` from `offset`, or fails with [`ErrorKind::UnexpectedEof`]. Cancelling it has
    /// no effect on the file.
    pub async fn read_exact_at(&self, mut target: &mut [u8], mut offset: u64) -> io::Result<()> {
        while !target.is_empty() {
            let count = self.read_at(target, offset).await?;
            if count == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            target = &mut target[count..];
            offset += count as u64;
        }
        Ok(())
    }

    /// Writes at `offset`, leaving the cursor alone, and returns the count, which may be short.
    ///
    /// In a file that was opened to append, Linux and Windows write at the end instead.
    pub async fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<usize> {
        self.handle.check_offset(offset)?;
        let bytes = &bytes[..bytes.len().min(MAX_TRANSFER)];
        self.sequential.note_change();
        let written = self.handle.write_at(bytes, offset, gather::Extent::AnyPart);
        Ok(written.await?.len())
    }

    /// Writes all of `bytes` at `offset`, from a copy of them. If it is cancelled, it writes all or
    /// none.
    pub async fn write_all_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        self.handle.check_offset(offset)?;
        self.sequential.note_change();
        let written = self.handle.write_at(bytes, offset, gather::Extent::Whole);
        written.await.map(drop)
    }

    /// Cuts the file, or extends it with zeros, to `length`, leaving the cursor alone.
    pub async fn set_len(&self, length: u64) -> io::Result<()> {
        self.change(move |file| file.set_len(length)).await
    }

    /// Changes the file's permissions.
    pub async fn set_permissions(&self, permissions: Permissions) -> io::Result<()> {
        self.change(|file| file.set_permissions(permissions)).await
    }

    /// Changes the times at which the file was last read and written.
    pub async fn set_times(&self, times: FileTimes) -> io::Result<()> {
        self.change(move |file| file.set_times(times)).await
    }

    /// Changes the time at which the file was last written.
    pub async fn set_modified(&self, time: SystemTime) -> io::Result<()> {
        self.set_times(FileTimes::new().set_modified(time)).await
    }

    /// Waits until the disk has every write that has started, and the metadata. If it is cancelled
    /// and then fails, the next sync reports that. Calls that wait together share one trip to the disk.
    pub async fn sync_all(&self) -> io::Result<()> {
        self.sync(Extent::All).await
    }

    /// Like [`sync_all`](Self::sync_all), but may skip metadata that reading the data does not need.
    pub async fn sync_data(&self) -> io::Result<()> {
        self.sync(Extent::Data).await
    }

    async fn sync(&self, extent: Extent) -> io::Result<()> {
        let syncs = self.syncs.get_or_init(Syncs::default);
        syncs.sync(&self.handle, extent).await
    }

    /// The file's size, kind, times and permissions. Cancelling it has no effect.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        poll_fn(|context| crate::rt::task::poll_budget(context)).await;
        self.handle.take_turn(Sight::Everything).await?;
        if self.handle.mount() == Mount::Local {
            return self.handle.file().metadata();
        }
        (self.handle.run(std::fs::File::metadata).skip_if_dropped()).await
    }

    /// Makes `started_seek`, if there is one. Only then does the position mean anything.
    #[inline]
    pub(crate) fn poll_started_seek(&mut self, context: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let Some(target) = self.started_seek else {
            return Poll::Ready(Ok(0));
        };
        let result = ready!(self.sequential.poll_seek(&self.handle, context, target));
        self.started_seek = None;
        Poll::Ready(result)
    }

    fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&std::fs::File) -> io::Result<T> + Send + 'static,
    ) -> Job<T> {
        self.sequential.note_change();
        self.handle.change(work).skip_if_dropped()
    }
}

impl AsyncRead for File {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let file = self.get_mut();
        ready!(file.poll_started_seek(context))?;
        file.sequential.poll_read(&file.handle, context, target)
    }
}

impl AsyncWrite for File {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let file = self.get_mut();
        ready!(file.poll_started_seek(context))?;
        file.sequential.poll_write(&file.handle, context, &[bytes])
    }

    /// Joins the slices into one write.
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let file = self.get_mut();
        ready!(file.poll_started_seek(context))?;
        file.sequential.poll_write(&file.handle, context, slices)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.sequential.poll_flush(context)
    }

    fn poll_close(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(context)
    }
}

impl AsyncSeek for File {
    fn poll_seek(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: SeekFrom,
    ) -> Poll<io::Result<u64>> {
        let file = self.get_mut();
        ready!(file.poll_started_seek(context))?;
        file.sequential.poll_seek(&file.handle, context, target)
    }
}

impl From<std::fs::File> for File {
    fn from(file: std::fs::File) -> Self {
        Self::from_std(file)
    }
}

#[cfg(unix)]
impl From<std::os::fd::OwnedFd> for File {
    fn from(descriptor: std::os::fd::OwnedFd) -> Self {
        Self::from_std(descriptor.into())
    }
}

#[cfg(windows)]
impl From<std::os::windows::io::OwnedHandle> for File {
    fn from(handle: std::os::windows::io::OwnedHandle) -> Self {
        Self::from_std(handle.into())
    }
}

impl_format!(Debug for File, |this, formatter| this.handle.file().fmt(formatter));

#[cfg(unix)]
impl std::os::fd::AsFd for File {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.handle.file().as_fd()
    }
}

#[cfg(unix)]
impl std::os::fd::AsRawFd for File {
    fn as_raw_fd(&self) -> std::os::fd::RawFd {
        self.handle.file().as_raw_fd()
    }
}

#[cfg(windows)]
impl std::os::windows::io::AsHandle for File {
    fn as_handle(&self) -> std::os::windows::io::BorrowedHandle<'_> {
        self.handle.file().as_handle()
    }
}

#[cfg(windows)]
impl std::os::windows::io::AsRawHandle for File {
    fn as_raw_handle(&self) -> std::os::windows::io::RawHandle {
        self.handle.file().as_raw_handle()
    }
}
