//! What a change can claim, and a count of the changes to each file.

use std::sync::atomic::{AtomicU32, Ordering};

use super::Sight;
use crate::sys::file::FileId;

/// Something that a change can claim. Names go by a hash of themselves and their folder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key {
    /// Everything, until the change's paths have been followed.
    Unplaced,
    /// Every change counts as claiming this.
    Anything,
    /// The contents or the metadata of a file or folder.
    File(FileId),
    /// The change reads this file, or adds or removes an entry of this folder.
    Reliance(FileId),
    /// The turn to sync a file.
    Sync(FileId),
    /// Where a name leads.
    Name(u64),
    /// The name may come to lead to a file that is open already, or has another name.
    Move(u64),
    /// The change's path goes through this name.
    Passage(u64),
}

impl Key {
    /// The claims that a lane with this one must follow.
    pub(super) fn lane_follows(self) -> Vec<Self> {
        match self {
            Self::File(file) => Sight::Everything.keys(file),
            other => vec![other],
        }
    }
}

/// Counts every thread's changes to the files that share each slot.
static VERSIONS: [AtomicU32; 256] = [const { AtomicU32::new(0) }; 256];

pub(super) fn version(file: FileId) -> &'static AtomicU32 {
    &VERSIONS[file.0 as usize % VERSIONS.len()]
}

/// Comes before anybody hears that a change which claims `key` is done.
pub(super) fn note_change(key: Key) {
    if let Key::File(file) = key {
        version(file).fetch_add(1, Ordering::Release);
    }
}
