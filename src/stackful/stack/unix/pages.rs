//! The system calls that map, discard and inspect pages.

use std::io;
use std::ops::Range;
use std::ptr;

use super::{length, limits};
pub(super) use crate::sys::page::page_size;

const READ_WRITE: libc::c_int = libc::PROT_READ | libc::PROT_WRITE;

/// `MAP_NORESERVE` keeps untouched stack out of Linux's overcommit heuristic, which would
/// otherwise refuse to `fork` a process with many fibers. `MAP_STACK` turns off transparent huge
/// pages, which would make 2 MiB resident at a touch.
#[cfg(any(target_os = "linux", target_os = "android"))]
const PLATFORM_FLAGS: libc::c_int = libc::MAP_NORESERVE | libc::MAP_STACK;
/// These kernels end a process whose stack pointer is outside such a mapping.
#[cfg(any(target_os = "openbsd", target_os = "netbsd"))]
const PLATFORM_FLAGS: libc::c_int = libc::MAP_STACK;
#[cfg(not(any(
    target_os = "linux",
    target_os = "android",
    target_os = "openbsd",
    target_os = "netbsd"
)))]
const PLATFORM_FLAGS: libc::c_int = 0;

const FLAGS: libc::c_int = libc::MAP_PRIVATE | libc::MAP_ANON | PLATFORM_FLAGS;

/// How many pages one call of `mincore` asks about.
const PAGES_PER_QUESTION: usize = 512;

/// Maps `bytes` of zeroed memory, none of it resident, unless that would starve the heap.
pub(super) fn map(bytes: usize) -> io::Result<*mut u8> {
    // Only the kernel knows how much is left, and a trial is the way to ask it.
    let room = limits::spare_address_space().map(|spare| try_out(bytes.saturating_add(spare)));
    let start = room.unwrap_or(Ok(())).and_then(|()| mmap(bytes));
    let start = start
        .map_err(|error| limits::mapping_failed(error, bytes, try_out(page_size()).is_ok()))?;
    // `MAP_STACK` implies this only from Linux 6.7. It fails where there are no huge pages.
    #[cfg(any(target_os = "linux", target_os = "android"))]
    // SAFETY: the mapping is ours, and the advice changes no contents.
    unsafe {
        libc::madvise(start, bytes, libc::MADV_NOHUGEPAGE);
    }
    Ok(start.cast())
}

fn mmap(bytes: usize) -> io::Result<*mut libc::c_void> {
    // SAFETY: a new mapping at an address that the kernel picks disturbs nothing.
    match unsafe { libc::mmap(ptr::null_mut(), bytes, READ_WRITE, FLAGS, -1, 0) } {
        libc::MAP_FAILED => Err(io::Error::last_os_error()),
        start => Ok(start),
    }
}

/// Finds out whether `bytes` could be mapped.
fn try_out(bytes: usize) -> io::Result<()> {
    // SAFETY: the mapping is ours, and nothing uses it.
    unsafe { libc::munmap(mmap(bytes)?, bytes) };
    Ok(())
}

/// Unmaps `range`. This can fail, as a hole in a merged mapping makes one mapping more.
///
/// # Safety
///
/// The range came from [`map`], and nothing uses it.
pub(super) unsafe fn unmap(range: Range<*mut u8>) -> bool {
    // SAFETY: the caller vouches for the range.
    unsafe { libc::munmap(range.start.cast(), length(&range)) == 0 }
}

/// Gives back the pages of `range`, which stays mapped. Locked pages stay as they are.
///
/// # Safety
///
/// The range is whole pages from [`map`], whose contents nobody needs.
pub(super) unsafe fn discard(range: Range<*mut u8>) {
    let (start, bytes) = (range.start.cast(), length(&range));
    // SAFETY: the caller vouches for the range.
    unsafe {
        if cfg!(any(target_os = "linux", target_os = "android")) {
            libc::madvise(start, bytes, libc::MADV_DONTNEED);
        } else {
            // Elsewhere that advice is only a hint.
            libc::mmap(start, bytes, READ_WRITE, FLAGS | libc::MAP_FIXED, -1, 0);
        }
    }
}

/// The lowest page of `range` that is resident. Where that is unknown, every page counts.
pub(super) fn lowest_resident(range: Range<*mut u8>) -> Option<*mut u8> {
    #[cfg(not(target_os = "openbsd"))]
    {
        let mut states = [0_u8; PAGES_PER_QUESTION];
        let step = states.len() * page_size();
        for offset in (0..length(&range)).step_by(step) {
            let start = range.start.wrapping_add(offset);
            let bytes = step.min(length(&range) - offset);
            // SAFETY: `states` has a byte for each page asked about.
            if unsafe { libc::mincore(start.cast(), bytes, states.as_mut_ptr().cast()) } != 0 {
                return Some(start);
            }
            let states = &states[..bytes / page_size()];
            if let Some(page) = states.iter().position(|state| state & 1 != 0) {
                return Some(start.wrapping_add(page * page_size()));
            }
        }
        None
    }
    #[cfg(target_os = "openbsd")]
    Some(range.start)
}

/// The lowest resident page of a stack. It looks no further than the first long gap below the top,
/// so that a huge stack takes no longer than the part of it that was used.
pub(super) fn end_of_resident(stack: Range<*mut u8>) -> *mut u8 {
    let (mut lowest, mut end) = (stack.end, stack.end);
    while end > stack.start {
        let bytes = length(&(stack.start..end)).min(PAGES_PER_QUESTION * page_size());
        let start = end.wrapping_sub(bytes);
        match lowest_resident(start..end) {
            Some(page) => (lowest, end) = (page, start),
            None => break,
        }
    }
    lowest
}

/// How many pages this thread has faulted in, or the whole process where threads are not counted.
pub(in super::super) fn page_faults() -> u64 {
    #[cfg(target_os = "linux")]
    let who = libc::RUSAGE_THREAD;
    #[cfg(not(target_os = "linux"))]
    let who = libc::RUSAGE_SELF;
    // SAFETY: `rusage` is plain integers, and `getrusage` writes only that.
    unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(who, &mut usage);
        usage.ru_minflt as u64
    }
}
