//! Stands for `cached` on systems that cannot promise that a file operation will not wait.

use std::fs::File;
use std::io;
use std::path::Path;

use super::{FileId, Mount};

#[derive(Default)]
pub(crate) struct Reader {}

impl Reader {
    pub(crate) fn new(_: &File) -> Self {
        Self {}
    }

    pub(crate) fn read(&self, _: &File, _: &mut [u8], _: u64) -> Option<io::Result<usize>> {
        None
    }
}

pub(crate) fn open(_: &Path) -> Option<(File, FileId, u64)> {
    None
}

pub(crate) fn describe(_: &File) -> Option<(FileId, bool)> {
    None
}

pub(crate) fn survey(_: &File) {}

pub(crate) fn mount_of(_: &File) -> Mount {
    Mount::Other
}
