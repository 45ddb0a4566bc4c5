//! What completes in place on Linux. Each test first asks the kernel whether it could: emulators,
//! old kernels and some file systems refuse.

use std::io::IoSliceMut;
use std::os::fd::AsRawFd;
use std::task::Poll;

use futures::io::AsyncReadExt;
use twoply::block_on;
use twoply::fs::{self, File};

use crate::common::Counter;
use crate::support::{Scratch, pattern, poll_once};

fn kernel_reads_without_waiting(scratch: &Scratch) -> bool {
    let (file, mut byte) = (std::fs::File::open(scratch).unwrap(), [0]);
    let mut slice = IoSliceMut::new(&mut byte);
    // SAFETY: an `IoSliceMut` is an `iovec`, and this one is live.
    unsafe {
        libc::preadv2(
            file.as_raw_fd(),
            (&raw mut slice).cast(),
            1,
            0,
            libc::RWF_NOWAIT,
        ) == 1
    }
}

fn kernel_opens_without_waiting() -> bool {
    let how = [libc::O_PATH as u64, 0, libc::RESOLVE_CACHED];
    // SAFETY: the pointers are to a C string and an `open_how`, and the descriptor is ours to close.
    unsafe {
        let descriptor = libc::syscall(
            libc::SYS_openat2,
            libc::AT_FDCWD,
            c"/".as_ptr(),
            &how,
            24usize,
        );
        descriptor >= 0 && libc::close(descriptor as i32) == 0
    }
}

#[test]
fn cached_reads_complete_at_their_first_poll() {
    let scratch = Scratch::holding("0123456789");
    if !kernel_reads_without_waiting(&scratch) {
        return eprintln!("skipped: no RWF_NOWAIT here");
    }
    let (mut file, mut pair) = (block_on(File::open(&scratch)).unwrap(), [0; 2]);
    for expected in [b"01", b"23", b"45", b"67", b"89"] {
        assert!(matches!(
            poll_once(file.read(&mut pair)),
            Poll::Ready(Ok(2))
        ));
        assert_eq!(&pair, expected);
        assert!(matches!(
            poll_once(file.read_at(&mut pair, 9)),
            Poll::Ready(Ok(1))
        ));
    }
}

#[test]
fn a_cached_file_is_opened_and_read_at_the_first_poll() {
    let scratch = Scratch::holding("text");
    if !(kernel_reads_without_waiting(&scratch) && kernel_opens_without_waiting()) {
        return eprintln!("skipped: no RESOLVE_CACHED here");
    }
    if std::env::var("TWOPLY_IO").is_ok_and(|backend| backend == "readiness") {
        return eprintln!("skipped: this setting keeps the process from calling `openat2`");
    }
    block_on(fs::read(&scratch)).unwrap();
    // The kernel gives up on a cached lookup whenever anything is mounted or renamed meanwhile.
    let in_place = (0..100).filter(|_| match poll_once(fs::read(&scratch)) {
        Poll::Ready(read) => read.unwrap() == b"text",
        Poll::Pending => false,
    });
    assert!(in_place.count() > 90);

    let file = block_on(File::open(&scratch)).unwrap();
    // SAFETY: the calls take no pointer.
    let [status, descriptor] = [libc::F_GETFL, libc::F_GETFD]
        .map(|command| unsafe { libc::fcntl(file.as_raw_fd(), command) });
    assert_eq!(
        (status & libc::O_NONBLOCK, descriptor),
        (0, libc::FD_CLOEXEC)
    );
}

#[test]
fn files_in_memory_are_read_at_the_first_poll() {
    use std::io::Write;
    use std::os::fd::FromRawFd;

    // SAFETY: the pointer is to a C string, and the new descriptor has no other owner.
    let mut memory = unsafe {
        std::fs::File::from_raw_fd(libc::memfd_create(c"test".as_ptr(), libc::MFD_CLOEXEC))
    };
    memory.write_all(b"text").unwrap();
    let (file, mut read) = (File::from_std(memory), [0; 3]);
    for _ in 0..20 {
        assert!(matches!(
            poll_once(file.read_at(&mut read, 1)),
            Poll::Ready(Ok(3))
        ));
        assert_eq!(&read, b"ext");
    }
}

#[test]
fn a_reader_that_never_has_to_wait_lets_others_run() {
    let scratch = Scratch::holding(pattern(2000));
    block_on(async {
        let (mut file, ran) = (File::open(&scratch).await.unwrap(), Counter::default());
        let bystander = || twoply::spawn(std::future::ready(ran.guard()));

        bystander();
        while file.read(&mut [0]).await.unwrap() > 0 {}
        assert_eq!(ran.get(), 1);

        bystander();
        for offset in 0..2000 {
            file.read_at(&mut [0], offset).await.unwrap();
        }
        assert_eq!(ran.get(), 2);
    });
}
