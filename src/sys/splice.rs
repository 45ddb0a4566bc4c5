//! Linux's calls that move bytes between descriptors without bringing them into the process.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use rustix::fs::copy_file_range;
use rustix::io::{Errno, retry_on_intr};
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size};

use super::file::uninterrupted;
use super::fork::PerProcess;

/// The most that a `Conduit` is asked to hold.
pub(crate) const CONDUIT_SIZE: usize = 256 << 10;

/// A pipe, which `splice` needs between two sockets.
///
/// It is held for one synchronous step and is empty between steps. So a process needs one for each
/// thread that is splicing at that moment, and not one for each connection.
pub(crate) struct Conduit {
    reader: PipeReader,
    writer: PipeWriter,
    held: usize,
}

static SPARE: PerProcess<Mutex<Vec<Conduit>>> = PerProcess::new();

impl Conduit {
    pub(crate) fn take() -> io::Result<Self> {
        if let Some(spare) = (SPARE.get().lock().unwrap_or_else(PoisonError::into_inner)).pop() {
            return Ok(spare);
        }
        let (reader, writer) = io::pipe()?;
        // A smaller pipe only takes more steps.
        let _ = fcntl_setpipe_size(&writer, CONDUIT_SIZE);
        let held = 0;
        Ok(Self {
            reader,
            writer,
            held,
        })
    }

    /// Takes what `source` has, up to `most` bytes.
    pub(crate) fn fill(&mut self, source: BorrowedFd<'_>, most: usize) -> io::Result<usize> {
        self.held = splice(source, self.writer.as_fd(), most)?;
        Ok(self.held)
    }

    /// Gives `sink` as much as it has room for.
    pub(crate) fn drain(&mut self, sink: BorrowedFd<'_>) -> io::Result<usize> {
        let count = splice(self.reader.as_fd(), sink, self.held)?;
        self.held -= count;
        Ok(count)
    }

    /// Reads what is left to the start of `buffer`, returns its length, and gives the pipe back.
    pub(crate) fn finish(mut self, buffer: &mut Vec<u8>) -> io::Result<usize> {
        let left = std::mem::take(&mut self.held);
        buffer.resize(left.max(buffer.len()), 0);
        self.reader.read_exact(&mut buffer[..left])?;
        (SPARE.get().lock().unwrap_or_else(PoisonError::into_inner)).push(self);
        Ok(left)
    }
}

fn splice(source: BorrowedFd<'_>, sink: BorrowedFd<'_>, most: usize) -> io::Result<usize> {
    let flags = SpliceFlags::NONBLOCK;
    without_waiting(|| rustix::pipe::splice(source, None, sink, None, most, flags))
}

/// Sends from `offset` in `file`, which must be in memory, as much as `sink` has room for.
pub(crate) fn send_file(
    file: &File,
    mut offset: u64,
    sink: BorrowedFd<'_>,
    most: usize,
) -> io::Result<usize> {
    without_waiting(|| rustix::fs::sendfile(sink, file, Some(&mut offset), most))
}

/// Counts a call that would have to wait as one that moved nothing.
fn without_waiting(call: impl FnMut() -> rustix::io::Result<usize>) -> io::Result<usize> {
    match retry_on_intr(call) {
        Err(Errno::AGAIN) => Ok(0),
        result => Ok(result?),
    }
}

/// Copies `length` bytes between these offsets, or fewer if `source` has shrunk, and leaves the cursors
/// alone. This can wait.
pub(crate) fn copy_range(
    (source, mut from): (&File, u64),
    (sink, mut to): (&File, u64),
    length: usize,
) -> io::Result<usize> {
    let (end, mut buffer) = (from + length as u64, Vec::new());
    while let left @ 1.. = (end - from) as usize {
        if !matches!(
            copy_file_range(source, Some(&mut from), sink, Some(&mut to), left),
            Ok(1..)
        ) {
            // Most file systems copy only within themselves. Any real error comes again here.
            buffer.resize(left.min(CONDUIT_SIZE), 0);
            match uninterrupted(|| source.read_at(&mut buffer, from))? {
                0 => return Ok(length - left),
                count => buffer.truncate(count),
            }
            sink.write_all_at(&buffer, to)?;
            (from, to) = (from + buffer.len() as u64, to + buffer.len() as u64);
        }
    }
    Ok(length)
}

/// Waits until this part of `file` is in memory, by sending it to nowhere.
pub(crate) fn load(file: &File, offset: u64, length: usize) -> io::Result<usize> {
    let nowhere = File::options().write(true).open("/dev/null")?;
    send_file(file, offset, nowhere.as_fd(), length)
}

/// Whether each page of this part of `file` is in memory, or on its way there. Linux says so from
/// 6.5, and only to a process that owns the file or may write it.
pub(crate) fn is_cached(file: &File, offset: u64, length: usize) -> bool {
    // libc does not name `cachestat` for every target. MIPS alone numbers it otherwise, and refuses this.
    const CACHESTAT: libc::c_long = 451;
    let (range, mut counts) = ([offset, length as u64], [0u64; 5]);
    let (asked, answer) = (range.as_ptr(), counts.as_mut_ptr());
    // SAFETY: invariant 1 of `sys` (borrowed for the call). The arrays are laid out as the call's structs.
    let status = unsafe { libc::syscall(CACHESTAT, file.as_raw_fd(), asked, answer, 0) };
    let page = super::page::page_size() as u64;
    status == 0 && counts[0] == (offset + length as u64).div_ceil(page) - offset / page
}

/// Unlike `send`, these calls cannot be told not to raise `SIGPIPE`. Rust's `main` ignores it.
pub(crate) fn ignores_sigpipe() -> bool {
    // SAFETY: zeroes are a valid `sigaction`; invariant 1 of `sys` (borrowed for the call).
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPIPE, ptr::null(), &raw mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Whether the call is not to be had for these descriptors, so that an ordinary one may succeed.
pub(crate) fn is_refusal(error: &io::Error) -> bool {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported)
}
