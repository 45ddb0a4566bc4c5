//! For systems that cannot promise that a file operation will not wait.

use std::fs::File;
use std::io;
use std::path::Path;

#[derive(Default)]
pub(super) struct Reader {}

impl Reader {
    pub(super) fn new(_: &File) -> Self {
        Self {}
    }

    pub(super) fn read(&self, _: &File, _: &mut [u8], _: u64) -> Option<io::Result<usize>> {
        None
    }
}

pub(super) fn open(_: &Path) -> Option<(File, u64)> {
    None
}

pub(super) fn survey(_: &File) {}

pub(super) fn is_local(_: &File) -> bool {
    false
}
