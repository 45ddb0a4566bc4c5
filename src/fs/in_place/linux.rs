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

use super::Mount;
use crate::fs::handle::CURSOR;
use crate::fs::os::FileId;

#[derive(Clone, Copy)]
enum Method {
    /// Ask the kernel not to wait.
    NoWait,
    /// The file is on tmpfs, which refuses that request but has no disk to wait for.
    Memory,
    Never,
}

/// Remembers how one file can be read in place.
pub(in crate::fs) struct Reader(Cell<Method>);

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
    pub(in crate::fs) fn new(file: &File) -> Self {
        // A direct read waits for the disk even when it is asked not to.
        match control(file, libc::F_GETFL, 0) & libc::O_DIRECT {
            0 => Self::default(),
            _ => Self(Cell::new(Method::Never)),
        }
    }

    /// `None` if the read would have to wait.
    #[inline]
    pub(in crate::fs) fn read(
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
/// id and size. `None` for anything else, errors included: a blocking open will tell those apart.
pub(in crate::fs) fn open(path: &Path) -> Option<(File, FileId, u64)> {
    if !crate::rt::driver::allows_new_system_calls() {
        return None;
    }
    let path = CString::new(path.as_os_str().as_bytes()).ok()?;
    // Opening a pipe, a device or a remote file can wait or have effects, so look before opening.
    Status::of(&open_cached(&path, libc::O_PATH)?).filter(Status::opens_at_once)?;
    // The flag covers a lease on the file, and a path that has just come to name something else.
    let file = open_cached(&path, libc::O_RDONLY | libc::O_NONBLOCK | libc::O_NOCTTY)?;
    let status = Status::of(&file).filter(Status::opens_at_once)?;
    (control(&file, libc::F_SETFL, 0) == 0).then_some((file, status.id(), status.size))
}

/// The mounts that have been surveyed, each in the slot that its id selects: a key, and the kind.
static MOUNTS: [AtomicU64; 61] = [const { AtomicU64::new(0) }; 61];
const KINDS: [Mount; 4] = [Mount::Unknown, Mount::Local, Mount::Remote, Mount::Other];
const KIND_BITS: u64 = 3;

/// Learns what kind of mount holds `file`. This can wait on a file server.
pub(in crate::fs) fn survey(file: &File) {
    // ext4, XFS, Btrfs, F2FS and tmpfs.
    const LOCAL: [u32; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994];
    // FUSE, NFS, CIFS, SMB2, Ceph, 9P and AFS.
    const REMOTE: [u32; 7] = [
        0x6573_5546,
        0x6969,
        0xff53_4d42,
        0xfe53_4d42,
        0x00c3_6400,
        0x0102_1997,
        0x6b41_4653,
    ];

    let Some(status) = Status::of(file).filter(|status| status.mount() == Mount::Unknown) else {
        return;
    };
    // SAFETY: all zeros is a valid `statfs`, which names no file system if the call fails, and (1).
    let magic = unsafe {
        let mut system: libc::statfs = mem::zeroed();
        libc::fstatfs(file.as_raw_fd(), &mut system);
        system.f_type as u32
    };
    let kind = match () {
        () if LOCAL.contains(&magic) => Mount::Local,
        () if REMOTE.contains(&magic) => Mount::Remote,
        () => Mount::Other,
    };
    let (slot, key) = status.mount_slot();
    slot.store(key | kind as u64, Relaxed);
}

pub(in crate::fs) fn mount_of(file: &File) -> Mount {
    Status::of(file).map_or(Mount::Other, |status| status.mount())
}

/// As `os::describe`, but never asking a server.
pub(in crate::fs) fn describe(file: &File) -> Option<(FileId, bool)> {
    let status = Status::of(file)?;
    let is_stored = matches!(status.kind(), libc::S_IFREG | libc::S_IFDIR | libc::S_IFBLK);
    Some((status.id(), is_stored))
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
    inode: u64,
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
        const TYPE_INODE_AND_SIZE: u32 = 0x1 | 0x100 | 0x200;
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
                (TYPE_INODE_AND_SIZE | MOUNT_ID) as c_long,
                &mut status,
            )
        };
        (result == 0 && status.mask & MOUNT_ID != 0).then_some(status)
    }

    fn id(&self) -> FileId {
        FileId::new(libc::makedev(self.device[0], self.device[1]), self.inode)
    }

    fn kind(&self) -> libc::mode_t {
        libc::mode_t::from(self.mode) & libc::S_IFMT
    }

    /// This mount's slot, and its key.
    fn mount_slot(&self) -> (&'static AtomicU64, u64) {
        let [major, minor] = self.device.map(u64::from);
        let slot = &MOUNTS[self.mount_id as usize % MOUNTS.len()];
        let key = self.mount_id << 32 | major << 20 | minor;
        (slot, key << KIND_BITS.count_ones())
    }

    fn mount(&self) -> Mount {
        let (slot, key) = self.mount_slot();
        match slot.load(Relaxed) {
            known if known & !KIND_BITS == key => KINDS[(known & KIND_BITS) as usize],
            _ => Mount::Unknown,
        }
    }

    fn opens_at_once(&self) -> bool {
        // Opening such a file loads its key or its hash tree.
        const ENCRYPTED_OR_VERIFIED: u64 = 0x800 | 0x10_0000;
        self.kind() == libc::S_IFREG
            && self.attributes & ENCRYPTED_OR_VERIFIED == 0
            && self.mount() == Mount::Local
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
