//! A path that keeps its meaning from the start of a change to its end.

use std::borrow::Cow;
use std::env::current_dir;
use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::sys::file::{self as sys, FileId};

#[derive(Clone)]
pub(in crate::fs) struct Target(Arc<Shared>);

struct Shared {
    path: PathBuf,
    /// For a relative path, the working directory as the change started.
    base: Option<PathBuf>,
    is_no_stream: AtomicBool,
}

impl Target {
    pub(in crate::fs) fn new(path: &Path) -> Self {
        Self(Arc::new(Shared {
            path: path.to_owned(),
            base: path.is_relative().then(|| current_dir().ok()).flatten(),
            is_no_stream: AtomicBool::new(false),
        }))
    }

    /// Notes what the path leads to, which no earlier change may be about to alter.
    pub(super) fn note(&self, found: Option<(FileId, FileType)>) {
        // On Windows nothing is found at the name of a stream.
        let is_no_stream = found.map_or(cfg!(unix), |(_, kind)| kind.is_file());
        self.0.is_no_stream.store(is_no_stream, Ordering::Relaxed);
    }

    /// Whether it leads to a pipe or a device. This waits on the disk, unless that has been noted.
    pub(in crate::fs) fn is_stream(&self) -> bool {
        !self.0.is_no_stream.load(Ordering::Relaxed) && sys::is_stream(&self.path())
    }

    /// The path as it was given, which asks no permission for the folders above, unless the process
    /// has since left its working directory. That is not so if the directory has only been renamed.
    pub(in crate::fs) fn path(&self) -> Cow<'_, Path> {
        match &self.0.base {
            Some(base) if current_dir().ok().as_ref() != Some(base) && base.exists() => {
                base.join(&self.0.path).into()
            }
            _ => Cow::Borrowed(&self.0.path),
        }
    }
}
