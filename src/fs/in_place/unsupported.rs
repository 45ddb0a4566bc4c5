//! For systems that cannot promise that a file operation will not wait.

use std::fs::File;
use std::io;
use std::path::Path;

use super::Mount;
use crate::fs::os::FileId;

#[derive(Default)]
pub(in crate::fs) struct Reader {}

impl Reader {
    pub(in crate::fs) fn new(_: &File) -> Self {
        Self {}
    }

    pub(in crate::fs) fn read(&self, _: &File, _: &mut [u8], _: u64) -> Option<io::Result<usize>> {
        None
    }
}

pub(in crate::fs) fn open(_: &Path) -> Option<(File, FileId, u64)> {
    None
}

pub(in crate::fs) fn describe(_: &File) -> Option<(FileId, bool)> {
    None
}

pub(in crate::fs) fn survey(_: &File) {}

pub(in crate::fs) fn mount_of(_: &File) -> Mount {
    Mount::Other
}
