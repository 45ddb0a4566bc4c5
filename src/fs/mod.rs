//! Files that never make the executor wait on a disk.
//!
//! On Linux, a read that the page cache can answer completes in place, for the price of one system
//! call, and any other read of a local disk goes to io_uring. Everything else, and everything on
//! other systems, runs on the threads behind [`spawn_blocking`](crate::spawn_blocking). For a call
//! that is not here, pass the one from [`std::fs`] to `spawn_blocking`.
//!
//! # Order and cancellation
//!
//! A change to a regular file or a folder starts at its first poll. Whether its future is then
//! awaited, kept or dropped, the change is never cut short. It comes before every
//! later call from this thread that could see it, by any path or handle, and is done before
//! [`block_on`](crate::block_on) returns, an [`Executor`](crate::Executor) is dropped or the process
//! exits. Giving up a read or an open has no effect.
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

mod buffer;
mod close;
#[cfg(feature = "io-util")]
mod copy;
mod dir_builder;
#[cfg(unix)]
mod fifo;
mod file;
mod gather;
mod handle;
mod job;
mod lock;
mod open_options;
mod order;
mod paths;
mod pauses;
mod read;
mod read_dir;
mod sequential;
mod syncs;
pub(crate) mod watcher;
mod whole_files;

pub use std::fs::FileTimes;

pub use dir_builder::DirBuilder;
pub use file::File;
#[cfg(target_os = "linux")]
pub(crate) use job::Job;
pub use open_options::OpenOptions;
pub(crate) use order::Standard;
#[cfg(unix)]
pub use paths::symlink;
pub use paths::{
    canonicalize, create_dir, create_dir_all, hard_link, metadata, read_link, remove_dir,
    remove_dir_all, remove_file, rename, set_permissions, symlink_metadata, try_exists,
};
#[cfg(windows)]
pub use paths::{symlink_dir, symlink_file};
pub use read_dir::{DirEntry, ReadDir, read_dir};
#[cfg(unix)]
pub(crate) use sequential::watch::Watch;
pub use whole_files::{copy, read, read_to_string, write};
