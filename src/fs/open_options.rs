//! The ways to open a file.

use std::io;
use std::path::Path;

use super::File;
use super::handle::Handle;
use super::order::{self, Target, Use};
use crate::sys::file::{self as sys, cached};

/// How to open a [`File`]. The options mean what those of [`std::fs::OpenOptions`] do.
///
/// Std's type converts to this one with `from`.
///
/// ```
/// use futures::io::AsyncWriteExt;
/// use twoply::fs::OpenOptions;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("events.log");
/// twoply::block_on(async {
///     let mut log = OpenOptions::new().append(true).create(true).open(&path).await?;
///     log.write_all(b"started\n").await
/// })?;
/// # std::io::Result::Ok(())
/// ```
#[derive(Clone, Debug)]
pub struct OpenOptions {
    inner: std::fs::OpenOptions,
    /// What has been set, which std's type does not tell. `None` if that was converted, or has flags.
    known: Option<Known>,
}

#[derive(Clone, Copy, Debug, Default)]
#[cfg_attr(
    windows,
    allow(dead_code, reason = "only a FIFO's open asks about access")
)]
struct Known {
    read: bool,
    write: bool,
    append: bool,
    truncate: bool,
    create: bool,
    create_new: bool,
}

/// What became of an attempt to open a file.
enum Attempt {
    Opened(std::fs::File),
    /// Nothing was opened, as that could wait for ever.
    Stream,
    #[cfg(unix)]
    Fifo,
}

macro_rules! switches {
    ($(#[$doc:meta] $name:ident),+) => {$(
        #[$doc]
        pub fn $name(&mut self, $name: bool) -> &mut Self {
            self.inner.$name($name);
            self.known = self.known.map(|known| Known { $name, ..known });
            self
        }
    )+};
}

macro_rules! windows_options {
    ($($name:ident),+) => {$(
        #[doc = concat!("Std's `OpenOptionsExt::", stringify!($name), "`. Windows only.")]
        #[cfg(windows)]
        pub fn $name(&mut self, value: u32) -> &mut Self {
            std::os::windows::fs::OpenOptionsExt::$name(&mut self.inner, value);
            self
        }
    )+};
}

impl OpenOptions {
    /// Every option off.
    pub fn new() -> Self {
        Self {
            inner: std::fs::OpenOptions::new(),
            known: Some(Known::default()),
        }
    }

    switches! {
        /// Allows reading.
        read,
        /// Allows writing.
        write,
        /// Allows writing, and makes every write go to the end.
        append,
        /// Empties the file.
        truncate,
        /// Creates the file if it is missing.
        create,
        /// Creates the file, and fails if it exists.
        create_new
    }

    /// The permission bits of a new file, before the umask is applied. Unix only.
    #[cfg(unix)]
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        std::os::unix::fs::OpenOptionsExt::mode(&mut self.inner, mode);
        self
    }

    /// More flags for `open`, such as `O_NOFOLLOW`. A FIFO is then opened as the system does it,
    /// which without `O_NONBLOCK` holds a thread until a peer comes. Unix only.
    #[cfg(unix)]
    pub fn custom_flags(&mut self, flags: i32) -> &mut Self {
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut self.inner, flags);
        // They may create or empty the file.
        self.known = None;
        self
    }

    windows_options!(
        access_mode,
        share_mode,
        custom_flags,
        attributes,
        security_qos_flags
    );

    /// Opens the file. From the first poll on it is created or emptied
    /// [in order](super#order-and-cancellation), even if this is cancelled; it is then closed again.
    pub fn open<P: AsRef<Path>>(&self, path: P) -> impl Future<Output = io::Result<File>> + use<P> {
        let options = self.clone();
        async move { options.open_path(path.as_ref()).await }
    }

    async fn open_path(self, path: &Path) -> io::Result<File> {
        let (options, known) = (self.inner.clone(), self.known);
        let attempt = move |path: &Path, is_stream| match is_stream {
            // The flag that this takes would replace those that converted options may have.
            #[cfg(unix)]
            true if known.is_some() && sys::is_fifo(path) => Ok(Attempt::Fifo),
            true => Ok(Attempt::Stream),
            false => (options.open(path).inspect(cached::survey)).map(Attempt::Opened),
        };
        let attempt = if known.is_none_or(|it| it.truncate || it.create || it.create_new) {
            let owned = Target::new(path);
            order::change_paths(vec![(owned.clone(), Use::Write)], move || {
                attempt(&owned.path()?, owned.is_stream())
            })
            .await?
        } else {
            order::look(path, move |path| attempt(path, sys::is_stream(path))).await?
        };
        let known = known.unwrap_or_default();
        let file = match attempt {
            Attempt::Opened(file) => file,
            Attempt::Stream => order::look(path, move |path| self.inner.open(path)).await?,
            #[cfg(unix)]
            Attempt::Fifo => {
                let only_reads = known.read && !known.write && !known.append;
                return super::fifo::open(&self.inner, path, only_reads).await;
            }
        };
        let mut handle = Handle::new(file);
        handle.mode.appends |= known.append;
        Ok(File::from_handle(handle))
    }
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl From<std::fs::OpenOptions> for OpenOptions {
    fn from(options: std::fs::OpenOptions) -> Self {
        Self {
            inner: options,
            known: None,
        }
    }
}
