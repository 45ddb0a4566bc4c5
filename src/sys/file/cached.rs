//! File operations that Linux can complete from its caches, and refuses where it would have to wait.

#![deny(unsafe_code)]

use std::cell::Cell;
use std::fs::{File, Metadata};
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustix::fs::{self, AtFlags, FileType, OFlags, ResolveFlags, StatxAttributes, StatxFlags};
use rustix::io::{Errno, ReadWriteFlags, preadv2};

use super::{CURSOR, FileId, Mount};

#[derive(Clone, Copy)]
enum Method {
    /// Ask the kernel not to wait.
    NoWait,
    /// The file is on tmpfs, which refuses that request but has no disk to wait for.
    Memory,
    Never,
}

/// Remembers how one file can be read in place.
pub(crate) struct Reader(Cell<Method>);

impl Default for Reader {
    fn default() -> Self {
        static FALSE_ENDS: LazyLock<bool> = LazyLock::new(|| {
            let system = rustix::system::uname();
            let release = system.release().to_bytes();
            release.starts_with(b"5.9.") || release.starts_with(b"5.10.")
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
    pub(crate) fn new(file: &File) -> Self {
        // A direct read waits for the disk even when it is asked not to.
        match fs::fcntl_getfl(file) {
            Ok(flags) if !flags.contains(OFlags::DIRECT) => Self::default(),
            _ => Self(Cell::new(Method::Never)),
        }
    }

    /// `None` if the read would have to wait.
    #[inline]
    pub(crate) fn read(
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
        let targets = &mut [IoSliceMut::new(target)];
        match preadv2(file, targets, offset, ReadWriteFlags::NOWAIT) {
            Ok(count) => Some(Ok(count)),
            Err(Errno::AGAIN | Errno::INTR) => None,
            // These come from the file system, an old kernel or a seccomp filter.
            Err(Errno::OPNOTSUPP | Errno::NOSYS | Errno::PERM) => {
                self.fall_back(file, target, offset)
            }
            Err(error) => Some(Err(error.into())),
        }
    }

    #[cold]
    fn fall_back(&self, file: &File, target: &mut [u8], offset: u64) -> Option<io::Result<usize>> {
        // Only files in memory have seals, and unlike `fstatfs` this never asks a server.
        let seals = fs::fcntl_get_seals(file);
        self.0.set(seals.map_or(Method::Never, |_| Method::Memory));
        self.read(file, target, offset)
    }
}

/// Opens a regular file on a local file system for reading, if its path is cached, and gives its
/// id and size. `None` for anything else, errors included: a blocking open will tell those apart.
pub(crate) fn open(path: &Path) -> Option<(File, FileId, u64)> {
    let open = |flags| {
        let (flags, mode) = (flags | OFlags::CLOEXEC, fs::Mode::empty());
        let file = File::from(fs::openat2(fs::CWD, path, flags, mode, ResolveFlags::CACHED).ok()?);
        let status = Status::of(&file).filter(Status::opens_at_once)?;
        Some((file, status.id(), status.0.stx_size))
    };
    // Opening a pipe, a device or a remote file can wait or have effects, so look before opening.
    open(OFlags::PATH)?;
    // The flag covers a lease on the file, and a path that has just come to name something else.
    let opened = open(OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY)?;
    fs::fcntl_setfl(&opened.0, OFlags::empty()).ok()?;
    Some(opened)
}

/// Gives how many bytes it wrote, which is none if there was an error. This can wait.
pub(crate) fn write_vectored_at(file: &File, slices: &[IoSlice<'_>], offset: u64) -> usize {
    rustix::io::pwritev(file, slices, offset).unwrap_or(0)
}

/// A local file system. It describes a file that it has just described without waiting.
#[derive(Clone, Copy)]
pub(crate) struct LocalDevice(u64);

impl LocalDevice {
    /// That of a folder, if it is on one. This can wait.
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        let folder = File::from(fs::open(folder, flags, fs::Mode::empty()).ok()?);
        survey(&folder);
        let status = Status::of(&folder).filter(|status| status.mount() == Mount::Local)?;
        Some(Self(status.device()))
    }

    /// The id of the file that `metadata` describes, if it is on this device.
    pub(crate) fn id_of(self, metadata: &Metadata) -> Option<FileId> {
        (metadata.dev() == self.0).then(|| FileId::new(self.0, metadata.ino()))
    }
}

/// The mounts that have been surveyed, each in the slot that its id selects: a key, and the kind.
static MOUNTS: [AtomicU64; 61] = [const { AtomicU64::new(0) }; 61];
const KINDS: [Mount; 5] = [
    Mount::Unknown,
    Mount::Local,
    Mount::Remote,
    Mount::Overlay,
    Mount::Other,
];
const KIND_BITS: u64 = 7;

/// Learns what kind of mount holds `file`. This can wait on a file server.
pub(crate) fn survey(file: &File) {
    // These are ext4, XFS, Btrfs, F2FS and tmpfs.
    const LOCAL: [u32; 5] = [0xef53, 0x5846_5342, 0x9123_683e, 0xf2f5_2010, 0x0102_1994];
    // These are FUSE, NFS, CIFS, SMB2, Ceph, 9P and AFS.
    const REMOTE: [u32; 7] = [
        0x6573_5546,
        0x6969,
        0xff53_4d42,
        0xfe53_4d42,
        0x00c3_6400,
        0x0102_1997,
        0x6b41_4653,
    ];
    const OVERLAY: u32 = 0x794c_7630;

    let Some(status) = Status::of(file).filter(|status| status.mount() == Mount::Unknown) else {
        return;
    };
    let kind = match fs::fstatfs(file).map(|system| system.f_type as u32) {
        Ok(magic) if LOCAL.contains(&magic) => Mount::Local,
        Ok(magic) if REMOTE.contains(&magic) => Mount::Remote,
        Ok(OVERLAY) => Mount::Overlay,
        _ => Mount::Other,
    };
    let (slot, key) = status.mount_slot();
    slot.store(key | kind as u64, Relaxed);
}

pub(crate) fn mount_of(file: &File) -> Mount {
    Status::of(file).map_or(Mount::Other, |status| status.mount())
}

/// Does what `file::describe` does, but never asks a server.
pub(crate) fn describe(file: &File) -> Option<(FileId, bool)> {
    let status = Status::of(file)?;
    let kind = status.kind();
    let is_stored = kind.is_file() || kind.is_dir() || kind.is_block_device();
    Some((status.id(), is_stored))
}

/// The working folder's id, if it can be had without asking a server.
pub(crate) fn working_folder() -> Option<FileId> {
    Status::of(fs::CWD).map(|status| status.id())
}

/// A folder that stays in reach wherever it is moved.
pub(crate) struct OpenFolder(std::os::fd::OwnedFd);

impl OpenFolder {
    pub(crate) fn working() -> Option<Self> {
        let flags = fs::OFlags::PATH | fs::OFlags::CLOEXEC;
        fs::open(c".", flags, fs::Mode::empty()).ok().map(Self)
    }

    /// It leads nowhere unless `/proc` is mounted.
    pub(crate) fn path(&self) -> std::path::PathBuf {
        let descriptor = std::os::fd::AsRawFd::as_raw_fd(&self.0);
        format!("/proc/self/fd/{descriptor}").into()
    }
}

/// What the kernel already knows of a file, without asking a server.
struct Status(fs::Statx);

impl Status {
    fn of(file: impl std::os::fd::AsFd) -> Option<Self> {
        // This asks for an id that is never reused (from Linux 6.8), or else one that can be.
        const MOUNT_ID: StatxFlags = StatxFlags::from_bits_retain(0x4000).union(StatxFlags::MNT_ID);
        // rustix does not name this for every C library.
        const DONT_SYNC: AtFlags = AtFlags::from_bits_retain(0x4000);
        let wanted = StatxFlags::TYPE | StatxFlags::INO | StatxFlags::SIZE | MOUNT_ID;
        let status = fs::statx(file, c"", AtFlags::EMPTY_PATH | DONT_SYNC, wanted).ok()?;
        (status.stx_mask & MOUNT_ID.bits() != 0).then_some(Self(status))
    }

    fn device(&self) -> u64 {
        fs::makedev(self.0.stx_dev_major, self.0.stx_dev_minor)
    }

    fn id(&self) -> FileId {
        FileId::new(self.device(), self.0.stx_ino)
    }

    fn kind(&self) -> FileType {
        FileType::from_raw_mode(self.0.stx_mode.into())
    }

    /// This mount's slot, and its key.
    fn mount_slot(&self) -> (&'static AtomicU64, u64) {
        let [major, minor] = [self.0.stx_dev_major, self.0.stx_dev_minor].map(u64::from);
        let slot = &MOUNTS[self.0.stx_mnt_id as usize % MOUNTS.len()];
        let key = self.0.stx_mnt_id << 32 | major << 20 | minor;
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
        // Opening a file with either attribute loads its key or its hash tree.
        let slow = StatxAttributes::ENCRYPTED | StatxAttributes::VERITY;
        self.kind().is_file()
            && !self.0.stx_attributes.intersects(slow)
            && self.mount() == Mount::Local
    }
}
