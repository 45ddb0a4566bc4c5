use std::path::{Path, PathBuf};
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use twoply::fs::File;

/// A path in a folder of its own, which is on a real disk even where `/tmp` is not.
pub struct Scratch {
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Scratch {
    pub fn missing() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self {
            path: folder.path().join("file"),
            _folder: folder,
        }
    }

    pub fn holding(contents: impl AsRef<[u8]>) -> Self {
        let scratch = Self::missing();
        std::fs::write(&scratch, contents).unwrap();
        scratch
    }

    pub fn contents(&self) -> Vec<u8> {
        std::fs::read(self).unwrap()
    }

    pub async fn open_to_update(&self) -> File {
        let opening = File::options().read(true).write(true).open(self);
        opening.await.unwrap()
    }

    /// How many of this process's descriptors refer to the file.
    #[cfg(target_os = "linux")]
    pub fn descriptors(&self) -> usize {
        let path = self.path.canonicalize().unwrap();
        let links = std::fs::read_dir("/proc/self/fd").unwrap();
        let targets = links.filter_map(|link| link.unwrap().path().read_link().ok());
        targets.filter(|target| *target == path).count()
    }

    #[cfg(target_os = "linux")]
    pub async fn closed(&self) {
        use std::time::{Duration, Instant};
        let started = Instant::now();
        while self.descriptors() > 0 {
            assert!(started.elapsed() < Duration::from_secs(20), "still open");
            twoply::time::sleep(Duration::from_millis(1)).await;
        }
    }

    /// Makes the next read miss the page cache. Elsewhere than on Linux, every read does.
    pub fn evict(&self) {
        #[cfg(target_os = "linux")]
        {
            use std::os::fd::AsRawFd;
            let file = std::fs::File::open(self).unwrap();
            file.sync_data().unwrap();
            // SAFETY: the call takes no pointer.
            unsafe { libc::posix_fadvise(file.as_raw_fd(), 0, 0, libc::POSIX_FADV_DONTNEED) };
        }
    }
}

impl AsRef<Path> for Scratch {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// Bytes in which a shift of any likely size shows.
pub fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

/// Polls `future` once and drops it, as a `select!` that it loses would.
pub fn poll_once<T>(future: impl Future<Output = T>) -> Poll<T> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

/// Runs `test` on twoply, where reads can use io_uring, and on another executor, where they cannot.
pub fn on_each_executor(test: impl AsyncFn()) {
    twoply::block_on(test());
    futures::executor::block_on(test());
}

#[cfg(unix)]
pub fn fifo() -> Scratch {
    // Once a mount is known to be local, files on it are candidates for opening in place.
    twoply::block_on(twoply::fs::read(Scratch::holding(""))).unwrap();
    let scratch = Scratch::missing();
    let path = std::ffi::CString::new(scratch.as_ref().as_os_str().as_encoded_bytes()).unwrap();
    // SAFETY: the pointer is to a live C string.
    assert_eq!(unsafe { libc::mkfifo(path.as_ptr(), 0o600) }, 0);
    scratch
}

/// Takes the process's only blocking thread until the result is dropped.
pub fn stall_blocking_threads() -> std::sync::mpsc::Sender<()> {
    let (gate, closed) = std::sync::mpsc::channel();
    let (arrival, arrived) = std::sync::mpsc::channel();
    twoply::task::set_max_blocking_threads(1);
    twoply::spawn_blocking(move || (arrival.send(()), closed.recv()));
    // Until then, a thread that is still at a file's queue would take that file's next change too.
    arrived.recv().unwrap();
    gate
}
