//! Stands for `cached` on systems that cannot promise that a file operation will not wait.

use std::fs::{File, Metadata};
use std::io::{self, IoSlice};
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

pub(crate) fn write_vectored_at(_: &File, _: &[IoSlice<'_>], _: u64) -> usize {
    0
}

#[derive(Clone, Copy)]
pub(crate) enum LocalDevice {}

impl LocalDevice {
    pub(crate) fn of(_: &Path) -> Option<Self> {
        None
    }

    pub(crate) fn id_of(self, _: &Metadata) -> Option<FileId> {
        match self {}
    }
}

pub(crate) fn describe(_: &File) -> Option<(FileId, bool)> {
    None
}

#[cfg(unix)]
pub(crate) fn working_folder() -> Option<FileId> {
    None
}

#[cfg(unix)]
pub(crate) enum OpenFolder {}

#[cfg(unix)]
impl OpenFolder {
    pub(crate) fn working() -> Option<Self> {
        None
    }

    pub(crate) fn path(&self) -> std::path::PathBuf {
        match *self {}
    }
}

pub(crate) fn survey(_: &File) {}

pub(crate) fn mount_of(_: &File) -> Mount {
    Mount::Other
}
