//! The working folder that a relative path was given in, on Unix.
//!
//! By the time a thread uses the path, the process may have left that folder, or the folder may have
//! been renamed. Its name serves in the first case, and the bare path in the second.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::sys::file::{self as sys, FileId};

pub(super) struct Anchor {
    name: PathBuf,
    id: FileId,
}

impl Anchor {
    /// `None` if `path` needs none, or if the working folder is of no use.
    pub(super) fn of(path: &Path) -> Option<Self> {
        if path.is_absolute() || path.as_os_str().is_empty() {
            return None;
        }
        let id = sys::cached::working_folder().or_else(|| identify(".".as_ref()))?;
        let name = std::env::current_dir().unwrap_or_default();
        Some(Self { name, id })
    }

    /// What leads now where `path` did. This waits on the disk.
    pub(super) fn resolve<'a>(&self, path: &'a Path) -> io::Result<Cow<'a, Path>> {
        // The name comes first, as the process may leave the folder just after any check.
        let whole = self.join(path);
        if whole.as_os_str().len() < sys::LONGEST_PATH && identify(&self.name) == Some(self.id) {
            return Ok(whole.into());
        }
        if identify(".".as_ref()) == Some(self.id) {
            return Ok(path.into());
        }
        let cause = "the process has left the working folder of this relative path, which is now \
                     out of reach by name; use an absolute path, or await the call first";
        Err(io::Error::new(ErrorKind::NotFound, cause))
    }

    /// Climbs by name, since the call may remove the folders that it climbs out of.
    fn join(&self, path: &Path) -> PathBuf {
        let (mut folder, mut rest) = (self.name.as_path(), path.as_os_str().as_bytes());
        while let Some(after @ [first, ..]) = rest.strip_prefix(b"../")
            && *first != b'/'
        {
            (folder, rest) = (folder.parent().unwrap_or(folder), after);
        }
        folder.join(OsStr::from_bytes(rest))
    }
}

fn identify(folder: &Path) -> Option<FileId> {
    Some(sys::identify(folder, true)?.0)
}
