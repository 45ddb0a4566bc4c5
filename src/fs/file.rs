//! The public face of an open file.

use std::fmt;
use std::fs::{Metadata, Permissions};
use std::future::poll_fn;
use std::io::{self, ErrorKind, SeekFrom};
use std::path::Path;
use std::pin::Pin;
use std::task::{Context, Poll};

use futures::io::{AsyncRead, AsyncSeek, AsyncWrite};

use super::handle::Handle;
use super::sequential::Sequential;
use super::{Job, OpenOptions, in_place, os};

/// An open file.
///
/// It implements [`AsyncRead`], [`AsyncWrite`] and [`AsyncSeek`] at its cursor, and has positioned
/// calls that take `&self`, so that many tasks can share it. It stays on its thread; to move one,
/// use [`into_std`](Self::into_std) and [`from_std`](Self::from_std).
///
/// A write completes only when the operating system has the bytes. So its error reaches its own
/// caller, and there is nothing to flush before a drop. Each write is a trip to another thread:
/// gather small ones in a [`BufWriter`](futures::io::BufWriter).
///
/// # Cancellation
///
/// - A cancelled read loses nothing: the next read returns its bytes.
/// - A cancelled write may still happen, but never after a later change through the same `File`.
///   At the cursor, writing the same bytes next resumes it rather than repeating it; if it fails,
///   the next call at the cursor reports that.
/// - A cancelled seek may still happen.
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
    handle: Handle,
    sequential: Sequential,
}

impl File {
    /// Opens a file for reading. If this is cancelled, the file is closed again.
    pub async fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        poll_fn(|context| crate::task::poll_budget(context)).await;
        match in_place::open(path.as_ref()) {
            Some((file, _)) => Ok(Self::with_handle(Handle::regular(file))),
            None => Self::options().read(true).open(path).await,
        }
    }

    /// Opens a file for writing: creates it, or empties it. That may still happen if this is
    /// cancelled.
    pub async fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        let mut options = Self::options();
        options.write(true).create(true).truncate(true);
        options.open(path).await
    }

    /// Creates a file for reading and writing, and fails if it exists. It may still be created if
    /// this is cancelled.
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
        Self::with_handle(Handle::new(file))
    }

    fn with_handle(handle: Handle) -> Self {
        let sequential = Sequential::default();
        Self { handle, sequential }
    }

    /// Hands the file over, with its cursor after the last byte that a caller read or wrote.
    /// Cancelling this closes the file.
    ///
    /// # Errors
    ///
    /// If a cancelled write failed, or a cancelled read holds bytes that a pipe cannot take back.
    pub async fn into_std(mut self) -> io::Result<std::fs::File> {
        poll_fn(|context| self.sequential.poll_settle(&self.handle, context)).await?;
        if self.sequential.has_read_ahead() {
            let cause = "a cancelled read of this pipe is unfinished: read again before `into_std`";
            return Err(io::Error::new(ErrorKind::ResourceBusy, cause));
        }
        self.handle.into_file().or_else(|shared| shared.try_clone())
    }

    /// Closes the file on a blocking thread, and reports errors that the system kept until then.
    /// The file is closed even if this is cancelled.
    ///
    /// A drop closes the file at once, or on a blocking thread if over 1 MiB was written to it. Use
    /// this to be sure that it is closed (before running it, say), and after writing to a network
    /// file system, where closing sends the data.
    pub async fn close(mut self) -> io::Result<()> {
        poll_fn(|context| self.sequential.poll_writing(context)).await?;
        match self.handle.into_file() {
            Ok(file) => Job::start(move || os::close(file)).await,
            // The cancelled operation closes it as it ends.
            Err(_) => Ok(()),
        }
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
    /// If it is cancelled it may still happen, but before any later change.
    ///
    /// In a file that was opened to append, Linux and Windows write at the end instead.
    pub async fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<usize> {
        self.handle.check_offset(offset)?;
        Ok(self
            .change(self.handle.prepare_write(bytes, offset))
            .await?
            .len())
    }

    /// Writes all of `bytes` at `offset`. If it is cancelled, any leading part may be written.
    pub async fn write_all_at(&self, mut bytes: &[u8], mut offset: u64) -> io::Result<()> {
        while !bytes.is_empty() {
            let count = self.write_at(bytes, offset).await?;
            if count == 0 {
                return Err(ErrorKind::WriteZero.into());
            }
            bytes = &bytes[count..];
            offset += count as u64;
        }
        Ok(())
    }

    /// Cuts the file, or extends it with zeros, to `length`, leaving the cursor alone. If it is
    /// cancelled it may still happen, but before any later change.
    pub async fn set_len(&self, length: u64) -> io::Result<()> {
        self.change(move |file| file.set_len(length)).await
    }

    /// Changes the file's permissions. If it is cancelled it may still happen, but before any later
    /// change.
    pub async fn set_permissions(&self, permissions: Permissions) -> io::Result<()> {
        self.change(|file| file.set_permissions(permissions)).await
    }

    /// Waits until the disk has every completed write, and the metadata. If it is cancelled it goes
    /// on, and its error is lost.
    pub async fn sync_all(&self) -> io::Result<()> {
        self.handle.inspect(std::fs::File::sync_all).await
    }

    /// Like [`sync_all`](Self::sync_all), but may skip metadata that reading the data does not need.
    pub async fn sync_data(&self) -> io::Result<()> {
        self.handle.inspect(std::fs::File::sync_data).await
    }

    /// The file's size, kind, times and permissions. Cancelling it has no effect.
    pub async fn metadata(&self) -> io::Result<Metadata> {
        poll_fn(|context| crate::task::poll_budget(context)).await;
        if in_place::is_local(self.handle.file()) {
            return self.handle.file().metadata();
        }
        self.handle.inspect(std::fs::File::metadata).await
    }

    async fn change<T: Send + 'static>(
        &self,
        work: impl FnOnce(&std::fs::File) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        self.sequential.note_change();
        let (job, _claim) = self.handle.change(work);
        Ok(job.await?.expect("a change runs while it is claimed"))
    }
}

impl AsyncRead for File {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        target: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let Self { handle, sequential } = self.get_mut();
        sequential.poll_read(handle, context, target)
    }
}

impl AsyncWrite for File {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let Self { handle, sequential } = self.get_mut();
        sequential.poll_write(handle, context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.sequential.poll_writing(context).map_ok(drop)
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
        let Self { handle, sequential } = self.get_mut();
        sequential.poll_seek(handle, context, target)
    }
}

impl From<std::fs::File> for File {
    fn from(file: std::fs::File) -> Self {
        Self::from_std(file)
    }
}

impl fmt::Debug for File {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.handle.file().fmt(formatter)
    }
}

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
