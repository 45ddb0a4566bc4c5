//! The blocking calls that differ between Unix and Windows.

use std::fs::File;
use std::io;

pub(super) use platform::*;

/// Whether positioned calls move the cursor for a moment, and so must exclude all other calls.
pub(super) const POSITIONED_CALLS_BORROW_CURSOR: bool = cfg!(windows);

#[cfg(unix)]
mod platform {
    use std::os::fd::IntoRawFd;
    use std::os::unix::fs::FileExt;

    use super::{File, io};

    pub(in crate::fs) fn read_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<usize> {
        file.read_at(target, offset)
    }

    pub(in crate::fs) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
        file.write_at(bytes, offset)
    }

    /// Unlike a drop, reports the write errors that a network file system keeps until now.
    #[allow(unsafe_code)]
    pub(in crate::fs) fn close(file: File) -> io::Result<()> {
        // SAFETY: `into_raw_fd` gave up the descriptor, so nothing else uses or closes it.
        if unsafe { libc::close(file.into_raw_fd()) } == 0 {
            return Ok(());
        }
        match io::Error::last_os_error() {
            // The descriptor is released all the same.
            error if error.kind() == io::ErrorKind::Interrupted => Ok(()),
            error => Err(error),
        }
    }
}

#[cfg(windows)]
mod platform {
    use std::io::{Seek, SeekFrom};
    use std::os::windows::fs::FileExt;

    use super::{File, io};

    pub(in crate::fs) fn read_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<usize> {
        keep_cursor(file, || file.seek_read(target, offset))
    }

    pub(in crate::fs) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
        keep_cursor(file, || file.seek_write(bytes, offset))
    }

    fn keep_cursor(mut file: &File, call: impl FnOnce() -> io::Result<usize>) -> io::Result<usize> {
        let cursor = file.stream_position()?;
        let result = call();
        file.seek(SeekFrom::Start(cursor))?;
        result
    }

    pub(in crate::fs) fn close(file: File) -> io::Result<()> {
        drop(file);
        Ok(())
    }
}
