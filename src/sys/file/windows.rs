//! The Windows side.

use std::fs::{File, FileType};
use std::io::{self, Seek, SeekFrom};
use std::os::windows::fs::{FileExt, OpenOptionsExt};
use std::os::windows::io::AsRawHandle;
use std::path::{Component, Path, Prefix};

use windows_sys::Win32::Foundation::{ERROR_LOCK_VIOLATION, ERROR_NOT_LOCKED};
use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT,
    FILE_TYPE_DISK, GetFileInformationByHandle, GetFileType, LOCKFILE_EXCLUSIVE_LOCK,
    LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};

use super::{FileId, Lock, Mode};

pub(crate) fn read_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<usize> {
    keep_cursor(file, || file.seek_read(target, offset))
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    keep_cursor(file, || file.seek_write(bytes, offset))
}

fn keep_cursor(mut file: &File, call: impl FnOnce() -> io::Result<usize>) -> io::Result<usize> {
    let cursor = file.stream_position()?;
    let result = call();
    file.seek(SeekFrom::Start(cursor))?;
    result
}

pub(crate) fn close(file: File) -> io::Result<()> {
    drop(file);
    Ok(())
}

/// Says whether it took the lock.
pub(crate) fn try_lock(file: &File, lock: Lock) -> io::Result<bool> {
    let flags = match lock {
        Lock::Shared => LOCKFILE_FAIL_IMMEDIATELY,
        Lock::Exclusive => LOCKFILE_FAIL_IMMEDIATELY | LOCKFILE_EXCLUSIVE_LOCK,
    };
    // SAFETY: the handle is open, and zeroes are valid for the structure. The call does not wait, so
    // it is over when it returns: `sys` invariant 1 (borrowed for the call).
    let status = unsafe {
        let mut start = std::mem::zeroed();
        LockFileEx(
            file.as_raw_handle(),
            flags,
            0,
            u32::MAX,
            u32::MAX,
            &mut start,
        )
    };
    is_done_unless(status, ERROR_LOCK_VIOLATION)
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    // SAFETY: the handle is open, and the call takes no pointer.
    let unlock_one = || unsafe { UnlockFile(file.as_raw_handle(), 0, 0, u32::MAX, u32::MAX) };
    // A handle may have several locks, and each call gives up one until it fails for lack of any.
    if is_done_unless(unlock_one(), ERROR_NOT_LOCKED)? {
        while unlock_one() != 0 {}
    }
    Ok(())
}

/// Whether the call that has just given `status` succeeded. Any failure but `expected` is an error.
fn is_done_unless(status: i32, expected: u32) -> io::Result<bool> {
    match io::Error::last_os_error() {
        _ if status != 0 => Ok(true),
        error if error.raw_os_error() == Some(expected as i32) => Ok(false),
        error => Err(error),
    }
}

/// What `path` leads to, if that is a file or a folder.
pub(crate) fn identify(path: &Path, follows_link: bool) -> Option<(FileId, FileType)> {
    // Opening a named pipe would take up one of its connections.
    if is_stream(path) {
        return None;
    }
    let link = if follows_link {
        0
    } else {
        FILE_FLAG_OPEN_REPARSE_POINT
    };
    let mut options = File::options();
    options
        .access_mode(0)
        .custom_flags(FILE_FLAG_BACKUP_SEMANTICS | link);
    let file = options.open(path).ok()?;
    Some((describe(&file)?.0, file.metadata().ok()?.file_type()))
}

/// An open file's id, and whether it keeps what is written to it, unlike a pipe or a console.
pub(crate) fn describe(file: &File) -> Option<(FileId, bool)> {
    let handle = file.as_raw_handle();
    // SAFETY: the handle is open, zeroes are valid for the structure, and `sys` invariant 1
    // (borrowed for the call).
    let facts = unsafe {
        if GetFileType(handle) != FILE_TYPE_DISK {
            return Some((FileId::new(0, handle.addr() as u64), false));
        }
        let mut facts: BY_HANDLE_FILE_INFORMATION = std::mem::zeroed();
        GetFileInformationByHandle(handle, &mut facts);
        facts
    };
    let index = u64::from(facts.nFileIndexHigh) << 32 | u64::from(facts.nFileIndexLow);
    Some((FileId::new(facts.dwVolumeSerialNumber.into(), index), true))
}

/// Whether `path` names a pipe or a device, which may take for ever to open or to write.
pub(crate) fn is_stream(path: &Path) -> bool {
    let path = std::path::absolute(path).unwrap_or_default();
    let Some(Component::Prefix(prefix)) = path.components().next() else {
        return false;
    };
    match prefix.kind() {
        Prefix::DeviceNS(name) => !name.as_encoded_bytes().ends_with(b":"),
        Prefix::Verbatim(name) | Prefix::UNC(_, name) | Prefix::VerbatimUNC(_, name) => {
            name.eq_ignore_ascii_case("pipe")
        }
        Prefix::Disk(_) | Prefix::VerbatimDisk(_) => false,
    }
}

/// A handle does not tell, so `OpenOptions` adds what it knows.
pub(crate) fn mode(_: &File) -> Mode {
    Mode::default()
}

pub(crate) fn write_to_stream(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
    io::Write::write(&mut file, bytes)
}
