//! File operations that Linux can complete from its caches, and refuses where it would have to wait.
//!
//! # Invariants
//!
//! 1. Each pointer that a system call gets comes from a reference that outlives the call, to a
//!    value of the size and layout that the call expects. The kernel keeps none of them.
//! 2. A descriptor becomes a `File` only straight from the call that made it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::{CStr, CString};
use std::fs::File;
use std::io::{self, IoSliceMut, Read};
use std::mem;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use libc::{c_int, c_long};

use super::handle::CURSOR;

#[derive(Clone, Copy)]
enum Method {
    /// Ask the kernel not to wait.
    NoWait,
    /// The file is on tmpfs, which refuses that request but has no disk to wait for.
    Memory,
    Never,
}

/// Remembers how one file can be read in place.
pub(super) struct Reader(Cell<Method>);

impl Default for Reader {
    fn default() -> Self {
        static FALSE_ENDS: LazyLock<bool> = LazyLock::new(|| {
            // SAFETY: all zeros is a valid `utsname`, `uname` ends each field with a zero, and (1).
            unsafe {
                let mut system: libc::utsname = mem::zeroed();
                libc::uname(&mut system);
                let release = CStr::from_ptr(system.release.as_ptr()).to_bytes();
                release.starts_with(b"5.9.") || release.starts_with(b"5.10.")
            }
        });
        // Those two kernels can answer a read that would wait as if the file had ended.
        Self(Cell::new(if *FALSE_ENDS {
            Method::Never
        } else {
            Method::NoWait
        }))
    }
}

impl Reader {
    pub(super) fn new(file: &File) -> Self {
        // A direct read waits for the disk even when it is asked not to.
        match control(file, libc::F_GETFL, 0) & libc::O_DIRECT {
            0 => Self::default(),
            _ => Self(Cell::new(Method::Never)),
        }
    }

    /// `None` if the read would have to wait.
    #[inline]
    pub(super) fn read(
        &self,
        mut file: &File,
        target: &mut [u8],
        offset: u64,
    ) -> Option<io::Result<usize>> {
        match self.0.get() {
            Method::NoWait => {}
            Method::Memory if offset == CURSOR => return Some(file.read(target)),
            Method::Memory => return Some(file.read_at(target, offset)),
            Method::Never => return None,
        }
        // SAFETY: (1); an `IoSliceMut` is an `iovec`. The offset goes in as a low and a high word.
        let count = unsafe {
            libc::syscall(
                libc::SYS_preadv2,
                file.as_raw_fd() as c_long,
                &mut IoSliceMut::new(target),
                1 as c_long,
                offset as c_long,
                (offset >> 32) as c_long,
                libc::RWF_NOWAIT as c_long,
            )
        };
        match usize::try_from(count) {
            Ok(count) => Some(Ok(count)),
            Err(_) => self.refused(file, target, offset),
        }
    }

    #[cold]
    fn refused(&self, file: &File, target: &mut [u8], offset: u64) -> Option<io::Result<usize>> {
        let error = io::Error::last_os_error();
        match error.raw_os_error()? {
            libc::EAGAIN | libc::EINTR => None,
            // From the file system, an old kernel or a seccomp filter.
            libc::EOPNOTSUPP | libc::ENOSYS | libc::EPERM => {
                // Only files in memory have seals, and unlike `fstatfs` this never asks a server.
                self.0.set(match control(file, libc::F_GET_SEALS, 0) {
                    0.. => Method::Memory,
                    _ => Method::Never,
                });
                self.read(file, target, offset)
            }
            _ => Some(Err(error)),
        }
    }
}

/// Opens a regular file on a local file system for reading, if its path is cached, and gives its
/// size. `None` for anything else, errors included: a blocking open will tell those apart.
pub(super) fn open(path: &Path) -> Option<(File, u64)> {
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    // Opening a pipe, a device or a remote file can wait or have effects, so look before opening.
    Status::of(&open_cached(&path, libc::O_PATH)?).filter(Status::opens_at_once)?;
    // The flag covers a lease on the file, and a path that has just come to name something else.
    let file = open_cached(&path, libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY)?;
    let status = Status::of(&file).filter(Status::opens_at_once)?;
    (control(&file, libc::F_SETFL, 0) == 0).then_some((file, status.size))
}

/// Mounts that are known to be local, each in the slot that its id selects.
static LOCAL_MOUNTS: [AtomicU64; 61] = [const { AtomicU64::new(0) }; 61];

/// Learns whether the mount that holds `file` is local. This can wait on a file server.
pub(super) fn survey(file: &File) {
    const EXT4: u32 = 0xef53;
    const XFS: u32 = 0x5846_5342;
    const BTRFS: u32 = 0x9123_683e;
    const F2FS: u32 = 0xf2f5_2010;
    const TMPFS: u32 = 0x0102_1994;

    let Some(status) = Status::of(file).filter(|status| !status.is_local()) else {
        return;
    };
    // SAFETY: all zeros is a valid `statfs`, which names no file system if the call fails, and (1).
    let kind = unsafe {
        let mut system: libc::statfs = mem::zeroed();
        libc::fstatfs(file.as_raw_fd(), &mut system);
        system.f_type
    };
    if matches!(kind as u32, EXT4 | XFS | BTRFS | F2FS | TMPFS) {
        let (slot, key) = status.mount();
        slot.store(key, Relaxed);
    }
}

/// Whether the file is known to be on a local file system, which has its metadata in memory.
pub(super) fn is_local(file: &File) -> bool {
    Status::of(file).is_some_and(|status| status.is_local())
}

/// The kernel's `struct statx`, which the libc crate lacks for some C libraries.
#[derive(Default)]
#[repr(C)]
struct Status {
    mask: u32,
    _block_size: u32,
    attributes: u64,
    _links_and_owner: [u32; 3],
    mode: u16,
    _inode: u64,
    size: u64,
    _blocks_and_times: [u64; 11],
    device: [u32; 2],
    mount_id: u64,
    _rest: [u64; 13],
}

const _: () = assert!(size_of::<Status>() == 256 && mem::offset_of!(Status, mount_id) == 144);

impl Status {
    /// What the kernel already knows of a file, without asking a server.
    fn of(file: &File) -> Option<Self> {
        const TYPE_AND_SIZE: u32 = 0x1 | 0x200;
        // An id that is never reused (from Linux 6.8), or else one that can be.
        const MOUNT_ID: u32 = 0x4000 | 0x1000;
        const DONT_SYNC: c_int = 0x4000;

        let mut status = Self::default();
        // SAFETY: (1); the assertion above checks the layout.
        let result = unsafe {
            libc::syscall(
                libc::SYS_statx,
                file.as_raw_fd() as c_long,
                c"".as_ptr(),
                (libc::AT_EMPTY_PATH | DONT_SYNC) as c_long,
                (TYPE_AND_SIZE | MOUNT_ID) as c_long,
                &mut status,
            )
        };
        (result == 0 && status.mask & MOUNT_ID != 0).then_some(status)
    }

    /// This mount's slot, and a key for it that is never zero.
    fn mount(&self) -> (&'static AtomicU64, u64) {
        let [major, minor] = self.device.map(u64::from);
        let slot = &LOCAL_MOUNTS[self.mount_id as usize % LOCAL_MOUNTS.len()];
        (slot, self.mount_id << 32 | major << 20 | minor)
    }

    fn is_local(&self) -> bool {
        let (slot, key) = self.mount();
        slot.load(Relaxed) == key
    }

    fn opens_at_once(&self) -> bool {
        // Opening such a file loads its key or its hash tree.
        const ENCRYPTED_OR_VERIFIED: u64 = 0x800 | 0x10_0000;
        u32::from(self.mode) & libc::S_IFMT == libc::S_IFREG
            && self.attributes & ENCRYPTED_OR_VERIFIED == 0
            && self.is_local()
    }
}

fn open_cached(path: &CStr, flags: c_int) -> Option<File> {
    // The kernel's `struct open_how`: flags, mode, and how to resolve the path.
    let how = [(flags | libc::O_CLOEXEC) as u64, 0, libc::RESOLVE_CACHED];
    // SAFETY: (1) and (2).
    unsafe {
        let folder = libc::AT_FDCWD as c_long;
        let size = size_of_val(&how);
        let descriptor = libc::syscall(libc::SYS_openat2, folder, path.as_ptr(), &how, size);
        (descriptor >= 0).then(|| File::from_raw_fd(descriptor as c_int))
    }
}

/// `fcntl`, for the commands that read or set a file's flags.
fn control(file: &File, command: c_int, argument: c_int) -> c_int {
    // SAFETY: these commands take no pointer, and neither make nor close a descriptor.
    unsafe { libc::fcntl(file.as_raw_fd(), command, argument) }
}
