//! A path that keeps its meaning from the start of a change to its end.

use std::borrow::Cow;
use std::fs::FileType;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

#[cfg(unix)]
use super::anchor::Anchor;
use crate::sys::file::{self as sys, FileId};

#[derive(Clone)]
pub(in crate::fs) struct Target(Arc<Shared>);

struct Shared {
    path: PathBuf,
    #[cfg(unix)]
    anchor: Option<Arc<Anchor>>,
    is_no_stream: AtomicBool,
}

impl Target {
    pub(in crate::fs) fn new(path: &Path) -> Self {
        Self(Arc::new(Shared {
            #[cfg(unix)]
            path: path.to_owned(),
            #[cfg(unix)]
            anchor: Anchor::of(path),
            // Windows itself starts so. A path that it refuses here, it refuses in the call too.
            #[cfg(windows)]
            path: std::path::absolute(path).unwrap_or_else(|_| path.to_owned()),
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
        !self.0.is_no_stream.load(Ordering::Relaxed)
            && self.path().is_ok_and(|it| sys::is_stream(&it))
    }

    /// Something that differs once the folder that the path starts from has been renamed.
    pub(super) fn whereabouts(&self) -> Option<PathBuf> {
        #[cfg(unix)]
        if let Some(anchor) = &self.0.anchor {
            return anchor.whereabouts();
        }
        None
    }

    /// What leads now where the path did as the change started. This waits on the disk.
    pub(in crate::fs) fn path(&self) -> io::Result<Cow<'_, Path>> {
        #[cfg(unix)]
        if let Some(anchor) = &self.0.anchor {
            return anchor.resolve(&self.0.path);
        }
        Ok(Cow::Borrowed(&self.0.path))
    }
}
