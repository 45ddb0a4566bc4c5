//! The Unix side.

use std::fs::{File, FileType, Metadata, OpenOptions};
use std::io::{self, Write};
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use rustix::fs::{FlockOperation, OFlags, fcntl_getfl, flock};

use super::{FileId, Lock, Mode, uninterrupted};
use crate::sys::poll::{Direction, probe};

/// In bytes, with the zero at its end.
pub(crate) const LONGEST_PATH: usize = libc::PATH_MAX as usize;

pub(crate) fn read_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(target, offset)
}

pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

/// Unlike a drop, reports the write errors that a network file system keeps until now.
pub(crate) fn close(file: File) -> io::Result<()> {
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

/// Says whether it took the lock.
pub(crate) fn try_lock(file: &File, lock: Lock) -> io::Result<bool> {
    let operation = match lock {
        Lock::Shared => FlockOperation::NonBlockingLockShared,
        Lock::Exclusive => FlockOperation::NonBlockingLockExclusive,
    };
    match uninterrupted(|| Ok(flock(file, operation)?)) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

pub(crate) fn unlock(file: &File) -> io::Result<()> {
    uninterrupted(|| Ok(flock(file, FlockOperation::Unlock)?))
}

fn id_of(metadata: &Metadata) -> FileId {
    FileId::new(metadata.dev(), metadata.ino())
}

fn is_stored(kind: FileType) -> bool {
    kind.is_file() || kind.is_dir() || kind.is_block_device()
}

/// What `path` leads to, if anything.
pub(crate) fn identify(path: &Path, follows_link: bool) -> Option<(FileId, FileType)> {
    let metadata = match follows_link {
        true => path.metadata(),
        false => path.symlink_metadata(),
    };
    metadata.map(|it| (id_of(&it), it.file_type())).ok()
}

/// An open file's id, and whether it keeps what is written to it, unlike a pipe or a terminal.
pub(crate) fn describe(file: &File) -> Option<(FileId, bool)> {
    let metadata = file.metadata().ok()?;
    Some((id_of(&metadata), is_stored(metadata.file_type())))
}

/// Whether `path` leads to a pipe or a device, which may take for ever to open or to write.
pub(crate) fn is_stream(path: &Path) -> bool {
    identify(path, true).is_some_and(|(_, kind)| !is_stored(kind))
}

pub(crate) fn is_fifo(path: &Path) -> bool {
    identify(path, true).is_some_and(|(_, kind)| kind.is_fifo())
}

pub(crate) fn mode(file: &File) -> Mode {
    #[cfg(target_os = "linux")]
    const UNUSUAL: OFlags = OFlags::NONBLOCK.union(OFlags::DIRECT);
    #[cfg(not(target_os = "linux"))]
    const UNUSUAL: OFlags = OFlags::NONBLOCK;
    let flags = fcntl_getfl(file).unwrap_or(OFlags::empty());
    Mode {
        appends: flags.contains(OFlags::APPEND),
        is_write_only: flags & OFlags::RWMODE == OFlags::WRONLY,
        is_read_only: flags & OFlags::RWMODE == OFlags::RDONLY,
        is_unusual: flags.intersects(UNUSUAL),
    }
}

/// Opens a FIFO without waiting for its other end. `None` if it is for writing and has no reader.
pub(crate) fn try_open_fifo(mut options: OpenOptions, path: &Path) -> io::Result<Option<File>> {
    match options.custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
        opened => opened.map(Some),
    }
}

/// Whether this is a terminal that is set to end a read though nothing has come.
pub(crate) fn reads_time_out(file: &impl AsRawFd) -> bool {
    // SAFETY: zeroes are a valid `termios`, and `sys` invariant 1 (borrowed for the call).
    unsafe {
        let mut settings: libc::termios = std::mem::zeroed();
        libc::tcgetattr(file.as_raw_fd(), &mut settings) == 0
            && settings.c_lflag & libc::ICANON == 0
            && settings.c_cc[libc::VMIN] == 0
    }
}

/// Writes to a stream that is ready for it. A pipe gets only what it has room for, so that this does
/// not wait for its reader. A device gets one call, which may be a message to it.
pub(crate) fn write_to_stream(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
    if !file.metadata()?.file_type().is_fifo() {
        return uninterrupted(|| file.write(bytes));
    }
    let mut written = 0;
    // A pipe that is ready takes this much at once.
    for piece in bytes.chunks(libc::PIPE_BUF) {
        match probe(file, Direction::Write).and_then(|()| uninterrupted(|| file.write(piece))) {
            Ok(count) if count < piece.len() => return Ok(written + count),
            Ok(count) => written += count,
            Err(error) if written == 0 => return Err(error),
            Err(_) => break,
        }
    }
    Ok(written)
}

/// A duplicate of standard output or error, or with no descriptor to spare the stream itself: a
/// program must be able to report that very shortage.
#[cfg(feature = "io-std")]
pub(crate) fn standard_output(stream: &impl std::os::fd::AsFd) -> io::Result<std::sync::Arc<File>> {
    use std::os::fd::FromRawFd;
    use std::sync::{Arc, LazyLock};

    static ORIGINALS: LazyLock<[Arc<File>; 2]> = LazyLock::new(|| {
        // SAFETY: std takes these to be open for good, and a static never closes them.
        [1, 2].map(|number| Arc::new(unsafe { File::from_raw_fd(number) }))
    });
    let stream = stream.as_fd();
    match stream.try_clone_to_owned() {
        Err(error) if crate::sys::poll::is_shortage(&error) => {
            let is_same = |file: &&Arc<File>| file.as_raw_fd() == stream.as_raw_fd();
            ORIGINALS.iter().find(is_same).cloned().ok_or(error)
        }
        duplicate => Ok(Arc::new(duplicate?.into())),
    }
}
