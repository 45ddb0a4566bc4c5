//! The folders that paths have gone through, so that changes which wait together look at each once.
//!
//! What was found holds for a change only if both of these do:
//!
//! - The change had started by then. Before it starts, its caller may alter anything by other means.
//! - No change before it claims a name on the way, or has done so since.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::FileType;
use std::path::Path;

use super::footprint::Entry;
use super::key::Key;
use super::ledger::Ticket;
use crate::sys::file::FileId;

/// This many are kept though no change is left to use them.
const FEW: usize = 64;

/// A folder, or a link that a path goes on from.
#[derive(Clone, Copy)]
pub(super) struct Folder {
    pub(super) entry: Entry,
    pub(super) found: (FileId, FileType),
}

#[derive(Default)]
pub(super) struct Folders {
    by_path: HashMap<OsString, Folder>,
    names: HashSet<u64>,
    /// The changes before this one had started when the first was found.
    horizon: Ticket,
}

impl Folders {
    /// Comes before the walk for `ticket`. `next_ticket` gives that of the next change to start.
    pub(super) fn prepare(&mut self, ticket: Ticket, next_ticket: impl FnOnce() -> Ticket) {
        if ticket >= self.horizon {
            self.forget();
            self.horizon = next_ticket();
        }
    }

    /// Comes after a walk, with what its change claims.
    pub(super) fn allow_for(&mut self, claims: &[Key]) {
        let is_on_the_way = |key: &Key| match key {
            Key::Name(name) => self.names.contains(name),
            other => *other == Key::Unplaced,
        };
        if claims.iter().any(is_on_the_way) {
            self.forget();
        }
    }

    /// Comes when no change is left.
    pub(super) fn trim(&mut self) {
        if self.by_path.len() > FEW {
            self.forget();
        }
    }

    fn forget(&mut self) {
        (self.by_path, self.names) = Default::default();
    }

    pub(super) fn get(&self, path: &Path) -> Option<Folder> {
        self.by_path.get(path.as_os_str()).copied()
    }

    /// No name in `path` may be claimed, and none but the last a link. Its parent must be here, or a root.
    pub(super) fn insert(&mut self, path: &Path, folder: Folder) {
        self.names.insert(folder.entry.name);
        self.by_path.insert(path.into(), folder);
    }
}
