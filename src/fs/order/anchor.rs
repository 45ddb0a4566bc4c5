//! The working folder that a relative path was given in, on Unix.
//!
//! By the time a thread uses the path, the process may have left that folder, or the folder may have
//! been renamed. A path through its descriptor survives both, where the system offers one. Otherwise
//! the bare path serves for as long as the process stays, and then the folder's name.

use std::borrow::Cow;
use std::cell::Cell;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use crate::sys::file::{self as sys, FileId, cached::OpenFolder};

thread_local! {
    /// The changes that are under way in one folder share a descriptor.
    static LATEST: Cell<Weak<Anchor>> = const { Cell::new(Weak::new()) };
}

pub(super) struct Anchor {
    name: PathBuf,
    id: FileId,
    open: Option<OpenFolder>,
}

impl Anchor {
    /// `None` if `path` needs none, or if the working folder is of no use.
    pub(super) fn of(path: &Path) -> Option<Arc<Self>> {
        if path.is_absolute() || path.as_os_str().is_empty() {
            return None;
        }
        let id = sys::cached::working_folder().or_else(|| identify(".".as_ref()))?;
        let name = std::env::current_dir().unwrap_or_default();
        let latest = LATEST.try_with(Cell::take).ok().and_then(|it| it.upgrade());
        let anchor = (latest.filter(|it| it.id == id && it.name == name)).unwrap_or_else(|| {
            let open = OpenFolder::working();
            Arc::new(Self { name, id, open })
        });
        let _ = LATEST.try_with(|latest| latest.set(Arc::downgrade(&anchor)));
        Some(anchor)
    }

    /// What leads now where `path` did. This waits on the disk.
    pub(super) fn resolve<'a>(&self, path: &'a Path) -> io::Result<Cow<'a, Path>> {
        let through = |folder: &Path| {
            let whole = folder.join(path);
            let fits = whole.as_os_str().len() < sys::LONGEST_PATH;
            (fits && identify(folder) == Some(self.id)).then_some(whole.into())
        };
        if let Some(whole) = self.open.as_ref().and_then(|it| through(&it.path())) {
            return Ok(whole);
        }
        let working = identify(".".as_ref());
        if working == Some(self.id) {
            return Ok(path.into());
        }
        let cause = "the process has left the working folder of this relative path, which is now \
                     out of reach by name; use an absolute path, or await the call first";
        match through(&self.name) {
            Some(whole) => Ok(whole),
            // The call itself says what is wrong with the working folder.
            None if working.is_none() => Ok(path.into()),
            None => Err(io::Error::new(ErrorKind::NotFound, cause)),
        }
    }

    /// Something that differs once the folder has been renamed.
    pub(super) fn whereabouts(&self) -> Option<PathBuf> {
        let through_descriptor = self.open.as_ref().and_then(|it| it.path().read_link().ok());
        through_descriptor.or_else(|| std::env::current_dir().ok())
    }
}

fn identify(folder: &Path) -> Option<FileId> {
    Some(sys::identify(folder, true)?.0)
}
