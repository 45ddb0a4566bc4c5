//! Files that never make the executor wait on a disk.
//!
//! On Linux, a read that the page cache can answer completes in place, for the price of one system
//! call, and any other goes to io_uring. Everything else, and everything on other systems, runs on
//! the threads behind [`spawn_blocking`](crate::spawn_blocking). For a call that is not here, pass
//! the one from [`std::fs`] to `spawn_blocking`.
//!
//! ```
//! use twoply::fs;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("greeting.txt");
//! twoply::block_on(async {
//!     fs::write(&path, "hello").await?;
//!     assert_eq!(fs::read(&path).await?, b"hello");
//!     std::io::Result::Ok(())
//! })?;
//! # std::io::Result::Ok(())
//! ```

mod file;
mod handle;
#[cfg_attr(not(target_os = "linux"), path = "in_place/unsupported.rs")]
#[cfg_attr(target_os = "linux", path = "in_place/linux.rs")]
mod in_place;
mod job;
mod open_options;
mod os;
mod paths;
mod read_dir;
mod sequential;

use std::future::poll_fn;
use std::io;
use std::path::Path;

pub use file::File;
use handle::{Handle, MAX_TRANSFER};
use job::Job;
pub use open_options::OpenOptions;
pub use paths::{
    canonicalize, copy, create_dir, create_dir_all, hard_link, metadata, read_link, remove_dir,
    remove_dir_all, remove_file, rename, set_permissions, symlink_metadata, try_exists,
};
pub use read_dir::{DirEntry, ReadDir, read_dir};

/// Reads a whole file.
///
/// Cancelling it has no effect on a regular file. What it had taken from a pipe is gone: keep a
/// [`File`] to read one under a timeout.
pub async fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    let path = path.as_ref();
    poll_fn(|context| crate::task::poll_budget(context)).await;
    if let Some((file, size)) = in_place::open(path)
        && size < MAX_TRANSFER as u64
    {
        return read_small(&Handle::regular(file), size as usize).await;
    }
    let path = path.to_owned();
    Job::start(move || {
        let mut file = std::fs::File::open(path)?;
        in_place::survey(&file);
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut file, &mut bytes)?;
        Ok(bytes)
    })
    .await
}

/// Reads a regular file that had `size` bytes when it was opened.
async fn read_small(handle: &Handle, size: usize) -> io::Result<Vec<u8>> {
    // The spare byte shows whether the file has grown, without one more read to find the end.
    let mut bytes = vec![0; size + 1];
    let mut filled = 0;
    loop {
        let count = handle.read_at(&mut bytes[filled..], filled as u64).await?;
        filled += count;
        if count == 0 || filled == size {
            bytes.truncate(filled);
            return Ok(bytes);
        }
        if filled == bytes.len() {
            bytes.resize(filled + filled.min(MAX_TRANSFER), 0);
        }
    }
}

/// Reads a whole file as text. Bytes that are not UTF-8 are an [`io::ErrorKind::InvalidData`] error.
///
/// Cancelling it is like cancelling [`read`].
pub async fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    String::from_utf8(read(path).await?)
        .map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error.utf8_error()))
}

/// Creates a file, or replaces what it holds, with a copy of `contents`.
///
/// It returns once the operating system has every byte; [`File::sync_all`] is what survives a
/// power cut. If it is cancelled after its first poll, the file is still written, whole, at some
/// later time.
pub async fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> io::Result<()> {
    let (path, contents) = (path.as_ref().to_owned(), contents.as_ref().to_owned());
    Job::start(move || {
        let mut file = std::fs::File::create(path)?;
        io::Write::write_all(&mut file, &contents)?;
        os::close(file)
    })
    .await
}
