//! The Unix side. Safety comments cite the invariant of the parent module.

use std::fs::{File, FileType, Metadata, OpenOptions};
use std::io;
use std::os::fd::{AsFd, AsRawFd, IntoRawFd};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

use super::{FileId, Mode};
use crate::rt::driver::Direction;

pub(in crate::fs) fn read_at(file: &File, target: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(target, offset)
}

pub(in crate::fs) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

/// Unlike a drop, reports the write errors that a network file system keeps until now.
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

fn id_of(metadata: &Metadata) -> FileId {
    FileId::new(metadata.dev(), metadata.ino())
}

fn is_stored(kind: FileType) -> bool {
    kind.is_file() || kind.is_dir() || kind.is_block_device()
}

/// What `path` leads to, if anything.
pub(in crate::fs) fn identify(path: &Path, follows_link: bool) -> Option<(FileId, FileType)> {
    let metadata = match follows_link {
        true => path.metadata(),
        false => path.symlink_metadata(),
    };
    metadata.map(|it| (id_of(&it), it.file_type())).ok()
}

/// An open file's id, and whether it keeps what is written to it, unlike a pipe or a terminal.
pub(in crate::fs) fn describe(file: &File) -> Option<(FileId, bool)> {
    let metadata = file.metadata().ok()?;
    Some((id_of(&metadata), is_stored(metadata.file_type())))
}

/// Whether `path` leads to a pipe or a device, which may take for ever to open or to write.
pub(in crate::fs) fn is_stream(path: &Path) -> bool {
    identify(path, true).is_some_and(|(_, kind)| !is_stored(kind))
}

pub(in crate::fs) fn is_fifo(path: &Path) -> bool {
    identify(path, true).is_some_and(|(_, kind)| kind.is_fifo())
}

fn flags(file: &File) -> libc::c_int {
    // SAFETY: the command takes no argument.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) }.max(0)
}

pub(in crate::fs) fn mode(file: &File) -> Mode {
    #[cfg(target_os = "linux")]
    const UNUSUAL: libc::c_int = libc::O_NONBLOCK | libc::O_DIRECT;
    #[cfg(not(target_os = "linux"))]
    const UNUSUAL: libc::c_int = libc::O_NONBLOCK;
    let flags = flags(file);
    Mode {
        appends: flags & libc::O_APPEND != 0,
        is_write_only: flags & libc::O_ACCMODE == libc::O_WRONLY,
        is_unusual: flags & UNUSUAL != 0,
    }
}

/// Opens a FIFO without waiting for its other end. `None` if it is for writing and has no reader.
pub(in crate::fs) fn try_open_fifo(
    mut options: OpenOptions,
    path: &Path,
) -> io::Result<Option<File>> {
    match options.custom_flags(libc::O_NONBLOCK).open(path) {
        Err(error) if error.raw_os_error() == Some(libc::ENXIO) => Ok(None),
        opened => opened.map(Some),
    }
}

pub(in crate::fs) fn make_blocking(file: &File) -> io::Result<()> {
    // The call is `fcntl`, which works on any descriptor.
    socket2::SockRef::from(file).set_nonblocking(false)
}

/// Whether this is a terminal that is set to end a read though nothing has come.
pub(in crate::fs) fn reads_time_out(file: &File) -> bool {
    // SAFETY: zeroes are a valid `termios`, and invariant 1.
    unsafe {
        let mut settings: libc::termios = std::mem::zeroed();
        libc::tcgetattr(file.as_raw_fd(), &mut settings) == 0
            && settings.c_lflag & libc::ICANON == 0
            && settings.c_cc[libc::VMIN] == 0
    }
}

/// Blocks until `file` is ready in `direction`, or the other end of the pipe `stop` is closed. It
/// may return early.
pub(in crate::fs) fn wait_until_ready(file: &File, direction: Direction, stop: impl AsFd) {
    let request = |fd, events| libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    let events = match direction {
        Direction::Read => libc::POLLIN,
        Direction::Write => libc::POLLOUT,
    };
    let stop = request(stop.as_fd().as_raw_fd(), libc::POLLIN);
    let mut requests = [request(file.as_raw_fd(), events), stop];
    // SAFETY: invariant 1.
    unsafe { libc::poll(requests.as_mut_ptr(), 2, -1) };
    if requests[0].revents & libc::POLLNVAL != 0 {
        // macOS cannot poll a device, so the caller asks again after a pause.
        // SAFETY: invariant 1.
        unsafe { libc::poll(&mut requests[1], 1, 10) };
    }
}
